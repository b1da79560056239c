// Brings what older books use, as the cuda_runtime.h beside it does.
#pragma once
#pragma GCC system_header

#include_next <cuda_runtime_api.h>

// NVIDIA's cuda_runtime.h also comes here, before it has declared all that it has.
#if defined(__cplusplus) && !defined(__CUDA_RUNTIME_H__)
extern "C++" {
#include <cuda_runtime.h>
}
#endif
