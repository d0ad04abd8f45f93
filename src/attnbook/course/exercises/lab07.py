"""Lab 7: the Transformer, its loss and its schedule. Attribute names here come from the stubs."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from attnbook.course.checking import oracles, shortcuts
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.masks import (
    CAUSAL_MISTAKES,
    causal_mask,
    check_not_inverted,
)
from attnbook.course.checking.model_checks import check_gradients, check_model, unused_part
from attnbook.course.checking.portability import check_portable
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.starts import built
from attnbook.course.checking.trial import (
    Trial,
    check_untouched,
    close,
    compare,
    expect_shape,
    insist,
    traced,
    verify,
)

STREAM = "batch length width"


class Sizes(NamedTuple):
    """Stands in for the lab's class of this name."""

    vocab: int = 17
    width: int = 8
    heads: int = 2
    hidden: int = 13
    layers: int = 2
    dropout: float = 0.0


def verify_against(
    name: str,
    axes: str,
    actual: Any,
    oracle: Callable[[str], Tensor],
    otherwise: str,
    mistakes: Mapping[str, str],
) -> Tensor:
    """`oracle` makes the mistake that it is given by name, or none. Returns the right result."""
    expected = oracle("")
    expect_shape(name, actual, **dict(zip(axes.split(), expected.shape, strict=True)))
    suspects = [(words, partial(oracle, mistake)) for mistake, words in mistakes.items()]
    compare(name, actual, expected, otherwise, suspects)
    return expected


def normed(norm: Any, x: Tensor) -> Tensor:
    return F.layer_norm(x.double(), x.shape[-1:], norm.gain.double(), norm.bias.double())


def two_layers(network: Any) -> list[Any]:
    """A feed-forward network's layers. They may have other names, as in an `nn.Sequential`."""
    layers = [part for part in network.modules() if isinstance(part, nn.Linear)]
    is_renamed = not all(hasattr(getattr(network, n, None), "weight") for n in ("hidden", "output"))
    return layers if is_renamed and len(layers) == 2 else [network.hidden, network.output]


def fed(network: Any, x: Tensor, bend: Callable[[Tensor], Tensor] = torch.relu) -> Tensor:
    first, second = two_layers(network)
    hidden = [bend(oracles.linear(first, row)) for row in x.flatten(0, -2)]
    return torch.stack([oracles.linear(second, row) for row in hidden]).view(x.shape)


def plain_block(
    block: Any, x: Tensor, source: Tensor | None = None, mistake: str = ""
) -> tuple[Tensor, Any]:
    """One unpadded sentence through an encoder block or, given a `source`, a decoder block."""
    weights = None

    def attend_within(read: Tensor) -> Tensor:
        mask = causal_mask(oracles.earlier(len(x), len(x)), mistake) | (source is None)
        keys = x if mistake == "raw keys" else read
        return oracles.multi_head(block.attention, read, keys, mask)[0]

    def attend_across(x: Tensor) -> Tensor:
        nonlocal weights
        assert source is not None
        mask = torch.ones(len(x), len(source), dtype=torch.bool)
        update, weights = oracles.multi_head(block.cross_attention, x, source, mask)
        return update

    if source is not None and mistake == "norms the source":
        source = normed(block.cross_norm, source)
    sublayers: list[tuple[str, Callable[[Tensor], Tensor]]] = [
        ("attention", attend_within),
        *([] if source is None else [("cross", attend_across)]),
        ("feed", partial(fed, block.feed_forward)),
    ]
    for name, sublayer in sublayers:
        norm = getattr(block, f"{name}_norm")
        read = normed(block.attention_norm if mistake == "one norm" else norm, x)
        if mistake == "post-norm":
            x = normed(norm, x + sublayer(x))
        else:
            kept = read if mistake in ("adds to the copy", f"{name} adds to the copy") else x
            x = sublayer(read) + (0 if mistake == "no residual" else kept)
    return x, weights


TO_THE_COPY = "you add to the normalised copy. Add to the stream as it was before."
BLOCK_MISTAKES = {
    "post-norm": "this is post-norm. Normalise the sub-layer's input, and leave the sum alone.",
    "adds to the copy": TO_THE_COPY,
    **{f"{name} adds to the copy": TO_THE_COPY for name in ("attention", "cross", "feed")},
    "raw keys": "the keys and values come from the normalised copy too.",
    "no residual": "the residual connections are missing. Add each result to the stream.",
    "one norm": "one norm serves every sub-layer. Each has its own.",
}
DECODER_MISTAKES = {
    **BLOCK_MISTAKES,
    **CAUSAL_MISTAKES,
    "norms the source": "`cross_norm` is for the stream. The annotations are normalised already.",
}


def check_layer_norm(norm_class: Any, trial: Trial) -> None:
    batch, length, width = trial.sizes(3)
    norm = trial.randomise(built(norm_class, width))
    # The first inputs vary too much for ε to matter, and the last so little that it does.
    for x in (9 * traced(batch, length, width) + 1, 0.003 * traced(batch, length, width)):
        centred, variance = x - x.mean(-1, keepdim=True), x.var(-1, keepdim=True, correction=0)
        spreads = {
            "the variance is divided by d − 1. Divide it by d.": (
                x.var(-1, keepdim=True) + 1e-5
            ).sqrt(),
            "you divide by the variance; divide by its square root.": variance + 1e-5,
            "ε belongs inside the square root.": variance.sqrt() + 1e-5,
            "ε is missing.": variance.sqrt(),
            "ε must be 1e-5.": (variance + 1e-6).sqrt(),
            "ε must be 1e-5. In Python, `10e-5` is ten times that.": (variance + 1e-4).sqrt(),
            "you sum the squares. Take their mean.": (width * variance + 1e-5).sqrt(),
        }
        mistakes = {words: norm.gain * centred / s + norm.bias for words, s in spreads.items()}
        mistakes["the gain and the bias are not used."] = F.layer_norm(x, (width,))
        actual, expected = trial.call(norm, x=x), normed(norm, x)
        general = "normalise each token over its own components, with ε, the gain and the bias."
        general = f"{general} {unused_part(norm, actual, expected)}".strip()
        verify("result", STREAM, actual, expected, general, mistakes)
    check_gradients(norm, actual, expected, x=x)
    check_portable(norm, x=torch.randn(batch, length, width))


def check_feed_forward(network_class: Any, trial: Trial) -> None:
    batch, length, width, hidden = trial.sizes(4)
    network, x = trial.randomise(built(network_class, width, hidden)), traced(batch, length, width)
    actual, expected = trial.call(network, x=x), fed(network, x)
    mistakes = {
        "the ReLU is missing, so the two layers are one linear map.": fed(network, x, torch.clone),
        "nothing comes after the second layer.": expected.relu(),
        "the block adds the input; this network does not.": x + expected,
    }
    general = "it must be W₂ max(0, W₁ x + b₁) + b₂."
    if unused := unused_part(network, actual, expected):
        general = f"{general} {unused} Keep just two linear layers, and use both."
    verify("result", STREAM, actual, expected, general, mistakes)
    check_gradients(network, actual, expected, x=x)


@torch.no_grad()
def with_dropout(module: Any, share: float, training: bool, *inputs: Tensor) -> Tensor:
    module.dropout = nn.Dropout(share)
    result = module.train(training)(*inputs)
    return result if isinstance(result, Tensor) else result[0]


def check_dropout_stops(module: Any, *inputs: Tensor) -> None:
    insist(
        close(with_dropout(module, 0.5, False, *inputs), with_dropout(module, 0.0, False, *inputs)),
        "your dropout stays on after `.eval()`, so translations would be random. `F.dropout` does "
        "that unless it is told otherwise. Call `self.dropout`, which switches itself off.",
    )


def check_dropout(block: Any, x: Tensor, *others: Tensor) -> None:
    """If dropout zeroes every update and nothing else, the stream comes through unchanged."""
    check_dropout_stops(block, x, *others)
    insist(
        close(with_dropout(block, 1.0, True, x, *others), x),
        "apply `self.dropout` to each sub-layer's result before you add it, and not to the stream.",
    )


def check_encoder_block(block_class: Any, trial: Trial) -> None:
    batch, length = trial.sizes(2)
    block, lengths = trial.randomise(built(block_class, Sizes())), trial.lengths(batch, length)
    x, real = traced(batch, length, Sizes().width), torch.arange(length) < lengths[:, None]

    def run(mistake: str = "") -> Tensor:
        rows = [plain_block(block, x[b, :n], None, mistake)[0] for b, n in enumerate(lengths)]
        return nn.utils.rnn.pad_sequence(rows, batch_first=True)

    mask, expected = real[:, None, None, :], run()
    actual = trial.call(block, x=x, mask=mask)
    actual = actual * real[:, :, None] if getattr(actual, "shape", None) == x.shape else actual
    check_not_inverted(actual, expected, lambda: block(x.clone(), ~mask) * real[:, :, None])
    general = "give attention the normalised copy, twice, and the mask. Add to the stream itself."
    verify_against(
        "x", STREAM, actual, lambda m: run(m) if m else expected, general, BLOCK_MISTAKES
    )
    check_untouched(block, x=x, mask=mask)
    check_gradients(block, actual, expected, x=x)
    check_dropout(block, x, mask)


def check_decoder_block(block_class: Any, trial: Trial) -> None:
    batch, length, steps = trial.sizes(3)
    block, lengths = trial.randomise(built(block_class, Sizes())), trial.lengths(batch, length)
    x, annotations = (traced(batch, size, Sizes().width) for size in (steps, length))
    mask = (torch.arange(length) < lengths[:, None])[:, None, None, :]

    def run(mistake: str = "") -> tuple[Tensor, Tensor]:
        rows = [
            plain_block(block, x[b], annotations[b, :n], mistake) for b, n in enumerate(lengths)
        ]
        weights = [F.pad(w, (0, length - w.shape[-1])) for _, w in rows]
        return torch.stack([row for row, _ in rows]), torch.stack(weights)

    result = trial.call(block, x=x, annotations=annotations, source_mask=mask, need_weights=True)
    expected, true_weights = run()
    actual, weights = unpack_like(result, x=expected, weights=None)
    check_not_inverted(actual, expected, lambda: block(x.clone(), annotations, ~mask, True)[0])
    general = "check the order of the three sub-layers, and what each attention is given."
    if not close(actual, expected):
        general = f"{general} {unused_part(block, actual, expected)}".strip()
    verify_against(
        "x", STREAM, actual, lambda m: run(m)[0] if m else expected, general, DECODER_MISTAKES
    )
    insist(weights is not None, "pass `need_weights` on to the cross-attention.")
    general = "return the weights of the cross-attention."
    verify("weights", "batch heads steps source", weights, true_weights, general)
    check_untouched(block, x=x, annotations=annotations, source_mask=mask)
    check_gradients(block, actual, expected, x=x, annotations=annotations)
    check_dropout(block, x, annotations, mask)
    if trial.is_last:
        check_portable(block, x=x, annotations=annotations, source_mask=mask)


def embedded(embeddings: Any, tokens: Tensor) -> Tensor:
    rows, width = embeddings.table.weight.double()[tokens], embeddings.width
    return math.sqrt(width) * rows + oracles.sinusoids(range(tokens.shape[-1]), width)


def check_embeddings(embeddings_class: Any, trial: Trial) -> None:
    (batch, length), (vocab, width) = trial.sizes(2), Sizes()[:2]
    embeddings = trial.randomise(built(embeddings_class, vocab, width))
    tokens, table = torch.randint(vocab, (batch, length)), embeddings.table.weight.double()
    rows, places, scale = table[tokens], oracles.sinusoids(range(length), width), math.sqrt(width)
    mistakes = {
        "the positions are missing, so the model could not tell the words' order.": scale * rows,
        "the rows are not multiplied by √d.": rows + places,
        "the positions are multiplied by √d too. Scale the rows, then add.": scale
        * (rows + places),
        "the sinusoids have become whole numbers. Give them the rows' type, not the tokens'.": (
            scale * rows + places.trunc()
        ),
    }
    actual, general = (
        trial.call(embeddings, tokens=tokens),
        "it must be √d times the row, plus the sinusoids.",
    )
    verify("result", STREAM, actual, embedded(embeddings, tokens), general, mistakes)
    check_gradients(embeddings, actual, embedded(embeddings, tokens))

    features = traced(batch, length, width)
    expected = torch.stack([(features * row).sum(-1) for row in table], dim=-1)
    logits = trial.call(embeddings.logits, features=features)
    general = "each logit must be the dot product of the features with that token's row."
    mistakes = {
        "you multiply the logits by √d. Only the way in is scaled.": scale * expected,
        "you divide the logits by √d. Only the way in is scaled.": expected / scale,
        "return the logits themselves. The loss applies the softmax.": expected.softmax(-1),
    }
    verify("logits", "batch length vocab", logits, expected, general, mistakes)
    general = "`logits` must work for any leading axes, since the trainer leaves out the padding."
    verify("logits", "tokens vocab", embeddings.logits(features[0]), expected[0], general)
    check_gradients(embeddings, logits, expected, features=features)
    check_portable(embeddings, tokens=tokens)


def translate(model: Any, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    x = embedded(model.embeddings, source)
    for block in model.encoder:
        x, _ = plain_block(block, x)
    annotations, x = normed(model.encoder_norm, x), embedded(model.embeddings, target)
    for block in model.decoder:
        x, weights = plain_block(block, x, annotations)
    logits = normed(model.decoder_norm, x) @ model.embeddings.table.weight.double().T
    return logits, weights.mean(0)


@torch.no_grad()
def misread_interface(model: Any, vocab: int) -> str:
    """Words for a Transformer that returns the wrong things from `encode` or a later `advance`."""
    source, target = torch.randint(vocab, (2, 1, 5))
    with suppress(Exception):  # `check_model` explains a model that cannot run
        memory, state = model.encode(source, torch.tensor([5]))
        if isinstance(state, Tensor) and state.dtype == torch.bool:
            return (
                "`encode` returns the mask in place of the first state. The mask is part of the "
                "memory, so return `(..., mask), state`."
            )
        first, state, _ = model.advance(target[:, :3], memory, state)
        later, _, _ = model.advance(target[:, 3:], memory, state)
        if first.shape[:-1] == (1, 3) and later.shape[1] != 2:
            return (
                "after 3 earlier tokens, `advance` must return the features of its 2 new ones, and "
                f"you return {later.shape[1]}. Which tokens go through your blocks, and which of "
                "them do you keep?"
            )
    return ""


def check_interface(model: Any, vocab: int) -> None:
    diagnosis = misread_interface(model, vocab)
    insist(not diagnosis, diagnosis)


def check_translator(model_class: Any, trial: Trial) -> None:
    model, sizes = trial.randomise(built(model_class, Sizes())), Sizes()
    check_interface(model, sizes.vocab)
    check_model(model, trial, [partial(translate, model)], sizes.vocab, sizes.width)

    tokens, lengths = torch.randint(sizes.vocab, (2, 5)), torch.tensor([5, 5])
    check_dropout_stops(model, tokens, lengths, tokens)
    # If dropout zeroes the embeddings, no token can make a difference.
    first, second = with_dropout(model, 1.0, True, tokens, lengths, tokens)
    insist(close(first, second), "embed both sides with `self.embed`, which includes the dropout.")


def check_smoothed_loss(smoothed_loss: Any, trial: Trial) -> None:
    batch, steps, vocab = trial.sizes(3)
    logits = (2 * torch.randn(batch, steps, vocab)).requires_grad_()
    labels, mask = torch.randint(vocab, (batch, steps)), trial.mask(batch, steps)

    def losses(share: float, logits: Tensor = logits) -> Tensor:
        return F.cross_entropy(logits.mT, labels, label_smoothing=share, reduction="none")

    for smoothing in (0.3, 0.0):
        each = losses(smoothing)
        uniform = losses(1.0)[mask].mean()
        mistakes = {
            "padding counts. Take the mean over the real tokens.": each.mean(),
            "you divide by every position. Divide by the real ones.": (each * mask).mean(),
            "the mask is inverted. True marks a real token.": each[~mask].mean(),
            "that is the sum; return the mean.": each[mask].sum(),
            "there is no smoothing.": losses(0.0)[mask].mean(),
            "ε is spread over the wrong tokens only. Spread it over all V.": losses(
                smoothing * vocab / (vocab - 1)
            )[mask].mean(),
            "the second term needs dividing by V.": each[mask].mean()
            + smoothing * (vocab - 1) * uniform,
            "the second term is divided by V twice. A mean divides already.": each[mask].mean()
            - smoothing * (1 - 1 / vocab) * uniform,
            "the second term has the wrong sign. Both have a minus.": each[mask].mean()
            - 2 * smoothing * uniform,
            "that is a mean of the sentences' means. Take one mean, over all the real tokens.": (
                (each * mask).sum(1) / mask.sum(1)
            ).mean(),
        }
        loss = trial.call(
            smoothed_loss, logits=logits, labels=labels, mask=mask, smoothing=smoothing
        )
        insist(
            isinstance(loss, Tensor) and loss.ndim == 0,
            "return a tensor of one number. `.item()` would lose the gradient.",
        )
        general = "it must be the mean of the formula over the real tokens."
        mistakes = {words: value[None] for words, value in mistakes.items()}
        verify("loss", "one", loss[None], each[mask].mean()[None], general, mistakes)
        check_gradients(None, loss, each[mask].mean(), logits=logits)
    extreme = smoothed_loss(100 * logits, labels, mask, 0.1)
    insist(
        extreme.isfinite(),
        "a tiny probability rounds to 0, and its logarithm is infinite. Use `log_softmax`.",
    )
    insist(
        close(extreme, losses(0.1, 100 * logits)[mask].mean()),
        "the loss is too small when a probability is tiny. A floor under the probabilities hides "
        "the worst errors, and stops their gradient. Use `log_softmax`, which needs none.",
    )


def check_schedule(learning_rate: Any, trial: Trial) -> None:
    width, warmup = trial.random.choice((48, 512)), trial.random.choice((60, 4000))
    steps = [1, warmup // 2, warmup, 4 * warmup, 25 * warmup]
    peak = 1 / math.sqrt(width * warmup)
    rises, falls = torch.tensor(steps) / warmup, (warmup / torch.tensor(steps)).sqrt()
    expected = torch.minimum(rises, falls)
    mistakes = {
        "take the smaller of the two terms, not the larger.": torch.maximum(rises, falls),
        "there is no warm-up.": falls,
        "`step` already counts from 1. Do not add to it.": torch.minimum(
            rises + 1 / warmup, (rises + 1 / warmup).rsqrt()
        ),
        "`warmup ** 3 / 2` is half of w³. Write `warmup ** 1.5`.": torch.minimum(
            rises / (2 * warmup**1.5), falls
        ),
        "the factor 1/√d is missing.": expected * math.sqrt(width),
        "`width ** -1 / 2` is half of 1/d. Write `width ** -0.5`.": expected / (2 * width**0.5),
    }
    rates = [learning_rate(step, width, warmup) for step in steps]
    insist(None not in rates, "your function returns None. Is a `return` missing?")
    general = f"it differs from the formula. Here are steps {steps}, as shares of the true peak."
    verify("rate / peak", "steps", torch.tensor(rates) / peak, expected, general, mistakes)


BLOCK = ("layer-norm", "feed-forward")
EXERCISES = one_lab(
    Exercise("layer-norm", "LayerNorm", check_layer_norm, forbids=(shortcuts.LAYER_NORM,)),
    Exercise("feed-forward", "FeedForward", check_feed_forward, counterparts=("FeedForward",)),
    Exercise(
        "encoder-block", "EncoderBlock", check_encoder_block, BLOCK, counterparts=("EncoderBlock",)
    ),
    Exercise(
        "decoder-block", "DecoderBlock", check_decoder_block, BLOCK, counterparts=("DecoderBlock",)
    ),
    Exercise("embeddings", "Embeddings", check_embeddings, counterparts=("TokenEmbedding",)),
    Exercise(
        "translator",
        "Transformer",
        check_translator,
        (*BLOCK, "encoder-block", "decoder-block", "embeddings"),
        counterparts=("Transformer",),
    ),
    Exercise(
        "label-smoothing",
        "smoothed_loss",
        check_smoothed_loss,
        forbids=(shortcuts.CROSS_ENTROPY,),
        counterparts=("smoothed_cross_entropy",),
    ),
    Exercise(
        "schedule", "learning_rate", check_schedule, counterparts=("Recipe", "paper_peak_rate")
    ),
    supplied=("Attention", "Transformer.embed", "Transformer.project"),
)
