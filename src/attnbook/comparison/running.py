"""Train each variant with each seed, and never the same run twice."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import torch

from attnbook import storage
from attnbook.comparison.folders import folder_for
from attnbook.comparison.results import Comparison, Run
from attnbook.data import Corpus, Vocabulary
from attnbook.data.pairs import group_references
from attnbook.errors import AttnbookError, require
from attnbook.metrics import corpus_bleu
from attnbook.models import TranslationModel
from attnbook.models.plugging import accepts
from attnbook.training import Recipe, train, validation_loss
from attnbook.translator import Translator

Build = Callable[[int], TranslationModel]  # from the size of the vocabulary
SCORES = "scores.json"


def compare(
    variants: Mapping[str, Build],
    corpus: Corpus,
    vocabulary: Vocabulary,
    recipe: Recipe,
    *,
    seeds: int | Iterable[int] = 3,
    out: str | os.PathLike[str] | None = None,
    device: str | torch.device | None = None,
) -> Comparison:
    """Train every variant on the same batches, once for each seed, and score the validation set.

    A variant is a function from the size of the vocabulary to a new model. The first is the
    baseline. With `out`, each run is kept there as a model folder, and the same call goes on from
    where it stopped. A run whose model, recipe or data has changed since is trained afresh, beside
    the old one. The test set is never opened.
    """
    seeds = list(range(seeds) if isinstance(seeds, int) else seeds)
    require(seeds and len(set(seeds)) == len(seeds), "give one seed or more, each only once")
    require(isinstance(variants, Mapping) and variants, "give variants as {'baseline': build, ...}")
    for name, build in variants.items():
        require(
            isinstance(name, str) and accepts(build, 1) and not isinstance(build, torch.nn.Module),
            f"the variant {name!r} must be a name with a function from vocab_size to a new model",
        )
    require(recipe.minutes is None, "a comparison needs equal steps; give steps, not minutes")
    require(len(corpus.valid), "a comparison needs validation pairs")

    runs: dict[str, list[Run]] = {name: [] for name in variants}
    for seed in seeds:  # outermost, so that a variant that cannot run fails early
        seeded = dataclasses.replace(recipe, seed=seed)
        for name, build in variants.items():
            try:
                model = fresh_model(build, len(vocabulary), seed)
                require_new(model, [run for own in runs.values() for run in own])
                folder = None
                if out:
                    folder = folder_for(Path(out), name, model, corpus, vocabulary, seeded)
                runs[name].append(one_run(model, corpus, vocabulary, seeded, folder, device))
            except AttnbookError as error:
                raise AttnbookError(f"{name}, seed {seed}: {error}") from error
    return Comparison(runs)


def fresh_model(build: Build, vocab_size: int, seed: int) -> TranslationModel:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        model = build(vocab_size)
    require(
        isinstance(model, TranslationModel),
        f"its function must return a TranslationModel; got a {type(model).__name__}",
    )
    size = getattr(getattr(model, "config", None), "vocab_size", vocab_size)
    require(
        size == vocab_size,
        f"its function must use the vocab_size that it is given, {vocab_size}, and not {size}",
    )
    return model


def require_new(model: TranslationModel, earlier: list[Run]) -> None:
    trained = {weight for run in earlier for weight in run.translator.model.parameters()}
    require(
        trained.isdisjoint(model.parameters()),
        "its function gave weights that another run has trained; build every part anew inside it",
    )


def one_run(
    model: TranslationModel,
    corpus: Corpus,
    vocabulary: Vocabulary,
    recipe: Recipe,
    folder: Path | None,
    device: str | torch.device | None,
) -> Run:
    history = train(
        model, corpus, vocabulary, recipe, device=device, out=folder, resume=bool(folder)
    )
    translator = Translator(
        model,
        vocabulary,
        source_language=corpus.source_language,
        target_language=corpus.target_language,
    )
    if folder and (folder / SCORES).exists():
        scores = storage.read_json(folder / SCORES, "valid")["valid"]
    else:
        sources, references = group_references(corpus.valid)
        scores = {
            "bleu": corpus_bleu(
                translator.translate(sources, beam_size=1, split=False), references
            ),
            "loss": validation_loss(model, corpus.valid, vocabulary),
        }
        if folder:
            storage.write_json(folder / SCORES, {"valid": scores})
    model.cpu()  # so that a long comparison does not fill a GPU
    return Run(seed=recipe.seed, history=history, translator=translator, folder=folder, **scores)
