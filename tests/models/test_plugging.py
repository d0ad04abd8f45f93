"""An attention or a position scheme of one's own: it runs, trains, saves and reopens."""

import pytest
import tiny
import torch
from torch import nn
from torch.testing import assert_close

import attnbook
from attnbook import AttnbookError, Translator
from attnbook.attention import AttentionPositions, CustomAttention, MultiHeadAttention
from attnbook.data import make_batch
from attnbook.models import plug_in
from attnbook.models.transformer import POSITIONS
from attnbook.positions import AlibiPositions, SinusoidalPositions
from attnbook.training import Recipe, train


class Tempered(CustomAttention):
    def __init__(self, d_model, num_heads, positions):
        super().__init__(d_model, num_heads, positions)
        self.sharpness = nn.Parameter(torch.full((num_heads, 1, 1), 3.0))

    def score(self, queries, keys):
        return self.sharpness * super().score(queries, keys)


class Halved(AttentionPositions):
    def rotate(self, x, start):
        return x / 2


def shaken(**settings):
    model = tiny.transformer(**settings).eval()
    for weight in model.parameters():
        nn.init.normal_(weight, std=0.3)
    return model


def logits(model):
    batch = make_batch(tiny.corpus().valid[:3], tiny.vocabulary())
    return model(batch.source, batch.source_lengths, batch.target_input)


@pytest.mark.parametrize("positions", POSITIONS)
def test_with_no_step_replaced_it_is_the_stock_layer(positions):
    plugged = plug_in(shaken(positions=positions), attention=CustomAttention)
    assert_close(logits(plugged), logits(shaken(positions=positions)))


@pytest.mark.parametrize(
    ("where", "layer"),
    [
        ("encoder", "encoder.0.self_attention"),
        ("decoder", "decoder.0.self_attention"),
        ("cross", "decoder.0.cross_attention"),
    ],
)
def test_a_sharper_score_equals_larger_queries_in_that_place_alone(where, layer):
    expected = shaken()
    expected.get_submodule(layer).query.weight.data *= 3
    assert_close(logits(plug_in(shaken(), attention=Tempered, where=where)), logits(expected))


def test_positions_go_into_self_attention_alone_with_an_instance_each():
    expected = shaken(positions="none")
    for block in (*expected.encoder, *expected.decoder):
        block.self_attention.query.weight.data /= 4
    model = plug_in(shaken(), positions=Halved)
    assert_close(logits(model), logits(expected))
    assert sum(isinstance(part, Halved) for part in model.modules()) == 2


def test_it_trains_saves_and_reopens_as_itself(tmp_path, caplog):
    def build(vocab_size):
        return plug_in(tiny.transformer(vocab_size=vocab_size), attention=Tempered)

    model = build(len(tiny.vocabulary()))
    train(model, tiny.corpus(), tiny.vocabulary(), Recipe(steps=5, batch_tokens=200), out=tmp_path)
    assert (model.encoder[0].self_attention.sharpness != 3).all()
    with pytest.raises(AttnbookError, match="Tempered"):
        attnbook.load(tmp_path)
    reopened = attnbook.load(tmp_path, model=build)
    assert_close(logits(reopened.model), logits(model))
    assert not caplog.records
    sentence = tiny.corpus().valid[0].source
    original = Translator(model, tiny.vocabulary())
    assert reopened.translate([sentence]) == original.translate([sentence])
    assert len(reopened.attention_maps(sentence)) == 3


def test_a_step_that_returns_a_shape_that_would_broadcast_is_named():
    class Pooled(CustomAttention):
        def weigh(self, scores, mask):
            return super().weigh(scores, mask).mean(1, keepdim=True)

    with pytest.raises(AttnbookError, match=r"Pooled\.weigh must return shape .*batch, heads"):
        logits(plug_in(shaken(), attention=Pooled))


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "give an attention or positions"),
        ({"attention": MultiHeadAttention(16, 2)}, "not an instance"),
        ({"positions": Halved()}, "not an instance"),
        ({"positions": Halved, "where": "cross"}, "no positions"),
        ({"attention": Tempered, "where": "self"}, "encoder"),
        ({"attention": Tempered, "where": []}, "no place"),
        ({"attention": Halved}, "`positions=Halved`"),
        ({"positions": Tempered}, "`attention=Tempered`"),
        ({"attention": lambda d_model, num_heads: None}, "d_model, num_heads, positions"),
        ({"attention": "quiet"}, "must be a class"),
        ({"positions": AlibiPositions}, "lambda: AlibiPositions"),
        ({"positions": SinusoidalPositions}, "subclass of AttentionPositions"),
        ({"attention": lambda *_: nn.Identity()}, "subclass of CustomAttention"),
    ],
)
def test_mistakes_are_refused(keywords, words):
    with pytest.raises(AttnbookError, match=words):
        plug_in(tiny.transformer(), **keywords)
