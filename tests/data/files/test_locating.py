"""Which files a path means."""

from own_files import PAIRS, REVERSED, as_csv, read, refusal, sides, tsv, write, write_zip

from attnbook.data import load_corpus


def test_aligned_files_are_found_from_a_stem_a_side_a_folder_or_a_zip(tmp_path):
    for name, content in sides(PAIRS).items():
        write(name, content)
    for data in ("train", "train.en", tmp_path, ("train.en", "train.fr")):
        assert read(data) == (PAIRS, {})
        assert read(data, source="fr")[0] == read(data, target="train.en")[0] == REVERSED
    assert read("train.fr")[0] == REVERSED
    english, french = sides(PAIRS).values()
    for one, other in [
        ("b.en-fr.en", "b.en-fr.fr"),
        ("a.txt", "b.txt"),
        ("x_src.txt", "x_tgt.txt"),
    ]:
        write_zip("both.zip", {other: french, one: english, "README": "Hi", "b.en-fr.ids": "1"})
        assert read("both.zip")[0] == read([f"both.zip/{one}", f"both.zip/{other}"])[0] == PAIRS
    assert "not read: README, b.en-fr.ids" in load_corpus("both.zip").report


def test_two_tables_are_not_taken_for_aligned_files():
    assert "is a table" in refusal([write("a.txt", tsv(PAIRS)), write("b.txt", tsv(PAIRS))])
    write_zip("two.zip", {"a.csv": as_csv(PAIRS), "b.csv": as_csv(REVERSED)})
    assert "holds a.csv, b.csv; give the path of one" in refusal("two.zip")
    assert read("two.zip/b.csv")[0] == REVERSED
    assert "spreadsheet" in refusal(write_zip("a.xlsx", {"[Content_Types].xml": ""}))
