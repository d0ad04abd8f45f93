"""TSV and CSV: quotes, delimiters and line ends."""

import random
import re

import pytest
from own_files import NUMBERED, PAIRS, TABLES, as_csv, as_lines, jsonl, read, tsv, write


@pytest.mark.parametrize("form", [form for form in TABLES if form != "tabs"])
def test_whatever_the_csv_module_writes_is_read_back(form):
    draw = random.Random(0)
    bits = ["cat", "été", ", ", ",", ";", '"', '""', " ", "\n", "\t", "|", "'"]

    def sentence():
        return "a" + "".join(draw.choices(bits, k=draw.randint(1, 5))) + draw.choice('z"')

    rows = [(sentence(), sentence()) for _ in range(500)]
    # A line break with a whole row on each side of it is taken for two stray quotes.
    rows = [
        row for row in rows if "\n" not in row[0] + row[1] or not re.search("[,;\t]", "".join(row))
    ]
    rows = [*NUMBERED, *NUMBERED, *rows]
    expected = [tuple(re.sub("[\n\t]+", " ", cell) for cell in row) for row in rows]
    assert read(write("pairs", TABLES[form](rows))) == (expected, {})


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize(
    "strays",
    [
        [('"Come in.', "Entrez."), ("Sit down.", "Assieds-toi.")],
        [('"Come in.', "Entrez."), ("Go.", "Va."), ('Sit down."', "Assieds-toi.")],
        [("Come in.", '"Entrez.'), ("Sit down.", 'Assieds-toi."')],
        [('"Come in.', 'Entrez."')],
        [('A 5" nail.', 'Un clou de 5".')],
        [("Yes, sir.", "Oui, monsieur."), ("Yes; no.", "Oui ; non.")],
    ],
)
def test_a_stray_quote_or_comma_stays_text_and_swallows_nothing(delimiter, strays):
    for pairs in ([*NUMBERED[:3], *strays, *NUMBERED[3:6]], [*strays, *NUMBERED[:6]]):
        assert read(write("pairs", as_lines(map(delimiter.join, pairs)))) == (pairs, {})


def test_a_quoted_cell_may_run_over_lines_and_later_numbers_stay_right():
    content = as_csv([("Well, one\n\ntwo.", "Bon, un\ndeux."), ("Alone.", ""), *PAIRS])
    expected = [("Well, one two.", "Bon, un deux."), *PAIRS]
    assert read(write("pairs.csv", content)) == (expected, {"no target": [5]})


def test_only_some_rows_need_have_a_third_column():
    rows = [(*pair, "verbs") if n % 3 == 0 else pair for n, pair in enumerate(PAIRS)]
    assert read(write("pairs", tsv(rows))) == (PAIRS, {})


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_lone_cr_inside_a_sentence_ends_no_line(form, ending):
    rows = [*PAIRS, ("The cook\rsells.", "Il vend."), ("Our friend.", "Notre\rami."), *NUMBERED[:9]]
    expected = [tuple(cell.replace("\r", " ") for cell in row) for row in rows]
    assert read(write("pairs", TABLES[form](rows).replace("\n", ending))) == (expected, {})


@pytest.mark.parametrize("form", [tsv, as_csv, jsonl])
def test_whole_rows_that_end_in_cr_among_others_are_still_rows(form):
    content = form(NUMBERED[:3]).replace("\n", "\r") + form(NUMBERED[3:9])
    assert read(write("pairs", content)) == (NUMBERED[:9], {})
