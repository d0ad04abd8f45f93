"""An HTML figure with sliders. Python computes every frame, so the page needs no kernel."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from attnbook.errors import require, require_choice
from attnbook.figures.html import figure_html
from attnbook.figures.tables import Numbers, as_table

# Bars and maps show numbers from 0 to 1, and dials show angles in radians.
KINDS = ("bars", "map", "dials")
LONGEST_LEVEL_LABEL = 4  # characters; a longer one would run into its neighbour


class Frame(NamedTuple):
    numbers: Numbers  # [rows, columns]
    rows: Sequence[str]
    columns: Sequence[str]
    note: str  # what to read off this frame


class SliderFigure:
    """Shows `draw(*settings)`, with one slider for each setting.

    `sliders` maps each label to its settings, and `start` gives the first setting of each. On
    paper and without scripts, the figure is that first frame.
    """

    def __init__(
        self,
        draw: Callable[..., Frame],
        sliders: Mapping[str, Sequence[Any]],
        start: Sequence[Any],
        kind: str = "bars",
    ) -> None:
        require_choice("kind", kind, KINDS)
        require(
            len(start) == len(sliders)
            and all(first in stops for first, stops in zip(start, sliders.values(), strict=True)),
            f"start must give one of the settings of each slider; got {list(start)}",
        )
        self._kind = kind
        self._sliders = [
            {"label": label, "stops": list(map(str, stops)), "start": list(stops).index(first)}
            for (label, stops), first in zip(sliders.items(), start, strict=True)
        ]
        self._frames = [plain(draw(*stops)) for stops in itertools.product(*sliders.values())]
        self._first = plain(draw(*start))

    def __repr__(self) -> str:
        return "<SliderFigure>"

    def _repr_html_(self) -> str:
        data = {"sliders": self._sliders, "frames": self._frames}
        classes = [f"attn-{self._kind}"]
        longest = max((len(name) for frame in self._frames for name in frame["columns"]), default=0)
        if self._kind == "map" or (self._kind == "bars" and longest > LONGEST_LEVEL_LABEL):
            classes.append("attn-upright")
        return figure_html("sliders", data, still(self._first), *classes)


def plain(frame: Frame) -> dict[str, Any]:
    rows, columns = list(map(str, frame.rows)), list(map(str, frame.columns))
    numbers = as_table("numbers", frame.numbers, "rows, columns", len(rows), len(columns))
    rounded = [[x or 0 for x in row] for row in numbers.round(2).tolist()]  # 0 is shorter than 0.0
    return {"numbers": rounded, "rows": rows, "columns": columns, "note": frame.note}


def still(frame: dict[str, Any]) -> str:
    """Each cell holds its number too, for Jupyter drops the styles of an untrusted notebook."""
    header = "".join(f'<th scope="col"><span>{escape(x)}</span></th>' for x in frame["columns"])
    body = "".join(
        f'<tr><th scope="row">{escape(name)}</th>'
        + "".join(f'<td style="--x: {x}"><span>{x}</span></td>' for x in numbers)
        + "</tr>"
        for name, numbers in zip(frame["rows"], frame["numbers"], strict=True)
    )
    return (
        f'<div class="attn-frame"><table style="--columns: {len(frame["columns"])}">'
        f"{body}<tr><td></td>{header}</tr></table></div>"
        f'<div class="attn-reading" role="status">{escape(frame["note"])}</div>'
    )
