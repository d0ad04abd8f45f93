"""How far back can each position scheme find one marked symbol? Train on 32 tokens, test to 2,048.

The model and the task are the far ones of `extrapolation`, trained for longer. At this length even
ALiBi's flattest slope, 1/256, takes eight points from a score.
"""

import functools
import itertools

import torch

from attnbook.models import TransformerConfig
from attnbook.models.transformer import POSITIONS
from experiments.chapters.extrapolation import GROUP, SYMBOLS, Labeller, examples, fit
from experiments.common.comparison import SEEDS
from experiments.common.records import Result, ResultFile

STEPS, STRINGS = 3000, 64
LENGTHS = (32, 64, 128, 256, 512, 1024, 2048)


@torch.no_grad()
def accuracy(model: Labeller) -> list[float]:
    """On the last few positions of each length. The model is causal, so one pass gives them all."""
    torch.manual_seed(1000)  # the same test strings for every model
    tokens, labels = examples("far", STRINGS, LENGTHS[-1])
    right = torch.cat([model(few).argmax(-1) for few in tokens.split(2)]) == labels
    return [round(float(right[:, end - GROUP : end].double().mean()), 3) for end in LENGTHS]


def measure(scheme: str, seed: int) -> Result:
    config = TransformerConfig(
        vocab_size=SYMBOLS + 1, d_model=64, d_ff=128, positions=scheme, max_seq_length=LENGTHS[-1]
    )
    torch.manual_seed(seed)
    model = Labeller(config)
    fit(model, "far", STEPS)
    return {"steps": STEPS, "strings": STRINGS, "lengths": LENGTHS, "accuracy": accuracy(model)}


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    results = ResultFile("far_task")
    for seed, scheme in itertools.product(SEEDS, POSITIONS):
        results.run(f"{scheme}, seed {seed}", functools.partial(measure, scheme, seed))
