"""Greedy search, for any `TranslationModel`."""

import torch
from jaxtyping import Int
from torch import Tensor

from attnbook.data import Vocabulary
from attnbook.decoding.steps import next_log_probs, output_limits
from attnbook.devices import evaluating
from attnbook.models import TranslationModel


def greedy_search(
    model: TranslationModel,
    source: Int[Tensor, "batch source"],
    lengths: Int[Tensor, " batch"],
    vocabulary: Vocabulary,
    *,
    max_length: int | None = None,
) -> list[list[int]]:
    """Take the likeliest token each time, and return each sentence's ids.

    A result ends with the end token, or at `max_length` tokens. By default that is twice the
    source's length plus 10, or the model's own limit if that is less.
    """
    limits = output_limits(model, lengths, max_length).to(source.device)
    with evaluating(model):
        memory, state = model.encode(source, lengths)
        tokens = source.new_full((len(source),), vocabulary.bos_id)
        finished = torch.zeros_like(tokens, dtype=torch.bool)
        counts = torch.zeros_like(tokens)
        chosen: list[Tensor] = []
        while not finished.all():
            features, state, _ = model.advance(tokens[:, None], memory, state)
            tokens = next_log_probs(model, features[:, 0], vocabulary).argmax(dim=-1)
            chosen.append(tokens)
            counts += ~finished
            finished |= (tokens == vocabulary.eos_id) | (counts >= limits)
    rows = torch.stack(chosen, dim=1).tolist() if chosen else []
    return [row[:count] for row, count in zip(rows, counts.tolist(), strict=True)]
