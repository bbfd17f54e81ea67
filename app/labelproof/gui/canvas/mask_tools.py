"""The tools that change pixels."""

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter, QPolygonF

from labelproof.data import strokes
from labelproof.data.masks import Runs
from labelproof.gui.canvas.painting import draw_handles, in_white
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import Pointer, Tool
from labelproof.gui.canvas.viewport import Viewport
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
        if target := self.session.paint_target:
            review.paint(target, area)
        elif area.area:
            target = review.add_mask(
                self.session.image, self.session.paint_class, area, pointer.owner
            )
        self.session.select([target] if target else self.session.selection)


class Brush(MaskTool):
    hint = "Paints the selected object, or a new one. Shift+click picks. [ and ] change the size."
    options: tuple[str, ...] = "class", "size"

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
    hint = "Takes pixels from the selected object. Shift+click picks. [ and ] change the size."
    options = ("size",)

    def begin_drag(self, start: Pointer) -> bool:
        if not self.session.paint_target:
            self.session.select([o for o in start.under(self.reach) if not o.owner.locked][:1])
        return super().begin_drag(start)

    def apply(self, review: Review, pointer: Pointer, area: Runs) -> None:
        if target := self.session.paint_target:
            review.erase(target, area)


class IgnoreBrush(Brush):
    hint = "Paints pixels that are not scored: void in a label map, a crowd among instances."
    options = ("size",)

    def apply(self, review: Review, pointer: Pointer, area: Runs) -> None:
        session = self.session
        if pointer.owner.annotations.is_map:
            review.paint_ignored(session.image, area, pointer.owner)
        elif session.paint_target and session.paint_target.crowd:
            review.paint(session.paint_target, area)
        elif area.area:
            session.select([review.add_mask(session.image, session.paint_class, area)])
            review.set_crowd(session.selection)


class Fill(MaskTool):
    hint = "Click an area of the label map, or a hole in the selected mask. Shift+click picks."
    options = ("class",)

    def use(self, pointer: Pointer) -> None:
        (x, y), (width, height) = _xy(pointer.point), self.image_size
        target = self.session.paint_target

        def fill(review: Review) -> None:
            owner = target.owner if target else pointer.owner
            area = review.area_at(owner, self.session.image, int(x), int(y), target)
            self.add(review, pointer, area)

        if 0 <= x < width and 0 <= y < height:
            self.session.edit(fill)


class PolygonTool(MaskTool):
    hint = "Click the corners, then the first again or Enter. Esc gives up."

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
        draw_handles(painter, corners)


class Knife(MaskTool):
    hint = "Drag a line through an object to split it in two."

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
        if not (target := session.paint_target or next(iter(crossed), None)):
            session.said.emit("Select the object to split, or draw the line across its middle.")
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
