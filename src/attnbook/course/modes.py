"""The environment variables with which a test changes how a lab's real-corpus half runs."""

import os

import torch

from attnbook.errors import require, require_choice

SHORT_STEPS = 20


def real_data_mode() -> str | None:
    """How tests run the real-corpus cells: "short", "full", or None for not at all."""
    return choice_in("ATTNBOOK_REAL_DATA", ("short", "full"))


def short_steps() -> int:
    """How many steps a short run trains for."""
    steps = os.environ.get("ATTNBOOK_SHORT_STEPS") or str(SHORT_STEPS)
    require(
        steps.isdecimal() and int(steps) > 0,
        f"ATTNBOOK_SHORT_STEPS must be a positive whole number; got {steps!r}",
    )
    return int(steps)


def lab_setting() -> str:
    """Whose model and batches to train with. This does not choose the device."""
    suited = "gpu" if torch.cuda.is_available() else "cpu"
    return choice_in("ATTNBOOK_LAB_SETTING", ("cpu", "gpu")) or suited


def choice_in(variable: str, choices: tuple[str, ...]) -> str | None:
    value = os.environ.get(variable) or None
    if value is not None:
        require_choice(variable, value, choices)
    return value
