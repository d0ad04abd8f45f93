"""Which heads does the shipped Transformer need? Switch them off, singly and then cumulatively.

Nothing is trained again. One sample of Tatoeba's validation set chooses the order of removal, and
another, with no English sentence in common, is scored.
"""

import contextlib
import copy
import functools
import random
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import nn

import attnbook
from attnbook import Translator
from attnbook.attention import MultiHeadAttention
from attnbook.data import Pair, load_corpus
from attnbook.data.pairs import sentence_key
from attnbook.metrics import corpus_bleu
from attnbook.training import validation_loss
from experiments.common.records import Result, ResultFile

KINDS = {
    "encoder": ("encoder", "self_attention"),
    "decoder": ("decoder", "self_attention"),
    "cross": ("decoder", "cross_attention"),
}
CHOOSING, SCORED = 150, 300  # distinct English sentences
RANDOM_ORDERS = 5
SHARES = (0.25, 0.5)  # of the heads of every kind, removed together


def layers(model: nn.Module, kind: str) -> list[MultiHeadAttention]:
    stack, part = KINDS[kind]
    return [getattr(block, part) for block in getattr(model, stack)]


def heads_of(model: nn.Module, kinds: Sequence[str] = tuple(KINDS)) -> list[str]:
    """Names such as "cross 2.1", for the first head of the second layer."""
    return [
        f"{kind} {number}.{head}"
        for kind in kinds
        for number, layer in enumerate(layers(model, kind), 1)
        for head in range(1, layer.num_heads + 1)
    ]


@contextlib.contextmanager
def without(model: nn.Module, heads: Sequence[str]) -> Iterator[None]:
    """Zero each head's block of its layer's output matrix, and put it back afterwards."""
    saved = copy.deepcopy(model.state_dict())
    try:
        for name in heads:
            kind, place = name.split()
            number, head = map(int, place.split("."))
            layer = layers(model, kind)[number - 1]
            layer.output.weight.data.chunk(layer.num_heads, dim=1)[head - 1].zero_()
        yield
    finally:
        model.load_state_dict(saved)


def make_uniform(model: nn.Module, kind: str) -> None:
    """Make every score zero. With both matrices at zero, neither has a gradient to leave by."""
    for layer in layers(model, kind):
        nn.init.zeros_(layer.query.weight)
        nn.init.zeros_(layer.key.weight)


def cheapest_first(heads: Sequence[str], loss: Callable[[list[str]], float]) -> list[str]:
    """At each turn, remove the head whose removal hurts least, given those that have gone."""
    order: list[str] = []
    while left := [head for head in heads if head not in order]:
        order.append(min(left, key=lambda head: loss([*order, head])))
    return order


@functools.cache
def translations() -> dict[str, list[Pair]]:
    groups: dict[str, list[Pair]] = {}
    for pair in load_corpus("tatoeba").valid:
        groups.setdefault(sentence_key(pair.source), []).append(pair)
    return groups


@functools.cache
def samples() -> tuple[list[Pair], list[Pair]]:
    """Pairs to choose on, and pairs to score: each sentence with its first translation."""
    drawn = random.Random(0).sample(sorted(translations()), CHOOSING + SCORED)
    pairs = [translations()[key][0] for key in drawn]
    return pairs[:CHOOSING], pairs[CHOOSING:]


def loss(translator: Translator, pairs: Sequence[Pair], heads: Sequence[str] = ()) -> float:
    with without(translator.model, heads):
        return round(validation_loss(translator.model, pairs, translator.vocabulary), 4)


def bleu(translator: Translator, heads: Sequence[str] = ()) -> float:
    sources = [pair.source for pair in samples()[1]]
    references = [[pair.target for pair in translations()[sentence_key(s)]] for s in sources]
    with without(translator.model, heads):
        return round(corpus_bleu(translator.translate(sources, beam_size=1), references), 2)


def whole(translator: Translator) -> Result:
    choosing, scored = samples()
    return {
        "sentences": {"choosing": CHOOSING, "scored": SCORED},
        "choosing_loss": loss(translator, choosing),
        "loss": loss(translator, scored),
        "bleu": bleu(translator),
    }


def singly(translator: Translator) -> Result:
    return {
        name: {head: loss(translator, pairs, [head]) for head in heads_of(translator.model)}
        for name, pairs in zip(("choosing_loss", "loss"), samples(), strict=True)
    }


def cumulatively(translator: Translator, kind: str, seed: int | None) -> Result:
    """Remove the heads of one kind in a random order or, with no seed, the chosen."""
    choosing, scored = samples()
    heads = heads_of(translator.model, [kind])
    if seed is None:
        order = cheapest_first(heads, functools.partial(loss, translator, choosing))
    else:
        order = random.Random(f"{kind} {seed}").sample(heads, len(heads))
    losses = [loss(translator, scored, order[:count]) for count in range(1, len(order) + 1)]
    return {"order": order, "loss": losses}


def together(translator: Translator, orders: Sequence[Sequence[str]]) -> Result:
    """Remove the same share from the start of each kind's order."""
    removed = [
        [h for order in orders for h in order[: int(share * len(order))]] for share in SHARES
    ]
    return {
        "removed": [len(heads) for heads in removed],
        "loss": [loss(translator, samples()[1], heads) for heads in removed],
        "bleu": [bleu(translator, heads) for heads in removed],
    }


def uniform(translator: Translator, kind: str) -> Result:
    changed = Translator(copy.deepcopy(translator.model), translator.vocabulary)
    make_uniform(changed.model, kind)
    return {"loss": loss(changed, samples()[1]), "bleu": bleu(changed)}


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    shipped = attnbook.load("transformer", device="cpu")
    results = ResultFile("head_ablation")
    results.run("whole", functools.partial(whole, shipped))
    results.run("singly", functools.partial(singly, shipped))
    for kind in KINDS:
        results.run(f"{kind}, uniform", functools.partial(uniform, shipped, kind))
    for seed in (None, *range(RANDOM_ORDERS)):
        name = "chosen order" if seed is None else f"random order {seed}"
        runs = [
            results.run(f"{kind}, {name}", functools.partial(cumulatively, shipped, kind, seed))
            for kind in KINDS
        ]
        orders = [run["order"] for run in runs]
        results.run(f"all, {name}", functools.partial(together, shipped, orders))
