import copy

import pytest
import tiny
import torch
from torch.testing import assert_close

from attnbook.data import make_batch
from attnbook.training import Recipe, train
from experiments.chapters.head_ablation import (
    KINDS,
    cheapest_first,
    heads_of,
    layers,
    make_uniform,
    without,
)


@pytest.fixture
def model():
    """Output matrices start at zero, and then no head would matter."""
    model = tiny.transformer(num_encoder_layers=2, num_decoder_layers=2).eval()
    for kind in KINDS:
        for layer in layers(model, kind):
            torch.nn.init.normal_(layer.output.weight, std=0.3)
    return model


def batch():
    return make_batch(tiny.corpus().train[:1], tiny.vocabulary())


def logits(model):
    return model(batch().source, batch().source_lengths, batch().target_input)


@pytest.mark.parametrize(
    ("head", "values"),
    [
        ("encoder 2.1", lambda model: model.encoder[1].self_attention.value.weight[:8]),
        ("decoder 1.2", lambda model: model.decoder[0].self_attention.value.weight[8:]),
        ("cross 2.2", lambda model: model.decoder[1].cross_attention.value.weight[8:]),
    ],
)
@torch.no_grad()
def test_removing_a_head_equals_zeroing_its_values_and_is_undone(model, head, values):
    before, silenced = logits(model), copy.deepcopy(model)
    values(silenced).zero_()
    assert head in heads_of(model)
    with without(model, [head]):
        assert_close(logits(model), logits(silenced))
        assert not torch.allclose(logits(model), before, atol=1e-3)
    assert logits(model).equal(before)


def test_uniform_weights_stay_uniform_through_training(model):
    make_uniform(model, "cross")
    train(model, tiny.corpus(), tiny.vocabulary(), Recipe(steps=3, batch_tokens=100))
    memory, state = model.encode(batch().source, batch().source_lengths)
    _, _, weights = model.advance(batch().target_input, memory, state, need_weights=True)
    assert_close(weights, torch.full_like(weights, 1 / weights.shape[-1]))


def test_the_order_allows_for_heads_that_stand_in_for_each_other():
    def loss(removed):
        return 5 * ({"twin", "other twin"} <= set(removed)) + ("loner" in removed)

    assert cheapest_first(["loner", "twin", "other twin"], loss) == ["twin", "loner", "other twin"]
