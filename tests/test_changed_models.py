"""A saved folder never reopens as a different model."""

import json

import pytest
import tiny
import torch
from torch import nn
from variants import VARIANTS

import attnbook
from attnbook import AttnbookError, Translator
from attnbook.attention import DotScore, MultiHeadAttention
from attnbook.training import Recipe, train

TOKENS = torch.tensor([[4, 9, 6, 7, 3]])


class Doubled(MultiHeadAttention):
    def forward(self, *arguments):
        output, weights = super().forward(*arguments)
        return 2 * output, weights


def subclass(model):
    model.decoder[0].cross_attention = Doubled(model.config.d_model, model.config.num_heads)


CHANGES = {
    "subclass": ("transformer-rope-pre", subclass),
    "setting": (
        "transformer-rope-pre",
        lambda m: setattr(m.encoder[0].self_attention, "num_heads", 1),
    ),
    "base": (
        "transformer-rope-pre",
        lambda m: setattr(m.encoder[0].self_attention.positions, "base", 5),
    ),
    "buffer": (
        "transformer-alibi-pre",
        lambda m: m.encoder[0].self_attention.positions.slopes.mul_(9),
    ),
    "method": ("transformer-rope-pre", lambda m: setattr(m.decoder_norm, "forward", torch.tanh)),
    "removed": ("transformer-sinusoidal-pre", lambda m: setattr(m, "add_positions", None)),
    "added": ("transformer-rope-post", lambda m: setattr(m, "encoder_norm", nn.Tanh())),
    "shared": ("transformer-rope-pre", lambda m: m.encoder.__setitem__(1, m.encoder[0])),
    "hook": ("bahdanau-gru", lambda m: m.score.register_forward_hook(lambda _, __, x: 9 * x)),
    "score": ("luong-dot-global-gru", lambda m: setattr(m, "score", DotScore(scaled=True))),
}


def logits(model):
    return model.eval()(TOKENS, torch.tensor([5]), TOKENS)


@pytest.mark.parametrize("kind", CHANGES)
def test_a_changed_model_asks_for_itself(tmp_path, kind, caplog):
    name, change = CHANGES[kind]
    model, twin = (VARIANTS[name](len(tiny.vocabulary())) for _ in range(2))
    before = logits(model)
    change(model)
    change(twin)
    assert not logits(model).allclose(before)
    Translator(model, tiny.vocabulary()).save(tmp_path)
    with pytest.raises(AttnbookError, match="was changed.*model=instance"):
        attnbook.load(tmp_path)
    assert torch.equal(logits(attnbook.load(tmp_path, model=twin).model), logits(model))
    assert not caplog.text


def test_what_changes_no_output_does_not_count(tmp_path):
    model = VARIANTS["transformer-alibi-pre"](len(tiny.vocabulary()), dropout=0.1)
    model.title, model.dropout = "mine", nn.Identity()
    model.encoder[0].self_residual.dropout.p = 0.5
    model.encoder.requires_grad_(False)
    model.decoder[0].register_forward_hook(lambda *_: None)
    Translator(model.double(), tiny.vocabulary()).save(tmp_path)
    torch.testing.assert_close(logits(attnbook.load(tmp_path).model), logits(model).float())


def test_a_run_with_a_changed_part_is_neither_resumed_nor_opened_without_it(tmp_path, caplog):
    def run(model):
        recipe = Recipe(steps=2, batch_size=2)
        train(model, tiny.corpus(), tiny.vocabulary(), recipe, out=tmp_path, resume=True)

    model = tiny.transformer()
    subclass(model)
    run(model)
    with pytest.raises(AttnbookError, match="decoder.0.cross_attention is a Doubled"):
        attnbook.load(tmp_path)
    with pytest.raises(AttnbookError, match="cannot resume.*Doubled"):
        run(tiny.transformer())
    attnbook.load(tmp_path, model=tiny.transformer())
    assert "not the one saved" in caplog.text

    record = json.loads((tmp_path / "run.json").read_text(encoding="utf-8"))
    del record["model"]["changed"]  # as format 1 first wrote it
    (tmp_path / "run.json").write_text(json.dumps(record), encoding="utf-8")
    run(model)


def test_weights_that_fit_a_model_of_other_settings_get_a_warning(tmp_path, caplog):
    Translator(tiny.transformer(), tiny.vocabulary()).save(tmp_path)
    attnbook.load(tmp_path, model=tiny.transformer(dropout=0.0))
    assert not caplog.text
    attnbook.load(tmp_path, model=tiny.transformer(num_heads=4))
    assert "num_heads: 2" in caplog.text
