import copy

import pytest
import torch
from torch.testing import assert_close

from attnbook import AttnbookError
from attnbook.models import LanguageModel, LanguageModelConfig, sizes

SIZES = {"vocab_size": 11, "d_model": 24, "num_heads": 6, "num_layers": 3, "d_ff": 7}
VARIANTS = [{}, {"num_kv_heads": 2}, {"num_kv_heads": 1, "qk_norm": False, "tie_embeddings": True}]


def random_model(**settings):
    torch.manual_seed(0)
    model = LanguageModel(LanguageModelConfig(**SIZES, max_seq_length=9, **settings))
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    return model.eval()


def by_loops(model, tokens):
    """The equations, a position and a head at a time."""

    def norm(x, layer):
        return x / (x.square().mean() + 1e-5).sqrt() * layer.weight

    def turned(x, position):
        angles = position * 10_000 ** (-torch.arange(0, 4, 2) / 4)
        pairs = torch.view_as_complex(x.view(2, 2)) * torch.polar(torch.ones(2), angles)
        return torch.view_as_real(pairs).flatten()

    stream = [model.embedding.weight[token] * 24**0.5 for token in tokens]
    for block in model.blocks:
        layer, normed = block.attention, [norm(x, block.attention_norm) for x in stream]
        for i in range(len(tokens)):
            found = []
            for head in range(6):
                query = turned(norm(layer.query(normed[i]).view(6, 4)[head], layer.query_norm), i)
                keys = [layer.key(x).view(2, 4)[head // 3] for x in normed[: i + 1]]
                keys = [turned(norm(key, layer.key_norm), j) for j, key in enumerate(keys)]
                values = [layer.value(x).view(2, 4)[head // 3] for x in normed[: i + 1]]
                found.append((torch.stack(keys) @ query / 2).softmax(0) @ torch.stack(values))
            x = stream[i] + layer.output(torch.cat(found))
            inner, hidden = block.feed_forward, norm(x, block.feed_forward_norm)
            gate = inner.gate(hidden)
            stream[i] = x + inner.down(gate * gate.sigmoid() * inner.up(hidden))
    return torch.stack([model.output(norm(x, model.norm)) for x in stream])


def test_it_follows_the_equations():
    model, tokens = random_model(num_kv_heads=2), torch.tensor([3, 1, 4, 1, 5])
    assert_close(model(tokens[None])[0], by_loops(model, tokens), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("settings", VARIANTS)
def test_the_cache_changes_nothing_and_is_not_changed(settings):
    model, tokens = random_model(**settings), torch.randint(11, (5, 9))
    with torch.no_grad():
        first, cache, _ = model.advance(tokens[:, :4])
        before = copy.deepcopy(cache)
        second, longer, _ = model.advance(tokens[:, 4:5], state=cache)
        third, _, _ = model.advance(tokens[:, 5:], state=longer)
        in_parts = model.project(torch.cat([first, second, third], 1))
        assert_close(in_parts, model(tokens), atol=1e-4, rtol=1e-4)
    assert_close(cache, before)
    assert cache[0].keys.shape == (5, settings.get("num_kv_heads", 6), 4, 4)


@pytest.mark.parametrize("settings", VARIANTS)
def test_asking_for_the_weights_changes_nothing(settings):
    model, tokens = random_model(**settings), torch.randint(11, (5, 7))
    features, _, weights = model.advance(tokens, need_weights=True)
    assert_close(features, model.advance(tokens)[0], atol=1e-4, rtol=1e-4)
    assert weights.shape == (5, 3, 6, 7, 7)
    assert not weights.triu(1).any()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.filterwarnings("error")
def test_mixed_precision_is_close(dtype):
    model, tokens = random_model(num_kv_heads=2), torch.randint(11, (5, 7))
    with torch.autocast("cpu", dtype):
        mixed = model(tokens)
    assert (mixed - model(tokens)).abs().mean() < 0.05


@pytest.mark.parametrize("settings", VARIANTS)
def test_the_estimate_counts_every_matrix(settings):
    model = random_model(**settings)
    assert sizes.estimate(model.config) == sum(w.numel() for w in model.parameters() if w.ndim == 2)


def test_it_refuses_to_read_past_its_context():
    model = random_model()
    _, cache, _ = model.advance(torch.zeros(1, 9, dtype=torch.int64))
    with pytest.raises(AttnbookError, match="10 tokens are past the context of 9"):
        model.advance(torch.zeros(1, 1, dtype=torch.int64), state=cache)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_kv_heads": 4}, "4 key-value heads do not divide 6"),
        ({"d_model": 18}, "heads of even size"),
        ({"d_model": 120_000}, "d_model 120,000 makes a model"),
        ({"num_layers": 5000}, "num_layers 5,000 is over the limit"),
    ],
)
def test_bad_sizes_are_named(settings, message):
    with pytest.raises(AttnbookError, match=message):
        LanguageModelConfig(**SIZES | settings)
