"""What the benchmarks share: real kernels behind a real client, and rows of a Markdown table."""

import contextlib
import importlib.util
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jupyter_client.manager import KernelManager

PROGRAM = os.environ.get("WARPBOOK", str(Path(__file__).resolve().parent.parent / "build/warpbook"))
_fresh = itertools.count(time.time_ns() // 1000 % 10**9)


def fresh() -> int:
    """A number that no compiler has seen in this source before, and so cannot have cached."""
    return next(_fresh)


def elapsed_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def median(sample: Callable[[], float], runs: int, warm_ups: int = 1) -> float:
    return statistics.median([sample() for _ in range(warm_ups + runs)][warm_ups:])


def in_turns(runs: int, *samples: Callable[[], float]) -> list[float]:
    """The median of each. They take turns, so that a busy spell of the host's slows all alike."""
    rounds = [[sample() for sample in samples] for _ in range(1 + runs)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def row(work: str, ours: float, peer: str, theirs: float, target: float | None = None) -> None:
    """Times in milliseconds. The ratio is the peer's time over ours, so more is better."""
    ratio = theirs / ours
    verdict = (
        "" if target is None else f"{figure(target)}×: {'met' if ratio >= target else 'missed'}"
    )
    cells = work, f"{figure(ours)} ms", f"{peer}: {figure(theirs)} ms", f"{figure(ratio)}×", verdict
    print("|", " | ".join(cells), "|", flush=True)


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def not_run(work: str, why: str) -> None:
    print(f"| {work} | not run: {why} | | | |")


@contextlib.contextmanager
def workspace() -> Iterator[Path]:
    """An empty folder to work in, with its own kernelspecs and cache."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ.update(JUPYTER_PATH=f"{folder}/share/jupyter", XDG_CACHE_HOME=f"{folder}/cache")
        peer = (
            [[sys.executable, "-m", "ipykernel"]] if importlib.util.find_spec("ipykernel") else []
        )
        for installer in [PROGRAM], *peer:
            subprocess.run(
                [*installer, "install", "--prefix", folder], check=True, capture_output=True
            )
        yield Path(folder)


class Kernel:
    """Started when made, and ready once it has answered kernel_info."""

    def __init__(self, name: str = "warpbook", **env: str) -> None:
        self.manager = KernelManager(kernel_name=name)
        self.manager.start_kernel(env={**os.environ, **env}, stderr=subprocess.DEVNULL)
        self.client: Any = self.manager.client()
        self.client.context.reconnect_ivl = 2
        self.client.start_channels(hb=False)
        self.client.kernel_info(reply=True, timeout=60)
        self.stdout = ""
        self.report: Any = None  # the latest cell's that had one

    def __enter__(self) -> "Kernel":
        self.client.wait_for_ready(timeout=60)
        return self

    def __exit__(self, *_: object) -> None:
        self.client.stop_channels()
        self.manager.shutdown_kernel()

    def run(self, code: str) -> float:
        """Milliseconds from the request to idle. Keeps what was printed."""
        self.stdout, error = "", ""
        start = time.perf_counter()
        request = self.client.execute(code, stop_on_error=False)
        while True:
            message = self.client.get_iopub_msg(timeout=600)
            content = message["content"]
            if message["parent_header"].get("msg_id") != request:
                continue
            if content.get("execution_state") == "idle":
                break
            if message["msg_type"] == "error":
                error = "\n".join(content["traceback"])
            self.stdout += content.get("text", "")
            self.report = content.get("metadata", {}).get("warpbook", self.report)
        took = (time.perf_counter() - start) * 1e3
        self.client.get_shell_msg(timeout=60)
        if error:
            raise RuntimeError(error)
        return took

    def memory_mib(self, field: str) -> float:
        """A field of /proc, such as Pss or VmHWM, over the kernel process and its children."""
        pid = getattr(self.manager.provisioner, "pid", 0)
        family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        lines = [
            line
            for each in family
            for name in ("smaps_rollup", "status")
            for line in Path(f"/proc/{each}/{name}").read_text().splitlines()
        ]
        return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024
