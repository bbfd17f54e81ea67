"""Icons, swatches, and the words and marks of verdicts."""

import tomllib
from functools import cache
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from labelproof.data.resources import resource
from labelproof.data.words import tr
from labelproof.gui.pens import pen
from labelproof.gui.theme import theme
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import Review
from labelproof.review.notes import Verdict

_SIDE = 64  # pixels, which Qt scales down
_SVG = (
    '<svg viewBox="0 0 24 24"><path d="{path}" fill="none" stroke="{ink}" stroke-width="2" '
    'stroke-linecap="round" stroke-linejoin="round"/></svg>'
)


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
    made = QIcon()
    for mode, ink in (QIcon.Mode.Normal, colour), (QIcon.Mode.Disabled, disabled):
        pixmap = QPixmap(_SIDE, _SIDE)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            QSvgRenderer(_SVG.format(ink=ink, path=_paths()[name]).encode()).render(painter)
        made.addPixmap(pixmap, mode)
    return made


@cache
def _paths() -> dict[str, str]:
    return tomllib.loads(resource("icons.toml").read_text(encoding="utf-8"))


_VERDICT_ICONS = {
    Verdict.MODEL_WRONG: "cross-circle",
    Verdict.LABEL_WRONG: "pencil",
    Verdict.UNSURE: "help-circle",
}


def verdict_caption(verdict: Verdict | None, review: Review) -> str:
    if verdict is None or verdict == Verdict.UNSURE:
        return verdict.caption if verdict else ""
    name = Path(review.pair[-verdict.side].name).stem
    return tr(review.roles.verdicts[verdict.side], name=name)


def verdict_icon(verdict: Verdict) -> QIcon:
    colours = dict(zip(Verdict, (theme().bad, theme().good, theme().warning), strict=True))
    return icon(_VERDICT_ICONS[verdict], colours[verdict])


def comment_icon() -> QIcon:
    return icon("comment", theme().accent)
