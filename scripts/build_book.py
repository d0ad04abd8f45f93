"""Build the site into _build/html, with warnings as errors, and say how to open it."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from handouts import notebooks_with_another_address
from run_chapters import CACHE, run_chapters

from attnbook.errors import AttnbookError, require

ROOT = Path(__file__).resolve().parent.parent

# What a chapter's outputs depend on, apart from its own cells. Shipped models are under src/.
CHAPTER_INPUTS = (
    "src/attnbook",
    "experiments/results",
    "chapters/evidence.py",
    "chapters/drawings",
    "requirements.txt",
)

MATHJAX_PACKAGE = "mathjax@3.2.2"
MATHJAX_MEMBER = "package/es5/tex-svg-full.js"
MATHJAX_SHA256 = "a4354ff94fd868aea0cc6eaaa79a57fda0588646fc46ee3700a349ee0a11cbe6"
NPM_TIMEOUT_SECONDS = 90


def fingerprint(root: Path) -> str:
    digest = hashlib.sha256()
    for name in CHAPTER_INPUTS:
        for path in [root / name, *sorted((root / name).rglob("*"))]:
            relative = path.relative_to(root)
            if path.is_file() and "__pycache__" not in relative.parts:
                digest.update(os.fsencode(relative))
                digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def drop_stale_cache(root: Path) -> None:
    """Jupyter's cache looks only at a page's cells, so it misses a change to what they import."""
    stamp, wanted = root / "_build" / "chapter-inputs.sha256", fingerprint(root)
    if stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return
    remove(root / CACHE)
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text(wanted, encoding="utf-8")


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def download_mathjax() -> bytes:
    npm = shutil.which("npm")
    if npm is None:
        raise FileNotFoundError("npm is not installed")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [npm, "pack", MATHJAX_PACKAGE],
            cwd=folder,
            check=True,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=NPM_TIMEOUT_SECONDS,
        )
        with tarfile.open(Path(folder, MATHJAX_PACKAGE.replace("@", "-") + ".tgz")) as archive:
            member = archive.extractfile(MATHJAX_MEMBER)
            return member.read() if member else b""


def fetch_mathjax(target: Path) -> None:
    """Put MathJax at `target` if npm can supply it. Otherwise the pages will load it from a CDN."""
    if target.exists() and hashlib.sha256(target.read_bytes()).hexdigest() == MATHJAX_SHA256:
        return
    target.unlink(missing_ok=True)
    try:
        script = download_mathjax()
        if hashlib.sha256(script).hexdigest() != MATHJAX_SHA256:
            raise ValueError("the download has the wrong hash")
    except (OSError, ValueError, KeyError, subprocess.SubprocessError, tarfile.TarError) as error:
        print(f"No local MathJax ({error}): formulas will need a network.", file=sys.stderr)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(script)


def prepare(root: Path) -> None:
    """What both editions need before Sphinx starts."""
    if stale := notebooks_with_another_address(root):
        print(
            f"{stale[0]} does not install from the address in _config.yml. Colab's buttons open "
            "the notebooks in the repository, so run `make labs`, then commit and push.",
            file=sys.stderr,
        )
    drop_stale_cache(root)
    fetch_mathjax(root / "_build" / "vendor" / "mathjax.js")
    run_chapters(root)


def build_site(root: Path) -> Path:
    build = root / "_build"
    # Sphinx reports a warning only when it rereads the page, and never removes an old page.
    remove(build / ".doctrees")
    remove(build / "html")
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    options = ["--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    print("Writing the pages.", flush=True)
    result = subprocess.run(
        [*command, ".", *options],
        cwd=root,
        env=os.environ | {"PYTHONUTF8": "1"},
        stdout=subprocess.DEVNULL,  # a banner; warnings and errors go to stderr
    )
    require(result.returncode == 0, "the book did not build; the reason is above")
    return build / "html"


def main() -> None:
    try:
        prepare(ROOT)
        site = build_site(ROOT)
    except AttnbookError as error:
        sys.exit(f"error: {error}")
    print(f"Open the book in a browser: {(site / 'index.html').as_uri()}")


if __name__ == "__main__":
    main()
