"""An exercise, and the verdict on an answer to it. Nothing here prints or keeps state."""

import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch

from attnbook.course.checking.trial import Mistake, Trial

TRIALS = 3
REFERENCE_MARK = "_is_reference"
LIBRARIES = tuple(
    str(folder) for folder in (Path(torch.__file__).parent, Path(__file__).parents[2])
)

Status = Literal["passed", "reference", "wrong", "not done"]


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""

    @property
    def works(self) -> bool:
        return self.status in ("passed", "reference")


@dataclass(frozen=True)
class Exercise:
    id: str  # as in `# exercise: ID`; it never changes
    name: str  # of the function or class that the answer defines
    check: Callable[[Any, Trial], None]  # raises `Mistake`
    needs: tuple[str, ...] = ()  # the exercises whose answers this one's may call

    def judge(self, namespace: Mapping[str, Any], seed: int = 0) -> Verdict:
        """Check the answer in `namespace`, on the CPU, leaving the random state as it was."""
        if self.name not in namespace:
            return Verdict("not done", f"Run the cell that defines `{self.name}`.")
        answer = namespace[self.name]
        for number in range(TRIALS):
            trial = Trial(seed * TRIALS + number, is_last=number == TRIALS - 1)
            try:
                with torch.random.fork_rng(devices=[]), torch.enable_grad():
                    torch.default_generator.manual_seed(trial.random.getrandbits(32))
                    self.check(answer, trial)
            except Mistake as mistake:
                return Verdict("wrong", with_inputs(str(mistake), trial))
            except Exception as error:
                if is_stub(error):
                    return Verdict("not done")
                return Verdict("wrong", with_inputs(explain(error), trial))
        return Verdict("reference" if is_borrowed(answer) else "passed")


def is_borrowed(answer: Any) -> bool:
    """A reference part, or the library's own object. A subclass does not inherit the mark."""
    from_library = str(getattr(answer, "__module__", "")).startswith("attnbook.")
    return from_library or REFERENCE_MARK in getattr(answer, "__dict__", {})


def is_stub(error: Exception) -> bool:
    """PyTorch raises NotImplementedError too, but always with a message."""
    return isinstance(error, NotImplementedError) and not error.args


def with_inputs(message: str, trial: Trial) -> str:
    return f"{message}\nInputs: {trial.last_call}." if trial.last_call else message


def explain(error: Exception) -> str:
    """The error and the learner's own line that led to it, in place of a traceback."""
    summary = str(error).strip().split("\n")[0]
    lines = [f"your code raised {type(error).__name__}: {summary}"]
    frames = traceback.extract_tb(error.__traceback__)
    if own := [frame for frame in frames if not frame.filename.startswith(LIBRARIES)]:
        lines.append(f"in `{own[-1].name}`, at: {own[-1].line or f'line {own[-1].lineno}'}")
    about_sizes = any(word in summary for word in ("size", "shape", "dimension"))
    if about_sizes and re.search(r"\d", summary):
        lines.append("Every axis has a different size here, so the numbers tell you which met.")
    return "\n".join(lines)
