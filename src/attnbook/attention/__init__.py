"""Masks, scores, local windows and multi-head attention. Batch first; True means "may attend"."""

from attnbook.attention.custom import CustomAttention
from attnbook.attention.local import CentrePredictor, local_lookup
from attnbook.attention.lookup import soft_lookup
from attnbook.attention.masks import causal_mask, masked_softmax, padding_mask
from attnbook.attention.multihead import (
    AttentionPositions,
    MultiHeadAttention,
    dot_product_attention,
)
from attnbook.attention.scores import (
    AdditiveScore,
    DotScore,
    GeneralScore,
    LocationScore,
    NormalizedAdditiveScore,
    Score,
)

__all__ = [
    "AdditiveScore",
    "AttentionPositions",
    "CentrePredictor",
    "CustomAttention",
    "DotScore",
    "GeneralScore",
    "LocationScore",
    "MultiHeadAttention",
    "NormalizedAdditiveScore",
    "Score",
    "causal_mask",
    "dot_product_attention",
    "local_lookup",
    "masked_softmax",
    "padding_mask",
    "soft_lookup",
]
