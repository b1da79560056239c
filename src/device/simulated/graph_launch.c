// Instances of graphs: making, updating and running them.
#include "common/base/interrupt.h"
#include "device/runtime/host.h"
#include "device/simulated/graphs.h"
#include "device/simulated/own_calls.h"
#include "device/simulated/pools.h"

#include <stdlib.h>

// ---- Instances

static bool is_pageable(const void *pointer) {
    return !sim_find(simulated.sim, (uintptr_t)pointer);
}

// The device runs a conditional node's bodies without the host.
static bool bodies_need_host(cudaGraph_t graph, bool is_conditional) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Operation *own = &graph->nodes.at[i]->operation;
        bool copies_pageable = own->type == cudaGraphNodeTypeMemcpy &&
                               (is_pageable(own->transfer.to) || is_pageable(own->transfer.from));
        if (is_conditional && (own->function || own->event || own->memory || copies_pageable))
            return true;
        for (unsigned b = 0; b < own->body_count; b++)
            if (bodies_need_host(own->bodies[b], is_conditional || own->condition))
                return true;
    }
    return false;
}

static cudaError_t check_graph(cudaGraph_t graph) {
    if (simulated_capturing_into(graph))
        return simulated_claim(simulated_capturing_into(graph));
    for (size_t i = 0; i < simulated.graphs.count; i++)
        if (simulated.graphs.at[i]->source == graph && graphs_is_singular(graph))
            return simulated_refuse(cudaErrorNotSupported,
                                    "cannot make a second instance of a graph that allocates, "
                                    "frees or has conditions. Destroy the first");
    for (size_t i = 0; i < graph->conditions.count; i++)
        if (!graphs_holds(graph, &(Operation){.type = cudaGraphNodeTypeConditional,
                                              .condition = graph->conditions.at[i]}))
            return simulated_refuse(cudaErrorInvalidValue,
                                    "found a conditional handle that no node uses");
    if (bodies_need_host(graph, false))
        return simulated_refuse(cudaErrorInvalidValue,
                                "found a host function, an event, an allocation or a copy of "
                                "pageable memory in a conditional node's body");
    return cudaSuccess;
}

cudaError_t simulated_cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph,
                                           unsigned long long flags) {
    const unsigned long long known =
        cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUseNodePriority;
    if (flags & cudaGraphInstantiateFlagDeviceLaunch)
        call_unsupported("launching graphs from kernels");
    if (!instance || !graphs_find(graph) || flags & ~known)
        return cudaErrorInvalidValue;
    cudaError_t result = check_graph(graph);
    if (result)
        return result;
    cudaGraph_t copy = graphs_copy(graph);
    if (!copy)
        return simulated_refuse(cudaErrorInvalidValue, "found a cycle in the graph's edges");
    copy->source = graph;
    copy->flags = flags;
    *instance = (cudaGraphExec_t)copy;
    return cudaSuccess;
}

OWN_CALL(cudaGraphInstantiateWithParams,
         (cudaGraphExec_t * instance, cudaGraph_t graph, cudaGraphInstantiateParams *how),
         (instance, graph, how)) {
    if (!how)
        return cudaErrorInvalidValue;
    cudaError_t result = simulated_cudaGraphInstantiate(
        instance, graph, how->flags & ~(unsigned long long)cudaGraphInstantiateFlagUpload);
    how->errNode_out = NULL;
    how->result_out = result ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return result;
}

OWN_CALL_IS(cudaGraphExecGetFlags, (cudaGraphExec_t instance, unsigned long long *flags),
            graphs_find(instance) ? ANSWER(flags, graphs_find(instance)->flags)
                                  : cudaErrorInvalidValue)

// It only makes the first launch quicker.
OWN_CALL_IS(cudaGraphUpload, (cudaGraphExec_t instance, cudaStream_t stream),
            graphs_find(instance) ? simulated_check_stream(stream) : cudaErrorInvalidValue)

cudaError_t simulated_cudaGraphExecDestroy(cudaGraphExec_t instance) {
    return simulated_cudaGraphDestroy((cudaGraph_t)instance);
}

// ---- Updating an instance, whose shape is fixed

static bool is_on_host(const void *pointer) {
    const SimRegion *region = sim_find(simulated.sim, (uintptr_t)pointer);
    return !region || region->kind == SIM_REGION_PINNED || region->kind == SIM_REGION_BORROWED;
}

// Whether the nodes at each place have as many edges in, and as many out.
static bool have_one_shape(cudaGraph_t old, cudaGraph_t next) {
    bool same = old->nodes.count == next->nodes.count;
    long *more_out = mem_alloc((old->nodes.count + 1) * sizeof *more_out);
    for (size_t i = 0; same && i < old->nodes.count; i++) {
        const NodeList *was = &old->nodes.at[i]->after, *is = &next->nodes.at[i]->after;
        same = was->count == is->count;
        for (size_t a = 0; same && a < was->count; a++)
            more_out[is->at[a]->index]++, more_out[was->at[a]->index]--;
    }
    for (size_t i = 0; same && i < old->nodes.count; i++)
        same = !more_out[i];
    free(more_out);
    return same;
}

// Both have their nodes in order.
static enum cudaGraphExecUpdateResult compare(cudaGraph_t old, cudaGraph_t next) {
    if (!have_one_shape(old, next))
        return cudaGraphExecUpdateErrorTopologyChanged;
    enum cudaGraphExecUpdateResult result = cudaGraphExecUpdateSuccess;
    for (size_t i = 0; i < old->nodes.count && !result; i++)
        result = graphs_compare(&old->nodes.at[i]->operation, &next->nodes.at[i]->operation);
    return result;
}

enum cudaGraphExecUpdateResult graphs_compare(const Operation *old, const Operation *next) {
    const Transfer *was = &old->transfer, *is = &next->transfer;
    if (old->type != next->type)
        return cudaGraphExecUpdateErrorNodeTypeChanged;
    if (old->body_count != next->body_count)
        return cudaGraphExecUpdateErrorTopologyChanged;
    if (was->rows != is->rows || is_on_host(was->to) != is_on_host(is->to) ||
        is_on_host(was->from) != is_on_host(is->from))
        return cudaGraphExecUpdateErrorParametersChanged;
    enum cudaGraphExecUpdateResult result = cudaGraphExecUpdateSuccess;
    for (unsigned b = 0; b < old->body_count && !result; b++) {
        cudaGraph_t ordered = graphs_copy(next->bodies[b]);
        result = compare(old->bodies[b], ordered);
        simulated_cudaGraphDestroy(ordered);
    }
    return result;
}

cudaError_t simulated_cudaGraphExecUpdate(cudaGraphExec_t handle, cudaGraph_t graph,
                                          cudaGraphExecUpdateResultInfo *info) {
    cudaGraph_t instance = graphs_find(handle);
    cudaGraph_t ordered = instance && info && graphs_find(graph) ? graphs_copy(graph) : NULL;
    if (!ordered)
        return cudaErrorInvalidValue;
    *info = (cudaGraphExecUpdateResultInfo){.result = compare(instance, ordered)};
    for (size_t i = 0; !info->result && i < instance->nodes.count; i++)
        graphs_set_operation(instance->nodes.at[i], &ordered->nodes.at[i]->operation);
    simulated_cudaGraphDestroy(ordered);
    return info->result ? cudaErrorGraphExecUpdateFailure : cudaSuccess;
}

// ---- Conditions, which kernels set and conditional nodes test

typedef struct {
    unsigned value, initial;
    bool resets; // at each launch of its graph
} Condition;

static VEC(Condition) conditions; // a handle counts them from 1

OWN_CALL(cudaGraphConditionalHandleCreate,
         (cudaGraphConditionalHandle * handle, cudaGraph_t graph, unsigned initial, unsigned flags),
         (handle, graph, initial, flags)) {
    if (!handle || !graphs_find(graph) || flags > cudaGraphCondAssignDefault)
        return cudaErrorInvalidValue;
    VEC_PUSH(&conditions, (Condition){0, initial, flags});
    VEC_PUSH(&graph->conditions, conditions.count);
    return ANSWER(handle, conditions.count);
}

bool graphs_has_condition(cudaGraphConditionalHandle handle) {
    return handle - 1 < conditions.count;
}

void graphs_set_condition(cudaGraphConditionalHandle handle, unsigned value) {
    if (graphs_has_condition(handle))
        conditions.at[handle - 1].value = value;
}

static void reset_conditions(cudaGraph_t graph) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Operation *operation = &graph->nodes.at[i]->operation;
        if (operation->condition && conditions.at[operation->condition - 1].resets)
            graphs_set_condition(operation->condition,
                                 conditions.at[operation->condition - 1].initial);
        for (unsigned b = 0; b < operation->body_count; b++)
            reset_conditions(operation->bodies[b]);
    }
}

// ---- Launching. Each chain of nodes is a queue of its own, so that branches overlap, and may
// race.

typedef struct {
    Moment end;
    Queue *queue; // while no later node has carried it on
} NodeRun;

static Queue *queue_for(cudaGraphNode_t node, NodeRun *runs, const Queue *stream) {
    Moment start = {0};
    Queue *queue = NULL;
    moment_join(&start, &stream->tail);
    for (size_t a = 0; a < node->after.count; a++) {
        NodeRun *earlier = &runs[node->after.at[a]->index];
        moment_join(&start, &earlier->end);
        if (!queue) {
            queue = earlier->queue;
            earlier->queue = NULL;
        }
    }
    if (queue)
        order_mark(queue, &start);
    else
        order_open(queue = mem_alloc(sizeof *queue), QUEUE_BRANCH, stream->device, &start);
    moment_free(&start);
    return queue;
}

static cudaError_t run_nodes(cudaGraph_t graph, cudaStream_t stream, Queue *queue,
                             Failure **failure) {
    NodeRun *runs = mem_alloc((graph->nodes.count + 1) * sizeof *runs);
    cudaError_t result = cudaSuccess;
    for (size_t i = 0; !result && !*failure && i < graph->nodes.count; i++) {
        cudaGraphNode_t node = graph->nodes.at[i];
        Operation operation = node->operation;
        operation.launch.stream = operation.transfer.stream = stream;
        runs[i].queue = queue_for(node, runs, queue);
        result =
            node->is_disabled ? cudaSuccess : simulated_run(&operation, runs[i].queue, failure);
        moment_join(&runs[i].end, &runs[i].queue->tail);
    }
    for (NodeRun *run = runs; run < runs + graph->nodes.count; run++) {
        if (run->queue) {
            order_mark(queue, &run->end);
            order_close(run->queue);
        }
        free(run->queue);
        moment_free(&run->end);
    }
    free(runs);
    return result;
}

// Which body a conditional node runs now. One that it lacks means none.
static unsigned chosen_body(const Operation *operation) {
    unsigned value = conditions.at[operation->condition - 1].value;
    return operation->test == cudaGraphCondTypeSwitch ? value : !value;
}

cudaError_t graphs_run_bodies(const Operation *operation, Queue *queue, Failure **failure) {
    bool repeats = operation->condition && operation->test == cudaGraphCondTypeWhile;
    cudaError_t result = cudaSuccess;
    do {
        unsigned body = operation->condition ? chosen_body(operation) : 0;
        if (body >= operation->body_count)
            break;
        result = run_nodes(operation->bodies[body], operation->launch.stream, queue, failure);
        if (!*failure && interrupt_pending())
            *failure = failure_new(FAIL_INTERRUPTED, host_caller(),
                                   "interrupted while a graph was running");
    } while (repeats && !result && !*failure);
    return result;
}

// What the last launch allocated must have been freed, unless the instance sees to that itself.
static cudaError_t check_memory(cudaGraph_t instance) {
    if (instance->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch)
        return cudaSuccess;
    for (size_t i = 0; i < instance->nodes.count; i++) {
        const Operation *operation = &instance->nodes.at[i]->operation;
        if (operation->type != cudaGraphNodeTypeMemAlloc || !operation->memory->is_mapped)
            continue;
        Failure *failure = call_failure("would allocate memory that its last launch left unfreed");
        failure_note(failure, "Free it first, or instantiate the graph with "
                              "cudaGraphInstantiateFlagAutoFreeOnLaunch.");
        return call_mistake(cudaErrorInvalidValue, failure);
    }
    return cudaSuccess;
}

static cudaError_t run_graph(cudaGraph_t instance, cudaStream_t stream, Failure **failure) {
    Queue *queue = simulated_queue(stream);
    schedule_call(CALL_GRAPH);
    order_mark(queue, &instance->finished);
    reset_conditions(instance);
    cudaError_t result = run_nodes(instance, stream, queue, failure);
    moment_join(&instance->finished, &queue->tail);
    return result;
}

cudaError_t simulated_cudaGraphLaunch(cudaGraphExec_t handle, cudaStream_t stream) {
    cudaGraph_t instance = graphs_find(handle);
    Failure *failure = NULL;
    if (!instance)
        return cudaErrorInvalidValue;
    cudaError_t result = simulated_claim(stream);
    result = result ? result : check_memory(instance);
    result = result ? result : run_graph(instance, stream, &failure);
    if (failure)
        launch_raise(failure);
    return result;
}
