#include "toolkit/packages.h"

const char *packages_command(Package package, int cuda) {
    static const struct {
        const char *for_13, *for_12;
    } commands[] = {
        [PACKAGE_CORE] = {"pip install nvidia-cuda-{nvrtc,runtime,crt,cccl}\"==13.0.*\" "
                          "\"nvidia-curand==10.4.0.*\"   (in a checkout: make setup)",
                          "pip install nvidia-{cuda-{nvrtc,runtime,nvcc,cccl},curand}-cu12   "
                          "(in a checkout: make setup)"},
        [PACKAGE_NVCC] = {"pip install \"nvidia-cuda-nvcc==13.0.*\" \"nvidia-nvvm==13.0.*\"",
                          "install a CUDA 12 toolkit and set CUDA_HOME; pip has no nvcc for 12"},
        [PACKAGE_LINALG] = {"pip install \"nvidia-cublas==13.1.*\" \"nvidia-cusolver==12.0.*\"",
                            "pip install nvidia-cublas-cu12 nvidia-cusolver-cu12"},
    };
    return cuda / 1000 == 12 ? commands[package].for_12 : commands[package].for_13;
}
