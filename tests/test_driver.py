"""The driver API: in cells on either device, and as a stand-in for NVIDIA's driver."""

import sys

import pytest
from harness import TESTS, read_source

SOURCE, OUTPUT = (read_source(TESTS / f"driver/api{end}") for end in (".cu", ".out"))


def test_right_and_wrong_calls_in_a_cell(notebook):
    assert notebook.ok(SOURCE).stdout == OUTPUT


@pytest.mark.needs_nvcc
@pytest.mark.sim_only
def test_the_stand_in_returns_mistakes_and_goes_on(notebook, tmp_path):
    (tmp_path / "count.cu").write_text(
        'extern "C" __global__ void count(int *v) { v[threadIdx.x] = threadIdx.x; }'
    )
    cell = notebook.ok(
        "%%bash\nexec 2>errors\n"
        "for kind in ptx cubin fatbin; do nvcc --$kind count.cu; done\n"
        "NVCC_APPEND_FLAGS= nvcc --cubin count.cu -o bare.cubin\n"
        f"nvcc {TESTS}/driver/mistakes.cu -lcuda && ./a.out"
    )
    assert cell.stdout.splitlines() == [
        "3 201 801",
        *(f"count.{kind}: 0, 700, OutOfBounds, 3" for kind in ("ptx", "cubin", "fatbin")),
    ]
    unasked = (tmp_path / "errors").read_text()
    for said in ("before cuInit", "needs a context", "support cuIpcGetMemHandle", "runs PTX"):
        assert said in unasked
    assert "OutOfBounds" not in unasked


@pytest.mark.sim_only
def test_nvidias_own_runtime_finds_no_gpu_behind_the_stand_in(notebook):
    """PyTorch takes either of these errors to mean so, and warns of any other."""
    cudart = "$(echo $LIBRARY_PATH | cut -d: -f1)/libcudart.so"
    ask = f"import ctypes as c; print(c.CDLL('{cudart}').cudaGetDeviceCount(c.byref(c.c_int())))"
    assert notebook.ok(f'!{sys.executable} -c "{ask}"').text.strip() in ("35", "100")
