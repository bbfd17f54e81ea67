"""Which part of the image is in view. Side-by-side panes share one of these."""

from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, QSizeF, QTimer, Signal
from PySide6.QtGui import QTransform

from labelproof.data.arrays import Floats

Motion = Literal["pan", "zoom"] | None

_REST = 80  # ms without a step, after which a pan or zoom counts as over
_MAX_SCALE = 64.0
_OBJECT_SCALE = 5.0  # the closest that jumping to an object goes
_MARGIN = 10


class Viewport(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.scale = 1.0
        """Screen pixels per image pixel."""
        self._centre = QPointF()
        self._image, self._pane = QSizeF(1, 1), QSizeF(100, 100)
        self._fitted = True
        self.reserved = 0
        """Screen pixels on the left that a fitted image leaves free, where there is room."""
        self.motion: Motion = None
        """What the user is in the middle of."""
        self._resting = QTimer(self, singleShot=True, interval=_REST)
        self._resting.timeout.connect(self.rest)

    @property
    def transform(self) -> QTransform:
        """From image to pane coordinates."""
        shift = self._pane_centre - self._centre * self.scale
        return QTransform(self.scale, 0, 0, self.scale, shift.x(), shift.y())

    def to_image(self, position: QPointF) -> QPointF:
        return self._centre + (position - self._pane_centre) / self.scale

    def to_pane(self, points: Floats) -> Floats:
        """Along the last axis, x and y take turns."""
        transform = self.transform
        shift: Floats = np.array([transform.dx(), transform.dy()] * (points.shape[-1] // 2))
        return points * self.scale + shift

    @property
    def pane(self) -> QSizeF:
        return self._pane

    @property
    def image_rect(self) -> QRectF:
        return QRectF(QPointF(), self._image)

    def set_image(self, width: int, height: int) -> None:
        self._image = QSizeF(width, height)
        self.fit()

    def set_pane(self, size: QSizeF) -> None:
        self._pane = size
        if self._fitted:
            self.fit()

    def fit(self) -> None:
        middle = QPointF(self._image.width(), self._image.height()) / 2
        self._show(middle, self._fitting_scale)
        self._fitted = True

    def frame(self, area: QRectF) -> None:
        """Zoom to an area, with enough around it to judge it by."""
        scale = min(self._scale_for(area.size()) / 2.2, _OBJECT_SCALE)
        if scale <= self._fitting_scale * 1.15:
            self.fit()
            return
        half = self._pane / (2 * scale)
        x = _within(area.center().x(), half.width(), self._image.width())
        y = _within(area.center().y(), half.height(), self._image.height())
        inside = self.image_rect.contains(area.center())
        self._show(QPointF(x, y) if inside else area.center(), scale)

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        """The image point under the pane position `at` stays where it is."""
        anchor = self._centre if at is None else self.to_image(at)
        scale = min(max(self.scale * factor, self._fitting_scale / 4), _MAX_SCALE)
        self._show(anchor + (self._centre - anchor) * (self.scale / scale), scale, "zoom")

    def pan(self, by: QPointF) -> None:
        self._show(self._centre - by / self.scale, self.scale, "pan")

    def rest(self) -> None:
        self._show(self._centre, self.scale)

    @property
    def _pane_centre(self) -> QPointF:
        return QPointF(self._pane.width() + self._inset, self._pane.height()) / 2

    @property
    def _inset(self) -> float:
        return min(self.reserved, self._pane.width() / 2)

    @property
    def _fitting_scale(self) -> float:
        return self._scale_for(self._image)

    def _scale_for(self, size: QSizeF) -> float:
        across = max(self._pane.width() - self._inset - 2 * _MARGIN, 1) / max(size.width(), 1)
        return min(across, max(self._pane.height() - 2 * _MARGIN, 1) / max(size.height(), 1))

    def _show(self, centre: QPointF, scale: float, motion: Motion = None) -> None:
        self._centre, self.scale, self.motion, self._fitted = centre, scale, motion, False
        self._resting.start() if motion else self._resting.stop()
        self.changed.emit()


def _within(centre: float, half: float, length: float) -> float:
    """The nearest centre for which the view stays on the image, but for a small margin."""
    half *= 0.9
    return length / 2 if 2 * half >= length else min(max(centre, half), length - half)
