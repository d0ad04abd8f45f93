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


def uploaded_wheel(folder):
    import re
    import sys

    print("Upload the wheel, attnbook-….whl. The course's site has it, on each lab's page.")
    for name, content in colab.files.upload().items():
        if name.startswith("attnbook-") and name.endswith(".whl"):
            wheel = folder / re.sub(r" ?\(\d+\)", "", name)  # pip refuses "… (1).whl"
            wheel.write_bytes(content)
            return wheel
    sys.exit("No attnbook-….whl was uploaded. Run this cell again, and choose that file.")


def install_attnbook(package):
    # pip is never asked to resolve dependencies. So it replaces none of Colab's packages, which
    # would need a restart, and cannot fail because they conflict with one another.
    import subprocess
    import sys
    import tempfile
    from importlib.metadata import distributions
    from pathlib import Path

    from packaging.requirements import Requirement

    def pip(command, *arguments):
        line = [sys.executable, "-m", "pip", command, "--no-deps", *arguments]
        done = subprocess.run(line, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"pip could not install attnbook:\n{done.stdout[-1000:]}{done.stderr}")

    def missing_for(wheel):
        (owner,) = distributions(path=[wheel])
        for need in map(Requirement, owner.requires or []):
            if need.marker and not need.marker.evaluate({"extra": ""}):
                continue
            found = next(distributions(name=need.name, path=[*sys.path, *wheels]), None)
            if found is None:
                yield str(need)
            elif not need.specifier.contains(found.version, prereleases=True):
                problem = f"{owner.name} asks for {need}, and this runtime has {found.version}."
                if owner.name == "attnbook":
                    sys.exit(f"{problem} Upgrade it with pip, restart, and run this cell again.")
                print(problem, "Going on with that.")

    wanted, wheels = [package or uploaded_wheel(Path(tempfile.mkdtemp()))], []
    print("Installing attnbook…")
    while wanted:  # ours, then what it lacks, then what those lack
        folder = tempfile.mkdtemp()
        pip("wheel", "--wheel-dir", folder, *wanted)
        fetched = [str(wheel) for wheel in Path(folder).glob("*.whl")]
        wheels += fetched
        wanted = [need for wheel in fetched for need in missing_for(wheel)]
    pip("install", *wheels)  # only now, so that a failure above leaves nothing half installed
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
