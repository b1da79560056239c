// OpenBLAS multiplies in place where it has the type. Otherwise A and B are widened first, and
// rounded where a GPU would round them.
#include "device/simulated/product.h"

#include "device/runtime/calls.h"
#include "device/runtime/effort.h"
#include "device/simulated/libraries.h"

#include <complex.h>
#include <float.h>
#include <math.h>

int product_rows(const Operand *operand) {
    return operand->op == OP_N ? operand->rows : operand->columns;
}

int product_columns(const Operand *operand) {
    return operand->op == OP_N ? operand->columns : operand->rows;
}

// A run is a column, or a row of a matrix that is kept by row.
static size_t run_length(const Operand *operand) {
    return (size_t)(operand->by_row ? operand->columns : operand->rows);
}

static size_t run_count(const Operand *operand) {
    return (size_t)(operand->by_row ? operand->rows : operand->columns);
}

bool product_has_room(const Operand *operand) {
    return operand->pitch >= 1 && operand->pitch >= (int)run_length(operand);
}

// ---- Types

cudaDataType product_scale_type(const Product *p) {
    bool is_complex = elements_are_complex(p->d.type);
    switch (p->compute) {
    case COMPUTE_16F:
    case COMPUTE_16F_PEDANTIC: return CUDA_R_16F;
    case COMPUTE_32I:
    case COMPUTE_32I_PEDANTIC: return CUDA_R_32I;
    case COMPUTE_64F:
    case COMPUTE_64F_PEDANTIC: return is_complex ? CUDA_C_64F : CUDA_R_64F;
    default: return is_complex ? CUDA_C_32F : CUDA_R_32F;
    }
}

bool product_has_types(const Product *p) {
    static const struct {
        cudaDataType scale, in, out;
    } known[] = {
        {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F},   {CUDA_R_32I, CUDA_R_8I, CUDA_R_32I},
        {CUDA_R_32F, CUDA_R_16F, CUDA_R_16F},   {CUDA_R_32F, CUDA_R_16F, CUDA_R_32F},
        {CUDA_R_32F, CUDA_R_16BF, CUDA_R_16BF}, {CUDA_R_32F, CUDA_R_16BF, CUDA_R_32F},
        {CUDA_R_32F, CUDA_R_8I, CUDA_R_32F},    {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
        {CUDA_C_32F, CUDA_C_32F, CUDA_C_32F},   {CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},
        {CUDA_C_64F, CUDA_C_64F, CUDA_C_64F},
    };
    if (!elements_size(p->a.type) || !elements_size(p->b.type) || !elements_size(p->d.type))
        call_unsupported("products of this type of element");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].scale == product_scale_type(p) && known[i].in == p->a.type &&
            known[i].out == p->d.type)
            return p->compute >= COMPUTE_16F && p->a.type == p->b.type && p->c.type == p->d.type;
    return false;
}

// Bytes are summed four at a time. An H200 asks for more multiples of 4 as more is transposed.
const char *product_misfit(const Product *p) {
    const Operand *operands[] = {&p->a, &p->b, &p->c, &p->d};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        if ((uintptr_t)operands[i]->device % elements_size(operands[i]->type))
            return "was given an address that is not a multiple of its elements' size";
    uintptr_t all = (uintptr_t)p->a.device | (uintptr_t)p->b.device | p->a.pitch | p->b.pitch;
    if (p->b.op != OP_N)
        all |= p->d.rows | p->d.pitch;
    if (p->b.op != OP_N && p->a.op != OP_N)
        all |= p->d.columns | product_columns(&p->a);
    return p->d.type == CUDA_R_32I && all % 4
               ? "needs the addresses and pitches of bytes to be multiples of 4, and with B "
                 "transposed, the sizes too"
               : NULL;
}

// How long the tensor cores take over one operation, where a half's is 1; 0 if they are not used.
static double tensor_cost(const Product *p) {
    if (elements_size(p->a.type) <= 2)
        return (double)elements_size(p->a.type) / 2;
    if (p->compute == COMPUTE_FAST_16F || p->compute == COMPUTE_FAST_16BF)
        return 1;
    return p->compute == COMPUTE_FAST_TF32 ? 2 : 0;
}

static void add_effort(const Product *p) {
    double flops = (elements_are_complex(p->a.type) ? 8.0 : 2.0) * p->d.rows * p->d.columns *
                   product_columns(&p->a);
    rt_library_effort((RtEffort){.flops = tensor_cost(p) ? 0 : flops,
                                 .tensor_flops = flops * tensor_cost(p),
                                 .in_double = elements_are_double(p->a.type),
                                 .is_product = true});
}

// ---- The product

static void *bytes_of(const Operand *operand, bool write, const char *what) {
    size_t size = elements_size(operand->type);
    return libraries_rows(operand->device, run_length(operand) * size, run_count(operand),
                          (size_t)operand->pitch * size, write, what);
}

static size_t index_of(const Operand *operand, size_t row, size_t column) {
    size_t pitch = (size_t)operand->pitch;
    return operand->by_row ? row * pitch + column : column * pitch + row;
}

// Tensor cores take floats as TF32, which is as fine as a half.
static bool rounds_factors(const Product *p) {
    return p->a.type == CUDA_R_32F && tensor_cost(p);
}

// To the nearest with a half's precision, and of two, the even.
static void round_floats(float *values, size_t count) {
    enum { DROPPED = FLT_MANT_DIG - 11, UNIT = 1 << DROPPED };
    for (size_t i = 0; i < count; i++) {
        uint32_t word = 0;
        memcpy(&word, &values[i], sizeof word);
        word = isnan(values[i]) ? word : (word + UNIT / 2 - 1 + (word >> DROPPED & 1)) & -UNIT;
        memcpy(&values[i], &word, sizeof word);
    }
}

// Tensor cores that sum in half round after each DEPTH products. The columns go WIDTH at a time, so
// that their sums stay in the cache.
static void sum_in_half(const Product *p, const float *a, int a_pitch, const float *b, int b_pitch,
                        float *sums) {
    enum { DEPTH = 16, WIDTH = 64 };
    int m = p->d.rows, n = p->d.columns, k = product_columns(&p->a);
    size_t a_deeper = p->a.op == OP_N ? a_pitch : 1, b_deeper = p->b.op == OP_N ? 1 : b_pitch;
    size_t b_across = p->b.op == OP_N ? b_pitch : 1;
    for (int column = 0; column < n; column += WIDTH, sums += (size_t)m * WIDTH) {
        int width = n - column < WIDTH ? n - column : WIDTH;
        for (int done = 0; done < k; done += DEPTH) {
            elements_gemm(CUDA_R_32F, p->a.op, p->b.op, m, width,
                          k - done < DEPTH ? k - done : DEPTH, 1, a + done * a_deeper, a_pitch,
                          b + done * b_deeper + column * b_across, b_pitch, 1, sums, m);
            round_floats(sums, (size_t)m * width);
        }
    }
}

// Packs it by column, and returns its pitch there.
static int widen(const Operand *operand, const void *bytes, cudaDataType type, void *wide) {
    for (size_t column = 0, at = 0; column < (size_t)operand->columns; column++)
        for (size_t row = 0; row < (size_t)operand->rows; row++)
            elements_put(type, wide, at++,
                         elements_get(operand->type, bytes, index_of(operand, row, column)));
    return operand->rows ? operand->rows : 1;
}

// cuBLASLt's GELU is the approximation by tanh.
static Number finished(Finish finish, Number value) {
    double x = creal(value);
    switch (finish) {
    case FINISH_RELU: return fmax(x, 0);
    case FINISH_GELU: return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    default: return value;
    }
}

static void run_widened(const Product *p, const void *a, const void *b, const void *c, void *d) {
    size_t m = (size_t)p->d.rows, n = (size_t)p->d.columns, k = (size_t)product_columns(&p->a);
    const void *bias =
        p->bias ? libraries_bytes(p->bias, m * elements_size(p->bias_type), false, "bias") : NULL;
    cudaDataType type = elements_in_blas(p->a.type) ? p->a.type
                        : p->a.type == CUDA_R_8I    ? CUDA_R_64F // so that the sums are exact
                                                    : CUDA_R_32F;
    size_t size = elements_size(type);
    char *wide_a = libraries_scratch((m * k + k * n + m * n) * size);
    char *wide_b = wide_a + m * k * size, *sums = wide_b + k * n * size;
    int a_pitch = widen(&p->a, a, type, wide_a), b_pitch = widen(&p->b, b, type, wide_b);
    if (rounds_factors(p))
        round_floats((float *)wide_a, m * k + k * n);
    if (product_scale_type(p) == CUDA_R_16F)
        sum_in_half(p, (float *)wide_a, a_pitch, (float *)wide_b, b_pitch, (float *)sums);
    else
        elements_gemm(type, p->a.op, p->b.op, (int)m, (int)n, (int)k, 1, wide_a, a_pitch, wide_b,
                      b_pitch, 0, sums, (int)m);
    for (size_t column = 0; column < n; column++) {
        for (size_t row = 0; row < m; row++) {
            Number value = p->alpha * elements_get(type, sums, column * m + row);
            value += c ? p->beta * elements_get(p->c.type, c, index_of(&p->c, row, column)) : 0;
            value += bias ? elements_get(p->bias_type, bias, row) : 0;
            elements_put(p->d.type, d, index_of(&p->d, row, column), finished(p->finish, value));
        }
    }
}

void product_run(const Product *p) {
    add_effort(p);
    if (!p->d.rows || !p->d.columns)
        return;
    bool overwrites = p->d.device == p->a.device || p->d.device == p->b.device;
    if (overwrites)
        libraries_explain(0,
                          "writes its result over a factor, which may give wrong values on a GPU");
    bool in_place = p->c.device == p->d.device && p->c.pitch == p->d.pitch;
    const void *a = bytes_of(&p->a, false, "A"), *b = bytes_of(&p->b, false, "B");
    const void *c = p->beta != 0 ? bytes_of(&p->c, false, "C") : NULL;
    void *d = bytes_of(&p->d, true, in_place ? "C" : "D");
    bool by_column = !p->a.by_row && !p->b.by_row && !p->c.by_row && !p->d.by_row;
    if (elements_in_blas(p->a.type) && !rounds_factors(p) && !overwrites && by_column &&
        (in_place || !c) && !p->bias && !p->finish)
        elements_gemm(p->a.type, p->a.op, p->b.op, p->d.rows, p->d.columns, product_columns(&p->a),
                      p->alpha, a, p->a.pitch, b, p->b.pitch, p->beta, d, p->d.pitch);
    else
        run_widened(p, a, b, c, d);
}
