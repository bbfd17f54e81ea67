"""Upright boxes. Other drawings build on their scene, legend and tool."""

from functools import cached_property
from typing import ClassVar

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from labelproof.data.arrays import Bools, Ints
from labelproof.data.boxes import Box, from_corners
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.objects import outline_of
from labelproof.data.words import tr_later
from labelproof.gui.canvas.drawing import (
    Drawing,
    LegendEntry,
    class_legend,
    line_legend,
    outcome_legend,
)
from labelproof.gui.canvas.painting import draw_handles, in_view, path_of
from labelproof.gui.canvas.scene import IN_FOCUS, Scene
from labelproof.gui.canvas.select_tool import SelectTool, holds_loose_objects, is_movable
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import Pointer, Tool
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.command import Need
from labelproof.gui.pens import pen, translucent
from labelproof.gui.session import Session
from labelproof.metrics.pairing import TRUTH
from labelproof.report import look
from labelproof.review import Review, ReviewObject

_INTRICATE = 2000  # corners; an outline with more is drawn thin
_LIT_FILL = 0.14
_TINY = 14  # screen pixels; a smaller object gets a tag only when pointed at
_MOST_WHOLE = 20  # objects; of a larger selection, only what the task compares is shown


class OutlineScene(Scene):
    """In a crowd, lines are one of the device's pixels wide: ten times cheaper to draw."""

    draws_points: ClassVar[bool] = False
    path_fill: ClassVar[float] = 0
    """How opaque the inside of a path is."""

    @cached_property
    def focused(self) -> Bools:
        return self.shapes.selected | self.shapes.related | self.hovered

    def looks(self) -> Ints:
        shapes = self.shapes
        looks = shapes.outlines.serial * len(shapes.palette) + shapes.paint
        return np.where(self.focused, IN_FOCUS, looks)

    def wants_tags(self, pointed: Bools) -> Bools:
        return super().wants_tags(pointed) | (self.session.view.labels and self.extents >= _TINY)

    def draw_cached(self, painter: QPainter, part: QRectF) -> None:
        painter.setOpacity(self.session.view.opacity)
        self.draw_shapes(painter, in_view(self.corners, part) & ~self.focused, self.crowded)
        painter.setOpacity(1)

    def draw_focus(self, painter: QPainter) -> None:
        focused = self.focused & self.visible
        lit = focused & (self.shapes.selected | self.hovered)
        thin = self.is_crowd(focused)
        self.draw_shapes(painter, focused & ~lit, thin)
        self.draw_shapes(painter, lit, thin, lit=True)
        if len(selected := np.flatnonzero(self.shapes.selected)) <= _MOST_WHOLE:
            for row in selected.tolist():
                self.draw_other_parts(painter, row)

    def draw_other_parts(self, painter: QPainter, row: int) -> None:
        """Faintly, what the task does not compare of an object. It moves with the rest."""
        shapes, objects = self.shapes, self.shapes.objects
        if not is_movable(shapes[row]):
            return
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setTransform(self.transform)
        painter.setPen(pen(translucent("white", 0.75), 1))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        has_outline = objects.mask[row] or objects.extra.value(CORNERS, row)
        if has_outline and not shapes.outlines.is_path[row]:
            painter.drawPath(path_of(outline_of(objects, row)))
        painter.restore()
        if not self.draws_points and (points := objects.extra.value(KEYPOINTS, row)):
            places = np.reshape([point[:2] for point in points if point[2] > 0], (-1, 2))
            draw_handles(painter, self.viewport.to_pane(places), radius=2)

    def draw_shapes(self, painter: QPainter, chosen: Bools, thin: bool, lit: bool = False) -> None:
        shapes, rows = self.shapes, np.flatnonzero(chosen)
        if not len(rows):
            return
        pixel = 1 if self.crowded else painter.device().devicePixelRatioF()
        styles = shapes.paint[rows] * 2 + shapes.side[rows]
        in_focus = bool(self.focused[rows[0]])  # which holds for all of them, or for none
        painter.save()
        for style in np.flatnonzero(np.bincount(styles)).tolist():
            colour, group = shapes.palette[style // 2], rows[styles == style]
            pens = line_pens(colour, pixel, thin, style % 2 != TRUTH, in_focus)
            is_path = shapes.outlines.is_path[group]
            if is_path.any():
                opacity = max(1.4 * self.path_fill, _LIT_FILL) if lit else self.path_fill
                fill = translucent(colour, opacity)
                self._draw_paths(painter, group[is_path], pens, fill)
            if not is_path.all():
                painter.setBrush(translucent(colour, _LIT_FILL) if lit else Qt.BrushStyle.NoBrush)
                self._draw_boxes(painter, group[~is_path], pens)
        painter.restore()

    def _draw_boxes(self, painter: QPainter, rows: Ints, pens: list[QPen]) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        if pens[0].widthF() <= 1:
            painter.setTransform(self.transform)
            rectangles = self.shapes.outlines.drawn[rows].tolist()
        else:  # Qt would lay wide dashes along the whole of an edge that is far out of view
            painter.resetTransform()
            corners = self.corners[rows].round().clip(-10, max(self.pane.size().toTuple()) + 10)
            corners[:, 2:] -= corners[:, :2]
            rectangles = [*map(QRectF, *corners.T.tolist())]
        for each in pens:
            painter.setPen(each)
            painter.drawRects(rectangles)
            painter.setBrush(Qt.BrushStyle.NoBrush)

    def _draw_paths(self, painter: QPainter, rows: Ints, pens: list[QPen], fill: QColor) -> None:
        outlines, hairline = self.shapes.outlines, QPen(pens[-1])
        hairline.setWidth(1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not self.crowded)
        painter.setTransform(self.transform)
        painter.setBrush(fill if fill.alpha() else Qt.BrushStyle.NoBrush)
        intricate = outlines.vertices[rows] > _INTRICATE
        for each, group in (hairline, intricate), *((line, ~intricate) for line in pens):
            painter.setPen(each)
            for path in outlines.drawn[rows[group]]:
                painter.drawPath(path)


def line_pens(
    colour: str, pixel: float, thin: bool, dashed: bool, in_focus: bool = False
) -> list[QPen]:
    """A thin line, or an edge and the wide line over it. A white edge marks the focus."""
    if thin:
        return [pen(colour, pixel, dashed)]
    width = look.LINE_WIDTH
    edge = pen("white" if in_focus else translucent(look.INK, 0.45), (width + 2) * pixel)
    if dashed:
        edge.setDashPattern([length * width / (width + 2) for length in look.DASHES])
    return [edge, pen(colour, width * pixel, dashed)]


class BoxTool(Tool):
    """The box is a real object from its first pixel, so that the figures follow it."""

    name, keys, icon = "box", "R", "box"
    title = tr_later("Draw a &Box")
    hint = tr_later("Drag to draw a box, then choose its class. Esc goes back to selecting.")
    needs = (
        Need(
            lambda session: holds_loose_objects(session.review.ground_truth),
            tr_later("A label map has no boxes of its own. Paint a segment instead."),
        ),
    )

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self.drawn: ReviewObject | None = None

    def begin_drag(self, start: Pointer) -> bool:
        self.drawn = self.position = None
        self.session.begin_gesture()
        return True

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        corners = self.on_image(start.point), self.on_image(pointer.point)
        (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
        if left < right and top < bottom:
            self.session.edit(
                lambda review: self.draw_box(review, start, (left, top, right, bottom))
            )

    def end_drag(self, pointer: Pointer) -> None:
        if self.drawn is None:
            self.session.end_gesture()
        else:
            self.session.ask_class(pointer.on_screen)

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        if self.position is not None:
            x, y, far = round(self.position.x()), round(self.position.y()), 1e4
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(pen(translucent("white", 0.6), 1))
            painter.drawLines([QLineF(x, 0, x, far), QLineF(0, y, far, y)])

    def draw_box(self, review: Review, start: Pointer, box: Box) -> None:
        if self.drawn is None:
            self.drawn = review.add_box(
                self.session.image, self.session.last_class, box, start.owner
            )
            self.session.select([self.drawn])
        review.set_box(self.drawn, box)
        review.set_label(self.drawn, self.session.suggested_class(start.owner, from_corners(box)))


def outline_legend(session: Session) -> list[LegendEntry]:
    review, by_set = session.review, Shapes.colours_by_set(session)
    lines = [] if by_set else line_legend(review)
    if session.view.colour_by_class:
        return lines + class_legend(session, review.ground_truth)
    if by_set:
        return [LegendEntry(owner.name, look.set_colour(owner.number)) for owner in review.sets]
    return lines + outcome_legend(review)


DRAWING = Drawing(
    shapes=Shapes, scene=OutlineScene, legend=outline_legend, select=SelectTool, tools=(BoxTool,)
)
