"""Padded batches of sentences of similar length."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Int
from numpy.typing import NDArray
from torch import Tensor

from attnbook.data.vocabulary import Vocabulary
from attnbook.devices import send
from attnbook.errors import require

Indices = NDArray[np.int64]


class Batch(NamedTuple):
    """Pairs as padded token ids, in a named tuple."""

    source: Int[Tensor, "batch source"]  # with its end token
    source_lengths: Int[Tensor, " batch"]  # always on the CPU
    target_input: Int[Tensor, "batch steps"]  # the start token, then all but the last label
    labels: Int[Tensor, "batch steps"]  # the target, with its end token
    target_lengths: Int[Tensor, " batch"]  # always on the CPU

    def to(self, device: torch.device | str) -> "Batch":
        """The same batch with its tokens on `device`. The lengths stay on the CPU."""
        return self._replace(
            source=send(self.source, device),
            target_input=send(self.target_input, device),
            labels=send(self.labels, device),
        )


class Sentences:
    """Token ids end to end in one array, which is far smaller than a list of lists."""

    def __init__(self, sentences: Iterable[Sequence[int]], pad_id: int) -> None:
        lengths = []

        def measured(ids: Sequence[int]) -> Sequence[int]:
            lengths.append(len(ids))
            return ids

        self.ids = np.fromiter(itertools.chain.from_iterable(map(measured, sentences)), np.int32)
        self.lengths = np.array(lengths, dtype=np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.pad_id = pad_id

    def padded(self, rows: Indices) -> tuple[Int[Tensor, "batch length"], Int[Tensor, " batch"]]:
        lengths = self.lengths[rows]
        columns = np.arange(lengths.max())
        ids = self.ids.take(self.starts[rows, None] + columns, mode="clip")
        ids = np.where(columns < lengths[:, None], ids, self.pad_id)
        return torch.from_numpy(ids).long(), torch.from_numpy(lengths)


def within_budget(order: Indices, lengths: Indices, max_tokens: int) -> list[Indices]:
    """Cut `order` into runs of at most `max_tokens` tokens, padding included.

    A sentence that is over the budget by itself gets a run of its own.
    """
    runs, start, longest = [], 0, 0
    for end, length in enumerate(lengths[order].tolist()):
        longest = max(longest, length)
        if end > start and longest * (end - start + 1) > max_tokens:
            runs.append(order[start:end])
            start, longest = end, length
    return [*runs, order[start:]] if len(order) else []


class EncodedPairs:
    """Pairs as token ids, from which batches are cut. Those over `max_length` are never used."""

    def __init__(
        self,
        pairs: Sequence[tuple[str, str]],
        vocabulary: Vocabulary,
        max_length: int | None = None,
    ) -> None:
        self.bos_id = vocabulary.bos_id
        self.sources = Sentences((vocabulary.encode(s) for s, _ in pairs), vocabulary.pad_id)
        self.targets = Sentences((vocabulary.encode(t) for _, t in pairs), vocabulary.pad_id)
        self.lengths = np.maximum(self.sources.lengths, self.targets.lengths)
        self.usable = np.flatnonzero(self.lengths <= (max_length or np.inf))

    def plan(
        self, max_tokens: int | None, max_sentences: int | None = None, seed: Sequence[int] = (0,)
    ) -> list[Indices]:
        """The rows of each batch of one epoch, by tokens or else by sentences."""
        random = np.random.default_rng(seed)
        order = random.permutation(self.usable)
        order = order[np.lexsort((self.sources.lengths[order], self.targets.lengths[order]))]
        if max_tokens is not None:
            batches = within_budget(order, self.lengths, max_tokens)
        else:
            assert max_sentences is not None
            batches = [order[i : i + max_sentences] for i in range(0, len(order), max_sentences)]
        return [batches[index] for index in random.permutation(len(batches))]

    def batch(self, rows: Indices) -> Batch:
        source, source_lengths = self.sources.padded(rows)
        labels, target_lengths = self.targets.padded(rows)
        target_input = F.pad(labels[:, :-1], (1, 0), value=self.bos_id)
        return Batch(source, source_lengths, target_input, labels, target_lengths)


def make_batch(pairs: Sequence[tuple[str, str]], vocabulary: Vocabulary) -> Batch:
    """These pairs, in this order, as one padded batch."""
    require(len(pairs) > 0, "a batch needs at least one pair")
    return EncodedPairs(pairs, vocabulary).batch(np.arange(len(pairs)))
