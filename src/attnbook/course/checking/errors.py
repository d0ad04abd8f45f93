"""Words for an exception in an answer, in place of a traceback."""

import re
import traceback
from collections.abc import Collection
from types import FrameType

from torch import nn

from attnbook.course.checking.frames import is_checkers, is_notebooks
from attnbook.errors import AttnbookError

KEEP_THE_NAMES = "Keep the layers that the cell came with, under the same names."
HINTS = {  # by the words of PyTorch's message
    "bitwise_xor": "In Python, a power is `**`, not `^`.",
    "Boolean value of Tensor": "Python's `if`, `min` and `max` take one number. Use "
    "`is not None`, `torch.where` or `.clamp`.",
    "must be Tensor, not tuple": "Something here is a pair: take the part that you need.",
}
IN_A_BLANK = {"NotImplementedError", "super", "__init__"}  # the names in a stub as it is handed out


def frames_of(error: BaseException) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)]


def is_stub(error: BaseException) -> bool:
    """PyTorch raises NotImplementedError too, but always with a message."""
    return isinstance(error, NotImplementedError) and not error.args


def explain_stub(error: BaseException) -> str:
    frame = frames_of(error)[-1]
    code, again = frame.f_code, "Then run that cell, and this one again."
    if not is_notebooks(frame):
        return f"Your class has no method `{code.co_name}`. Check its spelling and its indentation."
    if set(code.co_names) - IN_A_BLANK or code.co_nlocals > code.co_argcount:
        return (
            f"`{code.co_qualname}` has your code, but it still reaches "
            "`raise NotImplementedError`. Delete that line, and check that no `return` is "
            f"missing. {again}"
        )
    return f"In `{code.co_qualname}`, write your code in place of the `raise` line. {again}"


def explain(error: BaseException, given: Collection[str] = ()) -> str:
    """The error, and the learner's own line that led to it.

    `given` names the notebook's functions, classes and methods that are not part of this answer.
    """
    summary = str(error).strip().split("\n")[0]
    lines = [missing_name(error) or f"your code raised {type(error).__name__}: {summary}"]
    lines += place_of(error, given)
    about_sizes = any(word in summary for word in ("size", "shape", "dimension"))
    if about_sizes and re.search(r"\d", summary) and not isinstance(error, AttnbookError):
        lines.append("Every axis has a different size here, so the numbers tell you which met.")
    lines += [hint for words, hint in HINTS.items() if words in summary]
    if isinstance(error, NameError):
        lines.append("Check the spelling. If an earlier cell defines that name, run it first.")
    return "\n".join(lines)


def place_of(error: BaseException, given: Collection[str]) -> list[str]:
    """An error inside a given part is the fault of the line that called that part."""
    lines: list[str] = []
    entries = traceback.extract_tb(error.__traceback__)
    for frame, entry in zip(frames_of(error), entries, strict=False):
        name = frame.f_code.co_qualname
        if not is_notebooks(frame):
            continue
        if name in given or name.partition(".")[0] in given:
            return [*lines, f"It failed inside `{name}`. Check what that is given."]
        lines = [f"in `{entry.name}`, at: {entry.line or f'line {entry.lineno}'}"]
    return lines


def missing_name(error: BaseException) -> str:
    """Words for an attribute that the check needs and the answer lacks, or the other way round."""
    if not isinstance(error, AttributeError) or not error.name:
        return ""
    owner = error.obj
    reader = [frame for frame in frames_of(error) if is_notebooks(frame) or is_checkers(frame)][-1]
    if is_checkers(reader):
        if not isinstance(owner, nn.Module):
            return ""
        return (
            f"the check looks for `{error.name}` in your `{type(owner).__name__}`, and does not "
            f"find it. {KEEP_THE_NAMES}"
        )
    if type(owner).__module__.startswith("attnbook.course.") and hasattr(owner, "_fields"):
        names = ", ".join(f"`{name}`" for name in owner._fields)
        return (
            f"the check brings its own `{type(owner).__name__}`, which has no `{error.name}`. Use "
            f"only the names that the lab gave it: {names}."
        )
    return ""
