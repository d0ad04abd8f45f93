"""The pairs of one table or of two aligned files, with an account of every other line."""

import itertools
import logging
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator

from attnbook.data.files.columns import Choice
from attnbook.data.files.rows import BLANK, HARMLESS, Row, Table
from attnbook.data.pairs import Pair

logger = logging.getLogger(__name__)

CONTROLS = re.compile(r"(?:\x1b\[[\d;]{0,20}m|[\0-\x1f\x7f-\x9f\u2028\u2029])+")  # colour codes too
UNDECODED = re.compile("[\ud800-\udfff]")  # what a byte becomes if it cannot be decoded
WORD_OR_EMOJI = re.compile("[\\w\u2600-\u27bf\U0001f000-\U0001faff]")
# What a failed formula leaves in a cell, in any language: #VALUE!, #¿NOMBRE?, #N/A, Err:502.
CELL_ERROR = re.compile(r"#[¡¿]?[A-ZÀ-ÝΑ-ΩА-Я/0_]{3,}[!?]|#([^\W\d]/[^\W\d]|NV|YOK)!?|Err ?:5\d\d")


def clean(text: str) -> str:
    """One line, with composed accents and no space at either end."""
    if not text.isprintable():
        text = CONTROLS.sub(" ", text)
    return unicodedata.normalize("NFC", text).strip()


def listed(unit: str, numbers: "array[int]", most: int | None = None) -> str:
    """1, 2, 3 and 7 as "lines 1-3, 7"."""
    shown = []
    for _, run in itertools.groupby(enumerate(sorted(numbers)), lambda item: item[1] - item[0]):
        first, *rest = (number for _, number in run)
        shown.append(f"{first}-{rest[-1]}" if rest else str(first))
    more = ", …" if most is not None and len(shown) > most else ""
    return f"{unit}{'s' * (len(numbers) > 1)} {', '.join(shown[:most])}{more}"


class Account:
    choice: Choice

    def __init__(self, table: Table) -> None:
        self.table, self.name, self.unit = table, table.name, table.unit
        self.pairs: list[Pair] = []
        self.numbers = array("l")  # the line of each pair
        self.doubts: list[str] = []
        # Line numbers, by the reason.
        self.dropped: dict[str, array[int]] = defaultdict(lambda: array("l"))
        self.mended: dict[str, array[int]] = defaultdict(lambda: array("l"))

    def drop(self, number: int, reason: str) -> None:
        self.dropped[reason].append(number)

    def with_text(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if any(map(str.strip, row.cells)):
                yield row
            else:
                self.drop(row.number, BLANK if row.cells else row.note)

    def add(self, row: Row, source: str, target: str) -> None:
        source, target = clean(source), clean(target)
        if not (source and target):
            self.drop(row.number, "no target" if source else "no source")
        elif UNDECODED.search(source) or UNDECODED.search(target):
            self.drop(row.number, "undecodable text")
        elif CELL_ERROR.fullmatch(source) or CELL_ERROR.fullmatch(target):
            self.drop(row.number, "a spreadsheet's error value")
        elif not (WORD_OR_EMOJI.search(source) and WORD_OR_EMOJI.search(target)):
            self.drop(row.number, "no word on one side")
        else:
            self.pairs.append(Pair(source, target))
            self.numbers.append(row.number)
            if row.note:
                self.mended[row.note].append(row.number)

    def summary(self) -> str:
        how = dict.fromkeys([self.table.form, *(d.encoding for d in self.table.decoders)])
        return f"{self.name}: {len(self.pairs):,} pair(s); {', '.join(how)}; {self.choice}"

    def log(self) -> None:
        """The report in short. Whatever may have cost a pair is a warning."""
        logger.info("%s", self.summary())
        for reason, numbers in self.dropped.items():
            level = logging.INFO if reason in HARMLESS else logging.WARNING
            lines = listed(self.unit, numbers, most=5)
            logger.log(level, "%s: dropped %d (%s): %s", self.name, len(numbers), reason, lines)
        for doubt in self.doubts:
            logger.warning("%s", doubt)

    def report(self) -> str:
        details = [f"first pair, {self.unit} {self.numbers[0]}: {' → '.join(self.pairs[0])}"]
        for verb, reasons in (("dropped", self.dropped), ("kept", self.mended)):
            for reason, numbers in sorted(reasons.items(), key=lambda item: item[1][0]):
                details.append(f"{verb} {len(numbers):,} ({reason}): {listed(self.unit, numbers)}")
        details += self.doubts if self.dropped else ["dropped nothing", *self.doubts]
        return "\n  ".join([self.summary(), *details])
