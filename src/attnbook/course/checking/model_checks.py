"""What must hold for any assembled `TranslationModel`, whichever lab built it."""

import copy
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from attnbook.course.checking.masks import INVERTED
from attnbook.course.checking.portability import check_portable
from attnbook.course.checking.returns import out_of_order, unpack_like
from attnbook.course.checking.trial import (
    Crash,
    Trial,
    close,
    compare,
    expect_shape,
    insist,
    map_tensors,
    tensors_in,
    unpack,
)

# From one unpadded source and one target to logits [steps, vocab], and weights [steps, source]
# or None.
Oracle = Callable[[Tensor, Tensor], tuple[Tensor, Any]]
ALONE = "this fails on a batch of one sentence. Give `squeeze` the axis to remove."
WIDER = (
    "this fails when the batch is wider than its longest sentence. Take the width from `source`, "
    "and not from `lengths`."
)


def check_model(
    model: Any,
    trial: Trial,
    oracles: Sequence[Oracle],
    vocab_size: int,
    feature_size: int,
    attends: bool = True,
) -> None:
    """The model must equal one of `oracles`: there are several if a detail is left open."""
    batch, longest, steps = trial.sizes(3)
    lengths = trial.lengths(batch, longest)
    source = torch.randint(vocab_size, (batch, longest))
    target = torch.randint(vocab_size, (batch, steps))

    check_encode_order(model, trial, source, lengths)
    encoded = trial.call(model.encode, source=source, lengths=lengths)
    memory, state = unpack(encoded, "memory", "state")
    advanced = trial.call(model.advance, tokens=target, memory=memory, state=state, need=True)
    features, last_state, weights = unpack_like(
        advanced,
        features=(batch, steps, feature_size),
        state=None,
        weights=(batch, steps, longest) if attends else None,
    )
    insist(
        getattr(features, "shape", None) != (batch, steps, vocab_size),
        "`advance` returns logits. Return the features: its caller applies `project`.",
    )
    expect_shape("features", features, batch=batch, steps=steps, features=feature_size)
    if attends:
        insist(
            weights is not None, "`advance` must return the weights when `need_weights` is True."
        )
        expect_shape("weights", weights, batch=batch, steps=steps, source=longest)
        padding = (torch.arange(longest) >= lengths[:, None])[:, None, :]
        insist((weights * ~padding).any() or not (weights * padding).any(), INVERTED)
    else:
        swapped = out_of_order(("features", "weights", "state"), ("features", "state", "weights"))
        insist(last_state is not None or weights is None, swapped)
        insist(weights is None, "this model has no attention, so its weights must be None.")
    before, after = tensors_in(state), tensors_in(last_state)
    insist(
        len(before) != len(after) or not all(map(close, before, after)),
        "`advance` returns the state that it was given. Carry the new one from step to step.",
    )
    logits = trial.call(model, source=source, lengths=lengths, target=target)

    check_padding(model, source, lengths, target, logits)
    check_stepwise(model, source, lengths, target, logits)
    check_keeps_nothing(model, source, lengths, target, logits)

    def run(oracle: Oracle) -> tuple[Tensor, list[Any]]:
        rows = [oracle(source[b, :length], target[b]) for b, length in enumerate(lengths.tolist())]
        return torch.stack([row for row, _ in rows]), [row_weights for _, row_weights in rows]

    results = [run(oracle) for oracle in oracles]
    expected, expected_weights = next((r for r in results if close(logits, r[0])), results[0])
    if not close(logits, expected):
        clue = unused_part(model, logits, expected) or unused_embed(model, source, lengths, target)
        clue = clue or "Check what each one is given."
        wiring = f"the parts are not joined as the equations say. {clue}"
        compare("logits", logits, expected, wiring)
    if attends:
        padded = [torch.nn.functional.pad(w, (0, longest - w.shape[1])) for w in expected_weights]
        advice = "row i must hold the weights of step i; if there are heads, take their mean."
        compare("weights", weights, torch.stack(padded), advice)
        check_later_weights(model, source, lengths, target, weights)
    check_gradients(model, logits, expected)
    if trial.is_last:
        check_portable(model, source=source, lengths=lengths, target=target[:, :2])


@torch.no_grad()
def check_encode_order(model: Any, trial: Trial, source: Tensor, lengths: Tensor) -> None:
    """Memory and state may have any form, so only `advance` can tell them apart."""
    encoded = trial.call(model.encode, source=source, lengths=lengths)
    first, second = unpack(encoded, "memory", "state")

    def advances(memory: Any, state: Any) -> bool:
        with suppress(Exception):
            model.advance(source[:, :2], memory, state, True)
            return True
        return False

    insist(
        advances(first, second) or not advances(second, first),
        "the memory and the state are swapped. `encode` must return (memory, state), and "
        "`advance` is given them in that order. Check where it passes them on.",
    )


@torch.no_grad()
def check_padding(
    model: Any, source: Tensor, lengths: Tensor, target: Tensor, logits: Tensor
) -> None:
    try:
        padded = model(torch.cat([source, source], dim=1), lengths, target)
    except RuntimeError as error:
        raise Crash(WIDER, error) from error
    diagnosis = "padding changes the logits. Use `lengths` to keep it out."
    compare("logits", padded, logits, diagnosis)
    alone = model(source[:1, : lengths[0]], lengths[:1], target[:1])
    diagnosis = "a sentence gets different logits alone than in a padded batch."
    compare("logits", alone, logits[:1], diagnosis)


@torch.no_grad()
def check_stepwise(
    model: Any, source: Tensor, lengths: Tensor, target: Tensor, logits: Tensor
) -> None:
    diagnosis = (
        "feeding the target in pieces differs from feeding it whole, so decoding would not match "
        "training. Start from the state given, carry it from step to step, and return the last."
    )
    for piece_size in (1, 2):
        memory, state = model.encode(source, lengths)
        pieces = []
        for tokens in target.split(piece_size, dim=1):
            features, state, _ = model.advance(tokens, memory, state)
            insist(
                features.shape[:2] == tokens.shape,
                "a later call of `advance` must return the features of its own tokens alone.",
            )
            pieces.append(model.project(features))
        compare("logits", torch.cat(pieces, dim=1), logits, diagnosis)


@torch.no_grad()
def check_keeps_nothing(
    model: Any, source: Tensor, lengths: Tensor, target: Tensor, logits: Tensor
) -> None:
    """Another batch goes through the model between `encode` and `advance`."""
    memory, state = model.encode(source, lengths)
    model(source.flip(0), lengths.flip(0), target[:, :1])
    features, _, _ = model.advance(target, memory, state)
    diagnosis = (
        "the model keeps something about a batch on `self`, where the next batch overwrites it "
        "and a beam search cannot reorder it. Put it in the memory or the state."
    )
    compare("logits", model.project(features), logits, diagnosis)


@torch.no_grad()
def check_later_weights(
    model: Any, source: Tensor, lengths: Tensor, target: Tensor, weights: Tensor
) -> None:
    memory, state = model.encode(source, lengths)
    _, state, _ = model.advance(target[:, :1], memory, state)
    _, _, later = model.advance(target[:, 1:], memory, state, True)
    insist(
        close(later, weights[:, 1:]),
        "a second call of `advance` must return the weights of its own tokens, and no others.",
    )


def unused_part(module: Any, actual: Any, expected: Tensor) -> str:
    """Words for a weight that the oracle's result depends on and the answer's does not, if any."""
    if not getattr(actual, "requires_grad", False):
        return ""
    names, weights = zip(*module.named_parameters(), strict=True)
    yours, true = (
        torch.autograd.grad(result.sum(), weights, allow_unused=True, retain_graph=True)
        for result in (actual, expected)
    )
    for name, your_gradient, true_gradient in zip(names, yours, true, strict=True):
        if your_gradient is None and true_gradient is not None:
            return f"Your result does not depend on `self.{name}`."
    return ""


@torch.no_grad()
def unused_embed(model: Any, source: Tensor, lengths: Tensor, target: Tensor) -> str:
    """Words for an answer that goes round the stub's `embed` method, if it does."""
    embed, calls = getattr(model, "embed", None), []
    if not inspect.ismethod(embed):
        return ""

    def counted(*arguments: Any, **keywords: Any) -> Any:
        calls.append(arguments)
        return embed(*arguments, **keywords)

    watched = copy.copy(model)
    watched.embed = counted
    memory, state = watched.encode(source, lengths)
    by_encode = len(calls)
    watched.advance(target, memory, state)
    return "" if 0 < by_encode < len(calls) else "Embed both sides with `self.embed`."


@torch.no_grad()
def check_alone(function: Callable[..., Any], **arguments: Any) -> None:
    """A batch of one must keep its batch axis. Every tensor, in or out, is batch first."""
    values = list(arguments.values())
    together = tensors_in(function(*map_tensors(torch.clone, values)))
    try:
        alone = tensors_in(function(*map_tensors(lambda tensor: tensor[:1].clone(), values)))
    except (IndexError, RuntimeError, TypeError, ValueError) as error:
        raise Crash(ALONE, error) from error
    insist([x.shape for x in alone] == [x[:1].shape for x in together], ALONE)


def check_gradients(module: Any, actual: Tensor, expected: Tensor, **inputs: Tensor) -> None:
    """`expected` is an oracle's result, from `inputs` and the weights of `module`, if not None.

    The inputs must have required gradients when both results were computed.
    """
    advice = "Look for `.detach()`, `.data`, `torch.no_grad()` or `torch.tensor(...)`."
    insist(actual.requires_grad, f"no gradient flows through your result. {advice}")
    weights = {} if module is None else dict(module.named_parameters())
    leaves = weights | inputs
    direction = torch.randn_like(actual)
    yours, true = (
        torch.autograd.grad(
            (result * direction).sum(), list(leaves.values()), retain_graph=True, allow_unused=True
        )
        for result in (actual, expected)
    )
    for name, your_gradient, true_gradient in zip(leaves, yours, true, strict=True):
        if true_gradient is not None:
            learner = "it" if name in weights else "the layers that make it"
            insist(
                your_gradient is not None or not true_gradient.any(),
                f"the values are right, but there is no gradient of `{name}`, so {learner} could "
                f"not learn. {advice}",
            )
            diagnosis = f"the values are right, but the gradient of `{name}` is not. {advice}"
            if your_gradient is not None:
                compare("gradient", your_gradient, true_gradient, diagnosis, tolerance=5e-3)
