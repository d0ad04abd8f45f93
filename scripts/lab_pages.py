"""A Sphinx extension that gives each notebook's page its Colab buttons and its downloads."""

from pathlib import Path, PurePosixPath

import lab_files
from docutils import nodes
from handouts import build_wheel, fresh_notebooks
from repository import read_repository
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config

DOWNLOADS = "_build/downloads"
COLAB = "https://colab.research.google.com/"


def hide_other_hosts_from_theme(app: Sphinx, config: Config) -> None:
    """The theme stops at a host that it does not know, and defaults to Jupyter Book's own."""
    repository = read_repository(Path(app.srcdir))
    if not (repository and repository.colab_link("")):
        config.html_theme_options["repository_url"] = ""


def write_downloads(app: Sphinx) -> None:
    root = Path(app.srcdir)
    for name, notebook in fresh_notebooks(root).items():
        lab_files.write(root / DOWNLOADS / name, notebook)
    for wheel in (root / DOWNLOADS).glob("*.whl"):
        wheel.unlink()
    if read_repository(root) is None:
        build_wheel(root, root / DOWNLOADS)


def download(words: str, path: str) -> nodes.Node:
    return addnodes.download_reference("", "", nodes.inline(text=words), reftarget=f"/{path}")


def link(words: str, address: str) -> nodes.Node:
    return nodes.reference("", words, refuri=address)


def add_buttons(app: Sphinx, doctree: nodes.document) -> None:
    root, page = Path(app.srcdir), PurePosixPath(app.env.docname)
    if page.parent.name == "solutions":
        title = "Solutions ahead"
        text = "This page shows the answers and their outputs. Work through the blank lab first. "
        offered = {"the blank lab": "labs", "the solutions": "solutions"}
    elif page.parent.name == "labs":  # in the students' edition
        title, text, offered = "Run this lab", "", {"the blank lab": "labs"}
    else:
        return

    repository, buttons, advice = read_repository(root), [], list[nodes.Node]()
    for words, folder in offered.items():
        path = f"{folder}/{page.name}.ipynb"
        if address := repository and repository.colab_link(path):
            buttons.append(link(f"Open {words} in Colab", address))
        buttons.append(download(f"Download {words}", path))
    if not (repository and repository.colab_link("")):
        steps = ", choose File > Upload notebook there, and run the first cell."
        advice += [nodes.Text("To use "), link("Colab", COLAB), nodes.Text(steps)]
    for wheel in (root / DOWNLOADS).glob("*.whl"):
        buttons.append(download("Download the wheel", f"{DOWNLOADS}/{wheel.name}"))
        advice += [nodes.Text(" It asks for the wheel, which is the book's package in one file.")]

    box = nodes.admonition("", nodes.title(text=title), classes=["tip"])
    if text or advice:
        box += nodes.paragraph("", text, *advice)
    box += nodes.paragraph("", "", *buttons, classes=["lab-buttons"])
    next(doctree.findall(nodes.section)).insert(1, box)


def offer_fresh_notebooks(app: Sphinx, doctree: nodes.document) -> None:
    """Point every download of a notebook at its fresh copy, so no learner's work is published."""
    for reference in doctree.findall(addnodes.download_reference):
        path, _ = app.env.relfn2path(reference["reftarget"], app.env.docname)
        if Path(app.srcdir, DOWNLOADS, path).is_file():
            reference["reftarget"] = f"/{DOWNLOADS}/{Path(path).as_posix()}"


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", hide_other_hosts_from_theme)
    app.connect("builder-inited", write_downloads)
    # Sphinx collects downloads at priority 500.
    app.connect("doctree-read", add_buttons, priority=400)
    app.connect("doctree-read", offer_fresh_notebooks, priority=410)
    return {"parallel_read_safe": True}
