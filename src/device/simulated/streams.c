// Simulated streams and events. A stream is a queue in CUDA's order, and an event a moment in it.
// While a graph is being captured, each keeps instead which nodes the next one must follow.
#include "device/simulated/streams.h"
#include "device/clock/host_clock.h"
#include "device/runtime/calls.h"
#include "device/runtime/host.h"
#include "device/runtime/races.h"
#include "device/simulated/pools.h"

#include <math.h>
#include <stdlib.h>

struct CUevent_st {
    unsigned flags;
    int device;
    bool recorded;
    bool is_edge; // it was last recorded in a capture, where it only joins streams
    Moment moment;
    Strand strand;
};

static struct CUstream_st default_stream;
_Thread_local enum cudaStreamCaptureMode streams_thread_mode;

static cudaStream_t stream_at(size_t index) {
    return ordered_at(&simulated.streams, index);
}

// An ordinary stream, made when it is first named. A thread that has ended leaves its own to the
// next with the same id.
static cudaStream_t thread_stream(void) {
    cudaStream_t stream = NULL;
    for (size_t i = 0; i < simulated.streams.count; i++) {
        stream = stream_at(i);
        if (stream->is_per_thread && stream->device == rt_device &&
            pthread_equal(stream->thread, pthread_self()))
            return stream;
    }
    simulated_cudaStreamCreateWithPriority(&stream, cudaStreamDefault, 0);
    stream->is_per_thread = true;
    stream->thread = pthread_self();
    return stream;
}

cudaStream_t streams_find(cudaStream_t handle) {
    if (!handle || handle == cudaStreamLegacy)
        return &default_stream;
    if (handle == cudaStreamPerThread)
        return thread_stream();
    return ordered_get(&simulated.streams, (uintptr_t)handle);
}

static cudaEvent_t find_event(cudaEvent_t handle) {
    return ordered_get(&simulated.events, (uintptr_t)handle);
}

static cudaEvent_t event_at(size_t index) {
    return ordered_at(&simulated.events, index);
}

cudaError_t simulated_check_stream(cudaStream_t stream) {
    return streams_find(stream) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

Queue *simulated_queue(cudaStream_t stream) {
    stream = streams_find(stream);
    return stream && stream != &default_stream ? &stream->queue : order_default_queue(rt_device);
}

// ---- Capture

static void leave(Strand *strand) {
    free((void *)strand->last.at);
    *strand = (Strand){0};
}

static void follow(Strand *strand, const Strand *other) {
    strand->capture = other->capture;
    for (size_t i = 0; i < other->last.count; i++)
        VEC_PUSH(&strand->last, other->last.at[i]);
}

bool simulated_is_capturing(cudaStream_t stream) {
    stream = streams_find(stream);
    return stream && stream->strand.capture;
}

cudaStream_t simulated_capturing_into(cudaGraph_t graph) {
    for (size_t i = 0; i < simulated.streams.count; i++)
        if (stream_at(i)->strand.capture && stream_at(i)->strand.capture->graph == graph)
            return stream_at(i);
    return NULL;
}

// Spoils the captures that a wait for the whole device, or for the default stream, would need.
static bool spoil_captures(bool unordered_too) {
    bool any = false;
    for (size_t i = 0; rt.captures && i < simulated.streams.count; i++) {
        cudaStream_t stream = stream_at(i);
        if (stream->strand.capture && (unordered_too || !(stream->flags & cudaStreamNonBlocking)))
            any = stream->strand.capture->spoiled = true;
    }
    return any;
}

// A relaxed capture forbids nothing, a thread-local one binds its own thread, and a global one all.
cudaError_t simulated_check_captures(void) {
    cudaError_t result = cudaSuccess;
    for (size_t i = 0; rt.captures && call_caller() && i < simulated.streams.count; i++) {
        Capture *capture = stream_at(i)->strand.capture;
        if (!capture || capture->mode == cudaStreamCaptureModeRelaxed ||
            streams_thread_mode == cudaStreamCaptureModeRelaxed ||
            ((capture->mode != cudaStreamCaptureModeGlobal ||
              streams_thread_mode != cudaStreamCaptureModeGlobal) &&
             !pthread_equal(capture->thread, pthread_self())))
            continue;
        capture->spoiled = true;
        result = cudaErrorStreamCaptureUnsupported;
    }
    return result;
}

// The stream for new work, or why there can be none.
static cudaError_t open_stream(cudaStream_t *stream) {
    *stream = streams_find(*stream);
    if (!*stream)
        return cudaErrorInvalidResourceHandle;
    if (*stream == &default_stream && spoil_captures(false))
        return cudaErrorStreamCaptureImplicit;
    const Capture *capture = (*stream)->strand.capture;
    return capture && capture->spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
}

cudaError_t simulated_cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    static unsigned long long captures;
    stream = streams_find(stream);
    if (!stream || mode > cudaStreamCaptureModeRelaxed)
        return stream ? cudaErrorInvalidValue : cudaErrorInvalidResourceHandle;
    if (stream == &default_stream)
        return cudaErrorStreamCaptureUnsupported;
    if (stream->strand.capture)
        return cudaErrorIllegalState;
    stream->strand.capture = mem_alloc(sizeof(Capture));
    *stream->strand.capture =
        (Capture){.origin = stream, .mode = mode, .thread = pthread_self(), .id = ++captures};
    return simulated_cudaGraphCreate(&stream->strand.capture->graph, 0);
}

static void close_capture(Capture *capture) {
    for (size_t i = 0; i < simulated.streams.count; i++)
        if (stream_at(i)->strand.capture == capture)
            leave(&stream_at(i)->strand);
    for (size_t i = 0; i < simulated.events.count; i++)
        if (event_at(i)->strand.capture == capture)
            leave(&event_at(i)->strand);
    free(capture);
}

cudaError_t simulated_cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    stream = streams_find(stream);
    Capture *capture = stream ? stream->strand.capture : NULL;
    if (!capture)
        return stream ? cudaErrorIllegalState : cudaErrorInvalidResourceHandle;
    if (capture->origin != stream)
        return cudaErrorStreamCaptureUnmatched;
    cudaError_t result = capture->spoiled ? cudaErrorStreamCaptureInvalidated
                         : graphs_ends_in(capture->graph, capture->id, &stream->strand.last)
                             ? cudaSuccess
                             : cudaErrorStreamCaptureUnjoined;
    if (graph)
        *graph = result ? NULL : capture->graph;
    if ((result || !graph) && !capture->is_lent)
        simulated_cudaGraphDestroy(capture->graph);
    close_capture(capture);
    return result;
}

cudaError_t simulated_cudaStreamIsCapturing(cudaStream_t stream,
                                            enum cudaStreamCaptureStatus *status) {
    stream = streams_find(stream);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    const Capture *capture = stream->strand.capture;
    return ANSWER(status, !capture           ? cudaStreamCaptureStatusNone
                          : capture->spoiled ? cudaStreamCaptureStatusInvalidated
                                             : cudaStreamCaptureStatusActive);
}

// ---- Work

// A callback can tell the host that its turn has come in ways that we cannot see, so we take it
// that it does.
static void run_callback(const Operation *call, Queue *queue) {
    simulated_flush_output();
    order_begin(queue);
    schedule_host_learns(&queue->tail);
    host_clock_callback_begin(fmax(queue->tail.ms, host_clock_scheduled()));
    call->function(call->data);
    double ms = host_clock_callback_end();
    Job job = schedule_begin(queue, false);
    schedule_end(&job, NULL, cost_of_callback(ms));
}

static void record(cudaEvent_t event, Queue *queue) {
    moment_clear(&event->moment);
    event->recorded = true;
    event->is_edge = false;
    schedule_record(queue, &event->moment);
}

static cudaError_t run_event(const Operation *operation, Queue *queue) {
    if (!find_event(operation->event))
        return cudaErrorInvalidResourceHandle;
    if (operation->type == cudaGraphNodeTypeEventRecord)
        record(operation->event, queue);
    else
        order_mark(queue, &operation->event->moment);
    return cudaSuccess;
}

cudaError_t simulated_run(const Operation *operation, Queue *queue, Failure **failure) {
    switch (operation->type) {
    case cudaGraphNodeTypeKernel: simulated_run_kernel(&operation->launch, queue, failure); break;
    case cudaGraphNodeTypeMemcpy:
    case cudaGraphNodeTypeMemset: return simulated_run_transfer(operation, queue);
    case cudaGraphNodeTypeHost: run_callback(operation, queue); break;
    case cudaGraphNodeTypeEventRecord:
    case cudaGraphNodeTypeWaitEvent: return run_event(operation, queue);
    case cudaGraphNodeTypeGraph:
    case cudaGraphNodeTypeConditional: return graphs_run_bodies(operation, queue, failure);
    case cudaGraphNodeTypeMemAlloc: graph_memory_map(operation->memory); break;
    case cudaGraphNodeTypeMemFree:
        return graph_memory_unmap(operation->memory) ? cudaSuccess : cudaErrorInvalidValue;
    default: break;
    }
    return cudaSuccess;
}

cudaError_t simulated_submit(cudaStream_t stream, const Operation *operation, Failure **failure) {
    Queue *queue = simulated_queue(stream);
    cudaError_t result = open_stream(&stream);
    if (result)
        return result;
    bool is_own = stream != &default_stream;
    if (operation->type == cudaGraphNodeTypeKernel && is_own && stream->device != rt_device)
        return cudaErrorInvalidResourceHandle;
    Strand *strand = &stream->strand;
    if (!strand->capture)
        return simulated_run(operation, queue, failure);
    if (operation->type == cudaGraphNodeTypeMemFree &&
        !graphs_may_free(strand->capture->graph, operation->memory))
        return cudaErrorInvalidValue;
    cudaGraphNode_t node =
        simulated_add_node(strand->capture->graph, operation, strand->last.at, strand->last.count);
    node->capture = strand->capture->id;
    strand->last.count = 0;
    VEC_PUSH(&strand->last, node);
    return cudaSuccess;
}

cudaError_t simulated_cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    Operation call = {.type = cudaGraphNodeTypeHost, .function = function, .data = data};
    return function ? simulated_submit(stream, &call, NULL) : cudaErrorInvalidValue;
}

typedef struct {
    cudaStreamCallback_t function;
    cudaStream_t stream;
    void *data;
} Callback;

static void call_back(void *self) {
    const Callback *callback = self;
    callback->function(callback->stream, cudaSuccess, callback->data);
}

cudaError_t simulated_cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                            void *data, unsigned flags) {
    cudaError_t result = callback && !flags ? simulated_claim(stream) : cudaErrorInvalidValue;
    return result ? result
                  : simulated_cudaLaunchHostFunc(stream, call_back,
                                                 &(Callback){callback, stream, data});
}

// ---- Waiting

cudaError_t simulated_claim(cudaStream_t stream) {
    cudaError_t result = open_stream(&stream);
    if (result || !stream->strand.capture)
        return result;
    stream->strand.capture->spoiled = true;
    return cudaErrorStreamCaptureUnsupported;
}

static cudaError_t await(const Moment *moment, bool only_asks) {
    cudaError_t result = simulated_check_captures();
    if (result || (only_asks && !schedule_poll(moment)))
        return result ? result : cudaErrorNotReady;
    if (!only_asks)
        schedule_wait(moment);
    simulated_flush_output();
    return cudaSuccess;
}

static cudaError_t await_stream(cudaStream_t stream, bool only_asks) {
    cudaError_t result = simulated_claim(stream);
    Moment end = {0};
    order_peek(simulated_queue(stream), &end);
    result = result ? result : await(&end, only_asks);
    moment_free(&end);
    return result;
}

cudaError_t simulated_cudaStreamSynchronize(cudaStream_t stream) {
    return await_stream(stream, false);
}

cudaError_t simulated_cudaStreamQuery(cudaStream_t stream) {
    return await_stream(stream, true);
}

cudaError_t simulated_cudaDeviceSynchronize(void) {
    simulated_flush_output();
    if (spoil_captures(true))
        return cudaErrorStreamCaptureUnsupported;
    schedule_wait(order_of_device(rt_device));
    return cudaSuccess;
}

// ---- Streams

cudaError_t simulated_cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags,
                                                   int priority) {
    int least = 0, greatest = 0;
    if (!stream || flags & ~(unsigned)cudaStreamNonBlocking)
        return cudaErrorInvalidValue;
    simulated_cudaDeviceGetStreamPriorityRange(&least, &greatest);
    priority = priority > least ? least : priority < greatest ? greatest : priority;
    *stream = mem_alloc(sizeof **stream);
    **stream = (struct CUstream_st){.flags = flags, .priority = priority, .device = rt_device};
    order_open(&(*stream)->queue, flags ? QUEUE_NON_BLOCKING : QUEUE_BLOCKING, rt_device, NULL);
    ordered_put(&simulated.streams, (uintptr_t)*stream, *stream);
    return cudaSuccess;
}

cudaError_t simulated_cudaStreamDestroy(cudaStream_t stream) {
    if (!ordered_get(&simulated.streams, (uintptr_t)stream))
        return cudaErrorInvalidResourceHandle;
    Capture *capture = stream->strand.capture;
    if (capture && capture->origin == stream) {
        if (!capture->is_lent)
            simulated_cudaGraphDestroy(capture->graph);
        close_capture(capture);
    }
    ordered_remove(&simulated.streams, (uintptr_t)stream);
    leave(&stream->strand);
    order_close(&stream->queue);
    free(stream->hints.at);
    free(stream);
    return cudaSuccess;
}

cudaError_t simulated_cudaStreamGetPriority(cudaStream_t stream, int *priority) {
    stream = streams_find(stream);
    return stream ? ANSWER(priority, stream->priority) : cudaErrorInvalidResourceHandle;
}

cudaError_t simulated_cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
    stream = streams_find(stream);
    return stream ? ANSWER(flags, stream->flags) : cudaErrorInvalidResourceHandle;
}

// For a use of the event outside any capture.
static cudaError_t check_event(cudaEvent_t event) {
    if (!find_event(event))
        return cudaErrorInvalidResourceHandle;
    if (event->strand.capture)
        return cudaErrorCapturedEvent;
    if (event->is_edge)
        return simulated_refuse(cudaErrorInvalidValue,
                                "was given an event that was recorded in a capture, so it marks no "
                                "time. Record it outside the graph, or with "
                                "cudaEventRecordExternal");
    return cudaSuccess;
}

static cudaError_t wait_for_uncaptured(cudaStream_t stream, cudaEvent_t event) {
    if (stream->strand.capture && (event->recorded || event->is_edge))
        stream->strand.capture->spoiled = true;
    cudaError_t result = check_event(event);
    if (result)
        return result;
    if (stream->strand.capture && event->recorded)
        return simulated_refuse(cudaErrorStreamCaptureIsolation,
                                "cannot make a capture wait for an event that was recorded outside "
                                "it, except with cudaEventWaitExternal");
    schedule_call(CALL_WAIT);
    order_mark(simulated_queue(stream), &event->moment);
    return cudaSuccess;
}

// An external event is a node of the graph, so there must be a graph.
static cudaError_t capture_event(cudaStream_t stream, enum cudaGraphNodeType type,
                                 cudaEvent_t event) {
    return stream->strand.capture
               ? simulated_submit(stream, &(Operation){.type = type, .event = event}, NULL)
               : cudaErrorIllegalState;
}

cudaError_t simulated_cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    cudaError_t result = find_event(event) ? open_stream(&stream) : cudaErrorInvalidResourceHandle;
    if (result || flags > cudaEventWaitExternal)
        return result ? result : cudaErrorInvalidValue;
    if (flags == cudaEventWaitExternal)
        return capture_event(stream, cudaGraphNodeTypeWaitEvent, event);
    if (!event->strand.capture)
        return wait_for_uncaptured(stream, event);
    if (stream->strand.capture && stream->strand.capture != event->strand.capture)
        return cudaErrorStreamCaptureMerge;
    if (stream == &default_stream)
        return cudaErrorStreamCaptureImplicit;
    follow(&stream->strand, &event->strand);
    return cudaSuccess;
}

// ---- Events

cudaError_t simulated_cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    if (!event || flags & ~known)
        return cudaErrorInvalidValue;
    *event = mem_alloc(sizeof **event);
    **event = (struct CUevent_st){.flags = flags, .device = rt_device};
    ordered_put(&simulated.events, (uintptr_t)*event, *event);
    return cudaSuccess;
}

cudaError_t simulated_cudaEventDestroy(cudaEvent_t event) {
    if (!find_event(event))
        return cudaErrorInvalidResourceHandle;
    ordered_remove(&simulated.events, (uintptr_t)event);
    leave(&event->strand);
    moment_free(&event->moment);
    free(event);
    return cudaSuccess;
}

cudaError_t simulated_cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream,
                                               unsigned flags) {
    Queue *queue = simulated_queue(stream);
    cudaError_t result = find_event(event) ? open_stream(&stream) : cudaErrorInvalidResourceHandle;
    if (result || flags > cudaEventRecordExternal)
        return result ? result : cudaErrorInvalidValue;
    if (flags == cudaEventRecordExternal)
        return capture_event(stream, cudaGraphNodeTypeEventRecord, event);
    leave(&event->strand);
    follow(&event->strand, &stream->strand);
    moment_clear(&event->moment);
    event->recorded = false;
    event->is_edge = true;
    if (!event->strand.capture)
        record(event, queue);
    return cudaSuccess;
}

static cudaError_t await_event(cudaEvent_t event, bool only_asks) {
    cudaError_t result = check_event(event);
    if (result == cudaErrorCapturedEvent)
        event->strand.capture->spoiled = true;
    return result ? result : await(&event->moment, only_asks);
}

cudaError_t simulated_cudaEventSynchronize(cudaEvent_t event) {
    return await_event(event, false);
}

cudaError_t simulated_cudaEventQuery(cudaEvent_t event) {
    return await_event(event, true);
}

static bool has_time(cudaEvent_t event) {
    return event->recorded && !(event->flags & cudaEventDisableTiming);
}

static void explain_elapsed(cudaError_t result, bool awaited) {
    if (simulated.elapsed_explained || (awaited && host_clock_is_estimated()))
        return;
    simulated.elapsed_explained = true;
    if (awaited)
        host_notice("These CUDA events time the simulator. They do not say how long a GPU takes.");
    else
        races_mention_early_elapsed(result);
}

cudaError_t simulated_cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    cudaError_t refusal = check_event(start);
    refusal = refusal ? refusal : check_event(end);
    if (refusal || !has_time(start) || !has_time(end))
        return refusal ? refusal : cudaErrorInvalidResourceHandle;
    bool awaited = moment_covers(order_of_host(), &start->moment) &&
                   moment_covers(order_of_host(), &end->moment);
    bool is_due = awaited || (schedule_poll(&start->moment) && schedule_poll(&end->moment));
    cudaError_t result = is_due ? cudaSuccess : cudaErrorNotReady;
    explain_elapsed(result, awaited);
    host_clock_note_reading(false);
    // Rounded to a nanosecond, or the last digits would tell how long the machine has been on.
    return result ? result
                  : ANSWER(ms, (float)(round((end->moment.ms - start->moment.ms) * 1e6) / 1e6));
}

void simulated_reset_streams(void) {
    for (size_t i = simulated.streams.count; i-- > 0;)
        if (stream_at(i)->device == rt_device)
            simulated_cudaStreamDestroy(stream_at(i));
    for (size_t i = simulated.events.count; i-- > 0;)
        if (event_at(i)->device == rt_device)
            simulated_cudaEventDestroy(event_at(i));
}
