"""What users can write against, as JSON. To record a release, run this in its checkout:

PYTHONPATH=src:tests python tests/released/interface.py > tests/released/COMMIT.json
"""

import argparse
import inspect
import json
import pkgutil
import re
from pathlib import Path
from unittest import mock

from public import public_objects

from attnbook import cli


def imported_by_pages(root):
    """The chapters and labs also import some inner names, and readers copy their cells."""
    texts = [path.read_text("utf-8") for path in root.glob("chapters/*.md")]
    for path in root.glob("solutions/*.ipynb"):
        texts += ["".join(cell["source"]) for cell in json.loads(path.read_text("utf-8"))["cells"]]
    imports = re.findall(r"from (attnbook[\w.]*) import (\([^)]*\)|.*)", "\n".join(texts))
    return {f"{module}.{name}" for module, names in imports for name in re.findall(r"\w+", names)}


def parameters(function):
    """As in "mask" if it must be given, "mask=" if it need not be, and "*mask=" if by keyword."""
    prefixes = {"KEYWORD_ONLY": "*", "VAR_POSITIONAL": "*...", "VAR_KEYWORD": "**..."}
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        prefixes.get(p.kind.name, "") + p.name + "=" * (p.default is not p.empty) for p in found
    ]


def members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("attnbook")]
    return sorted({name for base in ours for name in vars(base) if not name.startswith("_")})


def names(root):
    found = {}
    for name in sorted({*public_objects(), *imported_by_pages(root)}):
        thing = pkgutil.resolve_name(name)
        found[name] = parameters(thing)
        for member in members(thing) if inspect.isclass(thing) else ():
            found[f"{name}.{member}"] = parameters(getattr(thing, member))
    return found


def flags(command):
    """Each flag or positional argument: how many values it takes, its choices, and if required."""
    with mock.patch.object(
        cli.Parser, "parse_args", autospec=True, side_effect=SystemExit
    ) as parse:
        try:
            cli.main([command])
        except SystemExit:
            actions = parse.call_args.args[0]._actions
    (commands,) = (a for a in actions if isinstance(a, argparse._SubParsersAction))
    return {
        flag: [action.nargs, list(action.choices or ()), action.required]
        for action in commands.choices[command]._actions
        for flag in action.option_strings or [action.dest]
    }


def one_line_each(entries):
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
    return "{\n" + ",\n".join(lines) + "\n}"


if __name__ == "__main__":
    every_flag = {f"{c} {flag}": form for c in cli.COMMANDS for flag, form in flags(c).items()}
    print(f'{{"names": {one_line_each(names(Path()))}, "flags": {one_line_each(every_flag)}}}')
