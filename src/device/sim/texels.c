// What a texture unit makes of the texels that a fetch has read. NVIDIA does not publish these
// rules: they were fitted to an H200's results, and docs/textures.md says how well.
#include "device/sim/lanes/floats.h"
#include "device/sim/sampler.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

// ---- One channel, as it is stored

static bool is_srgb(const SimTexture *texture, unsigned channel) {
    return texture->is_srgb && channel < (texture->channels == 4 ? 3 : 1);
}

static uint32_t greatest_of(const SimTexture *texture) {
    return UINT32_MAX >> (32 - 8 * texture->channel_bytes + (texture->kind == 's'));
}

// The border's colour is rounded to what a texel could hold. For plain integers, CUDA takes the
// bits of its floats as they are.
static uint32_t border_word(const SimTexture *texture, unsigned channel) {
    uint32_t word;
    memcpy(&word, &texture->border[channel], sizeof word);
    double value = isnan(float_of(word)) ? 0 : float_of(word);
    if (texture->kind == 'f' && texture->channel_bytes == 2)
        return (uint32_t)(isnan(float_of(word))
                              ? float_narrow_nan(T_F16, bits_of_double(float_of(word)))
                              : float_round(T_F16, value, ROUND_ZERO));
    if (!texture->scales)
        return word;
    value = fmin(fmax(value, texture->kind == 's' ? -1 : 0), 1);
    if (is_srgb(texture, channel))
        return (uint32_t)lround(
            255 * (value <= 0.0031308 ? value * 12.92 : 1.055 * pow(value, 1 / 2.4) - 0.055));
    double greatest = greatest_of(texture), steps = 16 * (greatest + 1);
    double size = ceil(floor(fabs(value) * steps) / steps * greatest - 0.5);
    return (uint32_t)(int32_t)copysign(size, value);
}

// A signed one comes with its sign extended. `texel` is NULL for the border.
static uint32_t word_of(const SimTexture *texture, const unsigned char *texel, unsigned channel) {
    unsigned size = texture->channel_bytes, spare = 32 - 8 * size;
    uint32_t word = 0;
    if (!texel)
        word = border_word(texture, channel);
    else if (size == 4)
        memcpy(&word, texel + 4 * channel, 4);
    else
        word = size == 1 ? texel[channel] : texel[2 * channel] | texel[2 * channel + 1] << 8;
    word <<= spare;
    return texture->kind == 's' ? (uint32_t)((int32_t)word >> spare) : word >> spare;
}

// ---- As a number

static float srgb_table[256];

static double exact_srgb(unsigned code) {
    double value = code / 255.0;
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

// The hardware's table has eight bits for each code, and one exponent for every eight codes.
static void fill_srgb_table(void) {
    for (unsigned code = 0; code < 256; code++) {
        double unit = fmax(ldexp(1, ilogb(exact_srgb(code | 7)) - 7), 0x1p-14);
        srgb_table[code] = (float)(round(exact_srgb(code) / unit) * unit);
    }
}

static double from_srgb(uint32_t code) {
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_srgb_table);
    return srgb_table[code];
}

static double real_of(const SimTexture *texture, uint32_t word) {
    return texture->kind != 'f'          ? from_srgb(word)
           : texture->channel_bytes == 2 ? float_value(T_F16, word)
                                         : float_of(word);
}

static uint32_t fraction_of(int64_t number, uint32_t greatest) {
    return bits_of_float(fmaxf((float)number / (float)greatest, -1));
}

static uint32_t unblended(const SimTexture *texture, const unsigned char *texel, unsigned channel) {
    uint32_t word = word_of(texture, texel, channel);
    bool is_half = texture->kind == 'f' && texture->channel_bytes == 2;
    if (is_half && (word & 0x7fff) > 0x7c00) // a NaN keeps its bits
        return word >> 15 << 31 | 0x7f800000 | (word & 0x3ff) << 13;
    if (is_half || is_srgb(texture, channel))
        return bits_of_float((float)real_of(texture, word));
    return texture->scales ? fraction_of((int32_t)word, greatest_of(texture)) : word;
}

// ---- Blending

// Normalised integers give a fraction of 16 bits. A byte is widened by repeating its bits.
static uint32_t blend_integers(const SimTexture *texture, const Tap *taps, unsigned count,
                               unsigned channel) {
    int64_t sum = 0;
    for (const Tap *tap = taps; tap < taps + count; tap++)
        sum += (int64_t)tap->weight * (int32_t)word_of(texture, tap->texel, channel);
    bool is_signed = texture->kind == 's';
    if (texture->channel_bytes == 1)
        sum = is_signed ? sum * 256 + ((sum >> 4) + (sum >> 12)) * 32 : sum * 257;
    return fraction_of((sum + WHOLE_WEIGHT / 2) >> 8, is_signed ? INT16_MAX : UINT16_MAX);
}

static double two_to_the(int exponent) {
    return double_of((uint64_t)(exponent + 1023) << 52);
}

static int exponent_of(double value) {
    return (int)(bits_of_double(value) >> 52 & 0x7ff) - 1023;
}

// How one kind of real number is blended.
typedef struct {
    int kept;   // binary digits of a square's largest texel. The others are cut off at that place
    int digits; // of the result
    int least;  // the exponent of the smallest normal number
    uint32_t nan;
} Precision;

// By the bytes in a channel: sRGB, halves and floats.
static const Precision precisions[] = {
    [1] = {8, 11, -14, 0}, [2] = {15, 11, -14, 0x7fffe000}, [4] = {28, 24, -126, 0x7fffffff}};

typedef struct {
    double value;
    int exponent;
} Real;

static int greater(int a, int b) {
    return a > b ? a : b;
}

static double normal_or_zero(double value) {
    return fabs(value) < FLT_MIN ? copysign(0, value) : value;
}

// Each square of up to four texels is summed in fixed point. The squares are then added up in a
// register whose exponent moves four places at a time.
static double sum_of(const Precision *precision, const Tap *taps, const Real *reals,
                     unsigned count) {
    double total = 0;
    int highest = precision->least;
    for (unsigned first = 0, end; first < count; first = end) {
        int top = precision->least;
        for (end = first; end < count && taps[end].square == taps[first].square; end++)
            top = taps[end].weight ? greater(top, reals[end].exponent) : top;
        int place = top + 1 - precision->kept;
        int64_t sum = 0;
        for (unsigned i = first; i < end; i++)
            if (taps[i].weight)
                sum += (int64_t)(reals[i].value * two_to_the(-place)) * taps[i].weight;
        double square = (double)sum * two_to_the(place) / WHOLE_WEIGHT;
        highest = greater(highest, top);
        double unit = two_to_the(((highest + 3) & ~3) - precision->kept - 10);
        total = first ? (floor(total / unit) + floor(square / unit)) * unit : square;
    }
    return total;
}

// A tie goes away from zero.
static double rounded(const Precision *precision, double value) {
    double unit = two_to_the(greater(exponent_of(value), precision->least) + 1 - precision->digits);
    return round(value / unit) * unit;
}

static uint32_t blend_reals(const SimTexture *texture, const Tap *taps, unsigned count,
                            unsigned channel) {
    const Precision *precision = &precisions[texture->channel_bytes];
    Real reals[MOST_TAPS];
    double plain = 0, zero = -0.0;
    for (unsigned i = 0; i < count; i++) {
        uint32_t word = word_of(texture, taps[i].texel, channel);
        double value = normal_or_zero(real_of(texture, word));
        reals[i] = (Real){value, exponent_of(texture->is_srgb ? from_srgb(word | 7) : value)};
        plain += value;
        zero = signbit(value) ? zero : 0;
    }
    if (!isfinite(plain)) // even from a texel whose weight was rounded to 0
        return isnan(plain) ? precision->nan : bits_of_float((float)plain);
    double total = sum_of(precision, taps, reals, count);
    return bits_of_float((float)normal_or_zero(rounded(precision, total != 0 ? total : zero)));
}

static uint32_t channel_of(const SimTexture *texture, bool blends, const Tap *taps, unsigned count,
                           unsigned channel) {
    if (channel >= texture->channels)
        return 0;
    if (!blends || !sampler_gives_floats(texture))
        return unblended(texture, taps->texel, channel);
    return texture->kind == 'f' || is_srgb(texture, channel)
               ? blend_reals(texture, taps, count, channel)
               : blend_integers(texture, taps, count, channel);
}

void texels_blend(const SimTexture *texture, unsigned how, const Tap *taps, unsigned count,
                  uint32_t result[4]) {
    bool blends = texture->filters || texture->filters_levels;
    for (unsigned i = 0; i < 4; i++)
        result[i] = how & FETCH_GATHER
                        ? channel_of(texture, true, &taps[i], 1, how >> FETCH_CHANNEL_SHIFT & 3)
                        : channel_of(texture, blends, taps, count, i);
}
