// Runs a launch on the simulator under observers, and puts what they found into words.
//
// This module owns SimRegion.user, where it keeps each allocation's name and which of its bytes
// have been written. Use it from one thread at a time. It calls no host_* function.
#pragma once

#include "base/failure.h"
#include "base/mem.h"
#include "sim/sim.h"
#include "warpbook/abi.h"

// ---- One cell or program

// Reads "sanitize" ("off", "auto" or "full") and "observe" ("profile" or "trace", the latter with
// "trace_block": [x, y, z]), and renews the budget of "auto". `options` may be NULL, and is
// borrowed until check_cell_end.
void check_cell_begin(const json_t *options);

// Returns a notice that the caller shows and frees (that only part was checked), or NULL.
char *check_cell_end(void);

// Whether the cell asks for a profile or trace that this kernel and shape have not had yet.
// On a GPU, such a launch must be mirrored and given to check_launch, whatever its size.
bool check_observing(const char *name, SimDim grid, SimDim block);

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

// A place for the caller's own record of the region, in lieu of `user`. Never freed here.
void check_set_owner(SimRegion *region, void *owner);
void *check_owner(const SimRegion *region);

// ---- Launches

typedef struct {
    Sim *sim;
    SimLaunch launch; // all but `watch`
    const char *name; // the kernel as the report names it: "scale<float>"

    // Each of these may be absent (NULL or zero), at some cost to the explanations.
    const char *ptx; // the module's text
    const SourceMap *sources;
    WbSite site;
    const WbArgument *arguments; // for names and flags; values are read from launch.parameters
    unsigned argument_count;
    Place (*place_of)(const void *caller);
    const json_t *device; // rt_device_info, if check_observing and the device is a GPU
    unsigned registers;   // for each thread, as the GPU's own code uses them

    bool bounds_only; // watch nothing: warpbook's own kernels, timed repeats
    bool rehearsal;   // on a mirror of a GPU's memory: blocks that nothing observes may be left out
} CheckLaunch;

// The caller owns all of it: take what you want, leaving NULL, and call check_outcome_free.
typedef struct {
    Failure *fatal;          // the launch was cut short: for host_fail
    VEC(Failure *) deferred; // races and unwritten reads, each once in a cell: for host_defer
    VEC(char *) notices;     // each once in a cell: for host_notice
    json_t
        *row; // NULL, or fields for the launch's row in the report: "counters", "profile", "trace"
} CheckOutcome;

CheckOutcome check_launch(const CheckLaunch *launch);
void check_outcome_free(CheckOutcome *outcome);
