"""The `warpbook` command."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from harness import PROGRAM, warpbook


def environment(**changes):
    return {name: str(value) for name, value in {**os.environ, **changes}.items()}


def test_usage():
    assert re.fullmatch(r"warpbook \d+\.\d+\.\d+\n", warpbook("--version").stdout)
    assert "warpbook doctor" in warpbook("--help").stdout
    for words in [], ["frobnicate"], ["run"], ["kernel"], ["lessons"], ["install", "--prefix"]:
        done = warpbook(*words)
        assert (done.returncode, done.stdout) == (2, "")
        assert "warpbook" in done.stderr


@pytest.mark.parametrize(
    ("flag", "variable", "under"),
    [("--user", "XDG_DATA_HOME", "jupyter"), ("--sys-prefix", "VIRTUAL_ENV", "share/jupyter")],
)
def test_install(tmp_path, flag, variable, under):
    warpbook("install", flag, env=environment(JUPYTER_DATA_DIR="", **{variable: tmp_path}))
    folder = tmp_path / under / "kernels/warpbook"
    assert json.loads((folder / "kernel.json").read_text())["argv"][0] == str(PROGRAM)
    assert (folder / "logo-64x64.png").read_bytes().startswith(b"\x89PNG")


def test_an_installed_tree_can_be_moved(tmp_path):
    (tmp_path / "old/bin").mkdir(parents=True)
    copy = shutil.copy(PROGRAM, tmp_path / "old/bin")
    subprocess.run([copy, "install", "--prefix", tmp_path / "old"], check=True)
    folder = (tmp_path / "old").rename(tmp_path / "new") / "share/jupyter/kernels/warpbook"
    program = json.loads((folder / "kernel.json").read_text())["argv"][0]
    assert os.path.samefile(program.format(resource_dir=folder), tmp_path / "new/bin/warpbook")


def test_lab_opens_the_index(tmp_path):
    (tmp_path / "lib/warpbook").mkdir(parents=True)
    command = [shutil.copy(PROGRAM, tmp_path / "lib/warpbook"), "lab", "course", "--port=1"]
    options = {"cwd": tmp_path, "env": environment(PATH=""), "capture_output": True, "text": True}
    assert "pip install jupyterlab" in subprocess.run(command, check=False, **options).stderr

    lab = tmp_path / "bin/jupyter-lab"
    lab.parent.mkdir()
    lab.write_text(
        '#!/bin/sh\necho "$@"\ntest -f "${JUPYTER_PATH%%:*}/kernels/warpbook/kernel.json"'
    )
    lab.chmod(0o755)
    said = subprocess.run(command, check=True, **options).stdout
    opened = re.search(r"root_dir=course \S+/lab/tree/(\S+) .*--port=1", said)
    assert opened[1] == "index.ipynb"
    assert (tmp_path / "course" / opened[1]).exists()


def test_run_keeps_output_apart_from_reports(tmp_path):
    (tmp_path / "add.cu").write_text("""
        __global__ void add(int a, int b) { printf("%d\\n", a + b); }
        int main(int argc, char **argv) {
            int typed = 0;
            scanf("%d", &typed);
            add<<<1, 1>>>(atoi(argv[1]), typed);
            cudaDeviceSynchronize();
        }""")
    done = warpbook("run", "add.cu", "40", input="2", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "42\n")
    assert "add" in done.stderr


def test_run_names_the_place_of_a_failure(tmp_path):
    (tmp_path / "bad.cu").write_text("int main() {\n    return oops;\n}")
    done = warpbook("run", "bad.cu", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "CompileError: bad.cu, line 2" in done.stderr
    done = warpbook("run", "absent.cu", cwd=tmp_path)
    assert done.returncode == 1
    assert "absent.cu" in done.stderr


@pytest.mark.parametrize("how", ["Ctrl-C", "closed pipe"])
def test_run_can_be_stopped(tmp_path, how):
    (tmp_path / "spin.cu").write_text('int main() { for (;;) puts("y"); }')
    with subprocess.Popen([PROGRAM, "run", tmp_path / "spin.cu"], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"y\n"
        if how == "Ctrl-C":
            run.send_signal(signal.SIGINT)
            run.stdout.read()
    assert run.returncode == 130


def test_doctor_runs_a_cell():
    done = warpbook("doctor")
    assert done.returncode == 0, done.stdout
    assert re.search("ok +a test cell", done.stdout)
    assert re.search("ok +kernelspec", done.stdout)


def test_doctor_misses_the_compiler():
    done = warpbook("doctor", env=environment(PATH=""))
    assert done.returncode == 1
    assert re.search(r"MISSING +C\+\+ compiler.*\n.*apt install g\+\+", done.stdout)
