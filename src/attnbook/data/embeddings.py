"""Start a model's embeddings from a GloVe or word2vec text file."""

import gzip
import logging
import os
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from attnbook.data.text import Decoder, lines_of, with_line_feeds
from attnbook.data.vocabulary import Vocabulary
from attnbook.errors import AttnbookError, require

logger = logging.getLogger(__name__)

ADVICE = "save it as UTF-8, or if it is in word2vec's binary format, convert it to text"


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, of a file that may be gzipped."""
    decoder = Decoder(str(path), advice=ADVICE)
    try:
        with path.open("rb") as file:
            start = file.peek(4)
            require(not start.startswith(b"PK\x03\x04"), f"{path} is a zip archive; unpack it")
            raw = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
            for number, line in enumerate(lines_of(with_line_feeds(decoder.blocks(raw.read))), 1):
                if line.strip():
                    yield number, line.strip(" \t")
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise AttnbookError(f"cannot read {path}: {reason}") from error
    if decoder.doubt:
        logger.warning("%s", decoder.doubt)


def folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word)


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def read_vectors(path: Path, wanted: set[str]) -> dict[str, Tensor]:
    """Each line is a word and its numbers. word2vec adds a first line: the count and the width."""
    vectors: dict[str, Tensor] = {}
    width, promised, count = 0, None, 0
    for number, line in numbered_lines(path):
        # Not split(): a word may hold a no-break space.
        word, *values = filter(None, line.replace("\t", " ").split(" "))
        if not width and len(values) == 1 and word.isdecimal() and values[0].isdecimal():
            promised, width = int(word), int(values[0])
            continue
        width = width or len(values)
        count += 1
        where = f"{path}, line {number}"
        if count > 1 and len(values) > width and not is_number(values[-width - 1]):
            continue  # a phrase such as ". . .", which is no piece of ours
        require(
            len(values) == width > 0,
            f"{where}: expected a word and {width or 'its'} numbers, as text and not in binary",
        )
        word = unicodedata.normalize("NFC", word)
        keep = folded(word) in wanted and word not in vectors
        if keep or count == 1:
            require(all(map(is_number, values)), f"{where}: expected numbers such as -0.25")
            vector = torch.tensor([float(value) for value in values])
            require(vector.isfinite().all(), f"{where}: a number is not finite")
            if keep:
                vectors[word] = vector
    require(promised in (None, count), f"{path} promises {promised} words and has {count}")
    # A word as it is written comes before another form of it, such as "ﬁn" for "fin".
    return {folded(word): vectors[word] for word in reversed(vectors)} | vectors


def load_pretrained(
    table: nn.Embedding, vocabulary: Vocabulary, path: str | os.PathLike[str]
) -> int:
    """Give each piece that the file knows its vector, and return how many there were.

    The piece "▁Cat" takes the vector of "Cat", or else of "cat". A piece from
    inside a word, such as "at", is not that word, and matches only in a file of pieces. The
    vectors are scaled, all by one factor, to the size of the table's random ones.
    """
    pieces = vocabulary.pieces(range(len(vocabulary)))
    spellings = [[piece, piece.lstrip("▁"), piece.lstrip("▁").lower()] for piece in pieces]
    vectors = read_vectors(Path(path), {folded(word) for words in spellings for word in words})
    has_pieces = any(word.startswith("▁") for word in vectors)
    rows = {}
    for row, (piece, words) in enumerate(zip(pieces, spellings, strict=True)):
        if has_pieces:
            words = words[:1]
        elif piece[0].isalnum() or row in (vocabulary.bos_id, vocabulary.eos_id):
            continue
        if known := [form for word in words for form in (word, folded(word)) if form in vectors]:
            rows[row] = vectors[known[0]]
    require(rows, f"{path} has a vector for none of the vocabulary's pieces")

    found = torch.stack(list(rows.values()))
    require(
        found.shape[1] == table.embedding_dim,
        f"{path} has vectors of width {found.shape[1]} and the embeddings are "
        f"{table.embedding_dim} wide; set --d-model or --embedding-size to match",
    )
    require(found.any(), f"{path} gives the vocabulary's pieces only zeros")
    with torch.no_grad():
        scale = (table.weight.square().mean().item() / found.square().mean()).sqrt()
        table.weight[list(rows)] = (found * scale).to(table.weight)
    logger.info("%s has vectors for %d of %d pieces", path, len(rows), len(pieces))
    return len(rows)
