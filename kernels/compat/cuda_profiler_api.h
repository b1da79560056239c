// For installations that lack NVIDIA's header of this name, as its Python packages do.
#pragma once

#ifndef __CUDACC_RTC__
#include <cuda_runtime_api.h>

extern "C" cudaError_t cudaProfilerStart(void);
extern "C" cudaError_t cudaProfilerStop(void);
#endif
