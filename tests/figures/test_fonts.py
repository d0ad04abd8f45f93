import io
import warnings

import matplotlib.pyplot as plt
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from attnbook.figures import fonts, plot_attention, plot_losses

TOKENS = ["▁猫", "ねこ", "बिल्ली"]


def write_font(path, characters):
    """A font that draws a triangle for each of `characters`."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(character): "triangle" for character in characters})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (800, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.fixture
def installed(monkeypatch):
    """The machine's font files, at first none."""
    files, caches = [], (fonts.installed_fonts, fonts.family_for, fonts.advise_once)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    for cache in caches:
        cache.cache_clear()
    yield files
    for cache in caches:
        cache.cache_clear()
    plt.close("all")


def drawn_labels():
    """matplotlib warns of each glyph that it cannot find."""
    attention = plot_attention([[1, 0, 0]] * 3, TOKENS, TOKENS)
    losses = plot_losses(dict.fromkeys(TOKENS, [2.0, 1.0]))
    with warnings.catch_warnings(action="error"):
        for ax in (attention, losses):
            ax.figure.savefig(io.BytesIO())
    groups = attention.get_xticklabels(), attention.get_yticklabels(), losses.get_legend().texts
    return [[label.get_text() for label in group] for group in groups]


def test_each_script_is_drawn_in_an_installed_font_that_has_it(installed, tmp_path, caplog):
    (tmp_path / "Broken.ttf").write_bytes(b"no font")
    installed.append(str(tmp_path / "Broken.ttf"))
    installed.append(write_font(tmp_path / "Eastern.ttf", "猫ねこ"))
    installed.append(write_font(tmp_path / "Indic.ttf", "बिल्ली"))
    assert drawn_labels() == [TOKENS] * 3
    assert not caplog.text


def test_with_no_such_font_one_warning_says_which_to_install(installed, caplog):
    assert drawn_labels() == [["▁□", "□□", "□" * 6]] * 3
    assert len(caplog.records) == 1 and "Noto" in caplog.text
