"""Jupyter's debug requests, sent as JupyterLab sends them."""

import itertools
import os
import random
import signal
import time

import pytest
from harness import Cell


class Debugger:
    def __init__(self, notebook):
        self.notebook, self.numbers = notebook, itertools.count(1)
        self.ask("initialize")
        self.ask("attach")

    def send(self, command, **arguments):
        client = self.notebook.client
        content = {"type": "request", "seq": next(self.numbers), "command": command}
        request = client.session.msg("debug_request", {**content, "arguments": arguments})
        client.control_channel.send(request)

    def receive(self):
        return self.notebook.client.get_control_msg(timeout=60)["content"]

    def reply(self, command, **arguments):
        self.send(command, **arguments)
        return self.receive()

    def ask(self, command, **arguments):
        reply = self.reply(command, **arguments)
        assert reply["success"], reply
        return reply["body"]

    def set(self, code, *breakpoints):
        """Each is a line, or a line and a condition."""
        wanted = [
            {"line": each} if isinstance(each, int) else {"line": each[0], "condition": each[1]}
            for each in breakpoints
        ]
        source = {"path": self.ask("dumpCell", code=code)["sourcePath"]}
        return self.ask("setBreakpoints", source=source, breakpoints=wanted)["breakpoints"]

    def run(self, code):
        self.request = self.notebook.submit(code)
        return self.wait()

    def go(self, command):
        self.ask(command, threadId=self.stop["threadId"])
        return self.wait()

    def wait(self):
        """Returns the names and lines of the calls at the next stop."""
        cell = Cell()
        stopped = lambda: cell.messages and cell.messages[-1]["content"].get("event") == "stopped"  # noqa: E731
        self.notebook.read_until(self.request, cell, stopped)
        assert stopped(), cell.text
        self.stop = cell.messages[-1]["content"]["body"]
        self.frames = self.ask("stackTrace", threadId=self.stop["threadId"])["stackFrames"]
        return [(frame["name"], frame["line"]) for frame in self.frames]

    def finish(self):
        self.ask("continue", threadId=self.stop["threadId"])
        return self.notebook.finish(self.request)

    def open(self, *path, frame=0):
        """The variables of a frame, or those found by opening each name in turn."""
        entry = self.ask("scopes", frameId=self.frames[frame]["id"])["scopes"][0]
        for name in [*path, None]:
            found = self.ask("variables", variablesReference=entry["variablesReference"])
            entry = {each["name"]: each for each in found["variables"]}.get(name)
        return {each["name"]: each["value"] for each in found["variables"]}

    def evaluate(self, text):
        reply = self.reply("evaluate", expression=text, frameId=self.frames[0]["id"])
        return reply["body"]["result"] if reply["success"] else reply["message"]


HELPERS = """struct Body { float mass; int tags[2]; };
__device__ __forceinline__ int square(int a) {
    int product = a * a;
    return product;
}
__device__ int outer(int b) {
    int c = square(b + 1);
    return c;
}"""

KERNEL = """__global__ void work(int *v, Body body) {
    __shared__ int tile[2][64];
    int t = threadIdx.x;
    int own[3] = {t, 7, 8};
    tile[1][t] = 100 + t;
    __syncthreads();
    int mine = t;
    if (t % 2)
        mine = outer(t);
    for (int k = 0; k < 2; k++)
        mine += k;
    v[t] = mine + own[1];
}
int values[300] = {11, 12};
double ratio = 0.25;"""

LAUNCH = 'work<<<1, 64>>>(values + 1, Body{1.5f, {3, 4}}); printf("%d", values[2]);'


@pytest.fixture
def debugger(start_notebook):
    notebook = start_notebook()
    notebook.ok(HELPERS)
    notebook.ok(KERNEL)
    return Debugger(notebook)


@pytest.mark.parametrize("meanwhile", ["debugInfo", "disconnect"])
def test_variables_that_are_slow_to_list_come_whole_and_hold_nothing_up(start_notebook, meanwhile):
    notebook = start_notebook()
    notebook.ok("#include <unistd.h>\ndouble ratio = 0.25;")
    worker = int(notebook.ok('printf("%d", getpid());').stdout)
    os.kill(worker, signal.SIGSTOP)
    try:
        debugger = Debugger(notebook)
        debugger.send("inspectVariables")
        debugger.send("inspectVariables")
        assert debugger.reply(meanwhile)["command"] == meanwhile
        if meanwhile == "disconnect":
            assert [debugger.receive()["body"]["variables"] for _ in range(2)] == [[], []]
            return
    finally:
        os.kill(worker, signal.SIGCONT)
    for _ in range(2):
        (listed,) = debugger.receive()["body"]["variables"]
        assert listed["name"] == "ratio" and listed["value"].startswith("0.25")


def test_the_debugger_counts_as_started_from_initialize_until_disconnect(start_notebook):
    debugger = Debugger(start_notebook())
    for command, is_started in [("disconnect", False), ("initialize", True), ("attach", True)]:
        debugger.ask(command)
        assert debugger.ask("debugInfo")["isStarted"] is is_started


def test_the_list_of_modules_is_empty(start_notebook):
    assert Debugger(start_notebook()).ask("modules") == {"modules": []}


def test_stepping_and_variables(debugger):
    listed = {each["name"]: each for each in debugger.ask("inspectVariables")["variables"]}
    assert listed["ratio"]["value"].startswith("0.25") and "{11, 12, 0" in listed["values"]["value"]
    kernel, host = debugger.set(KERNEL, 5, 14)
    assert kernel["verified"] and not host["verified"] and "host code" in host["message"]

    assert debugger.run(LAUNCH) == [("work", 5)]
    assert debugger.ask("source", source=debugger.frames[0]["source"])["content"] == KERNEL
    assert [debugger.go("next") for _ in range(4)] == [[("work", line)] for line in (6, 7, 8, 9)]
    shown = debugger.open()
    assert shown["t"] == "1 (then 3, 5 … 31)" and shown["active mask"].startswith("0xaaaaaaaa")
    assert shown["v"] == "&values[1] (all 16 lanes)" and "k" not in shown
    assert debugger.open("t")["lane 5"] == "5" and debugger.open("t")["lane 4"] == "idle"
    assert debugger.open("own", "[0]")["lane 31"] == "31"
    assert debugger.open("body")["mass"].startswith("1.5")
    assert debugger.open("tile", "[1]")["[63]"] == "163"
    assert debugger.open("v", "[-1..98]")["[0]"] == "12"
    assert debugger.open("threadIdx", "x")["lane 3"] == "3"
    threads = debugger.ask("threads")["threads"]
    assert [thread["name"][:6] for thread in threads] == ["warp 0", "warp 1"]
    assert debugger.ask("stackTrace", threadId=threads[1]["id"])["stackFrames"][0]["line"] == 7

    for text, start in {
        "tile[1][t + 1] - 2 * t": "100 (then 98",
        "body.mass / 2 + body.tags[1]": "4.75 ",
        "t > 1 && v[-1] == 11 ? -1 : 1 << 4": "16 (then -1",
        "*(v - 1) % 4": "3 ",
        "threadIdx.x - 2": "4294967295 ",
        "(float)t / 2 + (int)-body.mass": "-0.5 (then 0.5",
        "isnan(0.0 / (t - 1))": "true (then false",
        "max(abs(2 - t), 0.0 / 0) + min(t, 2)": "2 (then 3, 5",
        "sqrtf(t)": "sqrtf cannot be called",
        "10 / (t - 1)": "? (then 5",
        "v[299]": "no lane has",
        "nothing": "there is no variable called nothing",
        "t = 1": "a variable cannot be changed",
        "(" * 500: "the expression is nested too deeply",
    }.items():
        assert debugger.evaluate(text).startswith(start), text
    pieces = (
        "t v own tile body . -> [ ] ( ) + - * / % << && ? : ! ~ 0 1.5 mass tags 9999999999".split()
    )
    pieces += ["(int)", "min(", ","]
    generator = random.Random(1)
    for _ in range(150):
        assert debugger.evaluate("".join(generator.choices(pieces, k=generator.randint(1, 6))))

    assert debugger.go("stepIn") == [("outer", 7), ("work", 9)]
    assert debugger.go("stepIn") == [("square", 3), ("outer", 7), ("work", 9)]
    assert debugger.open()["a"].startswith("2 ") and debugger.open(frame=2)["mine"].startswith("1 ")
    assert debugger.go("stepOut")[0][0] == "outer"
    assert debugger.go("stepOut") == [("work", 9)]
    assert [debugger.go("next")[0][1] for _ in range(6)] == [10, 11, 10, 11, 10, 12]
    assert debugger.open()["mine"] == "1 (then 5, 3 … 1025)"
    debugger.set(KERNEL)
    assert debugger.finish().stdout == "12"

    debugger.set(HELPERS, (3, "threadIdx.x == 37"))
    assert debugger.run(LAUNCH)[0] == ("square", 3)
    assert debugger.open()["a"].startswith("34 (lane 5: 38;")
    assert debugger.finish().stdout == "12"
    debugger.set(HELPERS, (3, "b == 1"))
    debugger.run(LAUNCH)
    assert "no variable called b" in debugger.open()["(stopped)"]
    debugger.ask("disconnect")
    assert debugger.notebook.finish(debugger.request).stdout == "12"


def test_faults_pauses_and_interrupts(start_notebook):
    notebook = start_notebook()
    debugger = Debugger(notebook)
    code = """__global__ void fill(int *v, int most) {
    int i = blockIdx.x * 32 + threadIdx.x;
    assert(i < most);
    v[i] = i; // stop if i == 70
}
__global__ void spin(unsigned *v) {
    for (unsigned k = 1; k < 100000000; k++)
        v[0] += k;
}
int v[100]; int kept = 41;"""
    notebook.ok(code)
    assert debugger.run("fill<<<4, 32>>>(v, 999);") == [("fill", 4)]
    assert debugger.stop["reason"] == "exception" and "v[100]" in debugger.stop["text"]
    assert debugger.open()["i"].startswith("96 (lane 4: 100;")
    assert debugger.finish().ename == "OutOfBounds"
    assert debugger.run("fill<<<3, 32>>>(v, 50);") == [("fill", 3)]
    assert debugger.open()["i"].startswith("50 ")
    assert debugger.finish().ename == "AssertionFailed"

    debugger.set(code, 4)
    debugger.run("fill<<<3, 32>>>(v, 999);")
    assert debugger.open()["blockIdx"].startswith("{x = 2,")
    state = debugger.ask("debugInfo")  # as a browser that has just been opened asks
    assert state["stoppedThreads"] == [debugger.stop["threadId"]]
    assert state["breakpoints"][0]["breakpoints"][0]["line"] == 4
    notebook.manager.interrupt_kernel()
    assert notebook.finish(debugger.request).ename == "Interrupted"
    assert not debugger.ask("debugInfo")["stoppedThreads"]
    assert not debugger.reply("next")["success"] and not debugger.reply("unheard")["success"]
    assert notebook.ok("kept + 1").result == "42"

    debugger.set(code, 8)
    debugger.run("spin<<<1, 1>>>((unsigned *)v);")
    debugger.set(code)
    debugger.ask("continue")
    debugger.ask("pause")
    assert debugger.wait()[0][0] == "spin" and debugger.stop["reason"] == "pause"
    notebook.client.shutdown(restart=True)
    assert notebook.process.wait(60) == 0


@pytest.mark.sim_only
def test_time_spent_stopped_is_free(start_notebook):
    debugger = Debugger(start_notebook(env={"WARPBOOK_CELL_SECONDS": "5"}))
    code = '__global__ void hello() {\n    printf("hello");\n}\nhello<<<1, 1>>>();'
    debugger.set(code, 1)
    assert debugger.run(code) == [("hello", 2)]
    time.sleep(5.2)
    assert debugger.finish().stdout == "hello"


def test_programs_headers_and_checks(start_notebook, tmp_path):
    header = tmp_path / "half.cuh"
    header.write_text("template <class T> __device__ T halved(T x) {\n    return x / 2;\n}\n")
    debugger = Debugger(start_notebook())
    source = {"path": str(header)}
    assert debugger.ask("setBreakpoints", source=source, breakpoints=[{"line": 2}])["breakpoints"]
    program = """%%time
#include "half.cuh"
__global__ void k() {
    float h = halved(5.0f);
    printf("%g", h);
}
int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }"""
    assert debugger.run(program) == [("halved<float>", 2), ("k", 4)]
    assert "x / 2" in debugger.ask("source", source=debugger.frames[0]["source"])["content"]
    assert debugger.open()["x"] == "5" and debugger.finish().stdout.startswith("2.5")

    answer = """__global__ void add_matrices(float *c, const float *a, const float *b, int side) {
    c[threadIdx.x] = 0;
}"""
    debugger.notebook.ok(answer)
    assert debugger.run("%check add_matrices") == [("add_matrices", 2)]
    assert debugger.open()["side"].startswith("1 ") and debugger.finish().ename == "CheckFailed"
