"""Swatches, and Material Design icons drawn from the font that QtAwesome ships.

QtAwesome itself is not imported: it loads all of Qt and twelve fonts, in a quarter of a second.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap, QRawFont

from labelproof.gui.pens import pen
from labelproof.gui.theme import theme
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look

_SIDE = 64  # pixels, which Qt scales down


def icon(name: str, colour: str = "") -> QIcon:
    """By default in the present theme's text colour."""
    return _icon(name, colour or theme().text, theme().faint)


@cache
def swatch(colour: str, style: str = "filled") -> QIcon:
    """A small square: filled, solid in outline, or dashed."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        outline = pen(colour, 4)
        if style == "dashed":
            outline.setDashPattern([1.5, 2, 1.5, 0.001])
        painter.setPen(outline)
        painter.setBrush(QColor(colour) if style == "filled" else Qt.BrushStyle.NoBrush)
        painter.drawRect(QRectF(6, 6, 20, 20))
    made = QIcon(pixmap)
    made.addPixmap(pixmap, QIcon.Mode.Selected)
    return made


def object_swatch(side: int, kind: int) -> QIcon:
    return swatch(look.outcome_colour(side, kind), "solid" if side == TRUTH else "dashed")


@cache
def _icon(name: str, colour: str, disabled: str) -> QIcon:
    font, codes = _font()
    glyph = font.pathForGlyph(font.glyphIndexesForString(chr(int(codes[name], 16)))[0])
    glyph.translate(0, font.ascent())
    made = QIcon()
    for mode, ink in (QIcon.Mode.Normal, colour), (QIcon.Mode.Disabled, disabled):
        pixmap = QPixmap(_SIDE, _SIDE)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(glyph, QColor(ink))
        made.addPixmap(pixmap, mode)
    return made


@cache
def _font() -> tuple[QRawFont, dict[str, str]]:
    package = find_spec("qtawesome")
    assert package is not None
    fonts = Path(str(package.origin)).with_name("fonts")
    font, codes = (next(fonts.glob(f"materialdesignicons6-*.{kind}")) for kind in ("ttf", "json"))
    return QRawFont(font.read_bytes(), _SIDE), msgspec.json.decode(codes.read_bytes())
