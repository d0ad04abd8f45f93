"""What the API reference is made from. test_editions.py looks at the built pages."""

import ast
import dataclasses
import re
from pathlib import Path

import pytest
from api_reference import fields_of, source_of
from public import public_modules, public_objects

ROOT = Path(__file__).parents[2]
PUBLIC = public_objects()


def test_each_public_module_is_on_one_page_and_no_other_is():
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("api/*.md"))
    assert sorted(re.findall(r"automodule:: (\S+)", pages)) == sorted(public_modules())


def test_each_public_name_has_a_docstring():
    """Read from the source, since a dataclass and a named tuple make one up."""
    assert [
        name for name, thing in PUBLIC.items() if not ast.get_docstring(source_of(thing)[0])
    ] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if name.endswith(("Config", "Recipe"))])
def test_each_setting_has_its_default_and_a_meaning(name):
    entries = "\n".join(fields_of(PUBLIC[name])).split(".. attribute:: ")[1:]
    for entry, field in zip(entries, dataclasses.fields(PUBLIC[name]), strict=True):
        heading, _, meaning = entry.strip().partition("\n\n")
        assert heading.startswith(f"{field.name}\n")
        assert field.default is dataclasses.MISSING or heading.endswith(f": {field.default!r}")
        assert meaning, f"say what {field.name} means, in a comment at the end of its line"


def test_the_example_of_a_search_gives_what_the_translator_gives():
    page = (ROOT / "api/translating.md").read_text(encoding="utf-8")
    (example,) = (code for code in re.findall(r"(?s)```python\n(.*?)```", page) if "beam_" in code)
    exec(example, names := {})
    assert names["translations"] == names["translator"].translate(names["sentences"])
