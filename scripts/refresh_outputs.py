"""Run solutions and store their outputs: `python scripts/refresh_outputs.py NOTEBOOK...`."""

import argparse
import copy
import os
import sys
from collections.abc import Collection
from pathlib import Path

import lab_files
import nbformat
from lab_files import REAL_CORPUS, SLOW, tags_of
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from attnbook.errors import AttnbookError, require
from attnbook.figures.widgets import STAND_IN

WIDGET = "application/vnd.jupyter.widget-view+json"
CELL_SECONDS = 3600


def refresh(path: Path, keep: Collection[str] = ()) -> None:
    """The file changes only if no cell fails. Those with a tag in `keep` keep their outputs."""
    notebook = nbformat.v4.to_notebook(lab_files.read(path))
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    to_run = copy.copy(notebook)  # it shares its cells, which the client fills in
    to_run.cells = [cell for cell in code if set(keep).isdisjoint(tags_of(cell))]
    client = NotebookClient(
        to_run,
        timeout=CELL_SECONDS,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(path.parent)}},
    )
    # The conditions of conftest.py, under which nbval will compare these outputs.
    fixed = {"CUDA_VISIBLE_DEVICES": "-1", "TQDM_DISABLE": "1", "ATTNBOOK_REAL_DATA": "full"}
    dropped = ("MPLBACKEND", "ATTNBOOK_LAB_SETTING", "ATTNBOOK_PRECISION")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    try:
        client.execute(env=environment | fixed)
    except CellExecutionError as error:
        raise AttnbookError(f"{path} is unchanged, because a cell failed:\n{error}") from error

    for number, cell in enumerate(code, start=1):
        cell.execution_count = number if cell.execution_count else None
        cell.outputs = [out for out in cell.outputs if STAND_IN not in out.get("metadata", {})]
        for output in cell.outputs:
            require(
                output.get("name") != "stderr",
                f"{path} is unchanged, because code cell {number} warned: {output.get('text')}",
            )
            if "execution_count" in output:
                output.execution_count = number
            # A widget is dead without its kernel; the still picture beside it stays.
            output.get("data", {}).pop(WIDGET, None)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    lab_files.write_text(path, nbformat.writes(notebook) + "\n")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="+", type=Path)
    parser.add_argument(
        "--keep-real", action="store_true", help="skip the real-corpus cells and keep their outputs"
    )
    parser.add_argument("--keep-slow", action="store_true", help="do the same for the slow cells")
    options = parser.parse_args(arguments)
    keep = [REAL_CORPUS] * options.keep_real + [SLOW] * options.keep_slow
    try:
        for path in options.notebooks:
            refresh(path, keep)
    except AttnbookError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
