"""Solutions and labs as files: reading and writing them, and what marks their cells."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from attnbook.disk import write_atomically
from attnbook.grading.notebooks import Notebook, read

REAL_CORPUS = "real-corpus"  # the tag of a cell that needs a download and minutes of training
SLOW = "slow"  # the tag of a cell that trains offline, or uses what was trained
SOLUTION_ONLY = "solution-only"  # the tag of a cell that is left out of the lab

Cell = dict[str, Any]


def write_text(path: Path, text: str) -> None:
    """All or nothing, so that an interruption cannot leave half a notebook."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode("utf-8"))


def write(path: Path, notebook: Notebook) -> None:
    write_text(path, json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n")


def source_of(cell: Cell) -> str:
    return "".join(cell["source"])


def tags_of(cell: Cell) -> list[str]:
    return cell.get("metadata", {}).get("tags", [])


def exercise_id(cell: Cell) -> str | None:
    """The ID in an answer cell's first line."""
    found = re.match(r"\s*# exercise: (\S+)", source_of(cell))
    return found[1] if found and cell["cell_type"] == "code" else None


def code_cells(
    path: str | os.PathLike[str], without: Collection[str] = (REAL_CORPUS,)
) -> list[str]:
    """The code of each cell that has none of these tags, in order, to `exec` in one namespace."""
    return [
        source_of(cell)
        for cell in read(path)["cells"]
        if cell["cell_type"] == "code" and set(without).isdisjoint(tags_of(cell))
    ]
