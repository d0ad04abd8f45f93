"""The book's three corpora, or a user's files, as training, validation and test pairs."""

import gzip
import hashlib
import logging
import re
import zipfile
from collections.abc import Callable
from typing import Any

from attnbook.data import pocket
from attnbook.data.download import fetch
from attnbook.data.files.account import Account
from attnbook.data.files.loading import load_files
from attnbook.data.files.locating import NotFound, Paths
from attnbook.data.files.options import Options
from attnbook.data.pairs import Corpus, Pair, sentence_key
from attnbook.data.sources import TATOEBA, multi30k_file
from attnbook.errors import AttnbookError, require, require_choice

logger = logging.getLogger(__name__)

Splits = tuple[list[Pair], list[Pair], list[Pair]]


def oriented(english: str, french: str, source: str) -> Pair:
    return Pair(english, french) if source == "en" else Pair(french, english)


def read_pocket(source: str, target: str) -> Splits:
    pairs = [oriented(pair.source, pair.target, source) for pair in pocket.generate(21_000)]
    return pairs[1000:], pairs[500:1000], pairs[:500]


def tatoeba_text() -> str:
    """Tatoeba's published file: one pair to a line, with a tab between, and the shortest first."""
    with zipfile.ZipFile(fetch(TATOEBA)) as archive:
        return archive.read("fra-eng/fra.txt").decode("utf-8")


def read_tatoeba(source: str, target: str) -> Splits:
    """English sentences repeat, so a split by line would leak. Their hash picks the split."""
    train: list[Pair] = []
    valid: list[Pair] = []
    test: list[Pair] = []
    for line in tatoeba_text().strip().split("\n"):
        english, french = line.rstrip("\r").split("\t")[:2]
        digest = hashlib.sha256(sentence_key(english).encode("utf-8")).digest()
        percentile = int.from_bytes(digest[:8], "big") % 100
        {0: test, 1: valid}.get(percentile, train).append(oriented(english, french, source))
    return train, valid, test


def read_multi30k(source: str, target: str) -> Splits:
    def lines(split: str, language: str) -> list[str]:
        packed = fetch(multi30k_file(f"{split}.{language}.gz")).read_bytes()
        return gzip.decompress(packed).decode("utf-8").rstrip("\n").split("\n")

    def pairs(split: str) -> list[Pair]:
        return [
            Pair(*both) for both in zip(lines(split, source), lines(split, target), strict=True)
        ]

    return pairs("train"), pairs("val"), pairs("test_2016_flickr")


CORPORA: dict[str, tuple[Callable[[str, str], Splits], tuple[str, ...]]] = {
    "pocket": (read_pocket, ("en", "fr")),
    "tatoeba": (read_tatoeba, ("en", "fr")),
    "multi30k": (read_multi30k, ("en", "fr", "de")),
}


def without_overlap(pairs: list[Pair], held_out: list[Pair]) -> list[Pair]:
    """Drop the pairs whose source is held out, and those with no word on one side."""
    taken = {sentence_key(pair.source) for pair in held_out} | {""}
    return [
        pair
        for pair in pairs
        if sentence_key(pair.source) not in taken and re.search(r"\w", pair.target)
    ]


def load_built_in(name: str, source: str, target: str) -> Corpus:
    read, languages = CORPORA[name]
    require_choice(f"the source language of {name}", source, languages)
    require_choice(f"the target language of {name}", target, languages)
    require(source != target, f"the source and target languages are both {source}")

    all_train, all_valid, test = read(source, target)
    valid = without_overlap(all_valid, test)
    train = without_overlap(all_train, valid + test)
    if dropped := len(all_train) + len(all_valid) - len(train) - len(valid):
        logger.info("%s: left out %d pair(s) with a held-out source or no words", name, dropped)
    return Corpus(
        name=name,
        train=train,
        valid=valid,
        test=test,
        source_language=source,
        target_language=target,
    )


def is_built_in(data: Paths) -> bool:
    return isinstance(data, str) and data in CORPORA


def open_corpus(
    data: Paths, valid: Paths | None = None, test: Paths | None = None, **options: Any
) -> tuple[Corpus, list[Account]]:
    """The corpus, and the account of each of a user's files."""
    if is_built_in(data):
        source, target = options.pop("source", None), options.pop("target", None)
        for name, value in {"valid": valid, "test": test, **options}.items():
            flag = "--" + name.replace("_", "-")
            require(value is None, f"{flag} is for your own files, and not for {data}")
        return load_built_in(str(data), source or "en", target or "fr"), []
    try:
        return load_files(data, valid, test, Options(**options))
    except NotFound as error:
        hint = f"; the corpus must be a path or one of {', '.join(CORPORA)}"
        raise AttnbookError(f"{error}{hint if str(error.path) == data else ''}") from None


def load_corpus(
    name: Paths,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    valid: Paths | None = None,
    test: Paths | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    blank_lines: str | None = None,
) -> Corpus:
    """Read `pocket`, `tatoeba`, `multi30k`, a path, or the paths of two aligned files.

    No source sentence is in two splits. `source` and `target` are languages, or the names or
    numbers (from 1) of columns. `valid` and `test` name held-out files; without them, a split is
    made. The result's `report` says what was read and what was dropped.

    The other arguments settle what a file leaves in doubt. `header` says whether a row names the
    columns, and `blank_lines` whether those of aligned files count ("keep") or not ("skip").
    """
    corpus, accounts = open_corpus(
        name,
        valid,
        test,
        source=None if source is None else str(source),
        target=None if target is None else str(target),
        encoding=encoding,
        delimiter=delimiter,
        header=header,
        skip_lines=skip_lines,
        blank_lines=blank_lines,
    )
    for account in accounts:
        account.log()
    return corpus
