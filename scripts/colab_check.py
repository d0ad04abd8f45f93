"""Run solutions in an imitation of Colab: its Python and packages, outside the checkout.

Each notebook starts without attnbook, so its own first cell has to install it.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import lab_files
import nbformat
from handouts import build_wheel
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from refresh_outputs import CELL_SECONDS
from repository import Repository, read_repository
from setup_cell import with_setup_cell

from attnbook.course.modes import real_data_mode
from attnbook.errors import AttnbookError, require

ROOT = Path(__file__).resolve().parent.parent
REQUIREMENTS = ROOT / "scripts" / "colab-requirements.txt"
PYTHON_VERSION = "3.13"


def outside_variables() -> dict[str, str]:
    """The environment variables, less those that would let the checkout in."""
    kept = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "MPLBACKEND")}
    return kept | {"CUDA_VISIBLE_DEVICES": "-1", "PYTHONUTF8": "1"}


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, env=outside_variables(), encoding="utf-8").strip()


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def site_packages(python: str | Path) -> Path:
    return Path(output_of(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))


def installed(python: Path) -> set[str]:
    listing = ["-m", "pip", "list", "--format=freeze", "--disable-pip-version-check"]
    return set(output_of(python, *listing).split())


def unmet_requirements(python: Path) -> list[str]:
    """Those in the package's metadata, for a notebook may not import them all."""
    command = [str(python), "-m", "pip", "check"]
    report = subprocess.run(command, env=outside_variables(), capture_output=True, text=True)
    return [line for line in report.stdout.splitlines() if line.startswith("attnbook ")]


def prepare_colab(environment: Path, interpreter: str) -> Path:
    """Install Colab's packages, unless an earlier run did. Return the environment's Python."""
    python, stamp = python_in(environment), environment / "colab-requirements.txt"
    if python.exists() and stamp.exists() and stamp.read_bytes() == REQUIREMENTS.read_bytes():
        return python
    require(
        stamp.exists() or not any(environment.glob("*")),
        f"{environment} holds something else; give --environment a new folder",
    )
    try:
        version = output_of(interpreter, "-c", "import sys; print(*sys.version_info[:2], sep='.')")
    except (OSError, subprocess.CalledProcessError):
        version = None
    require(
        version == PYTHON_VERSION,
        f"Colab has Python {PYTHON_VERSION}, and {interpreter} is not that; name one with --python",
    )
    print(f"Installing Colab's packages, several GB, into {environment}", flush=True)
    environment.mkdir(parents=True, exist_ok=True)
    stamp.write_bytes(b"")  # ours, but unfinished
    output_of(interpreter, "-m", "venv", environment)
    output_of(python, "-m", "pip", "install", "--quiet", "--no-compile", "-r", REQUIREMENTS)
    shutil.copy(REQUIREMENTS, stamp)
    return python


def new_runtime(folder: Path, colab_python: Path) -> Path:
    """An empty environment that sees Colab's packages, so that installing leaves them as found."""
    output_of(colab_python, "-m", "venv", "--without-pip", folder)
    packages = site_packages(python_in(folder))
    (packages / "colab.pth").write_text(f"{site_packages(colab_python)}\n", encoding="utf-8")
    (packages / "google").mkdir()
    shutil.copy(ROOT / "scripts" / "colab_stand_in.py", packages / "google" / "colab.py")
    return python_in(folder)


def execute(notebook: nbformat.NotebookNode, python: Path, folder: Path, upload: str) -> None:
    kernel = {"argv": [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]}
    lab_files.write_text(folder / "kernels" / "colab" / "kernel.json", json.dumps(kernel))
    kernels = KernelSpecManager(kernel_dirs=[str(folder / "kernels")])
    manager = AsyncKernelManager(kernel_name="colab", kernel_spec_manager=kernels)
    client = NotebookClient(notebook, km=manager, timeout=CELL_SECONDS)
    if not real_data_mode():
        client.skip_cells_with_tag = lab_files.REAL_CORPUS
    variables = outside_variables() | {
        "COLAB_UPLOAD": upload,
        "PYDEVD_DISABLE_FILE_VALIDATION": "1",
    }
    client.execute(cwd=str(folder), env=variables, cleanup_kc=True)


def check(path: Path, colab_python: Path, origin: Repository | Path) -> str:
    """Run one notebook, which installs from `origin`, and say what it added to Colab."""
    repository, upload = (None, str(origin)) if isinstance(origin, Path) else (origin, "")
    notebook = nbformat.v4.to_notebook(with_setup_cell(lab_files.read(path), repository))
    with tempfile.TemporaryDirectory() as scratch:
        python = new_runtime(Path(scratch, "runtime"), colab_python)
        before = installed(python)
        try:
            execute(notebook, python, Path(scratch), upload)
        except (CellExecutionError, RuntimeError, TimeoutError) as error:
            raise AttnbookError(str(error)) from error
        after, unmet = installed(python), unmet_requirements(python)
    require(not unmet, " ".join(unmet))
    require(before <= after, f"it replaced Colab's {', '.join(sorted(before - after))}")
    return f"added {', '.join(sorted(after - before))}"


def run(options: argparse.Namespace) -> int:
    paths = options.notebooks or sorted(ROOT.glob("solutions/*.ipynb"))
    require(paths, f"there are no notebooks in {ROOT / 'solutions'}")
    for path in paths:
        lab_files.read(path)  # before minutes of installing
    repository = read_repository(ROOT) if options.published else None
    require(repository or not options.published, "--published needs repository.url in _config.yml")
    real_data = real_data_mode() or "skipped"
    python = prepare_colab(options.environment.resolve(), options.python)
    print(f"Imitating Colab with {python}. Real-corpus cells: {real_data}.", flush=True)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        origin = repository or build_wheel(ROOT, Path(scratch))
        for path in paths:
            try:
                print(f"✓ {path.name}: {check(path, python, origin)}", flush=True)
            except AttnbookError as error:
                failures += 1
                print(f"✗ {path.name}: {error}", flush=True)
    print(f"{len(paths) - failures} of {len(paths)} passed.")
    return 1 if failures else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="default: all of solutions/")
    parser.add_argument("--python", default=f"python{PYTHON_VERSION}", help="for the first run")
    parser.add_argument(
        "--environment",
        type=Path,
        default=Path.home() / ".cache" / "attnbook-colab",
        help="where Colab's packages are kept between runs (default: %(default)s)",
    )
    parser.add_argument(
        "--published", action="store_true", help="install from repository.url, not from a wheel"
    )
    try:
        sys.exit(run(parser.parse_args()))
    except (AttnbookError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
