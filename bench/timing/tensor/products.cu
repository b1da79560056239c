// Products on the tensor cores, from straight out of global memory to a pipeline of cp.async.
#include "../timing.h"
#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda::wmma;
typedef fragment<matrix_a, 16, 16, 16, half, row_major> Left;
typedef fragment<matrix_b, 16, 16, 16, half, row_major> Right;
typedef fragment<accumulator, 16, 16, 16, float> Sums;
const int N = 1536;

// A warp makes one tile of 16 x 16, with K factors at a time.
template <class Element, class Factor, class Sum, int K> __global__ void direct(Sum *c, const Element *a, const Element *b) {
    int top = blockIdx.y * 16, left = (blockIdx.x * 4 + threadIdx.x / 32) * 16;
    fragment<matrix_a, 16, 16, K, Factor, row_major> x;
    fragment<matrix_b, 16, 16, K, Factor, col_major> y;
    fragment<accumulator, 16, 16, K, Sum> sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < N; k += K) {
        load_matrix_sync(x, a + top * N + k, N);
        load_matrix_sync(y, b + left * N + k, N);
        mma_sync(sums, x, y, sums);
    }
    store_matrix_sync(c + top * N + left, sums, N, mem_row_major);
}

// Four warps each keep SIDE x SIDE tiles. With two stages, the next factors arrive meanwhile.
template <int SIDE, int PAD, int STAGES> __global__ void tiled(float *c, const half *a, const half *b) {
    const int WIDE = 32 * SIDE;
    __shared__ __align__(32) half left[STAGES][WIDE][32 + PAD], right[STAGES][32][WIDE + PAD];
    int down = threadIdx.x / 64 * 16 * SIDE, across = threadIdx.x / 32 % 2 * 16 * SIDE;
    a += blockIdx.y * WIDE * N, b += blockIdx.x * WIDE;
    auto move = [](half *to, const half *from) {
        if (STAGES > 1) __pipeline_memcpy_async(to, from, 16);
        else *(float4 *)to = *(const float4 *)from;
    };
    auto fetch = [&](int stage, int k) {
        for (int j = 0; j < SIDE; j++) {
            int i = 8 * (threadIdx.x + 128 * j);
            move(&left[stage][i / 32][i % 32], a + i / 32 * N + k + i % 32);
            move(&right[stage][i / WIDE][i % WIDE], b + (k + i / WIDE) * N + i % WIDE);
        }
    };
    Sums sums[SIDE * SIDE];
    for (Sums &each : sums) fill_fragment(each, 0);
    if (STAGES > 1) fetch(0, 0), __pipeline_commit();
    for (int k = 0; k < N; k += 32) {
        int now = k / 32 % STAGES, ahead = k + 32 * (STAGES - 1);
        if (ahead < N) fetch(ahead / 32 % STAGES, ahead);
        if (STAGES > 1) __pipeline_commit(), __pipeline_wait_prior(1);
        __syncthreads();
#pragma unroll
        for (int part = 0; part < 32; part += 16) {
            Left x[SIDE];
            Right y[SIDE];
            for (int i = 0; i < SIDE; i++) {
                load_matrix_sync(x[i], &left[now][down + 16 * i][part], 32 + PAD);
                load_matrix_sync(y[i], &right[now][part][across + 16 * i], WIDE + PAD);
            }
#pragma unroll
            for (int i = 0; i < SIDE * SIDE; i++) mma_sync(sums[i], x[i / SIDE], y[i % SIDE], sums[i]);
        }
        __syncthreads();
    }
    c += (blockIdx.y * WIDE + down) * N + blockIdx.x * WIDE + across;
#pragma unroll
    for (int i = 0; i < SIDE * SIDE; i++) store_matrix_sync(c + i / SIDE * 16 * N + i % SIDE * 16, sums[i], N, mem_row_major);
}

int main() {
    auto small = [](size_t) { return next_random() % 8; };
    half *a = filled<half>(N * N, small), *b = filled<half>(N * N, small);
    signed char *p = filled<signed char>(N * N, small), *q = filled<signed char>(N * N, small);
    float *x = randoms(N * N), *y = randoms(N * N), *c = randoms(N * N);
    dim3 warps(N / 64, N / 16), by_64(N / 64, N / 64), by_128(N / 128, N / 128);
    TIME("direct_half", direct<half, half, float, 16><<<warps, 128>>>(c, a, b));
    TIME("direct_tf32", direct<float, precision::tf32, float, 8><<<warps, 128>>>(c, x, y));
    TIME("direct_bytes", direct<signed char, signed char, int, 16><<<warps, 128>>>((int *)c, p, q));
    TIME("tiles_of_64", tiled<2, 0, 1><<<by_64, 128>>>(c, a, b));
    TIME("padded_64", tiled<2, 8, 1><<<by_64, 128>>>(c, a, b));
    TIME("pipelined_64", tiled<2, 8, 2><<<by_64, 128>>>(c, a, b));
    TIME("tiles_of_128", tiled<4, 0, 1><<<by_128, 128>>>(c, a, b));
    TIME("padded_128", tiled<4, 8, 1><<<by_128, 128>>>(c, a, b));
    TIME("pipelined_128", tiled<4, 8, 2><<<by_128, 128>>>(c, a, b));
}
