"""What matters in a Transformer? One change at a time to a small one, on Multi30k."""

import argparse
import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

from torch import nn

from attnbook.models import Transformer, TransformerConfig
from attnbook.training import Recipe
from experiments.chapters.t5_embeddings import start_from_t5
from experiments.common.comparison import SEEDS, multi30k, trial
from experiments.common.records import Result, ResultFile

MUON = Recipe(steps=500, batch_tokens=1000)
ADAM = dataclasses.replace(MUON, optimizer="adam", warmup_steps=100)
ADAM_RATES = (0.001, 0.002, 0.004, 0.008)
TUNING_SEED = 3  # not one of SEEDS, so that the chosen rate's luck is not in the comparison

RESULTS = ResultFile("ablations")

Changes = dict[str, Any]


def measure(
    seed: int,
    recipe: Recipe = MUON,
    layers: int = 2,
    borrow: bool = False,
    random_start: bool = False,
    **settings: Any,
) -> Result:
    data = multi30k()

    def build(vocab_size: int) -> Transformer:
        depths: Changes = {"num_encoder_layers": layers, "num_decoder_layers": layers}
        model = Transformer(TransformerConfig(vocab_size=vocab_size, **depths, **settings))
        if borrow:
            start_from_t5(model.embedding.table, data.vocabulary)
        if random_start:  # PyTorch's own, in place of the library's zero output matrices
            for layer in model.modules():
                if isinstance(layer, nn.Linear):
                    layer.reset_parameters()
        return model

    return {"recipe": dataclasses.asdict(recipe), **trial(build, data, recipe, seed)}


def run(key: str, variant: str, seed: int, changes: Changes) -> Result:
    return RESULTS.run(key, lambda: {"variant": variant, **measure(seed, **changes)})


def tuned_adam() -> Changes:
    """The rate and the start that give Adam its lowest validation loss."""
    tried = {
        f"Adam at {rate}" + ", random start" * random_start: {
            "recipe": dataclasses.replace(ADAM, learning_rate=rate),
            "random_start": random_start,
        }
        for random_start, rate in itertools.product((True, False), ADAM_RATES)
    }
    losses = {key: run(key, "Adam's rate", TUNING_SEED, tried[key])["valid_loss"] for key in tried}
    return tried[min(losses, key=losses.__getitem__)]


def norms() -> dict[str, Changes]:
    """Under Adam, for which the claims about warm-up were made."""
    adam = tuned_adam()
    recipes = {
        "with": adam["recipe"],
        "without": dataclasses.replace(adam["recipe"], warmup_steps=1),
    }
    return {
        f"{norm}-norm {warm} warm-up": {**adam, "norm": norm, "recipe": recipe}
        for norm in ("pre", "post")
        for warm, recipe in recipes.items()
    }


def deep_norms() -> dict[str, Changes]:
    """The same at the paper's depth, with the rate left as it was tuned."""
    return {
        f"{variant}, 6 layers": {**changes, "layers": 6} for variant, changes in norms().items()
    }


def longer() -> dict[str, Changes]:
    """Do the leads of a short run last when it is twice as long?"""
    variants: dict[str, Changes] = {
        "baseline": {},
        "T5's embeddings": {"borrow": True},
        "Adam": tuned_adam(),
    }
    return {
        f"{variant}, twice the steps": {
            **changes,
            "recipe": dataclasses.replace(changes.get("recipe", MUON), steps=1000),
        }
        for variant, changes in variants.items()
    }


QUESTIONS: dict[str, Callable[[], dict[str, Changes]]] = {
    "layers": lambda: {"baseline": {}, **{f"layers {n}": {"layers": n} for n in (1, 4, 6)}},
    "heads": lambda: {f"heads {n}": {"num_heads": n} for n in (1, 2, 8, 16)},
    "embeddings": lambda: {"T5's embeddings": {"borrow": True}},
    "norms": norms,
    "deep-norms": deep_norms,
    "longer": longer,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", choices=tuple(QUESTIONS), help="default: all")
    chosen = parser.parse_args().question
    for question in [chosen] if chosen else QUESTIONS:
        for seed, (variant, changes) in itertools.product(SEEDS, QUESTIONS[question]().items()):
            run(f"{variant}, seed {seed}", variant, seed, changes)
