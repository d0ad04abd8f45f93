import gzip
import unicodedata

import pytest
import torch
from torch import nn

from attnbook import AttnbookError
from attnbook.data import Vocabulary
from attnbook.data.embeddings import load_pretrained

GLOVE = "the 1 0 0\nété 0 2 0\n. 0 0 -3\nat 5 5 5\nzebra 7 7 7\n"
VOCABULARY = Vocabulary.train([("The cat sat. The hat, the mat.", "Un été chaud.")] * 9, 200)
PIECES = VOCABULARY.pieces(range(len(VOCABULARY)))


def load(tmp_path, content, width=3):
    torch.manual_seed(0)
    table = nn.Embedding(len(VOCABULARY), width)
    before = table.weight.detach().clone()
    (tmp_path / "vectors").write_bytes(content if isinstance(content, bytes) else content.encode())
    load_pretrained(table, VOCABULARY, tmp_path / "vectors")
    changed = (table.weight != before).any(dim=1).nonzero()[:, 0]
    size = table.weight[changed].square().mean().item()
    assert size == pytest.approx(before.square().mean().item())
    return {PIECES[row]: table.weight[row].detach() for row in changed}


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "5 3\n" + GLOVE.replace("\n", " \n"),
        GLOVE.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        GLOVE.replace(" ", "\t").encode("utf-16"),
        GLOVE.encode("cp1252"),
        gzip.compress(GLOVE.encode(), mtime=0),
        unicodedata.normalize("NFD", GLOVE),
        GLOVE + ". . . 9 9 9\nno\u00a0break 9 9 9\nthe 9 9 9",
    ],
    ids=["glove", "word2vec", "windows", "utf-16", "cp1252", "gzip", "decomposed", "phrases"],
)
def test_whole_words_get_their_vectors(tmp_path, content):
    assert "at" in PIECES  # the end of "cat", which is not the word "at"
    rows = load(tmp_path, content)
    unit = rows["▁the"][0]
    expected = {"▁the": [1, 0, 0], "▁The": [1, 0, 0], "▁été": [0, 2, 0], ".": [0, 0, -3]}
    assert {piece: (row / unit).round().tolist() for piece, row in rows.items()} == expected


def test_a_piece_takes_the_word_as_it_is_written_or_else_its_normal_form(tmp_path):
    vocabulary = Vocabulary.train([("fin… fin!", "fine？ fine‼")] * 9, 200)
    (tmp_path / "vectors").write_bytes("ﬁn 1\nfin 2\nﬁne 3\n... 4\n… 5\n? 6\n".encode())
    table = nn.Embedding(len(vocabulary), 1)
    load_pretrained(table, vocabulary, tmp_path / "vectors")
    pieces = vocabulary.pieces(range(len(vocabulary)))
    rows = table.weight[[pieces.index(piece) for piece in ("▁fin", "▁fine", "…", "？")], 0]
    assert (2 * rows / rows[0]).tolist() == pytest.approx([2, 3, 5, 6])


def test_a_file_of_pieces_matches_them_exactly(tmp_path):
    assert set(load(tmp_path, "▁the 1 0 0\nat 0 1 0\n")) == {"▁the", "at"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "none of the vocabulary"),
        ("zebra 1 2 3\n", "none of the vocabulary"),
        ("the 1 2\n", "width 2 and the embeddings are 3"),
        ("the 1 2 3\ncat 1 2\n", "line 2"),
        ("the 1 2 3\ncat 1 2 3 4\n", "line 2"),
        ("the 0,1 0,2 0,3\n", "line 1"),
        ("the 1 nan 3\n", "not finite"),
        ("the 0 0 0\n", "only zeros"),
        ("9 3\n" + GLOVE, "promises 9 words and has 5"),
        (b"1 3\nthe \xff\xfe\x80\x3f", "binary"),
        (b"PK\x03\x04", "zip"),
        (gzip.compress(GLOVE.encode(), mtime=0)[:-12], "cannot read"),
    ],
)
def test_bad_files(tmp_path, content, message):
    with pytest.raises(AttnbookError, match=message):
        load(tmp_path, content)
