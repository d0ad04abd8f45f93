import pytest
import torch

from attnbook.models.linear import WORTH_SHARING, Linear


@pytest.mark.parametrize("threads", [1, 2, 6])
@pytest.mark.parametrize("outputs", [404, 405])
@pytest.mark.parametrize("rows", [(), (1, 1), (3, 1)])
def test_a_product_cut_into_slices_is_the_same_product(monkeypatch, threads, outputs, rows):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    layer, x = Linear(257, outputs), torch.randn(*rows, 257, requires_grad=True)
    assert layer.weight.numel() >= WORTH_SHARING
    ours, plain = layer(x), (x[..., None, :] * layer.weight).sum(-1)
    torch.testing.assert_close(ours, plain)
    gradients = (torch.autograd.grad(y.square().sum(), (x, layer.weight)) for y in (ours, plain))
    torch.testing.assert_close(*gradients)
