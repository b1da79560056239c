"""`%%cuda` and its relatives for IPython. Each goes to the C kernel as it was typed, except for
`-i NAMES` and `-o NAMES`, which carry NumPy arrays and PyTorch tensors in and out."""

import ast
import functools
import os
import re
import shlex
from typing import Any

from IPython.core.error import UsageError

from warpbook.errors import CellError
from warpbook.session import session
from warpbook.variables import carry_in, carry_out

CELL_MAGICS = ("cuda", "cu", "cuda_run", "cuda_group_save")
LINE_MAGICS = ("cuda_group_run", "cuda_group_delete")
OBSERVERS: dict[str, dict[str, Any]] = {
    "profile": {"observe": "profile"},
    "trace": {"observe": "trace"},
    "timeline": {"timeline": True},
    "watch": {},  # not for PyCUDA, whose kernels are built without their variables' names
}


def split_options(line: str) -> tuple[list[str], list[str], str]:
    """The names to carry in, those to carry out, and the rest of the line."""
    inputs: list[str] = []
    outputs: list[str] = []
    rest: list[str] = []
    try:
        words = iter(shlex.split(line))
    except ValueError as error:
        raise UsageError(str(error)) from None
    for word in words:
        names = {"-i": inputs, "--input": inputs, "-o": outputs, "--output": outputs}.get(word)
        if names is None:
            rest.append(word)
        else:
            listed = next(words, "")
            while listed.endswith(",") and (more := next(words, "")):  # -i a, b
                listed += more
            names.extend(listed.split(","))
    for name in inputs + outputs:
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise UsageError(f"-i and -o take names with commas between them, not {name!r}")
    return inputs, outputs, shlex.join(rest)


def run_cuda(shell: Any, magic: str, line: str, cell: str = "") -> None:
    inputs, outputs, rest = split_options(line)
    label = f"cell {len(shell.history_manager.input_hist_raw) - 1}"
    try:
        with session().lock:
            for name in inputs:
                if name not in shell.user_ns:
                    raise UsageError(f"-i {name}: Python has no such variable")
                carry_in(session(), name, shell.user_ns[name])
            session().run(f"{magic} {rest}\n{cell}", label)
            for name in outputs:
                shell.user_ns[name] = carry_out(session(), name, shell.user_ns.get(name))
    except CellError as error:
        raise error.as_cell() from None


def run_python(shell: Any, cell: str) -> Any:
    """Gives the value of a last expression. Unlike run_cell, it lets an exception fail the cell."""
    __tracebackhide__ = True
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source, len(shell.history_manager.input_hist_raw) - 1)
    tree = ast.parse(source, name)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), shell.user_ns)
    if isinstance(last, ast.Expr):
        return eval(compile(ast.Expression(last.value), name, "eval"), shell.user_ns)
    return None


def observe(shell: Any, magic: str, line: str, cell: str) -> Any:
    """Runs Python code, and shows what the kernels that it launches do."""
    __tracebackhide__ = True
    if cuda := re.match(rf"\s*%%({'|'.join(CELL_MAGICS)})\b(.*)\n", cell):
        body = f"%%{magic} {line}\n{cell[cuda.end() :]}"
        return run_cuda(shell, f"%%{cuda[1]}", cuda[2], body)
    options = dict(OBSERVERS[magic])
    if magic == "trace" and re.fullmatch(r"\s*\d{1,10}(\s*,\s*\d{1,10}){0,2}\s*", line):
        options["trace_block"] = [int(number) for number in line.split(",")]
    elif line.strip() and magic != "watch":  # whose arguments are read at each launch
        takes = "a block's index, as in %%trace 1, 2" if magic == "trace" else "no arguments"
        raise UsageError(f"%%{magic} takes {takes}")
    with session().observing(f"%%{magic} {line}", **options):
        value = run_python(shell, cell)
    if not session().has_views:
        pycuda = ", or by PyCUDA on the simulator" if options else ". It cannot follow PyCUDA's"
        print(f"%%{magic} saw no launch by warpbook.kernel{pycuda}.")
    return value


def sanitize(line: str) -> None:
    """%sanitize off|auto|full chooses how much is checked, in CUDA cells and in PyCUDA."""
    try:
        session().run(f"%sanitize {line}", "%sanitize")
    except CellError as error:
        raise error.as_cell() from None
    if line.strip():
        os.environ["WARPBOOK_SANITIZE"] = line.strip()
        session().next_cell()


def before_cell(*_: object) -> None:
    session().commands.before_cell()
    session().next_cell()


def after_cell(*_: object) -> None:
    session().next_cell()
    session().commands.after_cell()


def register(shell: Any) -> None:
    if session().in_notebook:  # %reload_ext
        return
    session().activate()
    session().in_notebook = True
    shell.events.register("pre_run_cell", before_cell)
    shell.events.register("post_run_cell", after_cell)
    shell.register_magic_function(sanitize, "line")
    for kind, sign, names in ("cell", "%%", CELL_MAGICS), ("line", "%", LINE_MAGICS):
        for name in names:
            magic = functools.partial(run_cuda, shell, sign + name)
            magic.__doc__ = __doc__
            shell.register_magic_function(magic, kind, name)
    for name in OBSERVERS:
        magic = functools.partial(observe, shell, name)
        magic.__doc__ = observe.__doc__
        shell.register_magic_function(magic, "cell", name)
