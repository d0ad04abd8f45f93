"""Long sequences: the online softmax, tiles, and the memory that they save."""

import itertools

import torch
from evidence import results
from torch import Tensor

from attnbook.attention import causal_mask
from attnbook.attention.tiled import absorb, nothing_seen
from drawings.kit import COLOURS, Box, Drawing, Figure, Grid, LiveFigure, Role, Scene, Slider, plot

SCORES = torch.tensor([2.0, 1, 3, 2, 1, 2, 4, 3])
VALUES = torch.tensor([6.0, 2, 9, 1, 5, 3, 2, 4])[:, None]


def shades(rows: int, columns: int, seed: int = 0) -> Tensor:
    """Something to fill a matrix whose size is all that matters."""
    return 0.15 + 0.6 * torch.rand(rows, columns, generator=torch.Generator().manual_seed(seed))


def growth() -> Figure:
    table = Drawing("The table grows with the square")
    cache = Drawing("The cache grows with each token")
    for n, x in ((4, 44), (8, 136), (16, 274)):
        y = 150 - 4.5 * n
        table.matrix(shades(n, n), (x, y), cell=9)
        table.text(f"{n} tokens\n{n * n} scores", (x, 172), size=12)
        keys = cache.matrix(shades(n, 3, 1), (x - 16, y), "key", 9, scale=1)
        values = cache.matrix(shades(n, 3, 2), (x + 16, y), "value", 9, scale=1)
        cache.text(f"{n} tokens\n{2 * n} vectors", (x, 172), size=12)
    table.note("one score for every pair of tokens", (22, 30), 140, "weight")
    cache.text("keys", keys.left.moved(-6, -60), "key", "end", 12)
    cache.text("values", values.right.moved(6, -60), "value", "start", 12)
    return Figure(
        "For 4, 8 and 16 tokens, the table has 16, 64 and 256 scores, and the cache has 8, 16 "
        "and 32 vectors.",
        table,
        cache,
    )


def online_softmax() -> LiveFigure:
    states = [nothing_seen(VALUES)]
    for scores, values in zip(SCORES.split(2), VALUES.split(2), strict=True):
        states.append(absorb(states[-1], scores, values))

    def arrivals(block: int) -> Drawing:
        d, maximum = Drawing("The keys arrive two at a time"), states[block].peak.item()
        d.reach(-4)
        for j, (score, value) in enumerate(zip(SCORES.tolist(), VALUES, strict=True)):
            x, age = 68 + 30 * j + 18 * (j // 2), block - 1 - j // 2
            role: Role = "muted" if age else "weight"
            fill = 0.85 if age == 0 else 0.25 if age > 0 else 0
            bar = Box(x, 110 - 12 * score, 22, 24 * score)
            d.rectangle(bar, role, fill, "dashed" if age < 0 else "flat", radius=1)
            d.text(f"{score:g}", (x, 122), role, size=12)
            d.vector(value, (x, 144), "muted" if age else "value", cell=22, digits=0, scale=30)
            if j % 2:
                status = "new" if age == 0 else "forgotten" if age > 0 else "to come"
                d.brace((x - 42, 160), (x + 12, 160), status, role)
                d.hotspot(Box(x - 15, 95, 78, 190), {"Block": j // 2 + 1})
        d.text("score", (4, 122), "weight", "start", 12)
        d.text("value", (4, 144), "value", "start", 12)
        level = 110 - 24 * maximum
        d.line((4, level), (356, level), role="accent", dashed=True)
        d.text(f"largest so far: $M$ = {maximum:g}", (4, level - 11), "accent", "start", 12)
        return d

    def draw(block: int) -> Scene:
        old, new = states[block - 1 : block + 1]
        shrink, d = (old.peak - new.peak).exp(), Drawing("All that we keep: $M$, $Z$ and $r$")
        rescale = "2. $M$ has not moved: multiply by 1"
        if block == 1:
            rescale = "2. There is nothing to rescale yet"
        elif shrink < 1:
            rescale = f"2. $M$ rose by 1: multiply by exp(−1) = {shrink.item():.2f}"
        stages = {
            "1. The sums so far": (old.total, old.weighted),
            rescale: (shrink * old.total, shrink * old.weighted),
            "3. Add the two new terms": (new.total, new.weighted),
        }
        for row, (label, (total, weighted)) in enumerate(stages.items()):
            y = 26 + 62 * row
            d.text(
                label, (8, y - 22), "accent" if row == 1 and shrink < 1 else "plain", "start", 13
            )
            parts = [(shrink * old.total if row else old.total).item()]
            if row == 2:
                parts += (SCORES.split(2)[block - 1] - new.peak).exp().tolist()
            for i, (part, end) in enumerate(zip(parts, itertools.accumulate(parts), strict=True)):
                bar = Box(8 + 78 * (end - part / 2), y, max(78 * part, 1), 20)
                d.rectangle(bar, "weight" if i else "muted", 0.6 if i else 0.25, radius=1)
            d.text(f"$Z$ = {total.item():.2f}", (204, y), "weight", "start", 13)
            d.text(f"$r$ = {weighted.item():.2f}", (282, y), "value", "start", 13)
        plain = SCORES[: 2 * block].softmax(0) @ VALUES[: 2 * block]
        return Scene(
            [arrivals(block), d],
            f"If we stop here, the context is r / Z = {(new.weighted / new.total).item():.2f}. An "
            f"ordinary softmax over these {2 * block} keys gives {plain.item():.2f}.",
        )

    return LiveFigure(
        "Eight scores arrive in four blocks. When a block raises the largest score so far, the "
        "two running sums shrink by one common factor. Then the block's own terms are added.",
        draw,
        Slider("Block", range(1, 5), 2),
    )


def tiles() -> LiveFigure:
    order = [(i, j) for i in range(4) for j in range(i + 1)]
    table, mask = Grid(132, 124, 208, 208, 4, 4), causal_mask(12, 12)

    def draw(step: int) -> Scene:
        d, (strip, column) = Drawing(), order[step - 1]
        d.text("keys", table.top.moved(0, -13), "key", size=12)
        d.text("queries", table.left.moved(-15), "query", size=12, turn=90)
        for i, j in itertools.product(range(4), repeat=2):
            box = Box.around(table.cell(i, j), margin=-2)
            if j > i:
                d.text("skip", box.centre, "muted", size=12)
                continue
            if (i, j) == (strip, column):
                allowed = mask[3 * i : 3 * i + 3, 3 * j : 3 * j + 3]
                d.matrix(shades(3, 3, step), box.centre, cell=16, allowed=allowed)
            elif (i, j) < (strip, column):
                d.rectangle(box, "muted", 0.1, "flat")
                d.text("gone", box.centre, "muted", size=12)
            else:
                d.rectangle(box, "muted", 0, "dashed")
                d.text("later", box.centre, "muted", size=12)
            d.hotspot(box, {"Tile": order.index((i, j)) + 1})
        row = d.ring(table.row(strip))
        d.arrow(row.right, (266, row.y), role="accent")
        sums: list[tuple[str, Role]] = [("$M$", "accent"), ("$Z$", "weight"), ("$r$", "value")]
        for place, (name, role) in enumerate(sums):
            d.block(name, (282 + 28 * place, row.y), role, 24, 48)
        d.text("running sums", (310, row.y + 36), size=12)
        for i in range(strip):
            d.matrix(shades(3, 4, i), (310, table.row(i).y), "value", (20, 16), scale=1)
        if strip:
            d.text("contexts", (310, table.top.y - 13), "value", size=12)
        return Scene(
            [d],
            f"Only these 9 of the {mask.numel()} scores are in memory. "
            + (
                "This tile is on the diagonal, so it needs the mask. It ends the strip."
                if strip == column
                else "They go into the strip's running sums, and are then thrown away."
            ),
        )

    return LiveFigure(
        "A causal table of twelve tokens, cut into tiles of three. One tile is in memory. Earlier "
        "tiles are gone, and survive only in the running sums and the finished contexts. Tiles "
        "above the diagonal are skipped.",
        draw,
        Slider("Tile", range(1, len(order) + 1), 5),
    )


def recomputation() -> Figure:
    panels, table = [], Grid(130, 118, 144, 144, 4, 4)
    for keeps, title in ((True, "Autograd keeps every tile"), (False, "We make each tile again")):
        d = Drawing(title)
        q = d.matrix(shades(12, 2), (38, table.y), "query", 12, scale=1)
        k = d.matrix(shades(2, 12, 1), (table.x, 26), "key", 12, scale=1)
        d.text("$Q$", q.left.moved(-12), "query", bold=True)
        d.text("$K^⊤$", k.left.moved(-18), "key", bold=True)
        for i, j in causal_mask(4, 4).nonzero().tolist():
            if keeps or (i, j) == (2, 1):
                allowed = causal_mask(3, 3) if i == j else None
                d.matrix(shades(3, 3, 4 * i + j), table.cell(i, j).centre, cell=11, allowed=allowed)
            else:
                d.rectangle(Box.around(table.cell(i, j), margin=-2), "muted", 0, "dashed")
        if keeps:
            d.note("Half of the table waits in memory for the backward pass.", (216, 118), 135)
        else:
            logs = d.matrix(shades(12, 1, 2), (216, table.y), "plain", 12, scale=2)
            d.text("ℓ", logs.top.moved(0, -12), bold=True)
            for grid in (q, logs):
                d.ring(Box.around(grid.row(6), grid.row(8)))
            d.ring(Box.around(k.column(3), k.column(5)))
            d.note("We keep one number for each query.", (234, 70), 120)
            d.note("The ringed parts give back this tile.", (234, 136), 120, "accent")
        panels.append(d)
    return Figure(
        "Autograd keeps all ten tiles of a causal table. With recomputation only the queries, the "
        "keys and one number for each query are kept, and any tile can be made from those.",
        *panels,
    )


def two_memories() -> Figure:
    panels = []
    for flash in (False, True):
        d = Drawing("FlashAttention" if flash else "Plain attention")
        fast = d.rectangle(Box(180, 44, 190, 52), "accent", 0.06)
        slow = d.rectangle(Box(180, 160, 348, 104), "muted", 0.06)
        d.text("small, fast memory", fast.top.moved(0, -11), "accent", size=12)
        d.text("large, slow memory", slow.bottom.moved(0, 12), "muted", size=12)
        inputs: list[Role] = ["query", "key", "value"]
        for place, role in enumerate(inputs):
            d.matrix(shades(9, 2, place), (28 + 20 * place, 154), role, 7, scale=1)
        d.matrix(shades(9, 2, 3), (316, 154), "value", 7, scale=1)
        d.text("$Q$, $K$, $V$", (48, 199), size=12)
        d.text("contexts", (316, 199), size=12)
        d.arrow((48, 120), (48, fast.y), fast.left)
        d.arrow(fast.right, (316, fast.y), (316, 120))
        if flash:
            tile = d.matrix(shades(3, 3), (118, fast.y), cell=10)
            d.arrow(tile.right.moved(3), d.block("$M$, $Z$, $r$", (218, fast.y)).left)
            d.note("the table never comes here", (182, 156), 120, "plain", "middle")
        else:
            d.text("score, softmax, mix", fast.centre, size=12)
            for x, name in ((138, "scores"), (228, "weights")):
                d.matrix(shades(9, 9, x), (x, 154), cell=7)
                d.text(name, (x, 199), size=12)
                d.arrow((x - 12, fast.bottom.y), (x - 12, 120), role="weight", width=4)
                d.arrow((x + 12, 120), (x + 12, fast.bottom.y), role="weight", width=4)
        panels.append(d)
    return Figure(
        "Plain attention writes the tables of scores and weights to slow memory, and reads both "
        "back. FlashAttention keeps a tile and its running sums in fast memory, and writes only "
        "the contexts.",
        *panels,
    )


def megabytes() -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Each method's predicted and measured peak, at each length."""
    runs = results("memory")
    run = runs["training, plain"]
    n, heads, b, w = torch.tensor(run["lengths"]), run["heads"], run["tile_size"], run["window"]
    held = {
        "plain": 3 * heads * n**2,
        "tiles, kept": heads * n * (n + b) / 2,
        "window, sliced": 2 * heads * n * (2 * w - 1),
        "tiles, recomputed": 0,
    }
    predicted = {name: 4 * (x + 4 * n * heads * run["head_size"]) / 1e6 for name, x in held.items()}
    measured = {
        name: torch.tensor(runs[f"training, {name}"]["peaks"]) / 1e6
        for name in (*held, "window, masked", "fused")
    }
    return predicted, measured


def peak_memory() -> Figure:
    lengths, (predicted, measured) = results("memory")["training, plain"]["lengths"], megabytes()
    curves = plot("As the text grows", xlabel="Tokens", ylabel="Megabytes", yscale="log")
    curves.set_xscale("log")
    colours = dict(zip(predicted, ("muted", "plain", "accent", "weight"), strict=True))
    for name, mark in zip(predicted, "s^Do", strict=True):
        colour = COLOURS[colours[name]]
        curves.plot(lengths, predicted[name], color=colour, linewidth=1)
        curves.plot(lengths, measured[name], mark, color=colour, markersize=4.5, label=name)
    curves.set_xticks(lengths, [f"{length:,}" for length in lengths])
    curves.minorticks_off()
    curves.legend(labelspacing=0.2, handletextpad=0, borderaxespad=0)

    longest = plot(f"At {lengths[-1]:,} tokens", xlabel="Megabytes")
    for name in sorted(measured, key=lambda name: float(measured[name][-1])):
        bar = longest.barh(name, measured[name][-1], 0.6, color=COLOURS[colours.get(name, "muted")])
        longest.bar_label(bar, fmt="%.0f", padding=3)
    longest.margins(x=0.18)
    return Figure(
        "Peak memory against length, on logarithmic axes. Plain attention and kept tiles rise "
        "steeply, and the sliced window and recomputed tiles half as steeply. At the greatest "
        "length, a masked window needs as much as plain attention, and recomputed tiles the least.",
        curves,
        longest,
    )
