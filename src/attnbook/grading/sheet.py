"""The grades as a spreadsheet, with one row for each student."""

import csv
import io
import re
from collections.abc import Sequence

from attnbook.grading.results import Result, points

Row = dict[str, str | int]

FORMULA = re.compile(r"(^|;)(?=[ \"]*[=+\-@])")  # after ";" too, where that divides columns
# What a spreadsheet would change by reading it as a number, a date or a truth value.
NOT_KEPT = re.compile(r"0\d+|\d{12,}|\d+(?:[-/.,:e]\d+)+|\d+%|true|false", re.IGNORECASE)


def as_cell(text: str) -> str:
    """One printable line, with an apostrophe wherever a spreadsheet would not keep it as text."""
    text = "".join(letter if letter.isprintable() else " " for letter in text).strip()
    return f"'{text}" if NOT_KEPT.fullmatch(text) else FORMULA.sub(r"\1'", text)


def row_of(result: Result) -> Row:
    scores, details = Row(), Row()
    for lab, marks in result.marks.items():
        scores[lab], details[f"file {lab}"] = points(marks), result.paths.get(lab, "")
        for exercise_id, mark in marks.items():
            scores[f"{lab}/{exercise_id}"] = int(mark.status == "passed")
            details[f"reason {lab}/{exercise_id}"] = mark.reason
    name, id = result.student
    first: Row = {"student": name, "id": id, "total": result.total, "out of": result.out_of}
    return first | scores | {"notes": " | ".join(result.notes)} | details


def as_csv(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in row.values())
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents
