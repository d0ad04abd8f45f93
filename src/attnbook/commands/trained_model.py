"""`attnbook train --from`: fine-tuning."""

import argparse
import logging
from typing import Any

import torch

from attnbook.commands import settings as flags
from attnbook.commands.held_out import corpus_for
from attnbook.errors import require
from attnbook.fine_tuning import fine_tune, gentle_settings
from attnbook.training import History, Recipe
from attnbook.translator import load

logger = logging.getLogger(__name__)


class TrainedModel:
    """It has the methods of `NewModel`."""

    def __init__(self, options: argparse.Namespace, record: dict[str, Any] | None) -> None:
        require(options.preset is None, "--preset does not apply with --from")
        require(
            record is None or "from" in record["notes"],
            f"cannot resume {options.out} with --from: it did not begin with one",
        )
        given = flags.recipe_flags(flags.given_flags(options))
        self.settings = flags.combine(record["recipe"] if record else {}, given)
        start = record["notes"]["from"] if record and options.start is None else options.start
        self.translator = load(start, device="cpu")
        # The starting weights are checked by their hash, so their folder may have moved.
        self.notes = record["notes"] if record else {"from": self.translator._opened_as}

    def prepare(self, data: flags.Settings, device: torch.device) -> None:
        self.corpus = corpus_for(self.translator, **data)
        self.settings = flags.combine(gentle_settings(len(self.corpus.train)), self.settings)
        self.translator.model.to(device)
        logger.info("fine-tuning %s, on %s; %s", self.notes["from"], device, self.corpus)

    def train(self, **options: Any) -> tuple[History, str]:
        recipe = Recipe(**self.settings)
        tuned = fine_tune(self.translator, self.corpus, recipe, notes=self.notes, **options)
        return tuned.history, tuned.change()
