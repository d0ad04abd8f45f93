"""The flags that say which corpus to read, and how. They are `load_corpus`'s arguments."""

import argparse
from typing import Any

from attnbook.data.corpora import CORPORA
from attnbook.data.files.options import BLANK_LINES

COLUMN = "a language, or a column's name or number"
FLAGS: dict[str, dict[str, Any]] = {
    "source": {"metavar": "NAME", "help": f"{COLUMN} (default: en, or the first column)"},
    "target": {"metavar": "NAME", "help": f"{COLUMN} (default: fr, or the other column)"},
    "valid": {"nargs": "+", "metavar": "PATH", "help": "default: split from the data"},
    "test": {"nargs": "+", "metavar": "PATH", "help": "default: split from the data"},
    "encoding": {"metavar": "NAME", "help": "such as cp1251 or gb18030"},
    "delimiter": {"metavar": "MARK", "help": "tab, comma, semicolon, or the mark itself"},
    "header": {"action": argparse.BooleanOptionalAction, "help": "a row names the columns"},
    "skip_lines": {"type": int, "metavar": "N", "help": "pass over the first N lines"},
    "blank_lines": {"choices": BLANK_LINES, "help": "whether they count in aligned files"},
}


def add_data_flags(parser: argparse.ArgumentParser, name: str = "--data", **options: Any) -> None:
    group = parser.add_argument_group("data")
    text = f"{', '.join(CORPORA)}, a file, two aligned files, a folder or a zip"
    text += "" if name == "data" else "; for a language model, pocket, shakespeare or a text file"
    group.add_argument(name, nargs="+", metavar="PATH", help=text, **options)
    for flag, settings in FLAGS.items():
        group.add_argument("--" + flag.replace("_", "-"), **settings)


def given_data_flags(options: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in ("data", *FLAGS)}
    if given["data"] and len(given["data"]) == 1:
        (given["data"],) = given["data"]  # a built-in corpus is named by a string
    return {name: value for name, value in given.items() if value is not None}
