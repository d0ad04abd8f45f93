"""TMX is read. Other markup is refused by name."""

import gzip
from xml.etree import ElementTree

import pytest
from own_files import (
    NUMBERED,
    PAIRS,
    REVERSED,
    SAVINGS,
    as_csv,
    as_lines,
    read,
    refusal,
    sides,
    tsv,
    write,
)

from attnbook.data.files import unpacking


def tmx(units, source="en"):
    root = ElementTree.Element("tmx", version="1.4")
    ElementTree.SubElement(root, "header", srclang=source)
    body = ElementTree.SubElement(root, "body")
    for texts in units:
        unit = ElementTree.SubElement(body, "tu")
        for language, text in texts.items():
            variant = ElementTree.SubElement(unit, "tuv", {"xml:lang": language})
            ElementTree.SubElement(variant, "note").text = "Checked."
            ElementTree.SubElement(variant, "seg").text = text
    return ElementTree.tostring(root, "unicode")


MEMORY = tmx({"en": en, "fr": fr} for en, fr in PAIRS)
PROLOGUE = '<?xml version="1.0"?>\n<!-- ours -->\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n'


@pytest.mark.parametrize("above", ["", PROLOGUE])
@pytest.mark.parametrize("between", ["><", ">\n\t<"])
def test_a_memory_saved_in_any_way_gives_its_pairs(above, between):
    for name, save in SAVINGS.items():
        content = above + MEMORY.replace("><", between)
        assert read(write("memory", save(content))) == (PAIRS, {}), name


def test_the_header_names_the_source_and_flags_choose_among_languages():
    write("a.tmx", tmx(({"FR-CA": fr, "EN-US": en} for en, fr in NUMBERED * 9), source="en-US"))
    assert read("a.tmx")[0] == NUMBERED * 9
    write("b.tmx", tmx([*({"en": en, "de": "Ja.", "fr": fr} for en, fr in PAIRS), {"fr": "Seul."}]))
    assert "--source and --target" in refusal("b.tmx")
    assert read("b.tmx", source="French", target="en") == (REVERSED, {"no target": [9]})


def test_the_originals_formatting_is_left_out():
    marked = (
        '<bpt i="1">&lt;b&gt;</bpt>I<ept i="1">&lt;/b&gt;</ept> <hi>am</hi>'
        "<ph>&lt;br/&gt;</ph>\n    home."
    )
    content = MEMORY.replace("I am home.", marked).replace("<tmx ", '<tmx xmlns="urn:tmx" ')
    assert read(write("a.tmx", content)) == (PAIRS, {})


LAUGHS = '<!DOCTYPE tmx [<!ENTITY a "ha ha"><!ENTITY b "&a;&a;&a;">]>'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MEMORY[:-30], "damaged"),
        (LAUGHS + MEMORY.replace("home", "&b;"), "entities"),
        (tmx([{"en": "Alone."}]), "no units in two languages"),
        (MEMORY.replace("home", "a" * 100_000), "unit 1: over the limit of 100,000 characters"),
        ("<tmx><body>" + "<a>" * 100_000, "unit 1: over the limit of 100,000 characters"),
    ],
    ids=["cut", "entities", "one language", "long", "endless"],
)
def test_a_bad_memory_is_refused(content, message):
    assert message in refusal(write("a.tmx", content))


def test_the_limits_on_a_whole_file_hold(monkeypatch):
    write("a.tmx.gz", gzip.compress(tmx({"en": en, "fr": fr} for en, fr in NUMBERED).encode()))
    monkeypatch.setattr(unpacking, "MAX_LINES", 100)
    assert "limit of 100 units" in refusal("a.tmx.gz")
    monkeypatch.setattr(unpacking, "MAX_LINES", 1000)
    monkeypatch.setattr(unpacking, "MAX_BYTES", 10_000)
    assert "limit of 10,000 bytes" in refusal("a.tmx.gz")


@pytest.mark.parametrize(
    ("kind", "above", "line", "below"),
    [
        ("SGM", '<srcset setid="a">\n<doc docid="1">\n<p>\n', '<seg id="1">{}</seg>\n', "</p>"),
        ("SGM", "", "<seg id=1>{}</seg>\n", ""),
        ("SGM", "My news\n", "<seg id=1>{}</seg>\n", ""),
        ("XLIFF", '<?xml version="1.0"?>\n<xliff\n version="2">', "\t<source>{}</source>\n", ""),
        ("HTML", "<!doctype html>\n", "{}<br>\n", ""),
        ("HTML", "<table>", "<tr><td>{}</td></tr>", "</table>"),
        ("XML", "<corpus>\n", "{}\n", "</corpus>"),
        ("XML", "<corpus>", "<pair>{0}, and {0}</pair>" * 20, "</corpus>"),
        ("XML", "<url>talks/1</url>\n", "{}\n", ""),
        ("XML", "<!-- ours -->\n<a>", "<b>{}</b>\n", "</a>"),
    ],
    ids=range(10),
)
def test_other_markup_is_refused_by_name_alone_or_aligned(kind, above, line, below):
    for side, name in enumerate(["a.txt", "b.txt"]):
        write(name, above + "".join(line.format(pair[side]) for pair in NUMBERED) + below)
    plain = write("plain.txt", as_lines(en for en, _ in NUMBERED))
    for data in ("a.txt", ["a.txt", "b.txt"], [plain, "b.txt"]):
        assert f"is {kind} markup" in refusal(data)
    assert f"is {kind} markup" in refusal("a.txt", delimiter=" ")


@pytest.mark.parametrize("sentence", ["<b>{}</b>", "<2fr> {}", "<en> {}", "<s> {} </s>", "<3 {}"])
def test_sentences_with_tags_in_them_are_text(sentence):
    pairs = [(sentence.format(en), sentence.format(fr)) for en, fr in NUMBERED]
    assert read([write(*side) for side in sides(pairs).items()])[0] == pairs
    assert read(write("pairs", tsv(pairs)))[0] == pairs


@pytest.mark.parametrize("form", [tsv, as_csv])
def test_a_table_of_html_cells_is_a_table(form):
    pairs = [(f"<h1>{en}</h1>", f"<h1>{fr}</h1>") for en, fr in NUMBERED]
    assert read(write("pairs", form(pairs)))[0] == pairs
