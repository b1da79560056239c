"""The exceptions that CUDA code's failures become."""

import re


class CellError(Exception):
    """CUDA code failed. Each is raised as a subclass that is named after the failure."""

    ename: str  # such as "OutOfBounds"
    evalue: str  # the first line of the explanation
    lines: list[str]  # all of it, in colour; the first item is the headline, which may be folded

    def __reduce__(self) -> tuple[object, ...]:
        """Lets it cross to another process, where its class has not been made."""
        return cell_error, (self.ename, self.evalue, self.lines)

    def as_cell(self) -> "CellError":
        """The same, for IPython to show in place of a Python traceback."""
        kind = type(self.ename, (type(self),), {"_render_traceback_": lambda error: error.lines})
        error: CellError = kind(self.evalue)
        return error


def cell_error(ename: str, evalue: str, lines: list[str]) -> CellError:
    fields = {"ename": ename, "evalue": evalue, "lines": lines, "__module__": "warpbook"}
    whole = re.sub(r"\x1b\[[\d;]*m", "", "\n".join([evalue, *lines[1:]]))
    error: CellError = type(ename, (CellError,), fields)(whole)
    return error


def usage_error(text: str) -> CellError:
    return cell_error("UsageError", text.partition("\n")[0], f"UsageError: {text}".split("\n"))


def for_caller(error: CellError) -> BaseException:
    """What a function raises. An interrupt is Python's own, which pytest and `except` let by."""
    if error.ename == "Interrupted":
        return KeyboardInterrupt(str(error))
    return error.with_traceback(None)  # our own frames would only hide the user's
