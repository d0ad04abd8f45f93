"""Dropout with a fused path for the CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """`nn.Dropout`, but on a CPU each 64-bit random number decides four elements, not one."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p in (0, 1) or input.device.type != "cpu":
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        uniform = bits.view(torch.int16)[: input.numel()].view(input.shape)
        keep = uniform.ge_(int(self.p * 2**16) - 2**15)
        return input * keep.to(input.dtype).div_(1 - self.p)
