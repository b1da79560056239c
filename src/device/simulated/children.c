#include "device/simulated/children.h"

#include "device/clock/host_clock.h"
#include "device/runtime/host.h"
#include "device/runtime/names.h"

#include <math.h>
#include <stdlib.h>

enum {
    DEEPEST = 2048,    // every ancestor is a pending launch, and a GPU has room for so many
    MOST_QUEUES = 256, // for one launch from the host; further streams wait for their parent's
};

// These were fitted to an H200's times for bench/timing/launches, and serve for every card.
static const double START_MS = 0.006;  // from when a child's turn comes
static const double FINISH_MS = 0.003; // for a parent to learn that its children have ended
static const double EACH_MS = 0.00035; // the device takes launches no faster, however many ask

// All that comes of one launch from the host.
typedef struct {
    unsigned queues, depth;
    double taken_ms; // when the device can have taken every launch so far
    Failure *failure;
} Family;

static void run_in_turn(Family *family, const Child *first, Queue *queue);

static void free_children(Children *children) {
    for (size_t i = 0; i < children->count; i++)
        free(children->at[i].operation.launch.parameters);
    free(children->at);
}

static void delay(Queue *queue, double from_ms, double ms) {
    if (host_clock_is_estimated())
        queue->tail.ms = fmax(queue->tail.ms, from_ms) + ms;
}

// ---- The children that may overlap

typedef struct {
    Queue *own;      // the parent's
    double start_ms; // of that, before any child
    Ordered by_key;
    VEC(Queue *) opened;
    Moment *events;
} Streams;

static Queue *queue_for(Family *family, Streams *streams, StreamKey key) {
    Queue *queue = key == STREAM_FIRE_AND_FORGET ? NULL : ordered_get(&streams->by_key, key);
    if (queue || family->queues == MOST_QUEUES)
        return queue ? queue : streams->own;
    family->queues++;
    queue = mem_alloc(sizeof *queue);
    order_open(queue, QUEUE_CHILD, streams->own->device, &streams->own->tail);
    ordered_put(&streams->by_key, key, queue);
    VEC_PUSH(&streams->opened, queue);
    return queue;
}

// A child that is left without a queue follows the others in order, but not in time.
static void run_as_if_beside(Family *family, Streams *streams, const Child *child) {
    double *ms = &streams->own->tail.ms, others_end = *ms;
    *ms = streams->start_ms;
    run_in_turn(family, child, streams->own);
    *ms = fmax(*ms, others_end);
}

static void run_child(Family *family, Streams *streams, const Child *child) {
    Queue *queue = queue_for(family, streams, child->stream);
    if (child->operation.type == cudaGraphNodeTypeEventRecord)
        moment_join(&streams->events[child->event], &queue->tail);
    else if (child->operation.type == cudaGraphNodeTypeWaitEvent)
        order_mark(queue, &streams->events[child->event]);
    else if (queue == streams->own)
        run_as_if_beside(family, streams, child);
    else
        run_in_turn(family, child, queue);
}

static Failure *explain_depth(const RtLaunch *launch) {
    Failure *failure = failure_new(FAIL_LAUNCH_ERROR, launch_place(launch),
                                   "launches of %s are nested more than %s deep",
                                   launch_name(launch), names_count(DEEPEST));
    failure_note(failure,
                 "Check that the recursion has a case that ends it. A long chain belongs "
                 "in cudaStreamTailLaunch, where each parent ends before its child starts.");
    return failure;
}

// Afterwards `queue` follows them all.
static void run_overlapping(Family *family, const Parent *parent, Queue *queue) {
    Streams streams = {queue, queue->tail.ms,
                       .events = mem_alloc((parent->events + 1) * sizeof(Moment))};
    if (++family->depth > DEEPEST)
        family->failure = explain_depth(parent->launch);
    for (size_t i = 0; i < parent->children.count && !family->failure; i++)
        if (parent->children.at[i].stream != STREAM_TAIL)
            run_child(family, &streams, &parent->children.at[i]);
    family->depth--;
    for (size_t i = 0; i < streams.opened.count; i++) {
        order_mark(queue, &streams.opened.at[i]->tail);
        order_close(streams.opened.at[i]);
        free(streams.opened.at[i]);
    }
    delay(queue, 0, FINISH_MS);
    for (size_t i = 0; i <= parent->events; i++)
        moment_free(&streams.events[i]);
    free(streams.events);
    free((void *)streams.opened.at);
    ordered_free(&streams.by_key);
}

// ---- Tail launches, which run one after another

// Runs all that the parent asked for but its tail launches, which go on top of `tails`.
static void finish_parent(Family *family, Parent *parent, Queue *queue, Children *tails) {
    if (!family->failure && parent->children.count)
        run_overlapping(family, parent, queue);
    for (size_t i = parent->children.count; i-- > 0;) {
        Child *child = &parent->children.at[i];
        if (child->stream == STREAM_TAIL) {
            VEC_PUSH(tails, *child);
            child->operation.launch.parameters = NULL;
        }
    }
    free_children(&parent->children);
}

static void run_one(Family *family, const Child *child, Queue *queue, Children *tails) {
    Parent parent = {0};
    delay(queue, family->taken_ms += EACH_MS, START_MS);
    if (child->operation.type == cudaGraphNodeTypeKernel)
        simulated_run_grid(&child->operation.launch, queue, &parent, &family->failure);
    else
        simulated_run_transfer(&child->operation, queue);
    finish_parent(family, &parent, queue, tails);
}

// A loop, since a chain of them may be of any length.
static void run_tails(Family *family, Children *tails, Queue *queue) {
    while (tails->count && !family->failure) {
        Child child = tails->at[--tails->count];
        run_one(family, &child, queue, tails);
        free(child.operation.launch.parameters);
    }
    free_children(tails);
}

static void run_in_turn(Family *family, const Child *first, Queue *queue) {
    Children tails = {0};
    run_one(family, first, queue, &tails);
    run_tails(family, &tails, queue);
}

// The host pays nothing for children, so they have a queue of their own even when they are in turn.
void simulated_run_kernel(const RtLaunch *launch, Queue *queue, Failure **failure) {
    Parent parent;
    simulated_run_grid(launch, queue, &parent, failure);
    if (!parent.children.count)
        return;
    Family family = {.taken_ms = queue->tail.ms, .failure = *failure};
    Children tails = {0};
    Queue own;
    order_open(&own, QUEUE_CHILD, queue->device, &queue->tail);
    finish_parent(&family, &parent, &own, &tails);
    run_tails(&family, &tails, &own);
    order_mark(queue, &own.tail);
    order_close(&own);
    *failure = family.failure;
}
