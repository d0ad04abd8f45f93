"""Beam search for one sentence, written to be read. `beam_search` finds the same, faster."""

import math
from collections.abc import Callable

Prefix = tuple[int, ...]


def plain_beam_search(
    next_log_probs: Callable[[Prefix], dict[int, float]],
    end: int,
    beam_size: int,
    length_penalty: float,
    max_length: int,
) -> Prefix:
    def penalised(log_prob: float, length: int) -> float:
        return log_prob / ((5 + length) / 6) ** length_penalty

    beam: list[tuple[float, Prefix]] = [(0.0, ())]
    best: tuple[float, Prefix] = (-math.inf, ())
    while beam:
        extensions = [
            (score + log_prob, (*prefix, token))
            for score, prefix in beam
            for token, log_prob in next_log_probs(prefix).items()
        ]
        beam = []
        for score, prefix in sorted(extensions, reverse=True)[:beam_size]:
            if prefix[-1] == end or len(prefix) == max_length:
                best = max(best, (penalised(score, len(prefix)), prefix))
            else:
                beam.append((score, prefix))
        # More tokens only lower log p, so a prefix can do no better than this.
        beam = [item for item in beam if penalised(item[0], max_length) > best[0]]
    return best[1]
