"""Objects as Qt's paths and rectangles. Those are slow to make, so a pane keeps them."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QByteArray, QDataStream, QRectF, Qt
from PySide6.QtGui import QPainterPath, QPolygonF

from labelproof.data.arrays import Floats
from labelproof.data.masks import Mask, Polygons


class Figures:
    def __init__(self) -> None:
        self._paths: dict[int, tuple[Mask, QPainterPath]] = {}
        """By the identity of their mask, which the entry keeps alive."""
        self._xywh: Floats = np.empty((0, 4))
        self._rectangles: NDArray[np.object_] = np.empty(0, object)

    def keep(self, masks: NDArray[np.object_]) -> None:
        """Forget the paths of all other masks."""
        for key in self._paths and self._paths.keys() - set(map(id, masks)):
            del self._paths[key]

    def path(self, mask: Mask) -> QPainterPath:
        if id(mask) not in self._paths:
            self._paths[id(mask)] = mask, path_of(mask)
        return self._paths[id(mask)][1]

    def rectangles(self, xywh: Floats) -> NDArray[np.object_]:
        if xywh is not self._xywh:
            if len(xywh) != len(self._xywh):
                self._xywh, self._rectangles = xywh + np.nan, np.empty(len(xywh), object)
            for index in np.flatnonzero((xywh != self._xywh).any(axis=1)).tolist():
                self._rectangles[index] = QRectF(*xywh[index].tolist())
            self._xywh = xywh
        return self._rectangles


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
