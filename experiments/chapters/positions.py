"""Does the position scheme matter to a translator? All seven, in one Transformer on Multi30k."""

import functools
import itertools

from attnbook.models import Transformer, TransformerConfig
from attnbook.models.transformer import POSITIONS
from attnbook.training import Recipe
from experiments.common.comparison import SEEDS, multi30k, trial
from experiments.common.records import Result, ResultFile

RECIPE = Recipe(steps=400, batch_tokens=1000)


def measure(scheme: str, seed: int) -> Result:
    def build(vocab_size: int) -> Transformer:
        config = TransformerConfig(vocab_size=vocab_size, num_encoder_layers=2, positions=scheme)
        return Transformer(config)

    return {"scheme": scheme, **trial(build, multi30k(), RECIPE, seed)}


if __name__ == "__main__":
    results = ResultFile("positions")
    for seed, scheme in itertools.product(SEEDS, POSITIONS):
        results.run(f"{scheme}, seed {seed}", functools.partial(measure, scheme, seed))
