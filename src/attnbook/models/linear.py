"""A linear layer that keeps every core busy while a language model writes."""

import math

import torch
from torch import Tensor, nn

WORTH_SHARING = 100_000  # weights; for fewer, waking the threads costs more than it saves


class Linear(nn.Linear):
    """`nn.Linear` with no bias.

    For one token, the time goes to fetching the weights. On our AMD processors, two threads do
    that faster with a product each than with one between them. So we cut the matrix into slices.
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        is_one_token = x.is_cpu and x.numel() == self.in_features
        if not is_one_token or self.weight.numel() < WORTH_SHARING:
            return super().forward(x)
        count = math.gcd(self.out_features, torch.get_num_threads())
        slices = self.weight.unflatten(0, (count, -1))
        return torch.bmm(x.reshape(1, -1).expand(count, 1, -1), slices.mT).view(*x.shape[:-1], -1)
