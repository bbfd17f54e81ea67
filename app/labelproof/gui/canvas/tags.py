"""The name tags beside shapes. A tag that would cover a small object is left out."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from labelproof.data.arrays import Bools, Floats
from labelproof.data.objects import Flag
from labelproof.gui.canvas.painting import in_view, translucent
from labelproof.gui.canvas.shapes import Shapes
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
    font = QFont(painter.font())
    font.setPointSizeF(font.pointSizeF() * 0.9)
    font.setWeight(QFont.Weight.DemiBold)
    painter.setFont(font)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    metrics = QFontMetricsF(font)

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
    occupied = corners[visible & (extent < _SMALL)]

    for index in order[(wanted & visible)[order]][:_MOST].tolist():
        text = _text(shapes[index], bool(pointed[index]) and session.scored)
        text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, 260)
        size = metrics.horizontalAdvance(text) + 9, metrics.height() + 1
        spots = _spots(corners[index], size, pane)
        free = spots[~_collide(spots, occupied)]
        if not len(free) and not pointed[index]:
            continue
        spot = (free if len(free) else spots)[0]
        occupied = np.vstack([occupied, spot])
        tag = QRectF(spot[0], spot[1], *size)
        painter.setOpacity(1 if pointed[index] else session.view.opacity)
        # Like their lines, labels' tags are solid and predictions' are hollow.
        colour, is_truth = QColor(shapes.colour[index]), shapes.side[index] == TRUTH
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour if is_truth else translucent(look.INK, 0.85))
        painter.drawRoundedRect(tag, 3, 3)
        painter.setPen(QColor(look.INK) if is_truth else colour)
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
    painter.setOpacity(1)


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


def _text(target: ReviewObject, with_iou: bool) -> str:
    text = target.label if target.score is None else f"{target.label} {target.score:.2f}"
    text += " (crowd)" if target.crowd else ""
    return f"{text} · IoU {target.iou:.2f}" if with_iou and target.counterpart else text


def _spots(box: Floats, size: tuple[float, float], pane: QRectF) -> Floats:
    """Where a tag may go, best first: above its box, then below, always within the pane."""
    left, top, right, bottom = box.tolist()
    width, height = size
    rows = top - height - _GAP, bottom + _GAP
    starts = np.array([(x, y) for y in rows for x in (left - 1, right + 1 - width)]).round()
    starts = np.maximum(np.minimum(starts, (pane.width() - width, pane.height() - height)), 0)
    return np.hstack([starts, starts + size])


def _collide(spots: Floats, occupied: Floats) -> Bools:
    apart = (spots[:, None, :2] >= occupied[:, 2:]) | (spots[:, None, 2:] <= occupied[:, :2])
    return np.asarray(~np.all(apart.any(axis=2), axis=1))
