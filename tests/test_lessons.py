"""The course, as `warpbook lessons` writes it. Lessons check their own results as they run."""

import json
import os
import re
import subprocess
import sys

import pytest
from harness import DEVICE, PATIENCE, ROOT, TESTS, found, warpbook

LESSONS = sorted(path.stem for path in ROOT.glob("lessons/[0-9]*.cpp"))

# What the prose relies on, and no cell asserts.
SAYS = {
    "00": ["3, 1 and 3.5", r"\[ *7, +9, +5, 10, +6\]", "14 18 10", "140, 180, 100"],
    "01": ["Twice 21 is 42"],
    "02": ["0 of 400 are wrong", "I am thread 3 of 4", "thread 4 of block 0"],
    "03": [r"26 +28 +30 +32", "out of memory", "first 2, last 32"],
    "04": ["0 of 1000 are wrong", "11 other threads", "only 999 elements"],
    "05": [r"\[0, 0, 0, 0, 0\]", "to host in 10 copies"],
    "06": ["6143 trillion", "137 ms", "invalid resource handle"],
    "07": [r"0\.167 per byte", "50 per byte", "largest difference is 0\n"],
    "08": ["32 sectors, 12% used", "32-way conflict"],
    "09": ["Atomics collide"],
    "10": ["1 lanes up: 32", r"13, 14, 15, 16\]\]"],
    "11": [r"\[19, 22\]", "CPU, library"],
    "12": [r"1\.3179112", r"error by 4\.0", "1087937", r"1\.85[67]"],
    "13": [r"\[\[ 0, +1\]", r"\[\[-1, +1\]"],
    "14": ["Edges: image"],
    "15": ["16 B to host", "Tracking: image"],
    "16": ["10903", r"Held-out flowers: (9\d|100)% right"],
    "17": [r"(0x\w+\n)\1\1", "Device 0 takes"],
    "18": ["1999", "fma"],
    "19": [r"Registers +(9[6-9]|1[0-2]\d) ", "Registers +64 ", "limit for this kernel is 256"],
    "20": [
        "Round 5 of 5",
        "thread 3 of block 3 read x.100.",
        "Round 4 of 4",
        "by thread 2 .* 0 / 0 gave nan",
        "√16 = 3 +√17 = 4",
    ],
    "21": ["10, 40, 10", r"centre is at 6\d degrees, and the bar's at 1", r"From -\d{4}", "58%"],
    "22": ["1229 primes, from 2 to 9973"],
    "23": ["5 9 7 2", "0, 0, 1, 2, 0, 1, 1, 3", "1, 2, 3, 5, 5, 6, 8, 9"],
    "24": ["not coalesced", "1570816 nonzeros", r"99\.4% of that would be padding"],
    "25": [r"0, +1, +1, +2, +3, -1", r"\[3, 3\]", "Of 1760256 threads launched, 6048 had"],
    "26": ["different elements of `a` from the same bank", r"at in\[5\]"],
    "27": ["2048, +2048, +inf", "is 2048, not 5000", "square 1:  90 and  91"],
    "28": ["nan, nan, nan", r"top 3, total 1\.271", r"mean 10000\.0, variance 1\.000"],
    "29": [r"\[30, 40\],\s+\[20, 30\]", r"scores 4398\.05 GB"],
    "30": [r"with 0\.00% of the picture wrong: keep going"],
    "31": [
        "is nan",
        r"stars\[0\]\.w = 1",
        "Two galaxies: image",
        "with 0 numbers wrong: keep going",
    ],
}
SAYS_WITH_NVCC = {"18": ["y.999. is 1999"]}
LIMITS = {  # that the profiles name, in order, for an H100
    "07": ["DRAM", "float arithmetic"],
    "08": [".*", "shared memory", "latency"],
    "10": [".*", "DRAM"],
    "11": [".*", "shared memory"],
    "26": ["shared memory"],
}

# What the prose says of speeds, as conditions on the variables that a lesson leaves. They are held
# to the simulator's estimates, and to a GPU's real times, which vary, only on request.
HOLDS_CLAIMS = DEVICE == "sim" or "WARPBOOK_TEST_CLAIMS" in os.environ
CLAIMS = {
    "06": ["ms > 0.1", "gpu[2] < 1.5 * gpu[0]", "with_copies[5] > 10 * gpu[5]"],
    "07": ["five_ms > 4 * fused_ms", "five_ms < 7 * fused_ms"],
    "08": ["naive_ms > tiles_ms", "tiles_ms > padded_ms", "padded_ms > copy_ms"],
    "09": ["global_ms > 10 * shared_ms"],
    "10": ["atomic_ms > tree_ms", "tree_ms > folded_ms", "folded_ms > shuffled_ms"],
    "11": ["simple < tiled", "tiled < 4 * simple", "tiled < gpu_blas"],
    "12": ["gpu_ms[5] < 2 * gpu_ms[0]"],
    "13": ["ours_ms > 2 * library_ms"],
    "14": [
        "plain_ms < 1.6 * tiled_ms",
        "tiled_ms < 1.6 * plain_ms",
        "tiled_ms > plain_ms",
    ],
    "19": [
        "each_ms < 1.2 * one_ms",
        "extra_ms > 1.6 * each_ms",
        "singly[1] > 1.6 * singly[0]",
        "singly[4] < 1.7 * singly[3]",
        "by_fours[0] > 2 * singly[0]",
        "by_fours[4] < 1.4 * singly[4]",
    ],
    "20": ["by_1_ms < 1.1 * by_16_ms", "by_16_ms > 1.6 * by_32_ms"],
    "21": ["cubes_ms > 1.4 * simple_ms", "march_ms < 1.1 * simple_ms"],
    "22": ["doubling_ms > 2 * tree_ms", "doubling_ms < 8 * tree_ms", "tree_ms > 1.3 * shuffles_ms"],
    "23": [
        "one_bit_ms > 1.4 * two_bits_ms",
        "two_bits_ms > 1.3 * four_bits_ms",
        "merge_ms < 2 * four_bits_ms",
    ],
    "24": [
        "thread_ms > 1.3 * warp_ms",
        "thread_ms > 1.3 * ell_ms",
        "warp_ms > 1.1 * ell_ms",
        "uneven_thread_ms > 3 * thread_ms",
        "uneven_thread_ms > 3 * uneven_warp_ms",
    ],
    "25": ["asking_ms > 1.5 * batched_ms", "all_ms > 2 * list_ms"],
    "26": [
        "rate[1] > 1.4 * rate[0]",
        "rate[2] > 1.1 * rate[1]",
        "rate[3] > 1.1 * rate[2]",
        "rate[3] > 2.5 * rate[0]",
        "rate[4] < 1.5 * rate[3]",
    ],
    "27": [
        "rate[1] > rate[0] / 2",
        "rate[1] < 2 * rate[0]",
        "rate[2] > 1.5 * rate[0]",
        "rate[3] > rate[2] / 1.5",
        "rate[3] < 1.5 * rate[2]",
    ],
    "28": [
        "rate[1] > 5 * rate[0]",
        "rate[2] < 1.3 * rate[1]",
        "rate[1] < 1.3 * rate[2]",
        "rate[3] > 1.05 * rate[1]",
        "steps_ms > 2 * fused_ms",
    ],
    "29": ["rate[2] > 2 * rate[0]", "rate[2] > 1.5 * rate[1]"],
}
DRAWS_A_COMPARISON = [*CLAIMS, "16", "30", "31"]

# Lines that the prose has the student delete, to see a DataRace.
WAITS = {"03": "cudaDeviceSynchronize();", "17": "cudaStreamWaitEvent(streams[1], arrived);"}


@pytest.fixture
def course(tmp_path):
    assert warpbook("lessons", tmp_path).returncode == 0
    return tmp_path


def cells_of(course, name):
    cells = json.loads((course / f"{name}.ipynb").read_text())["cells"]
    return [(cell["cell_type"], cell["source"]) for cell in cells]


def words_of(cells):
    """The code as it is, and the prose without its figures or layout."""
    figure = re.compile(r"!\[.*?\]\(figures/.*?\)|<img .*?>|\s", re.DOTALL)
    return "".join(f"<{text}>" if kind == "code" else figure.sub("", text) for kind, text in cells)


def links(course, name):
    prose = "".join(source for kind, source in cells_of(course, name) if kind == "markdown")
    return re.findall(r"\]\(([^)]+)\.ipynb\)", prose)


@pytest.mark.parametrize("name", LESSONS)
def test_lesson_runs_and_fails_only_at_its_checks(course, notebook, name):
    number, text, compared = name[:2], "", False
    for kind, source in cells_of(course, name):
        if kind == "code" and source.startswith("%check"):
            notebook.fails(source, "CheckFailed")
        elif kind == "code":
            cell = notebook.ok(source)
            assert not cell.stderr, source
            assert cell.has_picture or "time_ms(" not in source, source
            compared |= "time_ms(" in source
            text += cell.text
            if "goal reached" in source:  # a project's scoreboard: the goal must be within reach
                notebook.ok((TESTS / f"projects/{number}.cu").read_text())
                verdict = "goal reached" if HOLDS_CLAIMS else "goal reached|keep going"
                assert re.search(verdict, notebook.ok(source).text)
    facts = SAYS[number] + (SAYS_WITH_NVCC.get(number, []) if "nvcc" in found() else [])
    assert not [fact for fact in facts if not re.search(fact, text)], text
    assert not re.search("needs? a GPU", text)
    assert compared == (number in DRAWS_A_COMPARISON)
    if HOLDS_CLAIMS and number in CLAIMS:
        notebook.ok("\n".join(f"assert({claim});" for claim in CLAIMS[number]))
    if DEVICE == "sim" and number in LIMITS:
        limits = re.findall(r"It is limited by ([^,]+)", text)
        assert re.fullmatch("\n".join(LIMITS[number]), "\n".join(limits))
    if DEVICE == "sim" and number == "19":
        assert text.count("Spilled") == 1
    if DEVICE == "sim" and number == "17":
        whole, in_chunks, _ = map(float, re.findall(r"Of these ([\d.]+) µs", text))
        assert whole / 3 < in_chunks < whole * 0.7


@pytest.mark.sim_only
@pytest.mark.parametrize("number", WAITS)
def test_deleting_the_wait_is_a_race(course, notebook, number):
    (name,) = [name for name in LESSONS if name.startswith(number)]
    for kind, source in cells_of(course, name):
        if kind == "code" and WAITS[number] in source.splitlines():
            notebook.fails(source.replace(WAITS[number], ""), "DataRace")
            notebook.ok(source)
            return
        if kind == "code":
            notebook.ok(source)
    pytest.fail("no cell has that wait")


@pytest.mark.parametrize("name", LESSONS)
def test_lesson_has_its_parts_in_order(name):
    source = (ROOT / f"lessons/{name}.cpp").read_text()
    assert re.search(r"learn.*\n// %%expect.*## Recap.*## Exercises", source, re.DOTALL)
    assert "**Predict**" in source
    # Markdown would make a list of a wrapped line that happens to start with "1." or "-".
    assert not re.findall(r"\n//(?: %%.*)?\n(?:// (?!\d+\. |- ).*\n)+// (?:1\.|[-+*]) .*", source)


def test_every_exercise_is_in_one_lesson():
    source = "".join(path.read_text() for path in ROOT.glob("lessons/*.cpp"))
    taken = re.findall(r"^// %exercise (\w+)$", source, re.MULTILINE)
    assert sorted(taken) == sorted(path.stem for path in ROOT.glob("exercises/*.exercise"))


def test_notebooks_are_valid_and_jupytext_reads_the_same_cells(course):
    jupytext, nbformat = pytest.importorskip("jupytext"), pytest.importorskip("nbformat")
    for name in ["index", *LESSONS]:
        nbformat.validate(nbformat.read(course / f"{name}.ipynb", as_version=4))
        cells = jupytext.read(ROOT / f"lessons/{name}.cpp", fmt="cpp:percent").cells
        theirs = [(c.cell_type, c.source) for c in cells if not c.source.startswith("%exercise")]
        assert words_of(cells_of(course, name)).startswith(words_of(theirs))


def test_index_lists_every_lesson_and_each_leads_to_the_next(course):
    index = (ROOT / "lessons/index.cpp").read_text()
    order = re.findall(r"^// (?:- )?\**\d+\.\** \[.*?\]\((.*?)\.ipynb\)", index, re.MULTILINE)
    assert sorted(order) == LESSONS
    assert [links(course, name)[-1] for name in order] == [*order[1:], "index"]
    assert {link for name in ["index", *order] for link in links(course, name)} == {"index", *order}


def test_site_has_the_outputs_and_needs_no_network(tmp_path):
    pytest.importorskip("nbconvert")
    command = [sys.executable, ROOT / "scripts/render_site.py", tmp_path, "index", LESSONS[2]]
    subprocess.run(command, check=True, timeout=PATIENCE)
    assert f'href="{LESSONS[2]}.html"' in (tmp_path / "index.html").read_text()
    page = (tmp_path / f"{LESSONS[2]}.html").read_text()
    assert "<title>A first kernel</title>" in page
    assert "0 of 400 are wrong" in page
    assert not re.search(r'src="https?:', page)


def test_a_students_work_is_never_overwritten(course):
    lesson = course / f"{LESSONS[0]}.ipynb"
    lesson.write_text("mine")
    (course / "index.ipynb").unlink()
    assert re.search(r"kept +\S+" + lesson.name, warpbook("lessons", course).stdout)
    assert lesson.read_text() == "mine"
    assert (course / "index.ipynb").exists()


def test_a_file_in_the_folders_place_is_named(tmp_path):
    (tmp_path / "taken").touch()
    done = warpbook("lessons", tmp_path / "taken")
    assert done.returncode == 1
    assert re.search("taken.*Not a directory", done.stderr)
