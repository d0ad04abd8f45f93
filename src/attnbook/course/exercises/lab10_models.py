"""Lab 10: a translator whose insides are unknown, judged by what goes in and what comes out.

There is no oracle. Each check changes one thing in the input, and sees what moves.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attnbook.course.checking.portability import check_device
from attnbook.course.checking.trial import (
    Crash,
    Mistake,
    Trial,
    close,
    expect_shape,
    insist,
    unpack,
)

VOCAB, WIDTH = 23, 16
PAD, START, END, FIRST_WORD = 0, 2, 3, 4  # as in our vocabularies
LONGEST = 128
NOISE = 0.2
# A learning rate, and its most steps. A design that the first upsets gets the gentler second.
OVERFITTING = ((0.01, 150), (0.003, 400))

ONE_SENTENCE = "this fails on a batch of one sentence. Give `squeeze` the axis to remove."
CUTS = "Look for `.detach()`, `.data`, `torch.no_grad()` or `torch.tensor(...)`."
FIRST_WEIGHTS = "Start weights at small random values, not with `torch.zeros` or `torch.empty`."


class Advice(NamedTuple):
    """Where each symptom usually comes from, in one kind of model."""

    not_finite: str
    mixes_sentences: str
    reads_padding: str
    leaks: str
    forgets: str
    stepwise: str
    order: str


RECURRENT = Advice(
    not_finite="A softmax over a row that is all -inf does that: is the mask the wrong way round?",
    mixes_sentences="Give each recurrent layer `batch_first=True`, and check every `view`.",
    reads_padding=(
        "The attention is masked, so look at the encoder and the first state. The leftward network "
        "must start at each sentence's own last token, and a mean or `[:, -1]` includes padding."
    ),
    leaks="Step i may read only the tokens up to i, so the decoder cannot be bidirectional.",
    forgets="Hand each step's new state to the next step.",
    stepwise="Return the state after the last token, with all that the next step needs.",
    order="The annotations must come from a recurrent network that reads along the sentence.",
)
TRANSFORMER = Advice(
    not_finite=(
        "A softmax over a row that is all -inf does that. Is a mask the wrong way round? Does the "
        "causal mask let each position see itself?"
    ),
    mixes_sentences="Check the axis of each softmax and norm, and every `view` of the heads.",
    reads_padding=(
        "The last cross-attention is masked, but the encoder's self-attention must be too. If it "
        "is, check that you split and join the heads with a `transpose`, and not a `view` alone."
    ),
    leaks=(
        "The decoder's self-attention needs the causal mask, and its softmax must be over the "
        "keys. Splitting or joining heads with no `transpose` mixes the positions too."
    ),
    forgets="The decoder's self-attention must see every earlier position.",
    stepwise=(
        "A new token needs its true position, which is not 0 again, and every block must see all "
        "the earlier tokens."
    ),
    order="Attention alone cannot tell where a token is: give it the positions.",
)


class Pass(NamedTuple):
    logits: Tensor  # [batch, steps, vocab]
    weights: Tensor  # [batch, steps, source]


class Driver(nn.Module):
    """Calls the three methods of the specification, and checks the shape of what they return."""

    def __init__(self, model: Any, trial: Trial) -> None:
        super().__init__()
        insist(isinstance(model, nn.Module), "your class must be a subclass of `nn.Module`.")
        for method in ("encode", "advance", "project"):
            insist(hasattr(model, method), f"your class needs a method called `{method}`.")
        insist(list(model.parameters()), "your model has no weights. Make layers in `__init__`.")
        self.model, self.trial = model, trial
        self.eval()

    def forward(
        self, source: Tensor, lengths: Tensor, target: Tensor, cuts: Sequence[int] = ()
    ) -> Pass:
        """Teacher forcing, with one call of `advance` for each piece between the `cuts`."""
        encoded = self.trial.call(self.model.encode, source=source, lengths=lengths)
        self.trial.last_call += f", tokens {list(target.shape)}, width {WIDTH}"
        memory, state = unpack(encoded, "memory", "state")
        all_logits: list[Tensor] = []
        all_weights: list[Tensor] = []
        for tokens in target.tensor_split(list(cuts), dim=1):
            advanced = self.model.advance(tokens.clone(), memory, state, True)
            features, state, weights = unpack(advanced, "features", "state", "weights")
            batch, steps = tokens.shape
            insist(
                isinstance(features, Tensor)
                and (features.ndim == 3 or getattr(state, "shape", ())[:2] != tokens.shape),
                "`advance` must return (features, state, weights), in that order.",
            )
            insist(
                not all_logits or features.ndim != 3 or features.shape[1] <= steps,
                "a second call of `advance` must return the features of its own tokens only.",
            )
            expect_shape("features", features, batch=batch, steps=steps, any=features.shape[-1])
            insist(weights is not None, "return the weights when `need_weights` is True.")
            insist(
                getattr(weights, "ndim", 0) != 4,
                "`weights` has four axes. Make it [batch, steps, source]: average over any heads.",
            )
            insist(
                not all_logits or getattr(weights, "ndim", 0) != 3 or weights.shape[1] <= steps,
                "a second call of `advance` must return the weights of its own tokens only.",
            )
            expect_shape("weights", weights, batch=batch, steps=steps, source=source.shape[1])
            logits = self.model.project(features)
            expect_shape("logits", logits, batch=batch, steps=steps, vocab=VOCAB)
            all_logits.append(logits)
            all_weights.append(weights)
        return Pass(torch.cat(all_logits, dim=1), torch.cat(all_weights, dim=1))

    def learned(self) -> dict[str, Tensor]:
        return {name: w for name, w in self.model.named_parameters() if w.requires_grad}

    @torch.no_grad()
    def shake(self) -> "Driver":
        """A layer may rightly start at zero, and would then hide all that lies behind it."""
        for weight in self.learned().values():
            weight.add_(NOISE * torch.randn_like(weight))
        return self


def words(rows: int, length: int) -> Tensor:
    """No row has a word twice, so that swapping two of them always changes it."""
    return FIRST_WORD + torch.rand(rows, VOCAB - FIRST_WORD).argsort(dim=1)[:, :length]


def replaced(tokens: Tensor, position: int) -> Tensor:
    """With another word at one position."""
    tokens = tokens.clone()
    tokens[:, position] = FIRST_WORD + (tokens[:, position] + 1 - FIRST_WORD) % (VOCAB - FIRST_WORD)
    return tokens


def swapped(tokens: Tensor, first: int) -> Tensor:
    """With two neighbours changing places."""
    tokens = tokens.clone()
    tokens[:, [first, first + 1]] = tokens[:, [first + 1, first]]
    return tokens


def moves(before: Tensor, after: Tensor) -> bool:
    """By more than rounding could. A weak effect is still an effect."""
    return not close(before, after, tolerance=2e-5)


def example(trial: Trial) -> tuple[Tensor, Tensor, Tensor]:
    """A padded source, its lengths, and a target."""
    batch, (longest, steps) = trial.random.choice((3, 6)), trial.random.sample((5, 7, 9), 2)
    lengths = trial.lengths(batch, longest)
    source = words(batch, longest).masked_fill(torch.arange(longest) >= lengths[:, None], PAD)
    return source, lengths, F.pad(words(batch, steps - 1), (1, 0), value=START)


def check_weights(weights: Tensor, real: Tensor) -> None:
    on_padding = (weights * ~real[:, None, :]).sum(dim=-1)
    ones = torch.ones_like(on_padding)
    padded = ~real.all(dim=1)
    insist(
        not close(on_padding[padded], ones[padded]),
        "all the weight goes to the padding, so the source's mask is the wrong way round.",
    )
    sums = weights.sum(dim=-1)
    if not close(sums, ones):
        insist(
            not close(sums[~padded], ones[~padded]),
            "a padded sentence's weights do not sum to 1. Mask the scores before the softmax.",
        )
        raise Mistake("each step's weights must sum to 1. Take the softmax over the source's axis.")
    insist(
        on_padding.max() < 1e-4,
        "padding gets attention. Set its scores to -inf before the softmax: 0 is not low enough, "
        "and `masked_fill` returns its result without changing the tensor.",
    )


@torch.no_grad()
def check_outputs(
    run: Driver, advice: Advice, source: Tensor, lengths: Tensor, target: Tensor
) -> None:
    logits, weights = run(source, lengths, target)
    insist(logits.isfinite().all(), f"the logits hold NaN or infinity. {advice.not_finite}")
    insist(
        close(run(source, lengths, target).logits, logits),
        "two calls with the same input differ, in eval mode. Make every layer in `__init__`, keep "
        "no sentence on `self`, and use `nn.Dropout`: `F.dropout` does not know the mode.",
    )
    insist(
        logits.min() < 0 or not close(logits.sum(dim=-1), torch.ones(target.shape)),
        "`project` returns probabilities. Return the logits: the loss applies the softmax.",
    )
    check_weights(weights, source != PAD)


@torch.no_grad()
def check_sentences_apart(
    run: Driver, advice: Advice, source: Tensor, lengths: Tensor, target: Tensor
) -> None:
    """First with no padding at all, so that the two faults are told apart."""
    unpadded, full = words(*source.shape), torch.full_like(lengths, source.shape[1])
    together = run(unpadded, full, target).logits
    try:
        alone = run(unpadded[1:2], full[1:2], target[1:2]).logits
    except (IndexError, RuntimeError, ValueError) as error:
        raise Crash(ONE_SENTENCE, error) from error
    mixed = "a sentence's logits depend on the other sentences in its batch."
    insist(close(alone, together[1:2]), f"{mixed} {advice.mixes_sentences}")

    together = run(source, lengths, target).logits
    for row in (0, len(source) - 1):  # the last has one token
        own = slice(row, row + 1)
        alone = run(source[own, : lengths[row]], lengths[own], target[own]).logits
        insist(close(alone, together[own]), f"padding changes the logits. {advice.reads_padding}")


@torch.no_grad()
def check_causal(
    run: Driver, advice: Advice, source: Tensor, lengths: Tensor, target: Tensor
) -> None:
    def logits(target: Tensor) -> Tensor:
        torch.default_generator.manual_seed(0)  # the same dropout each time
        return run(source, lengths, target).logits

    for training in (False, True):
        run.train(training)
        with torch.random.fork_rng(devices=[]):
            before, second, last = map(logits, (target, replaced(target, 1), replaced(target, -1)))
        leaks = not close(second[:, :1], before[:, :1]) or not close(last[:, :-1], before[:, :-1])
        remembers = moves(second[:, 2], before[:, 2])
        insist(
            remembers or not leaks,
            "each position sees the later tokens and not the earlier ones, so the causal mask is "
            "the wrong way round.",
        )
        when = " in training mode" if training else ""
        insist(not leaks, f"the future leaks{when}: a token moves earlier logits. {advice.leaks}")
        insist(
            moves(last[:, -1], before[:, -1]),
            "a step's logits do not depend on the token that it was given. `tokens` is shifted "
            "already, so the features at position i must come after reading token i.",
        )
        insist(remembers, f"the decoder forgets all but the latest token. {advice.forgets}")
    run.eval()


@torch.no_grad()
def check_stepwise(
    run: Driver, advice: Advice, source: Tensor, lengths: Tensor, target: Tensor
) -> None:
    whole = run(source, lengths, target)
    singly = run(source, lengths, target, cuts=range(1, target.shape[1]))
    if not close(singly.logits, whole.logits):
        differs = "feeding the target one token at a time differs from feeding it whole."
        afresh = run(source, lengths, target[:, 1:2]).logits
        insist(
            not close(singly.logits[:, 1:2], afresh),
            f"{differs} Each call starts afresh: go on from `state`, and return the new one.",
        )
        raise Mistake(f"{differs} {advice.stepwise}")
    in_pieces = run(source, lengths, target, cuts=(2, 4))
    insist(
        close(in_pieces.logits, whole.logits),
        "single tokens work, but several new tokens after earlier ones do not. Each new token "
        "must see all the old ones, and the new ones up to itself.",
    )
    insist(
        close(singly.weights, whole.weights) and close(in_pieces.weights, whole.weights),
        "a second call of `advance` must return the weights of its own tokens.",
    )


@torch.no_grad()
def check_reads_source(run: Driver, advice: Advice, source: Tensor, target: Tensor) -> None:
    source, lengths = words(*source.shape), torch.full((len(source),), source.shape[1])
    logits, weights = run(source, lengths, target)
    other = run(replaced(source, 2), lengths, target)
    insist(
        moves(other.logits, logits),
        "the logits do not depend on the source. Use the context that the attention returns.",
    )
    insist(
        moves(run(swapped(source, 1), lengths, target).logits, logits),
        f"the order of the source's words makes no difference. {advice.order}",
    )
    insist(
        moves(weights[:, :, 1], weights[:, :, 2]),
        "every source position gets the same weight. The scores must depend on the keys.",
    )
    insist(
        moves(weights[:, 1], weights[:, -1]),
        "every step gets the same weights. The scores must depend on the query, and a term that "
        "is only added to all of them cancels in the softmax: is a tanh missing?",
    )


def leaves(result: Tensor) -> Iterator[Tensor]:
    """Every weight that `result` was computed from."""
    waiting, seen = [result.grad_fn], set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting.extend(earlier for earlier, _ in node.next_functions)
            if hasattr(node, "variable"):
                yield node.variable


@torch.no_grad()
def slope(value: Callable[[], Tensor], weights: list[Tensor], steps: list[Tensor]) -> Tensor:
    """How much `value` changes for one of `steps`, measured by taking it."""
    originals, ends = [weight.clone() for weight in weights], []
    for sign in (1, -1, 0):
        for weight, original, step in zip(weights, originals, steps, strict=True):
            weight.copy_(original + sign * step)
        ends += [value()] if sign else []
    return (ends[0] - ends[1]) / 2


def check_gradients(run: Driver, source: Tensor, lengths: Tensor, target: Tensor) -> None:
    mixture = torch.randn(*target.shape, VOCAB)

    def value() -> Tensor:
        return (run(source, lengths, target).logits * mixture).sum()

    result, learned = value(), run.learned()
    insist(result.requires_grad, f"no gradient flows back from the logits. {CUTS}")
    insist(
        set(leaves(result)) <= set(run.parameters()),
        "some weights are missing from `parameters()`, so they would never be trained. Keep a "
        "list of layers in `nn.ModuleList`, and a bare tensor in `nn.Parameter`.",
    )
    weights = list(learned.values())
    gradients = torch.autograd.grad(result, weights, allow_unused=True)
    for name, gradient in zip(learned, gradients, strict=True):
        insist(
            gradient is not None,
            f"no gradient reaches `{name}`. Either its result is never used, or the path is cut. "
            + CUTS,
        )
        insist(gradient.isfinite().all(), f"the gradient of `{name}` holds NaN or infinity.")

    # A cut may leave every weight some other path. Then the gradient is not the true slope.
    norm = torch.cat([gradient.flatten() for gradient in gradients]).norm()

    def errors(size: float) -> Iterator[float]:
        for _ in range(4):
            steps = [size * torch.randn_like(weight) for weight in weights]
            predicted = sum((g * step).sum() for g, step in zip(gradients, steps, strict=True))
            yield abs(float((slope(value, weights, steps) - predicted) / (size * norm)))

    insist(
        any(sum(errors(size)) < 0.1 for size in (1e-4, 1e-3, 2e-5)),
        f"the logits are right, but part of their gradient is lost on the way back. {CUTS}",
    )


def check_overfits(run: Driver) -> None:
    """Four sentences, with translations that only the source can tell apart."""
    source, labels = (F.pad(words(1, 12).view(4, 3), (0, 1), value=END) for _ in range(2))
    lengths = torch.full((4,), 4)
    target = F.pad(labels[:, :-1], (1, 0), value=START)

    def loss_now() -> Tensor:
        return F.cross_entropy(run(source, lengths, target).logits.mT, labels)

    first, learned = loss_now().item(), run.learned()
    insist(math.isfinite(first), f"the first loss is {first}. {FIRST_WEIGHTS}")
    insist(
        first < math.log(VOCAB) + 4,
        f"the first loss is {first:.1f}, and an even guess gives {math.log(VOCAB):.1f}, so the "
        "logits start far too large. If they come from the embedding table, start that with a "
        "standard deviation of 1/√width.",
    )
    start = {name: weight.detach().clone() for name, weight in learned.items()}
    for rate, steps in OVERFITTING:
        run.model.load_state_dict(start, strict=False)
        optimizer = torch.optim.Adam(learned.values(), lr=rate, fused=True)
        for _ in range(steps):
            loss = loss_now()
            if loss < 0.1:
                check_all_moved(learned, start)
                return
            gradients = torch.autograd.grad(loss, list(learned.values()))
            for weight, gradient in zip(learned.values(), gradients, strict=True):
                weight.grad = gradient
            optimizer.step()
    raise Mistake(
        f"it cannot learn four short sentences by heart: the loss stays at {loss.item():.2f}. "
        "Nothing may squash the logits after the last linear layer, and no layer may start so "
        "large or so small that its gradient vanishes."
    )


def check_all_moved(learned: dict[str, Tensor], start: dict[str, Tensor]) -> None:
    """Two layers that both start at zero can each block the other's gradient for ever."""
    for name, weight in learned.items():
        insist(
            weight.ndim < 2 or not torch.equal(weight, start[name]),
            f"`{name}` never changes in training: its gradient stays zero. {FIRST_WEIGHTS}",
        )


@contextmanager
def unwatched() -> Iterator[None]:
    """The watch for shortcuts slows every call, and it has seen these three methods already."""
    watch = sys.getprofile()
    sys.setprofile(None)
    try:
        yield
    finally:
        sys.setprofile(watch)


@contextmanager
def blaming_bare_tensors(model: nn.Module) -> Iterator[None]:
    """A table made in `__init__` has no input to take its device from, so it needs other advice."""
    try:
        yield
    except Crash as crash:
        for module in model.modules():
            for name, value in vars(module).items():
                if isinstance(value, Tensor) and value.ndim:
                    advice = (
                        f"{crash} Also, `model.to(device)` leaves `self.{name}` behind. Keep a "
                        f'fixed table with `self.register_buffer("{name}", ...)`.'
                    )
                    raise Crash(advice, crash.error) from crash
        raise


def check_behaviour(build: Callable[[], Any], trial: Trial, advice: Advice) -> None:
    """What must hold for any translator with attention. Earlier checks explain later ones."""
    run, inputs = Driver(build(), trial), example(trial)
    for name, weight in run.learned().items():
        insist(weight.abs().max() < 1e4, f"`{name}` starts huge, or as NaN. {FIRST_WEIGHTS}")
    run.shake()
    for check in (check_outputs, check_sentences_apart, check_causal, check_stepwise):
        check(run, advice, *inputs)
    source, lengths, target = inputs
    check_reads_source(run, advice, source, target)
    if trial.is_last:
        with unwatched():
            check_gradients(run, *inputs)
            with blaming_bare_tensors(run):
                check_device(run, source=source, lengths=lengths, target=target[:, :2])
            check_overfits(Driver(build(), trial))


def check_bahdanau(model_class: Any, trial: Trial) -> None:
    check_behaviour(lambda: model_class(VOCAB, WIDTH), trial, RECURRENT)


@torch.no_grad()
def check_target_positions(run: Driver, source: Tensor, lengths: Tensor, target: Tensor) -> None:
    """With no positions, one decoder block sees the earlier tokens as a bag of words."""
    before, after = (run(source, lengths, t).logits[:, 3] for t in (target, swapped(target, 1)))
    insist(moves(before, after), "the target gets no positions. Give them to both sides.")


def repeats_a_block(module: nn.Module) -> bool:
    if not isinstance(module, nn.ModuleList | nn.Sequential):
        return False
    blocks = [block for block in module if list(block.parameters())]
    return len(set(blocks)) < len(blocks)


@torch.no_grad()
def check_arguments(model_class: Any, trial: Trial) -> None:
    inputs = example(trial)

    def built(heads: int = 2, layers: int = 1, dropout: float = 0.0) -> Driver:
        torch.default_generator.manual_seed(0)
        return Driver(model_class(VOCAB, WIDTH, heads, layers, dropout), trial).shake()

    def size(run: Driver) -> int:
        return sum(weight.numel() for weight in run.parameters())

    plain, dropping = built(), built(dropout=0.3)
    deep = built(layers=2)
    insist(
        size(deep) > size(plain) and not any(map(repeats_a_block, deep.modules())),
        "there must be `layers` blocks on each side, each with weights of its own. Make a new one "
        "for each layer: `[block] * layers` holds the same block several times.",
    )
    insist(
        moves(built(heads=4)(*inputs).logits, plain(*inputs).logits),
        "the number of heads makes no difference. Each head needs a softmax of its own.",
    )
    insist(
        close(dropping(*inputs).logits, dropping(*inputs).logits),
        "dropout stays on in eval mode. Use `nn.Dropout`: `F.dropout` does not know the mode.",
    )
    dropping.train()
    insist(
        moves(dropping(*inputs).logits, dropping(*inputs).logits),
        "`dropout` has no effect in training mode.",
    )
    tokens = torch.randint(FIRST_WORD, VOCAB, (1, LONGEST))
    try:
        plain(tokens, torch.tensor([LONGEST]), tokens)
    except (IndexError, RuntimeError) as error:
        too_long = f"it fails on a sentence of {LONGEST} tokens. Is a table of positions too short?"
        raise Crash(too_long, error) from error


def check_transformer(model_class: Any, trial: Trial) -> None:
    # One layer first, where a fault shows in its plainest form.
    heads, layers = trial.random.choice((2, 4)), 2 if trial.is_last else 1

    def build() -> Any:
        return model_class(VOCAB, WIDTH, heads, layers, 0.0)

    check_behaviour(build, trial, TRANSFORMER)
    if trial.is_last:
        check_arguments(model_class, trial)
    if layers == 1:
        check_target_positions(Driver(build(), trial).shake(), *example(trial))
