import io
import random
import re
import unicodedata

import pytest
import sentencepiece
import torch

from attnbook import AttnbookError
from attnbook.data import Vocabulary, make_batch, pocket

PAIRS = [(pair.source, pair.target) for pair in pocket.generate(300)]


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary.train(PAIRS, size=200)


def test_both_languages_survive_a_round_trip(vocabulary):
    assert len(vocabulary) == 200
    for text in (sentence for pair in PAIRS for sentence in pair):
        *ids, last = vocabulary.encode(text)
        assert last == vocabulary.eos_id and min(ids) > 3
        assert vocabulary.decode([*ids, last]) == text
        assert "".join(vocabulary.pieces(ids)) == "▁" + text.replace(" ", "▁")


def test_special_tokens_are_distinct_and_leave_no_trace(vocabulary):
    pad, bos, eos = vocabulary.pad_id, vocabulary.bos_id, vocabulary.eos_id
    assert len({pad, bos, eos, vocabulary.unk_id}) == 4
    assert vocabulary.decode(torch.tensor([bos, *vocabulary.encode("a cat"), pad])) == "a cat"
    assert vocabulary.encode("") == [eos]
    assert not {pad, bos, eos} & set(vocabulary.encode("<s> <pad> </s>")[:-1])


def test_a_character_seen_once_is_known_and_an_unseen_one_is_not(vocabulary):
    assert vocabulary.unk_id in vocabulary.encode("ß")
    assert vocabulary.unk_id not in Vocabulary.train([*PAIRS, ("a", "ß")], 200).encode("ß")


def test_training_repeats_exactly_and_the_bytes_reopen(vocabulary):
    assert Vocabulary.train(iter(PAIRS), size=200).model == vocabulary.model
    assert Vocabulary(vocabulary.model).encode(PAIRS[0][1]) == vocabulary.encode(PAIRS[0][1])


@pytest.mark.parametrize("repeats", [1, 1000])
def test_one_pair_is_enough_however_long(repeats):
    vocabulary = Vocabulary.train([("a cat " * repeats, "un chat " * repeats)])
    assert len(vocabulary) < 100
    assert vocabulary.decode(vocabulary.encode("a chat")) == "a chat"


def test_too_small_a_size_names_one_that_works():
    with pytest.raises(AttnbookError, match=r"characters alone need \d+$") as error:
        Vocabulary.train(PAIRS, size=10)
    needed = int(re.findall(r"\d+", str(error.value))[-1])
    assert len(Vocabulary.train(PAIRS, needed)) == needed


@pytest.mark.parametrize(
    ("pairs", "size", "message"),
    [
        ([], 50, "no text"),
        ([(" ", "")], 50, "no text"),
        (PAIRS, 4, "special tokens"),
        (["a cat", "un chat"], 50, "pairs"),
    ],
)
def test_impossible_training_is_named(pairs, size, message):
    with pytest.raises(AttnbookError, match=message):
        Vocabulary.train(pairs, size)


@pytest.mark.parametrize("model", [b"", b"not a model"])
def test_other_bytes_are_refused(model):
    with pytest.raises(AttnbookError, match="not a SentencePiece model"):
        Vocabulary(model)


def foreign(**ids):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(source for source, _ in PAIRS),
        model_writer=model,
        vocab_size=80,
        minloglevel=2,
        **ids,
    )
    return Vocabulary(model.getvalue())


@pytest.mark.parametrize(
    ("ids", "pad_bos_eos"),
    [({"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}, (0, 0, 1)), ({}, (2, 1, 2))],
    ids=["t5-has-no-start", "the-default-has-no-padding"],
)
def test_a_vocabulary_made_elsewhere_gives_usable_batches(ids, pad_bos_eos):
    vocabulary = foreign(**ids)
    assert (vocabulary.pad_id, vocabulary.bos_id, vocabulary.eos_id) == pad_bos_eos
    assert min(tensor.min() for tensor in make_batch(PAIRS[:9], vocabulary)) >= 0


def test_a_vocabulary_with_no_end_token_is_refused():
    with pytest.raises(AttnbookError, match="no end token"):
        foreign(eos_id=-1)


def test_a_sample_of_a_large_corpus_still_knows_every_character(monkeypatch):
    monkeypatch.setattr("attnbook.data.vocabulary.MAX_PAIRS", 50)
    vocabulary = Vocabulary.train([PAIRS[0], ("a", "ß猫"), *PAIRS], 200)
    assert vocabulary.decode(vocabulary.encode("a ß猫")) == "a ß猫"


@pytest.mark.parametrize(
    "text",
    [
        "你好，世界！（真的）……吗？。",
        "น้ำ ทำ",
        "کتاب\u200cها را می\u200cخرم",
        "ខ្ញុំ\u200bទៅ",
        "10² 1½ 3.º ﬁn™",
        "Oui\u202f! Non\xa0?",
        "e\u0301te\u0301 été カﾞ \u1112\u1161\u11ab",
        "<s> <unk> </s>▅\ufffd",
    ],
)
def test_what_a_reference_holds_can_be_written(text):
    vocabulary = Vocabulary.train([("a", text)])
    assert vocabulary.decode(vocabulary.encode(text)) == text


BLOCKS = {  # of Unicode: the first code point and the last
    "Latin": (0x21, 0x7E),
    "Latin with accents": (0xA0, 0x36F),
    "Greek, Cyrillic": (0x370, 0x4FF),
    "Hebrew, Arabic": (0x590, 0x6FF),
    "Indic": (0x900, 0xDFF),
    "Thai, Lao, Tibetan": (0xE00, 0xFFF),
    "Hangul letters": (0x1100, 0x11FF),
    "Khmer, Mongolian": (0x1780, 0x18AF),
    "spaces, joiners": (0x2000, 0x2027),
    "direction marks, numbers": (0x202A, 0x218F),
    "blocks, shapes": (0x2582, 0x25FF),
    "kana": (0x3000, 0x33FF),
    "Chinese": (0x4E00, 0x4EFF),
    "ligatures, wide and narrow forms": (0xF900, 0xFFFD),
    "mathematical letters": (0x1D400, 0x1D7FF),
    "emoji": (0x1F100, 0x1F64F),
}


@pytest.mark.parametrize("seed", range(8))
def test_any_text_in_any_script_comes_back_as_it_was_given(monkeypatch, seed):
    if seed % 2:  # the pieces are then learned from a sample
        monkeypatch.setattr("attnbook.data.vocabulary.MAX_PAIRS", 50)
    draw = random.Random(seed)

    def word():
        blocks = draw.choices(list(BLOCKS.values()), k=2)
        text = "".join(chr(draw.randint(*draw.choice(blocks))) for _ in range(draw.randint(1, 6)))
        return unicodedata.normalize("NFD", text) if draw.random() < 0.2 else text

    texts = [" ".join(word() for _ in range(draw.randint(1, 4))) for _ in range(400)]
    vocabulary = Vocabulary.train(zip(texts[::2], texts[1::2], strict=True))
    assert [vocabulary.decode(vocabulary.encode(text)) for text in texts] == texts


def test_a_form_that_training_never_saw_is_still_normalised():
    vocabulary = Vocabulary.train([("a fine 10²", "un été")])
    assert vocabulary.encode("ａ\xa0ﬁne\te\u0301te\u0301") == vocabulary.encode("a fine été")


def test_plain_text_gives_the_pieces_that_sentencepiece_alone_would(vocabulary):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text for pair in PAIRS for text in pair),
        model_writer=model,
        model_type="bpe",
        vocab_size=200,
        character_coverage=1.0,
        pad_id=0,
        unk_id=1,
        bos_id=2,
        eos_id=3,
        minloglevel=2,
    )
    assert Vocabulary(model.getvalue()).pieces(range(200)) == vocabulary.pieces(range(200))
