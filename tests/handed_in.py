"""Labs as students hand them in, and the grades as an instructor reads them."""

import csv
import json
import zipfile
from pathlib import Path

import lab_files
from generate_labs import MARKER, make_lab

from attnbook.cli import main

SOLUTIONS = Path(__file__).parents[1] / "solutions"


def code(source):
    return {"cell_type": "code", "metadata": {}, "outputs": [], "source": source}


def filled_in(lab, answers=None, only=None, more=()):
    """Right answers to `only` (or to all), but for the sources in `answers`; then `more` cells."""
    solution = lab_files.read(SOLUTIONS / f"{lab}.ipynb")
    right = {
        id: MARKER.sub("", lab_files.source_of(cell))
        for cell in solution["cells"]
        if (id := lab_files.exercise_id(cell)) and (only is None or id in only)
    }
    notebook, sources = make_lab(solution, lab), right | (answers or {})
    for cell in notebook["cells"]:
        cell["source"] = sources.get(lab_files.exercise_id(cell), cell["source"])
    notebook["cells"] += map(code, more)
    return notebook


def as_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return path


def grades(source, *flags):
    out = source.parent / "grades.csv"
    assert main(["grade", str(source), "--out", str(out), "--jobs", "1", *flags]) == 0
    with out.open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}
