"""Find a model's attention layers by watching one pass, so that it works on a learner's too."""

import inspect
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from attnbook.models.interface import TranslationModel

# What to pass to a layer that takes it, to get the weights of each head. The second is PyTorch's.
ASK_FOR_WEIGHTS = {"need_weights": True, "average_attn_weights": False}


class Call(NamedTuple):
    module: nn.Module
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    output: Any


class SeenAttention(NamedTuple):
    kind: str  # "encoder" or "decoder" for self-attention, or "cross"
    number: int  # among the layers of its kind, from 1
    weights: Float[Tensor, "heads queries keys"]
    call: Call | None  # None if the weights are those that `advance` returned


@contextmanager
def watching(model: nn.Module) -> Iterator[list[Call]]:
    """A list that gains each call of a module of `model` as it ends. No hook is left behind."""
    calls: list[Call] = []
    hooks = [
        module.register_forward_hook(lambda *call: calls.append(Call(*call)), with_kwargs=True)
        for module in model.modules()
    ]
    try:
        yield calls
    finally:
        for hook in hooks:
            hook.remove()


def weights_of(call: Call) -> Float[Tensor, "heads queries keys"] | None:
    """An attention layer returns its output and its weights, though it may need to be asked."""
    if not (isinstance(call.output, tuple) and len(call.output) == 2):
        return None
    signature = inspect.signature(call.module.forward)
    weights = call.output[1]
    if asked := {name: x for name, x in ASK_FOR_WEIGHTS.items() if name in signature.parameters}:
        given = signature.bind(*call.args, **call.kwargs)
        given.arguments.update(asked)
        # Not through __call__: the arguments have been through the layer's hooks already.
        _, weights = call.module.forward(*given.args, **given.kwargs)
    is_table = isinstance(weights, Tensor) and weights.ndim == 4 and weights.is_floating_point()
    return weights[0] if is_table and (weights >= 0).all() else None


def attention_calls(calls: list[Call], num_queries: int) -> list[tuple[Call, Tensor]]:
    """A block may pass on its layer's weights, so only the innermost module counts."""
    found: list[tuple[Call, Tensor]] = []
    for call in calls:
        inner = set(call.module.modules()) - {call.module}
        if not any(earlier.module in inner for earlier, _ in found):
            weights = weights_of(call)
            if weights is not None and weights.shape[1] == num_queries:
                found.append((call, weights))
    return found


def see_attention(
    model: TranslationModel, source: Int[Tensor, "1 source"], inputs: Int[Tensor, "1 steps"]
) -> list[SeenAttention]:
    """Every attention of one pass, in the order in which they ran."""
    length, steps = source.shape[1], inputs.shape[1]
    with watching(model) as encoding:
        memory, state = model.encode(source, torch.tensor([length]))
    with watching(model) as decoding:
        _, _, returned = model.advance(inputs, memory, state, need_weights=True)

    found: list[tuple[str, Tensor, Call | None]] = [
        ("encoder", weights, call) for call, weights in attention_calls(encoding, length)
    ]
    for call, weights in attention_calls(decoding, steps):
        is_causal = weights.shape[2] == steps and not weights.triu(1).any()
        found.append(("decoder" if is_causal else "cross", weights, call))
    if returned is not None and all(kind != "cross" for kind, _, _ in found):
        found.append(("cross", returned.reshape(-1, steps, length), None))  # a recurrent decoder

    counts: Counter[str] = Counter()
    seen = []
    for kind, weights, its_call in found:
        counts[kind] += 1
        seen.append(SeenAttention(kind, counts[kind], weights, its_call))
    return seen
