"""A linear layer that keeps every core busy while a language model writes."""

import math

import torch
from torch import Tensor, nn

WORTH_SHARING = 100_000  # weights; for fewer, waking the threads costs more than it saves


class Linear(nn.Linear):
    """`nn.Linear` with no bias.

    For one token, the time goes to fetching the weights. On AMD processors PyTorch leaves that to
    one thread, but it shares out a batch of products. So we cut the matrix into a batch of slices.
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        is_one_token = x.is_cpu and x.numel() == self.in_features
        if not is_one_token or self.weight.numel() < WORTH_SHARING:
            return super().forward(x)
        count = math.gcd(self.out_features, torch.get_num_threads())
        slices = self.weight.unflatten(0, (count, -1))
        return torch.bmm(slices, x.reshape(1, -1, 1).expand(count, -1, 1)).view(*x.shape[:-1], -1)
