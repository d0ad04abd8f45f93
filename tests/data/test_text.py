"""Python's own codecs write the bytes, and the same text must come back."""

import io

import pytest

from attnbook import AttnbookError
from attnbook.data.text import BLOCK, Decoder, encoding_of, lines_of, with_line_feeds

MARKED = ["utf-8-sig", "utf-16", "utf-32"]


def decoded(raw, given=None):
    decoder = Decoder("it", given)
    return "".join(decoder.blocks(io.BytesIO(raw).read)), decoder.doubt


@pytest.mark.parametrize("encoding", ["utf-8", *MARKED])
def test_short_or_untidy_unicode_is_never_taken_for_something_else(encoding):
    texts = ["", "a", "?!", "Go.\n", "OK!\n", "?!?!\n", "é", "🙂\n", "我", "“Hi”\n", "10² 1½\n"]
    for text in [*texts, 'My heart is 5€.\n"Stop."\n#1 is here.\n', "é|à\n" * 9]:
        assert decoded(text.encode(encoding)) == (text, "")


@pytest.mark.parametrize("text", ["A café.\n", "Ça va ?\n", "Hello.\nCafé"])
def test_windows_1252_is_read_with_a_warning(text):
    assert encoding_of(text.encode("cp1252")) == "cp1252"
    result, doubt = decoded(text.encode("cp1252"))
    assert result == text and "Windows-1252" in doubt


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("shift", range(-2, 2))
def test_the_first_accent_may_come_late_and_at_the_edge_of_a_block(encoding, shift):
    plain = ("The cat sleeps.\n" * BLOCK)[: 3 * BLOCK + shift]
    text = f"{plain}été, the summer.\n"
    result, doubt = decoded(text.encode(encoding))
    assert result == text
    line = plain.count("\n") + 1
    assert f"line {line}:" in doubt if encoding == "cp1252" else not doubt


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_block_cuts_no_character_in_two(encoding):
    for shift in range(24):
        text = "a" * shift + "Le chat 猫 dort 🙂🙂\n" * (BLOCK // 20)
        assert decoded(text.encode(encoding)) == (text, "")


@pytest.mark.parametrize("good_lines", [3, BLOCK])
def test_a_bad_byte_in_utf_8_is_named_by_its_line_and_spoils_no_other(good_lines):
    good = "Un été.\n" * good_lines
    raw = good.encode() + b"Du th\xe9.\n"
    with pytest.raises(AttnbookError, match=f"line {good_lines + 1}: not UTF-8"):
        decoded(raw)
    assert decoded(raw, "utf-8") == (good + "Du th\udce9.\n", "")


def test_a_last_character_that_is_cut_short_is_not_lost_in_silence():
    raw = ("Un été.\n" * BLOCK + "Du thé").encode()[:-1]
    with pytest.raises(AttnbookError, match=f"line {BLOCK + 1}"):
        decoded(raw)
    assert decoded(raw, "utf-8")[0].endswith("Du th\udcff")


@pytest.mark.parametrize("encoding", MARKED)
def test_a_mark_overrides_the_encoding_given_and_that_overrides_a_guess(encoding):
    text = "Я дома.\nКошка спит.\n"
    assert encoding_of(text.encode("cp1251")) is None
    assert decoded(text.encode(encoding), "cp1251") == (text, "")
    assert decoded(text.encode("cp1251"), "cp1251") == (text, "")


def test_a_pipe_is_not_read_beyond_a_finished_line():
    chunks = [b"\n", b"Go.\n", "Un café\n".encode(), "Да, сэр\n".encode(), b"Stop.\n"]
    pipe = iter(chunks)
    blocks = Decoder("it").blocks(lambda size: next(pipe, b""))
    assert [block.encode() for block in blocks] == chunks


@pytest.mark.parametrize(
    ("blocks", "lines"),
    [
        (["a\rb\nc\u2028d\n"], ["a\rb", "c\u2028d"]),
        (["a\r\nb\r", "\n\r\nc"], ["a", "b", "", "c"]),
        (["a\rb\r", "\nc\r\r"], ["a", "b", "c", ""]),
        (["a\n\ufeffb\n"], ["a", "b"]),
    ],
)
def test_where_lines_end(blocks, lines):
    assert list(lines_of(with_line_feeds(blocks))) == lines
