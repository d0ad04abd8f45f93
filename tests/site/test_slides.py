"""The decks, opened from disk with no network, and the language model that writes in the page."""

import io
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

import attnbook

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
SITE = (ROOT / "_build/html").as_uri()
NAMES = sorted(path.stem for path in ROOT.glob("chapters/[0-9]*.md"))


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True), []
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("requestfailed", lambda request: faults.append(request.url))
    yield page
    page.close()
    assert not faults


@pytest.mark.parametrize("name", NAMES)
def test_each_chapter_has_a_deck_that_a_room_can_read(page, name):
    chapter = (ROOT / "_build/html/chapters" / f"{name}.html").read_text(encoding="utf-8")
    assert f'href="../slides/{name}.html"' in chapter
    page.goto(f"{SITE}/slides/{name}.html?print-pdf")
    page.wait_for_selector(".pdf-page")
    assert 20 <= page.locator(".sheet").count() <= 30
    assert page.locator(".sheet:has(.answer) h2").all_inner_texts() == ["Ask the room"] * 2
    assert page.evaluate((ROOT / "scripts/slide_faults.js").read_text(encoding="utf-8")) == []


def test_a_deck_prints_a_page_for_each_slide(page):
    page.goto(f"{SITE}/slides/13-language-models.html?print-pdf")
    page.wait_for_selector(".pdf-page")
    pages = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert len(pages) == page.locator(".sheet").count()
    assert "KING:" in pages[6].extract_text() and "To take away" in pages[-1].extract_text()


def test_in_a_lecture_figures_move_and_answers_wait(page):
    page.goto(f"{SITE}/slides/13-language-models.html#/1")
    slide = page.locator("section.present")
    slide.get_by_role("slider").press("ArrowRight")
    expect(slide.locator(".reading")).to_contain_text("goes on with “car”")

    page.evaluate("Reveal.slide(5)")
    expect(slide.locator(".answer")).to_be_hidden()
    expect(slide.locator(".notes")).to_be_hidden()
    page.keyboard.press("ArrowRight")
    expect(slide.locator(".answer")).to_be_visible()
    with page.expect_popup() as speaker:
        page.keyboard.press("s")
    expect(speaker.value.locator(".speaker-controls-notes")).to_contain_text("Most will vote")


def test_on_a_slide_a_click_finds_its_cell_and_the_clicker_still_works(page):
    page.set_viewport_size({"width": 1920, "height": 1080})
    page.goto(f"{SITE}/slides/02-bahdanau.html")
    page.wait_for_selector("section.present")
    page.evaluate("Reveal.slide(Reveal.getSlides().findIndex(x => x.querySelector('.heat-map')))")
    slide = page.locator("section.present")
    label = slide.locator(".heat-map text[text-anchor=end]").nth(3)
    label.click()
    expect(slide.locator(".chip.target[aria-pressed=true]")).to_contain_text(label.text_content())
    number = page.evaluate("Reveal.getIndices().h")
    slide.get_by_role("button", name="Next", exact=True).press("PageDown")
    assert page.evaluate("Reveal.getIndices().h") == number + 1


def test_the_chosen_head_survives_a_notice(page):
    page.goto(f"{SITE}/chapters/13-language-models.html")
    text, choice = page.get_by_label("Text so far"), page.get_by_label("Where it looked")
    choice.select_option("Layer 2, head 3")
    text.fill("")
    expect(choice).to_have_count(0)
    text.fill("My lord")
    expect(choice).to_have_value("Layer 2, head 3")


@pytest.mark.parametrize(
    "path", ["chapters/13-language-models.html", "slides/13-language-models.html#/6"]
)
def test_the_language_model_writes_the_librarys_text(page, path):
    page.goto(f"{SITE}/{path}")
    writer, text = page.locator(".writer"), page.get_by_label("Text so far")
    text.fill("Room 101")
    expect(writer.locator(".notice")).to_contain_text("never seen “1”")
    writer.get_by_label("Temperature").fill("0")
    text.fill("My lord, ")
    writer.get_by_role("button", name="Write").click()
    written = attnbook.load_generator("shakespeare").generate("My lord, ", temperature=0)
    expect(text).to_have_value(f"My lord, {written}")
