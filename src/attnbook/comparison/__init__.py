"""Variants of a model, compared over seeds."""

from attnbook.comparison.results import Comparison, Run
from attnbook.comparison.running import compare

__all__ = ["Comparison", "Run", "compare"]
