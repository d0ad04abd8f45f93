"""The live directive in a chapter, and the figures that a notebook's output carries."""

import io

import pytest
import tiny
from live_models import VIEWS, shipped
from playwright.sync_api import expect
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from attnbook import Translator
from attnbook.figures import AttentionStepper, TranslationFigure
from attnbook.figures.sliders import Frame, SliderFigure

SENTENCE = "I have a red car."


def directive(view, model="both", sentence=SENTENCE):
    options = f":model: {model}\n:sentence: {sentence}\n:name: fig-{view}"
    return f"```{{live}} {view}\n{options}\n\nThe *caption*.\n```\n"


def build(folder, *directives):
    """The chapter's address, and the build's warnings."""
    (folder / "chapters").mkdir()
    (folder / "index.md").write_text("# Book\n```{toctree}\nchapters/one\n```\n", encoding="utf-8")
    (folder / "chapters/one.md").write_text("\n".join(["# One", *directives]), encoding="utf-8")
    settings = {"extensions": ["myst_parser", "live_models"], "numfig": True}
    warnings, out = io.StringIO(), folder / "html"
    with docutils_namespace():
        Sphinx(folder, None, out, folder / "trees", "html", settings, None, warnings).build()
    return (out / "chapters/one.html").as_uri(), warnings.getvalue()


@pytest.fixture(scope="module")
def chapter(tmp_path_factory):
    address, warnings = build(tmp_path_factory.mktemp("book"), *map(directive, VIEWS))
    assert not warnings
    return address


def test_a_mistaken_directive_is_reported(tmp_path):
    mistakes = directive("peek"), directive("look", "luong"), directive("look", sentence="Go. Run.")
    _, warnings = build(tmp_path, *mistakes)
    assert all(words in warnings for words in ("'peek'", "luong", "give one sentence"))


@pytest.mark.browser
def test_a_chapters_views_load_no_weights_until_the_reader_needs_them(browser, chapter):
    with browser.new_page() as page:
        loaded = []
        page.on("request", lambda request: loaded.append(request.url))
        page.goto(chapter)
        expect(page.locator("#fig-steer .caption-number")).to_have_text("Fig. 4")
        page.locator("#fig-look .chip.target").first.click()
        page.locator("#fig-inside button.head").last.click()
        expect(page.locator(".attn-playground .panel")).to_have_count(2 * len(VIEWS))
        assert not [url for url in loaded if "bahdanau-" in url or "transformer-" in url]

        for view in ("look", "steer"):
            figure = page.locator(f"#fig-{view}")
            figure.get_by_label("English sentence").fill("We are tired.")
            wanted = shipped("bahdanau").translate(["We are tired."], beam_size=1)
            expect(figure.get_by_label("Bahdanau's translation")).to_have_text(wanted)
        assert sum("bahdanau-00" in url for url in loaded) == 1
        assert page.url == chapter


@pytest.mark.browser
@pytest.mark.parametrize(("scripts", "media"), [(False, "screen"), (True, "print")])
def test_without_scripts_and_on_paper_there_is_a_still_picture(browser, chapter, scripts, media):
    with browser.new_page(java_script_enabled=scripts) as page:
        page.emulate_media(media=media)
        page.goto(chapter)
        for view in VIEWS:
            still = page.locator(f"#fig-{view} .still")
            expect(still).to_contain_text(shipped("bahdanau").translate([SENTENCE], 1)[0])
            expect(still.locator("svg, .steps").first).to_be_visible()
            expect(page.locator(f"#fig-{view} .live")).to_be_hidden()


@pytest.mark.browser
def test_a_notebooks_figures_need_nothing_but_their_html(browser):
    models = [tiny.transformer(), tiny.transformer(positions="alibi"), tiny.OwnModel()]
    figures = [TranslationFigure(Translator(x, tiny.vocabulary()), "<b>") for x in models]
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: faults.append(request.url))
        page.set_content("".join(figure._repr_html_() for figure in figures))
        insides = ".vector.query", ".weights-only", ".hint:has-text('no attention')"
        for figure, inside in zip(page.locator(".live").all(), insides, strict=True):
            expect(figure.locator(".likeliest")).to_be_visible()
            figure.get_by_role("button", name="Inside").click()
            expect(figure.locator(inside)).to_be_visible()
            figure.get_by_role("button", name="Steer it").click()
            expect(figure.locator(".tree")).to_be_visible()
        expect(page.locator(".still b")).to_have_count(0)
        assert not faults


@pytest.mark.browser
def test_after_the_browsers_back_each_thumb_agrees_with_its_picture(browser, tmp_path):
    table, tokens = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], ["a", "b", "c"]
    figures = [
        SliderFigure(lambda n: Frame([[0]], ["a"], ["a"], f"Frame {n}"), {"N": range(3)}, [0]),
        AttentionStepper(
            scores=table, weights=table, values=table, source_tokens=tokens, target_tokens=tokens
        ),
    ]
    (tmp_path / "one.html").write_text("".join(x._repr_html_() for x in figures), encoding="utf-8")
    (tmp_path / "two.html").write_text("Elsewhere", encoding="utf-8")
    with browser.new_page() as page:
        page.goto((tmp_path / "one.html").as_uri())
        for slider in page.get_by_role("slider").all():
            slider.press("End")
        page.goto((tmp_path / "two.html").as_uri())
        page.go_back()
        frame, step = (slider.input_value() for slider in page.get_by_role("slider").all())
        expect(page.get_by_role("status")).to_contain_text([f"Frame {frame}", f"Step {step} of"])
