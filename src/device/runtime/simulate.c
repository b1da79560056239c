#include "device/runtime/simulate.h"

#include "device/check/allocation.h"
#include "device/check/bypass.h"
#include "device/check/explain.h"
#include "device/debug/debugger.h"
#include "device/debug/first_nan.h"
#include "device/debug/watch.h"
#include "device/order/recorder.h"
#include "device/profile/observation.h"
#include "device/profile/work.h"
#include "device/runtime/calls.h"
#include "device/runtime/host.h"
#include "device/runtime/repeats.h"
#include "device/timing/timer.h"

// Everyone who may watch a launch. A new observer needs only a place here. They finish last first,
// so %%watch knows whom the others blame.
static const ObserverKind *const kinds[] = {&watch_kind,       &recorder_kind, &bypass_kind,
                                            &work_kind,        &checker_kind,  &timer_kind,
                                            &observation_kind, &debugger_kind, &first_nan_kind};

void simulate_cell_begin(const json_t *options) {
    repeats_cell_begin();
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        kinds[i]->cell_begin(options);
}

void simulate_cell_end(void) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        char *notice = kinds[i]->cell_end ? kinds[i]->cell_end() : NULL;
        if (notice)
            host_notice("%s", notice);
        free(notice);
    }
}

// ---- One launch

typedef struct {
    const Observer *observer;
    uint64_t wanted; // the next block that it has asked for
    bool asked, done;
} Watcher;

typedef struct {
    Observer at[COUNT_OF(kinds)];
    size_t count;
    Watcher watchers[COUNT_OF(kinds)]; // those of them that see events
    size_t watcher_count;
    uint64_t chosen; // the latest block
    bool crowded;    // others have had to start beside it
} Audience;

// The first block that anyone wants.
static uint64_t next_block(void *self, uint64_t from) {
    Audience *audience = self;
    audience->chosen = SIM_NO_BLOCK;
    audience->crowded = false;
    for (Watcher *each = audience->watchers; each < audience->watchers + audience->watcher_count;
         each++) {
        if (!each->done && (!each->asked || each->wanted < from))
            each->wanted = each->observer->next_block(each->observer->self, from);
        each->asked = true;
        each->done |= each->wanted == SIM_NO_BLOCK;
        if (!each->done && each->wanted < audience->chosen)
            audience->chosen = each->wanted;
    }
    return audience->chosen;
}

static unsigned watchers(void *self, uint64_t block) {
    Audience *audience = self;
    unsigned bits = 0;
    audience->crowded |= block != audience->chosen;
    for (size_t i = 0; i < audience->watcher_count; i++) {
        const Watcher *each = &audience->watchers[i];
        bits |= (unsigned)(!each->done && (each->wanted == block || block != audience->chosen))
                << i;
    }
    return bits;
}

static bool enough(void *self) {
    Audience *audience = self;
    bool all = true;
    for (Watcher *each = audience->watchers; each < audience->watchers + audience->watcher_count;
         each++) {
        if (!each->done && (audience->crowded || each->wanted == audience->chosen))
            each->done = each->observer->enough(each->observer->self);
        all &= each->done;
    }
    return all;
}

// A proved repeat is run only if someone wants to watch it.
CheckOutcome simulate_launch(const CheckLaunch *asked) {
    if (work_skips_launch(asked)) {
        repeats_note(asked, NULL, false);
        return (CheckOutcome){0};
    }
    const SimTotals *earlier = repeats_find(asked);
    CheckLaunch known = *asked, *call = &known;
    known.repeats = earlier != NULL;
    bool is_idempotent = known.repeats, is_shown = false;
    allocation_name_arguments(call);
    Audience audience = {.chosen = SIM_NO_BLOCK};
    SimObserver events[COUNT_OF(kinds)];
    SimWatch watch = {.observers = events,
                      .self = &audience,
                      .next_block = next_block,
                      .enough = enough,
                      .watchers = watchers};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Observer *observer = &audience.at[audience.count];
        if (!kinds[i]->start(call, observer))
            continue;
        audience.count++;
        if (observer->next_block) {
            audience.watchers[audience.watcher_count++] = (Watcher){.observer = observer};
            events[watch.observer_count++] = observer->events;
        }
        is_shown |= observer->is_shown;
    }
    watch.skip_the_rest = is_shown && call->rehearsal;

    CheckOutcome outcome = {0};
    SimLaunch launch = call->launch;
    launch.watch = watch.observer_count ? &watch : NULL;
    launch.totals = &outcome.totals;
    launch.is_idempotent = &is_idempotent;
    bool runs = !earlier || launch.watch;
    SimFault *fault = runs ? sim_launch(&launch) : NULL;
    if (!runs)
        outcome.totals = *earlier;

    outcome.fatal = fault ? explain_fault(call, fault) : NULL;
    outcome.culprit = check_culprit(call, fault);
    while (audience.count--)
        audience.at[audience.count].finish(audience.at[audience.count].self, &outcome);
    if (fault)
        sim_fault_free(fault);
    repeats_note(call, &outcome.totals, is_idempotent && !is_shown);
    return outcome;
}

void simulate_outcome_free(CheckOutcome *outcome) {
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

CheckLaunch simulate_describe(const RtLaunch *launch, Sim *sim, SimModule *module) {
    const RtKernel *kernel = launch->kernel;
    return (CheckLaunch){
        .sim = sim,
        .launch = {.module = module,
                   .kernel = kernel->code,
                   .grid = simulate_shape(launch->grid),
                   .block = simulate_shape(launch->block),
                   .dynamic_shared_bytes = launch->shared,
                   .parameters = launch->parameters,
                   .cooperative = launch->cooperative,
                   .multiprocessors = (unsigned)rt.properties.multiProcessorCount},
        .name = launch_name(launch),
        .ptx = kernel->module->code->ptx,
        .sources = modules_sources(kernel->module),
        .site = launch->site,
        .dialect = rt.dialect,
        .arguments = launch->arguments,
        .argument_count = launch->argument_count,
        .place_of = host_place_of,
        .bounds_only = launch->bounds_only || !rt.checking,
    };
}

Failure *simulate_conclude(const RtLaunch *launch, CheckOutcome *outcome) {
    for (size_t i = 0; i < outcome->notices.count; i++)
        host_notice("%s", outcome->notices.at[i]);
    for (size_t i = 0; i < outcome->deferred.count; i++)
        call_defer(outcome->deferred.at[i]);
    Work work = launch_work(launch);
    report_add_fields(&work, outcome->row);
    Failure *fatal = outcome->fatal;
    outcome->deferred.count = 0;
    outcome->row = NULL;
    outcome->fatal = NULL;
    simulate_outcome_free(outcome);
    return fatal;
}
