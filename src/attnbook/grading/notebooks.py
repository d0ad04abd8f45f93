"""Notebooks as plain JSON, so that reading one needs neither Jupyter nor nbformat."""

import json
import os
from pathlib import Path
from typing import Any

from attnbook.errors import AttnbookError, require

Notebook = dict[str, Any]


def parse(content: bytes) -> Notebook:
    """An error gives only the reason, for the caller to say which file it is about."""
    try:
        notebook = json.loads(content)
    except UnicodeError as error:
        raise AttnbookError("it is not UTF-8 text") from error
    except (ValueError, RecursionError) as error:
        raise AttnbookError(f"it is not valid JSON ({error})") from error
    has_cells = isinstance(notebook, dict) and isinstance(notebook.get("cells"), list)
    require(has_cells, "it has no cells")
    return notebook


def read(path: str | os.PathLike[str]) -> Notebook:
    try:
        return parse(Path(path).read_bytes())
    except (OSError, AttnbookError) as error:
        raise AttnbookError(f"cannot read {path} as a notebook: {error}") from error
