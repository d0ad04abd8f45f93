"""Fonts for tokens. matplotlib's own has no Chinese, Japanese or Devanagari, among others."""

import contextlib
import functools
import logging
import unicodedata
from collections.abc import Sequence
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font

logger = logging.getLogger(__name__)

BOX = "□"


@functools.cache
def characters_in(font_file: str) -> frozenset[str]:
    try:
        font = FT2Font(font_file)
    except (OSError, RuntimeError):
        return frozenset()
    return frozenset(map(chr, font.get_charmap()) if font.scalable else ())


@functools.cache
def installed_fonts() -> list[str]:
    """Plain sans-serif ones first. matplotlib's stored list misses any that came after it."""
    files = sorted(font_manager.findSystemFonts())
    return sorted(files, key=lambda f: ("sans" not in f.lower(), "regular" not in f.lower()))


@functools.cache
def family_for(character: str) -> str | None:
    """An installed family that has this character."""
    for file in installed_fonts():
        if character in characters_in(file):
            with contextlib.suppress(OSError, RuntimeError):
                if all(font.fname != file for font in font_manager.fontManager.ttflist):
                    font_manager.fontManager.addfont(file)
                return FT2Font(file).family_name
    return None


@functools.cache
def advise_once() -> None:
    logger.warning(
        "no installed font has some of these characters, so they are drawn as boxes. Install "
        "Noto Sans for their script, and restart Python. On Debian, Ubuntu and Colab: "
        "apt-get install fonts-noto-core fonts-noto-cjk"
    )


def legible(texts: Sequence[str]) -> tuple[list[str], dict[str, Any]]:
    """The texts to draw, and the keywords with which matplotlib draws them as they are written."""
    texts = [str(text) for text in texts]
    usual = characters_in(font_manager.findfont(font_manager.FontProperties()))
    lacking = sorted(c for c in set("".join(texts)) - usual if unicodedata.category(c) != "Cc")
    families = {character: family_for(character) for character in lacking}
    boxes = {ord(character): BOX for character, family in families.items() if family is None}
    if boxes:
        advise_once()
    fallbacks = dict.fromkeys(filter(None, families.values()))
    # Without parse_math=False, matplotlib would typeset a token such as "$x$".
    style = {"fontfamily": [*rcParams["font.family"], *fallbacks], "parse_math": False}
    return [text.translate(boxes) for text in texts], style
