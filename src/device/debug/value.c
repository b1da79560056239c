#include "device/debug/value.h"

#include "common/base/text.h"
#include "common/show/show.h"
#include "device/check/words.h"
#include "device/sim/lanes/floats.h"

#include <inttypes.h>

enum { WRITTEN_ENOUGH = 60 }; // characters, after which no more parts are begun
enum { MOST_CALLERS = 16 };

// ---- Finding it

static Value same_for_all(const DataType *type, const void *bytes, uint32_t lanes) {
    Value value = {.type = type, .lanes = bytes ? lanes : 0};
    for (unsigned lane = 0; lane < LANES; lane++)
        value.at[lane] = bytes;
    return value;
}

static int likeness(const SimRegion *region, const Variable *variable) {
    if (!variable->type->size || region->dynamic)
        return !variable->type->size && region->dynamic;
    if (region->size != variable->type->size ||
        !text_equal(name_unmangled(region->name).text, variable->name))
        return 0;
    bool is_in_function =
        strstr(region->name, phrase("%zu%s", strlen(variable->symbol), variable->symbol).text);
    return text_equal(region->name, variable->symbol) ? 3 : 1 + is_in_function;
}

// An `extern __shared__` array is as long as the launch has made it.
static Value in_shared(const Activation *call, const Variable *variable, Arena *arena) {
    const Warp *warp = call->follower->warp;
    const SimBlock *block = &warp->block->info;
    const DataType *type = variable->type;
    const SimRegion *best = NULL;
    for (size_t i = 0; i < block->shared_count; i++)
        if (likeness(&block->shared[i], variable) > (best ? likeness(best, variable) : 0))
            best = &block->shared[i];
    if (best && best->dynamic && type->kind == DATA_ARRAY && type->target->size)
        type = types_array(arena, type->target, best->size / type->target->size);
    return same_for_all(type, best ? warp->shared + best->offset : NULL, call->lanes);
}

static Value in_module(const Activation *call, const Variable *variable) {
    const SimRegion *region = sim_module_variable(call->frame->module, variable->symbol);
    bool fits = region && region->size >= variable->type->size;
    return same_for_all(variable->type, fits ? region->host : NULL, call->lanes);
}

static Value in_call(const Activation *call, const Variable *variable) {
    const Follower *follower = call->follower;
    const Frame *frame = call->frame;
    Value value = {.type = variable->type};
    if (variable->holding == HELD_IN_LOCALS) {
        if (variable->at + variable->type->size <= frame->function->local_bytes)
            value.lanes = call->lanes;
        FOR_EACH_LANE(lane, value.lanes)
            value.at[lane] = frame_locals(follower->warp, frame, lane) + variable->at;
    } else if (frame->depth < follower->kept.count) {
        const Kept *kept = &follower->kept.at[frame->depth][variable->at];
        value.lanes = call->lanes & kept->lanes;
        FOR_EACH_LANE(lane, value.lanes)
            value.at[lane] = (const unsigned char *)&kept->bits[lane];
    }
    return value;
}

static Value as_held(const Activation *call, const Variable *variable, Arena *arena) {
    switch (variable->holding) {
    case HELD_IN_REGISTERS:
    case HELD_IN_LOCALS: return in_call(call, variable);
    case HELD_IN_PARAMETERS:
        return same_for_all(variable->type, call->follower->warp->parameters + variable->at,
                            call->lanes);
    case HELD_IN_SHARED: return in_shared(call, variable, arena);
    case HELD_IN_MODULE: return in_module(call, variable);
    case HELD_AS_CONSTANT: return same_for_all(variable->type, &variable->at, call->lanes);
    default: return (Value){.type = variable->type};
    }
}

static Value referred_to(const Activation *call, Value value) {
    return value.type->is_reference ? value_of_element(call, &value, (int64_t[LANES]){0}) : value;
}

Value value_of_variable(const Activation *call, const Variable *variable, Arena *arena) {
    return referred_to(call, as_held(call, variable, arena));
}

Value value_of_member(const Activation *call, const Value *whole, const Member *member) {
    bool fits = member->offset + member->type->size <= whole->type->size;
    Value part = {.type = member->type, .lanes = fits ? whole->lanes : 0};
    FOR_EACH_LANE(lane, part.lanes)
        part.at[lane] = whole->at[lane] + member->offset;
    return referred_to(call, part);
}

Value value_of_element(const Activation *call, const Value *whole, const int64_t *indexes) {
    Value element = {.type = whole->type->target};
    size_t size = element.type->size;
    FOR_EACH_LANE(lane, size ? whole->lanes : 0) {
        uint64_t index = (uint64_t)indexes[lane];
        if (whole->type->kind == DATA_ARRAY) {
            element.at[lane] = index < whole->type->count ? whole->at[lane] + index * size : NULL;
        } else {
            Pointee pointee = follow_pointer(call, lane, value_bits(whole, lane) + index * size);
            if (pointee.region && pointee.offset + size <= pointee.region->size)
                element.at[lane] = pointee.start + pointee.offset;
        }
        element.lanes |= (uint32_t)(element.at[lane] != NULL) << lane;
    }
    return element;
}

Value value_made(const DataType *type, uint32_t lanes, const uint64_t *bits, Arena *arena) {
    const uint64_t *copy = arena_copy(arena, bits, LANES * sizeof *bits);
    Value value = {.type = type, .lanes = lanes};
    FOR_EACH_LANE(lane, lanes)
        value.at[lane] = (const unsigned char *)&copy[lane];
    return value;
}

uint64_t value_bits(const Value *scalar, unsigned lane) {
    uint64_t bits = 0;
    memcpy(&bits, scalar->at[lane], scalar->type->size);
    return scalar->type->kind == DATA_BOOL ? bits != 0 : type_extend(scalar->type->number, bits);
}

// ---- Writing it

Phrase value_number(const DataType *scalar, uint64_t bits, int digits) {
    Type type = scalar->number;
    bits = type_extend(type, bits);
    if (scalar->kind == DATA_BOOL)
        return phrase("%s", bits ? "true" : "false");
    if (type_is_signed(type))
        return phrase("%" PRId64, (int64_t)bits);
    if (!type_is_float(type))
        return phrase("%" PRIu64, bits);
    Buf text = {0};
    show_number(&text, float_value(type_element(type), bits), digits);
    Phrase number = phrase("%s", text.data);
    buf_free(&text);
    return number;
}

// The array, or else the member or the variable, that has a thing of the `wanted` type at `offset`.
static Target part_of(const Variable *variable, size_t offset, const DataType *wanted) {
    Phrase name = phrase("%s", variable->name);
    const DataType *type = variable->type;
    for (const Member *member = type->members; member && type != wanted;) {
        if (offset - member->offset >= member->type->size) {
            member = member->next;
            continue;
        }
        name = phrase("%s%s%s", name.text, *member->name ? "." : "", member->name);
        offset -= member->offset;
        type = member->type;
        member = type->members;
    }
    size_t size = wanted->size ? wanted->size : 1;
    return (Target){name, name, (int64_t)(offset / size), type->size / size,
                    .is_whole = type->kind != DATA_ARRAY && !offset};
}

// A -G build keeps all of a function's variables in one region. They may be a caller's.
static Target among_variables(const Activation *call, unsigned lane, const DataType *wanted,
                              const unsigned char *byte) {
    Activation calls[MOST_CALLERS] = {*call};
    Path path = {.op = call->frame->call, .frame = call->frame->caller, .lanes = call->lanes};
    size_t count = 1 + follow_calls(call->follower, path, calls + 1, MOST_CALLERS - 1);
    for (const Activation *each = calls; each < calls + count; each++)
        for (const Scope *scope = each->scope; scope; scope = scope->outer)
            for (const Variable *own = scope->variables; own; own = own->next) {
                size_t offset = (uintptr_t)byte - own->at -
                                (uintptr_t)frame_locals(call->follower->warp, each->frame, lane);
                if (own->holding == HELD_IN_LOCALS && offset < own->type->size)
                    return part_of(own, offset, wanted);
            }
    return (Target){phrase("a temporary"), phrase("a temporary"), .count = 1, .is_whole = true};
}

Target value_target(const Activation *call, unsigned lane, const DataType *pointer,
                    uint64_t address) {
    Pointee pointee = follow_pointer(call, lane, address);
    if (pointee.region && pointee.region->kind == SIM_REGION_LOCAL)
        return among_variables(call, lane, pointer->target, pointee.start + pointee.offset);
    // Pointers to just outside an array are common, in lanes that a guard is about to stop.
    const SimRegion *region = pointee.region || WINDOW_OF(address)
                                  ? pointee.region
                                  : sim_nearest(launch_of(call->follower->warp)->sim, address);
    if (!region)
        return (Target){0};
    size_t size = pointer->target->size ? pointer->target->size : 1;
    NamedArray array = words_variable(call->follower->call, region, call->place, (unsigned)size);
    return (Target){
        phrase("%s", array.named ? words_host_name(&array) : words_subscriptable(&array)),
        phrase("%s", words_subscriptable(&array)),
        (int64_t)(address - region->address) / (int64_t)size, .count = region->size / size};
}

static void write_pointer(Buf *out, const Activation *call, const Value *value, unsigned lane) {
    uint64_t address = value_bits(value, lane);
    Target target = value_target(call, lane, value->type, address);
    if (!address)
        buf_puts(out, "nullptr");
    else if (!*target.array.text)
        buf_printf(out, "0x%" PRIx64, address);
    else if (target.is_whole)
        buf_printf(out, "&%s", target.array.text);
    else if (strchr(target.array.text, ' ')) // a description, for want of a name
        buf_printf(out, "→ element %" PRId64 " of %s", target.index, target.array.text);
    else
        buf_printf(out, "&%s[%" PRId64 "]", target.array.text, target.index);
}

static void write_within(Buf *out, const Activation *call, const Value *value, unsigned lane,
                         size_t limit) {
    const DataType *type = value->type;
    if (!(value->lanes >> lane & 1) || type->kind == DATA_OPAQUE) {
        buf_putc(out, '?');
    } else if (type->kind == DATA_POINTER) {
        write_pointer(out, call, value, lane);
    } else if (types_is_scalar(type)) {
        int digits = type->size == sizeof(double) ? 15 : type->size == sizeof(float) ? 7 : 4;
        buf_puts(out, value_number(type, value_bits(value, lane), digits).text);
    } else {
        const Member *member = type->members;
        int64_t indexes[LANES] = {0};
        buf_putc(out, '{');
        for (size_t i = 0; member || i < type->count; i++) {
            buf_puts(out, i ? ", " : "");
            if (out->length > limit) {
                buf_puts(out, "…");
                break;
            }
            indexes[lane] = (int64_t)i;
            Value part = member ? value_of_member(call, value, member)
                                : value_of_element(call, value, indexes);
            if (member && *member->name)
                buf_printf(out, "%s = ", member->name);
            write_within(out, call, &part, lane, limit);
            member = member ? member->next : NULL;
        }
        buf_putc(out, '}');
    }
}

void value_write(Buf *out, const Activation *call, const Value *value, unsigned lane) {
    write_within(out, call, value, lane, out->length + WRITTEN_ENOUGH);
}
