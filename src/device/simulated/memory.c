// Simulated memory: allocating and freeing it, and where managed memory is.
#include "device/check/check.h"
#include "device/clock/host_clock.h"
#include "device/runtime/calls.h"
#include "device/simulated/pools.h"
#include "device/simulated/watch.h"

static SimRegion *region_of(const void *pointer) {
    return sim_find(simulated.sim, (uintptr_t)pointer);
}

static size_t offset_in(const SimRegion *region, const void *pointer) {
    return (uintptr_t)pointer - region->address;
}

void *simulated_bytes(const void *address, size_t size, bool write) {
    SimRegion *region = region_of(address);
    if (!region || !simulated_fits(region, address, size))
        return NULL;
    if (write)
        check_written(region, offset_in(region, address), size);
    return region->host + offset_in(region, address);
}

// ---- Allocating

static void adopt(SimRegion *region) {
    check_allocated(region, call_caller());
    simulated.shared_regions += watch_is_shared(region);
}

static cudaError_t allocate(void **pointer, size_t size, SimRegionKind kind, int device) {
    if (!pointer)
        return cudaErrorInvalidValue;
    SimRegion *region = size ? sim_alloc(simulated.sim, kind, device, size) : NULL;
    *pointer = region ? rt_pointer(region->address) : NULL;
    if (!region)
        return size ? cudaErrorMemoryAllocation : cudaSuccess;
    adopt(region);
    return cudaSuccess;
}

cudaError_t simulated_allocate(void **pointer, size_t size, int device) {
    return allocate(pointer, size, SIM_REGION_DEVICE, device);
}

// Unlike those of a stream's pool, these allocations go to the driver, which takes its time.
static cudaError_t allocate_now(void **pointer, size_t size, SimRegionKind kind) {
    cudaError_t result = pointer && size ? simulated_check_captures() : cudaSuccess;
    result = result ? result : allocate(pointer, size, kind, rt_device);
    if (!result)
        host_clock_spend(kind == SIM_REGION_PINNED ? cost_of_pinning(size)
                                                   : cost_of_call(CALL_MALLOC));
    return result;
}

// A pooled buffer's region is cut to the part in use. Its owner field then has its true size.
void simulated_describe(const Allocation *allocation) {
    SimRegion *region = sim_find(simulated.sim, allocation->address);
    if (!check_owner(region))
        check_set_owner(region, rt_pointer(region->size));
    if (allocation->size <= (uintptr_t)check_owner(region))
        region->size = allocation->size;
    check_describe(region, allocation->name, allocation->type, allocation->element_size);
}

static void free_region(SimRegion *region) {
    if (check_owner(region))
        region->size = (uintptr_t)check_owner(region);
    simulated.shared_regions -= watch_is_shared(region);
    watch_forget(region);
    pools_note_freed(region);
    check_freed(region, call_caller());
    sim_free(simulated.sim, region);
}

void simulated_free(void *pointer) {
    free_region(region_of(pointer));
}

// What a graph has allocated lasts as long as its node.
static cudaError_t give_back(SimRegion *region) {
    GraphMemory *memory = graph_memory_at(rt_pointer(region->address));
    if (memory)
        return graph_memory_unmap(memory) ? cudaSuccess : cudaErrorInvalidValue;
    free_region(region);
    return cudaSuccess;
}

// NULL unless it is the start of an allocation of one of those kinds.
static SimRegion *freeable(void *pointer, SimRegionKind kind, SimRegionKind other_kind) {
    SimRegion *region = region_of(pointer);
    return region && !region->name && !offset_in(region, pointer) &&
                   (region->kind == kind || region->kind == other_kind)
               ? region
               : NULL;
}

// Freeing waits for the device, which might still be using the memory.
static cudaError_t release(void *pointer, SimRegionKind kind, SimRegionKind other_kind) {
    SimRegion *region = freeable(pointer, kind, other_kind);
    cudaError_t result = simulated_check_captures();
    if (result || !region)
        return result ? result : pointer ? cudaErrorInvalidValue : cudaSuccess;
    schedule_wait(order_of_device(rt_device));
    schedule_wait(order_of_device(region->device));
    schedule_call(CALL_FREE);
    return give_back(region);
}

void simulated_reset_memory(void) {
    for (size_t i = sim_region_count(simulated.sim); i-- > 0;) {
        SimRegion *region = sim_region_at(simulated.sim, i);
        if (region->device == rt_device && !region->name) // variables have their own owners
            free_region(region);
    }
}

cudaError_t simulated_cudaMalloc(void **pointer, size_t size) {
    return allocate_now(pointer, size, SIM_REGION_DEVICE);
}

cudaError_t simulated_cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return cudaErrorInvalidValue;
    return allocate_now(pointer, size, SIM_REGION_MANAGED);
}

cudaError_t simulated_cudaHostAlloc(void **pointer, size_t size, unsigned flags) {
    unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
    return flags & ~known ? cudaErrorInvalidValue : allocate_now(pointer, size, SIM_REGION_PINNED);
}

cudaError_t simulated_cudaFree(void *pointer) {
    if (pointer && call_caller())
        simulated_flush_output();
    return release(pointer, SIM_REGION_DEVICE, SIM_REGION_MANAGED);
}

cudaError_t simulated_cudaFreeHost(void *pointer) {
    return release(pointer, SIM_REGION_PINNED, SIM_REGION_PINNED);
}

cudaError_t simulated_cudaFreeAsync(void *pointer, cudaStream_t stream) {
    Operation node = {.type = cudaGraphNodeTypeMemFree, .memory = graph_memory_at(pointer)};
    if (pointer && simulated_is_capturing(stream)) // a graph frees only what a graph allocates
        return node.memory ? simulated_submit(stream, &node, NULL) : cudaErrorInvalidValue;
    cudaError_t result = simulated_check_stream(stream);
    result = result || !pointer ? result : simulated_check_captures();
    SimRegion *region = freeable(pointer, SIM_REGION_DEVICE, SIM_REGION_MANAGED);
    if (!result && region && region->kind == SIM_REGION_MANAGED)
        return cudaErrorNotSupported;
    if (result || !region)
        return result ? result : pointer ? cudaErrorInvalidValue : cudaSuccess;
    Job job = schedule_begin(simulated_queue(stream), false);
    if (job.tracked) // the pool may hand it out again while another stream still uses it
        footprint_add(&job.deed.footprint, TOUCH_WRITE, region->address, region->address,
                      region->size, 1, 0);
    schedule_end(&job, call_name(), (Cost){.call_ms = cost_of_call(CALL_EVENT)});
    return give_back(region);
}

cudaError_t simulated_cudaHostRegister(void *pointer, size_t size, unsigned flags) {
    unsigned known = cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterReadOnly;
    if (!pointer || !size || flags & ~known)
        return cudaErrorInvalidValue;
    cudaError_t result = simulated_check_captures();
    if (result)
        return result;
    SimRegion *region = sim_borrow(simulated.sim, pointer, size, (uintptr_t)pointer);
    if (!region)
        return cudaErrorHostMemoryAlreadyRegistered;
    region->device = rt_device;
    adopt(region);
    host_clock_spend(cost_of_pinning(size));
    return cudaSuccess;
}

cudaError_t simulated_cudaHostUnregister(void *pointer) {
    if (!pointer)
        return cudaErrorInvalidValue;
    cudaError_t result = release(pointer, SIM_REGION_BORROWED, SIM_REGION_BORROWED);
    return result == cudaErrorInvalidValue ? cudaErrorHostMemoryNotRegistered : result;
}

// ---- Questions and hints

static bool is_pinned(const SimRegion *region) {
    return region && (region->kind == SIM_REGION_PINNED || region->kind == SIM_REGION_BORROWED);
}

static bool is_managed(const SimRegion *region) {
    return region && region->kind == SIM_REGION_MANAGED;
}

cudaError_t simulated_cudaHostGetDevicePointer(void **device, void *host, unsigned flags) {
    const SimRegion *region = region_of(host);
    return (is_pinned(region) || is_managed(region)) && !flags ? ANSWER(device, host)
                                                               : cudaErrorInvalidValue;
}

cudaError_t simulated_cudaHostGetFlags(unsigned *flags, void *host) {
    return is_pinned(region_of(host))
               ? ANSWER(flags, allocations_find(host)->flags | cudaHostAllocMapped)
               : cudaErrorInvalidValue;
}

cudaError_t simulated_cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                               const void *pointer) {
    const SimRegion *region = region_of(pointer);
    struct cudaPointerAttributes found = {
        .type = !region              ? cudaMemoryTypeUnregistered
                : is_pinned(region)  ? cudaMemoryTypeHost
                : is_managed(region) ? cudaMemoryTypeManaged
                                     : cudaMemoryTypeDevice,
        .device = region ? region->device : cudaInvalidDeviceId,
        .devicePointer = region ? (void *)pointer : NULL,
    };
    found.hostPointer = found.type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return ANSWER(attributes, found);
}

static cudaError_t check_hint(const void *pointer, size_t size, struct cudaMemLocation location) {
    const SimRegion *region = region_of(pointer);
    if (!is_managed(region) || !size || !simulated_fits(region, pointer, size))
        return cudaErrorInvalidValue;
    bool missing = location.type == cudaMemLocationTypeDevice && !simulated_has_device(location.id);
    return missing ? cudaErrorInvalidDevice : cudaSuccess;
}

cudaError_t simulated_cudaMemPrefetchAsync(const void *pointer, size_t size,
                                           struct cudaMemLocation location, unsigned flags,
                                           cudaStream_t stream) {
    cudaError_t result = flags ? cudaErrorInvalidValue : simulated_check_stream(stream);
    result = result ? result : check_hint(pointer, size, location);
    if (result || simulated_is_capturing(stream))
        return result;
    bool to_device = location.type == cudaMemLocationTypeDevice;
    Job job = schedule_begin(simulated_queue(stream), false);
    size_t moved = watch_move(region_of(pointer), (uintptr_t)pointer, size,
                              to_device ? location.id : WATCH_HOST);
    Span span = report_begin(&(Work){.kind = WORK_MIGRATION,
                                     .bytes = moved,
                                     .to_device = to_device,
                                     .from_device = !to_device,
                                     .stream = stream});
    schedule_end(&job, NULL, cost_of_prefetch(moved, to_device));
    report_end(&span, moved > 0);
    return cudaSuccess;
}

cudaError_t simulated_cudaMemAdvise(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                                    struct cudaMemLocation location) {
    bool is_of_reading =
        advice == cudaMemAdviseSetReadMostly || advice == cudaMemAdviseUnsetReadMostly;
    if (is_of_reading)
        location.type = cudaMemLocationTypeHost; // it is ignored for these
    cudaError_t result = check_hint(pointer, size, location);
    if (!result && is_of_reading) // both sides then keep a copy. Other advice changes no estimate.
        watch_set_read_mostly(region_of(pointer), advice == cudaMemAdviseSetReadMostly);
    return result;
}

cudaError_t simulated_cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t size,
                                               unsigned flags) {
    const SimRegion *region = region_of(pointer);
    bool known =
        flags == cudaMemAttachGlobal || flags == cudaMemAttachHost || flags == cudaMemAttachSingle;
    if (!known || !is_managed(region) || (size && size != region->size))
        return cudaErrorInvalidValue;
    return simulated_check_stream(stream);
}
