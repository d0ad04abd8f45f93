"""What a learner sees."""

import pytest
import torch

from attnbook import AttnbookError, attention
from attnbook.course import Lab
from attnbook.course import lab as lab_module
from attnbook.data import Corpus, Pair


@pytest.fixture
def names():
    return {"torch": torch, "__name__": "notebook"}


@pytest.fixture
def lab(names, monkeypatch):
    monkeypatch.delenv("ATTNBOOK_REAL_DATA", raising=False)
    return Lab("02-bahdanau", names)


def test_a_failure_shows_expected_beside_actual(lab, names, capsys):
    names["masked_softmax"] = lambda scores, mask: scores.softmax(-1)
    lab.check("masked-softmax")
    headline, diagnosis, header, *rows = capsys.readouterr().out.splitlines()
    assert headline == "✗ Exercise 1 (masked-softmax): not right yet."
    assert "Likely mistake: padding gets weight" in diagnosis
    assert header.split() == ["expected", "yours"]
    table = [row.split()[2:] for row in rows if row.startswith("  weights[")]
    expected, yours = ([float(row[column]) for row in table] for column in (0, 1))
    assert sum(expected) == pytest.approx(1, abs=1e-3) == sum(yours)
    assert expected[-1] == 0 < yours[-1] and table[-1][2] == "←"


def test_a_crash_is_reported_with_the_learners_line(lab, names, capsys):
    def masked_softmax(scores, mask):
        return scores @ scores

    names["masked_softmax"] = masked_softmax
    lab.check("masked-softmax")
    output = capsys.readouterr().out
    assert "RuntimeError" in output and "at: return scores @ scores" in output
    assert "Inputs: scores [" in output


def test_an_earlier_mistake_is_not_blamed_on_a_later_answer(lab, names, capsys):
    lab.use_reference("soft-lookup")
    names["masked_softmax"] = lambda scores, mask: scores.softmax(0)
    lab.check("soft-lookup")
    assert "builds on exercise 1 (masked-softmax)" in capsys.readouterr().out
    assert not lab.ready("soft-lookup")


def test_a_reference_part_calls_the_learners_own_parts(lab, names):
    lab.use_reference("soft-lookup")
    names["masked_softmax"] = lambda scores, mask: torch.tensor([[0.0, 1.0]])
    context, _ = names["soft_lookup"](None, torch.tensor([[[3.0], [5.0]]]), None)
    assert context.item() == 5


def test_borrowed_answers_work_but_earn_nothing(lab, names, capsys):
    names["masked_softmax"] = attention.masked_softmax
    lab.use_reference("soft-lookup")
    assert lab.ready("masked-softmax", "soft-lookup")
    lab.summary()
    output = capsys.readouterr().out
    assert (
        "not your own" in output and "using the reference" in output and "0 of 8 passed" in output
    )


@pytest.mark.parametrize("method", ["check", "use_reference", "ready"])
@pytest.mark.parametrize("name", ["softmax", "masked_softmax", 1, attention.masked_softmax])
def test_a_wrong_exercise_name_gets_the_right_ones(lab, method, name, capsys):
    assert not getattr(lab, method)(name)
    output = capsys.readouterr().out
    assert 'Did you mean "masked-softmax"?' in output and '"scaled-dot"' in output


def test_a_wrong_lab_name_lists_the_right_ones():
    with pytest.raises(AttnbookError, match="02-bahdanau"):
        Lab("2", {})


def test_a_summary_after_a_restart_says_what_to_run(lab, capsys):
    lab.summary()
    assert "Run all the cells above" in " ".join(capsys.readouterr().out.split())


def test_with_no_network_a_learner_is_told_what_to_do_and_a_test_fails(lab, monkeypatch, capsys):
    def offline(name):
        raise AttnbookError("could not download it. Save it as FILE")

    monkeypatch.setattr(lab_module, "load_corpus", offline)
    assert lab.real_corpus("multi30k") is None
    assert "Save it as FILE. Then run this cell again." in capsys.readouterr().out
    monkeypatch.setenv("ATTNBOOK_REAL_DATA", "full")
    with pytest.raises(AttnbookError):
        lab.real_corpus("multi30k")


@pytest.mark.parametrize(
    ("mode", "steps", "valid"), [("", 900, 99), ("full", 900, 99), ("short", 20, 32)]
)
def test_only_a_short_run_is_cut(lab, monkeypatch, mode, steps, valid):
    pairs = [Pair("a", "b")] * 99
    corpus = Corpus(name="made up", train=pairs, valid=pairs)
    monkeypatch.setattr(lab_module, "load_corpus", lambda name: corpus)
    monkeypatch.setenv("ATTNBOOK_REAL_DATA", mode)
    assert (lab.steps(900), len(lab.real_corpus("multi30k").valid)) == (steps, valid)


def test_a_short_run_can_be_shorter_still(lab, monkeypatch):
    monkeypatch.setenv("ATTNBOOK_SHORT_STEPS", "2")
    assert lab.steps(900) == 900
    monkeypatch.setenv("ATTNBOOK_REAL_DATA", "short")
    assert lab.steps(900) == 2
    for mistake in ("0", "-1", "two"):
        monkeypatch.setenv("ATTNBOOK_SHORT_STEPS", mistake)
        with pytest.raises(AttnbookError, match="ATTNBOOK_SHORT_STEPS"):
            lab.steps(900)


@pytest.mark.parametrize(
    ("has_gpu", "asked", "setting"),
    [(False, "", "cpu"), (True, "", "gpu"), (False, "gpu", "gpu"), (True, "cpu", "cpu")],
)
def test_the_setting_follows_the_machine_unless_named(lab, monkeypatch, has_gpu, asked, setting):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    monkeypatch.setenv("ATTNBOOK_LAB_SETTING", asked)
    assert lab.setting == setting


def test_an_unknown_setting_lists_the_known_ones(lab, monkeypatch):
    monkeypatch.setenv("ATTNBOOK_LAB_SETTING", "cuda")
    with pytest.raises(AttnbookError, match="ATTNBOOK_LAB_SETTING.*gpu"):
        _ = lab.setting
