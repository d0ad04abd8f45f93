"""Lab 11: two small inventions with a known answer, and then one that has none."""

import copy
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.model_checks import check_gradients, check_padding, check_stepwise
from attnbook.course.checking.portability import WRONG_PRECISION, check_device, check_portable
from attnbook.course.checking.trial import Crash, Mistake, Trial, close, insist, verify
from attnbook.models import Transformer, TransformerConfig, TranslationModel

VOCAB_SIZE = 17
NOT_FINITE = (
    "some logits are NaN or infinite. Can a divisor be zero? Can a query, even one in the padding, "
    "be left with no key? `super().weigh` is safe from that, and a plain softmax is not."
)
READS_PADDING = (
    "padding changes the logits. Hidden keys must not count in a sum, a mean or a maximum, and "
    "the number of keys includes them. If your idea uses positions, keep it out of "
    'cross-attention, with `where=["encoder", "decoder"]`.'
)
NOT_STEPWISE = (
    "feeding the target in pieces differs from feeding it whole, so decoding would not match "
    "training. The queries are the last positions among the keys: a single query stands at the "
    "end, and not at 0. In `rotate`, the positions count up from `start`."
)


def with_a_way_out(scores: Tensor, mask: Tensor, extra: float = 1.0) -> Tensor:
    weights = []
    for row, allowed in zip(scores.double().flatten(0, 2), mask.flatten(0, 2), strict=True):
        shares = [s.exp() if ok else 0 * s for s, ok in zip(row, allowed, strict=True)]
        weights.append(torch.stack(shares) / (extra + sum(shares)))
    return torch.stack(weights).view(scores.shape)


def check_quiet(quiet: Any, trial: Trial) -> None:
    num_queries, num_keys = trial.sizes(2)
    scores = torch.randn(2, 2, num_queries, num_keys, requires_grad=True)
    mask = torch.rand(scores.shape) < 0.7
    mask[..., 0], mask[0, 0, 0, 1] = True, False
    weigh = quiet(8, 2).weigh
    weights = trial.call(weigh, scores=scores, mask=mask)
    largest = scores.masked_fill(~mask, -torch.inf).amax(-1, keepdim=True)
    everything = with_a_way_out(scores, torch.ones_like(mask))
    hidden = "a hidden key must get no weight, and must not count in the sum."
    mistakes = {
        "these are the usual weights, which sum to 1.": with_a_way_out(scores, mask, 0),
        hidden: everything,
        "the mask is the wrong way round: True means allowed.": with_a_way_out(scores, ~mask),
        f"you mask after dividing: {hidden}": everything * mask,
        "the extra score must be 0, whose exponential is 1.": with_a_way_out(scores, mask, torch.e),
        "if you subtract the largest score, subtract it from the extra 0 too.": with_a_way_out(
            scores - largest, mask
        ),
    }
    general = "each weight is exp(score), over 1 plus the sum of the allowed exp(score)."
    expected = with_a_way_out(scores, mask)
    verify("weights", "batch heads queries keys", weights, expected, general, mistakes)
    insist(weights.requires_grad, "no gradient flows through your weights. Look for `.detach()`.")
    insist(
        close(weigh(scores + 200, mask), with_a_way_out(scores + 200, mask)),
        "large scores overflow your `exp`. Let a softmax do the work: it is safe from that.",
    )
    quiet_weights = weigh(scores - 200, mask)
    (gradient,) = torch.autograd.grad(quiet_weights.sum(), scores)
    insist(
        close(quiet_weights, torch.zeros_like(scores)) and gradient.isfinite().all(),
        "very low scores overflow your `exp`, and a weight or its gradient becomes NaN. If you "
        "subtract the largest score, count the extra 0 as one of the scores.",
    )
    if trial.is_last:
        check_portable(weigh, scores=scores.detach(), mask=mask)


def check_slopes(learned_slopes: Any, trial: Trial) -> None:
    heads, *lengths = trial.sizes(3)
    num_queries, num_keys = sorted(lengths)
    scheme = trial.randomise(learned_slopes(heads))

    def oracle(start: int, swap: bool = False) -> Tensor:
        behind, ahead = (scheme.ahead, scheme.behind) if swap else (scheme.behind, scheme.ahead)
        entries = [
            -(behind * (i - j) if j <= i else ahead * (j - i))
            for i, j in itertools.product(range(start, start + num_queries), range(num_keys))
        ]
        return torch.stack(entries, dim=1).view(1, heads, num_queries, num_keys).double()

    queries = torch.randn(2, heads, num_queries, 6)
    bias = trial.call(scheme.score_bias, queries=queries, num_keys=num_keys)
    start = num_keys - num_queries
    mistakes = {
        "the queries are the last positions among the keys, and not the first.": oracle(0),
        "`behind` is for the keys before the query, and you swapped the two.": oracle(start, True),
        "the slope times the distance is taken from the score: check the sign.": -oracle(start),
    }
    general = "the bias is minus the distance, times the head's slope for that side."
    verify("bias", "batch heads queries keys", bias, oracle(start), general, mistakes)
    check_gradients(scheme, bias, oracle(start))
    on_meta = copy.deepcopy(scheme).to("meta")
    check_device(on_meta.score_bias, queries=queries, num_keys=num_keys)


def check_idea(my_idea: Any, trial: Trial) -> None:
    """Any idea is right, as long as the model that has it can be compared fairly."""
    config = TransformerConfig(
        vocab_size=VOCAB_SIZE, d_model=32, d_ff=20, num_encoder_layers=1, num_decoder_layers=1
    )
    stock = Transformer(config)
    for weight in stock.parameters():
        nn.init.normal_(weight, std=0.25)
    model = my_idea(copy.deepcopy(stock))
    insist(model is not None, "`my_idea` returns None. Return the model.")
    insist(isinstance(model, TranslationModel), "`my_idea` must return the whole model.")
    as_it_starts = copy.deepcopy(model).eval()
    shared = stock.state_dict()
    with torch.no_grad():  # a new part that starts at zero would hide its faults
        for name, weight in model.named_parameters():
            if name not in shared or not weight.any():
                weight += 0.2 * torch.randn_like(weight)
    model.eval()
    learner = copy.deepcopy(model).train()  # noise on the scores, and its faults, show only then

    batch, longest, steps = trial.sizes(3)
    lengths = trial.lengths(batch, longest + 8)
    source = torch.randint(VOCAB_SIZE, (batch, longest + 8))
    target = torch.randint(VOCAB_SIZE, (batch, steps + 8))
    logits = trial.call(model, source=source, lengths=lengths, target=target)
    insist(
        logits.isfinite().all() and as_it_starts(source, lengths, target).isfinite().all(),
        NOT_FINITE,
    )
    insist(
        not close(learner(source, lengths, target), stock(source, lengths, target)),
        "this model computes just what the baseline does. Did you plug your class in? Is your "
        "method spelled `score`, `weigh`, `mix`, `rotate` or `score_bias`?",
    )
    insist(
        close(model(source, lengths, target), logits),
        "the same input gives other logits each time. Be random only if `self.training`.",
    )
    check_causal(model, source, lengths, target)
    with explained_as(READS_PADDING):
        check_padding(model, source, lengths, target, logits)
    with explained_as(NOT_STEPWISE):
        check_stepwise(model, source, lengths, target, logits)
    check_causal(learner, source, lengths, target)
    if trial.is_last:
        # Its values may differ: an idea that picks the best keys can pick others after rounding.
        for each in (model, learner):
            check_device(each, source=source, lengths=lengths, target=target[:, :2])
        check_mixed_precision(learner, source, lengths, target[:, :2])
    # Last, because a layer that keeps its weights for a look inside cannot be copied afterwards.
    new = set(model.state_dict()) - set(shared)
    check_learning(learner, learner(source, lengths, target), new)


@contextmanager
def explained_as(diagnosis: str) -> Iterator[None]:
    """The shared checks speak of `lengths` and `state`, which an attention never sees."""
    try:
        yield
    except Mistake as mistake:
        raise Mistake(diagnosis) from mistake


@torch.no_grad()
def check_causal(model: nn.Module, source: Tensor, lengths: Tensor, target: Tensor) -> None:
    def first_logits(target: Tensor) -> Tensor:
        with torch.random.fork_rng(devices=[]):  # the same noise each time
            return model(source, lengths, target)[:, :2]

    changed = torch.cat([target[:, :2], (target[:, 2:] + 1) % VOCAB_SIZE], dim=1)
    before, when = first_logits(target), " in training mode" if model.training else ""
    insist(before.isfinite().all(), NOT_FINITE)
    insist(
        close(first_logits(changed), before),
        f"the future leaks{when}: a later target token changes an earlier logit. The loss would be "
        "wonderful, and the translations useless. Let only the keys that `mask` allows count.",
    )


@torch.no_grad()
def check_mixed_precision(model: nn.Module, *inputs: Tensor) -> None:
    try:
        with torch.autocast("cpu", torch.float16):
            insist(model(*inputs).isfinite().all(), WRONG_PRECISION)
    except RuntimeError as error:
        raise Crash(WRONG_PRECISION, error) from error


def check_learning(model: nn.Module, logits: Tensor, new: set[str]) -> None:
    """An idea may leave an old matrix idle, or a weight in one layer, but not in every layer."""
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    result = (logits * torch.randn_like(logits)).sum()
    # Not `backward`, which grading refuses.
    gradients = torch.autograd.grad(result, list(weights.values()), allow_unused=True)
    learns: dict[str, bool] = {}
    for name, gradient in zip(weights, gradients, strict=True):
        insist(
            gradient is None or gradient.isfinite().all(),
            f"the gradient of `{name}` is NaN or infinite. Look for a root, a logarithm or a "
            "division at zero, and for arithmetic on a score that is already -inf.",
        )
        if name in new:
            own_name = name.rpartition("attention.")[2]
            moves = gradient is not None and bool(gradient.abs().max() > 1e-4)
            learns[own_name] = learns.get(own_name, False) or moves
    for name, moves in learns.items():
        insist(
            moves,
            f"`{name}` gets no gradient, so it would never learn. Is it used? A softmax also "
            "ignores anything that is added to all the scores of a query alike.",
        )


EXERCISES = one_lab(
    Exercise("quiet", "QuietAttention", check_quiet),
    Exercise("slopes", "LearnedSlopes", check_slopes),
    Exercise("my-idea", "my_idea", check_idea),
)
