"""Lab 9: T5, and the names in its checkpoint. Attribute names here come from the stubs."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from attnbook.course.checking import oracles, shortcuts
from attnbook.course.checking.exercise import Exercise, one_lab
from attnbook.course.checking.masks import CAUSAL_MISTAKES, causal_mask, check_not_inverted
from attnbook.course.checking.model_checks import check_gradients, check_model, unused_part
from attnbook.course.checking.portability import check_device, check_portable
from attnbook.course.checking.returns import unpack_like
from attnbook.course.checking.starts import built
from attnbook.course.checking.trial import (
    Crash,
    Mistake,
    Trial,
    check_untouched,
    close,
    compare,
    describe,
    expect_shape,
    insist,
    tensors_in,
    traced,
    unpack,
    verify,
)
from attnbook.course.exercises.lab06 import NOT_WHOLE, bucket
from attnbook.course.exercises.lab07 import (
    BLOCK_MISTAKES,
    STREAM,
    check_interface,
    fed,
    verify_against,
)
from attnbook.course.exercises.lab08 import NO_CACHE
from attnbook.course.t5_names import UNUSED, Sizes, random_checkpoint
from attnbook.errors import AttnbookError
from attnbook.models.interface import select_rows

HEADS = "batch heads length head"
SUBLAYERS = ("attention", "cross", "feed")
BACKWARDS = "an offset is the key's position minus the query's, so the past is negative."
# The heads together are wider than the stream.
SIZES = Sizes(vocab=17, width=8, heads=2, head=6, hidden=13, layers=2, buckets=8, max_distance=11)


@contextmanager
def on_misfit(advice: str) -> Iterator[None]:
    """A wrong shape raises inside attention, far from the line that made it."""
    try:
        yield
    except (RuntimeError, AttnbookError) as error:
        signs = ("size of tensor", "Expected size", "lacks an axis")
        if not any(words in str(error) for words in signs):
            raise
        raise Crash(f"two shapes do not fit. {advice}", error) from error


def normed(norm: Any, x: Tensor) -> Tensor:
    return F.rms_norm(x.double(), x.shape[-1:], norm.gain.double(), eps=1e-6)


def check_rms_norm(norm_class: Any, trial: Trial) -> None:
    shape = trial.sizes(3)
    norm = trial.randomise(built(norm_class, shape[-1]))
    # The first inputs are too large for ε to matter, and the last so small that it does.
    for x in (9 * traced(*shape) + 4, 0.001 * traced(*shape)):
        square = x.square().mean(-1, keepdim=True)
        unscaled = {
            "you subtract the mean, as layer norm does. T5 does not.": F.layer_norm(x, shape[-1:]),
            "that is the standard deviation. Take the squares about 0, not about the mean.": x
            / x.std(-1, keepdim=True, correction=0),
            "you sum the squares. Take their mean.": x / x.norm(dim=-1, keepdim=True),
            "you divide by the mean square; divide by its square root.": x / (square + 1e-6),
            "ε belongs inside the square root.": x / (square.sqrt() + 1e-6),
            "ε is missing.": x / square.sqrt(),
            "T5's ε is 10⁻⁶, and yours is 10⁻⁵.": x / (square + 1e-5).sqrt(),
        }
        mistakes = {words: norm.gain * result for words, result in unscaled.items()}
        mistakes["the gain is not used."] = x / (square + 1e-6).sqrt()
        actual, expected = trial.call(norm, x=x), normed(norm, x)
        general = "divide each token by the root mean square of its own components."
        verify("result", STREAM, actual, expected, general, mistakes)
    check_gradients(norm, actual, expected, x=x)
    check_untouched(norm, x=x)
    check_device(norm, x=x)

    large = (1000 * torch.randn(shape)).half()
    for gain_type in (torch.float32, torch.float16):
        actual = norm.to(gain_type)(large.clone())
        advice = "convert the result back to the type of `x`, after you apply the gain."
        insist(actual.dtype == torch.float16, advice)
    overflow = "the square of a number above 256 overflows float16. Square it in float32."
    compare("result", actual, normed(norm, large), overflow, tolerance=0.02)


def offset_bucket(offset: int, causal: bool, count: int, limit: int, mistake: str = "") -> int:
    offset = -offset if mistake == "backwards" else offset
    causal = causal != (mistake == "other stack")
    halved = {"never halved": False, "always halved": True}.get(mistake, not causal)
    each, limit = count // 2 if halved else count, 128 if mistake == "fixed limit" else limit
    distance = max(-offset, 0) if causal and mistake != "future counts" else abs(offset)
    ahead = not causal and (offset > 0 or (offset == 0 and mistake == "zero is ahead"))
    # The 1e-9 keeps a distance that lies exactly on an edge from falling below it.
    nudge = 0.5 if mistake == "nearest" else 1e-9
    within = bucket(distance, each, limit, lambda x: math.floor(x + nudge))
    within = within if mistake == "no last bucket" else min(within, each - 1)
    ahead = ahead and not (mistake == "only far ahead" and distance < each // 2)
    return within + (each if ahead and mistake != "one half" else 0)


def bucket_table(offsets: Tensor, causal: bool, count: int, limit: int, mistake: str) -> Tensor:
    flat = [offset_bucket(o, causal, count, limit, mistake) for o in offsets.flatten().tolist()]
    return torch.tensor(flat).view(offsets.shape)


BUCKET_MISTAKES = {
    "backwards": f"the two directions are swapped: {BACKWARDS}",
    "other stack": "the two cases are swapped: `causal` is true in a decoder.",
    "never halved": "in an encoder, each direction has only `num_buckets // 2` buckets.",
    "always halved": "only an encoder halves its buckets. A decoder has them all for the past.",
    "nearest": "you round to the nearest bucket. Round down.",
    "fixed limit": "use the `max_distance` that you are given, not 128.",
    "future counts": "in a decoder, a key that lies ahead has distance 0.",
    "zero is ahead": "offset 0 belongs to the first half.",
    "one half": "keys that lie ahead must get the second half of the buckets.",
    "only far ahead": "near keys that lie ahead need the second half too. Add B last of all.",
    "no last bucket": "far distances run past the last bucket of their direction.",
}


def check_offset_buckets(offset_buckets: Any, trial: Trial) -> None:
    offsets = torch.arange(-150, 150).view(15, 20)
    # With a prime limit, no bucket begins exactly on a whole number. With T5's, three do.
    prime = trial.random.choice((8, 12, 16)), trial.random.choice((23, 29, 37))
    for (count, limit), causal in itertools.product((prime, (32, 128)), (False, True)):
        arguments = {"offsets": offsets, "causal": causal, "count": count, "limit": limit}
        actual = trial.call(offset_buckets, **arguments)
        trial.last_call = f"offsets −150 to 149, causal {causal}, {count} buckets, limit {limit}"
        general = (
            "a distance below E is its own bucket, and the others follow the formula. E is half "
            "of the buckets of one direction."
        )
        oracle = partial(bucket_table, offsets, causal, count, limit)
        if limit == 128 and not causal:
            off_edge = ~torch.isin(offsets.abs(), torch.tensor([16, 32, 64]))
            if close(actual * off_edge, oracle("") * off_edge):
                general = (
                    "distances 16, 32 and 64 lie exactly on the edges of buckets, and a rounding "
                    "error puts yours just below. Add 1e-5 before you round down."
                )
        if isinstance(actual, Tensor) and (actual < 0).any():
            general = (
                "some buckets are negative, and a distance never is. Note that `-x.clamp(...)` "
                "clamps first, and `(-x).clamp(...)` last."
            )
        verify_against("buckets", "queries keys", actual, oracle, general, BUCKET_MISTAKES)
        insist(actual.dtype in (torch.long, torch.int32), NOT_WHOLE)
        check_untouched(offset_buckets, **arguments)
        check_device(offset_buckets, **arguments)


def plain_bias(
    bias: Any, causal: bool, num_queries: int, num_keys: int, mistake: str = ""
) -> Tensor:
    offsets = -oracles.earlier(num_queries, num_keys)
    if mistake == "queries first":
        offsets = offsets + num_keys - num_queries
    rows = bucket_table(offsets, causal, SIZES.buckets, SIZES.max_distance, mistake)
    result = torch.stack([column[rows] for column in bias.table.weight.double().T])
    return result.permute(1, 2, 0).reshape(result.shape) if mistake == "reshape" else result


def check_bias_table(table_class: Any, trial: Trial) -> None:
    fewer, num_keys = sorted(trial.sizes(2))
    mistakes = {
        "backwards": BACKWARDS,
        "queries first": "the queries are the last positions, not the first.",
        "other stack": "pass `self.causal` on to `offset_buckets`.",
        "fixed limit": "pass `self.max_distance` on to `offset_buckets`.",
        "reshape": "`reshape` scatters the heads. Move the axis with `permute`.",
    }
    # In a square table, swapped axes would look like offsets counted backwards.
    trial.last_call = f"num_queries {fewer}, num_keys {num_keys}"
    oblong = table_class(SIZES, False)(fewer, num_keys)
    expect_shape("bias", oblong, heads=SIZES.heads, queries=fewer, keys=num_keys)
    for causal, num_queries in itertools.product((False, True), (num_keys, 1, fewer)):
        bias = trial.randomise(built(table_class, SIZES, causal))
        trial.last_call = f"causal {causal}, num_queries {num_queries}, num_keys {num_keys}"
        actual = bias(num_queries, num_keys)
        oracle = partial(plain_bias, bias, causal, num_queries, num_keys)
        general = "each entry must be the table's number for that head and that offset's bucket."
        expected = verify_against("bias", "heads queries keys", actual, oracle, general, mistakes)
    check_gradients(bias, actual, expected)
    check_device(bias, num_queries=fewer, num_keys=num_keys)


def in_heads(projection: Any, x: Tensor) -> Tensor:
    """From [..., length, width] to [..., heads, length, head]."""
    matrices = projection.weight.double().chunk(SIZES.heads)
    return torch.stack([x.double() @ matrix.T for matrix in matrices], dim=-3)


def attended(
    layer: Any, x: Tensor, source: Tensor, mask: Tensor, bias: Tensor | None, mistake: str = ""
) -> tuple[Tensor, Tensor]:
    """One sentence, a head at a time."""
    projected = in_heads(layer.query, x), in_heads(layer.key, source), in_heads(layer.value, source)
    contexts, weights = [], []
    for head, (queries, keys, values) in enumerate(zip(*projected, strict=True)):
        keys, values = (values, keys) if mistake == "swapped" else (keys, values)
        scores = queries @ keys.T / (math.sqrt(SIZES.head) if mistake == "scaled" else 1)
        if bias is not None and mistake != "no bias":
            scores = scores + bias[head]
        allowed = mask | (mistake == "no mask")
        weights.append(scores.where(allowed, torch.finfo(scores.dtype).min).softmax(-1) * allowed)
        contexts.append(weights[-1] @ values)
    return torch.cat(contexts, dim=1) @ layer.output.weight.double().T, torch.stack(weights)


def stacked(results: Iterable[tuple[Tensor, Any]], part: int) -> Tensor:
    return torch.stack([result[part] for result in results])


def check_keys_values(actual: Any, layer: Any, source: Tensor, diagnosis: str) -> None:
    expected = {"keys": in_heads(layer.key, source), "values": in_heads(layer.value, source)}
    for name, part in zip(expected, unpack_like(actual, **expected), strict=True):
        verify(name, HEADS, part, expected[name], diagnosis)


def check_attention(layer_class: Any, trial: Trial) -> None:
    batch, steps, length = trial.sizes(3)
    layer, mask = (
        trial.randomise(built(layer_class, SIZES)),
        trial.mask(batch, length)[:, None, None, :],
    )
    x, source = (traced(batch, size, SIZES.width) for size in (steps, length))
    keys_values = trial.call(layer.keys_values, source=source)
    general = "project `source` with `self.key` and with `self.value`, and split each into heads."
    check_keys_values(keys_values, layer, source, general)

    def run(bias: Tensor | None, part: int, mistake: str = "") -> Tensor:
        rows = zip(x, source, mask[:, 0], strict=True)
        return stacked((attended(layer, *row, bias, mistake) for row in rows), part)

    mistakes = {
        "scaled": "you divide the scores by √d_k. T5 does not.",
        "swapped": "in the pair `keys_values`, the keys come first.",
        "no bias": "the bias is not added to the scores.",
        "no mask": "the mask is not used, so padding gets weight.",
    }
    biases = traced(SIZES.heads, steps, length)
    for bias in (None, biases):
        arguments = {"x": x, "keys_values": keys_values, "mask": mask, "bias": bias}
        actual, weights = unpack_like(trial.call(layer, **arguments), output=x.shape, weights=None)
        if bias is None:
            check_not_inverted(weights, run(None, 1), lambda: layer(x, keys_values, ~mask, None)[1])
        general = "the weights must be the masked softmax of the dot products plus the bias."
        axes = "batch heads queries keys"
        verify_against("weights", axes, weights, partial(run, bias, 1), general, mistakes)
        general = "put each token's heads end to end, and then apply `self.output`."
        oracle = partial(run, bias, 0)
        expected = verify_against("output", STREAM, actual, oracle, general, mistakes)
    check_untouched(layer, **arguments)
    check_portable(layer, **arguments)
    check_gradients(layer, actual, expected, x=x, source=source, bias=biases)


def plain_block(
    block: Any, x: Tensor, bias: Tensor, mask: Tensor, source: Tensor | None, mistake: str = ""
) -> tuple[Tensor, Any]:
    """One sentence through an encoder block or, given a `source`, a decoder block.

    `mask` is that of the source's padding.
    """
    own_mask, weights = mask, None
    if source is not None:
        own_mask = causal_mask(oracles.earlier(len(x), len(x)), mistake)
    for name in ("attention", "feed") if source is None else SUBLAYERS:
        norm = getattr(block, "attention_norm" if mistake == "one norm" else f"{name}_norm")
        read = x.double() if mistake == "post-norm" else normed(norm, x)
        if name == "attention":
            keys = x if mistake == "raw keys" else read
            update, _ = attended(block.attention, read, keys, own_mask, bias, mistake)
        elif name == "cross" and source is not None:
            update, weights = attended(block.cross_attention, read, source, mask, None)
        else:
            update = fed(block.feed_forward, read)
        kept = {"adds to the copy": read, f"{name} adds to the copy": read, "no residual": 0 * x}
        x = kept.get(mistake, x) + update
        x = normed(norm, x) if mistake == "post-norm" else x
    return x, weights


T5_BLOCK_MISTAKES = BLOCK_MISTAKES | {
    "no bias": "pass the bias on to the self-attention.",
}


def check_encoder_block(block_class: Any, trial: Trial) -> None:
    batch, length = trial.sizes(2)
    block, real = trial.randomise(built(block_class, SIZES)), trial.mask(batch, length)
    x, bias = traced(batch, length, SIZES.width), traced(SIZES.heads, length, length)

    def run(mistake: str) -> Tensor:
        rows = (plain_block(block, x[b], bias, real[b], None, mistake) for b in range(batch))
        return stacked(rows, 0) * real[:, :, None]

    arguments = {"x": x, "mask": real[:, None, None, :], "bias": bias}
    actual = trial.call(block, **arguments)
    expect_shape("x", actual, batch=batch, length=length, width=SIZES.width)
    actual = actual * real[:, :, None]  # what becomes of the padding does not matter
    opposite = arguments | {"mask": ~arguments["mask"]}
    check_not_inverted(actual, run(""), lambda: trial.call(block, **opposite) * real[:, :, None])
    general = "give attention the normalised copy, its keys and values, the mask and the bias."
    expected = verify_against("x", STREAM, actual, run, general, T5_BLOCK_MISTAKES)
    check_untouched(block, **arguments)
    check_gradients(block, actual, expected, x=x, bias=bias)


def first_result(trial: Trial, block: Any, arguments: dict[str, Any]) -> Tensor:
    return trial.call(block, **arguments)[0]


def check_decoder_block(block_class: Any, trial: Trial) -> None:
    batch, length = trial.random.sample((3, 5, 9), 2)
    block, real = trial.randomise(built(block_class, SIZES)), trial.mask(batch, length)
    x, source = (traced(batch, size, SIZES.width) for size in (7, length))
    bias, cache = traced(SIZES.heads, 7, 7), None

    def run(steps: slice, part: int, mistake: str = "") -> Tensor:
        """One full pass over the tokens so far, of which the last few are wanted."""
        seen = slice(steps.stop)
        rows = (
            plain_block(block, x[b, seen], bias[:, seen, seen], real[b], source[b], mistake)
            for b in range(batch)
        )
        return stacked(rows, part)[..., steps, :]

    for start, end in itertools.pairwise((0, 4, 5, 7)):
        new = slice(start, end)
        arguments = {
            "x": x[:, new],
            "cache": cache,
            "source": tuple(block.cross_attention.keys_values(source)),
            "source_mask": real[:, None, None, :],
            "bias": bias[:, new, :end],
        }
        with on_misfit(
            "Self-attention must see the cached keys and values with the new ones, joined on axis "
            "2, under a mask for them all, and only self-attention gets the bias."
        ):
            result = trial.call(block, **arguments)
        actual, cache, weights = unpack_like(
            result,
            x=x[:, new].shape,
            cache=None,
            weights=(batch, SIZES.heads, end - start, length),
        )
        oracle = partial(run, new, 0)
        if start:
            general = "with a cache, the result differs from a full pass. The new tokens come last."
        else:
            opposite = arguments | {"source_mask": ~real[:, None, None, :]}
            check_not_inverted(actual, oracle(), partial(first_result, trial, block, opposite))
            clue = unused_part(block, actual, oracle())
            general = f"check the three sub-layers, and what each is given. {clue}".strip()
        mistakes = T5_BLOCK_MISTAKES | CAUSAL_MISTAKES
        expected = verify_against("x", STREAM, actual, oracle, general, mistakes)
        general = "return the weights of the cross-attention."
        insist(getattr(weights, "shape", (0,))[-1] == length, general)
        verify("weights", "batch heads steps source", weights, run(new, 1), general)
        general = "the new cache must hold the old keys and values, and then the new ones."
        insist(cache is not None, NO_CACHE)
        keys, _ = unpack(cache, "keys", "values")
        insist(not start or getattr(keys, "shape", ())[2:3] != (end - start,), general)
        check_keys_values(cache, block.attention, normed(block.attention_norm, x[:, :end]), general)
    check_untouched(block, **arguments)
    check_gradients(block, actual, expected, x=x, source=source, bias=bias)
    if trial.is_last:
        check_portable(block, **arguments)


def translate(model: Any, source: Tensor, target: Tensor, mistake: str = "") -> tuple[Tensor, Any]:
    table, mask = model.table.weight.double(), torch.ones(len(source), dtype=torch.bool)

    def stack(name: str, tokens: Tensor, annotations: Tensor | None) -> tuple[Tensor, Any]:
        x = table[tokens] * (math.sqrt(SIZES.width) if mistake == "scaled input" else 1)
        owner = "encoder" if mistake == "one table" else name
        bias = plain_bias(getattr(model, f"{owner}_bias"), owner == "decoder", len(x), len(x))
        for block in getattr(model, name):
            x, weights = plain_block(block, x, bias, mask, annotations)
            bias = 0 * bias if mistake in ("first block", f"first {name} block") else bias
        keep = mistake == f"no {name} norm"
        return x if keep else normed(getattr(model, f"{name}_norm"), x), weights

    features, weights = stack("decoder", target, stack("encoder", source, None)[0])
    power = {"no factor": 0, "inverse factor": 0.5}.get(mistake, -0.5)
    size = SIZES.head if mistake == "head factor" else SIZES.width
    return features @ table.T * size**power, weights.mean(0)


FIRST_BLOCK = "only the first block gets the bias. Every block of a stack gets the same one."
MODEL_MISTAKES = {
    "no factor": "the factor 1/√d is missing from the logits.",
    "inverse factor": "you multiply the logits by √d. Divide them by it.",
    "head factor": "you divide the logits by √d_k. Here d is the stream's width, `sizes.width`.",
    "scaled input": "you multiply the embeddings by √d on the way in. T5 does not.",
    "first block": FIRST_BLOCK,
    "first encoder block": FIRST_BLOCK,
    "first decoder block": FIRST_BLOCK,
    "one table": "the decoder uses the encoder's bias. Each stack has its own table.",
    "no encoder norm": "`self.encoder_norm` must come after the last encoder block.",
    "no decoder norm": "`self.decoder_norm` must come after the last decoder block.",
}


@torch.no_grad()
def known_mistake(model: Any) -> str | None:
    source, target = torch.randint(SIZES.vocab, (2, 5))
    with suppress(Exception):  # a model that cannot run has had a better diagnosis already
        (logits,) = model(source[None], torch.tensor([5]), target[None])
        for mistake, words in MODEL_MISTAKES.items():
            if close(logits, translate(model, source, target, mistake)[0]):
                return words
    return None


@torch.no_grad()
def miscounted_cache(model: Any) -> str | None:
    """Words for a decoder that keeps its caches, but makes a bias for another number of keys."""
    source, target = torch.randint(SIZES.vocab, (2, 1, 5))
    made: list[Tensor] = []
    with suppress(Exception):  # a bias of the wrong size may well raise, once it has been made
        memory, state = model.encode(source, torch.tensor([5]))
        _, state, _ = model.advance(target[:, :3], memory, state)
        with model.decoder_bias.register_forward_hook(lambda _, __, bias: made.append(bias)):
            model.advance(target[:, 3:], memory, state)
    if not made or made[0].shape[-1] == 5 or not tensors_in(state):
        return None
    return (
        "with 3 earlier tokens and 2 new ones, the decoder's bias needs 5 keys, and yours has "
        f"{made[0].shape[-1]}. The number of earlier tokens is axis 2 of a cache's keys."
    )


@torch.no_grad()
def check_reordering(model: Any) -> None:
    """Do as beam search does: pick rows of the memory and the state, and carry on from them."""
    source, target = torch.randint(SIZES.vocab, (2, 3, 5))
    lengths, rows = torch.tensor([5, 2, 4]), torch.tensor([2, 0, 2, 1])
    memory, state = model.encode(source, lengths)
    _, state, _ = model.advance(target[:, :4], memory, state)
    diagnosis = (
        "beam search could not pick rows of your memory and state. Keep all that a sentence needs "
        "in them, not on `self`, in tensors whose first axis is the batch."
    )
    try:
        memory, state = select_rows((memory, state), rows)
        features, _, _ = model.advance(target[rows, 4:], memory, state)
    except TypeError as error:  # it names what the nest may hold
        raise Mistake(f"beam search could not pick rows: {error}.") from error
    except (IndexError, RuntimeError) as error:
        raise Mistake(diagnosis) from error
    expected = model(source, lengths, target)[rows, 4]
    verify("logits", "rows vocab", model.project(features[:, 0]), expected, diagnosis)


def check_t5(model_class: Any, trial: Trial) -> None:
    model = trial.randomise(built(model_class, SIZES))
    check_interface(model, SIZES.vocab)
    try:
        with on_misfit("The mask must be [batch, 1, 1, source], and each bias fit its scores."):
            check_model(model, trial, [partial(translate, model)], SIZES.vocab, SIZES.width)
    except Mistake as mistake:
        general, newline, evidence = str(mistake).partition("\n")
        diagnosis = known_mistake(model) or miscounted_cache(model) or general
        mistake.args = (f"{diagnosis}{newline}{evidence}",)
        raise
    check_reordering(model)


def their_names(layers: int) -> dict[str, str]:
    """The checkpoint's name for each of the model's parameters."""
    names = {"table.weight": "shared.weight"}
    attention = {"query": "q", "key": "k", "value": "v", "output": "o"}
    own = ("attention", "attention_norm", "SelfAttention", attention)
    cross = ("cross_attention", "cross_norm", "EncDecAttention", attention)
    feed = ("feed_forward", "feed_norm", "DenseReluDense", {"hidden": "wi", "output": "wo"})
    for stack, sublayers in {"encoder": (own, feed), "decoder": (own, cross, feed)}.items():
        names[f"{stack}_norm.gain"] = f"{stack}.final_layer_norm.weight"
        names[f"{stack}_bias.table.weight"] = (
            f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
        )
        for block, number in itertools.product(range(layers), range(len(sublayers))):
            part, norm, kind, matrices = sublayers[number]
            ours, theirs = f"{stack}.{block}", f"{stack}.block.{block}.layer.{number}"
            names[f"{ours}.{norm}.gain"] = f"{theirs}.layer_norm.weight"
            for matrix, letters in matrices.items():
                names[f"{ours}.{part}.{matrix}.weight"] = f"{theirs}.{kind}.{letters}.weight"
    return names


def check_checkpoint(convert: Any, trial: Trial) -> None:
    layers = 12 if trial.is_last else trial.sizes(1)[0]
    # As in T5-small, the matrices of attention are square, so no shape gives a mistake away.
    checkpoint = random_checkpoint(SIZES._replace(head=4, layers=layers))
    trial.last_call = f"a checkpoint with {layers} blocks on each side"
    if trial.is_last:
        del checkpoint[UNUSED]
        trial.last_call += ", without the unused table"
    given, names = dict(checkpoint), their_names(layers)
    result = convert(given)
    insist(isinstance(result, Mapping), f"return a dictionary; got {describe(result)}.")
    insist(given.keys() == checkpoint.keys(), "you change `checkpoint`. Build a new dictionary.")

    def origin(weight: Any) -> str | None:
        return next((name for name, theirs in checkpoint.items() if close(weight, theirs)), None)

    if spare := result.keys() - names.keys():
        name = min(spare)
        insist(origin(result[name]) != UNUSED, "leave out the cross-attention's table of biases.")
        raise Mistake(f"your model has no parameter `{name}`.\nIt came from {origin(result[name])}")
    for ours, theirs in names.items():
        insist(ours in result, f"`{ours}` is missing, so it would keep its random start.")
        if not close(result[ours], checkpoint[theirs]):
            insist(
                not close(result[ours], checkpoint[theirs].t()),
                f"`{ours}` is transposed. The checkpoint is already in PyTorch's layout.",
            )
            raise Mistake(
                f"`{ours}` gets the wrong tensor.\nexpected  {theirs}\n"
                f"yours     {origin(result[ours]) or 'numbers that are not in the checkpoint'}"
            )


BLOCK = ("rms-norm", "unscaled-attention")
EXERCISES = one_lab(
    Exercise("rms-norm", "RMSNorm", check_rms_norm, forbids=(shortcuts.RMS_NORM,)),
    Exercise(
        "offset-buckets", "offset_buckets", check_offset_buckets, counterparts=("t5_buckets",)
    ),
    Exercise(
        "bias-table",
        "BiasTable",
        check_bias_table,
        ("offset-buckets",),
        counterparts=("T5Positions",),
    ),
    Exercise(
        "unscaled-attention", "T5Attention", check_attention, counterparts=("MultiHeadAttention",)
    ),
    Exercise(
        "t5-encoder-block",
        "T5EncoderBlock",
        check_encoder_block,
        BLOCK,
        counterparts=("EncoderBlock",),
    ),
    Exercise(
        "t5-decoder-block",
        "T5DecoderBlock",
        check_decoder_block,
        BLOCK,
        counterparts=("DecoderBlock",),
    ),
    Exercise(
        "t5",
        "T5",
        check_t5,
        (*BLOCK, "offset-buckets", "bias-table", "t5-encoder-block", "t5-decoder-block"),
    ),
    Exercise("checkpoint", "convert", check_checkpoint),
    supplied=("FeedForward", "T5Attention.split"),
)
