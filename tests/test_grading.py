"""The example assignment through nbgrader itself: the student version, then each answer's marks."""

import csv
import importlib.util
import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import PATIENCE, ROOT

pytestmark = [
    pytest.mark.sim_only,
    pytest.mark.skipif(not importlib.util.find_spec("nbgrader"), reason="needs nbgrader"),
]

NOTEBOOK = "block-sums/block-sums.ipynb"
PATH = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"  # nbgrader runs alembic

# Each student's change to the teacher's solution, their marks, and what each failing test says.
STEP = "if (t < half)\n            part[t] += part[t + half];"
ALONE = "for (int k = 0; k < n && !i; k++) sums[k / 64] = (k % 64 ? sums[k / 64] : 0) + x[k];"
STUDENTS = {
    "right": ("", "", 10, ""),
    "wrong": ("] += part", "] = part", 0, "but should be"),
    "racy": ("        __syncthreads();", "", 0, "DataRace"),
    "alone": ("part[t] = i < n ? x[i] : 0;", ALONE + " return;", 0, "by thread 0"),
    "no_tree": (STEP, "for (int k = half; !t && k < 2 * half; k++) *part += part[k];", 4, "shared"),
    "uncompilable": ("part[0];", "part[0]", 0, "not de"),
    "crashing": ("return (n + 63) / 64;", "return *(volatile int *)(size_t)n;", 0, "Crash"),
    "endless": ("half /= 2", "half = half / 2 + 1", 0, "time limit"),
}


def nbgrader(course, *words, **env):
    done = subprocess.run(
        [sys.executable, "-m", "nbgrader", *words],
        cwd=course,
        env={**os.environ, "PATH": PATH, **env},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stderr


def read(path):
    notebook = json.loads(path.read_text())
    return notebook, {cell["metadata"]["nbgrader"]["grade_id"]: cell for cell in notebook["cells"]}


def submit(course, student, answer):
    notebook, cells = read(course / "release" / NOTEBOOK)
    cells["answer"]["source"] = answer
    if student == "wrong":  # changing a test does not help
        cells["whole-blocks"]["source"] = ""
    path = course / "submitted" / student / NOTEBOOK
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(notebook))


def errors(course, student):
    _, cells = read(course / "autograded" / student / NOTEBOOK)
    outputs = cells["whole-blocks"]["outputs"] + cells["any-length"]["outputs"]
    return [output for output in outputs if output["output_type"] == "error"]


def test_only_the_right_answer_earns_marks(tmp_path):
    course = shutil.copytree(ROOT / "teaching/nbgrader", tmp_path / "course")
    nbgrader(course, "generate_assignment", "block-sums")
    released = (course / "release" / NOTEBOOK).read_text()
    assert released.count("YOUR CODE HERE") == 2
    assert "__syncthreads" not in released and "5000" not in released

    solution = "".join(read(course / "source" / NOTEBOOK)[1]["answer"]["source"])
    for student, (old, new, _, _) in STUDENTS.items():
        assert old in solution
        submit(course, student, solution.replace(old, new))
    # Only the answer that never ends has a short limit, so a slow machine costs nobody marks.
    nbgrader(course, "autograde", "block-sums", "--CourseDirectory.student_id_exclude=endless")
    nbgrader(course, "autograde", "block-sums", "--student=endless", WARPBOOK_CELL_SECONDS="1.5")
    nbgrader(course, "export")

    with open(course / "grades.csv") as grades:
        marks = {row["student_id"]: float(row["score"]) for row in csv.DictReader(grades)}
    for student, (_, _, earned, says) in STUDENTS.items():
        failures = errors(course, student)
        assert marks[student] == earned, failures
        assert all(says in error["evalue"] + "".join(error["traceback"]) for error in failures), (
            student
        )
