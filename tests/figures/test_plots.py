import copy
import json

import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch

from attnbook.errors import AttnbookError
from attnbook.figures import plot_attention, plot_losses
from attnbook.training import History, Report

WEIGHTS = [[0.5, 0.25, 0.25], [0.0, 0.25, 0.75]]
SOURCE, TARGET = ["a", "b", "c"], ["x", "y"]


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def texts(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize(
    "weights",
    [
        WEIGHTS,
        np.array(WEIGHTS),
        torch.tensor(WEIGHTS, requires_grad=True),
        torch.tensor(WEIGHTS, dtype=torch.bfloat16),
    ],
)
def test_rows_are_target_tokens_on_a_fixed_scale(weights):
    ax = plot_attention(weights, SOURCE, TARGET)
    assert ax.images[0].get_array().tolist() == WEIGHTS
    assert ax.images[0].get_clim() == (0, 1)
    assert texts(ax.get_xticklabels()) == SOURCE
    assert texts(ax.get_yticklabels()) == TARGET


def test_dollar_signs_stay_text():
    not_valid_math = r"$\nonsense{$"
    heat_map = plot_attention(WEIGHTS, ["$x$", "b", not_valid_math], ["y", not_valid_math])
    curves = plot_losses({not_valid_math: [2.0, 1.0]})
    for ax in (heat_map, curves):
        ax.figure.canvas.draw()  # raises if matplotlib typesets the label
    assert not any(label.get_parse_math() for label in heat_map.get_xticklabels())


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.transpose(WEIGHTS), r"\[target, source\] = \[2, 3\]; got \[3, 2\]"),
        (WEIGHTS[0], r"got \[3\]"),
        (np.full((2, 3), np.nan), "NaN"),
    ],
)
def test_bad_weights_are_refused_before_a_figure_opens(weights, message):
    with pytest.raises(AttnbookError, match=message):
        plot_attention(weights, SOURCE, TARGET)
    assert not plt.get_fignums()


def test_losses_start_at_step_one_and_keep_their_names():
    ax = plot_losses({"GRU": [3.0, 2.0, 1.5], "_LSTM": [4.0, 1.0]})
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[1, 3.0], [2, 2.0], [3, 1.5]],
        [[1, 4.0], [2, 1.0]],
    ]
    assert texts(ax.get_legend().get_texts()) == ["GRU", "_LSTM"]


def test_no_curves_is_an_error():
    with pytest.raises(AttnbookError, match="at least one run"):
        plot_losses({})


def test_given_axes_are_used():
    figure, (left, right) = plt.subplots(1, 2)
    assert plot_attention(WEIGHTS, SOURCE, TARGET, ax=left) is left
    assert plot_losses({"run": [1.0]}, ax=right) is right
    assert plt.get_fignums() == [figure.number]


def test_a_runs_losses_stand_at_the_steps_where_they_were_measured():
    steps = [10, 20, 30, 35]
    history = History([Report(step=n, progress=0, seconds=0, tokens=0, loss=1 / n) for n in steps])
    curves = {"all": history.losses, "late": history.losses[2:], "own": [3.0, 2.0]}
    assert [list(line.get_xdata()) for line in plot_losses(curves).lines] == [
        steps,
        [30, 35],
        [1, 2],
    ]
    assert list(plot_losses(history.losses).lines[0].get_xdata()) == steps
    assert json.loads(json.dumps(copy.deepcopy(history.losses))) == [1 / n for n in steps]
