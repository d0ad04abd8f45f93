"""The set-up script, run for real on a miniature project whose packages come from a folder."""

import inspect
import os
import platform
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent

needs_make = pytest.mark.skipif(
    os.name == "nt" or shutil.which("make") is None,  # GitHub's Windows runners have a make.exe
    reason="the Makefile needs make and a POSIX system",
)


def write_wheel(folder, name, version, requires=""):
    path = Path(folder, f"{name}-{version}-py3-none-any.whl")
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", f"VERSION = {version}")
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path.name


PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""

BUILD_BACKEND = f"""
import zipfile
from pathlib import Path

{inspect.getsource(write_wheel)}
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    return write_wheel(wheel_directory, "project", 1)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    wheels, root = tmp_path / "wheels", tmp_path / "Zoë's course (1)"
    wheels.mkdir()
    write_wheel(wheels, "pinned", 1)
    write_wheel(wheels, "pinned", 2)
    write_wheel(wheels, "fussy", 1, requires="Requires-Dist: pinned==0\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", wheels.as_uri())
    for inherited in ("MAKEFLAGS", "MAKELEVEL", "PYTHON", "VENV", "PYTHONPATH"):
        monkeypatch.delenv(inherited, raising=False)

    (root / "scripts").mkdir(parents=True)
    for name in ("Makefile", "scripts/bootstrap.py"):
        shutil.copy(ROOT / name, root / name)
    for name, text in {
        "requirements.txt": "pinned==1",
        "requirements-no-deps.txt": "fussy==1",
        "backend.py": BUILD_BACKEND,
        "pyproject.toml": PYPROJECT,
    }.items():
        (root / name).write_text(text, encoding="utf-8")
    return root


def make(root, *arguments):
    command = ["make", f"PYTHON={sys.executable}", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8")


def installed(root):
    code = "import pinned, fussy, project; print(pinned.VERSION)"
    return int(subprocess.check_output([root / ".venv/bin/python", "-c", code]))


@pytest.mark.slow
@needs_make
def test_the_life_of_a_venv(project, monkeypatch):
    requirements, stamp = project / "requirements.txt", project / ".venv/complete"

    first = make(project, "setup")
    assert first.returncode == 0, first.stderr
    assert installed(project) == 1
    # An editable install writes the folder's path to a file that Python reads as it starts.
    (packages,) = project.glob(".venv/lib/*/site-packages")
    (packages / "editable.pth").write_text(str(project), encoding="utf-8")
    with monkeypatch.context() as ascii_locale:
        ascii_locale.setenv("LC_ALL", "C")
        assert make(project, "setup").stdout == "", "a complete .venv needs no work"
    (project / ".venv/mine").touch()

    requirements.write_text("pinned==3", encoding="utf-8")
    failed = make(project, "setup")
    assert failed.returncode != 0
    assert "pip failed" in failed.stderr
    assert not stamp.exists()

    # The next run carries on, although the folder has moved and its Python has gone.
    requirements.write_text("pinned==2", encoding="utf-8")
    moved = project.rename(project.with_name("Zoë's course (2)"))
    (moved / ".venv/bin/python").unlink()
    (moved / ".venv/bin/python").symlink_to(moved / "gone")
    mended = make(moved, "setup")
    assert mended.returncode == 0, mended.stderr
    assert installed(moved) == 2
    assert (moved / ".venv/mine").exists()


@pytest.mark.parametrize(
    ("this", "existing", "flags", "message"),
    [
        ("3.10", None, [], "needs Python 3.11 to 3.13.* is 3.10.*PYTHON="),
        ("3.14", None, [], "needs Python 3.11 to 3.13.* is 3.14.*PYTHON="),
        ("3.12", "3.11", ["--this-python"], "made with Python 3.11"),
        ("3.12", "3.9", [], "made with Python 3.9"),
    ],
)
def test_a_wrong_python_is_refused_before_anything_is_written(
    project, monkeypatch, this, existing, flags, message
):
    main = runpy.run_path(str(project / "scripts/bootstrap.py"))["main"]
    main.__globals__.update(THIS_VERSION=this, venv_version=lambda: existing)
    monkeypatch.setattr(sys, "argv", ["bootstrap.py", *flags])
    with pytest.raises(SystemExit, match=message):
        main()
    assert not (project / ".venv").exists()


@pytest.mark.parametrize("existing", [None, "3.12"], ids=["new", "after a failed install"])
@pytest.mark.parametrize(
    ("processor", "release", "problem"),
    [
        ("x86_64", "15.1", "is for Intel"),
        ("arm64", "13.6.1", "macOS 13.6.1"),
        ("arm64", "14.0", ""),
    ],
)
def test_a_mac_without_pytorch_is_sent_to_colab(
    project, monkeypatch, existing, processor, release, problem
):
    steps, main = [], runpy.run_path(str(project / "scripts/bootstrap.py"))["main"]
    main.__globals__.update(
        venv_version=lambda: existing,
        create=lambda: steps.append("create"),
        install=lambda: steps.append("install"),
    )
    monkeypatch.setattr(sys, "argv", ["bootstrap.py"])
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: processor)
    monkeypatch.setattr(platform, "mac_ver", lambda: (release, ("", "", ""), processor))
    (project / ".venv").mkdir()
    if problem:
        with pytest.raises(SystemExit, match=f"Apple silicon and macOS 14.*{problem}.*Colab"):
            main()
    else:
        main()
    assert steps[-1:] == ([] if problem else ["install"])


def test_an_old_python_may_start_a_good_venv(project, monkeypatch):
    """After `make setup PYTHON=python3.12`, a plain `make book` must work."""
    main = runpy.run_path(str(project / "scripts/bootstrap.py"))["main"]
    main.__globals__.update(THIS_VERSION="3.9", venv_version=lambda: "3.12", install=lambda: None)
    monkeypatch.setattr(sys, "argv", ["bootstrap.py"])
    (project / ".venv").mkdir()
    main()
    assert (project / ".venv/complete").exists()


@needs_make
def test_venv_none_runs_the_sources_and_installs_nothing(project):
    (project / "experiments/benchmarks").mkdir(parents=True)
    (project / "experiments/benchmarks/gpu_check.py").write_text(
        "import from_src", encoding="utf-8"
    )
    (project / "src").mkdir()
    (project / "src/from_src.py").write_text("print('found')", encoding="utf-8")
    assert make(project, "gpu-check", "VENV=none").stdout.splitlines()[-1] == "found"
    assert not (project / ".venv").exists()


@needs_make
def test_help_is_the_default_and_lists_every_target(project):
    listed = [line.split()[1] for line in make(project).stdout.splitlines()[:-1]]
    lines = (ROOT / "Makefile").read_text(encoding="utf-8").splitlines()
    targets = next(line for line in lines if line.startswith(".PHONY")).split()[1:]
    assert {"help", *listed} == set(targets)


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
def test_the_pins_satisfy_the_package(python):
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    environment = {"python_version": python, "python_full_version": f"{python}.9"}
    pins = {}
    for pin in (Requirement(line) for line in lines if not line.startswith("#")):
        (specifier,) = pin.specifier
        assert specifier.operator == "==" and "+" not in specifier.version, pin
        if pin.marker is None or pin.marker.evaluate(environment):
            pins[canonicalize_name(pin.name)] = specifier.version

    package = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    wanted = package["project"]["dependencies"] + package["build-system"]["requires"]
    for requirement in map(Requirement, wanted):
        version = pins.get(canonicalize_name(requirement.name))
        assert version and version in requirement.specifier, f"{requirement}: run scripts/pin.sh"
