"""Lab 13: a whole language model in the style of Llama, its loss, its sampler and its cache."""

import math
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from attnbook.course.checking import oracles
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.portability import check_device
from attnbook.course.checking.shortcuts import RMS_NORM
from attnbook.course.checking.trial import (
    Trial,
    check_trainable,
    check_untouched,
    close,
    compare,
    expect_shape,
    insist,
    traced,
    unpack,
    verify,
    verify_plain,
)

STREAM = "batch steps width"
SIZES = SimpleNamespace(vocab=11, width=24, layers=2, heads=6, groups=2, hidden=7, rope_base=50.0)
HEAD, STEPS, CACHED = 4, 5, 3
NO_GRADIENT = "the result has lost its gradient. Do not use `.item()`, `.detach()` or `.data`."


def normed(norm: Any, x: Tensor, epsilon: float = 1e-5) -> Tensor:
    size = torch.linalg.vector_norm(x.double(), dim=-1, keepdim=True)
    return norm.weight * x / (size**2 / x.shape[-1] + epsilon).sqrt()


def projected(layer: Any, x: Tensor) -> Tensor:
    return x.double() @ layer.weight.double().T


def gated(mlp: Any, x: Tensor, swap: bool = False, ramp: Any = lambda a: a * a.sigmoid()) -> Tensor:
    gate, up = (projected(layer, x) for layer in (mlp.gate_proj, mlp.up_proj))
    return projected(mlp.down_proj, ramp(up) * gate if swap else ramp(gate) * up)


def turned(x: Tensor, start: int, base: float, halves: bool = True, way: int = 1) -> Tensor:
    result, size = x.double().clone(), x.shape[-1]
    for step in range(x.shape[-2]):
        for m in range(size // 2):
            pair = [m, m + size // 2] if halves else [2 * m, 2 * m + 1]
            angle = way * (start + step) * base ** (-2 * m / size)
            cos, sin = math.cos(angle), math.sin(angle)
            turn = torch.tensor([[cos, sin], [-sin, cos]]).double()
            result[..., step, pair] = x[..., step, pair].double() @ turn
    return result


def attended(layer: Any, x: Tensor, fault: str = "") -> tuple[Tensor, Tensor, Tensor]:
    """The output, keys and values of one pass over a whole text, a head at a time."""
    queries, keys, values = (
        torch.stack(projected(part, x).split(HEAD, -1), 1)
        for part in (layer.q_proj, layer.k_proj, layer.v_proj)
    )
    if fault != "no rope":
        queries, keys = (turned(y, 0, SIZES.rope_base) for y in (queries, keys))
    ahead, contexts = oracles.earlier(x.shape[1], x.shape[1]) < 0, []
    for head in range(SIZES.heads):
        group = head % SIZES.groups if fault == "groups" else head * SIZES.groups // SIZES.heads
        scores = queries[:, head] @ keys[:, group].mT / (1 if fault == "scale" else HEAD**0.5)
        scores = scores if fault == "mask" else scores.masked_fill(ahead, -math.inf)
        contexts.append(scores.softmax(-1) @ values[:, group])
    return projected(layer.o_proj, torch.cat(contexts, -1)), keys, values


def through(block: Any, x: Tensor, fault: str = "") -> Tensor:
    inputs = normed(block.input_layernorm, x)
    middle = (inputs if fault == "normed stream" else x) + attended(block.self_attn, inputs)[0]
    second = block.input_layernorm if fault == "one norm" else block.post_attention_layernorm
    return middle + gated(block.mlp, normed(second, x if fault == "side by side" else middle))


def check_rms_norm(RMSNorm: Any, trial: Trial) -> None:
    batch, steps, width = trial.sizes(3)
    norm, x = trial.randomise(RMSNorm(width)), traced(batch, steps, width) + 1
    mistakes = {
        "do not subtract the mean: that is layer normalisation.": normed(
            norm, x - x.mean(-1, keepdim=True)
        ),
        "multiply by the gain, `self.weight`.": normed(norm, x) / norm.weight,
        "take the mean of the squares, and not their sum.": normed(norm, x) / math.sqrt(width),
    }
    actual = trial.call(norm, x=x)
    general = "divide by the square root of the mean square, over the last axis."
    verify("result", STREAM, actual, normed(norm, x), general, mistakes)
    insist(actual.requires_grad, NO_GRADIENT)
    tiny = x / 1000
    compare(
        "result",
        norm(tiny),
        normed(norm, tiny),
        "add 1e-5, which is 0.00001, inside the square root.",
    )
    check_untouched(norm, x=x)


def check_swiglu(SwiGLU: Any, trial: Trial) -> None:
    batch, steps, width, hidden = trial.sizes(4)
    mlp, x = trial.randomise(SwiGLU(width, hidden)), torch.randn(batch, steps, width)
    mistakes = {
        "SiLU goes on `gate_proj`, and not on `up_proj`.": gated(mlp, x, swap=True),
        "the gate must go through SiLU, and not a sigmoid.": gated(mlp, x, ramp=torch.sigmoid),
        "the gate must go through SiLU, and not a ReLU.": gated(mlp, x, ramp=torch.relu),
    }
    general = "it is down(silu(gate(x)) * up(x))."
    verify("result", STREAM, trial.call(mlp, x=x), gated(mlp, x), general, mistakes)


def check_rotate(rotate: Any, trial: Trial) -> None:
    heads, steps = trial.sizes(2)
    x = torch.randn(2, heads, steps, 6)
    for start, base in ((0, 10_000.0), (7, 50.0)):
        mistakes = {
            "you pair neighbours. Pair the two halves.": turned(x, start, base, halves=False),
            "the pairs turn the wrong way: check the signs.": turned(x, start, base, way=-1),
            "the first position is `start`, and not 0.": turned(x, 0, base),
            "use the `base` that you are given.": turned(x, start, 10_000),
        }
        actual = trial.call(rotate, x=x, start=start, base=base)
        general = (
            "pair m turns through position × base^(−2m/d), where d is the head's size. Both new "
            "halves are made from the old `a` and `b`."
        )
        verify(
            "result", "batch heads steps head", actual, turned(x, start, base), general, mistakes
        )
    check_untouched(rotate, x=x, start=start, base=base)
    check_device(rotate, x=x, start=start, base=base)


def check_attention(Attention: Any, trial: Trial) -> None:
    layer, x = trial.randomise(Attention(SIZES)), torch.randn(3, STEPS, SIZES.width) / 2
    expected, *whole_cache = attended(layer, x)
    mistakes = {
        "a query reads later tokens. It needs the causal mask.": attended(layer, x, "mask")[0],
        "turn the queries and the keys with `rotate`.": attended(layer, x, "no rope")[0],
        "the scores must be divided by √head_size.": attended(layer, x, "scale")[0],
        "neighbouring heads share a group: use `repeat_interleave`, and not `repeat`.": attended(
            layer, x, "groups"
        )[0],
    }
    output, cache = unpack(trial.call(layer, x=x, past=None), "output", "(keys, values)")
    general = (
        "follow the five steps. Is the mask of `dtype=torch.bool`? Do you transpose the heads back "
        "before you join them? RoPE takes `self.sizes.rope_base`, and leaves the values alone."
    )
    verify("output", STREAM, output, expected, general, mistakes)
    insist(output.requires_grad, NO_GRADIENT)

    def check_cache(cache: Any, general: str) -> None:
        names = ("keys", "values")
        for name, actual, right in zip(names, unpack(cache, *names), whole_cache, strict=True):
            verify(name, "batch groups tokens head", actual, right, general)

    check_cache(cache, "the cache holds the keys after RoPE, and the values as they are.")
    for cached in (STEPS - 1, CACHED):  # one new token, and then several
        past = tuple(y[:, :, :cached].detach().float() for y in whole_cache)
        output, cache = trial.call(layer, x=x[:, cached:], past=past)
        check_cache(cache, "the old keys come first, unchanged. The new ones turn from there on.")
        general = (
            "with a cache, the output differs from that of one whole pass. The queries' positions, "
            "and the mask, must start after the cached tokens."
        )
        verify("output", STREAM, output, expected[:, cached:], general)
    check_device(layer, x=x[:, cached:], past=past)


def check_block(Block: Any, trial: Trial) -> None:
    block, x = trial.randomise(Block(SIZES)), torch.randn(3, STEPS, SIZES.width)
    faults = {
        "normed stream": "add to the stream itself. Only the branch's input is normalised.",
        "one norm": "the second branch has a norm of its own, `post_attention_layernorm`.",
        "side by side": "the second branch must read the stream after the first has added to it.",
    }
    mistakes = {words: through(block, x, fault) for fault, words in faults.items()}
    output, _ = unpack(trial.call(block, x=x, past=None), "output", "(keys, values)")
    general = "each branch is x = x + work(norm(x))."
    verify("output", STREAM, output, through(block, x), general, mistakes)
    later, _ = block(x[:, CACHED:].clone(), block(x[:, :CACHED].clone(), None)[1])
    general = "give `past` to the attention, and return the cache that it gives back."
    verify("output", STREAM, later, output[:, CACHED:], general)
    check_untouched(block, x=x, past=None)
    check_trainable(output, *block.parameters())


def check_model(LanguageModel: Any, trial: Trial) -> None:
    model, tokens = trial.randomise(LanguageModel(SIZES)), torch.randint(SIZES.vocab, (3, STEPS))
    x = model.embed_tokens.weight[tokens]
    for block in model.layers:
        x = through(block, x)
    expected = projected(model.embed_tokens, normed(model.norm, x))
    mistakes = {
        "apply the last norm, `self.norm`.": projected(model.embed_tokens, x),
        "return the logits, and not their softmax.": expected.softmax(-1),
    }
    logits, _ = unpack(trial.call(model, tokens=tokens), "logits", "cache")
    general = "embed, run each block in order, normalise, and multiply by the embeddings."
    verify("logits", "batch steps vocab", logits, expected, general, mistakes)

    table = model.embed_tokens.weight
    insist(logits.requires_grad, NO_GRADIENT)
    gradients = (torch.autograd.grad(y.sum(), table)[0] for y in (logits, expected))
    insist(close(next(gradients), next(gradients), tolerance=0.01), NO_GRADIENT)

    _, cache = model(tokens[:, :CACHED])
    insist(
        isinstance(cache, list | tuple) and len(cache) == SIZES.layers,
        "the cache must be a list, with one entry for each block.",
    )
    for general in (
        "with a cache, the logits differ from those of one pass. Give each block its own entry.",
        "you change the list that you were given, so it cannot be used again. Make a new one.",
    ):
        later, _ = model(tokens[:, CACHED:], cache)
        verify("logits", "batch steps vocab", later, expected[:, CACHED:], general)


class Bigrams(nn.Module):
    """A stand-in whose logits depend on the token and its position. It notes what it reads."""

    def __init__(self) -> None:
        super().__init__()
        self.embed_tokens = nn.Embedding(SIZES.vocab, SIZES.vocab)
        self.places = nn.Buffer(2 * torch.randn(20, SIZES.vocab))
        self.calls: list[int] = []

    def forward(self, tokens: Tensor, cache: Any = None) -> tuple[Tensor, Any]:
        insist(tokens.ndim == 2, "the model takes tokens of shape [batch, steps].")
        start, steps = cache[0] if cache else 0, tokens.shape[1]
        insist(not start or steps == 1, "the cache holds the earlier tokens. Feed only the newest.")
        insist(
            tokens.device == self.embed_tokens.weight.device,
            "this would fail on a GPU. Make the tokens on `model.embed_tokens.weight.device`.",
        )
        self.calls.append(steps)
        return self.embed_tokens(tokens) + self.places[start : start + steps], [start + steps]


def check_loss(next_token_loss: Any, trial: Trial) -> None:
    batch, steps = trial.sizes(2)
    model, windows = Bigrams(), torch.randint(SIZES.vocab, (batch, steps + 1))
    surprise = -model(windows[:, :-1])[0].double().log_softmax(-1)
    expected = surprise.gather(2, windows[:, 1:, None]).mean()
    actual = trial.call(next_token_loss, model=model, windows=windows)
    expect_shape("loss", actual)
    mistakes = {
        "each target is the token *after* its input.": surprise.gather(2, windows[:, :-1, None]),
        "take the mean over the tokens, and not the sum.": expected * batch * steps,
    }
    mistakes = {words: wrong.mean()[None] for words, wrong in mistakes.items()}
    general = "predict all but the first token. `F.cross_entropy` takes logits, with no softmax."
    verify("loss", "one", actual[None], expected[None], general, mistakes)
    insist(actual.requires_grad, NO_GRADIENT)


def drawn(
    logits: Tensor, temperature: float, top_k: int, top_p: float, short: bool = False
) -> Tensor:
    """`short` stops before the token that reaches `top_p`."""
    order = sorted(range(len(logits)), key=lambda token: -logits[token])[:top_k]
    shares = oracles.softmax([logits[token] / temperature for token in order])
    result = torch.zeros(len(logits)).double()
    for token, share in zip(order, shares, strict=True):
        if result.sum() + short * share >= top_p:
            break
        result[token] = share
    return result / result.sum()


def check_chances(chances: Any, trial: Trial) -> None:
    logits = torch.tensor([2.0, 1.6, 1.1, 0.7, 0.2, -0.4, -1.0])[torch.randperm(7)]
    cases = ((0.5, 7, 1.0), (1.0, 3, 1.0), (1.0, 50, 0.7), (8.0, 6, 0.78), (1.0, 7, 0.01))
    for temperature, top_k, top_p in cases:
        expected = drawn(logits, temperature, top_k, top_p)
        mistakes = {
            "divide the logits by the temperature.": drawn(logits, 1 / temperature, top_k, top_p),
            "keep the token that reaches `top_p` too.": drawn(
                logits, temperature, top_k, top_p, short=True
            ),
            "put each chance back in its token's place.": expected.sort(descending=True).values,
        }
        inputs = {"logits": logits, "temperature": temperature, "top_k": top_k, "top_p": top_p}
        actual = trial.call(chances, **inputs)
        expect_shape("chances", actual, vocab=7)
        insist(
            close(actual, expected) or not close(actual / actual.sum(), expected),
            "the right tokens are kept, but their chances must sum to one.",
        )
        general = (
            f"follow the four steps in order. This case has {temperature=}, {top_k=}, {top_p=}."
        )
        verify("chances", "vocab", actual, expected, general, mistakes)
    compare(
        "chances",
        (chances(torch.zeros(4), 1.0, 4, 0.5) > 0).sum()[None],
        torch.tensor([2]),
        "of four equal tokens, two reach a `top_p` of 0.5. Keep no more.",
    )
    for many in torch.randn(30, 20):
        insist(
            close(chances(many.clone(), 1.0, 20, 1.0), many.softmax(0)),
            "with a `top_p` of 1, rounding can leave the sum just under 1. Then keep them all.",
        )
    check_untouched(chances, **inputs | {"temperature": 2.0})
    check_device(chances, **inputs)


def check_generate(generate: Any, trial: Trial) -> None:
    length, count = trial.random.randint(2, 5), trial.random.randint(6, 9)
    model, prompt = Bigrams(), torch.randint(SIZES.vocab, (length,)).tolist()

    def choose(logits: Tensor) -> int:
        expect_shape("the argument of choose", logits, vocab=SIZES.vocab)
        return int(logits.argmin())  # so that `argmax` is no stand-in for it

    text = list(prompt)
    for _ in range(count):
        text.append(choose(model(torch.tensor([text]))[0][0, -1]))
    model.calls, given = [], list(prompt)
    verify_plain(
        generate(model, given, count, choose),
        text[length:],
        "pass each new token back with the latest cache, and choose from the last position.",
        {"return only the new tokens, without the prompt.": text},
    )
    insist(given == prompt, "you add to the caller's `prompt`. Keep a list of your own.")
    insist(
        model.calls[0] == length and set(model.calls[1:]) == {1},
        f"the tokens are right, but your calls read {model.calls} tokens. Read the whole prompt in "
        "one call, and then one token at a time, with the cache.",
    )
    # The meta device stands for a GPU. Its errors come from reading a value, which a GPU allows.
    with suppress(RuntimeError):
        generate(Bigrams().to("meta"), list(prompt), 3, lambda logits: 0)


EXERCISES = one_lab(
    Exercise("rms-norm", "RMSNorm", check_rms_norm, forbids=(RMS_NORM,)),
    Exercise("swiglu", "SwiGLU", check_swiglu, counterparts=("SwiGLU",)),
    Exercise("rope", "rotate", check_rotate),
    Exercise("attention", "Attention", check_attention, ("rope",), (), ("CausalAttention",)),
    Exercise("block", "Block", check_block, ("rms-norm", "swiglu", "rope", "attention")),
    Exercise(
        "model",
        "LanguageModel",
        check_model,
        ("rms-norm", "swiglu", "rope", "attention", "block"),
        counterparts=("LanguageModel",),
    ),
    Exercise("loss", "next_token_loss", check_loss),
    Exercise("chances", "chances", check_chances, counterparts=("Sampler",)),
    Exercise("generate", "generate", check_generate),
)
