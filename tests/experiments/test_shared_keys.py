import pytest
import tiny
import torch
from torch import nn
from torch.testing import assert_close

from experiments.chapters.shared_keys import averaged


@pytest.mark.parametrize("groups", [1, 2, 4])
def test_sharing_equals_giving_each_head_its_groups_mean(groups):
    model = tiny.transformer(num_heads=4).eval()
    for weight in model.parameters():
        nn.init.normal_(weight, std=0.3)
    smaller = averaged(model, groups)
    for layer in (model.decoder[0].self_attention, model.decoder[0].cross_attention):
        for matrix in (layer.key, layer.value):
            for group in matrix.weight.data.chunk(groups):
                heads = group.split(4)
                mean = sum(heads) / len(heads)
                for head in heads:
                    head.copy_(mean)
    inputs = (torch.randint(50, (2, 5)), torch.tensor([5, 3]), torch.randint(50, (2, 7)))
    assert_close(smaller(*inputs), model(*inputs))
