"""Which files a path means: one file, those of a folder or a zip, or those that share a stem."""

import os
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from attnbook.data.files.names import meaning
from attnbook.data.files.unpacking import File
from attnbook.errors import AttnbookError, require

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
Group = list[File]  # one table, or aligned files

TABLE_SUFFIXES = re.compile(r"\.(tsv|tab|csv|jsonl?|ndjson|tmx|xls[xm])(\.gz)?$", re.IGNORECASE)
NOT_DATA = re.compile(
    r"^[.~]|^_?(about|readme|licen[cs]e|copying|citation)\b|^dataset_info|"
    r"\.(md|ids|xml|pdf|html|png|jpg|py|ipynb|log|zip|ini|db|xls|ods)$",
    re.IGNORECASE,
)
SECOND_CHOICE = re.compile(r"\.(xls[xm]|tmx)(\.gz)?$", re.IGNORECASE)  # often beside its export
SPLIT_WORDS = {"train": "train|training", "valid": "val|valid|validation|dev", "test": "test"}


class NotFound(AttnbookError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"cannot find {path}")
        self.path = path


def as_list(paths: Paths) -> list[Path]:
    several = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    require(len(several) in (1, 2), f"give one path, or two aligned files; got {len(several)}")
    require(all(several), "a path must not be empty")
    return [Path(path).expanduser() for path in several]


def stem_and_label(file: File) -> tuple[str | None, str]:
    """("train", "en") for train.en.gz or train_en.txt. A name with no label has no stem."""
    name = re.sub(r"(\.txt)?(\.gz)?$", "", file.path.name, flags=re.IGNORECASE)
    if not TABLE_SUFFIXES.search(name):
        for pattern in (r"(.*)\.([^.]+)", r"(.*)[ _-]([^ _-]+)", r"()(.+)"):
            parts = re.fullmatch(pattern, name)
            if parts and (meaning(parts[2]) or re.fullmatch(r"\.[a-z]{2,3}", name[parts.end(1) :])):
                return parts[1], parts[2]
    return None, name


def data_among(files: Sequence[File]) -> list[File]:
    data = [file for file in files if not NOT_DATA.search(file.path.name)]
    return [file for file in data if not SECOND_CHOICE.search(file.path.name)] or data


def is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def members(path: Path) -> list[File]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise AttnbookError(f"{path} is damaged or only partly copied: {error}") from error
    if "xl/workbook.xml" in names:
        return [File(path)]
    require(
        not {"[Content_Types].xml", "mimetype", "collection.anki2"} & set(names),
        f"{path} is a spreadsheet, a document or a deck; save it as .xlsx, CSV or plain text",
    )
    names = [name for name in names if not re.search("/$|__MACOSX/", name)]
    return [File(Path(f"{path}/{name}"), path, name) for name in names]


def children(folder: Path) -> list[File]:
    return [File(path) for path in folder.iterdir() if path.is_file()] if folder.is_dir() else []


def files_at(path: Path) -> list[File]:
    """A path may go on into a zip or a workbook, as in all.zip/train.tsv or my.xlsx/Sheet2."""
    if is_zip(path):
        return members(path)
    if path.is_file():
        return [File(path)]
    if path.is_dir():
        return children(path)
    require(not path.exists(), f"{path} is a pipe or a device; save its text in a file")
    archive = next((parent for parent in path.parents if is_zip(parent)), None)
    nearby = members(archive) if archive else children(path.parent)
    found = (
        [file for file in nearby if file.path == path]
        or [file._replace(sheet=path.name) for file in nearby if file.path == path.parent]
        or [
            file
            for file in nearby
            if file.path.parent == path
            or (file.path.parent == path.parent and stem_and_label(file)[0] == path.name)
        ]
    )
    if not found:
        raise NotFound(path)
    return found


def grouped(files: Sequence[File]) -> list[Group]:
    """Files that differ only in their label are aligned. English comes first, then by name."""
    groups: dict[tuple[object, ...], Group] = defaultdict(list)
    for file in sorted(files, key=lambda f: (meaning(stem_and_label(f)[1]) != "en", str(f.path))):
        stem, _ = stem_and_label(file)
        groups[(file,) if stem is None else (file.path.parent, stem)].append(file)
    return list(groups.values())


def split_named(group: Group) -> str | None:
    for split, words in SPLIT_WORDS.items():
        if re.search(rf"(?<![a-z])({words})(?![a-z])", group[0].path.name.lower()):
            return split
    return None


def locate(paths: Paths, splits: Sequence[str]) -> tuple[dict[str, Group], list[File]]:
    """The files of the first of `splits`, and of any others found beside them; and the rest."""
    first, *second = as_list(paths)
    files = files_at(first)
    if second:
        both = [*files, *files_at(second[0])]
        require(len(both) == 2, f"{first} and {second[0]} must be one file each")
        return {splits[0]: both}, []
    if files == [File(first)]:
        stem, label = stem_and_label(files[0])
        if first.name.lower().removesuffix(".gz").endswith(f".{label.lower()}"):
            # train.en can only be a side, so it brings train.fr with it.
            sides = [f for f in children(first.parent) if stem_and_label(f)[0] == stem]
            files += sorted(data_among([file for file in sides if file.path != first]))
        return {splits[0]: files}, []

    groups = grouped(data_among(files) if len(files) > 1 else files)
    require(groups, f"{first} holds no text files")
    named = {split: [g for g in groups if split_named(g) == split] for split in SPLIT_WORDS}
    if len(groups) == 1:
        chosen = {splits[0]: groups[0]}
    elif len(named[splits[0]]) == 1:
        for split in splits[1:]:
            choices = ", ".join(group[0].path.name for group in named[split])
            require(len(named[split]) < 2, f"{first} holds {choices}; choose with --{split}")
        chosen = {split: named[split][0] for split in splits if named[split]}
    else:
        loose = [file for group in groups for file in group]
        require(
            len(loose) == 2 and not any(TABLE_SUFFIXES.search(file.path.name) for file in loose),
            f"{first} holds {', '.join(file.path.name for file in loose[:8])}"
            f"{', …' * (len(loose) > 8)}; give the path of one, as in {loose[0].path}",
        )
        chosen = {splits[0]: loose}
    used = {file for group in chosen.values() for file in group}
    return chosen, sorted(file for file in files if file not in used)
