"""The measurements of the GPU check. Each runs in a process of its own, and prints JSON."""

import argparse
import dataclasses
import json
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from attnbook import Translator
from attnbook.commands import settings as flags
from attnbook.data import Corpus, Vocabulary, load_corpus
from attnbook.models import ARCHITECTURES
from attnbook.training import History, Report, train
from experiments.common.records import Result

BASE = flags.PRESETS["base"]
THROUGHPUT = {
    "bahdanau": {"arch": "bahdanau", "batch_tokens": 8000},
    "transformer": {"arch": "transformer", "batch_tokens": 8000},
    "base": BASE,
}
ONE_MINUTE = {"d_model": 256, "d_ff": 1024, "num_layers": 3, "dropout": 0.2, "batch_tokens": 6000}
GOAL = 59  # tokenised BLEU, in that minute
REHEARSAL = {"batch_size": 2, "steps": 12}
SCORING_SECONDS = 60  # kept back from the time that `base` may train


class Sitting(NamedTuple):
    device: str
    folder: Path  # for a run that takes several sittings
    deadline: float  # as `time.time` tells it

    @property
    def rehearses(self) -> bool:
        return self.device == "cpu"


def trained(
    settings: flags.Settings,
    corpus: Corpus,
    sitting: Sitting,
    zero_start: bool = True,
    **options: Any,
) -> tuple[Translator, History]:
    vocabulary = Vocabulary.train(corpus.train)
    settings = flags.combine(flags.DEFAULTS, settings, {"vocab_size": len(vocabulary)})
    if sitting.rehearses:
        smaller = {"d_model": 32, "d_ff": 32} if "d_model" in settings else {}
        settings = flags.combine(settings, REHEARSAL, smaller)
    config = flags.model_config(settings)
    torch.manual_seed(0)
    model = ARCHITECTURES[settings["arch"]][0](config)
    for layer in model.modules():
        if isinstance(layer, nn.Linear) and not zero_start:
            layer.reset_parameters()
    recipe = flags.make_recipe(settings, config)
    history = train(model, corpus, vocabulary, recipe, device=sitting.device, **options)
    return Translator(model, vocabulary), history


def multi30k(sitting: Sitting) -> Corpus:
    corpus = load_corpus("multi30k")
    if sitting.rehearses:
        return dataclasses.replace(corpus, train=corpus.train[:500], valid=corpus.valid[:4])
    return corpus


def bleu(translator: Translator, corpus: Corpus) -> float:
    """On validation, because this check is run again and again while a recipe is tuned."""
    return round(translator.evaluate(corpus.valid).scores.tokenised_bleu, 2)


def throughput(sitting: Sitting) -> Result:
    """Target tokens a second on pocket, after the first report, when all is warmed up."""
    corpus = Corpus(name="pocket", train=load_corpus("pocket").train)
    speeds = {}
    for name, settings in THROUGHPUT.items():
        _, history = trained(flags.combine(settings, {"steps": 110}), corpus, sitting)
        first, last = history.reports[0], history.last
        speeds[name] = round((last.tokens - first.tokens) / (last.seconds - first.seconds))
    shown = ", ".join(f"{name} {speed:,}" for name, speed in speeds.items())
    return {"tokens_per_second": speeds, "summary": f"tokens a second: {shown}"}


def starts(sitting: Sitting) -> Result:
    """Do the output matrices that start at zero slow the `base` preset's Adam?"""
    corpus, settings = multi30k(sitting), flags.combine(BASE, {"steps": 300})
    zero, random = (
        trained(settings, corpus, sitting, zero_start)[1].last for zero_start in (True, False)
    )
    return {
        "steps": zero.step,
        "valid_loss": {"zero": zero.valid_loss, "random": random.valid_loss},
        "summary": f"loss at step {zero.step}: {zero.valid_loss:.2f} from zero, "
        f"{random.valid_loss:.2f} from random",
    }


def base(sitting: Sitting) -> Result:
    corpus, progress, stopping = multi30k(sitting), 0.0, False

    def watch_the_clock(report: Report) -> None:
        nonlocal progress, stopping
        progress = report.progress
        if time.time() > sitting.deadline - SCORING_SECONDS and progress < 1 and not stopping:
            stopping = True  # a second signal would end the run before it is saved
            signal.raise_signal(signal.SIGINT)  # as Ctrl-C does, this saves a checkpoint

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    options: dict[str, Any] = {
        "out": sitting.folder,
        "resume": True,
        "callbacks": [watch_the_clock],
    }
    try:
        translator, history = trained(BASE, corpus, sitting, checkpoint_seconds=120, **options)
    except KeyboardInterrupt:
        return {"outcome": "unfinished", "summary": f"{progress:.0%} done; run this part again"}
    last, score = history.last, bleu(translator, corpus)
    return {
        "steps": last.step,
        "training_seconds": round(last.seconds, 1),
        "valid_tokenised_bleu": score,
        "summary": f"{score:.1f} BLEU after {last.step:,} steps in {last.seconds:.0f} s",
    }


def one_minute(sitting: Sitting) -> Result:
    corpus = multi30k(sitting)
    translator, history = trained({**ONE_MINUTE, "minutes": 1}, corpus, sitting)
    score, steps = bleu(translator, corpus), history.last.step
    return {
        "settings": ONE_MINUTE,
        "steps": steps,
        "valid_tokenised_bleu": score,
        "summary": f"{score:.1f} BLEU after {steps:,} steps; the goal is {GOAL}",
    }


MEASURES: dict[str, Callable[[Sitting], Result]] = {
    measure.__name__: measure for measure in (throughput, starts, base, one_minute)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=tuple(MEASURES))
    parser.add_argument("device")
    parser.add_argument("folder", type=Path)
    parser.add_argument("deadline", type=float)
    options = parser.parse_args()
    sitting = Sitting(options.device, options.folder, options.deadline)
    print(json.dumps(MEASURES[options.measure](sitting)))
