import json

import pytest
from bs4 import BeautifulSoup

from attnbook.errors import AttnbookError
from attnbook.figures.sliders import Frame, SliderFigure

SLIDERS = {"a": [1, 2], "b": [1, 3, 5]}


def draw(a, b):
    return Frame([[a / 10, b / 10]], ["<script>"], ["$x$", "</s>"], f"<b>{a} and {b}</b>")


def parse(figure):
    return BeautifulSoup(figure._repr_html_(), "html.parser")


def test_there_is_a_frame_for_every_setting():
    data = json.loads(parse(SliderFigure(draw, SLIDERS, (2, 3))).div["data-figure"])
    assert [frame["numbers"] for frame in data["frames"]] == [
        [[a, b]] for a in (0.1, 0.2) for b in (0.1, 0.3, 0.5)
    ]
    assert [slider["start"] for slider in data["sliders"]] == [1, 1]


def test_the_still_figure_is_the_starting_frame_and_labels_stay_text():
    page = parse(SliderFigure(draw, SLIDERS, (2, 5)))
    assert [cell.text for cell in page.select("td[style]")] == ["0.2", "0.5"]
    assert [cell.text for cell in page.select("th")] == ["<script>", "$x$", "</s>"]
    assert page.select_one(".attn-reading").text == "<b>2 and 5</b>"
    assert len(page.select("script")) == 1 and not page.select("[id], [src], [href]")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((draw, SLIDERS, (2, 4)), "start must"),
        ((draw, SLIDERS, (2,)), "start must"),
        ((draw, SLIDERS, (2, 3), "pie"), "kind"),
        ((lambda a, b: draw(a, b)._replace(rows=[]), SLIDERS, (2, 3)), "must have shape"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(AttnbookError, match=message):
        SliderFigure(*arguments)
