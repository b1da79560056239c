"""A product of 1024³ on the simulator's tensor cores, beside the tiled product in floats."""

from functools import partial

from measure import Kernel, in_turns, row, workspace
from simulator import SETUP, product

KERNELS = """
#include <mma.h>
using namespace nvcuda::wmma;

// A warp makes one tile of 16 x 16, straight from global memory.
__global__ void by_wmma(float *c, const half *a, const half *b, int n) {
    int top = blockIdx.y * 16, left = (blockIdx.x * 4 + threadIdx.x / 32) * 16;
    fragment<matrix_a, 16, 16, 16, half, row_major> x;
    fragment<matrix_b, 16, 16, 16, half, row_major> y;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(x, a + top * n + k, n);
        load_matrix_sync(y, b + k * n + left, n);
        mma_sync(sums, x, y, sums);
    }
    store_matrix_sync(c + top * n + left, sums, n, mem_row_major);
}

__device__ void load_blocks(unsigned *to, const half *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"((unsigned)__cvta_generic_to_shared(row)) : "memory");
}

// Four warps make a tile of 64 x 64 through shared memory. B is stored by columns.
__global__ void by_mma(float *c, const half *a, const half *b, int n) {
    __shared__ __align__(16) half left[64][24], right[64][24];
    int lane = threadIdx.x % 32, top = threadIdx.x / 32 * 16;
    float s[8][4] = {};
    for (int base = 0; base < n; base += 16) {
        int line = threadIdx.x / 2, k = threadIdx.x % 2 * 8;
        (float4 &)left[line][k] = (float4 &)a[(blockIdx.y * 64 + line) * n + base + k];
        (float4 &)right[line][k] = (float4 &)b[(blockIdx.x * 64 + line) * n + base + k];
        __syncthreads();
        unsigned x[4], y[4];
        load_blocks(x, &left[top + lane % 16][lane / 16 * 8]);
#pragma unroll
        for (int j = 0; j < 8; j++) {
            if (j % 2 == 0) load_blocks(y, &right[8 * j + lane % 16][lane / 16 * 8]);
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+f"(s[j][0]), "+f"(s[j][1]), "+f"(s[j][2]), "+f"(s[j][3])
                : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[j % 2]), "r"(y[j % 2 + 2]));
        }
        __syncthreads();
    }
    c += (blockIdx.y * 64 + top + lane / 4) * n + blockIdx.x * 64 + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < 32; i++) c[i / 2 % 2 * 8 * n + i / 4 * 8 + i % 2] = s[i / 4][i % 4];
}
Array<half> x, y;
"""
LAUNCHES = {
    "wmma": "by_wmma<<<dim3(16, 64), 128>>>(c, x, y, 1024);",
    "mma.sync": "by_mma<<<dim3(16, 16), 128>>>(c, x, y, 1024);",
}
DATA = {"random": "randn<half>(1024, 1024)", "whole": "randint<half>(-8, 9, 1024, 1024)"}
CLEAR = "cudaMemset(c, 0, 4);"  # so that no launch is a mere repeat of the last


def main() -> None:
    with workspace(), Kernel(WARPBOOK_DEVICE="sim", WARPBOOK_SIM_THREADS="2") as kernel:
        kernel.run(SETUP)
        kernel.run(KERNELS)
        codes = product("tiled", 1024), *LAUNCHES.values()
        for kind, maker in DATA.items():
            kernel.run(f"x = {maker}; y = {maker};")
            tiled, *ours = in_turns(11, *(partial(kernel.run, CLEAR + code) for code in codes))
            for name, took in zip(LAUNCHES, ours, strict=True):
                work = f"Simulator: `{name}` product of {kind} numbers, n = 1024"
                row(work, took, "the tiled float product", tiled, 1)


if __name__ == "__main__":
    main()
