"""Every lab has a way in, made from its notebook, and a solution that cannot be taken for it."""

import ast
import re
from pathlib import Path

import lab_files
import nbformat
import pytest
from generate_labs import make_lab
from handouts import published_solution
from lab_outline import outline_of
from lab_pages import notebook_page, start_page

from attnbook import AttnbookError

ROOT = Path(__file__).parents[2]
NAMES = sorted(path.stem for path in ROOT.glob("solutions/*.ipynb"))
every_lab = pytest.mark.parametrize("name", NAMES)


def solution(name):
    return lab_files.read(ROOT / "solutions" / f"{name}.ipynb")


def opening_with(text):
    return {"cells": [{"cell_type": "markdown", "source": [text]}], "metadata": {}}


def test_pages_and_labs_pair_up():
    assert sorted(path.stem for path in ROOT.glob("start/*.md")) == NAMES


@every_lab
def test_the_front_page_and_a_chapter_lead_to_the_lab(name):
    assert f"(start/{name}.md)" in (ROOT / "index.md").read_text("utf-8")
    chapters = [path.read_text("utf-8") for path in ROOT.glob("chapters/*.md")]
    assert any(f"(../start/{name}.md)" in text for text in chapters)


@every_lab
def test_the_outline_misses_no_exercise(name):
    lab = make_lab(solution(name), name)
    outline = outline_of(lab, name)
    assert re.match(rf"Lab {int(name[:2])}\b", outline.title)
    assert outline.summary and outline.chapters
    assert len(outline.exercises) == len(list(filter(lab_files.exercise_id, lab["cells"])))


@every_lab
def test_a_published_solution_has_the_same_code_and_outputs_and_no_markers(name):
    source = solution(name)
    published = published_solution(source)
    nbformat.validate(published)
    assert "(solutions)" in published["cells"][0]["source"][0]
    floors = {"solution-only", "remove-cell"}
    shown = [cell for cell in source["cells"] if not floors <= set(lab_files.tags_of(cell))]
    assert "assert lab.complete" not in str(published)
    for before, after in zip(shown, published["cells"], strict=True):
        assert not re.search("(BEGIN|END) SOLUTION", lab_files.source_of(after))
        if before["cell_type"] == "code":
            old, new = (ast.dump(ast.parse(lab_files.source_of(c))) for c in (before, after))
            assert new == old and after["outputs"] == before["outputs"]


def test_an_outline_is_read_across_line_breaks():
    text = "# Lab 3. Go\n\nOne.\n\nTwo. Allow about\n1.5 hours. Chapters 2,\n8 and 9; chapter 11."
    outline = outline_of(opening_with(text), "03-go")
    assert outline == ("Lab 3. Go", "One.\n\nTwo.", "Allow about\n1.5 hours.", {2, 8, 9, 11}, [])


@pytest.mark.parametrize("text", ["# Lab 3\n\nNo time is given.", "No title. Allow an hour."])
def test_an_opening_that_cannot_make_a_page_is_named(text):
    with pytest.raises(AttnbookError, match="03-go must open with"):
        outline_of(opening_with(text), "03-go")


def test_a_missing_piece_of_a_page_is_named(tmp_path):
    with pytest.raises(AttnbookError, match="needs start/03-go.md"):
        notebook_page(tmp_path, "solutions", "03-go", "{}")
    with pytest.raises(AttnbookError, match="needs solutions/03-go.ipynb"):
        start_page(tmp_path, "03-go", "")
    lab_files.write(tmp_path / "_build/downloads/labs/03-go.ipynb", opening_with(""))
    with pytest.raises(AttnbookError, match="drawing: NAME"):
        start_page(tmp_path, "03-go", "Only a caption.")
