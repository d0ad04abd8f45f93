"""Write or delete a file, or make a folder, with a one-line error if that cannot be done."""

import contextlib
import os
from pathlib import Path

from attnbook.errors import AttnbookError


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever stops this, `path` holds either all of its old content or all of the new."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise AttnbookError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if partial.is_file():
            discard(partial)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AttnbookError(f"cannot write to {folder}: {error.strerror or error}") from error


def discard(path: Path) -> None:
    """Delete a file. Google Drive keeps it in the Trash, against the quota, so empty it first."""
    try:
        if not path.is_symlink() and path.stat().st_nlink == 1:  # or it is someone's backup too
            with contextlib.suppress(PermissionError):
                os.truncate(path, 0)
        path.unlink()
    except FileNotFoundError:
        pass
    except OSError as error:
        raise AttnbookError(f"cannot delete {path}: {error.strerror or error}") from error
