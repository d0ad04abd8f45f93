"""The second stage of the shipped Transformer's training: deeper, and on swapped pairs."""

import argparse
import dataclasses
from pathlib import Path

from torch import nn

import attnbook
from attnbook.data import load_corpus
from attnbook.models import Transformer
from attnbook.training import Recipe, train
from experiments.benchmarks.swaps import Swapper

# The block of the first stage that each block of the second starts from.
ORIGINS = {"encoder": (0, 1, 1, 2), "decoder": (0, 0, 1)}
EPOCHS = 9  # each with swaps of its own
RECIPE = Recipe(steps=6600, batch_tokens=3000, muon_rate=0.01, learning_rate=0.005)


def deepened(model: Transformer) -> Transformer:
    """The same function with more blocks: a repeated block starts by adding nothing."""
    depths = {f"num_{stack}_layers": len(origins) for stack, origins in ORIGINS.items()}
    deeper = Transformer(dataclasses.replace(model.config, dropout=0.1, **depths))
    for name in ("embedding", "encoder_norm", "decoder_norm"):
        deeper.get_submodule(name).load_state_dict(model.get_submodule(name).state_dict())
    for stack, origins in ORIGINS.items():
        for place, origin in enumerate(origins):
            block = deeper.get_submodule(f"{stack}.{place}")
            block.load_state_dict(model.get_submodule(f"{stack}.{origin}").state_dict())
            for name, weight in block.named_parameters():
                if origin in origins[:place] and ".output." in name:
                    nn.init.zeros_(weight)
    return deeper


def train_second_stage(first_stage: str, folder: Path) -> None:
    start, corpus = attnbook.load(first_stage), load_corpus("tatoeba")
    assert isinstance(start.model, Transformer)
    swapper = Swapper(corpus.train)
    swapped = [pair for _ in range(EPOCHS) for pair in swapper.epoch()]
    corpus = dataclasses.replace(corpus, train=swapped)
    train(deepened(start.model), corpus, start.vocabulary, RECIPE, out=folder, resume=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_stage")
    parser.add_argument("folder", type=Path)
    train_second_stage(**vars(parser.parse_args()))
