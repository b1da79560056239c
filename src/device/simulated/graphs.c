#include "device/simulated/graphs.h"

#include "device/simulated/pools.h"

#include <stdlib.h>

cudaGraph_t graphs_find(const void *handle) {
    for (size_t i = simulated.graphs.count; i-- > 0;)
        if (simulated.graphs.at[i] == handle)
            return simulated.graphs.at[i];
    return NULL;
}

bool graphs_list_has(const NodeList *list, cudaGraphNode_t node) {
    for (size_t i = list->count; i-- > 0;)
        if (list->at[i] == node)
            return true;
    return false;
}

bool graphs_is_node(cudaGraphNode_t node) {
    for (size_t i = simulated.graphs.count; i-- > 0;)
        if (graphs_list_has(&simulated.graphs.at[i]->nodes, node))
            return true;
    return false;
}

bool graphs_has_all(cudaGraph_t graph, const cudaGraphNode_t *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!nodes || !graphs_list_has(&graph->nodes, nodes[i]))
            return false;
    return true;
}

bool graphs_holds(cudaGraph_t graph, const Operation *like) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Operation *own = &graph->nodes.at[i]->operation;
        if (own->type == like->type && (!like->memory || own->memory == like->memory) &&
            (!like->condition || own->condition == like->condition))
            return true;
        for (unsigned b = 0; b < own->body_count; b++)
            if (graphs_holds(own->bodies[b], like))
                return true;
    }
    return false;
}

bool graphs_uses_memory(cudaGraph_t graph) {
    return graphs_holds(graph, &(Operation){.type = cudaGraphNodeTypeMemAlloc}) ||
           graphs_holds(graph, &(Operation){.type = cudaGraphNodeTypeMemFree});
}

bool graphs_is_singular(cudaGraph_t graph) {
    return graphs_uses_memory(graph) ||
           graphs_holds(graph, &(Operation){.type = cudaGraphNodeTypeConditional});
}

bool graphs_may_free(cudaGraph_t graph, GraphMemory *memory) {
    Operation allocating = {.type = cudaGraphNodeTypeMemAlloc, .memory = memory};
    Operation freeing = {.type = cudaGraphNodeTypeMemFree, .memory = memory};
    for (size_t i = 0; i < simulated.graphs.count; i++) {
        cudaGraph_t other = simulated.graphs.at[i];
        if (graphs_holds(other, &freeing) && (other == graph || graphs_holds(other, &allocating)))
            return false;
    }
    return true;
}

// ---- Nodes

static void destroy(cudaGraph_t graph);

static void free_operation(const Operation *operation) {
    free(operation->launch.parameters);
    for (unsigned i = 0; i < operation->body_count; i++)
        destroy(operation->bodies[i]);
    free((void *)operation->bodies);
    if (operation->memory)
        graph_memory_release(operation->memory);
}

// The texts and arguments of a launch's site belong to its cell, which a graph may outlive.
static void keep_launch(RtLaunch *launch) {
    size_t size = launch->kernel->parameter_bytes;
    modules_keep(launch->kernel->module);
    launch->parameters = memcpy(mem_alloc(size + 1), launch->parameters, size);
    launch->site = (WbSite){0};
    launch->arguments = NULL;
    launch->argument_count = 0;
    launch->config = NULL;
    launch->label = NULL;
}

// A body that is missing starts empty. So does one with a cycle, which graphs_copy refuses first.
static cudaGraph_t *copy_bodies(const Operation *operation) {
    cudaGraph_t *bodies = (cudaGraph_t *)mem_alloc(operation->body_count * sizeof(cudaGraph_t));
    for (unsigned i = 0; i < operation->body_count; i++) {
        if (!operation->bodies || !(bodies[i] = graphs_copy(operation->bodies[i])))
            simulated_cudaGraphCreate(&bodies[i], 0);
        bodies[i]->is_body = true;
    }
    return bodies;
}

void graphs_set_operation(cudaGraphNode_t node, const Operation *operation) {
    Operation old = node->operation;
    node->operation = *operation;
    if (operation->type == cudaGraphNodeTypeKernel)
        keep_launch(&node->operation.launch);
    if (operation->body_count)
        node->operation.bodies = copy_bodies(operation);
    if (operation->memory)
        graph_memory_hold(operation->memory);
    free_operation(&old);
}

void graphs_free_node(cudaGraphNode_t node) {
    free_operation(&node->operation);
    free((void *)node->after.at);
    free((void *)node->values);
    free(node->hints.at);
    free(node);
}

cudaGraphNode_t simulated_add_node(cudaGraph_t graph, const Operation *operation,
                                   const cudaGraphNode_t *after, size_t count) {
    cudaGraphNode_t node = mem_alloc(sizeof *node);
    node->graph = graph;
    node->index = graph->nodes.count;
    graphs_set_operation(node, operation);
    for (size_t i = 0; i < count; i++)
        if (!graphs_list_has(&node->after, after[i]))
            VEC_PUSH(&node->after, after[i]);
    VEC_PUSH(&graph->nodes, node);
    return node;
}

bool graphs_ends_in(cudaGraph_t graph, unsigned long long capture, const NodeList *last) {
    bool *followed = mem_alloc(graph->nodes.count + 1), ends = true;
    for (size_t i = 0; i < graph->nodes.count; i++)
        for (size_t a = 0; a < graph->nodes.at[i]->after.count; a++)
            followed[graph->nodes.at[i]->after.at[a]->index] = true;
    for (size_t i = 0; i < graph->nodes.count; i++)
        ends &= followed[i] || graph->nodes.at[i]->capture != capture ||
                graphs_list_has(last, graph->nodes.at[i]);
    free(followed);
    return ends;
}

// ---- Whole graphs

cudaError_t simulated_cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
    if (!graph || flags)
        return cudaErrorInvalidValue;
    *graph = mem_alloc(sizeof **graph);
    VEC_PUSH(&simulated.graphs, *graph);
    return cudaSuccess;
}

static void destroy(cudaGraph_t graph) {
    for (size_t i = simulated.graphs.count; i-- > 0;) {
        if (simulated.graphs.at[i]->source == graph)
            simulated.graphs.at[i]->source = NULL;
        if (simulated.graphs.at[i] == graph)
            VEC_REMOVE(&simulated.graphs, i);
    }
    for (size_t i = 0; i < graph->nodes.count; i++)
        graphs_free_node(graph->nodes.at[i]);
    free((void *)graph->nodes.at);
    free(graph->conditions.at);
    moment_free(&graph->finished);
    free(graph);
}

cudaError_t simulated_cudaGraphDestroy(cudaGraph_t graph) {
    if (!graphs_find(graph) || graph->is_body)
        return cudaErrorInvalidValue;
    destroy(graph);
    return cudaSuccess;
}

// ---- Copies

static bool has_whole_bodies(cudaGraphNode_t copy, cudaGraphNode_t node) {
    for (unsigned i = 0; i < node->operation.body_count; i++)
        if (copy->operation.bodies[i]->nodes.count != node->operation.bodies[i]->nodes.count)
            return false;
    return true;
}

// Copies `node` if all that it follows have their `copies` already.
static void copy_if_ready(cudaGraph_t graph, cudaGraphNode_t node, cudaGraphNode_t *copies) {
    for (size_t a = 0; a < node->after.count; a++)
        if (!copies[node->after.at[a]->index])
            return;
    cudaGraphNode_t copy = simulated_add_node(graph, &node->operation, NULL, 0);
    for (size_t a = 0; a < node->after.count; a++)
        VEC_PUSH(&copy->after, copies[node->after.at[a]->index]);
    copy->source = node;
    copies[node->index] = copy;
}

cudaGraph_t graphs_copy(cudaGraph_t graph) {
    cudaGraph_t copy = NULL;
    simulated_cudaGraphCreate(&copy, 0);
    size_t count = graph->nodes.count, before = 0;
    cudaGraphNode_t *copies = (cudaGraphNode_t *)mem_alloc((count + 1) * sizeof(cudaGraphNode_t));
    do {
        before = copy->nodes.count;
        for (size_t i = 0; i < count; i++)
            if (!copies[i])
                copy_if_ready(copy, graph->nodes.at[i], copies);
    } while (copy->nodes.count > before);
    bool is_whole = true;
    for (size_t i = 0; i < count; i++)
        is_whole = is_whole && copies[i] && has_whole_bodies(copies[i], graph->nodes.at[i]);
    free((void *)copies);
    if (is_whole)
        return copy;
    destroy(copy);
    return NULL;
}

cudaGraphNode_t graphs_copy_of(cudaGraph_t copy, cudaGraphNode_t source) {
    cudaGraphNode_t found = NULL;
    for (size_t i = 0; i < copy->nodes.count && !found; i++) {
        cudaGraphNode_t node = copy->nodes.at[i];
        found = source && node->source == source ? node : NULL;
        for (unsigned b = 0; b < node->operation.body_count && !found; b++)
            found = graphs_copy_of(node->operation.bodies[b], source);
    }
    return found;
}

cudaError_t simulated_cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph) {
    if (!clone || !graphs_find(graph))
        return cudaErrorInvalidValue;
    if (graphs_is_singular(graph))
        return cudaErrorNotSupported;
    *clone = graphs_copy(graph);
    return *clone ? cudaSuccess : cudaErrorInvalidValue;
}
