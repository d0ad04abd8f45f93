"""`attnbook lab`: a working copy that is made once, and JupyterLab on it."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest
from handed_in import filled_in, write_folder

from attnbook.cli import main
from attnbook.commands import lab

ONE, TWO = "01-seq2seq.ipynb", "02-bahdanau.ipynb"


@pytest.fixture
def course(tmp_path, monkeypatch):
    labs = {f"labs/{name}": filled_in(Path(name).stem, only=()) for name in (ONE, TWO)}
    folder = write_folder(tmp_path.resolve() / "Zoë's course (1)", labs)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def opened(monkeypatch):
    calls = []
    monkeypatch.setattr(lab, "start_jupyterlab", lambda *arguments: calls.append(arguments))
    return calls


@pytest.fixture
def pip_install(tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "__file__", str(tmp_path / "lib/site/attnbook/commands/lab.py"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("wanted", ["2", "02", "bahdanau", TWO, f"../labs/{TWO}"])
def test_the_copy_is_opened_from_any_folder_of_the_course(course, opened, monkeypatch, wanted):
    monkeypatch.chdir(course / "labs")
    assert main(["lab", wanted]) == 0
    assert opened == [(course / "my-labs", TWO, [])]
    assert (course / "my-labs" / ONE).read_bytes() == (course / "labs" / ONE).read_bytes()


def test_a_copy_is_never_overwritten(course, opened, capsys):
    older = filled_in("01-seq2seq") | {"metadata": {"attnbook": {"fingerprint": "older"}}}
    mine = write_folder(course / "my-labs", {ONE: older, TWO: b"half a notebook"})
    before = {path: path.read_bytes() for path in mine.iterdir()}
    assert main(["lab", "--copy-only"]) == 0 and not opened
    assert {path: path.read_bytes() for path in mine.iterdir()} == before
    (warning,) = capsys.readouterr().err.splitlines()
    assert ONE in warning and "has changed" in warning


def test_git_ignores_the_copy():
    ignored = (Path(__file__).parents[2] / ".gitignore").read_text(encoding="utf-8")
    assert f"/{lab.WORKING_COPY}/" in ignored.split()


def test_a_pip_install_says_what_to_do_and_then_works(pip_install, tmp_path, opened, capsys):
    assert main(["lab"]) == 1
    assert "download a lab" in capsys.readouterr().err and not (tmp_path / "my-labs").exists()
    write_folder(tmp_path, {f"Downloads/{ONE}": filled_in("01-seq2seq", only=())})
    assert main(["lab", f"Downloads/{ONE}"]) == main(["lab", "1"]) == main(["lab"]) == 0
    assert [notebook for _, notebook, _ in opened] == [ONE, ONE, ""]
    assert (tmp_path / "my-labs" / ONE).exists()


@pytest.mark.parametrize(("arguments", "words"), [([], "install jupyterlab"), (["7"], "no lab")])
def test_a_mistake_is_one_line(course, monkeypatch, capsys, arguments, words):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert main(["lab", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


@pytest.mark.skipif(os.name != "posix", reason="there, ending the command leaves JupyterLab on")
@pytest.mark.slow
def test_jupyterlab_serves_the_copy(course, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "RUNTIME")}
    flags = ["--no-browser", "--allow-root", f"--port={port}"]
    command = [sys.executable, "-m", "attnbook", "lab", "2", *flags]
    write_folder(course, {"my-labs/mine.txt": b""})
    with subprocess.Popen(command, env=os.environ | settings | {"JUPYTER_TOKEN": "test"}) as server:
        try:
            assert files_served(server, port) == {ONE, TWO, "mine.txt"}
        finally:
            server.kill()


def files_served(server, port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    address = f"http://127.0.0.1:{port}/api/contents?token=test"
    for _ in range(600):
        assert server.poll() is None
        with suppress(urllib.error.URLError), direct.open(address, timeout=60) as reply:
            return {file["name"] for file in json.load(reply)["content"]}
        time.sleep(0.2)
