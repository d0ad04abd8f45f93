"""Rotary positions (RoPE; Su et al. 2021), with each pair in neighbouring coordinates."""

import functools

import torch
from jaxtyping import Complex, Float
from torch import Tensor

from attnbook.attention import AttentionPositions
from attnbook.errors import require
from attnbook.positions.absolute import position_angles


def rotate_pairs(
    x: Float[Tensor, "*batch length head"], angles: Float[Tensor, "length pairs"]
) -> Float[Tensor, "*batch length head"]:
    """Turn coordinates (2i, 2i + 1) of each vector through its i-th angle."""
    first, second = x[..., 0::2], x[..., 1::2]
    cos, sin = angles.cos(), angles.sin()
    turned = torch.stack([first * cos - second * sin, first * sin + second * cos], dim=-1)
    return turned.flatten(-2).to(x.dtype)


@functools.lru_cache(maxsize=256)
def turns(
    start: int, length: int, width: int, base: float, device: torch.device
) -> Complex[Tensor, "length pairs"]:
    """exp(i · angle). It is kept, because every layer asks for the same."""
    with torch.inference_mode(False):  # or training could not use what decoding made
        angles = position_angles(start, length, width, base, device)
        return torch.complex(angles.cos(), angles.sin())


def fused_rotate_pairs(
    x: Float[Tensor, "*batch length head"], turns: Complex[Tensor, "*#batch #length pairs"]
) -> Float[Tensor, "*batch length head"]:
    """`rotate_pairs` as one complex multiplication."""
    precise = x if x.dtype == torch.float64 else x.float()
    if x.stride(-1) != 1 or any(n % 2 for n in (x.storage_offset(), *x.stride()[:-1])):
        precise = precise.clone(memory_format=torch.contiguous_format)  # to be read as complex
    turned = torch.view_as_complex(precise.unflatten(-1, (-1, 2))) * turns
    return torch.view_as_real(turned).flatten(-2).to(x.dtype)


class RotaryPositions(AttentionPositions):
    """Queries and keys turn with their positions, so a score sees only the offset."""

    def __init__(self, base: float = 10_000) -> None:
        super().__init__()
        self.base = base

    def rotate(
        self, x: Float[Tensor, "batch heads length head"], start: int
    ) -> Float[Tensor, "batch heads length head"]:
        length, width = x.shape[-2:]
        require(width % 2 == 0, f"rope turns pairs, so the head size must be even; got {width}")
        look_up = turns if type(x) is Tensor else turns.__wrapped__  # keep no tracer's stand-ins
        by_position = look_up(start, length, width, self.base, x.device)
        if x.ndim != 4:
            return fused_rotate_pairs(x, by_position)
        # In memory the heads lie inside the positions. In that order the gradient needs no copies.
        return fused_rotate_pairs(x.transpose(1, 2), by_position[:, None]).transpose(1, 2)
