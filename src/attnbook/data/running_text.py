"""Running text for a language model: `pocket`, `shakespeare`, or a user's file."""

import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from attnbook.data.corpora import CORPORA, read_pocket
from attnbook.data.download import fetch
from attnbook.data.files.options import Options
from attnbook.data.files.unpacking import MAX_WHOLE_BYTES, File, unpacked
from attnbook.data.sources import SHAKESPEARE
from attnbook.data.text import Decoder
from attnbook.errors import require

TEXTS = ("pocket", "shakespeare")
TRAINING_SHARE = 0.9  # nanoGPT's split of Shakespeare
ASK_FOR_ENCODING = "give --encoding, such as cp1251 or gb18030"
MIN_CHARACTERS = 20  # so that the last tenth has a character to read and one to predict

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TextCorpus:
    """Text to train on, and text to measure the loss on."""

    name: str
    train: str = field(repr=False)
    valid: str = field(default="", repr=False)
    test: str = field(default="", repr=False)
    _read_by: dict[str, str | None] = field(default_factory=dict, repr=False)  # to resume a run

    def __str__(self) -> str:
        sizes = f"{len(self.train):,} characters to train on, and {len(self.valid):,} to validate"
        return f"{self.name}: {sizes}"


def read_text(path: Path, encoding: str | None, advice: str = ASK_FOR_ENCODING) -> str:
    decoder = Decoder(str(path), encoding, advice)
    blocks = []
    with unpacked(File(path)) as stream:
        for block in decoder.blocks(stream.read):
            blocks.append(block)
            require(
                stream.tell() <= MAX_WHOLE_BYTES,
                f"{path} is over the limit of {MAX_WHOLE_BYTES:,} bytes for one text",
            )
    text = "".join(blocks)
    require(text.strip(), f"{path} has no text")
    require("\0" not in text, f"{path} is not text; unpack or export it if it is binary")
    require(not re.search("[\udc80-\udcff]", text), f"{path} is not all in {encoding}")
    if decoder.doubt:
        logger.warning("%s", decoder.doubt)
    return text


def load_text(data: str | os.PathLike[str], *, encoding: str | None = None) -> TextCorpus:
    """Open "pocket" (its English, a sentence to a line), "shakespeare", or a text file.

    Of the last two, the first nine tenths train and the rest validates. They have no test split.
    """
    Options(encoding=encoding)  # checks the name
    if data == "pocket":
        splits = read_pocket("en", "fr")
        train, valid, test = ("".join(f"{english}\n" for english, _ in split) for split in splits)
        return TextCorpus(
            name="pocket", train=train, valid=valid, test=test, _read_by={"data": "pocket"}
        )
    path = fetch(SHAKESPEARE) if data == "shakespeare" else Path(data).expanduser()
    kind = "pairs of sentences" if data in CORPORA else "not a file"
    require(path.is_file(), f"{data} is {kind}; give {', '.join(TEXTS)} or one text file")
    text = read_text(path, encoding)
    require(len(text) >= MIN_CHARACTERS, f"{path} has fewer than {MIN_CHARACTERS} characters")
    cut = int(TRAINING_SHARE * len(text))
    where = "shakespeare" if data == "shakespeare" else str(path.resolve())
    read_by = {"data": where, "encoding": encoding}
    return TextCorpus(name=Path(where).name, train=text[:cut], valid=text[cut:], _read_by=read_by)
