"""How much memory does attention need at its peak, for each way of computing it?

Every figure is in bytes, and is summed from the events of PyTorch's allocator, so other processes
cannot change it. The inputs exist before the count starts, and are left out.
"""

import functools
import itertools
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from attnbook.attention import causal_mask, dot_product_attention
from attnbook.attention.grouped import grouped_attention
from attnbook.attention.multihead import KeysValues
from attnbook.attention.sliding import roll_in, window_attention, window_mask
from attnbook.attention.tiled import Tiles, tiled_attention, tiled_forward
from experiments.common.records import Result, ResultFile

TILE_SIZE = WINDOW = 128


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that the tensors made by `work` hold at any one moment."""
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profiler:
        work()
    events = [event for event in profiler.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(itertools.accumulate(event.nbytes() for event in events))


def calibration() -> Result:
    """A peak that we know: a million bytes are held while two million come and go, twice."""

    def work() -> Tensor:
        held = torch.empty(1_000_000, dtype=torch.uint8)
        for _ in range(2):
            torch.empty(2_000_000, dtype=torch.uint8)
        return held

    return {"peak": peak_bytes(work)}


def real(keys: Tensor) -> Tensor:
    return torch.ones(1, keys.shape[2], dtype=torch.bool)


def masked(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    return dot_product_attention(queries, keys, values, mask)[0]


# Each is causal, and takes the queries, keys, values and length.
METHODS: dict[str, Callable[[Tensor, Tensor, Tensor, int], Tensor]] = {
    "plain": lambda q, k, v, n: masked(q, k, v, causal_mask(n, n)),
    "tiles, kept": lambda q, k, v, n: tiled_forward(Tiles(q, k, real(k), True, TILE_SIZE), v)[0],
    "tiles, recomputed": lambda q, k, v, n: tiled_attention(q, k, v, real(k), True, TILE_SIZE),
    "fused": lambda q, k, v, n: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    "window, masked": lambda q, k, v, n: masked(q, k, v, window_mask(n, n, WINDOW)),
    "window, sliced": lambda q, k, v, n: window_attention(q, k, v, WINDOW),
}


def training(method: str) -> Result:
    """One lookup over one sequence, forward and backward."""
    heads, head_size, lengths = 4, 32, (256, 512, 1024, 2048, 4096)

    def both_ways(gradient: Tensor, *inputs: Tensor) -> None:
        queries, keys, values = inputs
        context = METHODS[method](queries, keys, values, keys.shape[2])
        torch.autograd.grad(context, inputs, gradient)

    peaks = []
    for length in lengths:
        tensors = [torch.randn(1, heads, length, head_size, requires_grad=True) for _ in range(4)]
        peaks.append(peak_bytes(functools.partial(both_ways, *tensors)))
    sizes = {"heads": heads, "head_size": head_size, "tile_size": TILE_SIZE, "window": WINDOW}
    return {**sizes, "lengths": lengths, "peaks": peaks}


@torch.no_grad()
def generation(groups: int, window: int | None = None, copied: bool = False) -> Result:
    """Fill one layer's cache token by token, and do the last token's lookup."""
    heads, head_size, lengths = 8, 64, (1024, 4096)
    query = torch.randn(1, heads, 1, head_size)
    token = KeysValues(*torch.randn(2, 1, groups, 1, head_size))

    def write(length: int) -> None:
        cache = KeysValues(*torch.empty(2, 1, groups, window or length, head_size))
        for position in range(length):
            keys, values = roll_in(cache, token, position)
        if copied:
            keys, values = (x.repeat_interleave(heads // groups, dim=1) for x in (keys, values))
        grouped_attention(query, keys, values, real(keys))

    peaks = [peak_bytes(functools.partial(write, length)) for length in lengths]
    sizes = {"heads": heads, "head_size": head_size, "groups": groups, "window": window}
    return {**sizes, "lengths": lengths, "peaks": peaks}


if __name__ == "__main__":
    torch.set_num_threads(1)  # the fused kernel has a buffer for each thread
    torch.manual_seed(0)
    results = ResultFile("memory")
    results.run("calibration", calibration)
    for method in METHODS:
        results.run(f"training, {method}", functools.partial(training, method))
    for groups in (8, 2, 1):
        results.run(f"cache, G = {groups}", functools.partial(generation, groups))
    results.run("cache, G = 2, copied", functools.partial(generation, 2, copied=True))
    results.run("cache, G = 2, rolling", functools.partial(generation, 2, WINDOW))
