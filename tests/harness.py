"""Drives a real warpbook kernel as a Jupyter front end does."""

import base64
import functools
import os
import queue
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from jupyter_client.manager import KernelManager

ROOT = Path(__file__).resolve().parent.parent
TESTS = ROOT / "tests"
PROGRAM = Path(os.environ.get("WARPBOOK", ROOT / "build/warpbook")).resolve()
DEVICE = os.environ.setdefault("WARPBOOK_DEVICE", "sim")
# Seconds. Only a hung kernel should ever use them up.
PATIENCE = 3600 if "QEMU" in os.environ else 180


def read_source(path):
    """The file's text with its CRLFs and byte-order mark intact."""
    return path.read_bytes().decode()


def warpbook(*words, **options):
    """Runs the command line; options are subprocess.run's."""
    options = {"capture_output": True, "text": True, "timeout": PATIENCE, **options}
    return subprocess.run([PROGRAM, *words], check=False, **options)


@functools.cache
def found():
    """What the doctor finds, such as {"nvcc": its path, "NVRTC": "13.0, its path"}."""
    report = warpbook("doctor", env={**os.environ, "WARPBOOK_DEVICE": "sim"}).stdout
    return dict(re.findall(r"^ok {7}(\S.*?)  +(.*)", report, re.MULTILINE))


def cuda_version():
    return tuple(map(int, found()["NVRTC"].partition(",")[0].split(".")))


def has_header(name):
    folder = Path(found()["CUDA headers"]).parent
    folders = folder.parents[1].glob("*/include") if "cuda_runtime" in folder.parts else [folder]
    return any((each / name).exists() for each in folders)


@dataclass
class Cell:
    """All that one cell produced."""

    stdout: str = ""
    stderr: str = ""
    result: str = ""  # the execute_result, as plain text
    ename: str = ""
    evalue: str = ""
    text: str = ""  # all that a reader of plain text sees, in order
    html: str = ""  # HTML and SVG
    mimes: set = field(default_factory=set)
    reports: list = field(default_factory=list)  # each metadata.warpbook
    messages: list = field(default_factory=list)  # raw, from iopub
    reply: dict = field(default_factory=dict)

    @property
    def launches(self):
        return [launch for report in self.reports for launch in report.get("launches", [])]

    @property
    def has_picture(self):
        drawn = {"image/png", "image/svg+xml"} & self.mimes or re.search("<svg|<img", self.html)
        return bool(drawn)

    def add(self, message):
        self.messages.append(message)
        content = message["content"]
        match message["msg_type"], content.get("name"):
            case "stream", "stdout":
                self.stdout += content["text"]
                self.text += content["text"]
            case "stream", _:
                self.stderr += content["text"]
                self.text += content["text"]
            case "error", _:
                self.ename, self.evalue = content["ename"], content["evalue"]
                headline, *rest = content["traceback"]
                shown = "\n".join([headline.replace("\n", " "), *rest, ""])
                self.text += re.sub(r"\x1b\[[\d;]*m", "", shown)
            case "execute_result", _:
                self.result += content["data"].get("text/plain", "")
                self._add_display(content)
            case "display_data" | "update_display_data", _:
                self._add_display(content)

    def _add_display(self, content):
        data = content["data"]
        self.text += data.get("text/plain", "") + "\n"
        self.html += data.get("text/html", "") + data.get("image/svg+xml", "")
        for image in re.findall(r'"data:image/svg\+xml;base64,(.*?)"', data.get("text/html", "")):
            ElementTree.fromstring(base64.b64decode(image))  # a browser shows none of a bad one
        self.mimes.update(data)
        if "warpbook" in content["metadata"]:
            self.reports.append(content["metadata"]["warpbook"])


class Notebook:
    """One kernel, started in `folder` with `env` laid over the environment."""

    def __init__(self, folder, env=None, transport="ipc", sockets=None, kernel="warpbook"):
        self.folder = Path(folder)
        self.manager = KernelManager(kernel_name=kernel, transport=transport)
        if transport == "ipc":  # parallel tests cannot then race for a port
            self.manager.ip = str(Path(sockets or folder, "socket"))
        self.manager.start_kernel(cwd=str(folder), env={**os.environ, **(env or {})})
        self.process = self.manager.provisioner.process
        self.client = self.manager.client()
        self.client.context.reconnect_ivl = 5
        self.client.start_channels(hb=False)
        self._next(self.client.get_iopub_msg)  # the welcome: nothing can be missed from here on

    def run(self, code, stdin=None, **flags):
        """Runs a cell. `stdin` lists the lines typed at its prompts."""
        return self.finish(self.submit(code, allow_stdin=stdin is not None, **flags), stdin=stdin)

    def ok(self, code, **options):
        """Runs a cell that must succeed."""
        cell = self.run(code, **options)
        assert cell.reply["status"] == "ok", cell.text
        return cell

    def fails(self, code, ename, **options):
        """Runs a cell that must fail with that ename."""
        cell = self.run(code, **options)
        assert cell.ename == ename, cell.text
        return cell

    def interrupt(self, code, after):
        """Runs a cell, and interrupts it once it has printed `after`."""
        request, cell = self.submit(code), Cell()
        self.read_until(request, cell, lambda: after in cell.text)
        self.manager.interrupt_kernel()
        return self.finish(request, cell)

    def ask(self, kind, **content):
        """Sends a KIND_request on the shell channel and returns the reply's content."""
        request = self.client.session.msg(f"{kind}_request", content)
        self.client.shell_channel.send(request)
        return self.finish(request["msg_id"]).reply

    def submit(self, code, **flags):
        """Sends a cell without waiting. Give what this returns to `finish`."""
        return self.client.execute(code, **{"allow_stdin": False, "stop_on_error": False, **flags})

    def finish(self, request, cell=None, stdin=None):
        cell = cell or Cell()
        self.read_until(request, cell, lambda: False, stdin)
        while not cell.reply:
            message = self._next(self.client.get_shell_msg)
            if message["parent_header"].get("msg_id") == request:
                cell.reply = message["content"]
        return cell

    def read_until(self, request, cell, enough, stdin=None):
        """Adds the request's output to `cell` until `enough()` holds or the kernel is idle."""
        lines = iter(stdin or [])

        def answer_prompt():
            if stdin is not None and self.client.stdin_channel.msg_ready():
                self.client.get_stdin_msg()
                self.client.input(next(lines, "\x04"))

        while not enough() and not self._is_idle(cell):
            message = self._next(self.client.get_iopub_msg, answer_prompt)
            if message["parent_header"].get("msg_id") == request:
                cell.add(message)

    def close(self):
        try:
            if self.process.poll() is None:
                self.client.shutdown()
                self.process.wait(PATIENCE)
        finally:
            self.client.stop_channels()
            self.manager.shutdown_kernel(now=True)

    @staticmethod
    def _is_idle(cell):
        return cell.messages and cell.messages[-1]["content"].get("execution_state") == "idle"

    def _next(self, receive, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            try:
                return receive(timeout=0.05)
            except queue.Empty:
                assert self.process.poll() is None, f"the kernel died: {self.process.returncode}"
                meanwhile()
        raise TimeoutError(f"the kernel said nothing for {PATIENCE} s")
