"""The name tags beside shapes. A tag that would cover a small object is left out."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QFontMetricsF, QPainter, QPixmap

from labelproof.data.arrays import Bools, Floats
from labelproof.data.boxes import Box
from labelproof.data.objects import Flag
from labelproof.gui.canvas.painting import in_view
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.pens import translucent
from labelproof.gui.session import Session
from labelproof.metrics.kinds import FIRST_ERROR, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import ReviewObject

_MOST = 60
_SMALL = 56  # screen pixels: objects under this size are never covered
_TINY = 14  # and those under this size get a tag only when pointed at
_GAP = 2


def draw_tags(
    painter: QPainter,
    session: Session,
    shapes: Shapes,
    corners: Floats,
    hovered: Bools,
    pane: QRectF,
) -> None:
    visible, extent = in_view(corners, pane), (corners[:, 2:] - corners[:, :2]).max(axis=1)
    pointed = (shapes.selected & (shapes.selected.sum() <= 3)) | hovered
    twice = (shapes.kind == Kind.MATCH.value) & (shapes.side != TRUTH) & (TRUTH in shapes.side)
    wanted = (
        (extent >= _TINY)
        & ~twice
        & (session.view.labels and not session.shows_maps)
        & ~shapes.selected.any()
    )
    wanted |= pointed | (shapes.related & ~twice)
    if session.shows_maps:  # stuff has no place that a tag could point at
        wanted &= ~shapes.objects.has(Flag.STUFF) & (session.review.task != "semantic")
    order = np.lexsort((-extent, shapes.kind < FIRST_ERROR, ~shapes.related, ~pointed))
    chosen = order[(wanted & visible)[order]][:_MOST]
    occupied = np.vstack([np.full((len(chosen), 4), np.inf), corners[visible & (extent < _SMALL)]])
    occupied = np.asfortranarray(occupied)
    font, ratio = painter.font(), painter.device().devicePixelRatioF()

    for number, index in enumerate(chosen.tolist()):
        text = _text(shapes[index], shapes.iou(index) if pointed[index] else None)
        colour = shapes.palette[shapes.paint[index]]
        tag = _tag(text, colour, bool(shapes.side[index] == TRUTH), font, ratio)
        spots = _spots(corners[index], tag.deviceIndependentSize().toTuple(), pane)
        spot = next((s for s in spots if not _collides(s, occupied)), None)
        if spot or pointed[index]:
            occupied[number] = spot = spot or spots[0]
            painter.setOpacity(1 if pointed[index] else session.view.opacity)
            painter.drawPixmap(QPointF(*spot[:2]), tag)
    painter.setOpacity(1)


@lru_cache(maxsize=1024)
def _tag(text: str, colour: str, solid: bool, usual: QFont, ratio: float) -> QPixmap:
    """Like their lines, labels' tags are solid and predictions' are hollow."""
    font = QFont(usual)
    font.setPointSizeF(font.pointSizeF() * 0.9)
    font.setWeight(QFont.Weight.DemiBold)
    metrics = QFontMetrics(font)
    text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, 260)
    area = QRect(0, 0, metrics.horizontalAdvance(text) + 9, metrics.height() + 1)
    tag = QPixmap(area.size() * ratio)
    tag.setDevicePixelRatio(ratio)
    tag.fill(Qt.GlobalColor.transparent)
    with QPainter(tag) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour) if solid else translucent(look.INK, 0.85))
        painter.drawRoundedRect(area, 3, 3)
        painter.setFont(font)
        painter.setPen(QColor(look.INK if solid else colour))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
    return tag


def draw_title(painter: QPainter, title: str, pane: QRectF) -> None:
    """Which set a pane shows, or why it has no photo."""
    metrics = QFontMetricsF(painter.font())
    text = metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, pane.width() - 30)
    tag = QRectF(6, 6, metrics.horizontalAdvance(text) + 14, metrics.height() + 6)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(translucent(look.INK, 0.85))
    painter.drawRoundedRect(tag, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def _text(target: ReviewObject, iou: float | None) -> str:
    text = target.label if target.score is None else f"{target.label} {target.score:.2f}"
    text += " (crowd)" if target.crowd else ""
    return text if iou is None else f"{text} · IoU {iou:.2f}"


def _spots(box: Floats, size: tuple[float, float], pane: QRectF) -> list[Box]:
    """Where a tag may go, best first: above its box, then below, always within the pane."""
    left, top, right, bottom = box.tolist()
    width, height = size
    xs = [max(min(round(x), pane.width() - width), 0) for x in (left - 1, right + 1 - width)]
    ys = [
        max(min(round(y), pane.height() - height), 0) for y in (top - height - _GAP, bottom + _GAP)
    ]
    return [(x, y, x + width, y + height) for y in ys for x in xs]


def _collides(spot: Box, occupied: Floats) -> bool:
    left, top, right, bottom = occupied.T
    return bool(((left < spot[2]) & (top < spot[3]) & (right > spot[0]) & (bottom > spot[1])).any())
