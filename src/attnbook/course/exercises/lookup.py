"""Checks of the masked softmax, the soft lookup and the scores."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from attnbook.course.checking import oracles
from attnbook.course.checking.model_checks import check_gradients
from attnbook.course.checking.portability import check_portable
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.starts import START_AT_RANDOM, built
from attnbook.course.checking.trial import (
    Suspects,
    Trial,
    check_untouched,
    compare,
    expect_shape,
    insist,
    traced,
)

PADDING_GETS_WEIGHT = "padding gets weight: the mask is not used."


def softmax_suspects(scores: Tensor, mask: Tensor) -> Suspects:
    lowest = torch.finfo(scores.dtype).min
    filled = scores.masked_fill(~mask, lowest)
    over_queries = "your softmax runs over the queries (axis 0), not over the source positions."
    inverted = "the mask is inverted. True means that a position may be attended to."
    zeroed = "padding is given a score of 0, but exp(0) is 1. It needs the lowest score there is."
    return [
        (PADDING_GETS_WEIGHT, lambda: scores.softmax(-1)),
        (over_queries, lambda: filled.softmax(0)),
        (over_queries, lambda: filled.softmax(0) * mask),
        (inverted, lambda: scores.masked_fill(mask, lowest).softmax(-1)),
        (inverted, lambda: scores.masked_fill(mask, lowest).softmax(-1) * mask),
        (inverted, lambda: oracles.masked_softmax(scores, ~mask)),
        (zeroed, lambda: (scores * mask).softmax(-1)),
        (zeroed, lambda: (scores * mask).softmax(-1) * mask),
        (
            "the rows do not sum to 1, because the mask comes only after the softmax.",
            lambda: scores.softmax(-1) * mask,
        ),
    ]


def check_masked_softmax(masked_softmax: Any, trial: Trial) -> None:
    batch, source = trial.sizes(2)
    scores, mask = torch.randn(batch, source), trial.mask(batch, source)

    def attempt(scores: Tensor, mask: Tensor, diagnosis: str, suspects: Suspects = ()) -> Tensor:
        weights = trial.call(masked_softmax, scores=scores, mask=mask)
        expect_shape("weights", weights, batch=len(scores), source=source)
        compare("weights", weights, oracles.masked_softmax(scores, mask), diagnosis, suspects)
        return weights

    general = "each row must be a softmax over its allowed positions, and 0 elsewhere."
    attempt(scores, mask, general, softmax_suspects(scores, mask))
    attempt(scores[:1], mask[:1], general)
    attempt(scores + 200, mask, "large scores overflow. Subtract the row's largest before `exp`.")
    attempt(
        scores - 20_000,
        mask,
        "very low scores break it: padding must score lower still, and must not be the largest "
        "that you subtract. Use `torch.finfo(scores.dtype).min`.",
    )
    hidden_peak = scores.masked_fill(~mask, 200.0)
    attempt(hidden_peak, mask, "a high score on padding drowns the rest. Mask before the softmax.")

    mask[0] = False
    empty = "a row with no allowed position must get zero weights, not NaN or equal shares."
    weights = attempt(scores.requires_grad_(), mask, empty)
    insist(weights.requires_grad, "no gradient flows from the weights back to the scores.")
    (gradient,) = torch.autograd.grad(weights, scores, torch.randn_like(weights))
    insist(gradient.isfinite().all(), "a row with no allowed position gets a NaN gradient.")
    weights = trial.call(masked_softmax, scores=scores, mask=mask)
    check_gradients(None, weights, oracles.masked_softmax(scores, mask), scores=scores)
    if trial.is_last:
        check_portable(masked_softmax, scores=scores.detach(), mask=mask)


def check_soft_lookup(soft_lookup: Any, trial: Trial) -> None:
    batch, source, width = trial.sizes(3)
    scores, values = traced(batch, source), traced(batch, source, width)
    mask = trial.mask(batch, source)

    def average(weights: Tensor) -> Tensor:
        return torch.stack([oracles.weighted_sum(weights[b], values[b]) for b in range(batch)])

    true_weights = oracles.masked_softmax(scores, mask)
    expected = average(true_weights)
    suspects = [
        ("the values are weighted by the raw scores.", lambda: average(scores)),
        ("you take a mean, but the weights already sum to 1: sum.", lambda: expected / source),
        ("the context ignores the weights.", lambda: values.mean(1)),
        (PADDING_GETS_WEIGHT, lambda: average(scores.softmax(-1))),
    ]
    for rows in (batch, 1):
        result = trial.call(
            soft_lookup, scores=scores[:rows], values=values[:rows], mask=mask[:rows]
        )
        context, weights = unpack_like(result, context=(rows, width), weights=(rows, source))
        insist(
            getattr(context, "shape", None) != (rows, source),
            "sum over the source axis, and not over the values' width.",
        )
        expect_shape("context", context, batch=rows, width=width)
        expect_shape("weights", weights, batch=rows, source=source)
        general = "the weights must be the masked softmax of the scores."
        compare("weights", weights, true_weights[:rows], general, softmax_suspects(scores, mask))
        general = "the context must be the sum of the values, each times its weight."
        compare("context", context, expected[:rows], general, suspects)
        check_gradients(None, context, expected[:rows], scores=scores, values=values)
    if trial.is_last:
        check_portable(soft_lookup, scores=scores, values=values, mask=mask)


def built_score(score_class: Any, *sizes: int) -> Any:
    score = built(score_class, *sizes)
    insist(
        not any(map(nn.parameter.is_lazy, score.parameters())),
        "a lazy layer has no weights until its first call, and they are needed before that. You "
        "are given every size, so use `nn.Linear`.",
    )
    return score


def find_weights(score: nn.Module, **shapes: tuple[int, ...]) -> list[Tensor]:
    """Tell a score's weights apart by shape, so that they may have any name and either layout.

    Biases are harmless and the equations have none, so they are set to zero.
    """
    weights = []
    for name, weight in score.named_parameters():
        if name.endswith("bias"):
            nn.init.zeros_(weight)
        else:
            weights.append(weight.double().squeeze())
    found = []
    for shape in shapes.values():
        found += [
            w if w.shape == shape else w.T for w in weights if sorted(w.shape) == sorted(shape)
        ]
    advice = "Check the sizes of each layer, and that you make no others."
    if len(weights) < len(shapes):
        advice = "A plain tensor is not learned: use `nn.Linear` or `nn.Parameter`, in `__init__`."
    insist(
        [w.shape for w in found] == list(shapes.values()) and len(found) == len(weights),
        f"the score has the wrong parameters. {advice}\n"
        f"expected  {', '.join(f'{name} {list(shape)}' for name, shape in shapes.items())}\n"
        f"yours     {', '.join(str(list(w.shape)) for w in weights) or 'none'}",
    )
    return found


class Scoring(nn.Module):
    """Both stages of a score, as one call."""

    def __init__(self, score: Any) -> None:
        super().__init__()
        self.score = score

    def forward(self, query: Tensor, keys: Tensor) -> Tensor:
        return self.score(query, self.score.prepare(keys))


Formula = Callable[[Tensor, Tensor], Tensor]


def check_score(
    score: Any,
    trial: Trial,
    sizes: tuple[int, int, int, int, int],
    formula: Formula,
    otherwise: str,
    wrong_formulas: dict[str, Formula],
) -> None:
    batch, source, query_size, key_size, num_units = sizes
    for rows, columns in ((batch, source), (1, source), (batch, 1)):
        query, keys = traced(rows, query_size), traced(rows, columns, key_size)
        prepared = trial.call(score.prepare, keys=keys)
        expect_shape("prepared", prepared, batch=rows, source=columns, num_units=num_units)
        scores = trial.call(score, query=query, prepared=prepared)
        expect_shape("scores", scores, batch=rows, source=columns)

        def table(formula: Formula, query: Tensor = query, keys: Tensor = keys) -> Tensor:
            return oracles.each_pair(formula, query, keys)

        expected = table(formula)
        suspects = [(words, table(wrong).clone) for words, wrong in wrong_formulas.items()]
        suspects.append(
            ("return the raw scores; the softmax is later.", expected.softmax(-1).clone)
        )
        compare("scores", scores, expected, otherwise, suspects)
    check_untouched(score, query=query, prepared=prepared.detach())
    check_gradients(score, scores, expected, query=query, keys=keys)
    if trial.is_last:
        check_portable(Scoring(score), query=query, keys=keys)


def check_additive_score(score_class: Any, trial: Trial) -> None:
    batch, source, query_size, key_size, units = trial.sizes(5)
    shapes: dict[str, Any] = {"W": (units, query_size), "U": (units, key_size), "v": (units,)}
    score = built_score(score_class, query_size, key_size, units)
    _, U, v = find_weights(score, **shapes)
    insist(
        U.any() or v.any(),
        "U and v both start at zero. Every key then looks the same, so no weight would get a "
        f"gradient. {START_AT_RANDOM}",
    )
    W, U, v = find_weights(trial.randomise(score), **shapes)
    wrong: dict[str, Formula] = {
        "the tanh is missing. Without it the query adds the same amount to every score, and the "
        "softmax cancels it.": lambda s, h: v @ (W @ s + U @ h),
        "the tanh is applied to each term, so the query cancels in the softmax. Add first.": (
            lambda s, h: v @ (torch.tanh(W @ s) + torch.tanh(U @ h))
        ),
        "the tanh comes after v; it belongs before.": lambda s, h: torch.tanh(v @ (W @ s + U @ h)),
        "the scores never look at the query.": lambda s, h: v @ torch.tanh(U @ h),
        "the query and key are multiplied; add them.": lambda s, h: v @ torch.tanh(W @ s * (U @ h)),
        "v is not used.": lambda s, h: torch.tanh(W @ s + U @ h).sum(),
    }
    sizes = (batch, source, query_size, key_size, units)
    general = "each score must be vᵀ tanh(W s + U h)."
    check_score(score, trial, sizes, lambda s, h: v @ torch.tanh(W @ s + U @ h), general, wrong)


def check_scaled_dot_score(score_class: Any, trial: Trial) -> None:
    batch, source, query_size, key_size, units = trial.sizes(5)
    score = trial.randomise(built_score(score_class, query_size, key_size, units))
    W, U = find_weights(score, W=(units, query_size), U=(units, key_size))

    def divided_by(scale: float) -> Formula:
        return lambda s, h: (W @ s) @ (U @ h) / scale

    vectors = "the scale must come from `num_units`, the width of the vectors that are multiplied"
    wrong = {
        "the dot product is not scaled. Divide it by √num_units.": divided_by(1),
        "you divide by num_units; divide by its square root, once.": divided_by(units),
        "you multiply by √num_units; divide by it.": divided_by(1 / math.sqrt(units)),
        f"{vectors}, not from the query's.": divided_by(math.sqrt(query_size)),
        f"{vectors}, not from the key's.": divided_by(math.sqrt(key_size)),
        f"{vectors}, not from the sentence's length.": divided_by(math.sqrt(source)),
    }
    sizes = (batch, source, query_size, key_size, units)
    general = "each score must be (W s)ᵀ(U h) / √num_units."
    check_score(score, trial, sizes, divided_by(math.sqrt(units)), general, wrong)
