"""State is explicit: running a model leaves nothing on its modules."""

import pytest
import torch
from torch import Tensor, nn
from variants import VARIANTS


def contents(value):
    """All that can be reached from a module, buffers and containers included, as plain values."""
    if isinstance(value, Tensor):
        return value.tolist()
    if isinstance(value, dict):
        return {name: contents(part) for name, part in value.items()}
    if isinstance(value, tuple | list | set):
        return [contents(part) for part in value]
    return contents(vars(value)) if isinstance(value, nn.Module) else repr(value)


def leaves_state(model):
    before, tokens = contents(model), torch.tensor([[4, 9, 6], [3, 5, 0]])
    memory, state = model.encode(tokens, torch.tensor([3, 2]))
    features, _, _ = model.advance(tokens, memory, state, need_weights=True)
    model.project(features)
    return contents(model) != before


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", VARIANTS)
def test_a_pass_leaves_nothing_on_any_module(name, training):
    assert not leaves_state(VARIANTS[name](11).train(training))


@pytest.mark.parametrize(
    "keep",
    [
        lambda layer, x: setattr(layer, "last", x),
        lambda layer, x: setattr(layer, "cache", (x, [x])),
        lambda layer, x: layer.register_buffer("cache", x, persistent=False),
        lambda layer, x: layer.seen.add_(1),
    ],
    ids=["attribute", "tuple", "new buffer", "changed buffer"],
)
def test_each_way_of_keeping_state_is_seen(keep):
    model = VARIANTS["transformer-rope-pre"](11)
    model.decoder_norm.register_buffer("seen", torch.zeros(()))
    model.decoder_norm.register_forward_hook(lambda layer, _, x: (keep(layer, x), x)[1])
    assert leaves_state(model)
