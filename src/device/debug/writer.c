#include "device/debug/writer.h"

typedef struct {
    const WrongElement *wrong;
    Writer best;
} Search;

static void on_access(void *self, const SimEvent *event, const SimAccess *access) {
    Search *search = self;
    const WrongElement *wrong = search->wrong;
    if (access->space != SIM_GLOBAL || access->kind == SIM_READ)
        return;
    FOR_EACH_LANE(lane, event->lanes) {
        const SimRegion *region = sim_region_of(access, lane);
        if (wrong->array ? region->address != wrong->array : region->size != wrong->array_bytes)
            continue;
        uint64_t at = access->address[lane] - region->address;
        uint64_t distance = at >= wrong->offset + wrong->size    ? at - wrong->offset
                            : at + access->size <= wrong->offset ? wrong->offset - at
                                                                 : 0;
        if (!search->best.thread.is_known || distance < search->best.distance)
            search->best =
                (Writer){{true, event->block->index, event->warp * SIM_WARP_SIZE + lane}, distance};
    }
}

Writer writer_find(Rerun *rerun, const CheckLaunch *call, const WrongElement *wrong) {
    Search search = {.wrong = wrong};
    SimObserver observer = {.self = &search, .on_access = on_access};
    sim_fault_free(rerun_observe(rerun, &observer, 0, sim_volume(call->launch.grid) - 1));
    return search.best;
}
