"""Lab 15: latent attention, linear attention and the delta rule, each in two forms."""

import itertools
import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.portability import check_device
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.shapes import shapes_made
from attnbook.course.checking.trial import Trial, check_trainable, check_untouched, insist, verify

CONTEXTS = "batch steps value"
TOKENS = 41  # in the cache; a prime, so that its axis can be told by its length
CHUNK, LENGTH = 6, 17  # both are over every other size, so a table can be told by its shape


def looked_up(inputs: dict[str, Tensor], divisor: float, rotary: bool = True) -> Tensor:
    query, turned, latents, turned_keys, key_up, value_up = (x.double() for x in inputs.values())
    contexts = torch.zeros_like(query)
    for row, head in itertools.product(*map(range, query.shape[:2])):
        scores = latents[row] @ key_up[head].T @ query[row, head]
        scores = scores + rotary * (turned_keys[row] @ turned[row, head])
        contexts[row, head] = (scores / divisor).softmax(0) @ (latents[row] @ value_up[head].T)
    return contexts


def check_latent(lookup: Any, trial: Trial) -> dict[str, Tensor]:
    heads, head, latent, rotary = 3, trial.random.choice((7, 8)), 5, 4
    inputs = {
        "query": torch.randn(2, heads, head),
        "rotary_query": torch.randn(2, heads, rotary),
        "latents": torch.randn(2, TOKENS, latent),
        "rotary_keys": torch.randn(2, TOKENS, rotary),
        "key_up": torch.randn(heads, head, latent),
        "value_up": torch.randn(heads, head, latent),
    }
    right = math.sqrt(head + rotary)
    mistakes = {
        "add the rotary part to each score.": looked_up(inputs, right, rotary=False),
        "the divisor counts the rotary size too.": looked_up(inputs, math.sqrt(head)),
        "the divisor has the size of a head, and not of a latent.": looked_up(
            inputs, math.sqrt(latent + rotary)
        ),
        "divide the scores by the square root.": looked_up(inputs, 1),
    }
    general = "each head has its own two matrices, and takes a softmax over the tokens."
    actual = trial.call(lookup, **inputs)
    verify("contexts", "batch heads head", actual, looked_up(inputs, right), general, mistakes)
    check_device(lookup, **inputs)
    return inputs


def check_plain(latent_lookup: Any, trial: Trial) -> None:
    check_latent(latent_lookup, trial)


def check_absorbed(absorbed_lookup: Any, trial: Trial) -> None:
    inputs = check_latent(absorbed_lookup, trial)
    made = shapes_made(absorbed_lookup, *inputs.values())

    def has_axis(shape: torch.Size, size: int) -> bool:
        return any(length and length % size == 0 for length in shape)  # perhaps joined to another

    head = inputs["query"].shape[-1]
    insist(
        not any(has_axis(shape, TOKENS) and has_axis(shape, head) for shape in made),
        "the contexts are right, but you make a key or a value for every token. Multiply the "
        "query by `key_up`, and the averaged latent by `value_up`.",
    )


def sequences(length: int) -> dict[str, Tensor]:
    queries, keys = F.normalize(torch.randn(2, 2, length, 4), dim=-1)
    return {"queries": queries, "keys": keys, "values": torch.randn(2, length, 3)}


def stepped(
    queries: Tensor, keys: Tensor, values: Tensor, strength: Tensor | None = None, lag: int = 0
) -> Tensor:
    """The contexts of adding or, with a strength, of the delta rule. `lag` reads before writing."""
    contexts = torch.zeros_like(values).double()
    for row in range(len(values)):
        states = [torch.zeros(values.shape[2], keys.shape[2]).double()]
        for i, (key, value) in enumerate(zip(keys[row].double(), values[row], strict=True)):
            written = value if strength is None else strength[row, i] * (value - states[-1] @ key)
            states.append(states[-1] + written.double().outer(key))
            contexts[row, i] = states[-1 - lag] @ queries[row, i].double()
    return contexts


def check_linear_parallel(linear_parallel: Any, trial: Trial) -> None:
    inputs = sequences(trial.random.randint(5, 9))
    queries, keys, values = inputs.values()
    mistakes = {
        "a query reads later tokens. Set their scores to zero.": queries @ keys.mT @ values,
        "a query may read its own token.": stepped(queries, keys, values, lag=1),
        "do not divide by the square root.": stepped(queries, keys, values) / 2,
    }
    general = "each score is itself the weight: there is no softmax, and a hidden score is 0."
    actual = trial.call(linear_parallel, **inputs)
    verify("contexts", CONTEXTS, actual, stepped(queries, keys, values), general, mistakes)
    check_device(linear_parallel, **inputs)


def step_inputs(trial: Trial) -> dict[str, Tensor]:
    batch, head, width = trial.sizes(3)
    query, key = F.normalize(torch.randn(2, batch, head), dim=-1)
    state, value = torch.randn(batch, width, head), torch.randn(batch, width)
    return {"state": state, "query": query, "key": key, "value": value}


def times(states: Tensor, vectors: Tensor) -> Tensor:
    return torch.stack([state @ vector for state, vector in zip(states, vectors, strict=True)])


def outers(values: Tensor, keys: Tensor) -> Tensor:
    return torch.stack([value.outer(key) for value, key in zip(values, keys, strict=True)])


def verify_step(
    step: Any, trial: Trial, inputs: dict[str, Tensor], right: Tensor, mistakes: dict[str, Tensor]
) -> None:
    expected = times(right, inputs["query"])
    context, state = unpack_like(trial.call(step, **inputs), context=expected, state=right)
    verify("state", "batch value head", state, right, "follow the formula for S.", mistakes)
    early = {"write first, and then read the new state.": times(inputs["state"], inputs["query"])}
    verify("context", "batch value", context, expected, "read the new state with the query.", early)
    check_untouched(step, **inputs)
    check_device(step, **inputs)


def check_linear_step(linear_step: Any, trial: Trial) -> None:
    inputs = step_inputs(trial)
    state, query, key, value = inputs.values()
    mistakes = {
        "add to the old state.": outers(value, key),
        "write with the key, and read with the query.": state + outers(value, query),
    }
    verify_step(linear_step, trial, inputs, state + outers(value, key), mistakes)


def check_chunks(linear_chunks: Any, trial: Trial) -> None:
    for length in (2, 2 * CHUNK, LENGTH):
        inputs = sequences(length)
        queries, keys, values = inputs.values()
        chunks = list(zip(*(x.split(CHUNK, 1) for x in inputs.values()), strict=True))
        expected, alone = (
            stepped(queries, keys, values),
            torch.cat([stepped(*c) for c in chunks], 1),
        )
        own = torch.cat([q @ k.mT @ v for q, k, v in chunks], 1)
        mistakes = {
            "each chunk must also read the state of the earlier ones.": alone,
            "read the state before you add this chunk to it.": expected + own,
        }
        actual = trial.call(linear_chunks, **inputs, size=CHUNK)
        general = (
            "the state is the sum over all the earlier chunks, and the last chunk may be short."
        )
        verify("contexts", CONTEXTS, actual, expected, general, mistakes)
    made = shapes_made(linear_chunks, *inputs.values(), CHUNK)
    insist(
        not any(len(s) > 1 and min(s[-2:]) >= CHUNK and max(s[-2:]) > CHUNK for s in made),
        "the contexts are right, but you score keys outside the chunk. Read those from a state.",
    )
    insist(
        any(CHUNK in shape for shape in made),
        "the contexts are right, but you go token by token. Take `size` tokens at a time.",
    )
    check_device(linear_chunks, **inputs, size=CHUNK)
    leaves = [x.requires_grad_() for x in inputs.values()]
    check_trainable(linear_chunks(*leaves, CHUNK), *leaves)


def check_delta_step(delta_step: Any, trial: Trial) -> None:
    inputs = step_inputs(trial)
    state, _, key, value = inputs.values()
    strength, decay = 0.2 + 0.6 * torch.rand(2, len(state), 1)
    faded = decay[:, None] * state

    def after(base: Tensor, held: Tensor | int, share: Tensor | int = strength) -> Tensor:
        return base + outers(share * (value - held), key)

    mistakes = {
        "subtract what the state already holds for this key.": after(faded, 0),
        "ask the faded state what it holds, and not the old one.": after(faded, times(state, key)),
        "write into the faded state.": after(state, times(faded, key)),
        "multiply the difference by `strength`.": after(faded, times(faded, key), 1),
        "multiply the old state by `decay`.": after(state, times(state, key)),
    }
    inputs |= {"strength": strength[:, 0], "decay": decay[:, 0]}
    verify_step(delta_step, trial, inputs, after(faded, times(faded, key)), mistakes)


def check_delta_parallel(delta_parallel: Any, trial: Trial) -> None:
    inputs = sequences(trial.random.randint(6, 9))
    queries, keys, values = inputs.values()
    inputs["strength"] = strength = 0.2 + 0.6 * torch.rand(values.shape[:2])
    overlaps, scaled = (keys @ keys.mT).tril(-1), strength[..., None] * values

    def solved(A: Tensor, B: Tensor) -> Tensor:
        return stepped(queries, keys, (torch.eye(A.shape[1]) + A).inverse() @ B)

    mistakes = {
        "the strength multiplies the rows of A, and not its columns.": solved(
            overlaps * strength[:, None], scaled
        ),
        "A needs the strength too.": solved(overlaps, scaled),
        "B needs the strength too.": solved(strength[..., None] * overlaps, values),
        "solve for what is really written: the values alone are not it.": solved(
            0 * overlaps, scaled
        ),
    }
    actual = trial.call(delta_parallel, **inputs)
    general = "A compares keys with keys, below its diagonal. Solve (I + A) U = B for the values."
    verify(
        "contexts", CONTEXTS, actual, stepped(queries, keys, values, strength), general, mistakes
    )
    made = shapes_made(delta_parallel, *inputs.values())
    insist(
        any(shape[-2:] == overlaps.shape[-2:] for shape in made),
        "the contexts are right, but you go token by token. Build A, and solve for all at once.",
    )
    check_device(delta_parallel, **inputs)


EXERCISES = one_lab(
    Exercise("latent", "latent_lookup", check_plain),
    Exercise("absorbed", "absorbed_lookup", check_absorbed),
    Exercise(
        "linear-parallel",
        "linear_parallel",
        check_linear_parallel,
        counterparts=("linear_parallel",),
    ),
    Exercise("linear-step", "linear_step", check_linear_step, counterparts=("linear_step",)),
    Exercise("chunks", "linear_chunks", check_chunks, ("linear-parallel",)),
    Exercise("delta-step", "delta_step", check_delta_step, ("linear-step",), (), ("delta_step",)),
    Exercise(
        "delta-parallel",
        "delta_parallel",
        check_delta_parallel,
        ("linear-parallel",),
        counterparts=("delta_parallel",),
    ),
)
