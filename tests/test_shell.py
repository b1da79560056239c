"""The magics that reach outside the notebook: commands, files, folders and the environment."""

import os

import pytest

HELLO = """#include <helper_cuda.h>
__global__ void hello() { printf("thread %d\\n", threadIdx.x); }
int main() { hello<<<1, 2>>>(); checkCudaErrors(cudaThreadSynchronize()); }"""


def test_a_failed_command_is_noted_but_a_failed_script_is_an_error(notebook):
    cell = notebook.ok("!echo ¿qué?; echo oops >&2; exit 3")
    assert (cell.stdout, cell.stderr) == ("¿qué?\noops\n", "")
    assert "status 3" in cell.text
    cell = notebook.fails('%%bash -s "a b"\r\necho "$1"\r\necho oops >&2\r\nexit 4', "ExitStatus")
    assert (cell.stdout, cell.stderr) == ("a b\n", "oops\n")
    assert cell.evalue == "cell 2, line 1: the script ended with status 4"
    notebook.ok("%%bash --no-raise-error\nfalse")
    assert "--bg" in notebook.fails("%%bash --bg\ntrue", "UsageError").evalue
    assert "120000" in notebook.fails("%%bash\n" + "#" * 200_000, "UsageError").evalue


def test_commands_can_be_interrupted_and_background_jobs_do_not_hold_the_cell(notebook):
    assert notebook.interrupt("!echo started; sleep 1000", after="started").ename == "Interrupted"
    assert notebook.interrupt("!trap '' INT; yes", after="y").ename == "Interrupted"
    assert notebook.ok("!sleep 1000 & echo done").stdout == "done\n"


def test_writefile(notebook):
    path = notebook.folder / "my notes.txt"
    assert "Wrote" in notebook.ok('%%writefile "my notes.txt"\n%one\n!two').text
    notebook.ok("%%file -a my notes.txt\n“three”\n")
    assert path.read_text() == "%one\n!two\n“three”\n"
    path.chmod(0o750)
    (notebook.folder / "link").symlink_to(path)
    assert "Overwrote" in notebook.ok("%%writefile link\nfour").text
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("four\n", 0o750)
    assert "folder does not exist" in notebook.fails("%%writefile no/x\n", "UsageError").evalue
    notebook.fails("%%writefile\nlost", "UsageError")
    os.mkfifo(notebook.folder / "pipe")
    notebook.fails("%%writefile pipe\nunread", "UsageError")


def test_cells_and_commands_follow_cd_and_env(notebook):
    (notebook.folder / "a b").mkdir()
    notebook.ok("int before = 1;")
    notebook.ok("%cd a b\n%env GREETING = good day")
    wanted = f"{notebook.folder}/a b good day\n"
    assert notebook.ok('!echo "$PWD $GREETING"').stdout == wanted
    code = 'printf("%s %s\\n", getcwd(NULL, 0), getenv("GREETING"));'
    assert notebook.ok(code).stdout == wanted
    assert notebook.ok(f"#include <unistd.h>\nint main() {{ {code} }}").stdout == wanted
    assert notebook.ok("%cd -").stdout == f"{notebook.folder}\n"
    assert "nowhere" in notebook.fails("%cd nowhere", "UsageError").evalue


def test_the_environments_listing_hides_secrets(start_notebook):
    listing = start_notebook(env={"MY_TOKEN": "hunter2", "MY_COLOUR": "teal"}).ok("%env").stdout
    assert "MY_COLOUR=teal\n" in listing
    assert "MY_TOKEN=<hidden>\n" in listing


@pytest.mark.needs_nvcc
def test_the_users_own_nvcc_builds_for_this_device(notebook):
    notebook.ok("%%writefile hello.cu\n" + HELLO)
    cell = notebook.ok(
        "%%bash\nold=sm_35\n/usr/local/cuda/bin/nvcc -arch $old hello.cu -o hi && ./hi"
    )
    assert cell.stdout == "thread 0\nthread 1\n"
    assert "in place of -arch sm_35" in cell.text
    assert notebook.ok("!nvcc -run ./hi").stdout == cell.stdout
    assert notebook.ok('!LD_LIBRARY_PATH="$CUDA_HOME/lib64" ./hi').stdout == cell.stdout


def test_ipythons_other_names_for_commands(notebook):
    notebook.ok('%mkdir -p "a b/c"\n%%sh\necho one >"a b/x"')
    notebook.ok("%cp a*/x y\n%mv y z\n%rm a*/x\n%rmdir a*/c")
    assert notebook.ok("%ls . a*\n%cat z").stdout == ".:\na b\nz\n\na b:\none\n"
    assert notebook.ok("%%script /bin/sh -s 1 2\necho $2").stdout == "2\n"
    assert notebook.ok("%%script tr a-z 'A-Z'\n'$x' %d").stdout == "'$X' %D"
    assert notebook.ok("%%script false --no-raise-error\nnot run").text == ""
    notebook.fails("%%script false\n", "ExitStatus")
    notebook.fails("%%script\n", "UsageError")


def test_capture_hides_all_but_errors(notebook):
    noisy = '\n!echo a\nint kept = 2; puts("b"); fputs("c", stderr); kept'
    assert notebook.ok("%%capture" + noisy).text == ""
    assert notebook.ok("%%capture --no-stderr" + noisy).text == "c"
    assert notebook.ok("%%capture --no-stdout" + noisy).text == "a\nb\n"
    assert notebook.ok("%%capture --no-display" + noisy).result == "2"
    assert "not kept in `out`" in notebook.ok("%%capture out\n").text
    assert "line 3" in notebook.fails("%%capture\n\noops;", "CompileError").evalue
    notebook.fails("%%capture --quiet\n", "UsageError")
    assert notebook.ok("kept").result == "2"


@pytest.mark.parametrize(
    ("flags", "passed_on", "noticed"),
    [
        ("x.cu", "x.cu -arch=sm_80", False),
        ("-arch=sm_80 x.cu", "-arch=sm_80 x.cu", False),
        ("-arch=native x.cu", "x.cu -arch=sm_80", False),
        ("--gpu-architecture sm_70 x.cu", "x.cu -arch=sm_80", True),
        ("-gencode arch=compute_90,code=sm_90 x.cu", "x.cu -arch=sm_80", True),
        ("-ptx -arch=sm_90 x.cu", "-ptx -arch=sm_90 x.cu", False),
        ("-ptx -arch=sm_35 x.cu", "-ptx x.cu -arch=sm_80", True),
    ],
)
@pytest.mark.sim_only
def test_which_targets_are_mended(notebook, flags, passed_on, noticed):
    cell = notebook.ok(f"!WARPBOOK_NVCC=/bin/echo nvcc {flags}")
    assert cell.stdout.startswith(f"{passed_on} -include ")
    assert ("in place of" in cell.text) == noticed


def test_a_missing_nvcc_says_how_to_get_it(notebook):
    assert "To get it:\n    " in notebook.ok("!WARPBOOK_NVCC= nvcc x.cu").stdout
