// Chooses who watches a launch and for how long, runs it, and gathers what they have to say.
//
// Watching is many times slower than running, so "auto" gives each launch a budget, counted in
// work and not in time, so that a cell gets the same verdict on every machine.
#include "check/check.h"

#include "base/text.h"
#include "check/allocation.h"
#include "check/detector.h"
#include "check/explain.h"
#include "profile/observation.h"

#include <stdlib.h>
#include <string.h>

enum {
    LAUNCH_BUDGET = 48 * 1024,
    WHOLE_BUDGET = 8 * LAUNCH_BUDGET, // the most for a kernel's first launch: see fit_budget
    CELL_BUDGET = 16 * LAUNCH_BUDGET, // after which only a kernel's first launch is watched
    WORK_PER_POLL = 128,              // the instructions between two calls of `enough`
    MAX_KERNELS = 64,
    MAX_TRACES = 4,
};

typedef enum { SANITIZE_AUTO, SANITIZE_OFF, SANITIZE_FULL } Sanitize;

typedef struct {
    Sanitize sanitize;
    const json_t *options;
    uint64_t work, launches, launches_unchecked;
    const SimKernel *kernels[MAX_KERNELS]; // those watched so far
    size_t kernel_count;
    Phrase observed[MAX_KERNELS]; // the row_key of each launch profiled or traced
    size_t observed_count;
    Phrase gap; // the first launch that was checked only in part
} CellState;

static CellState cell;

void check_cell_begin(const json_t *options) {
    const char *sanitize = text_field(options, "sanitize", "auto");
    cell = (CellState){.options = options};
    cell.sanitize = text_equal(sanitize, "off")    ? SANITIZE_OFF
                    : text_equal(sanitize, "full") ? SANITIZE_FULL
                                                   : SANITIZE_AUTO;
    findings_new_cell();
}

char *check_cell_end(void) {
    Phrase gap = cell.gap;
    if (!*gap.text && cell.launches_unchecked)
        gap = phrase("%s of %s",
                     words_number((long long)(cell.launches - cell.launches_unchecked)).text,
                     phrase("%s launches", words_number((long long)cell.launches).text).text);
    bool full = cell.sanitize == SANITIZE_FULL;
    check_cell_begin(NULL);
    if (!*gap.text)
        return NULL;
    return mem_printf("Races and unwritten reads were looked for in only %s. %s", gap.text,
                      full ? "That is the checker's limit; try a smaller size."
                           : "%sanitize full checks everything, more slowly.");
}

static bool wants(const char *view) {
    return text_equal(text_field(cell.options, "observe", ""), view);
}

static Phrase row_key(const char *name, SimDim grid, SimDim block) {
    return phrase("%u %u %u %u %u %u %s", grid.x, grid.y, grid.z, block.x, block.y, block.z, name);
}

bool check_observing(const char *name, SimDim grid, SimDim block) {
    if (cell.observed_count >= (wants("profile") ? MAX_KERNELS : wants("trace") ? MAX_TRACES : 0))
        return false;
    Phrase key = row_key(name, grid, block);
    for (size_t i = 0; i < cell.observed_count; i++)
        if (text_equal(cell.observed[i].text, key.text))
            return false;
    return true;
}

// ---- One launch

typedef struct {
    const CheckLaunch *call;
    Detector *detector;      // or NULL
    Observation observation; // zeroed if there is none
    bool may_stretch;        // its budget, to WHOLE_BUDGET
} Watch;

// CUB's and Thrust's own kernels are not the user's to mend, and read unwritten memory on purpose.
static bool is_library_kernel(const SimKernel *kernel) {
    return text_starts(kernel->name, "_ZN3cub") || text_starts(kernel->name, "_ZN6thrust");
}

static bool is_first_launch(const SimKernel *kernel) {
    for (size_t i = 0; i < cell.kernel_count; i++)
        if (cell.kernels[i] == kernel)
            return false;
    if (cell.kernel_count == MAX_KERNELS)
        return false;
    cell.kernels[cell.kernel_count++] = kernel;
    return true;
}

static void choose_detector(Watch *watch) {
    const CheckLaunch *call = watch->call;
    if (cell.sanitize == SANITIZE_OFF || call->bounds_only ||
        is_library_kernel(call->launch.kernel))
        return;
    cell.launches++;
    if (cell.sanitize == SANITIZE_FULL) {
        watch->detector = detector_create(call, UINT64_MAX);
        return;
    }
    watch->may_stretch = is_first_launch(call->launch.kernel);
    if (watch->may_stretch || cell.work < CELL_BUDGET)
        watch->detector = detector_create(call, watch->may_stretch ? WHOLE_BUDGET : LAUNCH_BUDGET);
    else
        cell.launches_unchecked++;
}

// Once the cost of a block is known, a kernel's first launch keeps the large budget if that covers
// it whole. If not, it gets enough for two neighbouring blocks and the last.
static void fit_budget(const Watch *watch) {
    uint64_t done = detector_blocks_done(watch->detector);
    if (!done)
        return;
    uint64_t each = detector_work(watch->detector) / done, budget = 4 * each;
    if (each < WHOLE_BUDGET / sim_volume(watch->call->launch.grid) || budget > WHOLE_BUDGET)
        budget = WHOLE_BUDGET;
    detector_set_budget(watch->detector, budget > LAUNCH_BUDGET ? budget : LAUNCH_BUDGET);
}

// Mistakes gather at the edges, so what is left of the budget goes to the last block. Blocks that
// print or signal to each other keep their order.
static uint64_t next_checked_block(const Watch *watch, uint64_t from) {
    const Detector *detector = watch->detector;
    uint64_t left = detector_work_left(detector), done = detector_blocks_done(detector);
    uint64_t last = sim_volume(watch->call->launch.grid) - 1;
    if (!left || from > last)
        return SIM_NO_BLOCK;
    if (done < 2 || left / 3 > detector_work(detector) / done || detector_saw_hand_overs(detector))
        return from;
    return watch->call->ptx && !strstr(watch->call->ptx, "vprintf") ? last : from;
}

static Observation observation_for(const CheckLaunch *call) {
    if (call->bounds_only || !check_observing(call->name, call->launch.grid, call->launch.block))
        return (Observation){0};
    cell.observed[cell.observed_count++] =
        row_key(call->name, call->launch.grid, call->launch.block);
    if (wants("trace"))
        return trace_start(call, json_object_get(cell.options, "trace_block"));
    return counters_start(call, cell.sanitize == SANITIZE_FULL);
}

// A profile's sample must be its own choice; a trace ignores the blocks that it did not ask for.
static uint64_t next_block(void *self, uint64_t from) {
    const Watch *watch = self;
    const Observation *observation = &watch->observation;
    if (watch->may_stretch)
        fit_budget(watch);
    uint64_t observed = observation->finish
                            ? observation->next_block(observation->observer.self, from)
                            : SIM_NO_BLOCK;
    if (!watch->detector || (observation->finish && wants("profile")))
        return observed;
    uint64_t checked = next_checked_block(watch, from);
    return checked < observed ? checked : observed;
}

static bool enough(void *self) {
    Watch *watch = self;
    if (watch->detector)
        detector_charge(watch->detector, WORK_PER_POLL);
    if (watch->observation.finish && !watch->observation.enough(watch->observation.observer.self))
        return false;
    return !watch->detector || !detector_work_left(watch->detector);
}

static void note_gap(const CheckLaunch *call, const Detector *detector, const Findings *findings) {
    uint64_t done = detector_blocks_done(detector), blocks = sim_volume(call->launch.grid);
    if (*cell.gap.text)
        return;
    if (findings->partial && done)
        cell.gap = phrase("%s of the %s of %s", words_number((long long)done).text,
                          words_count((long long)blocks, "block").text, call->name);
    else if (findings->partial)
        cell.gap = phrase("the beginning of %s", call->name);
    else if (findings->missed_reads)
        cell.gap = phrase("part of %s", call->name);
}

// Returns whether the detector saw every write.
static bool gather_findings(const Watch *watch, CheckOutcome *outcome) {
    const Findings *findings = detector_finish(watch->detector);
    cell.work += detector_work(watch->detector);
    if (outcome->fatal) // threads that faulted left their work undone, which misleads the detector
        return false;
    findings_judge(watch->call, findings, outcome);
    if (!outcome->deferred.count)
        note_gap(watch->call, watch->detector, findings);
    return !findings->partial;
}

CheckOutcome check_launch(const CheckLaunch *call) {
    allocation_name_arguments(call);
    Watch watch = {.call = call, .observation = observation_for(call)};
    choose_detector(&watch);
    SimObserver observers[2];
    SimWatch watching = {
        .observers = observers, .self = &watch, .next_block = next_block, .enough = enough};
    if (watch.detector)
        observers[watching.observer_count++] = detector_observer(watch.detector);
    if (watch.observation.finish) {
        observers[watching.observer_count++] = watch.observation.observer;
        watching.skip_the_rest = call->rehearsal;
    }

    SimLaunch launch = call->launch;
    launch.watch = watching.observer_count ? &watching : NULL;
    SimFault *fault = sim_launch(&launch);

    CheckOutcome outcome = {.fatal = fault ? explain_fault(call, fault) : NULL};
    json_t *row =
        watch.observation.finish ? watch.observation.finish(watch.observation.observer.self) : NULL;
    if (fault) // the figures of half a launch would mislead
        json_decref(row);
    else
        outcome.row = row;
    if (!watch.detector || !gather_findings(&watch, &outcome))
        allocation_assume_written(call);
    if (watch.detector)
        detector_destroy(watch.detector);
    if (fault)
        sim_fault_free(fault);
    return outcome;
}

void check_outcome_free(CheckOutcome *outcome) {
    failure_free(outcome->fatal);
    for (size_t i = 0; i < outcome->deferred.count; i++)
        failure_free(outcome->deferred.at[i]);
    for (size_t i = 0; i < outcome->notices.count; i++)
        free(outcome->notices.at[i]);
    free((void *)outcome->deferred.at);
    free((void *)outcome->notices.at);
    json_decref(outcome->row);
    *outcome = (CheckOutcome){0};
}
