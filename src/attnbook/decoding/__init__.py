"""Greedy and beam search, for any `TranslationModel`."""

from attnbook.decoding.beam import beam_search
from attnbook.decoding.greedy import greedy_search

__all__ = ["beam_search", "greedy_search"]
