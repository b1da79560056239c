"""The simulator, on two cores, beside a C loop on one and beside Numba's CUDA simulator."""

import importlib.util
from functools import partial

from measure import Kernel, in_turns, median, not_run, row, workspace

SETUP = """
__global__ void add(float *c, const float *a, const float *b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
__global__ void naive(float *c, const float *a, const float *b, int n) {
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    float total = 0;
    for (int k = 0; k < n; k++) total += a[row * n + k] * b[k * n + column];
    c[row * n + column] = total;
}
__global__ void tiled(float *c, const float *a, const float *b, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float total = 0;
    for (int base = 0; base < n; base += 16) {
        left[y][x] = a[row * n + base + x];
        right[y][x] = b[(base + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) total += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = total;
}
__global__ void copy(float *to, const float *from) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i];
}
float *make(int count) {
    float *p;
    cudaMalloc(&p, count * sizeof *p);
    cudaMemset(p, 0x3c, count * sizeof *p);
    return p;
}
float *a = make(1 << 24), *b = make(1 << 24), *c = make(1 << 24);
"""
C_LOOP = """
int main(int argc, char **) {
    int n = 479 + argc;
    float *a = new float[n * n], *b = new float[n * n], *c = new float[n * n];
    for (int i = 0; i < n * n; i++) a[i] = b[i] = i % 7;
    timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float total = 0;
            for (int k = 0; k < n; k++) total += a[row * n + k] * b[k * n + column];
            c[row * n + column] = total;
        }
    asm volatile("" : : "r"(c) : "memory");
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%g", (end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) * 1e-6);
}
"""
NUMBA = """
import numpy
from numba import cuda, float32

@cuda.jit
def add(c, a, b, n):
    i = cuda.grid(1)
    if i < n:
        c[i] = a[i] + b[i]

@cuda.jit
def tiled(c, a, b, n):
    left, right = cuda.shared.array((16, 16), float32), cuda.shared.array((16, 16), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = float32(0)
    for base in range(0, n, 16):
        left[y, x] = a[row * n + base + x]
        right[y, x] = b[(base + y) * n + column]
        cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row * n + column] = total

a, b, c = numpy.ones((3, 65536), "f")
"""


def product(name: str, n: int) -> str:
    return f"{name}<<<dim3({n // 16}, {n // 16}), dim3(16, 16)>>>(c, a, b, {n});"


def vector_add(n: int) -> str:
    return f"add<<<{n // 256}, 256>>>(c, a, b, {n});"


def cell_ms(kernel: Kernel, code: str, runs: int = 7) -> float:
    """The whole cell, so that checking and reporting count too."""
    return median(lambda: kernel.run(code), runs)


def beside_c(kernel: Kernel) -> None:
    def loop_ms() -> float:
        kernel.run(C_LOOP)
        return float(kernel.stdout)

    theirs = median(loop_ms, 7)
    for name in "naive", "tiled":
        ours = cell_ms(kernel, product(name, 480))
        row(f"{name.capitalize()} product, n = 480", ours, "the `-O2` C loop", theirs, 1 / 1.5)


def beside_numba(kernel: Kernel) -> None:
    if not importlib.util.find_spec("numba"):
        not_run("The simulator beside Numba's", "needs Numba")
        return
    with Kernel("python3", NUMBA_ENABLE_CUDASIM="1") as python:
        python.run(NUMBA)
        for work, code, peer in [
            ("Vector add of 65,536", vector_add(65536), "add[256, 256](c, a, b, 65536)"),
            ("Tiled product, n = 64", product("tiled", 64), "tiled[(4, 4), (16, 16)](c, a, b, 64)"),
        ]:
            row(work, cell_ms(kernel, code, 21), "Numba's", python.run(peer), 1000)


def scaling(kernel: Kernel, idle_mib: float) -> None:
    small, large = (cell_ms(kernel, vector_add(1 << bits)) for bits in (20, 24))
    row("Vector add of 2^24", large, "16 times 2^20", 16 * small, 1)
    share = (kernel.memory_mib("VmHWM") - idle_mib) / (3 * 64)
    verdict = "met" if share <= 1.5 else "missed"
    print(f"| Its peak memory | {share:.2f}× the arrays | | | 1.5× at most: {verdict} |")


def repeats(kernel: Kernel) -> None:
    """A loop of one launch, with proved repeats skipped and then with every launch run."""

    def loop(count: int) -> str:
        return f"for (int i = 0; i < {count}; i++) copy<<<65536, 256>>>(c, a);"

    once, work = cell_ms(kernel, loop(1)), "200 launches of a 64 MiB copy"
    row(f"{work}, repeats skipped", cell_ms(kernel, loop(200)), "one launch", once, 1 / 3)
    kernel.run("%env WARPBOOK_SIM_REPEATS=run")
    row("The same, every launch run", cell_ms(kernel, loop(200), 1), "one launch", once)
    small = "for (int i = 0; i < 10000; i++) copy<<<1, 32>>>(c, a);"
    ours = cell_ms(kernel, small)
    kernel.run("%env WARPBOOK_SIM_REPEATS=skip")
    row("10,000 launches of one warp, every launch run", ours, "skipped", cell_ms(kernel, small))


def observers(kernel: Kernel) -> None:
    """A profile counts every block of the smaller launch, and samples those of the larger."""

    def checked(level: str, code: str) -> float:
        kernel.run(f"%sanitize {level}")
        return kernel.run(code)

    for n in 256, 480:
        kernel.run(f"a = make({n * n}), b = make({n * n}), c = make({n * n});")
        code = product("tiled", n)
        ways = ("off", code), ("off", f"%%profile\n{code}"), ("full", code)
        unchecked, profiled, full = in_turns(15, *(partial(checked, *way) for way in ways))
        row(f"`%sanitize full`, tiled product, n = {n}", full, "unchecked", unchecked, 1 / 5)
        row("`%%profile`, the same", profiled, "unchecked", unchecked, 0.1)


def main() -> None:
    with workspace(), Kernel(WARPBOOK_DEVICE="sim", WARPBOOK_SIM_THREADS="2") as kernel:
        kernel.run("__global__ void wake() {}\nwake<<<1, 1>>>();")
        idle_mib = kernel.memory_mib("VmHWM")
        kernel.run(SETUP)
        scaling(kernel, idle_mib)
        beside_c(kernel)
        beside_numba(kernel)
        repeats(kernel)
        observers(kernel)


if __name__ == "__main__":
    main()
