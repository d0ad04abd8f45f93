"""The likeliest ways to add one token to a beam."""

import math

import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

BLOCK = 32  # tokens


def best_extensions(
    scores: Float[Tensor, "sentences slots"], log_probs: Float[Tensor, "rows vocab"], k: int
) -> tuple[Float[Tensor, "sentences k"], Int[Tensor, "sentences k"], Int[Tensor, "sentences k"]]:
    """For each sentence's k best extensions: the score, the row extended and the token added.

    There is a row for each slot whose score is finite. A maximum is far cheaper than a top k, and
    the k best tokens lie in the k blocks with the best maxima, so only those are searched.
    """
    if spare := -log_probs.shape[1] % BLOCK:
        log_probs = F.pad(log_probs, (0, spare), value=-math.inf)
    blocks = log_probs.unflatten(1, (-1, BLOCK))
    # An empty slot borrows a neighbour's row, which does no harm: its totals stay -inf.
    rows = scores.isfinite().flatten().cumsum(0).view_as(scores) - 1
    _, slots, chosen = top_of_table(scores[:, :, None] + blocks.amax(dim=-1)[rows], k)
    rows, scores = rows.gather(1, slots), scores.gather(1, slots)
    scores, places, inside = top_of_table(scores[:, :, None] + blocks[rows, chosen], k)
    tokens = chosen.gather(1, places) * BLOCK + inside
    return scores, rows.gather(1, places), tokens


def top_of_table(
    tables: Float[Tensor, "sentences rows columns"], k: int
) -> tuple[Float[Tensor, "sentences k"], Int[Tensor, "sentences k"], Int[Tensor, "sentences k"]]:
    """The k largest entries of each table, or all if it has fewer, with their rows and columns."""
    _, num_rows, num_columns = tables.shape
    values, places = tables.flatten(1).topk(min(k, num_rows * num_columns))
    return values, places // num_columns, places % num_columns
