// The shape of a graph: asking for it, changing it and drawing it.
#include "device/simulated/graphs.h"
#include "device/simulated/own_calls.h"

#include <stdio.h>
#include <stdlib.h>

// ---- Questions

// Fills the user's `*count` places from `list`, and pads with NULL. With no `nodes`, only counts.
static cudaError_t tell(const NodeList *list, cudaGraphNode_t *nodes, cudaGraphEdgeData *edges,
                        size_t *count) {
    if (!count)
        return cudaErrorInvalidValue;
    if (nodes && !*count)
        return simulated_refuse(cudaErrorInvalidValue,
                                "was given a count of 0. Set it to the length of the array first");
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = i < list->count ? list->at[i] : NULL;
    if (nodes && edges)
        memset(edges, 0, *count * sizeof *edges);
    if (!nodes || *count > list->count)
        *count = list->count;
    return cudaSuccess;
}

static cudaError_t tell_and_free(NodeList list, cudaGraphNode_t *nodes, cudaGraphEdgeData *edges,
                                 size_t *count) {
    cudaError_t result = tell(&list, nodes, edges, count);
    free((void *)list.at);
    return result;
}

// Those that follow `node` directly, or with NULL, those that follow none.
static NodeList followers(cudaGraph_t graph, cudaGraphNode_t node) {
    NodeList list = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const NodeList *after = &graph->nodes.at[i]->after;
        if (node ? graphs_list_has(after, node) : !after->count)
            VEC_PUSH(&list, graph->nodes.at[i]);
    }
    return list;
}

cudaError_t simulated_cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return graphs_find(graph) ? tell(&graph->nodes, nodes, NULL, count) : cudaErrorInvalidValue;
}

// clang-format off
OWN_CALL_IS(cudaGraphGetRootNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
            graphs_find(graph) ? tell_and_free(followers(graph, NULL), nodes, NULL, count)
                               : cudaErrorInvalidValue)
OWN_CALL_IS(cudaGraphNodeGetDependencies,
            (cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *edges, size_t *count),
            graphs_is_node(node) ? tell(&node->after, nodes, edges, count) : cudaErrorInvalidValue)
OWN_CALL_IS(cudaGraphNodeGetDependentNodes,
            (cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *edges, size_t *count),
            graphs_is_node(node) ? tell_and_free(followers(node->graph, node), nodes, edges, count)
                                 : cudaErrorInvalidValue)
// clang-format on

OWN_CALL(cudaGraphGetEdges,
         (cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, cudaGraphEdgeData *edges,
          size_t *count),
         (graph, from, to, edges, count)) {
    if (!graphs_find(graph) || !count || !from != !to)
        return cudaErrorInvalidValue;
    NodeList starts = {0}, ends = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        for (size_t a = 0; a < graph->nodes.at[i]->after.count; a++) {
            VEC_PUSH(&starts, graph->nodes.at[i]->after.at[a]);
            VEC_PUSH(&ends, graph->nodes.at[i]);
        }
    }
    size_t room = from ? *count : 0;
    tell_and_free(starts, room ? from : NULL, NULL, &room);
    return tell_and_free(ends, to, edges, count);
}

OWN_CALL(cudaGraphNodeFindInClone,
         (cudaGraphNode_t * found, cudaGraphNode_t original, cudaGraph_t clone),
         (found, original, clone)) {
    cudaGraphNode_t copy = graphs_find(clone) ? graphs_copy_of(clone, original) : NULL;
    return copy ? ANSWER(found, copy) : cudaErrorInvalidValue;
}

// ---- Changes

static bool are_nodes_of(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
                         size_t count) {
    return graphs_find(graph) && graphs_has_all(graph, from, count) &&
           graphs_has_all(graph, to, count);
}

cudaError_t simulated_cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                               const cudaGraphNode_t *to,
                                               const cudaGraphEdgeData *edges, size_t count) {
    (void)edges; // they can only let a node start sooner
    if (!are_nodes_of(graph, from, to, count))
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; i++) {
        if (from[i] == to[i] || graphs_list_has(&to[i]->after, from[i]))
            return cudaErrorInvalidValue;
        VEC_PUSH(&to[i]->after, from[i]);
    }
    return cudaSuccess;
}

static bool remove_from(NodeList *list, cudaGraphNode_t node) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i] == node) {
            VEC_REMOVE(list, i);
            return true;
        }
    }
    return false;
}

OWN_CALL(cudaGraphRemoveDependencies,
         (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
          const cudaGraphEdgeData *edges, size_t count),
         (graph, from, to, edges, count)) {
    (void)edges;
    if (!are_nodes_of(graph, from, to, count))
        return cudaErrorInvalidValue;
    if (graphs_uses_memory(graph))
        return cudaErrorNotSupported;
    for (size_t i = 0; i < count; i++)
        if (!remove_from(&to[i]->after, from[i]))
            return cudaErrorInvalidValue;
    return cudaSuccess;
}

OWN_CALL(cudaGraphDestroyNode, (cudaGraphNode_t node), (node)) {
    if (!graphs_is_node(node) || simulated_capturing_into(node->graph))
        return cudaErrorInvalidValue;
    if (graphs_uses_memory(node->graph))
        return cudaErrorNotSupported;
    NodeList *nodes = &node->graph->nodes;
    remove_from(nodes, node);
    for (size_t i = 0; i < nodes->count; i++) {
        nodes->at[i]->index = i;
        remove_from(&nodes->at[i]->after, node);
    }
    graphs_free_node(node);
    return cudaSuccess;
}

// ---- Drawing, in Graphviz's language

static const char *label_of(const Operation *operation) {
    switch (operation->type) {
    case cudaGraphNodeTypeKernel: return launch_name(&operation->launch);
    case cudaGraphNodeTypeMemcpy: return "copy";
    case cudaGraphNodeTypeMemset: return "fill";
    case cudaGraphNodeTypeHost: return "host function";
    case cudaGraphNodeTypeGraph: return "child graph";
    case cudaGraphNodeTypeWaitEvent: return "wait for an event";
    case cudaGraphNodeTypeEventRecord: return "record an event";
    case cudaGraphNodeTypeMemAlloc: return "allocate";
    case cudaGraphNodeTypeMemFree: return "free";
    case cudaGraphNodeTypeConditional: return "conditional";
    default: return "empty";
    }
}

// Its nodes are numbered from `*numbers` on.
static void draw(FILE *file, cudaGraph_t graph, size_t *numbers) {
    size_t first = *numbers;
    *numbers += graph->nodes.count;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        cudaGraphNode_t node = graph->nodes.at[i];
        fprintf(file, "n%zu [label=\"%s\"];\n", first + i, label_of(&node->operation));
        for (size_t a = 0; a < node->after.count; a++)
            fprintf(file, "n%zu -> n%zu;\n", first + node->after.at[a]->index, first + i);
        for (unsigned b = 0; b < node->operation.body_count; b++) {
            fprintf(file, "subgraph cluster_%zu_%u {\nlabel=\"body %u of node %zu\";\n", first + i,
                    b, b, first + i);
            draw(file, node->operation.bodies[b], numbers);
            fputs("}\n", file);
        }
    }
}

OWN_CALL(cudaGraphDebugDotPrint, (cudaGraph_t graph, const char *path, unsigned flags),
         (graph, path, flags)) {
    (void)flags; // they ask for more detail
    if (!graphs_find(graph) || !path)
        return cudaErrorInvalidValue;
    FILE *file = fopen(path, "we");
    if (!file)
        return cudaErrorOperatingSystem;
    fputs("digraph {\n", file);
    draw(file, graph, &(size_t){0});
    fputs("}\n", file);
    return fclose(file) ? cudaErrorOperatingSystem : cudaSuccess;
}
