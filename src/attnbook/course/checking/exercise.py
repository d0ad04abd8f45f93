"""An exercise, and the verdict on an answer to it. Nothing here prints or keeps state."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

from attnbook.course.checking.errors import explain, explain_stub, is_stub
from attnbook.course.checking.shortcuts import Shortcut
from attnbook.course.checking.trial import Crash, Mistake, Trial
from attnbook.course.checking.watching import REFERENCE, Watcher

TRIALS = 3
REFERENCE_MARK = "_is_reference"
NAME_REUSED = (
    "Another cell has used the name `{}` for something else. Rename it there, and run your "
    "answer's cell again."
)

Status = Literal["passed", "reference", "borrowed", "wrong", "not done"]


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""

    @property
    def works(self) -> bool:
        """Whether later cells can use the answer. Only one that has "passed" earns a point."""
        return self.status in ("passed", "reference", "borrowed")


@dataclass(frozen=True)
class Exercise:
    id: str  # as in `# exercise: ID`; it never changes
    name: str  # of the function or class that the answer defines
    check: Callable[[Any, Trial], None]  # raises `Mistake`
    needs: tuple[str, ...] = ()  # the exercises whose answers this one's may call
    forbids: tuple[Shortcut, ...] = ()  # the parts of PyTorch that its text rules out
    # The library's functions and classes that do its whole job. The check must not run them.
    counterparts: tuple[str, ...] = ()
    given: tuple[str, ...] = ()  # the notebook's other code, whose lines an error never cites

    def judge(self, namespace: Mapping[str, Any], seed: int = 0) -> Verdict:
        """Check the answer in `namespace`, on the CPU, leaving the random state as it was."""
        if self.name not in namespace:
            return Verdict("not done", f"Run the cell that defines `{self.name}`.")
        answer = namespace[self.name]
        if is_data(answer):
            return Verdict("not done", NAME_REUSED.format(self.name))
        watcher = Watcher(self.id, self.counterparts, self.forbids)
        for number in range(TRIALS):
            trial = Trial(seed * TRIALS + number, is_last=number == TRIALS - 1)
            with watcher.watching():
                failure = self.attempt(answer, trial)
            if watcher.shortcut:
                return Verdict("wrong", watcher.shortcut.diagnosis)
            if failure:
                break

        borrowed = origin_of(answer) or watcher.borrowed
        if borrowed == REFERENCE:
            return failure or Verdict("reference")
        if borrowed:
            reason = f"it uses {borrowed}, so it earns no point. Write that part yourself."
            if failure:
                return Verdict(failure.status, f"{reason}\nAlso: {failure.message}")
            return Verdict("borrowed", reason)
        return failure or Verdict("passed")

    def attempt(self, answer: Any, trial: Trial) -> Verdict | None:
        """What is wrong, if this trial finds anything."""
        try:
            with torch.random.fork_rng(devices=[]), torch.enable_grad():
                torch.default_generator.manual_seed(trial.random.getrandbits(32))
                self.check(answer, trial)
            return None
        except Crash as crash:
            message = f"{crash}\n{explain(crash.error, self.given)}"
        except Mistake as mistake:
            message = str(mistake)
        except Exception as error:
            if is_stub(error):
                return Verdict("not done", explain_stub(error))
            message = explain(error, self.given)
        inputs = f"\nInputs: {trial.last_call}." if trial.last_call else ""
        return Verdict("wrong", message + inputs)


def one_lab(*exercises: Exercise, supplied: tuple[str, ...] = ()) -> tuple[Exercise, ...]:
    """Each exercise is given the others' answers, and the code that the notebook supplies."""
    return tuple(
        replace(one, given=(*supplied, *(other.name for other in exercises if other is not one)))
        for one in exercises
    )


def is_data(value: object) -> bool:
    """Whether it is neither a function nor a class, as after `angles = angles(positions, 8)`."""
    return not callable(value) or isinstance(value, torch.nn.Module)


def origin_of(answer: Any) -> str:
    """Words for a reference part or the library's own object. A subclass inherits neither."""
    if REFERENCE_MARK in getattr(answer, "__dict__", {}):
        return REFERENCE
    from_library = str(getattr(answer, "__module__", "")).startswith("attnbook.")
    return "the library's own object" if from_library else ""
