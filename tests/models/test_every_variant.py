"""What must hold for every model, whatever its cell, score, window, norm or positions."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from variants import VARIANTS

from attnbook import AttnbookError
from attnbook.models.interface import select_rows

VOCAB = 11
# Seven target steps take local-m's window wholly past the end of the shorter sources.
LENGTHS = torch.tensor([5, 1, 3])
SOURCE = torch.tensor([[4, 9, 6, 7, 3], [3, 0, 0, 0, 0], [8, 5, 3, 0, 0]])
TARGET = torch.tensor([[2, 5, 7, 9, 4, 6, 8], [2, 10, 4, 4, 8, 5, 7], [2, 6, 9, 5, 10, 7, 4]])


@pytest.fixture(params=VARIANTS)
def name(request):
    torch.manual_seed(0)
    return request.param


@pytest.fixture
def model(name):
    return VARIANTS[name](VOCAB)


def run(model, source=SOURCE, lengths=LENGTHS, target=TARGET):
    """The logits, the first and last states, and the weights."""
    memory, first = model.encode(source, lengths)
    features, last, weights = model.advance(target, memory, first, need_weights=True)
    return model.project(features), first, last, weights


@pytest.mark.parametrize("seed", range(2))
def test_a_padded_batch_equals_each_sentence_alone(model, seed):
    torch.manual_seed(seed)
    batch, width, steps = torch.randint(2, 7, (3,)).tolist()
    lengths = torch.randint(1, width + 1, (batch,))
    source = torch.randint(VOCAB, (batch, width + 3))  # so the padding holds arbitrary tokens
    target = torch.randint(VOCAB, (batch, steps))
    together = run(model, source, lengths, target)
    for row, length in enumerate(lengths.tolist()):
        *alone, weights = run(model, source[[row], :length], lengths[[row]], target[[row]])
        weights = None if weights is None else F.pad(weights, (0, width + 3 - length))
        assert_close(select_rows(together, torch.tensor([row])), (*alone, weights))


@pytest.mark.parametrize("chunks", [[3, 1, 3], [1] * 7], ids=["3+1+3", "singly"])
def test_feeding_in_parts_equals_one_pass(model, chunks):
    logits, _, last, weights = run(model)
    memory, state = model.encode(SOURCE, LENGTHS)
    start = 0
    for tokens in TARGET.split(chunks, dim=1):
        features, state, part = model.advance(tokens, memory, state, need_weights=True)
        steps = slice(start, start := start + tokens.shape[1])
        assert_close(model.project(features), logits[:, steps])
        assert_close(part, None if weights is None else weights[..., steps, :])
    assert_close(state, last)


@torch.no_grad()
def test_advancing_changes_neither_its_memory_nor_its_state(model):
    memory, state = model.encode(SOURCE, LENGTHS)
    _, state, _ = model.advance(TARGET[:, :3], memory, state)
    before = copy.deepcopy((memory, state))
    model.advance(TARGET[:, 3:], memory, state)
    assert_close((memory, state), before, atol=0, rtol=0)


def test_rows_can_be_reordered_and_repeated_midway(model):
    rows = torch.tensor([2, 0, 0, 1, 2])
    memory, state = model.encode(SOURCE, LENGTHS)
    _, state, _ = model.advance(TARGET[:, :3], memory, state)
    features, _, _ = model.advance(TARGET[rows, 3:], *select_rows((memory, state), rows))
    assert_close(model.project(features), model(SOURCE, LENGTHS, TARGET)[rows, 3:])


@pytest.mark.parametrize("training", [True, False])
def test_the_future_does_not_leak(name, training):
    model = VARIANTS[name](VOCAB, dropout=0.1).train(training)
    logits = []
    for target in (TARGET, TARGET.index_fill(1, torch.tensor([4]), 1)):
        torch.manual_seed(1)
        logits.append(model(SOURCE, LENGTHS, target))
    assert_close(logits[0][:, :4], logits[1][:, :4], atol=0, rtol=0)
    assert not torch.allclose(logits[0][:, 4], logits[1][:, 4], atol=1e-4)


def test_every_source_word_matters(model):
    logits = model(SOURCE, LENGTHS, TARGET)[0]
    for position in torch.arange(5)[:, None]:
        changed = model(SOURCE.index_fill(1, position, 1), LENGTHS, TARGET)[0]
        assert not torch.allclose(changed, logits, atol=1e-5)


def test_dropout_acts_in_training_alone(name):
    model, plain = VARIANTS[name](VOCAB, dropout=0.5), VARIANTS[name](VOCAB)
    plain.load_state_dict(model.state_dict())
    inputs = SOURCE, LENGTHS, TARGET
    assert not torch.equal(model(*inputs), model(*inputs))
    assert torch.equal(model.eval()(*inputs), plain(*inputs))


def test_every_parameter_gets_a_gradient(model):
    F.cross_entropy(model(SOURCE, LENGTHS, TARGET).mT, TARGET.roll(-1, 1)).backward()
    for parameter_name, parameter in model.named_parameters():
        assert parameter.grad is not None, parameter_name
        assert 1e-6 < parameter.grad.abs().max() < 1e3, parameter_name


def test_weights_come_on_request_and_change_nothing(name, model):
    logits, _, _, weights = run(model)
    features, _, unasked = model.advance(TARGET, *model.encode(SOURCE, LENGTHS))
    assert unasked is None
    assert_close(model.project(features), logits)
    if name.startswith("seq2seq"):
        assert weights is None
        return
    assert weights.shape == ((3, 2, 3, 7, 5) if name.startswith("transformer") else (3, 7, 5))
    assert weights.min() >= 0 and not weights[2, ..., 3:].any()
    totals = weights.sum(-1)
    if "local-p" in name:
        assert totals.min() > 0 and totals.max() < 1  # damped, and not renormalised
    elif "local-m" in name:
        assert_close(totals, (torch.arange(7) - 2 < LENGTHS[:, None]).float())
    else:
        assert_close(totals, torch.ones_like(totals))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_close_and_has_finite_gradients(model, dtype):
    expected = model(SOURCE, LENGTHS, TARGET)
    logits = model.to(dtype)(SOURCE, LENGTHS, TARGET)
    logits.float().logsumexp(-1).mean().backward()
    assert logits.dtype == dtype
    assert (logits - expected).abs().mean() < 10 * torch.finfo(dtype).eps
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@torch.no_grad()
def test_a_long_source_works_or_names_the_limit(name, model):
    def logits(length):
        return model(torch.randint(VOCAB, (1, length)), torch.tensor([length]), TARGET[:1])

    assert (model.max_length is not None) == ("learned" in name or "location" in name)
    assert logits(model.max_length or 140).isfinite().all()
    if model.max_length:
        with pytest.raises(AttnbookError, match="100 positions; got 101"):
            logits(101)


def test_the_output_layer_is_the_embedding_unless_untied(name, model):
    model.project(torch.ones(model.embedding.table.embedding_dim)).sum().backward()
    assert (model.embedding.table.weight.grad is None) == ("untied" in name)
