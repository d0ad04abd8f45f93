"""Which column is the source, and which the target."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from attnbook.data.files.names import is_language, meaning, plain
from attnbook.data.files.options import Options
from attnbook.data.files.rows import Cells
from attnbook.errors import AttnbookError, require

NOT_PROSE = re.compile(r"[\w.:/#+-]{0,40}\d[\w.:/#+-]*|https?://\S+|CC-BY .*")


class NoSuchName(AttnbookError):
    """A column was asked for by a name that the file neither has nor contradicts."""


@dataclass(frozen=True)
class Choice:
    source: int
    target: int
    names: Cells  # of every column, with "" for one that has none

    def label(self, column: int) -> str:
        """The corpus's name for this side, which chooses the same column again."""
        name = self.names[column]
        for label in (meaning(name) if is_language(name) else None, plain(name)):
            if label and matching(label, self.names) == [column]:
                return label
        return str(column + 1)

    def __str__(self) -> str:
        source, target = (described([c], self.names) for c in (self.source, self.target))
        unused = [c for c in range(len(self.names)) if c not in (self.source, self.target)]
        rest = f"; not used: {described(unused, self.names)}" if unused else ""
        return f"source is column {source}, target is column {target}{rest}"


def described(columns: Sequence[int], names: Cells) -> str:
    shown = [f"{c + 1} ({' '.join(names[c].split())})" if names[c] else str(c + 1) for c in columns]
    return ", ".join(shown[:12] + ["…"] * (len(shown) > 12))


def matching(wanted: str, names: Cells) -> list[int]:
    same_name = [c for c, name in enumerate(names) if plain(name) == plain(wanted)]
    sense = meaning(wanted)
    return same_name or [c for c, name in enumerate(names) if sense and meaning(name) == sense]


def holds_prose(column: int, sample: Sequence[Cells]) -> bool:
    """False for a column of numbers, ids, credits, one repeated label, or nothing."""
    cells = [cell for row in sample if column < len(row) and (cell := row[column].strip())]
    prose = [cell for cell in cells if not NOT_PROSE.fullmatch(cell[:200])]
    return len(prose) > 0.1 * len(cells) and (len(sample) < 3 or len(set(prose)) > 1)


def find(file: str, flag: str, wanted: str, names: Cells) -> int:
    columns = described(range(len(names)), names)
    if wanted.isdecimal():
        require(
            1 <= int(wanted) <= len(names), f"{flag} {wanted}: the columns of {file} are {columns}"
        )
        return int(wanted) - 1
    found = matching(wanted, names)
    require(len(found) < 2, f"{flag} {wanted} fits several columns of {file}: {columns}")
    if found:
        return found[0]
    contradicted = is_language(wanted) and sum(map(is_language, names)) > 1
    raise (AttnbookError if contradicted else NoSuchName)(
        f"{file} has no column named {wanted}; give --source and --target a name or a number "
        f"from {columns}"
        if any(names)
        else f"{file} has no header to say which column is {wanted}; give numbers, as in "
        "--source 1 --target 2"
    )


def likely_columns(names: Cells, sample: Sequence[Cells], excluded: Collection[int]) -> list[int]:
    """The columns that could be a side: the languages, or else source and target, or else two."""
    usable = [c for c in range(len(names)) if c not in excluded]
    prose = [c for c in usable if not sample or holds_prose(c, sample)]
    # "id" and "no" are languages, but more often they number the rows.
    languages = [c for c in usable if is_language(names[c]) and plain(names[c]) not in ("id", "no")]
    if len(languages) > 1:
        return languages
    roles = [matching(role, names) for role in ("source", "target")]
    if all(len(found) == 1 for found in roles):
        return roles[0] + roles[1]
    if len(prose) < 2:
        return usable[:2] if len(usable) == 2 or len(sample) < 3 else usable
    return prose if all(names[c] for c in prose) else prose[:2]


def choose(
    file: str,
    names: Cells,
    sample: Sequence[Cells],
    options: Options,
    excluded: Collection[int] = (),
) -> Choice:
    source, target = (
        None if wanted is None else find(file, flag, wanted, names)
        for flag, wanted in (("--source", options.source), ("--target", options.target))
    )
    if source is None or target is None:
        left = [c for c in likely_columns(names, sample, excluded) if c not in (source, target)]
        require(
            len(left) == [source, target].count(None),
            f"{file} has the columns {described(range(len(names)), names)}; "
            "choose two with --source and --target",
        )
        source = left[0] if source is None else source
        target = left[-1] if target is None else target
    require(source != target, f"--source and --target are both column {source + 1} of {file}")
    return Choice(source, target, names)
