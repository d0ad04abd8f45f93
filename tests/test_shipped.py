"""The shipped translators. They are also the proof that folders of format 1 still open."""

import json
from pathlib import Path

import pytest

import attnbook
from attnbook.data import load_corpus
from attnbook.translator import SHIPPED, SHIPPED_NAMES

RESULTS = Path(__file__).parent.parent / "experiments" / "results"


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_they_translate_and_say_where_they_come_from(name):
    translator = attnbook.load(name)
    assert translator.translate(["She bought a red car."]) == ["Elle a acheté une voiture rouge."]
    assert translator.info["training"]["corpus"] == "tatoeba" and translator.info["command"]
    assert "tatoeba.org" in translator.info["credit"]


@pytest.mark.parametrize(
    "text, wanted",
    [
        ("Mr. Brown is my teacher.", "M. Brown"),
        ("The village has 347 inhabitants.", "347"),
        ("SHE BOUGHT A RED CAR", "voiture rouge"),
        ("i don’t know where he lives", "sais pas où il"),
    ],
)
def test_the_transformer_copies_and_reads_untidy_text(text, wanted):
    assert wanted in attnbook.load("transformer").translate([text])[0]


def test_they_stay_small():
    assert sum(file.stat().st_size for file in SHIPPED.glob("*/*")) < 20e6


@pytest.mark.corpus
@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_they_reach_their_published_scores(name):
    file = RESULTS / ("second_stage.json" if name == "transformer" else "shipped.json")
    runs = json.loads(file.read_text(encoding="utf-8"))
    published = runs.get(name, runs)["valid"]["sacrebleu"]
    scores = attnbook.load(name).evaluate(load_corpus("tatoeba").valid).scores
    assert scores.sacrebleu == pytest.approx(published, abs=0.1)
