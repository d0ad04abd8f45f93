"""Every attention of a model by name, and the notebook's figure of them."""

import json
import re
from pathlib import Path

import lab_files
import pytest
import tiny
import torch
from bs4 import BeautifulSoup
from torch import nn
from torch.testing import assert_close

import attnbook
from attnbook import AttnbookError, Translator
from attnbook.figures import TranslationFigure, plot_attention
from attnbook.models import Luong, LuongConfig

SENTENCE, TRANSLATION = "The cat sleeps.", "Le chat dort bien."


class WithPyTorchsLayer(tiny.OwnModel):
    """It does not ask its layer for weights, and so has none to return."""

    def __init__(self):
        super().__init__()
        self.look = nn.MultiheadAttention(12, num_heads=3, batch_first=True)

    def encode(self, source, lengths):
        return self.words(source), self.words(source[:, 0])

    def advance(self, tokens, memory, state, need_weights=False):
        features, state, _ = super().advance(tokens, None, state)
        return features + self.look(features, memory, memory, need_weights=False)[0], state, None


def translator_of(build):
    torch.manual_seed(0)
    return Translator(build(), tiny.vocabulary())


def learners_transformer():
    """The solution of lab 7, from the notebook's own imports and definitions."""
    names = {"__name__": "notebook"}
    for source in lab_files.code_cells(
        Path(__file__).parents[2] / "solutions/07-transformer.ipynb"
    ):
        if source.startswith("import") or re.search(r"(?m)^class ", source):
            exec(source, names)
    sizes = names["Sizes"](len(tiny.vocabulary()), width=12, heads=3, hidden=7, layers=2)
    return names["Transformer"](sizes)


def luong():
    return Luong(LuongConfig(vocab_size=len(tiny.vocabulary())))


def test_the_shipped_transformer_has_a_map_for_each_of_its_layers():
    translator = attnbook.load(device="cpu")
    config, maps = translator.model.config, translator.attention_maps(SENTENCE)
    decoder = range(1, config.num_decoder_layers + 1)
    assert list(maps) == [
        *(f"encoder {n + 1}, self" for n in range(config.num_encoder_layers)),
        *(f"decoder {n}, {kind}" for n in decoder for kind in ("self", "cross")),
    ]
    for weights, keys, queries in maps.values():
        assert_close(weights.sum(-1), torch.ones(config.num_heads, len(queries)))
        assert weights.shape[2] == len(keys)
    cross = torch.stack([maps[f"decoder {n}, cross"].weights for n in decoder])
    assert_close(cross, translator.attention(SENTENCE).weights)
    assert not any(module._forward_hooks for module in translator.model.modules())


def test_the_default_models_attention_plots_as_the_mean_of_its_heads():
    found = attnbook.load(device="cpu").attention(SENTENCE)
    drawn = torch.tensor(plot_attention(*found).images[0].get_array().tolist())
    assert_close(drawn, found.weights.mean(dim=(0, 1)))


def test_a_recurrent_model_has_one_map():
    translator = translator_of(luong)
    ((name, found),) = translator.attention_maps(SENTENCE, TRANSLATION).items()
    assert name == "decoder 1, cross"
    assert_close(found.weights[0], translator.attention(SENTENCE, TRANSLATION).weights)


def test_a_learners_transformer_has_all_three_attentions():
    translator = translator_of(learners_transformer)
    maps = translator.attention_maps(SENTENCE, TRANSLATION)
    assert {"encoder 1, self", "decoder 1, self", "decoder 1, cross"} <= set(maps)
    *_, last = maps.values()
    assert_close(last.weights.mean(0), translator.attention(SENTENCE, TRANSLATION).weights)


def test_pytorchs_own_layer_is_asked_for_each_heads_weights():
    maps = translator_of(WithPyTorchsLayer).attention_maps(SENTENCE, TRANSLATION)
    assert {name: len(found.weights) for name, found in maps.items()} == {"decoder 1, cross": 3}


def test_a_model_with_no_attention_has_no_maps():
    with pytest.raises(AttnbookError, match="OwnModel returns no attention"):
        translator_of(tiny.OwnModel).attention_maps(SENTENCE, TRANSLATION)


@pytest.mark.parametrize(
    ("build", "with_vectors"),
    [
        (luong, set()),
        (tiny.OwnModel, set()),
        (WithPyTorchsLayer, set()),
        (learners_transformer, {"encoder", "decoder", "cross"}),
        (lambda: tiny.transformer(positions="alibi"), {"cross"}),  # a bias is added to the others
    ],
)
def test_the_figure_records_any_model_and_leaves_it_training(build, with_vectors):
    translator = translator_of(build)
    short = "cat."  # an untrained model writes until it is stopped, and long output has no vectors
    page = BeautifulSoup(TranslationFigure(translator, short)._repr_html_(), "html.parser")
    recorded = json.loads(page.div["data-settings"])["recorded"]["model"]
    assert [recorded["trace"]["text"]] == translator.translate([short], beam_size=1)
    assert translator.translate([short], 3)[0] in [x["text"] for x in recorded["beam"]]
    assert {x["kind"] for x in recorded["trace"]["layers"] if "score" in x} == with_vectors
    assert translator.model.training and page.select(".still svg, .still .steps")


@pytest.mark.parametrize(("sentence", "view"), [(" ", "look"), (["Go."], "look"), ("Go.", "break")])
def test_the_figure_refuses_what_it_cannot_show(sentence, view):
    with pytest.raises(AttnbookError):
        TranslationFigure(translator_of(tiny.OwnModel), sentence, view)


def test_sixty_tokens_with_all_heads_stay_under_a_megabyte(monkeypatch):
    translator = attnbook.load(device="cpu")
    text = " ".join(["Tom has a red car ."] * 10)
    ids = translator.vocabulary.encode(text)
    assert len(ids) >= 60
    # Left to itself, the model would stop much sooner.
    monkeypatch.setattr("attnbook.figures.playground.recording.greedy_search", lambda *_: [ids])
    assert len(TranslationFigure(translator, text)._repr_html_().encode()) < 1_000_000
