// Times library calls by events, for docs/libraries.md. Run it on a GPU and on the simulator:
//     warpbook run bench/timing/libraries.cu
#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <stdio.h>
#include <vector>

template <class T> T *upload(const std::vector<T> &host) {
    T *device;
    cudaMalloc(&device, host.size() * sizeof(T));
    cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

// The least of five runs.
template <class Call> void time(const char *name, int size, Call call) {
    cudaEvent_t start, stop;
    cudaEventCreate(&start), cudaEventCreate(&stop);
    float least = 1e9, ms;
    for (int run = 0; run < 5; run++) {
        cudaEventRecord(start);
        call();
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        cudaEventElapsedTime(&ms, start, stop);
        least = ms < least ? ms : least;
    }
    printf("%s %d\t%.1f us\n", name, size, least * 1e3);
}

int main() {
    std::vector<float> values(1 << 23);
    for (float &value : values)
        value = rand() % 2001 / 1000.0f - 1;
    float *a = upload(values), *b = upload(values), one = 1, zero = 0;
    half *halves = upload(std::vector<half>(values.begin(), values.end())), half_one = 1.0f, half_zero = 0.0f;

    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasSetMathMode(blas, CUBLAS_TF32_TENSOR_OP_MATH);
    for (int n : {512, 2048}) {
        const auto N = CUBLAS_OP_N;
        time("Hgemm", n, [&] {
            cublasHgemm(blas, N, N, n, n, n, &half_one, halves, n, halves, n, &half_zero, halves + n * n, n);
        });
        time("Sgemm in TF32", n, [&] { cublasSgemm(blas, N, N, n, n, n, &one, a, n, a, n, &zero, b, n); });
    }

    cufftHandle plan;
    auto transform = [&] { cufftExecC2C(plan, (float2 *)a, (float2 *)b, CUFFT_FORWARD); };
    for (int n : {4096, 1 << 22}) {
        cufftPlan1d(&plan, n, CUFFT_C2C, 1);
        time("FFT", n, transform);
        cufftDestroy(plan);
    }
    cufftPlan2d(&plan, 2048, 2048, CUFFT_C2C);
    time("2-D FFT", 2048, transform);

    cusolverDnHandle_t solver;
    cusolverDnCreate(&solver);
    int *pivots = upload(std::vector<int>(2049)), *info = pivots + 2048;
    for (int n : {256, 2048}) {
        int size;
        cudaMemcpy(b, a, n * n * sizeof(float), cudaMemcpyDeviceToDevice);
        cusolverDnSgetrf_bufferSize(solver, n, n, b, n, &size);
        float *work = upload(std::vector<float>(size));
        time("getrf", n, [&] { cusolverDnSgetrf(solver, n, n, b, n, work, pivots, info); });
        time("getrs", n, [&] { cusolverDnSgetrs(solver, CUBLAS_OP_N, n, 1, b, n, pivots, b + n * n, n, info); });
        cudaFree(work);
    }

    cusparseHandle_t sparse;
    cusparseCreate(&sparse);
    for (int n : {1 << 10, 1 << 20}) {
        std::vector<int> starts(n + 1), columns(7 * n);
        for (int i = 0; i < 7 * n; i++)
            starts[i / 7 + 1] = i + 1, columns[i] = (i / 7 + i % 7) % n;
        cusparseSpMatDescr_t matrix;
        cusparseDnVecDescr_t x, y;
        cusparseCreateCsr(&matrix, n, n, 7 * n, upload(starts), upload(columns), a, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
        cusparseCreateDnVec(&x, n, a + 7 * n, CUDA_R_32F);
        cusparseCreateDnVec(&y, n, b, CUDA_R_32F);
        const auto op = CUSPARSE_OPERATION_NON_TRANSPOSE;
        const auto any = CUSPARSE_SPMV_ALG_DEFAULT;
        size_t size;
        cusparseSpMV_bufferSize(sparse, op, &one, matrix, x, &zero, y, CUDA_R_32F, any, &size);
        char *work = upload(std::vector<char>(size + 1));
        time("SpMV, 7 in a row", n, [&] { cusparseSpMV(sparse, op, &one, matrix, x, &zero, y, CUDA_R_32F, any, work); });
    }
    cudaDeviceReset();
}
