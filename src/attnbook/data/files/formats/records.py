"""The rows of JSON Lines or of a JSON array: objects, lists, or `{"translation": {...}}`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from attnbook.data.files.rows import BLANK, Record, Table, table_of_records
from attnbook.data.files.unpacking import MAX_WHOLE_BYTES, Text, require_within_limits
from attnbook.errors import require

EXAMPLE = '{"en": "Yes.", "fr": "Oui."}, alone or under "translation"'
OPENS_JSON = re.compile(r'\{("|$)|\[ *(\{$|[\[{] *")')
ARRAY_OF_RECORDS = re.compile(r"\[\s*[\[{]")


def parse(text: str) -> Any:
    try:
        return json.loads(text.rstrip(", "), strict=False)
    except (ValueError, RecursionError):
        return None


def as_record(value: Any) -> Record | str:
    if isinstance(value, dict):
        return value["translation"] if isinstance(value.get("translation"), dict) else value
    return dict(enumerate(value)) if isinstance(value, list) else "not a JSON object"


def is_json(text: Text) -> bool:
    opens = "[" in text.sample[:3] or any(map(OPENS_JSON.match, text.sample[:1]))
    records = sum(isinstance(parse(line), dict | list) for line in text.sample)
    return opens or 2 * records > len(text.sample)


def whole_array(text: Text) -> list[Any] | str:
    """Its records, or the reason that it cannot be read whole."""
    blocks, size, opened = [], 0, 0
    for block in text.blocks():
        size, opened = size + len(block), opened + block.count("[") + block.count("{")
        if size > MAX_WHOLE_BYTES:
            return f"an array may have at most {MAX_WHOLE_BYTES:,} bytes"
        require_within_limits(text.path, line=opened // 2, unit="record")  # one may hold another
        blocks.append(block)
    below = "".join(blocks).split("\n", text.skipped)[-1]
    try:
        return json.loads("\n" * text.skipped + below, strict=False)
    except (ValueError, RecursionError) as error:
        return str(error)


def line_records(text: Text) -> Iterator[tuple[int, Record | str]]:
    for number, line in text.lines():
        for part in re.split(r"(?<=[\]}])\r", line) if "\r" in line else [line]:
            yield number, as_record(parse(part)) if part.strip() else BLANK


def json_table(text: Text) -> Table:
    is_array = ARRAY_OF_RECORDS.match("".join(text.sample[:2]))
    array = whole_array(text) if is_array else "an array must have nothing above or around it"
    if isinstance(array, list):
        table = table_of_records(text, "JSON array", "record", enumerate(map(as_record, array), 1))
    else:  # with a record to a line, even a damaged array can be read
        table = table_of_records(text, "JSON Lines", "line", line_records(text))
    # In an indented document, only the innermost objects can stand alone on a line.
    is_nested = table.unit == "line" and any(line.endswith(": {") for line in text.sample)
    require(
        table.width > 1 and not is_nested,
        f"{text.path} is not JSON Lines or a JSON array of records like {EXAMPLE}"
        + (f"; {array}" if isinstance(array, str) else ""),
    )
    return table
