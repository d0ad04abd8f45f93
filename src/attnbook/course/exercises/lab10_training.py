"""Lab 10: the loss and the training loop, each tried on a model made for the purpose.

So a fault in the learner's own model is never blamed on these.
"""

import math
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from attnbook.course.checking.portability import check_device
from attnbook.course.checking.trial import Mistake, Trial, close, describe, insist, verify
from attnbook.course.exercises.lab10_models import (
    END,
    PAD,
    START,
    VOCAB,
    WIDTH,
    words,
)
from attnbook.data import Batch

STEPS, SPIKE = 30, 6  # of the loop's trial run, and the step at which one gradient is huge
JUST_OVER_ONE = 0.075  # a spike that leaves each dial's gradient below 1, and their norm above
MOVE_THE_BATCH = (
    "this would fail on a GPU. Leave the model where it is, and move each batch to it, with "
    "`batch = batch.to(next(model.parameters()).device)`."
)


def random_batch(trial: Trial) -> Batch:
    batch, longest, steps = trial.sizes(3)

    def padded(lengths: Tensor, size: int) -> Tensor:
        tokens = words(batch, size).scatter(1, lengths[:, None] - 1, END)
        return tokens.masked_fill(torch.arange(size) >= lengths[:, None], PAD)

    source_lengths, target_lengths = trial.lengths(batch, longest), trial.lengths(batch, steps)
    source, labels = padded(source_lengths, longest), padded(target_lengths, steps)
    target_input = F.pad(labels[:, :-1], (1, 0), value=START)
    return Batch(source, source_lengths, target_input, labels, target_lengths)


class ThreeMethods(nn.Module):
    """The specification promises no `forward`, so an answer may not count on one."""

    def forward(self, *arguments: Any, **options: Any) -> NoReturn:
        raise Mistake("not every model has a `forward`. Call `encode`, `advance` and `project`.")


class BagOfWords(ThreeMethods):
    """The least model whose logits depend on all of its inputs."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.output = nn.Embedding(VOCAB, WIDTH), nn.Linear(WIDTH, VOCAB)

    def encode(self, source: Tensor, lengths: Tensor) -> tuple[Tensor, None]:
        return self.embedding(source).sum(dim=1) / lengths.to(source.device)[:, None], None

    def advance(self, tokens: Tensor, memory: Any, state: Any, need_weights: bool = False) -> Any:
        return self.embedding(tokens) + memory[:, None, :], state, None

    def project(self, features: Tensor) -> Tensor:
        return self.output(features)

    def logits(self, batch: Batch, tokens: Tensor) -> Tensor:
        memory, state = self.encode(batch.source, batch.source_lengths)
        return self.project(self.advance(tokens, memory, state)[0])


class LossOf(nn.Module):
    """The learner's loss as a module, which `check_device` can move."""

    def __init__(self, batch_loss: Any) -> None:
        super().__init__()
        self.batch_loss, self.model = batch_loss, BagOfWords()

    def forward(self, tokens: list[Tensor], lengths: list[Tensor]) -> Tensor:
        source, target_input, labels = tokens
        batch = Batch(source, lengths[0], target_input, labels, lengths[1])
        return self.batch_loss(self.model, batch)


def check_loss(batch_loss: Any, trial: Trial) -> None:
    model, batch = BagOfWords(), random_batch(trial)
    source, lengths, target_input, labels, target_lengths = batch
    real, logits = labels != PAD, model.logits(batch, target_input)

    def losses(logits: Tensor, labels: Tensor = labels, smoothing: float = 0.0) -> Tensor:
        return F.cross_entropy(logits.mT, labels, reduction="none", label_smoothing=smoothing)

    def mean(logits: Tensor, smoothing: float = 0.0) -> Tensor:
        return losses(logits, smoothing=smoothing)[real].mean()

    each, shifted = losses(logits), losses(logits[:, :-1], labels[:, 1:])
    by_sentence = (each * real).sum(dim=1) / target_lengths
    copying = model.logits(batch, labels)
    mistakes = {
        "padding counts. Take the mean over the real labels only.": each.mean(),
        "you divide by every position. Divide by the real labels.": (each * real).mean(),
        "that is the sum; return the mean.": each[real].sum(),
        "you divide by the sentences. Divide by the real labels.": each[real].sum() / len(each),
        "you average each sentence first. Every label must count the same.": by_sentence.mean(),
        "the softmax is applied twice: `F.cross_entropy` takes logits.": mean(logits.softmax(-1)),
        "the decoder is fed the labels, so it can copy. Feed it `target_input`.": mean(copying),
        "you shift the labels, but the batch has done that.": shifted[real[:, 1:]].mean(),
        "make the mask from `labels`, not from `target_input`.": each[target_input != PAD].mean(),
        "leave label smoothing out, so that the loss can reach 0.": mean(logits, smoothing=0.1),
        "the sign is wrong: the loss is minus the log-probability.": -mean(logits),
    }
    loss = trial.call(batch_loss, model=model, batch=batch)
    insist(
        isinstance(loss, Tensor) and loss.ndim == 0,
        f"return a tensor of one number, with no `.item()`; got {describe(loss)}.",
    )
    general = "it must be the mean, over the real labels, of minus the label's log-probability."
    mistakes = {diagnosis: value[None] for diagnosis, value in mistakes.items()}
    verify("loss", "one", loss[None], each[real].mean()[None], general, mistakes)
    insist(loss.requires_grad, "no gradient flows from the loss back to the model.")
    insist(model.training, "leave the model's mode alone here. The caller chooses it.")
    with torch.no_grad():
        model.output.weight.mul_(1000)
    insist(
        batch_loss(model, batch).isfinite(),
        "a tiny probability rounds to 0, and its logarithm is infinite. Use `log_softmax`.",
    )
    if trial.is_last:
        tokens = [source, target_input, labels]
        check_device(LossOf(batch_loss), tokens=tokens, lengths=[lengths, target_lengths])


class Gauge(BagOfWords):
    """Its two weights get gradients that we choose, so their movements show what the loop does.

    Under a steady gradient, Adam moves a weight by exactly the learning rate. Under one whose sign
    keeps flipping it moves far less, but only if it remembers the earlier steps.
    """

    def __init__(self, spike: float = 1.0) -> None:
        super().__init__()
        self.requires_grad_(False)
        self.dials = nn.Parameter(torch.zeros(2))
        self.spike, self.gradients_taken = spike, 0
        self.was_in_eval_mode = self.had_old_gradient = False

    def project(self, features: Tensor) -> Tensor:
        self.was_in_eval_mode |= not self.training and torch.is_grad_enabled()
        return self.output(features) + 0 * self.dials.sum()

    def take_gradient(self) -> None:
        old = torch.zeros(2) if self.dials.grad is None else self.dials.grad
        self.had_old_gradient |= bool(old.any())
        self.gradients_taken += 1
        size = 10 * (self.spike if self.gradients_taken == SPIKE else 1.0)
        self.dials.grad = old + size * torch.tensor([-1.0, (-1.0) ** self.gradients_taken])


class GaugedBackward(TorchFunctionMode):
    """Here `loss.backward()` computes nothing, and gives the gauge its next gradient."""

    def __init__(self, gauge: Gauge) -> None:
        super().__init__()
        self.gauge = gauge

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") != "backward":
            return func(*args, **(kwargs or {}))
        return self.gauge.take_gradient()


class Run(NamedTuple):
    gauge: Gauge
    reports: list[tuple[Any, ...]]
    moves: Tensor  # [steps, 2]: how far each dial went between reports


def run_loop(train_model: Any, batches: list[Batch], rate: float, spike: float = 1.0) -> Run:
    gauge, reports, places = Gauge(spike).eval(), [], [torch.zeros(2)]

    def report(step: Any, loss: Any) -> None:
        reports.append((step, loss))
        places.append(gauge.dials.detach().clone())
        insist(len(reports) <= len(batches), "take one step for each batch, in one pass.")

    with GaugedBackward(gauge):
        train_model(gauge, list(batches), rate, report)
    return Run(gauge, reports, torch.stack(places).diff(dim=0))


def check_reports(run: Run, batches: list[Batch]) -> None:
    insist(run.gauge.gradients_taken, "no gradient is computed. Call `loss.backward()`.")
    insist(
        [step for step, _ in run.reports] == list(range(1, len(batches) + 1)),
        "call `report(step, loss)` after every batch, and count the steps from 1.",
    )
    for (_, loss), batch in zip(run.reports, batches, strict=True):
        insist(
            isinstance(loss, float),
            "report `loss.item()`. A tensor that is kept also keeps the graph behind it.",
        )
        with torch.no_grad():
            logits = run.gauge.logits(batch, batch.target_input)
        expected = F.cross_entropy(logits.mT, batch.labels, ignore_index=PAD).item()
        insist(
            math.isclose(loss, expected, abs_tol=1e-3),
            "report the loss of this step's own batch, and take the batches in their order.",
        )


def check_schedule(shares: Tensor) -> None:
    """`shares` holds each step's learning rate, as a share of the peak."""
    seen = f"\nYour rates, as shares of the peak: {[round(x, 2) for x in shares[::3].tolist()]}"
    insist(
        shares.max() - shares.min() > 0.05 * shares.max(),
        'the learning rate never changes. Set `group["lr"]` in each of the optimiser\'s '
        f"`param_groups`, or call your scheduler's `step()`.{seen}",
    )
    insist(
        shares.max() > 0.01,
        "the learning rate stays far below `peak_rate`. A scheduler multiplies the optimiser's own "
        "rate by your function, so use `peak_rate` in only one of the two.",
    )
    insist(0.8 < shares.max() < 1.1, f"the highest learning rate must be `peak_rate`.{seen}")
    insist(shares[0] < 0.75, f"there is no warm-up: the first step is at the full rate.{seen}")
    insist(
        shares[: STEPS // 3].max() > 0.8,
        f"the warm-up is too long. Reach the peak after a tenth of the steps.{seen}",
    )
    insist(shares[-1] < 0.25, f"the learning rate must fall to about zero by the end.{seen}")
    insist(shares.min() > -0.01, f"the learning rate goes below zero.{seen}")


class Arrived(Exception):
    """The first batch has reached the model, which is all that a device check needs."""


class Elsewhere(BagOfWords):
    """A model on the meta device, which stands for a GPU."""

    def encode(self, source: Tensor, lengths: Tensor) -> tuple[Tensor, None]:
        insist(source.device == self.output.weight.device, MOVE_THE_BATCH)
        raise Arrived

    def to(self, *args: Any, **kwargs: Any) -> "Elsewhere":
        insist(torch.zeros(1).to(*args, **kwargs).is_meta, MOVE_THE_BATCH)
        return super().to(*args, **kwargs)


def check_loop(train_model: Any, trial: Trial) -> None:
    if not trial.is_last:  # the gauge leaves nothing to chance, so once is enough
        return
    batches, rate = [random_batch(trial) for _ in range(3)] * (STEPS // 3), 0.004
    run = run_loop(train_model, batches, rate)
    check_reports(run, batches)
    insist(not run.gauge.was_in_eval_mode, "call `model.train()` first, or dropout may be off.")
    insist(
        not run.gauge.had_old_gradient,
        "each gradient is added to the ones before it. Call `optimizer.zero_grad()` at every step.",
    )
    steady, flipping = run.moves.T
    insist(
        steady.any(),
        "the weights never change. Call `optimizer.step()` after `backward`, with no `zero_grad` "
        "between the two. If you do, the learning rate stays at 0: call your scheduler's `step()`.",
    )
    insist(
        flipping.abs().sum() < 0.6 * steady.abs().sum(),
        "the optimiser remembers nothing of earlier steps. Use Adam, and make it once, before "
        "the loop.",
    )
    check_schedule(steady / rate)
    insist(
        close(run_loop(train_model, batches, rate, spike=1e4).moves / rate, run.moves / rate, 0.02),
        "one huge gradient upsets the steps after it. Clip the gradient's norm, after `backward` "
        "and before `step`.",
    )
    barely_clipped = run_loop(train_model, batches, rate, spike=JUST_OVER_ONE)
    insist(
        close(barely_clipped.moves / rate, run.moves / rate, 2e-3),
        "clip the norm of the whole gradient to 1, with `clip_grad_norm_`. You have a larger "
        "limit, or you clip each value by itself, which changes the gradient's direction.",
    )
    with suppress(Arrived):
        train_model(Elsewhere().to("meta"), batches, rate, lambda step, loss: None)
