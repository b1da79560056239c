// What surrounds every API call: the lock, the last error, and errors that the user never sees.
#pragma once

#include "device/runtime/state.h"

// The body of an exported function. `work` is skipped once a kernel has faulted.
#define CALL(work) CALL_AS(__func__, work)
#define CALL_AS(name, work)                                                                        \
    (call_begin(name, __builtin_return_address(0), true), call_end(rt.sticky ? rt.sticky : (work)))

// The same for a call that needs no context.
#define QUERY(work) QUERY_AS(__func__, work)
#define QUERY_AS(name, work) (call_begin(name, __builtin_return_address(0), false), call_end(work))

void call_begin(const char *name, const void *caller, bool needs_context);
cudaError_t call_end(cudaError_t result); // returns `result`

// Round a call of the driver API's. The runtime's calls inside it go by its name and its caller.
void call_begin_outer(const char *name, const void *caller);
void call_end_outer(cudaError_t result);
bool call_used_runtime(void); // whether this thread has, outside such a call

// Forgets the error of this thread's latest call, and hands over its explanation if it has one.
Failure *call_take_explanation(void);

const char *call_name(void);
const void *call_caller(void); // a return address in the user's code, or NULL in our own calls

// The return addresses from the running call outward.
enum { CALL_MOST_FRAMES = 24 };
typedef struct {
    void *frames[CALL_MOST_FRAMES];
    size_t count;
} CallTrace;

CallTrace call_trace(void);

// Brackets warpbook's own use of the device, which leaves the user's last error alone.
void call_own_begin(void);
void call_own_end(void);

// Whether that is an earlier kernel's error, which ruins the context, and not a call's own.
bool call_is_fault(cudaError_t code);

// Ends the cell unless `result` is success. `doing` completes "... failed while".
void call_must(cudaError_t result, const char *doing);

bool call_has_errors(void); // that this cell will be told of

// Whether the running call's error deserves an explanation: it has not had one, nor have many.
bool call_worth_explaining(void);

// Takes the explanation of why the running call is about to return `code`, and returns `code`.
// If the user's code throws the result away, the cell fails: a snippet at once, and a program at
// its end unless it has asked for the last error by then. Otherwise this becomes a notice.
cudaError_t call_mistake(cudaError_t code, Failure *failure);
cudaError_t call_unseen_mistake(cudaError_t code, Failure *failure); // it has no result to look at
cudaError_t call_harmless_mistake(cudaError_t code, Failure *failure); // never more than a notice

// Starts such an explanation, at the user's line, with the name of the call.
Failure *call_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));

// A kernel has faulted. A snippet ends now. So does a program, unless `code` is an error that a
// real GPU would give it: then it runs on, as in CUDA, and fails at its end.
void call_fault(cudaError_t code, Failure *failure);

void call_defer(Failure *failure); // host_defer, after any mistake that may have caused this

_Noreturn void call_unsupported(const char *feature); // on the simulator

// The device's own function of a name that the front also has. Ends the cell if there is none.
#define DEVICE_OWN(name) ((__typeof__(name) *)call_find_real(#name))
void *call_find_real(const char *name);

void calls_cell_begin(void);
Failure *calls_cell_end(void); // gives notices, and returns the first mistake that went unseen
