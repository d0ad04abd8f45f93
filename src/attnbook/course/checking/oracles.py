"""The equations, for one sentence at a time, in plain loops and float64.

They use no batch, recurrent or attention layer, and nothing from the rest of the library, so they
cannot share a mistake with an answer. They read a module's weights and never call it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

Vectors = Sequence[Tensor] | Tensor


def softmax(scores: Vectors) -> Tensor:
    largest = max(score.item() for score in scores)
    powers = [torch.exp(score.double() - largest) for score in scores]
    total = sum(powers)
    return torch.stack([power / total for power in powers])


def weighted_sum(weights: Vectors, values: Vectors) -> Tensor:
    total = torch.zeros(len(values[0]), dtype=torch.float64)
    for weight, value in zip(weights, values, strict=True):
        total = total + weight * value.double()
    return total


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Each row's softmax over its allowed entries, which are picked out first."""
    weights = torch.zeros(scores.shape, dtype=torch.float64)
    for row in range(len(scores)):
        if allowed := [j for j, may_attend in enumerate(mask[row].tolist()) if may_attend]:
            weights[row, allowed] = softmax([scores[row, j] for j in allowed])
    return weights


def attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, divisor: float | None = None
) -> tuple[Tensor, Tensor]:
    """One head of one sentence. `divisor` stands in for the square root of the width."""
    divisor = divisor or math.sqrt(keys.shape[1])
    scores = [torch.stack([q @ k for k in keys.double()]) / divisor for q in queries.double()]
    weights = masked_softmax(torch.stack(scores), mask)
    return torch.stack([weighted_sum(row, values) for row in weights]), weights


def multi_head(layer: Any, x: Tensor, source: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """One sentence, with each head a slice of the projections."""
    projected = [
        torch.stack([linear(projection, row) for row in rows]).chunk(layer.num_heads, dim=1)
        for projection, rows in ((layer.query, x), (layer.key, source), (layer.value, source))
    ]
    heads = [attention(q, k, v, mask) for q, k, v in zip(*projected, strict=True)]
    joined = torch.cat([context for context, _ in heads], dim=1)
    outputs = torch.stack([linear(layer.output, row) for row in joined])
    return outputs, torch.stack([weights for _, weights in heads])


def earlier(num_queries: int, num_keys: int) -> Tensor:
    """How many places each key lies behind each query, when the queries come last."""
    queries = range(num_keys - num_queries, num_keys)
    return torch.tensor([[i - j for j in range(num_keys)] for i in queries])


def angles(positions: Sequence[int], width: int) -> Tensor:
    rows = [[p / 10000 ** (2 * m / width) for m in range(width // 2)] for p in positions]
    return torch.tensor(rows, dtype=torch.float64)


def sinusoids(positions: Sequence[int], width: int) -> Tensor:
    table = angles(positions, width).tolist()
    return torch.tensor([[wave(a) for a in row for wave in (math.sin, math.cos)] for row in table])


def each_pair(score: Callable[[Tensor, Tensor], Tensor], queries: Tensor, keys: Tensor) -> Tensor:
    """The score of each sentence's query against each of its keys."""
    rows = zip(queries.double(), keys.double(), strict=True)
    return torch.stack([torch.stack([score(query, key) for key in row]) for query, row in rows])


def linear(layer: Any, x: Tensor) -> Tensor:
    return layer.weight.double() @ x.double() + (0 if layer.bias is None else layer.bias.double())


def maxout(layer: Any, x: Tensor) -> Tensor:
    return torch.maximum(*linear(layer, x).chunk(2))


def gate_inputs(layer: Any, x: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
    suffix = "_l0" if isinstance(layer, torch.nn.RNNBase) else ""

    def affine(kind: str, vector: Tensor) -> Tensor:
        weight, bias = (getattr(layer, f"{part}_{kind}{suffix}") for part in ("weight", "bias"))
        return weight.double() @ vector.double() + bias.double()

    return affine("ih", x), affine("hh", hidden)


def gru_step(layer: Any, x: Tensor, hidden: Tensor) -> Tensor:
    (x_reset, x_keep, x_new), (h_reset, h_keep, h_new) = (
        part.chunk(3) for part in gate_inputs(layer, x, hidden)
    )
    reset, keep = torch.sigmoid(x_reset + h_reset), torch.sigmoid(x_keep + h_keep)
    return keep * hidden + (1 - keep) * torch.tanh(x_new + reset * h_new)


def lstm_step(layer: Any, x: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    from_input, from_hidden = gate_inputs(layer, x, hidden)
    write, keep, new, show = (from_input + from_hidden).chunk(4)
    cell = torch.sigmoid(keep) * cell + torch.sigmoid(write) * torch.tanh(new)
    return torch.sigmoid(show) * torch.tanh(cell), cell


def read(layer: Any, words: Vectors) -> Tensor:
    """The hidden state of a GRU or an LSTM after each word, starting from zeros."""
    hidden = cell = torch.zeros(layer.hidden_size, dtype=torch.float64)
    states = []
    for word in words:
        if isinstance(layer, torch.nn.LSTM):
            hidden, cell = lstm_step(layer, word, hidden, cell)
        else:
            hidden = gru_step(layer, word, hidden)
        states.append(hidden)
    return torch.stack(states)
