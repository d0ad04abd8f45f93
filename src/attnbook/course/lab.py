"""What a learner calls from a notebook."""

import dataclasses
import difflib
import linecache
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from attnbook.course.answers import reference_source
from attnbook.course.checking.changes import changed_since, relied_on
from attnbook.course.checking.errors import KEEP_THE_NAMES
from attnbook.course.checking.exercise import REFERENCE_MARK, Verdict, is_data
from attnbook.course.checking.frames import reference_file
from attnbook.course.exercises import LABS
from attnbook.course.modes import lab_setting, real_data_mode, short_steps
from attnbook.data import Corpus, TextCorpus, load_corpus, load_text
from attnbook.errors import AttnbookError, require_choice

Data = TypeVar("Data")

SHORT_HELD_OUT = 32
WIDTH = 88
FINISHED = ("passed", "reference")
NOT_RUN = (
    "Some answer cells have not been run since the notebook was opened or restarted. Your code is "
    'still in them. Run all the cells above this one ("Run All Above Selected Cell" in JupyterLab, '
    '"Run before" in Colab), and then this one again.'
)
HEADLINES = {
    "passed": "✓ {}: passed.",
    "reference": "✓ {}: using the reference.",
    "borrowed": "○ {}: it works, but it is not your own yet.",
    "wrong": "✗ {}: not right yet.",
    "not done": "○ {}: not done yet.",
}


def say(advice: str) -> None:
    """Print it under a headline, if there is any."""
    if advice:
        print(textwrap.indent(textwrap.fill(advice, WIDTH, break_on_hyphens=False), "  "))


def sentence(words: str) -> str:
    return words[:1].upper() + words[1:]


def loaded(load: Callable[[str], Data], name: str) -> Data | None:
    try:
        return load(name)
    except AttnbookError as error:
        if real_data_mode():
            raise
        print(f"○ Skipped: {error}. Then run this cell again.")
        return None


class Lab:
    """Checks the answers that `namespace`, the notebook's `globals()`, holds when it is asked.

    `name` is that of the lab's file, as in `Lab("02-bahdanau", globals())`.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        require_choice("the lab", name, tuple(LABS))
        self._name, self._namespace = name, namespace
        self._exercises = {exercise.id: exercise for exercise in LABS[name]}
        self._when_passed: dict[str, dict[str, Any]] = {}  # what each answer relied on then

    def __repr__(self) -> str:
        return f"<Lab {self._name}>"

    def check(self, exercise_id: str) -> None:
        """Say whether an answer is right and, if it is not, what the mistake seems to be."""
        if not self._knows(exercise_id):
            return
        verdict = self._judge(exercise_id)
        print(self._headline(exercise_id, verdict))
        if verdict.status == "passed":
            name = self._exercises[exercise_id].name
            self._when_passed[exercise_id] = relied_on(name, self._namespace)
        if verdict.message:
            first, *evidence = verdict.message.split("\n")
            say(f"Likely mistake: {first}" if verdict.status == "wrong" else sentence(first))
            for line in evidence:
                print(f"  {line}")
        if verdict.status == "wrong":
            for advice in (self._names_to_keep(exercise_id, verdict), self._rebound(exercise_id)):
                say(advice)
            print(f'  Stuck? Open the hints, or go on with lab.use_reference("{exercise_id}").')

    def use_reference(self, exercise_id: str) -> None:
        """Define our answer in place of yours. It calls your other answers, as yours would."""
        if not self._knows(exercise_id):
            return
        exercise = self._exercises[exercise_id]
        source, label = reference_source(self._name, exercise_id), reference_file(exercise_id)
        # So that error messages and `inspect` can quote its lines.
        linecache.cache[label] = (len(source), None, source.splitlines(keepends=True), label)
        exec(compile(source, label, "exec"), self._namespace)
        setattr(self._namespace[exercise.name], REFERENCE_MARK, True)
        print(f"`{exercise.name}` is now the reference. Run your own cell again to take it back.")

    def ready(self, *exercise_ids: str) -> bool:
        """Whether these answers work. If one does not, say that the cell is waiting for it."""
        for exercise_id in exercise_ids:
            if not self._knows(exercise_id):
                return False
            if not self._exercises[exercise_id].judge(self._namespace).works:
                print(f"○ Skipped: this cell runs once {self._title(exercise_id)} passes.")
                return False
        return True

    def summary(self) -> None:
        """Check every answer, and print one line for each."""
        verdicts = {}
        for exercise_id in self._exercises:
            verdict = self._judge(exercise_id)
            # As in grading, an answer counts as it stood when it was checked.
            rebound = "" if verdict.works else self._rebound(exercise_id)
            verdicts[exercise_id] = Verdict("passed") if rebound else verdict
            print(self._headline(exercise_id, verdicts[exercise_id]))
            say(rebound)
        passed = sum(verdict.status == "passed" for verdict in verdicts.values())
        print(f"{passed} of {len(verdicts)} passed with your own code.")
        left = [id for id, verdict in verdicts.items() if verdict.status not in FINISHED]
        if any(exercise.name not in self._namespace for exercise in self._exercises.values()):
            print(textwrap.fill(NOT_RUN, WIDTH))
        elif left:
            print(f'Next: lab.check("{left[0]}") says what {self._title(left[0])} needs.')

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
        corpus = loaded(load_corpus, name)
        if corpus is not None and self.is_short_run:
            few = slice(SHORT_HELD_OUT)
            return dataclasses.replace(corpus, valid=corpus.valid[few], test=corpus.test[few])
        return corpus

    def real_text(self, name: str) -> TextCorpus | None:
        """As `real_corpus`, for a language model's text."""
        return loaded(load_text, name)

    def _knows(self, exercise_id: object) -> bool:
        """Whether there is such an exercise. If there is not, say which one may have been meant."""
        if isinstance(exercise_id, str) and exercise_id in self._exercises:
            return True
        asked = str(getattr(exercise_id, "__name__", exercise_id))
        known_as = {
            alias.lower(): exercise.id
            for number, exercise in enumerate(self._exercises.values(), start=1)
            for alias in (str(number), exercise.name, exercise.id)
        }
        nearest = difflib.get_close_matches(asked.lower(), known_as, n=1)
        guess = f' Did you mean "{known_as[nearest[0]]}"?' if nearest else ""
        print(f"○ Skipped: this lab has no exercise called {asked}.{guess}")
        names = ", ".join(f'"{name}"' for name in self._exercises)
        say(f"Give one of these names, with its quotes: {names}.")
        return False

    def _rebound(self, exercise_id: str) -> str:
        """Words for an answer that passed, and is the same but for a constant or a helper."""
        changed = changed_since(self._when_passed.get(exercise_id, {}), self._namespace)
        answers = {exercise.name for exercise in self._exercises.values()}.intersection(changed)
        if not changed or not all(is_data(self._namespace.get(name)) for name in answers):
            return ""
        names = ", ".join(f"`{name}`" for name in changed)
        return (
            f"It passed when you checked it, but {names} has changed since. If another cell "
            "reused that name, rename it there, and run your answer's cells again."
        )

    def _names_to_keep(self, exercise_id: str, verdict: Verdict) -> str:
        if KEEP_THE_NAMES not in verdict.message:
            return ""
        names = re.findall(r"self\.\w+(?=[\w., ]* = )", reference_source(self._name, exercise_id))
        return f"The cell came with {', '.join(dict.fromkeys(names))}." if names else ""

    def _judge(self, exercise_id: str) -> Verdict:
        """A failure that may stem from an earlier answer is not blamed on this one."""
        exercise = self._exercises[exercise_id]
        verdict = exercise.judge(self._namespace)
        for earlier in () if verdict.works else exercise.needs:
            if not self._exercises[earlier].judge(self._namespace).works:
                return Verdict("not done", f"It builds on {self._title(earlier)}: pass that first.")
        return verdict

    def _title(self, exercise_id: str) -> str:
        return f"exercise {list(self._exercises).index(exercise_id) + 1} ({exercise_id})"

    def _headline(self, exercise_id: str, verdict: Verdict) -> str:
        return HEADLINES[verdict.status].format(self._title(exercise_id).capitalize())
