"""The grades as a spreadsheet, with one row for each student."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from attnbook.course.exercises import LABS
from attnbook.grading.submissions import Student, Submission
from attnbook.grading.worker import Mark

Marks = Mapping[Submission, Mapping[str, Mark]]
Row = dict[str, str | int]

MOST_NOTES = 20
FORMULA = re.compile(r"(^|;)(?=[ \"]*[=+\-@])")  # after ";" too, where that divides columns
# What a spreadsheet would change by reading it as a number, a date or a truth value.
NOT_KEPT = re.compile(r"0\d+|\d{12,}|\d+(?:[-/.,:e]\d+)+|\d+%|true|false", re.IGNORECASE)


def as_cell(text: str) -> str:
    """One printable line, with an apostrophe wherever a spreadsheet would not keep it as text."""
    text = "".join(letter if letter.isprintable() else " " for letter in text).strip()
    return f"'{text}" if NOT_KEPT.fullmatch(text) else FORMULA.sub(r"\1'", text)


def points(marks: Mapping[str, Mark]) -> int:
    return sum(mark.status == "passed" for mark in marks.values())


def row_of(student: Student, files: Sequence[Submission], labs: Sequence[str], marks: Marks) -> Row:
    """Of several notebooks for one lab the best counts, but a lab before a copy of the solution."""
    scores, details, notes, total = Row(), Row(), [], 0
    unused = [f"{f.path} {f.problem}" for f in files if f.problem and f.is_notebook]
    unused += [f"{f.path} is lab {f.lab}" for f in files if f.lab and f.lab not in labs]
    if not any(file.is_notebook for file in files):
        unused = [f"{file.path} {file.problem}" for file in files]
    for lab in labs:
        notebooks = [file for file in files if file.lab == lab]
        notebooks.sort(key=lambda file: (file.has_solution_markers, -points(marks[file])))
        if notebooks:
            counted, path = marks[notebooks[0]], notebooks[0].path
            if notebooks[0].has_solution_markers:
                notes.append(f"{path} has the published solution's markers")
            for other in notebooks[1:]:
                score = f"{points(marks[other])} of {len(counted)}"
                notes.append(f"{other.path} ({score}) does not count")
        else:
            reason = " | ".join(["no notebook for this lab", *unused[:1]])
            counted, path = {e.id: Mark("not done", reason) for e in LABS[lab]}, ""
        total += points(counted)
        scores[lab], details[f"file {lab}"] = points(counted), path
        for exercise_id, mark in counted.items():
            scores[f"{lab}/{exercise_id}"] = int(mark.status == "passed")
            details[f"reason {lab}/{exercise_id}"] = mark.reason
    notes += unused
    if notes[MOST_NOTES:]:
        notes[MOST_NOTES:] = [f"and {len(notes) - MOST_NOTES} more"]
    out_of = sum(len(LABS[lab]) for lab in labs)
    first: Row = {"student": student.name, "id": student.id, "total": total, "out of": out_of}
    return first | scores | {"notes": " | ".join(notes)} | details


def as_csv(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in row.values())
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents
