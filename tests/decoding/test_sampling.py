import itertools

import pytest
import torch
from torch.testing import assert_close

from attnbook import AttnbookError
from attnbook.decoding.sampling import Sampler, sample
from attnbook.models import LanguageModel, LanguageModelConfig


@pytest.mark.parametrize("temperature", [0.3, 1.0, 2.0])
@pytest.mark.parametrize("top_k", [1, 7, 500])
@pytest.mark.parametrize("top_p", [0.01, 0.6, 1.0])
def test_the_probabilities_are_those_of_transformers(temperature, top_k, top_p):
    from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

    logits = 2 * torch.randn(30, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    theirs = logits[None]
    steps = TemperatureLogitsWarper(temperature), TopKLogitsWarper(top_k), TopPLogitsWarper(top_p)
    for step in steps:
        theirs = step(None, theirs)
    sampler = Sampler(temperature=temperature, top_k=top_k, top_p=top_p)
    assert_close(sampler.probabilities(logits), theirs[0].softmax(0))


def test_draws_follow_the_probabilities():
    logits, random = torch.tensor([0.1, 0.6, 0.3]).log(), torch.Generator().manual_seed(0)
    draws = torch.tensor([Sampler(top_k=2).choose(logits, random) for _ in range(2000)])
    assert (draws != 0).all()
    assert (draws == 1).float().mean() == pytest.approx(2 / 3, abs=0.04)


@pytest.mark.parametrize("temperature", [0, 1e-320])
def test_a_cold_sampler_is_greedy(temperature):
    chances = Sampler(temperature=temperature).probabilities(torch.tensor([1.0, 3.0, 2.0]))
    assert chances.tolist() == [0, 1, 0]


@pytest.mark.parametrize("context", [1, 5, 6])
def test_past_the_context_it_reads_the_later_half_again(context):
    torch.manual_seed(0)
    model = LanguageModel(LanguageModelConfig(vocab_size=50, d_model=16, max_seq_length=context))
    for weight in model.parameters():
        torch.nn.init.normal_(weight)
    seen, expected = [7], []
    for _ in range(20):
        expected.append(int(model(torch.tensor([seen]))[0, -1].argmax()))
        seen = [*seen, expected[-1]]
        seen = seen if len(seen) <= context else seen[-((context + 1) // 2) :]
    tokens = sample(model, [7], Sampler(temperature=0))
    assert list(itertools.islice(tokens, 20)) == expected
    assert model.training and torch.is_grad_enabled()


@pytest.mark.parametrize(
    "settings",
    [{"temperature": -1}, {"temperature": float("nan")}, {"top_k": 0}, {"top_p": 0}, {"top_p": 2}],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(AttnbookError, match=next(iter(settings))):
        Sampler(**settings)
