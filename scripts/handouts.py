"""The files that a learner takes away: the notebooks and the wheel."""

import copy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import lab_files
from generate_labs import MARKER, solutions_and_labs
from lab_files import SOLUTION_ONLY
from repository import read_repository

from attnbook.errors import require

NOT_SOURCE = shutil.ignore_patterns("__pycache__", "*.egg-info", ".*")
ANSWER_LABEL = "# The book's solution:"


def fresh_notebooks(root: Path) -> dict[str, lab_files.Notebook]:
    """What `make labs` would write, by path. labs/ itself may hold someone's answers."""
    fresh: dict[str, lab_files.Notebook] = {}
    for path, solution, lab in solutions_and_labs(root):
        fresh |= {f"solutions/{path.name}": solution, f"labs/{path.name}": lab}
    return fresh


def published_solution(solution: lab_files.Notebook) -> lab_files.Notebook:
    """A copy for readers: its title says what it is, and plain words show where answers start."""
    solution = copy.deepcopy(solution)
    # These hold our results to floors, which a reader who changes something should not meet.
    hidden = {SOLUTION_ONLY, "remove-cell"}
    solution["cells"] = [c for c in solution["cells"] if not hidden <= set(lab_files.tags_of(c))]
    for cell in solution["cells"]:
        if cell["cell_type"] == "code":
            source = lab_files.source_of(cell).replace("### BEGIN SOLUTION", ANSWER_LABEL)
            cell["source"] = MARKER.sub("", source).rstrip("\n").splitlines(keepends=True)
    title, _, rest = lab_files.source_of(solution["cells"][0]).partition("\n")
    solution["cells"][0]["source"] = f"{title} (solutions)\n{rest}".splitlines(keepends=True)
    return solution


def notebooks_with_another_address(root: Path) -> list[str]:
    """Those that were written before `repository` in _config.yml last changed."""
    repository = read_repository(root)
    if repository is None:
        return []
    paths = sorted([*root.glob("solutions/*.ipynb"), *root.glob("labs/*.ipynb")])
    wanted = f'{repository.requirement}\\"'.encode()  # as it ends in a notebook's JSON
    return [path.relative_to(root).as_posix() for path in paths if wanted not in path.read_bytes()]


def build_wheel(root: Path, folder: Path) -> Path:
    """From a copy, because setuptools leaves files behind, and packs them again the next time."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(root / "src", Path(scratch, "src"), ignore=NOT_SOURCE)
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(root / name, scratch)
        result = subprocess.run(
            [sys.executable, "-m", "build", "--wheel", "--no-isolation"],
            cwd=scratch,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        require(result.returncode == 0, f"the wheel did not build:\n{result.stdout[-2000:]}")
        folder.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(next(Path(scratch).glob("dist/*.whl")), folder))
