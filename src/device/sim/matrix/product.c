// D = A * B + C for every shape and type, rounded as the tensor cores of an H100 round it.
// The usual forms are done faster in quick_product.c, which falls back on this.
#include "common/base/text.h"
#include "device/sim/lanes/floats.h"
#include "device/sim/machine.h"
#include "device/sim/matrix/matrix.h"

#include <math.h>

enum { MAX_SUMS = 16 * 16 }; // elements of D

const Op *matrix_refuse_part(Warp *warp, const Op *op) {
    return fault_raise(warp, op, warp->lanes, &(SimFault){.kind = SIM_FAULT_PART_OF_WARP});
}

// ---- Between registers and matrices, which are kept line by line

// Where a lane's element is: in which of its registers, and how far up.
typedef struct {
    unsigned number, shift;
} Slot;

static Slot slot_of(const Fragment *fragment, unsigned index) {
    unsigned bit = index * fragment->bits;
    return fragment->bits == 64 ? (Slot){index, 0} : (Slot){bit / 32, bit % 32};
}

static unsigned place_of(const Fragment *fragment, unsigned lane, unsigned index) {
    Element element = fragment_element(fragment, lane, index);
    return element.line * fragment->length + element.along;
}

// A lane's elements are all the same distance from those of lane 0.
static void find_lane_places(const Fragment *fragment, unsigned *places) {
    for (unsigned lane = 0; lane < LANES; lane++)
        places[lane] = fragment->arrangement == IN_BLOCKS ? lane / LINE_LANES * fragment->length +
                                                                lane % LINE_LANES * fragment->run
                                                          : place_of(fragment, lane, 0);
}

static void read_matrix(const Warp *warp, const Fragment *fragment, const Operand *registers,
                        uint64_t *elements) {
    unsigned places[LANES], spare = 64 - fragment->bits;
    find_lane_places(fragment, places);
    for (unsigned index = 0; index < fragment_share(fragment); index++) {
        Slot slot = slot_of(fragment, index);
        uint64_t *first = elements + place_of(fragment, 0, index);
        for (unsigned lane = 0; lane < LANES; lane++) {
            uint64_t top = operand_read(warp, registers[slot.number], lane) >> slot.shift << spare;
            first[places[lane]] =
                type_is_signed(fragment->type) ? (uint64_t)((int64_t)top >> spare) : top >> spare;
        }
    }
}

static void write_matrix(Warp *warp, const Fragment *fragment, const Operand *registers,
                         const uint64_t *elements) {
    unsigned places[LANES];
    find_lane_places(fragment, places);
    for (unsigned index = 0; index < fragment_share(fragment); index++) {
        Slot slot = slot_of(fragment, index);
        const uint64_t *first = elements + place_of(fragment, 0, index);
        for (unsigned lane = 0; lane < LANES; lane++) {
            uint64_t below = slot.shift ? operand_read(warp, registers[slot.number], lane) : 0;
            operand_write(warp, registers[slot.number], lane,
                          below | first[places[lane]] << slot.shift);
        }
    }
}

// ---- Sparse factors

// A sparse line keeps two of every four units, of 16 bits for floats and of 8 for integers. Two
// bits of the metadata say where each belongs. The selector says which of a quad's lanes have them.
static unsigned dense_place(const Warp *warp, const Op *op, unsigned line, unsigned along) {
    const Fragment *a = &op->site->matrix->a;
    unsigned unit_bits = type_is_float(a->type) ? 16 : 8, unit = along * a->bits / unit_bits;
    unsigned holders = a->length * a->bits / unit_bits / 8, lower = line / BLOCK_LINES;
    unsigned selector = plane_at(warp, op->in[op->in_count - 1].at)[0];
    unsigned holder = unit_bits == 16 ? unit / 8 : unit / 16 * 2 + lower;
    unsigned field = unit_bits == 16 ? unit % 8 + 8 * lower : unit % 16;
    unsigned lane = line % BLOCK_LINES * LINE_LANES + (selector * holders + holder) % LINE_LANES;
    unsigned kept = plane_at(warp, op->in[op->in_count - 2].at)[lane] >> 2 * field & 3;
    return ((unit / 2 * 4 + kept) * unit_bits + along * a->bits % unit_bits) / a->bits;
}

// ---- One element of D

static int exponent_of(Type type, double value) {
    int exponent = (int)(bits_of_double(value) >> 52 & 0x7ff) - 1023;
    int least = type == T_F16 ? -14 : -126;
    return exponent > least ? exponent : least;
}

// The products are exact, and are not normalised. They and the sum so far are cut off at one place,
// which the largest exponent among them sets, and then added exactly.
static uint64_t fused_sum(const Matrix *matrix, Type type, const double *a, const double *b,
                          unsigned count, double sum) {
    int top = sum != 0 ? exponent_of(type, sum) : type == T_F16 ? LEAST_TOP_OF_HALF : LEAST_TOP;
    double plain = sum;
    for (unsigned k = 0; k < count; k++) {
        int exponent = exponent_of(matrix->a.type, a[k]) + exponent_of(matrix->a.type, b[k]);
        top = a[k] * b[k] != 0 && exponent > top ? exponent : top;
        plain += a[k] * b[k];
    }
    if (!isfinite(plain))
        return float_round(type, plain, ROUND_NEAREST);
    double scale = ldexp(1, KEPT_BITS - top);
    int64_t total = (int64_t)(sum * scale);
    for (unsigned k = 0; k < count; k++)
        total += (int64_t)(a[k] * b[k] * scale);
    double exact = (double)total / scale;
    uint64_t bits = float_round(
        type, exact, type == T_F16 || fabs(exact) >= 0x1p128 ? ROUND_NEAREST : ROUND_ZERO);
    return bits == float_sign_bit(type) ? 0 : bits;
}

// Since compute capability 8.0, ptxas makes mma.m8n8k4 in half precision out of plain floats.
// The order of its additions depends on the type of the result.
static uint64_t sum_in_floats(const Matrix *matrix, const double *a, const double *b, double sum) {
    float p[4], c = (float)sum;
    for (unsigned k = 0; k < 4; k++)
        p[k] = (float)(a[k] * b[k]);
    float total = matrix->d.type == T_F16 ? c + (p[0] + p[1]) + (p[2] + p[3])
                                          : 0 + p[0] + p[1] + p[2] + p[3] + c;
    return float_round(matrix->d.type, total, ROUND_NEAREST);
}

static uint64_t real_element(const Matrix *matrix, const double *a, const double *b, uint64_t c) {
    double sum = float_value(matrix->c.type, c);
    unsigned count = matrix->a.length, step = matrix->step < count ? matrix->step : count;
    if (matrix->a.arrangement != IN_BLOCKS)
        return sum_in_floats(matrix, a, b, sum);
    Type type = matrix->c.type == matrix->d.type ? matrix->d.type : T_F32;
    for (unsigned k = 0; k < count && type == T_F64; k++)
        sum = fma(a[k], b[k], sum);
    for (unsigned k = 0; k < count && type != T_F64; k += step)
        sum = float_value(type, fused_sum(matrix, type, a + k, b + k, step, sum));
    return float_round(matrix->d.type, sum, ROUND_NEAREST);
}

static uint64_t integer_element(const Op *op, const uint64_t *a, const uint64_t *b, uint64_t c) {
    const Matrix *matrix = op->site->matrix;
    for (unsigned k = 0; k < matrix->a.length; k++)
        c += matrix->combination == COUNT_XOR ? a[k] ^ b[k] : a[k] * b[k];
    if (op->form->flags & F_SATFINITE && (int64_t)c != (int32_t)c)
        return (int64_t)c < 0 ? 0x80000000 : 0x7fffffff;
    return (uint32_t)c;
}

// ---- The whole

// A tf32 is a float whose last 13 bits are ignored. Each element's bits become a double's.
static void widen(const Fragment *fragment, uint64_t *elements) {
    for (unsigned i = 0; i < fragment->lines * fragment->length; i++)
        elements[i] =
            bits_of_double(fragment->type == T_TF32 ? float_of((uint32_t)elements[i] & 0xffffe000)
                                                    : float_value(fragment->type, elements[i]));
}

// Products that are stacked each have eight lines of B to themselves.
static unsigned line_of_b(const Matrix *matrix, unsigned line, unsigned along) {
    return matrix->b.arrangement == IN_BLOCKS ? along : line / BLOCK_LINES * BLOCK_LINES + along;
}

const Op *run_matrix_product(Warp *warp, const Op *op) {
    if (warp->lanes != ALL_LANES)
        return matrix_refuse_part(warp, op);
    const Matrix *matrix = op->site->matrix;
    unsigned count = matrix->a.length;
    bool real = type_is_float(matrix->a.type);
    uint64_t a[MAX_FRAGMENT_ELEMENTS], b[MAX_FRAGMENT_ELEMENTS / 2], sums[MAX_SUMS] = {0};
    memset(a, 0, sizeof *a * matrix->a.lines * count);
    memset(b, 0, sizeof *b * matrix->b.lines * matrix->b.length);
    read_matrix(warp, &matrix->a, op->in, a);
    read_matrix(warp, &matrix->b, matrix_b(op), b);
    read_matrix(warp, &matrix->c, matrix_c(op), sums);
    if (real) {
        widen(&matrix->a, a);
        widen(&matrix->b, b);
    }
    for (unsigned line = 0; line < matrix->d.lines; line++) {
        unsigned places[64];
        for (unsigned k = 0; matrix->sparse && k < count; k++)
            places[k] = dense_place(warp, op, line, k);
        for (unsigned along = 0; along < matrix->d.length; along++) {
            uint64_t *sum = &sums[line * matrix->d.length + along], chosen[COUNT_OF(places)];
            const uint64_t *left = a + line * count;
            const uint64_t *right = b + line_of_b(matrix, line, along) * matrix->b.length;
            for (unsigned k = 0; matrix->sparse && k < count; k++)
                chosen[k] = right[places[k]];
            right = matrix->sparse ? chosen : right;
            double x[16], y[16];
            if (real) {
                memcpy(x, left, count * sizeof *x);
                memcpy(y, right, count * sizeof *y);
            }
            *sum = real ? real_element(matrix, x, y, *sum) : integer_element(op, left, right, *sum);
        }
    }
    write_matrix(warp, &matrix->d, op->out, sums);
    return op + 1;
}

Handler matrix_choose_product(const Matrix *matrix) {
    bool usual = type_is_float(matrix->a.type) && matrix->a.type != T_F64 && !matrix->sparse &&
                 matrix->a.arrangement == IN_BLOCKS && matrix->c.type == matrix->d.type;
    if (!usual || text_equal(sim_path_name(), "scalar"))
        return run_matrix_product;
    if (matrix->a.type != T_F16 || matrix->d.type != T_F32 || matrix->a.length != 16 ||
        text_equal(sim_path_name(), "portable"))
        return run_quick_product;
    return strstr(sim_path_name(), "avx512") ? matrix_avx512_product() : matrix_avx2_product();
}

// ---- Unset values

// Notes an unset element of each line, or with `each`, every one in its own place.
static void find_unset(const Warp *warp, const Fragment *fragment, const Operand *registers,
                       bool each, Unset *found) {
    for (unsigned index = 0; index < fragment_share(fragment); index++) {
        Slot slot = slot_of(fragment, index);
        FOR_EACH_LANE(lane, unset_lanes(warp, registers[slot.number])) {
            Unset value = unset_read(warp, registers[slot.number], lane);
            if (value.origin.fate == SIM_COPIED)
                value.origin.fate = each ? SIM_ADDED : SIM_CALCULATED;
            if (value.bits >> slot.shift & low_bits(fragment->bits))
                found[place_of(fragment, lane, index) / (each ? 1 : fragment->length)] = value;
        }
    }
}

// Leftovers in a row of A spoil only that row of D, which a kernel may go on to throw away.
void matrix_product_unset(Warp *warp, const Op *op) {
    const Matrix *matrix = op->site->matrix;
    Unset a[32] = {0}, b[32] = {0}, c[MAX_SUMS] = {0};
    find_unset(warp, &matrix->a, op->in, false, a);
    find_unset(warp, &matrix->b, matrix_b(op), false, b);
    find_unset(warp, &matrix->c, matrix_c(op), true, c);
    for (unsigned lane = 0; lane < LANES; lane++) {
        Unset held = {0};
        for (unsigned index = 0; index < fragment_share(&matrix->d); index++) {
            Slot slot = slot_of(&matrix->d, index);
            Element at = fragment_element(&matrix->d, lane, index);
            const Unset *sources[] = {&b[line_of_b(matrix, at.line, at.along)], &a[at.line],
                                      &c[at.line * matrix->d.length + at.along]};
            held.bits = slot.shift ? held.bits : 0;
            for (size_t i = 0; i < COUNT_OF(sources); i++)
                if (sources[i]->bits)
                    held = (Unset){held.bits | low_bits(matrix->d.bits) << slot.shift,
                                   sources[i]->origin};
            unset_write(warp, op->out[slot.number], lane, &held);
        }
    }
}
