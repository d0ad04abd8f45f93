"""What this book adds to Sphinx: colours, drawings, chapter numbers, local MathJax."""

import importlib
import re
import sys
from pathlib import Path

from docutils import nodes
from docutils.parsers.rst import directives
from docutils.parsers.rst.roles import CustomRole, generic_custom_role
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective

COLOURED_ROLES = ("query", "key", "value")


class Drawing(SphinxDirective):
    """A numbered figure: `ch05.masks` is drawn by `masks` in chapters/drawings/ch05.py.

    Outside the chapters, `:unnumbered:` leaves the number out.
    """

    required_arguments = 1
    has_content = True
    option_spec = {"name": directives.unchanged, "unnumbered": directives.flag}

    def picture(self) -> str:
        module, _, function = self.arguments[0].rpartition(".")
        return getattr(importlib.import_module(f"drawings.{module}"), function)()._repr_html_()

    def run(self) -> list[nodes.Node]:
        self.assert_has_content()
        drawing = nodes.raw("", self.picture(), format="html")
        words, messages = self.state.inline_text(" ".join(self.content), self.lineno)
        if "unnumbered" in self.options:
            caption = nodes.paragraph("", "", *words)
            return [nodes.container("", drawing, caption, classes=["unnumbered"]), *messages]
        figure = nodes.figure("", drawing, nodes.caption("", "", *words))
        self.add_name(figure)
        return [figure, *messages]


def use_local_mathjax(app: Sphinx, config: Config) -> None:
    """Prefer the copy that build_book.py fetched to the CDN address in _config.yml."""
    script = Path(app.srcdir, "_build", "vendor", "mathjax.js")
    if script.exists():
        config.html_static_path.append(str(script))
        config.mathjax_path = script.name


def number_by_file_name(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Count the equations and figures of chapters/02-*.md as 2.1, 2.2 and so on.

    Sphinx would take the chapter's number from its place in the table of contents.
    """
    for page, kinds in env.toc_fignumbers.items():
        if chapter := re.match(r"chapters/(\d+)-", page):
            for numbers in kinds.values():
                for count, label in enumerate(sorted(numbers, key=numbers.__getitem__), start=1):
                    numbers[label] = (int(chapter[1]), count)
    return []


def setup(app: Sphinx) -> dict[str, bool]:
    for name in COLOURED_ROLES:
        app.add_role(name, CustomRole(name, generic_custom_role, {"class": [f"attn-{name}"]}))
    app.add_directive("drawing", Drawing)
    sys.path.append(str(Path(app.srcdir, "chapters")))
    app.connect("config-inited", use_local_mathjax)
    # Sphinx assigns its own numbers at priority 500.
    app.connect("env-get-updated", number_by_file_name, priority=600)
    return {"parallel_read_safe": True}
