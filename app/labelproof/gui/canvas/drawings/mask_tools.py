"""The tools that change pixels."""

import math
from typing import ClassVar

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPolygonF

from labelproof.data import strokes
from labelproof.data.masks import Runs
from labelproof.data.words import tr, tr_later
from labelproof.gui.canvas.painting import draw_handles, in_white
from labelproof.gui.canvas.select_tool import holds_loose_objects
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import (
    Pointer,
    Tool,
    Toolbox,
    finish_command,
    paint_class,
    paint_target,
)
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.command import Command
from labelproof.gui.pens import translucent
from labelproof.gui.session import Session
from labelproof.review import Review


def _xy(point: QPointF) -> strokes.Point:
    return point.x(), point.y()


class MaskTool(Tool):
    """Shift+click or Ctrl+click picks the object to work on without changing tool."""

    def click(self, pointer: Pointer) -> None:
        if pointer.modified:
            self.session.select(pointer.under(self.reach)[:1])
        else:
            self.use(pointer)

    def use(self, pointer: Pointer) -> None:
        pass

    def add(self, review: Review, pointer: Pointer, area: Runs) -> None:
        """Give pixels to the selection or, without one, to a new object."""
        if target := paint_target(self.session):
            review.paint(target, area)
        elif area.area:
            target = review.add_mask(
                self.session.image, paint_class(self.session), area, pointer.owner
            )
        self.session.select([target] if target else self.session.selection)


class Brush(MaskTool):
    name, keys, icon = "brush", "B", "brush"
    title = tr_later("Brus&h")
    hint = tr_later(
        "Paints the selected object, or a new one. Shift+click picks. [ and ] change the size."
    )
    options: ClassVar[tuple[str, ...]] = "class", "size"
    click_edits = True

    def use(self, pointer: Pointer) -> None:
        self.begin_drag(pointer)
        self.drag(pointer, pointer)
        self.end_drag(pointer)

    def begin_drag(self, start: Pointer) -> bool:
        self._last = start.point
        self.session.begin_gesture()
        return True

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        radius = max(self.session.view.brush_size / 2, 0.71)  # always reaches a pixel's centre
        area = strokes.stroke(_xy(self._last), _xy(pointer.point), radius, self.image_size)
        self._last, self.position = pointer.point, pointer.in_pane
        self.session.edit(lambda review: self.apply(review, start, area))

    def apply(self, review: Review, pointer: Pointer, area: Runs) -> None:
        self.add(review, pointer, area)

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        if (centre := self.position) is not None:
            radius = self.session.view.brush_size / 2 * self.viewport.scale
            in_white(painter, lambda: painter.drawEllipse(centre, radius, radius))


class Eraser(Brush):
    name, keys, icon = "eraser", "E", "eraser"
    title = tr_later("&Eraser")
    hint = tr_later(
        "Takes pixels from the selected object. Shift+click picks. [ and ] change the size."
    )
    options = ("size",)

    def begin_drag(self, start: Pointer) -> bool:
        if not paint_target(self.session):
            self.session.select([o for o in start.under(self.reach) if not o.owner.locked][:1])
        return super().begin_drag(start)

    def apply(self, review: Review, pointer: Pointer, area: Runs) -> None:
        if target := paint_target(self.session):
            review.erase(target, area)


class IgnoreBrush(Brush):
    name, keys, icon = "ignore", "I", "ignore"
    title = tr_later("Paint as &Ignored")
    hint = tr_later(
        "Paints pixels that are not scored: void in a label map, a crowd among instances."
    )
    options = ("size",)

    def apply(self, review: Review, pointer: Pointer, area: Runs) -> None:
        session, target = self.session, paint_target(self.session)
        if not holds_loose_objects(pointer.owner):
            review.paint_ignored(session.image, area, pointer.owner)
        elif target and target.crowd:
            review.paint(target, area)
        elif area.area:
            session.select([review.add_mask(session.image, paint_class(session), area)])
            review.set_crowd(session.selection)


class Fill(MaskTool):
    name, keys, icon = "fill", "F", "fill"
    title = tr_later("&Fill")
    hint = tr_later(
        "Click an area of the label map, or a hole in the selected mask. Shift+click picks."
    )
    options = ("class",)
    click_edits = True

    def use(self, pointer: Pointer) -> None:
        (x, y), (width, height) = _xy(pointer.point), self.image_size
        target = paint_target(self.session)

        def fill(review: Review) -> None:
            owner = target.owner if target else pointer.owner
            area = review.editor.area_at(owner, self.session.image, int(x), int(y), target)
            self.add(review, pointer, area)

        if 0 <= x < width and 0 <= y < height:
            self.session.edit(fill)


class PolygonTool(MaskTool):
    name, keys, icon = "polygon", "P", "polygon"
    title = tr_later("Draw a Pol&ygon")
    hint = tr_later("Click the corners, then the first again or Enter. Esc gives up.")

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._points: list[QPointF] = []
        self._latest: Pointer | None = None

    @property
    def busy(self) -> bool:
        return bool(self._points)

    def use(self, pointer: Pointer) -> None:
        self._latest, point = pointer, QPointF(*self.on_image(pointer.point))
        ends = self._points[:1] + self._points[-1:]
        if any((point - end).manhattanLength() <= 1.5 * self.reach for end in ends):
            self.finish()
        else:
            self._points.append(point)

    def finish(self) -> None:
        session, pointer, points = self.session, self._latest, [*map(_xy, self._points)]
        if pointer is None or len(points) < 3:
            return

        def add(review: Review, name: str) -> None:
            session.select([review.add_polygon(session.image, name, points, pointer.owner)])

        def answer(name: str | None) -> None:
            self.cancel()
            if name is not None:
                session.edit(lambda review: add(review, name))

        suggested = session.suggested_class(pointer.owner, strokes.polygon(points).bounds())
        session.class_requested.emit(suggested, pointer.on_screen, answer)

    def cancel(self) -> None:
        self._points = []

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        corners = [self.viewport.transform.map(point) for point in self._points]
        line = QPolygonF(corners + ([self.position] if self.position and corners else []))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(translucent("white", 0.2))
        painter.drawPolygon(line)
        in_white(painter, lambda: painter.drawPolyline(line))
        draw_handles(painter, np.array([corner.toTuple() for corner in corners]))


class Knife(MaskTool):
    name, keys, icon = "knife", "X", "knife"
    title = tr_later("Spli&t")
    hint = tr_later("Drag a line through an object to split it in two.")

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._line: QLineF | None = None

    def use(self, pointer: Pointer) -> None:
        self.session.select(pointer.under(self.reach)[:1])

    def begin_drag(self, start: Pointer) -> bool:
        return True

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        self._line = QLineF(start.point, pointer.point)

    def end_drag(self, pointer: Pointer) -> None:
        session, line, self._line = self.session, self._line, None
        if line is None:
            return
        crossed = [o for o in pointer.shapes.at(line.center(), self.reach) if not o.owner.locked]
        if not (target := paint_target(session) or next(iter(crossed), None)):
            session.refuse(tr("Select the object to split, or draw the line across its middle."))
            return
        side = strokes.left_of(_xy(line.p1()), _xy(line.p2()), self.image_size)
        piece = min(target.runs & side, target.runs - side, key=lambda part: part.area)

        def answer(name: str | None) -> None:
            if name is not None:
                session.edit(lambda review: session.select([review.split(target, piece, name)]))

        if target.stuff and piece.area:
            session.class_requested.emit(session.last_class, pointer.on_screen, answer)
        else:
            answer(target.label)

    def cancel(self) -> None:
        self._line = None

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        if (line := self._line) is not None:
            in_white(painter, lambda: painter.drawLine(self.viewport.transform.map(line)))


def _brush_size_command(name: str, text: str, keys: str, factor: float) -> Command[Toolbox]:
    def resize(toolbox: Toolbox) -> None:
        size = toolbox.session.view.brush_size
        wanted = math.ceil(size * factor) if factor > 1 else math.floor(size * factor)
        toolbox.session.set_view(brush_size=min(max(wanted, 1), 200))

    return Command(name, text, resize, keys, during_drag=True)


PAINTING_TOOLS = PolygonTool, Brush, Eraser, Fill, Knife, IgnoreBrush
PAINTING_COMMANDS: tuple[Command[Toolbox], ...] = (
    _brush_size_command("larger_brush", tr_later("&Larger Brush"), "]", 1.25),
    _brush_size_command("smaller_brush", tr_later("S&maller Brush"), "[", 0.8),
    finish_command(tr_later("&Close the Polygon")),
)
