"""The built site in headless Chromium, at desktop and phone widths, with no outside requests."""

import functools
import http.server
import json
import re
import threading
from pathlib import Path

import pytest
from handouts import fresh_notebooks
from playwright.sync_api import expect

import attnbook
from attnbook.figures import AttentionStepper
from attnbook.figures.heads import head_explorer

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build/html"
CHAPTER = "chapters/02-bahdanau.html"
LAB = "start/02-bahdanau.html"
PATTERNS = (
    "index.md",
    "notation.md",
    "misconceptions.md",
    "glossary.md",
    "chapters/*.md",
    "solutions/*.ipynb",
)
SOURCES = [path for pattern in PATTERNS for path in ROOT.glob(pattern)]
PAGES = sorted(path.relative_to(ROOT).with_suffix(".html").as_posix() for path in SOURCES)
CHAPTERS = [path for path in PAGES if path.startswith("chapters/")]
SCREENS = {"desktop": {"width": 1366, "height": 900}, "phone": {"width": 360, "height": 740}}

CLIPPED = "all => all.filter(x => x.scrollWidth > x.clientWidth + 1).map(x => x.parentNode.id)"
SQUASHED = """all => all.filter(
    x => Math.abs(x.width / x.height * x.naturalHeight / x.naturalWidth - 1) > 0.03
).map(x => x.src)"""
PARTED_FROM_PUNCTUATION = """all => all.filter(x => {
    if (!/^[,.;:)]/.test(x.nextSibling?.data ?? "")) return false;
    const mark = new Range();
    mark.setStart(x.nextSibling, 0);
    mark.setEnd(x.nextSibling, 1);
    return mark.getBoundingClientRect().left < x.getBoundingClientRect().right - 3;
}).map(x => x.nextSibling.data)"""


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def address():
    assert (SITE / "index.html").exists(), "build the site first, with `make book`"
    handler = functools.partial(QuietHandler, directory=SITE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(params=SCREENS)
def page(browser, address, request):
    """A page that fails its test on an outside request, a missing file or a script's error."""
    page = browser.new_page(viewport=SCREENS[request.param], base_url=address)
    faults = []

    def block(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(address), block)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda line: line.type != "error" or faults.append(line.text))
    page.on("response", lambda response: response.status < 400 or faults.append(response.url))
    yield page
    page.close()
    assert not faults


def visit(page, path):
    page.goto(path)
    page.evaluate("async () => { await window.MathJax?.startup?.promise; }")


def colour(locator):
    return locator.first.evaluate("node => getComputedStyle(node).color")


@pytest.mark.parametrize("path", PAGES)
def test_math_renders_and_the_page_fits(page, path):
    visit(page, path)
    formulas = page.locator("article .math").count()
    assert formulas > 0
    expect(page.locator("article .math mjx-container > svg")).to_have_count(formulas)
    # MathJax shows bad TeX as an error box, and an unknown macro in red.
    expect(page.locator("[data-mjx-error], mjx-container [fill=red]")).to_have_count(0)

    page.evaluate("document.querySelectorAll('article details').forEach(box => box.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert page.locator("article").evaluate("node => node.scrollWidth <= node.clientWidth + 1")
    assert page.locator("div.math mjx-container").evaluate_all(CLIPPED) == []
    assert page.locator("article img").evaluate_all(SQUASHED) == []
    assert page.locator("span.math").evaluate_all(PARTED_FROM_PUNCTUATION) == []
    # The theme's own buttons would lead to the wrong notebook, or the wrong repository.
    expect(page.locator(".dropdown-launch-buttons, .btn-source-repository-button")).to_have_count(0)


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("api/*.md")))
def test_the_api_reference_fits(page, name):
    visit(page, f"api/{name}.html")
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    signatures = page.locator("dt.sig")
    assert signatures.count() > 0 and signatures.evaluate_all(CLIPPED) == []


def test_the_menu_leads_to_the_chapter(page):
    visit(page, "index.html")
    link = page.locator(f".bd-sidebar-primary a[href='{CHAPTER}']")
    if page.viewport_size == SCREENS["phone"]:
        expect(link).not_to_be_in_viewport()
        page.locator("button.primary-toggle:visible").click()
    expect(link).to_be_in_viewport()
    link.click()
    expect(page.locator("article h1")).to_contain_text("2. Bahdanau attention")


def test_equations_and_figures_carry_the_chapter_number(page):
    visit(page, CHAPTER)
    numbers = [text.rstrip("#") for text in page.locator(".eqno").all_text_contents()]
    assert len(numbers) > 9
    assert numbers == [f"(2.{count})" for count in range(1, len(numbers) + 1)]
    expect(page.locator("a[href='#equation-eq-fixed-context']").last).to_have_text("(2.1)")
    figures = [text.strip() for text in page.locator("figure .caption-number").all_text_contents()]
    assert figures == [f"Fig. 2.{count}" for count in range(1, max(len(figures), 6) + 1)]


def test_a_role_has_one_colour_in_text_formula_and_diagram(page):
    visit(page, CHAPTER)
    seen = set()
    for theme in ("light", "dark"):
        page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
        for role in ("query", "key", "value"):
            places = (f"p > span.attn-{role}", f"mjx-container g.attn-{role}", f"svg text.{role}")
            (shared,) = {colour(page.locator(place)) for place in places}
            seen.add(shared)
        # The theme would put the HTML figure on a light panel, where the dark colours are lost.
        assert colour(page.locator(".attn-status")) == colour(page.locator("article p"))
    assert len(seen) == 6


def test_the_figure_follows_mouse_and_keyboard(page):
    visit(page, CHAPTER)
    figure = page.locator(".attn-stepper")
    data = json.loads(figure.get_attribute("data-figure"))

    def check(step):
        expect(figure.get_by_role("status")).to_contain_text(f"write “{data['target'][step]}”")
        for kind, tolerance in (("weight", 0.0051), ("score", 0.051)):
            shown = figure.locator(f".attn-{kind} .attn-number").all_text_contents()
            numbers = [float(text.replace("−", "-")) for text in shown]
            assert numbers == pytest.approx(data[f"{kind}s"][step], abs=tolerance)
        context = figure.locator(".attn-total .attn-vector").get_attribute("aria-label")
        assert json.loads(f"[{context}]") == pytest.approx(data["contexts"][step], abs=0.051)

    expect(figure.locator(".attn-still")).to_be_hidden()
    check(0)
    figure.get_by_role("button", name="Next", exact=True).click()
    check(1)
    figure.locator(".attn-tokens button").nth(4).click()
    check(4)
    figure.get_by_role("slider").press("ArrowLeft")
    check(3)
    figure.get_by_role("slider").press("End")
    figure.get_by_role("button", name="Next", exact=True).press("Enter")
    check(-1)


def test_the_figure_is_a_table_on_paper_and_without_scripts(browser, address):
    for options, media in [({}, "print"), ({"java_script_enabled": False}, "screen")]:
        with browser.new_context(**options) as context:
            page = context.new_page()
            page.route(lambda url: not url.startswith(address), lambda route: route.abort())
            page.emulate_media(media=media)
            page.goto(address + CHAPTER)
            expect(page.locator(".attn-still table")).to_be_visible()
            expect(page.locator(".attn-live")).to_be_hidden()


def test_each_slider_shows_its_frame(page):
    explorer = head_explorer(attnbook.load(device="cpu"), "She has a red car.")
    page.set_content(explorer._repr_html_())
    figure = page.locator(".attn-sliders")
    data = json.loads(figure.get_attribute("data-figure"))
    sliders = figure.get_by_role("slider").all()
    for slider in sliders:
        slider.press("End")
    sliders[0].press("Home")
    # The first slider changes slowest, so this is the last frame of its first setting.
    frame = data["frames"][len(data["frames"]) // len(data["sliders"][0]["stops"]) - 1]
    expect(figure.get_by_role("status")).to_have_text(frame["note"])
    shown = figure.locator("td[title]").evaluate_all("all => all.map(x => Number(x.title))")
    assert shown == [x for row in frame["numbers"] for x in row]


def test_two_figures_keep_apart_and_markup_stays_text(page):
    tokens = ["<b>bold</b>", "</script>"]
    table = [[0.75, 0.25], [0.25, 0.75]]
    figure = AttentionStepper(
        scores=table, weights=table, values=table, source_tokens=tokens, target_tokens=tokens
    )
    page.set_content(2 * figure._repr_html_())
    page.get_by_role("button", name="Next").last.click()
    expect(page.get_by_role("status")).to_contain_text(["“<b>bold</b>”", "“</script>”"])
    expect(page.locator("b")).to_have_count(0)


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("solutions/*.ipynb")))
def test_a_solution_leads_to_a_page_that_fits_and_offers_the_blank_lab(page, name):
    visit(page, f"solutions/{name}.html")
    page.get_by_role("link", name="Do the lab", exact=True).click()
    page.wait_for_url(f"**/start/{name}.html")
    expect(page.locator("article .drawing svg").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert page.locator("article pre").evaluate_all(CLIPPED) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the lab").first.click()
    assert download.value.suggested_filename == f"{name}.ipynb"
    lab = fresh_notebooks(ROOT)[f"labs/{name}.ipynb"]
    assert json.loads(download.value.path().read_bytes()) == lab


def test_a_tap_on_a_solutions_title_unfolds_that_solution_alone(page):
    visit(page, CHAPTER)
    solutions = page.locator("div.solution")
    opened = page.locator("div.solution:not(.toggle-hidden)")
    for count in (1, 2):
        title = solutions.nth(count).locator(".admonition-title")
        title.click(position={"x": 190, "y": 14})  # on the exercise's name
        expect(opened).to_have_count(count)
        expect(opened.last.locator(".admonition-title")).to_have_text(title.text_content())


def test_a_citation_leads_to_its_marked_entry(page):
    visit(page, CHAPTER)
    page.locator("article a[href*='references.html#']", has_text="2015").first.click()
    entry = page.locator("div.citation:target")
    expect(entry).to_contain_text("Bahdanau")
    expect(entry).to_be_in_viewport()
    expect(entry).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(entry.locator(".label")).to_be_hidden()


@pytest.mark.parametrize(
    "query, title",
    [("global local attention", "4. "), ("self-attention", "5. "), ("transformer", "8. ")],
)
def test_search_puts_the_chapter_first_and_previews_prose(page, query, title):
    page.goto(f"search.html?q={query}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    page.wait_for_load_state("networkidle")
    assert page.locator("ul.search li a").first.text_content().startswith(title)
    previews = page.locator("ul.search .context").all_text_contents()
    assert previews and not [text for text in previews if re.search(r"\\|import |Contents", text)]


@pytest.mark.parametrize("path", CHAPTERS)
def test_a_chapter_shows_much_and_no_labels_collide(page, path):
    visit(page, path)
    assert page.locator("article figure").count() >= 6
    assert page.locator("article a[href*='glossary.html#term-']").count() > 0
    assert page.locator(".drawing.live .board").count() > 0
    assert page.evaluate((ROOT / "scripts/layout_faults.js").read_text(encoding="utf-8")) == []


def test_a_live_drawing_follows_its_controls_and_agrees_with_them_after_back(page):
    visit(page, "chapters/05-self-attention.html")
    figure = page.locator("#fig-saturation")
    readings = json.loads(figure.locator(".live").get_attribute("data-scenes"))["readings"]
    slider, reading = figure.get_by_role("slider"), figure.get_by_role("status")
    slider.press("End")
    slider.press("ArrowLeft")
    expect(reading).to_have_text(readings[-2])
    page.goto("glossary.html")
    page.go_back()
    expect(reading).to_have_text(readings[int(slider.input_value())])

    figure = page.locator("#fig-cell-by-cell")
    figure.locator(".hotspot").last.click()
    expect(figure.get_by_role("button", pressed=True)).to_have_text(["stops", "stops"])


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("path", ["index.html", "playground.html", CHAPTER, LAB, "glossary.html"])
def test_axe_finds_nothing_in_the_article(page, path, theme):
    page.emulate_media(color_scheme=theme)
    visit(page, path)
    # A tab's label fades into the theme's colour, and would be measured halfway.
    page.wait_for_function("document.getAnimations().every(x => x.playState !== 'running')")
    page.add_script_tag(path=ROOT / "node_modules/axe-core/axe.min.js")
    report = page.evaluate("axe.run('article', {runOnly: ['wcag2a', 'wcag2aa', 'wcag21aa']})")
    assert report["passes"]
    assert {v["id"]: [node["html"] for node in v["nodes"]] for v in report["violations"]} == {}
