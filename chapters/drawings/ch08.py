"""The parts of a Transformer's block."""

import itertools

import torch
import torch.nn.functional as F
from torch import nn

import attnbook
from attnbook.attention import MultiHeadAttention
from attnbook.models import Transformer, TransformerConfig
from attnbook.models.blocks import FeedForward, Residual
from drawings.kit import Box, Choice, Drawing, Figure, LiveFigure, Role, Scene, Slider


def division_of_labour(noun: str) -> Drawing:
    d, xs = Drawing("Gather, then compute"), [110, 205, 300]
    chips = d.chips([*noun.split(), "vert…"], 12, ["plain", "plain", "accent"], xs)
    for chip, x in itertools.product(chips, xs):
        d.link(chip.bottom, (x, 86), 0.45 if x == xs[2] != chip.x else 0.02)
    for x in xs:
        role: Role = "accent" if x == xs[2] else "muted"
        gathered = d.circle((x, 94), 8, role, 0.2)
        network = d.block("FFN", (x, 146), role, width=56)
        d.arrow(gathered.bottom, network.top, role=role)
        d.arrow(network.bottom, (x, 188), role=role)
    d.text("attention,\nacross tokens", (4, 56), "weight", "start", 12)
    d.text("each token\nalone", (4, 146), "muted", "start", 12)
    return d


@torch.no_grad()
def feed_forward() -> LiveFigure:
    facts, endings = ["feminine", "plural"], ["-e", "-s", "-es"]
    network = FeedForward(d_model=2, d_ff=3)
    patterns, thresholds = torch.tensor([[1.0, -1], [-1, 1], [1, 1]]), torch.tensor([0.0, 0, 1])
    network.hidden.load_state_dict({"weight": patterns, "bias": -thresholds})

    def draw(noun: str) -> Scene:
        x = torch.tensor([float("voiture" in noun), float(noun.endswith("s"))])
        units, d = network.hidden(x).relu(), Drawing("Inside the FFN at the adjective")
        given = d.vector(x, (70, 34), "accent", cell=(58, 24), digits=0, columns=facts, scale=1)
        d.text("$x$, from attention", given.right.moved(8), "accent", "start", 12)
        rows = d.matrix(patterns, (70, 140), "key", (58, 28), 0)
        limits = d.vector(thresholds, (172, 140), upright=True, cell=28, digits=0)
        fired = d.vector(units, (240, 140), "weight", upright=True, cell=28, digits=0)
        for label, place in {"pattern": 70, "threshold": 172, "fires": 240, "adds": 316}.items():
            d.text(label, (place, 86), "muted", size=12)
        d.arrow(given.bottom, (70, 76), role="accent")
        for u, ending in enumerate(endings):
            role: Role = "value" if units[u] else "muted"
            answer = d.chip(ending, (316, rows.row(u).y), role, fill=0.3 * float(units[u]))
            d.arrow(fired.row(u).right, answer.left, role=role)
            if units[u]:
                d.ring(Box.around(rows.row(u), limits.row(u), fired.row(u)))
        ending = "".join(e[1:] for e, unit in zip(endings, units, strict=True) if unit)
        what = "One pattern matches" if ending else "No pattern matches"
        return Scene(
            [division_of_labour(noun), d],
            f"{what} by more than its threshold: {noun} vert{ending}.",
        )

    nouns = ["le vélo", "la voiture", "les vélos", "les voitures"]
    return LiveFigure(
        "Attention brings the noun's gender and number to the adjective. There, three units each "
        "compare them with a pattern. The unit that matches fires, and adds a French ending.",
        draw,
        Choice("Noun", nouns, nouns[3]),
    )


@torch.no_grad()
def residual_stream() -> Figure:
    torch.manual_seed(0)
    layers = [MultiHeadAttention(d_model=32, num_heads=4) for _ in range(3)]
    start, panels = torch.randn(1, 6, 32), []
    for adds, title in enumerate(["Replace: $x ← F(x)$", "Add: $x ← x + F(x)$"]):
        d, streams, xs = Drawing(title), [start], [30, 130, 230, 330]
        for layer in layers:
            x = streams[-1]
            streams.append(adds * x + layer(x, layer.keys_values(x), torch.tensor([[True]]))[0])
        d.reach(0)
        for place, stream in zip(xs, streams, strict=True):
            d.circle((place, 60), 3, "accent" if adds else "plain")
            d.line((place, 64), (place, 82), role="muted", width=1, dashed=True)
            shown = stream[0, :, :5]
            d.matrix(shown, (place, 116), "weight", cell=11, scale=float(shown.abs().max()))
        for left, right in itertools.pairwise(xs):
            if adds:
                block = d.block("$F$", (left + 44, 16), "weight", width=36)
                plus = d.operator("+", (left + 76, 60), "accent")
                d.arrow((left, 60), plus.left, role="accent", width=2.5)
                d.line(plus.right, (right, 60), role="accent", width=2.5)
                d.arrow((left + 10, 60), (left + 10, 16), block.left)
                d.arrow(block.right, (plus.x, 16), plus.top)
            else:
                block = d.block("$F$", (left + 50, 60), "weight", width=36)
                d.arrow((left, 60), block.left)
                d.line(block.right, (right, 60))
        d.text("a row for each token", (2, 164), "muted", "start", 12)
        d.text("still different" if adds else "all rows alike", (358, 164), "accent", "end", 12)
        panels.append(d)
    return Figure(
        "Six tokens pass through three attention layers. If each layer replaces its input, the "
        "tokens' vectors soon become the same. If it adds to its input, a straight line runs past "
        "all the layers, and the tokens stay different.",
        *panels,
    )


@torch.no_grad()
def layer_norm() -> LiveFigure:
    vector, norm = torch.tensor([1.2, -0.6, 0.3, -1.5, 0.9, -0.3]), nn.LayerNorm(6)

    def draw(factor: float, shift: int) -> Scene:
        x, panels = factor * vector + shift, []
        for title, numbers in {"One token's vector, $x$": x, "After the norm": norm(x)}.items():
            d, mean, deviation = Drawing(title), float(numbers.mean()), numbers.std(correction=0)
            band = Box(165, -20 * mean, 270, 40 * float(deviation))
            d.reach(84)
            d.rectangle(band, "accent", 0.12, "flat", radius=0)
            d.line(band.left, band.right, role="accent", dashed=True)
            d.text("$μ ± σ$", band.right.moved(8), "accent", "start")
            xs = [55 + 44 * u for u in range(6)]
            d.bars(numbers, xs, 0, "muted", unit=20, width=22, digits=None)
            d.vector(numbers, (165, -108), cell=(44, 22), digits=1, scale=20)
            panels.append(d)
        return Scene(
            panels,
            f"In goes a mean of {x.mean():z.1f} and a standard deviation of "
            f"{x.std(correction=0):.1f}. Out come 0 and 1.".replace("-", "−"),
        )

    return LiveFigure(
        "Six components of a vector as bars, before and after layer normalisation. However the "
        "input is stretched or shifted, the output is the same, with mean 0 and deviation 1.",
        draw,
        Slider("Multiply by", [0.5, 1, 1.5, 2], 2),
        Slider("Add", [-1, 0, 1, 2], 1),
    )


@torch.no_grad()
def norm_orders() -> Figure:
    torch.manual_seed(0)
    panels = []
    for pre_norm, title in {False: "Post-norm: on the stream", True: "Pre-norm: beside it"}.items():
        d = Drawing(title)
        block = d.block("$F$", (170, 14), "weight", width=44)
        plus = d.operator("+", (225, 60), "accent")
        norm = d.block("norm", (102, 14) if pre_norm else (285, 60), width=50)
        d.arrow((10, 60), plus.left, role="accent", width=2.5)
        d.arrow((50, 60), (50, 14), (norm if pre_norm else block).left)
        d.arrow(block.right, (plus.x, 14), plus.top)
        if pre_norm:
            d.arrow(norm.right, block.left)
        else:
            d.arrow(plus.right, norm.left, role="accent", width=2.5)
        d.arrow((plus if pre_norm else norm).right, (350, 60), role="accent", width=2.5)

        residual, streams = Residual(256, 0.0, pre_norm), [torch.randn(1, 1000, 256)]
        for _ in range(12):
            streams.append(residual.add(streams[-1], torch.randn_like(streams[0])))
        shares = F.cosine_similarity(torch.cat(streams), streams[0], dim=-1).mean(1)
        xs = [24 + 26 * n for n in range(13)]
        bars = d.bars(shares, xs, 190, "accent", unit=80, width=16, digits=None)
        for n in range(0, 13, 4):
            d.text(f"{shares[n]:.2f}", bars[n].top.moved(0, -9), size=12)
            d.text(str(n), (xs[n], 201), "muted", size=12)
        d.text("the embedding's share of the stream", (350, 108), "accent", "end", 12)
        d.text("sub-layers passed", (180, 218), "muted", size=12)
        panels.append(d)
    return Figure(
        "In post-norm the stream passes through the norm, and the embedding's share of it falls "
        "almost to zero in twelve sub-layers. In pre-norm only the branch does, and the share "
        "falls to about a quarter.",
        *panels,
    )


def decoder_block() -> Figure:
    d, stream = Drawing(), 24
    above = d.text("x", (stream, 0), "accent", bold=True).bottom
    steps: list[tuple[str, Role, str, str]] = [
        ("self_attention", "weight", "seen", "the French\nso far"),
        ("cross_attention", "weight", "source", "the encoder's\noutput"),
        ("feed_forward", "plain", "", ""),
    ]
    for row, (name, role, given, meaning) in enumerate(steps):
        y = 32 + 118 * row
        norm = d.block("read: norm", (150, y), width=96)
        layer = d.block(f"{row + 1}. {name}", (150, y + 50), role, width=144)
        plus = d.operator("+", (stream, y + 86), "accent")
        d.arrow(above, plus.top, role="accent", width=2.5)
        d.arrow((stream, y), norm.left)
        d.arrow(norm.bottom, layer.top, role="query" if given else "plain")
        d.arrow(layer.bottom, (150, plus.y), plus.right)
        d.text("add", (56, plus.y - 10), "muted", size=12)
        if given:
            d.text("queries", (142, y + 24), "query", "end", 12)
            memory = d.block(given, (312, layer.y), "key", width=76)
            d.arrow(memory.left.moved(0, -5), layer.right.moved(0, -5), role="key")
            d.arrow(memory.left.moved(0, 5), layer.right.moved(0, 5), role="value")
            d.text("keys", (248, layer.y - 17), "key", size=12)
            d.text("values", (248, layer.y + 17), "value", size=12)
            d.text(meaning, memory.bottom.moved(0, 28), "muted", size=12)
            if given == "seen":
                d.arrow(norm.right, (memory.x, y), memory.top)
        above = plus.bottom
    d.arrow(above, above.moved(0, 24), role="accent", width=2.5)
    d.text("to the next block", above.moved(12, 18), "accent", "start", 12)
    return Figure(
        "The stream x runs down the left. Three sub-layers read a normalised copy and add to it: "
        "self-attention, with keys and values from the French so far; cross-attention, with keys "
        "and values from the encoder; and the feed-forward network.",
        d,
    )


def parameter_shares() -> Figure:
    config = TransformerConfig(
        vocab_size=37_000, d_model=512, d_ff=2048, num_encoder_layers=6, num_decoder_layers=6
    )
    with torch.device("meta"):  # shapes without numbers
        base = Transformer(config)
    ours = attnbook.load("transformer", device="cpu").model
    parts: dict[str, Role] = {"embedding": "muted", "attention": "weight", "feed_forward": "accent"}
    d = Drawing()
    for y, name, model in [(0, "The paper's base model", base), (84, "The book's model", ours)]:
        counts = {label: weight.numel() for label, weight in model.named_parameters()}
        total, left = sum(counts.values()), 2.0
        d.text(f"{name}: {total / 1e6:.1f} million", (2, y), anchor="start", size=13, bold=True)
        for part, role in parts.items():
            share = sum(count for label, count in counts.items() if part in label) / total
            box = Box(left + 178 * share, y + 34, 356 * share, 42)
            d.rectangle(box, role, 0.2, radius=0)
            d.text(f"{part.replace('_', '-')}\n{share:.0%}", box.centre, size=12)
            left = box.right.x
    return Figure(
        "Two bars, each divided into the embedding table, attention and the feed-forward "
        "networks. In both models, attention holds less than half of the parameters.",
        d,
    )
