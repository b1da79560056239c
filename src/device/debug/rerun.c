#include "device/debug/rerun.h"

#include "device/sim/state.h"

#include <stdlib.h>

typedef struct {
    const SimRegion *region;
    unsigned char *before, *after;
} Copy;

struct Rerun {
    const CheckLaunch *call;
    VEC(Copy) copies;
    size_t bytes;
    uint64_t first, last; // of the blocks being observed
};

// ---- What the launch can reach

static void add_region(Rerun *rerun, const SimRegion *region) {
    if (!region || !region->host)
        return;
    for (size_t i = 0; i < rerun->copies.count; i++)
        if (rerun->copies.at[i].region == region)
            return;
    VEC_PUSH(&rerun->copies, (Copy){.region = region});
    rerun->bytes += region->size;
}

// Any word may be a pointer.
static void add_pointees(Rerun *rerun, const unsigned char *bytes, size_t size) {
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, sizeof word);
        add_region(rerun, word ? sim_nearest(rerun->call->sim, word) : NULL);
    }
}

// Returns false if a region tells the host how the kernel is getting on, or there is too much.
static bool find_regions(Rerun *rerun, const Reach *reach, size_t most_bytes) {
    enum { MOST_REGIONS = 1024 };
    const SimLaunch *launch = &rerun->call->launch;
    add_pointees(rerun, launch->parameters, launch->kernel->parameter_bytes);
    for (size_t i = 0; i < reach->variable_count; i++)
        add_region(rerun, sim_module_variable(launch->module, reach->variables[i]->info.name));
    for (size_t i = 0; i < rerun->copies.count; i++) {
        const SimRegion *region = rerun->copies.at[i].region;
        if (rerun->bytes > most_bytes || rerun->copies.count > MOST_REGIONS ||
            (reach->signals && region->kind == SIM_REGION_PINNED))
            return false;
        if (reach->loads_pointers)
            add_pointees(rerun, region->host, region->size);
    }
    return true;
}

static unsigned char *copy_of(const SimRegion *region) {
    return memcpy(mem_alloc(region->size + 1), region->host, region->size);
}

Rerun *rerun_prepare(const CheckLaunch *call, size_t *allowance) {
    enum { MOST_BYTES = 128 << 20 };
    const Reach *reach = &((const KernelCode *)call->launch.kernel)->reach;
    if (reach->uses_heap || reach->calls_runtime)
        return NULL;
    Rerun *rerun = mem_alloc(sizeof *rerun);
    rerun->call = call;
    if (!find_regions(rerun, reach, *allowance < MOST_BYTES ? *allowance : MOST_BYTES)) {
        rerun_free(rerun);
        return NULL;
    }
    *allowance -= rerun->bytes;
    for (size_t i = 0; i < rerun->copies.count; i++)
        rerun->copies.at[i].before = copy_of(rerun->copies.at[i].region);
    return rerun;
}

void rerun_free(Rerun *rerun) {
    if (!rerun)
        return;
    for (size_t i = 0; i < rerun->copies.count; i++) {
        free(rerun->copies.at[i].before);
        free(rerun->copies.at[i].after);
    }
    free(rerun->copies.at);
    free(rerun);
}

// ---- Running

// Memory that is the same is not written, since it may be read-only.
static void restore(const SimRegion *region, const unsigned char *bytes) {
    if (memcmp(region->host, bytes, region->size) != 0)
        memcpy(region->host, bytes, region->size);
}

static uint64_t next_block(void *self, uint64_t from) {
    return from <= ((const Rerun *)self)->last ? from : SIM_NO_BLOCK;
}

static unsigned watchers(void *self, uint64_t block) {
    return block >= ((const Rerun *)self)->first;
}

SimFault *rerun_observe(Rerun *rerun, const SimObserver *observer, uint64_t first, uint64_t last) {
    for (size_t i = 0; i < rerun->copies.count; i++) {
        Copy *copy = &rerun->copies.at[i];
        copy->after = copy->after ? copy->after : copy_of(copy->region);
        restore(copy->region, copy->before);
    }
    rerun->first = first;
    rerun->last = last;
    SimLaunch launch = rerun->call->launch;
    launch.print = NULL;
    launch.progress = NULL;
    launch.deadline_ms = 0;
    launch.watch =
        &(SimWatch){observer, 1, rerun, next_block, .watchers = watchers, .skip_the_rest = true};
    SimFault *fault = sim_launch(&launch);
    for (size_t i = 0; i < rerun->copies.count; i++)
        restore(rerun->copies.at[i].region, rerun->copies.at[i].after);
    return fault;
}
