"""Write labs/, the reference parts and each solution's first cell. `make labs` runs this."""

import argparse
import copy
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import lab_files
from lab_files import SOLUTION_ONLY, Notebook, exercise_id, source_of, tags_of
from repository import read_repository
from setup_cell import with_setup_cell

from attnbook.course import answers
from attnbook.errors import AttnbookError, require

ANSWERS = Path("src/attnbook/course/answers")
ANSWERS_HEADER = """\
# Written by `make labs` from solutions/{name}.ipynb. Edit that notebook, not this file.
# ruff: noqa
# mypy: ignore-errors
# fmt: off
"""
MARKER = re.compile(r"^ *### (BEGIN|END) SOLUTION *(?:\n|\Z)", re.MULTILINE)
SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION *\n.*?^ *### END SOLUTION *$", re.M | re.S)
CHAPTER_LINK = re.compile(r"\[([^\]]+)\]\(\.\./chapters/[^)]+\)")


def without_solutions(source: str) -> str:
    markers = MARKER.findall(source)
    require(
        markers == ["BEGIN", "END"] * (len(markers) // 2)
        and len(markers) == len(re.findall(r"(?i)#\s*(?:begin|end)\s+solution", source)),
        f"the solution markers do not pair up in the cell that starts {source[:40]!r}",
    )
    return SOLUTION.sub(r"\1# YOUR CODE HERE\n\1raise NotImplementedError", source)


def fingerprint(notebook: Notebook) -> str:
    """Changes when a cell's text does, but not when the notebook is only run and saved."""
    sources = [text for cell in notebook["cells"] if (text := source_of(cell).strip())]
    return hashlib.sha256(json.dumps(sources).encode("utf-8")).hexdigest()[:16]


def is_untouched(lab: Notebook) -> bool:
    return lab.get("metadata", {}).get("attnbook", {}).get("fingerprint") == fingerprint(lab)


def without_chapter_links(notebook: Notebook) -> Notebook:
    """A copy to be downloaded or uploaded alone, in which a link to a chapter would be dead."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook["cells"]:
        if cell["cell_type"] != "code":
            cell["source"] = CHAPTER_LINK.sub(r"\1", source_of(cell)).splitlines(keepends=True)
    return notebook


def make_lab(solution: Notebook, name: str) -> Notebook:
    lab = without_chapter_links(solution)
    lab["cells"] = [cell for cell in lab["cells"] if SOLUTION_ONLY not in tags_of(cell)]
    for cell in lab["cells"]:
        if cell["cell_type"] == "code":
            stub = without_solutions(source_of(cell))
            require(
                (stub != source_of(cell)) == (exercise_id(cell) is not None),
                "a cell needs both `# exercise: ID` and solution markers, or neither; see the "
                f"one that starts {stub[:40]!r}",
            )
            cell.update(source=stub.splitlines(keepends=True), outputs=[], execution_count=None)
    lab["metadata"]["attnbook"] = {"lab": name, "fingerprint": fingerprint(lab)}
    return lab


def make_answers(solution: Notebook, name: str) -> str:
    cells = [MARKER.sub("", source_of(cell)) for cell in solution["cells"] if exercise_id(cell)]
    return "\n\n".join([ANSWERS_HEADER.format(name=name), *(c.strip() + "\n" for c in cells)])


def solutions_and_labs(root: Path) -> Iterator[tuple[Path, Notebook, Notebook]]:
    """Each solution's path, the solution with today's set-up cell, and the lab made from that."""
    repository = read_repository(root)
    for path in sorted(root.glob("solutions/*.ipynb")):
        solution = with_setup_cell(lab_files.read(path), repository)
        yield path, solution, make_lab(solution, path.stem)


def generate(root: Path) -> list[Path]:
    """Write what can be written. Return the labs that were kept for the work in them."""
    require(any(root.glob("solutions/*.ipynb")), f"there are no notebooks in {root / 'solutions'}")
    kept = []
    for path, solution, lab in solutions_and_labs(root):
        if solution != lab_files.read(path):
            lab_files.write(path, solution)
        reference = root / ANSWERS / answers.file_name(path.stem)
        lab_files.write_text(reference, make_answers(solution, path.stem))
        target = root / "labs" / path.name
        if target.exists() and holds_work(target):
            kept.append(target)
        else:
            lab_files.write(target, lab)
    return kept


def holds_work(path: Path) -> bool:
    try:
        return not is_untouched(lab_files.read(path))
    except AttnbookError:
        return True  # a damaged file may still have answers in it


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(), help="holds solutions/")
    try:
        kept = generate(parser.parse_args(arguments).root)
    except (AttnbookError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for path in kept:
        print(f"kept {path}, which has been edited; move it away to get a new one", file=sys.stderr)
    return 1 if kept else 0


if __name__ == "__main__":
    sys.exit(main())
