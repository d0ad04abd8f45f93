"""`train_language_model`: the trainer on running text."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol

from attnbook.data import TextCorpus
from attnbook.data.windows import Windows
from attnbook.errors import require
from attnbook.models import TranslationModel
from attnbook.storage import Tokeniser, sha256
from attnbook.training.dataset import TrainingData
from attnbook.training.history import History
from attnbook.training.recipe import Recipe
from attnbook.training.trainer import fit


class TextTokeniser(Tokeniser, Protocol):
    def encode(self, text: str) -> list[int]: ...

    def decode(self, ids: Sequence[int]) -> str: ...


def train_language_model(
    model: TranslationModel,
    corpus: TextCorpus,
    tokeniser: TextTokeniser,
    recipe: Recipe,
    **options: Any,
) -> History:
    """Train `model` in place to predict each next token. The keywords are those of `train`.

    The windows are as long as `model.max_length`, or `recipe.max_seq_length` if it has none.
    A recipe's defaults are for translators: give it `label_smoothing=0` for the best loss.
    """
    context = model.max_length or recipe.max_seq_length
    require(
        (recipe.batch_tokens or context) >= context,
        f"batch_tokens {recipe.batch_tokens} is less than one window of {context:,} tokens",
    )
    windows = Windows(tokeniser.encode(corpus.train), context, shifting=True)
    data = TrainingData(
        windows,
        Windows(tokeniser.encode(corpus.valid), context) if corpus.valid else None,
        tokeniser,
        identity={"text": sha256(windows.ids.tobytes())},
        origin={"files": {"settings": corpus._read_by}},
        info={"training": {"corpus": corpus.name}},
    )
    return fit(model, data, dataclasses.replace(recipe, max_seq_length=context), **options)
