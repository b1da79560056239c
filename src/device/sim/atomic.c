// atom and red. A warp's lanes take effect in order, lowest first.
#include "device/sim/access.h"
#include "device/sim/async.h"
#include "device/sim/lanes/floats.h"

static SimAtomicOp operation_of(Mode mode) {
    static const SimAtomicOp operations[MODE_COUNT] = {
        [MODE_ADD] = SIM_ATOM_ADD, [MODE_MIN] = SIM_ATOM_MIN, [MODE_MAX] = SIM_ATOM_MAX,
        [MODE_INC] = SIM_ATOM_INC, [MODE_DEC] = SIM_ATOM_DEC, [MODE_AND] = SIM_ATOM_AND,
        [MODE_OR] = SIM_ATOM_OR,   [MODE_XOR] = SIM_ATOM_XOR, [MODE_EXCH] = SIM_ATOM_EXCH,
        [MODE_CAS] = SIM_ATOM_CAS,
    };
    return operations[mode];
}

static uint64_t add_words(const Form *form, bool global, uint64_t old, uint64_t b, uint64_t c) {
    (void)form, (void)global, (void)c;
    return (uint32_t)(old + b);
}

// In global memory, single-precision sums flush subnormal numbers to zero.
static uint64_t add_floats(const Form *form, bool global, uint64_t old, uint64_t b, uint64_t c) {
    (void)form, (void)c;
    uint32_t x = (uint32_t)old, y = (uint32_t)b;
    if (!global)
        return bits_of_float(float_of(x) + float_of(y));
    return flushed(bits_of_float(float_of(flushed(x)) + float_of(flushed(y))));
}

static uint64_t float_update(Type type, Mode mode, uint64_t old, uint64_t b) {
    Type element = type_element(type);
    if (element != type)
        return float_update(element, mode, old, b) | float_update(element, mode, old >> 16, b >> 16)
                                                         << 16;
    double x = float_value(type, old), y = float_value(type, b);
    double result = mode == MODE_MIN   ? __builtin_fmin(x, y)
                    : mode == MODE_MAX ? __builtin_fmax(x, y)
                                       : x + y;
    return float_round(type, result, ROUND_NEAREST);
}

static uint64_t update(const Form *form, bool global, uint64_t old, uint64_t b, uint64_t c) {
    (void)global;
    Type type = form->type;
    if (type_is_float(type))
        return float_update(type, form->mode, old, b);
    old = type_extend(type, old);
    b = type_extend(type, b);
    bool b_is_less = type_is_signed(type) ? (int64_t)b < (int64_t)old : b < old;
    switch (form->mode) {
    case MODE_ADD: return old + b;
    case MODE_MIN: return b_is_less ? b : old;
    case MODE_MAX: return b_is_less ? old : b;
    case MODE_INC: return old >= b ? 0 : old + 1;
    case MODE_DEC: return old == 0 || old > b ? b : old - 1;
    case MODE_AND: return old & b;
    case MODE_OR: return old | b;
    case MODE_XOR: return old ^ b;
    case MODE_ARRIVAL: return mbarrier_arrive(old, (uint32_t)b, (uint32_t)c);
    case MODE_CAS: return old == b ? c : old;
    default: return b;
    }
}

#define SWAP(Word)                                                                                 \
    __atomic_compare_exchange_n((Word *)memory, &(Word){(Word)old}, (Word)updated, false,          \
                                __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)

static bool swap_if_unchanged(void *memory, unsigned size, uint64_t old, uint64_t updated) {
    return size == 2 ? SWAP(uint16_t) : size == 4 ? SWAP(uint32_t) : SWAP(uint64_t);
}

typedef struct {
    uint64_t b[LANES], c[LANES], old[LANES];
} Values;

// The first of `lanes`, and those straight after it with the same address.
static uint32_t leading_run(const Access *access, uint32_t lanes) {
    uint32_t after = lanes & (lanes - 1);
    while (after && access->memory[first_lane(after)] == access->memory[first_lane(lanes)])
        after &= after - 1;
    return lanes & ~after;
}

typedef uint64_t (*Update)(const Form *form, bool global, uint64_t old, uint64_t b, uint64_t c);

// No other host thread has this block's shared memory. In global memory, lanes with one address are
// worked out together, and cost the host one atomic between them.
static inline __attribute__((always_inline)) void apply(const Form *form, const Access *access,
                                                        uint32_t lanes, Values *values, Type bits,
                                                        Update next) {
    FOR_EACH_LANE(lane, lanes & ~access->lanes_in[SIM_GLOBAL]) {
        unsigned char *memory = access->memory[lane];
        values->old[lane] = bits == T_B32 ? word_at(memory) : value_load(memory, bits);
        uint64_t after = next(form, false, values->old[lane], values->b[lane], values->c[lane]);
        if (bits == T_B32)
            memcpy(memory, &after, sizeof(uint32_t));
        else
            value_store(memory, bits, after);
    }
    for (uint32_t left = lanes & access->lanes_in[SIM_GLOBAL], run; left; left &= ~run) {
        run = leading_run(access, left);
        unsigned char *memory = access->memory[first_lane(run)];
        uint64_t before, after;
        do {
            before = after = bits == T_B32 ? word_at(memory) : value_load(memory, bits);
            atomic_thread_fence(memory_order_acquire);
            FOR_EACH_LANE(lane, run) {
                values->old[lane] = after;
                after = next(form, true, after, values->b[lane], values->c[lane]);
            }
        } while (after != before && !swap_if_unchanged(memory, access->size, before, after));
    }
}

// Sums of ints and floats are most of all atomics, and get loops of their own.
static void apply_all(const Form *form, const Access *access, uint32_t lanes, Values *values) {
    if (form->mode == MODE_ADD && (form->type == T_U32 || form->type == T_S32))
        apply(form, access, lanes, values, T_B32, add_words);
    else if (form->mode == MODE_ADD && form->type == T_F32)
        apply(form, access, lanes, values, T_B32, add_floats);
    else
        apply(form, access, lanes, values, form->type, update);
}

const Op *run_atomic(Warp *warp, const Op *op) {
    const Form *form = op->form;
    bool result_used = op->out_count && !op->unused_outputs;
    Access access;
    uint32_t lanes = access_begin(warp, op, SIM_ATOMIC, &access);
    if (warp->observed)
        access_announce(warp, op, &access,
                        &(SimAccess){.element_size = access.size,
                                     .atomic = operation_of(form->mode),
                                     .result_used = result_used});
    Values values;
    operand_read_all(warp, op->in[1], values.b);
    operand_read_all(warp, op->in[op->in_count - 1], values.c);
    apply_all(form, &access, lanes, &values);
    if (result_used) {
        uint64_t seen = 0;
        FOR_EACH_LANE(lane, lanes) {
            operand_write(warp, op->out[0], lane, values.old[lane]);
            seen = seen * 31 + values.old[lane] + access.address[lane];
        }
        warp_poll(warp, seen);
    }
    return warp_next(warp, op);
}
