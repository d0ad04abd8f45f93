"""Train a translator, and save it in a folder."""

import argparse
import dataclasses
import logging
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from attnbook.commands import settings as flags
from attnbook.commands.data_flags import add_data_flags, given_data_flags
from attnbook.commands.tracking import wandb_logging
from attnbook.data import Vocabulary, load_corpus
from attnbook.data.embeddings import load_pretrained
from attnbook.data.vocabulary import characters_of, size_for
from attnbook.devices import choose_device, memory_of
from attnbook.errors import require
from attnbook.models import ARCHITECTURES, sizes
from attnbook.training import train
from attnbook.training.runs import RunFolder
from attnbook.training.team import Team, joining_team

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    parser.add_argument("--preset", choices=tuple(flags.PRESETS), help="flags override it")
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--resume", action="store_true", help="continue the run in DIR, if any")
    again.add_argument("--overwrite", action="store_true", help="replace the run in DIR")
    parser.add_argument(
        "--checkpoint-seconds", type=float, default=60, metavar="X", help="default: 60"
    )
    parser.add_argument("--wandb", metavar="PROJECT", help="also log to Weights & Biases")
    add_data_flags(parser)
    flags.add_flags(parser)


def require_room_to_train(config: Any, device: torch.device) -> None:
    """Now, and not when the system kills the process."""
    needed = 12 * sizes.estimate(config)  # bytes: the weights, their gradients and one momentum
    memory = memory_of(device)
    require(
        needed <= memory,
        f"{sizes.largest_size(config)} makes a model that needs over {needed / 1e9:.0f} GB to "
        f"train, and {device} has {memory / 1e9:.0f}",
    )


def run(options: argparse.Namespace) -> None:
    folder = RunFolder(options.out)
    record = folder.read_record() if options.resume else None
    preset = flags.PRESETS.get(options.preset, {})
    earlier = flags.DEFAULTS if record is None else flags.recorded_settings(record)
    settings = flags.combine(earlier, preset, flags.given_flags(options))
    require(
        record is None or settings["arch"] == earlier["arch"],
        f"cannot resume {options.out}: it began with --arch {earlier['arch']}",
    )
    data = (flags.recorded_data(record) if record else {}) | given_data_flags(options)
    require("data" in data, "say what to train on, with --data")
    config = flags.model_config(settings)
    recipe = flags.make_recipe(settings, config)

    with ExitStack() as stack:
        device = stack.enter_context(joining_team(choose_device(options.device)))
        team = Team.current()
        team.ask_leader(lambda: folder.check(options.resume, options.overwrite))

        corpus = load_corpus(data["data"], **{k: v for k, v in data.items() if k != "data"})
        if record is None and options.vocab_size is None:
            settings["vocab_size"] = size_for(characters_of(corpus.train))
        vocabulary = folder.stored_vocabulary() if record else None
        vocabulary = vocabulary or Vocabulary.train(corpus.train, settings["vocab_size"])
        config = dataclasses.replace(config, vocab_size=len(vocabulary))
        require_room_to_train(config, device)
        torch.manual_seed(recipe.seed)
        model_class, _ = ARCHITECTURES[settings["arch"]]
        model = model_class(config)
        # A checkpoint has the embeddings in it, so resuming does not need the file.
        if settings["pretrained_embeddings"] and not (record and folder.has_weights()):
            load_pretrained(model.embedding.table, vocabulary, settings["pretrained_embeddings"])
        size = sum(weight.numel() for weight in model.parameters())
        logger.info("%s with %s weights, on %s; %s", settings["arch"], f"{size:,}", device, corpus)

        callbacks: list[Any] = []
        if options.wandb and team.leads:
            callbacks.append(
                stack.enter_context(wandb_logging(options.wandb, folder.path, data | settings))
            )
        try:
            history = train(
                model,
                corpus,
                vocabulary,
                recipe,
                device=device,
                out=options.out,
                resume=options.resume,
                overwrite=options.overwrite,
                checkpoint_seconds=options.checkpoint_seconds,
                callbacks=callbacks,
                notes={name: settings[name] for name in ("vocab_size", "pretrained_embeddings")},
            )
        except KeyboardInterrupt:
            logger.info(
                "to continue: attnbook train --resume --out %s", shlex.quote(str(folder.path))
            )
            raise

    if team.leads:
        from attnbook.figures.training import save_loss_plot  # matplotlib is slow to import

        save_loss_plot(history, options.out / "loss.png")
        last = history.last
        valid = "no validation pairs"
        if last.valid_loss is not None:
            valid = f"validation loss {last.valid_loss:.3f}"
        print(f"{options.out}: {last.step:,} steps, {valid}")
