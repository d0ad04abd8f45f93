"""Lab 2: Bahdanau's encoder, decoder and translator. Attribute names here come from the stubs."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from attnbook.course.checking import oracles
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.masks import check_not_inverted
from attnbook.course.checking.model_checks import check_alone, check_gradients, check_model
from attnbook.course.checking.portability import check_portable
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.starts import built
from attnbook.course.checking.trial import (
    Crash,
    Trial,
    close,
    compare,
    expect_shape,
    insist,
    traced,
    unpack,
)
from attnbook.course.exercises import lookup


class Sizes(NamedTuple):
    """Stands in for the lab's class of this name, as `Memory` does below."""

    vocab: int
    embedding: int
    encoder: int
    state: int
    units: int
    dropout: float = 0.0

    @property
    def annotation(self) -> int:
        return 2 * self.encoder


class Memory(NamedTuple):
    annotations: Tensor
    keys: Tensor
    mask: Tensor


def annotate(encoder: Any, words: Tensor) -> Tensor:
    leftward = oracles.read(encoder.leftward, words.flip(0)).flip(0)
    return torch.cat([oracles.read(encoder.rightward, words), leftward], dim=1)


class PlainDecoder:
    """A decoder's equations for one sentence. The cell's two inputs may be joined either way."""

    def __init__(self, decoder: Any, sizes: Sizes, word_first: bool = True) -> None:
        self.decoder, self.sizes, self.word_first = decoder, sizes, word_first
        self.W, self.U, self.v = lookup.find_weights(
            decoder.score,
            W=(sizes.units, sizes.state),
            U=(sizes.units, sizes.annotation),
            v=(sizes.units,),
        )

    def start(self, annotations: Tensor) -> Tensor:
        return torch.tanh(oracles.linear(self.decoder.bridge, annotations[0, self.sizes.encoder :]))

    def weights(self, query: Tensor, annotations: Tensor) -> Tensor:
        asked = self.W @ query.double()
        return oracles.softmax(
            [self.v @ torch.tanh(asked + self.U @ h.double()) for h in annotations]
        )

    def update(self, word: Tensor, context: Tensor, *state: Tensor) -> Tensor:
        """The new state's parts, stacked: one for a GRU and two for an LSTM."""
        x = torch.cat([word, context] if self.word_first else [context, word])
        if len(state) == 1:
            return oracles.gru_step(self.decoder.cell, x, *state)[None]
        return torch.stack(oracles.lstm_step(self.decoder.cell, x, *state))

    def readout(self, hidden: Tensor, context: Tensor, word: Tensor) -> Tensor:
        return oracles.maxout(self.decoder.readout.linear, torch.cat([hidden, context, word]))


def translate(
    model: Any, sizes: Sizes, word_first: bool, source: Tensor, target: Tensor
) -> tuple[Tensor, Tensor]:
    plain = PlainDecoder(model.decoder, sizes, word_first)
    table = model.embedding.weight.double()
    annotations = annotate(model.encoder, table[source] * math.sqrt(sizes.embedding))
    state = plain.start(annotations)
    logits, weights = [], []
    for word in table[target] * math.sqrt(sizes.embedding):
        weights.append(plain.weights(state, annotations))
        context = oracles.weighted_sum(weights[-1], annotations)
        (state,) = plain.update(word, context, state)
        logits.append(table @ plain.readout(state, context, word))
    return torch.stack(logits), torch.stack(weights)


def check_encoder(encoder_class: Any, trial: Trial) -> None:
    batch, source, input_size, hidden_size = trial.sizes(4)
    network = nn.LSTM if trial.is_last else nn.GRU
    encoder = trial.randomise(built(encoder_class, input_size, hidden_size, network))
    embedded, lengths = traced(batch, source, input_size), trial.lengths(batch, source - 1)
    real = (torch.arange(source) < lengths[:, None])[:, :, None]

    annotations = trial.call(encoder, embedded=embedded, lengths=lengths)
    expect_shape("annotations", annotations, batch=batch, source=source, annotation=2 * hidden_size)
    insist(
        annotations.isfinite().all(), "annotations must be finite at padding too: 0 × NaN is NaN."
    )

    def each(sentence: Callable[[Tensor, int], Tensor]) -> Tensor:
        result = torch.zeros(annotations.shape, dtype=torch.float64)
        for b, length in enumerate(lengths.tolist()):
            result[b, :length] = sentence(embedded[b], length)[:length]
        return result

    def with_leftward(states: Callable[[Tensor], Tensor]) -> Tensor:
        return each(
            lambda row, n: torch.cat([oracles.read(encoder.rightward, row[:n]), states(row[:n])], 1)
        )

    expected = each(lambda row, n: annotate(encoder, row[:n]))
    suspects = [
        (
            "padding reaches the leftward states: that network reads it before the last word. "
            "Reverse only each sentence's real words.",
            lambda: each(lambda row, n: annotate(encoder, row)),
        ),
        (
            "the leftward states are in reverse order. Reverse them back before joining.",
            lambda: with_leftward(lambda words: oracles.read(encoder.leftward, words.flip(0))),
        ),
        (
            "the leftward network reads from left to right. Reverse its input.",
            lambda: with_leftward(lambda words: oracles.read(encoder.leftward, words)),
        ),
        (
            "`self.rightward` reads in both directions, and `self.leftward` is never used.",
            lambda: with_leftward(lambda w: oracles.read(encoder.rightward, w.flip(0)).flip(0)),
        ),
        ("the halves are swapped: rightward comes first.", lambda: expected.roll(hidden_size, -1)),
    ]
    general = (
        "annotation j must join the rightward state at word j to the leftward state at word j."
    )
    compare("annotations", annotations * real, expected, general, suspects)
    check_gradients(encoder, annotations * real, expected, embedded=embedded)
    check_alone(encoder, embedded=embedded, lengths=lengths)
    if trial.is_last:
        check_portable(encoder, embedded=embedded[:, :2], lengths=lengths.clamp(max=2))


def state_parts(state: Any, batch: int, width: int, is_lstm: bool) -> Tensor:
    """The state as [batch, parts, width], once its form is checked."""
    parts = unpack(state, "hidden", "cell") if is_lstm else (state,)
    for part in parts:
        expect_shape("state", part, batch=batch, state=width)
    return torch.stack(parts, dim=1)


def check_start(plain: PlainDecoder, annotations: Tensor, trial: Trial, is_lstm: bool) -> None:
    decoder, half = plain.decoder, plain.sizes.encoder
    state = trial.call(decoder.start, annotations=annotations)
    first = state_parts(state, len(annotations), plain.sizes.state, is_lstm)
    expected = torch.stack([plain.start(sentence) for sentence in annotations])
    suspects = [
        ("`start` lacks its tanh.", lambda: decoder.bridge(annotations[:, 0, half:])),
        (
            "`start` takes the rightward half, which has read only one word.",
            lambda: decoder.bridge(annotations[:, 0, :half]).tanh(),
        ),
        (
            "`start` reads the second position. The equation's position 1 is Python's 0.",
            lambda: decoder.bridge(annotations[:, 1, half:]).tanh(),
        ),
    ]
    for part in annotations[:, -1].chunk(2, dim=-1):
        words = "`start` reads the last position, which is padding in most sentences."
        suspects.append((words, decoder.bridge(part).tanh))
    general = "`start` must give tanh(bridge(the leftward half of the first annotation))."
    compare("state", first[:, 0], expected, general, suspects)
    check_gradients(decoder, first[:, 0], expected, annotations=annotations)
    if is_lstm:
        compare("cell", first[:, 1], torch.zeros_like(expected), "the cell must start at zero.")
        if trial.is_last:
            check_portable(Starting(decoder), annotations=annotations)


class Starting(nn.Module):
    def __init__(self, decoder: Any) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, annotations: Tensor) -> Any:
        return self.decoder.start(annotations)


def check_decoder(decoder_class: Any, trial: Trial, is_lstm: bool = False) -> None:
    batch, source, *widths = trial.sizes(6)
    sizes = Sizes(17, widths[0], widths[1], widths[2], widths[3])
    decoder = trial.randomise(built(decoder_class, sizes))
    plain, swapped = PlainDecoder(decoder, sizes), PlainDecoder(decoder, sizes, word_first=False)
    annotations, mask = traced(batch, source, sizes.annotation), trial.mask(batch, source)
    check_start(plain, annotations, trial, is_lstm)

    word, old = traced(batch, sizes.embedding), traced(batch, 1 + is_lstm, sizes.state)
    memory = Memory(annotations, decoder.score.prepare(annotations), mask)
    state = old.unbind(1) if is_lstm else old[:, 0]
    result = trial.call(decoder, word=word, state=state, memory=memory)
    features, new_state, weights = unpack_like(
        result, features=word.shape, state=None, weights=mask.shape
    )
    expect_shape("features", features, batch=batch, embedding=sizes.embedding)
    new = state_parts(new_state, batch, sizes.state, is_lstm)
    expect_shape("weights", weights, batch=batch, source=source)

    def attend(queries: Tensor, mask: Tensor = mask) -> Tensor:
        rows = torch.zeros(batch, source, dtype=torch.float64)
        for b, length in enumerate(mask.sum(1).tolist()):
            rows[b, :length] = plain.weights(queries[b], annotations[b, :length])
        return rows

    true_weights = attend(old[:, 0])
    suspects = [
        (lookup.PADDING_GETS_WEIGHT, lambda: attend(old[:, 0], torch.ones_like(mask))),
        ("the query is the new state; Bahdanau's is the previous one.", lambda: attend(new[:, 0])),
        ("the query is the LSTM's cell; it must be the hidden state.", lambda: attend(old[:, -1])),
    ]
    opposite = memory._replace(mask=~mask)
    check_not_inverted(weights, true_weights, lambda: decoder(word, state, opposite)[2])
    general = "the weights must come from scoring the previous state against `memory.keys`."
    compare("weights", weights, true_weights, general, suspects)
    context = [oracles.weighted_sum(true_weights[b], annotations[b]) for b in range(batch)]

    def update(plain: PlainDecoder, old: Tensor, share: float = 1.0) -> Tensor:
        return torch.stack(
            [plain.update(word[b], share * context[b], *old[b]) for b in range(batch)]
        )

    expected = update(swapped if close(new, update(swapped, old)) else plain, old)
    suspects = [("you return the old state, so the decoder never moves on.", lambda: old)]
    no_cell = torch.cat([old[:, :1], 0 * old[:, 1:]], dim=1)
    for order in (plain, swapped):
        suspects += [
            ("the cell is not given the previous state.", partial(update, order, 0 * old)),
            ("the context never reaches the cell.", partial(update, order, old, 0.0)),
            ("the LSTM's cell is reset at every step.", partial(update, order, no_cell)),
            (
                "you return the new hidden state with the old cell. Return the new pair.",
                torch.cat([update(order, old)[:, :1], old[:, 1:]], dim=1).clone,
            ),
            ("hidden and cell are swapped.", update(order, old).flip(1).clone),
            ("hidden and cell are swapped.", partial(update, order, old.flip(1))),
        ]
    general = "the cell must take the word joined to the context, and the previous state."
    compare("state", new, expected, general, suspects)

    def read_out(hidden: Tensor) -> Tensor:
        return torch.stack([plain.readout(hidden[b], context[b], word[b]) for b in range(batch)])

    suspects = [
        ("the readout gets the previous state; give it the new one.", lambda: read_out(old[:, 0])),
        ("the readout gets the LSTM's cell, not its hidden state.", lambda: read_out(new[:, -1])),
    ]
    true_features = read_out(expected[:, 0])
    general = "the features must be `self.readout(new state, context, word)`."
    compare("features", features, true_features, general, suspects)
    inputs = {"word": word, "state": old, "memory": annotations}
    check_gradients(decoder, features, true_features, **inputs)
    check_gradients(decoder, new, expected, **inputs)
    check_alone(decoder, word=word, state=state, memory=memory)


@torch.no_grad()
def check_state_may_be_a_pair(model: Any, vocab: int) -> None:
    """As it will be once the learner's LSTM decoder is put into this class."""
    paired = copy.deepcopy(model)

    def start(*arguments: Any, **keywords: Any) -> tuple[Tensor, Tensor]:
        hidden = model.decoder.start(*arguments, **keywords)
        return hidden, hidden

    def forward(word: Tensor, state: Any, memory: Any) -> tuple[Any, ...]:
        if isinstance(state, Tensor):
            raise TypeError("the decoder got one tensor in place of its state")
        features, hidden, weights = model.decoder(word, state[0], memory)
        return features, (hidden, hidden), weights

    paired.decoder.start, paired.decoder.forward = start, forward
    tokens = torch.randint(vocab, (3, 2))
    try:
        paired(tokens, torch.tensor([2, 1, 2]), tokens)
    except (AttributeError, TypeError) as error:
        diagnosis = (
            "this fails when the state is a pair, as it will be in exercise 7. Get the state from "
            "`self.decoder.start`, and pass it along without looking inside it."
        )
        raise Crash(diagnosis, error) from error


def check_translator(model_class: Any, trial: Trial) -> None:
    # Above the batch sizes and lengths that `check_model` draws.
    embedding, encoder, state, units = trial.random.sample((9, 11, 13, 15), 4)
    sizes = Sizes(17, embedding, encoder, state, units)
    model = trial.randomise(built(model_class, sizes))
    PlainDecoder(model.decoder, sizes)  # zeroes the score's biases before the model first runs
    either_order = [partial(translate, model, sizes, word_first) for word_first in (True, False)]
    check_model(model, trial, either_order, sizes.vocab, sizes.embedding)
    if trial.is_last:
        check_state_may_be_a_pair(model, sizes.vocab)


ATTENTION = ("masked-softmax", "soft-lookup", "additive-score")
EXERCISES = one_lab(
    Exercise(
        "masked-softmax",
        "masked_softmax",
        lookup.check_masked_softmax,
        counterparts=("masked_softmax",),
    ),
    Exercise(
        "soft-lookup",
        "soft_lookup",
        lookup.check_soft_lookup,
        ("masked-softmax",),
        counterparts=("soft_lookup",),
    ),
    Exercise(
        "additive-score",
        "AdditiveScore",
        lookup.check_additive_score,
        counterparts=("AdditiveScore",),
    ),
    Exercise("encoder", "Encoder", check_encoder, counterparts=("BidirectionalEncoder",)),
    Exercise("decoder-step", "Decoder", check_decoder, ATTENTION, counterparts=("Bahdanau",)),
    Exercise(
        "translator",
        "Bahdanau",
        check_translator,
        (*ATTENTION, "encoder", "decoder-step"),
        counterparts=("Bahdanau",),
    ),
    Exercise(
        "lstm",
        "LSTMDecoder",
        partial(check_decoder, is_lstm=True),
        ATTENTION,
        counterparts=("Bahdanau",),
    ),
    Exercise(
        "scaled-dot",
        "ScaledDotScore",
        lookup.check_scaled_dot_score,
        counterparts=("DotScore", "GeneralScore"),
    ),
    supplied=("Readout", "Bahdanau.embed", "Bahdanau.project"),
)
