// NVIDIA's host libraries, as far as the simulator stands in for them.
#pragma once

#include "common/base/mem.h"
#include "common/base/phrase.h"
#include "device/runtime/api.h"
#include "device/runtime/named_functions.h"
#include "device/simulated/elements.h"

#define LIBRARIES_UNWRAP(...) __VA_ARGS__ // a macro's argument that is a list in brackets

// The simulator's version of a function of any of them, or of that one; or NULL.
void *libraries_function(const char *name);
void *libraries_cublas(const char *name);
void *libraries_cublaslt(const char *name);
void *libraries_cufft(const char *name);
void *libraries_curand(const char *name);
void *libraries_cusolver(const char *name);
void *libraries_cusparse(const char *name);

// ---- Handles and descriptors, which are remembered so that a wrong one is never followed

void *libraries_create(const char *kind, const void *value, size_t size); // `kind` is a literal
bool libraries_has(const char *kind, const void *object);
bool libraries_destroy(const char *kind, void *object); // false if there is no such thing

// ---- Calls

// Round a call of the user's that gives the device work, even if the first returns false, which
// means that a kernel has faulted. The second returns its `status`, in which 0 is success.
bool libraries_call_begin(const char *name, const void *caller, cudaStream_t stream);
int libraries_call_end(int status);

// Gives `status`, and a notice of `why`, in words that follow the running call's name.
int libraries_explain(int status, const char *why);

// Zeroed host memory, until the call ends or asks again. Ends the cell if the host has too little.
void *libraries_scratch(size_t size);

// An argument that the pointer mode puts on either side. Ends the cell if it is on the other.
void *libraries_scalar_bytes(const void *pointer, size_t size, bool on_device, bool write,
                             const char *what);
Number libraries_scalar(cudaDataType type, const void *pointer, bool on_device, const char *what);

// For the backend: round each such call, which is then one piece of work in that stream.
void libraries_begin(cudaStream_t stream);
void libraries_end(const char *name, bool happened);
void libraries_give_to_host(void); // the running call returns a result, and so must wait for it

// The host's view of `size` bytes of simulated memory that the running call calls `what`.
// Ends the cell if they are not all in one allocation.
void *libraries_bytes(const void *device, size_t size, bool write, const char *what);

// The same for `rows` runs of `width` bytes, `pitch` apart.
void *libraries_rows(const void *device, size_t width, size_t rows, size_t pitch, bool write,
                     const char *what);
