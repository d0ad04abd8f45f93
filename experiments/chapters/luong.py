"""Which score, and which window? Luong's model on Multi30k, with one thing changed at a time.

Every variant departs from the same one: the general score, global attention, input feeding.
"""

import argparse
import functools
import itertools
from typing import Any

import torch
from torch import Tensor, nn

from attnbook.attention import Score
from attnbook.models import Luong, LuongConfig
from experiments.common.comparison import RECIPE, RECURRENT_SIZES, SEEDS, multi30k, trial
from experiments.common.records import Result, ResultFile

VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "scores": {
        "general": {},
        "dot": {"score": "dot"},
        "scaled dot": {"score": "scaled-dot"},
        "concat": {"score": "concat"},
        "location": {"score": "location"},
        "tanh product": {},  # not one of the library's scores; `build` puts it in
    },
    "windows": {
        "local-m, D = 2": {"window": "local-m", "window_radius": 2},
        "local-p, D = 2": {"window": "local-p", "window_radius": 2},
    },
    "feeding": {"no input feeding": {"input_feeding": False}},
}


class TanhProductScore(Score):
    """tanh(W q) · tanh(U k), which is sometimes mistaken for the additive score."""

    def __init__(self, query_size: int, key_size: int, num_units: int) -> None:
        super().__init__()
        self.query_layer = nn.Linear(query_size, num_units, bias=False)
        self.key_layer = nn.Linear(key_size, num_units, bias=False)

    def prepare(self, keys: Tensor) -> Tensor:
        return torch.tanh(self.key_layer(keys))

    def forward(self, query: Tensor, prepared: Tensor) -> Tensor:
        return super().forward(torch.tanh(self.query_layer(query)), prepared)


def measure(question: str, variant: str, seed: int) -> Result:
    def build(vocab_size: int) -> Luong:
        settings = {**RECURRENT_SIZES, **VARIANTS[question][variant]}
        config = LuongConfig(vocab_size=vocab_size, **settings)
        model = Luong(config)
        if variant == "tanh product":
            sizes = (config.decoder_size, config.annotation_size, config.num_units)
            model.score = TanhProductScore(*sizes)
        return model

    return {"variant": variant, **trial(build, multi30k(), RECIPE, seed)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=tuple(VARIANTS))
    question = parser.parse_args().question
    results = ResultFile("luong")
    for seed, variant in itertools.product(SEEDS, VARIANTS[question]):
        results.run(f"{variant}, seed {seed}", functools.partial(measure, question, variant, seed))
