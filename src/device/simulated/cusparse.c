// cuSPARSE's product of a sparse matrix and a vector, for the CSR, CSC and COO formats.
//
// Each index must be checked before it is used, and that loop is then the whole product.
#include "device/runtime/calls.h"
#include "device/runtime/effort.h"
#include "device/runtime/host.h"
#include "device/simulated/libraries.h"

#include <complex.h>
#include <inttypes.h>

typedef enum {
    SUCCESS,
    NOT_INITIALIZED,
    INVALID_VALUE = 3,
    EXECUTION_FAILED = 6,
    NOT_SUPPORTED = 10,
} Status;

enum { INDEX_32 = 2, INDEX_64 = 3 }; // of cusparseIndexType_t
enum { ANY_ALGORITHM, COO_ALGORITHM_1, CSR_ALGORITHM_1, CSR_ALGORITHM_2, COO_ALGORITHM_2 };
enum { BUFFER_BYTES = 8 }; // never used: NVIDIA's always needs a buffer, so ours asks for one
typedef enum { CSR, CSC, COO } Format;

#define HANDLE "cuSPARSE handle"
#define MATRIX "cuSPARSE matrix"
#define VECTOR "cuSPARSE vector"
#define LEGACY "cuSPARSE description"
#define MOST_LENGTH (INT64_C(1) << 56)

typedef struct {
    cudaStream_t stream;
    int pointer_mode;
} Handle;

// `outer` has where each row starts, for CSR, or each column, for CSC. For COO it has each entry's
// row. `inner` has each entry's other index.
typedef struct {
    Format format;
    int64_t rows, columns, entries;
    const void *outer, *inner, *values;
    int outer_type, inner_type, base;
    cudaDataType type;
} Matrix;

typedef struct {
    int64_t size;
    const void *values;
    cudaDataType type;
} Vector;

// ---- Reading the matrix

typedef struct {
    const char *bytes, *name;
    size_t size;
    int base;
} Indexes;

static Indexes find_indexes(const void *device, int type, int64_t count, int base,
                            const char *name) {
    size_t size = type == INDEX_64 ? sizeof(int64_t) : sizeof(int32_t);
    return (Indexes){libraries_bytes(device, count * size, false, name), name, size, base};
}

// The index at that place, counted from 0. Ends the cell unless it is from `least` to `most`.
static int64_t index_at(const Indexes *indexes, int64_t at, int64_t least, int64_t most) {
    int32_t narrow = 0;
    int64_t index = 0;
    memcpy(indexes->size == sizeof narrow ? (void *)&narrow : &index,
           indexes->bytes + at * indexes->size, indexes->size);
    index += narrow;
    if (index >= least + indexes->base && index <= most + indexes->base)
        return index - indexes->base;
    least += indexes->base, most += indexes->base;
    Phrase range = least == most ? phrase("%" PRId64, most)
                                 : phrase("from %" PRId64 " to %" PRId64, least, most);
    Failure *failure = failure_new(FAIL_OUT_OF_BOUNDS, host_caller(),
                                   "%s found %s[%" PRId64 "] = %" PRId64 ", which must be %s",
                                   call_name(), indexes->name, at, index, range.text);
    failure_note(failure, "Check the sizes and the index base that the matrix was created with. "
                          "Offsets never go down, and end with the number of entries. "
                          "COO's entries are sorted by row.");
    rt_fail(failure);
}

// Adds op(A) x to `sums`.
static void add_products(const Matrix *a, int op, const Vector *x, Number *sums) {
    static const char *const names[][3] = {{"csrRowOffsets", "csrColInd", "csrValues"},
                                           {"cscColOffsets", "cscRowInd", "cscValues"},
                                           {"cooRowInd", "cooColInd", "cooValues"}};
    const char *const *name = names[a->format];
    bool by_column = a->format == CSC, sums_outer = by_column == (op != OP_N);
    int64_t outers = by_column ? a->columns : a->rows, inners = by_column ? a->rows : a->columns;
    Indexes outer = find_indexes(a->outer, a->outer_type,
                                 a->format == COO ? a->entries : outers + 1, a->base, name[0]);
    Indexes inner = find_indexes(a->inner, a->inner_type, a->entries, a->base, name[1]);
    const void *values =
        libraries_bytes(a->values, a->entries * elements_size(a->type), false, name[2]);
    const void *in = libraries_bytes(x->values, x->size * elements_size(x->type), false, "x");
    if (a->format != COO)
        index_at(&outer, outers, a->entries, a->entries);
    for (int64_t run = 0, i = 0; run < (a->format == COO ? a->entries : outers); run++) {
        int64_t first = a->format == COO ? run : index_at(&outer, run, 0, a->entries);
        int64_t end = a->format == COO ? run + 1 : index_at(&outer, run + 1, first, a->entries);
        i = a->format == COO ? index_at(&outer, run, i, outers - 1) : run;
        for (int64_t entry = first; entry < end; entry++) {
            int64_t j = index_at(&inner, entry, 0, inners - 1);
            Number value = elements_get(a->type, values, (size_t)entry);
            sums[sums_outer ? i : j] += (op == OP_C ? conj(value) : value) *
                                        elements_get(x->type, in, (size_t)(sums_outer ? j : i));
        }
    }
}

// ---- y = alpha op(A) x + beta y

#define PROBLEM                                                                                    \
    const Handle *handle, int op, const void *alpha, const Matrix *a, const Vector *x,             \
        const void *beta, const Vector *y, cudaDataType compute, int algorithm
#define THE_PROBLEM handle, op, alpha, a, x, beta, y, compute, algorithm

// NVIDIA's library also explains itself on stderr.
static Status refuse(const char *name, Status status, const char *why) {
    fprintf(stderr, " ** On entry to %s(): %s\n", name, why);
    return status;
}

static bool has_types(const Matrix *a, const Vector *x, const Vector *y, cudaDataType compute) {
    static const cudaDataType known[][4] = {
        // A, x, y and the sums
        {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},
        {CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},
        {CUDA_C_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F},
        {CUDA_C_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F},
        {CUDA_R_32F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},
        {CUDA_R_32F, CUDA_C_32F, CUDA_C_32F, CUDA_C_32F},
        {CUDA_R_64F, CUDA_C_64F, CUDA_C_64F, CUDA_C_64F},
        {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F},
        {CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUDA_R_32F},
        {CUDA_R_16BF, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F},
        {CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F},
        {CUDA_R_8I, CUDA_R_8I, CUDA_R_32F, CUDA_R_32F},
        {CUDA_R_8I, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I},
    };
    const cudaDataType given[] = {a->type, x->type, y->type, compute};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!memcmp(known[i], given, sizeof given))
            return true;
    return false;
}

static bool suits(int algorithm, Format format) {
    return algorithm == ANY_ALGORITHM ||
           (format == COO ? algorithm == COO_ALGORITHM_1 || algorithm == COO_ALGORITHM_2
                          : algorithm == CSR_ALGORITHM_1 || algorithm == CSR_ALGORITHM_2);
}

static Status check(const char *name, PROBLEM) {
    if (!libraries_has(HANDLE, handle) || !libraries_has(MATRIX, a) || !libraries_has(VECTOR, x) ||
        !libraries_has(VECTOR, y) || !alpha || !beta || !elements_is_op(op))
        return refuse(name, INVALID_VALUE, "an argument is null, destroyed or unknown");
    int64_t rows = op == OP_N ? a->rows : a->columns, columns = op == OP_N ? a->columns : a->rows;
    if (x->size != columns || y->size != rows)
        return refuse(name, INVALID_VALUE,
                      phrase("op(A) is %" PRId64 " by %" PRId64 ", but x has %" PRId64
                             " elements and y has %" PRId64,
                             rows, columns, x->size, y->size)
                          .text);
    if (!suits(algorithm, a->format))
        return refuse(name, INVALID_VALUE, "that algorithm is for another format");
    if (op == OP_C && !elements_are_complex(compute))
        return refuse(name, INVALID_VALUE, "a conjugate transpose needs complex numbers");
    return has_types(a, x, y, compute)
               ? SUCCESS
               : refuse(name, NOT_SUPPORTED, "these types do not go together");
}

static Status multiply(const char *name, PROBLEM, void *buffer) {
    Status status = check(name, THE_PROBLEM);
    if (status)
        return status;
    if (!buffer)
        return refuse(name, INVALID_VALUE,
                      "the buffer is null; cusparseSpMV_bufferSize gives its size");
    libraries_bytes(buffer, BUFFER_BYTES, true, "externalBuffer");
    if (x->values == y->values)
        libraries_explain(SUCCESS, "writes y over x, which gives wrong values on a GPU");
    Number scale = libraries_scalar(compute, alpha, handle->pointer_mode, "alpha");
    Number kept = libraries_scalar(compute, beta, handle->pointer_mode, "beta");
    size_t count = (size_t)y->size, size = count * elements_size(y->type);
    libraries_bytes(y->values, kept != 0 ? size : 0, false, "y");
    void *out = libraries_bytes(y->values, size, true, "y");
    Number *sums = libraries_scratch(count * sizeof *sums);
    add_products(a, op, x, sums);
    for (size_t i = 0; i < count; i++)
        elements_put(y->type, out, i,
                     scale * sums[i] + (kept != 0 ? kept * elements_get(y->type, out, i) : 0));
    rt_library_effort((RtEffort){.flops = 2.0 * (double)a->entries,
                                 .launches = 2,
                                 .is_scattered = true,
                                 .in_double = elements_are_double(compute)});
    return SUCCESS;
}

Status cusparseSpMV(PROBLEM, void *buffer) {
    bool can_run = libraries_call_begin(__func__, __builtin_return_address(0),
                                        libraries_has(HANDLE, handle) ? handle->stream : NULL);
    return libraries_call_end(can_run ? multiply(__func__, THE_PROBLEM, buffer) : EXECUTION_FAILED);
}

Status cusparseSpMV_preprocess(PROBLEM, void *buffer) {
    (void)buffer;
    return check(__func__, THE_PROBLEM);
}

Status cusparseSpMV_bufferSize(PROBLEM, size_t *size) {
    Status status = size ? check(__func__, THE_PROBLEM) : INVALID_VALUE;
    return status ? status : (*size = BUFFER_BYTES, SUCCESS);
}

// ---- Descriptors

static bool is_length(int64_t length) {
    return length >= 0 && length <= MOST_LENGTH;
}

static Status create_matrix(const char *name, Matrix **made, Matrix m) {
    if (!made || !is_length(m.rows) || !is_length(m.columns) || !is_length(m.entries) ||
        (unsigned)m.base > 1)
        return refuse(name, INVALID_VALUE,
                      "a pointer is null, a size negative or the base unknown");
    if ((double)m.entries > (double)m.rows * (double)m.columns)
        return refuse(name, INVALID_VALUE, "nnz is more than rows times columns");
    if (m.outer_type != m.inner_type || (m.inner_type != INDEX_32 && m.inner_type != INDEX_64))
        return refuse(name, NOT_SUPPORTED, "the indexes must all have 32 bits, or all 64");
    *made = libraries_create(MATRIX, &m, sizeof m);
    return SUCCESS;
}

#define ENTRIES_OF                                                                                 \
    Matrix **made, int64_t rows, int64_t columns, int64_t entries, const void *outer,              \
        const void *inner, const void *values
#define CREATE(format, outer_type, inner_type)                                                     \
    return create_matrix(__func__, made,                                                           \
                         (Matrix){format, rows, columns, entries, outer, inner, values,            \
                                  outer_type, inner_type, base, type})
#define DEFINE_MAKERS(Const)                                                                       \
    Status cusparseCreate##Const##Csr(ENTRIES_OF, int outer_type, int inner_type, int base,        \
                                      cudaDataType type) {                                         \
        CREATE(CSR, outer_type, inner_type);                                                       \
    }                                                                                              \
    Status cusparseCreate##Const##Csc(ENTRIES_OF, int outer_type, int inner_type, int base,        \
                                      cudaDataType type) {                                         \
        CREATE(CSC, outer_type, inner_type);                                                       \
    }                                                                                              \
    Status cusparseCreate##Const##Coo(ENTRIES_OF, int index_type, int base, cudaDataType type) {   \
        CREATE(COO, index_type, index_type);                                                       \
    }                                                                                              \
    Status cusparseCreate##Const##DnVec(Vector **made, int64_t size, const void *values,           \
                                        cudaDataType type) {                                       \
        if (!made || !is_length(size))                                                             \
            return INVALID_VALUE;                                                                  \
        *made = libraries_create(VECTOR, &(Vector){size, values, type}, sizeof(Vector));           \
        return SUCCESS;                                                                            \
    }
DEFINE_MAKERS()
DEFINE_MAKERS(Const)

static Status destroy(const char *kind, void *object) {
    return !object || libraries_destroy(kind, object) ? SUCCESS : INVALID_VALUE;
}

// The body of a call that does something to an object of that kind.
#define WITH(kind, object, ...)                                                                    \
    return libraries_has(kind, object) ? (__VA_ARGS__, SUCCESS) : INVALID_VALUE

Status cusparseCsrSetPointers(Matrix *m, const void *offsets, const void *columns,
                              const void *values) {
    WITH(MATRIX, m, m->outer = offsets, m->inner = columns, m->values = values);
}

Status cusparseSpMatSetValues(Matrix *matrix, const void *values) {
    WITH(MATRIX, matrix, matrix->values = values);
}

Status cusparseDnVecSetValues(Vector *vector, const void *values) {
    WITH(VECTOR, vector, vector->values = values);
}

Status cusparseDestroySpMat(Matrix *matrix) {
    return destroy(MATRIX, matrix);
}

Status cusparseDestroyDnVec(Vector *vector) {
    return destroy(VECTOR, vector);
}

// Many programs still make the older kind of descriptor, which the product does not take.
Status cusparseCreateMatDescr(void **made) {
    return made ? (*made = libraries_create(LEGACY, "", 1), SUCCESS) : INVALID_VALUE;
}

Status cusparseSetMatType(void *description, int type) {
    WITH(LEGACY, description, (void)type);
}

Status cusparseSetMatIndexBase(void *description, int base) {
    WITH(LEGACY, description, (void)base);
}

Status cusparseDestroyMatDescr(void *description) {
    return destroy(LEGACY, description);
}

// ---- Handles

Status cusparseCreate(Handle **handle) {
    return handle ? (*handle = libraries_create(HANDLE, &(Handle){0}, sizeof(Handle)), SUCCESS)
                  : INVALID_VALUE;
}

Status cusparseDestroy(Handle *handle) {
    return destroy(HANDLE, handle);
}

Status cusparseSetStream(Handle *handle, cudaStream_t stream) {
    WITH(HANDLE, handle, handle->stream = stream);
}

Status cusparseSetPointerMode(Handle *handle, int mode) {
    WITH(HANDLE, handle, handle->pointer_mode = mode);
}

static const char *status_text(Status status, bool name) {
    switch (status) {
    case SUCCESS: return name ? "CUSPARSE_STATUS_SUCCESS" : "success";
    case NOT_INITIALIZED: return name ? "CUSPARSE_STATUS_NOT_INITIALIZED" : "initialization error";
    case INVALID_VALUE: return name ? "CUSPARSE_STATUS_INVALID_VALUE" : "invalid value";
    case EXECUTION_FAILED:
        return name ? "CUSPARSE_STATUS_EXECUTION_FAILED" : "kernel launch failure";
    case NOT_SUPPORTED: return name ? "CUSPARSE_STATUS_NOT_SUPPORTED" : "operation not supported";
    }
    return "unrecognized error code";
}

const char *cusparseGetErrorName(Status status) {
    return status_text(status, true);
}

const char *cusparseGetErrorString(Status status) {
    return status_text(status, false);
}

// clang-format off
#define FUNCTIONS(X) \
    X(Create) X(Destroy) X(SetStream) X(SetPointerMode) X(GetErrorName) X(GetErrorString) \
    X(CreateCsr) X(CreateCsc) X(CreateCoo) X(CreateDnVec) X(DestroySpMat) X(DestroyDnVec) \
    X(CreateConstCsr) X(CreateConstCsc) X(CreateConstCoo) X(CreateConstDnVec) \
    X(CsrSetPointers) X(SpMatSetValues) X(DnVecSetValues) \
    X(CreateMatDescr) X(SetMatType) X(SetMatIndexBase) X(DestroyMatDescr) \
    X(SpMV) X(SpMV_preprocess) X(SpMV_bufferSize)
// clang-format on
#define ENTRY(name) NAMED_FUNCTION(cusparse##name),

void *libraries_cusparse(const char *name) {
    static const NamedFunction functions[] = {FUNCTIONS(ENTRY)};
    return named_function_find(functions, COUNT_OF(functions), name);
}
