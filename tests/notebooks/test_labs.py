"""What must hold for every solution, and for the lab that is made from it."""

import ast
import dataclasses
import re
from pathlib import Path

import generate_labs
import lab_files
import nbformat
import pytest
from lab_files import REAL_CORPUS, SLOW, SOLUTION_ONLY, exercise_id, source_of, tags_of

from attnbook.course import answers
from attnbook.course.exercises import LABS
from attnbook.data import pocket

ROOT = Path(__file__).parents[2]
every_lab = pytest.mark.parametrize("name", LABS)


def solution(name):
    return lab_files.read(ROOT / "solutions" / f"{name}.ipynb")


def fresh_lab(name):
    return generate_labs.make_lab(solution(name), name)


def code(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def for_the_learner(cells):
    return [cell for cell in cells if SOLUTION_ONLY not in tags_of(cell)]


def printed(cell):
    return "".join("".join(output.get("text", "")) for output in cell["outputs"])


def may_do_nothing(source):
    """Whether the cell's work stands behind a condition."""
    statements = ast.parse(source).body
    is_set_up = any(isinstance(node, ast.Import | ast.ImportFrom) for node in statements)
    return not is_set_up and any(
        isinstance(node, ast.If) or isinstance(getattr(node, "value", None), ast.IfExp)
        for node in statements
    )


def test_every_solution_has_checks():
    assert {path.stem for path in (ROOT / "solutions").glob("*.ipynb")} == set(LABS)


@every_lab
def test_every_exercise_has_its_text_its_answer_and_its_check(name):
    cells = solution(name)["cells"]
    places = {exercise_id(cell): i for i, cell in enumerate(cells) if exercise_id(cell)}
    assert list(places) == [exercise.id for exercise in LABS[name]]
    for number, (exercise, i) in enumerate(places.items(), start=1):
        layout = rf"### Exercise {number}: .*Difficulty \d of 3 · \d+ minutes.*<details>"
        assert re.search(layout, source_of(cells[i - 1]), re.DOTALL)
        assert source_of(cells[i + 1]) == f'lab.check("{exercise}")'
        assert printed(cells[i + 1]) == f"✓ Exercise {number} ({exercise}): passed.\n"


@every_lab
def test_outputs_are_stored(name):
    """nbval passes a cell that was never run."""
    for cell in for_the_learner(code(solution(name))):
        assert cell["execution_count"] is not None, source_of(cell)
        outside_functions = re.sub(r"(?m)^def .*(?:\n+ .*)*", "", source_of(cell))
        if re.search(r"print\(|fit\(|plt\.show|Explorer\(", outside_functions):
            waits_for_a_file = source_of(cell).startswith("own_file = None")
            assert cell["outputs"] or waits_for_a_file, source_of(cell)
        assert "Skipped" not in printed(cell)
        assert not re.search(r"/(home|root|tmp|work|Users)/|[A-Z]:\\", printed(cell))


@every_lab
def test_the_quick_tests_leave_out_only_what_training_decides(name):
    offline = [cell for cell in code(solution(name)) if REAL_CORPUS not in tags_of(cell)]
    slow = [cell for cell in code(solution(name)) if SLOW in tags_of(cell)]
    assert len(for_the_learner(slow)) <= len(for_the_learner(offline)) / 4
    for cell in slow:
        assert cell in offline, "a real-corpus cell has a switch of its own"
        assert not printed(cell) or re.search("[≈⇒]", printed(cell)), source_of(cell)
    for cell in code(solution(name)):
        if exercise_id(cell) or re.search(r"lab\.(check|summary|complete)", source_of(cell)):
            assert cell in offline and cell not in slow, source_of(cell)


@every_lab
def test_the_lab_chooses_its_setting_where_a_test_can_choose_another(name):
    assert not any("cuda.is_available" in source_of(cell) for cell in code(solution(name)))


@every_lab
def test_the_notebooks_are_valid_and_need_no_extension(name):
    for notebook in (solution(name), fresh_lab(name)):
        nbformat.validate(notebook)
        assert "widgets" not in notebook["metadata"]
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                compile(source_of(cell), name, "exec")  # no magics
            else:
                assert not re.search(r"```\{|:::|\{\w+\}`", source_of(cell)), "MyST only"


@every_lab
def test_the_lab_and_the_reference_parts_are_in_step(name):
    reference = ROOT / generate_labs.ANSWERS / answers.file_name(name)
    expected = generate_labs.make_answers(solution(name), name)
    assert reference.read_text(encoding="utf-8") == expected, "run `make labs`"

    path = ROOT / "labs" / f"{name}.ipynb"
    if generate_labs.holds_work(path):  # in any cell, and whatever an editor did to the metadata
        pytest.skip("a learner is filling in this lab; authors edit solutions/, not labs/")
    lab, fresh = lab_files.read(path), fresh_lab(name)
    assert lab["metadata"]["attnbook"] == fresh["metadata"]["attnbook"], "run `make labs`"
    assert [tags_of(cell) for cell in lab["cells"]] == [tags_of(cell) for cell in fresh["cells"]]


@pytest.mark.slow
@every_lab
def test_the_untouched_lab_runs_to_its_end_and_skips_nothing_silently(
    name, capsys, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)  # lab 11 trains its worked example, and keeps the runs
    names, output = {"__name__": "notebook"}, ""
    for cell in code(fresh_lab(name)):
        assert not cell["outputs"] and "SOLUTION" not in source_of(cell)
        exec(source_of(cell), names)
        if name == "11-project" and "recipe" in names:
            names["recipe"] = dataclasses.replace(names["recipe"], steps=2)
            names["pocket"] = dataclasses.replace(names["pocket"], valid=names["pocket"].valid[:2])
        said = capsys.readouterr().out
        assert said or "setup" in tags_of(cell) or not may_do_nothing(source_of(cell)), cell
        output += said
    assert len(re.findall(r"○ Exercise .*: not done yet", output)) == 2 * len(LABS[name])
    assert "✗" not in output and "✓" not in output and "Error" not in output
    assert not names["lab"].complete


@pytest.mark.slow
def test_a_learner_who_takes_every_reference_part_can_train(capsys):
    names = {"__name__": "notebook"}
    for cell in code(fresh_lab("02-bahdanau")):
        if not {REAL_CORPUS, SLOW} & set(tags_of(cell)):
            exec(source_of(cell), names)
        if exercise_id(cell):
            names["lab"].use_reference(exercise_id(cell))
    assert capsys.readouterr().out.count("using the reference") == 2 * 8

    corpus = dataclasses.replace(names["corpus"], valid=names["corpus"].valid[:4])
    recipe = dataclasses.replace(names["recipe"], steps=20, batch_tokens=200)
    run = names["fit"](names["Bahdanau"], names["sizes"], corpus, names["vocabulary"], recipe)
    assert type(run.translator.model) is names["Bahdanau"]
    assert run.losses[-1] < run.losses[0] - 0.5


@pytest.mark.slow
def test_the_transformer_lab_trains_on_a_file_of_the_learners(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ATTNBOOK_REAL_DATA", "short")
    path = tmp_path / "phrases.tsv"
    rows = [f"{pair.target}\t{pair.source}\n" for pair in pocket.generate(60, max_clauses=1)]
    path.write_text("".join(rows), encoding="utf-8")
    names = {"__name__": "notebook"}
    for cell in code(solution("07-transformer")):
        source = source_of(cell).replace("own_file = None", f"own_file = {str(path)!r}")
        if exercise_id(cell) or source.startswith(("import", "@dataclasses", "own_file")):
            exec(source.replace("batch_tokens=1000", "batch_tokens=200"), names)
    assert type(names["own_translator"].model) is names["Transformer"]
    assert names["own_explorer"].sentence.value == names["own"].valid[0].source
    assert "validation BLEU" in capsys.readouterr().out


@every_lab
def test_a_summary_after_a_restart_says_what_to_do(name, capsys):
    exec(source_of(code(fresh_lab(name))[-1]), {})
    assert "Run the cells from the top" in capsys.readouterr().out
