"""Train a translator or a language model, and save it in a folder."""

import argparse
import logging
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from attnbook.commands import settings as flags
from attnbook.commands.data_flags import add_data_flags, given_data_flags
from attnbook.commands.language_model import NewLanguageModel
from attnbook.commands.new_model import NewModel
from attnbook.commands.tracking import wandb_logging
from attnbook.commands.trained_model import TrainedModel
from attnbook.devices import allow_onednn, choose_device
from attnbook.errors import require
from attnbook.training.runs import RunFolder
from attnbook.training.team import Team, joining_team

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run's folder")
    parser.add_argument("--preset", choices=tuple(flags.PRESETS), help="flags override it")
    text = "fine-tune this model, with a gentle recipe by default"
    parser.add_argument("--from", dest="start", metavar="NAME|DIR", help=text)
    again = parser.add_mutually_exclusive_group()
    again.add_argument("--resume", action="store_true", help="continue the run in DIR, if any")
    again.add_argument("--overwrite", action="store_true", help="replace the run in DIR")
    parser.add_argument(
        "--checkpoint-seconds", type=float, default=60, metavar="X", help="default: 60"
    )
    parser.add_argument("--wandb", metavar="PROJECT", help="also log to Weights & Biases")
    add_data_flags(parser)
    flags.add_flags(parser)


def job_for(
    options: argparse.Namespace, record: dict[str, Any] | None
) -> TrainedModel | NewModel | NewLanguageModel:
    if options.start is not None or (record and "from" in record["notes"]):
        return TrainedModel(options, record)
    if flags.architecture(options, record) == "lm":
        return NewLanguageModel(options, record)
    return NewModel(options, record)


def run(options: argparse.Namespace) -> None:
    allow_onednn()
    folder = RunFolder(options.out)
    record = folder.read_record() if options.resume else None
    job = job_for(options, record)
    data = (flags.recorded_data(record) if record else {}) | given_data_flags(options)
    require("data" in data, "say what to train on, with --data")

    with ExitStack() as stack:
        device = stack.enter_context(joining_team(choose_device(options.device)))
        team = Team.current()
        team.ask_leader(lambda: folder.check(options.resume, options.overwrite))
        job.prepare(data, device)

        callbacks: list[Any] = []
        if options.wandb and team.leads:
            tracking = wandb_logging(options.wandb, folder.path, data | job.settings)
            callbacks.append(stack.enter_context(tracking))
        try:
            history, outcome = job.train(
                device=device,
                out=options.out,
                resume=options.resume,
                overwrite=options.overwrite,
                checkpoint_seconds=options.checkpoint_seconds,
                callbacks=callbacks,
            )
        except KeyboardInterrupt:
            logger.info(
                "to continue: attnbook train --resume --out %s", shlex.quote(str(folder.path))
            )
            raise

    if team.leads:
        from attnbook.figures.training import save_loss_plot  # matplotlib is slow to import

        save_loss_plot(history, options.out / "loss.png")
        print(f"{options.out}: {history.last.step:,} steps, {outcome}")
