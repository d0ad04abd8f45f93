"""The built playground on a slow processor: time to translate, and whether typing ever waits.

Chromium slows only a page's own thread, and not a worker. So for the time to translate, a stand-in
runs the worker's program on the slowed thread. Typing is timed with the real worker.
"""

import argparse
import functools
import statistics
from pathlib import Path

from chromium import open_browser
from playwright.sync_api import Browser, Page

from attnbook.errors import require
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
PASTED = "Our teacher said that we should read this book again next week."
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
WORKER_ON_THE_PAGES_THREAD = """window.Worker = class {
  constructor(address) {
    this.self = { postMessage: (data) => this.onmessage({ data: structuredClone(data) }) };
    const program = fetch(address).then((file) => file.text());
    this.ready = program.then((text) => Function("self", text)(this.self));
  }
  postMessage(data) {
    this.ready.then(() => this.self.onmessage({ data }));
  }
};"""
# The browser reports only the events that took 16 ms or more, from the key to the next frame.
WATCH_THE_KEYS = """() => {
  window.waits = [16];
  const note = (list) => waits.push(...list.getEntries().map((event) => event.duration));
  new PerformanceObserver(note).observe({ type: "event", durationThreshold: 16 });
}"""
IS_IDLE = "document.querySelector('.attn-playground.started output[aria-busy=false]')"


def open_slowed(page: Page, site: Path, name: str) -> None:
    page.goto(f"{(site / 'playground.html').as_uri()}#model={name}&text=Go.")
    page.wait_for_function(IS_IDLE)
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": SLOWDOWN})


def type_in(page: Page) -> None:
    box = page.get_by_label("English sentence")
    box.fill("")
    box.press_sequentially(TYPED, delay=KEY_MILLISECONDS, timeout=0)
    page.wait_for_function(IS_IDLE)


def measure(browser: Browser, site: Path, name: str) -> Result:
    with browser.new_page() as page:
        page.add_init_script(WORKER_ON_THE_PAGES_THREAD)
        open_slowed(page, site, name)
        first = round(page.evaluate(TIME_THE_PAGE, PASTED))
        type_in(page)  # by which the browser has compiled the model's code
        times = [round(page.evaluate(TIME_THE_PAGE, sentence)) for sentence in SENTENCES]
    with browser.new_page() as page:
        open_slowed(page, site, name)
        page.evaluate(WATCH_THE_KEYS)
        type_in(page)
        waits = page.evaluate("waits")
    parts = site.glob(f"_static/live/{name}-*.js")
    return {
        "slowdown": SLOWDOWN,
        "first_sentence_ms": first,
        "sentence_ms": times,
        "median_sentence_ms": statistics.median(times),
        "median_key_wait_ms": statistics.median(waits),
        "longest_key_wait_ms": max(waits),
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
