"""cuBLAS's products, cuBLASLt, cuFFT, cuSOLVER and cuSPARSE: their results, checks and times."""

import re

import pytest
from harness import TESTS, has_header, read_source

HEADERS = ["cublas_v2.h", "cublasLt.h", "cufft.h", "cusolverDn.h", "cusparse.h"]


@pytest.fixture(autouse=True)
def headers():
    if not all(has_header(header) for header in HEADERS):
        pytest.skip("needs the libraries' headers")


def test_right_and_wrong_calls(notebook):
    source, output = (read_source(TESTS / f"runtime/libraries{end}") for end in (".cu", ".out"))
    cell = notebook.ok(source)
    assert re.sub(r" \*\* On entry.*\n+", "", cell.stdout) == output
    assert "leftovers" not in cell.text


MISTAKES = """
#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <cusparse.h>
void attempt(int which) {
    float *a, *b, *unwritten, host[64], one = 1;
    int *indexes, values[] = {0, 1, 2, 0, 2};
    cudaMalloc(&a, 256), cudaMalloc(&b, 256), cudaMalloc(&unwritten, 256), cudaMalloc(&indexes, 20);
    cudaMemset(a, 0, 256), cudaMemset(b, 0, 256);
    cudaMemcpy(indexes, values, 20, cudaMemcpyHostToDevice);
    cublasHandle_t blas;
    cusolverDnHandle_t solver;
    cusparseHandle_t sparse;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    cufftHandle plan;
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cublasCreate(&blas), cusolverDnCreate(&solver), cusparseCreate(&sparse);
    cufftPlan1d(&plan, which == 0 ? 64 : 32, CUFFT_R2C, 1);
    cusparseCreateCsr(&matrix, 2, 2, 2, indexes, indexes + 3, a, CUSPARSE_INDEX_32I,
                      CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    cusparseCreateDnVec(&x, 2, a, CUDA_R_32F), cusparseCreateDnVec(&y, 2, b, CUDA_R_32F);
    auto N = CUBLAS_OP_N;
    auto gemm = [&](int n, void *c, cudaDataType type) {
        cublasGemmEx(blas, N, N, n, n, n, &one, a, type, n, a, type, n, &one, c, CUDA_R_32F, n,
                     CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    };
    cudaDeviceSynchronize();
    switch (which) {
    case 0: cufftExecR2C(plan, a, (float2 *)a); break;
    case 1: cufftExecR2C(plan, host, (float2 *)a); break;
    case 2: gemm(10, b, CUDA_R_16F); break;
    case 3: gemm(4, b, CUDA_R_8F_E4M3); break;
    case 4: cusolverDnSgetrs(solver, N, 2, 1, a, 2, indexes, b, 2, indexes + 4); break;
    case 5: cusolverDnSgetrf(solver, 4, 4, a, 4, b + 63, indexes, indexes + 4); break;
    case 6: cusparseSpMV(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &one, y,
                         CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, unwritten); break;
    case 7: gemm(8, b, CUDA_R_16F), cufftSetStream(plan, stream);
        cufftExecR2C(plan, b, (float2 *)a); break;
    case 8: cusolverDnSpotrf(solver, CUBLAS_FILL_MODE_LOWER, 2, a, 2, b, 4, indexes); break;
    case 9: cufftExecR2C(plan, NULL, (float2 *)a); break;
    case 10: cufftExecC2R(plan, (float2 *)a, b); break;
    case 11: gemm(8, unwritten, CUDA_R_16F), gemm(2, a, CUDA_R_32F); break;
    case 12: cudaMalloc(&a, 4 << 20), cudaMalloc(&b, 4 << 20);
        cudaMemset(a, 0, 4 << 20), cudaMemset(b, 0, 4 << 20);
        cublasSgemm(blas, N, N, 1024, 1024, 1024, &one, a, 1024, a, 1024, &one, b, 1024);
        gemm(1024, b, CUDA_R_16F); break;
    case 13: cublasSaxpy(blas, 4, a, a, 1, b, 1); break;
    case 14: cublasSdot(blas, 4, a, 1, a, 1, b); break;
    case 15: cublasSgemm(blas, N, N, 2, 2, 2, &one, a, 2, a, 2, a, b, 2);
    }
}
int main(int, char **) { int which; scanf("%d", &which); attempt(which); cudaDeviceReset(); }
"""


@pytest.mark.sim_only
def test_mistakes_are_explained_and_calls_are_timed(notebook):
    errors = [
        (
            "OutOfBounds",
            "needs 264 bytes at its argument odata, and there are only 256",
        ),
        ("BadPointer", "cufftExecR2C needs device memory for its argument idata"),
        ("OutOfBounds", "cublasGemmEx needs 400 bytes at its argument C"),
        ("Unsupported", "products of this type"),
        ("OutOfBounds", "devIpiv[0] = 0, but the rows are 1 to 2"),
        ("OutOfBounds", "at its argument Workspace"),
        ("OutOfBounds", "csrColInd[1] = 2, which must be from 0 to 1"),
        ("DataRace", "cufftExecR2C"),
        ("Unsupported", "cusolverDnSpotrf"),
        ("BadPointer", "cufftExecR2C needs device memory for its argument idata"),
        ("CudaError", "cufftExecC2R was given a plan for another type"),
    ]
    for which, (ename, words) in enumerate(errors):
        assert words in notebook.fails(MISTAKES, ename, stdin=[str(which)]).text
    for which in ("13", "14", "15"):
        refused = notebook.fails(MISTAKES, "BadPointer", stdin=[which])
        assert "needs host memory for its argument" in refused.text
    said = "cublasGemmEx read its argument C from unwritten, where nothing had been written"
    noticed = notebook.ok(MISTAKES, stdin=["11"]).text
    assert said in noticed
    assert "cublasGemmEx writes its result over a factor" in noticed
    in_float, in_half = notebook.ok(MISTAKES, stdin=["12"]).launches
    assert (in_float["kernel"], in_half["kernel"]) == ("cublasSgemm", "cublasGemmEx")
    assert 0 < 2 * in_half["estimated_ms"] < in_float["estimated_ms"]


@pytest.mark.needs_nvcc
def test_nvccs_programs_find_each_library(notebook):
    (notebook.folder / "p.cpp").write_text(
        "".join(f"#include <{header}>\n" for header in HEADERS)
        + """int main() {
            cublasLtHandle_t a; cusolverDnHandle_t b; cusparseHandle_t c; cufftHandle d;
            return cublasLtCreate(&a) | cusolverDnCreate(&b) | cusparseCreate(&c) |
                   cufftPlan1d(&d, 8, CUFFT_C2C, 1);
        }"""
    )
    notebook.ok("%%bash\nnvcc p.cpp -lcublasLt -lcufft -lcusolver -lcusparse -o p && ./p")
