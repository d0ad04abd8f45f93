"""How gently must one fine-tune? The shipped Transformer on 200 of Multi30k's captions.

What it gains is scored on Multi30k's validation set, and what it loses on Tatoeba's.
"""

import dataclasses
import functools
from typing import Any

import attnbook
from attnbook.data import load_corpus
from attnbook.fine_tuning import gentle_settings
from attnbook.training import Recipe
from experiments.common.records import Result, ResultFile

NUM_PAIRS = 200
GENTLE = gentle_settings(NUM_PAIRS)
RECIPES: dict[str, dict[str, Any] | None] = {
    "No fine-tuning": None,
    **{f"Adam at {rate:g}": GENTLE | {"learning_rate": rate} for rate in (1e-4, 3e-4, 1e-3)},
    "A new model's rates": {name: GENTLE[name] for name in ("steps", "batch_size")},
}


def measure(settings: dict[str, Any] | None) -> Result:
    translator, new, old = attnbook.load(), load_corpus("multi30k"), load_corpus("tatoeba")
    if settings is not None:
        few = new.train[:: len(new.train) // NUM_PAIRS][:NUM_PAIRS]
        attnbook.fine_tune(
            translator, dataclasses.replace(new, train=few, valid=()), Recipe(**settings)
        )
    scores = {c.name: round(translator.evaluate(c.valid).scores.sacrebleu, 2) for c in (new, old)}
    return {"recipe": settings, **scores}


if __name__ == "__main__":
    for name, settings in RECIPES.items():
        ResultFile("fine_tuning").run(name, functools.partial(measure, settings))
