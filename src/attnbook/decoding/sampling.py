"""Writing with a language model, by drawing one token after another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from attnbook.devices import device_of, evaluating
from attnbook.errors import require, require_positive
from attnbook.models import TranslationModel
from attnbook.models.interface import Nest


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """How to choose the next token. The three settings act in this order."""

    temperature: float = 1.0  # divides the logits; 0 always takes the likeliest token
    top_k: int | None = None  # keep only so many tokens
    top_p: float = 1.0  # keep the fewest tokens whose probabilities reach this sum

    def __post_init__(self) -> None:
        require(
            0 <= self.temperature < math.inf,
            f"temperature must be 0 or a positive number; got {self.temperature}",
        )
        require_positive(self, "top_k")
        require(0 < self.top_p <= 1, f"top_p must be above 0 and at most 1; got {self.top_p}")

    def probabilities(self, logits: Float[Tensor, " vocab"]) -> Float[Tensor, " vocab"]:
        """Each token's chance of being chosen."""
        logits = logits.cpu().double()
        if self.temperature == 0:
            return torch.zeros_like(logits).index_fill(0, logits.argmax(), 1.0)
        kept, tokens = logits.topk(min(self.top_k or len(logits), len(logits)))  # likeliest first
        chances = ((kept - kept[0]) / self.temperature).softmax(0)
        chances = chances * (chances.cumsum(0) - chances < self.top_p)
        return torch.zeros_like(logits).scatter(0, tokens, chances / chances.sum())

    def choose(self, logits: Float[Tensor, " vocab"], random: torch.Generator | None) -> int:
        if self.temperature == 0:
            return int(logits.argmax())
        return int(self.probabilities(logits).multinomial(1, generator=random))


def read(model: TranslationModel, tokens: Sequence[int], state: Nest) -> tuple[Tensor, Nest]:
    """The logits after the last of `tokens`, and the new state. Many at once are a prefill."""
    with evaluating(model):
        ids = torch.tensor([tokens], device=device_of(model))
        if state is None:
            _, state = model.encode(ids[:, :0], torch.zeros(1, dtype=torch.int64))
        features, state, _ = model.advance(ids, None, state)
        return model.project(features[:, -1])[0], state


def sample(
    model: TranslationModel,
    prompt: Sequence[int],
    sampler: Sampler,
    random: torch.Generator | None = None,
) -> Iterator[int]:
    """Tokens without end. When the context is full, the model reads its later half afresh."""
    context = model.max_length or math.inf
    require(len(prompt) > 0, "the prompt is empty; give the model something to continue")
    require(
        len(prompt) <= context,
        f"the prompt has {len(prompt):,} tokens, and the model's context is {context:,}",
    )
    seen = list(prompt)
    logits, state = read(model, seen, None)
    while True:
        token = sampler.choose(logits, random)
        yield token
        seen.append(token)
        if len(seen) <= context:
            logits, state = read(model, [token], state)
        else:
            seen = seen[-(len(seen) // 2) :]
            logits, state = read(model, seen, None)
