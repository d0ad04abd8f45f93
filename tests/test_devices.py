"""What a library call sets for its own sake, it puts back."""

import ctypes

import pytest
import tiny
import torch
from torch._subclasses import FakeTensorMode
from variants import VARIANTS

from attnbook import Translator, devices, load
from attnbook.attention import padding_mask
from attnbook.data import make_batch
from attnbook.training import Recipe, train


def settings():
    flushes = (torch.tensor(1e-30) * 1e-10).item() == 0
    return {"cudnn": torch.backends.cuda.cudnn_sdp_enabled(), "flushes": flushes}


def train_and_translate(model):
    train(model, tiny.corpus(), tiny.vocabulary(), Recipe(steps=1, batch_size=2), device="cpu")
    Translator(model, tiny.vocabulary()).translate(["the cat"], beam_size=2)


@pytest.mark.parametrize("enabled", [True, False])
def test_cudnn_attention_is_off_inside_and_as_it_was_outside(enabled):
    model, inside = tiny.transformer(), []
    model.decoder[0].register_forward_hook(lambda *_: inside.append(settings()["cudnn"]))
    torch.backends.cuda.enable_cudnn_sdp(enabled)
    torch.set_flush_denormal(not enabled)
    try:
        before = settings()
        train_and_translate(model)
        assert settings() == before
    finally:
        torch.backends.cuda.enable_cudnn_sdp(True)
        torch.set_flush_denormal(False)
    assert inside and not any(inside)
    assert torch.backends.cuda.flash_sdp_enabled() and torch.backends.cuda.math_sdp_enabled()


def test_the_allocator_is_left_alone(monkeypatch):
    asked = []
    look_up = ctypes.CDLL.__getattr__
    monkeypatch.setattr(ctypes.CDLL, "__getattr__", lambda c, n: asked.append(n) or look_up(c, n))
    train_and_translate(tiny.transformer())
    assert "mallopt" not in asked


def test_a_part_that_was_frozen_in_evaluation_mode_stays_so():
    model = tiny.transformer().train()
    model.encoder.eval()
    Translator(model, tiny.vocabulary()).translate(["the cat"], beam_size=1)
    assert model.decoder.training and not model.encoder.training


@pytest.mark.parametrize(("device", "behind"), [("cuda", True), ("mps", False), ("cpu", False)])
def test_only_a_copy_to_cuda_runs_behind_the_program(monkeypatch, device, behind):
    batch, copies = make_batch(tiny.corpus().train[:2], tiny.vocabulary()), []
    monkeypatch.setattr(
        torch.Tensor, "to", lambda x, _, non_blocking: copies.append(non_blocking) or x
    )
    batch.to(device)
    padding_mask(batch.source_lengths, 5, torch.device(device))
    assert copies == [behind] * 4


@pytest.mark.parametrize("name", ["luong-general-local-p-gru", "transformer-rope-pre"])
def test_no_tensor_of_a_forward_pass_is_left_on_the_cpu(name):
    """Fake tensors refuse to mix devices. Fake CUDA ones cannot be indexed without CUDA."""
    model = VARIANTS[name](len(tiny.vocabulary()))
    batch = make_batch(tiny.corpus().train[:2], tiny.vocabulary())
    expected = model(*batch[:3])
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        state = {
            n: torch.empty_like(t, device="meta")
            for n, t in [*model.named_parameters(), *model.named_buffers()]
        }
        source, target = (
            torch.empty_like(t, device="meta") for t in (batch.source, batch.target_input)
        )
        logits = torch.func.functional_call(model, state, (source, batch.source_lengths, target))
    assert logits.is_meta and logits.shape == expected.shape
    assert torch.equal(model(*batch[:3]), expected)


@pytest.fixture
def small_caches(monkeypatch):
    for name, capacity in devices.SMALL_ONEDNN_CACHES.items():
        monkeypatch.setenv(name, capacity)


def test_onednn_is_not_used_with_its_large_caches(monkeypatch):
    monkeypatch.delenv("LRU_CACHE_CAPACITY", raising=False)
    monkeypatch.setattr(devices, "is_recent_amd", lambda: True)
    with devices.products_by_onednn():
        assert torch.backends.mkldnn.matmul.fp32_precision == "none"


def test_onednn_multiplies_in_float32_and_is_put_back(small_caches):
    left, right = torch.randn(2, 200, 200)
    before = torch.backends.mkldnn.matmul.fp32_precision
    with devices.products_by_onednn():
        assert (left @ right - left.double() @ right.double()).abs().max() < 1e-3
    assert torch.backends.mkldnn.matmul.fp32_precision == before
    assert torch.backends.cuda.flash_sdp_enabled()


@pytest.mark.parametrize(("is_exact", "setting"), [(True, "bf16"), (False, "none")])
def test_onednn_is_not_used_where_it_would_round(small_caches, monkeypatch, is_exact, setting):
    monkeypatch.setattr(devices, "is_recent_amd", lambda: True)
    monkeypatch.setattr(devices, "multiplies_in_float32", lambda: is_exact)
    with devices.products_by_onednn():
        assert torch.backends.mkldnn.matmul.fp32_precision == setting
        assert torch.backends.cuda.flash_sdp_enabled() != is_exact


def test_onednn_translates_large_batches_alone_and_changes_no_word(small_caches, monkeypatch):
    translator, settings_seen = load("transformer", device="cpu"), set()
    translator.model.decoder_norm.register_forward_hook(
        lambda *_: settings_seen.add(torch.backends.mkldnn.matmul.fp32_precision)
    )
    lines = [f"I saw {count} birds." for count in range(2, 122)]
    monkeypatch.setattr(devices, "is_recent_amd", lambda: False)
    expected = translator.translate(lines)
    monkeypatch.setattr(devices, "is_recent_amd", lambda: True)
    assert translator.translate(lines[:3]) == expected[:3] and settings_seen == {"none"}
    assert translator.translate(lines) == expected
    assert ("bf16" in settings_seen) == onednn_is_exact()


def onednn_is_exact():
    with devices.products_by_onednn():
        return torch.backends.mkldnn.matmul.fp32_precision == "bf16"
