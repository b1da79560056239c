"""The simulator beside PoCL, which compiles the same kernels natively and checks nothing; and the
simulator on up to 16 cores beside itself on one. No launch here repeats another."""

import importlib.util
import os
import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from measure import Kernel, elapsed_ms, figure, in_turns, median, not_run, row, workspace
from workloads import AS_CUDA, AS_OPENCL, ELEMENTS, OTHERS, START, TEXTBOOK, Work, along

RUNS = 5
MOST_CORES = 16
SETUP = f"""
const int count = {ELEMENTS};
float *host = (float *)malloc(4 * count), *in, *out;
for (int i = 0; i < count; i++) host[i] = i % 251 / 251.0;
cudaMalloc(&in, 4 * count); cudaMalloc(&out, 4 * count);
cudaMemcpy(in, host, 4 * count, cudaMemcpyHostToDevice);
double total() {{
    double sum = 0;
    cudaMemcpy(host, out, 4 * count, cudaMemcpyDeviceToHost);
    for (int i = 0; i < count; i++) sum += host[i];
    return sum;
}}
"""
PLAIN_THREADS = """
#include <thread>
#include <vector>
void multiply_add(int times) {
    typedef float Four __attribute__((vector_size(16)));
    Four sums[12];
    for (int i = 0; i < 12; i++) sums[i] = Four{} + float(times + i);
    while (times--)
#pragma GCC unroll 12
        for (Four &sum : sums) sum = sum * 0.5f + 1;
    asm volatile("" : : "r"(sums) : "memory");
}
void share_out(int count) {
    std::vector<std::thread> threads;
    for (int i = 0; i < count; i++) threads.emplace_back(multiply_add, (1 << 26) / count);
    for (auto &thread : threads) thread.join();
}
"""


@contextmanager
def simulator(**env: str) -> Iterator[Kernel]:
    with Kernel(WARPBOOK_DEVICE="sim", WARPBOOK_SIM_REPEATS="run", **env) as kernel:
        kernel.run(SETUP)
        yield kernel


def source(work: Work) -> str:
    return f"{START}{work.body}\n}}\n"


def on_simulator(kernel: Kernel, work: Work) -> float:
    kernel.run(f"{AS_CUDA}{source(work)}cudaMemset(out, 0, 4 * count);")
    grid = work.threads[0] // work.block[0], work.threads[1] // work.block[1]
    launch = f"work<<<dim3{grid}, dim3{work.block}>>>(out, in, {work.n});"
    return median(lambda: kernel.run(launch), RUNS)


def on_pocl(queue: Any, work: Work) -> tuple[float, float]:
    """Its time, and the sum of its results."""
    cl, numpy = importlib.import_module("pyopencl"), importlib.import_module("numpy")
    values = (numpy.arange(ELEMENTS) % 251 / 251).astype("f")
    out = numpy.zeros_like(values)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=each) for each in (out, values)]
    function = cl.Program(queue.context, AS_OPENCL + source(work)).build().work

    def launch() -> None:
        function(queue, work.threads, work.block, *buffers, numpy.int32(work.n)).wait()

    took = median(lambda: elapsed_ms(launch), RUNS)
    cl.enqueue_copy(queue, out, buffers[0])
    return took, float(out.sum(dtype="d"))


def pocl_queue() -> Any:
    if not importlib.util.find_spec("pyopencl"):
        return None
    cl = importlib.import_module("pyopencl")
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # there is none
        return None
    for platform in platforms:
        if "Portable" in platform.name:
            return cl.CommandQueue(cl.Context(platform.get_devices(cl.device_type.CPU)))
    return None


def mean_row(work: str, peer: str, times: list[tuple[float, float]], target: float | None) -> None:
    ours, theirs = (statistics.geometric_mean(each) for each in zip(*times, strict=True))
    row(f"Geometric mean of {work}", ours, peer, theirs, target)


def beside_pocl(kernels: dict[str, Work], what: str, has_targets: bool) -> None:
    queue = pocl_queue()
    if not queue:
        not_run(f"The simulator beside PoCL, {what}", "needs pyopencl and PoCL")
        return
    times = []
    with simulator() as kernel:
        for name, work in kernels.items():
            theirs, wanted = on_pocl(queue, work)
            times.append((on_simulator(kernel, work), theirs))
            kernel.run('printf("%f", total());')
            if not abs(float(kernel.stdout) - wanted) <= 1e-3 * abs(wanted):
                sys.exit(f"{name}: the sum is {kernel.stdout}, and on PoCL {wanted}")
            row(name.capitalize(), times[-1][0], "PoCL", theirs, 1 / 4 if has_targets else None)
    mean_row(what, "PoCL", times, 1 / 0.7 if has_targets else None)


def textbook_times(threads: int, is_bare: bool) -> list[float]:
    bare = {"WARPBOOK_SIM_CARD": "none"} if is_bare else {}
    with simulator(WARPBOOK_SIM_THREADS=str(threads), **bare) as kernel:
        kernel.run("%sanitize off" if is_bare else "%sanitize auto")
        times = [on_simulator(kernel, work) for work in TEXTBOOK.values()]
    return [*times, statistics.geometric_mean(times)]


def on_many_cores() -> None:
    """Checking and estimating are done on one core, so the rows also give the gain without them."""
    cores = min(len(os.sched_getaffinity(0)), MOST_CORES)
    if cores == 1:
        not_run("The simulator on many cores", "there is only one")
        return
    times = [textbook_times(count, is_bare) for is_bare in (False, True) for count in (cores, 1)]
    names = [*TEXTBOOK, "geometric mean"]
    for name, many, one, bare_many, bare_one in zip(names, *times, strict=True):
        bare = f"{figure(bare_one / bare_many)}× with no checks or estimate"
        work = f"{name.capitalize()} on {cores} cores ({bare})"
        row(work, many, "one core", one, 10 if cores == MOST_CORES else None)
    with simulator() as kernel:
        kernel.run(PLAIN_THREADS)
        many, one = in_turns(3, *(partial(kernel.run, f"share_out({n});") for n in (cores, 1)))
    row(f"The host's own limit: a C loop of multiply-adds on {cores} cores", many, "one core", one)


def fast_functions() -> None:
    with simulator() as kernel:
        for name in "sinf", "expf", "logf":
            fast, exact = (
                on_simulator(kernel, along(ELEMENTS, f"out[x] = {prefix}{name}(in[x] + 1);"))
                for prefix in ("__", "")
            )
            row(f"`__{name}` of 2^24 floats", fast, f"`{name}`", exact)


def main(parts: list[str]) -> None:
    with workspace():
        if "textbook" in parts:
            beside_pocl(TEXTBOOK, "the ten textbook kernels", has_targets=True)
        if "others" in parts:
            beside_pocl(OTHERS, "the kernels of other kinds", has_targets=False)
        if "cores" in parts:
            on_many_cores()
        if "functions" in parts:
            fast_functions()


if __name__ == "__main__":
    main(sys.argv[1:] or ["textbook", "others", "cores", "functions"])
