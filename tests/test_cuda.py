"""What only a GPU can show. `make gpu-check` runs these; without one they are skipped."""

import copy

import pytest
import tiny
import torch
from variants import VARIANTS

import attnbook
from attnbook import Translator
from attnbook.data import make_batch
from attnbook.training import Recipe, train
from attnbook.training.updates import Updater

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"),
]


@pytest.mark.parametrize("name", VARIANTS)
def test_cuda_agrees_with_the_cpu(name):
    vocabulary, pairs = tiny.vocabulary(), tiny.corpus().train[:3]
    model = VARIANTS[name](len(vocabulary)).eval()
    on_cuda, batch = copy.deepcopy(model).cuda(), make_batch(pairs, vocabulary)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        logits = on_cuda(*batch.to("cuda")[:3])
    torch.testing.assert_close(logits.cpu(), model(*batch[:3]), atol=1e-3, rtol=1e-3)
    assert len(Translator(on_cuda, vocabulary).translate([p.source for p in pairs])) == 3


@pytest.mark.parametrize("precision", ["float16", "auto"])
@pytest.mark.parametrize("name", VARIANTS)
def test_a_step_never_waits_for_the_gpu(name, precision):
    vocabulary = tiny.vocabulary()
    model = VARIANTS[name](len(vocabulary)).cuda().train()
    batch = make_batch(tiny.corpus().train[:4], vocabulary)
    updater = Updater(model, Recipe(steps=1, precision=precision), batch)
    try:
        for mode in ("default", "error"):  # the first step may set things up
            torch.cuda.set_sync_debug_mode(mode)
            loss = updater.backward(batch)
            updater.step(40, 0.1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()
    assert all(weight.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize("precision", ["float16", "auto"])
def test_a_gpu_run_learns_and_reopens_on_the_cpu(tmp_path, precision):
    model, recipe = tiny.transformer(), Recipe(steps=60, batch_tokens=200, precision=precision)
    options = {"out": tmp_path, "checkpoint_seconds": 0}
    history = train(model, tiny.corpus(), tiny.vocabulary(), recipe, **options)
    assert next(model.parameters()).is_cuda
    assert history.losses[-1] < history.losses[0] - 0.5
    assert tiny.same_weights(attnbook.load(tmp_path, device="cpu").model, model.cpu())
