// The commonest product of all, halves into floats with k = 16, written out for x86's vectors. It
// does what quick_product.c does, with exponents as bytes and the processor's own conversions.
//
// Factors with few digits, such as small whole numbers, lose nothing to the tensor cores' cutting.
// Where that is certain, plain multiply-adds give the same bits in a third of the time.
//
// A vector has one element of WIDTH lines, and GROUPS of them make the sixteen. The file that
// includes this defines WIDTH, TARGET, INLINE, Vector, X, FOLD, floats_at, floats_of and cut.
#pragma once

enum { GROUPS = 16 / WIDTH };

typedef uint32_t Words __attribute__((vector_size(4 * WIDTH), may_alias));
typedef uint8_t Bytes __attribute__((vector_size(4 * WIDTH)));
typedef float Floats __attribute__((vector_size(4 * WIDTH)));

#define WORDS(value) ((Words){0} + (uint32_t)(value))
#define BOTH(name, x, y) (Words) X(name)((Vector)(x), (Vector)(y))

// Added to the exponents of A and of B, these make each sum a float's exponent. A zero counts as 0,
// which keeps its products below LEAST_SUM, and so below any other.
enum { LEFT_BIAS = 49, RIGHT_BIAS = 48, LEAST_SUM = 127 - 46, MOST_SUM = 127 + 100 };

// What shows that the instruction must be left to the general code.
typedef struct {
    Words most_factor, least_sum, most_top, may_overflow;
} Extremes;

INLINE bool is_any(Words words) {
    __m128i folded = FOLD(_mm_or_si128, (Vector)words);
    return !_mm_testz_si128(folded, folded);
}

// ---- Registers

// That vector of the registers' planes, taken as one array. `step` is from register to register.
INLINE Words load(const Warp *warp, const Operand *registers, int step, int vector) {
    Words words;
    memcpy(&words,
           plane_at(warp, registers[vector * WIDTH / LANES * step].at) + vector * WIDTH % LANES,
           sizeof words);
    return words;
}

// Between four vectors of whole quads, and one vector for each lane of a quad. The lines come out
// in another order, which is the same for A and C, and which a second turn undoes.
INLINE void turn(Words *v) {
    Words a = BOTH(unpacklo_epi32, v[0], v[1]), b = BOTH(unpackhi_epi32, v[0], v[1]);
    Words c = BOTH(unpacklo_epi32, v[2], v[3]), d = BOTH(unpackhi_epi32, v[2], v[3]);
    v[0] = BOTH(unpacklo_epi64, a, c);
    v[1] = BOTH(unpackhi_epi64, a, c);
    v[2] = BOTH(unpacklo_epi64, b, d);
    v[3] = BOTH(unpackhi_epi64, b, d);
}

INLINE void load_columns(const Warp *warp, const Operand *registers, int step, int group,
                         Words *columns) {
#pragma GCC unroll 16
    for (int i = 0; i < 4; i++)
        columns[i] = load(warp, registers, step, 4 * group + i);
    turn(columns);
}

// Of the four halves in a word of each vector.
INLINE Words exponents_of(Words x, Words y, uint8_t bias, Extremes *extremes) {
    Words high = (y & 0x7f007f00) | (x >> 8 & 0x007f007f);
    Words low = (y << 8 & 0xff00ff00) | (x & 0x00ff00ff);
    Words fields = BOTH(max_epu8, high >> 2 & 0x1f1f1f1f, WORDS(0x01010101));
    extremes->most_factor = BOTH(max_epu8, extremes->most_factor, fields);
    return (Words)((Bytes)fields + bias) & ~(Words)((Bytes)(high | low) == 0);
}

typedef struct {
    Floats values[16][GROUPS]; // by k
    Words exponents[4][GROUPS];
} Left;

typedef struct {
    _Alignas(64) float values[2][8][8]; // by block, column and k
    _Alignas(64) uint32_t exponents[8][4];
} Right;

INLINE void read_left(const Warp *warp, const Operand *registers, Left *left, Extremes *extremes) {
#pragma GCC unroll 16
    for (int group = 0; group < GROUPS; group++) {
        Words pairs[2][4];
#pragma GCC unroll 16
        for (int block = 0; block < 2; block++) {
            load_columns(warp, registers + 2 * block, 1, group, pairs[block]);
#pragma GCC unroll 16
            for (int k = 0; k < 8; k++)
                left->values[8 * block + k][group] = floats_of((Vector)pairs[block][k / 2], k % 2);
        }
#pragma GCC unroll 16
        for (int i = 0; extremes && i < 4; i++)
            left->exponents[i][group] = exponents_of(pairs[0][i], pairs[1][i], LEFT_BIAS, extremes);
    }
}

INLINE void read_right(const Warp *warp, const Operand *registers, Right *right,
                       Extremes *extremes) {
#pragma GCC unroll 16
    for (int block = 0; block < 2; block++) {
        const uint32_t *plane = plane_at(warp, registers[block].at);
#pragma GCC unroll 16
        for (int at = 0; at < 2 * LANES; at += WIDTH)
            X(store_ps)(right->values[block][at / 8], floats_at(plane + at / 2));
    }
#pragma GCC unroll 16
    for (int i = 0; extremes && i < LANES / WIDTH; i++) {
        Words exponents = exponents_of(load(warp, registers, 0, i), load(warp, registers + 1, 0, i),
                                       RIGHT_BIAS, extremes);
        memcpy(right->exponents[i * WIDTH / 4], &exponents, sizeof exponents);
    }
}

// ---- Sums that are cut off

// The largest exponent among the terms, in a float's place for it.
INLINE Words top_of(const Left *left, const Right *right, int column, int group, Words sums,
                    Extremes *extremes) {
    Words top = left->exponents[0][group] + right->exponents[column][0]; // no byte carries
#pragma GCC unroll 16
    for (int i = 1; i < 4; i++)
        top = BOTH(max_epu8, top, left->exponents[i][group] + right->exponents[column][i]);
    top = BOTH(max_epu8, top, top << 16);
    top = BOTH(max_epu8, top, top << 8);
    Words size = sums & 0x7fffffff;
    top = BOTH(max_epu32, BOTH(max_epu32, top >> 1, size), WORDS(LEAST_SUM << 23)) & 0x7f800000;
    extremes->least_sum = BOTH(min_epu32, extremes->least_sum, size - 1);
    extremes->most_top = BOTH(max_epu32, extremes->most_top, top);
    return top;
}

INLINE Floats scale_of(Words top) {
    return (Floats)(((254U + KEPT_BITS) << 23) - top);
}

// Each step is taken for four columns before the next, since one column is a long chain of waits.
INLINE void add_products(const Left *left, const Right *right, int odd, Words *sums,
                         Extremes *extremes) {
    Words tops[4 * GROUPS], totals[4 * GROUPS];
#pragma GCC unroll 16
    for (int i = 0; i < 4 * GROUPS; i++)
        tops[i] = top_of(left, right, i % 4 * 2 + odd, i / 4, sums[i], extremes);
    for (int i = 0; i < 4; i++) {
        Words products[GROUPS] = {0};
#pragma GCC unroll 16
        for (int k = 0; k < 16; k++)
#pragma GCC unroll 16
            for (int group = 0; group < GROUPS; group++) {
                Floats product = left->values[k][group] * right->values[k / 8][2 * i + odd][k % 8];
                products[group] += (Words)X(cvttps_epi32)(product * scale_of(tops[4 * group + i]));
                __asm__("" : "+v"(products[group])); // or the compiler saves them all up
            }
        for (int group = 0; group < GROUPS; group++)
            totals[4 * group + i] = products[group];
    }
#pragma GCC unroll 16
    for (int i = 0; i < 4 * GROUPS; i++) {
        Words before = (Words)X(cvttps_epi32)((Floats)sums[i] * scale_of(tops[i]));
        extremes->may_overflow |= totals[i] + (1U << 30);
        sums[i] =
            (Words)(cut((Vector)(totals[i] + before)) * (Floats)(tops[i] - (KEPT_BITS << 23)));
    }
}

INLINE bool are_moderate(const Extremes *extremes) {
    return !is_any((Words)((Bytes)extremes->most_factor == 31) |
                   (Words)(extremes->least_sum < LEAST_SUM << 23) |
                   (Words)(extremes->most_top > MOST_SUM << 23) | extremes->may_overflow >> 31);
}

// ---- Sums that are exact

// Every element is a multiple of 2^low, and less than 2^high.
typedef struct {
    int low, high;
} Span;

INLINE unsigned least_half(Words halves) {
    return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(FOLD(_mm_min_epu16, (Vector)halves)));
}

// False if some element has many digits or is not finite.
INLINE bool find_span(const Warp *warp, const Operand *registers, int count, Span *span) {
    Words any = WORDS(0), most = WORDS(0), least = WORDS(UINT32_MAX);
    if (is_any(load(warp, registers, 1, 0) & 0x10001))
        return false;
    for (int r = 0; r < count; r++)
#pragma GCC unroll 16
        for (int i = 0; i < LANES / WIDTH; i++) {
            Words sizes = load(warp, registers + r, 0, i) & 0x7fff7fff;
            any |= sizes;
            most = BOTH(max_epu16, most, sizes);
            least = BOTH(min_epu16, least, BOTH(sub_epi16, sizes, WORDS(0x10001))); // zero is last
        }
    Words last_digits = (any | 0x4000400) & BOTH(sub_epi16, WORDS(0), any | 0x4000400);
    unsigned top = (0xffff - least_half(~most)) >> 10, bottom = (least_half(least) + 1) >> 10 & 31;
    *span = (Span){(int)bottom - 25 + __builtin_ctz(least_half(last_digits)), (int)top - 14};
    return top < 31;
}

// Whether all the terms are multiples of one unit, and their sum is less than 2^24 units.
INLINE bool is_exact(const Warp *warp, const Op *op) {
    const Operand *b = matrix_b(op), *c = matrix_c(op);
    Span left, right;
    if (!find_span(warp, op->in, (int)(b - op->in), &left) ||
        !find_span(warp, b, (int)(c - b), &right))
        return false;
    int unit = left.low + right.low;
    Words limit = WORDS((unsigned)(127 + unit + 22) << 23), wrong = WORDS(0), most = WORDS(0);
    Floats shifter = (Floats)limit * 3; // adding it rounds to the unit
    for (int r = 0; r < op->out_count; r++)
#pragma GCC unroll 16
        for (int i = 0; i < LANES / WIDTH; i++) {
            Words sums = load(warp, c + r, 0, i);
            wrong |= (Words)((Floats)sums + shifter - shifter) ^ sums;
            most = BOTH(max_epu32, most, sums & 0x7fffffff);
        }
    return !is_any(wrong | (Words)(most >= limit)) && left.high + right.high + 4 <= unit + 23;
}

// Four columns at once, so that no multiply-add waits for the one before it.
INLINE void add_exactly(const Left *left, const Right *right, int odd, Words *sums) {
#pragma GCC unroll 16
    for (int k = 0; k < 16; k++)
#pragma GCC unroll 16
        for (int i = 0; i < 4 * GROUPS; i++)
            sums[i] = (Words)X(fmadd_ps)(left->values[k][i / 4],
                                         X(set1_ps)(right->values[k / 8][i % 4 * 2 + odd][k % 8]),
                                         (Floats)sums[i]);
}

// ---- The instruction

// The even or the odd columns of one part. With no `extremes`, its sums are known to be exact.
INLINE void multiply_columns(const Warp *warp, const Operand *c, const Left *left,
                             const Right *right, int odd, Words *d, Extremes *extremes) {
    Words sums[4 * GROUPS];
#pragma GCC unroll 16
    for (int group = 0; group < GROUPS; group++)
        load_columns(warp, c + odd, 2, group, sums + 4 * group);
    if (extremes)
        add_products(left, right, odd, sums, extremes);
    else
        add_exactly(left, right, odd, sums);
#pragma GCC unroll 16
    for (int group = 0; group < GROUPS; group++)
        turn(sums + 4 * group);
#pragma GCC unroll 16
    for (int i = 0; i < 4 * GROUPS; i++)
        d[i] = sums[i];
}

INLINE const Op *multiply(Warp *warp, const Op *op, Extremes *extremes) {
    bool taller = op->site->matrix->a.lines > 16;
    Words d[2][2][4 * GROUPS]; // by part, then the even columns and the odd
    Left left;
    Right right;
    read_left(warp, op->in, &left, extremes);
    for (int part = 0; 4 * part < op->out_count; part++) {
        if (part && taller)
            read_left(warp, op->in + 4, &left, extremes);
        if (!part || !taller)
            read_right(warp, matrix_b(op) + 2 * part, &right, extremes);
        for (int odd = 0; odd < 2; odd++) {
            __asm__("" : "+m"(right)); // so that each is spread from memory, with no shuffle
            multiply_columns(warp, matrix_c(op) + 4 * part, &left, &right, odd, d[part][odd],
                             extremes);
        }
    }
    if (extremes && !are_moderate(extremes))
        return run_quick_product(warp, op);
    for (unsigned r = 0; r < op->out_count; r++) {
        Words *plane = (Words *)register_at(warp, op->out[r].at);
#pragma GCC unroll 16
        for (unsigned i = 0; i < LANES / WIDTH; i++)
            plane[i] = d[r / 4][r % 2][r / 2 % 2 * 2 * GROUPS + i];
    }
    return op + 1;
}

TARGET static const Op *run_wide_product(Warp *warp, const Op *op) {
    if (warp->lanes != ALL_LANES)
        return matrix_refuse_part(warp, op);
    Extremes extremes = {.least_sum = WORDS(UINT32_MAX)};
    return is_exact(warp, op) ? multiply(warp, op, NULL) : multiply(warp, op, &extremes);
}
