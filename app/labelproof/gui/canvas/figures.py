"""Objects as Qt's rectangles and paths, which are slow to make and so are handed on."""

from itertools import count

import numpy as np
from PySide6.QtCore import QByteArray, QDataStream, QRectF, Qt
from PySide6.QtGui import QPainterPath, QPolygonF

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints
from labelproof.data.masks import Mask, Polygons
from labelproof.data.objects import Objects

_serials = count()


class Figures:
    """One row for each of some objects, in image coordinates."""

    def __init__(
        self, objects: Objects, keys: Ints, masked: Bools, earlier: "Figures | None"
    ) -> None:
        """Takes over the `earlier` figure of the same key, unless the object has changed."""
        self._objects, self._keys = objects, keys
        self.masked = masked
        """Which are drawn as their mask."""
        self.drawn = np.empty(len(keys), object)
        """A `QPainterPath` for a mask, and a `QRectF` for a box."""
        self.bounds = np.empty((len(keys), 4), order="F")
        """The corners of what is drawn: a mask may reach beyond its object's box."""
        self.vertices = np.zeros(len(keys), np.int64)
        self.serial = np.full(len(keys), -1)
        """No two figures ever have the same."""
        if earlier:
            self._take_over(earlier)
        self.make(np.flatnonzero(self.serial < 0))

    def make(self, rows: Ints) -> None:
        xywh, masked = self._objects.xywh[rows], self.masked[rows]
        self.serial[rows] = np.fromiter(_serials, np.int64, len(rows))
        # Sorted, since a box may be inside out.
        self.bounds[rows] = np.sort(boxes.corners(xywh).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
        self.drawn[rows[~masked]] = [*map(QRectF, *xywh[~masked].T.tolist())]
        for row in rows[masked].tolist():
            self.drawn[row] = path = path_of(self._objects.mask[row])
            self.vertices[row] = path.elementCount()
            if area := path.controlPointRect():
                self.bounds[row] = area.left(), area.top(), area.right(), area.bottom()

    def _take_over(self, earlier: "Figures") -> None:
        _, here, there = np.intersect1d(self._keys, earlier._keys, True, return_indices=True)
        same = (self._made_of().take(here, 1) == earlier._made_of().take(there, 1)).all(axis=0)
        here, there = here[same], there[same]
        self.drawn[here], self.serial[here] = earlier.drawn[there], earlier.serial[there]
        self.vertices[here] = earlier.vertices[there]
        for edge, earlier_edge in zip(self.bounds.T, earlier.bounds.T, strict=True):
            edge[here] = earlier_edge[there]

    def _made_of(self) -> Ints:
        """A column for each figure: the bits of its box, and the identity of its mask."""
        masks = np.zeros(len(self.masked), np.int64)
        masks[self.masked] = [*map(id, self._objects.mask[self.masked])]
        return np.vstack([self._objects.xywh.view(np.int64).T, masks])


def path_of(mask: Mask) -> QPainterPath:
    path = QPainterPath()
    path.setFillRule(
        Qt.FillRule.WindingFill if isinstance(mask, Polygons) else Qt.FillRule.OddEvenFill
    )
    for ring in mask.outlines():
        stored = QByteArray(len(ring).to_bytes(4) + ring.astype(">f8").tobytes())
        QDataStream(stored) >> (polygon := QPolygonF())  # far quicker than point by point
        path.addPolygon(polygon)
        path.closeSubpath()
    return path
