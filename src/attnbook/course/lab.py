"""What a learner calls from a notebook."""

import dataclasses
import linecache
import textwrap
from typing import Any

from attnbook.course.answers import reference_source
from attnbook.course.checking.exercise import REFERENCE_MARK, Exercise, Verdict
from attnbook.course.exercises import LABS
from attnbook.course.modes import lab_setting, real_data_mode, short_steps
from attnbook.data import Corpus, load_corpus
from attnbook.errors import AttnbookError, require_choice

SHORT_HELD_OUT = 32
HEADLINES = {
    "passed": "✓ {}: passed.",
    "reference": "✓ {}: using the reference.",
    "borrowed": "○ {}: it works, but it is not your own yet.",
    "wrong": "✗ {}: not right yet.",
    "not done": "○ {}: not done yet.",
}


class Lab:
    """Checks the answers that `namespace`, the notebook's `globals()`, holds when it is asked.

    `name` is that of the lab's file, as in `Lab("02-bahdanau", globals())`.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        require_choice("the lab", name, tuple(LABS))
        self._name, self._namespace = name, namespace
        self._exercises = {exercise.id: exercise for exercise in LABS[name]}

    def __repr__(self) -> str:
        return f"<Lab {self._name}>"

    def check(self, exercise_id: str) -> None:
        """Say whether an answer is right and, if it is not, what the mistake seems to be."""
        verdict = self._judge(exercise_id)
        print(self._headline(exercise_id, verdict))
        if verdict.message:
            first, *evidence = verdict.message.split("\n")
            first = f"Likely mistake: {first}" if verdict.status == "wrong" else first
            print(textwrap.indent("\n".join([textwrap.fill(first, 88), *evidence]), "  "))
        if verdict.status == "wrong":
            print(f'  Stuck? Open the hints, or go on with lab.use_reference("{exercise_id}").')

    def use_reference(self, exercise_id: str) -> None:
        """Define our answer in place of yours. It calls your other answers, as yours would."""
        exercise = self._exercise(exercise_id)
        source, label = reference_source(self._name, exercise_id), f"<reference {exercise_id}>"
        # So that error messages and `inspect` can quote its lines.
        linecache.cache[label] = (len(source), None, source.splitlines(keepends=True), label)
        exec(compile(source, label, "exec"), self._namespace)
        setattr(self._namespace[exercise.name], REFERENCE_MARK, True)
        print(f"`{exercise.name}` is now the reference. Run your own cell again to take it back.")

    def ready(self, *exercise_ids: str) -> bool:
        """Whether these answers work. If one does not, say that the cell is waiting for it."""
        for exercise_id in exercise_ids:
            if not self._exercise(exercise_id).judge(self._namespace).works:
                print(f"○ Skipped: this cell runs once {self._title(exercise_id)} passes.")
                return False
        return True

    def summary(self) -> None:
        """Check every answer, and print one line for each."""
        verdicts = {exercise_id: self._judge(exercise_id) for exercise_id in self._exercises}
        for exercise_id, verdict in verdicts.items():
            print(self._headline(exercise_id, verdict))
        passed = sum(verdict.status == "passed" for verdict in verdicts.values())
        print(f"{passed} of {len(verdicts)} passed with your own code.")

    @property
    def complete(self) -> bool:
        """Whether every exercise passes with the notebook's own code."""
        return all(e.judge(self._namespace).status == "passed" for e in self._exercises.values())

    @property
    def is_short_run(self) -> bool:
        """Whether a test has asked only that the real-corpus cells run, however badly."""
        return real_data_mode() == "short"

    @property
    def setting(self) -> str:
        """Which of the real-corpus run's settings suits this machine: "gpu" or "cpu"."""
        return lab_setting()

    def steps(self, steps: int) -> int:
        """`steps`, or a few in a short run."""
        return min(steps, short_steps()) if self.is_short_run else steps

    def real_corpus(self, name: str) -> Corpus | None:
        """The corpus, or None and advice if it cannot be had. Under test, that is an error."""
        try:
            corpus = load_corpus(name)
        except AttnbookError as error:
            if real_data_mode():
                raise
            print(f"○ Skipped: {error}. Then run this cell again.")
            return None
        if self.is_short_run:
            few = slice(SHORT_HELD_OUT)
            return dataclasses.replace(corpus, valid=corpus.valid[few], test=corpus.test[few])
        return corpus

    def _exercise(self, exercise_id: str) -> Exercise:
        require_choice("the exercise", exercise_id, tuple(self._exercises))
        return self._exercises[exercise_id]

    def _judge(self, exercise_id: str) -> Verdict:
        """A failure that may stem from an earlier answer is not blamed on this one."""
        exercise = self._exercise(exercise_id)
        verdict = exercise.judge(self._namespace)
        for earlier in () if verdict.works else exercise.needs:
            if not self._exercises[earlier].judge(self._namespace).works:
                return Verdict("not done", f"It builds on {self._title(earlier)}: pass that first.")
        return verdict

    def _title(self, exercise_id: str) -> str:
        return f"exercise {list(self._exercises).index(exercise_id) + 1} ({exercise_id})"

    def _headline(self, exercise_id: str, verdict: Verdict) -> str:
        return HEADLINES[verdict.status].format(self._title(exercise_id).capitalize())
