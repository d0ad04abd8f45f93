"""Lab 10's patients have the faults that their exercises ask for, and its answers can be graded."""

import math

import pytest
import torch
import torch.nn.functional as F
from handed_in import filled_in, grades, write_folder

from attnbook import AttnbookError
from attnbook.course.answers import reference_source
from attnbook.course.exercises.lab10 import SIGNS
from attnbook.course.patients import FAULTS, patient

LAB, VOCAB = "10-from-scratch", 30


def signs_in(model):
    """Each experiment that `SIGNS` tells the learner to try."""
    source, lengths = torch.tensor([[5, 6, 7, 8, 3]]), torch.tensor([5])
    target = torch.tensor([[2, 9, 10, 11]])
    logits = model(source, lengths, target)

    def same(other, part=slice(None)):
        return torch.allclose(other, logits[:, part], atol=1e-4)

    loss = F.cross_entropy(logits[0], torch.tensor([9, 10, 11, 3]))
    gradients = torch.autograd.grad(loss, list(model.parameters()), allow_unused=True)
    memory, state = model.encode(source, lengths)
    _, state, weights = model.advance(target[:, :1], memory, state, True)
    continued = model.project(model.advance(target[:, 1:], memory, state)[0])
    other_ending = model(source, lengths, torch.tensor([[2, 9, 10, 12]]))
    return {
        "large logits": loss > math.log(VOCAB) + 2,
        "cut gradient": any(gradient is None for gradient in gradients),
        "future leaks": not same(other_ending[:, :-1], slice(-1)),
        "stepwise": not same(continued, slice(1, None)),
        "padding": not same(model(F.pad(source, (0, 3)), lengths, target)),
        "source ignored": same(model(torch.tensor([[5, 6, 20, 8, 3]]), lengths, target)),
        "no source positions": same(model(torch.tensor([[6, 5, 7, 8, 3]]), lengths, target)),
        "softmax axis": not torch.allclose(weights.sum(-1), torch.ones(1, 1)),
    }


@pytest.mark.parametrize("name", FAULTS)
def test_a_patient_shows_its_own_fault_and_no_other(name):
    signs = signs_in(patient(name, VOCAB))
    assert set(signs) == set(SIGNS)
    assert {fault for fault, shows in signs.items() if shows} == {FAULTS[name]} - {None}


def test_nothing_but_behaviour_tells_the_patients_apart():
    before = torch.get_rng_state()
    healthy, *others = (patient(name, VOCAB) for name in FAULTS)
    assert torch.equal(torch.get_rng_state(), before)
    for other in others:
        assert repr(other) == repr(healthy)
        assert all(map(torch.equal, other.parameters(), healthy.parameters()))


def test_an_unknown_patient_is_refused():
    with pytest.raises(AttnbookError, match="healthy"):
        patient("D", VOCAB)


def test_the_labs_table_lists_every_answer_once_in_an_order_that_tells_nothing():
    (table,) = (
        text
        for cell in filled_in(LAB)["cells"]
        if "| Answer |" in (text := "".join(cell["source"]))
    )
    rows = [line for line in table.splitlines() if line.startswith('| `"')]
    assert [row.split('"')[1] for row in rows] == sorted(SIGNS)


@pytest.mark.slow
def test_answers_with_helpers_in_cells_of_their_own_are_graded(tmp_path):
    loss = reference_source(LAB, "loss").replace("ignore_index=0", "ignore_index=vocabulary.pad_id")
    assert "pad_id" in loss
    notebook = filled_in(LAB, {"loss": loss})
    (cell,) = (c for c in notebook["cells"] if "# exercise: transformer" in "".join(c["source"]))
    cell["source"], *helpers = cell["source"].split("\n\n\n")
    place = notebook["cells"].index(cell)
    notebook["cells"][place:place] = [cell | {"source": helper} for helper in helpers]
    assert len(helpers) >= 3
    row = grades(write_folder(tmp_path / "class", {"a.ipynb": notebook}))["a"]
    assert row["total"] == "8", row
