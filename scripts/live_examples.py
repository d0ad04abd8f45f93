"""The playground's examples. tests/site/test_playground_examples.py holds each to its claim."""

from typing import NamedTuple


class Example(NamedTuple):
    title: str
    settings: dict[str, str]  # as in the playground's address
    notice: str


EXAMPLES: list[Example] = []
