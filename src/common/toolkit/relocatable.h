// Device code that launches kernels must be compiled with -rdc, and then linked. That makes other
// code slower, so it is done only when a compiler has shown that it must be.
#pragma once

#include "common/base/failure.h"

#include <stdbool.h>

// By what a compiler said, and any PTX that it made, without -rdc.
bool relocatable_is_needed(const char *log, const char *ptx);

// NVRTC stops at a runtime call that it has not declared, before it objects to a launch beside it.
bool relocatable_may_help(const char *log, const char *device_code);

// Replaces a relocatable cubin with one that a GPU can load.
Failure *relocatable_link(Buf *cubin, int arch);
