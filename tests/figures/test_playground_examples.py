"""What each example tells the reader to notice is true of the shipped models."""

import numpy as np
import pytest
from in_node import ask, changes
from live_examples import EXAMPLES
from live_models import shipped

from attnbook.translator import SHIPPED_NAMES


def favourite(trace, written):
    """The word with the most weight, in the mean of the heads, as the model writes a piece."""
    heads = [head for x in trace["layers"] if x["kind"] == "cross" for head in x["heads"]]
    weights = np.mean([head["weights"] for head in heads], axis=0)
    return trace["source"][weights[trace["target"].index(written), :-1].argmax()]


def words_change_places(text, model):
    (trace,) = ask(shipped(model), {"sentence": text})
    assert "red car" in text and "voiture rouge" in trace["text"]
    assert [favourite(trace, word) for word in ("voiture", "rouge")] == ["car", "red"]


def two_models(text, model):
    assert model == "both"
    for name in SHIPPED_NAMES:
        assert favourite(*ask(shipped(name), {"sentence": text}), "chat") == "cat"


def no_looking_ahead(text, view, head):
    (trace,) = ask(shipped("transformer"), {"sentence": text})
    maps = [h["weights"] for x in trace["layers"] if x["kind"] == "decoder" for h in x["heads"]]
    assert head.startswith("decoder") and np.tril(maps, -1).any() and not np.triu(maps, 1).any()


def lose_the_order(text, view, without):
    swapped = text.replace("dog", "?").replace("cat", "dog").replace("?", "cat")
    questions = [{"sentence": sentence} for sentence in (text, swapped)]
    questions += [{**question, "changes": changes(without=[without])} for question in questions]
    first, second, *broken = (trace["text"] for trace in ask(shipped("transformer"), *questions))
    assert first != second and broken[0] == broken[1]


def look_everywhere(text, model, view, uniform):
    question = {"sentence": text}
    whole, broken = ask(
        shipped(model), question, {**question, "changes": changes(uniform=[uniform])}
    )
    assert len(broken["text"].split()) <= len(whole["text"].split()) - 3


def tu_or_vous(text, view):
    (trace,) = ask(shipped("transformer"), {"sentence": text})
    ids = {choice["label"]: choice["id"] for choice in trace["choices"][0]}
    assert trace["target"][0] in ("Tu", "Vous")
    questions = [{"sentence": text, "picks": [ids[word]]} for word in ("Tu", "Vous")]
    verbs = [trace["target"][1] for trace in ask(shipped("transformer"), *questions)]
    assert verbs == ["es", "êtes"]


def too_hard(text, model):
    first, second = (ask(shipped(name), {"sentence": text})[0] for name in SHIPPED_NAMES)
    assert len(first["source"]) > 2 * len(text.split()) and first["text"] != second["text"]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.title)
def test_the_claim_holds(example):
    """An example with no function of its name above fails."""
    globals()[example.title.lower().replace(" ", "_").rstrip("?")](**example.settings)
