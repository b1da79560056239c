// cuSOLVER's LU factors, and solving with them, done by OpenBLAS's LAPACK on simulated memory.
#include "device/runtime/calls.h"
#include "device/runtime/effort.h"
#include "device/runtime/host.h"
#include "device/simulated/libraries.h"

#include <limits.h>
#include <math.h>

typedef enum { SUCCESS, NOT_INITIALIZED, INVALID_VALUE = 3, EXECUTION_FAILED = 6 } Status;

#define HANDLE "cuSOLVER handle"
#define PARAMETERS "cuSOLVER parameters"

// Fitted to an H200's times: a call's launches, the rows at which a step of getrf takes twice as
// long, and the rows that getrs solves in a step.
#define LAUNCHES 5
#define SLOW_ROWS 3600.0
#define ROWS_IN_STEP 5.5

enum { LEAST_WORK_BYTES = 768 }; // that NVIDIA's asks for
enum { BAD_PITCH = -4 };         // in devInfo: minus the parameter's number

typedef struct {
    cudaStream_t stream;
} Handle;

// The matrix and its pivots. The calls with an X have pivots of 64 bits.
typedef struct {
    cudaDataType type;
    int64_t rows, columns;
    const void *a;
    int64_t pitch;
    const void *pivots; // NULL for none
    size_t pivot_size;
} Factors;

static bool is_valid(int64_t rows, int64_t columns, int64_t pitch) {
    return rows >= 0 && columns >= 0 && pitch >= rows && pitch >= 1 && pitch <= INT_MAX &&
           columns <= INT_MAX;
}

static void *matrix(cudaDataType type, const void *device, int64_t rows, int64_t columns,
                    int64_t pitch, bool write, const char *what) {
    size_t size = elements_size(type);
    return libraries_rows(device, rows * size, (size_t)columns, pitch * size, write, what);
}

static void add_effort(cudaDataType type, double multiplies, double steps) {
    rt_library_effort((RtEffort){.flops = (elements_are_complex(type) ? 8 : 2) * multiplies,
                                 .steps = steps,
                                 .launches = LAUNCHES,
                                 .in_double = elements_are_double(type)});
}

// ---- Factoring

// It is never used. Asking for some finds the programs that allocate too little.
static size_t work_elements(const Factors *f) {
    int64_t least = LEAST_WORK_BYTES / (int64_t)elements_size(f->type);
    return (size_t)(f->rows > least ? f->rows : least);
}

// LAPACK has no such routine. Returns the number of the first pivot that is 0, or 0.
static int factor_without_pivots(cudaDataType type, int m, int n, char *a, int pitch) {
    int singular = 0;
    size_t size = elements_size(type), across = (size_t)pitch * size;
    for (int k = 0; k < m && k < n; k++, a += across + size) {
        Number pivot = elements_get(type, a, 0);
        singular = singular || pivot != 0 ? singular : k + 1;
        for (size_t row = 1; row < (size_t)(m - k) && pivot != 0; row++)
            elements_put(type, a, row, elements_get(type, a, row) / pivot);
        elements_gemm(type, OP_N, OP_N, m - k - 1, n - k - 1, 1, -1, a + size, pitch, a + across,
                      pitch, 1, a + across + size, pitch);
    }
    return singular;
}

static Status factor(Factors f, const void *work, int *device_info) {
    typedef void Getrf(int *m, int *n, void *a, int *pitch, int *pivots, int *info);
    if (f.pitch < f.rows) {
        *(int *)libraries_bytes(device_info, sizeof(int), true, "devInfo") = BAD_PITCH;
        return libraries_explain(SUCCESS, "did nothing, since lda is less than m. Only devInfo "
                                          "says so, with -4");
    }
    if (!elements_in_blas(f.type) || !is_valid(f.rows, f.columns, f.pitch))
        return INVALID_VALUE;
    int m = (int)f.rows, n = (int)f.columns, pitch = (int)f.pitch, steps = m < n ? m : n, info = 0;
    matrix(f.type, f.a, m, n, pitch, false, "A");
    void *a = matrix(f.type, f.a, m, n, pitch, true, "A");
    libraries_bytes(work, steps ? work_elements(&f) * elements_size(f.type) : 0, true, "Workspace");
    void *out = libraries_bytes(device_info, sizeof info, true, "devInfo");
    add_effort(f.type,
               (double)steps * ((double)m * n - (m + n) * (steps / 2.0) + steps * (steps / 3.0)),
               steps * (f.pivots ? 1 + m / SLOW_ROWS : 0.25));
    if (f.pivots) {
        char *pivots = libraries_bytes(f.pivots, steps * f.pivot_size, true, "devIpiv");
        int *own = libraries_scratch(steps * sizeof *own);
        ((Getrf *)elements_blas("%cgetrf_", elements_letter(f.type)))(&m, &n, a, &pitch, own,
                                                                      &info);
        for (int i = 0; i < steps; i++)
            memcpy(pivots + i * f.pivot_size, &(int64_t){own[i]}, f.pivot_size);
    } else {
        info = factor_without_pivots(f.type, m, n, a, pitch);
    }
    memcpy(out, &info, sizeof info);
    return SUCCESS;
}

// ---- Solving

static int *read_pivots(const Factors *f) {
    const char *bytes =
        f->pivots ? libraries_bytes(f->pivots, f->rows * f->pivot_size, false, "devIpiv") : NULL;
    int *pivots = libraries_scratch(f->rows * sizeof *pivots);
    for (int i = 0; i < f->rows; i++) {
        pivots[i] = i + 1;
        if (bytes)
            memcpy(&pivots[i], bytes + i * f->pivot_size, sizeof *pivots);
        if (pivots[i] >= 1 && pivots[i] <= f->rows)
            continue;
        Failure *failure = failure_new(FAIL_OUT_OF_BOUNDS, host_caller(),
                                       "%s was given devIpiv[%d] = %d, but the rows are 1 to %d",
                                       call_name(), i, pivots[i], (int)f->rows);
        failure_note(failure, "The pivots must be those that getrf wrote.");
        rt_fail(failure);
    }
    return pivots;
}

static Status solve(Factors f, int op, cudaDataType b_type, void *device_b, int64_t count,
                    int64_t b_pitch, int *device_info) {
    typedef void Getrs(const char *op, int *n, int *count, const void *a, int *pitch,
                       const int *pivots, void *b, int *b_pitch, int *info, size_t op_length);
    if (!elements_in_blas(f.type) || b_type != f.type || !elements_is_op(op) ||
        !is_valid(f.rows, f.rows, f.pitch) || !is_valid(f.rows, count, b_pitch))
        return INVALID_VALUE;
    int n = (int)f.rows, info = 0;
    const void *a = matrix(f.type, f.a, n, n, f.pitch, false, "A");
    matrix(f.type, device_b, n, count, b_pitch, false, "B");
    void *b = matrix(f.type, device_b, n, count, b_pitch, true, "B");
    void *out = device_info ? libraries_bytes(device_info, sizeof info, true, "devInfo") : NULL;
    add_effort(f.type, (double)n * n * (double)count, n / ROWS_IN_STEP);
    ((Getrs *)elements_blas("%cgetrs_", elements_letter(f.type)))(
        &"NTC" [op], &n, &(int) { (int)count }, a, &(int){(int)f.pitch}, read_pivots(&f), b,
        &(int){(int)b_pitch}, &info, 1);
    if (out)
        memcpy(out, &info, sizeof info);
    return SUCCESS;
}

// ---- The calls

static Status begin(const Handle *handle, const char *name, const void *caller) {
    bool known = libraries_has(HANDLE, handle);
    bool can_run = libraries_call_begin(name, caller, known ? handle->stream : NULL);
    return !known ? NOT_INITIALIZED : can_run ? SUCCESS : EXECUTION_FAILED;
}

#define ROUTINE(work)                                                                              \
    Status refusal = begin(handle, __func__, __builtin_return_address(0));                         \
    return libraries_call_end(refusal ? refusal : (work))

static Status check_query(const Handle *handle, const void *answer) {
    if (!libraries_has(HANDLE, handle))
        return NOT_INITIALIZED;
    return answer ? SUCCESS : INVALID_VALUE;
}

#define TYPES(X) X(S, CUDA_R_32F) X(D, CUDA_R_64F) X(C, CUDA_C_32F) X(Z, CUDA_C_64F)

#define DEFINE(L, type)                                                                            \
    Status cusolverDn##L##getrf_bufferSize(Handle *handle, int m, int n, void *a, int lda,         \
                                           int *elements) {                                        \
        Factors f = {type, m, n, a, .pitch = lda};                                                 \
        Status status = check_query(handle, elements);                                             \
        return status ? status : (*elements = (int)work_elements(&f), SUCCESS);                    \
    }                                                                                              \
    Status cusolverDn##L##getrf(Handle *handle, int m, int n, void *a, int lda, void *work,        \
                                int *pivots, int *info) {                                          \
        ROUTINE(factor((Factors){type, m, n, a, lda, pivots, sizeof *pivots}, work, info));        \
    }                                                                                              \
    Status cusolverDn##L##getrs(Handle *handle, int op, int n, int count, const void *a, int lda,  \
                                const int *pivots, void *b, int ldb, int *info) {                  \
        ROUTINE(solve((Factors){type, n, n, a, lda, pivots, sizeof *pivots}, op, type, b, count,   \
                      ldb, info));                                                                 \
    }
TYPES(DEFINE)

Status cusolverDnXgetrf_bufferSize(Handle *handle, void *parameters, int64_t m, int64_t n,
                                   cudaDataType type, const void *a, int64_t lda,
                                   cudaDataType compute, size_t *on_device, size_t *on_host) {
    (void)parameters;
    Factors f = {type, m, n, a, .pitch = lda};
    Status status = check_query(handle, on_device);
    if (status || !on_host || compute != type || !elements_in_blas(type))
        return status ? status : INVALID_VALUE;
    *on_device = work_elements(&f) * elements_size(type);
    *on_host = 0;
    return SUCCESS;
}

Status cusolverDnXgetrf(Handle *handle, void *parameters, int64_t m, int64_t n, cudaDataType type,
                        void *a, int64_t lda, int64_t *pivots, cudaDataType compute, void *work,
                        size_t work_size, void *host_work, size_t host_size, int *info) {
    (void)parameters, (void)work_size, (void)host_work, (void)host_size;
    ROUTINE(compute != type
                ? INVALID_VALUE
                : factor((Factors){type, m, n, a, lda, pivots, sizeof *pivots}, work, info));
}

Status cusolverDnXgetrs(Handle *handle, void *parameters, int op, int64_t n, int64_t count,
                        cudaDataType type, const void *a, int64_t lda, const int64_t *pivots,
                        cudaDataType b_type, void *b, int64_t ldb, int *info) {
    (void)parameters;
    ROUTINE(solve((Factors){type, n, n, a, lda, pivots, sizeof *pivots}, op, b_type, b, count, ldb,
                  info));
}

// ---- Handles

Status cusolverDnCreate(Handle **handle) {
    return handle ? (*handle = libraries_create(HANDLE, &(Handle){0}, sizeof(Handle)), SUCCESS)
                  : INVALID_VALUE;
}

Status cusolverDnDestroy(Handle *handle) {
    return libraries_destroy(HANDLE, handle) ? SUCCESS : NOT_INITIALIZED;
}

Status cusolverDnSetStream(Handle *handle, cudaStream_t stream) {
    return libraries_has(HANDLE, handle) ? (handle->stream = stream, SUCCESS) : NOT_INITIALIZED;
}

Status cusolverDnGetStream(Handle *handle, cudaStream_t *stream) {
    if (!libraries_has(HANDLE, handle))
        return NOT_INITIALIZED;
    return stream ? (*stream = handle->stream, SUCCESS) : INVALID_VALUE;
}

// The parameters only choose among algorithms.
Status cusolverDnCreateParams(void **parameters) {
    return parameters ? (*parameters = libraries_create(PARAMETERS, "", 1), SUCCESS)
                      : INVALID_VALUE;
}

Status cusolverDnDestroyParams(void *parameters) {
    return libraries_destroy(PARAMETERS, parameters) ? SUCCESS : INVALID_VALUE;
}

Status cusolverDnSetAdvOptions(void *parameters, int function, int algorithm) {
    (void)function, (void)algorithm;
    return libraries_has(PARAMETERS, parameters) ? SUCCESS : INVALID_VALUE;
}

#define ENTRIES(L, type)                                                                           \
    NAMED_FUNCTION(cusolverDn##L##getrf_bufferSize), NAMED_FUNCTION(cusolverDn##L##getrf),         \
        NAMED_FUNCTION(cusolverDn##L##getrs),

void *libraries_cusolver(const char *name) {
    static const NamedFunction functions[] = {
        NAMED_FUNCTION(cusolverDnCreate),        NAMED_FUNCTION(cusolverDnDestroy),
        NAMED_FUNCTION(cusolverDnSetStream),     NAMED_FUNCTION(cusolverDnGetStream),
        NAMED_FUNCTION(cusolverDnCreateParams),  NAMED_FUNCTION(cusolverDnDestroyParams),
        NAMED_FUNCTION(cusolverDnSetAdvOptions), TYPES(ENTRIES) ENTRIES(X, )};
    return named_function_find(functions, COUNT_OF(functions), name);
}
