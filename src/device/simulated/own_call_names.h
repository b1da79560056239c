// The calls of the runtime API that the simulator answers without the front. On a GPU these go
// straight to libcudart. The function for cudaName is simulated_cudaName: see own_calls.h.
#pragma once

// clang-format off
#define OWN_CALLS(X) \
    /* arrays.c */ \
    X(cudaCreateChannelDesc) X(cudaMallocArray) X(cudaMalloc3DArray) X(cudaFreeArray) \
    X(cudaArrayGetInfo) X(cudaGetChannelDesc) X(cudaMallocMipmappedArray) \
    X(cudaGetMipmappedArrayLevel) X(cudaFreeMipmappedArray) \
    /* array_copies.c */ \
    X(cudaMemcpy2DToArray) X(cudaMemcpy2DToArrayAsync) X(cudaMemcpy2DFromArray) \
    X(cudaMemcpy2DFromArrayAsync) X(cudaMemcpy2DArrayToArray) X(cudaMemcpyToArray) \
    X(cudaMemcpyToArrayAsync) X(cudaMemcpyFromArray) X(cudaMemcpyFromArrayAsync) \
    X(cudaMemcpyArrayToArray) \
    /* textures.c */ \
    X(cudaGetTextureObjectResourceDesc) X(cudaGetTextureObjectTextureDesc) \
    X(cudaCreateSurfaceObject) X(cudaDestroySurfaceObject) \
    X(cudaGetSurfaceObjectResourceDesc) X(cudaDeviceGetTexture1DLinearMaxWidth) \
    /* pools.c */ \
    X(cudaDeviceGetDefaultMemPool) X(cudaDeviceGetMemPool) X(cudaDeviceSetMemPool) \
    X(cudaMemPoolCreate) X(cudaMemPoolDestroy) X(cudaMemPoolGetAttribute) \
    X(cudaMemPoolSetAttribute) X(cudaMemPoolGetAccess) X(cudaMemPoolSetAccess) \
    X(cudaMemPoolTrimTo) \
    /* graph_memory.c */ \
    X(cudaDeviceGetGraphMemAttribute) X(cudaDeviceSetGraphMemAttribute) X(cudaDeviceGraphMemTrim) \
    /* graph_edges.c */ \
    X(cudaGraphGetRootNodes) X(cudaGraphDestroyNode) X(cudaGraphNodeFindInClone) \
    X(cudaGraphDebugDotPrint) \
    /* graph_nodes.c */ \
    X(cudaGraphKernelNodeGetParams) X(cudaGraphHostNodeGetParams) X(cudaGraphHostNodeSetParams) \
    X(cudaGraphExecHostNodeSetParams) X(cudaGraphMemsetNodeGetParams) \
    X(cudaGraphMemsetNodeSetParams) X(cudaGraphExecMemsetNodeSetParams) \
    X(cudaGraphMemcpyNodeGetParams) X(cudaGraphMemcpyNodeSetParams) \
    X(cudaGraphExecMemcpyNodeSetParams) X(cudaGraphMemcpyNodeSetParams1D) \
    X(cudaGraphExecMemcpyNodeSetParams1D) X(cudaGraphAddChildGraphNode) \
    X(cudaGraphChildGraphNodeGetGraph) X(cudaGraphExecChildGraphNodeSetParams) \
    X(cudaGraphAddEventRecordNode) X(cudaGraphEventRecordNodeGetEvent) \
    X(cudaGraphEventRecordNodeSetEvent) X(cudaGraphExecEventRecordNodeSetEvent) \
    X(cudaGraphAddEventWaitNode) X(cudaGraphEventWaitNodeGetEvent) \
    X(cudaGraphEventWaitNodeSetEvent) X(cudaGraphExecEventWaitNodeSetEvent) \
    X(cudaGraphAddMemAllocNode) X(cudaGraphMemAllocNodeGetParams) X(cudaGraphAddMemFreeNode) \
    X(cudaGraphMemFreeNodeGetParams) X(cudaGraphNodeSetEnabled) X(cudaGraphNodeGetEnabled) \
    /* graph_launch.c */ \
    X(cudaGraphInstantiateWithParams) X(cudaGraphExecGetFlags) X(cudaGraphUpload) \
    X(cudaGraphConditionalHandleCreate) \
    /* captures.c */ \
    X(cudaThreadExchangeStreamCaptureMode) \
    /* tuning.c */ \
    X(cudaStreamSetAttribute) X(cudaStreamGetAttribute) X(cudaStreamCopyAttributes) \
    X(cudaGraphKernelNodeSetAttribute) X(cudaGraphKernelNodeGetAttribute) \
    X(cudaGraphKernelNodeCopyAttributes) X(cudaCtxResetPersistingL2Cache) X(cudaInitDevice)

// More of them, to which CUDA 13 added the data of a graph's edges. Its form of each was in 12
// under the name with `suffix`, and 12's is cuda12_cudaName.
#define OWN_CALLS_CHANGED(X) \
    X(cudaGraphGetEdges, _v2) X(cudaGraphNodeGetDependencies, _v2) \
    X(cudaGraphNodeGetDependentNodes, _v2) X(cudaGraphRemoveDependencies, _v2) \
    X(cudaStreamUpdateCaptureDependencies, _v2) X(cudaStreamGetCaptureInfo, _v3)
// clang-format on
