"""The training loop."""

import itertools
import logging
import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

import numpy as np
import torch

from attnbook.data.batches import Indices
from attnbook.devices import device_of, evaluating
from attnbook.errors import require
from attnbook.models import TranslationModel
from attnbook.storage import distinct_weights
from attnbook.training.checkpoints import Checkpoint
from attnbook.training.dataset import Dataset, TrainingData
from attnbook.training.history import History, Report
from attnbook.training.loss import RealLogits, smoothed_cross_entropy
from attnbook.training.recipe import Recipe
from attnbook.training.team import Team
from attnbook.training.updates import Updater

REPORT_EVERY = 10  # steps; reading the loss is the only time that the loop waits for a GPU
VALIDATIONS = 10  # in a run
VALIDATION_TOKENS = 2000  # in a batch
MAX_BATCH_TOKENS = 200_000  # for each process

logger = logging.getLogger(__name__)


def mean_loss(model: TranslationModel, dataset: Dataset) -> float:
    """Cross-entropy in nats per target token."""
    real_logits, sums, num_tokens = RealLogits(model), [], 0
    with evaluating(model):
        for rows in dataset.plan(VALIDATION_TOKENS):
            logits, labels = real_logits(dataset.batch(rows).to(device_of(model)))
            sums.append(smoothed_cross_entropy(logits, labels, 0.0))
            num_tokens += len(labels)
    return torch.stack(sums).sum().item() / num_tokens


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that the step can finish. A second acts at once."""
    interrupted = threading.Event()
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous)

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)


class Loop:
    def __init__(self, model: TranslationModel, data: TrainingData, recipe: Recipe) -> None:
        self.model, self.recipe, self.train, self.valid = model, recipe, data.train, data.valid
        self.team, self.history = Team.current(), History()
        plan = self.epoch(0)
        require(plan, "there is nothing to train on")
        self.require_small(max(plan, key=len))
        self.updater = Updater(model, recipe, sample=self.train.batch(plan[0][:2]))
        self.total_steps = recipe.num_epochs * len(plan) if recipe.num_epochs else recipe.steps

    def require_small(self, rows: Indices) -> None:
        name = "batch_tokens" if self.recipe.batch_tokens else "batch_size"
        size, limit = getattr(self.recipe, name), MAX_BATCH_TOKENS * self.team.size
        require(
            len(rows) <= limit and self.train.batch(rows).labels.numel() <= limit,
            f"{name} {size:,} makes a batch over the limit of {limit:,} tokens",
        )

    def epoch(self, number: int) -> list[Indices]:
        recipe = self.recipe
        return self.train.plan(recipe.batch_tokens, recipe.batch_size, (recipe.seed, number))

    def batches(self, skip: int) -> Iterator[Indices]:
        epochs = map(self.epoch, itertools.count())
        return itertools.islice(itertools.chain.from_iterable(epochs), skip, None)

    def progress(self, steps: float, seconds: float) -> float:
        if self.total_steps is not None:
            return steps / self.total_steps
        assert self.recipe.minutes is not None
        return min(seconds / (60 * self.recipe.minutes), 1.0)

    def seed_dropout(self, step: int) -> None:
        seed = int(
            np.random.SeedSequence([self.recipe.seed, step, self.team.rank]).generate_state(1)[0]
        )
        torch.default_generator.manual_seed(seed)
        if self.updater.device.type != "cpu":
            torch.get_device_module(self.updater.device).manual_seed(seed)

    def run(self, interrupted: threading.Event) -> Iterator[tuple[Report, bool]]:
        """Train, and yield a report every few steps, with whether the team was told to stop."""
        self.updater.logits = self.team.wrap(self.updater.logits)
        last = Report(step=0, progress=0.0, seconds=0.0, tokens=0, loss=math.nan)
        last = self.history.last if self.history.reports else last
        seconds, tokens = last.seconds, last.tokens
        started = perf_counter() - seconds
        loss_sum = torch.zeros((), device=self.updater.device)

        for step, rows in enumerate(self.batches(skip=last.step), start=last.step + 1):
            if last.progress >= 1:
                return
            self.model.train()
            self.seed_dropout(step)
            batch = self.train.batch(rows)
            num_tokens = int(batch.target_lengths.sum())
            own_rows, counts = self.team.share(rows)
            if self.team.size > 1:
                batch = self.train.batch(own_rows)
            loss_sum += self.updater.backward(batch, counts)
            # The rate of the step's midpoint: neither the first step nor the last is wasted.
            rate_factor = self.recipe.rate_factor(step, self.progress(step - 0.5, seconds))
            # The team's gradients arrive averaged over its processes, not summed.
            self.updater.step(num_tokens / self.team.size, rate_factor)
            tokens += num_tokens

            clock = [perf_counter() - started, float(interrupted.is_set())]
            seconds, stop = self.team.combine(clock, "MAX")
            progress = self.progress(step, seconds)
            if step % REPORT_EVERY == 0 or progress >= 1 or stop:
                (total,) = self.team.combine([loss_sum.item()], "SUM")
                loss_sum.zero_()
                due = int(progress * VALIDATIONS) > int(last.progress * VALIDATIONS)
                steps_since = step - last.step
                last = Report(
                    step=step,
                    progress=progress,
                    seconds=seconds,
                    tokens=tokens,
                    loss=total / (tokens - last.tokens),
                    valid_loss=self.validate() if due else None,
                )
                self.require_converging(last)
                self.require_finite_gradients(step, steps_since)
                self.history.reports.append(last)
                yield last, bool(stop)

    def validate(self) -> float | None:
        return mean_loss(self.model, self.valid) if self.valid is not None else None

    def require_converging(self, report: Report) -> None:
        # Guessing uniformly among a million tokens would cost 14 nats.
        for loss in (report.loss, report.valid_loss or 0.0):
            require(
                loss < 50,
                f"the loss diverged to {loss:.3g} by step {report.step}; "
                "lower the learning rate, or warm up for longer",
            )

    def require_finite_gradients(self, step: int, steps_since: int) -> None:
        """The updater drops a gradient that is not finite. In float16, a few are normal."""
        dropped = self.updater.count_dropped()
        is_routine = self.updater.dtype == torch.float16
        require(
            dropped < (REPORT_EVERY if is_routine else min(step, REPORT_EVERY)),
            f"no gradient was finite in the {steps_since} step(s) up to step {step}, so nothing "
            "was learned; look for a square root, logarithm or division at zero, or use float32",
        )
        if dropped and not is_routine:
            logger.warning("dropped %d gradient(s) that were not finite by step %d", dropped, step)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.history = checkpoint.history
        self.updater.restore(checkpoint.optimizer)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(distinct_weights(self.model), self.updater.state(), self.history)
