"""Run solutions and store their outputs: `python scripts/refresh_outputs.py NOTEBOOK...`."""

import argparse
import os
import sys
from pathlib import Path

import lab_files
import nbformat
from lab_files import REAL_CORPUS, tags_of
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from attnbook.errors import AttnbookError, require

WIDGET = "application/vnd.jupyter.widget-view+json"
CELL_SECONDS = 3600


def refresh(path: Path, real_data: bool = True) -> None:
    """The file changes only if every cell runs. Skipped cells keep the outputs that they had."""
    notebook = nbformat.v4.to_notebook(lab_files.read(path))
    client = NotebookClient(
        notebook,
        timeout=CELL_SECONDS,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(path.parent)}},
    )
    if not real_data:
        client.skip_cells_with_tag = REAL_CORPUS
    # The conditions of conftest.py, under which nbval will compare these outputs.
    fixed = {"CUDA_VISIBLE_DEVICES": "-1", "TQDM_DISABLE": "1", "ATTNBOOK_REAL_DATA": "full"}
    dropped = ("MPLBACKEND", "ATTNBOOK_LAB_SETTING", "ATTNBOOK_PRECISION")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    try:
        client.execute(env=environment | fixed)
    except CellExecutionError as error:
        raise AttnbookError(f"{path} is unchanged, because a cell failed:\n{error}") from error

    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for number, cell in enumerate(code, start=1):
        was_run = real_data or REAL_CORPUS not in tags_of(cell)
        cell.execution_count = number if was_run or cell.execution_count else None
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
    options = parser.parse_args(arguments)
    try:
        for path in options.notebooks:
            refresh(path, real_data=not options.keep_real)
    except AttnbookError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
