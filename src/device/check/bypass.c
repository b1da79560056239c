// A barrier opens once every thread has either come to it or ended. A thread may end by an early
// `return`, but it may not skip the barrier by an `if` or a loop. Both can compile to the same
// jump, so a missing thread is excused if the last branch that it met leads to a written `return`.
#include "device/check/bypass.h"

#include "common/base/lex.h"
#include "device/check/words.h"

#include <stdlib.h>

typedef struct {
    const SimSite *site; // NULL before a thread's first branch
    const SimStack *callers;
} Point;

// A branch, and the threads that have met it since the block's last barrier.
typedef struct {
    const SimSite *site;
    uint32_t lanes[SIM_MAX_BLOCK_THREADS / SIM_WARP_SIZE];
} Fork;

typedef struct {
    VEC(Fork) forks;
    Point last_branch[]; // of each thread
} BlockState;

typedef struct {
    const CheckLaunch *call;
    VEC(const SimSite *) excused; // branches
    Failure *failure;
    uint64_t block; // of the thread that the failure names
    unsigned thread;
} Bypass;

static bool strict;

static void *on_block_start(void *self, const SimBlock *block) {
    (void)self;
    return mem_alloc(sizeof(BlockState) + block->threads * sizeof(Point));
}

static void on_block_end(void *self, const SimBlock *block, void *state) {
    (void)self, (void)block;
    free(((BlockState *)state)->forks.at);
    free(state);
}

static Fork *fork_at(BlockState *state, const SimSite *site) {
    for (size_t i = state->forks.count; i--;)
        if (state->forks.at[i].site == site)
            return &state->forks.at[i];
    VEC_PUSH(&state->forks, (Fork){.site = site});
    return &state->forks.at[state->forks.count - 1];
}

static void on_branch(void *self, const SimEvent *event, uint32_t taken) {
    (void)self, (void)taken;
    BlockState *state = event->state;
    fork_at(state, event->site)->lanes[event->warp] |= event->lanes;
    FOR_EACH_LANE(lane, event->lanes)
    state->last_branch[event->warp * SIM_WARP_SIZE + lane] = (Point){event->site, event->callers};
}

static bool is_where_they_parted(const SimEvent *event, const uint32_t *arrived, Point branch) {
    const Fork *fork = fork_at(event->state, branch.site);
    for (unsigned warp = 0; warp * SIM_WARP_SIZE < event->block->threads; warp++)
        if (fork->lanes[warp] & arrived[warp])
            return true;
    return false;
}

static Place place_in_kernel(const CheckLaunch *call, Point point) {
    for (const SimStack *stack = point.callers; stack; stack = stack->caller)
        point.site = stack->site;
    const SimLocation *location = point.site->location;
    while (location->inlined_at)
        location = location->inlined_at;
    return (Place){source_find(call->sources, location->file), location->line, 0};
}

// ---- Finding the `return`

enum { MAX_MACRO_DEPTH = 3 };

typedef struct {
    Arena arena;
    VEC(const Token *) macros; // the name in each #define; the rest of its tokens follow
} Reader;

static void read_macros(Reader *reader, const SourceMap *sources) {
    for (size_t i = 0; i < sources->count; i++)
        for (const Token *token = lex(&reader->arena, sources->sources[i].text, true).first;
             token->kind != TOKEN_END; token++) {
            if (token->kind != TOKEN_DIRECTIVE)
                continue;
            const Token *word = lex_directive(&reader->arena, token).first;
            if (token_is(word, "define") && word[1].kind == TOKEN_NAME)
                VEC_PUSH(&reader->macros, word + 1);
        }
}

// The word itself, or a macro such as `#define GUARD(i, n) if ((i) >= (n)) return`.
static bool is_return(const Reader *reader, const Token *token, int depth) {
    if (token_is(token, "return"))
        return true;
    for (size_t i = 0; i < reader->macros.count && depth < MAX_MACRO_DEPTH; i++) {
        const Token *name = reader->macros.at[i];
        if (!token_same(name, token))
            continue;
        for (const Token *part = name + 1; part->kind != TOKEN_END; part++)
            if (is_return(reader, part, depth + 1))
                return true;
    }
    return false;
}

// The } that closes the block in which `token` stands.
static const Token *end_of_block(const Token *token) {
    while (token->kind != TOKEN_END && (!token_is(token, "}") || token_is(token + 1, "else")))
        token = token_skip(token);
    return token;
}

// Whether there is one from that line to the `last`, or if that is 0, to the end of the block.
static bool has_return(const SourceMap *sources, Place from, int last) {
    Reader reader = {0};
    read_macros(&reader, sources);
    const Token *token = lex(&reader.arena, from.source->text, true).first;
    while (token->kind != TOKEN_END && token->line < from.line)
        token++;
    if (!last)
        last = end_of_block(token)->line;
    bool found = false;
    for (; !found && token->kind != TOKEN_END && token->line <= last; token++)
        found = is_return(&reader, token, 0);
    free((void *)reader.macros.at);
    arena_free(&reader.arena);
    return found;
}

// ---- Judging

// A `return` counts only in the function that has the barrier. In a loop it may stand below the
// barrier, but then the threads that arrived have come past it too.
static bool leads_to_return(const CheckLaunch *call, const SimEvent *event, const uint32_t *arrived,
                            Point branch) {
    Place from = place_in_kernel(call, branch),
          to = place_in_kernel(call, (Point){event->site, event->callers});
    if (source_same_line(from, to)) { // both may be in a function that is called there
        from = words_place(call->sources, branch.site, branch.callers);
        to = words_place(call->sources, event->site, event->callers);
    }
    if (!from.source || !to.source) // a library's own business
        return true;
    if (from.line > to.line && is_where_they_parted(event, arrived, branch))
        to.line = 0;
    return has_return(call->sources, from, to.line);
}

static bool is_excused(Bypass *bypass, const SimEvent *event, const uint32_t *arrived,
                       unsigned thread) {
    Point branch = ((const BlockState *)event->state)->last_branch[thread];
    for (size_t i = 0; i < bypass->excused.count; i++)
        if (bypass->excused.at[i] == branch.site)
            return true;
    if (branch.site && !leads_to_return(bypass->call, event, arrived, branch))
        return false;
    VEC_PUSH(&bypass->excused, branch.site);
    return true;
}

static Failure *explain(const CheckLaunch *call, const SimEvent *event, const uint32_t *arrived,
                        unsigned missing) {
    unsigned present = 0;
    for (unsigned warp = 0; warp * SIM_WARP_SIZE < event->block->threads; warp++)
        present += lane_count(arrived[warp]);
    const SimLaunch *launch = &call->launch;
    Failure *failure = failure_new(
        FAIL_BARRIER_DIVERGENCE, words_place(call->sources, event->site, event->callers),
        "only %u of the %u threads of block %s reached this barrier", present,
        event->block->threads,
        words_position(sim_coordinates(event->block->index, launch->grid), launch->grid).text);
    failure_note(failure, "Thread %s is one of those that went round it.",
                 words_position(sim_coordinates(missing, launch->block), launch->block).text);
    failure_note(failure,
                 "Why: a barrier may be inside an if or a loop only where all the threads of the "
                 "block decide alike. Otherwise CUDA promises nothing, and a GPU may hang.");
    failure_note(failure, "Fix: move it out of the if or loop, to where every thread passes.");
    words_finish(failure, call);
    return failure;
}

static void on_barrier(void *self, const SimEvent *event, const uint32_t *arrived) {
    Bypass *bypass = self;
    for (unsigned thread = 0; thread < event->block->threads && !bypass->failure; thread++)
        if (!(arrived[thread / SIM_WARP_SIZE] >> thread % SIM_WARP_SIZE & 1) &&
            !is_excused(bypass, event, arrived, thread)) {
            bypass->failure = explain(bypass->call, event, arrived, thread);
            bypass->block = event->block->index;
            bypass->thread = thread;
        }
    ((BlockState *)event->state)->forks.count = 0;
}

// Any other mistake comes first.
static void finish(void *self, CheckOutcome *outcome) {
    Bypass *bypass = self;
    if (bypass->failure && !outcome->fatal && !outcome->deferred.count)
        check_defer(outcome, bypass->failure, bypass->block, bypass->thread);
    else
        failure_free(bypass->failure);
    free((void *)bypass->excused.at);
    free(bypass);
}

static uint64_t next_block(void *self, uint64_t from) {
    const Bypass *bypass = self;
    return from < sim_volume(bypass->call->launch.grid) ? from : SIM_NO_BLOCK;
}

static bool enough(void *self) {
    return ((const Bypass *)self)->failure != NULL;
}

static void cell_begin(const json_t *options) {
    strict = json_is_true(json_object_get(options, "strict_barriers"));
}

bool bypass_is_strict(void) {
    return strict;
}

static bool start(const CheckLaunch *call, Observer *observer) {
    if (!strict || call->bounds_only)
        return false;
    Bypass *bypass = mem_alloc(sizeof *bypass);
    bypass->call = call;
    *observer = (Observer){.events = {.self = bypass,
                                      .on_block_start = on_block_start,
                                      .on_block_end = on_block_end,
                                      .on_barrier = on_barrier,
                                      .on_branch = on_branch},
                           .self = bypass,
                           .next_block = next_block,
                           .enough = enough,
                           .finish = finish};
    return true;
}

const ObserverKind bypass_kind = {.cell_begin = cell_begin, .start = start};
