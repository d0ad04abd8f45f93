"""The words in a drawing. Between dollar signs, letters are italic, `_` lowers and `^` raises."""

import re
from collections.abc import Iterable
from html import escape

SCRIPT = re.compile(r"([_^])(\{[^}]*\}|.)")
SPECIAL_TOKENS = {"<s>": "start", "</s>": "end", "<pad>": "pad", "<unk>": "?"}
# Glyphs' widths in units of the font's size, generous enough for a wide font such as Verdana.
NARROW, USUAL, WIDE = 0.36, 0.6, 0.9


def readable(pieces: Iterable[str]) -> list[str]:
    """A tokeniser's pieces as a reader would write them: "▁chat" and "s" are "chat" and "-s"."""

    def label(piece: str) -> str:
        if piece in SPECIAL_TOKENS:
            return f"[{SPECIAL_TOKENS[piece]}]"
        if piece.startswith("▁"):
            return piece[1:] or "·"
        return f"-{piece}" if piece[0].isalnum() else piece

    return [label(piece) for piece in pieces]


def markup(label: str) -> str:
    parts = label.split("$")
    return "".join(formula(part) if i % 2 else escape(part) for i, part in enumerate(parts))


def formula(text: str) -> str:
    def italic(part: str) -> str:
        # Three letters in a row are a word, such as "tanh".
        runs = re.split(r"((?<![^\W\d])[^\W\d]{1,2}(?![^\W\d]))", part)
        return "".join(
            f'<tspan class="letter">{run}</tspan>' if i % 2 else escape(run)
            for i, run in enumerate(runs)
        )

    first, *rest = SCRIPT.split(text)
    shown = italic(first)
    for sign, script, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        shift = 4 if sign == "_" else -6
        shown += f'<tspan class="script" dy="{shift}">{italic(script.strip("{}"))}</tspan>'
        shown += f'<tspan dy="{-shift}">\u200b{italic(after)}</tspan>'
    return f'<tspan class="formula">{shown}</tspan>'


def width_of(label: str, size: float) -> float:
    """An estimate, since only the reader's browser knows the font."""
    glyphs = re.sub(r"[$_^{}]", "", label)
    return size * sum(
        NARROW if g in "ijlft.,:;'!|()[] " else WIDE if g in "mwMW" else USUAL for g in glyphs
    )


def wrap(label: str, width: float, size: float) -> list[str]:
    lines: list[str] = []
    for word in re.findall(r"(?:\$[^$]*\$|\S)+", label):
        if lines and width_of(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
