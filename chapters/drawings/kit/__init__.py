"""The parts that every figure is made of, so that the book has one visual language."""

from drawings.kit.canvas import Role
from drawings.kit.drawing import Drawing
from drawings.kit.figure import Choice, Figure, LiveFigure, Scene, Slider
from drawings.kit.geometry import Box, Grid, Point
from drawings.kit.labels import readable
from drawings.kit.plot import COLOURS, plot, plot_runs, plot_seeds

__all__ = [
    "COLOURS",
    "Box",
    "Choice",
    "Drawing",
    "Figure",
    "Grid",
    "LiveFigure",
    "Point",
    "Role",
    "Scene",
    "Slider",
    "plot",
    "plot_runs",
    "plot_seeds",
    "readable",
]
