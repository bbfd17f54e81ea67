"""Picking and moving objects, and the handles that reshape them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.words import tr, tr_later
from labelproof.gui.canvas.painting import draw_handles
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import REACH, Pointer, Tool
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.pens import pen, translucent
from labelproof.gui.session import Session
from labelproof.review import ObjectSet, Review, ReviewObject

Drag = Callable[[Pointer, Pointer], None]
"""Makes the whole edit, from where the drag began to where it is now."""

ROOMY = 36  # screen pixels that a side needs for a handle in its middle
_RESIZE_CURSORS = (
    Qt.CursorShape.SizeHorCursor,
    Qt.CursorShape.SizeFDiagCursor,
    Qt.CursorShape.SizeVerCursor,
    Qt.CursorShape.SizeBDiagCursor,
)


class Handle(NamedTuple):
    cursor: Qt.CursorShape
    drag: Drag
    hint: str = ""
    remove: Callable[[], None] | None = None
    """What Shift+click does."""


def resize_cursor(dx: float, dy: float) -> Qt.CursorShape:
    """The arrows that point most nearly in a direction."""
    return _RESIZE_CURSORS[round(np.arctan2(dy, dx) / (np.pi / 4)) % 4]


def nearest_handle(places: Floats, pointer: Pointer) -> int | None:
    """Which of some x, y places in the pane the pointer is on. NaN is no place."""
    distances = np.nan_to_num(np.abs(places - pointer.in_pane.toTuple()).sum(axis=1), nan=np.inf)
    return int(distances.argmin()) if distances.min(initial=np.inf) <= 2 * REACH else None


def holds_loose_objects(owner: ObjectSet) -> bool:
    """Segments that share out the pixels of an image can only be painted."""
    return not owner.annotations.is_map


def is_movable(target: ReviewObject) -> bool:
    return not target.owner.locked and holds_loose_objects(target.owner)


def move_within_image(review: Review, targets: list[ReviewObject], dx: int, dy: int) -> None:
    """Move objects, but push none further over the edge of its image."""
    corners = boxes.corners(np.array([t.owner.annotations.objects.xywh[t.id] for t in targets]))
    sizes = review.images.sizes[[target.image_index for target in targets]]
    least = np.minimum(np.ceil(-corners[:, :2].min(axis=0)), 0)
    most = np.maximum(np.floor((sizes - corners[:, 2:]).min(axis=0)), 0)
    review.move(targets, *np.clip((dx, dy), least, most).tolist())


def _move_selection(session: Session, start: Pointer, pointer: Pointer) -> None:
    dx, dy = (pointer.point - start.point).toPoint().toTuple()
    move_within_image(session.review, session.selection, dx, dy)


class Handles:
    """What can be grabbed on an object: here, the corners and sides of its box."""

    def __init__(self, tool: Tool, target: ReviewObject) -> None:
        self.tool, self.target, self.review = tool, target, tool.session.review

    def at(self, pointer: Pointer) -> Handle | None:
        sides, places = self._places()
        if (found := nearest_handle(places, pointer)) is None:
            return None
        return Handle(resize_cursor(*sides[found]), partial(self._resize, sides[found]))

    def paint(self, painter: QPainter) -> None:
        places = self._places()[1]
        draw_handles(painter, places, radius=3.5 if np.ptp(places, axis=0).min() > 20 else 2)

    def stretch(self, dx: int, dy: int) -> None:
        """Move the right and bottom edges."""
        left, top, right, bottom = self.target.box
        far = max(right + dx, min(right, left + 1)), max(bottom + dy, min(bottom, top + 1))
        self.review.set_box(self.target, (left, top, *far))

    def _places(self) -> tuple[list[tuple[int, int]], Floats]:
        """Along each axis, a side is -1 for the near edge, 1 for the far one, 0 for neither."""
        near, far = self.tool.viewport.to_pane(np.reshape(self.target.box, (2, 2)))
        xs, ys = ((-1, 0, 1) if length > ROOMY else (-1, 1) for length in far - near)
        sides = [(x, y) for x in xs for y in ys if x or y]
        return sides, (near + far + np.array(sides) * (far - near)) / 2

    def _resize(self, sides: tuple[int, int], start: Pointer, pointer: Pointer) -> None:
        box = list(self.target.box)
        corner = QPointF(box[2 * (sides[0] > 0)], box[1 + 2 * (sides[1] > 0)])
        for axis, moved in enumerate(self.tool.on_image(corner + pointer.point - start.point)):
            if sides[axis]:
                box[axis + 1 + sides[axis]] = moved
        (left, right), (top, bottom) = sorted(box[::2]), sorted(box[1::2])
        self.review.set_box(
            self.target, (left, top, right + (left == right), bottom + (top == bottom))
        )


class SelectTool(Tool):
    name, keys, icon = "select", "V", "select"
    title = tr_later("&Select and Move")
    hint = tr_later(
        "Click to select, again for what lies below. Shift+drag selects several. Wheel zooms."
    )

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._drag: Drag | None = None
        self._band: QRectF | None = None
        self._last_click: QPointF | None = None
        self._handle_hint = ""

    def handles_of(self, target: ReviewObject) -> Handles:
        return Handles(self, target)

    def describe(self) -> str:
        target = self.hovered
        if target and not target.deleted and self.session.scored:
            return f"{target.label} #{target.cited}: {target.reason}"
        return self._handle_hint or tr(self.hint)

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        handle = self.handle_at(pointer)
        under = [] if handle else pointer.under(self.reach)
        self.hovered, self._handle_hint = next(iter(under), None), handle.hint if handle else ""
        if handle:
            return handle.cursor
        movable = any(map(is_movable, self._selected_among(under)))
        return Qt.CursorShape.SizeAllCursor if movable else Qt.CursorShape.ArrowCursor

    def click(self, pointer: Pointer) -> None:
        under, selection = pointer.under(self.reach), self.session.selection
        last, self._last_click = self._last_click, pointer.point
        again = last is not None and (pointer.point - last).manhattanLength() <= self.reach
        handle = self.handle_at(pointer)
        if pointer.modified and handle and (remove := handle.remove):
            self.session.edit(lambda _: remove())
        elif again and not pointer.modified and len(selection) == 1 and selection[0] in under:
            self.session.select([under[(under.index(selection[0]) + 1) % len(under)]])
        else:
            self.pick(under[:1], toggle=pointer.modified)
        if under and not pointer.modified:
            self.session.mark_region(int(pointer.point.x()), int(pointer.point.y()))

    def pick(self, picked: list[ReviewObject], toggle: bool) -> None:
        selection = self.session.selection if toggle else []
        self.session.select(o for o in selection + picked if (o in selection) != (o in picked))

    def begin_drag(self, start: Pointer) -> bool:
        session = self.session
        if handle := self.handle_at(start):
            return self.grab(handle.drag)
        if start.modified:
            self._band = QRectF(start.point, start.point)
            return True
        if grabbed := self._grabbed(start.under(self.reach)):
            kept = session.selection if grabbed in session.selection else [grabbed]
            session.select(t for t in kept if is_movable(t) and t.image_index == session.image)
            return self.grab(partial(_move_selection, session))
        return False

    def grab(self, drag: Drag) -> bool:
        self._drag, self.hovered = drag, None
        self.session.begin_gesture()
        return True

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        if self._band is not None:
            self._band = QRectF(start.point, pointer.point).normalized()
        elif drag := self._drag:
            self.session.review.history.rewind_gesture()
            self.session.edit(lambda _: drag(start, pointer))

    def end_drag(self, pointer: Pointer) -> None:
        if self._band is not None:
            self.session.select(self.session.selection + pointer.shapes.inside(self._band))
        else:
            self.session.end_gesture()
        self._band = self._drag = None

    def cancel(self) -> None:
        super().cancel()
        self._band = self._drag = None

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        if self._band is not None:
            painter.setPen(pen("white", 1, dashed=True))
            painter.setBrush(translucent("white", 0.12))
            painter.drawRect(self.viewport.transform.mapRect(self._band))
        if handles := self._handles(shapes):
            handles.paint(painter)

    def _grabbed(self, under: list[ReviewObject]) -> ReviewObject | None:
        """What a drag from here moves: the selection if it is here, or else the best pick."""
        return next(filter(is_movable, self._selected_among(under) + under), None)

    def _selected_among(self, targets: list[ReviewObject]) -> list[ReviewObject]:
        ids = self.session.selected_sets
        return [target for target in targets if target.id in ids.get(target.owner, ())]

    def _handles(self, shapes: Shapes) -> Handles | None:
        """Only a lone, editable object has them."""
        selection = self.session.selection
        if len(selection) == 1 and is_movable(selection[0]) and shapes.selected.any():
            return self.handles_of(selection[0])
        return None

    def handle_at(self, pointer: Pointer) -> Handle | None:
        handles = self._handles(pointer.shapes)
        return handles.at(pointer) if handles else None
