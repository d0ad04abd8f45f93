"""Draw figures without building the book: light on a laptop, beside dark on a phone.

Each goes to _build/previews as a PNG. Labels that collide in any scene are listed.
"""

import argparse
import importlib
import inspect
import sys
from pathlib import Path

from chromium import open_browser
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
PREVIEWS = ROOT / "_build" / "previews"
STYLES = ("src/attnbook/figures/assets/colours.css", "_static/drawings.css")
VIEWS = {"light": (780, "#222832", "#fff"), "dark": (345, "#ced6dd", "#14181e")}


def figures(name: str) -> dict[str, str]:
    """The HTML of `ch05.heads`, or of every figure in `ch05`."""
    chapter, _, wanted = name.partition(".")
    module = importlib.import_module(f"drawings.{chapter}")
    return {
        f"{chapter}-{label}": function()._repr_html_()
        for label, function in inspect.getmembers(module, inspect.isfunction)
        if label == wanted or not wanted and is_figure(inspect.signature(function))
    }


def is_figure(signature: inspect.Signature) -> bool:
    return not signature.parameters and hasattr(signature.return_annotation, "_repr_html_")


def page_of(drawn: dict[str, str], theme: str) -> str:
    _, ink, paper = VIEWS[theme]
    styles = "".join((ROOT / path).read_text(encoding="utf-8") for path in STYLES)
    script = (ROOT / "_static" / "drawings.js").read_text(encoding="utf-8")
    body = "".join(
        f'<div id="{n}" style="padding: 8px 0">{html}</div>' for n, html in drawn.items()
    )
    return (
        f'<!doctype html><html data-theme="{theme}"><style>* {{box-sizing: border-box}} {styles}'
        f"body {{margin: 0; font-family: system-ui, sans-serif; color: {ink}; background: {paper};"
        f"--pst-color-background: {paper}}}</style><script>{script}</script>{body}"
    )


def preview(drawn: dict[str, str]) -> None:
    PREVIEWS.mkdir(parents=True, exist_ok=True)
    shots: dict[str, list[Image.Image]] = {name: [] for name in drawn}
    with open_browser() as browser:
        for theme, (width, _, _) in VIEWS.items():
            page = browser.new_page(viewport={"width": width, "height": 800})
            page.set_content(page_of(drawn, theme))
            for name in drawn:
                page.locator(f"#{name}").screenshot(path=PREVIEWS / f"{name}.png")
                shots[name].append(Image.open(PREVIEWS / f"{name}.png").convert("RGB"))
        faults = page.evaluate((ROOT / "scripts" / "layout_faults.js").read_text(encoding="utf-8"))
    for name, (light, dark) in shots.items():
        both = Image.new("RGB", (light.width + dark.width, max(light.height, dark.height)), "white")
        both.paste(light)
        both.paste(dark, (light.width, 0))
        both.save(PREVIEWS / f"{name}.png")
        print(f"{PREVIEWS / name}.png ({len(drawn[name]) // 1000} kB of HTML)")
    print("\n".join(faults) or "No labels collide.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="NAME", help="such as ch05, or ch05.heads")
    sys.path.append(str(ROOT / "chapters"))
    preview({k: v for name in parser.parse_args().names for k, v in figures(name).items()})
