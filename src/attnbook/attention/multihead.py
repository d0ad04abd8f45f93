"""Scaled dot-product attention with several heads (Vaswani et al. 2017)."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor, nn

from attnbook.attention.masks import masked_softmax, require_clear_axes
from attnbook.errors import require


class KeysValues(NamedTuple):
    keys: Float[Tensor, "batch heads keys head"]
    values: Float[Tensor, "batch heads keys head"]


class AttentionPositions(nn.Module):
    """The three places where a position scheme can enter self-attention. This one uses none.

    Subclass it, and give an instance to `MultiHeadAttention`. The queries are always the last
    positions among the keys.
    """

    #: Whether the scheme has a `value_bias`.
    changes_values = False

    def rotate(
        self, x: Float[Tensor, "batch heads length head"], start: int
    ) -> Float[Tensor, "batch heads length head"]:
        """Mark queries or keys with their positions, which count up from `start`."""
        return x

    def score_bias(
        self, queries: Float[Tensor, "batch heads queries head"], num_keys: int
    ) -> Float[Tensor, "#batch heads queries keys"] | None:
        """A term to add to the scaled scores."""
        return None

    def value_bias(
        self, weights: Float[Tensor, "batch heads queries keys"]
    ) -> Float[Tensor, "batch heads queries head"]:
        """A term to add to the context. It is asked for only if `changes_values`."""
        raise NotImplementedError


def dot_product_attention(
    queries: Float[Tensor, "batch heads queries head"],
    keys: Float[Tensor, "batch heads keys head"],
    values: Float[Tensor, "batch heads keys value"],
    mask: Bool[Tensor, "#batch #heads #queries keys"],
    bias: Float[Tensor, "#batch heads queries keys"] | None = None,
) -> tuple[Float[Tensor, "batch heads queries value"], Float[Tensor, "batch heads queries keys"]]:
    """softmax(Q Kᵀ / √d + bias) V, and the weights."""
    scores = (queries / math.sqrt(queries.shape[-1])) @ keys.mT
    if bias is not None:
        scores = scores + bias
    weights = masked_softmax(scores, mask)
    return weights @ values, weights


def fused_attention(
    queries: Float[Tensor, "batch heads queries head"],
    keys: Float[Tensor, "batch heads keys head"],
    values: Float[Tensor, "batch heads keys value"],
    mask: Bool[Tensor, "#batch #heads #queries keys"],
    bias: Float[Tensor, "#batch heads queries keys"] | None = None,
) -> Float[Tensor, "batch heads queries value"]:
    """The context of `dot_product_attention` from one kernel, which never stores the weights."""
    # The kernel would add a mask of zeros and ones to the scores, and hide nothing.
    require(mask.dtype == torch.bool, f"a mask must be boolean; got {mask.dtype}")
    require_clear_axes(mask, (*queries.shape[:-1], keys.shape[-2]))
    # log 1 = 0 leaves a score as it is, and log 0 = -∞ hides it.
    added = mask.log() if bias is None else bias.where(mask, -math.inf)
    return F.scaled_dot_product_attention(queries, keys, values, added.to(queries.dtype))


class MultiHeadAttention(nn.Module):
    """Several dot-product attentions side by side, each of width `d_model / num_heads`.

    Keys and values are made apart from the lookup, so that a decoder can keep them. For
    self-attention, call `layer(x, layer.keys_values(x), mask)`.
    """

    def __init__(
        self, d_model: int, num_heads: int, positions: AttentionPositions | None = None
    ) -> None:
        super().__init__()
        require(
            num_heads > 0 and d_model % num_heads == 0,
            f"{num_heads} heads do not divide the width {d_model}",
        )
        self.num_heads = num_heads
        self.positions = positions or AttentionPositions()
        self.query = nn.Linear(d_model, d_model, bias=False)
        self.key = nn.Linear(d_model, d_model, bias=False)
        self.value = nn.Linear(d_model, d_model, bias=False)
        self.output = nn.Linear(d_model, d_model, bias=False)

    def split_heads(
        self, x: Float[Tensor, "batch length model"]
    ) -> Float[Tensor, "batch heads length head"]:
        return x.unflatten(-1, (self.num_heads, -1)).transpose(1, 2)

    def keys_values(self, x: Float[Tensor, "batch keys model"], start: int = 0) -> KeysValues:
        """The keys and values of `x`, whose first token stands at position `start`."""
        keys = self.positions.rotate(self.split_heads(self.key(x)), start)
        return KeysValues(keys, self.split_heads(self.value(x)))

    def forward(
        self,
        x: Float[Tensor, "batch queries model"],
        keys_values: KeysValues,
        mask: Bool[Tensor, "#batch #heads #queries keys"],
        need_weights: bool = False,
    ) -> tuple[
        Float[Tensor, "batch queries model"], Float[Tensor, "batch heads queries keys"] | None
    ]:
        """Each position of `x` asks. Return the output, and the weights if `need_weights`."""
        keys, values = keys_values
        num_queries, num_keys = x.shape[1], keys.shape[2]
        queries = self.positions.rotate(self.split_heads(self.query(x)), num_keys - num_queries)
        bias = self.positions.score_bias(queries, num_keys)

        weights = None
        if need_weights or self.positions.changes_values:
            context, weights = dot_product_attention(queries, keys, values, mask, bias)
            if self.positions.changes_values:
                context = context + self.positions.value_bias(weights)
        else:
            context = fused_attention(queries, keys, values, mask, bias)
        joined = context.transpose(1, 2).flatten(2)
        return self.output(joined), weights if need_weights else None
