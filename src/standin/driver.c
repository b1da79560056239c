// The stand-in for NVIDIA's driver, which never ends its process.
//
// A mistake is the result of the call that made it, and the device then works again. Its
// explanation waits for cuGetErrorString. If the program goes on without asking, it is printed.
//
// A kernel's fault is the result of the next call, since a GPU's launch returns before it has run.
// Python gets it at once, so that the traceback shows the launch.
#include "device/runtime/calls.h"

#include "common/base/text.h"
#include "common/show/show.h"
#include "device/driver/driver.h"
#include "standin/missing.h"
#include "standin/standin.h"

#include <stdatomic.h>

static _Thread_local struct {
    int depth;
    const char *name;
    jmp_buf *escape;
    bool entered;
    Failure *failure; // of the running call
} call;

static _Thread_local struct {
    CUresult code;
    Buf text;
} explanation;

static Failure *_Atomic unasked; // the last explanation, until it is asked for
static Failure *_Atomic waiting; // a kernel's fault, or a guest's mistake between two calls

// Takes both.
static Failure *joined(Failure *first, Failure *second) {
    if (!first || !second)
        return first ? first : second;
    buf_putc(&first->detail, '\n');
    failure_write(&first->detail, second);
    failure_free(second);
    return first;
}

bool standin_driver_takes(Failure *failure) {
    if (call.depth)
        call.failure = joined(call.failure, failure);
    else if (guest_is_present())
        waiting = joined(atomic_exchange(&waiting, NULL), failure);
    return call.depth || guest_is_present();
}

void standin_driver_escape(void) {
    if (call.depth)
        longjmp(*call.escape, 1);
}

static void print_and_clear(Failure *_Atomic *place) {
    Failure *failure = atomic_exchange(place, NULL);
    if (failure)
        standin_print(failure);
}

void standin_driver_flush(void) {
    print_and_clear(&unasked);
    print_and_clear(&waiting);
}

CUresult host_driver_begin(const char *name, jmp_buf *escape) {
    if (call.depth++) // from a stream's callback
        return CUDA_ERROR_NOT_PERMITTED;
    print_and_clear(&unasked);
    explanation.code = CUDA_SUCCESS;
    call.name = name;
    call.escape = escape;
    call.failure = standin_start();
    call.entered = !call.failure;
    guest_call_begin();
    return call.failure ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

static CUresult code_for(const Failure *failure) {
    switch (failure->kind) {
    case FAIL_UNSUPPORTED: return CUDA_ERROR_NOT_SUPPORTED;
    case FAIL_OUT_OF_BOUNDS:
    case FAIL_BAD_POINTER: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case FAIL_MISALIGNED: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case FAIL_ASSERTION_FAILED: return CUDA_ERROR_ASSERT;
    default: return CUDA_ERROR_LAUNCH_FAILED;
    }
}

// A new "cell" forgets the fault, and which mistakes have been reported already.
static CUresult recover(void) {
    standin_next_cell(NULL);
    rt.sticky = cudaSuccess;
    return code_for(call.failure);
}

// Python can raise nothing while it frees an object.
static bool can_raise(const char *name) {
    return text_starts(name, "cuLaunch") || text_starts(name, "cuMemcpy") ||
           strstr(name, "Synchronize");
}

static void explain(CUresult code, Failure *failure) {
    explanation.code = code;
    buf_truncate(&explanation.text, 0);
    failure_write(&explanation.text, failure);
    buf_truncate(&explanation.text, explanation.text.length - 1);
    failure = atomic_exchange(&unasked, failure);
    if (failure) // another thread's
        standin_print(failure);
}

// Decides whether the running call has a failure to tell.
static void put_off_or_take_up(CUresult result) {
    if (guest_is_present()) {
        if (!result && !call.failure && can_raise(call.name))
            call.failure = atomic_exchange(&waiting, NULL);
    } else if (rt.sticky && result == (CUresult)rt.sticky) {
        call.failure = joined(atomic_exchange(&waiting, NULL), call.failure);
    } else if (rt.sticky && !result && call.failure) {
        waiting = joined(atomic_exchange(&waiting, NULL), call.failure);
        call.failure = NULL;
    }
}

CUresult host_driver_end(CUresult result) {
    if (call.depth > 1) {
        call.depth--;
        return result;
    }
    Failure *mistake = result && call.entered ? call_take_explanation() : NULL;
    put_off_or_take_up(result);
    if (call.failure && call.entered)
        result = recover();
    Failure *failure = joined(call.failure, mistake);
    call.failure = NULL;
    call.depth = 0;
    if (failure && failure->picture.length)
        guest_send("display", show_error_picture(buf_text(&failure->picture)));
    guest_call_end(); // which may make calls of its own, so the explanation comes after it
    if (failure)
        explain(result, failure);
    return result;
}

const char *host_driver_explanation(CUresult code) {
    if (!code || explanation.code != code)
        return NULL;
    failure_free(atomic_exchange(&unasked, NULL));
    return buf_text(&explanation.text);
}

int standin_driver_missing(const char *name) {
    explain(CUDA_ERROR_NOT_SUPPORTED,
            failure_new(FAIL_UNSUPPORTED, NO_PLACE,
                        "the simulator does not support %s; that needs a GPU", name));
    return CUDA_ERROR_NOT_SUPPORTED;
}
