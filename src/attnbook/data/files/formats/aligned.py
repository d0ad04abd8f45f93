"""The rows of two text files in which line n of one translates line n of the other."""

import itertools
from collections.abc import Iterator

from attnbook.data.files.formats.markup import refuse_markup
from attnbook.data.files.locating import TABLE_SUFFIXES
from attnbook.data.files.options import Options
from attnbook.data.files.rows import Row, Table
from attnbook.data.files.unpacking import File, Text
from attnbook.errors import require

IS_A_TABLE = (
    "is a table, and not one of two aligned files; give one table as the data, "
    "and any others as --valid and --test"
)


def aligned_table(source: File, target: File, options: Options) -> Table:
    for file in (source, target):
        require(not TABLE_SUFFIXES.search(file.path.name), f"{file.path} {IS_A_TABLE}")
    texts = Text(source, options), Text(target, options)
    for text in texts:
        refuse_markup(text)
        tabbed = sum("\t" in line for line in text.sample)
        require(2 * tabbed <= len(text.sample), f"{text.path} {IS_A_TABLE}")
    rows, decoders = aligned_rows(*texts, options.blank_lines), [text.decoder for text in texts]
    return Table(f"{source.path} + {target.path}", "aligned files", rows, 2, decoders)


def aligned_rows(source: Text, target: Text, blank_lines: str | None) -> Iterator[Row]:
    """A blank line is a missing sentence, or only a gap. Refuse what lines up neither way."""
    sides = {text: [line for _, line in text.lines()] for text in (source, target)}
    (sources, targets), first = sides.values(), source.skipped + 1
    # One byte for each line up to the last with text: 1 if it has text.
    one, other = (bytes(bool(t.strip()) for t in side).rstrip(b"\0") for side in sides.values())
    by_line = one == other or len(sources) == len(targets) or len(one) == len(other)
    by_line &= one == other or blank_lines != "skip"
    by_text = one != other and sum(one) == sum(other) and blank_lines != "keep"
    counts = [
        f"{text.path} has {len(lines):,} lines"
        + f" ({sum(marks):,} with text)" * (sum(marks) < len(lines))
        for (text, lines), marks in zip(sides.items(), (one, other), strict=True)
    ]
    require(by_line or by_text, f"{' and '.join(counts)}; aligned files must have the same number")
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False), first) if a != b)
    require(
        not (by_line and by_text),
        f"line {next(differing, 0)} is blank in only one of {source.path} and {target.path}; give "
        "--blank-lines keep if a blank line stands for a missing sentence, or --blank-lines skip "
        "if it is only a gap",
    )
    if by_line:
        both = itertools.zip_longest(sources, targets, fillvalue="")
        yield from itertools.starmap(Row, enumerate(both, first))
        return
    for text, lines in sides.items():
        gaps = (number for number, line in enumerate(lines, first) if not line.strip())
        yield from (Row(number, note=f"blank in {text.path.name}") for number in gaps)
    translations = filter(str.strip, targets)
    for number, line in enumerate(sources, first):
        if line.strip():
            yield Row(number, (line, next(translations)))
