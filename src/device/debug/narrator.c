// Turns what the watched warp does into the entries of its story.
#include "device/debug/narrator.h"

#include "common/base/text.h"
#include "device/check/words.h"
#include "device/sim/lanes/floats.h"

#include <math.h>

enum { MOST_CALLS = 16 };

// What is worked out once for an instruction.
typedef struct {
    const Variable *stored_through;
    const char *deed;
    bool steers_loop, is_switch, has_gone_wrong;
} Memo;

static bool is_watched(const Narrator *narrator, const SimEvent *event) {
    return event->state && event->warp == narrator->story.warp && !narrator->story.cut;
}

static Memo *memo_of(Narrator *narrator, const Op *op, Place place) {
    void **slot = site_map_slot(&narrator->memos, op->site);
    if (*slot)
        return *slot;
    Memo *memo = *slot = arena_alloc(&narrator->arena, sizeof *memo);
    static const char *const jumps[] = {"return", "continue"};
    for (size_t i = 0; op->form->code == OP_BRA && i < COUNT_OF(jumps); i++)
        memo->deed = words_line_has(place, jumps[i]) ? jumps[i] : memo->deed;
    memo->steers_loop = op->form->code == OP_BRA && !words_line_has(place, "if") &&
                        (words_line_has(place, "for") || words_line_has(place, "while"));
    memo->is_switch = op->form->code == OP_BRA && words_line_has(place, "switch");
    return memo;
}

// Finds the user's innermost call, and starts an entry at its line. False if there is none.
static bool begin(Narrator *narrator, const Op *op, uint32_t lanes, Activation *call,
                  Entry *entry) {
    const Follower *follower = &narrator->follower;
    Activation calls[MOST_CALLS];
    Path path = {.op = op, .frame = follower->warp->frame, .lanes = lanes};
    size_t count = follow_calls(follower, path, calls, MOST_CALLS);
    if (!count)
        return false;
    *call = *calls;
    *entry = (Entry){.place = call->place, .depth = (unsigned)count - 1, .lanes = lanes};
    return true;
}

static void add_deed(Narrator *narrator, Entry *entry, const char *deed) {
    entry->kind = ENTRY_DEED;
    entry->label = phrase("%s", deed);
    rounds_add(narrator, entry);
}

// Only an instruction's first mistake keeps its round, since a NaN tends to come round again.
static void note_mistake(Narrator *narrator, const Op *op, Place place) {
    Memo *memo = memo_of(narrator, op, place);
    if (!memo->has_gone_wrong)
        rounds_keep_current(narrator);
    memo->has_gone_wrong = true;
}

static bool has_nan(const Entry *entry) {
    Type number = type_element(entry->type->number);
    FOR_EACH_LANE(lane, type_is_float(number) ? entry->lanes : 0)
        if (isnan(float_value(number, entry->bits[lane])))
            return true;
    return false;
}

// A pointer is shown as an index, in a row for each array that the lanes point into.
static void add_values(Narrator *narrator, const Entry *entry, const Activation *call) {
    if (has_nan(entry))
        note_mistake(narrator, narrator->op, entry->place);
    for (uint32_t left = entry->lanes; left;) {
        Entry part = *entry;
        part.lanes = left;
        if (part.type->kind == DATA_POINTER)
            story_describe_pointer(&part, call);
        rounds_add(narrator, &part);
        left &= ~part.lanes;
    }
}

static void add_stores(Narrator *narrator, Entry *entry, const Activation *call, const Op *op) {
    const Variable **guess = &memo_of(narrator, op, call->place)->stored_through;
    size_t bytes =
        type_bits(op->form->type) / 8 * (size_t)(op->form->code == OP_ST ? op->form->elements : 1);
    entry->kind = ENTRY_STORE;
    for (size_t at = 0; at < bytes;
         at += entry->piece_size ? entry->piece_size : entry->type->size) {
        Entry *last = rounds_last_part(rounds_current(narrator));
        Phrase variable = story_describe_store(entry, call, op, at, last, guess);
        if (story_continues(last, entry))
            *last = *entry;
        else if (*variable.text && narrator->wants(variable.text))
            add_values(narrator, entry, call);
    }
}

// What is shuffled is shown if it is a variable of that line's.
static void find_offered(Entry *entry, const Activation *call, const Op *op) {
    Variables variables = follow_visible(call);
    Arena arena = {0};
    for (size_t i = 0; i < variables.count; i++) {
        Value value = value_of_variable(call, variables.at[i], &arena);
        bool same = value.type->kind == DATA_NUMBER && value.lanes == entry->lanes;
        FOR_EACH_LANE(lane, same ? value.lanes : 0)
            same &= (uint32_t)value_bits(&value, lane) ==
                    (uint32_t)operand_read(call->follower->warp, op->in[0], lane);
        if (!same || entry->type || !symbols_line_has(call->place, variables.at[i]->name, ","))
            continue;
        entry->label = phrase("%s", variables.at[i]->name);
        entry->type = value.type;
        FOR_EACH_LANE(lane, value.lanes)
            entry->bits[lane] = value_bits(&value, lane);
    }
    arena_free(&arena);
    free((void *)variables.at);
}

// A 64-bit value takes two shuffles, which are one to the user.
static void add_shuffle(Narrator *narrator, Entry *entry, const Activation *call, const Op *op) {
    const Warp *warp = call->follower->warp;
    entry->kind = ENTRY_SHUFFLE;
    FOR_EACH_LANE(lane, entry->lanes) {
        int source =
            shuffle_source(op->form->mode, (int)lane, (uint32_t)operand_read(warp, op->in[1], lane),
                           (uint32_t)operand_read(warp, op->in[2], lane));
        entry->sources[lane] = (uint8_t)(source < 0 ? lane : (unsigned)source);
    }
    const Entry *last = rounds_last_part(rounds_current(narrator));
    if (last && last->kind == ENTRY_SHUFFLE && source_same_line(last->place, entry->place) &&
        !memcmp(last->sources, entry->sources, sizeof last->sources))
        return;
    find_offered(entry, call, op);
    rounds_add(narrator, entry);
}

static void add_barrier(Narrator *narrator, Entry *entry, const Op *op) {
    if (op->form->flags & (F_WARP | F_ARRIVE)) {
        add_deed(narrator, entry, op->form->flags & F_WARP ? "meet" : "arrive");
        return;
    }
    const Entry *last = rounds_last_part(rounds_current(narrator));
    if (last && last->kind == ENTRY_BARRIER && source_same_line(last->place, entry->place))
        return; // grid.sync() is made of two
    entry->kind = ENTRY_BARRIER;
    narrator->barrier = rounds_add(narrator, entry);
    Activation calls[MOST_CALLS];
    Path path = {.op = op, .frame = narrator->follower.warp->frame, .lanes = entry->lanes};
    size_t count = follow_calls(&narrator->follower, path, calls, MOST_CALLS);
    contents_list(narrator, narrator->barrier, calls, follow_globals(calls));
    while (count--)
        contents_list(narrator, narrator->barrier, &calls[count], follow_visible(&calls[count]));
}

static void add_result(Narrator *narrator, Entry *entry, const Activation *call, const Op *op) {
    const Scope *function = symbols_call_of(call->scope);
    Extent result = call->frame->function->result;
    if (!result.size || op->offset != result.offset || !types_is_scalar(function->result) ||
        !narrator->wants(function->function))
        return;
    entry->label = phrase("returns");
    entry->type = function->result;
    operand_read_all(call->follower->warp, op->in[0], entry->bits);

    // A function's several `return`s all jump to one end, which has no line of its own.
    bool is_shared = op - call->frame->function->ops >= 2 && op[-2].form->code == OP_BRA &&
                     op[-2].site->location == op->site->location;
    for (uint32_t left = entry->lanes; left; left &= ~entry->lanes) {
        if (is_shared)
            entry->place = narrator->jumped_from[first_lane(left)];
        entry->lanes = 0;
        FOR_EACH_LANE(lane, left)
            if (!is_shared || source_same_line(narrator->jumped_from[lane], entry->place))
                entry->lanes |= 1U << lane;
        entry->lanes |= left & -left;
        add_values(narrator, entry, call);
    }
}

static void on_step(void *self, const SimEvent *event, const Warp *warp, const Op *op) {
    Narrator *narrator = self;
    if (!is_watched(narrator, event))
        return;
    const Step *step = follow_step(&narrator->follower, warp, op);
    narrator->op = op;
    rounds_follow(narrator, op, step, warp->frame->depth);

    Opcode code = op->form->code;
    FOR_EACH_LANE(lane, code == OP_BRA && step && step->place.source ? event->lanes : 0)
        narrator->jumped_from[lane] = step->place;
    bool is_users = step && step->place.source && !step->is_silent;
    bool stores = code == OP_ATOM || code == OP_RED ||
                  (code == OP_ST && !(step && step->is_silent && !warp->frame->depth));
    bool waits = code == OP_BAR || code == OP_BARRIER;
    bool prints =
        code == OP_CALL && op->call->callee && op->call->callee->builtin == BUILTIN_PRINTF;
    bool jumps = is_users && code == OP_BRA && !op->in_count, puts = is_users && code == OP_PUT;
    Activation call;
    Entry entry;
    if (!(stores || waits || prints || jumps || puts || code == OP_SHFL) ||
        !begin(narrator, op, event->lanes, &call, &entry))
        return;
    if (stores)
        add_stores(narrator, &entry, &call, op);
    else if (waits)
        add_barrier(narrator, &entry, op);
    else if (prints)
        add_deed(narrator, &entry, "print");
    else if (puts)
        add_result(narrator, &entry, &call, op);
    else if (!jumps)
        add_shuffle(narrator, &entry, &call, op);
    else if (memo_of(narrator, op, call.place)->deed)
        add_deed(narrator, &entry, memo_of(narrator, op, call.place)->deed);
}

static bool is_parameter_of(const Scope *function, const Variable *variable) {
    const Variable *each = function->variables;
    while (each && each != variable)
        each = each->next;
    return each != NULL;
}

// The compiler may make one bool twice over.
static bool repeats_last(Narrator *narrator, const Entry *entry) {
    const Entry *last = rounds_last_part(rounds_current(narrator));
    bool same = last && last->type == types_bool() && last->lanes == entry->lanes &&
                text_equal(last->label.text, entry->label.text) &&
                source_same_line(last->place, entry->place);
    FOR_EACH_LANE(lane, same ? entry->lanes : 0)
        same &= last->bits[lane] == entry->bits[lane];
    return same;
}

static void on_result(void *self, const SimEvent *event, const Warp *warp, const Op *op) {
    Narrator *narrator = self;
    const Step *step =
        is_watched(narrator, event) ? follow_result(&narrator->follower, warp, op) : NULL;
    for (size_t i = 0; step && i < op->out_count; i++) {
        const Variable *variable = step->assigns[i];
        Activation call;
        Entry entry;
        if (!variable || !variable->place.source || !types_is_scalar(variable->type) ||
            (step->is_silent && !step->carries && !warp->frame->depth && variable->is_parameter &&
             is_parameter_of(symbols_call_of(step->scope), variable)) ||
            !narrator->wants(variable->name) || !begin(narrator, op, event->lanes, &call, &entry))
            continue;
        // An inlined function's parameters are set before it begins.
        if (variable->is_parameter && !is_parameter_of(symbols_call_of(call.scope), variable)) {
            entry.place = variable->place;
            entry.depth++;
        } else if (variable->type->kind == DATA_BOOL &&
                   !symbols_line_has(call.place, variable->name, "=|&^({")) {
            entry.place = variable->place; // a test is made a bool only where that is first used
        }
        entry.label = phrase("%s", variable->name);
        entry.type = variable->type;
        operand_read_all(warp, op->out[i], entry.bits);
        if (!repeats_last(narrator, &entry))
            add_values(narrator, &entry, &call);
    }
}

// The jump past the right side of && or ||. It comes just after the answer for that case is set.
static bool is_short_cut(const Function *function, const Op *branch) {
    for (const Op *op = branch; op-- > function->ops && op->form->code == OP_MOV;)
        if (text_equal(op->site->opcode, "mov.pred") && op->out->number != branch->in->number)
            return true;
    return false;
}

// The compiler negates an `if`'s condition, or sets a constant one ready negated, and jumps past
// the body. A `switch` has no answer to show: each case has its lanes.
static void on_branch(void *self, const SimEvent *event, uint32_t taken) {
    Narrator *narrator = self;
    const Op *op = narrator->op;
    if (!is_watched(narrator, event))
        return;
    const Function *function = narrator->follower.warp->frame->function;
    const Step *steps = symbols_steps(narrator->follower.symbols, function);
    Activation call;
    Entry test;
    if (!steps || !steps[op - function->ops].place.source || is_short_cut(function, op) ||
        !begin(narrator, op, event->lanes, &call, &test))
        return;
    const Op *maker = op;
    while (maker > function->ops && !(maker->out_count && maker->out->number == op->in->number))
        maker--;
    const Memo *memo = memo_of(narrator, op, call.place);
    bool is_negated = maker->form->code == OP_NOT || maker->form->code == OP_MOV;
    if (memo->is_switch && !is_negated)
        return;
    uint32_t holds = is_negated != op->negated ? ~taken : taken;
    test.kind = ENTRY_TEST;
    test.steers_loop = memo->steers_loop;
    FOR_EACH_LANE(lane, event->lanes)
        test.bits[lane] = holds >> lane & 1;
    rounds_add(narrator, &test);
}

static void on_fault(void *self, const SimEvent *event, const Warp *warp, const Op *op,
                     const SimFault *facts) {
    (void)warp, (void)facts;
    Narrator *narrator = self;
    Activation call;
    Entry entry;
    if (!is_watched(narrator, event) || !begin(narrator, op, event->lanes, &call, &entry))
        return;
    Entry *last = rounds_last_part(rounds_current(narrator));
    entry.kind = ENTRY_FAULT;
    note_mistake(narrator, op, entry.place);
    if (last && last->kind == ENTRY_FAULT && source_same_line(last->place, entry.place))
        last->lanes |= entry.lanes;
    else
        rounds_add(narrator, &entry);
}

// Other blocks may have to run beside it. Only its own events have a state.
static void *on_block_start(void *self, const SimBlock *block) {
    Narrator *narrator = self;
    if (block->index != narrator->block)
        return NULL;
    narrator->ages = arena_alloc(&narrator->arena, block->shared_bytes + 1);
    return narrator;
}

SimObserver narrator_events(Narrator *narrator) {
    return (SimObserver){.self = narrator,
                         .on_block_start = on_block_start,
                         .on_access = contents_on_access,
                         .on_barrier = contents_on_barrier,
                         .on_branch = on_branch,
                         .on_step = on_step,
                         .on_result = on_result,
                         .on_fault = on_fault};
}
