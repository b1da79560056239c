// The stand-in for the driver returns each mistake, explains it, and works again. Build with -lcuda.
#include <cstdio>
#include <cuda.h>
#include <initializer_list>

int main() {
    CUcontext context;
    CUdeviceptr v;
    const char *why;
    printf("%d", cuMemAlloc(&v, 16));
    cuInit(0);
    printf(" %d", cuMemAlloc(&v, 16));
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuMemAlloc(&v, 16);
    CUipcMemHandle handle;
    printf(" %d", cuIpcGetMemHandle(&handle, v));
    for (const char *file : {"count.ptx", "count.cubin", "count.fatbin", "bare.cubin"}) {
        CUmodule module;
        CUfunction count;
        void *values[] = {&v};
        int last = 0;
        if (cuModuleLoad(&module, file))
            continue;
        cuModuleGetFunction(&count, module, "count");
        CUresult launched = cuLaunchKernel(count, 1, 1, 1, 5, 1, 1, 0, nullptr, values, nullptr);
        CUresult overrun = cuCtxSynchronize();
        cuGetErrorString(overrun, &why);
        printf("\n%s: %d, %d, %.11s", file, launched, overrun, why);
        cuLaunchKernel(count, 1, 1, 1, 4, 1, 1, 0, nullptr, values, nullptr);
        cuMemcpyDtoH(&last, v + 12, sizeof last);
        printf(", %d", last);
    }
    cuDevicePrimaryCtxRelease(0);
}
