"""Batches for a language model: one long text, cut into windows."""

from collections.abc import Sequence

import numpy as np
import torch

from attnbook.data.batches import Batch, Indices
from attnbook.errors import require


class Windows:
    """A row is named by its first token's place in the text. Each token's label is the next.

    With `shifting`, each epoch cuts the text at other places. Without, an epoch predicts every
    token but the first, once.
    """

    def __init__(self, ids: Sequence[int], length: int, shifting: bool = False) -> None:
        require(len(ids) >= 2, "a text needs at least two tokens: one to read and one to predict")
        self.ids = np.array(ids, dtype=np.int32)
        self.length = min(length, len(ids) - 1)
        self.shifting = shifting

    def plan(
        self, max_tokens: int | None, max_sentences: int | None = None, seed: Sequence[int] = (0,)
    ) -> list[Indices]:
        random = np.random.default_rng(seed)
        starts = np.arange(0, len(self.ids) - 1, self.length)
        if self.shifting:  # the first window stays, so every epoch has as many
            starts[1:] -= random.integers(self.length)
            starts = random.permutation(starts)
        size = max_sentences or max(1, (max_tokens or 0) // self.length)
        return [starts[first : first + size] for first in range(0, len(starts), size)]

    def batch(self, rows: Indices) -> Batch:
        places = rows[:, None] + np.arange(self.length + 1)
        tokens = torch.from_numpy(self.ids.take(places, mode="clip")).long()
        lengths = torch.from_numpy(np.minimum(self.length, len(self.ids) - 1 - rows))
        no_source = tokens[:, :0], torch.zeros_like(lengths)
        return Batch(*no_source, tokens[:, :-1], tokens[:, 1:], lengths)
