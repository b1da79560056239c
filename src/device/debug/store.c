// Names the target of a store as the user would: `tile[2][lane]` or `bodies[…].x`.
#include "device/debug/story.h"

#include "common/base/text.h"
#include "device/check/words.h"
#include "device/debug/expression.h"
#include "device/sim/access.h"
#include "device/sim/state.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    Entry *entry;
    const Activation *call;
    uint64_t address[LANES];
    Pointee pointee[LANES];

    // As the name grows, these follow the part that it has reached.
    Buf name;
    const DataType *type;
    int64_t offset[LANES];
} Store;

static void add_subscript(Store *store, const DataType *element) {
    Entry *entry = store->entry;
    int64_t size = element->size ? (int64_t)element->size : 1, indexes[LANES] = {0};
    int64_t first = first_lane(entry->lanes);
    bool same = true, by_lane = true;
    FOR_EACH_LANE(lane, entry->lanes) {
        int64_t offset = store->offset[lane];
        indexes[lane] = offset / size - (offset % size < 0);
        store->offset[lane] -= indexes[lane] * size;
        same &= indexes[lane] == indexes[first];
        by_lane &= indexes[lane] - lane == indexes[first] - first;
    }
    store->type = element;
    if (same) {
        buf_printf(&store->name, "[%" PRId64 "]", indexes[first]);
    } else if (by_lane && indexes[first] == first) {
        buf_puts(&store->name, "[lane]");
    } else if (by_lane) {
        buf_printf(&store->name, "[lane%+" PRId64 "]", indexes[first] - first);
    } else {
        buf_puts(&store->name, "[…]");
        FOR_EACH_LANE(lane, entry->subscript_count < STORY_SUBSCRIPTS ? entry->lanes : 0)
            entry->subscripts[entry->subscript_count][lane] = (int32_t)indexes[lane];
        entry->subscript_count += entry->subscript_count < STORY_SUBSCRIPTS;
    }
}

static bool add_member(Store *store) {
    size_t offset = (size_t)store->offset[first_lane(store->entry->lanes)];
    for (const Member *member = store->type->members; member; member = member->next) {
        if (offset - member->offset >= member->type->size ||
            (member->type->kind == DATA_STRUCT && !member->type->members))
            continue;
        FOR_EACH_LANE(lane, store->entry->lanes)
            store->offset[lane] -= (int64_t)member->offset;
        buf_printf(&store->name, "%s%s", *member->name ? "." : "", member->name);
        store->type = member->type;
        return true;
    }
    return false;
}

// Whether the store lies within the variable, or within what it points to. If so, starts the name.
static bool start_from_value(Store *store, const char *name, Value value) {
    const Activation *call = store->call;
    uint32_t lanes = store->entry->lanes;
    if (lanes & ~value.lanes)
        return false;
    bool holds = true, points = value.type->kind == DATA_POINTER;
    FOR_EACH_LANE(lane, lanes) {
        const Pointee *pointee = &store->pointee[lane];
        store->offset[lane] =
            (int64_t)((uintptr_t)(pointee->start + pointee->offset) - (uintptr_t)value.at[lane]);
        holds &= (size_t)store->offset[lane] < value.type->size;
    }
    FOR_EACH_LANE(lane, !holds && points ? lanes : 0) {
        uint64_t pointer = value_bits(&value, lane);
        store->offset[lane] = (int64_t)(store->address[lane] - pointer);
        points &= follow_pointer(call, lane, pointer).region == store->pointee[lane].region;
    }
    if (!holds && !points)
        return false;
    store->entry->subscript_count = 0;
    store->type = value.type;
    buf_truncate(&store->name, 0);
    buf_puts(&store->name, text_equal(name, "this") ? "(*this)" : name);
    if (!holds && text_equal(name, "this"))
        store->type = value.type->target;
    else if (!holds)
        add_subscript(store, value.type->target);
    return true;
}

static bool start_from(Store *store, const Variable *variable, Arena *arena) {
    return start_from_value(store, variable->name, value_of_variable(store->call, variable, arena));
}

// Several may lead there. The one to choose is the innermost that the line names.
static const Variable *find_variable(Store *store, Arena *arena) {
    Variables lists[] = {follow_visible(store->call), follow_globals(store->call)};
    const Variable *found = NULL, *unnamed = NULL;
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = lists[list].count; !found && i--;) {
            const Variable *variable = lists[list].at[i];
            if (!start_from(store, variable, arena))
                continue;
            if (words_line_has(store->call->place, variable->name))
                found = variable;
            else if (variable->type->kind != DATA_POINTER || text_equal(variable->name, "this"))
                unnamed = variable;
        }
        free((void *)lists[list].at);
    }
    return found ? found : unnamed;
}

// The pointer may be a member of a struct. Tries all that the line subscripts, such as `m.data`.
static Phrase start_from_member(Store *store, Arena *arena) {
    size_t length = 0;
    const char *line = source_line(store->call->place, &length);
    Phrase found = {0};
    Buf problem = {0};
    for (size_t end = 0; end < length && !*found.text; end++) {
        size_t first = end;
        while (line[end] == '[' && first &&
               (text_in_word(line[first - 1]) || strchr(".->", line[first - 1])))
            first--;
        const char *path = first < end ? arena_strndup(arena, line + first, end - first) : NULL;
        Value value;
        if (path && expression_evaluate(store->call, path, arena, &value, &problem) &&
            start_from_value(store, path, value))
            found = phrase("%.*s", (int)strcspn(path, ".-"), path);
    }
    buf_free(&problem);
    return found;
}

// Failing all else, the allocation is named as the launch knows it.
static Phrase start_from_region(Store *store, Type type, Arena *arena) {
    const SimRegion *region = store->pointee[first_lane(store->entry->lanes)].region;
    if (region->kind == SIM_REGION_LOCAL || region->reserved ||
        region == launch_of(store->call->follower->warp)->grid_workspace)
        return (Phrase){0};
    Phrase member = start_from_member(store, arena);
    if (*member.text)
        return member;
    NamedArray array = words_variable(store->call->follower->call, region, store->call->place,
                                      type_bits(type) / 8);
    FOR_EACH_LANE(lane, store->entry->lanes)
        store->offset[lane] = (int64_t)store->pointee[lane].offset;
    store->entry->subscript_count = 0;
    buf_truncate(&store->name, 0);
    buf_puts(&store->name, words_subscriptable(&array));
    add_subscript(store, types_number(type));
    return phrase("%s", words_subscriptable(&array));
}

// Plain bits may be several of the user's numbers at once, as a __half2 is.
static bool fits(const Store *store, const Op *op, size_t bytes_left) {
    size_t size = store->type->size;
    bool may_split =
        op->form->code == OP_ST && bytes_left <= sizeof(uint64_t) && !type_is_float(op->form->type);
    return types_is_scalar(store->type) && !store->offset[first_lane(store->entry->lanes)] &&
           (size == bytes_left || (may_split && size < bytes_left));
}

static Phrase name_store(Store *store, const Op *op, const Variable **guess) {
    static const Variable none;
    Arena arena = {0};
    if (*guess != &none && !(*guess && start_from(store, *guess, &arena))) {
        *guess = find_variable(store, &arena);
        if (!*guess || !start_from(store, *guess, &arena))
            *guess = &none;
    }
    Phrase variable = *guess == &none ? start_from_region(store, op->form->type, &arena)
                                      : phrase("%s", (*guess)->name);
    while (*variable.text && (store->type->kind == DATA_ARRAY || add_member(store)))
        if (store->type->kind == DATA_ARRAY)
            add_subscript(store, store->type->target);
    arena_free(&arena);
    return variable;
}

// A thread also writes the padding of structs, the private parts of a library's, and `this`.
static bool is_housekeeping(const Store *store) {
    const Entry *entry = store->entry;
    unsigned lane = first_lane(entry->lanes);
    if (store->pointee[lane].region->kind != SIM_REGION_LOCAL)
        return store->type->kind == DATA_STRUCT;
    const SimRegion *target = entry->type->kind == DATA_POINTER
                                  ? follow_pointer(store->call, lane, entry->bits[lane]).region
                                  : NULL;
    return !types_is_scalar(store->type) || strstr(store->name.data, "._") ||
           text_equal(store->name.data, "(*this)") || (target && target->reserved);
}

static const char *atomic_sign(Mode mode) {
    switch (mode) {
    case MODE_ADD: return " +=";
    case MODE_AND: return " &=";
    case MODE_OR: return " |=";
    case MODE_XOR: return " ^=";
    case MODE_MIN: return ", min with";
    case MODE_MAX: return ", max with";
    case MODE_CAS: return ", offered";
    case MODE_INC: return "++ up to";
    case MODE_DEC: return "-- from";
    default: return "";
    }
}

bool story_continues(const Entry *last, const Entry *entry) {
    return last && last->piece_size && entry->piece_size && last->lanes == entry->lanes &&
           text_equal(last->label.text, entry->label.text) &&
           source_same_line(last->place, entry->place) &&
           !memcmp(last->subscripts, entry->subscripts,
                   entry->subscript_count * sizeof *entry->subscripts);
}

// A struct may be copied in pieces that are smaller than its numbers. Each piece is shown within
// the whole number, whose other bytes are in memory, or on their way there.
static void set_within_number(const Store *store, size_t size, const Entry *last) {
    Entry *entry = store->entry;
    FOR_EACH_LANE(lane, entry->lanes) {
        size_t at = (size_t)store->offset[lane];
        const Pointee *pointee = &store->pointee[lane];
        if (at + size > store->type->size || at > pointee->offset ||
            pointee->offset - at + store->type->size > pointee->region->size)
            return;
    }
    entry->type = store->type;
    entry->piece_size = (uint8_t)size;
    FOR_EACH_LANE(lane, entry->lanes) {
        const Pointee *pointee = &store->pointee[lane];
        uint64_t whole = 0;
        memcpy(&whole, pointee->start + pointee->offset - store->offset[lane], store->type->size);
        whole = story_continues(last, entry) ? last->bits[lane] : whole;
        memcpy((char *)&whole + store->offset[lane], &entry->bits[lane], size);
        entry->bits[lane] = whole;
    }
}

Phrase story_describe_store(Entry *entry, const Activation *call, const Op *op, size_t offset,
                            const Entry *last, const Variable **guess) {
    const Warp *warp = call->follower->warp;
    size_t whole = type_bits(op->form->type) / 8, within = offset % whole, size = whole - within;
    Store store = {.entry = entry, .call = call};
    access_addresses(warp, op, store.address);
    entry->lanes = 0;
    FOR_EACH_LANE(lane, call->lanes) {
        store.address[lane] += offset;
        const Pointee *pointee = &store.pointee[lane];
        store.pointee[lane] = follow_pointer(call, lane, store.address[lane]);
        if (pointee->region && pointee->offset + size <= pointee->region->size)
            entry->lanes |= 1U << lane;
    }
    Phrase variable = entry->lanes ? name_store(&store, op, guess) : (Phrase){0};
    bool is_atomic = op->form->code != OP_ST;
    entry->label =
        phrase("%s%s", buf_text(&store.name), is_atomic ? atomic_sign(op->form->mode) : "");
    operand_read_all(warp, op->in[is_atomic ? op->in_count - 1U : 1 + offset / whole], entry->bits);
    FOR_EACH_LANE(lane, entry->lanes)
        entry->bits[lane] >>= 8 * within;
    bool is_known = *variable.text && fits(&store, op, size);
    entry->type = is_known ? store.type : types_number(within ? T_U8 : op->form->type);
    if (*variable.text && ((within && !is_known) || is_housekeeping(&store)))
        variable = (Phrase){0};
    entry->piece_size = 0;
    if (*variable.text && !is_known && !is_atomic && store.type->kind == DATA_NUMBER)
        set_within_number(&store, size, last);
    buf_free(&store.name);
    return variable;
}

void story_describe_pointer(Entry *entry, const Activation *call) {
    const DataType *pointer = entry->type;
    unsigned first = first_lane(entry->lanes);
    bool is_null = !entry->bits[first];
    Target target = value_target(call, first, pointer, entry->bits[first]);
    const SimRegion *region = follow_pointer(call, first, entry->bits[first]).region;
    size_t size = pointer->target->size ? pointer->target->size : 1;
    FOR_EACH_LANE(lane, entry->lanes) {
        Pointee pointee = follow_pointer(call, lane, entry->bits[lane]);
        if (region && pointee.region == region && region->kind != SIM_REGION_LOCAL) {
            entry->bits[lane] = pointee.offset / size; // naming it again would be slow
            continue;
        }
        Target own = value_target(call, lane, pointer, entry->bits[lane]);
        if (!text_equal(own.in_kernel.text, target.in_kernel.text) ||
            is_null == !!entry->bits[lane])
            entry->lanes &= ~(1U << lane);
        entry->bits[lane] = (uint64_t)own.index;
    }
    entry->type = types_number(T_S64);
    entry->kind = *target.in_kernel.text && !target.is_whole ? entry->kind : ENTRY_DEED;
    if (*target.in_kernel.text)
        entry->label = phrase("%s = %s%s%s", entry->label.text, pointer->is_reference ? "" : "&",
                              target.in_kernel.text, target.is_whole ? "" : "[…]");
    else
        entry->label = phrase(is_null ? "%s = nullptr" : "%s points to nothing", entry->label.text);
}
