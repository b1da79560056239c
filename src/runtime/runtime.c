// Choosing the device, finding functions for cells, and the start and end of each cell.
#include "runtime/runtime.h"

#include "base/caps.h"
#include "base/text.h"
#include "check/check.h"
#include "gpu/gpu.h"
#include "gpu/mirror.h"
#include "runtime/calls.h"
#include "runtime/cuda12.h"
#include "runtime/host.h"
#include "runtime/launch.h"
#include "runtime/libraries.h"
#include "runtime/memory.h"
#include "runtime/report.h"
#include "runtime/simulated/simulated.h"
#include "runtime/streams.h"
#include "runtime/timeline.h"
#include "toolkit/toolkit.h"

#include <stdio.h>
#include <stdlib.h>

Runtime rt = {.checking = true, .sanitize = SANITIZE_AUTO};
_Thread_local int rt_device;

static bool is_number(const char *text) {
    return *text && strlen(text) < 4 && !text[strspn(text, "0123456789")];
}

static Failure *choose_backend(const char *wanted) {
    bool is_auto = text_equal(wanted, "auto"), is_sim = text_equal(wanted, "sim");
    if (!is_auto && !is_sim && !text_equal(wanted, "gpu") && !is_number(wanted))
        return failure_new(FAIL_USAGE_ERROR, NO_PLACE,
                           "there is no device \"%s\"; choose auto, sim, gpu or a GPU's number",
                           wanted);
    char *reason = is_sim ? NULL : gpu_open(is_number(wanted) ? (int)strtol(wanted, NULL, 10) : -1);
    if (reason && !is_auto) {
        Failure *failure = failure_new(FAIL_CUDA_ERROR, NO_PLACE, "no GPU can be used: %s", reason);
        failure_note(failure, "The simulator needs none: %%device sim, or WARPBOOK_DEVICE=sim.");
        free(reason);
        return failure;
    }
    rt.reason = reason;
    rt.simulated = is_sim || reason;
    rt.backend = rt.simulated ? &simulated_backend : &gpu_backend;
    rt.cuda = rt.backend->cuda;
    return rt.simulated ? simulated_open() : NULL;
}

Failure *rt_start(const char *wanted, json_t **about) {
    caps_hold();
    Failure *failure = caps_check();
    failure = failure ? failure : choose_backend(wanted && *wanted ? wanted : "auto");
    if (failure)
        return failure;
    rt.cuda->cudaGetDeviceProperties(&rt.properties, 0);
    *about = json_pack("{ss ss si ss*}", "device", rt.simulated ? "sim" : "gpu", "name",
                       rt.properties.name, "arch", rt_arch(), "reason", rt.reason);
    return NULL;
}

void rt_warm(void) {
    if (rt.simulated)
        return;
    call_own_begin();
    rt.cuda->cudaSetDevice(rt_device);
    call_own_end();
}

// ---- Functions by name

#define AS_ENTRY(...) ENTRY(API_FIRST(__VA_ARGS__, ))
#define ENTRY(name) NAMED_FUNCTION(name),

static void *own_function(const char *name) {
    static const NamedFunction functions[] = {API_OF_A_DEVICE(AS_ENTRY) API_DERIVED(AS_ENTRY)};
    return libraries_find(functions, COUNT_OF(functions), name);
}

void *rt_resolve(const char *name) {
    // Under --default-stream per-thread. The ordinary default stream orders all that it does.
    bool per_thread = text_ends(name, "_ptsz") || text_ends(name, "_ptds");
    char *plain = mem_strndup(name, strlen(name) - (per_thread ? strlen("_ptsz") : 0));
    void *function = toolkit_is_12() ? cuda12_function(plain) : NULL;
    function = function ? function : own_function(plain);
    free(plain);
    if (function)
        return function;
    if (rt.simulated)
        return text_starts(name, "curand") ? libraries_curand(name) : libraries_cublas(name);
    function = gpu_function(name);
    rt.foreign_calls |= function != NULL;
    return function;
}

// ---- Cells

void rt_cell_begin(const json_t *options) {
    const char *sanitize = text_field(options, "sanitize", "auto");
    rt_lock();
    rt.program = json_is_true(json_object_get(options, "program"));
    rt.sanitize = text_equal(sanitize, "off")    ? SANITIZE_OFF
                  : text_equal(sanitize, "full") ? SANITIZE_FULL
                                                 : SANITIZE_AUTO;
    rt.quiet = rt.user_timing = false;
    rt.checking = true;
    check_cell_begin(options);
    calls_cell_begin();
    launch_cell_begin();
    mirror_cell_begin();
    report_cell_begin();
    timeline_cell_begin(json_is_true(json_object_get(options, "timeline")));
    rt_unlock();
}

static Failure *finish_work(bool completed) {
    if (!completed)
        streams_end_captures();
    if (!(rt.has_context || rt.foreign_calls) || rt.sticky || rt.captures)
        return NULL;
    cudaError_t result = rt.cuda->cudaDeviceSynchronize();
    return gpu_is_fault(result) ? gpu_explain_fault(result, NO_PLACE) : NULL;
}

Failure *rt_cell_end(bool completed, json_t **report) {
    rt_unlock_fully(); // a crash may have jumped out of a call
    rt_lock();
    Failure *fault = finish_work(completed);
    fflush(stdout);
    Failure *mistake = calls_cell_end();
    if (mistake && fault)
        failure_note(mistake, "Also: %s.", buf_text(&fault->evalue));
    if (mistake)
        failure_free(fault);
    else if (completed && rt.program && !rt.sticky && rt.sanitize != SANITIZE_OFF)
        allocations_mention_leaks();
    char *notice = check_cell_end();
    if (notice)
        host_notice("%s", notice);
    free(notice);
    *report = report_cell_end();
    if (*report && mirror_spent_ms() > 0)
        json_object_set_new(*report, "checking_ms", json_real(mirror_spent_ms()));
    rt.quiet = false;
    rt_unlock();
    return mistake ? mistake : fault;
}
