"""From a user's paths to a corpus."""

import dataclasses
from pathlib import Path
from typing import Any

from attnbook.data.files.account import Account
from attnbook.data.files.columns import NoSuchName
from attnbook.data.files.locating import Group, Paths, as_list, locate
from attnbook.data.files.options import Options
from attnbook.data.files.reading import read
from attnbook.data.files.splitting import fingerprint, make_splits
from attnbook.data.pairs import Corpus


def read_held_out(files: Group, options: Options, training: Account) -> Account:
    """Take the training data's columns: by name if both have names, and else by place."""
    choice = training.choice
    columns = choice.source, choice.target
    if all(choice.names[column] for column in columns):
        source, target = map(choice.label, columns)
        try:
            return read(files, dataclasses.replace(options, source=source, target=target))
        except NoSuchName:
            pass
    if options.source or options.target:
        source, target = (str(column + 1) for column in columns)
        options = dataclasses.replace(options, source=source, target=target)
    return read(files, options)


def absolute(path: Path) -> Path:
    """A link keeps its own name, which may say its language."""
    return path.parent.resolve() / path.name if path.is_symlink() else path.resolve()


def corpus_name(paths: Paths) -> str:
    """Without its folder, so that a run goes on after its data has moved."""
    return "+".join(absolute(path).name for path in as_list(paths))


def load_files(
    data: Paths, valid: Paths | None, test: Paths | None, options: Options
) -> tuple[Corpus, list[Account]]:
    given = {
        split: paths for split, paths in (("valid", valid), ("test", test)) if paths is not None
    }
    groups, unread = locate(data, ["train", *(s for s in ("valid", "test") if s not in given)])
    for split, paths in given.items():
        found, others = locate(paths, [split])
        groups, unread = groups | found, unread + others
    training = read(groups.pop("train"), options)
    accounts = {split: read_held_out(files, options, training) for split, files in groups.items()}
    splits = make_splits(accounts := {"train": training, **accounts})

    used = {file for files in groups.values() for file in files}
    names = dict.fromkeys(file.path.name for file in unread if file not in used)
    left_out = [f"not read: {', '.join(names)}"] if names else []
    origin: dict[str, Any] = {
        name: [str(absolute(path)) for path in as_list(paths)]
        for name, paths in {"data": data, **given}.items()
    }
    origin |= {name: value for name, value in vars(options).items() if value is not None}
    corpus = Corpus(
        name=corpus_name(data),
        train=splits["train"],
        valid=splits["valid"],
        test=splits["test"],
        source_language=training.choice.label(training.choice.source),
        target_language=training.choice.label(training.choice.target),
        report="\n".join([*(account.report() for account in accounts.values()), *left_out]),
        _origin={
            "settings": origin,
            "held_out": {split: fingerprint(splits[split]) for split in ("valid", "test")},
        },
    )
    return corpus, list(accounts.values())
