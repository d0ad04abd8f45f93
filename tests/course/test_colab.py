"""The labs' first cell, with real pip and git and a stand-in for `google.colab`."""

import os
import runpy
import shutil
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import generate_labs
import lab_files
import pytest
import tiny
import torch
from colab_check import installed, new_runtime, prepare_colab, unmet_requirements
from repository import Repository, read_repository
from setup_cell import with_setup_cell

from attnbook import AttnbookError
from attnbook.course import colab
from attnbook.training import Recipe, train

ROOT = Path(__file__).parents[2]
WHEEL = "attnbook-0.1.0-py3-none-any.whl"
TOOLS = ("pip", "packaging", "setuptools", "setuptools-*-info", "_distutils_hack", "distutils-*")


def cell(repository=None):
    return lab_files.source_of(with_setup_cell({"cells": []}, repository)["cells"][0])


def make_wheel(folder, name, version, *requires):
    """It holds only what the first cell calls. test_package.py installs the real wheel."""
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}/course/colab.py", "def start(drive): print('started', drive)")
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        metadata += "".join(f"Requires-Dist: {need}\n" for need in requires)
        wheel.writestr(f"{info}/METADATA", metadata)
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


class Runtime:
    """A Python with pip, its helpers and google.colab, and no attnbook, index or network."""

    def __init__(self, folder):
        self.folder, self.python = folder, new_runtime(folder / "runtime", Path(sys.executable))
        (shared,) = folder.glob("runtime/**/colab.pth")
        tools = Path(shared.read_text(encoding="utf-8").strip())
        shared.unlink()
        self.packages = shared.parent
        for pattern in TOOLS:
            for path in tools.glob(pattern):
                (shutil.copytree if path.is_dir() else shutil.copy)(
                    path, shared.with_name(path.name)
                )

    def has(self, *wheel):
        """Give it a package of its own, whatever that package asks for."""
        with zipfile.ZipFile(make_wheel(self.folder, *wheel)) as archive:
            archive.extractall(self.packages)

    def run(self, code, upload=""):
        variables = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PIP_"))}
        variables |= {
            "COLAB_UPLOAD": str(upload),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": self.folder.as_uri(),
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
            "PYTHONUTF8": "1",
        }
        (self.folder / "cell.py").write_text(code, encoding="utf-8")
        options = {
            "cwd": self.folder,
            "env": variables,
            "capture_output": True,
            "encoding": "utf-8",
        }
        return subprocess.run([self.python, "cell.py"], **options)


@pytest.fixture
def runtime(tmp_path):
    return Runtime(tmp_path)


def test_off_colab_the_cell_does_nothing(capsys, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", None)
    exec(cell(Repository("file:///nowhere", "main")), {})
    assert capsys.readouterr() == ("", "")


@pytest.mark.slow
def test_without_an_address_the_cell_asks_for_the_wheel_once(runtime, tmp_path):
    (tmp_path / "lab.ipynb").write_text("{}", encoding="utf-8")
    for mistake in ("", tmp_path / "lab.ipynb"):
        result = runtime.run(cell(), upload=mistake)
        assert result.returncode == 1 and result.stderr.count("\n") == 1
        assert "Run this cell again" in result.stderr

    second_download = tmp_path / WHEEL.replace(".whl", " (1).whl")
    make_wheel(tmp_path, "attnbook", "0.1.0").rename(second_download)
    result = runtime.run(cell(), upload=second_download)
    assert result.stdout.startswith("Upload the wheel"), result.stderr
    assert result.stdout.endswith("started False\n"), result.stderr
    assert runtime.run(cell().replace("DRIVE = False", "DRIVE = True")).stdout == "started True\n"


@pytest.mark.slow
def test_only_what_is_missing_is_installed_though_colabs_packages_conflict(runtime, tmp_path):
    runtime.has("big", "2", "driver==1", "left-out")
    runtime.has("driver", "2")
    for wheel in [
        ("big", "3"),
        ("driver", "1"),
        ("left_out", "1"),
        ("scorer", "1", "big", "Small.Helper<2", "driver>2"),
        ("scorer", "2"),
        ("small_helper", "1", "scorer"),
        ("small_helper", "2"),
    ]:
        make_wheel(tmp_path, *wheel)
    optional = ('absent; extra == "t5"', 'absent; python_version < "3"')
    ours = make_wheel(tmp_path, "attnbook", "1", "big>=2", "scorer<2", *optional)
    before = installed(runtime.python)
    result = runtime.run(cell(), upload=ours)
    assert result.stdout.endswith("started False\n"), result.stderr
    assert "scorer asks for driver>2, and this runtime has 2" in result.stdout
    assert installed(runtime.python) == before | {"attnbook==1", "scorer==1", "small_helper==1"}
    assert unmet_requirements(runtime.python) == []


@pytest.mark.slow
def test_the_cell_installs_nothing_unless_it_can_install_all(runtime, tmp_path):
    runtime.has("big", "2")
    make_wheel(tmp_path, "big", "999")
    before = installed(runtime.python)
    for need, words in {"big>=999": "this runtime has 2", "absent": "pip could not"}.items():
        result = runtime.run(cell(), upload=make_wheel(tmp_path, "attnbook", "1", need))
        assert result.returncode == 1 and need in result.stderr and words in result.stderr
    assert installed(runtime.python) == before

    runtime.has("attnbook", "1", "absent")
    assert "requires absent" in unmet_requirements(runtime.python)[0]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_with_an_address_the_cell_installs_the_pinned_ref(runtime, tmp_path):
    project = tmp_path / "project"
    lab_files.write_text(project / "pyproject.toml", '[project]\nname = "attnbook"\nversion = "1"')
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-C", project]
    subprocess.run([*git, "init", "-q"], check=True)
    for tag in ("2026.10", "later"):
        module = project / "src/attnbook/course/colab.py"
        lab_files.write_text(module, f"def start(drive): print('{tag}')")
        for command in (["add", "."], ["commit", "--no-gpg-sign", "-qm", tag], ["tag", tag]):
            subprocess.run([*git, *command], check=True)
    config = f"repository:\n  url: {project.as_uri()}\n  branch: 2026.10\n"
    lab_files.write_text(project / "_config.yml", config)
    result = runtime.run(cell(read_repository(project)))
    assert result.stdout == "Installing attnbook…\n2026.10\n", result.stderr


def test_make_labs_follows_the_address_and_keeps_the_outputs(tmp_path):
    name = "02-bahdanau.ipynb"
    original = lab_files.read(ROOT / "solutions" / name)
    lab_files.write(tmp_path / "solutions" / name, original)
    for url, package in [("https://example.org/a/", "git+https://example.org/a@main"), ("", "")]:
        lab_files.write_text(tmp_path / "_config.yml", f"repository:\n  url: {url}\n")
        assert generate_labs.main([str(tmp_path)]) == 0
        for folder in ("labs", "solutions"):
            cells = lab_files.read(tmp_path / folder / name)["cells"]
            first, *rest = (cell for cell in cells if cell["cell_type"] == "code")
            assert f'PACKAGE = "{package}"\n' in first["source"]
        assert rest == [c for c in original["cells"] if "outputs" in c and c["id"] != "setup"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("solutions/*.ipynb")), ids=lambda path: path.stem)
def test_every_solution_has_the_current_first_cell(path):
    solution = lab_files.read(path)
    assert solution == with_setup_cell(solution, read_repository(ROOT)), "run `make labs`"


@pytest.mark.parametrize(
    "settings",
    [
        "{url: 'git@github.com:OWNER/NAME.git'}",
        "{url: 'https://token@github.com/OWNER/NAME'}",
        "{url: 'https://github.com/OWNER/NAME/tree/main'}",
        "{url: [one, two]}",
        "{url: ",
        "https://github.com/OWNER/NAME",
    ],
)
def test_an_address_that_cannot_work_is_one_line(tmp_path, settings):
    lab_files.write_text(tmp_path / "_config.yml", f"repository: {settings}")
    with pytest.raises(AttnbookError, match=r"\A.*_config.yml.*\Z"):
        read_repository(tmp_path)


def test_a_project_in_a_folder_of_its_repository():
    repository = Repository("https://github.com/OWNER/NAME", "v1", "book")
    assert repository.requirement == "git+https://github.com/OWNER/NAME@v1#subdirectory=book"
    assert repository.colab_link("labs/a.ipynb").endswith("/OWNER/NAME/blob/v1/book/labs/a.ipynb")


@pytest.fixture
def drive(tmp_path, monkeypatch):
    stand_in = types.SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/colab_stand_in.py")))
    monkeypatch.setitem(sys.modules, "google.colab", stand_in)
    monkeypatch.setattr(colab, "DRIVE", tmp_path / "drive")
    monkeypatch.setenv(colab.FOLDER, "")
    return stand_in.drive


def test_the_device_is_reported_and_drive_is_offered(drive, capsys, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    colab.start(False)
    said = capsys.readouterr().out
    assert "Device: CPU" in said and "Change runtime type" in said and "ON_DRIVE" in said
    assert colab.checkpoints("07") == {} and not colab.DRIVE.exists()

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla T4")
    colab.start(False)
    said = capsys.readouterr().out
    assert "Device: GPU (Tesla T4)" in said and "Change runtime type" not in said


def test_a_refusal_to_mount_drive_does_not_stop_the_lab(drive, capsys, monkeypatch):
    def refuse(mountpoint):
        raise ValueError("mount failed")

    monkeypatch.setattr(drive, "mount", refuse)
    colab.start(True)
    assert "not mounted (mount failed)" in capsys.readouterr().out
    assert colab.checkpoints("07") == {}


def test_an_interrupted_run_goes_on_from_drive(drive, capsys):
    def run(*callbacks, **keep):
        model, recipe = tiny.OwnModel(), Recipe(steps=30, batch_tokens=200)
        train(model, tiny.corpus(), tiny.vocabulary(), recipe, callbacks=callbacks, **keep)

    def disconnect(report):
        if report.step > 10:
            raise ConnectionError

    colab.start(True)
    with pytest.raises(ConnectionError):
        run(disconnect, checkpoint_seconds=0, **colab.checkpoints("07"))
    assert "Resuming" not in capsys.readouterr().out
    assert list(colab.DRIVE.glob("MyDrive/attnbook/07-*/checkpoints/step-*"))
    steps = []
    run(lambda report: steps.append(report.step), **colab.checkpoints("07"))
    assert min(steps) > 10 and steps[-1] == 30 and "Resuming" in capsys.readouterr().out


def test_colab_check_refuses_another_python_and_a_used_folder(tmp_path):
    with pytest.raises(AttnbookError, match="--python"):
        prepare_colab(tmp_path / "new", str(tmp_path / "missing"))
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(AttnbookError, match="holds something else"):
        prepare_colab(tmp_path, sys.executable)
