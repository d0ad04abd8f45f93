"""Run a solution's cells in this process, on a GPU if there is one. It needs no Jupyter.

A cell that raises stops the run; stored outputs are not compared. The real-corpus cells follow
ATTNBOOK_REAL_DATA, as docs/labs.md describes.
"""

import argparse
import os
import sys
import types
from pathlib import Path

from lab_files import REAL_CORPUS, SLOW, code_cells

from attnbook.course.modes import real_data_mode
from attnbook.errors import AttnbookError, require


def run_solution(path: Path, slow: bool) -> None:
    left_out = ([] if slow else [SLOW]) + ([] if real_data_mode() else [REAL_CORPUS])
    cells = code_cells(path, without=left_out)
    require(cells, f"{path} has no code to run")
    # A module, as in a kernel, so that a class can be traced to where it was defined.
    notebook = sys.modules["notebook"] = types.ModuleType("notebook")
    for source in cells:
        first_line = source.partition("\n")[0]
        exec(compile(source, f"the cell that starts {first_line!r}", "exec"), vars(notebook))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebook", type=Path)
    parser.add_argument("--slow", action="store_true", help="run the offline training too")
    options = parser.parse_args()
    os.environ["MPLBACKEND"] = "agg"  # or each figure would wait for its window to close
    try:
        run_solution(options.notebook, options.slow)
    except AttnbookError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
