"""The parts of the chapters' figures, read back as the XML and the JSON that a page gets."""

import json
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from drawings.kit import COLOURS, Choice, Drawing, Figure, LiveFigure, Scene, Slider, plot, readable


def parts(drawing, tag):
    return ElementTree.fromstring(drawing.svg()).findall(tag)


def words(drawing):
    return ["".join(text.itertext()) for text in parts(drawing, "text")]


def test_a_cell_is_shaded_by_its_weight_and_stands_in_its_row_and_column():
    drawing = Drawing()
    grid = drawing.matrix([[0, 0.5, 0.5], [1, 0, 0]], (100, 50), cell=(20, 10))
    cells = [cell for cell in parts(drawing, "rect") if "cell" in cell.get("class")]
    shades = {(float(c.get("x")), float(c.get("y"))): float(c.get("fill-opacity")) for c in cells}
    assert {place: shade for place, shade in shades.items() if shade} == {
        (90, 40): 0.45,
        (110, 40): 0.45,
        (70, 50): 0.9,
    }
    assert grid.cell(1, 0).centre == (80, 55)


def test_numbers_are_printed_with_a_minus_sign_and_never_as_minus_zero():
    drawing = Drawing()
    drawing.vector([-1.26, -0.01, float("-inf")], (0, 0), digits=1)
    assert words(drawing) == ["−1.3", "0.0", "−∞"]


def test_a_token_stays_text():
    drawing = Drawing()
    drawing.chips(["</svg>", "a&b"], y=0)
    assert words(drawing) == ["</svg>", "a&b"]


def test_a_panel_is_tall_enough_for_what_is_on_it():
    drawing = Drawing()
    drawing.circle((0, -300), radius=10)
    drawing.line((0, 0), (0, 500))
    _, top, _, height = map(float, ElementTree.fromstring(drawing.svg()).get("viewBox").split())
    assert -320 < top <= -310 and 500 <= top + height < 510


def test_pieces_are_shown_as_a_reader_would_write_them():
    assert readable(["▁chat", "s", ".", "</s>"]) == ["chat", "-s", ".", "[end]"]


def test_a_plot_keeps_its_words_and_takes_the_colours_of_the_theme():
    ax = plot(xlabel="steps")
    ax.plot([0, 1], color=COLOURS["key"])
    html = Figure("A line.", ax)._repr_html_()
    assert ">steps</text>" in html and "var(--attn-key)" in html
    assert not any(colour in html for colour in COLOURS.values())


def test_a_live_figure_holds_each_scene_and_starts_at_the_chosen_one():
    def draw(size, word):
        drawing = Drawing()
        drawing.text(word, (0, size))
        return Scene([drawing], f"{word} at {size}")

    controls = Slider("Size", [1, 20, 300], 20), Choice("Word", ["it's", "<b>"], "<b>")
    page = BeautifulSoup(LiveFigure("Words.", draw, *controls)._repr_html_(), "html.parser")
    assert page.select_one(".reading").text == "<b> at 20" and page.find("text").text == "<b>"
    data = json.loads(page.div["data-scenes"])
    assert data["readings"][:3] == ["it's at 1", "<b> at 1", "it's at 20"]
    scenes = [
        BeautifulSoup("".join(data["lines"][i] for i in scene), "html.parser")
        for scene in data["scenes"]
    ]
    assert [scene.find("text").text for scene in scenes] == 3 * ["it's", "<b>"]
    assert len({scene.svg["viewbox"] for scene in scenes}) == 1  # so the page does not jump

    with pytest.raises(ValueError):
        LiveFigure("Words.", draw, Slider("Size", [1], 2), controls[1])
