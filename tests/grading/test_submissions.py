"""Whose a file is and which lab it is, in the layouts that instructors download."""

import json
import os
import unicodedata

import pytest
from handed_in import as_bytes, code, filled_in, write_folder, write_zip

from attnbook import AttnbookError
from attnbook.course.exercises import LABS
from attnbook.grading import files
from attnbook.grading.sheet import as_cell
from attnbook.grading.submissions import read_submissions

LAB = "06-positions"
NOTEBOOK = as_bytes(filled_in(LAB))
either_container = pytest.mark.parametrize("write", [write_folder, write_zip])


def only_file(tmp_path, content, name="student-01.ipynb"):
    ((submission,),) = read_submissions(write_folder(tmp_path, {name: content})).values()
    return submission


@either_container
@pytest.mark.parametrize(
    ("paths", "owners"),
    [
        ("a.ipynb, b.IPYNB, c.ipynb.txt, d", [("a", ""), ("b", ""), ("c", ""), ("d", "")]),
        ("a/lab.ipynb, b/work/lab.ipynb", [("a", ""), ("b", "")]),
        ("week/class/a/lab.ipynb, week/class/b.ipynb", [("a", ""), ("b", "")]),
        ("a/lab.ipynb", [("a", "")]),
        ("a/01-seq2seq.ipynb, a/06-positions.ipynb", [("a", "")] * 2),
        ("x/06-positions-a.ipynb, x/06-positions-b.ipynb", [(f"{LAB}-a", ""), (f"{LAB}-b", "")]),
        ("a/lab_12_3_x.ipynb, b/lab_12_3_x.ipynb", [("a", ""), ("b", "")]),
        ("lab_6_1001_a.ipynb, lab_6_1002_b.ipynb", [("lab_6_1001_a", ""), ("lab_6_1002_b", "")]),
        (
            "Student A_71_assignsubmission_file_/lab.ipynb, "
            "Student A_72_assignsubmission_file/lab.ipynb, "
            "Student_B_73_assignsubmission_file_lab.ipynb",
            [("Student A", "71"), ("Student A", "72"), ("Student_B", "73")],
        ),
        (
            "x/A_7_assignsubmission_file_/1.ipynb, x/A_7_assignsubmission_file_/2.ipynb",
            [("A", "7")] * 2,
        ),
        (
            "x/studenta_401_9001_lab.ipynb, x/studenta_401_9002_lab-1.ipynb, "
            "x/student01_LATE_402_9003_lab_12_3_.ipynb",
            [("student01", "402"), ("studenta", "401"), ("studenta", "401")],
        ),
        ("x/studenta_401_9001_lab.ipynb", [("studenta", "401")]),
        ("a_401_9001_2026_lab.ipynb, a_401_9002_lab.ipynb", [("a", "401")] * 2),
        (
            "group_12_401_9001_lab.ipynb, group_3_LATE_402_9002_lab.ipynb, "
            "team_a_403_9003_lab.ipynb, team_b_LATE_404_9004_06_lab.ipynb",
            [("group_12", "401"), ("group_3", "402"), ("team_a", "403"), ("team_b", "404")],
        ),
        (
            "anon_a3Kx9_9001_lab.ipynb, anon_a3Kx9_9002_b.ipynb, LATE_anon_7bQ2z_9003_lab.ipynb",
            [("anon", "7bQ2z"), ("anon", "a3Kx9"), ("anon", "a3Kx9")],
        ),
        ("lab_a_2026_01_x.ipynb", [("lab_a_2026_01_x", "")]),
        ("x.ipynb, x (1).ipynb, x(2).ipynb, y (1).ipynb", [("x", "")] * 3 + [("y", "")]),
        ("team (1).ipynb, team (2).ipynb", [("team (1)", ""), ("team (2)", "")]),
        (
            "a/lab.ipynb, a/.ipynb_checkpoints/lab-checkpoint.ipynb, __MACOSX/a/._lab.ipynb, "
            "._b.ipynb, a/.venv/x.ipynb",
            [("a", "")],
        ),
        (unicodedata.normalize("NFD", "élève-01.ipynb"), [("élève-01", "")]),
    ],
)
def test_each_notebook_goes_to_its_student(tmp_path, write, paths, owners):
    source = write(tmp_path / "class", dict.fromkeys(paths.split(", "), NOTEBOOK))
    found = [(who, file.lab) for who, own in read_submissions(source).items() for file in own]
    assert found == [(owner, LAB) for owner in owners]


@either_container
def test_a_students_own_zip_is_opened_and_nobody_goes_missing(tmp_path, write):
    inner = write_zip(tmp_path / "inner", {"work\\lab.ipynb": NOTEBOOK}).read_bytes()
    handed_in = {
        "a_11_1_work.zip": inner,
        "b_12_2_work.zip": inner[:-40],
        "c_13_3_report.pdf": b"%PDF",
        "d_14_text.html": b"<p>Sorry.</p>",
        "e/lab.py": b"print()",
        "grades.csv": b"student,total",
    }
    students = read_submissions(write(tmp_path / "class", handed_in))
    found = {who.name: file.lab or file.problem[:17] for who, (file,) in students.items()}
    assert found == {"a": LAB, "b": "is empty, damaged"} | dict.fromkeys("cde", "is not a notebook")


def test_the_only_student_with_notebooks_is_not_taken_for_the_class(tmp_path):
    write_folder(tmp_path, {"a/1.ipynb": NOTEBOOK, "a/2.ipynb": NOTEBOOK, "b/1.pdf": b"%PDF"})
    assert list(read_submissions(tmp_path)) == [("a", ""), ("b", "")]


def test_a_zip_from_macos_keeps_its_accents(tmp_path):
    path = write_zip(tmp_path / "class.zip", {"XXlXXve.ipynb": NOTEBOOK})
    path.write_bytes(path.read_bytes().replace(b"XXlXXve", "élève".encode()))
    assert list(read_submissions(path)) == [("élève", "")]


def test_a_damaged_entry_costs_only_itself(tmp_path):
    path = write_zip(tmp_path / "class.zip", {"a.ipynb": NOTEBOOK, "b.ipynb": NOTEBOOK})
    content = path.read_bytes()
    path.write_bytes(content[:100] + bytes(50) + content[150:])
    (a,), (b,) = read_submissions(path).values()
    assert a.problem.startswith("cannot be read") and b.lab == LAB


def test_size_is_limited_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_MEGABYTES", 1)
    path = write_zip(tmp_path / "class.zip", {"a.ipynb": NOTEBOOK + b" " * 2**20})
    ((file,),) = read_submissions(path).values()
    assert file.problem == "is larger than 1 MB"


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_links_are_followed_once(tmp_path):
    folder = write_folder(tmp_path / "class", {"a/lab.ipynb": NOTEBOOK})
    (folder / "a" / "up").symlink_to(folder)
    (folder / "b").symlink_to(write_folder(tmp_path / "elsewhere", {"lab.ipynb": NOTEBOOK}))
    (folder / "c.ipynb").symlink_to(tmp_path / "gone")
    assert [file.lab for (file,) in read_submissions(folder).values()] == [LAB, LAB, ""]


@pytest.mark.parametrize("lab", LABS)
def test_a_lab_is_known_with_no_name_metadata_comment_or_first_cells(tmp_path, lab):
    sources = ["".join(cell["source"]) for cell in filled_in(lab)["cells"]]
    cells = [code(text.partition("\n")[2]) for text in sources if text.startswith("# exercise:")]
    assert only_file(tmp_path, {"cells": cells}, "01-seq2seq.ipynb").lab == lab


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_notebook_that_windows_saved_reads_the_same(tmp_path, encoding):
    text = json.dumps(json.loads(NOTEBOOK), indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert only_file(tmp_path, text.encode(encoding)) == only_file(tmp_path, NOTEBOOK)


def test_a_damaged_cell_is_passed_over(tmp_path):
    notebook = filled_in(LAB) | {"metadata": None}
    notebook["cells"] += [None, {}, {"cell_type": "code"}, code([1])]
    assert only_file(tmp_path, notebook).cells[:-2] == only_file(tmp_path, NOTEBOOK).cells


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (NOTEBOOK[:-9], "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"cells": "\xe9"}', "not UTF-8"),
        (b"[]", "no cells"),
        ({"cells": [code("class Encoder: ...\nclass Decoder: ...")]}, "not one of the course's"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_graded_says_why(tmp_path, content, problem):
    assert problem in only_file(tmp_path, content).problem


def test_a_folder_with_no_notebook_is_refused(tmp_path):
    with pytest.raises(AttnbookError, match="no notebooks"):
        read_submissions(write_folder(tmp_path, {"a/report.pdf": b"%PDF"}))


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, text) for text in ("student-01", "1001", "学生 1", "a = b - c")),
        *((text, f"'{text}") for text in ("=1+1", "+1", "-1", "@A1", "007", "1-2", "2E5", "TRUE")),
        ("\t\r=1\n+1\x1b\ud800", "'=1 +1"),
        ("a;=1+1", "a;'=1+1"),
    ],
)
def test_a_spreadsheet_keeps_text_as_text(text, cell):
    assert as_cell(text) == cell
