"""One SentencePiece vocabulary for both languages."""

import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Self

import sentencepiece

from attnbook.errors import AttnbookError, require

DEFAULT_SIZE = 4000
MAX_PAIRS = 250_000  # of more, an even sample teaches as much in far less memory
LINE_LENGTH = 1000  # characters; SentencePiece learns nothing from a line of over 4,192 bytes
NORMALISATION = "nmt_nfkc"  # SentencePiece's default
# Spaces, control characters and line ends only part words. "▁" is SentencePiece's own space.
BETWEEN_WORDS = re.compile("[\0-\x20\x7f-\x9f\u2028\u2029\ud800-\udfff▁]")
# SentencePiece learns nothing from a line with "▅", nor from the name of a special token.
RESERVED = "▅"
INSIDE_SPECIAL_NAME = re.compile("(?<=<)(?=(?:pad|unk|/?s)>)")


def as_bytes(text: str) -> bytes:
    """Undecodable input reaches Python as lone surrogates, which SentencePiece refuses in a str."""
    if not isinstance(text, str):
        raise AttnbookError(f"a sentence must be a string; got a {type(text).__name__}")
    return text.encode("utf-8", "surrogatepass")


def characters_of(pairs: Iterable[tuple[str, str]]) -> set[str]:
    characters: set[str] = set()
    for pair in pairs:
        require(not isinstance(pair, str), "give (source, target) pairs, not single sentences")
        characters.update(*pair)
    return characters


def size_for(characters: set[str]) -> int:
    """Every character is a piece, and Chinese has thousands. Leave room for longer pieces."""
    return max(DEFAULT_SIZE, len(characters) + DEFAULT_SIZE // 2)


def kept_as_written(texts: Iterable[str], characters: set[str]) -> list[str]:
    """All that normalising would change in these texts. Each becomes a piece, and is left alone.

    Normalising helps with what a user types, such as "ﬁ" for "fi". But if it turned the training
    text's "10²" into "102", a model could never write that, and so never match its references.
    """
    normalise = sentencepiece.SentencePieceNormalizer(
        rule_name=NORMALISATION,
        add_dummy_prefix=False,
        escape_whitespaces=False,
        remove_extra_whitespaces=False,
    ).normalize
    spans = {character for character in characters if not BETWEEN_WORDS.match(character)}
    # A letter and its accent may be changed together, where neither would be changed alone.
    unusual = (text for text in texts if not unicodedata.is_normalized("NFKC", text))
    for word in {word for text in unusual for word in BETWEEN_WORDS.split(text) if word}:
        _, starts = normalise(word, with_offsets=True)
        spans.update(word[start:end] for start, end in itertools.pairwise(starts))
    return sorted(span for span in spans if span == RESERVED or normalise(span) != span)


class Vocabulary:
    """Text to ids and back. `len` gives the number of pieces.

    Learn one with `Vocabulary.train`, or give the content of a SentencePiece file as `model`. Ask
    it for `pad_id`, `unk_id`, `bos_id` and `eos_id`; do not assume their values.
    """

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = sentencepiece.SentencePieceProcessor()
        try:
            self._processor.load_from_serialized_proto(model)
        except RuntimeError as error:
            raise AttnbookError("the vocabulary is not a SentencePiece model") from error
        self.unk_id: int = self._processor.unk_id()
        self.eos_id: int = self._processor.eos_id()
        require(self.eos_id >= 0, "the vocabulary has no end token")
        # SentencePiece has no padding by default. Any id serves, since batches carry lengths.
        pad_id = self._processor.pad_id()
        self.pad_id: int = pad_id if pad_id >= 0 else self.eos_id
        # T5's vocabulary has no start token; its decoder starts from padding.
        bos_id = self._processor.bos_id()
        self.bos_id: int = bos_id if bos_id >= 0 else self.pad_id

    @classmethod
    def train(cls, pairs: Iterable[tuple[str, str]], size: int | None = None) -> Self:
        """Learn at most `size` byte-pair pieces. Give it the training pairs and no others.

        The default is 4,000, or more if the text has over 2,000 different characters. Each
        sentence can be encoded and decoded unchanged, but for extra spaces and control characters.
        """
        pairs = list(pairs)
        characters = characters_of(pairs)
        kept = kept_as_written(itertools.chain.from_iterable(pairs), characters)
        size = size_for(characters.union(kept)) if size is None else size
        if len(pairs) > MAX_PAIRS:
            pairs = pairs[:: math.ceil(len(pairs) / MAX_PAIRS)]
            # The sample may hold a letter only under its accent, in a piece that is kept whole.
            unseen = characters - characters_of(pairs) | set("".join(k for k in kept if len(k) > 1))
            pairs.append((" ".join(sorted(unseen)), ""))

        sentences = []
        for pair in pairs:
            for text in filter(str.strip, pair):
                text = INSIDE_SPECIAL_NAME.sub(" ", text.replace(RESERVED, " "))
                starts = range(0, len(text), LINE_LENGTH)
                sentences += [as_bytes(text[start : start + LINE_LENGTH]) for start in starts]
        require(sentences, "there is no text to learn a vocabulary from")
        require(size > 4, f"a vocabulary needs more than its 4 special tokens; got size {size}")
        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(sentences),
                model_writer=model,
                model_type="bpe",
                vocab_size=size,
                hard_vocab_limit=False,
                character_coverage=1.0,
                user_defined_symbols=kept,
                pad_id=0,
                unk_id=1,
                bos_id=2,
                eos_id=3,
                num_threads=1,
                minloglevel=2,
            )
        except (RuntimeError, ValueError) as error:
            needed = re.search(r"required_chars\. \d+ vs (\d+)", str(error))
            reason = f"its characters alone need {needed[1]}" if needed else str(error)
            raise AttnbookError(f"cannot learn {size} pieces from this text: {reason}") from error
        return cls(model.getvalue())

    def __len__(self) -> int:
        return self._processor.get_piece_size()

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} pieces>"

    def encode(self, text: str) -> list[int]:
        """The ids of `text`, followed by the end token."""
        return [*self._processor.encode(as_bytes(text)), self.eos_id]

    def decode(self, ids: Sequence[int]) -> str:
        """The text of `ids`. Padding and the start and end tokens leave no trace."""
        return self._processor.decode([int(token) for token in ids])

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """One label for each id. A piece that starts a word starts with "▁"."""
        return [self._processor.id_to_piece(int(token)) for token in ids]
