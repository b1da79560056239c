// What observers know of a launch and of memory, and what they have to say about them.
//
// This module owns SimRegion.user, where it keeps each allocation's name and which of its bytes
// have been written. Use it from one thread at a time. It calls no host_* function.
#pragma once

#include "common/base/failure.h"
#include "common/base/mem.h"
#include "device/check/dialect.h"
#include "device/sim/sim.h"
#include "warpbook/abi.h"

// ---- Memory. A region that this module was never told of is nameless and counts as written.

void check_attach(Sim *sim); // once for each Sim; takes its sim_on_forget

// A new region. Only SIM_REGION_DEVICE starts unwritten. `caller` is a return address in the
// user's code, or NULL; it goes to CheckLaunch.place_of if there is something to explain.
void check_allocated(SimRegion *region, const void *caller);
void check_freed(SimRegion *region, const void *caller); // just before sim_free

// `name` and `type` are copied, and may be NULL; `element_size` may be 0. A region with no name is
// called by the argument through which a launch reaches it.
void check_describe(SimRegion *region, const char *name, const char *type, size_t element_size);

// The host wrote these bytes, by a copy or a memset. A device-to-device copy calls check_copied
// instead, so that what was unwritten stays so.
void check_written(SimRegion *region, size_t offset, size_t size);
void check_copied(SimRegion *to, size_t to_offset, const SimRegion *from, size_t from_offset,
                  size_t size);

uint64_t check_count_writes(void); // how often those two have been called

// A place for the caller's own record of the region, in lieu of `user`. Never freed here.
void check_set_owner(SimRegion *region, void *owner);
void *check_owner(const SimRegion *region);

// ---- Launches

typedef struct {
    Sim *sim;
    SimLaunch launch; // all but `watch`
    const char *name; // the kernel as the report names it: "scale<float>"

    // Each of these may be absent (NULL or zero), at some cost to the explanations.
    const char *ptx; // the module's text, for the assembler
    const SourceMap *sources;
    WbSite site;
    Dialect dialect;
    const WbArgument *arguments; // for names and flags; values are read from launch.parameters
    unsigned argument_count;
    Place (*place_of)(const void *caller);
    const json_t *device; // rt_device_info, if the launch is profiled and the device is a GPU
    unsigned registers;   // for each thread, as the GPU's own code uses them

    bool repeats;     // set by simulate_launch: it is proved to do just what the last launch did
    bool bounds_only; // watch nothing: warpbook's own kernels, timed repeats
    bool rehearsal; // on a replica of a GPU's memory: blocks that nothing observes may be left out
} CheckLaunch;

// How long a launch would take on the simulated card: see device/timing.
typedef struct {
    double ms;         // on the device, beyond what an empty kernel takes; 0 if nothing is timed
    const char *limit; // what sets that, in a word or two: "DRAM", "latency", "launch"...
    double share;      // of the card's multiprocessors that it keeps busy, up to 1
} Estimate;

// A thread that an error names, or would.
typedef struct {
    bool is_known;
    uint64_t block;
    unsigned thread;
} Culprit;

// The caller owns all of it: take what you want, leaving NULL, and call simulate_outcome_free.
typedef struct {
    Failure *fatal;          // the launch was cut short: for host_fail
    VEC(Failure *) deferred; // races and unwritten reads, each once in a cell: for host_defer
    VEC(char *) notices;     // each once in a cell: for host_notice
    json_t *row;             // NULL, or fields for the launch's row in the report
    Culprit culprit;         // of `fatal`, or else of the first of `deferred`
    Culprit nan_maker;       // of the first NaN that the launch stored, if that was traced
    SimTotals totals;
    Estimate estimate;
} CheckOutcome;

static inline void check_defer(CheckOutcome *outcome, Failure *failure, uint64_t block,
                               unsigned thread) {
    if (!outcome->deferred.count)
        outcome->culprit = (Culprit){true, block, thread};
    VEC_PUSH(&outcome->deferred, failure);
}

// Unknown if there is no fault, or it is no thread's doing.
Culprit check_culprit(const CheckLaunch *call, const SimFault *fault);
