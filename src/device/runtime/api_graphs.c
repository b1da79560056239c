// The API calls that put work into a graph or launch one.
#include "common/toolkit/toolkit.h"
#include "device/runtime/calls.h"
#include "device/runtime/cuda12.h"
#include "device/runtime/graphs.h"
#include "device/runtime/launch.h"
#include "device/runtime/memory.h"
#include "device/runtime/streams.h"

#include <stdalign.h>
#include <stdlib.h>

// ---- Arrays in graphs

static VEC(RtUse) named;

void graphs_note_uses(RtUse *uses, size_t count) {
    for (RtUse *use = uses; use < uses + count; use++) {
        size_t i = 0;
        while (i < named.count && named.at[i].device != use->device)
            i++;
        if (i == named.count)
            VEC_PUSH(&named, (RtUse){.device = use->device});
        named.at[i].may_write |= use->may_write;
        use->kept = true;
    }
}

static void note_pointer(const void *pointer, bool may_write) {
    const Allocation *allocation = allocations_find(pointer);
    if (allocation && allocation->own)
        graphs_note_uses(&(RtUse){rt_pointer(allocation->address), may_write, false}, 1);
}

static cudaError_t launch_graph(cudaGraphExec_t graph, cudaStream_t stream) {
    if (named.count)
        rt.hooks.before_launch(named.at, named.count);
    cudaError_t result = rt.cuda->cudaGraphLaunch(graph, stream);
    if (named.count)
        rt.hooks.after_launch(named.at, named.count);
    return result;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
    return CALL(launch_graph(graphExec, stream));
}

// ---- Kernel nodes

// The user's description of a node, with the backend's handle in place of the function, and with
// device addresses in place of pointers into Arrays.
typedef struct {
    KernelNode node;
    void **values;
    alignas(16) unsigned char parameters[MOST_PARAMETER_BYTES];
} Translated;

static void translate_values(RtLaunch *launch, Translated *translated) {
    const RtKernel *kernel = launch->kernel;
    launch->parameters = translated->parameters;
    launch_pack(launch, translated->node.kernelParams);
    memory_after_launch(memory_before_launch(launch, true), false);
    translated->values = (void **)mem_alloc((kernel->parameters.count + 1) * sizeof(void *));
    for (size_t i = 0; i < kernel->parameters.count; i++)
        translated->values[i] = launch->parameters + kernel->parameters.at[i].offset;
    translated->node.kernelParams = translated->values;
}

static cudaError_t translate_node(const KernelNode *given, Translated *translated) {
    translated->values = NULL;
    if (!given)
        return cudaErrorInvalidValue;
    RtLaunch launch = {
        .grid = given->gridDim, .block = given->blockDim, .shared = given->sharedMemBytes};
    cudaError_t result = modules_prepare_stub(given->func, &launch.kernel);
    if (!result)
        launch_check_limits(&launch, false, &result);
    if (result) // only launches have that code
        return result == cudaErrorInvalidConfiguration ? cudaErrorInvalidValue : result;
    modules_keep(launch.kernel->module);
    translated->node = *given;
    translated->node.func = (void *)launch.kernel->handle;
    if (given->kernelParams)
        translate_values(&launch, translated);
    return rt.backend->keep_for_graph ? rt.backend->keep_for_graph(launch.kernel->module)
                                      : cudaSuccess;
}

// The body of a function that does `work` with the `translated` form of `given`.
#define WITH_NODE(given, work)                                                                     \
    Translated translated;                                                                         \
    cudaError_t result = translate_node(given, &translated);                                       \
    result = result ? result : (work);                                                             \
    free((void *)translated.values);                                                               \
    return result

static cudaError_t add_kernel(NEW_NODE, const KernelNode *given) {
    WITH_NODE(given, rt.cuda->cudaGraphAddKernelNode(NEW_NODE_VALUES, &translated.node));
}

static cudaError_t change_kernel(cudaGraphNode_t node, const KernelNode *given) {
    WITH_NODE(given, rt.cuda->cudaGraphKernelNodeSetParams(node, &translated.node));
}

static cudaError_t change_kernel_in(cudaGraphExec_t graph, cudaGraphNode_t node,
                                    const KernelNode *given) {
    WITH_NODE(given, rt.cuda->cudaGraphExecKernelNodeSetParams(graph, node, &translated.node));
}

cudaError_t cudaGraphAddKernelNode(NEW_NODE, const KernelNode *pNodeParams) {
    return CALL(add_kernel(NEW_NODE_VALUES, pNodeParams));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const KernelNode *pNodeParams) {
    return CALL(change_kernel(node, pNodeParams));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t hGraphExec, cudaGraphNode_t node,
                                             const KernelNode *pNodeParams) {
    return CALL(change_kernel_in(hGraphExec, node, pNodeParams));
}

// ---- Copies and fills

static cudaError_t add_fill(NEW_NODE, const struct cudaMemsetParams *fill) {
    note_pointer(fill ? fill->dst : NULL, true);
    return rt.cuda->cudaGraphAddMemsetNode(NEW_NODE_VALUES, fill);
}

static cudaError_t add_box(NEW_NODE, const struct cudaMemcpy3DParms *box) {
    note_pointer(box ? box->dstPtr.ptr : NULL, true);
    note_pointer(box ? box->srcPtr.ptr : NULL, false);
    return rt.cuda->cudaGraphAddMemcpyNode(NEW_NODE_VALUES, box);
}

static cudaError_t add_copy(NEW_NODE, void *to, const void *from, size_t size, CopyKind kind) {
    to = memory_writes_device(kind) ? memory_behind_mirror(to) : to;
    from = memory_reads_device(kind) ? memory_behind_mirror(from) : from;
    note_pointer(to, true);
    note_pointer(from, false);
    return rt.cuda->cudaGraphAddMemcpyNode1D(NEW_NODE_VALUES, to, from, size, kind);
}

cudaError_t cudaGraphAddMemsetNode(NEW_NODE, const struct cudaMemsetParams *pMemsetParams) {
    return CALL(add_fill(NEW_NODE_VALUES, pMemsetParams));
}

cudaError_t cudaGraphAddMemcpyNode(NEW_NODE, const struct cudaMemcpy3DParms *pCopyParams) {
    return CALL(add_box(NEW_NODE_VALUES, pCopyParams));
}

cudaError_t cudaGraphAddMemcpyNode1D(NEW_NODE, void *dst, const void *src, size_t count,
                                     CopyKind kind) {
    return CALL(add_copy(NEW_NODE_VALUES, dst, src, count, kind));
}

// The body of a call that does `work` with the `address` of those bytes of `symbol`.
#define WITH_SYMBOL(work)                                                                          \
    void *address = NULL;                                                                          \
    cudaError_t found = cudaSuccess;                                                               \
    return CALL((found = memory_symbol_part(symbol, offset, count, &address)) ? found : (work))

cudaError_t cudaGraphAddMemcpyNodeToSymbol(NEW_NODE, const void *symbol, const void *src,
                                           size_t count, size_t offset, CopyKind kind) {
    WITH_SYMBOL(add_copy(NEW_NODE_VALUES, address, src, count, kind));
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(NEW_NODE, void *dst, const void *symbol, size_t count,
                                             size_t offset, CopyKind kind) {
    WITH_SYMBOL(add_copy(NEW_NODE_VALUES, dst, address, count, kind));
}

// ---- What only a GPU's libcudart can do

cudaError_t cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol,
                                                 const void *src, size_t count, size_t offset,
                                                 CopyKind kind) {
    WITH_SYMBOL(DEVICE_OWN(cudaGraphMemcpyNodeSetParams1D)(node, address, src, count, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *dst,
                                                   const void *symbol, size_t count, size_t offset,
                                                   CopyKind kind) {
    WITH_SYMBOL(DEVICE_OWN(cudaGraphMemcpyNodeSetParams1D)(node, dst, address, count, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t hGraphExec,
                                                     cudaGraphNode_t node, const void *symbol,
                                                     const void *src, size_t count, size_t offset,
                                                     CopyKind kind) {
    WITH_SYMBOL(DEVICE_OWN(cudaGraphExecMemcpyNodeSetParams1D)(hGraphExec, node, address, src,
                                                               count, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t hGraphExec,
                                                       cudaGraphNode_t node, void *dst,
                                                       const void *symbol, size_t count,
                                                       size_t offset, CopyKind kind) {
    WITH_SYMBOL(DEVICE_OWN(cudaGraphExecMemcpyNodeSetParams1D)(hGraphExec, node, dst, address,
                                                               count, kind));
}

// ---- The calls that take a node of any kind

typedef struct cudaGraphNodeParams AnyNode;

static KernelNode kernel_of(const AnyNode *any) {
    return (KernelNode){any->kernel.func,           any->kernel.gridDim,      any->kernel.blockDim,
                        any->kernel.sharedMemBytes, any->kernel.kernelParams, any->kernel.extra};
}

static cudaError_t add_any(NEW_NODE, AnyNode *any) {
    KernelNode kernel = kernel_of(any);
    const struct cudaMemsetParamsV2 *fill = &any->memset;
    switch (any->type) {
    case cudaGraphNodeTypeKernel: return add_kernel(NEW_NODE_VALUES, &kernel);
    case cudaGraphNodeTypeMemcpy: return add_box(NEW_NODE_VALUES, &any->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        return add_fill(NEW_NODE_VALUES,
                        &(struct cudaMemsetParams){fill->dst, fill->pitch, fill->value,
                                                   fill->elementSize, fill->width, fill->height});
    case cudaGraphNodeTypeHost:
        return rt.cuda->cudaGraphAddHostNode(
            NEW_NODE_VALUES, &(struct cudaHostNodeParams){any->host.fn, any->host.userData});
    case cudaGraphNodeTypeEmpty: return rt.cuda->cudaGraphAddEmptyNode(NEW_NODE_VALUES);
    default: break;
    }
    __typeof__(cudaGraphAddNode) *real =
        call_find_real(toolkit_is_12() ? "cudaGraphAddNode_v2" : "cudaGraphAddNode");
    return real(pGraphNode, graph, pDependencies, NULL, numDependencies, any);
}

// Edges that carry data are added one by one, after the node.
static cudaError_t add_with_edges(NEW_NODE, const cudaGraphEdgeData *edges, AnyNode *any) {
    if (!any || (numDependencies && !pDependencies))
        return cudaErrorInvalidValue;
    cudaError_t result =
        add_any(pGraphNode, graph, pDependencies, edges ? 0 : numDependencies, any);
    for (size_t i = 0; edges && i < numDependencies && !result; i++)
        result =
            rt.cuda->cudaGraphAddDependencies(graph, &pDependencies[i], pGraphNode, &edges[i], 1);
    return result;
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                             const cudaGraphNode_t *pDependencies,
                             const cudaGraphEdgeData *dependencyData, size_t numDependencies,
                             AnyNode *nodeParams) {
    return CALL(add_with_edges(NEW_NODE_VALUES, dependencyData, nodeParams));
}

cudaError_t cuda12_cudaGraphAddNode(NEW_NODE, AnyNode *any) {
    return CALL_AS("cudaGraphAddNode", add_with_edges(NEW_NODE_VALUES, NULL, any));
}

static cudaError_t change_any(cudaGraphExec_t graph, cudaGraphNode_t node, AnyNode *any) {
    if (!any)
        return cudaErrorInvalidValue;
    KernelNode kernel = kernel_of(any);
    if (any->type == cudaGraphNodeTypeKernel)
        return graph ? change_kernel_in(graph, node, &kernel) : change_kernel(node, &kernel);
    return graph ? DEVICE_OWN(cudaGraphExecNodeSetParams)(graph, node, any)
                 : DEVICE_OWN(cudaGraphNodeSetParams)(node, any);
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, AnyNode *nodeParams) {
    return CALL(change_any(NULL, node, nodeParams));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t graphExec, cudaGraphNode_t node,
                                       AnyNode *nodeParams) {
    return CALL(graphExec ? change_any(graphExec, node, nodeParams) : cudaErrorInvalidValue);
}

// ---- Beginning a capture. The front must know of each, or its own work would spoil it.

// An Array that is first used during a capture fills its buffer then. So earlier work is finished
// while it is still possible to wait for it.
static cudaError_t before_capture(void) {
    bool has_arrays = rt.hooks.before_launch != NULL;
    return has_arrays && !rt.captures ? rt.cuda->cudaDeviceSynchronize() : cudaSuccess;
}

// The body of a function whose `work` begins to capture `stream`.
#define BEGIN_CAPTURE(work)                                                                        \
    cudaError_t result = before_capture();                                                         \
    result = result ? result : (work);                                                             \
    if (!result)                                                                                   \
        streams_note_capture(stream);                                                              \
    return result

static cudaError_t capture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    BEGIN_CAPTURE(rt.cuda->cudaStreamBeginCapture(stream, mode));
}

static cudaError_t capture_into(cudaStream_t stream, cudaGraph_t graph,
                                const cudaGraphNode_t *after, const cudaGraphEdgeData *edges,
                                size_t count, enum cudaStreamCaptureMode mode) {
    BEGIN_CAPTURE(
        DEVICE_OWN(cudaStreamBeginCaptureToGraph)(stream, graph, after, edges, count, mode));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return CALL(capture(stream, mode));
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *dependencies,
                                          const cudaGraphEdgeData *dependencyData,
                                          size_t numDependencies, enum cudaStreamCaptureMode mode) {
    return CALL(capture_into(stream, graph, dependencies, dependencyData, numDependencies, mode));
}
