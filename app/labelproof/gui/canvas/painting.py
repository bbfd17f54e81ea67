"""Small pieces of drawing that scenes and tools share."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from labelproof.data.arrays import Bools, Floats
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


def in_white(painter: QPainter, draw: Callable[[], None]) -> None:
    """A white line with a dark edge shows on anything."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    dense = painter.device().devicePixelRatioF()
    for each in pen(translucent(look.INK, 0.6), 3 * dense), pen("white", 1.4 * dense):
        painter.setPen(each)
        draw()


def draw_handles(painter: QPainter, points: list[QPointF], radius: float = 3.5) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(pen(look.INK, 1))
    painter.setBrush(QColor("white"))
    for point in points:
        painter.drawEllipse(point, radius, radius)
