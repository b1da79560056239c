#include "device/simulated/own_calls.h"

#include "common/toolkit/toolkit.h"
#include "device/runtime/named_functions.h"
#include "device/simulated/arrays.h"
#include "device/simulated/graphs.h"

#include <stdlib.h>

// ---- CUDA 12's forms

#define OLD_FORM(name, parameters, values)                                                         \
    cudaError_t cuda12_##name parameters;                                                          \
    cudaError_t cuda12_##name parameters {                                                         \
        return simulated_##name values;                                                            \
    }

// clang-format off
OLD_FORM(cudaGraphGetEdges,
         (cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count),
         (graph, from, to, NULL, count))
OLD_FORM(cudaGraphNodeGetDependencies, (cudaGraphNode_t node, cudaGraphNode_t *all, size_t *count),
         (node, all, NULL, count))
OLD_FORM(cudaGraphNodeGetDependentNodes,
         (cudaGraphNode_t node, cudaGraphNode_t *all, size_t *count), (node, all, NULL, count))
OLD_FORM(cudaGraphRemoveDependencies,
         (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count),
         (graph, from, to, NULL, count))
OLD_FORM(cudaStreamUpdateCaptureDependencies,
         (cudaStream_t stream, cudaGraphNode_t *nodes, size_t count, unsigned flags),
         (stream, nodes, NULL, count, flags))
OLD_FORM(cudaStreamGetCaptureInfo,
         (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
          cudaGraph_t *graph, const cudaGraphNode_t **nodes, size_t *count),
         (stream, status, id, graph, nodes, NULL, count))
// clang-format on

// ---- By name

#define AS_ENTRY(name) {#name, (void *)simulated_##name},
#define AS_CHANGED(name, suffix) AS_ENTRY(name)
#define AS_OLD(name, suffix)                                                                       \
    {#name, (void *)cuda12_##name}, {#name #suffix, (void *)simulated_##name},

void *own_calls_find(const char *name) {
    static const NamedFunction in_12[] = {OWN_CALLS_CHANGED(AS_OLD){
        "cudaStreamGetCaptureInfo_v2", (void *)cuda12_cudaStreamGetCaptureInfo}};
    static const NamedFunction functions[] = {
        // The front has these names, and passes on what it need not translate.
        {"cudaGraphAddNode", (void *)graphs_add_any},
        {"cudaGraphAddNode_v2", (void *)graphs_add_any},
        {"cudaGraphNodeSetParams", (void *)graphs_change_any},
        {"cudaGraphExecNodeSetParams", (void *)graphs_change_any_in},
        {"cudaStreamBeginCaptureToGraph", (void *)graphs_capture_into},
        {"cudaCreateTextureObject", (void *)textures_create_plain},
        {"cudaDestroyTextureObject", (void *)textures_destroy},
        OWN_CALLS(AS_ENTRY) OWN_CALLS_CHANGED(AS_CHANGED)};
    bool per_thread = text_ends(name, "_ptsz") || text_ends(name, "_ptds");
    char *plain = mem_strndup(name, strlen(name) - (per_thread ? strlen("_ptsz") : 0));
    void *function = toolkit_is_12() ? named_function_find(in_12, COUNT_OF(in_12), plain) : NULL;
    function = function ? function : named_function_find(functions, COUNT_OF(functions), plain);
    free(plain);
    return function;
}
