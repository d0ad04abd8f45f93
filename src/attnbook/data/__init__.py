"""Corpora, the vocabulary and batches."""

from attnbook.data import pocket
from attnbook.data.batches import Batch, make_batch
from attnbook.data.characters import Characters
from attnbook.data.corpora import load_corpus
from attnbook.data.pairs import Corpus, Pair
from attnbook.data.running_text import TextCorpus, load_text
from attnbook.data.vocabulary import Vocabulary

__all__ = [
    "Batch",
    "Characters",
    "Corpus",
    "Pair",
    "TextCorpus",
    "Vocabulary",
    "load_corpus",
    "load_text",
    "make_batch",
    "pocket",
]
