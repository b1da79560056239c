// cuFFT on the simulator: plans of up to three dimensions, in any of its layouts.
//
// Every transform is done as a complex one in double precision, on a copy: see fourier.h.
#include "device/runtime/calls.h"
#include "device/runtime/effort.h"
#include "device/simulated/fourier.h"
#include "device/simulated/libraries.h"

#include <complex.h>
#include <math.h>

typedef enum {
    SUCCESS,
    INVALID_PLAN,
    INVALID_TYPE = 3,
    INVALID_VALUE,
    EXEC_FAILED = 6,
    INVALID_SIZE = 8,
} Status;

typedef enum { R2C = 0x2a, C2R = 0x2c, C2C = 0x29, IN_DOUBLE = 0x40 } Kind; // cufftType
enum { FORWARD = -1, INVERSE = 1, MOST_RANK = 3, NO_PLAN = -1 };

#define MOST_POINTS 0x1p28    // in all of a batch; the copy takes 32 bytes for each
#define POINTS_AT_ONCE 0x1p14 // that a GPU transforms in one pass over memory

// Element (x, y, z) of signal b is at b * distance + ((x * embed[1] + y) * embed[2] + z) * stride.
typedef struct {
    size_t embed[MOST_RANK], stride, distance;
} Layout;

// A plan of lower rank has leading sizes of 1.
typedef struct {
    bool exists, is_made, is_packed; // the last has no layouts of its own
    Kind kind;
    size_t sizes[MOST_RANK], batch;
    Layout in, out;
    cudaStream_t stream;
} Plan;

static VEC(Plan) plans; // a handle is one more than its index, and is not used again

static Plan *plan_of(int handle) {
    bool exists = handle > 0 && (size_t)handle <= plans.count && plans.at[handle - 1].exists;
    return exists ? &plans.at[handle - 1] : NULL;
}

// ---- Planning

static bool read_layout(Layout *layout, int rank, const int *embed, int stride, int distance) {
    *layout = (Layout){{1, 1, 1}, (size_t)stride, (size_t)distance};
    bool valid = stride > 0 && distance > 0;
    for (int i = 1; i < rank; i++) { // the first has no bearing on any address
        layout->embed[MOST_RANK - rank + i] = (size_t)embed[i];
        valid &= embed[i] > 0;
    }
    return valid;
}

static Status describe(Plan *plan, int rank, const int *n, const int *in_embed, int in_stride,
                       int in_distance, const int *out_embed, int out_stride, int out_distance,
                       Kind kind, int batch) {
    Kind single = kind & ~IN_DOUBLE;
    if (single != R2C && single != C2R && single != C2C)
        return INVALID_TYPE;
    if (rank < 1 || rank > MOST_RANK || !n || !in_embed != !out_embed)
        return INVALID_VALUE;
    if (batch < 1)
        return INVALID_SIZE;
    *plan = (Plan){true, true, !in_embed, kind, {1, 1, 1}, (size_t)batch, .stream = NULL};
    double points = batch;
    for (int i = 0; i < rank; i++) {
        if (n[i] < 1)
            return INVALID_SIZE;
        plan->sizes[MOST_RANK - rank + i] = (size_t)n[i];
        points *= n[i];
    }
    if (points > MOST_POINTS)
        call_unsupported("a plan of cuFFT's for more than 2^28 points");
    bool valid =
        plan->is_packed || (read_layout(&plan->in, rank, in_embed, in_stride, in_distance) &&
                            read_layout(&plan->out, rank, out_embed, out_stride, out_distance));
    return valid ? SUCCESS : INVALID_VALUE;
}

Status cufftCreate(int *handle) {
    if (!handle)
        return INVALID_VALUE;
    rt_lock();
    VEC_PUSH(&plans, (Plan){.exists = true});
    *handle = (int)plans.count;
    rt_unlock();
    return SUCCESS;
}

// The body of a call that does something to a plan.
#define WITH_PLAN(action)                                                                          \
    rt_lock();                                                                                     \
    Plan *plan = plan_of(handle);                                                                  \
    Status status = plan ? (action) : INVALID_PLAN;                                                \
    rt_unlock();                                                                                   \
    return status

// The simulator needs no work area.
static Status give_size(size_t *size) {
    return size ? (*size = 0, SUCCESS) : INVALID_VALUE;
}

Status cufftDestroy(int handle) {
    if (handle == NO_PLAN)
        return SUCCESS;
    WITH_PLAN((plan->exists = false, SUCCESS));
}

Status cufftSetStream(int handle, cudaStream_t stream) {
    WITH_PLAN((plan->stream = stream, SUCCESS));
}

Status cufftGetSize(int handle, size_t *size) {
    WITH_PLAN(plan->is_made ? give_size(size) : INVALID_PLAN);
}

Status cufftSetAutoAllocation(int handle, int automatic) {
    WITH_PLAN(((void)automatic, SUCCESS));
}

Status cufftSetWorkArea(int handle, void *area) {
    WITH_PLAN(((void)area, SUCCESS));
}

static Status make(Plan *plan, Status described, Plan *description, size_t *size) {
    if (described || plan->is_made)
        return described ? described : INVALID_PLAN;
    description->stream = plan->stream;
    *plan = *description;
    return give_size(size);
}

// clang-format off
#define PACKED(rank, batch, ...) rank, (const int[]){__VA_ARGS__}, NULL, 1, 0, NULL, 1, 0, kind, batch
#define SHAPES(X) \
    X(1d, (int nx, Kind kind, int batch), (PACKED(1, batch, nx))) \
    X(2d, (int nx, int ny, Kind kind), (PACKED(2, 1, nx, ny))) \
    X(3d, (int nx, int ny, int nz, Kind kind), (PACKED(3, 1, nx, ny, nz))) \
    X(Many, (int rank, const int *n, const int *in_embed, int in_stride, int in_distance, \
             const int *out_embed, int out_stride, int out_distance, Kind kind, int batch), \
      (rank, n, in_embed, in_stride, in_distance, out_embed, out_stride, out_distance, kind, batch))
// clang-format on

static Status create_made(int *handle, Status described, Plan *description) {
    Status status = described ? described : cufftCreate(handle);
    if (status)
        return status;
    rt_lock();
    *plan_of(*handle) = *description;
    rt_unlock();
    return SUCCESS;
}

#define DEFINE_PLANS(shape, parameters, arguments)                                                 \
    Status cufftPlan##shape(int *handle, LIBRARIES_UNWRAP parameters) {                            \
        Plan made = {0};                                                                           \
        return create_made(handle, describe(&made, LIBRARIES_UNWRAP arguments), &made);            \
    }                                                                                              \
    Status cufftMakePlan##shape(int handle, LIBRARIES_UNWRAP parameters, size_t *size) {           \
        Plan made = {0};                                                                           \
        WITH_PLAN(make(plan, describe(&made, LIBRARIES_UNWRAP arguments), &made, size));           \
    }                                                                                              \
    Status cufftEstimate##shape(LIBRARIES_UNWRAP parameters, size_t *size) {                       \
        Status status = describe(&(Plan){0}, LIBRARIES_UNWRAP arguments);                          \
        return status ? status : give_size(size);                                                  \
    }                                                                                              \
    Status cufftGetSize##shape(int handle, LIBRARIES_UNWRAP parameters, size_t *size) {            \
        Plan made = {0};                                                                           \
        WITH_PLAN(make(&(Plan){0}, describe(&made, LIBRARIES_UNWRAP arguments), &made, size));     \
    }
SHAPES(DEFINE_PLANS)

// ---- Transforming

// The input or the output. Beside real values, only the first half of each complex row is kept,
// since the rest are their conjugates.
typedef struct {
    cudaDataType type;
    size_t row; // the elements that are kept of each
    Layout layout;
    void *bytes;
} Side;

static size_t index_of(const Side *side, size_t signal, size_t x, size_t y, size_t z) {
    const Layout *l = &side->layout;
    return signal * l->distance + ((x * l->embed[1] + y) * l->embed[2] + z) * l->stride;
}

static Side side_of(const Plan *plan, bool is_output, bool in_place) {
    Kind kind = plan->kind & ~IN_DOUBLE;
    bool is_real = kind == (is_output ? C2R : R2C), in_double = plan->kind & IN_DOUBLE;
    size_t whole = plan->sizes[2], half = whole / 2 + 1;
    Side side = {is_real ? (in_double ? CUDA_R_64F : CUDA_R_32F)
                         : (in_double ? CUDA_C_64F : CUDA_C_32F),
                 is_real || kind == C2C ? whole : half, is_output ? plan->out : plan->in, NULL};
    size_t pitch = is_real && in_place ? 2 * half : side.row; // with room for the complex row
    if (plan->is_packed)
        side.layout =
            (Layout){{1, plan->sizes[1], pitch}, 1, plan->sizes[0] * plan->sizes[1] * pitch};
    return side;
}

static void find_bytes(Side *side, const Plan *plan, const void *device, bool write,
                       const char *what) {
    const Layout *l = &side->layout;
    size_t size = elements_size(side->type);
    // In floating point, since a wild layout could wrap round.
    double rows = (double)(plan->sizes[0] - 1) * (double)l->embed[1] + (double)plan->sizes[1] - 1;
    double last = (rows * (double)l->embed[2] + (double)side->row - 1) * (double)l->stride;
    size_t span = (size_t)fmin(last + 1, 0x1p56);
    if (span <= l->distance)
        side->bytes =
            libraries_rows(device, span * size, plan->batch, l->distance * size, write, what);
    else // the signals are interleaved
        side->bytes =
            libraries_bytes(device, ((plan->batch - 1) * l->distance + span) * size, write, what);
}

static void gather(const Plan *plan, const Side *in, Number *data) {
    const size_t *n = plan->sizes;
    for (size_t x = 0; x < n[0]; x++)
        for (size_t y = 0; y < n[1]; y++)
            for (size_t z = 0; z < n[2]; z++)
                for (size_t b = 0; b < plan->batch; b++)
                    *data++ = z < in->row
                                  ? elements_get(in->type, in->bytes, index_of(in, b, x, y, z))
                                  : conj(elements_get(in->type, in->bytes,
                                                      index_of(in, b, (n[0] - x) % n[0],
                                                               (n[1] - y) % n[1], n[2] - z)));
}

static void scatter(const Plan *plan, const Side *out, const Number *data) {
    const size_t *n = plan->sizes;
    for (size_t b = 0; b < plan->batch; b++)
        for (size_t x = 0; x < n[0]; x++)
            for (size_t y = 0; y < n[1]; y++, data += n[2])
                for (size_t z = 0; z < out->row; z++)
                    elements_put(out->type, out->bytes, index_of(out, b, x, y, z), data[z]);
}

// A GPU does the first passes of a complex-to-real transform in its input. A program that reads
// that again should not get right answers here.
static void spoil(const Plan *plan, Side *in, const void *device) {
    find_bytes(in, plan, device, true, "idata");
    for (size_t b = 0; b < plan->batch; b++)
        for (size_t x = 0; x < plan->sizes[0]; x++)
            for (size_t y = 0; y < plan->sizes[1]; y++)
                for (size_t z = 0; z < in->row; z++)
                    elements_put(in->type, in->bytes, index_of(in, b, x, y, z), NAN * (1 + I));
}

// Finding the bytes has counted the first pass.
static void add_effort(const Plan *plan, const Side *out, double points) {
    double passes = 0, length = points / (double)plan->batch;
    for (int i = 0; i < MOST_RANK; i++)
        passes += ceil(log2((double)plan->sizes[i]) / log2(POINTS_AT_ONCE));
    double share = (plan->kind & ~IN_DOUBLE) == C2C ? 1 : 0.5, more = fmax(passes - 1, 0);
    double pair = elements_are_double(out->type) ? 16 : 8;
    rt_library_effort((RtEffort){.flops = share * 5 * points * log2(length),
                                 .bytes = more * 2 * share * points * pair,
                                 .launches = more,
                                 .is_scattered = true,
                                 .in_double = elements_are_double(out->type)});
}

static Status execute(const Plan *plan, Kind kind, const void *input, void *output, int sign) {
    if (!plan || !plan->is_made)
        return libraries_explain(INVALID_PLAN, "was given a plan that is destroyed or was never "
                                               "made. Check what the call that plans it returns");
    if (plan->kind != kind) // a GPU does what the plan says, whatever the arrays hold
        rt_fail(call_failure("was given a plan for another type of transform"));
    size_t pair = kind & IN_DOUBLE ? sizeof(double complex) : sizeof(float complex);
    if ((uintptr_t)input % pair || (uintptr_t)output % pair || (sign != FORWARD && sign != INVERSE))
        return INVALID_VALUE;
    Side in = side_of(plan, false, input == output), out = side_of(plan, true, input == output);
    find_bytes(&in, plan, input, false, "idata");
    find_bytes(&out, plan, output, true, "odata");
    size_t points = plan->batch * plan->sizes[0] * plan->sizes[1] * plan->sizes[2];
    add_effort(plan, &out, (double)points);
    Number *data = libraries_scratch(
        (points + fourier_scratch(plan->sizes, MOST_RANK, plan->batch)) * sizeof *data);
    gather(plan, &in, data);
    fourier_transform(data, plan->sizes, MOST_RANK, plan->batch, sign, data + points);
    if ((kind & ~IN_DOUBLE) == C2R && input != output && plan->sizes[0] * plan->sizes[1] > 1)
        spoil(plan, &in, input);
    scatter(plan, &out, data);
    return SUCCESS;
}

static Status run(const char *name, const void *caller, int handle, Kind kind, const void *input,
                  void *output, int sign) {
    rt_lock();
    const Plan *plan = plan_of(handle);
    bool can_run = libraries_call_begin(name, caller, plan ? plan->stream : NULL);
    Status status =
        libraries_call_end(can_run ? execute(plan, kind, input, output, sign) : EXEC_FAILED);
    rt_unlock();
    return status;
}

// clang-format off
#define TRANSFORMS(X) \
    X(C2C, C2C, (, int sign), sign) X(Z2Z, C2C | IN_DOUBLE, (, int sign), sign) \
    X(R2C, R2C, (), FORWARD)        X(D2Z, R2C | IN_DOUBLE, (), FORWARD) \
    X(C2R, C2R, (), INVERSE)        X(Z2D, C2R | IN_DOUBLE, (), INVERSE)
// clang-format on

#define DEFINE_TRANSFORM(name, kind, parameters, sign)                                             \
    Status cufftExec##name(int handle, const void *in, void *out LIBRARIES_UNWRAP parameters) {    \
        return run(__func__, __builtin_return_address(0), handle, kind, in, out, sign);            \
    }
TRANSFORMS(DEFINE_TRANSFORM)

#define TRANSFORM_ENTRY(name, ...) NAMED_FUNCTION(cufftExec##name),
#define PLAN_ENTRIES(shape, ...)                                                                   \
    NAMED_FUNCTION(cufftPlan##shape), NAMED_FUNCTION(cufftMakePlan##shape),                        \
        NAMED_FUNCTION(cufftEstimate##shape), NAMED_FUNCTION(cufftGetSize##shape),

void *libraries_cufft(const char *name) {
    static const NamedFunction functions[] = {NAMED_FUNCTION(cufftCreate),
                                              NAMED_FUNCTION(cufftDestroy),
                                              NAMED_FUNCTION(cufftSetStream),
                                              NAMED_FUNCTION(cufftGetSize),
                                              NAMED_FUNCTION(cufftSetAutoAllocation),
                                              NAMED_FUNCTION(cufftSetWorkArea),
                                              SHAPES(PLAN_ENTRIES) TRANSFORMS(TRANSFORM_ENTRY)};
    return named_function_find(functions, COUNT_OF(functions), name);
}
