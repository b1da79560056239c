"""%%watch, read through its plain-text twin."""

import json
import re

import pytest


def rows(cell, label):
    """Each row with that label, as a list of its cells."""
    found = re.findall(rf"^ +{re.escape(label)} \|(.*)", cell.text, re.MULTILINE)
    return [row.split() for row in found]


def each_lane(value, active=lambda lane: True, lanes=32):
    return [str(value(lane)) if active(lane) else "." for lane in range(lanes)]


KERNELS = """
struct Pair { float x; int k[2]; };
__device__ int twice(int a) { return 2 * a; }
__device__ __forceinline__ int next(int q) {
    int z = q + 1;
    return z;
}
__global__ void collatz(int *v) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int n;
    if (i % 2 == 0 || i == 3)
        n = twice(i);
    else
        n = next(3 * i);
    v[i] = n;
}
template <class T> __global__ void total(T *out) {
    __shared__ T s[64];
    int t = threadIdx.x;
    s[t] = t;
    __syncthreads();
    for (int half = 32; half > 0; half /= 2) {
        if (t < half) s[t] += s[t + half];
        __syncthreads();
    }
    if (t == 0) *out = s[0];
}
__global__ void scan(int *v) {
    double sum = 1;
    for (int step = 1; step < 32; step *= 2) {
        double left = __shfl_up_sync(~0u, sum, step);
        if (threadIdx.x >= step) sum += left;
    }
    v[31 - threadIdx.x] = sum;
}
__global__ void shapes(Pair *pairs, int *v) {
    extern __shared__ short spare[];
    __shared__ float tile[2][4];
    int *mine = v + 2 * threadIdx.x;
    tile[threadIdx.y][threadIdx.x] = 0.5f;
    spare[threadIdx.y * 4 + threadIdx.x] = -1;
    __syncthreads();
    pairs[threadIdx.y * 4 + threadIdx.x].k[1] = 7;
    atomicAdd(mine, 3);
}
__global__ void nested(float *out) {
    float sum = 0;
    for (int a = 0; a < 10; a++)
        for (int b = 0; b < 10; b++)
            for (int c = 0; c < 200; c++)
                sum += threadIdx.x * 0.37f;
    out[threadIdx.x] = sum;
}
struct Matrix { int *data; };
__global__ void choices(Matrix m) {
    int t = threadIdx.x, best = 9;
    bool odd = t % 2;
    int kept = odd ? t : 0;
    best = odd ? best + 1 : best;
    m.data[t] = kept + t + best;
}
int v[128]; float f[32]; Pair pairs[8];
"""


def test_stories(notebook):
    notebook.ok(KERNELS)
    cell = notebook.ok("%%watch\ncollatz<<<1, 32>>>(v);")
    first = lambda lane: lane % 2 == 0 or lane == 3  # noqa: E731
    assert rows(cell, "true?") == [each_lane(lambda lane: "yes" if first(lane) else "no")]
    assert rows(cell, "n") == [
        each_lane(lambda lane: 2 * lane, first),
        each_lane(lambda lane: 3 * lane + 1, lambda lane: not first(lane)),
    ]
    assert rows(cell, "returns") == rows(cell, "n")[:1] and rows(cell, "z") == rows(cell, "n")[1:]
    assert "." not in rows(cell, "v[lane]")[0]
    assert "<table" in cell.html and "<script" not in cell.html

    cell = notebook.ok("%%watch i --block 1 --warp 1\ncollatz<<<2, 40>>>(v);")
    assert rows(cell, "i") == [each_lane(lambda lane: 72 + lane, lanes=8)] and not rows(cell, "n")

    cell = notebook.ok("%%watch\ntotal<<<1, 64>>>(f);")
    assert [row[0] for row in rows(cell, "s[0..31]")] == "0 32 96 224 480 992 2016".split()
    assert len(rows(cell, "s[32..63]")) == 1 and "Round 6 of 6" in cell.text
    assert [row[0] for row in rows(cell, "half")] == "32 16 8 4 2 1".split()

    cell = notebook.ok("%%watch scan\ncollatz<<<1, 32>>>(v); scan<<<1, 32>>>(v);")
    assert "collatz" not in cell.text and len(rows(cell, "from lane")) == 5
    assert rows(cell, "from lane")[2] == each_lane(lambda lane: lane - 4 if lane > 3 else "own")
    assert rows(cell, "v[…]") == [each_lane(lambda lane: lane + 1)]
    assert rows(cell, "at index") == [each_lane(lambda lane: 31 - lane)] and cell.has_picture

    cell = notebook.ok("%%watch\nshapes<<<1, dim3(4, 2), 20>>>(pairs, v);")
    assert rows(cell, "tile[1]") == [["0.5"] * 4]
    assert rows(cell, "spare[0..9]") == [["-1"] * 8 + ["?"] * 2]
    assert rows(cell, "mine = &v[…]") == [["0", "2", "4", "6"] * 2]
    assert rows(cell, "pairs[lane].k[1]") == [["7"] * 8] and rows(cell, "mine[0] +=")

    cell = notebook.ok("%%watch\nint *a; cudaMalloc(&a, 12); choices<<<1, 3>>>(Matrix{a});")
    assert rows(cell, "t") == [["0", "1", "2"]] and rows(cell, "kept") == [["0", "1", "0"]]
    assert rows(cell, "best")[-1] == ["9", "10", "9"] and ": bool odd" in cell.text
    assert rows(cell, "m.data[lane]") == [["9", "12", "11"]]

    cell = notebook.ok("%%watch\nnested<<<1, 32>>>(f); total<<<1, 64>>>(v); scan<<<1, 32>>>(v);")
    assert "Round 200 of 200" in cell.text and "not shown" in cell.text
    assert float(rows(cell, "out[lane]")[0][1]) == pytest.approx(7400, rel=1e-3)
    assert len(json.dumps([each["content"] for each in cell.messages])) < 200_000

    cell = notebook.fails("%%watch --warp 1\ntotal<<<1, 65>>>(f + 32);", "OutOfBounds")
    assert rows(cell, "t") == [each_lane(lambda lane: 32 + lane)]
    cell = notebook.fails("%%watch\ncollatz<<<1, 32>>>(v + 98);", "OutOfBounds")
    assert rows(cell, "fails") == [each_lane(lambda lane: "✗", lambda lane: lane >= 30)]

    cell = notebook.ok(  # padding is never written, and copying it is no mistake
        "%%watch\nstruct Padded { char tag; double value; short count; };\n"
        "__global__ void copy(Padded *p) {\n p->tag = p->value = p->count = 1;\n p[1] = p[0]; }\n"
        "Padded *padded; cudaMalloc(&padded, 48); copy<<<1, 1>>>(padded);"
    )
    assert rows(cell, "p[1].value") == [["1"]]
    assert "called m. It has" in notebook.ok("%%watch m\ncollatz<<<1, 32>>>(v);").text
    assert "no such warp" in notebook.ok("%%watch --warp 1\ncollatz<<<1, 32>>>(v);").text
    assert "nothing to watch" in notebook.ok("%%watch\nint unused = 1;").text
    for words in ("--warp", "--block x", "v[3]", "--lane 2", "3"):
        notebook.fails(f"%%watch {words}\ncollatz<<<1, 32>>>(v);", "UsageError")


def test_bools_pointers_and_pieces(notebook):
    cell = notebook.ok("""%%watch
#include <cuda_fp16.h>
__device__ int sign(float &x) {
    if (x < 1.0015f) return -1;
    return 1;
}
__global__ void odds(int *v) {
    int t = threadIdx.x, a = 0;
    bool in = t > 0 && t < 3;
    bool out = !in || t == 1;
    if (out &&
        t < 3) a = 6;
    if (4 > 2) a++;
    switch (t) { case 0: a += 2; break; case 1: a += 3; }
    bool done = false;
    while (!done) {
        done = a++ > 0;
    }
    float near = 1 + t * 0.001f;
    __half2 pair = __floats2half2_rn(t, 2);
    int own[2] = {5, 6}, *last = own + t % 2, *maybe = t % 2 ? v + t : nullptr;
    v[t] = sign(near) + a + *last + !maybe + __half2float(pair.y);
}
int v[4]; odds<<<1, 4>>>(v);""")
    assert rows(cell, "out") == [["true", "true", "false", "true"]]
    assert rows(cell, "true?")[:3] == [
        ["yes", "yes", "no", "no"],
        ["yes"] * 4,
        ["no", "yes", "no", "yes"],
    ]
    assert re.search(r"done = a\+\+ > 0;\n +a .*\n +done \|( +true){4}", cell.text)
    assert rows(cell, "near") == [["1", "1.001", "1.002", "1.003"]] and rows(cell, "x = near")
    assert rows(cell, "pair.x") == [["0", "1", "2", "3"]] and rows(cell, "pair.y") == [["2"] * 4]
    assert rows(cell, "last = &own[…]") == [["0", "1", "0", "1"]]
    assert rows(cell, "maybe = &v[…]") == [[".", "1", ".", "3"]] and rows(cell, "maybe = nullptr")
    assert re.search(r"return 1;\n +returns \| +\. +\. +1 +1\n", cell.text)


def test_the_failing_case_of_a_check(notebook):
    notebook.ok(
        "__global__ void add_matrices(float *c, const float *a, const float *b, int side) {\n"
        "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    float both = a[i] + b[i];\n"
        "    c[i] = both;\n"
        "}"
    )
    cell = notebook.fails("%%watch\n%check add_matrices", "CheckFailed")
    assert rows(cell, "i") and rows(cell, "fails")

    notebook.ok(
        "__global__ void add_matrices(float *c, const float *a, const float *b, int side) {\n"
        "    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;\n"
        "    int i = y * side + x;\n"
        "    if (x < side && y < side) c[i] = a[i] + b[i] * (y != 11);\n"
        "}"
    )
    cell = notebook.fails("%%watch\n%check add_matrices", "CheckFailed")
    assert "warp 3 of block (0, 1)" in cell.text and "which wrote c(11, 0)" in cell.text
    assert rows(cell, "y") == [["11"] * 32]


def test_the_warp_that_the_error_names(notebook):
    notebook.ok(
        "__device__ int next;\n"
        "__global__ void claim(int *v) {\n"
        "    int t = blockIdx.x * 64 + threadIdx.x, was = v[t];\n"
        "    v[t] = was + 1;\n"
        "    int turn = t == 165 ? atomicAdd(&next, 1) : 0;\n"
        "    assert(turn != 0 || t != 165 || was != 0);\n"
        "}\nint v[192];"
    )
    cell = notebook.fails("%%watch\nclaim<<<3, 64>>>(v);", "AssertionFailed")
    assert "warp 1 of block 2" in cell.text and "lane 5 is thread 37 of block 2" in cell.text
    assert rows(cell, "was") == [["0"] * 32] and rows(cell, "turn") == [["0"] * 32]
    assert rows(cell, "fails") == [each_lane(lambda lane: "✗", lambda lane: lane == 5)]
    cell = notebook.fails("%%watch --warp 0\nclaim<<<2, 64>>>(v + 90);", "OutOfBounds")
    assert "warp 0 of block 0" in cell.text and "shown because" not in cell.text


def test_the_round_that_goes_wrong_is_not_folded(notebook):
    notebook.ok(
        "__global__ void walk(float *x, int bad, float low) {\n"
        "    float sum = 0;\n"
        "    for (int outer = 0; outer < 30; outer++)\n"
        "        for (int k = 0; k < 50; k++) {\n"
        "            bool is_it = outer == 14 && k == 20 && threadIdx.x == 2;\n"
        "            sum += sqrtf(is_it ? low : 1);\n"
        "            assert(!is_it || !bad);\n"
        "        }\n"
        "    x[threadIdx.x] = sum;\n"
        "}\nfloat x[4];"
    )
    cell = notebook.fails("%%watch\nwalk<<<1, 4>>>(x, 1, 1);", "AssertionFailed")
    assert rows(cell, "fails") == [[".", ".", "✗", "."]] and "Round 21" in cell.text
    cell = notebook.ok("%%watch\nwalk<<<1, 4>>>(x, 0, -1);")
    assert ["721", "721", "nan", "721"] in rows(cell, "sum") and "Round 30 of 50" not in cell.text


def test_values_that_differ_are_not_called_the_same(notebook):
    cell = notebook.ok(
        "%%watch\n__global__ void near(float *x) {\n"
        "    float large = 1234567.f + threadIdx.x;\n"
        "    float close = 0.0123456f + threadIdx.x * 1e-9f;\n"
        "    float same = 0.0123456f + x[0];\n"
        "    x[1 + threadIdx.x] = large + close + same;\n"
        "}\nfloat x[9] = {}; near<<<1, 8>>>(x);"
    )
    assert rows(cell, "large") == [each_lane(lambda lane: 1234567 + lane, lanes=8)]
    assert rows(cell, "close") == [["about", "0.0123", "in", "each"]]
    assert rows(cell, "same") == [["0.0123", "in", "each"]]


@pytest.mark.sim_only
def test_a_later_launch_a_race_and_a_nan(notebook):
    cell = notebook.fails(
        "%%watch\n__global__ void bump(int *v, int from) { v[from + threadIdx.x] += 1; }\n"
        "int w[100]; for (int from = 0; from < 60; from += 20) bump<<<1, 64>>>(w, from);",
        "OutOfBounds",
    )
    assert "launch number 3" in cell.text and cell.text.count("ran it") == 1
    assert rows(cell, "fails") == [each_lane(lambda lane: "✗", lambda lane: lane >= 28)]

    cell = notebook.fails(
        "%%watch\n__global__ void race(int *v) {\n"
        "    v[threadIdx.x] += 1;\n"
        "    if (threadIdx.x / 2 == 20) v[70] = threadIdx.x;\n"
        "}\nint u[80]; race<<<1, 64>>>(u);",
        "DataRace",
    )
    assert "warp 1 of block 0" in cell.text and rows(cell, "v[lane+32]") == [["1"] * 32]
    assert notebook.ok("u[40]").result == "1"  # and not 2, for having run twice

    cell = notebook.ok(
        "%%watch\n__global__ void roots(float *x) { x[threadIdx.x] = sqrtf(40.f - threadIdx.x); }\n"
        "float x[64]; roots<<<1, 64>>>(x);"
    )
    assert "lane 9 is thread 41 of block 0, which made the first NaN" in cell.text


@pytest.mark.needs_nvcc
def test_a_program_that_nvcc_builds(notebook):
    cell = notebook.ok(
        '%%watch\n%%cuda -c "-Xcompiler -fno-builtin"\n'
        "__global__ void k() { __shared__ int s[2];\n s[threadIdx.x] = 5;\n __syncthreads();\n"
        "assert(s[0]); }\n"
        "int main() { k<<<1, 2>>>(); cudaDeviceSynchronize(); }"
    )
    assert rows(cell, "s[0..1]") == [["5", "5"]] and "warning" not in cell.text
