"""Each format is a source of rows, and nothing more. A file's content says which it is in."""

from attnbook.data.files.formats import delimited, markup, records, workbook
from attnbook.data.files.options import Options
from attnbook.data.files.rows import Table
from attnbook.data.files.unpacking import File, Text, unpacked


def table_of(file: File, options: Options) -> Table:
    with unpacked(file) as stream:
        if file.sheet or stream.peek(4).startswith(b"PK\x03\x04"):
            return workbook.workbook_table(file, stream, options.skip_lines or 0)
    text = Text(file, options)
    if markup.kind_of(text) == "TMX":
        return markup.tmx_table(text)
    markup.refuse_markup(text)
    if options.delimiter is None and records.is_json(text):
        return records.json_table(text)
    return delimited.delimited_table(text, options)
