"""Strokes, shapes and words on an SVG, which takes its colours from the page's theme."""

import json
import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Literal

from drawings.kit.geometry import Box, Point
from drawings.kit.labels import markup, width_of, wrap

WIDTH = 360  # about a phone's, so that a unit is never much less than a pixel
MARGIN = 6
TEXT, SMALL = 14, 12  # nothing smaller can be read on a phone
LINE_SPACING = 1.25

# "accent" marks what to look at or what goes wrong, and "muted" what to look past. "paper" is the
# page's own colour, for a mark on a strong shade.
Role = Literal["plain", "query", "key", "value", "weight", "accent", "muted", "paper"]
Anchor = Literal["start", "middle", "end"]
Place = tuple[float, float]


def short(number: float) -> str:
    return f"{round(float(number), 2):g}"


class Canvas:
    """One panel, `WIDTH` wide and as tall as what is on it. Later parts cover earlier ones."""

    def __init__(self, title: str = "") -> None:
        self.title = title
        self.elements: list[str] = []
        self.highest, self.lowest = math.inf, -math.inf

    def add(self, tag: str, classes: str, inner: str = "", **attributes: float | str) -> None:
        settings = "".join(
            f' {name.replace("_", "-")}="{escape(x) if isinstance(x, str) else short(x)}"'
            for name, x in attributes.items()
        )
        self.elements.append(f'<{tag} class="{classes}"{settings}>{inner}</{tag}>')

    def reach(self, *heights: float) -> None:
        self.highest, self.lowest = min(self.highest, *heights), max(self.lowest, *heights)

    def text(
        self,
        label: str,
        at: Place,
        role: Role = "plain",
        anchor: Anchor = "middle",
        size: float = TEXT,
        bold: bool = False,
        turn: float = 0,
    ) -> Box:
        """Lines of text, centred on the height of `at`. `turn` is in degrees, anticlockwise."""
        (x, y), lines = at, label.split("\n")
        width, height = (
            max(width_of(line, size) for line in lines),
            len(lines) * size * LINE_SPACING,
        )
        turned = {"transform": f"rotate({-turn:g} {short(x)} {short(y)})"} if turn else {}
        for index, line in enumerate(lines):
            baseline = y + (index - (len(lines) - 1) / 2) * size * LINE_SPACING + 0.35 * size
            classes = f"{role} {anchor}{' bold' * bold}"
            self.add("text", classes, markup(line), x=x, y=baseline, font_size=size, **turned)
        offset = {"start": width / 2, "middle": 0, "end": -width / 2}[anchor]
        for along in (offset - width / 2, offset + width / 2):
            middle = y - along * math.sin(math.radians(turn))
            self.reach(middle - height / 2, middle + height / 2)
        return Box(x + offset, y, width, height)

    def note(
        self,
        words: str,
        at: Place,
        width: float = 150,
        role: Role = "plain",
        anchor: Anchor = "start",
    ) -> Box:
        """A remark written on the picture, wrapped to `width`."""
        return self.text("\n".join(wrap(words, width, SMALL)), at, role, anchor, SMALL)

    def rectangle(
        self,
        box: Box,
        role: Role = "plain",
        fill: float = 0.1,
        style: str = "edged",
        radius: float = 4,
    ) -> Box:
        """`style` is "edged", "dashed", "ringed" (a heavy edge), "cell" (a faint one) or "flat"."""
        self.reach(box.top.y, box.bottom.y)
        size = {"width": box.width, "height": box.height, "rx": radius}
        self.add(
            "rect", f"{role} {style}", "", x=box.left.x, y=box.top.y, fill_opacity=fill, **size
        )
        return box

    def circle(
        self,
        at: Place,
        radius: float = 4,
        role: Role = "plain",
        fill: float = 1,
        style: str = "edged",
    ) -> Box:
        x, y = at
        self.reach(y - radius, y + radius)
        self.add("circle", f"{role} {style}", cx=x, cy=y, r=radius, fill_opacity=fill)
        return Box(x, y, 2 * radius, 2 * radius)

    def polygon(self, corners: Sequence[Place], role: Role = "plain", fill: float = 0.15) -> None:
        self.reach(*(y for _, y in corners))
        points = " ".join(f"{short(x)},{short(y)}" for x, y in corners)
        self.add("polygon", f"{role} flat", points=points, fill_opacity=fill)

    def path(
        self, steps: str, role: Role, width: float = 1.5, dashed: bool = False, opacity: float = 1
    ) -> None:
        classes = f"{role} wire{' dashed' * dashed}"
        self.add("path", classes, d=steps, stroke_width=width, opacity=opacity)

    def line(
        self,
        *points: Place,
        role: Role = "plain",
        width: float = 1.5,
        dashed: bool = False,
        opacity: float = 1,
    ) -> None:
        """Straight from each point to the next. Many points make a curve."""
        self.reach(*(y for _, y in points))
        steps = "M" + "L".join(f"{short(x)} {short(y)}" for x, y in points)
        self.path(steps, role, width, dashed, opacity)

    def arrow(
        self,
        *points: Place,
        role: Role = "plain",
        width: float = 1.5,
        dashed: bool = False,
        bend: float = 0,
    ) -> None:
        """Through `points`. One that has two can bow out by `bend`, to its left."""
        if bend:
            points = tuple(bowed(*points, bend=bend))
        tip, length = Point(*points[-1]), 4.5 + 1.5 * width
        shaft = [p for p in points[1:-1] if math.dist(p, tip) > length]
        tail = (shaft or [points[0]])[-1]
        angle = math.atan2(tip.y - tail[1], tip.x - tail[0])

        def behind(turn: float, distance: float) -> Point:
            return tip.moved(-distance * math.cos(angle + turn), -distance * math.sin(angle + turn))

        self.line(points[0], *shaft, behind(0, 0.8 * length), role=role, width=width, dashed=dashed)
        self.polygon([tip, behind(0.45, length), behind(-0.45, length)], role, fill=1)

    def hotspot(self, box: Box, settings: Mapping[str, object]) -> None:
        """In a live figure, touching or dragging over `box` moves the named controls."""
        text = json.dumps({label: str(setting) for label, setting in settings.items()})
        size = {"width": box.width, "height": box.height}
        self.add("rect", "hotspot", "", x=box.left.x, y=box.top.y, data_settings=text, **size)

    def svg(self) -> str:
        top, height = self.highest - MARGIN, self.lowest - self.highest + 2 * MARGIN
        opening = f'<svg class="parts" viewBox="0 {short(top)} {WIDTH} {short(height)}">'
        return "\n".join([opening, *self.elements, "</svg>"])


def bowed(start: Place, end: Place, *, bend: float) -> list[Point]:
    """Points on a parabola whose middle is `bend` away from the straight line."""
    right, down = end[0] - start[0], end[1] - start[1]
    scale = 4 * bend / math.hypot(right, down)
    shares = (step / 16 for step in range(17))
    return [
        Point(*start).moved(
            t * (right + (1 - t) * scale * down), t * (down - (1 - t) * scale * right)
        )
        for t in shares
    ]
