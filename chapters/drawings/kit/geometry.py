"""Places in a drawing. As in SVG, x grows to the right and y grows downwards."""

from dataclasses import dataclass
from typing import NamedTuple, Self


class Point(NamedTuple):
    x: float
    y: float

    def moved(self, right: float = 0, down: float = 0) -> "Point":
        return Point(self.x + right, self.y + down)


@dataclass(frozen=True)
class Box:
    """Where a part was drawn: its centre and its size. Arrows run between the sides of boxes."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return Point(self.x, self.y)

    @property
    def top(self) -> Point:
        return Point(self.x, self.y - self.height / 2)

    @property
    def bottom(self) -> Point:
        return Point(self.x, self.y + self.height / 2)

    @property
    def left(self) -> Point:
        return Point(self.x - self.width / 2, self.y)

    @property
    def right(self) -> Point:
        return Point(self.x + self.width / 2, self.y)

    @classmethod
    def around(cls, *boxes: "Box", margin: float = 0) -> Self:
        left, right = min(box.left.x for box in boxes), max(box.right.x for box in boxes)
        top, bottom = min(box.top.y for box in boxes), max(box.bottom.y for box in boxes)
        width, height = right - left + 2 * margin, bottom - top + 2 * margin
        return cls((left + right) / 2, (top + bottom) / 2, width, height)


@dataclass(frozen=True)
class Grid(Box):
    """A vector or a matrix, whose cells, rows and columns are boxes too."""

    num_rows: int
    num_columns: int

    def cell(self, row: int, column: int) -> Box:
        width, height = self.width / self.num_columns, self.height / self.num_rows
        x, y = self.left.x + (column + 0.5) * width, self.top.y + (row + 0.5) * height
        return Box(x, y, width, height)

    def row(self, row: int) -> Box:
        return Box.around(self.cell(row, 0), self.cell(row, self.num_columns - 1))

    def column(self, column: int) -> Box:
        return Box.around(self.cell(0, column), self.cell(self.num_rows - 1, column))
