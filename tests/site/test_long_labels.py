"""In a browser, the labels of a long sentence do not print over each other."""

import itertools

import pytest

from attnbook.figures.sliders import Frame, SliderFigure

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("kind", ["map", "bars"])
@pytest.mark.parametrize("width", [360, 1200])
def test_a_slider_figure_scrolls_sideways_rather_than_crowd_its_labels(browser, kind, width):
    def draw(length):
        return Frame([[0.5] * length], ["row"], ["▁children"] * length, "")

    page = browser.new_page(viewport={"width": width, "height": 600})
    page.set_content(SliderFigure(draw, {"Length": [3, 60]}, [3], kind)._repr_html_())
    page.get_by_role("slider").press("ArrowRight")
    boxes = page.locator("th[scope=col] > span").evaluate_all(
        "labels => labels.map(label => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 60
    assert all(first["right"] <= second["left"] for first, second in itertools.pairwise(boxes))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
