"""The rows of one sheet of an Excel workbook."""

import io
import warnings
import zipfile
from typing import IO, Any

from attnbook.data.files import unpacking
from attnbook.data.files.rows import Row, Table, filled
from attnbook.errors import AttnbookError, require

MAX_COLUMNS = 256


def sheet_rows(file: unpacking.File, sheet: Any, skipped: int) -> list[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs state a wrong size
    rows, size = [], 0
    values = sheet.iter_rows(min_row=skipped + 1, max_col=MAX_COLUMNS, values_only=True)
    for number, row in enumerate(values, skipped + 1):
        width = max((c for c, value in enumerate(row, 1) if value is not None), default=0)
        cells = ["" if value is None else unescape(str(value)) for value in row[:width]]
        size += (length := sum(map(len, cells)))
        unpacking.require_within_limits(
            file.path, size=size, line=number, length=length, unit="row"
        )
        rows += [Row(number, cells)] if cells else []
    return rows


def workbook_table(file: unpacking.File, stream: IO[bytes], skipped: int) -> Table:
    import openpyxl  # slow to import; with defusedxml installed, it expands no entities

    limit = unpacking.MAX_WHOLE_BYTES
    content = io.BytesIO(stream.read(limit + 1))
    entries = zipfile.ZipFile(content).infolist() if stream.tell() <= limit else []
    require(
        max(stream.tell(), sum(entry.file_size for entry in entries)) <= limit,
        f"{file.path} is over the limit of {limit:,} bytes for a workbook; save it as CSV",
    )
    for entry in entries:
        unpacking.require_unpackable(file.path, entry)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and drawings that it leaves out
            book = openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)
            sheets = {
                sheet.title: rows
                for sheet in book.worksheets
                if (sheet.title == file.sheet if file.sheet else sheet.sheet_state == "visible")
                if (rows := sheet_rows(file, sheet, skipped))
            }
    except AttnbookError:
        raise
    except Exception as error:  # openpyxl lets every kind through
        reason = " ".join(str(error.__cause__ or error).split())
        raise AttnbookError(f"cannot read {file.path} as an Excel workbook: {reason}") from error

    # A sheet of notes has one column.
    tables = [title for title, rows in sheets.items() if any(filled(r.cells)[1:] for r in rows)]
    require(
        tables,
        f"{file.path} has no sheet {file.sheet or 'with two columns'} to read; "
        f"its sheets are {', '.join(book.sheetnames)}",
    )
    require(
        len(tables) == 1,
        f"{file.path} has the sheets {', '.join(tables)}; give one, as in {file.path}/{tables[0]}",
    )
    rows = sheets[tables[0]]
    width = max(len(row.cells) for row in rows[: unpacking.SAMPLE])
    padded = (Row(number, [*cells, *[""] * (width - len(cells))]) for number, cells, _ in rows)
    return Table(str(file.path), f"sheet {tables[0]}", padded, width, unit="row", has_titles=True)
