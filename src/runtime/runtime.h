// The CUDA runtime that cells call, on the GPU or the simulator, as the worker drives it.
// The cuda* entry points and those of warpbook/abi.h are exported beside these.
#pragma once

#include "base/failure.h"

#include <stdbool.h>

// Chooses the device, without making a GPU context. `wanted` is "auto", "sim", "gpu" or a GPU's
// number. Sets `about` to a new {"device": "sim" or "gpu", "name", "arch": 80, "reason": why
// "auto" took the simulator}.
Failure *rt_start(const char *wanted, json_t **about);

// Makes the GPU context ahead of need.
void rt_warm(void);

// A new description of the device for %device and `warpbook doctor`. Sizes are in bytes. Fields
// marked * are absent on the simulator, and "reason" is there only when "auto" took it.
//
//   {"device": "gpu", "name", "index": 0, "count": 1, "major": 9, "minor": 0, "multiprocessors",
//    "memory_total", "memory_used", "warp_size", "max_threads_per_block", "max_block": [x, y, z],
//    "max_grid": [x, y, z], "max_threads_per_multiprocessor", "max_blocks_per_multiprocessor",
//    "shared_per_block", "shared_per_multiprocessor", "registers_per_multiprocessor",
//    "constant_memory", "bandwidth_gb_s"*, "fp32_gflop_s"*, "fp64_gflop_s"*, "clock_mhz"*,
//    "l2_cache"*, "driver"*: "580.65.06", "driver_cuda"*: "13.0", "nvrtc": "13.0", "reason",
//    "host": {"cpu": "AMD EPYC 7B13", "cores": 8, "memory"}}
json_t *rt_device_info(void);

// The function for a cell's undefined symbol: ours, else on a GPU the real library's, else NULL.
void *rt_resolve(const char *name);

// ---- Device code

typedef struct RtModule RtModule;

typedef struct {
    const char *key; // equal keys mean equal code, which is decoded or loaded only once
    const char *ptx;
    const void *cubin; // NULL on the simulator
    size_t cubin_size;
    const SourceMap *sources; // must outlive the module
} ModuleImage;

// Copies what it needs. Each cell gets its own RtModule, even for equal code.
RtModule *rt_module_load(const ModuleImage *image);
void rt_module_unload(RtModule *module); // with its bindings; variables keep their values

// `marker` is what the kernel's stub passes to wb_launch, and `stub` is the stub's address, by
// which cudaLaunchKernel and the occupancy calls name it. `entry` is the mangled name.
void rt_module_bind_kernel(RtModule *module, const void *marker, const void *stub,
                           const char *entry);

// Ties the host's stand-in for a __device__, __constant__ or __managed__ variable (NULL if the
// cell has none) to the module's `symbol`. Variables of equal `identity` are one variable, with
// one value, in however many modules they appear; the first gives the initial value.
// Returns where the host can reach a __managed__ one, and NULL for the others.
void *rt_module_bind_variable(RtModule *module, const void *shadow, const char *symbol,
                              const char *identity);
void rt_variable_forget(const char *identity);

// If `address` lies in a variable's stand-in, copies the device's value to `out`.
bool rt_variable_read(const void *address, size_t size, void *out);

// ---- Top-level C arrays, which are copied around any launch that is given a pointer into one

void rt_host_array_add(const char *name, void *address, size_t size, bool read_only);
void rt_host_array_remove(const void *address);

// ---- One cell or program

// Options, borrowed until rt_cell_end: "program" (bool), "sanitize" ("off", "auto" or "full"),
// and any that a magic adds.
void rt_cell_begin(const json_t *options);

// Waits for the device, flushes its printf, and sets `report` to the new metadata.warpbook
// object (NULL if the device was not used). Returns a failure that only now came to light.
// `completed` is false when the cell was cut short. Never calls host_fail.
//
//   {"device": "sim", "name": the device's,
//    "launches": [{"kernel": "scale<float>", "count", "grid": [x, y, z], "block": [x, y, z],
//                  "shared": dynamic bytes, "ms": of all `count` together, and what check adds}],
//    "copies": [{"to": "device" or "host", "from": likewise, "count", "bytes": in all, "ms",
//                "name": "a", "automatic": true}],
//    "checking_ms": on a GPU, the time spent trying launches on the simulator first,
//    "more_launches": those past the last row that fits}
//
// Only the copies of a top-level C array have "name" and "automatic". The row of a library call has
// "library": true and no grid or block. The option "timeline" adds, in the order of the calls,
//
//   "timeline": {"measured": true on a GPU, "ms": the whole cell, "dropped": events past the limit,
//                "events": [{"kind": "kernel", "copy", "memset" or "wait", "name", "to", "bytes",
//                            "stream": 0 for the default, then 1, 2... in order of first use,
//                            "call_ms", "return_ms": when the host was in the call,
//                            "start_ms", "end_ms": when the device did the work}]}
//
// A "wait" is the host synchronising, and has only the host's times. The simulator runs one thing
// at a time, so there all four times count steps instead: each operation takes one, and starts as
// early as its stream, the default stream, events and the host's waits allow.
Failure *rt_cell_end(bool completed, json_t **report);

// Ends the cell if `pointer`, which it is about to give to free(), came from CUDA.
void rt_check_host_free(const void *pointer);

// Explains a host crash at `address` if that is device memory; otherwise returns NULL.
Failure *rt_explain_host_fault(const void *address, Place place);
