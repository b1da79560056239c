// The API calls for devices, streams, events and graphs that the front keeps track of.
#include "common/base/mem.h"
#include "device/runtime/calls.h"
#include "device/runtime/memory.h"
#include "device/runtime/modules.h"
#include "device/runtime/report.h"
#include "device/runtime/streams.h"
#include "device/runtime/textures.h"
#include "device/runtime/timeline.h"

typedef struct {
    cudaStream_t stream;
    int device;
} Unordered;

static struct {
    VEC(Unordered) unordered;
    VEC(cudaStream_t) captured;
} streams;

size_t streams_unordered_count(void) {
    return streams.unordered.count;
}

cudaStream_t streams_unordered_at(size_t index) {
    return streams.unordered.at[index].stream;
}

cudaError_t streams_join(void) {
    return streams.unordered.count && !rt.captures ? rt.cuda->cudaDeviceSynchronize() : cudaSuccess;
}

bool streams_capturing(cudaStream_t stream) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    if (rt.captures && stream && stream != cudaStreamLegacy)
        rt.cuda->cudaStreamIsCapturing(stream, &status);
    return status != cudaStreamCaptureStatusNone;
}

// ---- Devices

static cudaError_t set_device(int device) {
    cudaError_t result =
        device < RT_MAX_DEVICES ? rt.cuda->cudaSetDevice(device) : cudaErrorInvalidDevice;
    if (!result && device != rt_device) {
        rt_device = device;
        rt.cuda->cudaGetDeviceProperties(&rt.properties, device);
    }
    return result;
}

cudaError_t cudaSetDevice(int device) {
    return CALL(set_device(device));
}

cudaError_t cudaGetDevice(int *device) {
    return QUERY(device ? (*device = rt_device, cudaSuccess) : cudaErrorInvalidValue);
}

static cudaError_t reset_device(void) {
    cudaError_t result = rt.cuda->cudaDeviceSynchronize();
    if (result)
        return result;
    if (rt.hooks.on_reset)
        rt.hooks.on_reset();
    variables_reset();
    modules_reset();
    allocations_reset();
    memory_reset();
    textures_forget_freed();
    for (size_t i = streams.unordered.count; i-- > 0;)
        if (streams.unordered.at[i].device == rt_device)
            VEC_REMOVE(&streams.unordered, i);
    return rt.cuda->cudaDeviceReset();
}

cudaError_t cudaDeviceReset(void) {
    return CALL(reset_device());
}

// These only tell NVIDIA's profilers when to look.
cudaError_t cudaProfilerStart(void) {
    return cudaSuccess;
}

cudaError_t cudaProfilerStop(void) {
    return cudaSuccess;
}

// ---- Waiting

typedef enum { WAIT_DEVICE, WAIT_STREAM, WAIT_EVENT } WaitKind;

static cudaError_t wait_for(WaitKind kind, void *what) {
    double started = timeline_now();
    cudaError_t result = kind == WAIT_DEVICE   ? rt.cuda->cudaDeviceSynchronize()
                         : kind == WAIT_STREAM ? rt.cuda->cudaStreamSynchronize(what)
                                               : rt.cuda->cudaEventSynchronize(what);
    if (!result)
        timeline_host_waited(call_name(), kind == WAIT_STREAM ? what : NULL, started);
    return result;
}

cudaError_t cudaDeviceSynchronize(void) {
    return CALL(wait_for(WAIT_DEVICE, NULL));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return CALL(wait_for(WAIT_STREAM, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return CALL(wait_for(WAIT_EVENT, event));
}

// ---- Streams

static cudaError_t create_stream(cudaStream_t *stream, unsigned flags, int priority) {
    cudaError_t result = rt.cuda->cudaStreamCreateWithPriority(stream, flags, priority);
    if (!result && flags & cudaStreamNonBlocking)
        VEC_PUSH(&streams.unordered, (Unordered){*stream, rt_device});
    return result;
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
    return CALL(create_stream(pStream, cudaStreamDefault, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
    return CALL(create_stream(pStream, flags, 0));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority) {
    return CALL(create_stream(pStream, flags, priority));
}

static void forget_capture(cudaStream_t stream) {
    for (size_t i = 0; i < streams.captured.count; i++)
        if (streams.captured.at[i] == stream)
            VEC_REMOVE(&streams.captured, i);
    rt.captures = (int)streams.captured.count;
}

static cudaError_t destroy_stream(cudaStream_t stream) {
    for (size_t i = 0; i < streams.unordered.count; i++) {
        if (streams.unordered.at[i].stream != stream)
            continue;
        VEC_REMOVE(&streams.unordered, i);
        if (!rt.program && !rt.captures) // nothing could order an Array after its work later
            rt.cuda->cudaStreamSynchronize(stream);
    }
    forget_capture(stream);
    return rt.cuda->cudaStreamDestroy(stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return CALL(destroy_stream(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return CALL(rt.cuda->cudaStreamWaitEvent(stream, event, flags));
}

// ---- Events

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    return CALL(rt.cuda->cudaEventCreateWithFlags(event, cudaEventDefault));
}

static cudaError_t record_event(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    rt.user_timing = true;
    return rt.cuda->cudaEventRecordWithFlags(event, stream, flags);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return CALL(record_event(event, stream, cudaEventRecordDefault));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return CALL(record_event(event, stream, flags));
}

static cudaError_t read_time(float *ms, cudaEvent_t start, cudaEvent_t end) {
    rt.user_timing = false;
    return rt.cuda->cudaEventElapsedTime(ms, start, end);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    return CALL(read_time(ms, start, end));
}

// ---- Graphs

void streams_note_capture(cudaStream_t stream) {
    VEC_PUSH(&streams.captured, stream);
    rt.captures = (int)streams.captured.count;
}

static cudaError_t end_capture(cudaStream_t stream, cudaGraph_t *graph) {
    forget_capture(stream);
    return rt.cuda->cudaStreamEndCapture(stream, graph);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
    return CALL(end_capture(stream, pGraph));
}

void streams_end_captures(void) {
    while (streams.captured.count) {
        cudaGraph_t graph = NULL;
        if (!end_capture(streams.captured.at[0], &graph))
            rt.cuda->cudaGraphDestroy(graph);
    }
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
    return CALL(rt.cuda->cudaGraphInstantiate(pGraphExec, graph, flags));
}

// ---- Everything that is passed on as it is

#define DEFINE_QUERY(name, parameters, values)                                                     \
    cudaError_t name parameters {                                                                  \
        return QUERY(rt.cuda->name values);                                                        \
    }
#define DEFINE_FORWARDED(name, parameters, values)                                                 \
    cudaError_t name parameters {                                                                  \
        return CALL(rt.cuda->name values);                                                         \
    }

API_QUERIES(DEFINE_QUERY)
API_FORWARDED(DEFINE_FORWARDED)
