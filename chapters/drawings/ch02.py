"""Bahdanau's lookup. How it learns, and what it learns, are drawn in `ch02_learning`."""

import itertools

import torch
from torch import Tensor, nn

import attnbook
from attnbook.attention import masked_softmax, padding_mask
from drawings.ch01 import both_directions
from drawings.kit import Box, Choice, Drawing, Figure, LiveFigure, Point, Role, Scene, Slider
from drawings.kit.drawing import printed

# The chapter's small example. An annotation is two facts, and a query asks for one of them.
WORDS, FACTS = ["the", "red", "car"], ["noun", "colour"]
ANNOTATIONS = torch.tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]])
W, V = torch.tensor([[0.0, -3.0], [-3.0, 0.0]]), torch.tensor([2.0, 2.0])
QUERIES = dict(zip(FACTS, torch.eye(2), strict=True))


def scores_for(fact: str, keys: Tensor = ANNOTATIONS) -> Tensor:
    return torch.tanh(W @ QUERIES[fact] + keys) @ V


def glance() -> Figure:
    xs = [80, 180, 280]
    panels: list[Drawing] = []
    weights = torch.tensor([[0.7, 0.05, 0.25], [0.03, 0.07, 0.9], [0.03, 0.9, 0.07]])
    for title in ("One context for all the words", "A new context for each word"):
        d = Drawing(title)
        source, target = d.chips(WORDS, 10, xs=xs), d.chips(["la", "voiture", "rouge"], 160, xs=xs)
        if panels:
            for i, (row, word) in enumerate(zip(weights, target, strict=True), start=1):
                context = d.block(f"$c_{i}$", (word.x, 106), "value", width=40)
                d.arrow(context.bottom, word.top, role="value")
                for chip, weight in zip(source, row, strict=True):
                    d.link(chip.bottom, context.top, weight)
        else:
            context = d.block("$c$", (180, 86), "value", width=40)
            for side, chip, word in zip((-14, 0, 14), source, target, strict=True):
                d.arrow(chip.bottom, context.top.moved(side), role="muted")
                d.arrow(context.bottom.moved(side), word.top, role="value")
        panels.append(d)
    return Figure(
        "Without attention, 'the red car' passes through one context to all of 'la voiture rouge'. "
        "With attention each French word has its own context: voiture reads car, and rouge red.",
        *panels,
    )


@torch.no_grad()
def annotation() -> LiveFigure:
    translator = attnbook.load("bahdanau", device="cpu")
    words = ["the", "river", "bank", "was", "cold"]
    ids = torch.tensor([translator.vocabulary.encode(" ".join(words))])
    assert ids.shape[1] == len(words) + 1
    memory, _ = translator.model.encode(ids, torch.tensor([ids.shape[1]]))

    def draw(word: str) -> Scene:
        j, d = words.index(word), Drawing()
        roles: list[Role] = ["accent" if other == word else "plain" for other in words]
        chips = d.chips(words, 80, roles, [32 + 56 * k for k in range(len(words))])
        for other, chip in zip(words, chips, strict=True):
            d.hotspot(Box(chip.x, chip.y, 56, 110), {"Word": other})
        above, below = both_directions(d, chips)
        d.group(*above[: j + 1], role="accent", margin=5)
        d.group(*below[j:], role="accent", margin=5)
        halves = memory.annotations[0, j].chunk(2)
        for state, half, side in zip((above[j], below[j]), halves, (-1, 1), strict=True):
            d.circle(state.centre, 10, "accent", fill=0.7)
            cells = d.vector(half[:4], (318, 80 + 28 * side), "key", True, cell=13, scale=1)
            start, end = state.centre.moved(0, 10 * side), cells.centre.moved(0, 26 * side)
            d.arrow(start, (start.x, 80 + 72 * side), (318, 80 + 72 * side), end, role="accent")
        d.text(f"$h_{j + 1}$", (342, 80), "key", bold=True)
        return Scene(
            [d],
            f"The first half has read “{' '.join(words[: j + 1])}”. The second half has read "
            f"“{' '.join(words[j:])}”, backwards.",
        )

    return LiveFigure(
        "In 'the river bank was cold', the rightward state at bank has read the words up to it, "
        "and the leftward state the words from it on. The two are joined into one annotation.",
        draw,
        Choice("Word", words, "bank"),
    )


def lookup() -> Figure:
    scores, xs, panels = torch.tensor([0.5, 1.0, 0.8]), [106, 178, 250], []
    cases = {
        "Hard: take the best": (scores == scores.max()).float(),
        "Soft: take some of each": scores.softmax(0),
    }
    for title, weights in cases.items():
        d = Drawing(title)
        d.chips(WORDS, 8, xs=xs)
        query = d.vector([0.6, 0.9], (28, 78), "query", cell=18)
        d.text("query", query.top.moved(0, -11), "query", size=12)
        row = d.vector(scores, (178, 78), cell=(72, 20), digits=1, scale=4)
        d.arrow(query.right, row.left, role="query")
        d.bars(weights, xs, 160, unit=44)
        mixed = d.vector(
            weights @ ANNOTATIONS, (178, 244), "value", cell=(40, 20), digits=2, scale=1
        )
        for x, numbers, weight in zip(xs, ANNOTATIONS, weights, strict=True):
            key = d.vector(numbers, (x, 38), "key", cell=(22, 20), digits=0)
            d.arrow(key.bottom, (x, row.top.y), role="key")
            value = d.vector(numbers, (x, 180), "value", cell=(22, 20), digits=0)
            d.link(value.bottom, mixed.top, weight)
        labels: list[tuple[str, Role, int]] = [
            ("keys", "key", 38),
            ("scores", "plain", 78),
            ("weights", "weight", 146),
            ("values", "value", 180),
            ("context", "value", 244),
        ]
        for label, role, y in labels:
            d.text(label, (296, y), role, "start", 12)
        panels.append(d)
    return Figure(
        "A query gives the keys of the, red and car the scores 0.5, 1.0 and 0.8. A hard lookup "
        "returns only the value of red. A soft lookup returns a mixture of all three values.",
        *panels,
    )


def place(vector: Tensor) -> Point:
    return Point(104 + 160 * float(vector[0]), 170 - 160 * float(vector[1]))


def triangle(title: str, weights: Tensor) -> Drawing:
    """The example's three values as points, and the context that `weights` make of them."""
    d, context = Drawing(title), weights @ ANNOTATIONS
    corners = [place(value) for value in ANNOTATIONS]
    d.polygon(corners, "value", 0.08)
    for word, corner, weight, side in zip(WORDS, corners, weights, (-1, -1, 1), strict=True):
        d.line(corner, place(context), role="weight", width=0.5 + 7 * float(weight), opacity=0.7)
        d.circle(corner, 4, "value")
        d.chip(word, corner.moved(28 * side), "value")
    d.circle(place(context), 7, "accent")
    d.text("context", place(context).moved(10, -18), "accent", "start", 12, bold=True)
    d.text("more like a noun →", (184, 188), "muted", size=12)
    d.text("more like a colour →", (88, 90), "muted", size=12, turn=90)
    return d


def weight_bars(title: str, scores: Tensor, weights: Tensor, words: list[str] = WORDS) -> Drawing:
    d = Drawing(title)
    xs = [66 + 280 * (j + 0.5) / len(words) for j in range(len(words))]
    d.reach(0)  # room for a weight of 1
    d.bars(weights, xs, 120, unit=100, width=24)
    for x, score in zip(xs, scores.tolist(), strict=True):
        d.text(printed(score, 2), (x, 136), size=12)
    d.chips(words, 162, ["muted" if word == "[pad]" else "plain" for word in words], xs)
    d.text("weight", (4, 108), "weight", "start", 12)
    d.text("score", (4, 136), "muted", "start", 12)
    return d


def average() -> LiveFigure:
    def draw(*settings: int) -> Scene:
        scores = torch.tensor(settings).float()
        weights = scores.softmax(0)
        bars = weight_bars("Scores become weights", scores, weights)
        terms = " + ".join(f"{a:.2f} × {word}" for a, word in zip(weights, WORDS, strict=True))
        return Scene([bars, triangle("Weights pull the context", weights)], f"context = {terms}")

    starts = zip(WORDS, (-1, -1, 0), strict=True)
    return LiveFigure(
        "Three values are the corners of a triangle. The context is a point inside it, nearest to "
        "the value that has the highest score.",
        draw,
        *(Slider(f"Score of “{word}”", range(-2, 3), start) for word, start in starts),
    )


def score_network() -> Figure:
    d = Drawing()
    units = [d.circle((96 + 56 * u, 96), 19, "weight", fill=0.12) for u in range(4)]
    inputs: list[tuple[Role, str, str, list[int]]] = [
        ("query", "query $s_{i−1}$", "$W_a$", [50, 82, 114]),
        ("key", "key $h_j$", "$U_a$", [198, 230, 262, 294, 326]),
    ]
    for (role, name, matrix, xs), side in zip(inputs, (42, 326), strict=True):
        nodes = [d.circle((x, 180), 9, role, fill=0.3) for x in xs]
        for node, unit in itertools.product(nodes, units):
            d.line(node.top, unit.bottom, role=role, width=0.8, opacity=0.6)
        d.text(name, Box.around(*nodes).bottom.moved(0, 14), role, bold=True)
        d.text(matrix, (side, 142), role)
    score = d.circle((180, 20), 9, fill=0.3)
    for unit in units:
        d.text("tanh", unit.centre, size=12)
        d.line(unit.top, score.bottom, width=0.8)
    d.text("one score, $e_{ij}$", score.top.moved(0, -14), bold=True)
    d.text("$v_a$", (114, 46))
    d.note("they meet here", (292, 96), 64, "accent")
    d.text("$d_a$ units", (70, 96), "weight", "end", 12)
    return Figure(
        "A small network. The numbers of the query and of one key all feed a hidden layer of four "
        "tanh units. Those feed one output, the score.",
        d,
    )


def tanh_units() -> LiveFigure:
    curves = {"tanh": (nn.Tanh(), 44), "straight line": (nn.Identity(), 17)}  # and a 1's height

    def draw(fact: str, curve: str) -> Scene:
        bend, height = curves[curve]
        inputs, d = W @ QUERIES[fact] + ANNOTATIONS, Drawing("Inside the score")
        for unit, name in enumerate(FACTS):
            centre, owner = 122 + 180 * unit, int(ANNOTATIONS[:, unit].argmax())
            along = torch.cat([torch.linspace(-3.5, 1.6, 30), inputs[[0, owner], unit]])
            points = zip(
                (centre + 30 * along).tolist(), (76 - height * bend(along)).tolist(), strict=True
            )
            *line, others, marked = (Point(x, y) for x, y in points)
            d.text(f"{name} unit", (centre - 30, 0), size=13, bold=True)
            d.line(*line, role="muted", width=2)
            d.line(others, (marked.x, others.y), marked, role="accent", width=1.5)
            d.circle(others, 4, "key")
            d.circle(marked, 4, "key")
            d.text(WORDS[owner], marked.moved(-4, -16), "key", size=12)
            rest = ", ".join(word for word in WORDS if word != WORDS[owner])
            d.text(rest, others.moved(-4, 16), "key", "start", 12)
            gain = (others.y - marked.y) / height
            d.text(f"“{WORDS[owner]}” gains {gain:.2f}", (centre - 30, 166), "accent", size=12)
        scores = bend(inputs) @ V
        reading = (
            f"The query pushes the {next(f for f in FACTS if f != fact)} unit to where the curve "
            f"is flat. So only being a {fact} counts."
            if curve == "tanh"
            else "A line is equally steep everywhere. Both queries give the same weights."
        )
        return Scene([d, weight_bars("The result", scores, scores.softmax(0))], reading)

    return LiveFigure(
        "Two tanh curves, one for each hidden unit. A query for a noun leaves the noun unit on the "
        "steep part, and moves the colour unit to the flat part. Car gets most of the weight.",
        draw,
        Choice("Ask for a", FACTS, "noun"),
        Choice("Curve", list(curves), "tanh"),
    )


def mask() -> Figure:
    words, real = [*WORDS, "[pad]", "[pad]"], padding_mask(torch.tensor([3]), size=5)[0]
    scores = scores_for("noun", torch.cat([ANNOTATIONS, torch.zeros(2, 2)]))
    leaky = weight_bars("No mask", scores, scores.softmax(0), words)
    leaky.brace((336, 78), (244, 78), f"{scores.softmax(0)[3:].sum():.0%} is wasted", "accent")
    hidden = scores.masked_fill(~real, -torch.inf)
    return Figure(
        "Weights on 'the red car' and two padding tokens. Without a mask, the padding takes some "
        "weight from every word. With a mask its scores are minus infinity, and it takes none.",
        leaky,
        weight_bars("With the mask", hidden, masked_softmax(scores, real), words),
    )


def step() -> Figure:
    d, weights = Drawing(), scores_for("noun").softmax(0)
    words = d.chips(WORDS, 8, xs=[130, 180, 230])
    source = d.group(
        *(d.block(f"$h_{j + 1}$", (w.x, 44), width=36) for j, w in enumerate(words)), margin=5
    )
    d.text("annotations", source.left.moved(-6), "muted", "end", 12)
    query = d.block("$s_{i−1}$", (44, 108), "query", width=52)
    d.text("query", query.top.moved(0, -11), "query", size=12)
    chain = [
        d.block("1. score", (180, 108), width=150),
        d.block("2. softmax", (180, 152), width=150),
        d.vector(weights, (180, 193), "weight", cell=(50, 20), digits=2),
        d.block("3. weighted average", (180, 234), width=150),
        d.block("GRU", (180, 298), width=70),
        d.block("readout", (180, 358), width=70),
        d.chip("voiture", (180, 402), "accent"),
    ]
    score, _, _, mix, cell, readout, _ = chain
    for upper, lower in itertools.pairwise(chain):
        d.arrow(upper.bottom, lower.top, role="value" if upper is mix else "plain")
    d.arrow(source.bottom, score.top, role="key", width=2)
    d.text("as keys", (188, 78), "key", "start", 12)
    d.arrow(source.right, (292, 44), (292, 234), mix.right, role="value", width=2)
    d.text("as\nvalues", (300, 140), "value", "start", 12)
    d.arrow(query.right, score.left, role="query", width=2)
    d.arrow(query.bottom, (44, 298), cell.left, role="query")
    d.text("context $c_i$", (172, 266), "value", "end", 12)
    previous = d.chip("la", (292, 298))
    d.text("previous word", previous.top.moved(0, -11), "muted", size=12)
    d.arrow(previous.left, cell.right)
    d.text("$s_i$, the next query", (172, 328), "query", "end", 12)
    d.note("also sees the context and that word", readout.right.moved(8), 130, "muted")
    return Figure(
        "The previous state scores the annotations. A softmax gives weights, which average the "
        "annotations into a context. The GRU takes the context and the word before, and a readout "
        "writes the next word.",
        d,
    )
