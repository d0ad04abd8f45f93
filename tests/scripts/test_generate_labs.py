import shutil
from pathlib import Path

import lab_files
import pytest
from generate_labs import main, make_lab, without_solutions

from attnbook import AttnbookError

SOLUTION = Path(__file__).parents[2] / "solutions" / "02-bahdanau.ipynb"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "solutions").mkdir()
    shutil.copy(SOLUTION, tmp_path / "solutions")
    assert main([str(tmp_path)]) == 0
    return tmp_path


def edit(path, change):
    notebook = lab_files.read(path)
    change(next(cell for cell in notebook["cells"] if lab_files.exercise_id(cell)))
    lab_files.write(path, notebook)


def test_a_solution_becomes_a_stub():
    source = "def f():\n    ### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION\nx = 2"
    stub = "def f():\n    # YOUR CODE HERE\n    raise NotImplementedError\nx = 2"
    assert without_solutions(source) == stub


@pytest.mark.parametrize(
    "source",
    [
        "### BEGIN SOLUTION\nx = 1",
        "### END SOLUTION\nx = 1\n### BEGIN SOLUTION",
        "# begin solution\nx = 1\n# end solution",
    ],
)
def test_a_faulty_marker_cannot_leak_an_answer(source):
    with pytest.raises(AttnbookError, match="markers"):
        without_solutions(source)


@pytest.mark.parametrize("damaged", [False, True])
def test_a_learners_work_is_never_overwritten(root, capsys, damaged):
    lab = root / "labs" / SOLUTION.name
    edit(lab, lambda cell: cell["source"].append("\n# my answer"))
    if damaged:
        lab.write_bytes(lab.read_bytes()[:-50])
    before = lab.read_bytes()
    assert main([str(root)]) == 1
    assert lab.read_bytes() == before
    assert f"kept {lab}" in capsys.readouterr().err


def test_a_lab_that_was_only_run_follows_its_solution(root):
    lab = root / "labs" / SOLUTION.name
    edit(lab, lambda cell: cell.update(execution_count=3))
    edit(root / "solutions" / SOLUTION.name, lambda cell: cell["source"].append("\n# new words"))
    assert main([str(root)]) == 0
    assert "# new words" in lab.read_text(encoding="utf-8")


def test_the_wrong_folder_is_one_line(tmp_path, capsys):
    assert main([str(tmp_path)]) == 1
    assert capsys.readouterr().err.startswith("error: there are no notebooks")


def test_code_cells_leaves_out_the_real_corpus():
    assert "multi30k" in SOLUTION.read_text(encoding="utf-8")
    assert not any("multi30k" in cell for cell in lab_files.code_cells(SOLUTION))


def test_a_lab_names_its_chapter_without_a_link():
    text = "See [chapter 2](../chapters/02-bahdanau.md#two) and [d2l](https://d2l.ai)."
    solution = {"cells": [{"cell_type": "markdown", "source": [text]}], "metadata": {}}
    (cell,) = make_lab(solution, "02-bahdanau")["cells"]
    assert lab_files.source_of(cell) == "See chapter 2 and [d2l](https://d2l.ai)."
