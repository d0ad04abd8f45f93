"""A lab in JupyterLab, in Chromium: its widget draws again when it is moved."""

import json
import os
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

# In place of the learner's answers and a minute of training.
TRAINED = """\
import types, attnbook
baseline = types.SimpleNamespace(translator=attnbook.load("bahdanau"))
lab.ready = lambda *exercises: True"""


def lab_up_to_its_widget():
    lab = fresh_notebooks(ROOT)[f"labs/{LAB}"]
    sources = [lab_files.source_of(cell) for cell in lab["cells"]]
    widget = next(i for i, source in enumerate(sources) if "= AttentionExplorer(" in source)
    lab["cells"][widget:] = [nbformat.v4.new_code_cell(TRAINED), lab["cells"][widget]]
    return lab


@pytest.fixture
def jupyterlab(tmp_path):
    """A server of this test's own, which reads and writes none of the user's settings."""
    lab_files.write(tmp_path / "work" / LAB, lab_up_to_its_widget())
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    variables = os.environ | {name: str(tmp_path / name) for name in folders}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        # These would ask the internet.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path / "work", env=variables) as server:
        try:
            deadline = time.monotonic() + SECONDS
            while not any(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html")):
                assert server.poll() is None and time.monotonic() < deadline, "no JupyterLab"
                time.sleep(0.2)
            (record,) = tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
            yield json.loads(record.read_bytes())
        finally:
            server.terminate()


def test_moving_the_slider_redraws_the_figure(browser, jupyterlab):
    page = browser.new_page(viewport={"width": 1366, "height": 1000})
    page.set_default_timeout(1000 * SECONDS)
    page.route(lambda url: url.startswith("https:"), lambda route: route.abort())
    page.goto(f"{jupyterlab['url']}lab/tree/{LAB}?token={jupyterlab['token']}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
    )
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu-item[data-command='runmenu:run-all']").click()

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

    picture.wait_for(state="attached")
    picture.scroll_into_view_if_needed()
    expect(step).to_have_text("1")
    first = pixels()
    assert move("ArrowRight", "2") != first
    assert move("ArrowLeft", "1") == first
