"""Still plots. Each draws on the axes given, or on a new figure, and returns the axes."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from attnbook.errors import require
from attnbook.figures.fonts import legible
from attnbook.figures.tables import Numbers, as_table, mean_over_heads

INCHES_PER_TOKEN = 0.3
# With less room than these, neighbouring labels would print over each other.
LEAST_INCHES_PER_TOKEN = 0.17
LEAST_INCHES_TO_SLANT = 0.22


def plot_attention(
    weights: Numbers,
    source_tokens: Sequence[str],
    target_tokens: Sequence[str],
    ax: Axes | None = None,
) -> Axes:
    """Draw weights of shape [target, source] as a heat map, one row per target token.

    Given axes for layers and heads before those two, it draws the mean over them. If `ax` is too
    small for every label to be read, its figure is enlarged.
    """
    rows, columns = len(target_tokens), len(source_tokens)
    table = as_table("weights", mean_over_heads(weights), "target, source", rows, columns)
    if ax is None:
        size = (2.6 + INCHES_PER_TOKEN * columns, 1.4 + INCHES_PER_TOKEN * rows)
        _, ax = plt.subplots(figsize=size, layout="constrained")
    # A fixed scale, so that one shade means one weight in every map.
    image = ax.imshow(table, cmap="Purples", vmin=0, vmax=1)
    labels, style = legible(source_tokens)
    ax.set_xticks(range(columns), labels, rotation=45, ha="right", rotation_mode="anchor", **style)
    labels, style = legible(target_tokens)
    ax.set_yticks(range(rows), labels, **style)
    ax.set(xlabel="Source token", ylabel="Target token")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.05, 1)), label="Attention weight")
    if make_room(ax, rows, columns) < LEAST_INCHES_TO_SLANT:
        plt.setp(ax.get_xticklabels(), rotation=90, va="center")
        make_room(ax, rows, columns)  # upright labels take more of the height
    return ax


def make_room(ax: Axes, rows: int, columns: int) -> float:
    """Enlarge the figure if a map's cells are too small to label. Return their side, in inches."""
    figure = ax.figure.canvas.figure  # the whole figure, even if `ax` is in a subfigure
    if layout := figure.get_layout_engine():
        layout.execute(figure)
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    sides = np.divide(box.size, (columns, rows)) / figure.dpi
    growth = (LEAST_INCHES_PER_TOKEN / sides).clip(min=1)
    figure.set_size_inches(figure.get_size_inches() * growth)
    return float((sides * growth).min())


def plot_losses(
    curves: Mapping[str, Sequence[float]] | Sequence[float], ax: Axes | None = None
) -> Axes:
    """Draw one named line per training run, or one line if given a single run's losses.

    The `losses` of a `History` know their steps. Any others are at steps 1, 2, 3 and so on.
    """
    require(len(curves), "curves must hold at least one run, as in {'GRU': losses}")
    if ax is None:
        _, ax = plt.subplots(figsize=(5.5, 3.2), layout="constrained")
    named = curves if isinstance(curves, Mapping) else {"training": curves}
    lines = [
        ax.plot(getattr(losses, "steps", range(1, len(losses) + 1)), losses, linewidth=1.3)[0]
        for losses in named.values()
    ]
    names, style = legible(list(named))
    for name in ax.legend(lines, names, frameon=False).get_texts():
        name.update(style)
    ax.set(xlabel="Training step", ylabel="Loss")
    ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", steps=[1, 2, 5, 10], integer=True))
    ax.spines[["top", "right"]].set_visible(False)
    return ax
