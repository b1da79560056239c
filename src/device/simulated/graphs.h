// Simulated graphs: graphs.c makes and copies them, graph_nodes.c and graph_edges.c edit them, and
// graph_launch.c runs them. An instance is a copy whose nodes are in an order that respects its
// edges.
#pragma once

#include "device/simulated/parts.h"

// Settings that only tune speed, kept so that they can be read back (tuning.c).
typedef struct {
    cudaLaunchAttributeID id;
    cudaLaunchAttributeValue value;
} Hint;
typedef VEC(Hint) Hints;

struct CUgraphNode_st {
    Operation operation; // it owns a launch's parameters, and any bodies
    cudaGraph_t graph;
    size_t index;               // in its graph
    NodeList after;             // the nodes that it must follow
    cudaGraphNode_t source;     // in a copy: the node that this was copied from
    unsigned long long capture; // the id of that which added it, and must lead on from it; or 0
    bool is_disabled;
    void **values; // for cudaGraphKernelNodeGetParams: where each parameter is
    Hints hints;
};

struct CUgraph_st {
    NodeList nodes;
    bool is_body;                               // of a node, which destroys it
    VEC(cudaGraphConditionalHandle) conditions; // that were made for it
    cudaGraph_t source;                         // of an instance, for as long as that lasts
    unsigned long long flags;                   // of an instance
    Moment finished; // likewise: the end of its latest launch, which the next must follow
};

cudaGraph_t graphs_find(const void *handle); // NULL unless it is a live graph or instance
bool graphs_is_node(cudaGraphNode_t node);
bool graphs_list_has(const NodeList *list, cudaGraphNode_t node);
bool graphs_has_all(cudaGraph_t graph, const cudaGraphNode_t *nodes, size_t count);

// Whether it or a body in it has a node of that type, with the same memory or condition if given.
bool graphs_holds(cudaGraph_t graph, const Operation *like);
bool graphs_uses_memory(cudaGraph_t graph); // it has a node that allocates or frees

// CUDA will not clone such a graph, nor nest it, nor keep two instances of it.
bool graphs_is_singular(cudaGraph_t graph);

// An allocation is freed once in a graph, and if that is the one that makes it, in no other.
bool graphs_may_free(cudaGraph_t graph, GraphMemory *memory);

// Whether every node that the capture added is one of `last`, or has another that follows it.
bool graphs_ends_in(cudaGraph_t graph, unsigned long long capture, const NodeList *last);

void graphs_set_operation(cudaGraphNode_t node, const Operation *operation); // copies what it owns
void graphs_free_node(cudaGraphNode_t node);
cudaGraph_t graphs_copy(cudaGraph_t graph); // NULL if its edges form a cycle

// The node that was made from `source`, in the copy or one of its bodies; or NULL.
cudaGraphNode_t graphs_copy_of(cudaGraph_t copy, cudaGraphNode_t source);

// ---- graph_nodes.c: cudaGraphAddNode and its like, for all but kernels

__typeof__(cudaGraphAddNode) graphs_add_any;
__typeof__(cudaGraphNodeSetParams) graphs_change_any;
__typeof__(cudaGraphExecNodeSetParams) graphs_change_any_in;

// ---- captures.c

__typeof__(cudaStreamBeginCaptureToGraph) graphs_capture_into;

// ---- graph_launch.c

// Why an instance's node that does `old` cannot be made to do `next`, or success.
enum cudaGraphExecUpdateResult graphs_compare(const Operation *old, const Operation *next);

bool graphs_has_condition(cudaGraphConditionalHandle handle);
void graphs_set_condition(cudaGraphConditionalHandle handle, unsigned value); // if there is one

// Runs a node that holds graphs: a child, an if, a while or a switch.
cudaError_t graphs_run_bodies(const Operation *operation, Queue *queue, Failure **failure);
