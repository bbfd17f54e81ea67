"""Small pieces of drawing and picking that scenes and tools share."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QByteArray, QDataStream, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPolygonF

from labelproof.data.arrays import Bools, Floats
from labelproof.data.masks import Mask, Polygons
from labelproof.gui.pens import pen, translucent
from labelproof.report import look


def in_view(corners: Floats, area: QRectF) -> Bools:
    left, top, right, bottom = corners.T
    return np.asarray(
        (right >= area.left())
        & (bottom >= area.top())
        & (left <= area.right())
        & (top <= area.bottom())
    )


def distances_to_lines(point: Floats, starts: Floats, ends: Floats) -> Floats:
    """From a point to the nearest place on each line. x and y are along the last axis."""
    line, offset = ends - starts, point - starts
    along = ((offset * line).sum(axis=-1) / np.maximum((line**2).sum(axis=-1), 1e-12)).clip(0, 1)
    return np.asarray(np.linalg.norm(offset - along[..., None] * line, axis=-1))


def polygon_of(points: Floats) -> QPolygonF:
    stored = QByteArray(len(points).to_bytes(4) + points.astype(">f8").tobytes())
    QDataStream(stored) >> (polygon := QPolygonF())  # far quicker than point by point
    return polygon


def path_of(mask: Mask) -> QPainterPath:
    path = QPainterPath()
    path.setFillRule(
        Qt.FillRule.WindingFill if isinstance(mask, Polygons) else Qt.FillRule.OddEvenFill
    )
    for ring in mask.outlines():
        path.addPolygon(polygon_of(ring))
        path.closeSubpath()
    return path


def in_white(painter: QPainter, draw: Callable[[], None]) -> None:
    """A white line with a dark edge shows on anything."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    dense = painter.device().devicePixelRatioF()
    for each in pen(translucent(look.INK, 0.6), 3 * dense), pen("white", 1.4 * dense):
        painter.setPen(each)
        draw()


def draw_handles(painter: QPainter, points: Floats, radius: float = 3.5) -> None:
    """At x, y places in the pane."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(pen(look.INK, 1))
    painter.setBrush(QColor("white"))
    for x, y in points.tolist():
        painter.drawEllipse(QPointF(x, y), radius, radius)
