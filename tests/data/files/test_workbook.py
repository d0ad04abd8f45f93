"""Excel workbooks."""

import re
import zipfile

import openpyxl
import pytest
from own_files import NUMBERED, PAIRS, read, refusal, tsv, write, write_zip

from attnbook.data import load_corpus
from attnbook.data.files import unpacking


def workbook(name, hidden=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def edited(name, old, new):
    """The workbook with some of its XML replaced."""
    with zipfile.ZipFile(name) as archive:
        parts = {part: archive.read(part).decode() for part in archive.namelist()}
    assert any(re.search(old, xml) for xml in parts.values())
    return write_zip(name, {part: re.sub(old, new, xml) for part, xml in parts.items()})


@pytest.mark.parametrize("margin", [(), (None, None)])
@pytest.mark.parametrize("above", [[], [("en", "fr")], [("Phrases",), (), ("English", "French")]])
def test_the_pairs_are_found_anywhere_on_a_sheet(above, margin):
    rows = [(*margin, *row) for row in [*above, *PAIRS]]
    assert read(workbook("my.xlsx", Pairs=rows))[0] == PAIRS
    assert read("my.xlsx", skip_lines=len(above) + 1)[0] == PAIRS[1:]


def test_cells_are_read_as_their_values_and_rows_keep_their_numbers():
    odd = [(9, "Twelve", 12), (), (10, "Lost.", "#N/A"), (11, "Alone."), (12, "A_x000D_\nb.", "C.")]
    rows = [("id", "en", "fr"), *((n, *pair) for n, pair in enumerate(PAIRS)), *odd]
    assert read(workbook("my.xlsx", Pairs=rows)) == (
        [*PAIRS, ("Twelve", "12"), ("A b.", "C.")],
        {"header": [1], "a spreadsheet's error value": [12], "no target": [13]},
    )


def test_a_formula_gives_its_result_and_a_wrong_stated_size_hides_no_row():
    workbook("my.xlsx", Pairs=[*PAIRS, ("Two", "=1+1")])
    edited(edited("my.xlsx", 'ref="A1:B9"', 'ref="A1"'), "</f>.*?</c>", "</f><v>2</v></c>")
    assert read("my.xlsx") == ([*PAIRS, ("Two", "2")], {})


def test_one_of_several_sheets_is_chosen_by_its_path():
    workbook("one.xlsx", ["Old"], Notes=[("Read me.",)], Old=NUMBERED, Pairs=PAIRS)
    assert read("one.xlsx")[0] == PAIRS
    workbook("two.xlsx", Learn=NUMBERED, Check=PAIRS)
    assert "two.xlsx/Learn" in refusal("two.xlsx")
    assert "Learn, Check" in refusal("two.xlsx/Absent")
    assert load_corpus("two.xlsx/Learn", test="two.xlsx/Check").test == PAIRS


def test_a_workbook_is_found_in_a_zip_or_a_folder_unless_text_lies_beside_it(tmp_path):
    content = (tmp_path / workbook("my.xlsx", Pairs=PAIRS)).read_bytes()
    assert read(tmp_path)[0] == PAIRS
    write("my.tsv", tsv(NUMBERED))
    assert read(tmp_path)[0] == NUMBERED
    write_zip("all.zip", {"my.xlsx": content, "README": "Hello"})
    for data in ("all.zip", "all.zip/my.xlsx/Pairs", write("no suffix", content)):
        assert read(data)[0] == PAIRS
    assert "is a table" in refusal(["my.xlsx", "my.xlsx"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</sheetData>", "", "as an Excel workbook"),
        ("<worksheet ", '<!DOCTYPE a [<!ENTITY a "ha">]><worksheet ', "Entities"),
        ('<row r="8"', '<row r="999999999"', "limit of 900 rows"),
        ("I am home", "a" * 100_000, "row 1: over the limit of 100,000 characters"),
        ("I am home", " " * 300_000, "limit of 300,000 bytes"),
    ],
    ids=["damaged", "entities", "rows", "long", "bomb"],
)
def test_a_bad_workbook_is_refused(monkeypatch, old, new, message):
    monkeypatch.setattr(unpacking, "MAX_LINES", 900)
    monkeypatch.setattr(unpacking, "MAX_WHOLE_BYTES", 300_000)
    assert message in refusal(edited(workbook("my.xlsx", Pairs=PAIRS), old, new))
