// Host memory that a kernel may be given as if it were device memory: the mirror of an Array,
// and a snippet's top-level C array, which is copied in before the launch and out after it.
#include "common/base/ordered.h"
#include "device/runtime/calls.h"
#include "device/runtime/graphs.h"
#include "device/runtime/launch.h"
#include "device/runtime/memory.h"
#include "device/runtime/names.h"
#include "device/runtime/streams.h"
#include "device/runtime/textures.h"

#include <stdlib.h>

typedef struct {
    char *host, *device; // a top-level array gets its `device` when a kernel first needs it
    size_t size;
    char *name; // of a top-level array; NULL for an Array's mirror
    bool read_only;
} Twin;

typedef struct {
    Twin twin;
    bool may_write;
} Copied;

struct Reached {
    const RtLaunch *launch;
    VEC(Copied) arrays;
    VEC(RtUse) uses;
};

static Ordered twins; // by their host addresses

static void remove_twin(const void *host) {
    rt_lock();
    Twin *twin = ordered_get(&twins, (uintptr_t)host);
    ordered_remove(&twins, (uintptr_t)host);
    if (twin && twin->name) {
        rt_buffer_free(twin->device);
        free(twin->name);
    }
    free(twin);
    rt_unlock();
}

static void add_twin(Twin twin) {
    rt_lock();
    remove_twin(twin.host);
    ordered_put(&twins, (uintptr_t)twin.host, memcpy(mem_alloc(sizeof twin), &twin, sizeof twin));
    rt_unlock();
}

void rt_host_array_add(const char *name, void *address, size_t size, bool read_only) {
    add_twin((Twin){address, NULL, size, mem_strdup(name), read_only});
}

void rt_host_array_remove(const void *address) {
    remove_twin(address);
}

void rt_mirror_add(void *host, void *device, size_t size) {
    add_twin((Twin){host, device, size, NULL, false});
}

void rt_mirror_remove(const void *host) {
    remove_twin(host);
}

void memory_reset(void) {
    for (size_t i = 0; i < twins.count; i++) {
        Twin *twin = ordered_at(&twins, i);
        if (twin->name && !allocations_find(twin->device))
            twin->device = NULL;
    }
}

static Twin *twin_holding(uint64_t address) {
    Twin *below = ordered_at_or_below(&twins, address);
    return below && address - (uintptr_t)below->host < below->size ? below : NULL;
}

void *memory_behind_mirror(const void *pointer) {
    const Twin *twin = twin_holding((uintptr_t)pointer);
    return twin && !twin->name ? twin->device + ((const char *)pointer - twin->host)
                               : (void *)pointer;
}

const char *memory_host_array(const void *pointer, size_t *remaining) {
    const Twin *twin = twin_holding((uintptr_t)pointer);
    if (!twin || !twin->name)
        return NULL;
    *remaining = twin->size - (size_t)((const char *)pointer - twin->host);
    return twin->name;
}

// ---- Launches

// A pointer just past the end counts too. There is always room between one array and the next.
static Twin *twin_meant(uint64_t address) {
    Twin *holding = twin_holding(address);
    return holding ? holding : twin_holding(address - 1);
}

static void note_use(Reached *reached, const void *pointer, bool may_write) {
    const Allocation *allocation = allocations_find(pointer);
    if (!allocation || !allocation->own)
        return;
    size_t i = 0;
    while (i < reached->uses.count && (uintptr_t)reached->uses.at[i].device != allocation->address)
        i++;
    if (i == reached->uses.count)
        VEC_PUSH(&reached->uses, (RtUse){.device = rt_pointer(allocation->address)});
    reached->uses.at[i].may_write |= may_write;
}

static void give_buffer(Twin *twin, const RtLaunch *launch, size_t element_size) {
    twin->device = rt_buffer_alloc(twin->size);
    if (!twin->device)
        rt_fail(failure_new(FAIL_CUDA_ERROR, launch_place(launch),
                            "the device is out of memory: it has no room for the %s of %s",
                            names_bytes(twin->size), twin->name));
    rt_buffer_describe(twin->device, twin->name, NULL, element_size, twin->size);
}

static void note_array(Reached *reached, const Twin *twin, bool may_write) {
    size_t i = 0;
    while (i < reached->arrays.count && reached->arrays.at[i].twin.host != twin->host)
        i++;
    if (i == reached->arrays.count)
        VEC_PUSH(&reached->arrays, (Copied){*twin, false});
    reached->arrays.at[i].may_write |= may_write && !twin->read_only;
}

static void translate(void *self, size_t parameter, uint64_t *word) {
    Reached *reached = self;
    const RtLaunch *launch = reached->launch;
    WbArgument argument = launch->arguments ? launch->arguments[parameter] : (WbArgument){0};
    bool may_write = !(argument.flags & WB_CONST) || !(argument.flags & WB_POINTER);
    Twin *twin = twin_meant(*word);
    if (twin && !twin->device)
        give_buffer(twin, launch, argument.element_size);
    if (twin)
        *word = *word - (uintptr_t)twin->host + (uintptr_t)twin->device;
    if (twin && twin->name)
        note_array(reached, twin, may_write);
    else
        note_use(reached, twin ? twin->device : rt_pointer(*word), may_write);
}

static void copy_array(const Twin *twin, bool in) {
    Transfer copy =
        in ? memory_plain_copy(twin->device, twin->host, twin->size, cudaMemcpyHostToDevice)
           : memory_plain_copy(twin->host, twin->device, twin->size, cudaMemcpyDeviceToHost);
    call_own_begin();
    call_must(streams_join(), "waiting for its streams");
    call_must(memory_copy(&copy, twin->name), "copying an array");
    call_must(streams_join(), "waiting for its streams");
    call_own_end();
}

static void free_reached(Reached *reached) {
    free(reached->arrays.at);
    free(reached->uses.at);
    free(reached);
}

Reached *memory_before_launch(RtLaunch *launch, bool in_graph) {
    if (!twins.count && !rt.hooks.before_launch && !rt.hooks.after_launch)
        return NULL;
    Reached *reached = mem_alloc(sizeof *reached);
    reached->launch = launch;
    launch_each_word(launch, translate, reached);
    for (size_t i = 0; textures_buffer(i); i++)
        note_use(reached, textures_buffer(i), false);
    if (reached->arrays.count && (in_graph || rt.captures)) {
        Failure *failure = failure_new(FAIL_UNSUPPORTED, launch_place(launch),
                                       "the host array %s cannot be copied for a launch in a "
                                       "graph; use an Array or cudaMalloc",
                                       reached->arrays.at[0].twin.name);
        free_reached(reached);
        rt_fail(failure);
    }
    for (size_t i = 0; i < reached->arrays.count; i++)
        copy_array(&reached->arrays.at[i].twin, true);
    if (in_graph)
        graphs_note_uses(reached->uses.at, reached->uses.count);
    if (rt.hooks.before_launch)
        rt.hooks.before_launch(reached->uses.at, reached->uses.count);
    return reached;
}

void memory_after_launch(Reached *reached, bool ran) {
    if (!reached)
        return;
    if (rt.hooks.after_launch)
        rt.hooks.after_launch(reached->uses.at, reached->uses.count);
    for (size_t i = 0; ran && i < reached->arrays.count; i++)
        if (reached->arrays.at[i].may_write)
            copy_array(&reached->arrays.at[i].twin, false);
    free_reached(reached);
}
