"""The oracles are held to PyTorch and to hand arithmetic, and the device check to a GPU's rules."""

import math

import pytest
import torch
from torch import nn

from attnbook.course.checking import oracles
from attnbook.course.checking.portability import check_device
from attnbook.course.checking.trial import Mistake, Trial


@pytest.mark.parametrize("network", [nn.GRU, nn.LSTM])
def test_the_recurrences_equal_pytorchs(network):
    layer, words = network(3, 5).double(), torch.randn(7, 3, dtype=torch.float64)
    torch.testing.assert_close(oracles.read(layer, words), layer(words)[0])


def test_the_masked_softmax_by_hand():
    scores = torch.tensor([[0.0, math.log(3), 50.0], [1.0, 2.0, 3.0]])
    mask = torch.tensor([[True, True, False], [False, False, False]])
    expected = torch.tensor([[0.25, 0.75, 0.0], [0.0, 0.0, 0.0]])
    torch.testing.assert_close(oracles.masked_softmax(scores, mask).float(), expected)


def test_sizes_vary_between_trials_and_never_coincide():
    draws = [Trial(seed).sizes(6) for seed in range(20)]
    assert len({tuple(sizes) for sizes in draws}) > 10
    assert all(len({*sizes, *(2 * size for size in sizes)}) == 12 for sizes in draws)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x @ torch.ones(3, 3),
        lambda x: x.masked_fill(torch.ones(3, dtype=torch.bool), 0),
        lambda x: torch.cat([x, torch.zeros(2, 3)]),
        lambda x: torch.zeros(2, 3).copy_(x),
        lambda x: torch.zeros(x.shape),
    ],
)
def test_what_a_gpu_refuses_is_refused(function):
    with pytest.raises(Mistake, match="GPU"):
        check_device(function, x=torch.ones(2, 3))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * torch.tensor(2.0),
        lambda x: x[torch.arange(2)],
        lambda x: x + torch.ones(3).to(x),
        lambda x: x * x.sum().item(),
    ],
)
def test_what_a_gpu_allows_is_allowed(function):
    assert check_device(function, x=torch.ones(2, 3)) is None
