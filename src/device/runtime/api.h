// The calls of the CUDA runtime API that both devices answer, listed once.
//
// From these lists come the table that each device fills in, the exported functions that only
// pass a call on, and the names that rt_resolve knows. On a GPU, a call that is in none of them
// goes straight to the real libcudart.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#include <cuda_runtime_api.h>

typedef enum cudaMemcpyKind CopyKind;
typedef struct cudaDeviceProp DeviceProperties;
typedef struct cudaFuncAttributes KernelAttributes;
typedef struct cudaKernelNodeParams KernelNode;

// clang-format off

// Passed on as they are. These need no context, and work even after a kernel's fault.
#define API_QUERIES(X) \
    X(cudaGetDeviceCount, (int *count), (count)) \
    X(cudaGetDeviceProperties, (DeviceProperties *prop, int device), (prop, device)) \
    X(cudaDeviceGetAttribute, (int *value, enum cudaDeviceAttr attr, int device), \
      (value, attr, device)) \
    X(cudaChooseDevice, (int *device, const DeviceProperties *prop), (device, prop)) \
    X(cudaDeviceCanAccessPeer, (int *canAccessPeer, int device, int peerDevice), \
      (canAccessPeer, device, peerDevice)) \
    X(cudaDeviceGetPCIBusId, (char *pciBusId, int len, int device), (pciBusId, len, device)) \
    X(cudaDriverGetVersion, (int *driverVersion), (driverVersion)) \
    X(cudaRuntimeGetVersion, (int *runtimeVersion), (runtimeVersion))

// Passed on as they are, unless a kernel's fault has ruined the context.
#define API_FORWARDED(X) \
    X(cudaSetDeviceFlags, (unsigned flags), (flags)) \
    X(cudaGetDeviceFlags, (unsigned *flags), (flags)) \
    X(cudaDeviceSetLimit, (enum cudaLimit limit, size_t value), (limit, value)) \
    X(cudaDeviceGetLimit, (size_t *pValue, enum cudaLimit limit), (pValue, limit)) \
    X(cudaDeviceSetCacheConfig, (enum cudaFuncCache cacheConfig), (cacheConfig)) \
    X(cudaDeviceGetCacheConfig, (enum cudaFuncCache *pCacheConfig), (pCacheConfig)) \
    X(cudaDeviceSetSharedMemConfig, (enum cudaSharedMemConfig config), (config)) \
    X(cudaDeviceGetSharedMemConfig, (enum cudaSharedMemConfig *pConfig), (pConfig)) \
    X(cudaDeviceGetStreamPriorityRange, (int *leastPriority, int *greatestPriority), \
      (leastPriority, greatestPriority)) \
    X(cudaDeviceEnablePeerAccess, (int peerDevice, unsigned flags), (peerDevice, flags)) \
    X(cudaDeviceDisablePeerAccess, (int peerDevice), (peerDevice)) \
    X(cudaHostGetDevicePointer, (void **pDevice, void *pHost, unsigned flags), \
      (pDevice, pHost, flags)) \
    X(cudaHostGetFlags, (unsigned *pFlags, void *pHost), (pFlags, pHost)) \
    X(cudaPointerGetAttributes, (struct cudaPointerAttributes *attributes, const void *ptr), \
      (attributes, ptr)) \
    X(cudaMemPrefetchAsync, (const void *devPtr, size_t count, struct cudaMemLocation location, \
                             unsigned flags, cudaStream_t stream), \
      (devPtr, count, location, flags, stream)) \
    X(cudaMemAdvise, (const void *devPtr, size_t count, enum cudaMemoryAdvise advice, \
                      struct cudaMemLocation location), (devPtr, count, advice, location)) \
    X(cudaStreamAttachMemAsync, (cudaStream_t stream, void *devPtr, size_t length, \
                                 unsigned flags), (stream, devPtr, length, flags)) \
    X(cudaStreamGetPriority, (cudaStream_t hStream, int *priority), (hStream, priority)) \
    X(cudaStreamGetFlags, (cudaStream_t hStream, unsigned *flags), (hStream, flags)) \
    X(cudaStreamQuery, (cudaStream_t stream), (stream)) \
    X(cudaStreamAddCallback, (cudaStream_t stream, cudaStreamCallback_t callback, void *userData, \
                              unsigned flags), (stream, callback, userData, flags)) \
    X(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t fn, void *userData), \
      (stream, fn, userData)) \
    X(cudaStreamIsCapturing, (cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus), \
      (stream, pCaptureStatus)) \
    X(cudaEventCreateWithFlags, (cudaEvent_t *event, unsigned flags), (event, flags)) \
    X(cudaEventQuery, (cudaEvent_t event), (event)) \
    X(cudaEventDestroy, (cudaEvent_t event), (event)) \
    X(cudaGraphCreate, (cudaGraph_t *pGraph, unsigned flags), (pGraph, flags)) \
    X(cudaGraphDestroy, (cudaGraph_t graph), (graph)) \
    X(cudaGraphClone, (cudaGraph_t *pGraphClone, cudaGraph_t originalGraph), \
      (pGraphClone, originalGraph)) \
    X(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes), \
      (graph, nodes, numNodes)) \
    X(cudaGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *pType), (node, pType)) \
    X(cudaGraphAddEmptyNode, (NEW_NODE), (NEW_NODE_VALUES)) \
    X(cudaGraphAddHostNode, (NEW_NODE, const struct cudaHostNodeParams *pNodeParams), \
      (NEW_NODE_VALUES, pNodeParams)) \
    X(cudaGraphAddDependencies, (cudaGraph_t graph, const cudaGraphNode_t *from, \
                                 const cudaGraphNode_t *to, const cudaGraphEdgeData *edgeData, \
                                 size_t numDependencies), \
      (graph, from, to, edgeData, numDependencies)) \
    X(cudaGraphInstantiate, (cudaGraphExec_t *pGraphExec, cudaGraph_t graph, \
                             unsigned long long flags), (pGraphExec, graph, flags)) \
    X(cudaGraphExecUpdate, (cudaGraphExec_t hGraphExec, cudaGraph_t hGraph, \
                            cudaGraphExecUpdateResultInfo *resultInfo), \
      (hGraphExec, hGraph, resultInfo)) \
    X(cudaGraphExecDestroy, (cudaGraphExec_t graphExec), (graphExec))

// How every cudaGraphAdd...Node begins.
#define NEW_NODE cudaGraphNode_t *pGraphNode, cudaGraph_t graph, \
                 const cudaGraphNode_t *pDependencies, size_t numDependencies
#define NEW_NODE_VALUES pGraphNode, graph, pDependencies, numDependencies

// Passed on by a function in one of the api_*.c files, which also keeps track or translates.
// A device is given its own Kernel.handle wherever the user names a kernel.
#define API_WRAPPED(X) \
    X(cudaSetDevice) X(cudaDeviceReset) X(cudaDeviceSynchronize) \
    X(cudaMalloc) X(cudaMallocManaged) X(cudaHostAlloc) X(cudaHostRegister) X(cudaMallocAsync) \
    X(cudaFree) X(cudaFreeHost) X(cudaHostUnregister) X(cudaFreeAsync) X(cudaMemGetInfo) \
    X(cudaMallocFromPoolAsync) \
    X(cudaStreamCreateWithPriority) X(cudaStreamDestroy) X(cudaStreamSynchronize) \
    X(cudaStreamWaitEvent) X(cudaStreamBeginCapture) X(cudaStreamEndCapture) \
    X(cudaEventRecordWithFlags) X(cudaEventSynchronize) X(cudaEventElapsedTime) \
    X(cudaFuncGetAttributes) X(cudaFuncSetAttribute) X(cudaFuncSetCacheConfig) \
    X(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags) \
    X(cudaOccupancyAvailableDynamicSMemPerBlock) \
    X(cudaGraphAddKernelNode) X(cudaGraphKernelNodeSetParams) X(cudaGraphExecKernelNodeSetParams) \
    X(cudaGraphAddMemsetNode) X(cudaGraphAddMemcpyNode) X(cudaGraphAddMemcpyNode1D) \
    X(cudaGraphLaunch) X(cudaMemcpy3DAsync)

// Built in the api_*.c files on the calls above and on the rest of a Backend.
#define API_DERIVED(X) \
    X(cudaGetLastError) X(cudaPeekAtLastError) X(cudaGetErrorName) X(cudaGetErrorString) \
    X(cudaGetDevice) X(cudaProfilerStart) X(cudaProfilerStop) \
    X(cudaMallocHost) X(cudaMallocPitch) X(cudaMalloc3D) \
    X(cudaMemcpy) X(cudaMemcpyAsync) X(cudaMemcpy2D) X(cudaMemcpy2DAsync) X(cudaMemcpy3D) \
    X(cudaMemcpyPeer) X(cudaMemcpyPeerAsync) \
    X(cudaMemset) X(cudaMemsetAsync) X(cudaMemset2D) X(cudaMemset2DAsync) X(cudaMemset3D) \
    X(cudaMemset3DAsync) \
    X(cudaMemcpyToSymbol) X(cudaMemcpyToSymbolAsync) X(cudaMemcpyFromSymbol) \
    X(cudaMemcpyFromSymbolAsync) X(cudaGetSymbolAddress) X(cudaGetSymbolSize) \
    X(cudaStreamCreate) X(cudaStreamCreateWithFlags) X(cudaEventCreate) X(cudaEventRecord) \
    X(cudaGraphInstantiateWithFlags) X(cudaStreamBeginCaptureToGraph) \
    X(cudaGraphAddNode) X(cudaGraphNodeSetParams) X(cudaGraphExecNodeSetParams) \
    X(cudaGraphAddMemcpyNodeToSymbol) X(cudaGraphAddMemcpyNodeFromSymbol) \
    X(cudaGraphMemcpyNodeSetParamsToSymbol) X(cudaGraphMemcpyNodeSetParamsFromSymbol) \
    X(cudaGraphExecMemcpyNodeSetParamsToSymbol) X(cudaGraphExecMemcpyNodeSetParamsFromSymbol) \
    X(cudaCreateTextureObject) X(cudaDestroyTextureObject) \
    X(cudaFuncGetParamInfo) X(cudaKernelSetAttributeForDevice) \
    X(cudaLaunchKernel) X(cudaLaunchCooperativeKernel) X(cudaLaunchKernelExC) X(cudaGetKernel) \
    X(cudaFuncGetName) X(cudaFuncSetSharedMemConfig) \
    X(cudaOccupancyMaxActiveBlocksPerMultiprocessor) \
    X(__cudaRegisterFatBinary) X(__cudaRegisterFatBinaryEnd) X(__cudaUnregisterFatBinary) \
    X(__cudaRegisterFunction) X(__cudaRegisterVar) X(__cudaRegisterManagedVar) X(__cudaInitModule) \
    X(__cudaPushCallConfiguration) X(__cudaPopCallConfiguration) X(__cudaGetKernel) \
    X(__cudaLaunchKernel)

// clang-format on

// Applies X(name) to a list with or without signatures.
#define API_OF_A_DEVICE(X) API_QUERIES(X) API_FORWARDED(X) API_WRAPPED(X)
#define API_FIRST(name, ...) name
#define API_FIELD(...) __typeof__(API_FIRST(__VA_ARGS__, )) *API_FIRST(__VA_ARGS__, );

typedef struct {
    API_OF_A_DEVICE(API_FIELD)
} CudaApi;

// ---- What nvcc's generated code calls, which no C header declares

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): nvcc chose these names.
void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
void __cudaRegisterFunction(void **handle, const char *stub, char *function, const char *entry,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size,
                            dim3 *grid_size, int *warp_size);
void __cudaRegisterVar(void **handle, char *shadow, char *address, const char *symbol, int external,
                       size_t size, int constant, int global);
void __cudaRegisterManagedVar(void **handle, void **pointer, char *address, const char *symbol,
                              int external, size_t size, int constant, int global);
char __cudaInitModule(void **handle);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// Their header is not in every installation.
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
