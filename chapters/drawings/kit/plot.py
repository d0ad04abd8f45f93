"""Matplotlib's axes as a panel. Its text stays text, and its colours follow the page's theme."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

# A plot in any other colour would not follow the theme. The last four are for lines that are no
# query, key or value, in the order in which lines take them.
COLOURS = {
    "query": "#b84300",
    "key": "#0b62c4",
    "value": "#00785a",
    "weight": "#6a51a3",
    "accent": "#c51b7d",
    "muted": "#606060",
    "plain": "#000000",
}
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "attnbook"}


def plot(title: str = "", height: float = 2.7, **settings: Any) -> Axes:
    """Plain axes, as wide as a phone. `height` is in inches, and `settings` go to their `set`."""
    ax = Figure((3.9, height), layout="constrained", facecolor="none").add_subplot(facecolor="none")
    ax.set_prop_cycle(color=list(COLOURS.values())[3:])
    ax.set(label=title, **settings)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_runs(ax: Axes, x: Sequence[float], seeds: Tensor, style: str = "-", **line: Any) -> None:
    """A line through the means of `seeds`, which is [seed, x], and a dot for each seed."""
    (mean,) = ax.plot(x, seeds.mean(0), style, linewidth=1.5, **line)
    ax.plot(x, seeds.T, ".", color=mean.get_color(), markersize=3.5)


def plot_seeds(ax: Axes, variants: Mapping[str, Tensor]) -> None:
    """One row for each variant, with a dot for each seed."""
    for row, seeds in enumerate(variants.values()):
        ax.plot(seeds, [row] * len(seeds), "o", color=COLOURS["weight"], alpha=0.65)
    ax.set_yticks(range(len(variants)), list(variants))
    ax.set_ylim(len(variants) - 0.5, -0.5)
    ax.grid(axis="y", alpha=0.25)


def plot_svg(ax: Axes) -> str:
    if legend := ax.get_legend():
        legend.set_frame_on(False)
    figure, file = ax.figure, io.StringIO()
    assert isinstance(figure, Figure)
    with matplotlib.rc_context(STYLE):
        figure.savefig(file, format="svg")
    size, body = re.split(r'viewBox="([^"]*)"[^>]*>', file.getvalue())[1:]
    # Its style sheet would reach the whole page, and each plot would repeat its groups' names.
    body = re.sub(r"(?s)<(metadata|style).*?</\1>", "", body)
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    body = re.sub(r"; font-family: [^;\"]*", "", re.sub(r"(?m)^ +", "", body))
    for role, colour in COLOURS.items():
        body = body.replace(colour, f"var(--attn-{role})")
    return f'<svg class="plot" viewBox="{size}">{body}'
