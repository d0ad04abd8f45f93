"""What attention shows: word alignments, and how to read them from a heat map."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import torch
from evidence import SEEDS, by_seed, results
from torch import Tensor

import attnbook
from drawings.kit import (
    COLOURS,
    Box,
    Choice,
    Drawing,
    Figure,
    Grid,
    LiveFigure,
    Role,
    Scene,
    plot,
    readable,
)

Link = tuple[int, int]  # (English word, French word)


class Example(NamedTuple):
    source: str
    target: str
    source_words: Sequence[str]
    target_words: Sequence[str]


CORPORA = {"pocket": "pocket", "hansards": "Hansards"}
READINGS = ("unshifted", "shifted")
RED_CAR = ("I see the red car.", "Je vois la voiture rouge.")
# We made this sentence and its links, for illustration.
RED_CARS = Example(
    "She likes red cars.",
    "Elle aime les voitures rouges.",
    ["She", "likes", "red", "cars", "."],
    ["Elle", "aime", "les", "voitures", "rouges", "."],
)
SURE = {(0, 0), (1, 1), (2, 4), (3, 3)}
POSSIBLE = SURE | {(3, 2)}
LINK_STYLES: dict[str, tuple[Role, bool]] = {  # the role, and whether the line is dashed
    "sure": ("plain", False),
    "possible": ("plain", True),
    "allowed": ("weight", False),
    "wrong": ("accent", False),
    "missed": ("muted", True),
}


@functools.cache
def run_of(corpus: str, model: str) -> dict[str, Any]:
    return results("alignment")[f"{corpus}, {model}"]


def counts(text: str) -> Tensor:
    return torch.tensor([float(count) for count in text.split()])


def rate(corpus: str, model: str, way: str | None = None) -> float:
    """The error rate of a `way` such as "layer 1, shifted", or else of the chosen one."""
    run = run_of(corpus, model)
    return run["scored"][way or run["chosen_layer"]]


def resampled(corpus: str, model: str, way: str | None = None) -> Tensor:
    """The error rate on each draw. A corpus has one set of draws, so differences are paired."""
    run, totals = run_of(corpus, model), counts(run_of(corpus, "baselines")["totals"])
    random = torch.Generator().manual_seed(0)
    rows = torch.randint(len(totals), (1000, len(totals)), generator=random)
    hits = counts(run["hits"][way or run["chosen_layer"]])
    return 100 * (1 - hits[rows].sum(1) / totals[rows].sum(1))


def interval(values: Tensor) -> Tensor:
    return values.quantile(torch.tensor([0.025, 0.975]))


def best_unshifted_layer() -> int:
    """The shipped Transformer's layer, from 0, whose usual heat map is nearest an alignment."""
    run = run_of("pocket", "transformer")
    layers = range(len(run["weight_on_end"]))
    return min(layers, key=lambda layer: run["choosing"][f"layer {layer + 1}, unshifted"])


def heat_map(d: Drawing, weights: Tensor, source: Sequence[str], target: Sequence[str]) -> Grid:
    cell = (210 / len(source), 22)
    return d.matrix(weights, (176, 120), cell=cell, rows=target, columns=source)


def first_look() -> Figure:
    weights, *pieces = attnbook.load("transformer", device="cpu").attention(*RED_CAR)
    (english, french), d = map(readable, pieces), Drawing()
    grid = heat_map(d, weights[best_unshifted_layer()].mean(0), english, french)
    cell = d.ring(grid.cell(french.index("voiture"), english.index("car")))
    d.arrow(grid.row(french.index("voiture")).right.moved(14), cell.right, role="accent")
    d.text("is this\nwhy?", (grid.right.x + 19, cell.y), "accent", "start", 13)
    return Figure(
        "A heat map for 'I see the red car' and its French translation. In the row of 'voiture', "
        "the English word with the most weight is 'car'.",
        d,
    )


def link_panel(title: str, links: Mapping[Link, str], legend: Sequence[str]) -> Drawing:
    """The words of `RED_CARS`, joined by links in the named styles."""
    d = Drawing(title)
    english = d.chips(RED_CARS.source_words[:-1], 12, xs=[50, 136, 222, 308])
    french = d.chips(RED_CARS.target_words[:-1], 122, xs=[34, 96, 152, 228, 316])

    def stroke(start: tuple[float, float], end: tuple[float, float], style: str) -> None:
        role, dashed = LINK_STYLES[style]
        d.line(start, end, role=role, width=2, dashed=dashed)
        if style == "wrong":
            x, y = (0.25 * a + 0.75 * b for a, b in zip(start, end, strict=True))
            d.circle((x, y), 4, role)

    for (j, i), style in sorted(links.items()):
        stroke(english[j].bottom, french[i].top, style)
    for place, style in enumerate(legend):
        x = 186 + 104 * (place - len(legend) / 2)
        stroke((x, 156), (x + 26, 156), style)
        d.text(style, (x + 32, 156), LINK_STYLES[style][0], "start", 12)
    return d


def marked(title: str, links: Set[Link]) -> tuple[Drawing, str]:
    """Proposed links, marked against the reference, and the sum that gives their error rate."""
    wrong, missed = links - POSSIBLE, SURE - links
    styles = {link: "wrong" if link in wrong else "allowed" for link in links}
    styles |= dict.fromkeys(missed, "missed")
    error = (len(wrong) + len(missed)) / (len(links) + len(SURE))
    return link_panel(title, styles, ["allowed", "wrong", "missed"]), (
        f"({len(wrong)} wrong + {len(missed)} missed) / ({len(links)} proposed + {len(SURE)} sure)"
        f" = an error rate of {error:.0%}."
    )


def error_rate() -> LiveFigure:
    aligners = {
        "in order": {(int((i + 0.5) * 4 / 5), i) for i in range(5)},
        "one link": {(0, 0)},
        "every pair": set(itertools.product(range(4), range(5))),
        "only the sure": SURE,
        "all possible": POSSIBLE,
    }
    reference = {link: "sure" if link in SURE else "possible" for link in POSSIBLE}

    def draw(aligner: str) -> Scene:
        proposed, reading = marked("An aligner's links", aligners[aligner])
        return Scene(
            [link_panel("The reference", reference, ["sure", "possible"]), proposed], reading
        )

    return LiveFigure(
        "Links between 'She likes red cars' and its French translation. The reference has four "
        "sure links, and a possible one from 'cars' to 'les'. Linking the words in order makes "
        "three wrong links, and misses two sure ones.",
        draw,
        Choice("Aligner", list(aligners), "in order"),
    )


def pieces_to_words() -> Figure:
    weights = torch.tensor([[0.1, 0.5, 0.2, 0.2], [0.1, 0.1, 0.6, 0.2], [0.7, 0.1, 0.0, 0.2]])
    source, steps = torch.eye(3)[[0, 1, 1, 2]], torch.eye(2)[[0, 0, 1]]
    by_word = (steps / steps.sum(0)).T @ weights @ source

    pieces, words, cell = Drawing("Between pieces"), Drawing("Between words"), (46, 28)
    labels = ["voiture", "-s", "rouges"], ["red", "car", "-s", "[end]"]
    grid = pieces.matrix(weights, (166, 70), "weight", cell, 1, *labels)
    both = Box.around(grid.column(1), grid.column(2))
    pieces.brace((both.left.x, 116), (both.right.x, 116), "add", "accent")
    pieces.brace((262, grid.row(1).bottom.y), (262, grid.top.y), "average", "accent")
    pieces.ring(Box.around(grid.cell(0, 1), grid.cell(1, 2)))

    labels = ["voitures", "rouges"], ["red", "cars", "[end]"]
    grid = words.matrix(by_word, (156, 56), "weight", cell, 1, *labels)
    words.ring(grid.cell(0, 1))
    for i, j in enumerate(by_word[:, :-1].argmax(1).tolist()):
        words.text(f"links to “{labels[1][j]}”", grid.row(i).right.moved(10), "weight", "start", 12)
    words.text("(0.5 + 0.2 + 0.1 + 0.6) / 2 = 0.7", (156, 108), "accent", size=13)
    return Figure(
        "A table of weights between pieces becomes one between words. The columns of 'car' and "
        "'-s' are added, and the rows of 'voiture' and '-s' are averaged.",
        pieces,
        words,
    )


def shift() -> Figure:
    tokens, ahead = ["[start]", "la", "voiture", "rouge", "[end]"], torch.eye(4)[[0, 2, 1, 3], :3]
    titles = "This layer looks at what it will write", "This one, at what it has just read"
    panels = []
    for late, title in enumerate(titles):
        d, weights = Drawing(title), 0.9 * ahead.roll(late, 0)
        grid = d.matrix(weights, (180, 80), cell=(38, 28), columns=["the", "red", "car"])
        for x, heading, words in ((72, "reads", tokens[:-1]), (288, "writes", tokens[1:])):
            d.text(heading, (x, 14), "muted", size=12)
            for i, word in enumerate(words):
                is_ours = word == "voiture" and i == 1 + late
                d.chip(word, (x, grid.row(i).y), "accent" if is_ours else "plain", 13)
        d.ring(grid.row(1 + late))
        step = "reads" if late else "writes"
        d.text(
            f"{READINGS[late]}: take the row that {step} “voiture”", (180, 156), "accent", size=12
        )
        panels.append(d)
    return Figure(
        "Four decoder steps translate 'the red car'. One layer looks at 'car' in the step that "
        "writes 'voiture'. Another looks at 'car' one step later, in the step that reads it.",
        *panels,
    )


def readings(word_weights: Callable[[Example, int, int], Tensor], num_layers: int) -> LiveFigure:
    """`word_weights` takes a pair, a layer from 0 and a shift."""

    def draw(layer: int, reading: str) -> Scene:
        weights = word_weights(RED_CARS, layer - 1, READINGS.index(reading))[:-1, :-1]
        links, d = set(zip(weights.argmax(1).tolist(), itertools.count())), Drawing("Its weights")
        labels = RED_CARS.target_words[:-1], RED_CARS.source_words[:-1]
        grid = d.matrix(weights, (200, 84), "weight", (50, 26), 2, *labels)
        for j, i in sorted(links):
            d.ring(grid.cell(i, j), "weight")
        proposed, score = marked("Its links", links)
        return Scene([d, proposed], score)

    return LiveFigure(
        "The Transformer's weights between the words of 'She likes red cars' and its translation. "
        "Each row's largest weight becomes a link, which is marked against the reference.",
        draw,
        Choice("Layer", range(1, num_layers + 1), best_unshifted_layer() + 1),
        Choice("Reading", READINGS, "unshifted"),
    )


def t5_layers() -> Figure:
    panels, layers = [], range(1, len(run_of("pocket", "t5")["weight_on_end"]) + 1)
    for corpus, title in CORPORA.items():
        ax = plot(title, xlabel="Decoder layer", ylabel="Error rate (%)", xticks=layers)
        ax.set_ylim(0, 100)
        for reading, role, style in zip(READINGS, ("weight", "accent"), ("o-", "s-."), strict=True):
            ways, colour = [f"layer {layer}, {reading}" for layer in layers], COLOURS[role]
            rates = [rate(corpus, "t5", way) for way in ways]
            bands = torch.stack([interval(resampled(corpus, "t5", way)) for way in ways])
            ax.plot(layers, rates, style, color=colour, markersize=4)
            ax.fill_between(layers, *bands.T, color=colour, alpha=0.25, linewidth=0)
            ax.text(layers[-1], rates[-1] + 4, reading, color=colour, ha="right")
        baseline = rate(corpus, "baselines", "diagonal")
        ax.axhline(baseline, color=COLOURS["muted"], linestyle="--", linewidth=1)
        ax.text(layers[-1], baseline + 2, "diagonal", color=COLOURS["muted"], ha="right")
        panels.append(ax)
    return Figure(
        "Alignment error rate against the layer, for pocket and for the Hansards. In both, the "
        "shifted reading is low in layers one and two and high from layer four. The unshifted "
        "reading does the opposite. The lines cross at layer three.",
        *panels,
    )


def aligners() -> Figure:
    models = {"bahdanau": "Our Bahdanau", "transformer": "Our Transformer", "t5": "T5-small"}
    panels = []
    for corpus, title in CORPORA.items():
        methods: dict[str, tuple[str, str | None]] = {"The diagonal": ("baselines", "diagonal")}
        for model, name in models.items():
            chosen = run_of(corpus, model)["chosen_layer"]
            if model == "bahdanau":  # it has only one layer
                chosen = chosen.split()[-1]
            methods[f"{name}\n{chosen}"] = model, None
        methods["The best possible"] = "baselines", "best"
        ax = plot(title, xlabel="Error rate (%)", xlim=(0, 78))
        for name, (model, way) in reversed(methods.items()):
            error, ends = rate(corpus, model, way), interval(resampled(corpus, model, way))
            ax.barh(name, error, 0.6, color=COLOURS["muted" if way else "weight"], alpha=0.7)
            ax.plot(ends, [name] * 2, "|-", color=COLOURS["plain"], linewidth=1)
            ax.annotate(f"{error:.1f}", (float(ends[1]) + 2, name), va="center")
        panels.append(ax)
    return Figure(
        "Bars for the error rate of five aligners. On both corpora T5-small is lower than our two "
        "models, and our Transformer is lower than the diagonal.",
        *panels,
    )


def bleu_against_error() -> Figure:
    ax = plot(xlabel="BLEU (higher is better)", ylabel="Error rate (%)", ylim=(0, 42))
    for arch, mark in (("transformer", "o"), ("bahdanau", "s")):
        errors = [rate("pocket", f"{arch}, seed {seed}") for seed in SEEDS]
        bleu = by_seed("alignment", f"pocket, {arch}", "bleu")
        (marks,) = ax.plot(bleu, errors, mark)
        corner = float(bleu.max()) - 1, min(errors)
        ax.annotate(arch.title(), corner, color=marks.get_color(), ha="right", va="center")
    levels = {
        "the diagonal": rate("pocket", "baselines", "diagonal"),
        "T5-small, shifted": rate("pocket", "t5"),
    }
    for name, level in levels.items():
        ax.axhline(level, color=COLOURS["muted"], linestyle="--", linewidth=1)
        ax.text(0.02, level + 1, name, color=COLOURS["muted"], transform=ax.get_yaxis_transform())
    return Figure(
        "Error rate against BLEU for six small models. The Transformers have a BLEU near 100, and "
        "error rates well above T5's. The Bahdanau models lie a little below the diagonal's rate.",
        ax,
    )
