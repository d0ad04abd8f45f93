"""Muon (Jordan et al. 2024): momentum, with each matrix's update made nearly orthogonal.

`torch.optim.Muon` works in bfloat16, which most CPUs and a T4 can only emulate. This one keeps
the parameters' precision, treats all matrices of one shape as a batch, and takes three steps
in place of five, each with its own minimax coefficients (the method of Amsel et al. 2025).
"""

from collections.abc import Iterable

import torch
from jaxtyping import Float
from torch import Tensor

# Each row is the odd quintic a s + b s³ + c s⁵ that stays closest to 1 on what the rows above
# make of [0.01, 1], with 1% of slack at the top. Together they map it into [0.72, 1.28].
QUINTICS = ((8.0172, -22.941, 16.6113), (3.6119, -2.6521, 0.5123), (2.661, -1.9451, 0.4357))


def orthogonalise(
    matrices: Float[Tensor, "batch rows columns"],
) -> Float[Tensor, "batch rows columns"]:
    """Push the singular values towards one, by a Newton–Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT  # the smaller Gram matrix is cheaper
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-20)
    for index, (a, b, c) in enumerate(QUINTICS):
        gram = x @ x.mT
        if index == 0:  # a tighter bound on the largest singular value, for nearly nothing
            bound = gram.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
            gram, x = gram / bound, x / bound.sqrt()
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, momentum: float = 0.9
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_sides: dict[tuple[int, int], tuple[list[Tensor], list[Tensor]]] = {}
            for matrix in group["params"]:
                if matrix.grad is not None:
                    rows, columns = matrix.shape
                    sides = min(rows, columns), max(rows, columns)
                    wide, tall = by_sides.setdefault(sides, ([], []))
                    (tall if rows > columns else wide).append(matrix)
            for wide, tall in by_sides.values():
                self.update(wide, tall, group["lr"], group["weight_decay"], group["momentum"])

    def update(
        self, wide: list[Tensor], tall: list[Tensor], rate: float, decay: float, momentum: float
    ) -> None:
        """The tall matrices have the wide ones' shape when transposed, so all make one batch."""
        directions = self.look_ahead(wide + tall, momentum)
        directions[len(wide) :] = [direction.mT for direction in directions[len(wide) :]]
        for_wide, for_tall = orthogonalise(torch.stack(directions)).split([len(wide), len(tall)])
        torch._foreach_mul_(wide + tall, 1 - rate * decay)
        if wide:
            torch._foreach_add_(wide, for_wide.unbind(), alpha=-rate)
        if tall:
            rows, columns = tall[0].shape
            updates = for_tall.mT.contiguous().unbind()
            torch._foreach_add_(tall, updates, alpha=-rate * (rows / columns) ** 0.5)

    def look_ahead(self, matrices: list[Tensor], momentum: float) -> list[Tensor]:
        """Update the running means of the gradients, and return Nesterov's direction."""
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["mean"] = torch.zeros_like(matrix)
        means = [self.state[matrix]["mean"] for matrix in matrices]
        gradients = [matrix.grad for matrix in matrices if matrix.grad is not None]
        torch._foreach_lerp_(means, gradients, 1 - momentum)
        return list(torch._foreach_lerp(gradients, means, momentum))
