"""JSON Lines and JSON arrays."""

import gzip
import json

import pytest
from own_files import (
    NUMBERED,
    PAIRS,
    SAVINGS,
    as_lines,
    jsonl,
    read,
    refusal,
    write,
)

from attnbook.data.files import unpacking


def test_bad_json_lines_cost_only_themselves_and_do_not_turn_the_direction():
    odd = [
        '{"en": null, "fr": "Rien."}',
        '{"en": "Cut',
        "[" * 50_000,
        '{"en": "\\ud800", "fr": "a"}',
    ]
    good = jsonl({"en": en, "fr": fr} for en, fr in PAIRS)
    dropped = {"no source": [1], "not a JSON object": [2, 3], "undecodable text": [4]}
    assert read(write("pairs.jsonl", as_lines(odd) + good)) == (PAIRS, dropped)


RECORDS = {
    "objects": [{"id": n, "en": en, "fr": fr} for n, (en, fr) in enumerate(PAIRS)],
    "translation": [{"translation": {"en": en, "fr": fr}} for en, fr in PAIRS],
    "lists": PAIRS,
}


@pytest.mark.parametrize("records", RECORDS)
@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"indent": "\t"}, {"separators": ",:"}])
def test_an_array_is_read_however_it_is_laid_out_and_saved(records, style):
    content = json.dumps(RECORDS[records], ensure_ascii=False, **style) + "\n"
    for name, save in SAVINGS.items():
        assert read(write("pairs", save(content))) == (PAIRS, {}), name


def test_an_array_on_one_line_may_pass_the_limit_on_a_line_but_a_record_may_not():
    assert read(write("pairs", json.dumps(NUMBERED * 20)))[0] == NUMBERED * 20
    content = json.dumps([*PAIRS, ("a", "b" * 100_000)])
    assert "record 9: over the limit of 100,000 characters" in refusal(write("pairs", content))


def test_odd_records_of_an_array_are_reported_by_number():
    content = json.dumps([*RECORDS["objects"], 7, {"en": "Alone."}, {}])
    dropped = {"not a JSON object": [9], "no target": [10], "no source": [11]}
    assert read(write("pairs", content)) == (PAIRS, dropped)


def test_a_damaged_array_is_read_only_if_each_record_has_a_line():
    assert "JSON array" in refusal(write("pairs", json.dumps(RECORDS["objects"], indent=1)[:-30]))
    lines = ["[", *(f"{json.dumps(record)}," for record in RECORDS["objects"]), '{"en": "Cut']
    assert read(write("pairs", as_lines(lines))) == (PAIRS, {"not a JSON object": [1, 10]})


def test_what_spoils_an_array_is_named():
    content = json.dumps(RECORDS["objects"], indent=1)
    assert "nothing above" in refusal(write("pairs", f"// My phrases\n{content}"))
    assert read("pairs", skip_lines=1)[0] == PAIRS
    assert "line 5" in refusal(write("pairs", content.replace('home.",', 'home."')))


def test_an_array_is_not_built_if_it_is_too_big(monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_LINES", 9000)
    bomb = gzip.compress(b'[["a", "b"]' + b",[]" * 200_000)[:-20]
    assert "limit of 9,000 records" in refusal(write("bomb.gz", bomb))
    monkeypatch.setattr("attnbook.data.files.formats.records.MAX_WHOLE_BYTES", 1000)
    assert "at most 1,000 bytes" in refusal(write("pairs", json.dumps(NUMBERED, indent=1)))
