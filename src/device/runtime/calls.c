#include "device/runtime/calls.h"

#include "device/clock/host_clock.h"
#include "device/runtime/host.h"

#include <assert.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ERRORS = 8,            // that one cell explains
    MOST_CALLS_IN_RUIN = 10000, // after a fault, so that a loop waiting on a result ends
};

// An error that a call returned.
typedef struct {
    const char *name;
    const void *caller;
    CallTrace trace;
    cudaError_t code;
    Failure *explanation; // NULL for an error that is only worth a notice
    bool seen;            // the user's code has looked at it
} Error;

static struct {
    pthread_mutex_t lock;
    Error errors[MOST_ERRORS];
    size_t error_count, calls_in_ruin;
} calls = {.lock = PTHREAD_MUTEX_INITIALIZER};

// This thread's running or latest call.
static _Thread_local struct {
    const char *name;
    const void *caller;
    int own; // depth of call_own_begin
    bool in_outer, used_runtime;
    int times_locked;
    cudaError_t last_error;
} call;

void rt_lock(void) {
    if (call.times_locked++ == 0)
        pthread_mutex_lock(&calls.lock);
}

bool rt_try_lock(void) {
    if (!call.times_locked && pthread_mutex_trylock(&calls.lock))
        return false;
    call.times_locked++;
    return true;
}

void rt_unlock(void) {
    assert(call.times_locked > 0);
    if (--call.times_locked == 0)
        pthread_mutex_unlock(&calls.lock);
}

int rt_unlock_fully(void) {
    int times = call.times_locked;
    call.times_locked = 0;
    if (times)
        pthread_mutex_unlock(&calls.lock);
    return times;
}

void rt_relock(int times) {
    if (times)
        pthread_mutex_lock(&calls.lock);
    call.times_locked = times;
}

// An earlier mistake that nothing has noticed is the likely cause of a failure, so it goes first.
static void defer_causes(void) {
    size_t kept = 0;
    for (size_t i = 0; i < calls.error_count; i++) {
        if (calls.errors[i].explanation && !calls.errors[i].seen)
            host_defer(calls.errors[i].explanation);
        else
            calls.errors[kept++] = calls.errors[i];
    }
    calls.error_count = kept;
}

void call_defer(Failure *failure) {
    defer_causes();
    host_defer(failure);
}

void rt_fail(Failure *failure) {
    rt_lock();
    defer_causes();
    call.own = 0;
    call.in_outer = false;
    rt_unlock_fully();
    host_fail(failure);
}

// Calls that go straight to the real libcudart leave their errors there.
static void take_real_error(void) {
    cudaError_t real = rt.backend->take_error ? rt.backend->take_error() : cudaSuccess;
    if (real)
        call.last_error = real;
}

static void drop_real_error(void) {
    if (rt.backend->take_error)
        rt.backend->take_error();
}

bool call_is_fault(cudaError_t code) {
    return rt.backend->is_fault && rt.backend->is_fault(code);
}

void call_begin(const char *name, const void *caller, bool needs_context) {
    rt_lock();
    host_clock_pause();
    if (!call.in_outer) {
        call.name = name;
        call.caller = caller;
        call.used_runtime |= needs_context;
    }
    rt.has_context |= needs_context;
    take_real_error();
    if (rt.sticky && ++calls.calls_in_ruin == MOST_CALLS_IN_RUIN)
        rt_fail(failure_new(FAIL_CUDA_ERROR, host_caller(),
                            "the program was stopped after %d more calls had failed with %s",
                            MOST_CALLS_IN_RUIN, cudaGetErrorName(rt.sticky)));
}

bool call_has_errors(void) {
    return calls.error_count > 0;
}

bool call_worth_explaining(void) {
    for (size_t i = 0; i < calls.error_count; i++)
        if (calls.errors[i].caller == call.caller && calls.errors[i].name == call.name)
            return false;
    return !call.own && calls.error_count < MOST_ERRORS;
}

CallTrace call_trace(void) {
    CallTrace trace;
    size_t count = (size_t)backtrace(trace.frames, CALL_MOST_FRAMES), ours = 0;
    while (ours < count && trace.frames[ours] != call.caller)
        ours++;
    trace.count = count - ours;
    memmove((void *)trace.frames, (void *)(trace.frames + ours), trace.count * sizeof(void *));
    return trace;
}

static void record_error(cudaError_t code, Failure *explanation, bool seen) {
    if (call_worth_explaining())
        calls.errors[calls.error_count++] =
            (Error){call.name, call.caller, call_trace(), code, explanation, seen};
    else
        failure_free(explanation);
}

cudaError_t call_end(cudaError_t result) {
    drop_real_error();
    if (result && result != cudaErrorNotReady) {
        call.last_error = result;
        if (!rt.sticky && call_is_fault(result))
            call_fault(result, rt.backend->explain_fault(result, host_caller()));
        else if (!rt.sticky)
            record_error(result, NULL, false);
    }
    host_clock_resume();
    rt_unlock();
    return result;
}

void call_begin_outer(const char *name, const void *caller) {
    call_begin(name, caller, false);
    call.in_outer = rt.has_context = true;
}

void call_end_outer(cudaError_t result) {
    call.in_outer = false;
    call_end(result);
}

bool call_used_runtime(void) {
    return call.used_runtime;
}

Failure *call_take_explanation(void) {
    Failure *explanation = NULL;
    rt_lock();
    for (size_t i = 0; i < calls.error_count; i++) {
        if (calls.errors[i].caller == call.caller && calls.errors[i].name == call.name) {
            explanation = calls.errors[i].explanation;
            memmove(&calls.errors[i], &calls.errors[i + 1],
                    (--calls.error_count - i) * sizeof(Error));
            break;
        }
    }
    rt_unlock();
    return explanation;
}

const char *call_name(void) {
    return call.name;
}

const void *call_caller(void) {
    return call.own ? NULL : call.caller;
}

static void relax_capture(bool relax) {
    if (call.own == 1 && rt.captures && rt.backend->relax_capture)
        rt.backend->relax_capture(relax);
}

void call_own_begin(void) {
    rt_lock();
    host_clock_pause();
    if (call.own++ == 0)
        take_real_error();
    relax_capture(true);
    rt.has_context = true;
}

void call_own_end(void) {
    relax_capture(false);
    drop_real_error();
    call.own--;
    host_clock_resume();
    rt_unlock();
}

void call_must(cudaError_t result, const char *doing) {
    if (!result)
        return;
    drop_real_error();
    if (!rt.sticky && call_is_fault(result))
        rt_fail(rt.backend->explain_fault(result, host_caller()));
    rt_fail(failure_new(FAIL_CUDA_ERROR, host_caller(), "the device failed while %s: %s (%s)",
                        doing, cudaGetErrorString(result), cudaGetErrorName(result)));
}

Failure *call_failure(const char *format, ...) {
    Failure *failure = failure_new(FAIL_CUDA_ERROR, host_caller(), "%s ", call.name);
    va_list args;
    va_start(args, format);
    buf_vprintf(&failure->evalue, format, args);
    va_end(args);
    return failure;
}

cudaError_t call_unseen_mistake(cudaError_t code, Failure *failure) {
    if (!rt.program)
        rt_fail(failure);
    record_error(code, failure, false);
    return code;
}

cudaError_t call_harmless_mistake(cudaError_t code, Failure *failure) {
    record_error(code, failure, true);
    return code;
}

cudaError_t call_mistake(cudaError_t code, Failure *failure) {
    CallTrace trace = call_trace();
    return host_drops_result(trace.frames, trace.count) ? call_unseen_mistake(code, failure)
                                                        : call_harmless_mistake(code, failure);
}

void call_fault(cudaError_t code, Failure *failure) {
    if (!rt.program || !code || failure->kind == FAIL_INTERRUPTED)
        rt_fail(failure);
    rt.sticky = code;
    call_defer(failure);
}

void call_unsupported(const char *feature) {
    rt_fail(failure_new(FAIL_UNSUPPORTED, host_caller(),
                        "the simulator does not support %s; that needs a GPU", feature));
}

void *call_find_real(const char *name) {
    void *function = rt.backend->function(name);
    if (!function)
        call_unsupported(call_name());
    return function;
}

// ---- The user asks

static cudaError_t ask_for_error(bool clear) {
    rt_lock();
    take_real_error();
    cudaError_t error = call.last_error;
    size_t kept = error ? 0 : calls.error_count;
    for (size_t i = 0; i < calls.error_count && error; i++) {
        calls.errors[i].seen = true;
        if (calls.errors[i].explanation)
            calls.errors[kept++] = calls.errors[i];
    }
    calls.error_count = kept;
    if (clear)
        call.last_error = cudaSuccess;
    rt_unlock();
    return error;
}

cudaError_t cudaGetLastError(void) {
    return ask_for_error(true);
}

cudaError_t cudaPeekAtLastError(void) {
    return ask_for_error(false);
}

const char *cudaGetErrorName(cudaError_t error) {
    return rt.backend->error_name(error);
}

const char *cudaGetErrorString(cudaError_t error) {
    return rt.backend->error_string(error);
}

// ---- Cells

void calls_cell_begin(void) {
    for (size_t i = 0; i < calls.error_count; i++)
        failure_free(calls.errors[i].explanation);
    calls.error_count = 0;
    call.own = 0;
    call.in_outer = false;
    if (rt.has_context)
        drop_real_error();
    call.last_error = cudaSuccess; // an earlier cell's error would be blamed on this one's launch
}

static void mention_ignored(const Error *error) {
    Place place = NO_PLACE;
    if (host_places(error->trace.frames, error->trace.count, &place, 1) &&
        host_drops_result(error->trace.frames, error->trace.count))
        host_notice("%s, line %d: %s failed with %s (%s), and nothing checked its result.",
                    place.source->label, place.line, error->name, cudaGetErrorName(error->code),
                    cudaGetErrorString(error->code));
}

Failure *calls_cell_end(void) {
    Failure *unseen = NULL;
    for (size_t i = 0; i < calls.error_count; i++) {
        Error *error = &calls.errors[i];
        if (!error->explanation) {
            mention_ignored(error);
        } else if (error->seen) {
            host_notice("%s.", buf_text(&error->explanation->evalue));
            failure_free(error->explanation);
        } else if (unseen) {
            failure_note(unseen, "Also: %s.", buf_text(&error->explanation->evalue));
            failure_free(error->explanation);
        } else {
            unseen = error->explanation;
            failure_note(unseen,
                         "CUDA only records such an error (%s) and carries on. This program "
                         "never asked for it with cudaGetLastError().",
                         cudaGetErrorName(error->code));
        }
    }
    calls.error_count = 0;
    call.own = 0;
    return unseen;
}
