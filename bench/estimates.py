"""Holds the simulator's estimates against real cards' times.

estimates.py FOLDER CARD
    compares FOLDER's programs with its times.tsv
estimates.py FOLDER CARD --measure [FLAG...]
    on that very card, writes its column of times.tsv with nvcc
"""

import csv
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAM = Path(
    os.environ.get("WARPBOOK", Path(__file__).parent.parent / "build/warpbook")
).resolve()
CLEAR_GAP = 1.3  # two cases of a program make a pair when the card's times differ by this much

Times = dict[tuple[str, str], float]  # in ms, by program and case


def printed(source: Path, command: list[str | Path], **env: str) -> Times:
    done = subprocess.run(
        command,
        cwd=source.parent,
        env=os.environ | env,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(f"{source} failed: {done.stderr}")
    lines = (line.split("\t") for line in done.stdout.splitlines())
    return {(source.stem, case): float(ms) for case, ms in lines}


def read_table(folder: Path) -> dict[tuple[str, str], dict[str, str]]:
    path = folder / "times.tsv"
    rows = csv.DictReader(path.read_text().splitlines() if path.exists() else [], delimiter="\t")
    return {(row["program"], row["case"]): row for row in rows}


def measure(folder: Path, card: str, flags: list[str]) -> None:
    """Each time is the median of three runs, which each take the median of 21."""
    table, sources = read_table(folder), sorted(folder.glob("*.cu"))
    with tempfile.TemporaryDirectory() as scratch:
        nvcc = ["nvcc", "-O3", "-arch=native", "-DREPEATS=21", *flags]
        builds = [[*nvcc, str(source), "-o", f"{scratch}/{source.stem}"] for source in sources]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(subprocess.check_call, builds))
        for source in sources:
            runs = [printed(source, [f"{scratch}/{source.stem}"]) for _ in range(3)]
            for key in runs[0]:
                row = table.setdefault(key, {"program": key[0], "case": key[1]})
                row[card] = f"{statistics.median(run[key] for run in runs):.4f}"
    with (folder / "times.tsv").open("w") as file:
        writer = csv.DictWriter(
            file, list(next(iter(table.values()))), delimiter="\t", lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(table.values())


def compare(folder: Path, card: str) -> None:
    real = {key: float(row[card]) for key, row in read_table(folder).items()}
    ours: Times = {}
    for source in sorted(folder.glob("*.cu")):
        run: list[str | Path] = [PROGRAM, "run", source.name]
        ours |= printed(source, run, WARPBOOK_DEVICE="sim", WARPBOOK_SIM_CARD=card)
    for key, ms in real.items():
        print(f"{'.'.join(key):40} {ours[key]:8.4f} ms for {ms:8.4f}: {ours[key] / ms:.2f}")
    factors = [max(ours[key] / ms, ms / ours[key]) for key, ms in real.items()]
    in_order = [
        ours[slow] > ours[fast]
        for slow, fast in itertools.permutations(real, 2)
        if slow[0] == fast[0] and real[slow] >= CLEAR_GAP * real[fast]
    ]
    print(
        f"{folder.name}, {card}: median error {statistics.median(factors) - 1:.0%};",
        f"{sum(factor <= 2 for factor in factors)} of {len(factors)} within 2×,",
        f"worst {max(factors):.2f}×;",
        f"{sum(in_order)} of {len(in_order)} pairs in order",
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder, card]:
            compare(Path(folder).resolve(), card)
        case [folder, card, "--measure", *flags]:
            measure(Path(folder).resolve(), card, flags)
        case _:
            sys.exit(__doc__)
