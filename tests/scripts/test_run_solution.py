import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from run_solution import run_solution


def write(folder, cells):
    nbformat.write(new_notebook(cells=cells), folder / "small.ipynb")
    return folder / "small.ipynb"


@pytest.mark.parametrize(
    ("mode", "slow", "ran"),
    [("", False, "quick"), ("", True, "quick slow"), ("short", False, "quick real-corpus")],
)
def test_the_cells_that_are_asked_for_run(tmp_path, monkeypatch, capsys, mode, slow, ran):
    monkeypatch.setenv("ATTNBOOK_REAL_DATA", mode)
    tags = ("quick", "slow", "real-corpus")
    cells = [new_code_cell(f"say({tag!r})", metadata={"tags": [tag]}) for tag in tags]
    run_solution(write(tmp_path, [new_code_cell("say = print"), *cells]), slow)
    assert capsys.readouterr().out.split() == ran.split()


def test_a_cell_that_raises_stops_the_run(tmp_path, capsys):
    with pytest.raises(ZeroDivisionError):
        run_solution(write(tmp_path, [new_code_cell("1 / 0"), new_code_cell("print(1)")]), False)
    assert capsys.readouterr().out == ""
