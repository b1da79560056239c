// Right and wrong calls to cuBLAS's products, cuBLASLt, cuFFT, cuSOLVER and cuSPARSE. The numbers
// are small and whole, or else compared with the definition, so that both devices print the same.
// The expected output is an H200's, with CUDA 13.0.
#include <complex>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <stdio.h>
#include <vector>

using std::vector;
typedef std::complex<double> Complex;
vector<void *> allocations;

template <class T> T *upload(const vector<T> &host) {
    T *device;
    cudaMalloc(&device, host.size() * sizeof(T));
    cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
    allocations.push_back(device);
    return device;
}

template <class T> vector<T> download(const T *device, int n) {
    vector<T> host(n);
    cudaMemcpy(host.data(), device, n * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
}

float pattern(int i, int seed) { return (7L * i * i + i * seed + seed) % 101 % 11 - 5; }

template <class T> T *numbers(int n, int seed) {
    vector<T> host(n);
    for (int i = 0; i < n; i++)
        host[i] = (T)pattern(i, seed);
    return upload(host);
}

template <class T> void print(const char *what, int status, const T *device, int n) {
    vector<T> host = download(device, n);
    double weighted = 0;
    printf("%s, status %d:", what, status);
    for (int i = 0; i < n; i++) {
        double value = rint((float)host[i] * 100.0) / 100 + 0.0;
        weighted += value * (i % 13 + 1);
        if (i < 6)
            printf(" %g", value);
    }
    printf(", weighted %.2f\n", weighted);
}

#define STATUS(...) printf("%s: %d\n", #__VA_ARGS__, (int)(__VA_ARGS__))
const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T, C = CUBLAS_OP_C;
const cudaDataType F16 = CUDA_R_16F, B16 = CUDA_R_16BF, F32 = CUDA_R_32F, F64 = CUDA_R_64F;
const float one = 1, two = 2, zero = 0;

void products() {
    const auto any = CUBLAS_GEMM_DEFAULT;
    const auto in32 = CUBLAS_COMPUTE_32F;
    const half half_two = 2.0f, half_one = 1.0f;
    const int int_two = 2, int_one = 1;
    half *a = numbers<half>(256, 1), *b = numbers<half>(256, 2), *c = numbers<half>(256, 3);
    nv_bfloat16 *p = numbers<nv_bfloat16>(256, 1), *q = numbers<nv_bfloat16>(256, 4);
    float *x = numbers<float>(256, 5), *y = numbers<float>(256, 6), *z = numbers<float>(256, 7);
    int8_t *bytes = numbers<int8_t>(256, 8);
    int *sums = numbers<int>(64, 9);
    cublasHandle_t h;
    cublasCreate(&h);
    print("Hgemm", cublasHgemm(h, N, T, 5, 7, 3, &half_two, a, 8, b, 7, &half_one, c, 6), c, 48);
    print("Hgemm, strided", cublasHgemmStridedBatched(h, T, N, 4, 4, 4, &half_one, a, 4, 16, b, 4,
                                                      0, &half_one, c, 4, 20, 3), c, 64);
    print("half to float", cublasGemmEx(h, T, N, 6, 5, 9, &two, a, F16, 9, b, F16, 10, &one, z, F32,
                                        6, in32, any), z, 32);
    print("bfloat16", cublasGemmStridedBatchedEx(h, N, N, 4, 4, 4, &one, p, B16, 4, 16, p, B16, 4, 8,
                                                 &zero, q, B16, 4, 16, 2, in32, any), q, 40);
    print("bytes", cublasGemmEx(h, T, N, 4, 4, 16, &int_two, bytes, CUDA_R_8I, 16, bytes + 64,
                                CUDA_R_8I, 16, &int_one, sums, CUDA_R_32I, 4, CUBLAS_COMPUTE_32I,
                                any), sums, 16);
    print("TF32", cublasGemmEx(h, N, N, 8, 8, 8, &one, x, F32, 8, y, F32, 8, &two, z, F32, 8,
                               CUBLAS_COMPUTE_32F_FAST_TF32, any), z, 64);
    print("SgemmEx", cublasSgemmEx(h, N, N, 3, 3, 3, &two, a, F16, 3, b, F16, 3, &zero, c, F16, 3), c, 9);
    float **lists = upload<float *>({x, x + 40, y + 8, y, z + 16, z});
    print("listed", cublasSgemmBatched(h, N, T, 3, 4, 2, &one, lists, 3, lists + 2, 4, &one,
                                       lists + 4, 3, 2), z, 32);
    cuComplex alpha = {1, 2}, beta = {0, -1};
    print("Cgemm", cublasCgemm(h, C, T, 3, 2, 4, &alpha, (cuComplex *)x, 4, (cuComplex *)y, 2, &beta,
                               (cuComplex *)z, 3), z, 12);
    print("no depth", cublasHgemm(h, N, N, 2, 2, 0, &half_one, a, 2, b, 1, &half_two, c, 2), c, 4);
    STATUS(cublasHgemm(h, N, N, 4, 4, 4, &half_one, a, 3, b, 4, &half_one, c, 4));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, a, F16, 4, b, F16, 3, &one, z, F32, 4, in32, any));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, a, F16, 4, x, F32, 4, &one, z, F32, 4, in32, any));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, x, F32, 4, y, F32, 4, &one, c, F16, 4, in32, any));
    STATUS(cublasGemmEx(h, N, N, 4, 4, 4, &one, (char *)x + 2, F32, 4, y, F32, 4, &one, z, F32, 4, in32, any));
    auto in_bytes = [&](cublasOperation_t op_b, int m, int pitch) {
        return cublasGemmEx(h, N, op_b, m, 3, 3, &int_one, bytes, CUDA_R_8I, pitch, bytes + 64, CUDA_R_8I,
                            pitch, &int_one, sums, CUDA_R_32I, 4, CUBLAS_COMPUTE_32I, any);
    };
    STATUS(in_bytes(N, 3, 3));
    STATUS(in_bytes(N, 3, 4));
    STATUS(in_bytes(T, 3, 4));
    puts(cublasGetStatusString(CUBLAS_STATUS_NOT_SUPPORTED));

    vector<half> steep(64 * 64);
    for (int i = 0; i < 64 * 64; i++)
        steep[i] = i % 64 < 16 ? 128.0f : 1 / 16.0f;
    const half half_zero = 0.0f, *ones = upload(vector<half>(64 * 64, half_one));
    half *stuck = numbers<half>(64 * 64, 1);
    print("Hgemm sums in half", cublasHgemm(h, N, N, 64, 64, 64, &half_one, ones, 64, upload(steep), 64,
                                            &half_zero, stuck, 64), stuck, 2);
    float *fine = upload(vector<float>(256 * 256, 1 + 0x1p-13f)), *rough = numbers<float>(256 * 256, 1);
    cublasSetMathMode(h, CUBLAS_TF32_TENSOR_OP_MATH);
    print("TF32 drops bits", cublasSgemm(h, N, N, 256, 256, 256, &one, fine, 256, fine, 256, &zero, rough, 256), rough, 2);

    const double triple = 3, *u = numbers<double>(64, 1);
    double *v = numbers<double>(64, 2);
    print("transposed", cublasSgeam(h, T, N, 3, 5, &one, x, 5, &zero, NULL, 3, z, 3), z, 16);
    print("Sgeam", cublasSgeam(h, T, T, 3, 5, &two, x, 6, &one, y, 7, z, 4), z, 24);
    print("Dgeam, in place", cublasDgeam(h, N, T, 4, 3, &triple, v, 5, &triple, u, 3, v, 5), v, 16);
    STATUS(cublasSgeam(h, T, N, 4, 4, &one, z, 4, &zero, y, 4, z, 4));
    STATUS(cublasSgeam(h, T, T, 3, 5, &one, x, 5, &zero, NULL, 3, z, 3));
    cublasDestroy(h);
}

#define SET(Kind, object, attribute, ...)                                                          \
    do {                                                                                           \
        auto value = __VA_ARGS__;                                                                  \
        cublasLt##Kind##SetAttribute(object, CUBLASLT_##attribute, &value, sizeof value);          \
    } while (0)

void light_products() {
    float *a = numbers<float>(256, 1), *b = numbers<float>(256, 2), *c = numbers<float>(256, 3);
    float *d = numbers<float>(256, 4), *bias = numbers<float>(8, 5), small = 1 / 32.0f;
    cublasLtHandle_t h;
    cublasLtMatmulDesc_t op;
    cublasLtMatrixLayout_t A, B, D, wrong;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    cublasLtCreate(&h);
    cublasLtMatmulDescCreate(&op, CUBLAS_COMPUTE_32F, F32);
    cublasLtMatrixLayoutCreate(&A, F32, 4, 8, 8);
    cublasLtMatrixLayoutCreate(&B, F32, 4, 4, 4);
    cublasLtMatrixLayoutCreate(&D, F32, 8, 4, 8);
    cublasLtMatrixLayoutCreate(&wrong, F32, 5, 4, 8);
    cublasLtMatmulPreferenceCreate(&preference);
    SET(MatmulPreference, preference, MATMUL_PREF_MAX_WORKSPACE_BYTES, size_t(0));
    SET(MatmulDesc, op, MATMUL_DESC_TRANSA, T);
    STATUS(cublasLtMatmulAlgoGetHeuristic(h, op, A, B, D, D, preference, 1, &best, &found));
    auto multiply = [&](const float *alpha, const float *beta, cublasLtMatrixLayout_t right) {
        return cublasLtMatmul(h, op, alpha, a, A, b, right, beta, c, D, d, D, NULL, NULL, 0, 0);
    };
    print("Lt", cublasLtMatmul(h, op, &two, a, A, b, B, &one, c, D, d, D, &best.algo, NULL, 0, 0), d, 32);
    STATUS(found);
    STATUS(multiply(&one, &one, wrong));
    STATUS(cublasLtMatmulDescSetAttribute(op, CUBLASLT_MATMUL_DESC_TRANSB, &T, 1));
    SET(MatmulDesc, op, MATMUL_DESC_BIAS_POINTER, bias);
    SET(MatmulDesc, op, MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
    print("Lt, bias and ReLU", multiply(&one, &one, B), d, 32);
    SET(MatmulDesc, op, MATMUL_DESC_BIAS_DATA_TYPE, F16);
    STATUS(multiply(&one, &one, B));
    SET(MatmulDesc, op, MATMUL_DESC_BIAS_DATA_TYPE, F32);
    SET(MatmulDesc, op, MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
    printf("Lt, with a bias left over: %d\n", multiply(&one, &one, B));
    SET(MatmulDesc, op, MATMUL_DESC_BIAS_POINTER, (float *)NULL);
    print("Lt, no C", cublasLtMatmul(h, op, &one, a, A, b, B, &zero, NULL, NULL, d, D, NULL, NULL, 0, 0), d, 32);
    multiply(&small, &zero, B);
    vector<float> plain = download(d, 32);
    SET(MatmulDesc, op, MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_GELU);
    int far = multiply(&small, &zero, B), i = 0;
    for (float got : download(d, 32)) {
        float x = plain[i++];
        far += !(fabs(got - x / 2 * (1 + erf(x / sqrt(2)))) < 3e-3);
    }
    printf("Lt, GELU: %d wrong\n", far);
    d = numbers<float>(256, 4);
    SET(MatmulDesc, op, MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
    for (cublasLtMatrixLayout_t layout : {A, B, D}) {
        SET(MatrixLayout, layout, MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_ROW);
        SET(MatrixLayout, layout, MATRIX_LAYOUT_BATCH_COUNT, 2);
        SET(MatrixLayout, layout, MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t(64));
    }
    print("Lt, two by row", multiply(&one, &two, B), d, 128);
    SET(MatmulDesc, op, MATMUL_DESC_BIAS_POINTER, bias);
    SET(MatmulDesc, op, MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    printf("Lt, a bias by row: %d\n", multiply(&one, &two, B));
    for (cublasLtMatrixLayout_t layout : {A, B, D, wrong})
        cublasLtMatrixLayoutDestroy(layout);
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatmulDescDestroy(op);
    cublasLtDestroy(h);
}

// One element of the transform of x, an array of those sizes, from the definition.
template <class Get> Complex defined(Get x, const vector<int> &sizes, int count, int k, int sign) {
    Complex sum = 0;
    for (int j = 0; j < count; j++) {
        double turns = 0;
        for (int d = sizes.size() - 1, a = j, b = k; d >= 0; a /= sizes[d], b /= sizes[d], d--)
            turns += 1L * (a % sizes[d]) * (b % sizes[d]) % sizes[d] / (double)sizes[d];
        sum += x(j) * std::polar(1.0, sign * 2 * M_PI * turns);
    }
    return sum;
}

// Complex out of place; then real to complex and back, in place.
template <class R> void transforms(vector<int> sizes, int batch) {
    typedef std::complex<R> Pair;
    bool wide = sizeof(R) == 8;
    int count = 1, row = sizes.back(), kept = row / 2 + 1, wrong = 0;
    for (int size : sizes)
        count *= size;
    double tolerance = count * (wide ? 1e-13 : 1e-5);
    int padded = count / row * 2 * kept, step = count / 40 + 1;
    R *in = numbers<R>(2 * count * batch, 3), *out = numbers<R>(2 * count * batch, 4);
    R *both = numbers<R>(padded * batch, 5);
    cufftHandle plans[3];
    cufftType types[] = {CUFFT_C2C, CUFFT_R2C, CUFFT_C2R, CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D};
    for (int i = 0; i < 3; i++)
        wrong += cufftPlanMany(&plans[i], sizes.size(), sizes.data(), NULL, 7, 7, NULL, 7, 7,
                               types[3 * wide + i], batch);
    wrong += wide ? cufftExecZ2Z(plans[0], (double2 *)in, (double2 *)out, CUFFT_INVERSE)
                  : cufftExecC2C(plans[0], (float2 *)in, (float2 *)out, CUFFT_INVERSE);
    wrong += wide ? cufftExecD2Z(plans[1], (double *)both, (double2 *)both)
                  : cufftExecR2C(plans[1], (float *)both, (float2 *)both);
    vector<Pair> full = download((Pair *)out, count * batch);
    vector<Pair> halved = download((Pair *)both, padded / 2 * batch);
    wrong += wide ? cufftExecZ2D(plans[2], (double2 *)both, (double *)both)
                  : cufftExecC2R(plans[2], (float2 *)both, (float *)both);
    vector<R> back = download(both, padded * batch);
    for (int b = 0; b < batch; b++) {
        auto place = [&](int j) { return b * padded + j / row * 2 * kept + j % row; };
        auto pair = [&](int j) {
            return Complex(pattern(2 * (b * count + j), 3), pattern(2 * (b * count + j) + 1, 3));
        };
        auto real = [&](int j) { return Complex(pattern(place(j), 5)); };
        for (int k = 0; k < count; k += step) {
            Complex got = full[b * count + k];
            wrong += !(abs(got - defined(pair, sizes, count, k, 1)) < tolerance);
            wrong += !(fabs(back[place(k)] - count * real(k).real()) < tolerance);
            if (k % row < kept) {
                got = halved[b * padded / 2 + k / row * kept + k % row];
                wrong += !(abs(got - defined(real, sizes, count, k, -1)) < tolerance);
            }
        }
    }
    printf("%d transforms of %d points in %zu-D, %s: %d wrong\n", batch, count, sizes.size(),
           wide ? "double" : "float", wrong);
    for (cufftHandle plan : plans)
        cufftDestroy(plan);
}

void fourier() {
    for (vector<int> sizes : vector<vector<int>>{{1}, {2}, {61}, {67}, {96}, {1009}, {2048},
                                                 {6 * 71}, {12, 15}, {67, 4}, {3, 5, 8}}) {
        transforms<float>(sizes, 3);
        transforms<double>(sizes, 1);
    }
    float *in = numbers<float>(256, 1), *out = numbers<float>(256, 2);
    float2 *from = (float2 *)in, *to = (float2 *)out;
    int four[] = {4, 4}, wider[] = {4, 6};
    size_t size;
    cufftHandle plan, spare;
    cufftPlanMany(&plan, 1, four, four, 3, 1, four, 1, 5, CUFFT_C2C, 3);
    print("columns", cufftExecC2C(plan, from, to, CUFFT_FORWARD), out, 32);
    cufftDestroy(plan);
    cufftPlanMany(&plan, 2, four, wider, 1, 26, four, 2, 40, CUFFT_R2C, 2);
    print("embedded", cufftExecR2C(plan, in, to), out, 160);
    cufftDestroy(plan);
    cufftPlan2d(&plan, 2, 4, CUFFT_R2C);
    print("2-D, out of place", cufftExecR2C(plan, in, to), out, 16);
    STATUS(cufftExecR2C(plan, in + 1, to));
    cufftDestroy(plan);
    STATUS(cufftExecR2C(plan, in, to));
    STATUS(cufftDestroy(plan));
    cufftPlan2d(&plan, 2, 4, CUFFT_C2R);
    vector<float> spectrum = download(out, 12);
    print("2-D, and back", cufftExecC2R(plan, to, in + 128), in + 128, 8);
    STATUS(download(out, 12) == spectrum);
    cufftDestroy(plan);
    cufftCreate(&plan);
    STATUS(cufftGetSize(plan, &size));
    STATUS(cufftExecC2C(plan, from, to, CUFFT_FORWARD));
    STATUS(cufftMakePlan3d(plan, 2, 2, 2, CUFFT_C2C, &size));
    STATUS(cufftMakePlan1d(plan, 8, CUFFT_C2C, 1, &size));
    print("3-D", cufftExecC2C(plan, from, to, CUFFT_FORWARD), out, 16);
    cufftDestroy(plan);
    STATUS(cufftPlan1d(&spare, 0, CUFFT_C2C, 1));
    STATUS(cufftPlan1d(&spare, 8, CUFFT_C2C, 0));
    STATUS(cufftPlan1d(&spare, 8, (cufftType)1, 1));
    STATUS(cufftPlanMany(&spare, 4, four, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1));
    STATUS(cufftPlanMany(&spare, 1, four, four, 1, 0, four, 1, 0, CUFFT_C2C, 1));
    STATUS(cufftPlanMany(&spare, 1, four, NULL, 1, 4, four, 1, 4, CUFFT_C2C, 2));
    STATUS(cufftPlanMany(&spare, 1, four, four, 1, 4, NULL, 1, 4, CUFFT_C2C, 2));
}

void factors() {
    const vector<double> system = {1, 4, 7, 0, 2, 5, 8, 0, 3, 6, 10, 0};
    double *a = upload(system), *b = numbers<double>(8, 1), *work;
    float *flat = upload<float>({1, 2, 2, 4}), *tall = numbers<float>(24, 2);
    int *pivots = numbers<int>(4, 1), *info = numbers<int>(1, 1), size;
    int64_t *long_pivots = numbers<int64_t>(4, 1);
    cusolverDnHandle_t h;
    cusolverDnParams_t parameters;
    cusolverDnCreate(&h);
    cusolverDnCreateParams(&parameters);
    STATUS(cusolverDnDgetrf_bufferSize(h, 8, 8, a, 8, &size));
    work = upload(vector<double>(2 * size));
    print("getrf", cusolverDnDgetrf(h, 3, 3, a, 4, work, pivots, info), a, 12);
    print("its pivots", download(info, 1)[0], pivots, 3);
    print("getrs", cusolverDnDgetrs(h, N, 3, 2, a, 4, pivots, b, 4, info), b, 8);
    print("getrs T", cusolverDnDgetrs(h, T, 3, 1, a, 4, pivots, b, 3, info), b, 3);
    a = upload(system);
    print("no pivots", cusolverDnDgetrf(h, 3, 3, a, 4, work, NULL, info), a, 12);
    print("solved so", cusolverDnDgetrs(h, N, 3, 1, a, 4, NULL, b + 4, 3, info), b + 4, 3);
    print("singular", cusolverDnSgetrf(h, 2, 2, flat, 2, (float *)work, pivots, info), info, 1);
    print("complex", cusolverDnCgetrf(h, 3, 2, (float2 *)tall, 3, (float2 *)work, pivots, info), tall, 12);
    size_t on_device, on_host;
    a = upload(system);
    STATUS(cusolverDnXgetrf_bufferSize(h, parameters, 3, 3, F64, a, 4, F64, &on_device, &on_host));
    vector<char> host(on_host + 1);
    print("Xgetrf", cusolverDnXgetrf(h, parameters, 3, 3, F64, a, 4, long_pivots, F64,
                                     upload(vector<char>(on_device)), on_device, host.data(),
                                     on_host, info), long_pivots, 3);
    b = numbers<double>(3, 1);
    print("Xgetrs", cusolverDnXgetrs(h, parameters, N, 3, 1, F64, a, 4, long_pivots, F64, b, 3, info), b, 3);
    print("a short pitch", cusolverDnDgetrf(h, 3, 3, a, 2, work, pivots, info), info, 1);
    STATUS(cusolverDnDgetrs(h, N, 3, 1, a, 4, pivots, b, 2, info));
    cusolverDnDestroyParams(parameters);
    cusolverDnDestroy(h);
}

void sparse() {
    const auto I32 = CUSPARSE_INDEX_32I, I64 = CUSPARSE_INDEX_64I;
    const auto from_0 = CUSPARSE_INDEX_BASE_ZERO, from_1 = CUSPARSE_INDEX_BASE_ONE;
    const auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE, turned = CUSPARSE_OPERATION_TRANSPOSE;
    float *values = numbers<float>(5, 2), *x = numbers<float>(4, 3), *y = numbers<float>(3, 4);
    int *starts = upload<int>({0, 2, 2, 5}), *columns = upload<int>({0, 3, 0, 1, 2});
    cusparseHandle_t h;
    cusparseSpMatDescr_t csr, wide, csc, coo, halves;
    cusparseDnVecDescr_t X, Y, half_x;
    cusparseCreate(&h);
    cusparseCreateCsr(&csr, 3, 4, 5, starts, columns, values, I32, I32, from_0, F32);
    cusparseCreateCsr(&wide, 3, 4, 5, upload<int64_t>({1, 3, 3, 6}),
                      upload<int64_t>({1, 4, 1, 2, 3}), values, I64, I64, from_1, F32);
    cusparseCreateCsc(&csc, 4, 3, 5, starts, columns, values, I32, I32, from_0, F32);
    cusparseCreateCoo(&coo, 3, 4, 5, upload<int>({0, 0, 2, 2, 2}), columns, values, I32, from_0, F32);
    cusparseCreateCsr(&halves, 3, 4, 5, starts, columns, numbers<half>(5, 1), I32, I32, from_0, F16);
    cusparseCreateDnVec(&X, 4, x, F32);
    cusparseCreateDnVec(&Y, 3, y, F32);
    cusparseCreateDnVec(&half_x, 4, numbers<half>(4, 5), F16);
    auto multiply = [&](cusparseOperation_t op, cusparseSpMatDescr_t a, cusparseDnVecDescr_t in,
                        cusparseDnVecDescr_t out, cudaDataType type = F32,
                        cusparseSpMVAlg_t any = CUSPARSE_SPMV_ALG_DEFAULT) {
        size_t size;
        cusparseStatus_t status = cusparseSpMV_bufferSize(h, op, &two, a, in, &one, out, type, any, &size);
        return status ? status
                      : cusparseSpMV(h, op, &two, a, in, &one, out, type, any, upload(vector<char>(size + 1)));
    };
    print("CSR", multiply(plain, csr, X, Y), y, 3);
    print("CSR from 1", multiply(plain, wide, X, Y), y, 3);
    print("COO", multiply(plain, coo, X, Y), y, 3);
    print("halves", multiply(plain, halves, half_x, Y), y, 3);
    print("CSR turned", multiply(turned, csr, Y, X), x, 4);
    print("CSC", multiply(plain, csc, Y, X), x, 4);
    print("CSC turned", multiply(turned, csc, X, Y), y, 3);
    STATUS(multiply(plain, csr, Y, X));
    STATUS(multiply(plain, csr, X, Y, F64));
    STATUS(multiply(plain, halves, X, Y));
    STATUS(multiply(plain, csr, X, Y, F32, CUSPARSE_SPMV_COO_ALG1));
    STATUS(multiply(CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE, csr, Y, X));
    STATUS(cusparseSpMV(h, plain, &two, csr, X, &one, Y, F32, CUSPARSE_SPMV_ALG_DEFAULT, NULL));
    for (int status : {0, 1, 3, 6, 10})
        printf("%s: %s\n", cusparseGetErrorName((cusparseStatus_t)status),
               cusparseGetErrorString((cusparseStatus_t)status));
    for (cusparseSpMatDescr_t matrix : {csr, wide, csc, coo, halves})
        cusparseDestroySpMat(matrix);
    for (cusparseDnVecDescr_t each : {X, Y, half_x})
        cusparseDestroyDnVec(each);
    cusparseDestroy(h);
}

int main() {
    products();
    light_products();
    fourier();
    factors();
    sparse();
    for (void *allocation : allocations)
        cudaFree(allocation);
}
