"""A user's files, saved in many ways, must give the pairs that were written into them."""

import gzip
import json

import pytest
from own_files import (
    NUMBERED,
    PAIRS,
    REVERSED,
    SAVINGS,
    TABLES,
    as_csv,
    as_lines,
    jsonl,
    read,
    refusal,
    tsv,
    write,
    write_zip,
)

from attnbook.data import load_corpus

FORMS = {
    **{name: form(PAIRS) for name, form in TABLES.items()},
    **{f"{name}, header": form([("English", "French"), *PAIRS]) for name, form in TABLES.items()},
    "credits": tsv((*pair, f"CC-BY 2.0 (France) #{n}") for n, pair in enumerate(PAIRS)),
    "json": jsonl({"id": f"s{n}", "en": en, "fr": fr} for n, (en, fr) in enumerate(PAIRS)),
    "translation": jsonl({"id": "x", "translation": {"en": en, "fr": fr}} for en, fr in PAIRS),
    "lists": jsonl(PAIRS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_saved_in_every_way_gives_the_clean_pairs(form):
    for name, save in SAVINGS.items():
        assert read(write("pairs", save(FORMS[form])))[0] == PAIRS, name
    members = {"a/pairs.txt": FORMS[form], "a/_about.txt": "Hello", "__MACOSX/a/._p": b"\0"}
    assert read(write_zip("pairs.zip", members))[0] == PAIRS
    assert read("pairs", source="2", target="1")[0] == REVERSED or form == "json"


def test_every_line_is_a_pair_or_is_reported(caplog):
    caplog.set_level("WARNING", "attnbook")
    odd = ["Alone.", "\tSeul.", "Alone.\t", "", "A\tB\tC", "An owl.\t@@", "en\tfr", "\ufeff👍\t👍"]
    name = write("pairs.tsv", "en\tfr\n" + as_lines(odd) + tsv(NUMBERED))
    assert read(name) == (
        [("👍", "👍"), *NUMBERED],
        {
            "header": [1, 8],
            "too few columns": [2],
            "no source": [3],
            "no target": [4],
            "blank": [5],
            "more than 2 columns": [6],
            "no word on one side": [7],
        },
    )
    assert "dropped 2 (header): lines 1, 8\n" in load_corpus(name).report
    assert "dropped 1 (no target): line 4" in caplog.text and "header" not in caplog.text


def test_control_characters_become_spaces_and_break_no_line():
    content = "A\u2028cow.\0\t\x1b[32mUne\x85vache.\x1b[0m\n" + tsv(PAIRS)
    assert read(write("pairs", content)) == ([("A cow.", "Une vache."), *PAIRS], {})


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (tsv([("Ours", "Theirs"), *NUMBERED]), "line 1: read as a pair; give --header"),
        (tsv((str(n), en) for n, (en, _) in enumerate(PAIRS)), "column 1 does not look like"),
        (tsv(PAIRS).encode("cp1252"), "line 1: not UTF-8, so read as Windows-1252"),
    ],
)
def test_a_guess_is_said_aloud(caplog, content, warning):
    assert warning in load_corpus(write("pairs", content)).report
    assert warning in caplog.text


RUSSIAN = [("I am home.", "Я дома."), ("The cat sleeps.", "Кошка спит."), ("Go.", "Идите.")]


CHINESE = [("I am home.", "我在家。"), ("The cat sleeps.", "猫在睡觉。"), ("Go.", "走吧。")]


THREE = tsv([("en", "de", "fr"), *((en, "Ja.", fr) for en, fr in PAIRS)])


@pytest.mark.parametrize(
    ("content", "cause", "settled_by", "expected"),
    [
        (tsv(RUSSIAN).encode("cp1251"), "line 1: not UTF-8", {"encoding": "cp1251"}, RUSSIAN),
        (tsv(CHINESE).encode("gb18030"), "line 1: not UTF-8", {"encoding": "gb18030"}, CHINESE),
        (tsv(PAIRS).encode() + b"Tea\tTh\xe9", "line 9: not UTF-8", {"encoding": "utf-8"}, PAIRS),
        ("a,b;c\nd,e;f\n", "at “,” or at “;”", {"delimiter": ";"}, [("a,b", "c"), ("d,e", "f")]),
        ("a = b\nc = d\n", "no columns", {"delimiter": "="}, [("a", "b"), ("c", "d")]),
        (tsv([("English", "Wolof"), *PAIRS]), "may be a header", {"header": True}, PAIRS),
        ("Back\tDos\n", "may be a header", {"header": False}, [("Back", "Dos")]),
        (THREE, "1 (en), 2 (de), 3 (fr)", {"source": "french", "target": "EN"}, REVERSED),
    ],
)
def test_doubt_is_refused_with_the_flag_that_settles_it(content, cause, settled_by, expected):
    message = refusal(write("pairs", content))
    assert cause in message
    assert all(f"--{flag}" in message for flag in settled_by)
    assert read("pairs", **settled_by)[0] == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (tsv(PAIRS), {"source": "fr"}, "no header to say which column is fr; give numbers"),
        (THREE, {"source": "en", "target": "es"}, "no column named es"),
        (tsv(PAIRS), {"source": 3}, "--source 3: the columns of pairs are 1, 2"),
        (tsv(PAIRS), {"source": 1, "target": 1}, "both column 1"),
        (tsv(PAIRS), {"encoding": "hex"}, "--encoding must be"),
        (tsv(PAIRS), {"encoding": "utf-32"}, "check --encoding"),
        (tsv(PAIRS), {"delimiter": ""}, "--delimiter must be"),
        (tsv(PAIRS), {"delimiter": "@"}, "8 line(s): too few columns"),
        (tsv(PAIRS), {"skip_lines": -1}, "--skip-lines must"),
        (tsv(PAIRS), {"valid": "absent"}, "cannot find absent"),
        (tsv(PAIRS), {"test": "pairs"}, "every source of pairs is also in a held-out file"),
        (as_lines(en for en, _ in PAIRS), {}, "one of two aligned files"),
        ("\n \n", {}, "has no text"),
        ("en,fr\n", {}, "has no pairs"),
        ("# only a comment\n", {}, "has no columns"),
        (json.dumps({"x": {"en": "a", "fr": "b"}}, indent=2), {}, "not JSON Lines"),
        (bytes(600), {}, "is not text"),
        (gzip.compress(tsv(NUMBERED).encode())[:-40], {}, "damaged or only partly copied"),
        (b"PK\x03\x04 cut short", {}, "damaged or only partly copied"),
    ],
)
def test_mistakes_are_named(content, options, message):
    assert message in refusal(write("pairs", content), **options)


def test_file_flags_do_not_apply_to_a_built_in_corpus():
    assert "--test is for your own files" in refusal("pocket", test=write("mine", tsv(PAIRS)))


ERRORS = "#N/A #VALUE! #REF! #DIV/0! #NAME? #SPILL! #NV #WERT! #¿NOMBRE? #N/D #Н/Д #ЗНАЧ! Err:502"


@pytest.mark.parametrize("form", [tsv, as_csv, jsonl])
def test_a_spreadsheets_error_values_are_dropped_with_a_warning(caplog, form):
    failed = [pair for error in ERRORS.split() for pair in (("Yes.", error), (error, "Oui."))]
    alike = [("#1!", "#1 !"), ("#love", "#amour"), ("N/A", "S/O"), ("I got #N/A.", "J'ai #N/A.")]
    lines = list(range(13, 13 + len(failed)))
    name = write("pairs", form([*PAIRS, *alike, *failed]))
    assert read(name) == ([*PAIRS, *alike], {"a spreadsheet's error value": lines})
    load_corpus(name)
    assert f"lines 13-{lines[-1]}" in caplog.text


@pytest.mark.parametrize("form", [tsv, as_csv, jsonl])
def test_cleaning_keeps_what_a_vocabulary_keeps(form):
    texts = [
        "می\u200cخرم",
        "ខ្ញុំ\u200bទៅ",
        "10² 1½ 3.º ﬁn…",
        "a\u202f!\xa0b",
        "好，ＯＫ",
        "👩\u200d🔬",
    ]
    pairs = [(f"Say {n}.", text) for n, text in enumerate(texts)]
    assert read(write("pairs", form(pairs))) == (pairs, {})
