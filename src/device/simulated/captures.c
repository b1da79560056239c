// Looking into a capture that is under way, and steering it.
#include "device/simulated/own_calls.h"
#include "device/simulated/streams.h"

#include <stdlib.h>

static cudaError_t follow_nodes(Strand *strand, const cudaGraphNode_t *nodes, size_t count,
                                bool only_those) {
    if (!graphs_has_all(strand->capture->graph, nodes, count))
        return cudaErrorInvalidValue;
    NodeList last = {0}; // `nodes` may be the old list, which cudaStreamGetCaptureInfo lends
    for (size_t i = 0; i < strand->last.count; i++) {
        if (only_those)
            strand->last.at[i]->capture = 0; // the user means it to be a loose end
        else
            VEC_PUSH(&last, strand->last.at[i]);
    }
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&last, nodes[i]);
    free((void *)strand->last.at);
    strand->last = last;
    return cudaSuccess;
}

OWN_CALL(cudaStreamUpdateCaptureDependencies,
         (cudaStream_t stream, cudaGraphNode_t *nodes, const cudaGraphEdgeData *edges, size_t count,
          unsigned flags),
         (stream, nodes, edges, count, flags)) {
    (void)edges;
    if (flags > cudaStreamSetCaptureDependencies)
        return cudaErrorInvalidValue;
    if (!simulated_is_capturing(stream))
        return cudaErrorIllegalState;
    return follow_nodes(&streams_find(stream)->strand, nodes, count, flags);
}

OWN_CALL(cudaStreamGetCaptureInfo,
         (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
          cudaGraph_t *graph, const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges,
          size_t *count),
         (stream, status, id, graph, nodes, edges, count)) {
    static VEC(cudaGraphEdgeData) plain_edges;
    cudaError_t result = simulated_cudaStreamIsCapturing(stream, status);
    if (result || *status != cudaStreamCaptureStatusActive)
        return result;
    const Strand *strand = &streams_find(stream)->strand;
    while (plain_edges.count < strand->last.count)
        VEC_PUSH(&plain_edges, (cudaGraphEdgeData){0});
    (void)ANSWER(id, strand->capture->id);
    (void)ANSWER(graph, strand->capture->graph);
    (void)ANSWER(nodes, strand->last.at);
    (void)ANSWER(edges, plain_edges.at);
    (void)ANSWER(count, strand->last.count);
    return cudaSuccess;
}

// Begins an ordinary capture, and changes its graph.
cudaError_t graphs_capture_into(cudaStream_t stream, cudaGraph_t graph,
                                const cudaGraphNode_t *nodes, const cudaGraphEdgeData *edges,
                                size_t count, enum cudaStreamCaptureMode mode) {
    (void)edges;
    if (!graphs_find(graph) || !graphs_has_all(graph, nodes, count))
        return cudaErrorInvalidValue;
    cudaError_t result = simulated_cudaStreamBeginCapture(stream, mode);
    if (result)
        return result;
    Strand *strand = &streams_find(stream)->strand;
    simulated_cudaGraphDestroy(strand->capture->graph);
    strand->capture->graph = graph;
    strand->capture->is_lent = true;
    return follow_nodes(strand, nodes, count, true);
}

OWN_CALL(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode * mode), (mode)) {
    enum cudaStreamCaptureMode before = streams_thread_mode;
    if (!mode || *mode > cudaStreamCaptureModeRelaxed)
        return cudaErrorInvalidValue;
    streams_thread_mode = *mode;
    return ANSWER(mode, before);
}
