// The description of the device and of the host beside it.
#include "base/files.h"
#include "base/text.h"
#include "compile/nvrtc.h"
#include "runtime/state.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

static int attribute(enum cudaDeviceAttr which) {
    int value = 0;
    rt.cuda->cudaDeviceGetAttribute(&value, which, rt_device);
    return value;
}

// Memory moves data on both edges of its clock.
static double peak_bandwidth(void) {
    double hertz = attribute(cudaDevAttrMemoryClockRate) * 1e3;
    return 2 * hertz * rt.properties.memoryBusWidth / 8;
}

// What follows `after` in a file under /proc, up to one of `ends`; NULL if it is not there.
static json_t *from_proc(const char *path, const char *after, const char *ends) {
    enum { LARGEST = 4 << 20 };
    Buf text = {0};
    const char *at = file_read(path, LARGEST, &text) ? strstr(buf_text(&text), after) : NULL;
    if (at) {
        at += strlen(after);
        at += strspn(at, " \t:");
    }
    json_t *value = at ? text_json(at, strcspn(at, ends)) : NULL;
    buf_free(&text);
    return value;
}

static json_t *host_info(void) {
    cpu_set_t cores;
    json_t *cpu = from_proc("/proc/cpuinfo", "model name", "\n");
    return json_pack("{so si sI}", "cpu", cpu ? cpu : json_string("CPU"), "cores",
                     sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores), "memory",
                     (json_int_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

// The line reads "NVRM version: NVIDIA UNIX [Open] Kernel Module [for x86_64]  580.65.06  ...".
static json_t *driver_version(void) {
    json_t *rest = from_proc("/proc/driver/nvidia/version", "Kernel Module", "\n"), *version = NULL;
    for (const char *word = json_string_value(rest); word && *word && !version;) {
        size_t length = strcspn(word, " ");
        if (strspn(word, "0123456789.") == length)
            version = json_stringn(word, length);
        word += length + strspn(word + length, " ");
    }
    json_decref(rest);
    return version;
}

static json_t *gpu_fields(void) {
    int cuda = 0, ratio = attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio);
    rt.cuda->cudaDriverGetVersion(&cuda);
    // The Programming Guide's table of throughput: float results a cycle on a multiprocessor.
    int lanes = rt_arch() == 60 || (rt_arch() >= 70 && rt_arch() <= 80) ? 64 : 128;
    double mhz = attribute(cudaDevAttrClockRate) / 1e3;
    double gflops = 2.0 * lanes * rt.properties.multiProcessorCount * mhz / 1e3;
    return json_pack("{sf sf sf sf si so* so}", "bandwidth_gb_s", peak_bandwidth() / 1e9,
                     "fp32_gflop_s", gflops, "fp64_gflop_s", gflops / (ratio ? ratio : 1),
                     "clock_mhz", mhz, "l2_cache", rt.properties.l2CacheSize, "driver",
                     driver_version(), "driver_cuda",
                     json_sprintf("%d.%d", cuda / 1000, cuda % 1000 / 10));
}

static json_t *limit_fields(const DeviceProperties *p) {
    return json_pack(
        "{si si s[iii] s[iii] si si sI sI si sI}", "warp_size", p->warpSize,
        "max_threads_per_block", p->maxThreadsPerBlock, "max_block", p->maxThreadsDim[0],
        p->maxThreadsDim[1], p->maxThreadsDim[2], "max_grid", p->maxGridSize[0], p->maxGridSize[1],
        p->maxGridSize[2], "max_threads_per_multiprocessor", p->maxThreadsPerMultiProcessor,
        "max_blocks_per_multiprocessor", p->maxBlocksPerMultiProcessor, "shared_per_block",
        (json_int_t)p->sharedMemPerBlock, "shared_per_multiprocessor",
        (json_int_t)p->sharedMemPerMultiprocessor, "registers_per_multiprocessor",
        p->regsPerMultiprocessor, "constant_memory", (json_int_t)p->totalConstMem);
}

json_t *rt_device_info(void) {
    const DeviceProperties *p = &rt.properties;
    size_t used = 0, total = 0;
    int count = 0, major = 0, minor = 0;
    rt_memory_info(&used, &total);
    rt.cuda->cudaGetDeviceCount(&count);
    json_t *info = json_pack(
        "{ss ss si si si si si sI sI ss* so}", "device", rt.simulated ? "sim" : "gpu", "name",
        p->name, "index", rt_device, "count", count, "major", p->major, "minor", p->minor,
        "multiprocessors", p->multiProcessorCount, "memory_total", (json_int_t)total, "memory_used",
        (json_int_t)used, "reason", rt.reason, "host", host_info());
    json_object_update_new(info, limit_fields(p));
    if (!rt.simulated)
        json_object_update_new(info, gpu_fields());
    if (nvrtc_version(&major, &minor))
        json_object_set_new(info, "nvrtc", json_sprintf("%d.%d", major, minor));
    return info;
}
