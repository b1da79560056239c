"""Kernels called from Python: by warpbook.kernel, and through PyCUDA."""

import importlib.util
import os
import subprocess
import sys

import pytest
from harness import DEVICE, PATIENCE, PROGRAM, ROOT, TESTS, warpbook

pytest.importorskip("ipykernel")

ENV = {
    "PYTHONPATH": os.pathsep.join([str(ROOT / "python"), os.environ.get("PYTHONPATH", "")]),
    "WARPBOOK": str(PROGRAM),
}
needs_pycuda = pytest.mark.skipif(
    not importlib.util.find_spec("pycuda") or b"libasan.so" in PROGRAM.read_bytes(),
    reason="needs PyCUDA (scripts/setup.sh pycuda), and a build that Python can load",
)


@pytest.fixture
def python(start_notebook, tmp_path):
    notebook = start_notebook(kernel="python3", env={**ENV, "IPYTHONDIR": str(tmp_path)})
    notebook.ok("%load_ext warpbook\nimport numpy as np, warpbook")
    return notebook


def test_a_script_calls_kernels(tmp_path):
    done = subprocess.run(
        [sys.executable, TESTS / "python/calls.py"],
        env={**os.environ, **ENV},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_a_notebook_calls_and_profiles_the_newest_kernel(python):
    python.ok("%%cuda\n__global__ void step(int *v) { v[threadIdx.x] += 1; }")
    cell = python.ok(
        "v, step = np.zeros(4, 'i'), warpbook.kernel('step')\nfor _ in v: step[1, 4](v)"
    )
    assert len(cell.launches) == 1
    python.ok("%%cuda\n__global__ void step(int *v) { v[threadIdx.x] *= 10; }")
    cell = python.ok("%%profile\nstep[1, 4](v)\nv.tolist()")
    assert "Profile of step" in cell.text
    assert cell.result == "[40, 40, 40, 40]"
    cell = python.fails("%%watch\nfor n in 4, 4, 5: step[1, n](v)", "OutOfBounds")
    assert cell.text.count("ran it") == 2 and "lane 4 is thread 4" in cell.text
    cell = python.ok(
        "%%watch\n%%cuda -i v\n__global__ void clear(int *v) { v[1] = 0; }\nclear<<<1, 1>>>(v);"
    )
    assert cell.text.count("ran it") == 1
    cell = python.ok("%%watch clear\nstep[1, 4](v); warpbook.kernel('clear')[1, 1](v)")
    assert cell.text.count("ran it") == 1 and "v[1] |" in cell.text and "no value" not in cell.text
    assert python.ok("'libwarpbook' in open('/proc/self/maps').read()").result == "False"


def test_tensors(python):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    python.ok(
        "%%cuda\n#include <cuda_bf16.h>\n"
        "__global__ void twice(__nv_bfloat16 *v) { v[threadIdx.x] = 2 * (float)v[threadIdx.x]; }"
    )
    python.ok("import torch\nt = torch.arange(4).bfloat16(); twice = warpbook.kernel('twice')")
    python.ok("twice[1, 4](t)")
    python.ok("%%cuda -i t -o t\ntwice<<<1, 2>>>(t);")
    assert python.ok("t").result == "tensor([0., 4., 4., 6.], dtype=torch.bfloat16)"
    assert "contiguous()" in python.fails("twice[1, 2](t[::2])", "UsageError").evalue
    python.ok("y = t.requires_grad_().exp(); twice[1, 4](y)")
    assert "inplace" in python.fails("y.sum().backward()", "RuntimeError").evalue


@needs_pycuda
@pytest.mark.needs_nvcc
@pytest.mark.sim_only
def test_pycuda(python):
    python.ok(
        '''import pycuda.autoinit, pycuda.driver as cuda, pycuda.gpuarray as gpuarray
from pycuda.compiler import SourceModule
module = SourceModule("""
__global__ void shift(int *v, int by) { v[threadIdx.x] += by; }
__global__ void total(int *v) { v[0] += threadIdx.x; }
__global__ void wait(volatile int *v) { printf("%d", v[1]); while (v[0]) v[2] += 1; }
""", options=["-include", "stdio.h"])
shift, total, wait = map(module.get_function, ["shift", "total", "wait"])
v, one = np.arange(4, dtype=np.int32), np.int32(1)'''
    )
    for _ in range(2):
        overrun = python.fails("shift(cuda.InOut(v), one, block=(5, 1, 1))", "LogicError").evalue
        assert "only 4 elements" in overrun
        assert "3 | __global__ void shift(" in overrun
        assert (
            "DataRace" in python.fails("total(cuda.In(v), block=(4, 1, 1))", "LaunchError").evalue
        )
    unset = python.fails("shift(cuda.Out(v), one, block=(4, 1, 1))", "LaunchError")
    assert "cuda.InOut" in unset.evalue and "cudaM" not in unset.evalue
    assert unset.has_picture
    wide = python.fails("shift(cuda.InOut(v), np.int64(1), block=(4, 1, 1))", "LaunchError")
    assert "takes 12 bytes of arguments, but was given 16" in wide.evalue
    assert python.ok("wait(cuda.InOut(v), block=(1, 1, 1)); print('!')").stdout == "1!\n"
    cell = python.ok("%%profile\nshift(cuda.InOut(v), one, block=(4, 1, 1))")
    assert "Profile of shift" in cell.text
    assert cell.launches[0]["estimated_ms"] > 0
    python.fails(
        "import os; os.system(f'(sleep 0.5; kill -INT {os.getpid()}) &')\n"
        "wait(cuda.In(v), block=(1, 1, 1))",
        "KeyboardInterrupt",
    )
    cell = python.ok("print(gpuarray.sum(gpuarray.to_gpu(v)).get())")
    assert (cell.stdout, cell.stderr) == ("10\n", "")


def test_exec_gives_a_command_the_device_and_keeps_its_status():
    done = warpbook("exec", "sh", "-c", 'ls "$WARPBOOK_STANDIN_DRIVER"; exit 7')
    assert done.returncode == 7
    assert done.stdout.endswith("libcuda.so.1\n") == (DEVICE == "sim")
    assert warpbook("exec", "no-such-command").returncode == 127


@pytest.mark.sim_only
def test_a_real_driver_is_left_alone_unless_the_simulator_was_chosen(tmp_path):
    """This one has a card too old for warpbook, which so takes the simulator."""
    old_card = """int cuInit() { return 0; } int cuDeviceGetName() { return 0; }
        int cuDriverGetVersion(int *v) { *v = 11040; return 0; }
        int cuDeviceGetAttribute(int *v) { *v = 3; return 0; }"""
    build = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(build, input=old_card, text=True, check=True)
    for device in "auto", "sim":
        env = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path), "WARPBOOK_DEVICE": device}
        folders = warpbook("exec", "printenv", "LD_LIBRARY_PATH", env=env).stdout
        assert "standin" in folders
        assert ("standin/driver" in folders) == (device == "sim")
