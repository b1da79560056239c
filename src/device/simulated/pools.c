// Memory pools. Each allocation is a region like any other, so a pool only keeps the accounts.
#include "device/simulated/pools.h"

#include "device/simulated/own_calls.h"

#include <stdlib.h>

typedef struct CUmemPoolHandle_st Pool;
typedef enum cudaMemPoolAttr Attribute;

struct CUmemPoolHandle_st {
    int device;
    unsigned open_to; // a bit for each device
    size_t most;      // or 0
    uint64_t values[cudaMemPoolAttrUsedMemHigh + 1];
};

static struct {
    VEC(Pool *) all;
    Pool *usual[SIM_MAX_DEVICES], *current[SIM_MAX_DEVICES];
    Ordered owners; // of allocations, by address
} pools;

static bool exists(const Pool *pool) {
    for (size_t i = 0; i < pools.all.count; i++)
        if (pools.all.at[i] == pool)
            return true;
    return false;
}

static Pool *create(int device, size_t most) {
    Pool *pool = mem_alloc(sizeof *pool);
    *pool = (Pool){device,
                   1U << device,
                   most,
                   {[cudaMemPoolReuseFollowEventDependencies] = 1,
                    [cudaMemPoolReuseAllowOpportunistic] = 1,
                    [cudaMemPoolReuseAllowInternalDependencies] = 1}};
    VEC_PUSH(&pools.all, pool);
    return pool;
}

static Pool *usual_of(int device) {
    if (!pools.usual[device])
        pools.usual[device] = create(device, 0);
    return pools.usual[device];
}

static Pool *current_of(int device) {
    return pools.current[device] ? pools.current[device] : usual_of(device);
}

// What it gave out stays good until it is freed.
static void destroy(Pool *pool) {
    for (size_t i = sim_region_count(simulated.sim); i-- > 0;) {
        uint64_t address = sim_region_at(simulated.sim, i)->address;
        if (ordered_get(&pools.owners, address) == pool)
            ordered_remove(&pools.owners, address);
    }
    for (size_t i = pools.all.count; i-- > 0;)
        if (pools.all.at[i] == pool)
            VEC_REMOVE(&pools.all, i);
    if (pools.current[pool->device] == pool)
        pools.current[pool->device] = NULL;
    free(pool);
}

void pools_reset(void) {
    for (size_t i = pools.all.count; i-- > 0;)
        if (pools.all.at[i]->device == rt_device)
            destroy(pools.all.at[i]);
    pools.usual[rt_device] = NULL;
}

unsigned pools_reachable(void) {
    unsigned devices = 0;
    for (size_t i = 0; i < pools.all.count; i++)
        devices |= (pools.all.at[i]->open_to >> rt_device & 1) << pools.all.at[i]->device;
    return devices;
}

// ---- Accounts

static void raise_to(uint64_t *value, uint64_t least) {
    *value = *value > least ? *value : least;
}

static void trim(Pool *pool, uint64_t kept) {
    uint64_t *reserved = &pool->values[cudaMemPoolAttrReservedMemCurrent];
    raise_to(&kept, pool->values[cudaMemPoolAttrUsedMemCurrent]);
    if (kept < *reserved)
        *reserved = pools_reserved_for(kept);
}

// A pool gives back what is over its threshold when the host waits for the device.
static void settle(Pool *pool) {
    if (moment_covers(order_of_host(), order_of_device(pool->device)))
        trim(pool, pool->values[cudaMemPoolAttrReleaseThreshold]);
}

static cudaError_t allocate(Pool *pool, void **pointer, size_t size) {
    uint64_t *values = pool->values, *used = &values[cudaMemPoolAttrUsedMemCurrent];
    if (pool->most && size > pools_reserved_for(pool->most) - *used)
        return cudaErrorMemoryAllocation;
    cudaError_t result = simulated_allocate(pointer, size, pool->device);
    if (result || !pointer || !size)
        return result;
    settle(pool);
    ordered_put(&pools.owners, (uintptr_t)*pointer, pool);
    *used += size;
    raise_to(&values[cudaMemPoolAttrUsedMemHigh], *used);
    raise_to(&values[cudaMemPoolAttrReservedMemCurrent], pools_reserved_for(*used));
    raise_to(&values[cudaMemPoolAttrReservedMemHigh], pools_reserved_for(*used));
    return cudaSuccess;
}

void pools_note_freed(const SimRegion *region) {
    Pool *pool = ordered_get(&pools.owners, region->address);
    if (!pool)
        return;
    pool->values[cudaMemPoolAttrUsedMemCurrent] -= region->size;
    ordered_remove(&pools.owners, region->address);
}

// ---- Allocating

static cudaError_t capture_allocation(void **pointer, size_t size, int device,
                                      cudaStream_t stream) {
    Operation operation = {.type = cudaGraphNodeTypeMemAlloc};
    cudaError_t result = graph_memory_create(device, size, &operation.memory);
    if (result)
        return result;
    result = simulated_submit(stream, &operation, NULL);
    *pointer = result ? NULL : operation.memory->address;
    graph_memory_release(operation.memory);
    return result;
}

static cudaError_t allocate_in(void **pointer, size_t size, Pool *pool, cudaStream_t stream) {
    if (pointer && size && simulated_is_capturing(stream))
        return capture_allocation(pointer, size, pool->device, stream);
    cudaError_t result = simulated_check_stream(stream);
    result = result ? result : simulated_check_captures();
    return result ? result : allocate(pool, pointer, size);
}

cudaError_t simulated_cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream) {
    return allocate_in(pointer, size, current_of(simulated_queue(stream)->device), stream);
}

cudaError_t simulated_cudaMallocFromPoolAsync(void **pointer, size_t size, Pool *pool,
                                              cudaStream_t stream) {
    return exists(pool) ? allocate_in(pointer, size, pool, stream) : cudaErrorInvalidValue;
}

// ---- The pools themselves

// clang-format off
OWN_CALL_IS(cudaDeviceGetDefaultMemPool, (Pool **pool, int device),
            simulated_has_device(device) ? ANSWER(pool, usual_of(device)) : cudaErrorInvalidDevice)
OWN_CALL_IS(cudaDeviceGetMemPool, (Pool **pool, int device),
            simulated_has_device(device) ? ANSWER(pool, current_of(device)) : cudaErrorInvalidValue)
// clang-format on

OWN_CALL(cudaDeviceSetMemPool, (int device, Pool *pool), (device, pool)) {
    if (!exists(pool) || pool->device != device)
        return cudaErrorInvalidValue;
    pools.current[device] = pool;
    return cudaSuccess;
}

static bool is_device(struct cudaMemLocation location) {
    return location.type == cudaMemLocationTypeDevice && simulated_has_device(location.id);
}

OWN_CALL(cudaMemPoolCreate, (Pool * *pool, const struct cudaMemPoolProps *properties),
         (pool, properties)) {
    if (properties && (properties->location.type > cudaMemLocationTypeDevice ||
                       properties->allocType == cudaMemAllocationTypeManaged))
        call_unsupported("pools of host or managed memory");
    if (!properties || properties->allocType != cudaMemAllocationTypePinned ||
        !is_device(properties->location))
        return cudaErrorInvalidValue;
    return ANSWER(pool, create(properties->location.id, properties->maxSize));
}

OWN_CALL(cudaMemPoolDestroy, (Pool * pool), (pool)) {
    if (!exists(pool) || pool == pools.usual[pool->device])
        return cudaErrorInvalidValue;
    destroy(pool);
    return cudaSuccess;
}

OWN_CALL_IS(cudaMemPoolTrimTo, (Pool * pool, size_t kept),
            exists(pool) ? (trim(pool, kept), cudaSuccess) : cudaErrorInvalidValue)

// The switches are ints, and the amounts 64 bits wide. 0 for what is no attribute.
static size_t size_of(Attribute attribute) {
    if (attribute < cudaMemPoolReuseFollowEventDependencies ||
        attribute > cudaMemPoolAttrUsedMemHigh)
        return 0;
    return attribute < cudaMemPoolAttrReleaseThreshold ? sizeof(int) : sizeof(uint64_t);
}

OWN_CALL(cudaMemPoolGetAttribute, (Pool * pool, Attribute attribute, void *value),
         (pool, attribute, value)) {
    if (!exists(pool) || !size_of(attribute) || !value)
        return cudaErrorInvalidValue;
    settle(pool);
    memcpy(value, &pool->values[attribute], size_of(attribute));
    return cudaSuccess;
}

// What is current cannot be set, and a high-water mark can only be cleared.
OWN_CALL(cudaMemPoolSetAttribute, (Pool * pool, Attribute attribute, void *value),
         (pool, attribute, value)) {
    uint64_t number = 0;
    if (!exists(pool) || !size_of(attribute) || !value)
        return cudaErrorInvalidValue;
    memcpy(&number, value, size_of(attribute));
    bool is_mark =
        attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
    if (attribute > cudaMemPoolAttrReleaseThreshold && (!is_mark || number))
        return cudaErrorInvalidValue;
    settle(pool);
    pool->values[attribute] = is_mark ? pool->values[attribute - 1] : number;
    return cudaSuccess;
}

OWN_CALL(cudaMemPoolGetAccess,
         (enum cudaMemAccessFlags * flags, Pool *pool, struct cudaMemLocation *location),
         (flags, pool, location)) {
    if (!exists(pool) || !location || !is_device(*location))
        return cudaErrorInvalidValue;
    return ANSWER(flags, pool->open_to >> location->id & 1 ? cudaMemAccessFlagsProtReadWrite
                                                           : cudaMemAccessFlagsProtNone);
}

OWN_CALL(cudaMemPoolSetAccess, (Pool * pool, const struct cudaMemAccessDesc *list, size_t count),
         (pool, list, count)) {
    if (!exists(pool) || (count && !list))
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < count; i++) {
        if (!is_device(list[i].location) || (list[i].location.id == pool->device && !list[i].flags))
            return cudaErrorInvalidDevice;
        unsigned bit = 1U << list[i].location.id;
        pool->open_to = list[i].flags ? pool->open_to | bit : pool->open_to & ~bit;
    }
    return cudaSuccess;
}
