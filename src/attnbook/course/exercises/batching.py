"""Checks of what surrounds any model in training: padding, the shifted target and the loss."""

from typing import Any

import torch
from torch import Tensor

from attnbook.course.checking import oracles
from attnbook.course.checking.portability import check_device
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.trial import Trial, compare, describe, expect_shape, insist


def expect_integers(name: str, actual: Tensor) -> None:
    advice = "Ids and lengths are used as indices, so make them with `dtype=torch.long`."
    insist(actual.dtype == torch.long, f"`{name}` holds {actual.dtype}. {advice}")


def check_pad_batch(pad_batch: Any, trial: Trial) -> None:
    batch, longest, pad_id = trial.sizes(3)
    sizes = trial.lengths(batch, longest).tolist()
    sentences = [[trial.random.randrange(10, 99) for _ in range(size)] for size in sizes]

    given = [list(sentence) for sentence in sentences]
    trial.last_call = f"sentences of lengths {sizes}, pad_id {pad_id}"
    tokens, lengths = unpack_like(
        pad_batch(given, pad_id), tokens=(batch, longest), lengths=(batch,)
    )
    insist(given == sentences, "you changed the caller's lists. `+=` and `sort` work in place.")
    for name, value in (("tokens", tokens), ("lengths", lengths)):
        insist(not isinstance(value, list), f"`{name}` must be a tensor. Use `torch.tensor(...)`.")
    expect_shape("tokens", tokens, batch=batch, longest=longest)
    expect_shape("lengths", lengths, batch=batch)
    expect_integers("tokens", tokens)
    expect_integers("lengths", lengths)

    def filled(filler: int, on_left: bool = False) -> Tensor:
        rows = torch.full((batch, longest), filler)
        for row, sentence in enumerate(sentences):
            for position, token in enumerate(sentence, longest - len(sentence) if on_left else 0):
                rows[row, position] = token
        return rows

    suspects = [
        ("you pad with 0, but the padding token is `pad_id`.", lambda: filled(0)),
        ("the padding is on the left. It goes after the sentence.", lambda: filled(pad_id, True)),
    ]
    general = "row b must be sentence b, followed by `pad_id`."
    compare("tokens", tokens, filled(pad_id), general, suspects)
    suspects = [("you measure after padding.", lambda: torch.full((batch,), longest))]
    general = "each length must count its sentence's own tokens."
    compare("lengths", lengths, torch.tensor(sizes), general, suspects)


def check_padding_mask(padding_mask: Any, trial: Trial) -> None:
    batch, longest = trial.sizes(2)
    lengths, size = trial.lengths(batch, longest), longest + 11
    mask = trial.call(padding_mask, lengths=lengths, size=size)
    insist(
        getattr(mask, "shape", None) != (batch, longest),
        "the mask must have `size` columns, even if every sentence is shorter.",
    )
    expect_shape("mask", mask, batch=batch, size=size)
    insist(mask.dtype == torch.bool, f"a mask holds True and False; yours holds {mask.dtype}.")

    def first(counts: Tensor) -> Tensor:
        return torch.tensor([[1] * count + [0] * (size - count) for count in counts.tolist()])

    suspects = [
        ("the mask is inverted. True marks a real token.", lambda: 1 - first(lengths)),
        ("one position too many is True: positions count from 0.", lambda: first(lengths + 1)),
        ("one position too few is True: the end token is real.", lambda: first(lengths - 1)),
    ]
    general = "row b must be True at its first `lengths[b]` positions."
    compare("mask", mask, first(lengths), general, suspects)


def check_shift_right(shift_right: Any, trial: Trial) -> None:
    batch, steps, bos_id = trial.sizes(3)
    labels = torch.randint(10, 99, (batch, steps))
    given = labels.clone()
    trial.last_call = f"labels {[batch, steps]}, bos_id {bos_id}"
    inputs = shift_right(given, bos_id)
    insist(given.equal(labels), "you changed `labels`, which the loss still needs. Make a copy.")
    insist(
        getattr(inputs, "shape", None) != (batch, steps + 1),
        "there is one input too many. The last label is never fed in, so drop it.",
    )
    expect_shape("inputs", inputs, batch=batch, steps=steps)
    expect_integers("inputs", inputs)

    def after(start: int, kept: slice) -> Tensor:
        return torch.tensor([[start, *row[kept]] for row in labels.tolist()])

    copying = "each step is given its own label, so the model would learn to copy."
    suspects = [
        (copying, lambda: labels),
        (copying, lambda: after(bos_id, slice(1, None))),
        (
            "the last label wraps round to the front, in place of `bos_id`.",
            lambda: labels.roll(1, 1),
        ),
        ("you start with 0, but the start token is `bos_id`.", lambda: after(0, slice(-1))),
    ]
    general = "step 0 must be given `bos_id`, and step i the label of step i - 1."
    compare("inputs", inputs, after(bos_id, slice(-1)), general, suspects)
    check_device(shift_right, labels=labels, bos_id=bos_id)


def token_losses(logits: Tensor, labels: Tensor) -> Tensor:
    losses = [
        -oracles.softmax(row)[label].log()
        for row, label in zip(logits.flatten(0, 1), labels.flatten().tolist(), strict=True)
    ]
    return torch.stack(losses).view(labels.shape)


def check_masked_loss(masked_loss: Any, trial: Trial) -> None:
    batch, steps, vocab = trial.sizes(3)
    logits = (2 * torch.randn(batch, steps, vocab)).requires_grad_()
    labels, mask = torch.randint(vocab, (batch, steps)), trial.mask(batch, steps)
    labels[0, 0] = 0  # a real token, so that only the mask can tell what is padding

    def attempt(logits: Tensor) -> Tensor:
        loss = trial.call(masked_loss, logits=logits, labels=labels, mask=mask)
        insist(
            isinstance(loss, Tensor) and loss.ndim == 0,
            f"the loss must be a tensor of one number, with no axes; got {describe(loss)}.",
        )
        return loss[None]

    def mean(values: Tensor) -> Tensor:
        return sum(values, torch.zeros(1)) / len(values)

    each = token_losses(logits, labels)
    expected = mean(each[mask])
    sentence_means = torch.cat([mean(row[real]) for row, real in zip(each, mask, strict=True)])
    suspects = [
        ("padding counts towards the loss: the mask is not used.", lambda: mean(each.flatten())),
        (
            "you divide by every position. Divide by the number of real tokens.",
            lambda: expected * mask.sum() / mask.numel(),
        ),
        (
            "you average the sentences' means, so a short sentence's tokens count for more.",
            lambda: mean(sentence_means),
        ),
        ("this is the sum. Divide by the number of real tokens.", lambda: expected * mask.sum()),
        ("the mask is inverted. True marks a real token.", lambda: mean(each[~mask])),
        ("you skip each label of 0. Go by the mask.", lambda: mean(each[labels != 0])),
        ("the minus sign is missing.", lambda: -expected),
        (
            "the softmax runs over the steps. The vocabulary is the last axis.",
            lambda: mean(-logits.log_softmax(1).gather(2, labels[:, :, None])[mask]),
        ),
        (
            "the softmax is taken twice: `cross_entropy` wants logits.",
            lambda: mean(token_losses(logits.softmax(-1), labels)[mask]),
        ),
    ]
    loss = attempt(logits)
    general = "the loss must be the mean of -log softmax(logits)[label] over the real tokens."
    compare("loss", loss, expected, general, suspects)

    advice = "Look for `.detach()`, `.item()` or `torch.tensor(...)`."
    insist(loss.requires_grad, f"no gradient flows through your result. {advice}")
    yours, true = (torch.autograd.grad(total.sum(), logits)[0] for total in (loss, expected))
    compare("gradient", yours, true, f"the value is right, but its gradient is not. {advice}")

    unlikely = logits.detach().scatter(2, labels[:, :, None], -200.0)
    diagnosis = "a tiny probability rounds to 0 before its logarithm is taken. Use `log_softmax`."
    expected = mean(token_losses(unlikely, labels)[mask])
    compare("loss", attempt(unlikely), expected, diagnosis)
    compare("loss", attempt(unlikely + 200), expected, "large logits overflow. Use `log_softmax`.")
    check_device(masked_loss, logits=logits, labels=labels, mask=mask)
