"""Drawing the photo and the shapes."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.objects import Flag
from labelproof.gui.canvas.photos import Pyramid
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.pens import pen, translucent
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look

CROWDED = 250  # with more shapes in view, lines are one pixel wide: ten times cheaper to draw
_INTRICATE = 2000  # so are those of an outline with more corners
_BLOCKY_SCALE = 10  # from here on, single pixels are shown as squares
_DIMMED = 0.7


def draw_photo(painter: QPainter, levels: Pyramid, target: QRectF) -> None:
    needed = target.width() * painter.device().devicePixelRatioF()
    photo = next((level for level in reversed(levels) if level.width() >= needed), levels[0])
    smooth = target.width() < _BLOCKY_SCALE * photo.width()
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.drawImage(target, photo)


def in_view(corners: Floats, pane: QRectF) -> Bools:
    left, top, right, bottom = corners.T
    return np.asarray(
        (right >= pane.left())
        & (bottom >= pane.top())
        & (left <= pane.right())
        & (top <= pane.bottom())
    )


class Overlay:
    """One frame's drawing of a pane's shapes."""

    def __init__(
        self, painter: QPainter, shapes: Shapes, viewport: Viewport, pane: QRectF, part: QRectF
    ) -> None:
        """Only `part` of the pane is drawn."""
        self._painter, self._shapes, self._transform = painter, shapes, viewport.transform
        corners = viewport.to_pane(shapes.corners)
        self._visible = in_view(corners, part)
        self._crowded = np.count_nonzero(in_view(corners, pane)) > CROWDED
        # Qt would lay dashes along the whole of an edge that is far out of view.
        self._corners = corners.round().clip(-10, max(pane.width(), pane.height()) + 10)

    def draw(self, hovered: Bools, opacity: float) -> None:
        shapes, painter = self._shapes, self._painter
        focused = shapes.selected | shapes.related | hovered
        crowded = self._crowded
        dimmed = shapes.selected.any() and not crowded
        painter.setOpacity(opacity * (_DIMMED if dimmed else 1))
        self._draw(self._visible & ~focused, 1 if crowded or dimmed else look.LINE_WIDTH)
        painter.setOpacity(1)
        lit = self._visible & (shapes.selected | hovered)
        self._draw(self._visible & focused & ~lit, look.LINE_WIDTH)
        self._draw(lit, 1 if np.count_nonzero(lit) > CROWDED else look.LINE_WIDTH, lit=True)

    def _draw(self, chosen: Bools, width: float, lit: bool = False) -> None:
        shapes = self._shapes
        dense = 1 if self._crowded else self._painter.device().devicePixelRatioF()
        groups = shapes.paint * 2 + shapes.side
        for key in np.flatnonzero(np.bincount(groups[chosen])).tolist():
            colour, side = shapes.palette[key // 2], key % 2
            group = (chosen & (groups == key)).nonzero()[0]
            pens = [pen(colour, width * dense, dashed=side != TRUTH)]
            if width > 1:
                pens.insert(0, pen(translucent(look.INK, 0.45), (width + 2) * dense))
                if side != TRUTH:  # the edge follows the dashes
                    pens[0].setDashPattern([n * width / (width + 2) for n in look.DASHES])
            masked = shapes.objects.has(Flag.MASKED, group) & shapes.as_masks
            fill = translucent(colour, look.MASK_FILL * (2 if lit else 1))
            self._draw_masks(group[masked], pens, fill)
            self._draw_boxes(group[~masked], pens, translucent(colour, 0.14) if lit else None)

    def _draw_boxes(self, group: Ints, pens: list[QPen], fill: QColor | None) -> None:
        painter = self._painter
        if not len(group):
            return
        painter.save()
        if pens[0].widthF() <= 1:  # Qt clips thin lines by itself
            painter.setTransform(self._transform)
            rectangles = self._shapes.figures.rectangles(self._shapes.objects.xywh)[group].tolist()
        else:
            corners = self._corners[group]
            corners[:, 2:] -= corners[:, :2]
            rectangles = list(map(QRectF, *corners.T.tolist()))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for each in pens:
            painter.setPen(each)
            painter.setBrush(fill if fill and each is pens[0] else Qt.BrushStyle.NoBrush)
            painter.drawRects(rectangles)
        painter.restore()

    def _draw_masks(self, group: Ints, pens: list[QPen], fill: QColor) -> None:
        painter = self._painter
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(pens) > 1)
        painter.setTransform(self._transform)
        painter.setBrush(fill)
        thin = QPen(pens[-1])
        thin.setWidth(1)
        for index in group.tolist():
            if path := self._shapes.outline(index):
                painter.setPen(thin if path.elementCount() > _INTRICATE else pens[-1])
                painter.drawPath(path)
        painter.restore()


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
