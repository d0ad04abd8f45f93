"""What stands in for a view on paper, and where scripts do not run."""

import itertools
from html import escape

import numpy as np

from attnbook.figures.playground.recording import Record

KINDS = {"encoder": "Encoder", "decoder": "Decoder", "cross": "Cross"}
LETTER, PADDING, GAP = 8.4, 14, 5  # pixels; only the reader's browser knows the font


def still(view: str, trace: Record) -> str:
    if view == "steer" or not trace["layers"]:
        return choices(trace)
    return small_maps(trace) if view == "inside" else links(trace)


def links(trace: Record) -> str:
    """The two sentences, joined by the mean weights of the heads that read the source."""
    heads = [head for x in trace["layers"] if x["kind"] == "cross" for head in x["heads"]]
    weights = np.mean([head["weights"] for head in heads], axis=0)
    rows = trace["source"], trace["target"]
    width = max(sum(chip_width(label) + GAP for label in row) for row in rows)
    above, below = (centres(row, width) for row in rows)
    curves = "".join(
        f'<path class="link" d="M{above[j]} 27C{above[j]} 75 {below[i]} 75 {below[i]} 123" '
        f'stroke-width="{0.6 + 7 * weight:.1f}" opacity="{min(1, 0.08 + 1.2 * weight):.2f}"/>'
        for (i, j), weight in np.ndenumerate(weights)
        if weight >= 0.03
    )
    chips = "".join(
        f'<rect x="{x - chip_width(label) / 2:.1f}" y="{y}" width="{chip_width(label):.1f}" '
        f'height="26" rx="9"/><text x="{x}" y="{y + 18}">{escape(label)}</text>'
        for row, xs, y in ((rows[0], above, 1), (rows[1], below, 123))
        for label, x in zip(row, xs, strict=True)
    )
    return (
        f'<svg class="still-links" viewBox="0 0 {width:.0f} 150" style="max-width: {width:.0f}px" '
        'role="img" aria-label="Lines join each piece that the model wrote to the pieces that it '
        f'looked at.">{curves}{chips}</svg>'
    )


def chip_width(label: str) -> float:
    return LETTER * len(label) + PADDING


def centres(labels: list[str], width: float) -> list[float]:
    widths = [chip_width(label) for label in labels]
    gap = (width - sum(widths)) / len(widths)
    ends = itertools.accumulate(own + gap for own in widths)
    return [round(end - (own + gap) / 2, 1) for end, own in zip(ends, widths, strict=True)]


def small_maps(trace: Record) -> str:
    """A row for each layer, and in it a map for each head."""
    groups = []
    for kind, title in KINDS.items():
        rows = "".join(
            f'<div class="layer"><span>{layer["number"]}</span>'
            + "".join(small_map(head["weights"]) for head in layer["heads"])
            + "</div>"
            for layer in trace["layers"]
            if layer["kind"] == kind
        )
        if rows:
            groups.append(f'<div class="stack"><b>{title}</b>{rows}</div>')
    alt = "A small heat map for each head, with a row for each layer."
    return f'<div class="stacks" role="img" aria-label="{alt}">{"".join(groups)}</div>'


def small_map(weights: list[list[float]]) -> str:
    tenths = (10 * np.array(weights)).round()
    paths = "".join(
        f'<path opacity="{shade / 10}" d="'
        + "".join(f"M{j} {i}h1v1h-1z" for i, j in np.argwhere(tenths == shade))
        + '"/>'
        for shade in np.unique(tenths[tenths > 0])
    )
    box = f"0 0 {tenths.shape[1]} {tenths.shape[0]}"
    return f'<svg class="small-map" viewBox="{box}" preserveAspectRatio="none">{paths}</svg>'


def choices(trace: Record) -> str:
    """A column for each step, with its likeliest pieces."""
    columns = (
        "".join(
            f'<span class="choice{" taken" if rank == 0 else ""}" style="--p: {x["probability"]}">'
            f"{escape(x['label'])} <small>{x['probability']:.0%}</small></span>"
            for rank, x in enumerate(step)
        )
        for step in trace["choices"]
    )
    return f'<div class="steps"><div>{"</div><div>".join(columns)}</div></div>'
