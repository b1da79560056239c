// What the files of the simulated device share.
#pragma once

#include "common/base/ordered.h"
#include "device/runtime/launch.h"
#include "device/simulated/schedule.h"
#include "device/simulated/simulated.h"

// simulated_cudaMalloc and the rest: the same signatures as the API's.
#define SIMULATED_DECLARE(...) SIMULATED_DECLARE_ONE(API_FIRST(__VA_ARGS__, ))
#define SIMULATED_DECLARE_ONE(name) SIMULATED_DECLARE_NAMED(name)
#define SIMULATED_DECLARE_NAMED(name) __typeof__(name) simulated_##name;
API_OF_A_DEVICE(SIMULATED_DECLARE)

// The body of a call that only gives an answer.
#define ANSWER(pointer, value)                                                                     \
    ((pointer) ? (*(pointer) = (value), cudaSuccess) : cudaErrorInvalidValue)

// ---- Devices (devices.c)

typedef struct {
    unsigned flags, peers; // `peers` has a bit for each device that this one may reach
    size_t limits[cudaLimitPersistingL2CacheSize + 1];
    enum cudaFuncCache cache;
} SimulatedDevice;

// All that the simulated devices hold.
typedef struct {
    Sim *sim;
    DeviceProperties properties;
    SimulatedDevice devices[SIM_MAX_DEVICES];
    int device_count;

    Ordered streams, events; // by their handles
    VEC(cudaGraph_t) graphs; // an instance is a graph too, with its nodes in order
    Buf output;              // what kernels printed since the host last waited
    size_t shared_regions;   // managed, pinned and registered allocations
    bool has_span;           // the front is reporting the work under way
    bool elapsed_explained;  // in this cell
} Simulated;

extern Simulated simulated;

const char *simulated_error_name(cudaError_t code); // (errors.c)
const char *simulated_error_string(cudaError_t code);

// Explains why the running call fails, in words that follow its name, and gives `code`.
cudaError_t simulated_refuse(cudaError_t code, const char *why);

SimulatedDevice *simulated_device(void); // the current one
bool simulated_has_device(int device);

// ---- Work, which is done at once unless its stream is being captured (streams.c)

typedef struct GraphMemory GraphMemory; // see pools.h

typedef struct {
    enum cudaGraphNodeType type;
    RtLaunch launch; // a graph's copy owns its parameters
    Transfer transfer;
    size_t slices, to_slice, from_slice; // a box is `slices` transfers, so many bytes apart
    unsigned element_size, element;      // of a fill
    cudaHostFn_t function;
    void *data;
    cudaEvent_t event;
    GraphMemory *memory; // that it allocates or frees
    cudaGraph_t *bodies; // a child graph, or those that a conditional node chooses from
    unsigned body_count;
    cudaGraphConditionalHandle condition; // or 0
    enum cudaGraphConditionalNodeType test;
} Operation;

// Does it now, as the next work in that queue.
cudaError_t simulated_run(const Operation *operation, Queue *queue, Failure **failure);

cudaError_t simulated_submit(cudaStream_t stream, const Operation *operation, Failure **failure);
cudaError_t simulated_check_stream(cudaStream_t stream);
bool simulated_is_capturing(cudaStream_t stream);
cudaStream_t simulated_capturing_into(cudaGraph_t graph); // a stream that is, or NULL
Queue *simulated_queue(cudaStream_t stream); // the default one if there is no such stream

// For a call that needs the stream outside any capture: why it cannot have it, or success.
cudaError_t simulated_claim(cudaStream_t stream);

// For the calls that CUDA forbids while a capture is under way, since they may wait for it.
cudaError_t simulated_check_captures(void);

void simulated_reset_streams(void);

// ---- Memory (memory.c)

// Device memory, at no cost in time and with no wait.
cudaError_t simulated_allocate(void **pointer, size_t size, int device);
void simulated_free(void *pointer);

void simulated_reset_memory(void);

static inline bool simulated_fits(const SimRegion *region, const void *pointer, size_t size) {
    size_t offset = (uintptr_t)pointer - region->address;
    return offset <= region->size && size <= region->size - offset;
}

// ---- Copies and fills (transfers.c)

cudaError_t simulated_copy(const Transfer *copy);
cudaError_t simulated_fill(const Transfer *fill);
cudaError_t simulated_box_operation(const struct cudaMemcpy3DParms *box, Operation *operation);
cudaError_t simulated_check_transfer(const Operation *operation);
cudaError_t simulated_run_transfer(const Operation *operation, Queue *queue);

// ---- Kernels (kernels.c)

cudaError_t simulated_prepare(RtKernel *kernel, Failure **failure);
void simulated_settle_limit(RtKernel *kernel, unsigned threads);
cudaError_t simulated_launch(const RtLaunch *launch, Failure **failure);
void simulated_run_kernel(const RtLaunch *launch, Queue *queue, Failure **failure); // children.c
void simulated_unload(RtModule *module);
cudaError_t simulated_locate(Binding *binding, bool pin, void **address);
void simulated_release(RtVariable *variable, int device);

// As on a GPU, what kernels print appears when the host next waits for them.
void simulated_flush_output(void);

// ---- Graphs (graphs.c)

typedef VEC(cudaGraphNode_t) NodeList;

cudaGraphNode_t simulated_add_node(cudaGraph_t graph, const Operation *operation,
                                   const cudaGraphNode_t *after, size_t count);
