"""The three splits, made or given."""

import gzip
import itertools
import re

import pytest
from own_files import (
    NUMBERED,
    PAIRS,
    as_csv,
    jsonl,
    refusal,
    sides,
    tsv,
    write,
    write_zip,
)

from attnbook.data import load_corpus
from attnbook.data.files import splitting


def splits(corpus):
    return corpus.train, corpus.valid, corpus.test


def test_a_made_split_shares_no_source_and_ignores_order_and_format():
    pairs = [*NUMBERED, *((f"COUNT, to {n}", f"Comptez {n}.") for n in range(200))]
    first = splits(load_corpus(write("pairs", tsv(pairs))))
    assert sorted(itertools.chain(*first)) == sorted(pairs)
    numbers = [{re.sub(r"\D", "", source) for source, _ in split} for split in first]
    assert [len(split) for split in numbers] == [180, 10, 10]
    # Saved models were scored on this split, so it must never change.
    assert sorted(map(int, numbers[2])) == [39, 46, 50, 56, 70, 79, 88, 96, 149, 176]
    again = splits(load_corpus(write("pairs", as_csv(reversed(pairs)).encode("utf-16"))))
    assert list(map(set, again)) == list(map(set, first))


@pytest.mark.parametrize(("count", "sizes"), [(2, [2, 0, 0]), (3, [1, 1, 1]), (200, [186, 7, 7])])
def test_the_size_of_a_split(monkeypatch, count, sizes):
    monkeypatch.setattr(splitting, "MAX_HELD_OUT", 7)
    assert list(map(len, splits(load_corpus(write("pairs", tsv(NUMBERED[:count])))))) == sizes


def test_held_out_files_follow_the_training_direction_and_are_kept_out_of_it():
    write("all.csv", as_csv([("en", "fr"), *NUMBERED]))
    write("valid.tsv", tsv(NUMBERED[2:6]))
    write("test.jsonl", jsonl({"fr": fr, "en": en} for en, fr in NUMBERED[:3]))
    expected = NUMBERED[6:], NUMBERED[3:6], NUMBERED[:3]
    corpus = load_corpus("all.csv", valid="valid.tsv", test="test.jsonl")
    assert splits(corpus) == expected
    assert "dropped 6 (its source is also in a held-out file): lines 2-7" in corpus.report
    turned = load_corpus("all.csv", source="fr", valid="valid.tsv", test="test.jsonl")
    assert splits(turned) == tuple([pair[::-1] for pair in split] for split in expected)
    assert list(map(len, splits(load_corpus("all.csv", test="test.jsonl")))) == [187, 10, 3]


def test_an_archive_brings_its_own_splits():
    members = sides(NUMBERED[9:]) | sides(NUMBERED[4:9], "dev") | sides(NUMBERED[:4], "test")
    packed = {f"{name}.gz": gzip.compress(content.encode()) for name, content in members.items()}
    corpus = load_corpus(write_zip("all.zip", packed))
    assert splits(corpus) == (NUMBERED[9:], NUMBERED[4:9], NUMBERED[:4])
    write_zip("all.zip", members | sides(PAIRS, "test_2"))
    assert "choose with --test" in refusal("all.zip")
    assert load_corpus("all.zip", test="all.zip/test_2").test == PAIRS
