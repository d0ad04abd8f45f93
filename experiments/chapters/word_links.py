"""From attention between pieces to links between words, and the error rate of those links.

A link is (source word, target word), counted from 0, as in `pocket`.
"""

from collections.abc import Callable, Iterable, Sequence, Set
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from attnbook.errors import require, require_choice

Link = tuple[int, int]
Encode = Callable[[str], list[int]]  # text to ids, with the end token last

# How many steps after the one that writes a piece its row of weights is taken.
SHIFTS = {"unshifted": 0, "shifted": 1}


class Linked(NamedTuple):
    """A sentence, its translation and their true links. Every sure link is also possible."""

    source: str
    target: str
    source_words: Sequence[str]
    target_words: Sequence[str]
    sure: Set[Link]
    possible: Set[Link]


def overlap(links: Set[Link], pair: Linked) -> tuple[int, int]:
    """One sentence's share of the top and of the bottom of the error rate's fraction."""
    return len(links & pair.sure) + len(links & pair.possible), len(links) + len(pair.sure)


def error_rate(overlaps: Iterable[tuple[int, int]]) -> float:
    """Och and Ney's alignment error rate, from 0 to 100, with counts pooled over the sentences."""
    counts = list(overlaps)
    total = sum(total for _, total in counts)
    require(total > 0, "there are no links to score")
    return 100 * (1 - sum(hits for hits, _ in counts) / total)


def membership(
    text: str, words: Sequence[str], encode: Encode, prefix: str = ""
) -> Float[Tensor, "pieces words"]:
    """1 where a piece is part of a word. The prefix's pieces and the end token are part of none.

    Pieces are counted, and not spelled out, because an unknown piece has no spelling.
    """
    ids = encode(prefix + text)
    table = torch.zeros(len(ids), len(words))
    first, end = len(encode(prefix.strip())) - 1, 0
    for column, word in enumerate(words):
        require(text[end:].lstrip().startswith(word), f"{word!r} is not the next word of {text!r}")
        end = text.index(word, end) + len(word)
        so_far = encode(prefix + text[:end])[:-1]
        require(so_far == ids[: len(so_far)], f"a piece runs past the end of {word!r} in {text!r}")
        require(len(so_far) > first, f"{word!r} has no piece in {text!r}")
        table[first : len(so_far), column] = 1
        first = len(so_far)
    require(not text[end:].strip(), f"the words stop before the end of {text!r}")
    return table


def word_weights(
    weights: Float[Tensor, "*heads steps source"],
    source: Float[Tensor, "source source_words"],
    target: Float[Tensor, "steps target_words"],
    reading: str,
) -> Float[Tensor, "*heads target_words source_words"]:
    """Add over a source word's pieces, and average over a target word's."""
    require_choice("reading", reading, tuple(SHIFTS))
    # The end token's row of `target` is all zeros, so nothing wraps round.
    steps = target.roll(SHIFTS[reading], dims=0)
    return (steps / steps.sum(0)).T @ weights @ source


def strongest(weights: Float[Tensor, "target_words source_words"]) -> set[Link]:
    """Link each target word to the source word with the most weight."""
    return {(j, i) for i, j in enumerate(weights.argmax(dim=1).tolist())}


def diagonal(pair: Linked) -> set[Link]:
    """Link each target word to the source word that is as far through its own sentence."""
    sources, targets = len(pair.source_words), len(pair.target_words)
    return {((2 * i + 1) * sources // (2 * targets), i) for i in range(targets)}


def best_single(pair: Linked) -> set[Link]:
    """The best that exactly one link for each target word can do, given the answers."""
    worth = torch.zeros(len(pair.target_words), len(pair.source_words))
    for j, i in [*pair.sure, *pair.possible]:
        worth[i, j] += 1
    return strongest(worth)
