"""The queries, keys, scores and values behind the weights, where the layer is one that we know."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from attnbook.attention import AdditiveScore, CustomAttention, MultiHeadAttention, masked_softmax
from attnbook.models import Bahdanau, TranslationModel
from attnbook.models.watching import Call, SeenAttention


class Lookup(NamedTuple):
    score: str  # "dot" or "additive"
    queries: Float[Tensor, "heads queries width"]
    keys: Float[Tensor, "heads keys width"]
    scores: Float[Tensor, "heads queries keys"]
    values: Float[Tensor, "heads keys value"]


def lookup_of(
    seen: SeenAttention,
    model: TranslationModel,
    source: Int[Tensor, "1 source"],
    inputs: Int[Tensor, "1 steps"],
) -> Lookup | None:
    if type(model) is Bahdanau and type(model.score) is AdditiveScore:
        return additive_lookup(model, source, inputs)
    match seen.call:
        case Call(MultiHeadAttention() as layer, (x, memory, *_)):
            # Lab 7's subclass takes the source itself, and makes the keys and values inside.
            memory = layer.keys_values(memory) if isinstance(memory, Tensor) else memory
            lookup = dot_lookup(layer, x, memory)
            own_mix = getattr(type(layer), "mix", CustomAttention.mix) is not CustomAttention.mix
            sums_values = not (own_mix or layer.positions.changes_values)
            return lookup if sums_values and explains(lookup.scores, seen.weights) else None
    return None


def explains(
    scores: Float[Tensor, "heads queries keys"], weights: Float[Tensor, "heads queries keys"]
) -> bool:
    """A layer may do more than we know of, such as add a bias to its scores."""
    return torch.allclose(masked_softmax(scores, weights > 0), weights, atol=1e-3)


def dot_lookup(
    layer: MultiHeadAttention, x: Float[Tensor, "1 queries model"], memory: tuple[Tensor, Tensor]
) -> Lookup:
    keys, values = memory
    queries = layer.positions.rotate(layer.split_heads(layer.query(x)), keys.shape[2] - x.shape[1])
    scores = queries @ keys.mT / math.sqrt(keys.shape[-1])
    return Lookup("dot", queries[0], keys[0], scores[0], values[0])


def additive_lookup(
    model: Bahdanau, source: Int[Tensor, "1 source"], inputs: Int[Tensor, "1 steps"]
) -> Lookup:
    memory, state = model.encode(source, torch.tensor([source.shape[1]]))
    queries, scores = [], []
    for token in inputs.split(1, dim=1):
        queries.append(model.score.query_layer(state[0]))
        scores.append(model.score(state[0], memory.keys))
        _, state, _ = model.advance(token, memory, state)
    asked, scored = torch.stack(queries, dim=1), torch.stack(scores, dim=1)
    return Lookup("additive", asked, memory.keys, scored, memory.annotations)
