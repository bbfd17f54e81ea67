"""Picking, moving and resizing."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.gui.canvas.painting import draw_handles, in_view
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import REACH, Pointer, Tool
from labelproof.gui.canvas.vertices import Vertex, vertex_at
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.pens import pen, translucent
from labelproof.gui.session import Session
from labelproof.review import Review, ReviewObject

Handle = tuple[int, int]
"""Along each axis: 0 for the near edge, 2 for the far one, and 1 for neither."""

_CURSORS = {
    (0, 0): Qt.CursorShape.SizeFDiagCursor,
    (2, 2): Qt.CursorShape.SizeFDiagCursor,
    (2, 0): Qt.CursorShape.SizeBDiagCursor,
    (0, 2): Qt.CursorShape.SizeBDiagCursor,
    (0, 1): Qt.CursorShape.SizeHorCursor,
    (2, 1): Qt.CursorShape.SizeHorCursor,
    (1, 0): Qt.CursorShape.SizeVerCursor,
    (1, 2): Qt.CursorShape.SizeVerCursor,
}
_VERTEX_CURSORS = {False: Qt.CursorShape.PointingHandCursor, True: Qt.CursorShape.CrossCursor}
_ROOMY = 36  # screen pixels that a side needs for a handle in its middle
_MOST_VERTICES = 500  # more than this in view would be a solid line of dots


def _movable(target: ReviewObject) -> bool:
    return not target.owner.locked and not target.owner.annotations.is_map


def move_within_image(review: Review, targets: list[ReviewObject], dx: int, dy: int) -> None:
    """Move objects, but push none further over the edge of the image."""
    corners = boxes.corners(np.array([t.owner.annotations.objects.xywh[t.id] for t in targets]))
    size = review.images.sizes[targets[0].image_index]
    least = np.minimum(np.ceil(-corners[:, :2].min(axis=0)), 0)
    most = np.maximum(np.floor(size - corners[:, 2:].max(axis=0)), 0)
    review.move(targets, *np.clip((dx, dy), least, most).tolist())


class SelectTool(Tool):
    hint = "Click to select, again for what lies below. Shift+drag selects several. Wheel zooms."
    _POLYGON_HINT = "Drag a corner to move it, or an edge to add one. Shift+click removes a corner."

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._step: Callable[[Review, QPointF, QPointF], None] | None = None
        self._band: QRectF | None = None
        self._last_click: QPointF | None = None

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        handle, vertex = self._handle_at(pointer), self._vertex_at(pointer)
        under = [] if handle or vertex else pointer.under(self.reach)
        self.hovered = under[0] if under else None
        self.hint = self._POLYGON_HINT if vertex else SelectTool.hint
        if handle:
            return _CURSORS[handle]
        if vertex:
            return _VERTEX_CURSORS[vertex.is_new]
        movable = self._grabbed(under) in self.session.selection
        return Qt.CursorShape.SizeAllCursor if movable else Qt.CursorShape.ArrowCursor

    def click(self, pointer: Pointer) -> None:
        under, selection = pointer.under(self.reach), self.session.selection
        last, self._last_click = self._last_click, pointer.point
        again = last is not None and (pointer.point - last).manhattanLength() <= self.reach
        vertex = self._vertex_at(pointer)
        if pointer.modified and vertex and not vertex.is_new:
            self.session.edit(lambda review: vertex.remove(review, selection[0]))
        elif pointer.modified:
            toggled = under[:1]
            self.session.select(
                o for o in selection + toggled if (o in selection) != (o in toggled)
            )
        elif again and len(selection) == 1 and selection[0] in under:
            self.session.select([under[(under.index(selection[0]) + 1) % len(under)]])
        else:
            self.session.select(under[:1])
        if under and not pointer.modified:
            self.session.mark_region(int(pointer.point.x()), int(pointer.point.y()))

    def begin_drag(self, start: Pointer) -> bool:
        session = self.session
        if start.modified:
            self._band = QRectF(start.point, start.point)
            return True
        if handle := self._handle_at(start):
            target = session.selection[0]
            self._step = lambda review, a, b: self._resize(target, handle, b - a)
        elif vertex := self._vertex_at(start):
            target = session.selection[0]
            self._step = lambda review, a, b: vertex.move(review, target, self.on_image(b))
        elif grabbed := self._grabbed(start.under(self.reach)):
            kept = session.selection if grabbed in session.selection else [grabbed]
            session.select(target for target in kept if _movable(target))
            self._step = lambda review, a, b: move_within_image(
                review, session.selection, *(b - a).toPoint().toTuple()
            )
        else:
            return False
        self.hovered = None
        session.begin_gesture()
        return True

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        if self._band is not None:
            self._band = QRectF(start.point, pointer.point).normalized()
        elif step := self._step:
            self.session.review.history.rewind_gesture()
            self.session.edit(lambda review: step(review, start.point, pointer.point))

    def end_drag(self, pointer: Pointer) -> None:
        if self._band is not None:
            self.session.select(self.session.selection + pointer.shapes.inside(self._band))
        else:
            self.session.end_gesture()
        self._band = self._step = None

    def cancel(self) -> None:
        super().cancel()
        self._band = self._step = None

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        if self._band is not None:
            painter.setPen(pen("white", 1, dashed=True))
            painter.setBrush(translucent("white", 0.12))
            painter.drawRect(self.viewport.transform.mapRect(self._band))
        if handles := self._handles(shapes):
            draw_handles(painter, list(handles.values()))
        elif rings := self._rings(shapes):
            corners = self.viewport.to_pane(np.tile(np.concatenate(rings), 2))
            corners = corners[in_view(corners, QRectF(painter.window()))]
            if len(corners) <= _MOST_VERTICES:
                draw_handles(painter, [*map(QPointF, *corners.T[:2].tolist())], radius=2.5)

    def _grabbed(self, under: list[ReviewObject]) -> ReviewObject | None:
        """What a drag from here moves: the selection if it is here, or else the best pick."""
        selected = set(self.session.selection)
        chosen = [target for target in under if target in selected]
        return next((target for target in chosen + under if _movable(target)), None)

    def _shapeable(self, shapes: Shapes) -> bool:
        selection = self.session.selection
        return len(selection) == 1 and _movable(selection[0]) and bool(shapes.selected.any())

    def _rings(self, shapes: Shapes) -> list[Floats]:
        editable = shapes.as_masks and self._shapeable(shapes)
        return self.session.selection[0].polygons if editable else []

    def _vertex_at(self, pointer: Pointer) -> Vertex | None:
        return vertex_at(self._rings(pointer.shapes), pointer.point.toTuple(), self.reach)

    def _handles(self, shapes: Shapes) -> dict[Handle, QPointF]:
        """In pane coordinates. Only a lone, editable box has them."""
        selection = self.session.selection
        if not self._shapeable(shapes) or (shapes.as_masks and selection[0].has_mask):
            return {}
        left, top, right, bottom = self.viewport.to_pane(np.array(selection[0].box)).tolist()
        xs, ys = (left, (left + right) / 2, right), (top, (top + bottom) / 2, bottom)
        return {
            (i, j): QPointF(xs[i], ys[j])
            for i, j in _CURSORS
            if (i != 1 or right - left > _ROOMY) and (j != 1 or bottom - top > _ROOMY)
        }

    def _handle_at(self, pointer: Pointer) -> Handle | None:
        distances = {
            handle: (point - pointer.in_pane).manhattanLength()
            for handle, point in self._handles(pointer.shapes).items()
        }
        near = [handle for handle, distance in distances.items() if distance <= 2 * REACH]
        return min(near, key=distances.__getitem__, default=None)

    def _resize(self, target: ReviewObject, handle: Handle, by: QPointF) -> None:
        box = list(target.box)
        corner = QPointF(box[handle[0] & 2], box[1 + (handle[1] & 2)])
        for axis, (edge, moved) in enumerate(zip(handle, self.on_image(corner + by), strict=True)):
            if edge != 1:
                box[axis + edge] = moved
        (left, right), (top, bottom) = sorted(box[::2]), sorted(box[1::2])
        self.session.review.set_box(
            target, (left, top, right + (left == right), bottom + (top == bottom))
        )
