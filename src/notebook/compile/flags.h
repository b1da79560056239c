// nvcc's command-line flags, sorted into what each of our compilers needs of them.
#pragma once

#include "common/base/buf.h"
#include "common/toolkit/tool.h"

// Every list ends with NULL.
#define NVCC_RELOCATABLE "-rdc=true" // as `for_nvcc` has it, however it was spelled

typedef struct {
    Arena arena;
    Buf defines;     // as #define lines
    Command folders; // of headers
    Command for_nvrtc;
    Command for_nvcc;      // all but those that choose the card, the output or CUDA's libraries
    const char *for_ptxas; // between commas
    const char *arch;      // the card that was asked for, or NULL
    const char *other;     // the first flag that only nvcc itself can honour, or NULL
    bool debugging, openmp, cxx20;
} Flags;

void flags_read(const char *const *words, Flags *flags); // `words` may be NULL
void flags_add_debugging(Flags *flags);                  // -G, for both compilers
void flags_free(Flags *flags);
