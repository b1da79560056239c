"""nvidia-smi, nvprof, nsys, ncu and compute-sanitizer in a notebook's shell."""

import csv
import os
import re

import pytest
from harness import PROGRAM, ROOT, TESTS, has_header

SOURCE = """#include <cstdio>
template <class T> __global__ void scale(T *v, int step) { v[threadIdx.x * step] *= 2; }
__global__ void mark(int *v) { *v = threadIdx.x; }
int main(int argc, char **argv) {
    int h[1024] = {21}, *d;
    char mistake = argc > 1 ? argv[1][1] : 0;
    cudaMalloc(&d, sizeof h);
    cudaMemset(d, 0, sizeof h);
    cudaMemcpy(d, h, sizeof h, cudaMemcpyHostToDevice);
    for (int i = 0; i < 3; i++) scale<<<1, 32>>>(d, mistake == 'o' ? 64 : 8);
    mark<<<1, mistake == 'r' ? 64 : 1>>>(d + 1);
    cudaMemcpy(h, d, sizeof h, cudaMemcpyDeviceToHost);
    printf("answer %d\\n", h[0]);
    cudaFree(d);
    return mistake == 's' ? 5 : 0;
}"""


def table(text):
    return list(csv.reader(line for line in text.splitlines() if line.startswith('"')))[1:]


def check_summary_and_trace(notebook):
    cell = notebook.ok("%%bash\n/usr/local/cuda/bin/nvprof --cpu-profiling on p")
    assert cell.stdout.startswith("answer 168\n== This is warpbook's stand-in for nvprof")
    assert "no effect here: --cpu-profiling" in cell.stdout
    assert re.search(r"scale<int><<<1, 32>>> +[\d.]+ +[\d.]+ [nµm]s +3 ", cell.stdout)
    assert re.search(r"\[CUDA memcpy DtoH\] .* 1 .* 4 KiB", cell.stdout)
    rows = table(notebook.ok("%%bash\nnvprof --print-gpu-trace --csv ./p").stdout)
    kernels = ["scale<int>"] * 3 + ["mark"]
    wanted = ["[CUDA memset]", "[CUDA memcpy HtoD]", *kernels, "[CUDA memcpy DtoH]"]
    assert [row[0] for row in rows] == wanted
    assert all(0 < float(row[2]) < 1e4 for row in rows)
    assert "status 5" in notebook.fails("%%bash\nnvprof ./p -s", "ExitStatus").evalue
    assert "cannot run ./absent" in notebook.ok("!nvprof ./absent").stdout
    assert "`./p` was read as the value of --odd" in notebook.ok("!nvprof --odd ./p").stdout


def check_saved_profiles(notebook):
    first = notebook.ok("!nsys profile --stats true -t cuda,nvtx --force-overwrite=true ./p").stdout
    again = notebook.ok("!nsys stats report1.nsys-rep").stdout
    assert "estimated for the NVIDIA H100" in first
    assert again.partition("GPU activities")[2] == first.partition("GPU activities")[2] != ""
    assert "report2.warpbook.json" in notebook.ok("!nsys profile ./p").stdout
    trace = notebook.ok("!nsys stats report2.sqlite -r cuda_gpu_trace --format csv").stdout
    assert len(table(trace)) == 7
    assert "cannot read absent.warpbook.json" in notebook.ok("!ncu -i absent.ncu-rep").stdout
    (notebook.folder / "new.warpbook.json").write_text('{"version": 2}')
    assert "not a profile of version 1" in notebook.ok("!nsys stats new").stdout
    saved = (notebook.folder / "report1.warpbook.json").read_text()
    for field, value in ("count", "1e300"), ("bytes", "-1"), ("ms", '"NaN"'), ("stream", "1e19"):
        damaged = re.sub(rf'"{field}":[^,}}]*', f'"{field}":{value}', saved)
        (notebook.folder / "odd.warpbook.json").write_text(damaged)
        assert f'damaged: its "{field}"' in notebook.ok("!nsys stats odd").stdout


def check_counts(notebook):
    shown = notebook.ok("!ncu --set full -k scale -f -o 'my run' ./p").stdout
    assert "Profile of scale<int>" in shown
    assert "mark" not in shown
    assert "8 times as much memory" in shown
    sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld"
    notebook.ok(
        f"!ncu -i 'my run.ncu-rep' -c1 --csv --log-file log --metrics {sectors},odd"
        " --metrics gld_efficiency,branch_efficiency"
    )
    values = [row[2] for row in table((notebook.folder / "log").read_text())]
    assert values == ["32", "n/a", "12.50", "100"]
    assert "not a regular expression" in notebook.ok("!ncu -k 'regex:(' ./p").stdout


def check_sanitizer(notebook):
    assert notebook.ok("%%bash\ncompute-sanitizer ./p").stdout.endswith("SUMMARY: 0 errors\n")
    raced = notebook.ok("%%bash\ncompute-sanitizer --tool racecheck ./p -r").stdout
    assert "DataRace: p.cu, line 3" in raced
    assert raced.endswith("ERROR SUMMARY: 1 error\n")
    cell = notebook.fails("%%bash\ncuda-memcheck --error-exitcode 3 ./p -o", "ExitStatus")
    assert "status 3" in cell.evalue
    assert "OutOfBounds: p.cu, line 2" in cell.stdout
    assert "SUMMARY" not in notebook.ok("!compute-sanitizer true").stdout  # nothing was checked


@pytest.mark.needs_nvcc
def test_the_tools_that_run_a_program(notebook):
    (notebook.folder / "p.cu").write_text(SOURCE)
    notebook.ok("%%bash\nnvcc p.cu -o p")
    if "NVIDIA Corporation" in notebook.ok("!nvprof --version").stdout:
        pytest.skip("NVIDIA's own nvprof works on this card")
    check_summary_and_trace(notebook)
    if notebook.ok("!echo $WARPBOOK_TOOL_DEVICE").stdout == "sim\n":
        check_saved_profiles(notebook)
        check_counts(notebook)
        check_sanitizer(notebook)


@pytest.mark.sim_only
def test_nvidia_smi(start_notebook, tmp_path):
    def smi(options):
        return notebook.ok(f'%%bash\nPATH="${{PATH%%:*}}:$PWD:$PATH" nvidia-smi {options}')

    real = tmp_path / "nvidia-smi"
    real.write_text("#!/bin/sh\nexit 9")  # as NVIDIA's does with no driver
    real.chmod(0o755)
    notebook = start_notebook(env={"WARPBOOK_SIM_DEVICES": "2", "WARPBOOK_SIM_MEMORY": "3G"})
    notebook.ok("%device sim t4")
    assert re.search("stand-in for nvidia-smi.*T4.*3 GiB", smi("").stdout, re.DOTALL)
    assert smi("-L").stdout == "GPU 0: warpbook simulator\nGPU 1: warpbook simulator\n"
    query = "-i 1 --query-gpu=index,memory.total,compute_cap,power.draw --format=csv"
    heading = "index, memory.total [MiB], compute_cap, power.draw\n"
    assert smi(query).stdout == heading + "1, 3072 MiB, 8.0, [N/A]\n"
    assert smi(query + ",noheader,nounits").stdout == "1, 3072, 8.0, [N/A]\n"
    assert "the last is 1" in smi("-i 2 2>&1 || true").stdout
    real.write_text("#!/bin/sh\necho a real card")
    cell = smi("")
    assert cell.stdout == "a real card\n"
    assert "kernels run on the simulator" in cell.text


def test_the_records_of_a_gpu_become_the_same_tables(notebook):
    if not has_header("cupti_activity.h"):
        pytest.skip("needs CUPTI's header")
    standin = PROGRAM.parent / "standin"
    notebook.ok(
        f'%%bash\ngcc -rdynamic -I"$CUDA_HOME/include" -x c "{TESTS}/runtime/cupti.cu" -o p'
        f' -L"{standin}" -Wl,-rpath,"{standin}" -lwarpbook_tracer'
    )
    on_gpu = "WARPBOOK_TOOL_DEVICE=gpu WARPBOOK_NVCC_ARCH=90"
    shown = notebook.ok(f"%%bash\n{on_gpu} nvprof -s --print-gpu-trace --csv ./p").stdout
    assert "measured on the GPU" in shown
    assert table(shown) == [
        ["scale<int><<<(5, 3), 64>>>", "80.0", "8.000", "2", "4.000", ""],
        ["[CUDA memcpy HtoD]", "15.0", "1.500", "1", "1.500", "4096"],
        ["[CUDA memset]", "5.0", "0.500", "1", "0.500", "40"],
        ["GPU trace", "Start (us)", "Duration (us)", "Stream", "Bytes"],
        ["[CUDA memset]", "0.000", "0.500", "9", "40"],
        ["[CUDA memcpy HtoD]", "3.000", "1.500", "8", "4096"],
        *[["scale<int>", "7.000", "4.000", "7", ""]] * 2,
    ]


@pytest.mark.sim_only
def test_a_python_notebook_has_them_too(start_notebook, tmp_path):
    pytest.importorskip("ipykernel")
    path = os.pathsep.join([str(ROOT / "python"), os.environ.get("PYTHONPATH", "")])
    env = {"PYTHONPATH": path, "WARPBOOK": str(PROGRAM), "IPYTHONDIR": str(tmp_path)}
    python = start_notebook(kernel="python3", env=env)
    python.ok("%load_ext warpbook")
    python.ok("%%cuda\n%device sim t4")
    assert "stand-in for nvprof" in python.ok("!nvprof true").stdout
    assert python.ok("!echo $WARPBOOK_SIM_CARD").stdout.strip() == "t4"
