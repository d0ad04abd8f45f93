"""Figures that need a running kernel. They use only what ipywidgets 7.7 and 8 share."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import ipywidgets
from IPython.display import display
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from attnbook.errors import require
from attnbook.figures.fonts import legible
from attnbook.figures.html import asset
from attnbook.figures.live import LiveLoss
from attnbook.figures.plots import plot_attention
from attnbook.translator import AttentionMap, Translator

__all__ = ["AttentionExplorer", "LiveLoss"]

MAX_TOKENS = 40  # more would be too small to read
WEIGHT_COLOUR = "#6a51a3"  # as in assets/colours.css
STAND_IN = "attnbook_stand_in"  # marks the output that is shown only in place of a dead widget


def draw_step(attention: AttentionMap, step: int) -> Figure:
    """The whole map with one row outlined, and that row as bars."""
    weights, source, target = attention
    # In inches. The map grows with the sentence, and the bars need a line for each source token.
    widths = max(3.0, 0.18 * len(source)), 2.0
    height = max(3.2, 1.5 + 0.19 * max(len(source), len(target)))
    # Not through pyplot, which would show the figure a second time and never free it.
    figure = Figure(figsize=(3.5 + sum(widths), height), layout="constrained")
    whole, row = figure.subplots(1, 2, width_ratios=widths)
    row.barh(range(len(source)), weights[step].tolist(), color=WEIGHT_COLOUR)
    (title, *labels), style = legible([f"Step {step + 1} writes {target[step]}", *source])
    row.set_yticks(range(len(source)), labels, **style)
    row.set(xlim=(0, 1), ylim=(len(source) - 0.5, -0.5), xlabel="Attention weight")
    row.set_title(title, **style)
    row.spines[["top", "right"]].set_visible(False)
    plot_attention(weights, source, target, ax=whole)  # last, so that it sees the room left to it
    outline = Rectangle((-0.5, step - 0.5), len(source), 1, fill=False, color="black", lw=2)
    whole.add_patch(outline)
    return figure


class AttentionExplorer(ipywidgets.VBox):
    """Pick or type a sentence, then slide through the steps of its translation."""

    def __init__(self, translator: Translator, sentences: Sequence[str]) -> None:
        require(
            not isinstance(sentences, str) and len(sentences) > 0,
            "give a list of one or more sentences to start from",
        )
        self._translator = translator
        self._attention: AttentionMap | None = None
        wide = {"width": "95%"}
        self.examples = ipywidgets.Dropdown(options=sentences, description="Example", layout=wide)
        self.sentence = ipywidgets.Text(
            sentences[0], description="Or type", continuous_update=False, layout=wide
        )
        self.step = ipywidgets.IntSlider(1, 1, 1, description="Step", continuous_update=False)
        self.message = ipywidgets.Label()
        self.picture = ipywidgets.Image(format="png", layout={"max_width": "100%"})
        super().__init__([self.examples, self.sentence, self.step, self.message, self.picture])
        self.examples.observe(lambda change: setattr(self.sentence, "value", change.new), "value")
        self.sentence.observe(self._translate, "value")
        self.step.observe(self._draw, "value")
        self._translate()

    def _translate(self, _change: object = None) -> None:
        text = self.sentence.value
        if not 1 < len(self._translator.vocabulary.encode(text)) <= MAX_TOKENS:
            self.message.value = f"Type a sentence of 1 to {MAX_TOKENS - 1} tokens."
            return
        attention = self._translator.attention(text)
        if attention.weights.ndim > 2:  # several heads: show their mean
            attention = attention._replace(weights=attention.weights.flatten(0, -3).mean(0))
        self._attention = None  # so that shortening the slider draws nothing
        self.step.max = len(attention.target_tokens)
        self._attention = attention
        self.message.value = ""
        self._draw()

    def _draw(self, _change: object = None) -> None:
        if self._attention is not None:
            png = io.BytesIO()
            draw_step(self._attention, self.step.value - 1).savefig(png, format="png", dpi=90)
            self.picture.value = png.getvalue()

    def __repr__(self) -> str:
        return "<AttentionExplorer: run this cell to move it>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """Add a still picture, for pages with no kernel. Only ipywidgets 8 asks for this."""
        inherited: Any = getattr(super(), "_repr_mimebundle_", lambda **_: {})
        return {**inherited(**options), "image/png": self._still()}

    def _ipython_display_(self) -> None:
        """Show the controls, and after them what takes their place when a notebook is reopened."""
        if inherited := getattr(super(), "_ipython_display_", None):  # in ipywidgets 7
            inherited()
        else:
            display(self._repr_mimebundle_(), raw=True)
        stand_in = (
            '<div class="attn-reopened" style="display: none">'
            f'<img src="data:image/png;base64,{self._still()}" alt="A map of attention weights">'
            "<p>This is a still picture. Run the cell again to move it.</p></div>"
            f"<style>{asset('reopened.css')}</style>"
        )
        display({"text/html": stand_in}, raw=True, metadata={STAND_IN: True})

    def _still(self) -> str:
        return base64.b64encode(self.picture.value).decode("ascii")
