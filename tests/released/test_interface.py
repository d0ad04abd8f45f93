"""Every name, parameter and flag of every release is still there."""

import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
from released.interface import flags, parameters

RELEASES = [json.loads(path.read_text("utf-8")) for path in Path(__file__).parent.glob("*.json")]


def still_takes(before, now):
    """Whether every call that fitted the parameters `before` fits those of `now`."""

    def bare(entries):
        return [entry.strip("*=") for entry in entries]

    by_place = [bare(p for p in entries if p[0] != "*") for entries in (before, now)]
    required = [{p.strip("*") for p in e if p[-1] != "=" and "..." not in p} for e in (before, now)]
    return (
        by_place[0] == by_place[1][: len(by_place[0])]
        and set(bare(before)) <= set(bare(now))
        and required[1] <= required[0]
    )


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        (["a", "b=", "d=", "*c=", "*e="], True),
        (["a=", "b=", "c="], True),
        (["b=", "a=", "*c="], False),
        (["a", "*b=", "*c="], False),
        (["a", "b", "*c="], False),
        (["a", "b="], False),
        (["a", "b=", "*c=", "*d"], False),
    ],
)
def test_the_comparison_tells_an_addition_from_a_break(now, fits):
    assert still_takes(["a", "b=", "*c="], now) == fits


def test_names_and_parameters():
    released = [entry for release in RELEASES for entry in release["names"].items()]
    assert len(released) > 200
    for name, before in released:
        assert still_takes(before, parameters(pkgutil.resolve_name(name))), name


def test_flags():
    released = [(*k.split(), *form) for release in RELEASES for k, form in release["flags"].items()]
    for command in {command for command, *_ in released}:
        now = flags(command)
        required = {flag for c, flag, _, _, is_required in released if c == command and is_required}
        assert {flag for flag, form in now.items() if form[2]} <= required
        for _, flag, count, choices, _ in (entry for entry in released if entry[0] == command):
            assert now[flag][0] == count, flag
            assert not now[flag][1] or choices and set(choices) <= set(now[flag][1]), flag


def test_help_needs_no_pytorch_and_the_package_still_brings_its_modules():
    code = """
import sys, attnbook, attnbook.cli
try:
    attnbook.cli.main(["--help"])
except SystemExit:
    print("torch" in sys.modules, attnbook.metrics.score.__name__, hasattr(attnbook, "nothing"))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split()[-3:] == [
        b"False",
        b"score",
        b"False",
    ]
