#include "device/simulated/libraries.h"

#include "common/base/text.h"
#include "device/runtime/calls.h"
#include "device/runtime/host.h"
#include "device/runtime/memory.h"
#include "device/runtime/names.h"
#include "device/runtime/report.h"
#include "device/runtime/suspicions.h"
#include "device/simulated/own_calls.h"
#include "device/simulated/parts.h"
#include "device/simulated/watch.h"
#include "device/timing/estimate.h"

enum { MOST_TOUCHES = 64 }; // a batch has three for each of its products

static struct {
    Job job;
    size_t moved; // of managed memory
    bool blocks;
    Span span;
    void *scratch;
} running;

void *libraries_function(const char *name) {
    static void *(*const libraries[])(const char *) = {
        libraries_cublas,   libraries_cublaslt, libraries_cufft, libraries_curand,
        libraries_cusolver, libraries_cusparse, own_calls_find};
    void *function = NULL;
    for (size_t i = 0; i < COUNT_OF(libraries) && !function; i++)
        function = libraries[i](name);
    return function;
}

// ---- Handles and descriptors

static Ordered objects; // the kind of each, by its address

void *libraries_create(const char *kind, const void *value, size_t size) {
    void *object = memcpy(mem_alloc(size), value, size);
    rt_lock();
    ordered_put(&objects, (uintptr_t)object, (void *)kind);
    rt_unlock();
    return object;
}

bool libraries_has(const char *kind, const void *object) {
    rt_lock();
    bool has = text_equal(ordered_get(&objects, (uintptr_t)object), kind);
    rt_unlock();
    return has;
}

bool libraries_destroy(const char *kind, void *object) {
    rt_lock();
    bool had = libraries_has(kind, object);
    if (had) {
        ordered_remove(&objects, (uintptr_t)object);
        free(object);
    }
    rt_unlock();
    return had;
}

// ---- Calls

bool libraries_call_begin(const char *name, const void *caller, cudaStream_t stream) {
    call_begin(name, caller, true);
    running.span = (Span){0};
    if (rt.sticky)
        return false;
    if (simulated_is_capturing(stream))
        call_unsupported(phrase("%s inside a graph", name).text);
    running.span = report_begin(&(Work){.kind = WORK_LIBRARY, .name = name, .stream = stream});
    return true;
}

int libraries_call_end(int status) {
    free(running.scratch);
    running.scratch = NULL;
    report_end(&running.span, !status);
    call_end(cudaSuccess);
    return status;
}

int libraries_explain(int status, const char *why) {
    call_harmless_mistake(cudaErrorInvalidValue, call_failure("%s", why));
    return status;
}

void *libraries_scratch(size_t size) {
    free(running.scratch);
    running.scratch = calloc(size ? size : 1, 1);
    if (!running.scratch)
        rt_fail(
            failure_new(FAIL_UNSUPPORTED, host_caller(),
                        "on the simulator %s needs %s of the host's memory, which has too little",
                        call_name(), names_bytes(size)));
    return running.scratch;
}

void *libraries_scalar_bytes(const void *pointer, size_t size, bool on_device, bool write,
                             const char *what) {
    if (on_device)
        return libraries_bytes(pointer, size, write, what);
    if (memory_is_on_device(allocations_find(pointer), false)) {
        Failure *failure = failure_new(FAIL_BAD_POINTER, host_caller(),
                                       "%s needs host memory for its argument %s, but was given "
                                       "device memory",
                                       call_name(), what);
        failure_note(failure, "Give the address of an ordinary variable, or set the library's "
                              "pointer mode to the device.");
        rt_fail(failure);
    }
    return (void *)pointer;
}

Number libraries_scalar(cudaDataType type, const void *pointer, bool on_device, const char *what) {
    size_t size = elements_size(type);
    return elements_get(type, libraries_scalar_bytes(pointer, size, on_device, false, what), 0);
}

void libraries_begin(cudaStream_t stream) {
    deed_free(&running.job.deed); // of a call that failed its cell
    running.job = schedule_begin(simulated_queue(stream), simulated.shared_regions > 0);
    running.moved = 0;
    running.blocks = false;
}

void libraries_end(const char *name, bool happened) {
    Cost cost = cost_of_library(report_take_effort());
    double faults = cost_of_faults(running.moved, true);
    if (running.moved)
        report_migration(true, running.moved, faults);
    cost.ms += faults;
    cost.blocks = running.blocks;
    schedule_end(&running.job, name, happened ? cost : (Cost){0});
}

void libraries_give_to_host(void) {
    running.blocks = true;
}

static void *find_bytes(const void *device, size_t size, bool write, const char *what) {
    void *bytes = simulated_bytes(device, size, write);
    if (bytes || !size)
        return bytes;
    const Allocation *allocation = allocations_find(device);
    if (allocation)
        rt_fail(failure_new(
            FAIL_OUT_OF_BOUNDS, host_caller(),
            "%s needs %s at its argument %s, and there are only %s", call_name(), names_bytes(size),
            what, names_count(allocation->address + allocation->size - (uintptr_t)device)));
    Failure *failure = failure_new(FAIL_BAD_POINTER, host_caller(),
                                   "%s needs device memory for its argument %s", call_name(), what);
    failure_note(failure, "That comes from cudaMalloc, or from an Array's device().");
    rt_fail(failure);
}

void *libraries_rows(const void *device, size_t width, size_t rows, size_t pitch, bool write,
                     const char *what) {
    size_t size = 0;
    if (width && rows &&
        (__builtin_mul_overflow(rows - 1, pitch, &size) ||
         __builtin_add_overflow(size, width, &size)))
        size = SIZE_MAX;
    void *bytes = find_bytes(device, size, write, what);
    if (!size)
        return bytes;
    if (!write)
        suspicions_note_library_read(device, size, what);
    Job *job = &running.job;
    const SimRegion *region = sim_find(simulated.sim, (uintptr_t)device);
    watch_reach(region);
    running.moved += watch_move(region, (uintptr_t)device, size, job->queue->device);
    timing_touched((uintptr_t)device, size);
    rt_library_effort((RtEffort){.bytes = (double)width * (double)rows});
    if (job->tracked && job->deed.footprint.count < MOST_TOUCHES)
        footprint_add(&job->deed.footprint, write ? TOUCH_WRITE : TOUCH_READ, region->address,
                      (uintptr_t)device, width, rows, pitch);
    return bytes;
}

void *libraries_bytes(const void *device, size_t size, bool write, const char *what) {
    return libraries_rows(device, size, 1, size, write, what);
}
