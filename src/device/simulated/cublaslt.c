// cuBLASLt's product, with a bias, a ReLU or a GELU, for matrices kept by column or by row.
//
// A descriptor is its attributes, each in a slot of its own. There is one algorithm.
#include "device/simulated/cublas.h"
#include "device/simulated/product.h"

#include <limits.h>

// Of cublasLtMatrixLayoutAttribute_t and cublasLtMatmulDescAttributes_t.
enum { TYPE, ORDER, ROWS, COLUMNS, PITCH, BATCH_COUNT, BATCH_STRIDE };
enum { COMPUTE, SCALE_TYPE, POINTER_MODE, TRANS_A, TRANS_B, TRANS_C, EPILOGUE = 7, BIAS };
enum { BIAS_STRIDE = 10, BIAS_TYPE = 26, ATTRIBUTES = 64 };

enum { BY_ROW = 1 };                                                     // of cublasLtOrder_t
enum { WITH_NOTHING = 1, WITH_RELU = 2, WITH_BIAS = 4, WITH_GELU = 32 }; // of cublasLtEpilogue_t

typedef struct {
    int64_t slots[ATTRIBUTES];
} Descriptor;

typedef struct {
    uint64_t algorithm[8];
    size_t workspace_size;
    Status state;
    float waves;
    int reserved[4];
} Heuristic;

// The size of each attribute that is heeded, or that only tunes speed; 0 for the others.
typedef struct {
    const char *name;
    unsigned char sizes[ATTRIBUTES];
} Kind;

static const Kind layout_kind = {
    "cuBLASLt layout",
    {[TYPE] = 4, [ORDER] = 4, [ROWS] = 8, [COLUMNS] = 8, [PITCH] = 8, [BATCH_COUNT] = 4, 8}};
static const Kind operation_kind = {
    "cuBLASLt operation",
    {[COMPUTE] = 4,
     [SCALE_TYPE] = 4,
     [POINTER_MODE] = 4,
     [TRANS_A] = 4,
     [TRANS_B] = 4,
     [TRANS_C] = 4,
     [EPILOGUE] = 4,
     [BIAS] = 8,
     [BIAS_STRIDE] = 8,
     [BIAS_TYPE] = 4,
     [15] = 4,
     [25] = 1}}; // the multiprocessors to aim for, and fast accumulation
static const Kind preference_kind = {
    "cuBLASLt preference", // the search, the workspace, reductions, alignments, waves, numerics
    {[0] = 4, [1] = 8, [3] = 4, [5] = 4, [6] = 4, [7] = 4, [8] = 4, [9] = 4, [12] = 8}};
static const Kind handle_kind = {.name = "cuBLASLt handle"};

// ---- Descriptors

static Status create(const Kind *kind, Descriptor **made, Descriptor value) {
    if (!made)
        return INVALID_VALUE;
    *made = libraries_create(kind->name, &value, sizeof value);
    return SUCCESS;
}

static Status find_slot(const Kind *kind, const Descriptor *descriptor, unsigned attribute) {
    if (!libraries_has(kind->name, descriptor) || attribute >= ATTRIBUTES)
        return INVALID_VALUE;
    if (!kind->sizes[attribute])
        call_unsupported(phrase("attribute %u of a %s", attribute, kind->name).text);
    return SUCCESS;
}

static Status set(const Kind *kind, Descriptor *descriptor, unsigned attribute, const void *value,
                  size_t size) {
    if (find_slot(kind, descriptor, attribute) || !value || size != kind->sizes[attribute])
        return INVALID_VALUE;
    descriptor->slots[attribute] = 0;
    memcpy(&descriptor->slots[attribute], value, size);
    return SUCCESS;
}

// With no room, it only says how much is needed.
static Status get(const Kind *kind, const Descriptor *descriptor, unsigned attribute, void *value,
                  size_t room, size_t *written) {
    if (find_slot(kind, descriptor, attribute) ||
        (room ? !value || room != kind->sizes[attribute] : !written))
        return INVALID_VALUE;
    if (room)
        memcpy(value, &descriptor->slots[attribute], kind->sizes[attribute]);
    if (written)
        *written = kind->sizes[attribute];
    return SUCCESS;
}

#define DESCRIPTORS(X)                                                                             \
    X(MatrixLayout, layout_kind) X(MatmulDesc, operation_kind) X(MatmulPreference, preference_kind)

#define DEFINE(Name, kind)                                                                         \
    Status cublasLt##Name##Destroy(Descriptor *descriptor) {                                       \
        return !descriptor || libraries_destroy(kind.name, descriptor) ? SUCCESS : INVALID_VALUE;  \
    }                                                                                              \
    Status cublasLt##Name##SetAttribute(Descriptor *descriptor, unsigned attribute,                \
                                        const void *value, size_t size) {                          \
        return set(&kind, descriptor, attribute, value, size);                                     \
    }                                                                                              \
    Status cublasLt##Name##GetAttribute(const Descriptor *descriptor, unsigned attribute,          \
                                        void *value, size_t room, size_t *written) {               \
        return get(&kind, descriptor, attribute, value, room, written);                            \
    }
DESCRIPTORS(DEFINE)

Status cublasLtCreate(Descriptor **handle) {
    return create(&handle_kind, handle, (Descriptor){0});
}

Status cublasLtDestroy(Descriptor *handle) {
    return libraries_destroy(handle_kind.name, handle) ? SUCCESS : NOT_INITIALIZED;
}

Status cublasLtMatrixLayoutCreate(Descriptor **layout, cudaDataType type, int64_t rows,
                                  int64_t columns, int64_t pitch) {
    return create(&layout_kind, layout, (Descriptor){{type, 0, rows, columns, pitch, 1}});
}

Status cublasLtMatmulDescCreate(Descriptor **operation, int compute, cudaDataType scale_type) {
    return create(&operation_kind, operation,
                  (Descriptor){{compute, scale_type, [EPILOGUE] = WITH_NOTHING, [BIAS_TYPE] = -1}});
}

Status cublasLtMatmulPreferenceCreate(Descriptor **preference) {
    return create(&preference_kind, preference, (Descriptor){0});
}

// ---- The product

typedef struct {
    const void *handle;
    const Descriptor *operation, *layouts[4]; // of A, B, C and D
} Problem;

// NVIDIA's takes a cuBLAS handle in place of its own.
static Status check_descriptors(const Problem *problem) {
    if (!libraries_has(handle_kind.name, problem->handle) &&
        !libraries_has(CUBLAS_HANDLE, problem->handle))
        return NOT_INITIALIZED;
    for (size_t i = 0; i < COUNT_OF(problem->layouts); i++) {
        const Descriptor *layout = problem->layouts[i];
        if (!libraries_has(layout_kind.name, layout))
            return INVALID_VALUE;
        for (int size = ROWS; size <= BATCH_COUNT; size++)
            if (layout->slots[size] < 0 || layout->slots[size] > INT_MAX)
                return INVALID_VALUE;
        if (layout->slots[ORDER] > BY_ROW)
            call_unsupported("cuBLASLt's tiled orders");
    }
    return libraries_has(operation_kind.name, problem->operation) ? SUCCESS : INVALID_VALUE;
}

static Operand operand(const Descriptor *layout, int64_t op) {
    const int64_t *is = layout->slots;
    return (Operand){NULL,           (cudaDataType)is[TYPE], (int)is[ROWS], (int)is[COLUMNS],
                     (int)is[PITCH], is[ORDER] == BY_ROW,    (int)op};
}

static bool shapes_agree(const Product *p) {
    return elements_is_op(p->a.op) && elements_is_op(p->b.op) && product_has_room(&p->a) &&
           product_has_room(&p->b) && product_has_room(&p->c) && product_has_room(&p->d) &&
           product_columns(&p->a) == product_rows(&p->b) && product_rows(&p->a) == p->d.rows &&
           product_columns(&p->b) == p->d.columns && p->c.rows == p->d.rows &&
           p->c.columns == p->d.columns;
}

static Status check_epilogue(const Product *p, int64_t epilogue) {
    if (epilogue & ~(WITH_NOTHING | WITH_RELU | WITH_BIAS | WITH_GELU))
        call_unsupported("cuBLASLt's epilogues for gradients, or with an auxiliary output");
    if (p->bias_type != p->d.type)
        return libraries_explain(INVALID_VALUE, "needs a bias of the same type as D");
    if (epilogue <= WITH_NOTHING)
        return SUCCESS;
    if (epilogue & WITH_NOTHING || (epilogue & WITH_RELU && epilogue & WITH_GELU))
        return libraries_explain(INVALID_VALUE, "was given an epilogue that does not exist");
    if (elements_are_complex(p->d.type) || p->d.type == CUDA_R_32I)
        return libraries_explain(NOT_SUPPORTED, "has no epilogue for integers or complex numbers");
    if (epilogue & WITH_BIAS && p->d.by_row)
        return libraries_explain(NOT_SUPPORTED, "cannot add a bias to a D that is kept by row");
    return SUCCESS;
}

// Fills in all of the product but its addresses and scalars.
static Status plan(const Problem *problem, Product *p) {
    Status status = check_descriptors(problem);
    if (status)
        return status;
    const int64_t *is = problem->operation->slots;
    const Descriptor *const *layouts = problem->layouts;
    *p = (Product){operand(layouts[0], is[TRANS_A]),
                   operand(layouts[1], is[TRANS_B]),
                   operand(layouts[2], OP_N),
                   operand(layouts[3], OP_N),
                   (int)is[COMPUTE],
                   .finish = is[EPILOGUE] & WITH_RELU   ? FINISH_RELU
                             : is[EPILOGUE] & WITH_GELU ? FINISH_GELU
                                                        : FINISH_PLAIN};
    p->bias_type = (int)is[BIAS_TYPE] < 0 ? p->d.type : (cudaDataType)is[BIAS_TYPE];
    if (is[POINTER_MODE] > 1)
        call_unsupported("a vector for cuBLASLt's alpha");
    if (p->d.type == CUDA_R_8I)
        call_unsupported("a product whose result is in bytes");
    if (!shapes_agree(p))
        return libraries_explain(INVALID_VALUE,
                                 "was given layouts whose sizes or pitches do not agree. Each "
                                 "describes a matrix as it is stored, before any transposing");
    if (p->c.by_row != p->d.by_row)
        return libraries_explain(INVALID_VALUE, "needs C and D to have the same order");
    for (size_t i = 0; i < COUNT_OF(problem->layouts); i++)
        if (layouts[i]->slots[BATCH_COUNT] != layouts[3]->slots[BATCH_COUNT])
            return libraries_explain(INVALID_VALUE, "needs the same batch count in every layout");
    if (!product_has_types(p) || is[TRANS_C] != OP_N)
        return libraries_explain(NOT_SUPPORTED,
                                 "has no product for these types together, or with C transposed");
    if (is[SCALE_TYPE] != product_scale_type(p))
        return libraries_explain(INVALID_VALUE, "needs a scale type that matches the compute type");
    return check_epilogue(p, is[EPILOGUE]);
}

static const void *member(const void *first, int64_t index, int64_t stride, cudaDataType type) {
    return rt_pointer((uintptr_t)first +
                      (uintptr_t)index * (uintptr_t)stride * elements_size(type));
}

static Status multiply(const Problem *problem, const void *alpha, const void *beta,
                       const void *const matrices[4]) {
    Product p;
    Status status = plan(problem, &p);
    if (status)
        return status;
    const int64_t *is = problem->operation->slots;
    if (!alpha || !beta)
        return INVALID_VALUE;
    if (!(is[EPILOGUE] & WITH_BIAS) != !is[BIAS])
        return libraries_explain(INVALID_VALUE,
                                 "needs a bias pointer if its epilogue has a bias, and else none");
    if (matrices[2] == matrices[3] && p.c.pitch != p.d.pitch)
        return libraries_explain(INVALID_VALUE, "needs one layout for a C that is also D");
    if (!p.d.rows || !p.d.columns || !problem->layouts[3]->slots[BATCH_COUNT])
        return libraries_explain(EXECUTION_FAILED, "was given an empty product");
    p.alpha = libraries_scalar(product_scale_type(&p), alpha, is[POINTER_MODE], "alpha");
    p.beta = libraries_scalar(product_scale_type(&p), beta, is[POINTER_MODE], "beta");
    Operand *operands[] = {&p.a, &p.b, &p.c, &p.d};
    for (int64_t index = 0; index < problem->layouts[3]->slots[BATCH_COUNT]; index++) {
        for (size_t i = 0; i < COUNT_OF(operands); i++)
            operands[i]->device = member(
                matrices[i], index, problem->layouts[i]->slots[BATCH_STRIDE], operands[i]->type);
        if (is[EPILOGUE] & WITH_BIAS)
            p.bias = member(rt_pointer((uintptr_t)is[BIAS]), index, is[BIAS_STRIDE], p.bias_type);
        if (product_misfit(&p))
            return libraries_explain(NOT_SUPPORTED, product_misfit(&p));
        product_run(&p);
    }
    return SUCCESS;
}

Status cublasLtMatmul(const void *handle, const Descriptor *operation, const void *alpha,
                      const void *a, const Descriptor *a_layout, const void *b,
                      const Descriptor *b_layout, const void *beta, const void *c,
                      const Descriptor *c_layout, void *d, const Descriptor *d_layout,
                      const void *algorithm, void *workspace, size_t workspace_size,
                      cudaStream_t stream) {
    (void)algorithm, (void)workspace, (void)workspace_size;
    Problem problem = {
        handle, operation, {a_layout, b_layout, c_layout ? c_layout : d_layout, d_layout}};
    bool can_run = libraries_call_begin(__func__, __builtin_return_address(0), stream);
    return libraries_call_end(
        can_run ? multiply(&problem, alpha, beta, (const void *const[]){a, b, c, d})
                : EXECUTION_FAILED);
}

Status cublasLtMatmulAlgoGetHeuristic(const void *handle, const Descriptor *operation,
                                      const Descriptor *a, const Descriptor *b, const Descriptor *c,
                                      const Descriptor *d, const Descriptor *preference, int wanted,
                                      Heuristic *results, int *count) {
    if (!libraries_has(preference_kind.name, preference) || wanted <= 0 || !results || !count)
        return INVALID_VALUE;
    Product product;
    call_begin(__func__, __builtin_return_address(0), false);
    Status status = plan(&(Problem){handle, operation, {a, b, c ? c : d, d}}, &product);
    if (!status && product_misfit(&product))
        status = libraries_explain(NOT_SUPPORTED, product_misfit(&product));
    call_end(cudaSuccess);
    *results = (Heuristic){.state = status, .waves = 1};
    *count = status == SUCCESS;
    return status;
}

const char *cublasLtGetStatusName(Status status) {
    return cublas_status_text(status, true);
}

const char *cublasLtGetStatusString(Status status) {
    return cublas_status_text(status, false);
}

#define ENTRIES(Name, kind)                                                                        \
    NAMED_FUNCTION(cublasLt##Name##Create), NAMED_FUNCTION(cublasLt##Name##Destroy),               \
        NAMED_FUNCTION(cublasLt##Name##SetAttribute),                                              \
        NAMED_FUNCTION(cublasLt##Name##GetAttribute),

void *libraries_cublaslt(const char *name) {
    static const NamedFunction functions[] = {NAMED_FUNCTION(cublasLtCreate),
                                              NAMED_FUNCTION(cublasLtDestroy),
                                              NAMED_FUNCTION(cublasLtMatmul),
                                              NAMED_FUNCTION(cublasLtMatmulAlgoGetHeuristic),
                                              NAMED_FUNCTION(cublasLtGetStatusName),
                                              NAMED_FUNCTION(cublasLtGetStatusString),
                                              DESCRIPTORS(ENTRIES)};
    return named_function_find(functions, COUNT_OF(functions), name);
}
