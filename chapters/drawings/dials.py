"""A pair of components as the hand of a clock, for the two chapters on positions."""

import math
from typing import NamedTuple

from drawings.kit import Drawing, Point, Role


class Dial(NamedTuple):
    """Angles are in radians, clockwise from twelve."""

    drawing: Drawing
    centre: Point
    radius: float

    def at(self, angle: float, share: float = 1) -> Point:
        reach = share * self.radius
        return self.centre.moved(reach * math.sin(angle), -reach * math.cos(angle))

    def hand(self, angle: float, role: Role, dashed: bool = False) -> None:
        self.drawing.arrow(self.centre, self.at(angle), role=role, width=2, dashed=dashed)

    def sector(self, start: float, end: float, role: Role, share: float = 1) -> None:
        steps = math.ceil(abs(end - start) / 0.2)
        if steps:
            rim = [self.at(start + (end - start) * i / steps, share) for i in range(steps + 1)]
            self.drawing.polygon([self.centre, *rim], role, 0.4)


def dial(drawing: Drawing, centre: tuple[float, float], radius: float) -> Dial:
    drawing.circle(centre, radius, "muted", fill=0.04)
    return Dial(drawing, Point(*centre), radius)
