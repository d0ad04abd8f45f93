"""What the comparisons share: the seeds, the corpora, and one seeded run with its figures.

A comparison changes one thing and keeps the batches, the steps and the recipe. `trial` leaves
the test set closed: its scores are those of the validation set, translated greedily.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from attnbook import Translator
from attnbook.data import Corpus, Vocabulary, load_corpus
from attnbook.metrics import corpus_bleu
from attnbook.models import TranslationModel
from attnbook.models.stock import describe
from attnbook.training import Recipe, train, validation_loss
from experiments.common.records import Result

SEEDS = (0, 1, 2)
# Half of the library's default widths, so that dozens of runs fit in an hour.
RECURRENT_SIZES: dict[str, Any] = {"embedding_size": 128, "encoder_size": 64, "decoder_size": 128}
RECIPE = Recipe(steps=800, batch_tokens=1000)
LOSS_SAMPLE = 1000  # training pairs, on which the finished model's training loss is measured

Build = Callable[[int], TranslationModel]  # from the size of the vocabulary


class Data(NamedTuple):
    corpus: Corpus
    vocabulary: Vocabulary


@functools.cache
def multi30k(num_pairs: int | None = None) -> Data:
    """Multi30k, or training pairs spread evenly through it, with a vocabulary of their own."""
    corpus = load_corpus("multi30k")
    if num_pairs is not None:
        stride = len(corpus.train) // num_pairs
        corpus = dataclasses.replace(corpus, train=corpus.train[::stride][:num_pairs])
    return Data(corpus, Vocabulary.train(corpus.train))


def fit(
    build: Build, data: Data, recipe: Recipe, seed: int, validate: bool = False
) -> tuple[Translator, Result]:
    """Train a fresh model. `validate` also measures the validation loss at each tenth."""
    corpus, vocabulary = data
    torch.manual_seed(seed)
    model = build(len(vocabulary))
    watched = corpus if validate else dataclasses.replace(corpus, valid=())
    history = train(model, watched, vocabulary, dataclasses.replace(recipe, seed=seed))
    result: Result = {
        "seed": seed,
        "steps": recipe.steps,
        "batch_tokens": recipe.batch_tokens,
        "pairs": len(corpus.train),
        "config": describe(model),
        "weights": sum(weight.numel() for weight in model.parameters()),
    }
    if validate:
        losses = [report.valid_loss for report in history.reports]
        result["valid_losses"] = [round(loss, 4) for loss in losses if loss is not None]
    return Translator(model, vocabulary), result


def quality(translator: Translator, corpus: Corpus) -> Result:
    model, vocabulary = translator.model, translator.vocabulary
    sample = corpus.train[:: max(1, len(corpus.train) // LOSS_SAMPLE)][:LOSS_SAMPLE]
    sources, references = zip(*corpus.valid, strict=True)
    return {
        "train_loss": round(validation_loss(model, sample, vocabulary), 4),
        "valid_loss": round(validation_loss(model, corpus.valid, vocabulary), 4),
        "bleu": round(corpus_bleu(translator.translate(sources, beam_size=1), references), 2),
    }


def trial(build: Build, data: Data, recipe: Recipe, seed: int, validate: bool = False) -> Result:
    translator, result = fit(build, data, recipe, seed, validate)
    return {**result, **quality(translator, data.corpus)}
