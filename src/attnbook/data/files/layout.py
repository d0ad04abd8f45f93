"""Which rows of a table are titles, which are headers, and where the others keep their pair."""

import re
from collections.abc import Sequence

from attnbook.data.files.columns import choose, holds_prose, matching
from attnbook.data.files.names import is_language, meaning, plain
from attnbook.data.files.options import Options
from attnbook.data.files.rows import HEADER, TITLE, Cells, Row, Table, filled
from attnbook.errors import require

TITLE_ROWS = 3  # how many rows of several cells may stand above a header
WITH_REGION = re.compile(r"[a-z]{2,3}[_-]\w+")
SENTENCE_END = re.compile(r"""[.!?…。！？؟।]["'”’»\s]*$""")


def has_sentence(cells: Cells) -> bool:
    return any(map(SENTENCE_END.search, cells))


def names_columns(cells: Cells, options: Options) -> bool:
    """Two different names make a header. "English, Anglais" is a pair from a word list."""
    wanted = {plain(n) for n in (options.source, options.target) if n and not n.isdecimal()}
    cells = [plain(cell) for cell in filled(cells)]
    senses = {c if WITH_REGION.fullmatch(c) else meaning(c) for c in cells if meaning(c)}
    return len(senses) > 1 or any(cell in wanted and not meaning(cell) for cell in cells)


def find_header(table: Table, rows: Sequence[Row], options: Options) -> Row | None:
    first, *below = (row.cells for row in rows)
    if not table.has_titles:
        return rows[0] if options.header or names_columns(first, options) else None
    # A label that is in every row, as in "eng, Yes., fra, Oui.", names no column.
    last = zip(*(row.cells for row in rows[-3:]), strict=False) if len(rows) > 2 else ()
    labels = {column[0] for column in last if len(set(column)) == 1}
    for row in rows[: TITLE_ROWS + 1]:
        if names_columns([cell for cell in row.cells if cell not in labels], options):
            return row
    # A word above a column of whole numbers, beside two other columns, is a name.
    columns = zip(first, *below, strict=False) if len(first) > 2 and len(below) > 1 else ()
    are_numbers = ([cell.strip().isdecimal() for cell in column] for column in columns)
    if options.header or any(all(rest) and not top for top, *rest in are_numbers):
        return rows[0]
    # Short codes prove nothing alone: "Hi" and "No" are sentences as well as languages.
    require(
        has_sentence(first) or not any(meaning(cell) for cell in filled(first) if len(cell) > 3),
        f"{table.place(rows[0])} may be a header or a pair; give --header or --no-header",
    )
    return None


def full_rows(table: Table, head: Sequence[Row], options: Options) -> list[Row]:
    """The rows that may be a header or a pair: those with two cells, unless they are a title."""
    rows = [row for row in head if len(filled(row.cells)) > 1 or not table.has_titles]
    if table.is_tight and len(rows) > 2 and options.header is None:
        # In a table with no spaces after its commas, "Phrases, week 3" is a title.
        first = rows[0].cells
        is_prose = all(cell.startswith(" ") for cell in first[1:] if cell)
        if is_prose and not has_sentence(first[:1]) and not names_columns(first, options):
            return rows[1:]
    return rows


class Layout:
    """Worked out from the first rows. A later header, where two files were joined, changes it."""

    def __init__(self, table: Table, head: Sequence[Row], options: Options) -> None:
        self.table, rows = table, full_rows(table, head, options)
        self.has_headers = table.names is None and options.header is not False
        self.header = header = (
            find_header(table, rows, options) if self.has_headers and rows else None
        )
        # Above the first pair, a sentence with no translation is a loss, and not a title.
        sentences = [row for row in head if len(row.cells) > 1 and has_sentence(row.cells)]
        self.start = min([header] if header else rows[:1] + sentences, default=Row(0)).number
        sample = [row.cells for row in (rows[rows.index(header) + 1 :] if header else rows)]
        self.has_sentences = sum(map(has_sentence, sample[1:])) > 0.7 * len(sample[1:])

        names = [cell.strip() for cell in header.cells] if header else list(table.names or [])
        if len(names) == table.width - 1 and not holds_prose(0, sample):
            names.insert(0, "")  # R writes no name above its row numbers
        names += [""] * (table.width - len(names))
        self.choice = choice = choose(table.name, names, sample, options, table.excluded)
        self.source, self.target, self.width = choice.source, choice.target, len(names)
        self.sides = plain(names[choice.source]), plain(names[choice.target])

        self.doubts = [
            f"{table.name}: column {column + 1} does not look like sentences; "
            "--source and --target choose the columns"
            for column, chosen in ((self.source, options.source), (self.target, options.target))
            if sample and not (chosen or table.names or holds_prose(column, sample))
        ]
        # Short labels above whole sentences may be a header, in words that we do not know.
        if self.has_sentences and self.has_headers and not header:
            first = sample[0]
            if all(len(cell.split()) <= 3 for cell in first) and not has_sentence(first):
                self.doubts.append(
                    f"{table.name}, {table.unit} {rows[0].number}: read as a pair; give --header "
                    "if it names the columns, or --skip-lines if it is a title"
                )

    def why_no_pair(self, row: Row) -> str | None:
        if row.number < self.start:
            return TITLE
        if self.header and row.cells == self.header.cells:
            self.source, self.target = self.choice.source, self.choice.target
            self.width = len(self.choice.names)
            return HEADER
        if self.has_headers and self.follow_header(row):
            return HEADER
        if len(row.cells) <= max(self.source, self.target):
            return "too few columns"
        if len(row.cells) > self.width and filled(row.cells[self.width :]):
            return f"more than {self.width} columns"
        return None

    def follow_header(self, row: Row) -> bool:
        """If this row names both sides, take them from where it says. Speak up if it may."""
        cells, sides = row.cells, self.sides
        short = [cell for cell in cells if not cell.endswith((".", "!", "?"))]
        if not any(meaning(cell) or plain(cell) in sides for cell in short[1:]):
            return False  # most rows, and quickly
        source, target = (matching(side, cells) if side else [] for side in sides)
        if len(source) == len(target) == 1 and source != target:
            if (source[0], target[0]) != (self.source, self.target):
                self.doubts.append(f"{self.table.place(row)} changes the order of the columns")
            self.source, self.target, self.width = source[0], target[0], len(cells)
            return True
        if names_columns([cell for cell in cells if is_language(cell)], Options()):
            require(
                not (self.has_sentences and (source or target)),
                f"{self.table.place(row)} heads other languages; move its rows to another file",
            )
            # In a list of words, "it" and "es" are a pair, and not Italian and Spanish.
            if self.has_sentences or source or target or not self.header:
                self.doubts.append(f"{self.table.place(row)} may be a header, but is kept")
        return False
