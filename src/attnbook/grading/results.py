"""What counts for each student, of all that they handed in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from attnbook.course.exercises import LABS
from attnbook.grading.students import Student
from attnbook.grading.submissions import Submission
from attnbook.grading.worker import Mark

Marks = Mapping[str, Mark]  # by exercise

MOST_NOTES = 20


def points(marks: Marks) -> int:
    return sum(mark.status == "passed" for mark in marks.values())


@dataclass(frozen=True)
class Result:
    student: Student
    marks: dict[str, Marks]  # by lab
    paths: dict[str, str]  # of the notebook that counted, for each lab that has one
    notes: list[str]

    @property
    def total(self) -> int:
        return sum(map(points, self.marks.values()))

    @property
    def out_of(self) -> int:
        return sum(map(len, self.marks.values()))


def result_of(
    student: Student,
    files: Sequence[Submission],
    labs: Sequence[str],
    marks: Mapping[Submission, Marks],
) -> Result:
    """Of several notebooks for one lab the best counts, but a lab before a copy of the solution."""
    counted, paths, notes = dict[str, Marks](), {}, []
    unused = [f"{f.path} {f.problem}" for f in files if f.problem and f.is_notebook]
    unused += [f"{f.path} is lab {f.lab}" for f in files if f.lab and f.lab not in labs]
    if not any(file.is_notebook for file in files):
        unused = [f"{file.path} {file.problem}" for file in files] or ["nothing was handed in"]
    for lab in labs:
        notebooks = [file for file in files if file.lab == lab]
        notebooks.sort(key=lambda file: (file.has_solution_markers, -points(marks[file])))
        if notebooks:
            best, *others = notebooks
            counted[lab], paths[lab] = marks[best], best.path
            if best.has_solution_markers:
                notes.append(f"{best.path} has the published solution's markers")
            for other in others:
                score = f"{points(marks[other])} of {len(marks[other])}"
                notes.append(f"{other.path} ({score}) does not count")
        else:
            reason = " | ".join(["no notebook for this lab", *unused[:1]])
            counted[lab] = {exercise.id: Mark("not done", reason) for exercise in LABS[lab]}
    notes += unused
    if notes[MOST_NOTES:]:
        notes[MOST_NOTES:] = [f"and {len(notes) - MOST_NOTES} more"]
    return Result(student, counted, paths, notes)
