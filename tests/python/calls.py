"""warpbook.run and warpbook.kernel outside IPython. test_python_calls.py runs this as a script."""

import contextlib
import io
import os
import pickle
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import warpbook

warpbook.run(r"""
#include <cuda_fp16.h>
#include <cuda_bf16.h>
struct Point { float x; int n; };
enum Mode { OFF, ON };
__global__ void add(float *__restrict__ c, const float *a, const float b[], int n) {
    if (threadIdx.x < n) c[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}
template <class T> __global__ void reverse(T *v, T first) {
    extern __shared__ T all[];
    int i = threadIdx.y * blockDim.x + threadIdx.x;
    all[i] = i ? v[i] : first;
    __syncthreads();
    v[blockDim.x * blockDim.y - 1 - i] = all[i];
}
__global__ void mixed(half *h, half by, __nv_bfloat16 more, Point p, Point *points, float4 *four,
                      Mode mode, bool flag, void *none, float (*rows)[2], float2 z) {
    h[0] = (float)h[0] * (float)by + (float)more;
    points[1] = p;
    four->w = mode + flag + !none;
    rows[1][0] = z.y;
    printf("mixed");
}""")
add = warpbook.kernel("add")


def refused(ename, words, work):
    with pytest.raises(warpbook.CellError, match=words) as caught:
        work()
    assert type(caught.value).__name__ == ename
    assert repr(pickle.loads(pickle.dumps(caught.value))) == repr(caught.value)


# In place, through arrays that are the same or overlap; const ones may be read-only.
x, ones = np.arange(6, dtype="f"), np.broadcast_to(np.ones(6, "f"), 6)
add[1, 8](x, x, ones, 6)
add[(1,), [3, 1]](x[:3], x[3:], x[:3], np.int64(3))
assert x.tolist() == [5, 7, 9, 4, 5, 6]
add[1, 1](x[:0], x[:0], None, np.array(0))

v = np.arange(4, dtype="uint64")
warpbook.kernel("reverse<unsigned long long>")[1, (2, 2), v.nbytes](v, 2**64 - 1)
assert v.tolist() == [3, 2, 1, 2**64 - 1]

point = np.dtype([("x", "f"), ("n", "i")])
h, points, four, rows = np.ones(1, "e"), np.zeros(2, point), np.zeros(4, "f"), np.zeros((2, 2), "f")
with contextlib.redirect_stdout(io.StringIO()) as printed:
    warpbook.kernel("mixed")[1, 1](
        h, 1.5, 2, np.array((2.5, 7), point), points, four, 1, True, None, rows, 4j
    )
assert (h[0], points[1].tolist(), four[3], rows[1, 0]) == (3.5, (2.5, 7), 3, 4)
assert printed.getvalue() == "mixed"

for words, arguments in {
    "takes 4 arguments, but was given 3": (x, x, x),
    r"2 of add is const float \*a, but was given an array of float64": (x, np.ones(6), x, 6),
    "int n, but was given the float 2.5": (x, x, x, 2.5),
    "2147483648, which it cannot hold": (x, x, x, 2**31),
    r"float \*c, but was given the int 6": (6, x, x, x),
    "int n, but was given an array": (x, x, x, x),
    "int n, but was given the float 1.5": (x, x, x, np.array(1.5)),
    "int n, but was given a tuple of 2": (x, x, x, (2, 3)),
    "3 of add is strided": (x, x, x[::2], 3),
    "1 of add is strided": (rows.T, x, x, 3),
    "read-only": (ones, x, x, 6),
    "dtype >f4": (x.astype(">f4"), x, x, 6),
    "is a list": ([1.0], x, x, 1),
}.items():
    refused("UsageError", words, lambda arguments=arguments: add[1, 6](*arguments))
refused("UsageError", "// threads", lambda: add[6 / 2, 1])
refused("UsageError", "there are: add, reverse, mixed", lambda: warpbook.kernel("sub"))
refused("UsageError", "is a template", lambda: warpbook.kernel("reverse"))
refused("UsageError", "is no template", lambda: warpbook.kernel("add<float>"))
refused("UsageError", "without their names", lambda: add[1, 1](x, x, x, n=1))
refused("BadPointer", "an array for a, and not None", lambda: add[1, 1](x, None, x, 1))
refused("UsageError", "name a kernel", lambda: warpbook.kernel("add); exit(0"))
refused("LaunchError", r"(?s)1,024.*In \[blocks, threads]", lambda: add[1, 2000](x, x, x, 6))
refused("Unsupported", "warpbook.kernel", lambda: warpbook.run("#include <torch/extension.h>"))

Path("src").mkdir()
Path("src/seven.h").write_text("#define SEVEN 7")
Path("src/put.cu").write_text(
    '#include "seven.h"\n__global__ void put(float *v, int2 at) { v[at.y] = SEVEN; }'
)
warpbook.run(Path("src/put.cu"))
warpbook.kernel("put")[1, 1](four, (0, 2))
assert four[2] == 7

# A mistake is explained, and changes nothing.
refused("OutOfBounds", r"(?s)only 6 elements.*if \(threadIdx", lambda: add[1, 8](x, x, x, 8))
assert x[0] == 5

with ThreadPoolExecutor(2) as threads:
    list(threads.map(lambda part: add[1, 3](part, part, part, 3), x.reshape(2, 3)))
assert x.tolist() == [10, 14, 18, 8, 10, 12]

# An array that spans huge pages, in memory that grows between one argument and the next.
big = np.arange(3 << 19, dtype="f")
add[1, 2](big, big[::-1].copy(), x, 2)
assert big[:2].tolist() == [big[-1] + 10, big[-2] + 14]
assert np.array_equal(big[2:], np.arange(2, big.size))

# An interrupt stops a loop, even if it comes too late to stop a launch.
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
for _ in range(6):
    deadline = time.monotonic() + 20
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.03, os.kill, [os.getpid(), signal.SIGINT]).start()
        while time.monotonic() < deadline:
            add[1, 1](x, x, x, 0)

assert "WARPBOOK_NVCC" not in os.environ
assert "torch" not in sys.modules
