"""How do time and memory grow with length? Run this on an otherwise idle machine.

Models are untrained, since cost does not depend on the weights. Each time is in milliseconds,
and is kept for every repeat after one call to warm up.
"""

import functools
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

from attnbook.attention import MultiHeadAttention
from attnbook.models import Luong, LuongConfig, Transformer, TransformerConfig
from attnbook.models.luong import WINDOWS
from experiments.common.comparison import RECURRENT_SIZES
from experiments.common.records import Result, ResultFile

REPEATS = 7
VOCAB_SIZE = 4000


def milliseconds(work: Callable[[], object], per: int = 1) -> list[float]:
    times = []
    for _ in range(REPEATS + 1):
        started = time.perf_counter()
        work()
        times.append(round(1000 * (time.perf_counter() - started) / per, 3))
    return times[1:]


@torch.no_grad()
def decoder_step(window: str) -> Result:
    """One step of Luong's decoder, without the encoder or the logits."""
    batch, steps, lengths = 16, 20, (16, 64, 256, 1024, 4096)
    config = LuongConfig(vocab_size=VOCAB_SIZE, window=window, **RECURRENT_SIZES)
    model, tokens = Luong(config).eval(), torch.randint(VOCAB_SIZE, (batch, steps))
    times = []
    for length in lengths:
        source = torch.randint(VOCAB_SIZE, (batch, length))
        memory, state = model.encode(source, torch.full((batch,), length))
        times.append(milliseconds(functools.partial(model.advance, tokens, memory, state), steps))
    return {"batch": batch, "radius": config.window_radius, "lengths": lengths, "times": times}


def kept_for_backward(forward: Callable[[], Tensor]) -> float:
    """The megabytes of all the distinct tensors that autograd saves."""
    sizes = {}

    def note(tensor: Tensor) -> Tensor:
        sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        forward()
    return round(sum(sizes.values()) / 1e6, 3)


def layer(kind: str) -> Result:
    """One layer, forward and backward."""
    batch, width, heads, lengths = 4, 128, 4, (16, 32, 64, 128, 256, 512, 1024, 2048)
    gru, attention = nn.GRU(width, width, batch_first=True), MultiHeadAttention(width, heads)

    def forward(x: Tensor) -> Tensor:
        if kind == "GRU":
            return gru(x)[0]
        mask = torch.ones(batch, 1, 1, x.shape[1], dtype=torch.bool)
        return attention(x, attention.keys_values(x), mask, need_weights=kind == "plain")[0]

    def both_ways(x: Tensor) -> None:
        forward(x).sum().backward()

    inputs = [torch.randn(batch, length, width, requires_grad=True) for length in lengths]
    return {
        "batch": batch,
        "width": width,
        "heads": heads,
        "lengths": lengths,
        "times": [milliseconds(functools.partial(both_ways, x)) for x in inputs],
        "megabytes": [kept_for_backward(functools.partial(forward, x)) for x in inputs],
    }


@torch.no_grad()
def generation(cached: bool) -> Result:
    """Feed a Transformer a target token by token, keeping its keys and values or not."""
    batch, lengths = 4, (8, 16, 32, 64, 128)
    model = Transformer(TransformerConfig(vocab_size=VOCAB_SIZE)).eval()
    memory, empty = model.encode(torch.randint(VOCAB_SIZE, (batch, 20)), torch.full((batch,), 20))

    def write(target: Tensor) -> None:
        state = empty
        for step in range(target.shape[1]):
            if cached:
                features, state, _ = model.advance(target[:, step : step + 1], memory, state)
            else:
                features, _, _ = model.advance(target[:, : step + 1], memory, empty)
            model.project(features[:, -1])

    targets = [torch.randint(VOCAB_SIZE, (batch, length)) for length in lengths]
    times = [milliseconds(functools.partial(write, target)) for target in targets]
    return {"batch": batch, "lengths": lengths, "times": times}


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    results = ResultFile("costs")
    for window in WINDOWS:
        results.run(f"decoder step, {window}", functools.partial(decoder_step, window))
    for kind in ("GRU", "plain", "fused"):
        results.run(f"layer, {kind}", functools.partial(layer, kind))
    for name, cached in {"cache": True, "no cache": False}.items():
        results.run(f"generation, {name}", functools.partial(generation, cached))
