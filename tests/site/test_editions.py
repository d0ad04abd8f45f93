"""What the site offers with and without a public address, and what students are given."""

import json
import re
import zipfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from build_student import without_links_to_solutions
from public import public_objects

from attnbook import AttnbookError

ROOT = Path(__file__).parents[2]


def read(page):
    return BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")


def buttons(page):
    """Each button's words, and the address or the file that it leads to."""
    links = {a.text: a["href"] for a in read(page).select(".lab-buttons a")}
    return {k: v if "://" in v else page.parent / unquote(v) for k, v in links.items()}


def theme_download(page):
    return page.parent / unquote(read(page).select_one("a.btn-download-source-button")["href"])


def words(page):
    return " ".join(read(page).select_one("article").text.split())


def package_of(notebook):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    first = next(cell for cell in cells if cell["cell_type"] == "code")
    return re.search(r'PACKAGE = "(.*)"', "".join(first["source"]))[1]


def files_with(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def dead_links(site):
    return [
        (page.name, link["href"])
        for page in site.rglob("*.html")
        for link in read(page).select("a[href]")
        if not (target := urlsplit(link["href"])).scheme
        and not (page.parent / unquote(target.path)).exists()
        and "_static" not in page.parts
    ]


def fill_in_the_lab(book):
    lab = book.root / "labs/01-tiny.ipynb"
    work = lab.read_text(encoding="utf-8").replace("raise NotImplementedError", "return my_work")
    lab.write_text(work, encoding="utf-8")
    return lab


def build(book, script):
    result = book.run(script)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.mark.slow
def test_a_chapter_runs_once_with_progress_and_no_warning(tiny_book):
    tiny_book.add_cell(
        "chapters/01-first.md", "print(6 * 7000, file=open('../log', 'a'))\n6 * 7000"
    )
    tiny_book.add_cell("chapters/02-second.md", "1 / 0")
    failed = tiny_book.run("build_book.py")
    assert failed.returncode == 1 and re.search(r"\[\d/2\] chapters/01-first.md", failed.stdout)
    assert re.search("02-second.md failed.*ZeroDivisionError", failed.stderr, re.DOTALL)

    page = tiny_book.root / "chapters/02-second.md"
    page.write_text(page.read_text(encoding="utf-8").replace("1 / 0", "1"), encoding="utf-8")
    mended = build(tiny_book, "build_book.py")
    assert "[1/1] chapters/02-second.md" in mended.stdout
    assert "WARNING" not in failed.stderr + mended.stderr
    assert (tiny_book.root / "log").read_text(encoding="utf-8") == "42000\n"
    assert "42000" in read(tiny_book.root / "_build/html/chapters/01-first.html").text


@pytest.mark.slow
def test_without_an_address_the_site_offers_downloads(tiny_book):
    lab = fill_in_the_lab(tiny_book)
    build(tiny_book, "build_book.py")
    site = tiny_book.root / "_build/html"
    start, solution = site / "start/01-tiny.html", site / "solutions/01-tiny.html"
    offered = buttons(start) | buttons(solution)
    assert list(offered) == [f"Download the {x}" for x in ("lab", "wheel", "solutions")]
    blank, wheel, solved = offered.values()
    assert (blank.name, solved.name) == ("01-tiny.ipynb", "01-tiny-solutions.ipynb")
    assert theme_download(start).samefile(blank) and theme_download(solution).samefile(solved)
    assert [path.resolve() for path in site.rglob("01-tiny.ipynb")] == [blank.resolve()]
    assert not files_with(site, "BEGIN SOLUTION") and not files_with(site, "END SOLUTION")
    assert "secret_answer" in words(solution) and "secret_answer" not in words(start)
    assert read(start).select("article svg.sketch")
    for wanted in (
        "Allow about an hour.",
        "1. First 2. Second",  # the chapter that links to the lab, and the one that the lab names
        "You double a number.",
        "Twice as much.",
        "Upload notebook",
        "give it the wheel",
        f'pip install "{wheel.name}[t5]" jupyterlab',
        "attnbook lab 01-tiny.ipynb",
    ):
        assert wanted in words(start)
    assert [cell.text for cell in read(start).select("article td")] == [
        "1. Twice x",
        "2 of 3",
        "15",
    ]
    steps = [read(start).select(f"#{way} > ol > li") for way in ("on-colab", "on-your-laptop")]
    assert list(map(len, steps)) == [4, 4]
    assert b"secret_answer" in solved.read_bytes() and b"secret_answer" not in blank.read_bytes()
    assert package_of(blank) == package_of(solved) == ""
    with zipfile.ZipFile(wheel) as archive:
        assert "attnbook/course/answers/lab01.py" in archive.namelist()
    assert not files_with(site, "colab.research.google.com/github")
    assert not dead_links(site)
    assert b"my_work" in lab.read_bytes() and not files_with(site, "my_work")


@pytest.mark.slow
def test_on_github_each_notebook_has_a_colab_button(tiny_book):
    tiny_book.set_repository(url="https://github.com/OWNER/NAME.git", branch="autumn")
    assert "run `make labs`" in build(tiny_book, "build_book.py").stderr
    site = tiny_book.root / "_build/html"
    offered = buttons(site / "start/01-tiny.html") | buttons(site / "solutions/01-tiny.html")
    colab = "https://colab.research.google.com/github/OWNER/NAME/blob/autumn"
    assert offered.pop("Open the lab in Colab") == f"{colab}/labs/01-tiny.ipynb"
    assert offered.pop("Open the solutions in Colab") == f"{colab}/solutions/01-tiny.ipynb"
    requirement = "git+https://github.com/OWNER/NAME.git@autumn"
    assert [package_of(notebook) for notebook in offered.values()] == [requirement] * 2
    steps = words(site / "start/01-tiny.html")
    assert f'pip install "attnbook[t5] @ {requirement}"' in steps
    assert "wheel" not in steps and "Upload" not in steps


@pytest.mark.slow
def test_students_get_no_solutions_and_no_dead_link(tiny_book, tmp_path):
    """With an address that is not on GitHub, which Colab can install from but cannot open."""
    address = (tmp_path / "course.git").as_uri()
    tiny_book.set_repository(url=address, branch="autumn")
    fill_in_the_lab(tiny_book)
    tiny_book.add_api_reference()
    build(tiny_book, "build_student.py")
    with zipfile.ZipFile(tiny_book.root / "_build/student/attention-derived.zip") as archive:
        archive.extractall(tmp_path)
    bundle, site = tmp_path / "attention-derived", tiny_book.root / "_build/student/html"

    for folder in (bundle, site):
        assert not list(folder.rglob("solutions"))
        for text in ("secret_answer", "my_work", "solutions/", "for afterwards", "Answers"):
            assert not files_with(folder, text)
        assert not dead_links(folder)
    chapter = read(bundle / "site/chapters/01-first.html")
    assert "Do lab 1. Then rest." in " ".join(chapter.text.split())
    (wheel,) = bundle.glob("*.whl")
    assert f"pip install {wheel.name}" in (bundle / "README.md").read_text(encoding="utf-8")
    (blank,) = buttons(site / "start/01-tiny.html").values()
    assert buttons(site / "labs/01-tiny.html")["Download the lab"].samefile(blank)
    assert read(site / "start/01-tiny.html").select("article a[href='../labs/01-tiny.html']")
    assert blank.read_bytes() == (bundle / "labs/01-tiny.ipynb").read_bytes()
    assert package_of(blank) == f"git+{address}@autumn"
    check_api_reference(site)  # here, to save a build


def check_api_reference(site):
    """It has the public names and no others, as they are written, and none of their code."""
    pages = [read(page) for page in site.glob("api/*.html")]
    entries = {entry["id"]: entry for page in pages for entry in page.select("dl.py > dt[id]")}
    outermost = {name for name, entry in entries.items() if not entry.find_parent("dd")}
    assert {name for name in outermost if "." in name} == set(public_objects())

    def text(name):
        return " ".join(entries[f"attnbook.{name}"].parent.text.replace("#", "").split())

    assert "scores: Float[Tensor, 'batch keys']" in text("attention.soft_lookup")
    assert text("models.LuongConfig.cell") == """cell: str = 'gru' “gru” or “lstm”."""
    links = [link["href"] for link in entries["attnbook.training.train"].select("a")]
    assert "models.html#attnbook.models.TranslationModel" in links
    for unwanted in ("jaxtyping.Float", "Alias for field", "masked_fill"):
        assert not files_with(site, unwanted)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Train all three (LINK). Next.", "Train all three. Next."),
        ("| Decoding ([lab](a.md), LINK) |", "| Decoding ([lab](a.md)) |"),
        ("| [lab](a.md), LINK |", "| [lab](a.md) |"),
        ("| One | LINK |", "| One |  |"),
        ("Do it. The\nLINK are for\nlater.\n\n## Next", "Do it. \n\n## Next"),
        ("## Lab\n\nThe LINK are here. Go.", "## Lab\n\n Go."),
    ],
)
def test_a_link_to_solutions_leaves_no_words_behind(before, after):
    link = "[solutions](../solutions/01-tiny.ipynb)"
    assert without_links_to_solutions(before.replace("LINK", link)) == after


def test_a_sentence_that_says_more_is_not_dropped_in_silence():
    with pytest.raises(AttnbookError, match="its own sentence"):
        without_links_to_solutions("Do {download}`it <a>` and see [these](solutions/a.ipynb).")


def test_every_page_of_the_book_can_do_without_the_solutions():
    for page in (ROOT / "index.md", ROOT / "misconceptions.md", *ROOT.glob("chapters/*.md")):
        text = page.read_text(encoding="utf-8")
        kept = without_links_to_solutions(text)
        assert not re.search(r"[(</]solutions/", kept), page.name
        assert kept.count("start/") == text.count("start/"), page.name
