// The calls and structures that differ between CUDA 12 and 13, in both releases' forms.
#include <cstdio>
#include <cstring>
#include <cuda_profiler_api.h>

template <class T> struct Guarded {
    T value;
    unsigned char after[128];
    Guarded() { memset((void *)this, 0xAB, sizeof *this); }
    bool intact() const {
        for (unsigned char byte : after)
            if (byte != 0xAB)
                return false;
        return true;
    }
};

int agreed;
void compare(const char *field, long long value, cudaDeviceAttr attribute) {
    int expected = -1;
    cudaDeviceGetAttribute(&expected, attribute, 0);
    if (value == expected)
        agreed++;
    else
        printf("%s is %lld, not %d\n", field, value, expected);
}
#define SAME(field, attribute) compare(#field, p.value.field, cudaDevAttr##attribute)

__global__ void twice(int *a) { a[threadIdx.x] *= 2; }
void count(void *calls) { *(int *)calls = *(int *)calls * 10 + 1; }
void count_again(void *calls) { *(int *)calls = *(int *)calls * 10 + 2; }

int main() {
    Guarded<cudaDeviceProp> p;
    cudaGetDeviceProperties(&p.value, 0);
    // The fields on either side of each that 13 removed, and those themselves.
    SAME(warpSize, WarpSize), SAME(maxGridSize[2], MaxGridDimZ), SAME(clockRate, ClockRate);
    SAME(totalConstMem, TotalConstantMemory), SAME(major, ComputeCapabilityMajor);
    SAME(texturePitchAlignment, TexturePitchAlignment), SAME(deviceOverlap, GpuOverlap);
    SAME(multiProcessorCount, MultiProcessorCount);
    SAME(kernelExecTimeoutEnabled, KernelExecTimeout), SAME(integrated, Integrated);
    SAME(canMapHostMemory, CanMapHostMemory), SAME(computeMode, ComputeMode);
    SAME(maxTexture1D, MaxTexture1DWidth), SAME(maxTexture1DMipmap, MaxTexture1DMipmappedWidth);
    SAME(maxTexture1DLinear, MaxTexture1DLinearWidth), SAME(maxTexture2D[0], MaxTexture2DWidth);
    SAME(surfaceAlignment, SurfaceAlignment), SAME(asyncEngineCount, AsyncEngineCount);
    SAME(unifiedAddressing, UnifiedAddressing), SAME(memoryClockRate, MemoryClockRate);
    SAME(memoryBusWidth, GlobalMemoryBusWidth), SAME(localL1CacheSupported, LocalL1CacheSupported);
    SAME(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
    SAME(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
    SAME(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio);
    SAME(concurrentManagedAccess, ConcurrentManagedAccess);
    SAME(cooperativeLaunch, CooperativeLaunch);
    SAME(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    SAME(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
    SAME(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
    SAME(memoryPoolsSupported, MemoryPoolsSupported);
    int chosen = -1, version = 0;
    cudaChooseDevice(&chosen, &p.value);
    cudaRuntimeGetVersion(&version);
    printf("%d fields agree; intact %d; device %d; same release %d\n", agreed, p.intact(), chosen,
           version / 1000 == CUDART_VERSION / 1000);

    int *a;
    cudaMallocManaged(&a, 4 * sizeof *a);
    Guarded<cudaPointerAttributes> about;
    cudaPointerGetAttributes(&about.value, a);
    printf("managed %d; intact %d\n", about.value.type == cudaMemoryTypeManaged, about.intact());

    cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0}, cpu = {cudaMemLocationTypeHost, 0};
    a[3] = 21;
    printf("%d", cudaMemAdvise(a, 16, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
    printf("%d", cudaMemAdvise(a, 16, cudaMemAdviseSetPreferredLocation, gpu));
    printf("%d", cudaMemPrefetchAsync(a, 16, 0));
    printf("%d", cudaMemPrefetchAsync(a, 16, gpu, 0));
    cudaProfilerStart();
    twice<<<1, 4>>>(a);
    cudaProfilerStop();
    printf("%d", cudaMemPrefetchAsync(a, 16, cudaCpuDeviceId, 0));
    printf("%d", cudaMemPrefetchAsync(a, 16, cpu, 0, 0));
    printf("%d", cudaThreadSynchronize());
    printf(" %d\n", a[3]);
    cudaFree(a);

    for (int form = 12; form <= 13; form++) {
        int calls = 0;
        cudaGraph_t graph;
        cudaGraphExec_t runnable;
        cudaGraphNode_t first, second;
        cudaHostNodeParams one = {count, &calls}, two = {count_again, &calls};
        cudaGraphCreate(&graph, 0);
        cudaGraphAddHostNode(&first, graph, NULL, 0, &one);
        cudaGraphAddHostNode(&second, graph, NULL, 0, &two);
        if (form == 12)
            cudaGraphAddDependencies(graph, &second, &first, 1);
        else
            cudaGraphAddDependencies(graph, &second, &first, NULL, 1);
        cudaGraphInstantiate(&runnable, graph, 0);
        cudaGraphLaunch(runnable, 0);
        cudaDeviceSynchronize();
        printf("order %d\n", calls);
        cudaGraphExecDestroy(runnable);
        cudaGraphDestroy(graph);
    }
}
