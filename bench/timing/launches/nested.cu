// Kernels that launch kernels, and a grid that meets at barriers. Measure it with -rdc=true.
#include "../timing.h"
#include <cooperative_groups.h>

__global__ void add_one(float *x) { x[blockIdx.x * 256 + threadIdx.x] += 1; }

// Each of its threads launches a child on a part of its own.
__global__ void fan_out(float *x, int blocks_each) {
    int part = blockIdx.x * blockDim.x + threadIdx.x;
    add_one<<<blocks_each, 256, 0, cudaStreamFireAndForget>>>(x + part * blocks_each * 256);
}

// One thread launches children into its block's stream, where they take turns.
__global__ void in_a_row(float *x, int count) {
    for (int i = 0; i < count; i++) add_one<<<4, 256>>>(x);
}

// Each level launches `ways` of the next.
__global__ void descend(float *x, int levels, int ways) {
    if (!levels) *x += 1;
    for (int i = 0; levels && i < ways; i++)
        descend<<<1, 1, 0, cudaStreamFireAndForget>>>(x + (i << levels), levels - 1, ways);
}

__global__ void meet(float *x, int rounds) {
    for (int i = 0; i < rounds; i++) {
        x[blockIdx.x * 256 + threadIdx.x] += 1;
        cooperative_groups::this_grid().sync();
    }
}

int main() {
    float *x = randoms(1 << 22);
    int rounds = 100;
    void *arguments[] = {&x, &rounds};
    TIME("one_child", fan_out<<<1, 1>>>(x, 4));
    TIME("children_32", fan_out<<<1, 32>>>(x, 4));
    TIME("children_1024", fan_out<<<32, 32>>>(x, 4));
    TIME("large_children_16", fan_out<<<16, 1>>>(x, 1024));
    TIME("row_of_64", in_a_row<<<1, 1>>>(x, 64));
    TIME("chain_of_16", descend<<<1, 1>>>(x, 16, 1));
    TIME("tree_of_8", descend<<<1, 1>>>(x, 8, 2));
    TIME("barriers_8_blocks", cudaLaunchCooperativeKernel((void *)meet, 8, 256, arguments));
    TIME("barriers_128_blocks", cudaLaunchCooperativeKernel((void *)meet, 128, 256, arguments));
}
