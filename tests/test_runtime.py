"""The runtime API on either device, and as a stand-in for NVIDIA's libraries.

Each runtime/NAME.out is what NAME.cu prints on a real GPU when built by nvcc.
"""

import os
import re
import subprocess

import pytest
from harness import PATIENCE, PROGRAM, TESTS, cuda_version, has_header, read_source


def fixture(name):
    source, output = (read_source(TESTS / f"runtime/{name}{end}") for end in (".cu", ".out"))
    if cuda_version() < (13,):  # where a launch of an impossible shape has a code of its own
        lines = r"^((?:no \w+|[\d^x ]+ [a-z ]+|a good launch after a bad one): .*)InvalidValue$"
        output = re.sub(lines, r"\1InvalidConfiguration", output, flags=re.MULTILINE)
    return source, output


@pytest.mark.parametrize(
    ("name", "header"),
    [("api", "cuda.h"), ("releases", "cuda.h"), ("blas", "cublas_v2.h"), ("random", "curand.h")],
)
def test_a_program_prints_what_it_does_under_nvcc(notebook, name, header):
    if not has_header(header):
        pytest.skip(f"needs {header}")
    source, output = fixture(name)
    assert notebook.ok(source).stdout == output


def test_a_fault_is_sticky(notebook):
    source, output = fixture("sticky")
    cell = notebook.fails(source, "BadPointer")
    assert cell.stdout == output
    assert cell.evalue.startswith("cell 1, line 6")


def test_older_books_get_one_notice_for_each_thing(notebook):
    source, output = fixture("older_book")
    cell = notebook.ok(source)
    assert cell.stdout == output
    assert cell.text.count("no longer has __shfl_down") == 1
    for thing in ("clockRate", "cudaMemPrefetchAsync", "cudaThreadSynchronize"):
        assert cell.text.count(f"no longer has {thing}") == (cuda_version() >= (13,))


def test_a_loop_of_launches_is_one_row(notebook):
    notebook.ok("__global__ void add(int *n) { ++*n; }\nArray<int> n(1);")
    cell = notebook.ok("for (int i = 0; i < 10000; i++) add<<<1, 1>>>(n);\nn[0]")
    (row,) = cell.launches
    assert (row["kernel"], row["count"], row["block"]) == ("add", 10000, [1, 1, 1])
    assert row["ms"] > 0
    assert cell.result == "10000"


def test_rows_are_bounded(notebook):
    cell = notebook.ok("__global__ void k() {}\nfor (int i = 1; i <= 150; i++) k<<<1, i>>>();")
    assert len(cell.launches) + cell.reports[0]["more_launches"] == 150


def test_a_const_array_is_not_copied_back(notebook):
    cell = notebook.ok(
        "template <class T> __global__ void k(T *to, const T *from) { *to = *from; }\n"
        "float a[100], b[50];\nk<<<1, 1>>>(a, b);"
    )
    copies = {(copy["name"], copy["to"], copy["bytes"]) for copy in cell.reports[0]["copies"]}
    assert copies == {("a", "device", 400), ("b", "device", 200), ("a", "host", 400)}
    assert cell.launches[0]["kernel"] == "k<float>"


def test_a_long_launch_shows_progress_and_can_be_interrupted(notebook):
    notebook.ok(
        "__global__ void wait() {\n"
        "    for (long long start = clock64(); clock64() - start < 16e9;) {}\n"
        "}\nint kept = 5;"
    )
    cell = notebook.interrupt("wait<<<1, 1>>>();\ncudaDeviceSynchronize();", after=" s\n")
    assert cell.ename == "Interrupted"
    assert notebook.ok("kept").result == "5"


@pytest.mark.sim_only
def test_two_devices(start_notebook):
    notebook = start_notebook(env={"WARPBOOK_SIM_DEVICES": "2"})
    cell = notebook.ok(
        """__device__ int own = 1;
        __global__ void take(int *to, const int *from) { *to = *from + own++; }
        int *d[2], count, seven = 7, got;
        cudaGetDeviceCount(&count);
        for (int i = 0; i < count; i++) cudaSetDevice(i), cudaMalloc(&d[i], 4);
        cudaMemcpy(d[0], &seven, 4, cudaMemcpyHostToDevice);
        cudaMemcpyPeer(d[1], 1, d[0], 0, 4);
        take<<<1, 1>>>(d[1], d[1]);"""
    )
    assert "device" in notebook.fails("take<<<1, 1>>>(d[1], d[0]);", "BadPointer").evalue
    cell = notebook.ok(
        """cudaSetDevice(0), cudaDeviceEnablePeerAccess(1, 0);
        take<<<1, 1>>>(d[0], d[1]);
        cudaMemcpy(&got, d[0], 4, cudaMemcpyDeviceToHost);
        got"""
    )
    assert cell.result == "9"


@pytest.mark.sim_only
def test_simulated_memory_runs_out(start_notebook):
    cell = start_notebook(env={"WARPBOOK_SIM_MEMORY": "1.5 MiB"}).ok(
        """void *a, *b; size_t unused, total;
        int first = cudaMalloc(&a, 1 << 20), second = cudaMalloc(&b, 1 << 20);
        cudaMemGetInfo(&unused, &total);
        cudaFree(a);
        printf("%d %d %zu %zu %d", first, second, unused, total, cudaMalloc(&b, 1 << 20));"""
    )
    assert cell.stdout == "0 2 524288 1572864 0"


@pytest.mark.sim_only
@pytest.mark.parametrize("name", ["WARPBOOK_SIM_MEMORY", "WARPBOOK_SIM_DEVICES"])
def test_a_bad_setting_is_named(start_notebook, name):
    assert name in start_notebook(env={name: "lots"}).fails("1 + 1", "UsageError").evalue


@pytest.mark.needs_nvcc
@pytest.mark.sim_only
def test_the_stand_in(notebook, tmp_path):
    def run(name):
        source, output = fixture(name)
        (tmp_path / f"{name}.cu").write_text(source)
        notebook.ok(f"!nvcc {name}.cu -o {name}")
        env = {**os.environ, "LD_LIBRARY_PATH": str(PROGRAM.parent / "standin")}
        ran = subprocess.run(
            [tmp_path / name], env=env, capture_output=True, text=True, timeout=PATIENCE
        )
        assert ran.stdout == output
        return ran

    assert run("api").returncode == run("releases").returncode == 0
    faulted = run("sticky")
    assert faulted.returncode == 1
    assert "BadPointer: sticky.cu, line 6" in faulted.stderr


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ("b[0] = 1;", "dereferenced b,"),
        ("free(c);", "free was given c,"),
        ("free(h);", "free was given h,"),
        ("cudaFree(a); cudaFree(b); cudaFree(b);", "cudaFree was given b,"),
        ("cudaMemset(a, 0, 64); cudaMemset(b, 0, 64);", "but b has only 16 bytes"),
        ("cudaFree(a);", "2 allocations: [bc] .line 3., [bc] .line 3."),
    ],
)
def test_calls_that_share_a_line_are_told_apart(notebook, mistake, said):
    cell = notebook.run(
        "int main() {\nint *a, *b, *c, *h;\n"
        "cudaMalloc(&a, 400); cudaHostAlloc(&h, 8, 0); cudaMalloc(&b, 16); cudaMalloc(&c, 8);\n"
        f"{mistake}\n}}"
    )
    assert re.search(said, cell.text)


@pytest.mark.needs_nvcc
@pytest.mark.sim_only
def test_the_stand_in_has_one_simulator_under_all_its_names(notebook, tmp_path):
    if not has_header("cublas_v2.h"):
        pytest.skip("needs cublas_v2.h")
    source, output = fixture("blas")
    (tmp_path / "blas.cu").write_text(source)
    assert notebook.ok("!nvcc blas.cu -lcudart -lcublas -o blas && ./blas").stdout == output
    assert not any(path.is_symlink() for path in (PROGRAM.parent / "standin").iterdir())
