"""Masks, and the softmax that obeys them. In every mask, True means "may attend"."""

from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from attnbook.devices import send
from attnbook.errors import AttnbookError


def padding_mask(
    lengths: Int[Tensor, " batch"], size: int, device: torch.device | None = None
) -> Bool[Tensor, "batch size"]:
    """True at the real tokens of each row, and False at its padding."""
    lengths = send(lengths, device or lengths.device)
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def key_offsets(
    num_queries: int, num_keys: int, device: torch.device | None = None
) -> Int[Tensor, "queries keys"]:
    """Each key's position minus each query's.

    The queries are the *last* positions, as they are when earlier keys come from a cache.
    """
    queries = torch.arange(num_keys - num_queries, num_keys, device=device)
    return torch.arange(num_keys, device=device) - queries[:, None]


def causal_mask(
    num_queries: int, num_keys: int, device: torch.device | None = None
) -> Bool[Tensor, "queries keys"]:
    """True where the key is not in the query's future."""
    return key_offsets(num_queries, num_keys, device) <= 0


def require_clear_axes(mask: Tensor, scores_shape: Sequence[int]) -> None:
    """Broadcasting lines axes up from the right, so a mask's batch could land on the heads."""
    missing = len(scores_shape) - mask.ndim
    if missing <= 0 or mask.ndim < 2 or len(mask) == 1:
        return
    fits = len(mask) == scores_shape[missing]
    may_be_the_batch = mask.ndim > 2 and len(mask) == scores_shape[0]  # two are [queries, keys]
    if may_be_the_batch or not fits:
        raise AttnbookError(
            f"a mask of shape {list(mask.shape)} lacks an axis for scores of shape "
            f"{list(scores_shape)}; give it every axis, as in [batch, 1, 1, keys] for padding"
        )


def masked_softmax(
    scores: Float[Tensor, "*batch keys"], mask: Bool[Tensor, "*#batch keys"]
) -> Float[Tensor, "*batch keys"]:
    """A softmax over the allowed keys. A row that allows none gets zero weights."""
    require_clear_axes(mask, scores.shape)  # or it could hide the wrong keys
    # -1e9 overflows float16, and -inf turns a fully masked row into NaN.
    lowest = torch.finfo(scores.dtype).min
    weights = scores.masked_fill(~mask, lowest).softmax(dim=-1)
    return weights * mask
