"""warpbook.kernel(NAME)[grid, block](...). src/worker/python/call.c checks and converts the
arguments, and describes the request that this makes."""

import functools
import numbers
import operator
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy

from warpbook.errors import CellError, for_caller, usage_error
from warpbook.exchange import Elements, elements_of, is_tensor
from warpbook.session import session

NAME = re.compile(r"(?:\w+::)*(\w+)(<[\w\s,:<>*+-]*>)?")
ALIGNMENT = 64


def whole(value: Any, what: str) -> int:
    try:
        if 0 <= operator.index(value) < 2**32:
            return operator.index(value)
    except TypeError:
        pass
    hint = "; to round up, use (n + threads - 1) // threads" if isinstance(value, float) else ""
    raise usage_error(f"{what} needs whole numbers from 0 to 2**32 - 1, not {value!r}{hint}")


def shape(value: Any, what: str) -> list[int]:
    sizes = list(value) if isinstance(value, tuple | list) else [value]
    if not 1 <= len(sizes) <= 3:
        raise usage_error(f"{what} has one, two or three sizes, not {len(sizes)}")
    return [whole(size, what) for size in sizes] + [1] * (3 - len(sizes))


def checked_array(value: Any, what: str) -> Elements:
    if not (is_tensor(value) or isinstance(value, numpy.ndarray | numpy.generic | complex)):
        raise usage_error(
            f"{what} is a {type(value).__name__}; pass a number, a NumPy array or a tensor"
        )
    given = elements_of(value, what)
    if not given.array.flags.c_contiguous:
        cure = "x.contiguous()" if is_tensor(value) else "np.ascontiguousarray(x)"
        raise usage_error(
            f"{what} is strided, as a transpose, Fortran order or a slice with a step is, and a "
            "kernel needs contiguous rows\n"
            f"Fix: pass a copy, y = {cure}, and read any results from that."
        )
    if given.array.dtype.hasobject or not given.array.dtype.isnative:
        raise usage_error(f"{what} has dtype {given.array.dtype}; convert it with .astype")
    return given


def as_number(value: Any) -> dict[str, Any] | None:
    if isinstance(value, numbers.Integral | numpy.bool_):
        return {"type": "int", "number": str(int(value))}
    if isinstance(value, numbers.Real):
        return {"type": "float", "number": repr(float(value))}
    return None


def as_plain(value: Any) -> dict[str, Any] | None:
    """Describes what needs no memory of its own."""
    if value is None:
        return {"type": "None"}
    if isinstance(value, tuple) and value and all(map(as_number, value)):
        return {"type": "tuple", "parts": list(map(as_number, value))}
    return as_number(value)


def as_value(value: Any, given: Elements) -> dict[str, Any]:
    """An array with no dimensions, such as a tensor's sum, also serves as the number in it."""
    if given.array.ndim or given.array.dtype.kind not in "biufc":
        return {}
    number = value.item() if is_tensor(value) else given.array[()]
    if given.array.dtype.kind == "c":
        return {"parts": [as_number(number.real), as_number(number.imag)]}
    return {"parts": [as_number(number)]}


def copy_back(at: int, value: Any, given: Elements) -> None:
    """Tells autograd of a change, so that it raises where it would use the wrong values."""
    before = given.bytes.copy() if is_tensor(value) and value.requires_grad else None
    session().exchange.get(at, given.bytes)
    if before is not None and not numpy.array_equal(before, given.bytes):
        sys.modules["torch"].autograd.graph.increment_version(value)


def lay_out(arrays: dict[int, Elements], arguments: list[Any]) -> list[dict[str, int]]:
    """Arrays that overlap share a buffer, so that they overlap on the device too."""
    buffers: list[dict[str, int]] = []
    start = end = at = 0
    for index, given in sorted(arrays.items(), key=lambda item: item[1].array.ctypes.data):
        address, size = given.array.ctypes.data, given.array.nbytes
        if address >= end:
            at += -(-(end - start) // ALIGNMENT) * ALIGNMENT
            start = end = address
            buffers.append({"at": at})
        end = max(end, address + size)
        buffers[-1]["bytes"] = end - start
        arguments[index] = {
            "type": given.type,
            "element_size": given.array.itemsize,
            "buffer": len(buffers) - 1,
            "offset": address - start,
            "bytes": size,
            "read_only": not given.array.flags.writeable,
        }
    return buffers


class Kernel:
    """Launch it as kernel[grid, block](...) or kernel[grid, block, shared_bytes](...).

    Each launch runs the newest definition of its name.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._signature()

    def __repr__(self) -> str:
        return self._signature()

    def __call__(self, *_: object) -> None:
        raise usage_error(f"say how many threads run {self.name}: kernel[blocks, threads](...)")

    def __getitem__(self, launch: Any) -> Callable[..., None]:
        if not isinstance(launch, tuple) or not 2 <= len(launch) <= 4:
            raise usage_error("a launch is [grid, block] or [grid, block, shared_bytes]")
        if len(launch) == 4 and launch[2]:  # Numba's [grid, block, stream, shared_bytes]
            raise usage_error("a launch from Python waits for its kernel, so its stream must be 0")
        request = {
            "grid": shape(launch[0], "the grid"),
            "block": shape(launch[1], "the block"),
            "shared": whole(launch[-1], "shared memory") if len(launch) > 2 else 0,
        }
        return functools.partial(self._launch, request)

    def _signature(self) -> str:
        parts = NAME.fullmatch(self.name) if isinstance(self.name, str) else None
        if not parts:
            raise usage_error('name a kernel, as in kernel("scale") or kernel("scale<float>")')
        kernels = [each for each in session().names() if each["kind"] == "kernel"]
        found: list[str] = [each["summary"] for each in kernels if each["name"] == parts[1]]
        if not found:
            known = ", ".join(dict.fromkeys(each["name"] for each in kernels)) or "none"
            raise usage_error(
                f"there is no kernel called {parts[1]}; so far there are: {known}\n"
                "Define it in a %%cuda cell or with warpbook.run, in code that has no main."
            )
        templates = [each for each in found if each.startswith("template")]
        if parts[2] and not templates:
            raise usage_error(f"{parts[1]} is no template, so leave out the {parts[2]}")
        if len(templates) == len(found) and not parts[2]:
            raise usage_error(f"{self.name} is a template: name one, as in {self.name}<float>")
        if len(set(found)) > 1 and self.name == parts[1]:
            listed = "".join(f"\n    {each}" for each in found)
            raise usage_error(f"several kernels are called {self.name}; rename one{listed}")
        return (templates if parts[2] else found)[-1]

    def _launch(self, request: dict[str, Any], /, *values: Any, **named: Any) -> None:
        __tracebackhide__ = True  # from pytest
        if named:
            raise usage_error(f"{self.name} takes its arguments in order, without their names")
        try:
            with session().lock:
                self._exchange(request, values)
        except CellError as error:
            raise for_caller(error) from None

    def _exchange(self, request: dict[str, Any], values: tuple[Any, ...]) -> None:
        exchange, signature = session().exchange, self._signature()
        arguments: list[Any] = [as_plain(value) for value in values]
        arrays = {
            index: checked_array(value, f"argument {index + 1} of {self.name}")
            for index, value in enumerate(values)
            if not arguments[index]
        }
        buffers = lay_out(arrays, arguments)
        at = {i: buffers[arguments[i]["buffer"]]["at"] + arguments[i]["offset"] for i in arrays}
        for index, given in arrays.items():
            exchange.put(at[index], given.bytes)
            arguments[index] |= as_value(values[index], given)
        described = {"kernel": self.name, "signature": signature, "arguments": arguments}
        exchange.ask({**request, **described, "buffers": buffers})
        session().launch(self.name)
        for index in exchange.answer()["written"]:
            copy_back(at[index], values[index], arrays[index])
