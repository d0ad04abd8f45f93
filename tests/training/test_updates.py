import copy
import math

import pytest
import tiny
import torch
import torch.nn.functional as F
from variants import VARIANTS

from attnbook import AttnbookError
from attnbook.data import make_batch
from attnbook.devices import choose_device, choose_dtype
from attnbook.training import Recipe, validation_loss
from attnbook.training.loss import fused_loss_gradient, smoothed_cross_entropy
from attnbook.training.muon import Muon, orthogonalise
from attnbook.training.recipe import paper_peak_rate
from attnbook.training.updates import Updater


def batch(rows=4):
    return make_batch(tiny.corpus().train[:rows], tiny.vocabulary())


def updater_for(model, **recipe):
    return Updater(
        model, Recipe(steps=1, **recipe), sample=make_batch([("the", "le")], tiny.vocabulary())
    )


@pytest.mark.parametrize("smoothing", [0.0, 0.1, 0.6])
@pytest.mark.parametrize("tokens", [0, 1, 5])  # 0 is what is left of a batch of only padding
def test_both_losses_equal_pytorchs(smoothing, tokens):
    torch.manual_seed(0)
    logits, labels = torch.randn(tokens, 7, requires_grad=True), torch.randint(7, (tokens,))
    expected = F.cross_entropy(logits, labels, label_smoothing=smoothing, reduction="sum")
    gradient, plain = fused_loss_gradient(logits, labels, smoothing)
    torch.testing.assert_close(smoothed_cross_entropy(logits, labels, smoothing), expected)
    torch.testing.assert_close(gradient, torch.autograd.grad(expected, logits)[0])
    torch.testing.assert_close(plain, F.cross_entropy(logits, labels, reduction="sum"))


@pytest.mark.parametrize("name", VARIANTS)
def test_a_padded_batch_has_the_loss_and_gradients_of_its_sentences_alone(name):
    vocabulary, pairs = tiny.vocabulary(), tiny.corpus().train[:3]
    model = VARIANTS[name](len(vocabulary)).double().eval()
    twin, plain, tokens = copy.deepcopy(model), 0.0, 0
    for pair in pairs:
        one = make_batch([pair], vocabulary)
        logits = twin(one.source, one.source_lengths, one.target_input)[0]
        F.cross_entropy(logits, one.labels[0], label_smoothing=0.1, reduction="sum").backward()
        plain += F.cross_entropy(logits, one.labels[0], reduction="sum").item()
        tokens += one.labels.numel()
    assert len(set(batch(3).target_lengths.tolist())) > 1
    assert updater_for(model).backward(batch(3)).item() == pytest.approx(plain)
    assert validation_loss(model, pairs, vocabulary) == pytest.approx(plain / tokens)
    for ours, expected in zip(model.parameters(), twin.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, expected.grad, atol=1e-5, rtol=1e-5)


def test_an_adam_step_equals_the_usual_pytorch_loop():
    model = tiny.transformer(dropout=0.0).double()
    twin, data = copy.deepcopy(model), batch()
    updater = updater_for(model, optimizer="adam", weight_decay=0, learning_rate=0.02, clip_norm=2)
    adam = torch.optim.Adam(twin.parameters(), lr=0.01, betas=(0.9, 0.98), eps=1e-9)
    for _ in range(3):
        updater.backward(data)
        updater.step(int(data.target_lengths.sum()), rate_factor=0.5)
        adam.zero_grad()
        logits = twin(data.source, data.source_lengths, data.target_input).transpose(1, 2)
        F.cross_entropy(logits, data.labels, ignore_index=0, label_smoothing=0.1).backward()
        torch.nn.utils.clip_grad_norm_(twin.parameters(), 2)
        adam.step()
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("name", VARIANTS)
def test_a_step_never_reads_a_value_from_its_device(name):
    """A meta tensor has no values, so .item(), nonzero() or a branch on one would raise."""
    model = VARIANTS[name](len(tiny.vocabulary())).to("meta")
    updater = updater_for(model)
    assert updater.backward(make_batch([("the", "le"), ("", "")], tiny.vocabulary())).is_meta
    updater.dtype = torch.float16  # the overflow check must not read one either
    updater.step(10, 1.0)
    assert all(weight.grad.is_meta for weight in model.parameters())


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
@pytest.mark.parametrize("name", VARIANTS)
def test_mixed_precision_gradients_point_the_same_way(name, precision, monkeypatch):
    # oneDNN's LSTM lacks these types on many CPUs.
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    model = VARIANTS[name](len(tiny.vocabulary())).eval()
    gradients = []
    for setting in ("float32", precision):
        updater = updater_for(model, precision=setting)
        updater.backward(batch(2))
        gradients.append(torch.cat([w.grad.flatten() for w in model.parameters()]))
    exact, mixed = gradients[0], gradients[1] / updater.loss_scale
    assert not torch.equal(exact, mixed)
    assert (exact - mixed).norm() < 0.25 * exact.norm()


def test_a_float16_overflow_halves_the_scale_and_spares_the_weights():
    model = tiny.transformer()
    before = copy.deepcopy(model)
    updater = updater_for(model, precision="float16", weight_decay=0)
    updater.loss_scale.fill_(2.0**30)
    updater.backward(batch())
    updater.step(40, 1.0)
    assert updater.loss_scale == 2.0**29
    assert tiny.same_weights(model, before)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("fault", [math.inf, math.nan])
def test_one_gradient_that_is_not_finite_spares_the_weights_at_any_precision(precision, fault):
    model = tiny.transformer()
    before, updater = copy.deepcopy(model), updater_for(model, precision=precision, weight_decay=0)
    updater.backward(batch())
    model.decoder_norm.bias.grad[3] = fault
    updater.step(40, 1.0)
    assert tiny.same_weights(model, before)
    assert (updater.loss_scale, updater.count_dropped(), updater.count_dropped()) == (1, 1, 0)


def test_a_variable_forces_the_precision_that_a_recipe_leaves_open(monkeypatch):
    monkeypatch.setenv("ATTNBOOK_PRECISION", "float16")
    assert updater_for(tiny.transformer()).dtype == torch.float16
    assert updater_for(tiny.transformer(), precision="float32").dtype == torch.float32
    monkeypatch.setenv("ATTNBOOK_PRECISION", "half")
    with pytest.raises(AttnbookError, match="ATTNBOOK_PRECISION"):
        updater_for(tiny.transformer())


@pytest.mark.parametrize(("capability", "dtype"), [((7, 5), "float16"), ((9, 0), "bfloat16")])
def test_precision_follows_the_compute_capability(monkeypatch, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert choose_dtype(torch.device("cuda")) == getattr(torch, dtype)
    assert choose_dtype(torch.device("cpu")) == torch.float32


@pytest.mark.parametrize(("has_cuda", "expected"), [(True, "cuda"), (False, "cpu")])
def test_cuda_is_chosen_and_mps_is_not(monkeypatch, has_cuda, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device().type == expected
    assert choose_device("mps").type == "mps"


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_orthogonalise_keeps_the_singular_vectors_and_evens_the_values(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(3, *shape), full_matrices=False)
    matrices = 1e-6 * left * torch.logspace(0, -1.8, 16) @ right
    middle = left.mT @ orthogonalise(matrices) @ right.mT
    values = middle.diagonal(dim1=1, dim2=2)
    assert values.min() > 0.7 and values.max() < 1.3
    torch.testing.assert_close(middle, torch.diag_embed(values), atol=1e-3, rtol=0)
    assert not orthogonalise(torch.zeros(1, *shape)).any()


def test_muon_moves_as_pytorchs_does():
    """Each only approximates the orthogonal factor, so the directions agree and not the digits."""
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in [(48, 12), (12, 30), (12, 30)]]
    ours, theirs = ([w.clone().requires_grad_() for w in start] for _ in range(2))
    optimizers = Muon(ours, 0.1, 0.05), torch.optim.Muon(theirs, 0.1, 0.05, momentum=0.9)
    for _ in range(6):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for a, b, origin in zip(ours, theirs, start, strict=True):
        assert (a - b).norm() < 0.3 * (b - origin).norm()


def test_muon_moves_a_matrix_alike_alone_and_beside_its_transposes():
    torch.manual_seed(0)
    shapes = [(12, 30), (30, 12), (12, 12), (30, 12), (12, 30)]
    together = [torch.randn(shape, dtype=torch.float64) for shape in shapes]
    alone = [matrix.clone() for matrix in together]
    optimizers = [Muon(together, 0.1, 0.05), *(Muon([matrix], 0.1, 0.05) for matrix in alone)]
    for _ in range(3):
        for a, b in zip(together, alone, strict=True):
            a.grad = b.grad = torch.randn_like(a)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(together, alone)


@pytest.mark.parametrize("step", [1, 100, 4000, 4001, 100_000])
def test_inverse_sqrt_is_the_papers_schedule(step):
    recipe = Recipe(steps=1, schedule="inverse-sqrt")
    expected = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
    assert paper_peak_rate(512, 4000) * recipe.rate_factor(step, 0) == pytest.approx(expected)


def test_the_trapezoid():
    factors = [Recipe(steps=1).rate_factor(1, done) for done in (0.025, 0.05, 0.3, 0.65, 1)]
    assert factors == pytest.approx([0.5, 1, 1, 0.5, 0])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"steps": 1, "minutes": 1},
        {"steps": 0},
        {"minutes": math.nan},
        {"steps": 1, "batch_size": 2, "batch_tokens": 3},
        {"steps": 1, "label_smoothing": 1},
        {"steps": 1, "optimizer": "sgd"},
        {"steps": 1, "seed": -1},
    ],
)
def test_impossible_recipes(settings):
    with pytest.raises(AttnbookError):
        Recipe(**settings)
