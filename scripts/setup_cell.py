"""The first code cell of every solution and lab, which `make labs` writes into them.

It runs before the package is installed, so it holds the installation and no more; the rest is in
`attnbook.course.colab`. Off Colab it prints nothing, so a change here needs no new stored outputs.
"""

import copy
import json
from string import Template

from lab_files import Cell, Notebook, tags_of
from repository import Repository

SETUP = "setup"  # the cell's tag and ID
SOURCE = Template(r"""# @title Set up: on Colab, run this cell first. Elsewhere it does nothing.
import importlib.util

KEEP_CHECKPOINTS_ON_DRIVE = False  # @param {type:"boolean"}
PACKAGE = $package


def install_attnbook(package):
    import re
    import subprocess
    import sys
    import tempfile
    from pathlib import Path

    folder = Path(tempfile.mkdtemp())
    if not package:
        print("Upload the wheel, attnbook-….whl. The course's site has it, on each lab's page.")
        for name, content in colab.files.upload().items():
            if name.startswith("attnbook-") and name.endswith(".whl"):
                package = folder / re.sub(r" ?\(\d+\)", "", name)  # pip refuses "… (1).whl"
                package.write_bytes(content)
    if not package:
        sys.exit("No attnbook-….whl was uploaded. Run this cell again, and choose that file.")
    # Holding every package at its version means that none is replaced, so nothing must restart.
    pip, pins = [sys.executable, "-m", "pip"], folder / "pins.txt"
    pins.write_bytes(subprocess.check_output([*pip, "list", "--format=freeze"]))
    print("Installing attnbook…")
    done = subprocess.run([*pip, "install", "-c", pins, package], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"pip could not install {package}:\n{done.stdout[-1000:]}{done.stderr}")
    importlib.invalidate_caches()


try:
    from google import colab
except ImportError:
    pass
else:
    if importlib.util.find_spec("attnbook") is None:
        install_attnbook(PACKAGE)
    importlib.import_module("attnbook.course.colab").start(KEEP_CHECKPOINTS_ON_DRIVE)""")


def with_setup_cell(notebook: Notebook, repository: Repository | None) -> Notebook:
    """A copy whose first code cell is the current set-up cell."""
    notebook = copy.deepcopy(notebook)
    old: Cell = next((cell for cell in notebook["cells"] if SETUP in tags_of(cell)), {})
    cells = [cell for cell in notebook["cells"] if SETUP not in tags_of(cell)]
    package = json.dumps(repository.requirement if repository else "", ensure_ascii=False)
    setup = {
        "cell_type": "code",
        "id": SETUP,
        # Colab shows the cell as a form, JupyterLab folds it, and the site leaves it out.
        "metadata": {
            "cellView": "form",
            "jupyter": {"source_hidden": True},
            "tags": [SETUP, "remove-cell"],
        },
        "source": SOURCE.substitute(package=package).splitlines(keepends=True),
        "execution_count": old.get("execution_count"),
        "outputs": [],
    }
    first_code = next((i for i, c in enumerate(cells) if c["cell_type"] == "code"), len(cells))
    notebook["cells"] = [*cells[:first_code], setup, *cells[first_code:]]
    return notebook
