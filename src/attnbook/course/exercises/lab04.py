"""Lab 4: a decoder in d2l, and the tools that audit it. Attribute names come from the stubs."""

import itertools
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from attnbook.course.checking import oracles
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.model_checks import check_alone, check_gradients
from attnbook.course.checking.portability import check_device
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.starts import built
from attnbook.course.checking.trial import (
    Crash,
    Trial,
    close,
    expect_shape,
    insist,
    traced,
    verify,
    verify_plain,
)
from attnbook.course.d2l_support import import_d2l

LAYERS = 2


def plain_weights(attention: Any, query: Tensor, annotations: Tensor) -> Tensor:
    asked = oracles.linear(attention.W_q, query)
    hidden = [torch.tanh(asked + oracles.linear(attention.W_k, h)) for h in annotations]
    return oracles.softmax([oracles.linear(attention.w_v, x)[0] for x in hidden])


def stacked_step(rnn: Any, x: Tensor, hidden: Tensor) -> Tensor:
    """One step of a GRU of several layers, for one sentence."""
    states = []
    for index, state in enumerate(hidden):
        names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        layer = SimpleNamespace(**{name: getattr(rnn, f"{name}_l{index}") for name in names})
        x = oracles.gru_step(layer, x, state)
        states.append(x)
    return torch.stack(states)


def check_attend(attend: Any, trial: Trial) -> None:
    batch, source, width = trial.sizes(3)
    attention = import_d2l().AdditiveAttention(width, 0.0)
    attention(*torch.zeros(3, 1, 1, width), None)  # its layers get their sizes at the first call
    trial.randomise(attention)
    hidden, outputs = traced(LAYERS, batch, width), traced(source, batch, width)
    lengths = trial.lengths(batch, source)

    def contexts(queries: Tensor, annotations: Tensor, lengths: Tensor = lengths) -> Tensor:
        real = [row[:length] for row, length in zip(annotations, lengths, strict=True)]
        pairs = zip(queries, real, strict=True)
        rows = [oracles.weighted_sum(plain_weights(attention, s, h), h) for s, h in pairs]
        return torch.stack(rows)[:, None]

    annotations = outputs.transpose(0, 1)
    mistakes = {
        "the query is the bottom layer; use the top one.": contexts(hidden[0], annotations),
        "`reshape` mixes up the sentences. Swap the two axes.": contexts(
            hidden[-1], outputs.reshape(annotations.shape)
        ),
        "padding gets weight: pass `valid_lens` on.": contexts(
            hidden[-1], annotations, 0 * lengths + source
        ),
    }
    actual = trial.call(
        attend, attention=attention, hidden=hidden, outputs=outputs, valid_lens=lengths
    )
    general = "the query must be the top layer's state, and the outputs both keys and values."
    expected = contexts(hidden[-1], annotations)
    verify("context", "batch queries width", actual, expected, general, mistakes)
    check_gradients(attention, actual, expected, hidden=hidden, outputs=outputs)


def decode(
    decoder: Any, tokens: Tensor, state: tuple[Tensor, ...], word_first: bool
) -> list[Tensor]:
    """The logits, the last hidden state and the weights, one sentence at a time."""
    outputs, first_hidden, lengths = state
    rows = []
    for b, length in enumerate(lengths.tolist()):
        hidden, annotations, logits, weights = first_hidden[:, b], outputs[:length, b], [], []
        for word in decoder.embedding.weight[tokens[b]]:
            weights.append(plain_weights(decoder.attention, hidden[-1], annotations))
            parts = [word, oracles.weighted_sum(weights[-1], annotations)]
            hidden = stacked_step(decoder.rnn, torch.cat(parts[:: 1 if word_first else -1]), hidden)
            logits.append(oracles.linear(decoder.dense, hidden[-1]))
        padded = torch.nn.functional.pad(torch.stack(weights), (0, len(outputs) - length))
        rows.append((torch.stack(logits), hidden, padded))
    return [torch.stack(column) for column in zip(*rows, strict=True)]


def check_decoder(decoder_class: Any, trial: Trial) -> None:
    batch, source, steps, embedding, width = trial.sizes(5)
    decoder, tokens = (
        built(decoder_class, 17, embedding, width, LAYERS),
        torch.randint(17, (batch, steps)),
    )
    outputs, hidden = traced(source, batch, width), traced(LAYERS, batch, width)
    state = (outputs, hidden, trial.lengths(batch, source))
    trial.call(decoder, tokens=tokens, state=state)  # sizes the attention's layers
    trial.randomise(decoder)

    earlier = decoder.attention_weights
    result = trial.call(decoder, tokens=tokens, state=state)
    logits, new_state = unpack_like(result, logits=(batch, steps, 17), state=None)
    kept = decoder.attention_weights
    orders = [decode(decoder, tokens, state, word_first) for word_first in (True, False)]
    expected, last, weights = next((run for run in orders if close(logits, run[0])), orders[0])
    general = "each step must look with the hidden state so far, step on from it, and use `dense`."
    if isinstance(logits, Tensor) and close(logits[:, :1], expected[:, :1]):
        general = "only the first step is right. Carry the hidden state from step to step."
    if any(close(logits, run[0].softmax(-1)) for run in orders):
        general = "return the raw logits. The loss takes the softmax itself."
    verify("logits", "batch steps vocab", logits, expected, general)

    new_outputs, new_hidden, _ = unpack_like(
        new_state, outputs=outputs.shape, hidden=hidden.shape, valid_lens=None
    )
    verify("outputs", "source batch width", new_outputs, outputs, "return the outputs unchanged.")
    general = "the state that you return must hold the hidden state after the last step."
    verify("hidden", "layers batch width", new_hidden, last.transpose(0, 1), general)
    insist(
        len(kept) == steps and kept is not earlier,
        "`self.kept_weights` must be a new list at each call, with one tensor for each step.",
    )
    expect_shape("kept_weights[0]", kept[0], batch=batch, queries=1, source=source)
    verify(
        "weights", "batch steps source", torch.cat(kept, 1), weights, "keep each step's weights."
    )
    check_gradients(decoder, logits, expected, outputs=outputs, hidden=hidden)

    def batch_first(tokens: Tensor, outputs: Tensor, hidden: Tensor, lengths: Tensor) -> Any:
        return decoder(tokens, (outputs.transpose(0, 1), hidden.transpose(0, 1), lengths))[0]

    outputs, hidden = outputs.transpose(0, 1), hidden.transpose(0, 1)
    check_alone(batch_first, tokens=tokens, outputs=outputs, hidden=hidden, lengths=state[2])


def check_to_text(to_text: Any, trial: Trial) -> None:
    vocab = import_d2l().Vocab(["le", "chat", "dort", ".", "<eos>", "<pad>"])
    a, b, c = trial.random.sample(["le", "chat", "dort", "."], 3)
    for words, expected, diagnosis in [
        ([a, b, "<eos>", c, "<eos>"], f"{a} {b}", "keep only the words before the first <eos>."),
        ([a, b, c], f"{a} {b} {c}", "with no <eos>, keep every word."),
        (["<eos>", a], "", "a row that starts with <eos> is the empty string."),
    ]:
        mistakes = {"a space is left at the end.": f"{expected} "}
        verify_plain(to_text(vocab[words], vocab), expected, diagnosis, mistakes)


def check_attention_map(attention_map: Any, trial: Trial) -> None:
    batch, source, total = trial.sizes(3)
    table = torch.rand(total, batch, 1, source)
    sentence, steps, valid_len = trial.random.randrange(1, batch), total - 1, source - 1
    actual = attention_map([[step] for step in table.clone()], sentence, steps, valid_len)
    shape = getattr(actual, "shape", None)
    insist(shape != (steps, valid_len - 1), "the <eos> column is missing, so rows lose weight.")
    insist(
        shape != (steps, valid_len + 1), "a column is padding: `valid_len` counts <eos> already."
    )
    mistakes = {"that is the first sentence of the batch.": table[:steps, 0, 0, :valid_len]}
    general = "row i must hold step i's weights for this sentence."
    verify(
        "map", "steps valid_len", actual, table[:steps, sentence, 0, :valid_len], general, mistakes
    )


def check_unseen(unseen: Any, trial: Trial) -> None:
    training = [("We sing.", "Nous chantons."), ("she works .", "elle travaille .")]
    new = [("They wait.", "Ils attendent."), ("We sing well.", "Nous chantons.")]
    trial.random.shuffle(new)
    new.append((new[0][0], "Une autre traduction."))
    merged = "two new pairs that share a source must both be kept."
    for seen, diagnosis in [
        (training[1], "return every pair whose source is new, unchanged and in their order."),
        (("she works .", "elle bosse ."), "a different translation does not make a source new."),
        (("we sing .", "nous chantons ."), "compare the sources of both lists after `tidy`."),
        (("She works.", "Elle travaille."), "compare the sources of both lists after `tidy`."),
    ]:
        actual = unseen([new[0], seen, *new[1:]], list(training))
        insist(actual not in (new[:2], new[:0:-1]), merged)
        verify_plain(actual, new, diagnosis)


def check_sample(fair_sample: Any, trial: Trial) -> None:
    num_steps = trial.random.choice((4, 5))

    def sentence(tokens: int, number: int) -> str:
        return f"{'la ' * (tokens - 2)}{number}."  # the full stop becomes a token

    sizes = list(itertools.product(range(2, num_steps + 1), repeat=2)) * 8
    pairs = [(sentence(a, n), sentence(b, n)) for n, (a, b) in enumerate(sizes)]
    fitting = {pair for pair, size in zip(pairs, sizes, strict=True) if max(size) < num_steps}
    given, count = list(pairs), len(fitting) - 2
    try:
        sample = fair_sample(given, count, num_steps, 0)
    except ValueError as error:
        too_few = "larger than population" in str(error)
        advice = "Count tokens, not characters. A side of `num_steps - 1` tokens still fits."
        insist(not too_few, f"too few pairs pass. {advice}")
        raise
    insist(isinstance(sample, list), "return a list of pairs.")
    insist(given == pairs, "you changed the caller's list.")
    insist(set(sample) <= set(pairs), "return the pairs as they were given.")
    insist(
        set(sample) <= fitting,
        "a pair does not fit. Count the tokens of both sides after `tidy`, and one more for <eos>.",
    )
    insist(len(sample) == count, f"expected {count} pairs; got {len(sample)}. Filter, then draw.")
    insist(len(set(sample)) == count, "a pair was drawn twice.")
    insist(sample == fair_sample(given, count, num_steps, 0), "one seed gave two samples.")
    few = [set(fair_sample(given, 5, num_steps, seed)) for seed in (1, 2, 3)]
    insist(few[0] != few[1] or few[1] != few[2], "every seed gives the same pairs.")


def check_encoder(encoder_class: Any, trial: Trial) -> None:
    batch, source, embedding, width = trial.sizes(4)
    encoder = trial.randomise(built(encoder_class, 17, embedding, width, LAYERS))
    tokens, lengths = torch.randint(17, (batch, source)), trial.lengths(batch, source - 1)

    def read(row: Tensor) -> Tensor:
        states = [torch.zeros(LAYERS, width, dtype=torch.float64)]
        for word in encoder.embedding.weight[row]:
            states.append(stacked_step(encoder.rnn.rnn, word, states[-1]))
        return torch.stack(states[1:])

    states = torch.stack([read(row) for row in tokens])  # [batch, source, layers, width]
    last = states[torch.arange(batch), lengths - 1].transpose(0, 1)
    result = trial.call(encoder, tokens=tokens, valid_lens=lengths)
    outputs, hidden = unpack_like(result, outputs=(source, batch, width), hidden=last.shape)
    mistakes = {
        "the state is taken after the padding.": states[:, -1].transpose(0, 1),
        "every layer gets the top layer's state.": last[-1].expand_as(last),
    }
    general = "each layer's state must be the one at the sentence's last real token."
    verify("hidden", "layers batch width", hidden, last, general, mistakes)
    insist(len(outputs) != source - 1, "the outputs lost their padding. Give `total_length`.")
    expect_shape("outputs", outputs, source=source, batch=batch, width=width)
    real = (torch.arange(source)[:, None] < lengths)[:, :, None]
    tops = states[:, :, -1].transpose(0, 1)
    general = "the outputs must be the top layer's states, and finite at the padding."
    verify("outputs", "source batch width", outputs * real, tops * real, general)
    check_gradients(encoder, hidden, last)
    check_gradients(encoder, outputs * real, tops * real)
    if trial.is_last:
        check_either_device(encoder, tokens[:, :2], lengths.clamp(max=2))


def check_either_device(encoder: Any, tokens: Tensor, valid_lens: Tensor) -> None:
    check_device(encoder, tokens=tokens, valid_lens=valid_lens)
    try:
        check_device(encoder, tokens=tokens, lengths=valid_lens)  # that name stays on the CPU
    except Crash as crash:
        diagnosis = (
            "this would fail with the tokens on a GPU and `valid_lens` on the CPU. Move it with "
            "`.to(tokens.device)` before it meets them."
        )
        raise Crash(diagnosis, crash.error) from crash


EXERCISES = one_lab(
    Exercise("attend", "attend", check_attend),
    Exercise("decoder", "Decoder", check_decoder, ("attend",)),
    Exercise("to-text", "to_text", check_to_text),
    Exercise("attention-map", "attention_map", check_attention_map),
    Exercise("unseen", "unseen", check_unseen),
    Exercise("sample", "fair_sample", check_sample),
    Exercise("encoder", "StoppingEncoder", check_encoder),
    supplied=("tidy",),
)
