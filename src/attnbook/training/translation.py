"""`train`: the trainer on pairs of sentences."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch

from attnbook.data import Corpus, Vocabulary
from attnbook.data.batches import EncodedPairs
from attnbook.errors import require
from attnbook.models import TranslationModel
from attnbook.storage import sha256
from attnbook.training.dataset import TrainingData
from attnbook.training.history import History
from attnbook.training.loop import mean_loss
from attnbook.training.progress import Callback
from attnbook.training.recipe import Recipe
from attnbook.training.runs import RunFolder
from attnbook.training.trainer import fit

logger = logging.getLogger(__name__)


def train(
    model: TranslationModel,
    corpus: Corpus,
    vocabulary: Vocabulary,
    recipe: Recipe,
    *,
    device: str | torch.device | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_seconds: float = 60.0,
    callbacks: Iterable[Callback] = (),
    notes: dict[str, Any] | None = None,
) -> History:
    """Train `model` in place. It ends on `device`, in evaluation mode.

    `recipe.seed` fixes the batches and the dropout; seed PyTorch before building the model to
    fix its first weights too. With `out`, the folder gets checkpoints and a log as training
    goes, and the saved model at the end. `notes` are JSON values to keep with the run. Each
    callback gets every `Report`. Setting the variable `TQDM_DISABLE=1` hides the progress bar.
    """
    if resume and out is not None:
        keep_first_vocabulary(RunFolder(Path(out)), corpus, vocabulary)
    return fit(
        model,
        encode_corpus(corpus, vocabulary, model, recipe),
        recipe,
        device=device,
        out=out,
        resume=resume,
        overwrite=overwrite,
        checkpoint_seconds=checkpoint_seconds,
        callbacks=callbacks,
        notes=notes,
    )


def keep_first_vocabulary(folder: RunFolder, corpus: Corpus, vocabulary: Vocabulary) -> None:
    """A program that learns its vocabulary again must still resume a run of the first release.

    That release normalised characters that are now kept, so the same text gave other pieces.
    """
    record, stored = folder.read_record(), folder.stored_vocabulary()
    if not record or "changed" in record["model"] or not stored or stored.model == vocabulary.model:
        return
    same_text = sentences_hash(EncodedPairs(corpus.train, stored)) == record["data"]["sentences"]
    if same_text and len(stored) == len(vocabulary):
        logger.warning("the vocabulary given is now the one that %s began with", folder.path)
        vars(vocabulary).update(vars(stored))  # in place, as the caller will translate with it


def sentences_hash(pairs: EncodedPairs) -> str:
    return sha256(pairs.sources.ids.tobytes() + pairs.targets.ids.tobytes())


def validation_loss(
    model: TranslationModel, pairs: Sequence[tuple[str, str]], vocabulary: Vocabulary
) -> float:
    """The cross-entropy of `pairs`, in nats per target token."""
    require(len(pairs) > 0, "there are no pairs to measure the loss on")
    return mean_loss(model, EncodedPairs(pairs, vocabulary))


def encode_corpus(
    corpus: Corpus, vocabulary: Vocabulary, model: TranslationModel, recipe: Recipe
) -> TrainingData:
    limit = min(recipe.max_seq_length, model.max_length or recipe.max_seq_length)
    train_pairs = EncodedPairs(corpus.train, vocabulary, limit)
    valid_pairs = EncodedPairs(corpus.valid, vocabulary, limit)
    require(len(train_pairs.usable), f"no training pair has at most {limit} tokens a side")
    for name, pairs in (("training", train_pairs), ("validation", valid_pairs)):
        if too_long := len(pairs.lengths) - len(pairs.usable):
            logger.warning("left out %d %s pair(s) of over %d tokens", too_long, name, limit)
    source, target = corpus.source_language, corpus.target_language
    return TrainingData(
        train_pairs,
        valid_pairs if len(valid_pairs.usable) else None,
        vocabulary,
        identity={
            "corpus": corpus.name,
            "source": source,
            "target": target,
            "sentences": sentences_hash(train_pairs),
        },
        origin={"files": corpus._origin} if corpus._origin else {},
        info={
            "source_language": source,
            "target_language": target,
            "training": {"corpus": corpus.name},
        },
    )
