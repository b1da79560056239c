// Lets code for CUDA 12 and for 13 run under either: what 13 removed and older books still use, and
// 13's forms of the calls that it changed. Also the overloads that cuda_runtime.h shows only to
// nvcc. Every cell's host code reads this, and nvcc can be given it with -include.
//
// The functions are templates so that a program's own definition of one comes first.
#pragma once
#ifdef __cplusplus

#include <cuda_runtime.h>

#if CUDART_VERSION >= 13000
// Tells the user, once. It is absent when the program runs on NVIDIA's own libcudart.
extern "C" void wb_legacy_used(const char *name) __attribute__((weak));

namespace wb {
inline void legacy_used(const char *name) {
    if (wb_legacy_used)
        wb_legacy_used(name);
}

inline cudaMemLocation location_of(int device) {
    cudaMemLocation location = cudaMemLocation();
    location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
    location.id = device == cudaCpuDeviceId ? 0 : device;
    return location;
}
} // namespace wb

// ---- Fields of cudaDeviceProp

struct cudaDevicePropWithOldFields : cudaDeviceProp {
    int clockRate, memoryClockRate, deviceOverlap, kernelExecTimeoutEnabled, computeMode;
    int cooperativeMultiDeviceLaunch, maxTexture1DLinear, singleToDoublePrecisionPerfRatio;
};

extern "C++" inline cudaError_t cudaGetDeviceProperties(cudaDevicePropWithOldFields *p,
                                                        int device) {
    cudaError_t result = cudaGetDeviceProperties(static_cast<cudaDeviceProp *>(p), device);
    if (result != cudaSuccess)
        return result;
    cudaDeviceGetAttribute(&p->clockRate, cudaDevAttrClockRate, device);
    cudaDeviceGetAttribute(&p->memoryClockRate, cudaDevAttrMemoryClockRate, device);
    cudaDeviceGetAttribute(&p->deviceOverlap, cudaDevAttrGpuOverlap, device);
    cudaDeviceGetAttribute(&p->kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout, device);
    cudaDeviceGetAttribute(&p->computeMode, cudaDevAttrComputeMode, device);
    cudaDeviceGetAttribute(&p->maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth, device);
    cudaDeviceGetAttribute(&p->singleToDoublePrecisionPerfRatio,
                           cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
    p->cooperativeMultiDeviceLaunch = 0;
    wb::legacy_used("cudaDeviceProp");
    return cudaSuccess;
}

#define cudaDeviceProp cudaDevicePropWithOldFields

// ---- Functions

#define WB_RENAMED(old_name, new_name)                                                             \
    template <class... Arguments> cudaError_t old_name(Arguments... arguments) {                   \
        wb::legacy_used(#old_name);                                                                \
        return new_name(arguments...);                                                             \
    }
WB_RENAMED(cudaThreadSynchronize, cudaDeviceSynchronize)
WB_RENAMED(cudaThreadExit, cudaDeviceReset)
WB_RENAMED(cudaThreadSetLimit, cudaDeviceSetLimit)
WB_RENAMED(cudaThreadGetLimit, cudaDeviceGetLimit)
WB_RENAMED(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig)
#undef WB_RENAMED

template <class = void>
cudaError_t cudaMemPrefetchAsync(const void *p, size_t size, int device, cudaStream_t stream = 0) {
    wb::legacy_used("cudaMemPrefetchAsync");
    return cudaMemPrefetchAsync(p, size, wb::location_of(device), 0, stream);
}

template <class = void>
cudaError_t cudaMemAdvise(const void *p, size_t size, cudaMemoryAdvise advice, int device) {
    wb::legacy_used("cudaMemAdvise");
    return cudaMemAdvise(p, size, advice, wb::location_of(device));
}

template <class = void>
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, size_t count) {
    wb::legacy_used("cudaGraphAddDependencies");
    return cudaGraphAddDependencies(graph, from, to, 0, count);
}

#else
// ---- CUDA 13's forms, under 12

template <class = void>
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, decltype(nullptr), size_t count) {
    return cudaGraphAddDependencies(graph, from, to, count);
}

#if CUDART_VERSION < 12020
#define cudaMemLocationTypeHost cudaMemLocationTypeInvalid // the only other value that there is

template <class = void> cudaError_t cudaMemPrefetchAsync(const void *p, size_t size,
                                                         cudaMemLocation to, unsigned,
                                                         cudaStream_t stream = 0) {
    return cudaMemPrefetchAsync(p, size, to.type ? to.id : cudaCpuDeviceId, stream);
}

template <class = void>
cudaError_t cudaMemAdvise(const void *p, size_t size, cudaMemoryAdvise advice, cudaMemLocation at) {
    return cudaMemAdvise(p, size, advice, at.type ? at.id : cudaCpuDeviceId);
}
#endif
#endif

#ifdef __CUDACC__
// ---- Warp intrinsics without a mask, which acted on the lanes that were running. They are still
// declared in nvcc's pass over host code.
#if __CUDA_ARCH__ >= 700
#define WB_SHUFFLE(name)                                                                           \
    template <class T> __device__ T name(T value, int lane, int width = 32) {                      \
        return name##_sync(__activemask(), value, lane, width);                                    \
    }
WB_SHUFFLE(__shfl)
WB_SHUFFLE(__shfl_up)
WB_SHUFFLE(__shfl_down)
WB_SHUFFLE(__shfl_xor)
#undef WB_SHUFFLE
#endif
#define __ballot(predicate) __ballot_sync(__activemask(), predicate)
// Macros of these names would break Thrust's headers, so an int argument finds the old builtin.
template <class T> __device__ int __any(T predicate) {
    return __any_sync(__activemask(), predicate);
}
template <class T> __device__ int __all(T predicate) {
    return __all_sync(__activemask(), predicate);
}

#else
// ---- Variables and kernels by name, as under nvcc

template <class T> cudaError_t cudaMemcpyToSymbol(const T &symbol, const void *from, size_t size,
                                                  size_t offset = 0,
                                                  cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    return ::cudaMemcpyToSymbol((const void *)&symbol, from, size, offset, kind);
}

template <class T> cudaError_t cudaMemcpyToSymbolAsync(const T &symbol, const void *from,
                                                       size_t size, size_t offset = 0,
                                                       cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                                       cudaStream_t stream = 0) {
    return ::cudaMemcpyToSymbolAsync((const void *)&symbol, from, size, offset, kind, stream);
}

template <class T> cudaError_t cudaMemcpyFromSymbol(void *to, const T &symbol, size_t size,
                                                    size_t offset = 0,
                                                    cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    return ::cudaMemcpyFromSymbol(to, (const void *)&symbol, size, offset, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const T &symbol, size_t size, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = 0) {
    return ::cudaMemcpyFromSymbolAsync(to, (const void *)&symbol, size, offset, kind, stream);
}

template <class T> cudaError_t cudaGetSymbolAddress(void **address, const T &symbol) {
    return ::cudaGetSymbolAddress(address, (const void *)&symbol);
}

template <class T> cudaError_t cudaGetSymbolSize(size_t *size, const T &symbol) {
    return ::cudaGetSymbolSize(size, (const void *)&symbol);
}

template <class T> cudaError_t cudaFuncSetCacheConfig(T *kernel, cudaFuncCache config) {
    return ::cudaFuncSetCacheConfig((const void *)kernel, config);
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
template <class T> cudaError_t cudaFuncSetSharedMemConfig(T *kernel, cudaSharedMemConfig config) {
    return ::cudaFuncSetSharedMemConfig((const void *)kernel, config);
}
#pragma GCC diagnostic pop

template <class T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, T *kernel) {
    return ::cudaFuncGetAttributes(attributes, (const void *)kernel);
}

template <class T> cudaError_t cudaFuncSetAttribute(T *kernel, cudaFuncAttribute which, int value) {
    return ::cudaFuncSetAttribute((const void *)kernel, which, value);
}

#if CUDART_VERSION >= 12030
template <class T> cudaError_t cudaFuncGetName(const char **name, T *kernel) {
    return ::cudaFuncGetName(name, (const void *)kernel);
}
#endif

#if CUDART_VERSION >= 12010
template <class T> cudaError_t cudaGetKernel(cudaKernel_t *handle, T *kernel) {
    return ::cudaGetKernel(handle, (const void *)kernel);
}
#endif
#endif

#endif
