#include "device/gpu/rehearsal.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "device/clock/host_clock.h"
#include "device/debug/debugger.h"
#include "device/debug/first_nan.h"
#include "device/debug/watch.h"
#include "device/gpu/gpu.h"
#include "device/gpu/replica.h"
#include "device/gpu/waits.h"
#include "device/order/recorder.h"
#include "device/profile/observation.h"
#include "device/runtime/allocations.h"
#include "device/runtime/host.h"
#include "device/runtime/streams.h"
#include "device/runtime/timeline.h"

#include <math.h>
#include <stdlib.h>

enum {
    // What "auto" calls a small launch, and how much of a cell's time it spends on them.
    SMALL_THREADS = 1 << 16,
    SMALL_BYTES = 4 << 20,
    MOST_REPEATS = 3,
    CELL_BUDGET_MS = 100,

    PATIENCE_MS = 200, // for earlier work to end; it may be waiting for the host
    TIMED_PATIENCE_MS = 1,

    GAP = 1024,
    GAPS_UNTIL = 1 << 30, // bytes allocated; a gap can cost a whole page of 2 MiB
};

static const float LEAST_MS = 0.002F; // between two events with a kernel between them

static struct {
    double spent_ms, began_ms; // the second is 0 between rehearsals
    bool gap_mentioned;
} cell;

// ---- Events

static struct {
    double total_ms;     // of all rehearsals, during which the GPU stood idle
    Ordered when_marked; // for each of the user's events, that total when it was last recorded
} pauses;

static double paused_before(cudaEvent_t event) {
    const double *total = ordered_get(&pauses.when_marked, (uintptr_t)event);
    return total ? *total : 0;
}

cudaError_t rehearsal_record_event(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    double *total = ordered_get(&pauses.when_marked, (uintptr_t)event);
    if (!total)
        ordered_put(&pauses.when_marked, (uintptr_t)event, total = mem_alloc(sizeof *total));
    *total = pauses.total_ms;
    return gpu.cudaEventRecordWithFlags(event, stream, flags);
}

cudaError_t rehearsal_time_between(float *ms, cudaEvent_t start, cudaEvent_t end) {
    cudaError_t result = gpu.cudaEventElapsedTime(ms, start, end);
    float paused = (float)(paused_before(end) - paused_before(start));
    if (!result && paused > 0 && *ms > paused / 2) // unless a graph has recorded them since
        *ms = fmaxf(*ms - paused, LEAST_MS);
    return result;
}

cudaError_t rehearsal_destroy_event(cudaEvent_t event) {
    free(ordered_get(&pauses.when_marked, (uintptr_t)event));
    ordered_remove(&pauses.when_marked, (uintptr_t)event);
    return gpu.cudaEventDestroy(event);
}

// ---- Which launches

void rehearsal_cell_begin(void) {
    cell.spent_ms = cell.began_ms = 0;
    cell.gap_mentioned = false;
    gpu_forget_launches();
}

void rehearsal_cell_end(json_t *report) {
    if (cell.spent_ms > 0)
        json_object_set_new(report, "checking_ms", json_real(cell.spent_ms));
}

// With no gap, a pointer to the end of one allocation would also be one to the start of the next.
size_t rehearsal_gap(size_t size) {
    bool may_be_copied = size <= SMALL_BYTES && allocations_charged() < GAPS_UNTIL;
    return rt.sanitize == SANITIZE_FULL || (rt.sanitize == SANITIZE_AUTO && may_be_copied) ? GAP
                                                                                           : 0;
}

static bool finishes_by(cudaStream_t stream, double deadline_ms) {
    cudaError_t state = cudaErrorNotReady;
    while ((state = gpu.cudaStreamQuery(stream)) == cudaErrorNotReady && clock_ms() < deadline_ms) {
    }
    return !state;
}

bool rehearsal_user_is_timing(void) {
    return rt.user_timing || host_clock_readings().any;
}

// A rehearsal needs the GPU to have finished. While the user is timing, waiting for other streams
// would undo their overlap, and a long wait would make the launch look as if it blocked.
static bool is_soon_idle(cudaStream_t stream) {
    double deadline_ms =
        clock_ms() + (rehearsal_user_is_timing() ? TIMED_PATIENCE_MS : PATIENCE_MS);
    bool idle = finishes_by(stream, deadline_ms);
    deadline_ms = rehearsal_user_is_timing() ? 0 : deadline_ms;
    for (size_t i = 0; idle && i < streams_unordered_count(); i++)
        idle = finishes_by(streams_unordered_at(i), deadline_ms);
    return idle && finishes_by(NULL, deadline_ms);
}

// The wait would also bring out what earlier kernels printed, sooner than a program does under
// nvcc.
static bool is_worth_a_look(const RtLaunch *launch) {
    Work work = launch_work(launch);
    bool is_small = launch_volume(launch->grid) <= SMALL_THREADS / launch_volume(launch->block);
    if (rt.sanitize != SANITIZE_AUTO || !is_small || timeline_wanted() ||
        cell.spent_ms >= CELL_BUDGET_MS || report_count_of(&work) >= MOST_REPEATS)
        return false;
    if (!rt.program)
        return !rehearsal_user_is_timing() || is_soon_idle(launch->stream);
    return !gpu_may_hold_output() && is_soon_idle(launch->stream);
}

// ---- One launch

static void mention_gap(const RtLaunch *launch, const char *why) {
    if (!cell.gap_mentioned)
        host_notice("%s ran on the GPU without the simulator's checks or counts: %s.",
                    launch_name(launch), why);
    cell.gap_mentioned = true;
}

static Failure *check_on(Replica *replica, SimModule *module, const RtLaunch *launch,
                         bool observing) {
    CheckLaunch call = replica_describe(replica, launch, module);
    json_t *device = observing ? rt_device_info() : NULL;
    call.rehearsal = true;
    call.device = device;
    call.registers = (unsigned)launch->kernel->attributes.numRegs;
    if (!observing && rt.sanitize != SANITIZE_FULL) // few threads may still loop for long
        call.launch.deadline_ms = clock_ms() + CELL_BUDGET_MS;
    Recording recording = {0};
    recorder_ask(waits_wants_footprints() ? &recording : NULL);
    CheckOutcome outcome = simulate_launch(&call);
    replica_move_back(replica, &recording.footprint);
    waits_describe_launch(&call, recording.footprint);
    json_decref(device);
    Failure *fatal = outcome.fatal;
    bool about_memory =
        fatal && (fatal->kind == FAIL_BAD_POINTER || fatal->kind == FAIL_OUT_OF_BOUNDS);
    bool out_of_time = fatal && fatal->kind == FAIL_INTERRUPTED && !interrupt_pending();
    if (fatal && (fatal->kind == FAIL_UNSUPPORTED || fatal->kind == FAIL_CUDA_ERROR ||
                  out_of_time || (about_memory && replica->incomplete))) {
        if (observing || rt.sanitize == SANITIZE_FULL)
            mention_gap(launch, about_memory ? "it uses memory that a library allocated"
                                             : buf_text(&fatal->evalue));
        simulate_outcome_free(&outcome);
        replica_note_writes(replica, false);
        return NULL;
    }
    if (!fatal)
        replica_note_writes(replica, true);
    if (fatal && fatal->kind != FAIL_INTERRUPTED)
        failure_note(fatal, "The simulator found this first, so the GPU did not run the launch.");
    return simulate_conclude(launch, &outcome);
}

cudaError_t rehearsal_run(const RtLaunch *launch, Failure **failure) {
    bool is_users = !launch->bounds_only && rt.checking;
    bool observing = is_users && !rt.quiet &&
                     (observation_wanted(launch_name(launch), simulate_shape(launch->grid),
                                         simulate_shape(launch->block)) ||
                      watch_wanted(launch_name(launch)) ||
                      debugger_may_stop_in(modules_sources(launch->kernel->module)));
    bool required = observing || (is_users && rt.sanitize == SANITIZE_FULL);
    if (!required && !(is_users && is_worth_a_look(launch))) {
        allocations_epoch += !launch->bounds_only;
        first_nan_pass_by(is_users);
        return cudaSuccess;
    }
    cudaError_t result = waits_unseen_synchronize();
    if (result)
        return result;
    cell.began_ms = clock_ms();
    host_clock_leave_out(true);
    Replica replica = replica_create(true, required ? REPLICA_MOST_BYTES : SMALL_BYTES);
    SimModule *module = replica_add(&replica, launch);
    if (module) {
        *failure = check_on(&replica, module, launch, observing);
        sim_module_unload(module);
    } else if (required) {
        mention_gap(launch,
                    replica.bytes > replica.limit
                        ? "it reaches more than 4 GiB of memory"
                        : "function pointers, malloc and launches in kernels, and code without "
                          "PTX cannot be followed from a GPU");
    }
    if (!module)
        first_nan_pass_by(true);
    allocations_epoch += !module || replica.incomplete;
    replica_destroy(&replica);
    return cudaSuccess;
}

void rehearsal_end(void) {
    if (cell.began_ms <= 0)
        return;
    host_clock_leave_out(false);
    double took_ms = clock_ms() - cell.began_ms;
    cell.began_ms = 0;
    cell.spent_ms += took_ms;
    pauses.total_ms += took_ms;
}
