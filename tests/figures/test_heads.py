import pytest
import torch
from torch.testing import assert_close

import attnbook
from attnbook.errors import AttnbookError
from attnbook.figures.heads import head_explorer, layer_maps

SENTENCE = "She bought a new bike."


@pytest.fixture(scope="module")
def translator():
    return attnbook.load("transformer", device="cpu")


def test_every_layer_has_labelled_rows_that_sum_to_one(translator):
    maps = layer_maps(translator, SENTENCE)
    config = translator.model.config
    assert len(maps) == config.num_encoder_layers + 2 * config.num_decoder_layers
    for name, (weights, keys, queries) in maps.items():
        assert weights.shape == (4, len(queries), len(keys))
        assert_close(weights.sum(-1), torch.ones(4, len(queries)))
        is_causal = not weights.triu(1).any()
        assert is_causal == (name.startswith("decoder") and name.endswith("self"))
        assert (queries[0] == "<s>") == name.startswith("decoder")


def test_cross_attention_is_what_the_model_reports(translator):
    maps = layer_maps(translator, SENTENCE)
    found = torch.stack([x.weights for name, x in maps.items() if name.endswith("cross")])
    assert_close(found, translator.attention(SENTENCE).weights)


def test_a_recurrent_model_is_refused():
    with pytest.raises(AttnbookError, match="Transformer"):
        head_explorer(attnbook.load("bahdanau", device="cpu"), SENTENCE)


def test_sixty_tokens_with_all_heads_stay_under_a_megabyte(translator, monkeypatch):
    text, maps = " ".join(["Tom has a red car ."] * 10), translator.attention_maps
    monkeypatch.setattr(translator, "attention_maps", lambda _: maps(text, text))
    assert len(translator.vocabulary.encode(text)) >= 60
    assert len(head_explorer(translator, text)._repr_html_().encode()) < 1_000_000
