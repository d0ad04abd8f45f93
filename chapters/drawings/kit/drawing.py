"""The book's visual language: chips, vectors, matrices, blocks, links and braces.

Each part is placed by its centre, and returns its `Box`.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch

from drawings.kit.canvas import SMALL, TEXT, WIDTH, Canvas, Place, Role, short
from drawings.kit.geometry import Box, Grid, Point
from drawings.kit.labels import width_of

CHIP_HEIGHT = 24
Numbers = Any  # a tensor, an array or nested lists


def as_tensor(numbers: Numbers) -> torch.Tensor:
    return torch.as_tensor(numbers).detach().double()


def printed(number: float, digits: int) -> str:
    return f"{number:z.{digits}f}".replace("-", "−").replace("inf", "∞")


class Drawing(Canvas):
    def chip(
        self, token: str, at: Place, role: Role = "plain", size: float = TEXT, fill: float = 0.1
    ) -> Box:
        """One token. `readable` gives the labels for a tokeniser's pieces."""
        box = Box(*at, chip_width(token, size), CHIP_HEIGHT)
        self.rectangle(box, role, fill, radius=9)
        self.text(token, at, "muted" if role == "muted" else "plain", size=size)
        return box

    def chips(
        self,
        tokens: Sequence[str],
        y: float,
        roles: Role | Sequence[Role] = "plain",
        xs: Sequence[float] | None = None,
        size: float = TEXT,
        gap: float = 4,
    ) -> list[Box]:
        """A sentence: side by side in the middle of the panel, unless `xs` places each chip."""
        if xs is None:
            ends = torch.tensor([chip_width(token, size) + gap for token in tokens]).cumsum(0)
            starts = torch.cat([torch.zeros(1), ends[:-1]])
            xs = ((starts + ends + WIDTH - ends[-1]) / 2).tolist()
        each = [roles] * len(tokens) if isinstance(roles, str) else roles
        placed = zip(tokens, xs, each, strict=True)
        return [self.chip(token, (x, y), role, size) for token, x, role in placed]

    def block(
        self,
        label: str,
        at: Place,
        role: Role = "plain",
        width: float | None = None,
        height: float | None = None,
        size: float = 13,
    ) -> Box:
        """A computation, such as "softmax" or "GRU"."""
        lines = label.split("\n")
        width = width or max(width_of(line, size) for line in lines) + 16
        box = self.rectangle(Box(*at, width, height or 16 * len(lines) + 10), role, 0.14, radius=3)
        self.text(label, at, size=size)
        return box

    def operator(self, sign: str, at: Place, role: Role = "plain") -> Box:
        """A sign such as + or × in a circle, where wires meet."""
        box = self.circle(at, 10, role, fill=0.06)
        self.text(sign, at, role)
        return box

    def matrix(
        self,
        numbers: Numbers,
        at: Place,
        role: Role = "weight",
        cell: float | tuple[float, float] = 18,
        digits: int | None = None,
        rows: Sequence[str] = (),
        columns: Sequence[str] = (),
        axes: tuple[str, str] | None = None,
        name: str = "",
        scale: float | None = None,
        allowed: Numbers | None = None,
    ) -> Grid:
        """Cells shaded by size, up to `scale`: 1 for weights, and else the largest number.

        `digits` prints the numbers; without it a negative one has a dash. `rows` go on the left
        and `columns` on top. `axes` names the two lengths, on the right and below, and `name` is
        below those. A cell where `allowed` is false is crossed out.
        """
        table = as_tensor(numbers)
        width, height = cell if isinstance(cell, tuple) else (cell, cell)
        num_rows, num_columns = table.shape
        grid = Grid(*at, width * num_columns, height * num_rows, num_rows, num_columns)
        sizes = table.abs().nan_to_num(posinf=0)
        scale = scale or (1 if role == "weight" else float(sizes.max()) or 1)
        darkest = 0.9 if digits is None else 0.5  # a printed number must show on its cell
        for i, j in torch.ones_like(table).nonzero().tolist():
            box, number = grid.cell(i, j), float(table[i, j])
            if allowed is not None and not allowed[i][j]:
                self.rectangle(box, "muted", 0, "cell", radius=0)
                self.cross(box)
                continue
            shade = darkest * min(float(sizes[i, j]) / scale, 1)
            self.rectangle(box, role, shade, "cell", 0)
            if digits is not None:
                self.text(printed(number, digits), box.centre, size=SMALL)
            elif number < 0 and min(width, height) >= 8:
                ink: Role = "paper" if shade > 0.55 else "plain"
                self.line(box.centre.moved(-2), box.centre.moved(2), role=ink, width=1.2)
        self.rectangle(grid, role, 0, radius=0)
        self.label_grid(grid, rows, columns)
        if axes:
            self.text(axes[0], grid.right.moved(4), "muted", "start", SMALL)
            self.text(axes[1], grid.bottom.moved(0, 10), "muted", size=SMALL)
        if name:
            self.text(name, grid.bottom.moved(0, 28 if axes and axes[1] else 13), role, bold=True)
        return grid

    def label_grid(self, grid: Grid, rows: Sequence[str], columns: Sequence[str]) -> None:
        assert len(rows) in (0, grid.num_rows) and len(columns) in (0, grid.num_columns)
        for i, label in enumerate(rows):
            self.text(label, grid.row(i).left.moved(-5), anchor="end", size=SMALL)
        crowded = any(width_of(label, SMALL) > grid.cell(0, 0).width + 1 for label in columns)
        for j, label in enumerate(columns):
            if crowded:
                self.text(label, grid.column(j).top.moved(0, -5), "plain", "start", SMALL, turn=90)
            else:
                self.text(label, grid.column(j).top.moved(0, -10), size=SMALL)

    def vector(
        self, numbers: Numbers, at: Place, role: Role = "plain", upright: bool = False, **style: Any
    ) -> Grid:
        """A row of cells, or a column if `upright`. `style` is as for a matrix."""
        row = as_tensor(numbers)[None]
        return self.matrix(row.T if upright else row, at, role, **style)

    def bars(
        self,
        numbers: Numbers,
        xs: Sequence[float],
        base: float,
        role: Role = "weight",
        unit: float = 50,
        width: float = 18,
        digits: int | None = 2,
    ) -> list[Box]:
        """Bars that stand on the height `base`, or hang from it. A 1 is `unit` tall."""
        self.line((xs[0] - width, base), (xs[-1] + width, base), role="muted", width=1)
        boxes = []
        for x, number in zip(xs, as_tensor(numbers).tolist(), strict=True):
            box = Box(x, base - number * unit / 2, width, abs(number) * unit)
            boxes.append(self.rectangle(box, role, 0.85, "flat", radius=1))
            if digits is not None:
                self.text(printed(number, digits), box.top.moved(0, -9), size=SMALL)
        return boxes

    def link(self, start: Place, end: Place, weight: float, role: Role = "weight") -> None:
        """An attention weight between two rows of chips: the heavier, the thicker and darker."""
        (x0, y0), (x1, y1), weight = start, end, float(weight)
        if weight >= 0.01:
            self.reach(y0, y1)
            steps = (x0, y0, x0, (y0 + y1) / 2, x1, (y0 + y1) / 2, x1, y1)
            curve = "M{} {}C{} {} {} {} {} {}".format(*map(short, steps))
            self.path(curve, role, 0.6 + 6 * weight, opacity=0.25 + 0.7 * weight)

    def brace(self, start: Place, end: Place, label: str = "", role: Role = "plain") -> Point:
        """Points to the right of its way: down, if drawn from left to right. Returns its tip."""
        length = math.dist(start, end)
        cos, sin = (end[0] - start[0]) / length, (end[1] - start[1]) / length

        def place(along: float, out: float) -> Point:
            return Point(*start).moved(along * cos - out * sin, along * sin + out * cos)

        half, curl = length / 2, min(5, length / 4)
        outline = [(0, 0), (0, 5), (curl, 5), (half - curl, 5), (half, 5), (half, 10)]
        outline += [(length - along, out) for along, out in reversed(outline[:-1])]
        points = [" ".join(map(short, place(*each))) for each in outline]
        self.path("M{}Q{} {}L{}Q{} {}Q{} {}L{}Q{} {}".format(*points), role, 1.2)
        self.reach(start[1], end[1], place(half, 10).y)
        if label and abs(sin) > abs(cos):
            self.text(label, place(half, 14), role, "end" if sin > 0 else "start", SMALL)
        elif label:
            self.text(label, place(half, 12 + 8 * len(label.split("\n"))), role, size=SMALL)
        return place(half, 10)

    def ring(self, box: Box, role: Role = "accent") -> Box:
        """Say "look here"."""
        return self.rectangle(Box.around(box, margin=1.5), role, 0, "ringed", radius=3)

    def group(self, *boxes: Box, role: Role = "muted", margin: float = 8) -> Box:
        """A dashed outline round parts that belong together."""
        return self.rectangle(Box.around(*boxes, margin=margin), role, 0.04, "dashed", radius=8)

    def cross(self, box: Box, role: Role = "muted") -> None:
        arm = 0.22 * min(box.width, box.height)
        for side in (-arm, arm):
            self.line(
                box.centre.moved(-arm, side), box.centre.moved(arm, -side), role=role, width=1
            )


def chip_width(token: str, size: float) -> float:
    return max(width_of(token, size) + 10, 20)
