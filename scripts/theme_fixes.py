"""Two faults of Jupyter Book's own extensions, put right as each page is written."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx


def unlink_solution_titles(app: Sphinx, page: nodes.document, name: str) -> None:
    """A tap on a title must unfold it. On the link inside, it would toggle another solution."""
    for title in page.findall(nodes.title):
        if "solution" in title.parent.get("classes", ()):
            for link in list(title.findall(nodes.reference)):
                link.parent.replace(link, link.children)


def drop_thebe(app: Sphinx, name: str, template: str, context: dict[str, Any], page: Any) -> None:
    """No page runs a kernel, and Thebe's settings come twice, which is an error in JavaScript."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body')}"
    ]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", unlink_solution_titles, priority=900)
    app.connect("html-page-context", drop_thebe, priority=900)
    return {"parallel_read_safe": True}
