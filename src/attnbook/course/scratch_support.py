"""Lab 10's offline data."""

from attnbook.data import Pair, Vocabulary, pocket

__all__ = ["pocket_data"]


def pocket_data() -> tuple[list[Pair], list[Pair], Vocabulary]:
    """8,000 training pairs of one clause each, 200 validation pairs, and their vocabulary.

    Grading passes over a notebook's own call of `Vocabulary.train`. Made here, the vocabulary is
    still there for an answer that reads `vocabulary.pad_id`.
    """
    pairs = [Pair(pair.source, pair.target) for pair in pocket.generate(8200, max_clauses=1)]
    training, valid = pairs[200:], pairs[:200]
    return training, valid, Vocabulary.train(training, size=1500)
