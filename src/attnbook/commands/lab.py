"""Open JupyterLab on a working copy of the labs, which nothing overwrites."""

import argparse
import importlib.util
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from attnbook.commands.allocator import VARIABLES
from attnbook.disk import make_folder, write_atomically
from attnbook.errors import AttnbookError, require

WORKING_COPY = "my-labs"
LAB_FILES = "[0-9][0-9]-*.ipynb"

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("lab", nargs="?", metavar="LAB", help="one to open: 2, 02-bahdanau, or a downloaded .ipynb")
    add("--dir", type=Path, help=f"the working copy (default: {WORKING_COPY}, beside labs/)")
    add("--copy-only", action="store_true", help="make the copy and stop, as for another editor")
    add("--port", type=int, help="passed to JupyterLab")
    for flag in ("--no-browser", "--allow-root"):
        add(flag, action="append_const", dest="flags", const=flag, help="passed to JupyterLab")


def lab_name(wanted: str, names: Sequence[str]) -> str:
    """The one of `names` that 2, 02, bahdanau or 02-bahdanau stands for."""
    for name in names:
        if wanted.zfill(2) in (name, *name.split("-", 1)):
            return name
    raise AttnbookError(f"there is no lab {wanted!r}; choose from {', '.join(names)}")


def find_course() -> Path | None:
    """The folder with labs/: here, above here, or where the package is installed from."""
    here = Path.cwd()
    folders = (here, *here.parents, Path(__file__).parent.parent.parent.parent)
    return next((folder for folder in folders if any(folder.glob(f"labs/{LAB_FILES}"))), None)


def origin(path: Path) -> object:
    """Which version of its lab a notebook started as, if it still says."""
    from attnbook.grading import notebooks

    try:
        return notebooks.read(path)["metadata"]["attnbook"]["fingerprint"]
    except (AttnbookError, KeyError, TypeError):
        return None


def copy_missing(labs: Sequence[Path], folder: Path) -> None:
    make_folder(folder)
    for lab in labs:
        copy = folder / lab.name
        if not os.path.lexists(copy):
            write_atomically(copy, lab.read_bytes())
        elif origin(copy) not in (None, origin(lab)):
            logger.warning("kept %s, though %s has changed; rename yours to get that", copy, lab)


def run(options: argparse.Namespace) -> None:
    course, wanted = find_course(), options.lab
    folder = options.dir or (course or Path()) / WORKING_COPY
    labs = sorted(course.glob(f"labs/{LAB_FILES}")) if course else []
    first = ""  # the notebook to open
    if wanted and wanted.lower().endswith(".ipynb") and Path(wanted).is_file():
        first = Path(wanted).name
        labs = [*(lab for lab in labs if lab.name != first), Path(wanted)]
    names = sorted({path.stem for path in (*labs, *folder.glob("*.ipynb"))})
    require(
        names,
        "found no labs, which pip does not install. Run this in the course's folder, or download "
        "a lab from the course's site and name it: attnbook lab 01-seq2seq.ipynb",
    )
    if wanted and not first:
        first = lab_name(wanted.removesuffix(".ipynb"), names) + ".ipynb"
    copy_missing(labs, folder)
    print(f"Your labs are in {folder.resolve()}", flush=True)
    if not options.copy_only:
        flags = [*(options.flags or []), *([f"--port={options.port}"] if options.port else [])]
        start_jupyterlab(folder.resolve(), first, flags)


def start_jupyterlab(folder: Path, notebook: str, flags: Sequence[str]) -> None:
    require(
        importlib.util.find_spec("jupyterlab"),
        f'JupyterLab is not installed. Run "{sys.executable}" -m pip install jupyterlab, and then '
        "this again",
    )
    command = [sys.executable, "-m", "jupyterlab", *flags, str(folder / notebook)]
    if notebook:  # or the address that JupyterLab prints would open only its launcher
        command.append(f"--LabApp.default_url=/lab/tree/{quote(notebook)}")
    for name, size in VARIABLES.items():  # for the kernels
        os.environ.setdefault(name, str(size))
    if os.name == "posix":
        os.execv(sys.executable, command)
    else:
        # Windows cannot hand its process over. JupyterLab must still be the one to get Ctrl-C.
        signal.signal(signal.SIGINT, lambda *_: None)
        require(subprocess.call(command) == 0, "JupyterLab failed; its reason is above")
