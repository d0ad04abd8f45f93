"""447 sentences from Canada's parliament, in English and French, with links made by people.

They were aligned for Och and Ney (2000), and are the test set of Mihalcea and Pedersen (2003).
"""

import re

from attnbook.data.download import RemoteFile, fetch
from attnbook.errors import require
from experiments.chapters.word_links import Linked

URL = (
    "https://raw.githubusercontent.com/neulab/awesome-align/"
    "5f150d45bbe51e167daf0a84abebaeb07c3323d1/examples"
)
SHA256 = {
    "enfr.src-tgt": "19d56c3de3634ab8420d553df4d9dfd849502b18225f1599382e98a6de9cfc72",
    "enfr.gold": "0a11b51cba8a92a7608fb00884cb3cf50fe0fcc4e4aa92d70624fd11451c4ddd",
}


def parse(sentences: str, links: str) -> Linked:
    """Read `english ||| french`, and links such as `1-2` (sure) and `3p4` (possible).

    The file counts from 1, and gives the English word first.
    """
    require(sentences.count("|||") == 1, f"expected 'english ||| french'; got {sentences!r}")
    english, french = (side.split() for side in sentences.split("|||"))
    sure, possible = set(), set()
    for link in links.split():
        require(re.fullmatch(r"\d+[-p]\d+", link), f"expected a link like 1-2 or 3p4; got {link!r}")
        j, i = (int(number) - 1 for number in re.split("[-p]", link))
        require(0 <= j < len(english) and 0 <= i < len(french), f"{link} is outside {sentences!r}")
        possible.add((j, i))
        if "-" in link:
            sure.add((j, i))
    return Linked(" ".join(english), " ".join(french), english, french, sure, possible)


def lines(name: str) -> list[str]:
    remote = RemoteFile(f"hansards/{name}", {f"{URL}/{name}": f"sha256:{SHA256[name]}"})
    return fetch(remote).read_text("utf-8").rstrip("\n").split("\n")


def load() -> list[Linked]:
    return [parse(*both) for both in zip(lines("enfr.src-tgt"), lines("enfr.gold"), strict=True)]
