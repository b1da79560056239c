// Hands events to a launch's observers.
#include "sim/machine.h"

// Calls `callback` of every observer that has one, with an event about `lanes` at `op`.
#define TELL(callback, warp, op, lanes, ...)                                                       \
    do {                                                                                           \
        const SimWatch *watch = launch_of(warp)->request->watch;                                   \
        SimEvent event = {&(warp)->block->info, NULL, (warp)->index, lanes, (op)->site,            \
                          (warp)->frame->stack};                                                   \
        for (size_t i = 0; i < watch->observer_count; i++) {                                       \
            const SimObserver *observer = &watch->observers[i];                                    \
            event.state = (warp)->block->states[i];                                                \
            if (observer->callback)                                                                \
                observer->callback(observer->self, __VA_ARGS__);                                   \
        }                                                                                          \
    } while (0)

void event_block_start(Block *block) {
    const SimWatch *watch = block->worker->launch->request->watch;
    for (size_t i = 0; block->observed && i < watch->observer_count; i++) {
        const SimObserver *observer = &watch->observers[i];
        block->states[i] = observer->on_block_start
                               ? observer->on_block_start(observer->self, &block->info)
                               : NULL;
    }
}

void event_block_end(Block *block) {
    if (!block->observed)
        return;
    const SimWatch *watch = block->worker->launch->request->watch;
    for (size_t i = 0; i < watch->observer_count; i++) {
        const SimObserver *observer = &watch->observers[i];
        if (observer->on_block_end)
            observer->on_block_end(observer->self, &block->info, block->states[i]);
    }
    block->observed = false;
    for (unsigned w = 0; w < block->warp_count; w++)
        block->warps[w].observed = false;
}

void event_access(Warp *warp, const Op *op, uint32_t lanes, const SimAccess *access) {
    TELL(on_access, warp, op, lanes, &event, access);
}

void event_barrier(Warp *warp, const Op *op, uint32_t lanes, const uint32_t *arrived) {
    TELL(on_barrier, warp, op, lanes, &event, arrived);
}

void event_warp_sync(Warp *warp, const Op *op, uint32_t lanes) {
    TELL(on_warp_sync, warp, op, lanes, &event, op->form->flags & F_WARP);
}

void event_fence(Warp *warp, const Op *op) {
    TELL(on_fence, warp, op, warp->lanes, &event);
}

void event_branch(Warp *warp, const Op *op, uint32_t taken) {
    TELL(on_branch, warp, op, warp->lanes, &event, taken);
}

void event_instruction(Warp *warp, const Op *op) {
    TELL(on_instruction, warp, op, warp->lanes, &event, warp->lanes);
}

// Equal stacks are one. Recursion is folded, so that there are never many.
const SimStack *event_stack(Launch *launch, const SimSite *call, const SimStack *callers) {
    for (const SimStack *earlier = callers; earlier; earlier = earlier->caller)
        if (earlier->site == call)
            return earlier;
    SimStack stack = {call, callers};
    void **slot = names_slot(&launch->stacks, &stack, sizeof stack);
    if (!*slot)
        *slot = arena_copy(&launch->arena, &stack, sizeof stack);
    return *slot;
}
