// cuBLAS's handles, its copies, and its commonest calls on vectors of float and double, done by
// OpenBLAS on simulated memory. cublas_products.c has the matrix products.
//
// Both libraries keep matrices by column and take the same arguments, so the work here is to find
// the bytes and check their extent. Each routine is written once, over `size`: 4 for float, 8 for
// double.
#include "device/simulated/cublas.h"

#include "device/runtime/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { BY_COLUMN = 102, AS_IS = 111, TRANSPOSED = 112 }; // in CBLAS

// ---- Around every routine

Status cublas_begin(const Handle *handle, const char *name, const void *caller) {
    bool known = libraries_has(CUBLAS_HANDLE, handle);
    if (!libraries_call_begin(name, caller, known ? handle->stream : NULL))
        return EXECUTION_FAILED;
    return known ? SUCCESS : NOT_INITIALIZED;
}

bool cublas_complain(const char *routine, const bool *valid, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (valid[i])
            continue;
        printf(" ** On entry to %-6s parameter number %zu had an illegal value\n", routine, i + 1);
        return true;
    }
    return false;
}

static void *blas(size_t size, const char *prefix, const char *routine) {
    return elements_blas("cblas_%s%c%s", prefix, size == sizeof(float) ? 's' : 'd', routine);
}

// Calls OpenBLAS's routine for that size. PARAMETERS(T) gives its parameters for element type T.
#define BLAS(size, routine, PARAMETERS, ...)                                                       \
    ((size) == sizeof(float)                                                                       \
         ? ((void (*)(PARAMETERS(float)))blas(size, "", routine))(__VA_ARGS__)                     \
         : ((void (*)(PARAMETERS(double)))blas(size, "", routine))(__VA_ARGS__))

static void *scalar_bytes(const Handle *handle, const void *pointer, size_t size, bool write) {
    if (write && !handle->pointer_mode)
        libraries_give_to_host();
    return libraries_scalar_bytes(pointer, size, handle->pointer_mode, write, "that is a scalar");
}

static double scalar(const Handle *handle, const void *pointer, size_t size) {
    const void *bytes = scalar_bytes(handle, pointer, size, false);
    return size == sizeof(float) ? *(const float *)bytes : *(const double *)bytes;
}

static Status give(const Handle *handle, void *result, size_t size, double value) {
    void *bytes = scalar_bytes(handle, result, size, true);
    if (size == sizeof(float))
        *(float *)bytes = (float)value;
    else
        *(double *)bytes = value;
    return SUCCESS;
}

static void *vector(const void *x, int n, int step, size_t size, bool write, const char *what) {
    return libraries_rows(x, size, n > 0 ? (size_t)n : 0, (size_t)labs(step) * size, write, what);
}

// ---- Routines

#define GEMV(T) int, int, int, int, T, const T *, int, const T *, int, T, T *, int
static Status gemv(size_t size, const Handle *handle, int op, int m, int n, const void *alpha,
                   const void *a, int lda, const void *x, int incx, const void *beta, void *y,
                   int incy) {
    const bool valid[] = {
        elements_is_op(op), m >= 0,       n >= 0, alpha != NULL, true, lda >= 1 && lda >= m, true,
        incx != 0,          beta != NULL, true,   incy != 0};
    const char *routine = size == sizeof(float) ? "SGEMV" : "DGEMV";
    if (cublas_complain(routine, valid, COUNT_OF(valid)) || !alpha || !beta)
        return INVALID_VALUE;
    if (m && n)
        BLAS(size, "gemv", GEMV, BY_COLUMN, op == OP_N ? AS_IS : TRANSPOSED, m, n,
             scalar(handle, alpha, size),
             libraries_rows(a, m * size, (size_t)n, lda * size, false, "A"), lda,
             vector(x, op == OP_N ? n : m, incx, size, false, "x"), incx,
             scalar(handle, beta, size), vector(y, op == OP_N ? m : n, incy, size, true, "y"),
             incy);
    return SUCCESS;
}

typedef struct {
    int op;
    const void *scale, *matrix;
    int pitch;
    const char *name;
} Term;

// Adds a term of geam's to `sum`, by way of `spare`. Both are m by n, and packed.
#define OMATCOPY(T) int, int, int, int, T, const T *, int, T *, int
#define AXPY(T) int, T, const T *, int, T *, int
static void add_term(size_t size, const Handle *handle, Term t, int m, int n, char *sum,
                     char *spare) {
    double scale = t.scale ? scalar(handle, t.scale, size) : 0;
    if (scale == 0) // the matrix is not read, and may be NULL
        return;
    int rows = t.op == OP_N ? m : n, columns = t.op == OP_N ? n : m;
    BLAS(size, "omatcopy", OMATCOPY, BY_COLUMN, t.op == OP_N ? AS_IS : TRANSPOSED, rows, columns,
         scale,
         libraries_rows(t.matrix, rows * size, (size_t)columns, t.pitch * size, false, t.name),
         t.pitch, (void *)spare, m);
    for (size_t at = 0; at < m * size * n; at += m * size)
        BLAS(size, "axpy", AXPY, m, 1, (void *)(spare + at), 1, (void *)(sum + at), 1);
}

static bool has_room(Term t, int m, int n) {
    return t.pitch >= 1 && t.pitch >= (t.op == OP_N ? m : n);
}

static bool moves_in_place(Term t, const void *c, int ldc) {
    return t.matrix == c && (t.op != OP_N || t.pitch != ldc);
}

static Status geam(size_t size, const Handle *handle, int m, int n, Term a, Term b, void *c,
                   int ldc) {
    const bool valid[] = {elements_is_op(a.op),
                          elements_is_op(b.op),
                          m >= 0,
                          n >= 0,
                          true,
                          true,
                          has_room(a, m, n),
                          true,
                          true,
                          has_room(b, m, n),
                          true,
                          ldc >= 1 && ldc >= m};
    if (cublas_complain(size == sizeof(float) ? "SGEAM" : "DGEAM", valid, COUNT_OF(valid)))
        return INVALID_VALUE;
    if (!m || !n)
        return SUCCESS;
    if (moves_in_place(a, c, ldc) || moves_in_place(b, c, ldc))
        return libraries_explain(INVALID_VALUE,
                                 "cannot transpose a matrix, or change its pitch, in place");
    char *sum = libraries_scratch(2 * size * m * n), *spare = sum + size * m * n;
    add_term(size, handle, a, m, n, sum, spare);
    add_term(size, handle, b, m, n, sum, spare);
    BLAS(size, "omatcopy", OMATCOPY, BY_COLUMN, AS_IS, m, n, 1, (void *)sum, m,
         libraries_rows(c, m * size, (size_t)n, ldc * size, true, "C"), ldc);
    return SUCCESS;
}

static Status axpy(size_t size, const Handle *handle, int n, const void *alpha, const void *x,
                   int incx, void *y, int incy) {
    if (!alpha)
        return INVALID_VALUE;
    BLAS(size, "axpy", AXPY, n, scalar(handle, alpha, size), vector(x, n, incx, size, false, "x"),
         incx, vector(y, n, incy, size, true, "y"), incy);
    return SUCCESS;
}

#define SCAL(T) int, T, T *, int
static Status scal(size_t size, const Handle *handle, int n, const void *alpha, void *x, int incx) {
    if (!alpha)
        return INVALID_VALUE;
    BLAS(size, "scal", SCAL, n, scalar(handle, alpha, size), vector(x, n, incx, size, true, "x"),
         incx);
    return SUCCESS;
}

#define COPY(T) int, const T *, int, T *, int
static Status copy(size_t size, const Handle *handle, int n, const void *x, int incx, void *y,
                   int incy) {
    (void)handle;
    BLAS(size, "copy", COPY, n, vector(x, n, incx, size, false, "x"), incx,
         vector(y, n, incy, size, true, "y"), incy);
    return SUCCESS;
}

static Status dot(size_t size, const Handle *handle, int n, const void *x, int incx, const void *y,
                  int incy, void *result) {
    typedef float Single(int, const void *, int, const void *, int);
    typedef double Double(int, const void *, int, const void *, int);
    if (!result)
        return INVALID_VALUE;
    void *function = blas(size, "", "dot");
    x = vector(x, n, incx, size, false, "x");
    y = vector(y, n, incy, size, false, "y");
    return give(handle, result, size,
                size == sizeof(float) ? ((Single *)function)(n, x, incx, y, incy)
                                      : ((Double *)function)(n, x, incx, y, incy));
}

static Status norm(size_t size, const char *routine, const Handle *handle, int n, const void *x,
                   int incx, void *result) {
    typedef float Single(int, const void *, int);
    typedef double Double(int, const void *, int);
    if (!result || n <= 0 || incx <= 0)
        return result ? give(handle, result, size, 0) : INVALID_VALUE;
    void *function = blas(size, "", routine);
    x = vector(x, n, incx, size, false, "x");
    return give(handle, result, size,
                size == sizeof(float) ? ((Single *)function)(n, x, incx)
                                      : ((Double *)function)(n, x, incx));
}

// cuBLAS counts from 1, and CBLAS from 0.
static Status largest(size_t size, const Handle *handle, int n, const void *x, int incx,
                      int *result) {
    typedef size_t Find(int, const void *, int);
    if (!result)
        return INVALID_VALUE;
    Find *find = (Find *)blas(size, "i", "amax");
    *(int *)scalar_bytes(handle, result, sizeof *result, true) =
        n > 0 && incx > 0 ? (int)find(n, vector(x, n, incx, size, false, "x"), incx) + 1 : 0;
    return SUCCESS;
}

// clang-format off
#define ROUTINES(X, T, Upper, lower) \
    X(cublas##Upper##gemv, _v2, \
      (int op, int m, int n, const T *alpha, const T *a, int lda, const T *x, int incx, \
       const T *beta, T *y, int incy), \
      gemv(sizeof(T), handle, op, m, n, alpha, a, lda, x, incx, beta, y, incy)) \
    X(cublas##Upper##geam, , \
      (int op_a, int op_b, int m, int n, const T *alpha, const T *a, int lda, const T *beta, \
       const T *b, int ldb, T *c, int ldc), \
      geam(sizeof(T), handle, m, n, (Term){op_a, alpha, a, lda, "A"}, \
           (Term){op_b, beta, b, ldb, "B"}, c, ldc)) \
    X(cublas##Upper##axpy, _v2, (int n, const T *alpha, const T *x, int incx, T *y, int incy), \
      axpy(sizeof(T), handle, n, alpha, x, incx, y, incy)) \
    X(cublas##Upper##scal, _v2, (int n, const T *alpha, T *x, int incx), \
      scal(sizeof(T), handle, n, alpha, x, incx)) \
    X(cublas##Upper##copy, _v2, (int n, const T *x, int incx, T *y, int incy), \
      copy(sizeof(T), handle, n, x, incx, y, incy)) \
    X(cublas##Upper##dot, _v2, (int n, const T *x, int incx, const T *y, int incy, T *result), \
      dot(sizeof(T), handle, n, x, incx, y, incy, result)) \
    X(cublas##Upper##nrm2, _v2, (int n, const T *x, int incx, T *result), \
      norm(sizeof(T), "nrm2", handle, n, x, incx, result)) \
    X(cublas##Upper##asum, _v2, (int n, const T *x, int incx, T *result), \
      norm(sizeof(T), "asum", handle, n, x, incx, result)) \
    X(cublasI##lower##amax, _v2, (int n, const T *x, int incx, int *result), \
      largest(sizeof(T), handle, n, x, incx, result))
// clang-format on

ROUTINES(CUBLAS_ROUTINE, float, S, s)
ROUTINES(CUBLAS_ROUTINE, double, D, d)

// ---- Handles

Status cublasCreate_v2(Handle **handle) {
    if (!handle)
        return INVALID_VALUE;
    *handle = libraries_create(CUBLAS_HANDLE, &(Handle){0}, sizeof(Handle));
    return SUCCESS;
}

Status cublasDestroy_v2(Handle *handle) {
    return libraries_destroy(CUBLAS_HANDLE, handle) ? SUCCESS : NOT_INITIALIZED;
}

Status cublasSetWorkspace_v2(Handle *handle, void *workspace, size_t size) {
    (void)workspace, (void)size; // OpenBLAS has its own
    return libraries_has(CUBLAS_HANDLE, handle) ? SUCCESS : NOT_INITIALIZED;
}

#define SETTING(set, get, Type, field)                                                             \
    Status set(Handle *handle, Type value) {                                                       \
        return handle ? (handle->field = value, SUCCESS) : NOT_INITIALIZED;                        \
    }                                                                                              \
    Status get(Handle *handle, Type *value) {                                                      \
        return !handle ? NOT_INITIALIZED                                                           \
               : value ? (*value = handle->field, SUCCESS)                                         \
                       : INVALID_VALUE;                                                            \
    }

SETTING(cublasSetStream_v2, cublasGetStream_v2, cudaStream_t, stream)
SETTING(cublasSetPointerMode_v2, cublasGetPointerMode_v2, int, pointer_mode)
SETTING(cublasSetMathMode, cublasGetMathMode, int, math_mode)

const char *cublas_status_text(Status status, bool name) {
    switch (status) {
    case SUCCESS: return name ? "CUBLAS_STATUS_SUCCESS" : "success";
    case NOT_INITIALIZED:
        return name ? "CUBLAS_STATUS_NOT_INITIALIZED" : "the library was not initialized";
    case INVALID_VALUE:
        return name ? "CUBLAS_STATUS_INVALID_VALUE"
                    : "an unsupported value or parameter was passed to the function";
    case MAPPING_ERROR:
        return name ? "CUBLAS_STATUS_MAPPING_ERROR" : "an access to GPU memory space failed";
    case EXECUTION_FAILED:
        return name ? "CUBLAS_STATUS_EXECUTION_FAILED" : "the function failed to launch on the GPU";
    case NOT_SUPPORTED:
        return name ? "CUBLAS_STATUS_NOT_SUPPORTED"
                    : "the requested functionality is not supported";
    }
    return "<unknown>";
}

const char *cublasGetStatusName(Status status) {
    return cublas_status_text(status, true);
}

const char *cublasGetStatusString(Status status) {
    return cublas_status_text(status, false);
}

// ---- Copies. A vector is a matrix of one row.

static Status move(int rows, int columns, int size, const void *from, int from_pitch, void *to,
                   int to_pitch, CopyKind kind, cudaStream_t stream) {
    if (rows < 0 || columns < 0 || size <= 0 || from_pitch < rows || to_pitch < rows)
        return INVALID_VALUE;
    size_t each = (size_t)size;
    Transfer t = {to,   from, rows * each, columns,       to_pitch * each, from_pitch * each,
                  kind, 0,    stream,      stream != NULL};
    if (from_pitch == rows && to_pitch == rows) {
        t.to_pitch = t.from_pitch = t.width *= t.rows;
        t.rows = 1;
    }
    return rt.sticky || memory_user_copy(t) ? MAPPING_ERROR : SUCCESS;
}

#define MOVE(...)                                                                                  \
    call_begin(__func__, __builtin_return_address(0), true);                                       \
    Status status = move(__VA_ARGS__);                                                             \
    call_end(cudaSuccess);                                                                         \
    return status

#define MOVES(Way, kind)                                                                           \
    Status cublas##Way##Vector(int n, int size, const void *x, int incx, void *y, int incy) {      \
        MOVE(1, n, size, x, incx, y, incy, kind, NULL);                                            \
    }                                                                                              \
    Status cublas##Way##VectorAsync(int n, int size, const void *x, int incx, void *y, int incy,   \
                                    cudaStream_t stream) {                                         \
        MOVE(1, n, size, x, incx, y, incy, kind, stream);                                          \
    }                                                                                              \
    Status cublas##Way##Matrix(int m, int n, int size, const void *a, int lda, void *b, int ldb) { \
        MOVE(m, n, size, a, lda, b, ldb, kind, NULL);                                              \
    }                                                                                              \
    Status cublas##Way##MatrixAsync(int m, int n, int size, const void *a, int lda, void *b,       \
                                    int ldb, cudaStream_t stream) {                                \
        MOVE(m, n, size, a, lda, b, ldb, kind, stream);                                            \
    }

MOVES(Set, cudaMemcpyHostToDevice)
MOVES(Get, cudaMemcpyDeviceToHost)

// ---- By name

#define BOTH_WAYS(name) NAMED_FUNCTION(cublasSet##name), NAMED_FUNCTION(cublasGet##name),

void *libraries_cublas(const char *name) {
    // clang-format off
    static const NamedFunction functions[] = {
        ROUTINES(CUBLAS_ENTRY, float, S, s) ROUTINES(CUBLAS_ENTRY, double, D, d)
        BOTH_WAYS(Vector) BOTH_WAYS(VectorAsync) BOTH_WAYS(Matrix) BOTH_WAYS(MatrixAsync)
        BOTH_WAYS(Stream_v2) BOTH_WAYS(PointerMode_v2) BOTH_WAYS(MathMode)
        NAMED_FUNCTION(cublasCreate_v2), NAMED_FUNCTION(cublasDestroy_v2),
        NAMED_FUNCTION(cublasSetWorkspace_v2),
        NAMED_FUNCTION(cublasGetStatusName), NAMED_FUNCTION(cublasGetStatusString),
    };
    // clang-format on
    void *function = named_function_find(functions, COUNT_OF(functions), name);
    return function ? function : cublas_product_named(name);
}
