// The kinds of node: adding one, changing it in a graph or an instance, and asking what it does.
//
// Every call that adds or changes a node is put in the terms of cudaGraphNodeParams, and `describe`
// turns that into an Operation.
#include "device/runtime/memory.h"
#include "device/simulated/graphs.h"
#include "device/simulated/own_calls.h"
#include "device/simulated/pools.h"

#include <stdlib.h>

typedef struct cudaGraphNodeParams AnyNode;
typedef struct cudaMemsetParams Fill;
typedef struct cudaMemcpy3DParms Box;
typedef struct cudaHostNodeParams HostCall;
typedef struct cudaMemAllocNodeParams Allocating;

enum { MOST_BODIES = 1 << 16 };

// ---- From the user's description to an Operation

static cudaError_t describe_fill(const struct cudaMemsetParamsV2 *fill, Operation *operation) {
    if (fill->elementSize != 1 && fill->elementSize != 2 && fill->elementSize != 4)
        return cudaErrorInvalidValue;
    if (!fill->width || !fill->height)
        return simulated_refuse(cudaErrorInvalidValue,
                                "was given nothing to fill. A single row has a height of 1");
    if ((uintptr_t)fill->dst % fill->elementSize ||
        (fill->height > 1 && fill->pitch < fill->width * fill->elementSize))
        return cudaErrorInvalidValue;
    operation->transfer = (Transfer){.to = fill->dst,
                                     .width = fill->width * fill->elementSize,
                                     .rows = fill->height,
                                     .to_pitch = fill->pitch};
    operation->slices = 1;
    operation->element_size = fill->elementSize;
    operation->element = fill->value;
    return simulated_check_transfer(operation);
}

static cudaError_t describe_copy(const Box *box, Operation *operation) {
    if (!box->extent.width)
        return simulated_refuse(cudaErrorInvalidValue, "was given nothing to copy");
    return simulated_box_operation(box, operation);
}

static cudaError_t describe_child(const cudaGraph_t *graph, Operation *operation) {
    cudaGraph_t trial = graphs_find(*graph) ? graphs_copy(*graph) : NULL;
    if (!trial)
        return cudaErrorInvalidValue;
    simulated_cudaGraphDestroy(trial);
    operation->bodies = (cudaGraph_t *)graph;
    operation->body_count = 1;
    return graphs_is_singular(*graph) ? cudaErrorNotSupported : cudaSuccess;
}

static cudaError_t describe_condition(const struct cudaConditionalNodeParams *given,
                                      Operation *operation) {
    unsigned most = given->type == cudaGraphCondTypeIf       ? 2
                    : given->type == cudaGraphCondTypeWhile  ? 1
                    : given->type == cudaGraphCondTypeSwitch ? MOST_BODIES
                                                             : 0;
    operation->condition = given->handle;
    operation->test = given->type;
    operation->body_count = given->size;
    for (size_t i = 0; given->handle && i < simulated.graphs.count; i++)
        if (graphs_holds(simulated.graphs.at[i], operation))
            return simulated_refuse(cudaErrorInvalidValue,
                                    "was given a handle that another conditional node has");
    return graphs_has_condition(given->handle) && given->size && given->size <= most
               ? cudaSuccess
               : cudaErrorInvalidValue;
}

// The memory of an allocating node is made by its caller.
static cudaError_t describe(const AnyNode *any, Operation *operation) {
    *operation = (Operation){.type = any->type};
    switch (any->type) {
    case cudaGraphNodeTypeEmpty: return cudaSuccess;
    case cudaGraphNodeTypeMemset: return describe_fill(&any->memset, operation);
    case cudaGraphNodeTypeMemcpy: return describe_copy(&any->memcpy.copyParams, operation);
    case cudaGraphNodeTypeGraph: return describe_child(&any->graph.graph, operation);
    case cudaGraphNodeTypeConditional: return describe_condition(&any->conditional, operation);
    case cudaGraphNodeTypeHost:
        operation->function = any->host.fn;
        operation->data = any->host.userData;
        return operation->function ? cudaSuccess : cudaErrorInvalidValue;
    case cudaGraphNodeTypeEventRecord:
    case cudaGraphNodeTypeWaitEvent:
        operation->event = any->eventRecord.event; // the two are laid out alike
        return ordered_get(&simulated.events, (uintptr_t)operation->event) ? cudaSuccess
                                                                           : cudaErrorInvalidValue;
    case cudaGraphNodeTypeMemAlloc:
    case cudaGraphNodeTypeMemFree:
        operation->memory = graph_memory_at(
            any->type == cudaGraphNodeTypeMemFree ? any->free.dptr : any->alloc.dptr);
        return operation->memory ? cudaSuccess : cudaErrorInvalidValue;
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait: call_unsupported("external semaphores");
    default: return cudaErrorInvalidValue;
    }
}

#define ANY(kind, ...) (&(AnyNode){.type = cudaGraphNodeType##kind, __VA_ARGS__})

// Each of these gives NULL for NULL.
#define OF_FILL(p)                                                                                 \
    ((p) ? ANY(Memset, .memset = {(p)->dst, (p)->pitch, (p)->value, (p)->elementSize, (p)->width,  \
                                  (p)->height})                                                    \
         : NULL)
#define OF_BOX(p) ((p) ? ANY(Memcpy, .memcpy.copyParams = *(p)) : NULL)
#define OF_CALL(p) ((p) ? ANY(Host, .host = {(p)->fn, (p)->userData}) : NULL)

static Box box_of(const Operation *copy) {
    const Transfer *t = &copy->transfer;
    size_t to_rows = copy->slices > 1 && t->to_pitch ? copy->to_slice / t->to_pitch : t->rows;
    size_t from_rows =
        copy->slices > 1 && t->from_pitch ? copy->from_slice / t->from_pitch : t->rows;
    return (Box){.srcPtr = {(void *)t->from, t->from_pitch, t->width, from_rows},
                 .dstPtr = {t->to, t->to_pitch, t->width, to_rows},
                 .extent = {t->width, t->rows, copy->slices},
                 .kind = t->kind};
}

#define OF_COPY(to, from, size, kind)                                                              \
    ANY(Memcpy, .memcpy.copyParams = box_of(&(Operation){                                          \
                    .transfer = memory_plain_copy(to, from, size, kind), .slices = 1}))

// ---- Adding and changing

// A body may also use those of the graphs round it.
static bool may_test(cudaGraph_t graph, cudaGraphConditionalHandle handle) {
    for (size_t i = 0; i < graph->conditions.count; i++)
        if (graph->conditions.at[i] == handle)
            return true;
    return graph->is_body;
}

static cudaError_t add_operation(NEW_NODE, const Operation *operation) {
    if (!pGraphNode || !graphs_find(graph) ||
        !graphs_has_all(graph, pDependencies, numDependencies))
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < numDependencies; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (pDependencies[earlier] == pDependencies[i])
                return simulated_refuse(cudaErrorInvalidValue, "was given a dependency twice");
    if (operation->type == cudaGraphNodeTypeMemFree && !graphs_may_free(graph, operation->memory))
        return cudaErrorInvalidValue;
    if (operation->condition && !may_test(graph, operation->condition))
        return simulated_refuse(cudaErrorInvalidValue, "was given another graph's handle");
    *pGraphNode = simulated_add_node(graph, operation, pDependencies, numDependencies);
    return cudaSuccess;
}

static cudaError_t add(NEW_NODE, const AnyNode *any) {
    Operation operation;
    cudaError_t result = any ? describe(any, &operation) : cudaErrorInvalidValue;
    return result ? result : add_operation(NEW_NODE_VALUES, &operation);
}

static cudaError_t add_allocation(NEW_NODE, const struct cudaMemPoolProps *pool, size_t size,
                                  void **address) {
    GraphMemory *memory = NULL;
    if (pool->allocType != cudaMemAllocationTypePinned ||
        pool->location.type != cudaMemLocationTypeDevice ||
        !simulated_has_device(pool->location.id))
        return cudaErrorInvalidValue;
    cudaError_t result = graph_memory_create(pool->location.id, size, &memory);
    if (result)
        return result;
    result = add(NEW_NODE_VALUES, ANY(MemAlloc, .alloc.dptr = memory->address));
    *address = result ? NULL : memory->address;
    graph_memory_release(memory);
    return result;
}

cudaError_t graphs_add_any(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                           const cudaGraphNode_t *pDependencies, const cudaGraphEdgeData *edges,
                           size_t numDependencies, AnyNode *any) {
    (void)edges;
    if (any->type == cudaGraphNodeTypeMemAlloc)
        return add_allocation(NEW_NODE_VALUES, &any->alloc.poolProps, any->alloc.bytesize,
                              &any->alloc.dptr);
    cudaError_t result = add(NEW_NODE_VALUES, any);
    if (!result && any->type == cudaGraphNodeTypeConditional)
        any->conditional.phGraph_out = (*pGraphNode)->operation.bodies;
    return result;
}

static bool is_kind(cudaGraphNode_t node, enum cudaGraphNodeType type) {
    return graphs_is_node(node) && node->operation.type == type;
}

static cudaGraphNode_t node_in(cudaGraphExec_t handle, cudaGraphNode_t node) {
    cudaGraph_t instance = graphs_find(handle);
    return instance ? graphs_copy_of(instance, node) : NULL;
}

static cudaError_t check_update(const Operation *old, const Operation *next) {
    if (!graphs_compare(old, next))
        return cudaSuccess;
    if (old->body_count)
        return cudaErrorGraphExecUpdateFailure;
    return simulated_refuse(cudaErrorInvalidValue,
                            "cannot change the rows of an instance's copy or fill, nor move an end "
                            "between the host and the device");
}

static cudaError_t change(cudaGraphNode_t node, const AnyNode *any, bool in_instance) {
    Operation operation;
    if (!any || !is_kind(node, any->type) || node->operation.memory || node->operation.condition)
        return cudaErrorInvalidValue;
    cudaError_t result = describe(any, &operation);
    if (!result && in_instance)
        result = check_update(&node->operation, &operation);
    if (!result)
        graphs_set_operation(node, &operation);
    return result;
}

cudaError_t graphs_change_any(cudaGraphNode_t node, AnyNode *any) {
    return change(node, any, false);
}

cudaError_t graphs_change_any_in(cudaGraphExec_t instance, cudaGraphNode_t node, AnyNode *any) {
    return change(node_in(instance, node), any, true);
}

// ---- Kernels, which the front has translated

static bool lacks_arguments(const KernelNode *described) {
    return !described->kernelParams && ((RtKernel *)described->func)->parameters.count;
}

static cudaError_t set_kernel(cudaGraphNode_t node, const KernelNode *described) {
    unsigned char parameters[MOST_PARAMETER_BYTES];
    RtLaunch launch = {.kernel = described->func,
                       .grid = described->gridDim,
                       .block = described->blockDim,
                       .shared = described->sharedMemBytes,
                       .parameters = parameters};
    if (lacks_arguments(described))
        return cudaErrorInvalidValue;
    launch_pack(&launch, described->kernelParams);
    graphs_set_operation(node, &(Operation){.type = cudaGraphNodeTypeKernel, .launch = launch});
    return cudaSuccess;
}

cudaError_t simulated_cudaGraphAddKernelNode(NEW_NODE, const KernelNode *described) {
    cudaError_t result = lacks_arguments(described)
                             ? cudaErrorInvalidValue
                             : simulated_cudaGraphAddEmptyNode(NEW_NODE_VALUES);
    return result ? result : set_kernel(*pGraphNode, described);
}

cudaError_t simulated_cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                                   const KernelNode *described) {
    return is_kind(node, cudaGraphNodeTypeKernel) ? set_kernel(node, described)
                                                  : cudaErrorInvalidValue;
}

cudaError_t simulated_cudaGraphExecKernelNodeSetParams(cudaGraphExec_t instance,
                                                       cudaGraphNode_t node,
                                                       const KernelNode *described) {
    return simulated_cudaGraphKernelNodeSetParams(node_in(instance, node), described);
}

// The user gets back the address by which they know the kernel.
static KernelNode kernel_of(cudaGraphNode_t node) {
    const RtLaunch *launch = &node->operation.launch;
    RtKernel *kernel = launch->kernel;
    node->values =
        (void **)mem_resize((void *)node->values, (kernel->parameters.count + 1) * sizeof(void *));
    for (size_t i = 0; i < kernel->parameters.count; i++)
        node->values[i] = launch->parameters + kernel->parameters.at[i].offset;
    return (KernelNode){kernel->stub ? (void *)kernel->stub : kernel,
                        launch->grid,
                        launch->block,
                        (unsigned)launch->shared,
                        node->values,
                        NULL};
}

// ---- The calls for each kind

cudaError_t simulated_cudaGraphAddEmptyNode(NEW_NODE) {
    return add(NEW_NODE_VALUES, &(AnyNode){.type = cudaGraphNodeTypeEmpty});
}

cudaError_t simulated_cudaGraphAddHostNode(NEW_NODE, const HostCall *call) {
    return add(NEW_NODE_VALUES, OF_CALL(call));
}

cudaError_t simulated_cudaGraphAddMemsetNode(NEW_NODE, const Fill *fill) {
    return add(NEW_NODE_VALUES, OF_FILL(fill));
}

cudaError_t simulated_cudaGraphAddMemcpyNode(NEW_NODE, const Box *box) {
    return add(NEW_NODE_VALUES, OF_BOX(box));
}

cudaError_t simulated_cudaGraphAddMemcpyNode1D(NEW_NODE, void *to, const void *from, size_t size,
                                               CopyKind kind) {
    return add(NEW_NODE_VALUES, OF_COPY(to, from, size, kind));
}

cudaError_t simulated_cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type) {
    return graphs_is_node(node) ? ANSWER(type, node->operation.type) : cudaErrorInvalidValue;
}

static Fill fill_of(const Operation *fill) {
    const Transfer *t = &fill->transfer;
    return (Fill){
        t->to,  t->to_pitch, fill->element, fill->element_size, t->width / fill->element_size,
        t->rows};
}

static Allocating allocation_of(const GraphMemory *memory) {
    return (Allocating){
        .poolProps = {.allocType = cudaMemAllocationTypePinned,
                      .location = {cudaMemLocationTypeDevice, .id = memory->device}},
        .bytesize = memory->size,
        .dptr = memory->address};
}

// clang-format off
#define ADDS(name, parameter, any) OWN_CALL_IS(name, (NEW_NODE, parameter), add(NEW_NODE_VALUES, any))

ADDS(cudaGraphAddChildGraphNode, cudaGraph_t child, ANY(Graph, .graph.graph = child))
ADDS(cudaGraphAddEventRecordNode, cudaEvent_t event, ANY(EventRecord, .eventRecord.event = event))
ADDS(cudaGraphAddEventWaitNode, cudaEvent_t event, ANY(WaitEvent, .eventWait.event = event))
ADDS(cudaGraphAddMemFreeNode, void *address, ANY(MemFree, .free.dptr = address))
OWN_CALL_IS(cudaGraphAddMemAllocNode, (NEW_NODE, Allocating *given),
            given ? add_allocation(NEW_NODE_VALUES, &given->poolProps, given->bytesize, &given->dptr)
                  : cudaErrorInvalidValue)

// Defines the call that changes a node of a graph, and the one that changes it in an instance.
#define CHANGES(name, any, ...) \
    OWN_CALL_IS(cudaGraph##name, (cudaGraphNode_t node, __VA_ARGS__), graphs_change_any(node, any)) \
    OWN_CALL_IS(cudaGraphExec##name, (cudaGraphExec_t instance, cudaGraphNode_t node, __VA_ARGS__), \
                graphs_change_any_in(instance, node, any))

CHANGES(HostNodeSetParams, OF_CALL(call), const HostCall *call)
CHANGES(MemsetNodeSetParams, OF_FILL(fill), const Fill *fill)
CHANGES(MemcpyNodeSetParams, OF_BOX(box), const Box *box)
CHANGES(MemcpyNodeSetParams1D, OF_COPY(to, from, size, kind),
        void *to, const void *from, size_t size, CopyKind kind)
CHANGES(EventRecordNodeSetEvent, ANY(EventRecord, .eventRecord.event = event), cudaEvent_t event)
CHANGES(EventWaitNodeSetEvent, ANY(WaitEvent, .eventWait.event = event), cudaEvent_t event)
OWN_CALL_IS(cudaGraphExecChildGraphNodeSetParams,
            (cudaGraphExec_t instance, cudaGraphNode_t node, cudaGraph_t child),
            graphs_change_any_in(instance, node, ANY(Graph, .graph.graph = child)))

#define TELLS(name, kind, parameter, answer, value) \
    OWN_CALL_IS(name, (cudaGraphNode_t node, parameter), \
                is_kind(node, cudaGraphNodeType##kind) ? ANSWER(answer, value) : cudaErrorInvalidValue)

TELLS(cudaGraphKernelNodeGetParams, Kernel, KernelNode *told, told, kernel_of(node))
TELLS(cudaGraphHostNodeGetParams, Host, HostCall *told, told,
      ((HostCall){node->operation.function, node->operation.data}))
TELLS(cudaGraphMemsetNodeGetParams, Memset, Fill *told, told, fill_of(&node->operation))
TELLS(cudaGraphMemcpyNodeGetParams, Memcpy, Box *told, told, box_of(&node->operation))
TELLS(cudaGraphChildGraphNodeGetGraph, Graph, cudaGraph_t *told, told, node->operation.bodies[0])
TELLS(cudaGraphEventRecordNodeGetEvent, EventRecord, cudaEvent_t *told, told, node->operation.event)
TELLS(cudaGraphEventWaitNodeGetEvent, WaitEvent, cudaEvent_t *told, told, node->operation.event)
TELLS(cudaGraphMemAllocNodeGetParams, MemAlloc, Allocating *told, told,
      allocation_of(node->operation.memory))
TELLS(cudaGraphMemFreeNodeGetParams, MemFree, void *told, (void **)told,
      node->operation.memory->address)
// clang-format on

// ---- Switching a node off

// NULL unless it is a kernel, a copy or a fill.
static cudaGraphNode_t switchable(cudaGraphExec_t instance, cudaGraphNode_t node) {
    node = node_in(instance, node);
    return node && node->operation.type <= cudaGraphNodeTypeMemset ? node : NULL;
}

OWN_CALL(cudaGraphNodeSetEnabled, (cudaGraphExec_t instance, cudaGraphNode_t node, unsigned on),
         (instance, node, on)) {
    node = switchable(instance, node);
    if (node)
        node->is_disabled = !on;
    return node ? cudaSuccess : cudaErrorInvalidValue;
}

OWN_CALL(cudaGraphNodeGetEnabled, (cudaGraphExec_t instance, cudaGraphNode_t node, unsigned *on),
         (instance, node, on)) {
    node = switchable(instance, node);
    return node ? ANSWER(on, !node->is_disabled) : cudaErrorInvalidValue;
}
