"""Whose a file is, from the name that Moodle, Canvas or the instructor gave it."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from attnbook.grading.files import Parts

NOTEBOOK = re.compile(r"\.ipynb(\.txt|\.json)?$", re.IGNORECASE)
MOODLE = re.compile(r"(.+?)_(\d+)_assignsubmission_")
ATTACHMENT = r"_(?:[1-9]\d*_|text\.html|link\.html)"
CANVAS_ANONYMOUS = re.compile(rf"(?:LATE_)?(anon)_([0-9A-Za-z]+){ATTACHMENT}")
# The user's number and the file's follow the name. So of three numbers in a row, either the first
# ends a name such as group_12, or the last begins the file's. We take a short one for a group's.
CANVAS = re.compile(
    rf"([^_]+(?:_[^\W\d_][^_]*)*?(?:_\d\d?)?)_(?:LATE_|late_)?([1-9]\d+){ATTACHMENT}"
)
COPY_NUMBER = re.compile(r"(?<=\S) ?\(\d+\)$")  # what a browser adds to a second download


class Student(NamedTuple):
    name: str
    id: str = ""  # Moodle's or Canvas's number, which tells namesakes apart


def owner(parts: Parts) -> Student:
    moodle = next(filter(None, map(MOODLE.match, parts)), None)
    if named := moodle or CANVAS_ANONYMOUS.match(parts[0]) or CANVAS.match(parts[0]):
        return Student(named[1], named[2])
    return Student(re.sub(r"(?i)\.zip$", "", NOTEBOOK.sub("", parts[0])))


def without_copy_numbers(students: Collection[Student]) -> dict[Student, Student]:
    """`x (1)` is `x`. But `team (1)` and `team (2)`, with no plain `team`, stay two."""
    plain = {s: s if s.id else Student(COPY_NUMBER.sub("", s.name)) for s in students}
    claims = Counter(plain.values())
    return {s: to if to in students or claims[to] == 1 else s for s, to in plain.items()}


def in_order(student: Student) -> tuple[str, Student]:
    return student.name.casefold(), student
