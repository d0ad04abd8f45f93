"""Which folder holds a run? A name is not enough: people edit a class and run the cell again."""

import copy
import dataclasses
import itertools
import json
import re
from pathlib import Path

import torch
from torch import Tensor

from attnbook import storage
from attnbook.data import Corpus, Vocabulary, make_batch
from attnbook.disk import make_folder
from attnbook.models import TranslationModel
from attnbook.training import Recipe

IDENTITY = "identity.json"
PROBE_PAIRS = 8


def folder_for(
    out: Path,
    name: str,
    model: TranslationModel,
    corpus: Corpus,
    vocabulary: Vocabulary,
    recipe: Recipe,
) -> Path:
    """`out/NAME/seed-N`, or `seed-N.2` and so on if that holds a run of something else."""
    text = json.dumps([list(corpus.train), list(corpus.valid)]).encode()
    exact = {
        "name": name,
        "model": storage.description_of(model),
        "recipe": dataclasses.asdict(recipe),
        "corpus": [corpus.name, corpus.source_language, corpus.target_language],
        "data": storage.sha256(text + vocabulary.model),
    }
    probe = behaviour(model, corpus, vocabulary, recipe)
    parent = out / (re.sub(r"\W+", "-", name).strip("-")[:60] or "variant")
    for attempt in itertools.count(1):
        folder = parent / (f"seed-{recipe.seed}" + f".{attempt}" * (attempt > 1))
        if not (folder / IDENTITY).exists():
            make_folder(folder)
            storage.write_json(folder / IDENTITY, {"exact": exact, "probe": probe.tolist()})
            break
        held = storage.read_json(folder / IDENTITY, "exact")
        # Another processor rounds otherwise.
        if held["exact"] == exact and torch.tensor(held["probe"]).allclose(probe, 1e-4, 1e-4):
            break
    return folder


@torch.no_grad()
def behaviour(
    model: TranslationModel, corpus: Corpus, vocabulary: Vocabulary, recipe: Recipe
) -> Tensor:
    """A few numbers that change when the model's first weights or its computation do.

    The weights are shaken first, because those that start at zero hide whatever lies behind them.
    The sentences are the longest, on which the most can differ, and dropout is on.
    """
    limit = min(recipe.max_seq_length, model.max_length or recipe.max_seq_length)
    longest = sorted(corpus.train, key=lambda pair: -len(pair[0]))[:PROBE_PAIRS]
    batch = make_batch(longest, vocabulary)
    shaken = copy.deepcopy(model).cpu().train()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        for weight in shaken.parameters():
            weight.add_(0.1 * (2 * torch.rand_like(weight) - 1))
        lengths = batch.source_lengths.clamp(max=limit)
        logits = shaken(batch.source[:, :limit], lengths, batch.target_input[:, :limit])
    return logits[..., -1].flatten().float().nan_to_num()
