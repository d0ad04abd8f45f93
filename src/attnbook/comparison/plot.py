"""The picture of a comparison: is the gap more than noise, and has it stopped moving?"""

from statistics import fmean

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from attnbook.figures.fonts import legible
from attnbook.training import History

MARKERS = "osD^vP*X"


def plot_comparison(
    bleu: dict[str, list[float]], margin: float | None, histories: dict[str, list[History]]
) -> Figure:
    """The panels are one above the other, so that they fit a phone."""
    heights = [0.5 + 0.35 * len(bleu), 2.2]
    figure, (top, bottom) = plt.subplots(
        2, figsize=(5.5, sum(heights) + 1.2), height_ratios=heights, layout="constrained"
    )
    plot_seeds(top, bleu, margin)
    plot_gaps(bottom, histories)
    for ax in (top, bottom):
        ax.spines[["top", "right"]].set_visible(False)
    plt.close(figure)  # or a notebook would show it twice
    return figure


def style(number: int) -> dict:
    return {"color": f"C{number - 1}" if number else "0.35", "marker": MARKERS[number % 8]}


def plot_seeds(ax: Axes, bleu: dict[str, list[float]], margin: float | None) -> None:
    for number, scores in enumerate(bleu.values()):
        ax.plot(scores, [number] * len(scores), linestyle="", alpha=0.6, **style(number))
        ax.vlines(fmean(scores), number - 0.35, number + 0.35, style(number)["color"])
    if margin is not None:
        centre = fmean(next(iter(bleu.values())))
        ax.axvspan(centre - margin, centre + margin, color="0.9", zorder=0)
        ax.set_title("A mean in the grey margin may differ by luck", fontsize="medium")
    names, font = legible(list(bleu))
    ax.set_yticks(range(len(bleu)), names, **font)
    ax.set(xlabel="Validation BLEU: each seed, and their mean", ylim=(len(bleu) - 0.5, -0.5))


def plot_gaps(ax: Axes, histories: dict[str, list[History]]) -> None:
    curves = [
        np.array([[(r.step, r.valid_loss) for r in h.reports if r.valid_loss] for h in own])
        for own in histories.values()
    ]
    for number, curve in enumerate(curves):
        steps, gaps = curve[0, :, 0], curve[..., 1] - curves[0][..., 1]
        ax.plot(steps, gaps.mean(0), markersize=4, **style(number))
        ax.fill_between(steps, gaps.min(0), gaps.max(0), color=style(number)["color"], alpha=0.15)
    ax.set_title("Has the gap stopped moving? Lower is better", fontsize="medium")
    ax.set(xlabel="Training step", ylabel="Validation loss,\nminus the baseline's")
