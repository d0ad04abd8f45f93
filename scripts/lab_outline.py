"""What a lab says about itself, read from the blank notebook so that it can hold no answer."""

import re
from typing import NamedTuple

from lab_files import Notebook, source_of

from attnbook.errors import AttnbookError

OPENING = re.compile(r"\s*# ([^\n]+)\n(.*?)(Allow\s.+?\.)(?:\s|\Z)", re.DOTALL)
CHAPTERS = re.compile(r"[Cc]hapters?\s+((?:\d+(?:,\s+|\s+(?:and|or)\s+))*\d+)")
EXERCISE = re.compile(
    r"^### Exercise \d+: (.+)\s+\*Difficulty (\d) of 3 · (\d+) minutes", re.MULTILINE
)


class Exercise(NamedTuple):
    title: str
    difficulty: str
    minutes: str


class Outline(NamedTuple):
    title: str
    summary: str  # Markdown
    time: str  # a sentence, such as "Allow about two hours."
    chapters: set[int]  # those that the first cell names
    exercises: list[Exercise]


def outline_of(lab: Notebook, name: str) -> Outline:
    texts = [source_of(cell) for cell in lab["cells"] if cell["cell_type"] == "markdown"]
    opening = OPENING.match(texts[0]) if texts else None
    if opening is None:
        raise AttnbookError(
            f"{name} must open with a cell that has its title, then what the learner builds, then "
            'a sentence such as "Allow about two hours." Its page on the site is made from those'
        )
    title, summary, time = (part.strip() for part in opening.groups())
    chapters = re.findall(r"\d+", " ".join(CHAPTERS.findall(texts[0])))
    exercises = [Exercise(*found) for found in EXERCISE.findall("\n".join(texts))]
    return Outline(title, summary, time, set(map(int, chapters)), exercises)
