"""Each check against its stub, the solution, other right answers and planted wrong ones."""

import ast
import functools
from pathlib import Path

import lab_files
import pytest
import torch
from generate_labs import without_solutions
from planted import PLANTED

from attnbook.course.answers import reference_source
from attnbook.course.exercises import LABS
from attnbook.grading.worker import refuse_to_train

SOLUTIONS = Path(__file__).parents[2] / "solutions"
EXERCISES = {(lab, exercise.id): exercise for lab in LABS for exercise in LABS[lab]}
DEFINITIONS = (ast.ClassDef, ast.FunctionDef)
every_exercise = pytest.mark.parametrize(("lab", "name"), EXERCISES)


@functools.cache
def definitions(lab):
    """The solution's imports and definitions, up to its last answer."""
    return [
        compile(source, "<string>", "exec")
        for source in lab_files.code_cells(SOLUTIONS / f"{lab}.ipynb")
        if source.startswith("import")
        or all(isinstance(node, DEFINITIONS) for node in ast.parse(source).body)
    ]


@pytest.fixture
def namespace(lab):
    names = {"__name__": "notebook"}
    for code in definitions(lab):
        exec(code, names)
    return names


@functools.cache
def stub(lab, exercise_id):
    cells = lab_files.read(SOLUTIONS / f"{lab}.ipynb")["cells"]
    (cell,) = (cell for cell in cells if lab_files.exercise_id(cell) == exercise_id)
    return without_solutions(lab_files.source_of(cell))


def cases(table):
    """`make test` tries the first two of each exercise, and the full run all of them."""
    return [
        pytest.param(
            lab, name, case, id=f"{lab}-{name}-{number}", marks=[pytest.mark.slow] * (number > 1)
        )
        for lab, planted in PLANTED.items()
        for name, rows in getattr(planted, table).items()
        for number, case in enumerate(rows)
    ]


@every_exercise
def test_every_exercise_has_planted_answers(lab, name):
    assert len(PLANTED[lab].WRONG[name]) >= 2 and PLANTED[lab].RIGHT[name]


@pytest.mark.slow  # nbval has each solution pass on one seed
@every_exercise
def test_the_solution_passes_on_any_seed_and_leaves_the_random_state(lab, name, namespace):
    before = torch.get_rng_state()
    for seed in range(3):
        verdict = EXERCISES[lab, name].judge(namespace, seed)
        assert verdict.status == "passed", verdict.message
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("lab", "name"), [("10-from-scratch", "training-loop"), ("11-project", "my-idea")]
)
def test_a_check_of_learning_works_in_grading_which_refuses_backward(
    lab, name, namespace, monkeypatch
):
    monkeypatch.setattr(torch.autograd, "backward", refuse_to_train)
    verdict = EXERCISES[lab, name].judge(namespace)
    assert verdict.status == "passed", verdict.message


@every_exercise
def test_the_stub_is_not_done(lab, name, namespace):
    exec(stub(lab, name), namespace)
    assert EXERCISES[lab, name].judge(namespace).status == "not done"


@pytest.mark.parametrize(("lab", "name", "case"), cases("WRONG"))
def test_a_wrong_answer_gets_its_diagnosis(lab, name, case, namespace):
    right, wrong, diagnosis = case
    source = reference_source(lab, name)
    assert source.count(right) == 1
    exec(source.replace(right, wrong), namespace)
    verdict = EXERCISES[lab, name].judge(namespace)
    assert verdict.status == "wrong"
    assert diagnosis in verdict.message.split("\n")[0], verdict.message


def fill_in(lab, name, bodies):
    source = stub(lab, name)
    indent = " " * (8 if "class " in source else 4)
    for body in bodies:
        body = body.replace("\n" + " " * 12, "\n" + indent)
        source = source.replace("raise NotImplementedError", body, 1)
    return source


@pytest.mark.slow
@pytest.mark.parametrize(("lab", "name", "bodies"), cases("RIGHT"))
def test_another_right_answer_passes(lab, name, bodies, namespace):
    exec(fill_in(lab, name, bodies), namespace)
    verdict = EXERCISES[lab, name].judge(namespace)
    assert verdict.status == "passed", verdict.message


def building_on(lab, name):
    return [exercise for exercise in LABS[lab] if name in exercise.needs]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lab", "name", "bodies"), [case for case in cases("RIGHT") if building_on(*case.values[:2])]
)
def test_another_right_answer_passes_in_what_builds_on_it(lab, name, bodies, namespace):
    exec(fill_in(lab, name, bodies), namespace)
    for exercise in building_on(lab, name):
        verdict = exercise.judge(namespace)
        assert verdict.status == "passed", verdict.message
