"""What every search needs: how far it may go, and what may come next."""

import math

import torch
from jaxtyping import Float, Int
from torch import Tensor

from attnbook.data import Vocabulary
from attnbook.errors import require
from attnbook.models import TranslationModel


def output_limits(
    model: TranslationModel, lengths: Int[Tensor, " batch"], max_length: int | None
) -> Int[Tensor, " batch"]:
    """The most tokens for each translation. It never depends on the rest of the batch."""
    if max_length is not None:
        require(max_length > 0, f"max_length must be positive; got {max_length}")
        return torch.full_like(lengths, max_length)
    return (2 * lengths + 10).clamp(max=model.max_length or 2**31)


def next_log_probs(
    model: TranslationModel, features: Float[Tensor, "rows features"], vocabulary: Vocabulary
) -> Float[Tensor, "rows vocab"]:
    log_probs = model.project(features).float().log_softmax(dim=-1)
    # One NaN logit spreads to its whole row, so one column tells.
    require(not log_probs[:, 0].isnan().any(), "the model's output is NaN; did training diverge?")
    for never_a_label in {vocabulary.pad_id, vocabulary.bos_id} - {vocabulary.eos_id}:
        log_probs[:, never_a_label] = -math.inf
    return log_probs
