// A notebook's nvcc finds this before NVIDIA's header. So what older books use comes with CUDA's
// runtime, and a .cpp file that does not ask for that gets neither.
#pragma once
#pragma GCC system_header

#include_next <cuda_runtime.h>

#ifdef __cplusplus
extern "C++" {
#include "../include/warpbook/legacy.h"
}
#endif
