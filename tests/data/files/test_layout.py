"""Titles, headers, and the choice of two columns."""

import itertools

import pytest
from own_files import (
    NUMBERED,
    PAIRS,
    REVERSED,
    TABLES,
    as_csv,
    as_lines,
    read,
    refusal,
    sides,
    tsv,
    write,
)

from attnbook.data import load_corpus


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("header", [[], [("en", "fr")]])
@pytest.mark.parametrize(
    "titles",
    [[("My phrases",)], [("My phrases", ""), ("", "")], [("Phrases, week 3",), ("Autumn",), ()]],
)
def test_title_rows_are_dropped_and_reported(form, header, titles):
    pairs, dropped = read(write("pairs", TABLES[form]([*titles, *header, *PAIRS])))
    assert pairs == PAIRS
    assert sorted(itertools.chain(*dropped.values())) == [*range(1, len(titles + header) + 1)]


@pytest.mark.parametrize("above", ["Phrases, week 3\n", "# Exported: May 3, 2024\n", "sep=,\n"])
def test_a_title_may_hold_the_delimiter(above):
    assert read(write("pairs.csv", above + as_csv(PAIRS))) == (PAIRS, {"title or comment": [1]})


@pytest.mark.parametrize(
    ("above", "row"),
    [
        ("", "{n}\t{en}\t{n}\t{fr}"),
        ("", "eng\t{en}\tfra\t{fr}"),
        ("", "{en}\t{fr}\ta note on {en}"),
        ("", "{en} ||| {fr}"),
        ("id\ten\tfr\n", "x{en}\t{en}\t{fr}"),
        ("en\tfr\n", "{n}\t{en}\t{fr}"),
        ("Nr\tA\tB\n", "{n}\t{en}\t{fr}"),
        ("\tEnglish words/sentences\tFrench (Canada)\n", "{n}\t{en}\t{fr}"),
        ("target_text\tsource_text\n", "{fr}\t{en}"),
        ("Deck:\tFrench\neng_Latn\tfra_Latn\n", "{en}\t{fr}"),
        ("#separator:tab\n#html:false\n#guid column:1\n", "g {en}\t{en}\t{fr}"),
    ],
)
def test_the_two_sides_are_found_among_other_columns(above, row):
    rows = (row.format(n=n, en=en, fr=fr) for n, (en, fr) in enumerate(PAIRS))
    assert read(write("pairs", above + as_lines(rows)))[0] == PAIRS


@pytest.mark.parametrize("first", [("Hi", "Salut"), ("No", "Non"), ("English.", "Anglais.")])
def test_a_short_first_pair_is_not_a_header(first):
    assert read(write("pairs", tsv([first, *PAIRS])))[0] == [first, *PAIRS]


def test_columns_are_chosen_by_name_or_number_and_name_the_languages():
    write("named", tsv([("Ours", "Theirs"), *PAIRS]))
    assert (
        read("named", source="theirs")[0] == read("named", header=True, target="1")[0] == REVERSED
    )
    assert read("named", skip_lines=1) == (PAIRS, {"--skip-lines": [1]})
    corpus = load_corpus(write("languages", tsv([("English", "fra"), *PAIRS])), source=2)
    assert (corpus.source_language, corpus.target_language) == ("fr", "en")


@pytest.mark.parametrize("form", [tsv, as_csv])
@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        (("en", "fr"), ("fr", "en"), {}),
        (("en", "fr"), ("\ufeffFrench", "ENGLISH"), {}),
        (("source", "target"), ("tgt", "src"), {}),
        (("Ours", "Theirs"), ("Theirs", "Ours"), {"header": True}),
    ],
)
def test_a_later_header_rules_the_rows_under_it(caplog, form, first, second, options):
    name = write("joined", form([first, *NUMBERED[:9], second, *REVERSED, first, *NUMBERED[9:]]))
    expected = [*NUMBERED[:9], *PAIRS, *NUMBERED[9:]]
    assert read(name, **options) == (expected, {"header": [1, 11, 20]})
    load_corpus(name, **options)
    assert "line 11" in caplog.text


def test_a_later_header_may_have_other_columns_or_head_aligned_files():
    later = [("id", "fr", "en"), *((str(n), *pair) for n, pair in enumerate(REVERSED))]
    expected = [*NUMBERED[:20], *PAIRS], {"header": [1, 22]}
    assert read(write("joined", tsv([("en", "fr"), *NUMBERED[:20], *later]))) == expected
    rows = [("en", "fr"), *NUMBERED[:20], ("fr", "en"), *REVERSED]
    assert read([write(*side) for side in sides(rows).items()]) == expected


def test_a_later_header_that_cannot_be_followed_is_named_with_its_line(caplog):
    assert "line 10" in refusal(write("a", tsv([("en", "fr"), *PAIRS, ("en", "de"), *NUMBERED])))
    load_corpus(write("b", tsv([*PAIRS, ("fr", "en"), *NUMBERED])))
    assert "line 9" in caplog.text


def test_words_that_spell_languages_are_pairs_in_a_word_list(caplog):
    words = [("cat", "Katze"), ("dog", "Hund"), ("it", "es"), ("English", "Englisch")]
    assert read(write("words", tsv([("en", "de"), *words]))) == (words, {"header": [1]})
    caplog.set_level("WARNING", "attnbook")
    load_corpus("words")
    assert not caplog.records
