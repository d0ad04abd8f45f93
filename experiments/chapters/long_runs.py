"""Do the leads of the short comparisons last? Six passes over Multi30k, with dropout.

Each run records its validation loss at every tenth, so that a gap can be plotted against steps.
`architectures` takes its equal time from the `pace` of the experiment of that name.
"""

import argparse
import dataclasses
import functools
import itertools
import statistics

from attnbook.models import Luong, LuongConfig, Transformer, TransformerConfig
from attnbook.training import Recipe
from experiments.chapters import architectures
from experiments.common.comparison import RECURRENT_SIZES, SEEDS, Build, multi30k, trial
from experiments.common.records import RUNS, ResultFile

STEPS, DROPOUT = 3000, 0.1
RECIPE = Recipe(steps=STEPS, batch_tokens=1000)
RADIUS = 5  # a caption has about 15 pieces, so the paper's 10 would hide almost nothing
KEPT = RUNS / "long-runs"

Variants = dict[str, tuple[Build, int]]  # each with its steps


def with_heads(num_heads: int, vocab_size: int) -> Transformer:
    return Transformer(
        TransformerConfig(
            vocab_size=vocab_size, num_heads=num_heads, num_encoder_layers=2, dropout=DROPOUT
        )
    )


def with_window(window: str, vocab_size: int) -> Luong:
    return Luong(
        LuongConfig(
            vocab_size=vocab_size,
            score="scaled-dot",
            window=window,
            window_radius=RADIUS,
            dropout=DROPOUT,
            **RECURRENT_SIZES,
        )
    )


def heads() -> Variants:
    return {f"heads {n}": (functools.partial(with_heads, n), STEPS) for n in (4, 1, 16)}


def windows() -> Variants:
    names = ("global", "local-m", "local-p")
    return {name: (functools.partial(with_window, name), STEPS) for name in names}


def recurrent_or_not() -> Variants:
    paces = ResultFile("architectures").read()["pace"]
    ratio = statistics.median(paces["recurrent"]) / statistics.median(paces["transformer"])
    transformer = functools.partial(architectures.transformer, dropout=DROPOUT)
    return {
        "recurrent": (functools.partial(architectures.recurrent, dropout=DROPOUT), STEPS),
        "transformer, equal steps": (transformer, STEPS),
        "transformer, equal time": (transformer, round(STEPS * ratio)),
    }


QUESTIONS = {"heads": heads, "windows": windows, "architectures": recurrent_or_not}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=tuple(QUESTIONS))
    variants = QUESTIONS[parser.parse_args().question]()
    results = ResultFile("long_runs")
    for seed, (name, (build, steps)) in itertools.product(SEEDS, variants.items()):
        recipe = dataclasses.replace(RECIPE, steps=steps)
        run = functools.partial(trial, build, multi30k(), recipe, seed, KEPT)
        results.run(f"{name}, seed {seed}", run)
