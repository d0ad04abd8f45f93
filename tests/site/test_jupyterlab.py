"""A lab in JupyterLab, in Chromium: its address opens it, and its figures move and reopen."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import lab_files
import nbformat
import pytest
from handouts import fresh_notebooks
from playwright.sync_api import expect

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
LAB = "02-bahdanau.ipynb"
SECONDS = 90
# Without these settings, JupyterLab would ask the internet.
OFFLINE = {
    "news_url": None,
    "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    "extension_manager": "readonly",
}

# In place of the learner's answers and a minute of training.
TRAINED = """\
import types, attnbook
baseline = types.SimpleNamespace(translator=attnbook.load("bahdanau"))"""
SLIDERS = """\
from attnbook.figures.sliders import Frame, SliderFigure
SliderFigure(lambda n: Frame([[n / 2]], ["a"], ["b"], f"{n} of 2"), {"n": [0, 1, 2]}, [0])"""


def lab_up_to_its_widget():
    lab = fresh_notebooks(ROOT)[f"labs/{LAB}"]
    sources = [lab_files.source_of(cell) for cell in lab["cells"]]
    widget = next(i for i, source in enumerate(sources) if "= AttentionExplorer(" in source)
    trained, sliders = map(nbformat.v4.new_code_cell, (TRAINED, SLIDERS))
    lab["cells"][widget:] = [trained, lab["cells"][widget], sliders]
    return lab


def own_folders(parent):
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return os.environ | {name: str(parent / name) for name in folders}


def stop(server):
    """If it is told to stop in the middle of a request, JupyterLab may wait for ever."""
    server.terminate()
    try:
        server.communicate(timeout=15)
    except subprocess.TimeoutExpired:
        server.kill()


@pytest.fixture
def jupyterlab(tmp_path):
    """A server of this test's own, which reads and writes none of the user's settings."""
    lab_files.write(tmp_path / "work" / LAB, lab_up_to_its_widget())
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        *(f"--LabApp.{name}={value}" for name, value in OFFLINE.items()),
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path / "work", env=own_folders(tmp_path)) as server:
        try:
            deadline = time.monotonic() + SECONDS
            while not any(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html")):
                assert server.poll() is None and time.monotonic() < deadline, "no JupyterLab"
                time.sleep(0.2)
            (record,) = tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
            yield json.loads(record.read_bytes())
        finally:
            stop(server)


def open_lab(browser, jupyterlab):
    page = browser.new_page(viewport={"width": 1366, "height": 1200})
    page.set_default_timeout(1000 * SECONDS)
    page.route(lambda url: url.startswith("https:"), lambda route: route.abort())
    page.goto(f"{jupyterlab['url']}lab/tree/{LAB}?token={jupyterlab['token']}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    return page


def run_all(page):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu-item[data-command='runmenu:run-all']").click()
    page.locator("img.widget-image").wait_for(state="attached")
    page.locator(".attn-sliders input").wait_for(state="attached")


def assert_the_html_figure_moves(page):
    page.locator(".attn-sliders input").press("ArrowRight")
    expect(page.locator(".attn-reading")).to_have_text("1 of 2")


def test_moving_the_slider_redraws_the_figure(browser, jupyterlab):
    page = open_lab(browser, jupyterlab)
    run_all(page)
    picture, step = page.locator("img.widget-image"), page.locator(".widget-readout")

    def pixels():
        return picture.evaluate("""async image => {
            await image.decode();
            const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight);
            const context = canvas.getContext("2d");
            context.drawImage(image, 0, 0);
            const {data} = context.getImageData(0, 0, canvas.width, canvas.height);
            return data.reduce((hash, byte) => (31 * hash + byte) | 0, 0);
        }""")

    def move(key, to):
        old = picture.get_attribute("src")
        page.locator(".widget-slider [role=slider]").press(key)
        expect(step).to_have_text(to)
        expect(picture).not_to_have_attribute("src", old)
        return pixels()

    picture.scroll_into_view_if_needed()
    expect(step).to_have_text("1")
    first = pixels()
    assert move("ArrowRight", "2") != first
    assert move("ArrowLeft", "1") == first
    expect(page.locator(".attn-reopened")).to_be_hidden()
    assert_the_html_figure_moves(page)


def test_a_lab_that_is_reopened_shows_a_still_picture_until_it_is_run(browser, jupyterlab):
    page = open_lab(browser, jupyterlab)
    run_all(page)
    page.evaluate("""async () => {
        const notebook = jupyterapp.shell.currentWidget;
        await notebook.context.save();
        await notebook.sessionContext.shutdown();
    }""")
    page.close()

    page = open_lab(browser, jupyterlab)
    page.evaluate("""() => {
        const notebook = jupyterapp.shell.currentWidget.content;
        return notebook.scrollToItem(notebook.widgets.length - 1);
    }""")
    error = page.get_by_text("Error displaying widget")
    error.wait_for(state="attached")
    expect(error).to_be_hidden()
    expect(page.locator(".attn-reopened img")).to_be_visible()
    assert_the_html_figure_moves(page)

    run_all(page)
    expect(page.locator("img.widget-image")).to_be_visible()
    expect(page.locator(".attn-reopened")).to_be_hidden()


@pytest.mark.skipif(os.name != "posix", reason="there, ending the command leaves JupyterLab on")
@pytest.mark.parametrize(
    ("wanted", "file"), [("5", "05-self-attention.ipynb"), ("Zoë #5 (1).ipynb", "Zoë #5 (1).ipynb")]
)
def test_the_printed_address_opens_the_lab(browser, tmp_path, wanted, file):
    notebook = nbformat.v4.new_notebook()
    for name in (f"labs/{LAB}", "labs/05-self-attention.ipynb", file):
        lab_files.write(tmp_path / name, notebook)
    settings = {"ServerApp": {"ip": "127.0.0.1", "port": 0}, "LabApp": OFFLINE}
    lab_files.write(tmp_path / "JUPYTER_CONFIG_DIR/jupyter_lab_config.json", settings)
    command = [sys.executable, "-m", "attnbook", "lab", wanted, "--no-browser", "--allow-root"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=own_folders(tmp_path), stderr=subprocess.PIPE, encoding="utf-8"
    ) as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+/\S+", line) for line in server.stderr)
            address = next(filter(None, addresses))[0]
            page = browser.new_page()
            page.route(lambda url: url.startswith("https:"), lambda route: route.abort())
            page.goto(address, timeout=1000 * SECONDS)
            tab = page.get_by_role("main").get_by_role("tab", selected=True)
            expect(tab).to_have_text(file, timeout=1000 * SECONDS)
            page.close()
        finally:
            stop(server)
