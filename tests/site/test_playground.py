"""The built playground and front page, used as a reader would, and held to the library."""

import functools
import http.server
import math
import re
import threading
from pathlib import Path
from urllib.parse import urlencode

import pytest
from live_examples import EXAMPLES
from live_models import SENTENCE, shipped
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

SITE = Path(__file__).parents[2] / "_build/html"
OTHER = "We have two old dogs."
WEIGHTS = re.compile(r"/live/(transformer|bahdanau)-\d+-")
DESKTOP, PHONE = {"width": 1366, "height": 900}, {"width": 360, "height": 740}


def greedy(text, model="transformer"):
    return shipped(model).translate([text], beam_size=1)[0]


@pytest.fixture
def page(browser):
    """It fails its test on an outside request or a script's error, and lists what it `loaded`."""
    assert (SITE / "playground.html").exists(), "build the site first, with `make book`"
    with browser.new_page(viewport=DESKTOP) as page:
        page.loaded, faults = [], []
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        page.on("request", lambda request: page.loaded.append(request.url))
        page.on("pageerror", lambda error: faults.append(error.message))
        yield page
    assert not faults
    assert all(url.startswith(("file:", "blob:", "http://127.0.0.1")) for url in page.loaded)


def visit(page, name="playground", **settings):
    page.goto(f"{(SITE / name).as_uri()}.html" + (f"#{urlencode(settings)}" if settings else ""))
    settle(page)


def settle(page):
    expect(page.locator(".attn-playground.started output[aria-busy=false]").first).to_be_attached()
    expect(page.locator(".attn-playground .below[aria-busy]")).to_have_count(0)


def models_loaded(page):
    return {found[1] for url in page.loaded if (found := WEIGHTS.search(url))}


def write(page, text):
    page.get_by_label("English sentence").fill(text)


def translation(page):
    return page.get_by_label("Translation", exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_front_page_translates_from_disk_and_loads_on_first_need(page):
    visit(page, "index")
    expect(translation(page)).to_have_text(greedy(SENTENCE))
    assert models_loaded(page) == set()
    write(page, OTHER)
    expect(translation(page)).to_have_text(greedy(OTHER))
    assert models_loaded(page) == {"transformer"}
    page.get_by_role("link", name="Open this in the playground").click()
    expect(page.get_by_role("group", name="View")).to_be_visible()
    expect(translation(page)).to_have_text(greedy(OTHER))

    page.loaded.clear()
    page.goto((SITE / "glossary.html").as_uri())
    assert not [url for url in page.loaded if "/live/" in url]


def test_the_link_to_the_playground_does_not_wait_for_the_view(page):
    visit(page, "index")
    address = page.get_by_label("English sentence").evaluate("""input => {
        input.value = "Dogs";
        input.dispatchEvent(new Event("input"));
        return document.querySelector(".onward a").hash;
    }""")
    assert "text=Dogs" in address


def test_the_front_page_leads_to_chapter_1(page):
    visit(page, "index")
    page.get_by_role("link", name="Start with chapter 1").click()
    expect(page).to_have_url(re.compile("chapters/01-"))


def test_under_a_sub_path_loading_shows_progress_and_survives_a_failure(page):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=SITE.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        held = []
        page.route("**/transformer-03-*", lambda route: held.append(route))
        page.goto(f"http://127.0.0.1:{server.server_port}/{SITE.name}/playground.html")
        write(page, "We have")
        page.wait_for_function("document.querySelector('.loading progress')?.value > 0.8")
        held[0].abort()
        expect(page.locator(".notes")).to_contain_text("did not load")
        page.unroute("**/transformer-03-*")
        write(page, OTHER)
        expect(translation(page)).to_have_text(greedy(OTHER))
        expect(page.get_by_role("progressbar")).to_have_count(0)
        server.shutdown()


def test_any_input_gets_an_answer_or_a_plain_message(page):
    visit(page)
    several = f"{OTHER} Mr. Green is here!"
    for text, answer, note in [
        ("  ", "", "Type an English sentence"),
        (several, greedy(several), None),
        (f"{OTHER}\n---\n\u200b\nGo.", greedy(f"{OTHER} Go."), None),
        ("🙂 Привет 你好", "", "only English"),
        ("I like 🐈.", greedy("I like 🐈."), "never seen as [?]: 🐈"),
        ("I am here. " * 5000, greedy("I am here. " * 8), "8 sentences and 400 characters"),
        ("7 " * 100, re.compile("."), "can have 60 pieces"),
    ]:
        write(page, text)
        expect(page.locator(".notes")).to_contain_text(note or re.compile("^$"))
        expect(translation(page)).to_have_text(answer)
    write(page, several)
    page.get_by_role("group", name="Show sentence").get_by_text("2").click()
    expect(page.locator(".chip.source")).to_contain_text(["is", "here"])


def test_the_address_stays_text_and_nonsense_in_it_is_ignored(page):
    text = '<img src=x id="planted"> is a tag.'
    nonsense = {"model": "constructor", "beam": 900, "picks": 10**9, "step": 500, "head": text}
    for view in ("steer", "inside", text):
        visit(page, text=text, view=view, drag="a,b", **nonsense)
        expect(page.get_by_label("English sentence")).to_have_value(text)
        expect(translation(page)).to_have_text(greedy(text))
        expect(page.locator(".panel")).to_be_visible()
    expect(page.locator("#planted")).to_have_count(0)


def test_look_shows_the_librarys_weights_by_keyboard(page):
    visit(page, text=OTHER, model="bahdanau")
    weights = shipped("bahdanau").attention(OTHER, beam_size=1).weights
    for _ in range(2):
        button(page, "Next").press("Enter")
        page.evaluate("new Promise(requestAnimationFrame)")
    page.keyboard.press("ArrowRight")  # which elsewhere turns the page
    expect(button(page, "Next")).to_be_focused()
    expect(page.locator(".likeliest .choice")).to_have_count(5)
    shown = [f"{weight:.0%}" for weight in weights[2] if weight >= 0.005]
    expect(page.locator(".chip.source small")).to_have_text(shown)
    page.locator(".chip.source").nth(3).hover()
    shown = [f"{weight:.0%}" for weight in weights[:, 3] if weight >= 0.005]
    expect(page.locator(".chip.target small")).to_have_text(shown)


def test_inside_opens_every_head_with_its_real_numbers(page):
    visit(page, text=OTHER, view="inside")
    maps = shipped("transformer").attention_maps(OTHER, beam_size=1)
    expect(page.locator("button.head")).to_have_count(sum(len(x.weights) for x in maps.values()))
    button(page, "Cross attention, layer 1, head 2").click()
    page.locator(".chip.query").nth(3).click()
    expect(page.locator(".chip.query").nth(3)).to_have_attribute("aria-pressed", "true")
    rows = page.locator(".lookup > :has(.chip)")
    scores, weights = (
        [float(text.replace("−", "-")) for text in rows.locator(cell).all_text_contents()]
        for cell in ("> :nth-child(3)", "> :nth-child(4)")
    )
    assert weights == pytest.approx(maps["decoder 1, cross"].weights[1, 3].tolist(), abs=0.006)
    total = sum(map(math.exp, scores))
    assert [math.exp(score) / total for score in scores] == pytest.approx(weights, abs=0.01)


def test_a_broken_model_is_kept_in_the_address_and_can_be_mended(page):
    visit(page, text=OTHER, view="break")
    changed = page.get_by_label("Changed")
    for switch in page.get_by_role("switch", name="Cross attention").all():
        switch.press("Space")
    expect(page).to_have_url(
        re.compile(f"cross-{shipped('transformer').model.config.num_decoder_layers}-4")
    )
    settle(page)
    expect(changed).not_to_have_text(greedy(OTHER))
    deaf = changed.text_content()
    page.reload()
    expect(changed).to_have_text(deaf)
    expect(translation(page)).to_have_text(greedy(OTHER))
    button(page, "Mend it").click()
    expect(changed).to_have_text(greedy(OTHER))


def test_dragging_a_weight_changes_the_word(page):
    visit(page, text="I have a cat and a dog.", view="break", model="bahdanau")
    button(page, "chat").first.click()
    thumb = page.get_by_role("slider", name="dog")
    thumb.hover(position={"x": 8, "y": 14})
    page.mouse.down()
    page.mouse.move(DESKTOP["width"] - 1, thumb.bounding_box()["y"] + 14, steps=6)
    page.mouse.up()
    expect(thumb).to_have_value("1")
    expect(page.get_by_label("Changed")).to_contain_text("J'ai un chien")


def test_a_model_is_changed_only_by_the_controls_that_it_shows(page):
    changed = page.get_by_label("Changed")
    for model, others in [("bahdanau", {"off": "cross-1-1"}), ("transformer", {"drag": "1,4,1"})]:
        visit(page, text=OTHER, view="break", model=model, **others)
        expect(changed).to_have_text(greedy(OTHER, model))


def test_a_dragged_weight_reads_as_the_model_used_it(page):
    visit(page, text=OTHER, view="break", model="bahdanau", crossWindow=0, drag="1,1,0.3")
    thumb = page.get_by_role("slider", name="have")
    expect(thumb).to_have_value("0.3")
    expect(thumb.locator("..")).to_contain_text("100%")  # the window holds no other word


def test_a_view_is_dimmed_while_it_waits_for_its_model(page):
    visit(page, view="break")
    expect(page.locator(".panel")).to_have_css("opacity", "1")
    page.evaluate("Worker.prototype.postMessage = () => {}")  # so that no answer ever comes
    button(page, "Bahdanau").click()
    expect(page.locator(".panel")).to_have_css("opacity", "0.5")


def test_a_notice_outlives_a_swap_but_not_a_new_word(page):
    visit(page)
    button(page, "Lose the order").click()
    write(page, "The cat sees the dog.")
    expect(translation(page)).to_have_text(greedy("The cat sees the dog."))
    settle(page)
    expect(page.locator(".notice")).to_contain_text("bag of pieces")
    write(page, "The cat sees the bird.")
    expect(page.locator(".notice")).to_be_empty()


def test_steering_and_the_beam(page):
    visit(page, text=OTHER, view="steer", beam=5)
    expect(page.locator(".result.taken span")).to_have_text(
        shipped("transformer").translate([OTHER])
    )
    second = page.get_by_role("group", name="Step 1", exact=True).get_by_role("button").nth(1)
    second.click()
    expect(second).to_have_attribute("aria-pressed", "true")
    start = re.escape(second.locator("span").text_content())
    expect(page.get_by_label("Steered")).to_have_text(re.compile(f"^{start}"))


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_each_example_opens_and_fits(page, screen):
    page.set_viewport_size(screen)
    visit(page)
    for title, settings, notice in EXAMPLES:
        button(page, title).click()
        expect(page.locator(".notice")).to_have_text(notice)
        model = settings.get("model", "transformer")
        names = ["transformer", "bahdanau"] if model == "both" else [model]
        wanted = [greedy(settings["text"], name) for name in names]
        expect(page.locator(".translation output")).to_have_text(wanted)
        settle(page)
        assert page.locator(".attn-playground").evaluate("x => x.scrollWidth <= x.clientWidth + 1")
