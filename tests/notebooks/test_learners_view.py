"""What a learner meets in every lab: something to move, and no assertion."""

import ast
import re
from pathlib import Path

import generate_labs
import lab_files
import pytest
from lab_files import REAL_CORPUS, SLOW, SOLUTION_ONLY, source_of, tags_of

from attnbook.course.exercises import LABS
from attnbook.course.waiting import available

ROOT = Path(__file__).parents[2]
MOVABLE = "SliderFigure|AttentionStepper|AttentionExplorer|TranslationFigure"
every_lab = pytest.mark.parametrize("name", LABS)


def solution(name):
    return lab_files.read(ROOT / "solutions" / f"{name}.ipynb")


def code(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def learners_code(name):
    return code(generate_labs.make_lab(solution(name), name))


def asserts(source):
    return any(
        isinstance(node, ast.Assert) or getattr(node, "attr", "").startswith("assert_")
        for node in ast.walk(ast.parse(source))
    )


@every_lab
def test_there_is_something_to_move_with_no_download(name):
    shown = [
        "".join(output.get("data", {}).get("text/plain", ""))
        for cell in code(solution(name))
        if {REAL_CORPUS, SOLUTION_ONLY}.isdisjoint(tags_of(cell))
        for output in cell["outputs"]
    ]
    assert any(re.match(f"<({MOVABLE})", text) for text in shown)


@every_lab
def test_no_stored_output_is_a_dead_widget(name):
    for cell in code(solution(name)):
        for output in cell["outputs"]:
            assert not any("widget" in kind for kind in output.get("data", {})), source_of(cell)


@every_lab
def test_no_cell_of_the_learners_asserts(name):
    assert [source for source in map(source_of, learners_code(name)) if asserts(source)] == []


@every_lab
def test_a_floor_runs_whenever_the_cell_that_it_holds_does(name):
    cells = code(solution(name))
    for held, cell in zip(cells, cells[1:], strict=False):
        if asserts(source_of(cell)) and "lab.complete" not in source_of(cell):
            expected = {SOLUTION_ONLY, "remove-cell"} | {SLOW, REAL_CORPUS} & set(tags_of(held))
            assert set(tags_of(cell)) == expected, source_of(cell)


@pytest.mark.parametrize(("result", "made"), [(None, False), ({}, False), (0.0, True), ([1], True)])
def test_available_speaks_only_when_something_is_missing(result, made, capsys):
    assert available(result, "the trained model") is made
    assert ("needs the trained model" in capsys.readouterr().out) is not made


def follow(name, changes, up_to):
    """Do a lab with our answers and these changes to its text, as far as the cell with `up_to`."""
    names, unused = {"__name__": "notebook"}, set(changes)
    for cell in code(solution(name)):
        if SOLUTION_ONLY in tags_of(cell) or source_of(cell).startswith("lab.check"):
            continue
        source = source_of(cell)
        for old, new in changes.items():
            if old in source:
                source = source.replace(old, new)
                unused.discard(old)
        exec(source, names)
        if up_to in source:
            break
    assert not unused
    return names


@pytest.mark.slow
def test_the_changes_that_the_positions_lab_suggests_show_their_effect():
    changes = {
        "num_buckets=12, max_distance=20": "num_buckets=32, max_distance=128",
        "x.shape[2], device=x.device))": "x.shape[2]) / (1 if self.training else 4))",
        '("none", "sinusoids", "RoPE", "ALiBi", "T5")': '("RoPE", "T5")',
    }
    results = follow("06-positions", changes, up_to="results = {}")["results"]
    assert results["RoPE"][:21].mean() < 0.8, "interpolation should harm even the trained positions"
    assert results["T5"][:21].mean() > 0.9 > results["T5"][-24:].mean()


@pytest.mark.slow
def test_the_changes_that_the_transformer_lab_suggests_show_their_effect(capsys):
    changes = {"positions = 60, True": "positions = 20, False", "range(1, 501)": "range(1, 151)"}
    names = follow("07-transformer", changes, up_to="twins = ")
    assert "Skipped" not in capsys.readouterr().out
    first, second = names["translator"].translate(names["twins"])
    assert first == second != ""
