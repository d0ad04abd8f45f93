"""The files in a folder or a zip, and in the zips within it. Nothing is unpacked to disk."""

import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from attnbook.errors import AttnbookError, require

MAX_MEGABYTES = 100  # of one notebook, or of one student's zip
MAX_NESTING = 2  # zips within the folder or zip that was named
UTF8_NAME = 0x800  # the flag of a zip entry whose name is declared to be UTF-8

Parts = tuple[str, ...]


class File(NamedTuple):
    parts: Parts  # its path, in which a zip counts as a folder
    read: Callable[[], bytes]  # raises AttnbookError; call it before taking the next file


def files_in(source: Path) -> Iterator[File]:
    require(source.exists(), f"{source} does not exist")
    if source.is_dir():
        files = in_folder(source)
    elif source.suffix.lower() == ".ipynb":
        files = iter([on_disk(source, source.parent)])
    else:
        try:
            files = in_zip(zipfile.ZipFile(source))
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise AttnbookError(f"{source} is not a folder, a notebook or a whole zip") from error
    return with_zips_opened(files, MAX_NESTING)


def is_clutter(name: str) -> bool:
    """Such as .ipynb_checkpoints, .venv, and the copies that macOS adds to a zip."""
    return name.startswith(".") and name not in (".", "..") or name in ("__MACOSX", "__pycache__")


def as_text(parts: Parts) -> Parts:
    """macOS stores an accent apart from its letter, and Linux allows names that are not text."""
    names = (part.encode(errors="replace").decode() for part in parts if part not in ("", "."))
    return tuple(unicodedata.normalize("NFC", name) for name in names)


def on_disk(path: Path, root: Path) -> File:
    return File(as_text(path.relative_to(root).parts), lambda: read_all(lambda: path.open("rb")))


def in_folder(root: Path) -> Iterator[File]:
    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=unreadable.append, followlinks=True):
        here = Path(folder).resolve()
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not is_clutter(name) and not here.is_relative_to((here / name).resolve())  # a cycle
        )
        for path in (Path(folder, name) for name in sorted(names) if not is_clutter(name)):
            if path.is_file() or not path.exists():  # a broken link is reported; a pipe would hang
                yield on_disk(path, root)
    if unreadable:
        raise AttnbookError(f"cannot read {unreadable[0].filename}: {unreadable[0].strerror}")


def in_zip(archive: zipfile.ZipFile) -> Iterator[File]:
    with archive:
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            name = entry.filename
            if not entry.flag_bits & UTF8_NAME:  # macOS writes UTF-8 and does not say so
                with suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            parts = as_text(tuple(re.split(r"[/\\]", name)))
            if parts and not name.endswith(("/", "\\")) and not any(map(is_clutter, parts)):
                yield File(parts, partial(read_all, partial(archive.open, entry)))


def read_all(open_file: Callable[[], IO[bytes]]) -> bytes:
    try:
        with open_file() as file:
            content = file.read(MAX_MEGABYTES * 2**20 + 1)
    except Exception as error:  # each way of compressing a zip has errors of its own
        reason = "it needs a password" if "password" in str(error) else error
        raise AttnbookError(f"cannot be read: {reason}") from error
    require(len(content) <= MAX_MEGABYTES * 2**20, f"is larger than {MAX_MEGABYTES} MB")
    return content


def with_zips_opened(files: Iterator[File], nesting: int) -> Iterator[File]:
    """A zip that is damaged, empty or too deep is left as a file, to be reported."""
    for file in files:
        archive = None
        if nesting and file.parts[-1].lower().endswith(".zip"):
            with suppress(zipfile.BadZipFile, ValueError, NotImplementedError):
                archive = zipfile.ZipFile(io.BytesIO(file.read()))
        is_empty = True
        for inner in with_zips_opened(in_zip(archive), nesting - 1) if archive else ():
            is_empty = False
            yield File(file.parts + inner.parts, inner.read)
        if is_empty:
            yield file
