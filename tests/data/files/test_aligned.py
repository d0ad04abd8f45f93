"""Two files whose lines translate each other."""

import re

import pytest
from own_files import NUMBERED, PAIRS, SAVINGS, read, refusal, sides, write

from attnbook.data import load_corpus


@pytest.mark.parametrize("saving", SAVINGS)
def test_either_aligned_file_may_be_saved_in_any_way(saving):
    english, french = sides(PAIRS).values()
    assert read([write("a.txt", english), write("b.txt", SAVINGS[saving](french))])[0] == PAIRS


def test_aligned_files_of_different_lengths_are_refused_with_both_counts():
    both = [write("a.en", "A.\nB.\nC.\n"), write("a.fr", "A.\nB.\n")]
    assert "a.en has 3 lines and a.fr has 2 lines" in refusal(both)


def test_a_blank_line_on_one_side_never_shifts_the_other_in_silence():
    both = [write("a.en", "en\nA\n\nC\nD\n"), write("a.fr", "fr\na\nb\nc\nd\n\n")]
    assert read(both)[0] == [("A", "a"), ("C", "c"), ("D", "d")]
    assert read(both)[1] == {"header": [1], "no source": [3], "blank": [6]}
    write("a.fr", "fr\na\nb\n\nd\n")
    assert re.search("line 3 is blank in only one.*--blank-lines", refusal(both))
    assert read(both, blank_lines="keep")[0] == [("A", "a"), ("D", "d")]
    assert read(both, blank_lines="skip")[0] == [("A", "a"), ("C", "b"), ("D", "d")]


def test_a_title_in_both_aligned_files_is_doubted():
    both = [write(*side) for side in sides([("My phrases", "Mes phrases"), *NUMBERED]).items()]
    assert "line 1: read as a pair; give --header" in load_corpus(both).report
    assert read(both, header=True)[0] == read(both, skip_lines=1)[0] == NUMBERED


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n"])
def test_a_lone_cr_on_each_side_shifts_nothing(ending):
    marked = [list(pair) for pair in NUMBERED]
    marked[3][0], marked[40][1] = marked[3][0].replace(" ", "\r"), marked[40][1].replace(" ", "\r")
    both = [write(name, text.replace("\n", ending)) for name, text in sides(marked).items()]
    assert read(both) == (NUMBERED, {})
