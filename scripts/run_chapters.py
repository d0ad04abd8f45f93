"""Run the chapters that the cache lacks, two at a time, so that Sphinx finds their outputs."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import yaml
import zmq
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn, JupyterCacheAbstract
from myst_nb.core.read import is_myst_markdown_notebook, read_myst_markdown_notebook
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from traitlets.config import Config

from attnbook.errors import require

CACHE = "_build/.jupyter_cache"
PAGES = ("*.md", "chapters/*.md")
CORES = os.cpu_count() or 1
AT_ONCE = min(CORES, 2)


def chapters_to_run(root: Path, cache: JupyterCacheAbstract) -> dict[Path, NotebookNode]:
    chapters = {}
    for path in (path for pattern in PAGES for path in sorted(root.glob(pattern))):
        text = path.read_text(encoding="utf-8-sig")
        if is_myst_markdown_notebook(text):
            notebook = read_myst_markdown_notebook(text, path=path)
            try:
                cache.match_cache_notebook(notebook)
            except KeyError:
                chapters[path] = notebook
    return chapters


def execute(notebook: NotebookNode, folder: Path, timeout: int, stop: threading.Event) -> float:
    """Fill in the notebook's outputs, and return the seconds that it took."""

    def check_stop(**cell: object) -> None:
        require(not stop.is_set(), "the build was stopped")

    # A kernel warns when it is reached over plain TCP.
    encryption = "auto" if zmq.has("curve") else "disabled"
    client = NotebookClient(
        notebook,
        config=Config(KernelManager=Config(transport_encryption=encryption)),
        timeout=timeout,
        record_timing=False,  # it would go into the cells' metadata, and so into the cache's key
        on_cell_start=check_stop,
    )
    variables = {"OMP_NUM_THREADS": str(CORES // AT_ONCE), **os.environ, "PYTHONUTF8": "1"}
    started = time.perf_counter()
    client.execute(cwd=str(folder), env=variables)
    return time.perf_counter() - started


def run_chapters(root: Path) -> None:
    """A chapter that fails does not stop the others, so one build shows every failure."""
    config = yaml.safe_load((root / "_config.yml").read_text(encoding="utf-8"))
    timeout, cache = config["execute"]["timeout"], get_cache(root / CACHE)
    chapters, failures = chapters_to_run(root, cache), []
    print(f"Chapters to run: {len(chapters)}.", flush=True)
    pool, stop = ThreadPoolExecutor(AT_ONCE), threading.Event()
    try:
        runs = {
            pool.submit(execute, notebook, path.parent, timeout, stop): path
            for path, notebook in chapters.items()
        }
        for count, run in enumerate(as_completed(runs), start=1):
            path = runs[run]
            name = path.relative_to(root).as_posix()
            try:
                outcome = f"{run.result():.0f} s"
            except (CellExecutionError, RuntimeError, TimeoutError) as error:
                outcome = "failed"
                failures.append(f"{name} failed:\n{error}")
            else:
                bundle = CacheBundleIn(chapters[path], str(path))
                cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)
            print(f"[{count}/{len(runs)}] {name}: {outcome}", flush=True)
    finally:
        stop.set()  # after Ctrl-C, a running chapter ends at its next cell
        pool.shutdown(cancel_futures=True)
    require(not failures, "\n".join(failures))
