"""One translation as plain data: the `Trace` and the `Beam` of types.d.ts, for any model."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor

from attnbook.decoding import greedy_search
from attnbook.decoding.plain import Prefix, plain_beam_search
from attnbook.decoding.steps import next_log_probs, output_limits
from attnbook.devices import device_of, evaluating
from attnbook.figures.playground.lookups import lookup_of
from attnbook.models.watching import see_attention
from attnbook.translator import Translator

Record = dict[str, Any]
LARGE_MAP = 40 * 40  # weights

CHOICES = 5  # the likeliest pieces that are kept of each step
COMPONENTS = 12  # of each query, key and value
LONGEST_WITH_VECTORS = 24  # pieces; with more, a notebook's output would run to megabytes
SPECIAL_TOKENS = {"<s>": "[start]", "</s>": "[end]", "<pad>": "[pad]", "<unk>": "[?]"}


def label(piece: str) -> str:
    """A piece as a reader would write it: "▁chat" and "s" are "chat" and "-s"."""
    if piece.startswith("▁"):
        return piece[1:] or "·"
    return SPECIAL_TOKENS.get(piece, f"-{piece}" if piece[0].isalnum() else piece)


def rounded(numbers: Tensor, digits: int) -> Any:
    return (numbers.double().nan_to_num(posinf=0, neginf=0).round(decimals=digits) + 0.0).tolist()


def short(weights: Float[Tensor, "queries keys"]) -> list[list[float]]:
    """A long sentence's maps would fill megabytes, so they lose a digit, and 0.0 is written 0."""
    digits = 3 if weights.numel() <= LARGE_MAP else 2
    return [[weight or 0 for weight in row] for row in rounded(weights, digits)]


class Recorder:
    """Runs a translator on one sentence."""

    def __init__(self, translator: Translator, sentence: str) -> None:
        self.model, self.vocabulary = translator.model, translator.vocabulary
        self.ids = self.vocabulary.encode(translator._prepare(sentence))
        self.source, self.lengths = self.batch(self.ids), torch.tensor([len(self.ids)])

    def trace(self, vectors: bool = True) -> Record:
        """The greedy translation, each step's likeliest pieces, and every head's weights."""
        (target,) = greedy_search(self.model, self.source, self.lengths, self.vocabulary)
        read = [self.vocabulary.bos_id, *target[:-1]]
        vectors = vectors and max(len(self.ids), len(target)) <= LONGEST_WITH_VECTORS
        return {
            "source": self.labels(self.ids),
            "target": self.labels(target),
            "ids": target,
            "text": self.vocabulary.decode(target),
            "choices": [self.choices(row) for row in self.log_probs(target[:-1])],
            "layers": self.layers(self.batch(read), vectors),
        }

    def beam(self, size: int) -> list[Record]:
        """Each prefix that the library's search kept, in the order of steps and then of rank."""
        extensions: dict[int, list[tuple[float, Prefix]]] = {}
        totals: dict[Prefix, float] = {(): 0.0}

        def extend(prefix: Prefix) -> dict[int, float]:
            log_probs, ids = self.log_probs(prefix)[-1].topk(min(size, len(self.vocabulary)))
            found = dict(zip(ids.tolist(), log_probs.tolist(), strict=True))
            for token, log_prob in found.items():
                totals[*prefix, token] = total = totals[prefix] + log_prob
                extensions.setdefault(len(prefix), []).append((total, (*prefix, token)))
            return found

        end, limit = self.vocabulary.eos_id, int(output_limits(self.model, self.lengths, None))
        plain_beam_search(extend, end, size, length_penalty=1.0, max_length=limit)
        kept = [ids for step in extensions.values() for _, ids in sorted(step, reverse=True)[:size]]
        return [
            {
                "ids": list(ids),
                "label": self.labels(ids)[-1],
                "text": self.vocabulary.decode(ids),
                "logProb": round(totals[ids], 4),
                "ended": ids[-1] == end or len(ids) == limit,
            }
            for ids in kept
        ]

    def layers(self, inputs: Tensor, vectors: bool) -> list[Record]:
        layers = []
        with evaluating(self.model):
            for seen in see_attention(self.model, self.source, inputs):
                heads = [{"weights": short(weights)} for weights in seen.weights]
                layer: Record = {"kind": seen.kind, "number": seen.number, "heads": heads}
                if vectors and (lookup := lookup_of(seen, self.model, self.source, inputs)):
                    layer |= {"score": lookup.score, "width": lookup.queries.shape[-1]}
                    for h, head in enumerate(heads):
                        head["scores"] = rounded(lookup.scores[h], 2)
                        for name in ("queries", "keys", "values"):
                            head[name] = rounded(getattr(lookup, name)[h, :, :COMPONENTS], 2)
                layers.append(layer)
        return layers

    def log_probs(self, prefix: Iterable[int]) -> Float[Tensor, "steps vocab"]:
        """Of the first piece, and of the one after each piece of `prefix`."""
        inputs = self.batch([self.vocabulary.bos_id, *prefix])
        with evaluating(self.model):
            memory, state = self.model.encode(self.source, self.lengths)
            features, _, _ = self.model.advance(inputs, memory, state)
            return next_log_probs(self.model, features[0], self.vocabulary)

    def choices(self, log_probs: Float[Tensor, " vocab"]) -> list[Record]:
        top, ids = (part.tolist() for part in log_probs.topk(min(CHOICES, len(log_probs))))
        return [
            {"id": token, "label": name, "probability": round(math.exp(log_prob), 4)}
            for token, name, log_prob in zip(ids, self.labels(ids), top, strict=True)
        ]

    def labels(self, ids: Iterable[int]) -> list[str]:
        return [label(piece) for piece in self.vocabulary.pieces(list(ids))]

    def batch(self, ids: list[int]) -> Tensor:
        return torch.tensor([ids], device=device_of(self.model))
