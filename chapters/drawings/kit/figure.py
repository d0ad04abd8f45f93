"""Figures: panels side by side, which stack on a phone. A cell can show one, and so can a page."""

import itertools
import json
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from drawings.kit.canvas import Canvas
from drawings.kit.labels import markup
from drawings.kit.plot import plot_svg

Panel = Canvas | Axes


def panel_html(panel: Panel) -> str:
    if isinstance(panel, Canvas):
        title, picture = panel.title, panel.svg()
    else:
        title, picture = str(panel.get_label()), plot_svg(panel)
    heading = markup(title).replace("tspan", "span")
    return f'<div class="panel"><div class="panel-title">{heading}</div>\n{picture}\n</div>'


def framed(alt: str, panels: str) -> str:
    return f'<div class="panels" role="img" aria-label="{escape(alt)}">{panels}</div>'


class Figure:
    """`alt` says what the picture shows, for a reader who cannot see it."""

    def __init__(self, alt: str, *panels: Panel) -> None:
        self.alt, self.panels = alt, panels

    def __repr__(self) -> str:
        return f"<{self.alt}>"

    def _repr_html_(self) -> str:
        panels = "\n".join(map(panel_html, self.panels))
        return f'<div class="drawing mathjax_ignore">{framed(self.alt, panels)}</div>'


class Slider(NamedTuple):
    label: str
    settings: Sequence[Any]
    start: Any


class Choice(Slider):
    """A row of buttons, for settings that have no order."""


class Scene(NamedTuple):
    panels: Sequence[Panel]
    reading: str  # what to notice at these settings, in plain text


class LiveFigure(Figure):
    """Shows `draw(*settings)`. Every scene is drawn beforehand, so the page needs no Python.

    On paper and without scripts, the figure is the scene at each control's `start`.
    """

    def __init__(self, alt: str, draw: Callable[..., Scene], *controls: Slider) -> None:
        stops = list(itertools.product(*(control.settings for control in controls)))
        self.controls, self.scenes = controls, [draw(*settings) for settings in stops]
        self.first = stops.index(tuple(control.start for control in controls))
        super().__init__(alt, *self.scenes[self.first].panels)
        # A panel keeps one height, so that the page does not jump.
        for versions in zip(*(scene.panels for scene in self.scenes), strict=True):
            drawn = [panel for panel in versions if isinstance(panel, Canvas)]
            heights = [y for panel in drawn for y in (panel.highest, panel.lowest)]
            for panel in drawn:
                panel.reach(min(heights), max(heights))

    def _repr_html_(self) -> str:
        pictures = ["\n".join(map(panel_html, scene.panels)) for scene in self.scenes]
        lines: dict[str, int] = {}  # scenes share most of their lines, so each is stored once
        data = {
            "controls": [
                {
                    "label": control.label,
                    "settings": list(map(str, control.settings)),
                    "start": list(control.settings).index(control.start),
                    "buttons": isinstance(control, Choice),
                }
                for control in self.controls
            ],
            "scenes": [[lines.setdefault(x, len(lines)) for x in p.split("\n")] for p in pictures],
            "readings": [scene.reading for scene in self.scenes],
            "lines": list(lines),
        }
        # In an attribute, the data stays out of the site's search.
        text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
        quoted = text.replace("&", "&amp;").replace("'", "&#39;")
        return (
            f"<div class=\"drawing live mathjax_ignore\" data-scenes='{quoted}'>"
            f"{framed(self.alt, pictures[self.first])}"
            f'<p class="reading" role="status">{escape(self.scenes[self.first].reading)}</p></div>'
        )
