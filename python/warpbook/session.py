"""The one warpbook kernel that serves this process's `%%cuda` cells, `run` and `kernel`."""

import contextlib
import functools
import os
import re
import shlex
import sys
import threading
from collections.abc import Iterator
from typing import Any

from warpbook.commands import Commands
from warpbook.driver import Driver
from warpbook.errors import CellError
from warpbook.exchange import Exchange
from warpbook.relay import Bundle, Relay


def is_report(bundle: Bundle) -> bool:
    return "warpbook" in bundle.get("metadata", {})


def is_error_picture(bundle: Bundle) -> bool:
    return "warpbook_error_picture" in bundle.get("metadata", {})


class Session:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.exchange = Exchange(lambda size: self._relay().ask("reserve", bytes=size))
        self.commands = Commands()
        self.driver: Driver | None = None  # once activated
        self.relay: Relay | None = None
        self.folder = ""
        self.runs = 0
        self.in_notebook = False
        self.magic = ""  # such as %%profile, while Python code runs under it
        self.has_views = False
        self.watched: set[str] = set()  # the kernels that %%watch has drawn
        self.reports: dict[str, Bundle] = {}  # of each kernel's last launch in this Python cell

    # ---- Requests

    def run(self, code: str, label: str, silent: bool = False, folder: str | None = None) -> None:
        with self.lock:
            relay = self._relay(folder)
            try:
                relay.run(code, label, self.show, silent)
            finally:
                if self.driver and not silent and relay.manager.is_alive():
                    self._follow_device()  # the cell may have had a %device

    def new_label(self) -> str:
        self.runs += 1
        return f"source {self.runs}"

    def launch(self, kernel: str) -> None:
        is_repeat = kernel in self.watched  # and so is drawn only if it fails
        magic = self._magic_for(kernel)
        held: list[Bundle] = []

        def show(bundle: Bundle) -> None:
            if is_repeat:
                held.append(bundle)
            elif is_report(bundle) and not magic:
                self.reports[kernel] = bundle
            else:
                self.show(bundle)

        self.has_views |= bool(magic)
        if magic.startswith("%%watch"):
            self.watched.add(kernel)
        code = f"{magic}\nwb::launch_from_python({kernel});".lstrip()
        try:
            self._relay().run(code, "warpbook.kernel", show)
        except CellError:
            self.reports.pop(kernel, None)  # it would come after the explanation, and add nothing
            for bundle in held:
                self.show(bundle)
            raise

    def _magic_for(self, kernel: str) -> str:
        """Each launch is a cell of its own, in which other kernels' names would mean variables."""
        if not self.magic.startswith("%%watch"):
            return self.magic
        head, *words = re.split(r"[\s,]+", self.magic)
        if not any(words):
            return head
        kernels = {each["name"] for each in self.names() if each["kind"] == "kernel"}
        named = kernels.intersection(words)
        if named and kernel.partition("<")[0].rpartition(":")[2] not in named:
            return ""
        return " ".join([head, *(word for word in words if word not in named)])

    def names(self) -> Any:
        with self.lock:
            return self._relay().ask("names")["names"]

    def _relay(self, folder: str | None = None) -> Relay:
        if self.relay and not self.relay.manager.is_alive():
            self.relay.close()
            self.relay = None
        if not self.relay:
            ours = {"WARPBOOK_EXCHANGE": self.exchange.path}
            self.relay, self.folder = Relay(self.commands.users_environment() | ours), os.getcwd()
        folder = folder or os.getcwd()
        if self.folder != folder:
            self.relay.run(f"%cd {shlex.quote(folder)}", "%cd", self.show, silent=True)
            self.folder = folder
        return self.relay

    # ---- PyCUDA and commands

    def activate(self) -> None:
        with self.lock:
            self.driver = self.driver or Driver(self._receive, self.commands.folder)
            self._follow_device()

    def _follow_device(self) -> None:
        self.commands.apply(self._relay().ask("shell", folder=self.commands.folder)["settings"])

    def _receive(self, kind: str, value: Any) -> None:
        if kind == "printed":
            print(value, end="")
        elif kind == "display":
            self.show(value)
        elif kind == "failure":
            print("{ename}: {evalue}\n{detail}".format(**value), end="", file=sys.stderr)
        elif self.in_notebook:
            with self.lock:
                views = self._relay().ask("views", report=value)
            self.has_views |= views["has_views"]
            for bundle in views["bundles"]:
                self.show(bundle)

    # ---- Python's cells

    def next_cell(self, **options: Any) -> None:
        if self.driver:
            self.driver.next_cell(options)
        while self.reports:
            self.show(self.reports.pop(next(iter(self.reports))))

    @contextlib.contextmanager
    def observing(self, magic: str, **options: Any) -> Iterator[None]:
        self.next_cell(**options)
        self.magic, self.has_views = magic, False
        try:
            yield
        finally:
            self.magic = ""
            self.watched.clear()
            self.next_cell()

    def show(self, bundle: Bundle) -> None:
        if self.in_notebook:
            from IPython.display import publish_display_data

            extras = {"transient": bundle.get("transient"), "update": bundle.get("update", False)}
            publish_display_data(bundle["data"], bundle.get("metadata"), **extras)
        elif not bundle.get("update") and not is_error_picture(bundle):
            text = bundle["data"].get("text/plain", "")
            print(text, file=sys.stdout if "execution_count" in bundle else sys.stderr)


@functools.cache
def session() -> Session:
    return Session()


os.register_at_fork(after_in_child=session.cache_clear)
