"""Does a narrow additive score underfit, and does a wide one overfit?

Bahdanau's model with only `num_units` changed, on all of Multi30k and on 2,000 of its pairs.
Nothing holds the small runs back from overfitting: no dropout, and many epochs.
"""

import argparse
import dataclasses
import functools
import itertools

from attnbook.models import Bahdanau, BahdanauConfig
from experiments.common.comparison import RECIPE, RECURRENT_SIZES, SEEDS, multi30k, trial
from experiments.common.records import Result, ResultFile

WIDTHS = (1, 2, 4, 16, 64, 128, 256)
FEW_PAIRS = 2000
FEW_STEPS = 300


def measure(part: str, num_units: int, seed: int) -> Result:
    def build(vocab_size: int) -> Bahdanau:
        config = BahdanauConfig(vocab_size=vocab_size, num_units=num_units, **RECURRENT_SIZES)
        return Bahdanau(config)

    if part == "all":
        result = trial(build, multi30k(), RECIPE, seed)
    else:
        recipe = dataclasses.replace(RECIPE, steps=FEW_STEPS)
        result = trial(build, multi30k(FEW_PAIRS), recipe, seed)
    return {"part": part, "num_units": num_units, **result}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("all", "few"))
    part = parser.parse_args().part
    results = ResultFile("num_units")
    for seed, width in itertools.product(SEEDS, WIDTHS):
        run = functools.partial(measure, part, width, seed)
        results.run(f"{part}, {width} units, seed {seed}", run)
