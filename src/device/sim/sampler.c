// Which texels a fetch reads, and their weights. A texture unit works in fixed point: a position is
// rounded to 1/256 of a texel, and so is each weight, in such a way that the weights add up to 1.
// The details were fitted to an H200's results: see docs/textures.md.
#include "device/sim/sampler.h"

#include "device/sim/lanes/floats.h"

#include <float.h>
#include <math.h>

enum { ONE = WHOLE_WEIGHT };

// ---- Positions

static int64_t remainder_of(int64_t index, int64_t period) {
    return (index % period + period) % period;
}

// The texel that stands for `index`, or -1 for the border.
static int64_t texel_for(int64_t index, int64_t size, SimAddressMode mode) {
    if (index >= 0 && index < size)
        return index;
    int64_t folded = remainder_of(index, 2 * size);
    switch (mode) {
    case SIM_WRAP: return folded % size;
    case SIM_MIRROR: return folded < size ? folded : 2 * size - 1 - folded;
    case SIM_CLAMP: return index < 0 ? 0 : size - 1;
    default: return -1;
    }
}

// The two texels along one axis that a position lies between.
typedef struct {
    int64_t texels[2];
    unsigned share; // of the second, out of ONE
} Between;

// A texel's centre is half a texel from its start.
static Between between(double position, uint32_t size, SimAddressMode mode, bool filters) {
    int64_t fixed =
        filters ? (int64_t)floor((position - 0.5) * ONE + 0.5) : (int64_t)floor(position) * ONE;
    unsigned share = (unsigned)remainder_of(fixed, ONE);
    int64_t first = (fixed - share) / ONE;
    int64_t texel = texel_for(first, size, mode);
    if (mode == SIM_CLAMP && (first < 0 || first + 1 >= size))
        share = 0;
    return (Between){{texel, filters ? texel_for(first + 1, size, mode) : texel}, share};
}

// A normalised coordinate keeps 21 binary places, or one or two more in a large texture.
static double steps_of(const SimTexture *texture, const SimLevel *level) {
    uint32_t side = level->size[0] > level->size[1] ? level->size[0] : level->size[1];
    bool is_deep = texture->dimensions == 3 && level->size[2] > 1 << 11;
    uint32_t vast = texture->level_count > 1 || texture->is_layered ? 1 << 14 : 1 << 16;
    return side > vast ? 0x1p23 : side > 1 << 13 || is_deep ? 0x1p22 : 0x1p21;
}

// A NaN or a subnormal number counts as 0. Past 2^24, all floats are even and outside any texture.
static double tamed(double coordinate) {
    double size = fabs(coordinate);
    return size > 0x1p24 ? copysign(0x1p24, coordinate) : size >= FLT_MIN ? coordinate : 0;
}

// Turns a direction into a position on the face that it points at, and returns that face.
static unsigned cube_face(double at[3]) {
    float x = (float)at[0], y = (float)at[1], z = (float)at[2];
    unsigned axis = fabsf(z) >= fmaxf(fabsf(x), fabsf(y)) ? 2 : fabsf(y) >= fabsf(x);
    unsigned face = 2 * axis + (at[axis] < 0);
    float across[] = {-z, z, x, x, x, -x}, down[] = {-y, -y, z, -z, -y, -y};
    float scale = 1 / fabsf((float)at[axis]);
    at[0] = (across[face] * scale + 1.0) / 2;
    at[1] = (down[face] * scale + 1.0) / 2;
    return face;
}

// ---- Taps

typedef struct {
    const SimTexture *texture;
    unsigned how, dimensions;
    double at[3];
    uint32_t slice; // a layer or a face
    Tap *next;
} Fetch;

static void add_tap(Fetch *fetch, const SimLevel *level, const Between *axes, unsigned corner,
                    unsigned weight) {
    int64_t x = axes[0].texels[corner & 1], y = axes[1].texels[corner >> 1 & 1],
            z = axes[2].texels[corner >> 2];
    uint64_t row = (uint64_t)(z * level->size[1] + y);
    uint64_t bytes = (uint64_t)x * fetch->texture->channels * fetch->texture->channel_bytes;
    bool is_border = x < 0 || y < 0 || z < 0;
    *fetch->next++ = (Tap){is_border ? 0 : level->address + row * level->pitch + bytes, NULL,
                           weight, 2 * (unsigned)(level - fetch->texture->levels) + (corner >> 2)};
}

static unsigned part_of(unsigned whole, unsigned share) {
    return (whole * share + ONE / 2) / ONE;
}

static unsigned slice_weight(unsigned whole, const Between *axes, unsigned corner) {
    unsigned front = part_of(whole, ONE - axes[2].share);
    return corner >> 2 ? whole - front : front;
}

// The level's weight is divided along z, then x, then y. Where a half must be rounded, it goes to
// the front, to the right, and to the corners on the diagonal.
static unsigned weight_of(unsigned whole, const Between *axes, unsigned corner) {
    bool right = corner & 1, below = corner >> 1 & 1;
    unsigned slice = slice_weight(whole, axes, corner);
    unsigned side = right ? part_of(slice, axes[0].share) : slice - part_of(slice, axes[0].share);
    unsigned diagonal = part_of(side, right ? axes[1].share : ONE - axes[1].share);
    return below == right ? diagonal : side - diagonal;
}

static void add_level(Fetch *fetch, unsigned number, unsigned weight) {
    static const unsigned gathered[] = {2, 3, 1, 0};
    const SimTexture *texture = fetch->texture;
    const SimLevel *level = &texture->levels[number];
    bool gathers = fetch->how & FETCH_GATHER;
    double steps = steps_of(texture, level);
    Between axes[3] = {[2] = {{fetch->slice, fetch->slice}, 0}};
    for (unsigned i = 0; i < fetch->dimensions; i++) {
        double position = tamed(fetch->at[i]);
        if (texture->normalised)
            position = floor(position * steps) / steps * level->size[i];
        axes[i] = between(position, level->size[i], texture->modes[i], texture->filters || gathers);
    }
    if (gathers) {
        for (unsigned i = 0; i < 4; i++)
            add_tap(fetch, level, axes, gathered[i], ONE);
        return;
    }
    unsigned blended = (axes[0].share != 0) | (axes[1].share != 0) << 1 | (axes[2].share != 0) << 2;
    for (unsigned corner = 0; corner <= blended; corner++)
        if (!(corner & ~blended) && slice_weight(weight, axes, corner))
            add_tap(fetch, level, axes, corner, weight_of(weight, axes, corner));
}

// The hardware's guess at the length of `a + sign * b`, which needs no root.
static float rough_length(const float *a, float sign, const float *b) {
    float x = fabsf(a[0] + sign * b[0]), y = fabsf(a[1] + sign * b[1]),
          z = fabsf(a[2] + sign * b[2]);
    float most = fmaxf(fmaxf(x, y), z), least = fminf(fminf(x, y), z);
    float middle = fmaxf(fminf(x, y), fminf(fmaxf(x, y), z));
    return most + middle * 11 / 32 + least / 4;
}

// The level at which the longest step, along either gradient or a diagonal, is one texel.
static float level_for(const Fetch *fetch, const uint32_t *gradients) {
    float steps[2][3] = {0};
    for (unsigned i = 0; i < 6; i++)
        if (i % 3 < fetch->dimensions)
            steps[i / 3][i % 3] =
                float_of(gradients[i]) * (float)fetch->texture->levels[0].size[i % 3];
    const float *a = steps[0], *b = steps[1];
    float straight = fmaxf(rough_length(a, 0, b), rough_length(b, 0, a));
    float diagonal = fmaxf(rough_length(a, 1, b), rough_length(a, -1, b)) * 11 / 16;
    return roundf(log2f(fmaxf(straight, diagonal)) * ONE) / ONE;
}

static float in_steps(float level) {
    return truncf((float)tamed(level) * ONE);
}

static void add_levels(Fetch *fetch, const uint32_t *in) {
    const SimTexture *texture = fetch->texture;
    float level = fetch->how & FETCH_GRADIENTS ? level_for(fetch, in + FETCH_IN_LEVEL)
                                               : float_of(in[FETCH_IN_LEVEL]);
    level = in_steps(level);
    if (fetch->how & (FETCH_LEVEL | FETCH_GRADIENTS))
        level += in_steps(texture->level_bias);
    level = fminf(fmaxf(level, in_steps(texture->least_level)), in_steps(texture->greatest_level));
    unsigned fixed = (unsigned)fminf(fmaxf(level, 0), (float)(texture->level_count - 1) * ONE);
    if (!texture->filters_levels)
        fixed = (fixed + ONE / 2) / ONE * ONE;
    add_level(fetch, fixed / ONE, ONE - fixed % ONE);
    if (fixed % ONE)
        add_level(fetch, fixed / ONE + 1, fixed % ONE);
}

unsigned sampler_taps(const SimTexture *texture, unsigned how, const uint32_t *in, Tap *taps) {
    const SimLevel *base = &texture->levels[0];
    if (texture->is_linear) {
        uint64_t index = in[FETCH_IN_X], bytes = texture->channels * texture->channel_bytes;
        *taps = (Tap){index < base->size[0] ? base->address + index * bytes : 0, .weight = ONE};
        return 1;
    }
    Fetch fetch = {texture, how, texture->dimensions, .next = taps};
    // tex1D is tex2D with a y of 0, which is halfway into a border if there is one.
    if (fetch.dimensions == 1 && !texture->is_layered && texture->modes[1] == SIM_BORDER)
        fetch.dimensions = 2;
    for (unsigned i = 0; i < 3; i++) {
        uint32_t bits = in[FETCH_IN_X + i];
        fetch.at[i] = how & FETCH_BY_INDEX ? (float)(int32_t)bits + 0.5F : float_of(bits);
    }
    uint32_t faces = texture->is_cube ? SIM_CUBE_FACES : 1;
    uint32_t last = texture->dimensions == 3 ? 0 : base->size[2] / faces - 1;
    fetch.slice = (in[FETCH_IN_LAYER] < last ? in[FETCH_IN_LAYER] : last) * faces;
    if (texture->is_cube)
        fetch.slice += cube_face(fetch.at);
    if (texture->level_count > 1 && !(how & FETCH_GATHER))
        add_levels(&fetch, in);
    else
        add_level(&fetch, 0, ONE);
    return (unsigned)(fetch.next - taps);
}
