// cuBLAS's matrix products: gemm for each type and for mixed ones, alone or in a batch.
#include "device/simulated/cublas.h"
#include "device/simulated/product.h"

enum { MATH_TF32 = 3, MATH_KIND = 0xf }; // of cublasMath_t

// Its matrices lie `strides` elements apart, or else the operands are lists of pointers to them.
typedef struct {
    int count;
    long long strides[3];
    bool listed;
} Batch;

typedef struct {
    const char *routine; // as cuBLAS calls it when it complains
    int op_a, op_b, m, n, k;
    const void *alpha, *beta;
    const void *matrices[3];
    cudaDataType types[3];
    int pitches[3];
    int compute;
} Gemm;

static Operand operand(const Gemm *g, int which, int op, int rows, int columns) {
    return (Operand){g->matrices[which],          g->types[which],   op == OP_N ? rows : columns,
                     op == OP_N ? columns : rows, g->pitches[which], .op = op};
}

static const void *member(const Gemm *g, const Batch *batch, int which, int index) {
    static const char *const names[] = {"Aarray", "Barray", "Carray"};
    const void *const *list = (const void *const *)g->matrices[which];
    const void *matrix = NULL;
    if (!batch->listed)
        return rt_pointer((uintptr_t)list + (uintptr_t)index * (uintptr_t)batch->strides[which] *
                                                elements_size(g->types[which]));
    memcpy((void *)&matrix, libraries_bytes(list + index, sizeof *list, false, names[which]),
           sizeof matrix);
    return matrix;
}

// The routines that end in Ex have a type after each matrix, which moves the later parameters up.
static bool complain(const Gemm *g, const Product *p) {
    bool valid[16] = {
        elements_is_op(g->op_a), elements_is_op(g->op_b), g->m >= 0, g->n >= 0, g->k >= 0,
        g->alpha != NULL};
    size_t count = 6;
    const Operand *operands[] = {&p->a, &p->b, &p->c};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (operands[i] == &p->c)
            valid[count++] = g->beta != NULL;
        valid[count++] = true;
        if (strstr(g->routine, "_EX"))
            valid[count++] = true;
        valid[count++] = product_has_room(operands[i]);
    }
    return cublas_complain(g->routine, valid, count);
}

static Status gemm(const Handle *handle, Gemm g, Batch batch) {
    Product p = {operand(&g, 0, g.op_a, g.m, g.k), operand(&g, 1, g.op_b, g.k, g.n),
                 operand(&g, 2, OP_N, g.m, g.n), operand(&g, 2, OP_N, g.m, g.n),
                 .compute = g.compute};
    if (complain(&g, &p) || batch.count < 0)
        return INVALID_VALUE;
    if (!product_has_types(&p))
        return libraries_explain(NOT_SUPPORTED, "has no product for these types together");
    if (p.compute == COMPUTE_32F && (handle->math_mode & MATH_KIND) == MATH_TF32)
        p.compute = COMPUTE_FAST_TF32;
    p.alpha = libraries_scalar(product_scale_type(&p), g.alpha, handle->pointer_mode, "alpha");
    p.beta = libraries_scalar(product_scale_type(&p), g.beta, handle->pointer_mode, "beta");
    for (int i = 0; i < batch.count; i++) {
        p.a.device = member(&g, &batch, 0, i);
        p.b.device = member(&g, &batch, 1, i);
        p.c.device = p.d.device = member(&g, &batch, 2, i);
        if (product_misfit(&p))
            return libraries_explain(NOT_SUPPORTED, product_misfit(&p));
        product_run(&p);
    }
    return SUCCESS;
}

// clang-format off
#define SHAPE int op_a, int op_b, int m, int n, int k, const void *alpha
#define PLAIN(x) const void *x, int ld##x
#define TYPED(x) const void *x, cudaDataType x##_type, int ld##x
#define BETA const void *beta
#define ALONE ((Batch){.count = 1})
#define LISTED ((Batch){count, .listed = true})
#define STRIDED ((Batch){count, .strides = {stride_a, stride_b, stride_c}})
#define GEMM(routine, A, B, C, compute, batch) \
    gemm(handle, (Gemm){routine, op_a, op_b, m, n, k, alpha, beta, {a, b, c}, {A, B, C}, \
                        {lda, ldb, ldc}, compute}, batch)
#define GEMM_EX(compute, batch) ((void)algorithm, GEMM("GEMM_EX ", a_type, b_type, c_type, compute, batch))

#define OF_ONE_TYPE(X, L, version, T, compute) \
    X(cublas##L##gemm, version, (SHAPE, PLAIN(a), PLAIN(b), BETA, PLAIN(c)), \
      GEMM(#L "GEMM", T, T, T, compute, ALONE)) \
    X(cublas##L##gemmBatched, , (SHAPE, PLAIN(a), PLAIN(b), BETA, PLAIN(c), int count), \
      GEMM(#L "GEMM", T, T, T, compute, LISTED)) \
    X(cublas##L##gemmStridedBatched, , \
      (SHAPE, PLAIN(a), long long stride_a, PLAIN(b), long long stride_b, BETA, PLAIN(c), \
       long long stride_c, int count), \
      GEMM(#L "GEMM", T, T, T, compute, STRIDED))

#define PRODUCTS(X) \
    OF_ONE_TYPE(X, H, , CUDA_R_16F, COMPUTE_16F) \
    OF_ONE_TYPE(X, S, _v2, CUDA_R_32F, COMPUTE_32F) \
    OF_ONE_TYPE(X, D, _v2, CUDA_R_64F, COMPUTE_64F) \
    OF_ONE_TYPE(X, C, _v2, CUDA_C_32F, COMPUTE_32F) \
    OF_ONE_TYPE(X, Z, _v2, CUDA_C_64F, COMPUTE_64F) \
    X(cublasSgemmEx, , (SHAPE, TYPED(a), TYPED(b), BETA, TYPED(c)), \
      GEMM("SGEMM_EX", a_type, b_type, c_type, COMPUTE_32F, ALONE)) \
    X(cublasGemmEx, , (SHAPE, TYPED(a), TYPED(b), BETA, TYPED(c), int compute, int algorithm), \
      GEMM_EX(compute, ALONE)) \
    X(cublasGemmBatchedEx, , \
      (SHAPE, TYPED(a), TYPED(b), BETA, TYPED(c), int count, int compute, int algorithm), \
      GEMM_EX(compute, LISTED)) \
    X(cublasGemmStridedBatchedEx, , \
      (SHAPE, TYPED(a), long long stride_a, TYPED(b), long long stride_b, BETA, TYPED(c), \
       long long stride_c, int count, int compute, int algorithm), \
      GEMM_EX(compute, STRIDED))
// clang-format on

PRODUCTS(CUBLAS_ROUTINE)

void *cublas_product_named(const char *name) {
    static const NamedFunction functions[] = {PRODUCTS(CUBLAS_ENTRY)};
    return named_function_find(functions, COUNT_OF(functions), name);
}
