"""A Sphinx extension for a lab's pages: the way into it, and its notebook with or without answers.

Their words are in templates/. What they offer to download is in lab_downloads.py.
"""

import json
import re
from pathlib import Path
from typing import Any

import jinja2
import lab_files
import yaml
from handouts import published_solution
from lab_downloads import DOWNLOADS, download_of
from lab_outline import outline_of
from repository import read_repository
from sphinx.application import Sphinx
from sphinx.config import Config

from attnbook.errors import AttnbookError, require

PAGE = re.compile(r"(start|solutions|labs)/(\d\d-[^/]+)")
FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n(.*)", re.DOTALL)
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def hide_other_hosts_from_theme(app: Sphinx, config: Config) -> None:
    """The theme stops at a host that it does not know, and defaults to Jupyter Book's own."""
    repository = read_repository(Path(app.srcdir))
    if not (repository and repository.colab_link("")):
        config.html_theme_options["repository_url"] = ""


def ways_to_get(root: Path, notebook: str) -> dict[str, str | None]:
    repository = read_repository(root)
    return {
        "download": f"/{download_of(notebook)}",
        "colab": repository.colab_link(notebook) if repository else None,
    }


def chapters_for(root: Path, name: str, named_by_lab: set[int]) -> list[str]:
    """The chapters that the lab names, and those that send their readers to it."""
    return [
        path.stem
        for path in sorted(root.glob("chapters/[0-9][0-9]-*.md"))
        if int(path.name[:2]) in named_by_lab or f"start/{name}.md" in path.read_text("utf-8")
    ]


def what_to_install(root: Path, extra: str | None) -> dict[str, str | None]:
    """The wheel, if the site has one, and what to give to `pip install`."""
    extras = f"[{extra}]" if extra else ""
    if repository := read_repository(root):
        return {"wheel": None, "requirement": f"attnbook{extras} @ {repository.requirement}"}
    wheel = next((root / DOWNLOADS).glob("*.whl")).name
    return {"wheel": f"/{DOWNLOADS}/{wheel}", "requirement": f"{wheel}{extras}"}


def start_page(root: Path, name: str, source: str) -> str:
    """`source` has only what the notebook cannot say: which drawing to show, and its caption."""
    notebook = f"labs/{name}.ipynb"
    path = root / download_of(notebook)
    require(path.exists(), f"start/{name}.md has no lab; it needs solutions/{name}.ipynb")
    parts = FRONT_MATTER.match(source)
    settings = yaml.safe_load(parts[1]) if parts else None
    if not (parts and isinstance(settings, dict) and "drawing" in settings):
        raise AttnbookError(f"start/{name}.md must open with `drawing: NAME` between lines of ---")
    lab = outline_of(lab_files.read(path), name)
    return TEMPLATES.get_template("start.md").render(
        name=name,
        number=int(name[:2]),
        lab=lab,
        drawing=settings["drawing"],
        extra=settings.get("extra"),
        caption=parts[2].strip(),
        chapters=chapters_for(root, name, lab.chapters),
        has_solutions=(root / "solutions" / path.name).exists(),
        **ways_to_get(root, notebook),
        **what_to_install(root, settings.get("extra")),
    )


def notebook_page(root: Path, folder: str, name: str, source: str) -> str:
    """A solution or, in the students' edition, a blank lab, with a box that leads to its start."""
    require((root / f"start/{name}.md").exists(), f"{folder}/{name}.ipynb needs start/{name}.md")
    notebook = json.loads(source)
    if folder == "solutions":
        notebook = published_solution(notebook)
    else:
        notebook["metadata"]["orphan"] = True  # the sidebar leads to its start page
    box = TEMPLATES.get_template(f"{folder}.md").render(
        name=name, **ways_to_get(root, f"{folder}/{name}.ipynb")
    )
    title, _, rest = lab_files.source_of(notebook["cells"][0]).partition("\n")
    notebook["cells"][0]["source"] = f"{title}\n\n{box}\n\n{rest}"
    return json.dumps(notebook)


def write_page(app: Sphinx, page: str, source: list[str]) -> None:
    if found := PAGE.fullmatch(page):
        root, (folder, name) = Path(app.srcdir), found.groups()
        if folder == "start":
            source[0] = start_page(root, name, source[0])
        else:
            source[0] = notebook_page(root, folder, name, source[0])


def redirect_theme_download(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """The theme would offer the page's source, and a solution's has the name of its lab."""
    if found := PAGE.fullmatch(page):
        folder = "solutions" if found[1] == "solutions" else "labs"
        _, path = app.env.dlfiles[download_of(f"{folder}/{found[2]}.ipynb")]
        for group in context["header_buttons"]:
            for button in group.get("buttons", ()):
                if button["label"] == "download-source-button":
                    button["url"] = context["pathto"](f"_downloads/{path}", resource=True)
                    button.update(text=".ipynb", tooltip="Download the notebook")
        context["sourcename"] = ""  # so that Sphinx does not publish the source either


def setup(app: Sphinx) -> dict[str, bool]:
    app.setup_extension("lab_downloads")
    app.connect("config-inited", hide_other_hosts_from_theme)
    app.connect("source-read", write_page)
    app.connect("html-page-context", redirect_theme_download, priority=900)  # after the theme
    return {"parallel_read_safe": True}
