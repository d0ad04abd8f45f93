"""The rows of TSV and CSV.

Python's csv module lets one stray quote swallow the lines after it, and takes the quotes off
`"Yes," she said.` Here a quote is syntax only where it wraps a whole cell, and is text elsewhere.
"""

import itertools
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence

from attnbook.data.files.names import meaning
from attnbook.data.files.options import Options
from attnbook.data.files.rows import BLANK, TITLE, Row, Table, filled
from attnbook.data.files.unpacking import SAMPLE, Line, Text
from attnbook.errors import require

FORMS = {"\t": "tab-separated", ",": "comma-separated", ";": "semicolon-separated"}
NAMED = {"tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "\\t": "\t"}
MAX_CELL_LINES = 50  # how far to look for the quote that closes a cell
QUOTED = r' *+"((?:[^"]++|"")*+)" *+'
# Excel and Anki both describe a table in lines above it.
COMMENT = re.compile(r"sep=.$|#(separator|columns|html|tags|deck|notetype|\w+ column):|# [^\t]*$")
STATED_DELIMITER = re.compile(r"(?:sep=|#separator:)(.+)")
ANKI_COLUMN = re.compile(r"#(?:guid|notetype|deck|tags) column: *(\d{1,3})")


class Dialect:
    def __init__(self, delimiter: str, sample: Sequence[str]) -> None:
        self.delimiter, mark = delimiter, re.escape(delimiter)
        self.is_punctuation = delimiter in (",", ";")
        # Prose has a space after a comma or a semicolon. Most tables have none.
        unquoted = (re.sub('"[^"]*"', "q", line) for line in sample)
        self.tight_lines = sum(bool(re.search(f"{mark}(?! )", line)) for line in unquoted)
        self.is_tight = self.is_punctuation and 2 * self.tight_lines >= len(sample)
        self.any_mark = re.compile(mark)
        self.table_mark = re.compile(f"{mark}(?! )" if self.is_tight else mark)
        self.quoted = re.compile(rf"{QUOTED}(?={mark}|\Z)")
        cell = rf'(?:{QUOTED}|(?:(?!{mark})[^"\n])*+)'
        self.well_formed = re.compile(rf"{cell}(?:{mark}{cell})*+")

        # Between tabs, "Yes." is a quotation, unless all cells are wrapped, or all with a comma.
        cells = filled([cell for line in sample for cell in line.split(delimiter)])
        wrapped = [cell for cell in cells if self.quoted.match(cell)]
        wraps_commas = bool(wrapped) and wrapped == [c for c in cells if "," in c or '"' in c]
        self.wraps_all = 2 * len(wrapped) > len(cells)
        self.unwraps = self.is_punctuation or self.wraps_all or wraps_commas

        self.widths = Counter(len(self.split(line, self.table_mark)) for line in sample)
        del self.widths[1]
        self.width = max(sorted(self.widths), key=self.widths.__getitem__, default=2)
        if not self.is_punctuation:  # a further column that only some rows have
            common = (width for width, count in self.widths.items() if count > len(sample) / 10)
            self.width = max([self.width, *common])

    def split(self, text: str, mark: re.Pattern[str]) -> list[str]:
        if '"' not in text:
            return mark.split(text)
        cells, start = [], 0
        while start <= len(text):
            quoted = self.quoted.match(text, start)
            if quoted and (self.unwraps or re.search(r'^$|["\t\r\n]', quoted[1])):
                end = quoted.end()
                cells.append(quoted[1].replace('""', '"'))
            else:
                end = following.start() if (following := mark.search(text, start)) else len(text)
                wrapped = self.wraps_all and re.fullmatch(r'"(.*)"', text[start:end].strip())
                cells.append(wrapped[1] if wrapped else text[start:end])
            start = end + len(self.delimiter)
        return cells

    def row(self, number: int, text: str) -> Row:
        """A row that is not as wide as the table gets a second look."""
        cells = self.split(text, self.any_mark)
        if len(cells) != self.width:
            for other in (self.split(text, self.table_mark), self.table_mark.split(text)):
                if len(other) == self.width:
                    return Row(number, other, "a stray quote or unquoted delimiter, taken as text")
        return Row(number, cells, "joined to the next lines by a quoted cell" * ("\n" in text))

    def are_whole_rows(self, texts: Sequence[str]) -> bool:
        return all(len(self.table_mark.split(text)) >= self.width for text in texts)

    def rows(self, lines: Iterator[Line]) -> Iterator[Row]:
        """Join the lines that a quoted cell runs over, and part the rows that a CR ends."""
        ahead: deque[Line] = deque()
        while line := ahead.popleft() if ahead else next(lines, None):
            number, text = line
            if text.count('"') % 2:
                ahead.extend(itertools.islice(lines, MAX_CELL_LINES - len(ahead)))
                count = next((n for n, (_, t) in enumerate(ahead, 1) if t.count('"') % 2), 0)
                span = [text, *(later for _, later in itertools.islice(ahead, count))]
                is_cell = self.well_formed.fullmatch("\n".join(span))
                # Two whole rows may each have a stray quote.
                if is_cell and not self.are_whole_rows([span[0], span[-1]]):
                    text = "\n".join([text, *(ahead.popleft()[1] for _ in span[1:])])
            parts = [part for part in text.split("\r") if part.strip()] if "\r" in text else []
            is_too_wide = parts and len(self.split(text, self.table_mark)) > self.width
            for part in parts if is_too_wide and self.are_whole_rows(parts) else [text]:
                yield self.row(number, part)


def sniff(name: str, sample: Sequence[str]) -> Dialect:
    """The dialect that cuts most of these lines, which are not blank, into the same columns."""
    scores = {}
    for delimiter in ("\t", "|||", ",", ";", "|"):
        titles = next((i for i, line in enumerate(sample[:10]) if delimiter in line), 0)
        rows = sample[titles:]
        dialect = Dialect(delimiter, rows)
        if dialect.is_tight or not dialect.is_punctuation:
            fits = 2 * dialect.widths.total() >= len(rows) > 0
        else:  # plain sentences have commas too, but not the same number in each
            fits = dialect.widths[dialect.width] > 0.8 * len(rows)
        if fits and len(rows) > min(titles, 1):
            if delimiter in ("\t", "|||"):
                return dialect
            scores[dialect] = dialect.tight_lines, dialect.widths[dialect.width]
    require(
        scores,
        f"{name} has no columns that tabs, commas or semicolons divide; name the mark with "
        "--delimiter, or if this is one of two aligned files, give both",
    )
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    for other in others:
        require(
            any(
                theirs < 0.9 * ours
                for theirs, ours in zip(scores[other], scores[best], strict=True)
            ),
            f"{name} can be cut at “{best.delimiter}” or at “{other.delimiter}”; "
            "say which with --delimiter",
        )
    return best


def delimited_table(text: Text, options: Options) -> Table:
    lines, head, delimiter = text.lines(), [], options.delimiter
    above, excluded = [], set()
    for number, line in lines:
        if line.strip() and not COMMENT.match(line):
            head = [(number, line), *itertools.islice(lines, SAMPLE - 1)]
            break
        above.append(TITLE if line.strip() else BLANK)
        if stated := STATED_DELIMITER.match(line):
            mark = NAMED.get(stated[1].strip().lower(), stated[1])
            delimiter = delimiter or (mark if len(mark) == 1 else None)
        if column := ANKI_COLUMN.match(line):
            excluded.add(int(column[1]) - 1)

    require(head or TITLE in above, f"{text.path} has no text")
    sample = [part for _, line in head for part in line.split("\r") if part.strip()]
    if delimiter is None:
        dialect = sniff(str(text.path), sample)
    else:
        dialect = Dialect(NAMED.get(delimiter, delimiter), sample)
    for line in sample[:5]:  # a header may name a column that few rows fill
        cells = dialect.row(0, line).cells
        if options.header is not False and len(set(map(meaning, cells)) - {None}) > 1:
            dialect.width = max(dialect.width, len(cells))
    rows = itertools.chain(
        (Row(number, note=note) for number, note in enumerate(above, text.skipped + 1)),
        dialect.rows(itertools.chain(head, lines)),
    )
    form = FORMS.get(dialect.delimiter, f"separated by {dialect.delimiter}")
    return Table(
        str(text.path), form, rows, dialect.width, [text.decoder],
        has_titles=True, is_tight=dialect.is_tight, excluded=excluded,
    )  # fmt: skip
