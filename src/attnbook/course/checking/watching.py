"""Notices an answer that leaves its work to PyTorch, the library or the reference part.

It watches what runs during the check, so an alias, a wrapper and a subclass all look alike.
"""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from attnbook.course.checking.frames import is_checkers, is_notebooks, reference_file
from attnbook.course.checking.shortcuts import Shortcut
from attnbook.course.checking.starts import built
from attnbook.course.checking.trial import Trial

REFERENCE = "the reference part"
CALL_THE_ANSWER = (Trial.call.__code__, built.__code__)
ORACLES = ("attnbook.course.checking.oracles", "attnbook.course.answers")


def is_for_the_answer(frame: FrameType | None) -> bool:
    """Whether the answer asked for this work. The checker may use what the answer may not."""
    while frame and not is_notebooks(frame):
        if is_checkers(frame):
            return frame.f_code in CALL_THE_ANSWER
        frame = frame.f_back
    return True


class Watcher:
    """Keeps the first borrowed part that runs, or else the first forbidden shortcut."""

    def __init__(
        self, exercise_id: str, counterparts: Collection[str], forbids: Collection[Shortcut]
    ) -> None:
        self.reference, self.counterparts = reference_file(exercise_id), counterparts
        self.forbidden = {name: shortcut for shortcut in forbids for name in shortcut.calls}
        self.borrowed = ""
        self.shortcut: Shortcut | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        # A profile function also sees calls into C, and leaves the learner's debugger working.
        previous: Any = sys.getprofile()
        sys.setprofile(self.on_event)
        try:
            yield
        finally:
            sys.setprofile(previous if callable(previous) else None)

    def on_event(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call":
            self.on_python_call(frame)
        elif event == "c_call" and function.__name__ in self.forbidden:
            self.on_forbidden(function.__name__, frame)

    def on_python_call(self, frame: FrameType) -> None:
        name, module = frame.f_code.co_qualname, str(frame.f_globals.get("__name__"))
        if name in self.forbidden and module.startswith("torch."):
            self.on_forbidden(name, frame)
        elif frame.f_code.co_filename == self.reference:
            self.on_borrowed(REFERENCE)
        elif module.startswith("attnbook."):
            part = name.partition(".")[0]
            if module.startswith(ORACLES) and frame.f_back and is_notebooks(frame.f_back):
                self.on_borrowed(f"the checker's own `{part}`")
            elif part in self.counterparts and not module.startswith("attnbook.course"):
                self.on_counterpart(part, frame.f_back)

    def on_counterpart(self, part: str, caller: FrameType | None) -> None:
        # The mask is made from `key_offsets`, and is no answer to what that does.
        if not (caller and caller.f_code.co_qualname == "causal_mask"):
            self.on_borrowed(f"the library's `{part}`")

    def on_forbidden(self, name: str, frame: FrameType) -> None:
        if not (self.borrowed or self.shortcut) and is_for_the_answer(frame):
            self.shortcut = self.forbidden[name]

    def on_borrowed(self, what: str) -> None:
        self.borrowed = self.borrowed or what
