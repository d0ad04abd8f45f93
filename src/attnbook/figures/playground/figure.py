"""The HTML of a figure: a recorded translation, its still picture, and the code that draws it."""

import json
from collections.abc import Mapping
from html import escape
from importlib.resources import files
from typing import Any

from attnbook.errors import require, require_choice
from attnbook.figures.html import asset
from attnbook.figures.playground.recording import Recorder
from attnbook.figures.playground.still import still
from attnbook.translator import Translator

BEAM_SIZE = 3
RECORDED_VIEWS = ("look", "inside", "steer")  # "break" has to run the model again


def joined(*folders: str) -> str:
    """The files of each folder by name, with main.js last."""
    root = files("attnbook.figures.playground")
    texts = []
    for folder in folders:
        paths = [path for path in (root / folder).iterdir() if path.name.endswith((".js", ".css"))]
        paths.sort(key=lambda path: (path.name == "main.js", path.name))
        texts += [path.read_text(encoding="utf-8") for path in paths]
    return "\n".join(texts)


def script(*folders: str) -> str:
    """A page opened from disk cannot import modules, so the files share one private scope."""
    return f'(() => {{\n"use strict";\n{joined(*folders)}}})();\n'


def figure_html(
    translators: Mapping[str, Translator], sentence: str, views: list[str], **settings: Any
) -> str:
    """The first of `views` is the one that opens. The data is `Settings` in types.d.ts."""
    recorded, stills = {}, []
    for name, translator in translators.items():
        recorder = Recorder(translator, sentence)
        trace = recorder.trace(vectors="inside" in views)
        beam = recorder.beam(BEAM_SIZE) if "steer" in views else None
        recorded[name] = {"trace": trace, "beam": beam}
        title = f"<b>{escape(name.title())}:</b> " if len(translators) > 1 else ""
        line = f"{title}{escape(sentence)} → {escape(trace['text'])}"
        stills.append(f"<p>{line}</p>{still(views[0], trace)}")
    data = {"text": sentence, "views": views, "beam": BEAM_SIZE, "recorded": recorded, **settings}
    text = escape(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    # The last two classes keep MathJax away from tokens such as "$x$".
    return (
        f'<div class="attn-playground tex2jax_ignore mathjax_ignore" data-view="{views[0]}" '
        f'data-settings="{text}"><div class="still">{"".join(stills)}</div></div>'
    )


class TranslationFigure:
    """The playground's views of one greedy translation, by any model, as a notebook's output.

    `view` is the one that opens: "look" for where the model looked, "inside" for every head, or
    "steer" for each step's likeliest pieces and the beam. The HTML carries its own numbers, script
    and styles, so it needs no kernel afterwards. It finds a model's heads as
    `Translator.attention_maps` does.
    """

    def __init__(self, translator: Translator, sentence: str, view: str = "look") -> None:
        require_choice("view", view, RECORDED_VIEWS)
        require(isinstance(sentence, str) and sentence.strip(), "give one sentence, as a string")
        views = [view, *(other for other in RECORDED_VIEWS if other != view)]
        self._html = figure_html({"model": translator}, sentence, views)

    def __repr__(self) -> str:
        return "<TranslationFigure>"

    def _repr_html_(self) -> str:
        styles = asset("colours.css") + joined("styles")
        return f"{self._html}<style>{styles}</style><script>{script('views', 'page')}</script>"
