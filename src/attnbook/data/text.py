"""Bytes become text here and nowhere else: a corpus, a file of vectors, standard input."""

import codecs
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

import charset_normalizer

from attnbook.errors import AttnbookError, require

BLOCK = 2**16  # bytes
MAX_LINE_LENGTH = 100_000  # characters; more than a block holds
# Left to choose among all that it knows, the library takes French for Baltic or Turkish.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
ENDS_A_CHARACTER = re.compile(rb"\A[\0-\x7f]\Z|[^\xd8-\xdb][\0-\x7f]")  # in all of ENCODINGS


def encoding_of(raw: bytes, given: str | None = None) -> str | None:
    """Name the encoding of some whole characters, or give None if it must be asked for.

    A byte-order mark overrides `given`, and `given` overrides a guess.
    """
    # The library goes by how tidy the result looks. So it takes "Go.\n" for UTF-16, and a "€" in
    # UTF-8 for "â‚¬", unless it is told what the bytes themselves rule out.
    in_utf_8 = raw.decode("utf-8", "replace")
    non_ascii = len(in_utf_8) - len(in_utf_8.encode("ascii", "ignore"))
    impossible = ["cp1252"] if 2 * in_utf_8.count("\ufffd") <= non_ascii else []
    impossible += ["utf_16_le", "utf_16_be"] if raw.count(0) <= 2 else []
    best = charset_normalizer.from_bytes(
        raw, cp_isolation=ENCODINGS, cp_exclusion=impossible
    ).best()
    if best is None or (given and not best.bom):
        return given
    return codecs.lookup(best.encoding).name


def whole_characters(read: Callable[[int], bytes]) -> bytes:
    """A block of bytes, with the few more that it takes to cut no character in two."""
    raw = read(BLOCK)
    while len(raw) < 1.5 * BLOCK and not ENDS_A_CHARACTER.match(raw[-2:]) and (more := read(4)):
        raw += more
    return raw


class Decoder:
    """Decodes a stream of any size in constant memory, and remembers how it did.

    With an encoding `given`, a bad byte becomes a lone surrogate. Without, it is refused.
    """

    def __init__(self, name: str, given: str | None = None, advice: str = "save it as UTF-8"):
        self.name, self.given, self.advice = name, given, advice
        self.encoding = "utf-8"
        self.doubt = ""  # a warning for the user, if the encoding is a guess

    def blocks(self, read: Callable[[int], bytes]) -> Iterator[str]:
        """The text, a block at a time. Give `read1` for a pipe whose lines must not wait."""
        line, is_settled = 1, False
        while raw := whole_characters(read):
            if not is_settled:
                self.choose_encoding(raw, line)
                errors = "surrogateescape" if self.given else "strict"
                decoder = codecs.getincrementaldecoder(self.encoding)(errors)
                # ASCII is the same in UTF-8 and Windows-1252, so a later block must tell which.
                is_settled = not (raw.isascii() and self.encoding == "utf-8")
            try:
                text = decoder.decode(raw)
            except UnicodeError as error:
                raise self.refusal(raw, line, error) from error
            yield text.removeprefix("\ufeff") if line == 1 else text
            line += text.count("\n") or text.count("\r")
        if is_settled and decoder.getstate()[0]:
            require(self.given, f"{self.name}, line {line}: its last character is cut short")
            yield "\udcff"

    def choose_encoding(self, raw: bytes, line: int) -> None:
        encoding = encoding_of(raw, self.given)
        is_wide = encoding is not None and encoding.startswith(("utf-16", "utf-32"))
        require(
            self.given or is_wide or raw.count(0) <= max(2, len(raw) / 50),
            f"{self.name} is not text; unpack or export it if it is binary, or else {self.advice}",
        )
        if encoding is None:
            raise AttnbookError(f"{self.not_utf_8(raw, line)}; {self.advice}")
        if encoding == "cp1252" and not self.given:  # other Latin code pages look the same
            self.doubt = (
                f"{self.not_utf_8(raw, line)}, so read as Windows-1252; "
                f"if accents look wrong, {self.advice}"
            )
        self.encoding = encoding

    def not_utf_8(self, raw: bytes, line: int) -> str:
        good = re.split("[\udc80-\udcff]", raw.decode("utf-8", "surrogateescape"), maxsplit=1)[0]
        line += good.count("\n") or good.count("\r")
        return f"{self.name}, line {line}: not UTF-8"

    def refusal(self, raw: bytes, line: int, error: UnicodeError) -> AttnbookError:
        if self.encoding == "utf-8":
            return AttnbookError(f"{self.not_utf_8(raw, line)}; {self.advice}")
        advice = "check --encoding" if self.given else self.advice
        return AttnbookError(f"cannot decode {self.name} ({error}); {advice}")


def with_line_feeds(blocks: Iterable[str]) -> Iterator[str]:
    """Make LF end every line. A lone CR ends one only in a text whose lines mostly end so."""
    newlines = None
    for text in blocks:
        if newlines is None:
            lone_returns = len(re.findall(r"\r(?![\r\n])", text))
            newlines = io.IncrementalNewlineDecoder(None, lone_returns > text.count("\n"))
        yield newlines.decode(text)
    if newlines:
        yield newlines.decode("", final=True)


def lines_by_block(blocks: Iterable[str]) -> Iterator[list[str]]:
    """The lines that each block completes. Only LF ends one: `splitlines` would cut at U+2028."""
    rest = ""
    for text in blocks:
        *lines, rest = (rest + text).split("\n")
        yield list(map(trimmed, lines))
    if rest:
        yield [trimmed(rest)]


def lines_of(blocks: Iterable[str]) -> Iterator[str]:
    return itertools.chain.from_iterable(lines_by_block(blocks))


def trimmed(line: str) -> str:
    # Joining two files leaves the second's byte-order mark at the start of a line.
    return line.strip("\r").lstrip("\ufeff")


def with_short_lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    """Refuse a line as soon as it passes the limit, and not when all of it has been read."""
    number, length = 1, 0
    for text in blocks:
        first, last = text.find("\n"), text.rfind("\n")
        length += len(text) if first < 0 else first
        require_short(length, f"{name}, line {number}")
        yield text
        number += text.count("\n")
        length = length if last < 0 else len(text) - last - 1


def require_short(length: int, where: str) -> None:
    require(
        length <= MAX_LINE_LENGTH,
        f"{where}: over the limit of {MAX_LINE_LENGTH:,} characters a line",
    )
