"""Boxes and instance masks, as lines."""

from functools import cached_property

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from labelproof.data.arrays import Bools, Ints
from labelproof.gui.canvas.painting import in_view
from labelproof.gui.canvas.scene import NOT_STILL, Scene
from labelproof.gui.pens import pen, translucent
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look

_INTRICATE = 2000  # corners; an outline with more is drawn thin
_DIMMED = 0.7
_LIT_FILL = 0.14


class OutlineScene(Scene):
    """In a crowd, lines are one of the device's pixels wide: ten times cheaper to draw."""

    @cached_property
    def _focused(self) -> Bools:
        return self.shapes.selected | self.shapes.related | self.hovered

    @property
    def _dimmed(self) -> bool:
        return not self.crowded and bool(self.shapes.selected.any())

    def setting(self) -> tuple[object, ...]:
        return *super().setting(), self._dimmed

    def looks(self) -> Ints:
        shapes = self.shapes
        looks = shapes.figures.serial * len(shapes.palette) + shapes.paint
        return np.where(self._focused, NOT_STILL, looks)

    def draw_still(self, painter: QPainter, part: QRectF) -> None:
        painter.setOpacity(self.session.view.opacity * (_DIMMED if self._dimmed else 1))
        thin = self.crowded or self._dimmed
        self._draw(painter, in_view(self.corners, part) & ~self._focused, thin)
        painter.setOpacity(1)

    def draw_focus(self, painter: QPainter) -> None:
        focused = self._focused & self.visible
        lit = focused & (self.shapes.selected | self.hovered)
        thin = self.is_crowd(focused)
        self._draw(painter, focused & ~lit, thin)
        self._draw(painter, lit, thin, lit=True)

    def _draw(self, painter: QPainter, chosen: Bools, thin: bool, lit: bool = False) -> None:
        shapes, rows = self.shapes, np.flatnonzero(chosen)
        if not len(rows):
            return
        pixel = 1 if self.crowded else painter.device().devicePixelRatioF()
        styles = shapes.paint[rows] * 2 + shapes.side[rows]
        painter.save()
        for style in np.flatnonzero(np.bincount(styles)).tolist():
            colour, group = shapes.palette[style // 2], rows[styles == style]
            pens = _pens(colour, pixel, thin, dashed=style % 2 != TRUTH)
            masked = shapes.figures.masked[group]
            if masked.any():
                fill = translucent(colour, look.MASK_FILL * (2 if lit else 1))
                self._draw_masks(painter, group[masked], pens, fill)
            if not masked.all():
                painter.setBrush(translucent(colour, _LIT_FILL) if lit else Qt.BrushStyle.NoBrush)
                self._draw_boxes(painter, group[~masked], pens)
        painter.restore()

    def _draw_boxes(self, painter: QPainter, rows: Ints, pens: list[QPen]) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        if pens[0].widthF() <= 1:
            painter.setTransform(self.transform)
            rectangles = self.shapes.figures.drawn[rows].tolist()
        else:  # Qt would lay wide dashes along the whole of an edge that is far out of view
            painter.resetTransform()
            corners = self.corners[rows].round().clip(-10, max(self.pane.size().toTuple()) + 10)
            corners[:, 2:] -= corners[:, :2]
            rectangles = [*map(QRectF, *corners.T.tolist())]
        for each in pens:
            painter.setPen(each)
            painter.drawRects(rectangles)
            painter.setBrush(Qt.BrushStyle.NoBrush)

    def _draw_masks(self, painter: QPainter, rows: Ints, pens: list[QPen], fill: QColor) -> None:
        figures, hairline = self.shapes.figures, QPen(pens[-1])
        hairline.setWidth(1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(pens) > 1)
        painter.setTransform(self.transform)
        painter.setBrush(fill)
        intricate = figures.vertices[rows] > _INTRICATE
        for each, group in (hairline, rows[intricate]), (pens[-1], rows[~intricate]):
            painter.setPen(each)
            for path in figures.drawn[group]:
                painter.drawPath(path)


def _pens(colour: str, pixel: float, thin: bool, dashed: bool) -> list[QPen]:
    """A thin line, or a dark edge and the wide line that goes over it."""
    if thin:
        return [pen(colour, pixel, dashed)]
    width = look.LINE_WIDTH
    edge = pen(translucent(look.INK, 0.45), (width + 2) * pixel)
    if dashed:
        edge.setDashPattern([length * width / (width + 2) for length in look.DASHES])
    return [edge, pen(colour, width * pixel, dashed)]
