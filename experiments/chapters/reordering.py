"""Can a local window follow a reordering? Copy a string of random letters, or reverse it.

The letters are independent, so a model can only get one right by reading it from the source.
"""

import functools
import itertools
import random

import torch

from attnbook import Translator
from attnbook.data import Corpus, Pair, Vocabulary, make_batch
from attnbook.models import Luong, LuongConfig
from attnbook.training import Recipe
from experiments.common.comparison import SEEDS, Data, one_run
from experiments.common.records import Result, ResultFile

LETTERS = "abcdefghijklmnopqrst"
TASKS = ("copy", "reverse")
WINDOWS = ("global", "local-m", "local-p")
RADIUS = 2
TRAINING_LENGTHS = range(4, 25)
TEST_LENGTH = 20
RECIPE = Recipe(steps=600, batch_tokens=600)


@functools.cache
def letters(task: str) -> Data:
    draw = random.Random(0)

    def pair(length: int) -> Pair:
        source = draw.choices(LETTERS, k=length)
        return Pair(" ".join(source), " ".join(source[::-1] if task == "reverse" else source))

    train = [pair(draw.choice(TRAINING_LENGTHS)) for _ in range(30_000)]
    valid = [pair(TEST_LENGTH) for _ in range(500)]
    return Data(Corpus(name=task, train=train, valid=valid), Vocabulary.train(train))


@torch.no_grad()
def by_position(translator: Translator, pairs: list[Pair]) -> Result:
    """Each step's accuracy and mean weights, given the true earlier letters."""
    model, batch = translator.model, make_batch(pairs, translator.vocabulary)
    assert batch.source.shape[1] == TEST_LENGTH + 1, "each letter should be one token"
    memory, state = model.encode(batch.source, batch.source_lengths)
    features, _, weights = model.advance(batch.target_input, memory, state, need_weights=True)
    assert weights is not None
    right = (model.project(features).argmax(-1) == batch.labels)[:, :TEST_LENGTH]
    return {
        "accuracy": right.double().mean(0).round(decimals=3).tolist(),
        # As text, a row takes one line of the result file.
        "mean_weights": [" ".join(f"{w:.2f}" for w in row) for row in weights.mean(0).tolist()],
    }


def measure(task: str, window: str, seed: int) -> Result:
    def build(vocab_size: int) -> Luong:
        config = LuongConfig(
            vocab_size=vocab_size,
            embedding_size=32,
            encoder_size=32,
            decoder_size=64,
            num_units=32,
            window=window,
            window_radius=RADIUS,
        )
        return Luong(config)

    data = letters(task)
    run, result = one_run(build, data, RECIPE, seed)
    translator = run.translator
    pairs = list(data.corpus.valid)
    outputs = translator.translate([pair.source for pair in pairs], beam_size=1)
    exact = sum(output == pair.target for output, pair in zip(outputs, pairs, strict=True))
    details = {"exact": exact / len(pairs), **by_position(translator, pairs)}
    return {"task": task, "window": window, "letters": len(LETTERS), **result, **details}


if __name__ == "__main__":
    results = ResultFile("reordering")
    for seed, task, window in itertools.product(SEEDS, TASKS, WINDOWS):
        run = functools.partial(measure, task, window, seed)
        results.run(f"{task}, {window}, seed {seed}", run)
