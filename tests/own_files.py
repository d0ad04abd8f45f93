"""Pairs, ways to save them as a user would, and ways to read them back."""

import csv
import gzip
import io
import json
import unicodedata
import zipfile

import pytest

from attnbook import AttnbookError
from attnbook.data import load_corpus
from attnbook.data.corpora import open_corpus

PAIRS = [
    ("I am home.", "Je suis à la maison."),
    ("Hello, my friend!", "Bonjour, mon ami\xa0!"),
    ('"Yes," she said.', "« Oui », dit-elle."),
    ("It's late; go to bed.", "Il est tard ; va te coucher."),
    ('"Stop."', '"Arrête."'),
    ("My heart is 5€.", "Mon cœur coûte 5,0 €…"),
    ("None", "NA"),
    ("#1 is here.", "Le n° 1 est là."),
]


REVERSED = [pair[::-1] for pair in PAIRS]


NUMBERED = [(f"Count to {n}.", f"Compte jusqu'à {n}.") for n in range(200)]


def write(name, content):
    with io.FileIO(name, "w") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def write_zip(name, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def as_lines(lines):
    return "".join(f"{line}\n" for line in lines)


def tsv(rows):
    return as_lines(map("\t".join, rows))


def as_csv(rows, **dialect):
    content = io.StringIO()
    csv.writer(content, lineterminator="\n", **dialect).writerows(rows)
    return content.getvalue()


def jsonl(records):
    return as_lines(json.dumps(record, ensure_ascii=False) for record in records)


def sides(pairs, stem="train"):
    return {f"{stem}.{name}": as_lines(p[i] for p in pairs) for i, name in enumerate(["en", "fr"])}


def read(data, **options):
    """The pairs in the file's order, and the line numbers that were dropped, by reason."""
    reading = open_corpus(data, **options)[1][0]
    return reading.pairs, {reason: list(lines) for reason, lines in reading.dropped.items()}


def refusal(data, **options):
    with pytest.raises(AttnbookError) as error:
        load_corpus(data, **options)
    assert "\n" not in str(error.value)
    return str(error.value)


TABLES = {
    "tabs": tsv,
    "commas": as_csv,
    "semicolons": lambda rows: as_csv(rows, delimiter=";"),
    "quoted tabs": lambda rows: as_csv(rows, delimiter="\t"),
    "all quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL),
    "all quoted tabs": lambda rows: as_csv(rows, delimiter="\t", quoting=csv.QUOTE_ALL),
}


SAVINGS = {
    "utf-8": str.encode,
    **{
        encoding: lambda content, encoding=encoding: content.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    "crlf": lambda content: content.replace("\n", "\r\n").encode(),
    "cr": lambda content: content.replace("\n", "\r").encode(),
    "blank lines": lambda content: ("\n" + content.replace("\n", "\n \n")).encode(),
    "no last line end": lambda content: content.rstrip("\n").encode(),
    "decomposed": lambda content: unicodedata.normalize("NFD", content).encode(),
    "gzip": lambda content: gzip.compress(content.encode("utf-16")),
}
