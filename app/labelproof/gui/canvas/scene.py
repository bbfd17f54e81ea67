"""What a pane shows in one frame, and where that differs from an earlier frame."""

from abc import ABC, abstractmethod

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.gui.canvas.painting import in_view
from labelproof.gui.canvas.photos import Pyramid, draw_photo
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.session import Session
from labelproof.gui.theme import theme

_CROWD = 250  # boxes, or half as many masks
NOT_STILL = -1
_NO_PHOTO = "#2a2f3a"  # dark in both themes, for the bright overlay


class Scene(ABC):
    """It has a still part, which a pane keeps between frames, and a focus that lies above."""

    def __init__(
        self,
        session: Session,
        shapes: Shapes,
        hovered: Bools,
        photo: Pyramid | None,
        viewport: Viewport,
        pane: QRectF,
    ) -> None:
        self.session, self.shapes, self.hovered, self._photo = session, shapes, hovered, photo
        self.transform, self.pane = viewport.transform, pane
        self._size = session.review.images.size(session.image)
        self.frame = self.transform.mapRect(QRectF(0, 0, *self._size))
        """Where the image lies in the pane."""
        self.corners = viewport.to_pane(shapes.figures.bounds)
        self.visible = in_view(self.corners, self.pane)
        self.crowded = self.is_crowd(self.visible)

    def is_crowd(self, chosen: Bools) -> bool:
        masks = chosen & self.shapes.figures.masked
        return bool(np.count_nonzero(chosen) + np.count_nonzero(masks) > _CROWD)

    def setting(self) -> tuple[object, ...]:
        """When any of this changes, all of the still part does."""
        session, shapes = self.session, self.shapes
        ground = session.image, self._size, self._photo is None, self.pane, theme()
        return ground, session.view, session.class_filter, shapes.sets, shapes.palette, self.crowded

    def draw_ground(self, painter: QPainter) -> None:
        # A pane may end within one of the device's pixels.
        painter.fillRect(self.pane.adjusted(0, 0, 1, 1), QColor(theme().backdrop))
        if self._photo:
            draw_photo(painter, self._photo, self.frame)
        else:
            painter.fillRect(self.frame, QColor(_NO_PHOTO))

    @abstractmethod
    def draw_still(self, painter: QPainter, part: QRectF) -> None:
        """Whatever does not touch `part` may be left out."""

    @abstractmethod
    def draw_focus(self, painter: QPainter) -> None: ...

    @abstractmethod
    def looks(self) -> Ints:
        """A number for each shape that stays for as long as it looks the same, or NOT_STILL."""

    def changes(self, earlier: "Scene") -> Floats:
        """The corners, on the image, of all that differs from a still part of the same setting."""
        if self.shapes is earlier.shapes and np.array_equal(self.hovered, earlier.hovered):
            return np.empty((0, 4))
        now, before = self.looks(), earlier.looks()
        came = (now != NOT_STILL) & np.isin(now, before, invert=True)
        went = (before != NOT_STILL) & np.isin(before, now, invert=True)
        return np.vstack([self.shapes.figures.bounds[came], earlier.shapes.figures.bounds[went]])
