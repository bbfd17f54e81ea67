"""Instance masks, with a handle on each corner of a polygon."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.columns import CORNERS
from labelproof.data.objects import Flag
from labelproof.data.words import tr
from labelproof.gui.canvas.drawing import Drawing
from labelproof.gui.canvas.drawings.box_drawing import BoxTool, OutlineScene, outline_legend
from labelproof.gui.canvas.drawings.mask_tools import PAINTING_COMMANDS, PAINTING_TOOLS
from labelproof.gui.canvas.drawings.rotated_drawing import RotatedHandles
from labelproof.gui.canvas.painting import distances_to_lines, draw_handles, in_view
from labelproof.gui.canvas.select_tool import Handle, Handles, SelectTool
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tool import Pointer
from labelproof.report import look
from labelproof.review import ReviewObject

_MOST_VERTICES = 500  # more than this in view would be a solid line of dots


class MaskShapes(Shapes):
    def have_paths(self) -> Bools:
        return self.objects.has(Flag.MASKED) | self.objects.have(CORNERS)

    def depths(self, rows: Ints, in_bounds: Floats, point: QPointF, reach: float) -> Floats:
        """A mask is hit or it is not, so the smallest goes first."""
        spot = QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)
        vertices, drawn = self.outlines.vertices, self.outlines.drawn
        return np.array(
            [0 if not vertices[i] or drawn[i].intersects(spot) else -np.inf for i in rows]
        )


class MaskScene(OutlineScene):
    path_fill = look.MASK_FILL


class PolygonHandles(Handles):
    """A mask of run lengths has none."""

    def at(self, pointer: Pointer) -> Handle | None:
        """The nearest corner within reach or, failing that, the nearest place on an edge."""
        point, found = np.array(pointer.point.toTuple()), []
        for part, ring in enumerate(self.target.polygons):
            to_edges = distances_to_lines(point, ring, np.roll(ring, -1, axis=0))
            for is_new, distances in enumerate((np.hypot(*(point - ring).T) / 1.5, to_edges)):
                if distances.min() <= self.tool.reach:
                    found.append((is_new, distances.min(), part, int(distances.argmin()) + is_new))
        if not found:
            return None
        is_new, _, part, corner = min(found)
        return Handle(
            Qt.CursorShape.CrossCursor if is_new else Qt.CursorShape.PointingHandCursor,
            partial(self._move, part, corner, bool(is_new)),
            tr("Drag a corner to move it, or an edge to add one. Shift+click removes a corner."),
            None if is_new else partial(self._remove, part, corner),
        )

    def paint(self, painter: QPainter) -> None:
        if rings := self.target.polygons:
            corners = self.tool.viewport.to_pane(np.concatenate(rings))
            corners = corners[in_view(np.tile(corners, 2), QRectF(painter.window()))]
            if len(corners) <= _MOST_VERTICES:
                draw_handles(painter, corners, radius=2.5)

    def _move(self, part: int, corner: int, is_new: bool, start: Pointer, pointer: Pointer) -> None:
        rings = self.target.polygons
        if is_new:
            rings[part] = np.insert(rings[part], corner, 0, axis=0)
        rings[part][corner] = self.tool.on_image(pointer.point)
        self.review.set_polygons(self.target, rings)

    def _remove(self, part: int, corner: int) -> None:
        """A triangle that loses a corner goes, unless it is the only part."""
        rings = self.target.polygons
        rings[part] = np.delete(rings[part], corner, axis=0)
        self.review.set_polygons(self.target, [ring for ring in rings if len(ring) >= 3] or rings)


class SelectMasks(SelectTool):
    def handles_of(self, target: ReviewObject) -> Handles:
        if target.has_mask:
            return PolygonHandles(self, target)
        return (Handles if target.corners is None else RotatedHandles)(self, target)


DRAWING = Drawing(
    shapes=MaskShapes,
    scene=MaskScene,
    legend=outline_legend,
    select=SelectMasks,
    tools=(BoxTool, *PAINTING_TOOLS),
    own_commands=PAINTING_COMMANDS,
    has_pixels=True,
)
