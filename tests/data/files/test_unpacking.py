"""The limits on size."""

import gzip
import zipfile

import pytest
from own_files import (
    PAIRS,
    read,
    refusal,
    tsv,
    write,
    write_zip,
)

from attnbook.data.files import unpacking


@pytest.mark.parametrize("before", [0, 3])
def test_a_line_may_reach_the_limit_and_not_pass_it(before):
    longest = ("a" * 49_999, "b" * 50_000)
    assert read(write("pairs", tsv([*PAIRS[:before], longest, *PAIRS])))[0][before] == longest
    write("pairs", tsv([*PAIRS[:before], (longest[0] + "a", longest[1]), *PAIRS]))
    assert f"line {before + 1}: over the limit of 100,000 characters" in refusal("pairs")


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("a" * 99, "100,000 characters"),
        ("a" * 99 + "\tb\n", "300,000 bytes"),
        ("\n", "9,000 lines"),
    ],
    ids=["one line", "long lines", "short lines"],
)
def test_a_bomb_is_refused_before_its_end_is_unpacked(monkeypatch, line, limit):
    monkeypatch.setattr(unpacking, "MAX_BYTES", 300_000)
    monkeypatch.setattr(unpacking, "MAX_LINES", 9000)
    # Its end is cut off, so unpacking all of it would give another message.
    bomb = gzip.compress(line.encode() * (5_000_000 // len(line)))[:-20]
    assert f"over the limit of {limit}" in refusal(write("bomb.gz", bomb))
    assert f"over the limit of {limit}" in refusal(write_zip("bomb.zip", {"bomb.gz": bomb}))


def test_a_zip_is_refused_on_its_stated_size_or_an_unbounded_method(monkeypatch):
    assert "unusual method" in refusal(write_zip("b.zip", {"a": tsv(PAIRS)}, zipfile.ZIP_BZIP2))
    monkeypatch.setattr(unpacking, "MAX_BYTES", 1000)
    assert "limit of 1,000 bytes" in refusal(write_zip("a.zip", {"a": bytes(1001)}))
