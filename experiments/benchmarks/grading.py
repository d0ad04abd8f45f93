"""How long does `attnbook grade` take on a class? Run this on an otherwise idle machine.

The class is made from a solution. Of every twenty notebooks, sixteen are right, and one each is
blank, asks for a reference part, is cut short, or has an endless loop. Right answers take the
longest to check, since a check stops at the first mistake.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path

from generate_labs import MARKER, make_lab
from lab_files import exercise_id, source_of

from attnbook.course.exercises import LABS
from attnbook.grading import notebooks
from experiments.common.cli_runs import ATTNBOOK
from experiments.common.records import RESULTS, ROOT, Result, ResultFile

KINDS = ("right", "blank", "reference", "cut short", "endless loop", *["right"] * 15)


def hand_in(lab: str, kind: str) -> tuple[str, int]:
    """A notebook, with the solution's outputs for a realistic size, and what it should earn."""
    notebook = notebooks.read(ROOT / "solutions" / f"{lab}.ipynb")
    if kind == "blank":
        return json.dumps(make_lab(notebook, lab)), 0
    first = LABS[lab][0]
    endings = {
        "reference": f"\nlab.use_reference({first.id!r})",
        "endless loop": f"\ndef {first.name}(*arguments):\n    while True:\n        pass",
    }
    for cell in notebook["cells"]:
        cell["source"] = MARKER.sub("", source_of(cell))
        if exercise_id(cell) == first.id:
            cell["source"] += endings.get(kind, "")
    text = json.dumps(notebook)
    return (text[:-100], 0) if kind == "cut short" else (text, len(LABS[lab]) - (kind in endings))


def grade_class(lab: str, size: int) -> Result:
    kinds = [KINDS[number % len(KINDS)] for number in range(size)]
    with tempfile.TemporaryDirectory() as folder:
        source, out, expected = Path(folder, "class.zip"), Path(folder, "grades.csv"), {}
        with zipfile.ZipFile(source, "w", zipfile.ZIP_DEFLATED) as archive:
            for number, kind in enumerate(kinds, start=1):
                student = f"student-{number:03}"
                text, expected[student] = hand_in(lab, kind)
                archive.writestr(f"{student}_{number}_assignsubmission_file_/{lab}.ipynb", text)
        started = time.perf_counter()
        subprocess.run([*ATTNBOOK, "grade", str(source), "--out", str(out)], check=True)
        seconds = time.perf_counter() - started
        rows = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
        assert {row["student"]: int(row["total"]) for row in rows} == expected
    return {"lab": lab, "submissions": size, "kinds": Counter(kinds), "seconds": round(seconds, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lab", choices=LABS, default="02-bahdanau")
    parser.add_argument("--submissions", type=int, default=120)
    parser.add_argument("--results", type=Path, default=RESULTS, metavar="DIR")
    options = parser.parse_args()
    result = ResultFile("grading", options.results).run(
        f"{options.lab}, {options.submissions} submissions",
        lambda: grade_class(options.lab, options.submissions),
    )
    print(f"{result['submissions']} submissions of {result['lab']}: {result['seconds']} s")


if __name__ == "__main__":
    main()
