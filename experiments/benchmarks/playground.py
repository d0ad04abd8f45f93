"""The built playground on a slow processor: time to translate, and whether typing ever waits.

Chromium slows only a page's own thread, and not a worker. So the model's code is timed on that
thread as well, and the two times are added. The sum counts the worker twice, so it is a bound.
"""

import argparse
import functools
import json
import statistics
from pathlib import Path

from chromium import open_browser
from live_export import parts_of
from playwright.sync_api import Browser, Page

import attnbook
from attnbook.errors import require
from attnbook.figures.playground.figure import joined
from attnbook.translator import SHIPPED_NAMES
from experiments.common.records import ROOT, RUNS, Result, ResultFile

SLOWDOWN = 4
KEY_MILLISECONDS = 100  # between the keys of a fast typist
SENTENCES = [  # twelve words each; the page remembers an answer, so none is used twice
    "My brother wants to buy a red car before the summer ends.",
    "We walked along the river and talked about our plans for tomorrow.",
    "She could not find her keys, so she waited outside the house.",
    "The children who live next door play in our garden every evening.",
    "I would like to know why you did not call me yesterday.",
]
TYPED = "They told me that the last train leaves at ten in winter."

# From the key to the frame after the one that shows the new translation.
TIME_THE_PAGE = """async (sentence) => {
  const box = document.querySelector(".attn-playground textarea");
  const output = document.querySelector(".attn-playground output");
  const [before, start] = [output.textContent, performance.now()];
  box.value = sentence;
  box.dispatchEvent(new Event("input"));
  do await new Promise(requestAnimationFrame); while (output.textContent === before);
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
TIME_THE_MODEL = """(sentence) => {
  const start = performance.now();
  translator.trace({ sentence });
  return performance.now() - start;
}"""
# The browser reports only the events that took 16 ms or more, from the key to the next frame.
WATCH_THE_KEYS = """() => {
  window.waits = [16];
  const note = (list) => waits.push(...list.getEntries().map((event) => event.duration));
  new PerformanceObserver(note).observe({ type: "event", durationThreshold: 16 });
}"""
IS_IDLE = "document.querySelector('.attn-playground.started output[aria-busy=false]')"


def slow_down(page: Page) -> None:
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})


def model_times(browser: Browser, name: str) -> list[float]:
    header, *parts = parts_of(attnbook.load(name, device="cpu"))
    start = f"window.translator = new Translator({json.dumps(header)}, {json.dumps(parts)});"
    with browser.new_page() as page:
        page.add_script_tag(content=f'"use strict"; {{ {joined("model")}\n{start} }}')
        slow_down(page)
        return [page.evaluate(TIME_THE_MODEL, sentence) for sentence in SENTENCES]


def measure(browser: Browser, site: Path, name: str) -> Result:
    with browser.new_page(viewport={"width": 1366, "height": 900}) as page:
        page.goto(f"{(site / 'playground.html').as_uri()}#model={name}&text=Go.")
        page.wait_for_function(IS_IDLE)
        slow_down(page)
        in_page = [page.evaluate(TIME_THE_PAGE, sentence) for sentence in SENTENCES]
        box = page.get_by_label("English sentence")
        box.fill("")
        page.evaluate(WATCH_THE_KEYS)
        box.press_sequentially(TYPED, delay=KEY_MILLISECONDS, timeout=0)
        page.wait_for_function(IS_IDLE)
        longest_wait = max(page.evaluate("waits"))
    in_model = model_times(browser, name)
    totals = [a + b for a, b in zip(in_page, in_model, strict=True)]
    parts = site.glob(f"_static/live/{name}-*.js")
    return {
        "slowdown": SLOWDOWN,
        "page_ms": [round(time) for time in in_page],
        "model_ms": [round(time) for time in in_model],
        "median_total_ms": round(statistics.median(totals)),
        "longest_total_ms": round(max(totals)),
        "longest_key_wait_ms": longest_wait,
        "megabytes": round(sum(part.stat().st_size for part in parts) / 1e6, 2),
        "chromium": browser.version,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RUNS / "results", help="folder for them")
    parser.add_argument("--site", type=Path, default=ROOT / "_build" / "html", help="its folder")
    options = parser.parse_args()
    site, results = options.site.resolve(), ResultFile("playground", options.results)
    require((site / "playground.html").exists(), "build the site first, with `make book`")
    with open_browser() as browser:
        for name in SHIPPED_NAMES:
            print(name, results.run(name, functools.partial(measure, browser, site, name)))


if __name__ == "__main__":
    main()
