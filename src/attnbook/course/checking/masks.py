"""The mistakes that any use of a mask invites."""

from collections.abc import Callable
from contextlib import suppress

from torch import Tensor

from attnbook.course.checking.trial import close, insist

INVERTED = "the mask is inverted. True means that a key may be attended to."
CAUSAL_MISTAKES = {
    "no causal mask": "the future leaks: self-attention needs the causal mask.",
    "inverted": (
        "the causal mask is inverted, so each token sees only the future. True means that a key "
        "may be attended to."
    ),
    "transposed": (
        "the causal mask is the upper triangle, so each token sees the future and not the past."
    ),
    "no diagonal": "the causal mask must let each token see its own position too.",
}


def causal_mask(behind: Tensor, mistake: str = "") -> Tensor:
    """The causal mask from `oracles.earlier`, or the mask of one of `CAUSAL_MISTAKES`."""
    wrong = {
        "no causal mask": behind == behind,
        "inverted": behind < 0,
        "transposed": behind <= 0,
        "no diagonal": behind > 0,
    }
    return wrong.get(mistake, behind >= 0)


def check_not_inverted(
    actual: object, expected: Tensor, with_opposite: Callable[[], Tensor]
) -> None:
    """A wrong answer that is right when it is given the opposite mask has inverted the mask."""
    again = None
    if not close(actual, expected):
        with suppress(Exception):  # then it has another fault, which the caller goes on to name
            again = with_opposite()
    insist(not close(again, expected), INVERTED)
