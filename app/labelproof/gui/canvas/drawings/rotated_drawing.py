"""Rotated boxes: rectangles, which stay rectangles, and the quadrilaterals of DOTA."""

from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainter

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.columns import CORNERS
from labelproof.data.masks import Mask, Polygons
from labelproof.data.objects import Objects
from labelproof.data.words import tr, tr_later
from labelproof.gui.canvas.drawing import Drawing
from labelproof.gui.canvas.drawings.box_drawing import BoxTool, OutlineScene, outline_legend
from labelproof.gui.canvas.painting import distances_to_lines, draw_handles, in_white, polygon_of
from labelproof.gui.canvas.select_tool import (
    ROOMY,
    Handle,
    Handles,
    SelectTool,
    nearest_handle,
    resize_cursor,
)
from labelproof.gui.canvas.shapes import Outlines, Shapes
from labelproof.gui.canvas.tool import Pointer, Tool, Toolbox
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.command import EDITABLE, Command
from labelproof.gui.session import Session
from labelproof.metrics.rotated import is_quadrilateral, quadrilaterals
from labelproof.review import Review, ReviewObject

_SNAP = 15  # degrees
_STALK = 24  # screen pixels from a box to its rotate handle
_ROUNDING = 0.1  # pixels by which a file's digits may bend a rectangle


def _corners_of(objects: Objects, rows: Ints) -> Floats:
    """What the task compares, by object and corner."""
    return quadrilaterals(objects, rows).T


def _following(corners: Floats) -> Floats:
    return np.roll(corners, -1, axis=-2)


def _cross(a: Floats, b: Floats) -> Floats:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _outward(corners: Floats, side: int) -> Floats:
    """The unit vector across the side that starts at a corner, away from the middle."""
    x, y = corners[(side + 1) % 4] - corners[side]
    across = np.array([y, -x]) / (np.hypot(x, y) or 1)
    return np.asarray(across if (corners[side] - corners.mean(axis=0)) @ across >= 0 else -across)


def _squared(corners: Floats) -> Floats:
    """Without what rounding did to a rectangle: its diagonals are equal, and meet halfway."""
    halves = (corners[:2] - corners[2:]) / 2
    lengths = np.linalg.norm(halves, axis=1, keepdims=True)
    halves *= lengths.mean() / np.maximum(lengths, 1e-9)
    return np.asarray(corners.mean(axis=0) + np.vstack([halves, -halves]))


def _pushed(corners: Floats, side: int, by: float) -> Floats:
    """With one side moved outwards, or inwards until the box is a pixel thick."""
    across, ends = _outward(corners, side), [side, (side + 1) % 4]
    thickness = ((corners[side] - np.delete(corners, ends, axis=0)) @ across).min()
    moved = corners.copy()
    moved[ends] += across * max(by, min(1 - thickness, 0))
    return moved


def _is_untwisted(corners: Floats) -> bool:
    """Three or four corners of a simple quadrilateral turn the same way."""
    sides = _following(corners) - corners
    return bool(abs(np.sign(_cross(sides, _following(sides))).sum()) >= 2)


class RotatedOutlines(Outlines):
    def ring_of(self, row: int) -> Mask:
        return Polygons([_corners_of(self.objects, np.array([row])).ravel().tolist()])


class RotatedShapes(Shapes):
    outlines_type = RotatedOutlines

    def have_paths(self) -> Bools:
        polygons = np.fromiter(map(is_quadrilateral, self.objects.mask), np.bool_, len(self))
        return self.objects.have(CORNERS) | polygons

    def depths(self, rows: Ints, in_bounds: Floats, point: QPointF, reach: float) -> Floats:
        corners, fill = _corners_of(self.objects, rows), self.outlines.drawn
        to_edge = distances_to_lines(np.array(point.toTuple()), corners, _following(corners))
        inside = np.array([fill[row].contains(point) for row in rows], np.bool_)
        return np.asarray(np.where(inside, 1, -1) * to_edge.min(axis=1))

    def sizes(self, rows: Ints) -> Floats:
        return self.objects.area[rows]


class RotatedScene(OutlineScene):
    def tag_anchors(self, rows: Ints) -> Floats:
        """The highest corner, since those of the bounds may be far from the shape."""
        anchors, is_path = super().tag_anchors(rows), self.shapes.outlines.is_path[rows]
        corners = self.viewport.to_pane(_corners_of(self.shapes.objects, rows))
        highest = corners[np.arange(len(rows)), corners[..., 1].argmin(axis=1)]
        return np.where(is_path[:, None], np.tile(highest, 2), anchors)


class RotatedHandles(Handles):
    """One on each corner and side, and one on a stalk that rotates."""

    def __init__(self, tool: Tool, target: ReviewObject) -> None:
        super().__init__(tool, target)
        given = _corners_of(target.owner.annotations.objects, np.array([target.id]))[0]
        self._is_rectangle = bool(np.abs(_squared(given) - given).max() <= _ROUNDING)
        self._corners = self._latest = _squared(given) if self._is_rectangle else given

    def at(self, pointer: Pointer) -> Handle | None:
        corners, middles, (_, knob) = self._layout()
        found = nearest_handle(places := np.vstack([corners, middles, knob]), pointer)
        if found is None:
            return None
        if found == 8:
            hint = tr("Drag to rotate. Shift snaps to steps of {degrees}°.", degrees=_SNAP)
            return Handle(Qt.CursorShape.OpenHandCursor, self._rotate, hint)
        drag = partial(self._move_corner if found < 4 else self._move_side, found % 4)
        return Handle(resize_cursor(*(places[found] - corners.mean(axis=0))), drag)

    def paint(self, painter: QPainter) -> None:
        corners, middles, stalk = self._layout()
        in_white(painter, lambda: painter.drawLine(QLineF(*stalk.ravel().tolist())))
        draw_handles(painter, np.vstack([corners, middles[~np.isnan(middles[:, 0])]]))
        draw_handles(painter, stalk[1:], radius=5)

    def stretch(self, dx: int, dy: int) -> None:
        """Move the side that faces most to the right, or the one that faces most down."""
        facing = np.array([_outward(self._corners, side) for side in range(4)])
        right = int(facing[:, 0].argmax())
        down = max((right - 1) % 4, (right + 1) % 4, key=lambda side: facing[side, 1])
        self.review.set_corners(self.target, _pushed(_pushed(self._corners, right, dx), down, dy))

    def _layout(self) -> tuple[Floats, Floats, Floats]:
        """In the pane: the corners, the middles of the sides that have room, and the stalk."""
        corners = self.tool.viewport.to_pane(self._corners)
        middles = (corners + _following(corners)) / 2
        stalk = np.array([middles[0], middles[0] + _STALK * _outward(corners, 0)])
        middles[np.linalg.norm(_following(corners) - corners, axis=1) <= ROOMY] = np.nan
        return corners, middles, stalk

    def _move_side(self, side: int, start: Pointer, pointer: Pointer) -> None:
        by = float(_shift(start, pointer) @ _outward(self._corners, side))
        self.review.set_corners(self.target, _pushed(self._corners, side, round(by)))

    def _move_corner(self, corner: int, start: Pointer, pointer: Pointer) -> None:
        corners, shift = self._corners.copy(), _shift(start, pointer)
        if self._is_rectangle:
            for side in (corner - 1) % 4, corner:
                corners = _pushed(corners, side, round(float(shift @ _outward(corners, side))))
        else:
            corners[corner] = (corners[corner] + shift).round()
        if _is_untwisted(corners):
            self._latest = corners
        self.review.set_corners(self.target, self._latest)

    def _rotate(self, start: Pointer, pointer: Pointer) -> None:
        middle = QPointF(*self._corners.mean(axis=0))
        degrees = QLineF(middle, pointer.point).angleTo(QLineF(middle, start.point))
        now = -QLineF(*self._corners[:2].ravel().tolist()).angle()
        snapped = round((now + degrees) / _SNAP) * _SNAP - now
        if self.target.has_mask:  # a polygon of four corners becomes a rotated box
            self.review.set_corners(self.target, self._corners)
        self.review.rotate(self.target, snapped if pointer.modified else round(degrees, 1))


def _shift(start: Pointer, pointer: Pointer) -> Floats:
    return np.array((pointer.point - start.point).toTuple())


class SelectRotated(SelectTool):
    def handles_of(self, target: ReviewObject) -> Handles:
        """Any other mask than a quadrilateral counts as its upright box."""
        is_mask = target.has_mask and not is_quadrilateral(target.state.mask[0])
        return (Handles if is_mask else RotatedHandles)(self, target)


class RotatedBoxTool(BoxTool):
    """Its first side gives the angle."""

    name, keys, icon = "rotated_box", "P", "rotated-box"
    title = tr_later("Draw a &Rotated Box")
    hint = tr_later("Drag along one side of the object, then click on the opposite side.")

    def __init__(self, session: Session, viewport: Viewport) -> None:
        super().__init__(session, viewport)
        self._side: Floats | None = None
        self._corners: Floats | None = None

    @property
    def busy(self) -> bool:
        return self._side is not None

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        if (side := self._side) is not None and not self.session.in_gesture:
            x, y = (side[1] - side[0]) / np.linalg.norm(side[1] - side[0])
            thickness = round((pointer.point.toTuple() - side[0]) @ (-y, x))
            corners = np.vstack([side, side[::-1] + thickness * np.array([-y, x])])
            # Clockwise, as every format has them.
            self._corners = corners if thickness >= 0 else corners[[1, 0, 3, 2]]
        return super().hover(pointer)

    def begin_drag(self, start: Pointer) -> bool:
        return True

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        ends = np.array([self.on_image(start.point), self.on_image(pointer.point)], np.float64)
        if (ends[0] != ends[1]).any():
            self._side, self._corners = ends, np.vstack([ends, ends[::-1]])

    def end_drag(self, pointer: Pointer) -> None:
        pass

    def click(self, pointer: Pointer) -> None:
        self.hover(pointer)
        if (corners := self._corners) is None or not _is_untwisted(corners):
            return
        session, bounds = self.session, np.hstack([corners.min(axis=0), corners.max(axis=0)])

        def add(review: Review) -> None:
            self.draw_box(review, pointer, tuple(bounds.tolist()))
            review.set_corners(session.selection[0], corners)

        self._side = self._corners = self.drawn = None
        session.begin_gesture()
        session.edit(add)
        super().end_drag(pointer)

    def cancel(self) -> None:
        super().cancel()
        self._side = self._corners = None

    def paint(self, painter: QPainter, shapes: Shapes) -> None:
        if self._corners is not None:
            corners = self.viewport.to_pane(self._corners)
            in_white(painter, lambda: painter.drawPolygon(polygon_of(corners)))
            draw_handles(painter, corners)


def _rotate_command(name: str, text: str, keys: str, degrees: int) -> Command[Toolbox]:
    def rotate(toolbox: Toolbox) -> None:
        selection = toolbox.session.selection
        toolbox.session.edit_selection("rotate", lambda r: r.rotate(selection, degrees))

    return Command(f"rotate_{name}", text, rotate, keys, needs=EDITABLE)


DRAWING = Drawing(
    shapes=RotatedShapes,
    scene=RotatedScene,
    legend=outline_legend,
    select=SelectRotated,
    tools=(BoxTool, RotatedBoxTool),
    own_commands=(
        _rotate_command("left", tr_later("Rotate &Left"), ",", -1),
        _rotate_command("right", tr_later("Rotate Righ&t"), ".", 1),
        _rotate_command("far_left", tr_later("Rotate Left by 15°"), "Shift+,", -_SNAP),
        _rotate_command("far_right", tr_later("Rotate Right by 15°"), "Shift+.", _SNAP),
    ),
)
