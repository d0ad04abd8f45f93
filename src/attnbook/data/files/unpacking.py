"""The bytes and lines of one file, which may be gzipped or in a zip, within limits on size."""

import gzip
import itertools
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from attnbook.data.files.options import Options
from attnbook.data.text import Decoder, lines_of, require_short, with_line_feeds, with_short_lines
from attnbook.errors import AttnbookError, require

MAX_BYTES = 1_000_000_000  # of one file, unpacked
MAX_WHOLE_BYTES = 100_000_000  # of a workbook or a JSON array, which is held in memory whole
MAX_LINES = 5_000_000

SAMPLE = 300  # the lines or rows from which a file's layout is worked out
ADVICE = "give --encoding, such as cp1251, gb18030, or utf-8 to drop the lines that are not"

Line = tuple[int, str]  # its number, from 1, and its text


class File(NamedTuple):
    path: Path  # which may go on into a zip, as in corpus.zip/train.tsv
    archive: Path | None = None  # that zip
    member: str = ""  # and the file's name in it
    sheet: str | None = None  # of a workbook


def require_within_limits(
    path: Path, *, size: int = 0, line: int = 0, length: int = 0, unit: str = "line"
) -> None:
    if size > MAX_BYTES:
        raise AttnbookError(f"{path} is over the limit of {MAX_BYTES:,} bytes, unpacked")
    if line > MAX_LINES:
        raise AttnbookError(f"{path} is over the limit of {MAX_LINES:,} {unit}s")
    require_short(length, f"{path}, {unit} {line}")


def require_unpackable(path: Path, entry: zipfile.ZipInfo) -> None:
    require_within_limits(path, size=entry.file_size)
    require(not entry.flag_bits & 1, f"{path} has a password; unpack it first")
    require(  # Python unpacks the other methods with no bound on memory
        entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
        f"{path} is packed by an unusual method; unpack it first",
    )


@contextmanager
def unpacked(file: File) -> Iterator[Any]:
    try:
        with ExitStack() as stack:
            if file.archive:
                archive = stack.enter_context(zipfile.ZipFile(file.archive))
                require_unpackable(file.path, archive.getinfo(file.member))
                stream: Any = stack.enter_context(archive.open(file.member))
            else:
                require_within_limits(file.path, size=file.path.stat().st_size)
                stream = stack.enter_context(file.path.open("rb"))
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb"))
            yield stream
    except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
        raise AttnbookError(f"{file.path} is damaged or only partly copied: {error}") from error
    except OSError as error:
        raise AttnbookError(f"cannot read {file.path}: {error.strerror or error}") from error


class Text:
    """The text of a file. It can be read many times."""

    def __init__(self, file: File, options: Options) -> None:
        self.file, self.path, self.skipped = file, file.path, options.skip_lines or 0
        self.decoder = Decoder(str(file.path), options.encoding, ADVICE)
        start = "".join(itertools.islice(self.blocks(), 2)).split("\n")[self.skipped :]
        self.sample = list(itertools.islice(filter(None, map(str.strip, start)), SAMPLE))

    def blocks(self) -> Iterator[str]:
        with unpacked(self.file) as stream:
            for block in with_line_feeds(self.decoder.blocks(stream.read)):
                yield block
                require_within_limits(self.path, size=stream.tell())

    def lines(self) -> Iterator[Line]:
        """A first pass checks the whole file, in constant memory, before any of it is kept."""
        ended, is_open = 0, False  # how many lines have ended, and whether another has begun
        for block in filter(None, with_short_lines(self.blocks(), str(self.path))):
            ended, is_open = ended + block.count("\n"), not block.endswith("\n")
            require_within_limits(self.path, line=ended + is_open)
        return itertools.islice(enumerate(lines_of(self.blocks()), 1), self.skipped, None)
