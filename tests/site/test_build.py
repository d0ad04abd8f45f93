"""The steps around Sphinx: the execution cache, and MathJax with and without npm."""

import hashlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from myst_nb.core.read import read_myst_markdown_notebook

ROOT = Path(__file__).parents[2]


@pytest.fixture
def build_book():
    spec = importlib.util.spec_from_file_location("build_book", ROOT / "scripts/build_book.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("changed", "survives"),
    [
        ("src/attnbook/models/bahdanau.py", False),
        ("src/attnbook/figures/assets/stepper.js", False),
        ("src/attnbook/shipped/bahdanau/model.safetensors", False),
        ("experiments/results/speed.json", False),
        ("requirements.txt", False),
        ("chapters/evidence.py", False),
        ("src/attnbook/__pycache__/cli.pyc", True),
        ("chapters/02-bahdanau.md", True),
    ],
)
def test_the_cache_goes_when_a_chapter_could_change(build_book, tmp_path, changed, survives):
    cached = tmp_path / "_build/.jupyter_cache/global.db"
    write(tmp_path / changed, "before")
    build_book.drop_stale_cache(tmp_path)
    write(cached, "outputs")
    write(tmp_path / changed, "after!")
    build_book.drop_stale_cache(tmp_path)
    assert cached.exists() == survives


def test_mathjax_is_fetched_once(build_book, tmp_path):
    downloads = [b"script"]
    build_book.download_mathjax = downloads.pop
    build_book.MATHJAX_SHA256 = hashlib.sha256(b"script").hexdigest()
    for _ in range(2):
        build_book.fetch_mathjax(tmp_path / "vendor/mathjax.js")
    assert (tmp_path / "vendor/mathjax.js").read_bytes() == b"script"


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for npm is a shell script")
@pytest.mark.parametrize(
    ("npm", "reason"),
    [
        (None, "npm is not installed"),
        ("exit 1", "exit status 1"),
        ("while :; do :; done", "timed out"),
        ("echo cut short > mathjax-3.2.2.tgz", "could not be opened"),
    ],
)
def test_the_build_goes_on_without_mathjax(build_book, tmp_path, monkeypatch, capsys, npm, reason):
    if npm:
        write(tmp_path / "npm", f"#!/bin/sh\n{npm}\n")
        (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    if reason == "timed out":
        build_book.NPM_TIMEOUT_SECONDS = 0.1
    target = tmp_path / "mathjax.js"
    write(target, "a damaged copy")
    build_book.fetch_mathjax(target)
    assert not target.exists()
    assert reason in capsys.readouterr().err


def test_mathjax_with_another_hash_is_not_used(build_book, tmp_path, capsys):
    build_book.download_mathjax = lambda: b"something else"
    build_book.fetch_mathjax(tmp_path / "mathjax.js")
    assert not (tmp_path / "mathjax.js").exists()
    assert "wrong hash" in capsys.readouterr().err


EXECUTED = sorted(ROOT.glob("chapters/*.md"))


@pytest.mark.parametrize("chapter", EXECUTED, ids=lambda path: path.stem)
@pytest.mark.parametrize("check", [["check"], ["format", "--diff"]], ids=["lint", "format"])
def test_code_in_chapters_passes_ruff(chapter, check):
    """Ruff does not read MyST cells, so it gets each chapter as a notebook."""
    notebook = read_myst_markdown_notebook(chapter.read_text(encoding="utf-8"))
    assert any(cell.cell_type == "code" for cell in notebook.cells)
    result = subprocess.run(
        [sys.executable, "-m", "ruff", *check, "--stdin-filename", f"{chapter.stem}.ipynb"],
        input=nbformat.writes(notebook),
        cwd=ROOT,
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stdout + result.stderr
