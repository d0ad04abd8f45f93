import math

import pytest
import torch
from torch.testing import assert_close

from attnbook import AttnbookError
from attnbook.positions import RotaryPositions, rotate_pairs
from attnbook.positions.rotary import fused_rotate_pairs

LAYOUTS = {
    "contiguous": lambda: torch.randn(2, 3, 5, 6),
    "split-heads": lambda: torch.randn(2, 5, 3, 6).transpose(1, 2),
    "transposed": lambda: torch.randn(2, 3, 6, 5).mT,
    "odd-stride": lambda: torch.randn(2, 3, 5, 7)[..., :6],
    "odd-offset": lambda: torch.randn(181)[1:].view(2, 3, 5, 6),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("base", "start"), [(10_000, 0), (10_000, 11), (50, 3)])
def test_rotation_equals_the_block_diagonal_matrix(base, start):
    x = torch.randn(2, 3, 5, 6)
    rotated = RotaryPositions(base).rotate(x, start)
    for row in range(5):
        angles = [(start + row) * base ** (-2 * i / 6) for i in range(3)]
        blocks = [[[math.cos(a), -math.sin(a)], [math.sin(a), math.cos(a)]] for a in angles]
        assert_close(rotated[:, :, row], x[:, :, row] @ torch.block_diag(*torch.tensor(blocks)).T)


def test_scores_depend_on_the_offset_alone():
    rotate, (q, k) = RotaryPositions().rotate, torch.randn(2, 1, 1, 5, 8)
    assert_close(rotate(q, 40) @ rotate(k, 37).mT, rotate(q, 3) @ rotate(k, 0).mT)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_fused_rotation_equals_the_plain_one(layout, dtype):
    x, angles = LAYOUTS[layout]().to(dtype).requires_grad_(), 9 * torch.randn(5, 3)
    fused, plain = (
        fused_rotate_pairs(x, torch.complex(angles.cos(), angles.sin())),
        rotate_pairs(x, angles),
    )
    assert fused.dtype == dtype
    assert_close(fused, plain)
    upstream = torch.randn_like(plain)
    gradients = [torch.autograd.grad(y, x, upstream) for y in (fused, plain)]
    assert_close(*gradients, atol=8 * torch.finfo(dtype).eps, rtol=0)


def test_an_odd_head_size_is_refused():
    with pytest.raises(AttnbookError, match="even.*got 5"):
        RotaryPositions().rotate(torch.zeros(1, 2, 3, 5), start=0)
