"""Training pairs with other names and numbers in them, and typed less tidily.

Tatoeba knows a few people, mostly Tom, so a model can learn their names by heart. When a name is
new each time, the only way to get it right is to copy it from the source.
"""

import importlib
import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from attnbook.data import Pair

LOCALES = ("en_US", "en_GB", "en_IN", "en_NZ", "en_IE", "fr_FR", "de_DE", "es_ES", "it_IT", "nl_NL")
NAME = re.compile(r"\b[A-Z][a-zéè]{2,11}\b")
TITLES = {
    "male": [("Mr.", "M."), ("Mr.", "M."), ("Mr", "M."), ("Dr.", "Dr")],
    "female": [("Mrs.", "Mme"), ("Mrs", "Mme"), ("Ms.", "Mme"), ("Miss", "Mlle"), ("Dr.", "Dr")],
}
# Tatoeba's regulars, with the forms that they take in French.
REGULARS = {
    "Tom": ("male", "Tom"),
    "John": ("male", "John|Jean"),
    "Mary": ("female", "Mary|Marie"),
}
PRONOUNS = {"He": ("male", "Il"), "She": ("female", "Elle")}
IMPERSONAL = re.compile(r"Il (n'|ne |lui |m'|me |s'en )*(y |fau|fall|se p|semble|paraît|est poss)")
NUMBER_WORDS = {
    "two": "deux",
    "three": "trois",
    "four": "quatre",
    "five": "cinq",
    "six": "six",
    "seven": "sept",
    "eight": "huit",
    "ten": "dix",
    "twenty": "vingt",
    "thirty": "trente",
    "fifty": "cinquante",
}


class Names(NamedTuple):
    male: list[str]
    female: list[str]
    family: list[str]


def names_for(split: str, pairs: Sequence[Pair]) -> Names:
    """Faker's names, parted by a hash. A held-out name is nowhere in `pairs`, the training text."""
    words = Counter(word for pair in pairs for word in re.findall(r"\w+", " ".join(pair)))

    def belongs(name: str, needs_title: bool) -> bool:
        share = {0: "test", 1: "valid"}.get(zlib.crc32(name.encode()) % 10, "train")
        is_word = words[name.lower()] >= 10 and not needs_title  # "Will you come?"
        is_seen = split != "train" and name in words
        return share == split and bool(NAME.fullmatch(name)) and not is_word and not is_seen

    def listed(kind: str) -> list[str]:
        modules = (importlib.import_module(f"faker.providers.person.{code}") for code in LOCALES)
        found = {name for module in modules for name in getattr(module.Provider, kind, ())}
        return sorted(name for name in found if belongs(name, kind == "last_names"))

    return Names(listed("first_names_male"), listed("first_names_female"), listed("last_names"))


def proper_nouns(pairs: Sequence[Pair]) -> set[str]:
    """Words with a capital inside a sentence, which nearly always stand unchanged in the French."""
    inside = {name for pair in pairs for name in re.findall(r"(?<=[a-z] )[A-Z]\w+", pair.source)}
    seen: Counter[str] = Counter()
    kept: Counter[str] = Counter()
    for source, target in pairs:
        found = inside.intersection(NAME.findall(source))
        seen.update(found)
        kept.update(found.intersection(NAME.findall(target)))
    return {name for name in seen if kept[name] >= 0.9 * seen[name]} - set(REGULARS)


def replace_in_french(old: str, new: str, text: str) -> str:
    """Mind the elision: "de Tom", but "d'Anna"."""
    text = re.sub(rf"\b(d|qu|Qu)['’](?=({old})\b)", r"\1e ", text)
    text = re.sub(rf"\b({old})\b", new, text)
    return re.sub(rf"\b(d|qu|Qu)e (?={new}\b)", r"\1'", text) if new[0] in "AEIOU" else text


def random_number(rng: random.Random) -> str:
    digits = rng.choice((1, 2, 2, 3, 3, 3, 4, 4, 4, 4))
    return str(rng.randrange(max(2, 10 ** (digits - 1)), 10**digits))


class Swapper:
    def __init__(self, pairs: Sequence[Pair], seed: int = 0) -> None:
        self.pairs, self.rng = pairs, random.Random(seed)
        self.names, self.proper_nouns = names_for("train", pairs), proper_nouns(pairs)

    def person(self, gender: str) -> tuple[str, str]:
        """Someone's name in English and in French."""
        first, last = (self.rng.choice(n) for n in (getattr(self.names, gender), self.names.family))
        english, french = self.rng.choice(TITLES[gender])
        forms = [
            (first, first),
            (f"{first} {last}",) * 2,
            (f"{english} {last}", f"{french} {last}"),
        ]
        return self.rng.choices(forms, weights=(55, 12, 33))[0]

    def other_names(self, pair: Pair) -> Pair:
        source, target = pair
        for name in dict.fromkeys(NAME.findall(source)):
            if name in REGULARS and re.search(rf"\b({REGULARS[name][1]})\b", target):
                gender, in_french = REGULARS[name]
                english, french = self.person(gender)
            elif name in self.proper_nouns and name in NAME.findall(target):
                in_french, english = name, self.rng.choice(self.names.family)
                french = english
            else:
                continue
            source = re.sub(rf"\b{name}\b", english, source)
            target = replace_in_french(in_french, french, target)
        return Pair(source, target)

    def name_for_pronoun(self, pair: Pair) -> Pair | None:
        """A name in place of "She" keeps the French adjectives feminine, as Tom's place cannot."""
        pronoun, _, source = pair.source.partition(" ")
        first, _, target = pair.target.partition(" ")
        gender, expected = PRONOUNS.get(pronoun, ("", None))
        if first != expected or IMPERSONAL.match(pair.target):
            return None
        english, french = self.person(gender)
        return Pair(f"{english} {source}", f"{french} {target}")

    def other_numbers(self, pair: Pair) -> Pair | None:
        source, target = pair
        digits = {number: number for number in re.findall(r"\d+", source)}
        for english, french in {**digits, **NUMBER_WORDS}.items():
            if english not in source or english == "1" or english.startswith("0"):
                continue
            # Not part of "twenty-two", "1,000", "two hundred" or "the two".
            patterns = [
                rf"(?<![\w,-])(?<!the )(?<!les )(?<!vous )(?<!nous ){word}"
                r"(?![\w-]|[,.]\d| \d| hundred| thousand| cents?\b| mille| et un| of )"
                for word in (english, french)
            ]
            if all(len(re.findall(p, text)) == 1 for p, text in zip(patterns, pair, strict=True)):
                number = random_number(self.rng)
                source = re.sub(patterns[0], number, source, count=1)
                target = re.sub(patterns[1], number, target, count=1)
        same_numbers = sorted(re.findall(r"\d+", source)) == sorted(re.findall(r"\d+", target))
        return Pair(source, target) if source != pair.source and same_numbers else None

    def as_typed(self, pair: Pair) -> Pair:
        """Only the source is made untidy, so the model learns to answer tidily."""
        source, target = pair
        draw = self.rng.random()
        if draw < 0.14:
            source = source.lower()
        if 0.07 < draw < 0.21:
            source = source.rstrip(".!?")
        if draw > 0.993 and '"' not in source:
            return Pair(f'"{source}"', f"« {target} »")
        return Pair(source, target)

    def epoch(self) -> Iterator[Pair]:
        """Each pair once, and some again with a name or another number."""
        for pair in self.pairs:
            versions = [
                self.other_names(pair) if self.rng.random() < 0.6 else pair,
                self.name_for_pronoun(pair) if self.rng.random() < 0.35 else None,
            ]
            if renumbered := self.other_numbers(pair):
                versions += [renumbered, self.other_numbers(self.other_names(pair))]
            yield from (self.as_typed(version) for version in versions if version)
