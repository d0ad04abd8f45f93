"""Noise between seeds, and the comparisons that must stand clear of it."""

from collections.abc import Mapping
from typing import Any

import torch
from evidence import SEEDS, by_seed, results
from matplotlib.axes import Axes
from torch import Tensor

from drawings.kit import (
    COLOURS,
    Box,
    Choice,
    Drawing,
    Figure,
    LiveFigure,
    Scene,
    Slider,
    plot,
    plot_runs,
    plot_seeds,
)

# The names of the runs in the `ablations` experiment.
T5 = "T5's embeddings"
LAYERS = {n: "baseline" if n == 2 else f"layers {n}" for n in (1, 2, 4, 6)}
HEADS = {n: "baseline" if n == 4 else f"heads {n}" for n in (1, 2, 4, 8, 16)}
POOLED = list(dict.fromkeys(["baseline", *LAYERS.values(), *HEADS.values(), T5]))
ORDERS = [f"{norm}-norm {warm} warm-up" for norm in ("pre", "post") for warm in ("with", "without")]
RATES = (0.001, 0.002, 0.004, 0.008)


def bleu(setting: str) -> Tensor:
    return by_seed("ablations", setting, "bleu")


def loss(setting: str) -> Tensor:
    return by_seed("ablations", setting, "valid_loss")


def pooled_noise(field: str) -> float:
    scores = torch.stack([by_seed("ablations", setting, field) for setting in POOLED])
    return float(scores.var(dim=1).mean().sqrt())


def pooled_margin(field: str) -> float:
    return 2.10 * pooled_noise(field) * (2 / len(SEEDS)) ** 0.5


def false_winner() -> LiveFigure:
    truth, names = float(bleu("baseline").mean()), "ABCDE"
    luck = torch.randn(6, 10, len(names), generator=torch.Generator().manual_seed(4))
    luck *= pooled_noise("bleu")

    def draw(study: int, seeds: int) -> Scene:
        d, runs, xs = Drawing(), luck[study - 1, :seeds], [76 + 56 * k for k in range(len(names))]
        means, unit = runs.mean(0).tolist(), 55
        best = means.index(max(means))
        d.line((44, -105), (44, 105), (330, 105), role="muted", width=1)
        for tick in range(round(truth) - 1, round(truth) + 2):
            d.text(str(tick), (38, unit * (truth - tick)), "muted", "end", 12)
        d.text("BLEU", (8, 0), "muted", size=12, turn=90)
        d.line((44, 0), (322, 0), role="muted", width=1, dashed=True)
        d.text("truth", (326, 0), "muted", "start", 12)
        for x, name, scores in zip(xs, names, runs.T.tolist(), strict=True):
            d.text(name, (x, 118))
            for score in scores:
                d.circle((x, -unit * score), 3.5, "weight", 0.5, "flat")
        d.line(*((x, -unit * mean) for x, mean in zip(xs, means, strict=True)), role="weight")
        winner = d.circle((xs[best], -unit * means[best]), 8, "accent", 0, "ringed")
        d.text(
            "winner",
            (winner.x, -unit * float(runs[:, best].max()) - 19),
            "accent",
            size=13,
            bold=True,
        )
        return Scene(
            [d],
            f"{names[best]} wins, and leads the worst setting by {max(means) - min(means):.1f} "
            "points. In truth, all five are equal.",
        )

    return LiveFigure(
        "Simulated scores of five equally good settings. With one seed each, they form a curve "
        "with a clear winner, which changes from study to study. With ten, the curve is flatter.",
        draw,
        Slider("Study", range(1, 7), 1),
        Choice("Seeds", [1, 3, 10], 1),
    )


def two_kinds_of_luck() -> Figure:
    timed = results("timed_training")["transformer, 10 minutes"]
    sets = {"validation\nsentences": timed["valid"], "test\nsentences": timed["test"]}
    cases = {
        ("Other sentences", "one trained model", "to measure this: the bootstrap"): {
            name: scores["sacrebleu"] for name, scores in sets.items()
        },
        ("Another seed", "one setting", "to measure this: train again"): {
            f"train with\nseed {seed}": score
            for seed, score in zip(SEEDS, bleu("baseline").tolist(), strict=True)
        },
    }
    panels = []
    for (title, fixed, remedy), scores in cases.items():
        d = Drawing(title)
        top = d.block(fixed, (180, 0), "weight")
        for place, (name, score) in enumerate(scores.items()):
            x = 180 + 110 * (place - (len(scores) - 1) / 2)
            chance = d.block(name, (x, 64), "accent", width=92)
            d.arrow(top.bottom, chance.top)
            d.arrow(chance.bottom, d.text(f"BLEU {score:.1f}", (x, 120), bold=True).top)
        d.text(remedy, (180, 148), "muted", size=12)
        panels.append(d)
    return Figure(
        "One model gets different scores on two sets of sentences. One setting, trained with "
        "three seeds, gets three different scores on the same sentences.",
        *panels,
    )


def pooling() -> Figure:
    scores = {name.removesuffix("'s embeddings"): bleu(name) for name in POOLED}
    apart = plot("Three seeds of each setting", xlabel="BLEU")
    plot_seeds(apart, scores)
    centred = plot("Each row minus its own mean", xlabel="Distance from the mean", xlim=(-2, 2))
    plot_seeds(centred, {name: seeds - seeds.mean() for name, seeds in scores.items()})
    noise = pooled_noise("bleu")
    centred.axvspan(-noise, noise, color=COLOURS["accent"], alpha=0.15, linewidth=0)
    return Figure(
        "The BLEU of three seeds for each of nine settings. Once each setting's mean is taken "
        "away, all 27 runs scatter around zero by about half a point.",
        apart,
        centred,
    )


def against_count(title: str, name: str, scores: Mapping[int, float], span: float) -> Axes:
    """Empty axes for `scores`, which span the given number of points."""
    middle = (min(scores.values()) + max(scores.values())) / 2
    ax = plot(title, xlabel=name, ylabel="Validation BLEU", xscale="log")
    ax.set_ylim(middle - span / 2, middle + span / 2)
    ax.set_xticks(list(scores), list(map(str, scores)))
    ax.set_xticks([], minor=True)
    return ax


def ours(name: str, settings: Mapping[int, str], span: float) -> Axes:
    means = {count: float(bleu(setting).mean()) for count, setting in settings.items()}
    ax = against_count("Ours, after 500 steps", name, means, span)
    plot_runs(ax, list(settings), torch.stack([bleu(s) for s in settings.values()], dim=1))
    x, low, margin = list(settings)[-2], ax.get_ylim()[0] + span / 20, pooled_margin("bleu")
    ax.plot([x, x], [low, low + margin], "_-", color=COLOURS["plain"], linewidth=1)
    ax.annotate("margin", (x, low + margin / 2), (-6, -3), textcoords="offset points", ha="right")
    return ax


def the_papers(name: str, scores: Mapping[int, float], span: float) -> Axes:
    ax = against_count("The paper's, after 100,000 steps", name, scores, span)
    ax.plot(list(scores), list(scores.values()), ".--", color=COLOURS["muted"])
    return ax


def layers() -> Figure:
    return Figure(
        "BLEU against the number of layers. Our curve rises from one layer to six, steeply at "
        "first. The paper's rises from two to six, and dips slightly at eight.",
        ours("Layers", LAYERS, span=9),
        the_papers("Layers", {2: 23.7, 4: 25.3, 6: 25.8, 8: 25.5}, span=9),
    )


def heads() -> LiveFigure:
    scores = torch.stack([bleu(setting) for setting in HEADS.values()], dim=1)
    views = {"all three": scores.mean(0)} | {f"only {seed}": scores[seed] for seed in SEEDS}

    def draw(view: str) -> Scene:
        ax = ours("Heads", HEADS, span=6)
        if view != "all three":
            ax.plot(list(HEADS), views[view], "o--", color=COLOURS["accent"], fillstyle="none")
        ranking = [str(list(HEADS)[place]) for place in views[view].argsort(descending=True)]
        paper = the_papers("Heads", {1: 24.9, 4: 25.5, 8: 25.8, 16: 25.8, 32: 25.4}, span=6)
        return Scene([ax, paper], f"From best to worst: {', '.join(ranking)}.")

    return LiveFigure(
        "BLEU against the number of heads. Both curves are low hills. Ours is highest at four "
        "heads, and the paper's at eight and sixteen. Each of our seeds gives its own ranking.",
        draw,
        Choice("Seeds", list(views), "all three"),
    )


def borrowing() -> Figure:
    d, random = Drawing(), torch.Generator().manual_seed(0)
    theirs = torch.randn(2, 16, generator=random)
    narrow = torch.randn(4, generator=random)
    pieces = d.matrix(theirs, (150, 0), "plain", (11, 16), rows=["voit", "-ure"])
    d.note("T5's vectors for the parts of one of our tokens", (250, 0), 110, "muted")
    stages = [
        ("1. average them", theirs.mean(0), 1, "512 wide"),
        ("2. keep the main directions", narrow, 1, "128 wide"),
        ("3. rescale", narrow, 3, "as small as our random ones"),
    ]
    above: Box = pieces
    for row, (step, numbers, faded, note) in enumerate(stages, start=1):
        scale = faded * float(numbers.abs().max())
        vector = d.vector(numbers, (150, 10 + 56 * row), "weight", cell=(11, 16), scale=scale)
        d.arrow(above.bottom.moved(0, 3), vector.top.moved(0, -3))
        d.text(step, vector.top.moved(10, -21), anchor="start", size=12)
        d.note(note, (250, vector.y), 110, "muted")
        above = vector
    d.chip("voiture", above.left.moved(-44))
    return Figure(
        "Two of T5's wide vectors are averaged into one, which is narrowed and then rescaled, to "
        "become our embedding of a token.",
        d,
    )


def embeddings() -> Figure:
    panels = []
    for title, score, field, better in [
        ("BLEU: higher is better", bleu, "bleu", 1),
        ("Loss: lower is better", loss, "valid_loss", -1),
    ]:
        ax, start = plot(title, 1.3), float(score("baseline").mean())
        plot_seeds(ax, {"Random": score("baseline"), "From T5": score(T5)})
        end = start + better * pooled_margin(field)
        ax.axvspan(2 * start - end, end, color=COLOURS["accent"], alpha=0.15, linewidth=0)
        panels.append(ax)
    return Figure(
        "Three seeds each of random embeddings and of T5's. In BLEU, T5's lie on the edge of the "
        "margin. In loss, they lie far outside it.",
        *panels,
    )


def norms() -> Figure:
    panels = []
    for title, suffix in {"Two layers": "", "Six layers": ", 6 layers"}.items():
        ax = plot(title, 2.2, xlabel="Validation BLEU after 500 steps", xlim=(-2, 38))
        labels = [x.replace(" without", ",\nno").replace(" with ", ",\n") for x in ORDERS]
        plot_seeds(ax, {x: bleu(order + suffix) for x, order in zip(labels, ORDERS, strict=True)})
        panels.append(ax)
    return Figure(
        "At two layers, all four combinations lie between 26 and 36, and post-norm without warm-up "
        "is best. At six layers, those with warm-up are much the same, but for one post-norm run. "
        "Without warm-up, pre-norm is near 10 and post-norm is at zero.",
        *panels,
    )


def tuning() -> Figure:
    ax = plot(xlabel="Adam's peak rate", ylabel="BLEU after 500 steps", xscale="log", ylim=(0, 46))
    for start, suffix, style in [("random", ", random start", "o-"), ("zero", "", "s--")]:
        scores = [results("ablations")[f"Adam at {rate}{suffix}"]["bleu"] for rate in RATES]
        ax.plot(RATES, scores, style, label=f"{start} start")
    ax.set_xticks(RATES, list(map(str, RATES)))
    ax.set_xticks([], minor=True)
    muon = float(bleu("baseline").mean())
    ax.axhline(muon, color=COLOURS["muted"], linestyle=":")
    ax.text(RATES[-1], muon + 1, "Muon", ha="right", color=COLOURS["muted"])
    ax.legend(loc="upper left", bbox_to_anchor=(0, 0.87))
    return Figure(
        "Adam's BLEU at four rates. With a random start it peaks sharply at 0.004, still well "
        "below Muon. With a zero start it is much lower.",
        ax,
    )


def gaps_against_steps() -> Figure:
    def both_lengths(short: str, long: str) -> Tensor:
        return torch.stack([bleu(short), bleu(f"{long}, twice the steps")], dim=1)

    steps, base = [500, 1000], both_lengths("baseline", "baseline")
    axes: dict[str, Any] = {"xlabel": "Steps", "xticks": steps, "xlim": (400, 1100)}
    scores, gaps = plot("Validation BLEU", **axes), plot("The gap to the baseline", **axes)
    plot_runs(scores, steps, base, label="baseline, with Muon", color=COLOURS["weight"])
    gaps.axhline(0, color=COLOURS["weight"], linewidth=1.5)
    for name, short, role, style in [(T5, T5, "accent", "-."), ("Adam", ORDERS[0], "muted", "--")]:
        runs = both_lengths(short, name)
        plot_runs(scores, steps, runs, style, label=name, color=COLOURS[role])
        plot_runs(gaps, steps, runs - base, style, color=COLOURS[role])
        gaps.text(750, float((runs - base).mean()) + 1.3, name, ha="center", color=COLOURS[role])
    gaps.set_ylim(top=3.5)
    scores.set_ylim(bottom=23)
    scores.legend(loc="lower right")
    return Figure(
        "BLEU after 500 and 1,000 steps. T5's embeddings start a point above the baseline, and end "
        "almost level. Adam starts twelve points below, and ends six below.",
        scores,
        gaps,
    )


def remedies() -> Figure:
    runs = dict(sorted(results("recipe_search").items(), key=lambda item: -item[1]["bleu"]))
    losses, scores = plot("Loss", xlim=(0, 2)), plot("Validation BLEU")
    plot_seeds(scores, {name: torch.tensor([run["bleu"]]) for name, run in runs.items()})
    plot_seeds(losses, {name: torch.tensor([run["valid_loss"]]) for name, run in runs.items()})
    training = [run["train_loss"] for run in runs.values()]
    losses.plot(training, range(len(runs)), "x", color=COLOURS["muted"])
    losses.text(training[0], -0.6, "training", ha="center", color=COLOURS["muted"])
    losses.text(1.7, -0.6, "validation", ha="center", color=COLOURS["weight"])
    for ax in (losses, scores):
        ax.set_ylim(top=-1.4)
    return Figure(
        "Eight candidates. Their training losses differ widely, and their validation losses "
        "hardly at all. Dropout alone has the best BLEU, by a little.",
        losses,
        scores,
    )


def published() -> Figure:
    final, timed = results("published_score"), results("timed_training")["transformer, 10 minutes"]
    minutes = final["train"]["command_seconds"] / 60
    scores = {
        "A published GRU,\non a GPU": 59.02,
        "Our default, 10 min\non two cores": timed["test"]["tokenised_bleu"],
        f"Our preset, {minutes:.0f} min\non one core": final["test"]["tokenised_bleu"],
    }
    ax = plot(height=2.1, xlabel="Tokenised BLEU", xlim=(58, 66))
    ax.plot(final["test"]["interval"], [2, 2], "|-", color=COLOURS["weight"])
    plot_seeds(ax, {name: torch.tensor([score]) for name, score in scores.items()})
    for row, score in enumerate(scores.values()):
        ax.text(score, row - 0.2, f"{score:.1f}", ha="center")
    return Figure(
        "Three scores. Our ten-minute model is a little above the published one. Our preset is "
        "higher, and its whole interval lies above the published score.",
        ax,
    )
