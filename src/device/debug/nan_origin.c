// Each such value carries its origin through registers and memory. So one that is worked out and
// thrown away, as the maths library often does, is never blamed.
#include "device/debug/nan_origin.h"

#include "common/base/text.h"
#include "device/check/declaration.h"
#include "device/check/words.h"
#include "device/debug/value.h"
#include "device/sim/access.h"
#include "device/sim/lanes/floats.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_INPUTS = 4, READS_KEPT = 3, MOST_NOTED = 1 << 18 };

typedef enum { IS_FINITE, IS_INFINITE, IS_NAN } Class;

typedef struct {
    uint64_t address, bits;
    Type type; // T_NONE for no read
} Read;

typedef struct Origin {
    const Op *op;
    const SimStack *callers;
    uint64_t block;
    unsigned thread;
    Type type;
    uint64_t result, inputs[MOST_INPUTS];
    Read reads[READS_KEPT];     // the thread's latest, newest first
    bool is_doubtful;           // a constant that may be an integer, such as INT_MAX
    const struct Origin *cause; // of a NaN, the infinity among its inputs
} Origin;

typedef struct {
    unsigned char *at, bytes[SIM_MAX_ACCESS_BYTES];
    unsigned size;
} Overwritten;

typedef struct {
    const CheckLaunch *call;
    NanOrigins found;
    uint64_t most_steps;
    bool done;
    uint64_t inputs[MOST_INPUTS][LANES], addresses[LANES]; // of the Op that is running
    Names origins;                                         // by Holder
    Names of_floats;                                       // a bool, by the address of a region
    size_t noted;
    Arena arena;
    NanArray *arrays;
    size_t array_count;
    VEC(Overwritten) overwritten;
} Hunt;

// ---- Values, and where they are held

// Floats are often moved as plain bits.
static Type seen_as(Type type) {
    unsigned bits = type_bits(type);
    return type_is_float(type) ? type : bits == 64 ? T_F64 : bits == 16 ? T_F16 : T_F32;
}

// Whether a word looks like a NaN or an infinity, or the high half of a double that is one.
// Small negative integers have the same exponent, and do not count.
static bool is_suspect(uint32_t word) {
    return (word & 0x7f800000) == 0x7f800000 && (word < 0x80000000 || !(word & 0x7ffff));
}

static Class class_of(Type type, uint64_t bits) {
    Type element = type_element(seen_as(type));
    unsigned size = type_bits(element);
    if (type == T_PRED || (size >= 32 && !is_suspect((uint32_t)(bits >> (size - 32)))))
        return IS_FINITE;
    double value = float_value(element, bits);
    if (element != seen_as(type) && isfinite(value)) // a pair
        value = float_value(element, bits >> size);
    return isnan(value) ? IS_NAN : isinf(value) ? IS_INFINITE : IS_FINITE;
}

static Type input_type(const Op *op) {
    return op->form->code == OP_CVT ? op->form->second_type : op->form->type;
}

typedef struct {
    uint64_t block, thread; // each SIM_NO_BLOCK where all share it
    uint64_t where;
} Holder;

// Registers and a call's arguments are given places in a window that no data lies in.
static Holder in_thread(const SimEvent *event, unsigned lane, uint64_t where) {
    return (Holder){event->block->index, event->warp * LANES + lane, FUNCTION_WINDOW + where};
}

static Holder in_register(const SimEvent *event, const Warp *warp, Operand operand, unsigned lane) {
    return in_thread(event, lane, 1 + ((uint64_t)warp->frame->depth << 32 | operand.number));
}

static Holder in_memory(const SimEvent *event, unsigned lane, uint64_t address) {
    bool is_local = WINDOW_OF(address) == LOCAL_WINDOW,
         is_shared = WINDOW_OF(address) == SHARED_WINDOW;
    return (Holder){is_local || is_shared ? event->block->index : SIM_NO_BLOCK,
                    is_local ? event->warp * LANES + lane : SIM_NO_BLOCK, address};
}

static const Origin *origin_in(const Hunt *hunt, Holder holder) {
    return names_get(&hunt->origins, &holder, sizeof holder);
}

static void hold(Hunt *hunt, Holder holder, const Origin *origin) {
    if (origin || origin_in(hunt, holder))
        *names_slot(&hunt->origins, &holder, sizeof holder) = (void *)origin;
    hunt->done |= ++hunt->noted > MOST_NOTED;
}

// ---- Words

static Phrase number(Type type, uint64_t bits) {
    return value_number(types_number(seen_as(type)), bits, 6);
}

// Empty for an instruction that the user would not know.
static Phrase sum_of(const Origin *origin) {
    const Op *op = origin->op;
    Type type = input_type(op);
    Phrase a = number(type, origin->inputs[0]), b = number(type, origin->inputs[1]),
           c = number(type, origin->inputs[2]);
    uint64_t negated = op->form->code == OP_FUSED ? op->offset : 0;
    switch (type_is_float(op->form->type) && type_is_float(type) ? op->form->code
                                                                 : OP_UNSUPPORTED) {
    case OP_ADD: return phrase("%s + %s", a.text, b.text);
    case OP_SUB: return phrase("%s - %s", a.text, b.text);
    case OP_MUL: return phrase("%s * %s", a.text, b.text);
    case OP_DIV: return phrase("%s / %s", a.text, b.text);
    case OP_RCP: return phrase("1 / %s", a.text);
    case OP_SQRT: return phrase("sqrt(%s)", a.text);
    case OP_RSQRT: return phrase("rsqrt(%s)", a.text);
    case OP_SIN: return phrase("sin(%s)", a.text);
    case OP_COS: return phrase("cos(%s)", a.text);
    case OP_LG2: return phrase("log2(%s)", a.text);
    case OP_EX2: return phrase("exp2(%s)", a.text);
    case OP_CVT:
        return phrase("%s, cut to %u bits", a.text, type_bits(type_element(op->form->type)));
    case OP_FMA:
    case OP_MAD:
    case OP_FUSED:
        return phrase("%s%s * %s%s %c %s", negated & NEGATE_PRODUCT ? "-(" : "", a.text, b.text,
                      negated & NEGATE_PRODUCT ? ")" : "", negated & NEGATE_ADDEND ? '-' : '+',
                      c.text);
    default: return (Phrase){0};
    }
}

// Whether the user wrote it: a division or a root that is in the line, or a NaN made of an
// infinity, which the library's functions avoid. The exceptions are the sine and its kin, and a
// logarithm, which adds an infinity to make its NaN.
static bool is_as_written(const Origin *origin, Place place) {
    static const char roots[] = "sqrtf sqrt rsqrtf rsqrt hsqrt hrsqrt h2sqrt h2rsqrt __frsqrt_rn "
                                "__fsqrt_rn __fsqrt_rz __fsqrt_ru __fsqrt_rd "
                                "__dsqrt_rn __dsqrt_rz __dsqrt_ru __dsqrt_rd";
    const Op *op = origin->op;
    Opcode code = op->form->code;
    if (code == OP_DIV || code == OP_RCP || code == OP_SQRT || code == OP_RSQRT)
        return declaration_has_any(place, code == OP_DIV || code == OP_RCP ? "/ /=" : roots);
    bool is_fused = code == OP_FMA || code == OP_MAD || code == OP_FUSED;
    bool is_sum = code == OP_ADD || code == OP_SUB;
    bool is_product =
        (code == OP_MUL && !declaration_has_any(place, "sinf sin cosf cos tanf tan")) ||
        (is_fused && !class_of(input_type(op), origin->inputs[2]));
    return origin->cause && (is_sum || is_product);
}

// The compiler spreads such a function over many instructions, and gives them all the caller's
// line.
static const char *library_function_at(Place place) {
    static const char *const names[] = {
        "expf", "exp", "exp2f", "exp10f", "expm1f", "logf",  "log",   "log2f", "log10f", "log1pf",
        "powf", "pow", "tanf",  "sinf",   "cosf",   "sinhf", "coshf", "asinf", "acosf",  "tgammaf"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (words_line_has(place, names[i]))
            return names[i];
    return NULL;
}

// "x[3]", or for a read of less than an element "stars[3].w" or "a part of bodies[3]".
static Phrase name_read(const NamedArray *array, size_t offset, size_t size) {
    Phrase element = words_element(array, words_index(array, (int64_t)offset));
    if (size >= array->element_size)
        return element;
    size_t parts = array->element_size / size;
    const char *scalar = size == sizeof(double) ? "double" : "float";
    if (array->named && parts <= 4 &&
        text_equal(array->type.text, phrase("%s%zu", scalar, parts).text))
        return phrase("%s.%c", element.text, "xyzw"[offset / size % parts]);
    return phrase("a part of %s", element.text);
}

static Phrase element_read(const Hunt *hunt, const Warp *warp, Read read, Place place) {
    Activation call = {&(Follower){.warp = warp}, .frame = warp->frame};
    Pointee pointee = follow_pointer(&call, 0, read.address);
    if (!pointee.region)
        return number(read.type, read.bits);
    size_t size = type_bits(read.type) / 8;
    NamedArray array = words_variable(hunt->call, pointee.region, place, size);
    return phrase("%s = %s", name_read(&array, pointee.offset, size).text,
                  number(read.type, read.bits).text);
}

static bool has_all_awaited(const Hunt *hunt) {
    for (size_t i = 0; i < hunt->array_count; i++)
        if (hunt->arrays[i].is_awaited && !hunt->arrays[i].accounts[STORED_NAN].length)
            return false;
    return hunt->found.nan_maker.is_known;
}

static void write_account(Hunt *hunt, const Warp *warp, const Origin *origin, NanArray *array) {
    const CheckLaunch *call = hunt->call;
    bool is_read = origin->op->form->code == OP_LD,
         is_nan = class_of(origin->type, origin->result) == IS_NAN;
    Buf *out = &array->accounts[is_read ? STORED_AS_READ : is_nan ? STORED_NAN : STORED_INFINITY];
    Place place = words_place(call->sources, origin->op->site, origin->callers);
    if (out->length || !place.source)
        return;
    Phrase thread = words_thread(call, sim_coordinates(origin->thread, call->launch.block),
                                 sim_coordinates(origin->block, call->launch.grid));
    if (is_read) {
        array->read_from = sim_find(call->sim, origin->reads[0].address);
        buf_printf(out, "It was there before %s ran: at %s, %s read %s.\n", call->name,
                   words_line(place, NO_PLACE).text, thread.text,
                   element_read(hunt, warp, origin->reads[0], place).text);
        failure_quote(out, place);
        return;
    }
    buf_printf(out, "The first %s was made at %s, by %s in %s", is_nan ? "NaN" : "infinity",
               words_line(place, NO_PLACE).text, thread.text, call->name);
    Phrase sum = sum_of(origin);
    Opcode code = origin->op->form->code;
    const char *function = is_as_written(origin, place) ? NULL : library_function_at(place);
    if (*sum.text && !(function && code == OP_FMA)) // a step of a polynomial tells nothing
        buf_printf(out, ": %s gave %s", sum.text, number(origin->type, origin->result).text);
    buf_printf(out, "%s%s.\n", function ? ", probably within " : "", function ? function : "");
    failure_quote(out, place);
    for (size_t i = READS_KEPT, listed = 0; i--;)
        if (origin->reads[i].type)
            buf_printf(out, "%s%s%s", listed++ ? ", " : "That thread had just read ",
                       element_read(hunt, warp, origin->reads[i], place).text, i ? "" : ".\n");
    if (is_nan && !hunt->found.nan_maker.is_known)
        hunt->found.nan_maker = (Culprit){true, origin->block, origin->thread};
    hunt->done |= has_all_awaited(hunt);
}

// ---- Following the values

static Read *reads_of(const SimEvent *event, unsigned lane) {
    return (Read *)event->state + (size_t)(event->warp * LANES + lane) * READS_KEPT;
}

static Origin *new_origin(Hunt *hunt, const SimEvent *event, const Op *op, unsigned lane, Type type,
                          uint64_t result) {
    Origin origin = {op,   event->callers,  event->block->index, event->warp * LANES + lane,
                     type, .result = result};
    for (size_t i = 0; i < MOST_INPUTS; i++)
        origin.inputs[i] = hunt->inputs[i][lane];
    memcpy(origin.reads, reads_of(event, lane), sizeof origin.reads);
    return arena_copy(&hunt->arena, &origin, sizeof origin);
}

// That of the input which it was copied from, or else of one that is as bad. Failing those it is
// new.
static const Origin *origin_of_result(Hunt *hunt, const SimEvent *event, const Warp *warp,
                                      const Op *op, unsigned lane, uint64_t result) {
    Type type = op->form->type;
    const Origin *as_bad = NULL, *infinity = NULL;
    for (size_t i = 0; i < op->in_count && i < MOST_INPUTS; i++) {
        uint64_t input = hunt->inputs[i][lane];
        Class class = op->in[i].at < 0 ? IS_FINITE : class_of(input_type(op), input);
        const Origin *origin =
            class ? origin_in(hunt, in_register(event, warp, op->in[i], lane)) : NULL;
        if (origin && op->form->code == OP_SELP && input != result)
            continue;
        if (origin && class >= class_of(type, result))
            as_bad = as_bad && !as_bad->is_doubtful ? as_bad : origin;
        else if (origin)
            infinity = origin;
    }
    bool is_choice = op->form->code == OP_MOV || op->form->code == OP_SELP;
    if (as_bad || !(type_is_float(type) || is_choice))
        return as_bad;
    Origin *origin = new_origin(hunt, event, op, lane, type, result);
    origin->is_doubtful = !type_is_float(type);
    origin->cause = infinity;
    return origin;
}

static const Origin *origin_of(Hunt *hunt, const SimEvent *event, const Warp *warp, const Op *op,
                               unsigned lane, uint64_t result, uint64_t address) {
    if (op->form->code == OP_GET)
        return origin_in(hunt, in_thread(event, lane, 0));
    if (op->form->code == OP_SHFL) {
        int source = shuffle_source(op->form->mode, (int)lane, (uint32_t)hunt->inputs[1][lane],
                                    (uint32_t)hunt->inputs[2][lane]);
        return origin_in(hunt,
                         in_register(event, warp, op->in[0], source < 0 ? lane : (unsigned)source));
    }
    if (op->form->code != OP_LD)
        return origin_of_result(hunt, event, warp, op, lane, result);
    const Origin *stored = origin_in(hunt, in_memory(event, lane, address));
    return stored || WINDOW_OF(address) ? stored
                                        : new_origin(hunt, event, op, lane, op->form->type, result);
}

static void on_result(void *self, const SimEvent *event, const Warp *warp, const Op *op) {
    Hunt *hunt = self;
    Type type = op->form->type;
    Opcode code = op->form->code;
    for (size_t i = 0; i < op->out_count && code != OP_SETP && !hunt->done; i++)
        FOR_EACH_LANE(lane, event->lanes) {
            uint64_t result = operand_read(warp, op->out[i], lane);
            uint64_t address = hunt->addresses[lane] + i * type_bits(type) / 8;
            bool may_be_float = type_is_float(type) || form_types[type].kind == 'b';
            if (code == OP_LD && may_be_float && WINDOW_OF(address) != LOCAL_WINDOW) {
                Read *reads = reads_of(event, lane);
                memmove(reads + 1, reads, (READS_KEPT - 1) * sizeof *reads);
                *reads = (Read){address, result, type};
            }
            if (class_of(type, result) && !(code == OP_SHFL && i))
                hold(hunt, in_register(event, warp, op->out[i], lane),
                     may_be_float || code != OP_LD
                         ? origin_of(hunt, event, warp, op, lane, result, address)
                         : NULL);
        }
}

// Whether the array is known to be of floating-point numbers, by its own type or its parameter's.
// Finding out reads the source, so it is done once and not for each element.
static bool holds_floats(Hunt *hunt, const SimRegion *region) {
    void **known = names_slot(&hunt->of_floats, &region->address, sizeof region->address);
    if (!*known) {
        NamedArray array = words_variable(hunt->call, region, NO_PLACE, 0);
        bool holds = strstr(array.type.text, "float") || strstr(array.type.text, "double") ||
                     strstr(array.type.text, "half");
        *known = arena_copy(&hunt->arena, &holds, sizeof holds);
    }
    return *(const bool *)*known;
}

static NanArray *array_of(const Hunt *hunt, const SimRegion *region) {
    for (size_t i = 0; i < hunt->array_count; i++)
        if (hunt->arrays[i].region == region)
            return &hunt->arrays[i];
    return NULL;
}

// Whether the launch left a NaN or an infinity at that address.
static bool lasts(const NanArray *array, uint64_t address, Type type) {
    uint64_t bits = 0, offset = address - array->region->address, size = type_bits(type) / 8;
    if (size <= sizeof bits && offset + size <= array->region->size)
        memcpy(&bits, array->after + offset, size);
    return class_of(type, bits) != IS_FINITE;
}

// A constant, such as the -INFINITY that starts a search for the largest, causes nothing.
static void report(Hunt *hunt, const Warp *warp, const Op *store, const Origin *origin,
                   uint64_t address) {
    NanArray *array = array_of(hunt, sim_find(hunt->call->sim, address));
    Type type = store->form->type;
    if (!array || !lasts(array, address, type) ||
        (origin->is_doubtful && !type_is_float(type) && !holds_floats(hunt, array->region)))
        return;
    if (origin->cause && origin->cause->op->form->code != OP_MOV)
        write_account(hunt, warp, origin->cause, array);
    write_account(hunt, warp, origin, array);
}

static void on_step(void *self, const SimEvent *event, const Warp *warp, const Op *op) {
    Hunt *hunt = self;
    Opcode code = op->form->code;
    hunt->done |= ++hunt->found.steps > hunt->most_steps;
    for (size_t i = 0; i < op->in_count && i < MOST_INPUTS && op->out_count; i++)
        operand_read_all(warp, op->in[i], hunt->inputs[i]);
    bool stores = code == OP_ST || code == OP_ATOM || code == OP_RED;
    if (stores || code == OP_LD)
        access_addresses(warp, op, hunt->addresses);
    for (size_t i = stores; (stores || code == OP_PUT) && i < op->in_count && !hunt->done; i++)
        FOR_EACH_LANE(lane, event->lanes) {
            if (op->in[i].at < 0 || !class_of(op->form->type, operand_read(warp, op->in[i], lane)))
                continue;
            const Origin *origin = origin_in(hunt, in_register(event, warp, op->in[i], lane));
            uint64_t address = hunt->addresses[lane] + (i - 1) * type_bits(op->form->type) / 8;
            hold(hunt, stores ? in_memory(event, lane, address) : in_thread(event, lane, 0),
                 origin);
            if (origin && stores && !WINDOW_OF(address))
                report(hunt, warp, op, origin, address);
        }
}

// ---- Running it

static void on_access(void *self, const SimEvent *event, const SimAccess *access) {
    Hunt *hunt = self;
    FOR_EACH_LANE(lane,
                  access->space == SIM_GLOBAL && access->kind != SIM_READ ? event->lanes : 0) {
        const SimRegion *region = sim_region_of(access, lane);
        if (array_of(hunt, region))
            continue;
        Overwritten old = {region->host + (access->address[lane] - region->address),
                           .size = access->size};
        memcpy(old.bytes, old.at, old.size);
        VEC_PUSH(&hunt->overwritten, old);
        hunt->done |= hunt->overwritten.count > MOST_NOTED;
    }
}

static void *on_block_start(void *self, const SimBlock *block) {
    (void)self;
    return mem_alloc(block->threads * sizeof(Read[READS_KEPT]));
}

static void on_block_end(void *self, const SimBlock *block, void *state) {
    (void)self, (void)block;
    free(state);
}

static bool enough(void *self) {
    return ((Hunt *)self)->done;
}

NanOrigins nan_origin_find(const CheckLaunch *call, uint64_t most_steps, NanArray *arrays,
                           size_t count) {
    Hunt hunt = {.call = call, .most_steps = most_steps, .arrays = arrays, .array_count = count};
    SimObserver observer = {.self = &hunt,
                            .on_block_start = on_block_start,
                            .on_block_end = on_block_end,
                            .on_access = on_access,
                            .on_step = on_step,
                            .on_result = on_result};
    SimLaunch launch = call->launch;
    launch.print = NULL;
    launch.progress = NULL;
    launch.deadline_ms = 0;
    launch.watch = &(SimWatch){&observer, 1, &hunt, .enough = enough, .skip_the_rest = true};
    sim_fault_free(sim_launch(&launch));
    while (hunt.overwritten.count) {
        const Overwritten *old = &hunt.overwritten.at[--hunt.overwritten.count];
        memcpy(old->at, old->bytes, old->size);
    }
    hunt.found.is_cut = hunt.done && !has_all_awaited(&hunt);
    free(hunt.overwritten.at);
    names_free(&hunt.origins);
    names_free(&hunt.of_floats);
    arena_free(&hunt.arena);
    return hunt.found;
}
