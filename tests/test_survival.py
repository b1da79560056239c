"""No mistake costs the student their work: crashes, interrupts, kills and a damaged cache."""

import os
import re
import signal
import stat
import time
from pathlib import Path

import pytest
from harness import PATIENCE
from soak import Soak, children

KEPT = '#include <string>\nint plain = 7; std::string text = "on the heap, being long";'
STILL_THERE = 'printf("%d %s", plain, text.c_str());'


def test_soft_crashes_name_their_line_and_lose_nothing(notebook):
    notebook.ok(KEPT)
    for code, ename, said in [
        ("int *null = 0;\n*null = 1;", "Crash", "null pointer"),
        ('int n = 3;\nsscanf("5", "%d", n);', "Crash", "null pointer"),
        ('\nswscanf(L"5", L"%d", n);', "Crash", "null pointer"),
        ('char line[9];\nsprintf(line, "a%sb", n);', "Crash", "null pointer"),
        ('FILE *in = fmemopen(line, 1, "r");\nfscanf(in, "%c", n);', "Crash", "null pointer"),
        ("volatile int zero = 0;\nplain / zero", "Crash", "by zero"),
        ("void (*f)() = 0;\nf();", "Crash", "no function"),
        ("char *s = (char *)\"text\";\ns[0] = 'n';", "Crash", "string literal"),
        ("\nabort();", "Crash", "abort"),
        ('\nthrow "words";', "Exception", "words"),
        ("\ntext.at(99);", "Exception", "out_of_range"),
    ]:
        cell = notebook.fails(code, ename)
        assert ", line 2: " in cell.evalue and said in cell.text, cell.text
        assert "new process" not in cell.text, code
    assert notebook.ok(STILL_THERE).stdout == "7 on the heap, being long"


def test_a_failed_cell_keeps_what_it_finished(notebook):
    notebook.ok("int second = 1;")
    notebook.fails(
        "int first = 5;\nint f() { return 3; }\nexit(1);\nint second = 2, third;", "ExitStatus"
    )
    assert notebook.ok("first + f() + second").result == "9"
    notebook.fails("third", "CompileError")


def test_statements_before_a_crash_have_happened(notebook):
    notebook.ok("int n = 0;")
    notebook.fails("n += 1;\n*(volatile int *)8 = 1;\nn += 10;", "Crash")
    assert notebook.ok("n").result == "1"


def test_a_replaced_worker_restores_values_and_names_the_rest(notebook):
    notebook.ok(KEPT + "\nstruct Link { int *to; } link = {&plain}; float row[3] = {1, 2, 3};")
    notebook.ok("__device__ int ticks; __global__ void add(float *p) { p[0] += ++ticks; }")
    notebook.ok("add<<<1, 1>>>(row);")
    cell = notebook.fails("plain = 8;\nraise(SIGABRT);", "Crash")
    assert "cell 4, line 2" in cell.evalue
    assert "after cell 3: plain, row" in cell.text
    for name, number in ("text", 1), ("link", 1), ("ticks", 2):
        assert f"{name} (run cell {number} again)" in cell.text
    assert "run cell 1 again" in notebook.fails("text.size()", "UsageError").evalue
    assert "run cell 2 again" in notebook.fails("add<<<1, 1>>>(row);", "UsageError").evalue
    notebook.ok("__device__ int ticks;")
    assert notebook.ok("add<<<1, 1>>>(row);\nplain + row[0]").result == "10"


def test_what_is_too_large_to_save_is_named(start_notebook):
    notebook = start_notebook(env={"WARPBOOK_SAVE_MIB": "2"})
    notebook.ok("float large[1 << 20]; int small = 3;")
    assert "large (too large to save" in notebook.fails("raise(SIGKILL);", "Crash").text
    assert notebook.ok("small").result == "3"


def test_a_worker_killed_between_cells(notebook):
    notebook.ok(KEPT)
    worker = int(notebook.ok("getpid()").result)
    notebook.ask("kernel_info")
    os.kill(worker, signal.SIGKILL)
    status = Path(f"/proc/{worker}/status")
    # On a GPU, the driver's threads outlive the first.
    while not re.search(r"State:\sZ.*Threads:\s1\n", status.read_text(), re.DOTALL):
        pass
    cell = notebook.ok("plain")
    assert cell.result == "7"
    assert "killed" in cell.text and "text (run cell 1 again)" in cell.text


@pytest.mark.parametrize(
    "busy",
    ['for (;;) { free(malloc(plain)); text.append(""); }', "sleep(600);", 'system("sleep 600");'],
    ids=["malloc", "sleep", "system"],
)
def test_interrupts_lose_nothing(notebook, busy):
    notebook.ok(KEPT)
    cell = notebook.interrupt(f'puts("go");\n{busy}\nplain = 0;', after="go")
    assert cell.ename == "Interrupted", cell.text
    assert notebook.ok(STILL_THERE).stdout == "7 on the heap, being long"


def test_code_that_refuses_an_interrupt_is_killed(notebook):
    notebook.ok(KEPT)
    deaf = "sigset_t every; sigfillset(&every); sigprocmask(SIG_BLOCK, &every, 0);"
    cell = notebook.interrupt(deaf + 'puts("go"); for (;;) {}', after="go")
    assert cell.ename == "Interrupted" and "text (run cell 1 again)" in cell.text
    assert notebook.ok("plain").result == "7"


@pytest.mark.sim_only
def test_an_endless_kernel_is_interrupted(notebook):
    notebook.ok(KEPT + "\n__global__ void spin(volatile int *p) { while (!*p) {} }\nint flag[1];")
    assert notebook.interrupt('puts("go"); spin<<<4, 64>>>(flag);', "go").ename == "Interrupted"
    assert notebook.ok(STILL_THERE).stdout == "7 on the heap, being long"


@pytest.mark.parametrize("kernel", ["", "__global__ "], ids=["host", "device"])
def test_a_compile_is_interrupted(notebook, kernel):
    notebook.ok("int plain = 7;")
    tower = "".join(f"#define M{i + 1} M{i} M{i} M{i} M{i}\n" for i in range(11))
    code = f"%pwd\n#define M0 a[0] += a[1];\n{tower}{kernel}void f(int *a) {{ M11 }}"
    cell = notebook.interrupt(code, after="/")  # the folder is shown, and then the compile starts
    assert cell.ename == "Interrupted" and "compiling" in cell.evalue
    assert notebook.ok("__global__ void fine() {}\nplain").result == "7"


def test_changing_the_device_keeps_plain_values(notebook):
    notebook.ok(KEPT)
    assert "sim, gpu" in notebook.fails("%device abacus", "UsageError").evalue
    notebook.fails("%device 99", "CudaError")
    assert notebook.ok(STILL_THERE).stdout.startswith("7 on")
    notebook.ok("%device auto")
    assert notebook.ok("plain").result == "7"


def test_the_cache_is_private_bounded_and_may_be_damaged(start_notebook, tmp_path):
    cache = tmp_path / "cache/warpbook"
    env = {"XDG_CACHE_HOME": str(cache.parent)}
    code = "__global__ void one(int *p) { *p = 1; }\nint out[1]; one<<<1, 1>>>(out);\nout[0]"
    notebook = start_notebook(env=env)
    assert notebook.ok(code).result == "1"
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    notebook.ask("kernel_info")
    for path in cache.rglob("*"):
        if path.is_file():
            os.truncate(path, path.stat().st_size // 2)
    assert notebook.ok(code).result == "1"

    family = children(notebook.process.pid)
    notebook.client.shutdown()
    notebook.process.wait()
    assert not list(cache.glob("scratch-*"))
    assert family and not any(Path(f"/proc/{pid}").exists() for pid in family)

    (cache / ("0" * 32)).write_bytes(bytes(2 << 20))
    small = start_notebook(env={**env, "WARPBOOK_CACHE_MIB": "1"})
    small.ok("")
    small.ask("kernel_info")
    assert sum(path.stat().st_size for path in cache.rglob("*") if path.is_file()) < 1 << 20


def test_a_killed_kernel_leaves_no_files(start_notebook, tmp_path):
    notebook = start_notebook(env={"XDG_CACHE_HOME": str(tmp_path)})
    notebook.ok("__global__ void none() {}")
    assert list(tmp_path.glob("warpbook/scratch-*"))
    notebook.process.kill()
    notebook.process.wait()
    deadline = time.monotonic() + PATIENCE
    while list(tmp_path.glob("warpbook/scratch-*")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_cells_run_with_no_cache_at_all(start_notebook):
    notebook = start_notebook(env={"XDG_CACHE_HOME": "/dev/full"})
    assert notebook.ok("__global__ void none() {}\nnone<<<1, 1>>>();\n6 * 7").result == "42"


def test_a_short_soak(notebook):
    soak = Soak(notebook, seed=1)
    for _ in range(50):
        soak.step()
    assert soak.checks > 0
