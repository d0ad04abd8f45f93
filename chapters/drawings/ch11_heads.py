"""What attention shows: heads switched off, and other weights that give the same output."""

import functools
import textwrap
from collections.abc import Sequence

import torch
from evidence import results
from torch import Tensor

import attnbook
from attnbook.attention import MultiHeadAttention
from drawings.ch11 import heat_map
from drawings.kit import (
    COLOURS,
    Box,
    Choice,
    Drawing,
    Figure,
    LiveFigure,
    Role,
    Scene,
    Slider,
    plot,
)

# Where each kind of attention is, in the model.
KINDS = {
    "encoder": "encoder.{}.self_attention",
    "decoder": "decoder.{}.self_attention",
    "cross": "decoder.{}.cross_attention",
}
ORDERS = ["chosen order", *(f"random order {seed}" for seed in range(5))]
SENTENCE = "My brother wants to buy a red car."


def single_costs() -> dict[str, Tensor]:
    """The rise in loss without each head, by layer: "cross 2" has one for each of its heads."""
    runs = results("head_ablation")
    layers: dict[str, list[float]] = {}
    for head, loss in runs["singly"]["loss"].items():
        layers.setdefault(head.split(".")[0], []).append(loss - runs["whole"]["loss"])
    return {layer: torch.tensor(costs) for layer, costs in layers.items()}


def summed_costs(kind: str) -> float:
    return sum(float(x.sum()) for layer, x in single_costs().items() if layer.startswith(kind))


def losses(kind: str) -> Tensor:
    """[order, number of heads removed], with the chosen order first."""
    runs = results("head_ablation")
    return torch.tensor([[runs["whole"]["loss"], *runs[f"{kind}, {x}"]["loss"]] for x in ORDERS])


def single_heads() -> Figure:
    costs, d = single_costs(), Drawing()
    table = torch.stack(list(costs.values()))
    heads = [f"head {h + 1}" for h in range(table.shape[1])]
    cell, largest = (216 / len(heads), 22), float(table.max())
    grid = d.matrix(table, (214, 120), "weight", cell, 3, list(costs), heads, scale=largest)
    for row, layer in enumerate(costs):
        if row and layer.endswith(" 1"):
            d.line((36, grid.row(row).top.y), (grid.right.x, grid.row(row).top.y), width=1)
    d.ring(grid.cell(*divmod(int(table.argmax()), len(heads))))
    return Figure(
        "The rise in loss without each head, with a row for each layer and a column for each "
        "head. Most are small, and a few are several times as large.",
        d,
    )


@functools.cache
def translation_without(*heads: str) -> str:
    """`heads` have names such as "cross 2.1", for the first head of the second layer."""
    translator = attnbook.load("transformer", device="cpu")
    for name in heads:
        kind, place = name.split()
        number, head = map(int, place.split("."))
        layer = translator.model.get_submodule(KINDS[kind].format(number - 1))
        assert isinstance(layer, MultiHeadAttention)
        layer.output.weight.data.chunk(layer.num_heads, dim=1)[head - 1].zero_()
    return translator.translate([SENTENCE], beam_size=1)[0]


def switching_off() -> LiveFigure:
    costs, runs = single_costs(), results("head_ablation")
    num_heads, shares = len(costs["encoder 1"]), {f"{25 * n}%": n / 4 for n in range(5)}
    worst = max(float(losses(kind).max()) for kind in KINDS)

    def draw(kind: str, share: str) -> Scene:
        order = runs[f"{kind}, chosen order"]["order"]
        removed, model = order[: int(shares[share] * len(order))], Drawing("The model's heads")
        for place, name in enumerate(KINDS):
            x, layers = 96 + 104 * place, [layer for layer in costs if layer.startswith(name)]
            on = torch.tensor(
                [[f"{layer}.{h + 1}" not in removed for h in range(num_heads)] for layer in layers]
            )
            rows = [] if place else [f"layer {n + 1}" for n in range(len(layers))]
            at, cell = (x, 20 + 11 * len(layers)), (88 / num_heads, 22)
            role: Role = "weight" if name == kind else "muted"
            grid = model.matrix(
                (0.7 if name == kind else 0.3) * on, at, cell=cell, rows=rows, allowed=on
            )
            model.text(name, grid.top.moved(0, -12), role, size=13, bold=name == kind)
            model.hotspot(grid, {"Kind": name})

        out, loss = Drawing("What it writes"), float(losses(kind)[0, len(removed)])
        french = textwrap.fill(translation_without(*removed), 34, max_lines=2, placeholder=" …")
        out.text(SENTENCE, (180, 8), "muted")
        out.arrow((180, 20), (180, 38), role="muted")
        out.text(french or "(nothing)", (180, 58), bold=True)
        width = 260 * loss / worst
        bar = out.rectangle(Box(48 + width / 2, 98, width, 14), "accent", 0.7, "flat", 1)
        out.text("loss", bar.left.moved(-6), "accent", "end", 12)
        out.text(f"{loss:.2f}", bar.right.moved(6), "accent", "start", 12)
        return Scene(
            [model, out],
            f"{len(removed)} of these {len(order)} heads are off. The loss is {loss:.2f}, against "
            f"{runs['whole']['loss']:.2f} with all of them on.",
        )

    return LiveFigure(
        "A grid of the Transformer's heads, some crossed out, beside its translation of one "
        "sentence and its loss. As more heads go, the loss rises and the translation breaks.",
        draw,
        Choice("Kind", list(KINDS), "cross"),
        Slider("Heads off", list(shares), "75%"),
    )


def cumulative_heads() -> Figure:
    curves = plot("One after another", xlabel="Heads removed", ylabel="Loss (nats per token)")
    for kind, style in zip(KINDS, ("o-", "s--", "^-."), strict=True):
        chosen, random = losses(kind)[0], losses(kind)[1:]
        (line,) = curves.plot(chosen, style, markersize=3.5, label=kind)
        band = range(len(chosen)), random.amin(0), random.amax(0)
        curves.fill_between(*band, color=line.get_color(), alpha=0.2, linewidth=0)
    curves.locator_params(axis="x", integer=True)
    curves.legend(loc="upper left")

    totals = plot("All the heads of a kind", ylabel="Rise in loss")
    rises = {
        "single costs, added up": [summed_costs(kind) for kind in KINDS],
        "removed together": [float(losses(kind)[0, -1] - losses(kind)[0, 0]) for kind in KINDS],
    }
    places = torch.arange(len(KINDS))
    for side, (name, heights) in zip((-0.2, 0.2), rises.items(), strict=True):
        role, alpha = ("muted", 0.4) if side < 0 else ("plain", 0.8)
        bars = totals.bar(
            places + side, heights, 0.38, color=COLOURS[role], alpha=alpha, label=name
        )
        totals.bar_label(bars, fmt="%.2f")
    totals.set_xticks(places, list(KINDS))
    totals.margins(y=0.35)
    totals.legend(loc="upper left", borderaxespad=0)
    return Figure(
        "Loss against the number of heads removed bends upwards for every kind, and ends highest "
        "for cross-attention. Removing a whole kind costs far more than the sum of its heads' "
        "single costs.",
        curves,
        totals,
    )


def same_average() -> LiveFigure:
    words, votes = ["dull", "fine", "superb"], torch.tensor([-2.0, 1.0, 4.0])
    xs = (160 + 38 * votes).tolist()

    def draw(middle: float) -> Scene:
        weights, d = torch.tensor([(1 - middle) / 2, middle, (1 - middle) / 2]), Drawing()
        d.bars(weights, xs, 100, unit=80, width=30)
        mean = float(weights @ votes)
        x = 160 + 38 * mean
        d.polygon([(x, 101), (x - 9, 116), (x + 9, 116)], "accent", 1)
        d.text(f"average: {mean:.1f}", (x + 14, 112), "accent", "start", 12)
        d.chips(words, 138, xs=xs)
        for x, vote in zip(xs, votes.tolist(), strict=True):
            d.text(f"{vote:+g}".replace("-", "−"), (x, 164), "value", bold=True)
        d.text("weight", (2, 88), "weight", "start", 12)
        d.text("value", (2, 164), "value", "start", 12)
        terms = " + ".join(f"{a:.1f} × {b:g}" for a, b in zip(weights, votes, strict=True))
        return Scene([d], f"The context is {terms.replace('-', '−')} = {mean:.1f}.")

    return LiveFigure(
        "Three words with the values minus 2, 1 and 4 sit on a balance. Weight moves from the "
        "middle word to the outer two in equal parts, and the balance point stays at 1.",
        draw,
        Slider("Weight on “fine”", [n / 5 for n in range(6)], 0.2),
    )


def moved_map(
    weights: Tensor, moved: Tensor, source: Sequence[str], target: Sequence[str]
) -> Figure:
    panels = []
    for title, table in {"Our model": weights, "Its twin, with the same output": moved}.items():
        d, row = Drawing(title), target.index("voiture")
        grid = heat_map(d, table, source, target)
        column = source.index("car") + (3 if table is moved else 0)
        d.ring(grid.cell(row, column % len(source)))
        panels.append(d)
    return Figure(
        "Two heat maps for one translation. The first follows the alignment. The second is the "
        "same map moved three columns, so that it seems to look at the wrong words.",
        *panels,
    )
