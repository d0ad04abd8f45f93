"""However long a sentence is, no label of a map prints over its neighbour."""

import itertools
import math

import matplotlib.pyplot as plt
import pytest
import torch

from attnbook.figures import plot_attention
from attnbook.figures.widgets import MAX_TOKENS, draw_step
from attnbook.translator import AttentionMap

SHAPES = [(9, 11), (18, 20), (30, 34), (MAX_TOKENS, 5), (6, 2 * MAX_TOKENS)]
every_shape = pytest.mark.parametrize(("source", "target"), SHAPES)


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def uniform(source, target):
    weights = torch.full((target, source), 1 / source)
    return AttentionMap(weights, ["▁children"] * source, ["▁fatiguées"] * target)


def assert_legible(ax):
    ax.figure.canvas.figure.draw_without_rendering()
    for axis, labels in enumerate([ax.get_xticklabels(), ax.get_yticklabels()]):
        for first, second in itertools.pairwise(labels):
            one, other = (x.get_transform().transform(x.get_position()) for x in (first, second))
            points = abs(one - other)[axis] * 72 / ax.figure.dpi
            slant = math.sin(math.radians(first.get_rotation())) if axis == 0 else 0
            assert points * (slant or 1) >= first.get_fontsize() >= 9


@every_shape
def test_in_the_explorer(source, target):
    figure = draw_step(uniform(source, target), step=0)
    for ax in figure.axes:
        assert_legible(ax)
    assert figure.get_figwidth() < 14, "a notebook would shrink it too far"


@every_shape
def test_in_a_figure_of_its_own(source, target):
    assert_legible(plot_attention(*uniform(source, target)))


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["constrained", None])
def test_in_panels_that_were_made_for_a_short_sentence(layout):
    _, axes = plt.subplots(2, 2, figsize=(9, 7.5), layout=layout)
    for ax in axes.flat:
        plot_attention(*uniform(30, 34), ax=ax).set_title("Head")
    for ax in axes.flat:
        assert_legible(ax)


def test_a_figure_with_room_keeps_its_size():
    figure, ax = plt.subplots(figsize=(6, 5), layout="constrained")
    plot_attention(*uniform(9, 11), ax=ax)
    assert figure.get_size_inches().tolist() == [6, 5]
