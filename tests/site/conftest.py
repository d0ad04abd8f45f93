"""Chromium, and a book of two short chapters and one lab that builds with the real scripts."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml
from chromium import open_browser
from generate_labs import generate
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]

OPENING = """\
# Lab 1: tiny

You double a number.

Allow about an hour. [Chapter 2](../chapters/02-second.md) explains it."""

EXERCISE = "## Go\n\n### Exercise 1: twice `x`\n\n*Difficulty 2 of 3 · 15 minutes*"

ANSWER = """\
# exercise: double
def double(x):
    ### BEGIN SOLUTION
    return secret_answer
    ### END SOLUTION"""

NOTEBOOK_HEADER = """\
---
file_format: mystnb
kernelspec: {display_name: Python 3, language: python, name: python3}
---
"""

PAGES = {
    "index.md": "# Tiny\n\nA lab ({download}`lab <labs/01-tiny.ipynb>`, "
    "[solutions](solutions/01-tiny.ipynb)).\n",
    "start/01-tiny.md": "---\ndrawing: tiny.sketch\nextra: t5\n---\nTwice as much.\n",
    "chapters/drawings/__init__.py": "",
    "chapters/drawings/tiny.py": """\
from IPython.display import HTML
def sketch():
    return HTML('<svg class="sketch"></svg>')
""",
    "chapters/01-first.md": r"""# 1. First

$$ \query{q} = 1 $$ (eq-one)

```{exercise}
:label: ex-one
Guess a number.
```

```{solution} ex-one
:class: dropdown
It is seventeen.
```

## Summary

Do [lab 1](../start/01-tiny.md). The
[solutions](../solutions/01-tiny.ipynb) are there for afterwards. Then rest.
""",
    "chapters/02-second.md": r"""# 2. Second

## Why is every one of the scores in this rather long heading divided by $\sqrt{d}$ first?

See {eq}`eq-one`.

## Summary
""",
    "references.bib": "",
    "_toc.yml": """\
format: jb-book
root: index
parts:
  - caption: Chapters
    chapters: [{file: chapters/01-first}, {file: chapters/02-second}]
  - caption: Labs
    chapters: [{glob: start/*}]
  - caption: Answers
    chapters: [{file: solutions/index, sections: [{glob: "solutions/[0-9]*"}]}]
""",
}


class TinyBook:
    def __init__(self, root):
        self.root = root
        for name in ("scripts", "_static", "src/attnbook/figures/assets"):
            shutil.copytree(ROOT / name, root / name)
        for name in ("pyproject.toml", "README.md", "LICENSE", "_config.yml"):
            shutil.copy(ROOT / name, root)
        if (ROOT / "_build/vendor").exists():
            shutil.copytree(ROOT / "_build/vendor", root / "_build/vendor")
        for name, text in PAGES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        cells = [new_markdown_cell(OPENING), new_markdown_cell(EXERCISE), new_code_cell(ANSWER)]
        notebook = new_notebook(cells=cells)
        notebook.metadata.language_info = {"name": "python"}
        (root / "solutions").mkdir()
        shutil.copy(ROOT / "solutions/index.md", root / "solutions")
        nbformat.write(notebook, root / "solutions/01-tiny.ipynb")
        self.set_repository(url="")
        generate(root)

    def set_repository(self, **settings):
        path = self.root / "_config.yml"
        config = yaml.safe_load(path.read_text(encoding="utf-8")) | {"repository": settings}
        path.write_text(yaml.safe_dump(config), encoding="utf-8")

    def add_cell(self, name, code):
        """This makes the page a notebook, which the build runs."""
        cell = f"```{{code-cell}} ipython3\n:tags: [hide-input]\n{code}\n```\n"
        (self.root / name).write_text(f"{NOTEBOOK_HEADER}{PAGES[name]}\n{cell}", encoding="utf-8")

    def add_api_reference(self):
        shutil.copytree(ROOT / "api", self.root / "api")
        for page in self.root.glob("api/*.md"):  # this book has none of the real chapters
            text = page.read_text(encoding="utf-8")
            text = re.sub(r"chapters/[\w-]+\.md", "chapters/01-first.md", text)
            page.write_text(text, encoding="utf-8")
        pages = ", ".join(f"{{file: api/{page.stem}}}" for page in self.root.glob("api/*.md"))
        with (self.root / "_toc.yml").open("a", encoding="utf-8") as contents:
            contents.write(f"  - caption: Appendix\n    chapters: [{pages}]\n")

    def run(self, script, **variables):
        """With an empty PATH unless one is given, so that npm is not asked for MathJax."""
        return subprocess.run(
            [sys.executable, self.root / "scripts" / script],
            env=os.environ | {"PATH": "", "PYTHONUTF8": "1"} | variables,
            capture_output=True,
            encoding="utf-8",
        )


@pytest.fixture
def tiny_book(tmp_path):
    return TinyBook(tmp_path / "Zoë's course (1)")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with open_browser() as browser:
        yield browser
