"""What every format gives: numbered rows of cells."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from attnbook.data.files.unpacking import SAMPLE, Text, require_within_limits
from attnbook.data.text import Decoder

# Rows dropped for these reasons held no pair, so they are reported but cause no warning.
HARMLESS = BLANK, HEADER, TITLE, SKIPPED = "blank", "header", "title or comment", "--skip-lines"

Cells = Sequence[str]
Record = dict[str | int, Any]


class Row(NamedTuple):
    number: int
    cells: Cells = ()
    note: str = ""  # why it has no cells, or how they were mended


@dataclass(frozen=True)
class Table:
    name: str
    form: str  # such as "tab-separated"
    rows: Iterator[Row]
    width: int
    decoders: Sequence[Decoder] = ()
    unit: str = "line"  # what a row's number counts
    names: Cells | None = None  # of the columns, in a format that has keys and no header
    has_titles: bool = False  # whether other rows may stand above its header
    is_tight: bool = False  # its commas or semicolons have no space after them, unlike a title's
    excluded: Collection[int] = ()  # columns that the file says are not sentences

    def place(self, row: Row) -> str:
        words = " | ".join(filled(row.cells)).split()
        return f"{self.name}, {self.unit} {row.number}: “{' '.join(words)}”"


def filled(cells: Cells) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def table_of_records(
    text: Text, form: str, unit: str, records: Iterator[tuple[int, Record | str]]
) -> Table:
    """One column for each key. In place of a record there may be the reason that there is none."""

    def row(number: int, record: Record | str) -> Row:
        if isinstance(record, str):
            return Row(number, note=record)
        cells = [value if isinstance(value := record.get(key), str) else "" for key in keys]
        require_within_limits(text.path, line=number, length=sum(map(len, cells)), unit=unit)
        return Row(number, cells) if any(map(str.strip, cells)) else Row(number, note="no source")

    head = list(itertools.islice(records, SAMPLE))
    # The commonest order of the keys, so that one odd record cannot turn the direction round.
    orders = Counter(
        tuple(key for key, value in record.items() if value and isinstance(value, str))
        for _, record in head
        if isinstance(record, dict)
    )
    ranked = sorted(orders, key=lambda order: (len(order) < 2, -orders[order]))
    keys = list(dict.fromkeys(itertools.chain(*ranked)))
    rows = itertools.starmap(row, itertools.chain(head, records))
    names = [key if isinstance(key, str) else "" for key in keys]
    return Table(str(text.path), form, rows, len(keys), [text.decoder], unit, names)
