import math

import pytest
import torch
from torch.testing import assert_close

from attnbook import AttnbookError
from attnbook.attention import (
    MultiHeadAttention,
    causal_mask,
    masked_softmax,
    padding_mask,
    soft_lookup,
)

DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def test_padding_mask_is_true_at_real_tokens():
    mask = padding_mask(torch.tensor([2, 0, 4]), 4)
    assert mask.dtype == torch.bool
    assert mask.tolist() == [[1, 1, 0, 0], [0, 0, 0, 0], [1, 1, 1, 1]]


@pytest.mark.parametrize(
    "expected",
    [
        [[1, 0, 0], [1, 1, 0], [1, 1, 1]],
        [[1, 1, 1, 0], [1, 1, 1, 1]],
        [[1, 1, 1]],
        [[0, 0], [1, 0], [1, 1]],
    ],
)
def test_causal_mask_lines_the_last_query_up_with_the_last_key(expected):
    assert causal_mask(len(expected), len(expected[0])).tolist() == expected


@pytest.mark.parametrize("seed", range(10))
def test_soft_lookup_equals_a_plain_loop(seed):
    torch.manual_seed(seed)
    batch, keys, width = torch.randint(1, 8, (3,)).tolist()
    scores, values = 3 * torch.randn(batch, keys), torch.randn(batch, keys, width)
    mask = torch.rand(batch, keys) < 0.6
    weights, context = torch.zeros(batch, keys), torch.zeros(batch, width)
    for b in range(batch):
        allowed = [j for j in range(keys) if mask[b, j]]
        for j in allowed:
            weights[b, j] = math.exp(scores[b, j]) / sum(math.exp(scores[b, k]) for k in allowed)
            context[b] += weights[b, j] * values[b, j]
    assert_close(soft_lookup(scores, values, mask), (context, weights))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_row_with_no_key_has_zero_weights_and_zero_gradients(dtype):
    scores = torch.tensor([[1, 2, 3], [0, 0, 9]], dtype=dtype, requires_grad=True)
    weights = masked_softmax(scores, torch.tensor([[False, False, False], [True, True, False]]))
    weights[:, 0].sum().backward()
    assert weights.dtype == dtype
    assert weights.tolist() == [[0, 0, 0], [0.5, 0.5, 0]]
    assert scores.grad.tolist() == [[0, 0, 0], [0.25, -0.25, 0]]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("hidden", [0, math.inf, math.nan])
@pytest.mark.parametrize("fraction_of_largest", [-0.9, 0.9])
def test_extreme_scores_give_no_weight_to_a_masked_key(dtype, hidden, fraction_of_largest):
    score = fraction_of_largest * torch.finfo(dtype).max
    scores = torch.tensor([score, hidden, score], dtype=dtype)
    assert masked_softmax(scores, torch.tensor([True, False, True])).tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize("need_weights", [True, False])
@pytest.mark.parametrize("mask_queries", [1, 5])
@pytest.mark.parametrize(("batch", "heads"), [(2, 3), (3, 3), (3, 1), (5, 5)])
def test_a_mask_with_no_axis_for_heads_is_refused_whatever_the_sizes(
    batch, heads, mask_queries, need_weights
):
    layer, x = MultiHeadAttention(15, heads), torch.randn(batch, 5, 15)
    mask = padding_mask(torch.arange(1, batch + 1), 5)[:, None].expand(-1, mask_queries, -1)
    with pytest.raises(AttnbookError, match="lacks an axis"):
        layer(x, layer.keys_values(x), mask, need_weights)


@pytest.mark.parametrize("shape", [(7,), (5, 7), (1, 5, 7), (3, 5, 7), (2, 1, 1, 7)])
def test_a_mask_that_can_mean_only_one_thing_is_taken(shape):
    scores, mask = torch.randn(2, 3, 5, 7), torch.rand(shape) < 0.6
    assert torch.equal(masked_softmax(scores, mask) > 0, mask.expand(2, 3, 5, 7))


def test_a_padding_mask_cannot_multiply_the_queries():
    with pytest.raises(AttnbookError, match="lacks an axis"):
        masked_softmax(torch.randn(2, 3, 1, 7), padding_mask(torch.tensor([7, 4]), 7))
