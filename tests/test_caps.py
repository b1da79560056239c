"""A teacher's caps on cell time, device memory and simulator threads."""

import time

import pytest

BEGIN = 'puts("begun"); fflush(stdout);'
SPIN = "__global__ void spin(volatile int *flag) { while (!*flag) {} }"


@pytest.mark.parametrize(
    "endless",
    [
        f"{BEGIN} for (volatile int i = 0;; i = 1) {{}}",
        f"#include <signal.h>\nint main() {{ signal(SIGINT, SIG_IGN); {BEGIN} for (;;) pause(); }}",
        "!echo begun; sleep 600",
        pytest.param(f"{SPIN} {BEGIN} spin<<<1, 1>>>(zeros<int>(1));", marks=pytest.mark.sim_only),
    ],
)
def test_a_cell_is_stopped_at_the_time_limit(notebook, endless):
    notebook.ok("int kept = 42;")
    stopped = notebook.interrupt(endless, after="begun")  # from now on it is in the cache
    assert stopped.ename == "Interrupted", stopped.text
    notebook.ok("%env WARPBOOK_CELL_SECONDS=0.7")
    cell = notebook.fails(endless, "Interrupted")
    assert "time limit of 0.7 s" in cell.evalue
    notebook.ok("%env WARPBOOK_CELL_SECONDS=")
    assert notebook.ok("kept").result == "42"


def test_the_user_s_own_interrupt_is_not_blamed_on_the_limit(start_notebook):
    notebook = start_notebook(env={"WARPBOOK_CELL_SECONDS": "600"})
    cell = notebook.interrupt("!echo begun; sleep 600", after="begun")
    assert cell.ename == "Interrupted" and "limit" not in cell.text


def test_time_spent_typing_is_not_counted(notebook):
    code = 'int n; scanf("%d", &n); printf("%d", n);'
    notebook.ok(code, stdin=["1"])  # compiled before the limit is set
    notebook.ok("%env WARPBOOK_CELL_SECONDS=4")
    request = notebook.submit(code, allow_stdin=True)
    notebook.client.get_stdin_msg(timeout=60)
    time.sleep(4.2)
    notebook.client.input("7")
    cell = notebook.finish(request)
    assert (cell.ename, cell.stdout) == ("", "7")


def test_device_memory_is_capped_however_it_is_asked_for(start_notebook):
    notebook = start_notebook(env={"WARPBOOK_DEVICE_MEMORY": "8M"})
    notebook.ok("char *p, *q; size_t unused, total, MB = 1 << 20; cudaMalloc(&p, 6 * MB);")
    for call in (
        "cudaMalloc(&q, 3 * MB);",
        "cudaMallocManaged(&q, 3 * MB);",
        "cudaMallocAsync(&q, 3 * MB, 0);",
        "cudaMallocPitch(&q, &total, MB, 3);",
    ):
        assert "WARPBOOK_DEVICE_MEMORY" in notebook.fails(call, "CudaError").text
    assert "out of device memory" in notebook.fails("Array<char> a(3 * MB);", "CudaError").evalue
    cell = notebook.ok("""
        bool refused = cudaMalloc(&q, 3 * MB) == cudaErrorMemoryAllocation;
        cudaMemGetInfo(&unused, &total);
        printf("%d %zu %zu", refused && !q, unused / MB, total / MB);""")
    assert cell.stdout == "1 2 8"
    # What is freed counts no more, even while the pool of Arrays keeps it.
    notebook.ok("cudaFree(p);\n{ Array<char> a(7 * MB); }\ncudaMalloc(&p, 8 * MB);")
    notebook.fails("int main() { char *p;\ncudaMalloc(&p, 9 << 20);\n}", "CudaError")


@pytest.mark.sim_only
def test_the_simulator_keeps_to_its_threads_and_memory(start_notebook):
    notebook = start_notebook(env={"WARPBOOK_SIM_THREADS": "1", "WARPBOOK_SIM_MEMORY": "64M"})
    cell = notebook.ok("""
        __global__ void count(float *x) { for (int i = 0; i < 200; i++) x[blockIdx.x] += sinf(i); }
        Array<float> x(2000);
        timespec all[2], own[2];
        for (int i = 0; i < 2; i++) {
            count<<<2000, 1>>>(x);
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own[i]);
            clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &all[i]);
        }
        double spent(timespec *t) {
            return t[1].tv_sec - t[0].tv_sec + (t[1].tv_nsec - t[0].tv_nsec) * 1e-9;
        }
        size_t unused, total;
        cudaMemGetInfo(&unused, &total);
        printf("%d %zu", spent(own) > 0.9 * spent(all), total >> 20);""")
    assert cell.stdout == "1 64"


def test_env_cannot_lift_a_cap(start_notebook):
    caps = {
        "WARPBOOK_CELL_SECONDS": "600",
        "WARPBOOK_DEVICE_MEMORY": "1G",
        "WARPBOOK_SIM_MEMORY": "1G",
        "WARPBOOK_SIM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "0",
    }
    notebook = start_notebook(env=caps)
    for name, value in caps.items():
        for other in ("9", ""):
            assert "stays" in notebook.fails(f"%env {name}={other}", "UsageError").evalue
        notebook.ok(f"%env {name}={value}")
        assert notebook.ok(f"%env {name}").stdout.strip() == value


@pytest.mark.parametrize(
    "name, value",
    [
        ("WARPBOOK_CELL_SECONDS", "1 minute"),
        ("WARPBOOK_DEVICE_MEMORY", "-1G"),
        ("WARPBOOK_SIM_THREADS", "two"),
    ],
)
def test_a_cap_that_cannot_be_read_is_not_ignored(start_notebook, name, value):
    assert name in start_notebook(env={name: value}).fails("1 + 1", "UsageError").evalue
    assert name in start_notebook().fails(f"%env {name}={value}", "UsageError").evalue


@pytest.mark.gpu_only
def test_a_notebook_holds_no_context_until_it_runs_device_code(notebook):
    notebook.ok(
        """#include <dlfcn.h>
        int has_context() {
            void *ask = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuDevicePrimaryCtxGetState");
            unsigned flags;
            int active = -1;
            ((int (*)(int, unsigned *, int *))ask)(0, &flags, &active);
            return active;
        }"""
    )
    notebook.ok('__global__ void k(float *a) { *a = 1; }\nfloat a[4];\nputs("host");')
    assert notebook.ok("has_context()").result == "0"
    notebook.ok("k<<<1, 1>>>(a);")
    assert notebook.ok("has_context()").result == "1"
