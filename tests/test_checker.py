"""Faulty kernels beside their correct twins, and correct kernels that look faulty."""

import re

import pytest
from harness import TESTS, read_source

try:
    import tomllib
except ModuleNotFoundError:  # Python 3.10, for which pytest brings tomli
    import tomli as tomllib

pytestmark = pytest.mark.sim_only

HELPERS = """
template <class T> T *raw(size_t n) { T *p; cudaMalloc(&p, n * sizeof(T)); return p; }
template <class T> T *filled(size_t n) {
    T *p = raw<T>(n);
    cudaMemset(p, 0, n * sizeof(T));
    return p;
}
"""


def cases(name):
    found = tomllib.loads(read_source(TESTS / "checker" / name))
    return [pytest.param(case, id=key) for key, case in found.items()]


def remarks(cell):
    """All that the cell displayed, but for the line that reports its launches."""
    shown = [m["content"] for m in cell.messages if m["msg_type"] == "display_data"]
    texts = [c["data"]["text/plain"] for c in shown if "warpbook" not in c["metadata"]]
    return "\n".join(text for text in texts if "warning" not in text)


@pytest.fixture
def book(notebook):
    notebook.ok(HELPERS)
    return notebook


@pytest.mark.parametrize(
    "case", cases("mistakes.toml") + cases("unset.toml") + cases("causes.toml")
)
def test_mistake_and_its_twin(book, case):
    cell = book.run(case["cell"].replace(" //!", ""))
    print(cell.text)
    marked = [n for n, line in enumerate(case["cell"].splitlines(), 1) if "//!" in line]
    assert cell.ename == case["error"]
    assert int(re.match(r"cell 2, line (\d+): ", cell.evalue)[1]) in marked
    assert not re.search(r"0x(?!ffffffff)[0-9a-f]{6}|_Z", cell.text)
    for pattern in case.get("says", []):
        assert re.search(pattern, " ".join(cell.text.split()))
    for pattern in case.get("never", []):
        assert not re.search(pattern, cell.text)
    about_an_array = cell.ename in ("OutOfBounds", "DataRace", "UninitializedRead")
    assert cell.has_picture == case.get("picture", about_an_array)
    if "mend" in case:
        assert not remarks(book.ok(case["cell"].replace(*case["mend"])))


@pytest.mark.parametrize("case", cases("correct.toml") + cases("unused.toml"))
def test_correct_code_raises_no_alarm(book, case):
    cell = book.ok(case["cell"])
    assert cell.stdout == case.get("stdout", "")
    assert bool(remarks(cell)) == ("says" in case), remarks(cell)
    for pattern in case.get("says", []):
        assert re.search(pattern, remarks(cell))


def test_a_long_headline_is_folded_between_words(book):
    cell = book.fails(
        "__global__ void k(int *n) { *n += 1; }\nk<<<2, 64>>>(filled<int>(1));", "DataRace"
    )
    lines = re.sub(r"\x1b\[\d+m", "", cell.reply["traceback"][0]).splitlines()
    assert len(lines) > 1 and max(map(len, lines)) <= 96
    assert " ".join(lines) == f"DataRace: {cell.evalue}"


def test_a_race_lets_the_cell_finish_and_is_reported_once(book):
    cell = book.fails(
        "__global__ void k(int *n) { *n += 1; }\nint *n = filled<int>(1);\n"
        'for (int i = 0; i < 5; i++) k<<<2, 64>>>(n);\nputs("finished");',
        "DataRace",
    )
    assert cell.stdout == "finished\n"
    assert cell.text.count("Why:") == 1


def test_sanitize_chooses_how_much_is_checked(book):
    book.ok(
        "__global__ void k(int *a) {\n"
        "a[blockIdx.x * 256 + threadIdx.x / (1 + (blockIdx.x == 3000))] = threadIdx.x; }"
    )
    launch = "k<<<4096, 256>>>(raw<int>(1 << 20));"
    assert "%sanitize full" in remarks(book.ok(launch))
    assert re.fullmatch(r"Checked only \d+ of the 4,096 blocks of k.\s*", remarks(book.ok(launch)))
    book.ok("%sanitize full")
    assert "block 3000" in book.fails(launch, "DataRace").evalue
    book.ok("%sanitize off")
    assert not remarks(book.ok(launch))
