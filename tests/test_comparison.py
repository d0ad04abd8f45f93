import dataclasses

import pytest
import sacrebleu
import tiny
import torch

import attnbook
from attnbook import AttnbookError
from attnbook.attention import CustomAttention
from attnbook.comparison import Comparison, compare
from attnbook.comparison.results import student_factor
from attnbook.models import Transformer, plug_in
from attnbook.training import Recipe, train
from attnbook.training.updates import Updater

RECIPE = Recipe(steps=4, batch_tokens=200)


def baseline(vocab_size):
    with torch.random.fork_rng():
        config = tiny.transformer().config
    return Transformer(config)


def scaled(factor):
    class Scaled(CustomAttention):
        def score(self, queries, keys):
            return factor * super().score(queries, keys)

    return lambda vocab_size: plug_in(baseline(vocab_size), attention=Scaled)


def run(variants, recipe=RECIPE, **keywords):
    corpus = dataclasses.replace(tiny.corpus(), valid=tiny.corpus().valid[:3], test=None)
    return compare(variants, corpus, tiny.vocabulary(), recipe, **{"seeds": 2, **keywords})


@pytest.fixture(scope="module")
def comparison():
    return run({"baseline": baseline, "<b>sharp": scaled(2)})


@pytest.fixture
def updates(monkeypatch):
    """Every update of any run. Set `limit` to interrupt the one after that many."""
    step, seen = Updater.step, {"count": 0, "limit": None}

    def counted(*arguments):
        if seen["count"] == seen["limit"]:
            raise KeyboardInterrupt
        seen["count"] += 1
        step(*arguments)

    monkeypatch.setattr(Updater, "step", counted)
    return seen


def test_a_run_is_what_training_by_hand_gives(comparison):
    torch.manual_seed(1)
    model = baseline(None)
    train(model, tiny.corpus(), tiny.vocabulary(), dataclasses.replace(RECIPE, seed=1))
    first, second = comparison.runs["baseline"]
    assert tiny.same_weights(second.translator.model, model)
    assert not tiny.same_weights(first.translator.model, model)
    sources, references = zip(*tiny.corpus().valid[:3], strict=True)
    translations = attnbook.Translator(model, tiny.vocabulary()).translate(sources, beam_size=1)
    assert second.bleu == pytest.approx(sacrebleu.corpus_bleu(translations, [references]).score)


@pytest.mark.parametrize(("degrees", "factor"), [(1, 12.706), (4, 2.776), (18, 2.101), (120, 1.98)])
def test_students_factor_is_that_of_the_tables(degrees, factor):
    assert student_factor(degrees) == pytest.approx(factor, abs=1e-3)


def test_the_table_judges_each_gap_by_the_margin(comparison):
    def runs(*scores):
        model = comparison.runs["baseline"][0]
        return [dataclasses.replace(model, bleu=x, loss=x / 10) for x in scores]

    made = Comparison({"a": runs(10, 11, 12), "b": runs(11, 12, 13), "c": runs(20, 21, 22)})
    assert made.margin() == pytest.approx(2.447 * (2 / 3) ** 0.5, abs=1e-3)
    assert made.gap("c") == 10
    _, _, near, far, _ = str(made).split("\n")
    assert "+1.0 (unclear)" in near and "+10.0 (better)" in far and "+1.000 (worse)" in far
    single = Comparison({"a": runs(10), "b": runs(20)})
    assert "better" not in str(single) and "no margin" in str(single) and single.plot()
    with pytest.raises(AttnbookError, match="two or more"):
        single.margin()


def test_the_plot_shows_the_gap_at_its_step_and_names_stay_text(comparison):
    _, gaps = comparison.plot().axes
    step, gap = gaps.lines[1].get_xydata()[-1]
    assert step == 4 and gap == pytest.approx(comparison.gap("<b>sharp", "loss"), abs=1e-6)
    assert "&lt;b&gt;sharp" in comparison._repr_html_()


def test_it_goes_on_where_it_stopped(comparison, tmp_path, updates):
    variants = {"baseline": baseline, "<b>sharp": scaled(2)}
    updates["limit"] = 8
    with pytest.raises(KeyboardInterrupt):
        run(variants, out=tmp_path)
    updates["limit"] = None
    for _ in range(2):
        resumed = run(variants, out=tmp_path)
        assert str(resumed) == str(comparison) and updates["count"] == 16
    last = resumed.runs["<b>sharp"][1]
    assert tiny.same_weights(
        attnbook.load(last.folder, model=scaled(2)).model, last.translator.model
    )


def test_an_edited_variant_is_trained_afresh_and_the_old_run_is_kept(tmp_path, updates):
    def folder(factor, steps=4):
        recipe = dataclasses.replace(RECIPE, steps=steps)
        (only,) = run({"mine": scaled(factor)}, recipe, seeds=1, out=tmp_path).runs["mine"]
        return only.folder.name

    names = [folder(2), folder(2.2), folder(2, steps=5), folder(2)]
    assert names == ["seed-0", "seed-0.2", "seed-0.3", "seed-0"] and updates["count"] == 13


def test_it_leaves_the_random_state(tmp_path):
    before = torch.get_rng_state()
    run({"baseline": baseline}, seeds=1, out=tmp_path)
    assert torch.equal(torch.get_rng_state(), before)


def test_mistakes_are_refused():
    model = tiny.transformer()
    for variants, keywords, words in [
        ({"a": model}, {}, "function from vocab_size"),
        ({"a": CustomAttention}, {}, "function from vocab_size"),
        ({"a": lambda: model}, {}, "function from vocab_size"),
        ({"a": lambda model: plug_in(model, attention=CustomAttention)}, {}, r"\(vocab_size\)"),
        ({"a": lambda _: None}, {}, "a, seed 0: its function must return"),
        ({"a": lambda _: tiny.transformer(vocab_size=9)}, {}, "and not 9"),
        ({"a": lambda _: model}, {}, "another run has trained"),
        ({}, {}, "give variants"),
        ({"a": baseline}, {"seeds": [1, 1]}, "only once"),
        ({"a": baseline}, {"recipe": Recipe(minutes=1)}, "equal steps"),
    ]:
        with pytest.raises(AttnbookError, match=words):
            run(variants, **keywords)
