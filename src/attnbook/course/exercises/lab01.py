"""Lab 1: the encoder, decoder and translator without attention. Names here come from the stubs."""

import math
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from attnbook.course.checking import oracles
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.model_checks import check_alone, check_gradients, check_model
from attnbook.course.checking.portability import check_portable
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.starts import built
from attnbook.course.checking.trial import (
    Trial,
    close,
    compare,
    expect_shape,
    insist,
    traced,
)
from attnbook.course.exercises import batching, search

LAYER_AXIS = "`nn.GRU` puts an axis for its layers before the batch. Take it off with `[0]`."


class Sizes(NamedTuple):
    """Stands in for the lab's class of this name."""

    vocab: int
    embedding: int
    context: int
    state: int
    dropout: float = 0.0


def check_encoder(encoder_class: Any, trial: Trial) -> None:
    batch, source, input_size, hidden_size = trial.sizes(4)
    encoder = trial.randomise(built(encoder_class, input_size, hidden_size))
    embedded, lengths = traced(batch, source, input_size), trial.lengths(batch, source - 1)

    context = trial.call(encoder, embedded=embedded, lengths=lengths)
    insist(getattr(context, "shape", None) != (1, batch, hidden_size), LAYER_AXIS)
    expect_shape("context", context, batch=batch, hidden_size=hidden_size)

    def states_at(positions: Tensor) -> Tensor:
        rows = zip(embedded, positions.tolist(), strict=True)
        return torch.stack([oracles.read(encoder.gru, words)[j] for words, j in rows])

    suspects = [
        (
            "this is the state after the padding. Take each row's at its last real token.",
            lambda: states_at(torch.full_like(lengths, -1)),
        ),
        ("you read one token too many: positions count from 0.", lambda: states_at(lengths)),
        ("this is the state after the first token.", lambda: states_at(0 * lengths)),
    ]
    expected = states_at(lengths - 1)
    general = "row b must be the state after its first `lengths[b]` tokens."
    compare("context", context, expected, general, suspects)
    check_gradients(encoder, context, expected, embedded=embedded)
    check_alone(encoder, embedded=embedded, lengths=lengths)
    if trial.is_last:
        check_portable(encoder, embedded=embedded[:, :2], lengths=lengths.clamp(max=2))


def decode(
    decoder: Any, words: Tensor, state: Tensor, context: Tensor, word_first: bool
) -> tuple[Tensor, Tensor]:
    """One sentence's features and last state. The GRU's two inputs may be joined either way."""
    features, state = [], state.double()
    for word in words:
        inputs = torch.cat([word, context] if word_first else [context, word])
        state = oracles.gru_step(decoder.gru, inputs, state)
        features.append(oracles.maxout(decoder.readout.linear, torch.cat([state, context, word])))
    return torch.stack(features), state


def check_decoder(decoder_class: Any, trial: Trial) -> None:
    batch, steps, *widths = trial.sizes(5)
    sizes = Sizes(17, widths[0], widths[1], widths[2])
    decoder = trial.randomise(built(decoder_class, sizes))
    words, context = traced(batch, steps, sizes.embedding), traced(batch, sizes.context)

    first = trial.call(decoder.start, context=context)
    expect_shape("state", first, batch=batch, state=sizes.state)
    bridged = torch.stack([oracles.linear(decoder.bridge, row) for row in context])
    suspects = [("`start` lacks its tanh.", lambda: bridged)]
    compare("state", first, bridged.tanh(), "`start` must give tanh(bridge(context)).", suspects)
    check_gradients(decoder, first, bridged.tanh(), context=context)

    old = traced(batch, sizes.state)
    result = trial.call(decoder, words=words, state=old, context=context)
    features, state = unpack_like(result, features=words.shape, state=old.shape)
    expect_shape("features", features, batch=batch, steps=steps, embedding=sizes.embedding)
    insist(getattr(state, "shape", None) != (1, batch, sizes.state), LAYER_AXIS)
    expect_shape("state", state, batch=batch, state=sizes.state)

    def plain(part: int, word_first: bool, start: Tensor = old, given: Tensor = context) -> Tensor:
        rows = zip(words, start, given, strict=True)
        return torch.stack([decode(decoder, *row, word_first)[part] for row in rows])

    all_features, last_state = partial(plain, 0), partial(plain, 1)
    suspects = [("you return the old state, so the decoder never moves on.", lambda: old)]
    for order in (True, False):
        suspects += [
            ("the GRU starts from zeros. Pass it `state`.", partial(last_state, order, 0 * old)),
            (
                "you start afresh from the context. Carry on from `state`.",
                partial(last_state, order, first),
            ),
            ("the context never reaches the GRU.", partial(last_state, order, old, 0 * context)),
        ]
    word_first = not close(state, last_state(False))
    general = "the GRU must read each word joined to the context, starting from `state`."
    compare("state", state, last_state(word_first), general, suspects)
    expected = all_features(word_first)
    general = "each step's features must be `self.readout(its new state, context, its word)`."
    compare("features", features, expected, general)
    inputs = {"words": words, "state": old, "context": context}
    check_gradients(decoder, features, expected, **inputs)
    check_gradients(decoder, state, last_state(word_first), **inputs)
    check_alone(decoder, **inputs)


def translate(
    model: Any, sizes: Sizes, word_first: bool, source: Tensor, target: Tensor
) -> tuple[Tensor, None]:
    table, scale = model.embedding.weight.double(), math.sqrt(sizes.embedding)
    context = oracles.read(model.encoder.gru, table[source] * scale)[-1]
    state = oracles.linear(model.decoder.bridge, context).tanh()
    features, _ = decode(model.decoder, table[target] * scale, state, context, word_first)
    return features @ table.T, None


def check_translator(model_class: Any, trial: Trial) -> None:
    # Above the batch sizes and lengths that `check_model` draws.
    embedding, context, state = trial.random.sample((9, 11, 13), 3)
    sizes = Sizes(17, embedding, context, state)
    model = trial.randomise(built(model_class, sizes))
    either_order = [partial(translate, model, sizes, word_first) for word_first in (True, False)]
    check_model(model, trial, either_order, sizes.vocab, sizes.embedding, attends=False)


EXERCISES = one_lab(
    Exercise(
        "pad-batch", "pad_batch", batching.check_pad_batch, counterparts=("Sentences", "make_batch")
    ),
    Exercise(
        "padding-mask", "padding_mask", batching.check_padding_mask, counterparts=("padding_mask",)
    ),
    Exercise("shift-right", "shift_right", batching.check_shift_right),
    Exercise(
        "masked-loss",
        "masked_loss",
        batching.check_masked_loss,
        counterparts=("smoothed_cross_entropy",),
    ),
    Exercise("encoder", "Encoder", check_encoder),
    Exercise("decoder", "Decoder", check_decoder),
    Exercise(
        "translator", "Seq2Seq", check_translator, ("encoder", "decoder"), counterparts=("Seq2Seq",)
    ),
    Exercise(
        "greedy",
        "greedy_decode",
        search.check_greedy,
        counterparts=("greedy_search", "beam_search"),
    ),
    supplied=("Readout", "Seq2Seq.embed", "Seq2Seq.project"),
)
