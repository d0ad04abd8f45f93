"""Lab 5: multi-head attention and its masks. Attribute names here come from the stubs."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from attnbook.course.checking import oracles, shortcuts
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.masks import INVERTED, check_not_inverted
from attnbook.course.checking.model_checks import check_gradients
from attnbook.course.checking.portability import check_device, check_made_on_device, check_portable
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.starts import built
from attnbook.course.checking.trial import (
    Trial,
    check_untouched,
    close,
    insist,
    traced,
    unpack,
    verify,
)
from attnbook.course.exercises.lookup import PADDING_GETS_WEIGHT

PROJECTIONS = ("query", "key", "value", "output")
NOT_BOOLEAN = "the mask must hold True and False, not numbers."


def each_head(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, divisor: float | None = None
) -> list[Tensor]:
    """The oracle's contexts and weights, for a batch of heads."""
    masks = mask.expand(*queries.shape[:3], keys.shape[2])
    heads = zip(*(x.flatten(0, 1) for x in (queries, keys, values, masks)), strict=True)
    results = [oracles.attention(q, k, v, allowed, divisor) for q, k, v, allowed in heads]
    return [
        torch.stack(part).unflatten(0, queries.shape[:2]) for part in zip(*results, strict=True)
    ]


def check_attention(attention: Any, trial: Trial) -> None:
    num_queries, num_keys, width, value_width = trial.sizes(4)
    queries, keys = traced(2, 2, num_queries, width), traced(2, 2, num_keys, width)
    values = traced(2, 2, num_keys, value_width)
    mask = torch.rand(2, 1, num_queries, num_keys) < 0.7
    mask[..., 0], mask[0, 0, 0, 1] = True, False
    inputs = {"queries": queries, "keys": keys, "values": values, "mask": mask}
    result = trial.call(attention, **inputs)

    def divided_by(divisor: float) -> Tensor:
        return each_head(queries, keys, values, mask, divisor)[1]

    true_context, true_weights = each_head(queries, keys, values, mask)
    context, weights = unpack_like(result, context=true_context, weights=true_weights)
    check_not_inverted(
        weights, true_weights, lambda: trial.call(attention, **inputs | {"mask": ~mask})[1]
    )
    mistakes = {
        "the scores are not scaled. Divide them by √d_k.": divided_by(1),
        "you divide by d_k; divide by its square root.": divided_by(width),
        "d_k is the width of a key, not the number of keys.": divided_by(math.sqrt(num_keys)),
        "d_k is the width of a key, not of a value.": divided_by(math.sqrt(value_width)),
        PADDING_GETS_WEIGHT: each_head(queries, keys, values, torch.ones_like(mask))[1],
    }
    general = "each row of weights must be the masked softmax of one query's scaled scores."
    verify("weights", "batch heads queries keys", weights, true_weights, general, mistakes)
    general = "each context must be the sum of the values, each times its weight."
    verify("context", "batch heads queries value", context, true_context, general)
    check_gradients(None, context, true_context, queries=queries, keys=keys, values=values)
    check_untouched(attention, **inputs)
    if trial.is_last:
        check_portable(attention, **inputs)


def check_key_mask(key_mask: Any, trial: Trial) -> None:
    batch, num_keys = trial.sizes(2)
    lengths = trial.lengths(batch, num_keys - 1)

    def real(extra: int) -> Tensor:
        return torch.tensor(
            [[[[j < n + extra for j in range(num_keys)]]] for n in lengths.tolist()]
        )

    mask = trial.call(key_mask, lengths=lengths, num_keys=num_keys)
    mistakes = {INVERTED: ~real(0), "each row allows one key too many.": real(1)}
    general = "key j is real if j is less than the sentence's length."
    verify("mask", "batch heads queries keys", mask, real(0), general, mistakes)
    insist(mask.dtype == torch.bool, NOT_BOOLEAN)
    check_device(key_mask, on_device=lengths, num_keys=num_keys)


def check_causal_mask(causal_mask: Any, trial: Trial) -> None:
    fewer, num_keys = sorted(trial.sizes(2))
    for num_queries in (num_keys, fewer, 1):
        behind = oracles.earlier(num_queries, num_keys)
        mistakes = {
            INVERTED: behind < 0,
            "a query must also see its own position.": behind > 0,
            "each query sees the future, and not the past.": behind <= 0,
            "the queries are the last positions, not the first.": behind >= num_keys - num_queries,
        }
        mask = causal_mask(num_queries, num_keys)
        general = "a query may attend to the keys up to its own position."
        verify("mask", "queries keys", mask, behind >= 0, general, mistakes)
        insist(mask.dtype == torch.bool, NOT_BOOLEAN)
    check_made_on_device(causal_mask, num_queries=fewer, num_keys=num_keys)


def check_split_heads(split_heads: Any, trial: Trial) -> None:
    batch, length, heads, size = trial.sizes(4)
    x = traced(batch, length, heads * size)
    expected = torch.stack([x[:, :, h * size : (h + 1) * size] for h in range(heads)], dim=1)
    mistakes = {
        "one `reshape` mixes up the tokens. Cut the last axis, then swap.": x.view(expected.shape),
        "a head gets scattered components, and should get a run of neighbours.": (
            torch.stack([x[:, :, h::heads] for h in range(heads)], dim=1)
        ),
    }
    actual = trial.call(split_heads, x=x, num_heads=heads)
    insist(
        not close(actual, torch.stack(x.split(heads, dim=-1), dim=1)),
        "you cut pieces of size `num_heads`. Cut `num_heads` pieces, of size `width // num_heads`.",
    )
    general = "head h must hold the h-th run of each token's components."
    verify("result", "batch heads length head", actual, expected, general, mistakes)
    check_gradients(None, actual, expected, x=x)


def check_join_heads(join_heads: Any, trial: Trial) -> None:
    x = traced(*trial.sizes(4))
    expected = torch.cat(x.unbind(1), dim=-1)
    mistakes = {
        "one `reshape` mixes up the tokens. Swap the axes first.": x.view(expected.shape),
        "the heads are interleaved, and should be end to end.": x.permute(0, 2, 3, 1).flatten(2),
    }
    general = "each token's vector must be its heads, end to end."
    actual = trial.call(join_heads, x=x)
    verify("result", "batch length width", actual, expected, general, mistakes)
    check_gradients(None, actual, expected, x=x)


def check_reads_source(layer: Any, trial: Trial) -> None:
    """On equal lengths, where keys or values made from `x` would raise no error about shapes."""
    x, source = torch.randn(2, 2, 4, 12)
    mask = (torch.arange(4) < 2).expand(2, 1, 1, 4)  # two keys are seen, even if it is inverted
    (_, within), (output, across) = (
        unpack(trial.call(layer, x=x, source=given, mask=mask), "output", "weights")
        for given in (x, source)
    )
    insist(
        not (isinstance(within, Tensor) and close(across, within)),
        "your weights ignore `source`. The keys and the values both come from it.",
    )
    if getattr(across, "shape", None) == (2, 2, 4, 4):
        values = layer.value(x).unflatten(-1, (2, -1)).transpose(1, 2)
        insist(
            not close(output, layer.output((across.float() @ values).transpose(1, 2).flatten(2))),
            "your values come from `x`. The keys and the values both come from `source`.",
        )


def check_multi_head(layer_class: Any, trial: Trial) -> None:
    batch, num_queries, num_keys = trial.sizes(3)
    layer = trial.randomise(built(layer_class, 12, 2))
    check_reads_source(layer, trial)
    x, source = traced(batch, num_queries, 12), traced(batch, num_keys, 12)
    mask = trial.mask(batch, num_keys)[:, None, None, :]
    result = trial.call(layer, x=x, source=source, mask=mask)

    rows = zip(x, source, mask[:, 0].expand(-1, num_queries, -1), strict=True)
    results = [oracles.multi_head(layer, *row) for row in rows]
    expected, true_weights = (torch.stack(part) for part in zip(*results, strict=True))
    output, weights = unpack_like(result, output=expected, weights=true_weights)
    check_not_inverted(weights, true_weights, lambda: layer(x, source, ~mask)[1])
    general = "the queries must be `self.query(x)` and the keys `self.key(source)`, under the mask."
    flatter = (true_weights.log() / math.sqrt(12 // 2)).softmax(-1)
    mistakes = {"the scores are scaled twice. `attention` divides by √d_k already.": flatter}
    verify("weights", "batch heads queries keys", weights, true_weights, general, mistakes)
    unmixed = torch.linalg.solve(layer.output.weight.double(), (expected - layer.output.bias).mT).mT
    mistakes = {
        "the joined heads never go through `self.output`.": unmixed,
        "the block around this layer adds `x`; the layer does not.": x + expected,
    }
    general = (
        "the values must be `self.value(source)`, and the joined contexts go to `self.output`."
    )
    verify("output", "batch queries width", output, expected, general, mistakes)
    check_gradients(layer, output, expected, x=x, source=source)
    if trial.is_last:
        check_portable(layer, x=x / 2, source=source / 2, mask=mask)


class MultiHeadAttention(nn.ModuleDict):
    """Stands in for the lab's class of this name."""

    _fields = ("num_heads", *PROJECTIONS)  # named as in the other stand-ins, which are tuples

    def __init__(self, width: int, num_heads: int) -> None:
        super().__init__({name: nn.Linear(width, width) for name in PROJECTIONS})
        self.num_heads = num_heads


def check_copy_weights(copy_weights: Any, trial: Trial) -> None:
    width = 2 * trial.sizes(1)[0]
    theirs = trial.randomise(nn.MultiheadAttention(width, 2))
    wanted = {name: weight.detach().clone() for name, weight in theirs.named_parameters()}
    mine = MultiHeadAttention(width, 2)
    copy_weights(mine, theirs)

    def theirs_is_intact() -> bool:
        return all(weight.equal(wanted[name]) for name, weight in theirs.named_parameters())

    insist(theirs_is_intact(), "you overwrote `theirs`. `a.copy_(b)` writes b into a.")
    for kind, axes in (("weight", "rows columns"), ("bias", "rows")):
        parts = (*wanted[f"in_proj_{kind}"].split(width), wanted[f"out_proj.{kind}"])
        for name, expected in zip(PROJECTIONS, parts, strict=True):
            mistakes = {"it is transposed. Both layers store a matrix the same way.": expected.t()}
            general = f"`mine.{name}.{kind}` does not hold PyTorch's {name} {kind}."
            verify(f"{name}.{kind}", axes, getattr(mine[name], kind), expected, general, mistakes)
    for weight in mine.parameters():
        nn.init.zeros_(weight)
    insist(
        theirs_is_intact(),
        "the two layers share memory, so changing yours changes theirs. Use `copy_`.",
    )


EXERCISES = one_lab(
    Exercise(
        "attention",
        "attention",
        check_attention,
        forbids=shortcuts.ATTENTION,
        counterparts=("dot_product_attention", "fused_attention"),
    ),
    Exercise("key-mask", "key_mask", check_key_mask, counterparts=("padding_mask",)),
    Exercise("causal-mask", "causal_mask", check_causal_mask, counterparts=("causal_mask",)),
    Exercise("split-heads", "split_heads", check_split_heads, counterparts=("MultiHeadAttention",)),
    Exercise("join-heads", "join_heads", check_join_heads),
    Exercise(
        "multi-head",
        "MultiHeadAttention",
        check_multi_head,
        ("attention", "split-heads", "join-heads"),
        forbids=shortcuts.ATTENTION,
        counterparts=("MultiHeadAttention",),
    ),
    Exercise("copy-weights", "copy_weights", check_copy_weights),
)
