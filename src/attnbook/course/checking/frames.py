"""Whose code is running: the learner's, the checker's, or a library's."""

import sysconfig
from pathlib import Path
from types import FrameType

import torch

COURSE = Path(__file__).parents[1]
LIBRARIES = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    str(Path(torch.__file__).parents[1]),  # with whatever is installed beside it
    str(COURSE.parent),
    "<frozen ",
)


def is_notebooks(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith(LIBRARIES)


def is_checkers(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(str(COURSE))


def reference_file(exercise_id: str) -> str:
    """The file name under which a reference part is compiled."""
    return f"<reference {exercise_id}>"
