"""Lab 3: Luong's scores, windows and decoder. Attribute names here come from the stubs."""

import math
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from attnbook.attention import GeneralScore, masked_softmax
from attnbook.course.checking import oracles
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.masks import check_not_inverted
from attnbook.course.checking.model_checks import (
    check_alone,
    check_encode_order,
    check_gradients,
    check_model,
)
from attnbook.course.checking.portability import check_portable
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
from attnbook.course.exercises.lab02 import Memory
from attnbook.course.exercises.lookup import Formula, built_score, check_score, find_weights


class Sizes(NamedTuple):
    """Stands in for the lab's class of this name, as `State` does below."""

    vocab: int
    embedding: int
    state: int
    dropout: float = 0.0


class State(NamedTuple):
    hidden: Tensor
    attentional: Tensor
    step: Tensor


def check_dot_score(score_class: Any, trial: Trial) -> None:
    batch, source, width = trial.sizes(3)
    wrong: dict[str, Formula] = {
        "Luong's dot score is not scaled.": lambda s, h: s @ h / math.sqrt(width),
        "you take the mean of the products; sum them.": lambda s, h: s @ h / width,
    }
    sizes = (batch, source, width, width, width)
    check_score(score_class(), trial, sizes, torch.dot, "each score must be sᵀh.", wrong)


def check_general_score(score_class: Any, trial: Trial) -> None:
    batch, source, query_size, key_size = trial.sizes(4)
    score = trial.randomise(built_score(score_class, query_size, key_size))
    (W,) = find_weights(score, W=(query_size, key_size))
    wrong: dict[str, Formula] = {"this score has no tanh.": lambda s, h: s @ torch.tanh(W @ h)}
    sizes = (batch, source, query_size, key_size, query_size)
    check_score(score, trial, sizes, lambda s, h: s @ W @ h, "each score must be sᵀ W h.", wrong)


def check_concat_score(score_class: Any, trial: Trial) -> None:
    batch, source, query_size, key_size, units = trial.sizes(5)
    score = trial.randomise(built(score_class, query_size, key_size, units))
    keys = torch.randn(batch, source, key_size)
    insist(
        getattr(trial.call(score.prepare, keys=keys), "shape", None) != keys.shape,
        "`prepare` must multiply the keys by their columns of W, so that no step has to.",
    )
    W, v = score.hidden.weight.double(), score.vector.weight.double()[0]
    wrong: dict[str, Formula] = {
        "the columns are the wrong way round: the query's come first.": (
            lambda s, h: v @ torch.tanh(W @ torch.cat([h, s]))
        ),
        "the tanh is missing, so the softmax would cancel the query.": (
            lambda s, h: v @ W @ torch.cat([s, h])
        ),
        "the keys meet the first columns, which are the query's.": (
            lambda s, h: v @ torch.tanh(W[:, :query_size] @ s + W[:, :key_size] @ h)
        ),
    }
    sizes = (batch, source, query_size, key_size, units)
    general = "each score must be vᵀ tanh(W [s; h])."
    check_score(
        score, trial, sizes, lambda s, h: v @ torch.tanh(W @ torch.cat([s, h])), general, wrong
    )


def window_weights(scores: Tensor, mask: Tensor, centres: Tensor, radius: float) -> Tensor:
    near = [
        [abs(j - centre) <= radius for j in range(mask.shape[1])] for centre in centres.tolist()
    ]
    return oracles.masked_softmax(scores, mask & torch.tensor(near))


def window_inputs(trial: Trial, query_size: int) -> dict[str, Tensor]:
    """The last row has one token, so that a window can lie wholly past its end."""
    batch, source = trial.random.choice((4, 5)), trial.random.choice((9, 11))
    return {
        "scores": traced(batch, source),
        "mask": trial.mask(batch, source),
        "query": traced(batch, query_size),
        "step": torch.tensor([0, *[1] * (batch - 3), 4, 5]),
    }


def check_local_m(window_class: Any, trial: Trial) -> None:
    radius, inputs = trial.random.choice((2, 3)), window_inputs(trial, query_size=3)
    scores, mask, _, step = inputs.values()
    expected = window_weights(scores, mask, step, radius)
    mistakes = {
        "the window is too narrow: a distance equal to the radius is inside it.": (
            window_weights(scores, mask, step, radius - 1)
        ),
        "padding inside the window gets weight. Use `mask` as well.": (
            window_weights(scores, torch.ones_like(mask), step, radius)
        ),
        "the window is applied after the softmax, so the weights do not sum to 1.": (
            oracles.masked_softmax(scores, mask) * (expected > 0)
        ),
        "every sentence gets the first one's `step`. Each has its own.": (
            window_weights(scores, mask, step[:1].expand_as(step), radius)
        ),
        "a window that starts before position 0 is empty: a negative index counts from the end.": (
            expected * (step >= radius)[:, None]
        ),
        "the window has no left edge. Take the absolute distance.": (
            window_weights(scores, mask, step - 100, radius + 100)
        ),
    }
    general = "the weights must be a softmax over the real positions within `radius` of `step`."
    weights = trial.call(window_class(radius), **inputs)
    check_not_inverted(
        weights, expected, lambda: trial.call(window_class(radius), **inputs | {"mask": ~mask})
    )
    verify("weights", "batch source", weights, expected, general, mistakes)
    check_gradients(None, weights, expected, scores=scores)
    check_untouched(window_class(radius), **inputs)
    if trial.is_last:
        check_portable(window_class(radius), **inputs)


def check_local_p(window_class: Any, trial: Trial) -> None:
    query_size, units = trial.sizes(2)
    radius, inputs = 3 if trial.is_last else 5, window_inputs(trial, query_size)
    scores, mask, query, _ = inputs.values()
    window = trial.randomise(built(window_class, radius, query_size, units))
    hidden = [torch.tanh(oracles.linear(window.hidden, s)) for s in query]
    fraction = torch.cat([torch.sigmoid(oracles.linear(window.vector, x)) for x in hidden])

    def damped(centres: Tensor, sigma: float = radius / 2, reach: float = radius) -> Tensor:
        distance = torch.arange(mask.shape[1]) - centres[:, None]
        bump = torch.exp(-(distance**2) / (2 * sigma**2))
        return window_weights(scores, mask, centres, reach) * bump

    centres = mask.sum(1) * fraction
    expected = damped(centres)
    mistakes = {
        "the centre is a fraction of the padded width. Use each sentence's own length.": (
            damped(mask.shape[1] * fraction)
        ),
        "the centre is rounded, so its predictor can get no gradient.": damped(centres.round()),
        "the centre is cut to a whole number, so it can get no gradient.": damped(centres.floor()),
        "the weights are normalised again. The paper leaves them as they are.": (
            expected / expected.sum(1, keepdim=True)
        ),
        "σ must be half of the radius.": damped(centres, sigma=radius),
        "σ is rounded down. Divide with `/`.": damped(centres, sigma=radius // 2),
        "you divide by 2 and then multiply by σ². Put brackets round 2σ².": (
            damped(centres, sigma=2 / radius)
        ),
        "the centre's tanh is missing.": (
            damped(mask.sum(1) * window.vector(window.hidden(query))[:, 0].sigmoid())
        ),
        "the Gaussian is missing.": damped(centres, sigma=math.inf),
        "the softmax covers the whole sentence, not the window.": damped(centres, reach=math.inf),
    }
    general = "the weights must be the softmax over the window, times the Gaussian."
    weights = trial.call(window, **inputs)
    verify("weights", "batch source", weights, expected, general, mistakes)
    check_gradients(window, weights, expected, scores=scores, query=query)
    check_untouched(window, **inputs)
    check_alone(window, **inputs)

    # This puts each centre exactly mid-sentence, where rounding cannot move a window's edge.
    nn.init.zeros_(window.vector.weight)
    mask[0] = torch.arange(mask.shape[1]) < 8  # a radius of 3 then ends on a position
    edges = damped(mask.sum(1) / 2)
    general = "the window is too narrow: a distance equal to the radius is inside it."
    verify("weights", "batch source", trial.call(window, **inputs), edges, general)
    if trial.is_last:
        check_portable(window, **inputs)


def check_attentional(attentional_class: Any, trial: Trial) -> None:
    batch, context_size, state_size, output_size = trial.sizes(4)
    layer = trial.randomise(built(attentional_class, context_size, state_size, output_size))
    context, hidden = traced(batch, context_size), traced(batch, state_size)

    def combined(*parts: Tensor) -> Tensor:
        return torch.stack([oracles.linear(layer.combine, x) for x in torch.cat(parts, dim=1)])

    mistakes = {
        "the tanh is missing.": combined(context, hidden),
        "the context comes first, and the state second.": combined(hidden, context).tanh(),
    }
    actual, expected = (
        trial.call(layer, context=context, hidden=hidden),
        combined(context, hidden).tanh(),
    )
    verify("result", "batch output", actual, expected, "it must be tanh(W [c; s]).", mistakes)
    check_gradients(layer, actual, expected, context=context, hidden=hidden)


class Witness(nn.Module):
    """A window that shows in its weights which query and which step it was given.

    As in local-p, they sum to less than 1.
    """

    TOTAL = 0.75

    def forward(self, scores: Tensor, mask: Tensor, query: Tensor, step: Tensor) -> Tensor:
        return self.TOTAL * masked_softmax(
            scores * (1 + query[:, :1] + step[:, None] / 4).to(scores.dtype), mask
        )


def plain_step(
    decoder: Any, word: Tensor, state: State, annotations: Tensor, asks_first: bool = False
) -> tuple[State, Tensor]:
    """One sentence. `asks_first` is the mistake of querying with the previous state."""
    hidden = oracles.gru_step(decoder.cell, torch.cat([word, state.attentional]), state.hidden)
    query = state.hidden.double() if asks_first else hidden
    sharpness = 1 + query[0] + state.step / 4
    keys = [oracles.linear(decoder.score.key_layer, h) for h in annotations]
    weights = Witness.TOTAL * oracles.softmax([sharpness * (query @ key) for key in keys])
    joined = torch.cat([oracles.weighted_sum(weights, annotations), hidden])
    attentional = torch.tanh(oracles.linear(decoder.attentional.combine, joined))
    return State(hidden, attentional, state.step + 1), weights


def check_decoder(decoder_class: Any, trial: Trial) -> None:
    batch, source, embedding, width = trial.sizes(4)
    score = GeneralScore(width, width)
    decoder = trial.randomise(built(decoder_class, Sizes(17, embedding, width), score, Witness()))
    annotations, mask = traced(batch, source, width), trial.mask(batch, source)
    memory = Memory(annotations.clone(), score.prepare(annotations), mask)
    word, fed = traced(batch, embedding), traced(batch, embedding)
    old = State(traced(batch, width), fed, torch.arange(batch))

    def run(
        old: State = old, word: Tensor = word, values: Tensor = annotations, **mistake: bool
    ) -> list[Tensor]:
        rows = []
        for b, length in enumerate(mask.sum(1).tolist()):
            own = State(*(part[b] for part in old))
            new, weights = plain_step(decoder, word[b], own, values[b, :length], **mistake)
            rows.append((*new, nn.functional.pad(weights, (0, source - length))))
        return [torch.stack(column) for column in zip(*rows, strict=True)]

    given = State(*(part.clone() for part in old))
    state, weights = unpack_like(
        decoder(word.clone(), given, memory), state=None, weights=mask.shape
    )
    insist(given.step.equal(old.step), "you changed the caller's `step`. Write `state.step + 1`.")
    insist(hasattr(state, "attentional"), "return a `State` first, and the weights second.")
    unpack_like(state, hidden=old.hidden.shape, attentional=fed.shape, step=(batch,))
    hidden, attentional, step, true_weights = run()

    mistakes = {
        "the last attentional vector never reaches the cell.": run(
            old._replace(attentional=0 * fed)
        )[0],
        "the word comes first, and the attentional vector second.": run(
            old._replace(attentional=word), fed
        )[0],
        "you return the old hidden state.": old.hidden,
    }
    general = "the cell must take the word joined to `state.attentional`, and `state.hidden`."
    verify("hidden", "batch state", state.hidden, hidden, general, mistakes)
    mistakes = {
        "the query is the previous state; Luong's is the new one.": run(asks_first=True)[3],
        "you normalise the window's weights. Use them as they are: local-p's sum to less than 1.": (
            true_weights / Witness.TOTAL
        ),
        "the window must get the old `step`, so that it starts from 0.": run(
            old._replace(step=step)
        )[3],
    }
    general = "give the new hidden state both to the score, with `memory.keys`, and to the window."
    verify("weights", "batch source", weights, true_weights, general, mistakes)
    general = "it must blend the weighted sum of `memory.annotations` with the new hidden state."
    context = (true_weights[:, :, None] * annotations).sum(1)
    mistakes = {
        "`self.attentional` takes the context first, and the hidden state second.": (
            decoder.attentional(hidden.float(), context.float())
        )
    }
    verify("attentional", "batch embedding", state.attentional, attentional, general, mistakes)
    verify("step", "batch", state.step, step, "the new `step` must be one greater than the old.")
    inputs = {"word": word, "state.hidden": old.hidden, "state.attentional": fed}
    check_gradients(decoder, state.attentional, attentional, memory=annotations, **inputs)
    check_gradients(decoder, state.hidden, hidden, **inputs)
    check_alone(decoder, word=word, state=old, memory=memory)


def translate(model: Any, sizes: Sizes, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    table, scale = model.embedding.weight.double(), math.sqrt(sizes.embedding)
    annotations = oracles.read(model.encoder, table[source] * scale)
    state = State(annotations[-1], torch.zeros(sizes.embedding), torch.tensor(0))
    logits, weights = [], []
    for word in table[target] * scale:
        state, step_weights = plain_step(model.decoder, word, state, annotations)
        logits.append(table @ state.attentional)
        weights.append(step_weights)
    return torch.stack(logits), torch.stack(weights)


def check_first_state(model: Any, sizes: Sizes, trial: Trial) -> None:
    batch, longest = trial.sizes(2)
    source, lengths = torch.randint(sizes.vocab, (batch, longest)), trial.lengths(batch, longest)
    check_encode_order(model, trial, source, lengths)
    _, state = unpack(trial.call(model.encode, source=source, lengths=lengths), "memory", "state")
    hidden, attentional, step = unpack_like(
        state, hidden=(batch, sizes.state), attentional=(batch, sizes.embedding), step=(batch,)
    )
    zeros, general = torch.zeros(batch, sizes.embedding), "the first attentional vector is zeros."
    verify("attentional", "batch embedding", attentional, zeros, general)
    insist(isinstance(step, Tensor), "`step` must be a tensor, with a 0 for each sentence.")
    verify("step", "batch", step, torch.zeros(batch), "the first `step` is 0.")
    insist(not step.is_floating_point(), "`step` must hold whole numbers. Use `source.new_zeros`.")
    annotations, _ = model.encoder(model.embed(source))
    insist(
        not close(hidden, annotations[:, -1]),
        "the first `hidden` comes after the padding. Take each row's at its last real token.",
    )


def check_translator(model_class: Any, trial: Trial) -> None:
    sizes = Sizes(17, *trial.random.sample((9, 11, 13), 2))
    model = trial.randomise(
        built(model_class, sizes, GeneralScore(sizes.state, sizes.state), Witness())
    )
    check_first_state(model, sizes, trial)
    check_model(model, trial, [partial(translate, model, sizes)], sizes.vocab, sizes.embedding)


EXERCISES = one_lab(
    Exercise("dot-score", "DotScore", check_dot_score, counterparts=("DotScore",)),
    Exercise(
        "general-score",
        "GeneralScore",
        check_general_score,
        ("dot-score",),
        counterparts=("GeneralScore",),
    ),
    Exercise("concat-score", "ConcatScore", check_concat_score, counterparts=("AdditiveScore",)),
    Exercise("local-m", "LocalM", check_local_m, counterparts=("local_lookup",)),
    Exercise("local-p", "LocalP", check_local_p, counterparts=("local_lookup", "CentrePredictor")),
    Exercise("attentional-vector", "Attentional", check_attentional),
    Exercise(
        "decoder-step", "Decoder", check_decoder, ("attentional-vector",), counterparts=("Luong",)
    ),
    Exercise(
        "translator",
        "Luong",
        check_translator,
        ("attentional-vector", "decoder-step"),
        counterparts=("Luong",),
    ),
    supplied=("DotScore.prepare", "GeneralScore.forward", "Luong.embed", "Luong.project"),
)
