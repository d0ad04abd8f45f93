"""Each student's files: which lab each is, and the code in it. Nothing here runs that code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from attnbook.course.exercises import LABS
from attnbook.errors import AttnbookError, require
from attnbook.grading.files import MAX_MEGABYTES, File, Parts, files_in
from attnbook.grading.notebooks import Notebook, parse
from attnbook.grading.students import NOTEBOOK, Student, in_order, owner, without_copy_numbers

MAY_BE_NOTEBOOK = ("", ".txt", ".json")  # what a browser or a rename makes of the suffix


@dataclass(frozen=True)
class Submission:
    """One file. It has a lab and cells, or else a problem."""

    parts: Parts
    lab: str = ""
    cells: tuple[str, ...] = ()  # the code cells
    problem: str = ""
    is_notebook: bool = True  # or a zip that could have held one

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def has_solution_markers(self) -> bool:
        markers = ("### BEGIN SOLUTION", "# The book's solution:")  # the repository's, the site's
        return any(marker in cell for cell in self.cells for marker in markers)


def read_submissions(source: Path) -> dict[Student, list[Submission]]:
    found = [read_submission(file) for file in files_in(source)]
    paths = [submission.parts for submission in found if submission.is_notebook]
    require(paths, f"there are no notebooks in {source}")
    wrapper = wrapping_folders(paths)
    while any(f.parts[len(wrapper) :] and f.parts[: len(wrapper)] != wrapper for f in found):
        wrapper = wrapper[:-1]  # it has a neighbour, so it is a student's
    owned: list[tuple[Student, Submission]] = []
    for submission in found:
        if submission.parts[: len(wrapper)] == wrapper:
            parts = submission.parts[len(wrapper) :]
            student = owner(parts)
            # Any other loose file is more likely the instructor's own, such as the last grades.
            if submission.is_notebook or student.id or len(parts) > 1:
                owned.append((student, submission))
    real = without_copy_numbers({student for student, _ in owned})
    students: dict[Student, list[Submission]] = {}
    for student, submission in owned:
        students.setdefault(real[student], []).append(submission)
    return {student: students[student] for student in sorted(students, key=in_order)}


def wrapping_folders(paths: Sequence[Parts]) -> Parts:
    """The folders that hold the whole class, as when a folder was zipped and not its contents."""
    depth = 0
    while len({path[: depth + 1] for path in paths}) == 1 and all(p[depth + 1 :] for p in paths):
        if owner(paths[0][depth:]).id:
            return paths[0][:depth]
        depth += 1
    entries = {path[depth] for path in paths}
    is_one_student = len(entries) == 1 or all(NOTEBOOK.sub("", entry) in LABS for entry in entries)
    return () if is_one_student and not owner(paths[0][depth:]).id else paths[0][:depth]


def read_submission(file: File) -> Submission:
    suffix = PurePosixPath(file.parts[-1]).suffix.lower()
    if suffix == ".zip":
        problem = f"is empty, damaged, nested too deeply or larger than {MAX_MEGABYTES} MB"
        return Submission(file.parts, problem=problem)
    is_notebook = bool(NOTEBOOK.search(file.parts[-1]))
    try:
        if is_notebook or suffix in MAY_BE_NOTEBOOK:
            notebook = notebook_in(file.read())
            is_notebook, cells = True, code_of(notebook)
            return Submission(file.parts, which_lab(notebook, "\n".join(cells)), cells)
    except AttnbookError as error:
        if is_notebook:
            return Submission(file.parts, problem=str(error))
    return Submission(file.parts, problem="is not a notebook", is_notebook=False)


def notebook_in(content: bytes) -> Notebook:
    require(content.strip(), "is empty")
    try:
        return parse(content)
    except AttnbookError as error:
        raise AttnbookError(f"is damaged: {error}") from error


def code_of(notebook: Notebook) -> tuple[str, ...]:
    """A damaged cell costs only itself."""
    cells = []
    for cell in notebook["cells"]:
        if isinstance(cell, dict) and cell.get("cell_type") == "code":
            source = cell.get("source")
            lines = source if isinstance(source, list) else [source]
            text = "".join(line for line in lines if isinstance(line, str))
            cells.append(text.replace("\r\n", "\n"))
    return tuple(cells)


def which_lab(notebook: Notebook, code: str) -> str:
    """By its contents, since its name can change and an editor can drop its metadata."""
    defined = set(re.findall(r"(?m)^(?:def|class) +(\w+)", code))
    marked = set(re.findall(r"# exercise: (\S+)", code))
    likeness = {
        lab: sum((e.name in defined) + (e.id in marked) for e in exercises) / len(exercises)
        for lab, exercises in LABS.items()
    }
    stated = re.findall(r"""\bLab\(\s*(?:name *= *)?["']([\w-]+)""", code)
    match notebook:
        case {"metadata": {"attnbook": {"lab": str(lab)}}}:
            stated.append(lab)
    candidates = [lab for lab in LABS if lab in stated or likeness[lab] > 0.5]
    require(candidates, "is not one of the course's labs")
    return max(candidates, key=likeness.__getitem__)
