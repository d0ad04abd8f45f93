"""Scoring translations, and how far to trust a score."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import torch
from evidence import results
from torch import Tensor

from attnbook import metrics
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
)

REFERENCE = "le chat noir est sur le lit"
OUTPUTS = {
    "one mistake": "le chat noir est sur un lit",
    "repeated": "le le le le le le le",
    "shuffled": "lit le sur est noir chat le",
    "cut short": "le chat noir est",
}


def matches(ours: Sequence[str], theirs: Sequence[str], k: int) -> list[bool]:
    """Which of our runs of `k` earn credit. Each of their runs can be used once."""
    unused, found = Counter(tuple(theirs[i : i + k]) for i in range(len(theirs) - k + 1)), []
    for i in range(len(ours) - k + 1):
        run = tuple(ours[i : i + k])
        found.append(unused[run] > 0)
        unused[run] -= 1
    return found


def underline(d: Drawing, items: Sequence[Box], found: Sequence[bool], y: float) -> None:
    """A line under each run, staggered so that none overlap. A run with no match is dashed."""
    k = len(items) - len(found) + 1
    for i, hit in enumerate(found):
        level = y + 7 * (i % k)
        ends = (items[i].left.x + 3.5, level), (items[i + k - 1].right.x - 3.5, level)
        d.line(*ends, role="weight" if hit else "accent", width=4 if hit else 1.2, dashed=not hit)


def n_grams() -> LiveFigure:
    def draw(name: str) -> Scene:
        ours, theirs, d = OUTPUTS[name].split(), REFERENCE.split(), Drawing()
        xs = [76 + 40 * i for i in range(len(theirs))]
        d.text("reference", (0, 0), "muted", "start", 12)
        d.text("output", (0, 34), anchor="start", size=12)
        d.chips(theirs, 0, "muted", xs, 12)
        chips, precisions = d.chips(ours, 34, "plain", xs[: len(ours)], 12), []
        for k, y in zip(range(1, 5), (64, 92, 127, 169), strict=True):
            found = matches(ours, theirs, k)
            underline(d, chips, found, y)
            middle = y + 3.5 * (k - 1)
            d.text(f"{k}-grams", (0, middle), "muted", "start", 12)
            d.text(f"{sum(found)}/{len(found)}", (358, middle), "weight", "end", 13, bold=True)
            precisions.append(sum(found) / len(found))
        mean, brevity = math.prod(precisions) ** 0.25, math.exp(1 - len(theirs) / len(ours))
        return Scene(
            [d],
            f"The four precisions have a geometric mean of {mean:.2f}, and the brevity penalty is "
            f"{brevity:.2f}. BLEU is {100 * mean * brevity:.0f}.",
        )

    return LiveFigure(
        "A translation under its reference, with a line under each of its runs of one to four "
        "words. Runs that match are solid, and the others dashed. One wrong word spoils every run "
        "that includes it.",
        draw,
        Choice("Output", list(OUTPUTS), "one mistake"),
    )


def kinds_of_bleu() -> Figure:
    scores, d = results("search_and_scores")["scores"], Drawing()
    kinds = {
        "Corpus BLEU": "sacrebleu",
        "Tokenised BLEU": "tokenised_bleu",
        "Mean sentence BLEU": "mean_sentence_bleu",
        "Mean d2l BLEU × 100": "d2l_2",
        "Corpus BLEU, with\nall the references": "all_references",
    }
    for row, (name, field) in enumerate(kinds.items()):
        width, y = 2.2 * scores[field], 32 * row
        d.text(name, (138, y), anchor="end", size=12, bold=not row)
        bar = Box(144 + width / 2, y, width, 20)
        d.rectangle(bar, "muted" if row else "weight", 0.4 if row else 0.85, "flat", radius=1)
        d.text(f"{scores[field]:.1f}", bar.right.moved(6), anchor="start", size=12)
    return Figure(
        "Five scores of the same translations, as bars. That of d2l is far the highest.", d
    )


def characters() -> Figure:
    reference, panels = "les filles fatiguées dorment", []
    for title, word in {"Nearly right": "fatiguée", "Nonsense": "fromage"}.items():
        output, d = reference.replace("fatiguées", word), Drawing(f"{title}: “{word}”")
        letters = []
        for place, letter in enumerate(output):
            if letter != " ":
                letters.append(Box(18 + 12.4 * place, 0, 12.4, 16))
                d.text(letter, letters[-1].centre, size=15)
        underline(d, letters, matches(output.replace(" ", ""), reference.replace(" ", ""), 3), 18)
        bleu = metrics.sentence_bleu(output, reference)
        chrf = metrics.corpus_chrf([output], [reference])
        d.text(f"BLEU {bleu:.0f}, chrF {chrf:.0f}", (180, 56), size=13)
        panels.append(d)
    return Figure(
        "Runs of three letters, marked under two outputs. With 'fatiguée' nearly all match, and "
        "with 'fromage' many do not. BLEU gives the two the same score, and chrF does not.",
        *panels,
    )


def resampling() -> LiveFigure:
    right = torch.tensor([[9.0, 3, 7, 2, 8, 6], [8, 3, 5, 3, 6, 5]])  # [system, sentence]
    draws = torch.randint(6, (100, 6), generator=torch.Generator().manual_seed(2))
    leads = (right[0] - right[1])[draws].sum(1).long().tolist()

    def draw(count: int) -> Scene:
        d, latest = Drawing("Draw sentences with replacement"), draws[count - 1]
        grids = []
        for y, name, chosen in [(40, "test set", torch.arange(6)), (170, f"draw {count}", latest)]:
            table = right[:, chosen]
            grids.append(d.matrix(table, (190, y), "plain", (36, 22), 0, ["A", "B"], scale=30))
            d.text(name, (0, y), "muted", "start", 12)
            for system, total in enumerate(table.sum(1)):
                place = grids[-1].row(system).right.moved(8)
                d.text(f"= {total:.0f}", place, anchor="start", size=12, bold=True)
        for column, sentence in enumerate(latest.tolist()):
            d.arrow(grids[0].column(sentence).bottom, grids[1].column(column).top, role="weight")
        d.text("a column for each sentence", (190, 6), "muted", size=12)

        pile, heights = Drawing("Record A's lead"), Counter[int]()
        for number, lead in enumerate(leads[:count], start=1):
            heights[lead] += 1
            at = (116 + 19 * lead, 176 - 9 * heights[lead])
            pile.circle(at, 4, "accent" if number == count else "weight", style="flat")
        pile.line((2, 175), (358, 175), role="muted", width=1)
        pile.line((116, 175), (116, 10), role="muted", width=1, dashed=True)
        for lead in (-5, 0, 5, 10):
            pile.text(str(lead).replace("-", "−"), (116 + 19 * lead, 187), "muted", size=12)
        wins = sum(lead > 0 for lead in leads[:count])
        return Scene(
            [d, pile],
            f"In this draw, A's lead is {leads[count - 1]}. So far A has won {wins} of {count}.",
        )

    return LiveFigure(
        "Six sentences are drawn from a test set of six, some twice and some not at all. Both "
        "systems are scored on the draw, and the difference is added to a growing pile of dots.",
        draw,
        Slider("Draws", [1, 2, 3, 4, 5, 10, 20, 50, 100], 20),
    )


def bootstrap(systems: Mapping[str, Tensor]) -> Figure:
    """`systems` has two entries, each with a system's score on every draw."""
    first, second = systems.values()
    both = torch.cat([first, second])
    span = float(both.max() - both.min())
    apart = plot("Each system alone", 2.3, xlabel="BLEU", ylabel="Draws")
    for (name, scores), style in zip(systems.items(), ("-", "--"), strict=True):
        apart.hist(scores.numpy(), bins=24, histtype="step", label=name, linestyle=style)
    apart.margins(y=0.3)
    apart.legend(loc="upper center", ncols=2, borderaxespad=0)

    leads = first - second
    paired = plot("Their difference, draw by draw", 2.3, xlabel="BLEU", ylabel="Draws")
    paired.hist(leads.numpy(), bins=16, histtype="stepfilled", color=COLOURS["weight"], alpha=0.7)
    paired.axvline(0, color=COLOURS["plain"], linewidth=1, linestyle=":")
    paired.set_xlim(float(leads.mean()) - span / 2, float(leads.mean()) + span / 2)
    return Figure(
        "Histograms of a thousand draws. The two systems' scores are wide, and overlap. On the "
        "same scale, their difference is much narrower.",
        apart,
        paired,
    )
