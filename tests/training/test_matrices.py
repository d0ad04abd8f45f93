import pytest
import tiny
import torch
from torch import nn

from attnbook.data import make_batch
from attnbook.training import Recipe, train, updates
from attnbook.training.matrices import hidden_matrices


def chosen(model):
    matrices = hidden_matrices(model, make_batch(tiny.corpus().train[:2], tiny.vocabulary()))
    return {name for name, weight in model.named_parameters() if weight in matrices}


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("size", ["d_ff", "d_model"])
def test_a_layer_as_wide_as_the_vocabulary_is_hidden_all_the_same(size, tied):
    model = tiny.transformer(tie_embeddings=tied, **{size: len(tiny.vocabulary())})
    matrices = {name for name, weight in model.named_parameters() if weight.ndim == 2}
    assert chosen(model) == {name for name in matrices if not name.startswith("embedding.")}


def test_muon_takes_only_hidden_matrices_of_any_class():
    model, size = tiny.OwnModel(), len(tiny.vocabulary())
    recurrent = {"rnn.weight_ih_l0", "rnn.weight_hh_l0"}
    assert chosen(model) == recurrent
    model.out = nn.Sequential(
        nn.Linear(12, size), nn.Tanh(), nn.Linear(size, size), nn.LogSoftmax(-1)
    )
    assert chosen(model) == recurrent | {"out.0.weight"}
    model.out = nn.Linear(12, size + 8)  # padded to a round size
    assert chosen(model) == recurrent


def test_a_run_goes_on_with_the_optimisers_that_it_began_with(tmp_path, monkeypatch):
    """Format 1's runs gave AdamW every matrix that had a row for each piece."""

    def run(**options):
        torch.manual_seed(0)
        model = tiny.transformer(d_ff=len(tiny.vocabulary()))
        recipe = Recipe(steps=20, batch_tokens=100)
        train(model, tiny.corpus(), tiny.vocabulary(), recipe, checkpoint_seconds=0, **options)
        return model

    def by_shape(model, sample):
        return {w for w in hidden_matrices(model, sample) if len(w) != len(tiny.vocabulary())}

    with monkeypatch.context() as patch:
        patch.setattr(updates, "hidden_matrices", by_shape)
        unbroken = run()
        with pytest.raises(ZeroDivisionError):
            run(out=tmp_path, callbacks=[lambda report: 1 / (report.step - 20)])
    assert tiny.same_weights(run(out=tmp_path, resume=True), unbroken)
    assert not tiny.same_weights(run(), unbroken)
