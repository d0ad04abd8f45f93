"""Lab 12: the online softmax, tiles forward and backward, grouped queries, a rolling cache."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor

from attnbook.course.checking import oracles
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.portability import check_device
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.shapes import shapes_made
from attnbook.course.checking.shortcuts import ATTENTION
from attnbook.course.checking.trial import (
    Trial,
    check_untouched,
    close,
    insist,
    unpack,
    verify,
)

ROWS = "batch heads queries"
GRADIENTS = ("to_queries", "to_keys", "to_values")
UNSCALED = "the scores are divided by √d, so this gradient is too."
TILE, LENGTH = 6, 17  # both are over every other size, so a table can be told by its shape


def check_one_tile_at_a_time(function: Any, *inputs: Tensor) -> None:
    made = shapes_made(function, *inputs, TILE)
    for shape in made:  # a tile may have its rows' old peaks joined to it
        insist(
            len(shape) < 2 or min(shape[-2:]) < TILE or max(shape[-2:]) <= TILE + 1,
            f"the values are right, but with tiles of {TILE} you make a table of "
            f"{list(shape[-2:])}. Slice the queries and the keys before you score them.",
        )


def dot_products(queries: Tensor, keys: Tensor) -> Tensor:
    return (queries.double()[..., :, None, :] * keys.double()[..., None, :, :]).sum(-1)


def causal_scores(queries: Tensor, keys: Tensor, lead: int = 0) -> Tensor:
    """`lead` is the first query's position less the first key's."""
    scores = dot_products(queries, keys) / math.sqrt(keys.shape[-1])
    for i, j in itertools.product(*map(range, scores.shape[-2:])):
        if j > i + lead:
            scores[..., i, j] = -math.inf
    return scores


def running(scores: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The three running numbers, from all the keys at once."""
    peak = scores.amax(-1, keepdim=True)
    terms = (scores - peak).exp()
    return peak, terms.sum(-1, keepdim=True), terms @ values


def check_absorb(absorb: Any, trial: Trial) -> None:
    heads, rows, keys, width = trial.sizes(4)
    scores, values = torch.randn(2, heads, rows, 2 * keys), torch.randn(2, heads, 2 * keys, width)
    old = running(scores[..., :keys], values[:, :, :keys])
    new = {"scores": scores[..., keys:], "values": values[:, :, keys:]}
    inputs = dict(zip(("peak", "total", "weighted"), old, strict=True)) | new
    expected = dict(zip(inputs, running(scores, values), strict=False))
    peak, total, weighted = unpack_like(trial.call(absorb, **inputs), **expected)

    mistakes = {"the old peak counts too: take the larger of the two.": running(**new)[0]}
    general = "the new peak is the largest score so far, in each row."
    verify("peak", f"{ROWS} one", peak, expected["peak"], general, mistakes)
    shrink = (old[0] - expected["peak"]).exp()
    for name, actual, axis in (("total", total, "one"), ("weighted", weighted, "value")):
        before = inputs[name]
        added = expected[name] - shrink * before
        mistakes = {
            f"the old `{name}` must shrink by exp(old peak − new peak).": before + added,
            "the old sum grows. The exponent is the old peak minus the new.": before / shrink
            + added,
        }
        general = f"`{name}` is the old one, shrunk, plus the new keys' terms exp(score − peak)."
        verify(name, f"{ROWS} {axis}", actual, expected[name], general, mistakes)

    huge = absorb(old[0] + 200, *(x.clone() for x in old[1:]), new["scores"] + 200, new["values"])
    insist(
        close(huge[2], expected["weighted"]),
        "large scores overflow. Subtract the peak before `exp`, and do not divide after it.",
    )
    check_untouched(absorb, **inputs)
    check_device(absorb, **inputs)


def check_tile_scores(tile_scores: Any, trial: Trial) -> None:
    heads, rows, columns, width = trial.sizes(4)
    queries, keys = torch.randn(2, heads, rows, width), torch.randn(2, heads, columns, width)
    for first_query, first_key in ((0, 0), (20, 20), (22, 20), (40, 20)):
        lead = first_query - first_key
        expected = causal_scores(queries, keys, lead)
        mistakes = {
            "the scores must be divided by √d.": expected * math.sqrt(width),
            "a key that lies ahead must get −inf.": causal_scores(queries, keys, columns),
            "a query may see its own key.": causal_scores(queries, keys, lead - 1),
            "the mask ignores where the tile is. Use `first_query` and `first_key`.": (
                causal_scores(queries, keys)
            ),
            "a hidden score must be −inf. A score of 0 still gets weight.": expected.nan_to_num(
                neginf=0
            ),
        }
        inputs = {"queries": queries, "keys": keys, "query": first_query, "key": first_key}
        general = "each entry is q·k / √d, or −inf where the key's position is past the query's."
        actual = trial.call(tile_scores, **inputs)
        verify("scores", f"{ROWS} keys", actual, expected, general, mistakes)
    check_device(tile_scores, **inputs)


def whole_pass(length: int) -> tuple[dict[str, Tensor], tuple[Tensor, ...]]:
    """All that the backward pass is given, and its results, by autograd on the whole table."""
    leaves = [torch.randn(2, 3, length, size).double().requires_grad_() for size in (5, 5, 4)]
    scores = causal_scores(leaves[0], leaves[1])
    context = scores.softmax(-1) @ leaves[2]
    gradient = torch.randn_like(context)
    given = (*leaves, context, scores.logsumexp(-1, keepdim=True), gradient)
    names = ("queries", "keys", "values", "context", "log_total", "gradient")
    inputs = {name: x.detach().float() for name, x in zip(names, given, strict=True)}
    return inputs, torch.autograd.grad(context, leaves, gradient)


def check_forward(tiled_forward: Any, trial: Trial) -> None:
    for length in (2, 2 * TILE, LENGTH):
        given, _ = whole_pass(length)
        inputs = {name: given[name] for name in ("queries", "keys", "values")}
        result = trial.call(tiled_forward, **inputs, size=TILE)
        context, log_total = unpack_like(
            result, context=given["context"], log_total=given["log_total"]
        )
        peak, total, weighted = running(
            causal_scores(given["queries"], given["keys"]), given["values"].double()
        )
        general = "each strip must absorb every tile up to and including the one on the diagonal."
        mistakes = {"at the end of a strip, divide `weighted` by `total`.": weighted}
        verify("context", f"{ROWS} value", context, given["context"], general, mistakes)
        mistakes = {
            "`total` was summed with the peak taken off. Add the peak to its log.": total.log(),
            "take the logarithm of `total`.": peak + total,
        }
        general = "`log_total` is the peak plus the logarithm of the total."
        verify("log_total", f"{ROWS} one", log_total, given["log_total"], general, mistakes)
    check_one_tile_at_a_time(tiled_forward, *inputs.values())
    check_device(tiled_forward, **inputs, size=TILE)

    far_below = torch.full((1, 1, LENGTH, 1), 20.0)
    context, _ = tiled_forward(far_below, -far_below, torch.ones(1, 1, LENGTH, 1), TILE)
    insist(
        close(context, torch.ones(1, 1, LENGTH, 1)),
        "very low scores give NaN. Start the peak at −inf, so that the first tile sets it.",
    )


def check_tile_gradients(tile_gradients: Any, trial: Trial) -> None:
    given, _ = whole_pass(LENGTH)
    rows, columns = slice(9, 16), slice(6, 12)  # across the diagonal
    tile = {n: x[:, :, columns if n in ("keys", "values") else rows] for n, x in given.items()}
    scores = causal_scores(tile["queries"], tile["keys"], rows.start - columns.start)

    def by_autograd(with_average: bool) -> tuple[Tensor, ...]:
        """Only this tile's entries of the whole table depend on the leaves."""
        leaves = [tile[name].double().requires_grad_() for name in ("queries", "keys", "values")]
        table = causal_scores(given["queries"], given["keys"])[:, :, rows]
        table[..., columns] = causal_scores(leaves[0], leaves[1], rows.start - columns.start)
        values = given["values"].double()
        values[:, :, columns] = leaves[2]
        weights = table.softmax(-1) if with_average else (table - tile["log_total"]).exp()
        return torch.autograd.grad(weights @ values, leaves, tile["gradient"].double())

    inputs = {"scores": scores.float(), **tile}
    actual = unpack(trial.call(tile_gradients, **inputs), *GRADIENTS)
    expected, no_average = by_autograd(True), by_autograd(False)
    own_softmax = scores.softmax(-1).mT @ tile["gradient"].double()
    mistakes = {"the weights are exp(score − log_total), and not one tile's softmax.": own_softmax}
    general = "a value's gradient is the sum over the queries of weight × gradient."
    verify("to_values", "batch heads keys value", actual[2], expected[2], general, mistakes)
    for i, axis in enumerate(("queries", "keys")):
        mistakes = {
            UNSCALED: expected[i] * math.sqrt(5),
            "a score's gradient lacks its second term, the gradient · context.": no_average[i],
        }
        general = "follow the formulas: first each score's gradient, and then its sums."
        verify(GRADIENTS[i], f"batch heads {axis} head", actual[i], expected[i], general, mistakes)
    check_untouched(tile_gradients, **inputs)


def check_backward(tiled_backward: Any, trial: Trial) -> None:
    for length in (2, 2 * TILE, LENGTH):
        given, expected = whole_pass(length)
        result = trial.call(tiled_backward, **given, size=TILE)
        named: dict[str, Any] = dict(zip(GRADIENTS, expected, strict=True))
        general = "start from zeros, and add each tile's share to its own rows or columns."
        for name, actual in zip(GRADIENTS, unpack_like(result, **named), strict=True):
            verify(name, "batch heads length size", actual, named[name], general)
    check_one_tile_at_a_time(tiled_backward, *given.values())
    check_untouched(tiled_backward, **given, size=TILE)
    check_device(tiled_backward, **given, size=TILE)


def check_grouped(grouped_lookup: Any, trial: Trial) -> None:
    slots, width, value_width = trial.sizes(3)
    for groups, heads in ((2, 6), (1, 2), (3, 3), (3, 6)):
        queries = torch.randn(2, heads, width)
        keys, values = (torch.randn(2, groups, slots + 8, size) for size in (width, value_width))
        given: dict[str, Any] = {"queries": queries, "keys": keys, "values": values}
        neighbours = [head // (heads // groups) for head in range(heads)]
        mistakes = {
            "neighbouring heads share a group: 0, 0, 0, 1, 1, 1, and not 0, 1, 0, 1.": by_group(
                [head % groups for head in range(heads)], **given
            ),
            "the scores must be divided by √d.": by_group(neighbours, **given, divisor=1),
        }
        actual, expected = trial.call(grouped_lookup, **given), by_group(neighbours, **given)
        general = "each head must attend to the keys and values of its own group."
        verify("context", "batch heads value", actual, expected, general, mistakes)
    made = shapes_made(grouped_lookup, queries, keys, values)
    insist(
        max(shape.numel() for shape in made) <= max(keys.numel(), values.numel()),
        "the values are right, but you copy the cache for each head, which undoes the saving. "
        "Reshape the queries instead.",
    )
    check_device(grouped_lookup, **given)


def by_group(
    group_of: list[int], queries: Tensor, keys: Tensor, values: Tensor, divisor: float | None = None
) -> Tensor:
    everything = torch.ones(1, keys.shape[2], dtype=torch.bool)
    contexts = [
        oracles.attention(queries[row, [head]], keys[row, g], values[row, g], everything, divisor)
        for row in range(len(queries))
        for head, g in enumerate(group_of)
    ]
    return torch.cat([context for context, _ in contexts]).view(*queries.shape[:2], -1)


def check_roll_in(roll_in: Any, trial: Trial) -> None:
    groups, slots, width = trial.sizes(3)
    cache, tokens = torch.zeros(2, groups, slots, width), []
    for position in range(2 * slots + 2):
        tokens.append(torch.randn(2, groups, width))
        in_use = roll_in(cache, tokens[-1].clone(), position)
        latest = {place % slots: token for place, token in enumerate(tokens)}
        expected = torch.stack(list(latest.values()), 2)
        insist(
            not (position < slots - 1 and getattr(in_use, "shape", None) == cache.shape),
            "you return slots that nothing has been written to. Their zeros would get weight.",
        )
        general = f"the token at position {position} belongs in slot {position % slots}."
        verify("in_use", "batch groups slots head", in_use, expected, general)
        insist(
            close(cache[:, :, : position + 1], expected),
            "write into `cache` itself, and not into a copy: the next step is given the same one.",
        )


EXERCISES = one_lab(
    Exercise("absorb", "absorb", check_absorb, counterparts=("absorb",)),
    Exercise("tile-scores", "tile_scores", check_tile_scores, counterparts=("Tiles",)),
    Exercise(
        "forward",
        "tiled_forward",
        check_forward,
        ("absorb", "tile-scores"),
        ATTENTION,
        counterparts=("tiled_forward", "tiled_attention"),
    ),
    Exercise("tile-gradients", "tile_gradients", check_tile_gradients),
    Exercise(
        "backward",
        "tiled_backward",
        check_backward,
        ("tile-scores", "tile-gradients"),
        ATTENTION,
        counterparts=("tiled_backward", "tiled_attention"),
    ),
    Exercise(
        "grouped",
        "grouped_lookup",
        check_grouped,
        (),
        ATTENTION,
        counterparts=("grouped_attention",),
    ),
    Exercise("rolling-cache", "roll_in", check_roll_in, counterparts=("roll_in",)),
)
