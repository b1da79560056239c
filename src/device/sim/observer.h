// What the simulator tells checkers, counters and pictures. Each event is about one warp.
//
// Observed blocks run first, in rising order, on the thread that called sim_launch; the others
// follow on all cores. A block's warps take turns, each running until it ends, reaches a barrier
// or has looped for a long time. Blocks run one after another, unless they wait for each other
// (a cooperative launch, a spin on a flag): then several are under way and their events interleave.
// Events are borrowed for the call. Sites last as long as the program, stacks as the launch.
#pragma once

#include "device/sim/lane_set.h"
#include "device/sim/sim.h"

typedef struct {
    uint64_t index; // in the grid; see sim_coordinates
    unsigned threads;
    const SimRegion *shared; // its variables in order of `offset`, the same for every block
    size_t shared_count;
    size_t shared_bytes; // static and dynamic
} SimBlock;

// Who did it, and where. Lane i is thread 32 * warp + i of the block.
typedef struct {
    const SimBlock *block;
    void *state; // what this observer's on_block_start returned
    unsigned warp;
    uint32_t lanes; // a bit for each lane that took part; never 0
    const SimSite *site;
    const SimStack *callers; // NULL in the kernel's own body
} SimEvent;

enum {
    SIM_VOLATILE = 1,
    SIM_RELAXED = 2, // a strong access: any atomic, or ld or st with .relaxed, .acquire or .release
    SIM_RELEASE = 4,
    SIM_MATRIX = 8,  // one of the requests that a wmma.load, a wmma.store or an ldmatrix makes
    SIM_TEXEL = 16,  // one of those that a fetch from a texture is made of
    SIM_SQUARE = 32, // the first of up to four such, which a texture unit reads at once
};

typedef enum {
    SIM_ATOM_ADD,
    SIM_ATOM_MIN,
    SIM_ATOM_MAX,
    SIM_ATOM_INC,
    SIM_ATOM_DEC,
    SIM_ATOM_AND,
    SIM_ATOM_OR,
    SIM_ATOM_XOR,
    SIM_ATOM_EXCH,
    SIM_ATOM_CAS,
} SimAtomicOp;

// Announced just before it happens. Lanes that fault are left out: they come back as a SimFault.
// A generic access whose lanes fall in several spaces gives one event for each space.
// Parameters are not announced. The arrays are indexed by lane, and hold only for `lanes`.
typedef struct {
    SimSpace space;
    SimAccessKind kind;
    unsigned size;         // bytes for each lane: 1 to 32, and the address is a multiple of it
    unsigned element_size; // less than `size` for a vector access
    unsigned flags;
    SimAtomicOp atomic; // of SIM_ATOMIC
    bool result_used;   // false for an atomic whose old value, or a load whose value, nothing reads
    uint8_t unused_elements; // of a vector load: a bit for each element that nothing reads

    // The byte within the region is address - region->address. For shared memory, add
    // region->offset to get the byte within the block's memory, whose bank is byte / 4 % 32.
    const uint64_t *address;
    const SimRegion *region;         // the first lane's
    const SimRegion *const *regions; // NULL when that is every lane's; see sim_region_of

    // Only for SIM_WRITE: the bytes there now, and those that each lane is about to store.
    const unsigned char *const *memory;
    const unsigned char (*stored)[SIM_MAX_ACCESS_BYTES]; // see sim_stored_by
    const uint32_t *words; // in place of `stored`, when one register holds it all
} SimAccess;

static inline const unsigned char *sim_stored_by(const SimAccess *access, unsigned lane) {
    return access->words ? (const unsigned char *)&access->words[lane] : access->stored[lane];
}

static inline const SimRegion *sim_region_of(const SimAccess *access, unsigned lane) {
    return access->regions ? access->regions[lane] : access->region;
}

// ---- Values that were never set: see unset.h

typedef enum {
    SIM_FROM_VARIABLE,   // with no starting value
    SIM_FROM_MEMORY,     // that nothing had written
    SIM_FROM_ASYNC_COPY, // a read of what cp.async brings, before the wait for it
    SIM_FROM_LANE,       // a shuffle from a lane that took no part in it
    SIM_FROM_DIVISION,   // of an integer by zero
} SimOriginKind;

typedef enum { SIM_COPIED, SIM_ADDED, SIM_CALCULATED } SimFate; // the first thing done with it

// Where such a value came from, which is always in the block that uses it.
typedef struct {
    const SimSite *site;
    const SimStack *callers;
    union {
        const SimRegion *region; // of a read
        const char *name;        // of a variable; NULL if the PTX does not give it
    };
    uint64_t address; // of a read; for a shuffle, the lane that it wanted
    uint16_t thread;
    uint8_t kind, fate;
    uint8_t size; // of a read
} SimOrigin;

typedef enum {
    SIM_USE_BRANCH,
    SIM_USE_ADDRESS,
    SIM_USE_PRINTF,
    SIM_USE_RESULT, // stored in global memory
    SIM_USE_MEMBER, // the same, but as a part of something larger, such as a struct
} SimUse;

// Whether a value has been stored in that byte of a block whose unset values are followed.
bool sim_shared_is_written(const SimBlock *block, size_t offset);

typedef enum { SIM_NOT_INPUT, SIM_MAY_BE_INPUT, SIM_IS_INPUT } SimInput;

struct Function; // program.h
struct Op;
struct Warp; // machine.h

// Any callback may be NULL, and then costs nothing.
typedef struct {
    void *self;
    void *(*on_block_start)(void *self, const SimBlock *block);
    void (*on_block_end)(void *self, const SimBlock *block, void *state); // also after a fault

    void (*on_access)(void *self, const SimEvent *event, const SimAccess *access);

    // A block barrier opens. `arrived[w]` has the lanes of warp w that came to it: with a plain
    // __syncthreads, all that have not returned. The event is that of the last warp to come.
    void (*on_barrier)(void *self, const SimEvent *event, const uint32_t *arrived);

    // The lanes have met at __syncwarp (`orders_memory`), or at a shuffle, vote, match or redux.
    void (*on_warp_sync)(void *self, const SimEvent *event, bool orders_memory);

    void (*on_fence)(void *self, const SimEvent *event); // of any scope

    // A conditional branch, which diverges if `taken` is neither 0 nor all of the event's lanes.
    void (*on_branch)(void *self, const SimEvent *event, uint32_t taken);

    // Every instruction, a run at a time, some while after it has run. The event's lanes ran them
    // all; its site is the first. One with a guard, other than a branch, is announced only for the
    // lanes whose guard is true.
    void (*on_instructions)(void *self, const SimEvent *event, const SimSite *const *sites,
                            size_t count);

    // The lanes are about to run the basic block that starts with `first`.
    void (*on_basic_block)(void *self, const SimEvent *event, const struct Function *function,
                           const struct Op *first);

    // For following a warp Op by Op, which is slow. `on_step` comes before each. `on_result` comes
    // after one that has written its outputs, and `on_fault` before the lanes are ended.
    void (*on_step)(void *self, const SimEvent *event, const struct Warp *warp,
                    const struct Op *op);
    void (*on_result)(void *self, const SimEvent *event, const struct Warp *warp,
                      const struct Op *op);
    void (*on_fault)(void *self, const SimEvent *event, const struct Warp *warp,
                     const struct Op *op, const SimFault *facts);

    // The lanes call a function such as __shfl_sync with a `mask` that leaves them out.
    void (*on_outside_mask)(void *self, const SimEvent *event, uint32_t mask);

    // Giving these two has unset values followed. The first comes before `on_access` of a read or
    // atomic in global memory. It returns the lanes that meet unwritten bytes, and for each of
    // those sets `bytes[lane]`, a bit for a byte.
    uint32_t (*find_unwritten)(void *self, const SimEvent *event, const SimAccess *access,
                               uint32_t *bytes);
    void (*on_unset_use)(void *self, const SimEvent *event, const SimOrigin *origin, SimUse use);

    // It follows no instructions, basic blocks or branches, so its blocks may run as machine code.
    bool allows_native;

    // With all three of these it may be spared reads that cannot race: those of shared memory that
    // is all set and that nothing can write to until the next barrier, and those of inputs.
    // The first is asked as a block starts, and after each barrier. The second tells which lanes
    // have made such reads, before the next barrier or the block's end.
    bool (*can_be_spared_reads)(void *self, void *state);
    void (*on_spared_reads)(void *self, void *state, unsigned warp, uint32_t lanes);
    SimInput (*is_input)(void *self, const SimRegion *region); // which holds until it is written
} SimObserver;

#define SIM_NO_BLOCK UINT64_MAX

struct SimWatch {
    const SimObserver *observers; // at most 8
    size_t observer_count;

    void *self; // for these three, which may be NULL
    // The first block to observe whose index is at least `from`, or SIM_NO_BLOCK. Asked when the
    // previous one has ended. Without it every block is observed. So is every block of a
    // cooperative launch, and any that must be started because the observed ones wait for it.
    uint64_t (*next_block)(void *self, uint64_t from);
    // Asked every few thousand instructions. Once it is true, the blocks under way get their
    // on_block_end, no more events come, and the launch goes on at full speed.
    bool (*enough)(void *self);
    // A bit for each observer that is to see that block. Asked when it starts, and again after each
    // `enough`: an observer that is then left out gets its on_block_end.
    unsigned (*watchers)(void *self, uint64_t block);

    bool skip_the_rest; // run only what is observed, and stop at `enough`
};
