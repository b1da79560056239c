"""The edit-and-run loop beside nvcc, ipykernel and CuPy, timed from a real Jupyter client."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

from measure import PROGRAM, Kernel, elapsed_ms, fresh, median, not_run, row, workspace

ADD = """
__global__ void add(float *c, const float *a, const float *b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i] + FRESH;
}
"""
BODY = """
    float *d, h[256] = {FRESH};
    cudaMalloc(&d, sizeof h);
    cudaMemcpy(d, h, sizeof h, cudaMemcpyHostToDevice);
    add<<<1, 256>>>(d, d, d, 256);
    cudaMemcpy(h, d, sizeof h, cudaMemcpyDeviceToHost);
    cudaFree(d);
"""
STDIO = f'#include <stdio.h>\n{ADD}int main() {{{BODY}printf("%g\\n", h[0]); }}'
STREAMS = f"""#include <iostream>\n#include <vector>\n{ADD}int main() {{{BODY}
    std::vector<float> v(h, h + 256);
    std::cout << v[0] << std::endl;
}}"""
LOOP = """
#include <chrono>
#include <stdio.h>
__global__ void nothing(float *p) { if (!p) *p = 0; }
__global__ void work(float *p) {
    float x = threadIdx.x;
    for (int i = 0; i < 20000; i++) x = x * 0.999f + 1;
    p[blockIdx.x * 256 + threadIdx.x] = x;
}
int main() {
    float *p, ms;
    cudaMalloc(&p, 4096 * 256 * sizeof *p);
    cudaEvent_t start, stop;
    cudaEventCreate(&start), cudaEventCreate(&stop);
    nothing<<<1, 32>>>(p), work<<<4096, 256>>>(p), cudaDeviceSynchronize();
    auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < 10000; i++) nothing<<<1, 32>>>(p);
    cudaDeviceSynchronize();
    std::chrono::duration<double, std::milli> loop = std::chrono::steady_clock::now() - began;
    cudaEventRecord(start);
    for (int i = 0; i < 20; i++) work<<<4096, 256>>>(p);
    cudaEventRecord(stop), cudaEventSynchronize(stop), cudaEventElapsedTime(&ms, start, stop);
    printf("%g %g", loop.count(), ms / 20);
    cudaFree(p);
}
"""


def edited(code: str) -> str:
    return code.replace("FRESH", f"{fresh()}.f")


def nvcc(code: str, *flags: str) -> float:
    Path("peer.cu").write_text(code)
    return elapsed_ms(lambda: subprocess.run(["nvcc", *flags, "peer.cu", "-o", "peer"], check=True))


def after_a_pause(kernel: Kernel, code: str) -> float:
    """As a person runs programs: the process for the next one has had a second to get ready."""
    kernel.run("!sleep 1")
    return kernel.run(edited(code))


def compiles(kernel: Kernel, nvcc_ms: float) -> None:
    row("Edit a kernel's body", median(lambda: kernel.run(edited(ADD)), 21), "nvcc", nvcc_ms, 20)
    snippet = 'float s = 0; for (int i = 0; i < 9; i++) s += i * FRESH; printf("%g", s);'
    row("A new small snippet", median(lambda: kernel.run(edited(snippet)), 21), "nvcc", nvcc_ms, 15)
    for name, code, target in ("stdio", STDIO, 10), ("iostream and vector", STREAMS, 5):
        ours = median(lambda code=code: after_a_pause(kernel, code), 7)  # type: ignore[misc]
        row(f"A new program, {name}", ours, "nvcc", nvcc_ms, target)


def repeats(kernel: Kernel, python: Kernel) -> None:
    kernel.run("int x = 0;")
    python.run("x = 0")
    theirs = median(lambda: python.run("x += 1"), 201)
    for name, code in ("An unchanged cell again", "x += 1;"), ("Showing a variable", "x"):
        ours = median(lambda code=code: kernel.run(code), 201)  # type: ignore[misc]
        row(name, ours, "ipykernel's `x += 1`", theirs, 1)


def long_notebook() -> None:
    def cell(number: int) -> str:
        return f"int f{number}(int x) {{ return x + {fresh()}; }}\nint v{number} = f{number}(1);"

    with Kernel() as young, Kernel() as old:
        for number in range(495):
            old.run(cell(number))
        young.run(cell(0))
        pairs = [(young.run(cell(1 + n % 5)), old.run(cell(495 + n % 5))) for n in range(21)]
    fifth, last = (sorted(times)[len(pairs) // 2] for times in zip(*pairs, strict=True))
    row("The 500th cell, after 500 definitions", last, "the 5th", fifth, 1 / 1.25)


def start_ms(name: str) -> float:
    with contextlib.ExitStack() as stack:
        started: list[Kernel] = []
        took = elapsed_ms(lambda: started.append(Kernel(name)))
        stack.enter_context(started[0])
    return took


def first_cell_ms() -> float:
    with tempfile.TemporaryDirectory() as cache, Kernel(XDG_CACHE_HOME=cache) as kernel:
        return kernel.run(edited(ADD) + "auto a = randn(256);\nadd<<<1, 256>>>(a, a, a, 256);\na")


def starting(nvcc_ms: float) -> None:
    ours, theirs = median(lambda: start_ms("warpbook"), 7), median(lambda: start_ms("python3"), 7)
    row("Start to ready", ours, "ipykernel", theirs, 4)
    row("The first cell ever, with Arrays", median(first_cell_ms, 3, 0), "nvcc", nvcc_ms, 1 / 3)


def on_a_gpu(kernel: Kernel, python: Kernel) -> None:
    kernel.run("auto a = zeros(256);")
    python.run("import cupy\na = cupy.zeros(256, 'f')")
    launch = "((1,), (256,), (a, a, a, 256))\ncupy.cuda.Device().synchronize()"
    source = 'extern "C" ' + ADD
    theirs = median(lambda: python.run(f"cupy.RawKernel({edited(source)!r}, 'add'){launch}"), 21)
    ours = median(lambda: kernel.run(edited(ADD) + "add<<<1, 256>>>(a, a, a, 256);"), 21)
    row("Edit a kernel and launch it", ours, "CuPy's `RawKernel`", theirs, 1)

    def profiled_ms() -> float:
        kernel.run(edited(ADD))
        kernel.run("%%profile\nadd<<<1, 256>>>(a, a, a, 256);")
        return float(kernel.report["launches"][0]["ms"])

    ours = median(profiled_ms, 5)
    kernel.run('printf("%g", time_ms([&] { add<<<1, 256>>>(a, a, a, 256); }));')
    row("A brief kernel's time in a profile", ours, "in a loop", float(kernel.stdout), 1 / 4)

    nvcc(LOOP, "-arch=native")
    samples = []
    for _ in range(5):
        kernel.run(LOOP)
        samples.append(
            [*map(float, kernel.stdout.split() + subprocess.getoutput("./peer").split())]
        )
    loop, work, peer_loop, peer_work = (sorted(times)[2] for times in zip(*samples, strict=True))
    row("10,000 launches in a loop", loop, "built by nvcc", peer_loop, 1 / 1.5)
    row("A kernel's own time", work, "built by nvcc", peer_work, 0.98)


def recovery_ms(kernel: Kernel) -> float:
    """From the end of a cell whose process was killed to the end of the next launch."""
    with contextlib.suppress(RuntimeError):
        kernel.run("raise(SIGKILL);")
    return kernel.run("add<<<1, 256>>>(kept, kept, kept, 256);")


def recovering(kernel: Kernel) -> None:
    kernel.run(edited(ADD) + "auto kept = zeros(256);")
    row("The next launch after a kill", median(lambda: recovery_ms(kernel), 5), "a second", 1e3, 1)


def class_memory() -> None:
    subprocess.run([PROGRAM, "lessons", "course"], check=True, capture_output=True)
    lesson = json.loads(next(Path("course").glob("02*.ipynb")).read_text())
    cells = ["".join(cell["source"]) for cell in lesson["cells"] if cell["cell_type"] == "code"]
    with contextlib.ExitStack() as stack:
        kernels = [stack.enter_context(Kernel()) for _ in range(30)]
        for kernel in kernels:
            for cell in cells:
                if not cell.startswith("%check"):
                    kernel.run(cell)
        each = sum(kernel.memory_mib("Pss") for kernel in kernels) / len(kernels)
    verdict = "met" if each <= 120 else "missed"
    print(f"| Memory, 30 kernels after lesson 2 | {each:.0f} MiB each | | | 120 MiB: {verdict} |")


def main() -> None:
    with workspace():
        nvcc_ms = median(lambda: nvcc(edited(STDIO)), 5)
        with Kernel() as kernel, Kernel("python3") as python:
            compiles(kernel, nvcc_ms)
            repeats(kernel, python)
            recovering(kernel)
            try:
                kernel.run("%device gpu")
            except RuntimeError:
                not_run("Launches beside CuPy and nvcc", "needs a GPU")
                gpu = False
            else:
                on_a_gpu(kernel, python)
                gpu = True
        long_notebook()
        starting(nvcc_ms)
        if not gpu:  # a context's memory is the driver's doing
            class_memory()


if __name__ == "__main__":
    main()
