"""A Sphinx extension that makes the site's downloads afresh, so no learner's work is published."""

import shutil
from pathlib import Path, PurePosixPath

import lab_files
from docutils import nodes
from generate_labs import without_chapter_links
from handouts import build_wheel, fresh_notebooks, published_solution
from repository import read_repository
from sphinx import addnodes
from sphinx.application import Sphinx

DOWNLOADS = "_build/downloads"


def download_of(notebook: str) -> str:
    """Where the site's copy is. A solution is renamed, so that it cannot be taken for its lab."""
    path = PurePosixPath(notebook)
    if path.parent.name == "solutions":
        path = path.with_stem(f"{path.stem}-solutions")
    return f"{DOWNLOADS}/{path}"


def write_downloads(app: Sphinx) -> None:
    root = Path(app.srcdir)
    shutil.rmtree(root / DOWNLOADS, ignore_errors=True)
    if not (root / "solutions").exists():  # the students' edition, whose labs/ was just written
        shutil.copytree(root / "labs", root / DOWNLOADS / "labs")
    for name, notebook in fresh_notebooks(root).items():
        if name.startswith("solutions/"):
            notebook = without_chapter_links(published_solution(notebook))
        lab_files.write(root / download_of(name), notebook)
    if read_repository(root) is None:
        build_wheel(root, root / DOWNLOADS)


def offer_fresh_notebooks(app: Sphinx, doctree: nodes.document) -> None:
    """Any page may offer a notebook by its path in the repository."""
    for reference in doctree.findall(addnodes.download_reference):
        path, _ = app.env.relfn2path(reference["reftarget"], app.env.docname)
        fresh = download_of(Path(path).as_posix())
        if Path(app.srcdir, fresh).is_file():
            reference["reftarget"] = f"/{fresh}"


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_downloads)
    app.connect("doctree-read", offer_fresh_notebooks, priority=400)  # Sphinx collects them at 500
    return {"parallel_read_safe": True}
