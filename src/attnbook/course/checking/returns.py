"""An answer that returns the right things in the wrong order."""

import itertools
from typing import Any

from torch import Tensor

from attnbook.course.checking.trial import Mistake, close, unpack

# The right value, or only its shape, or None if it may be anything.
Expected = Tensor | int | tuple[int, ...] | None
MISFIT, FITS, EQUAL = range(3)


def likeness(actual: Any, expected: Expected) -> int:
    if expected is None:
        return FITS
    if isinstance(expected, int):
        return EQUAL if isinstance(actual, int) and actual == expected else MISFIT
    if isinstance(expected, Tensor) and close(actual, expected):
        return EQUAL
    shape = expected.shape if isinstance(expected, Tensor) else expected
    return FITS if isinstance(actual, Tensor) and actual.shape == shape else MISFIT


def unpack_like(result: Any, /, **expected: Expected) -> tuple[Any, ...]:
    """`unpack`, which also objects if the values would fit better in another order."""
    values = unpack(result, *expected)

    def likenesses(names: tuple[str, ...]) -> list[int]:
        return [likeness(v, expected[name]) for v, name in zip(values, names, strict=True)]

    as_asked = tuple(expected)
    fitting = [names for names in itertools.permutations(expected) if all(likenesses(names))]
    best = max([as_asked, *fitting], key=lambda names: sum(likenesses(names)))
    if best != as_asked:
        raise Mistake(out_of_order(best, as_asked))
    return values


def out_of_order(yours: tuple[str, ...], asked: tuple[str, ...]) -> str:
    return (
        f"the values that you return are swapped. Yours are ({', '.join(yours)}), and the order "
        f"must be ({', '.join(asked)})."
    )
