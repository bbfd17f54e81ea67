"""The still part of a pane's picture, kept between frames and drawn again only where it must."""

import time
from collections.abc import Iterable
from typing import cast

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF
from PySide6.QtGui import QPainter, QPixmap, QRegion, QTransform

from labelproof.gui.canvas.scene import Scene
from labelproof.gui.canvas.viewport import Motion

_QUICK = 0.008  # seconds; a picture that takes less is drawn anew at each step of a pan or zoom
_MOST_STRETCH = 3
_SPREAD = 6  # screen pixels that a line may reach beyond its shape
_MOST_PATCHES = 24  # more changes than this are drawn as one


class Still:
    """While the view moves, a slow picture is only stretched or shifted, and so becomes rough."""

    def __init__(self) -> None:
        self._picture = QPixmap()
        self._scene: Scene | None = None
        self._setting: tuple[object, ...] = ()
        self._slow = self._rough = False

    def draw(self, painter: QPainter, scene: Scene, motion: Motion) -> None:
        ratio, drawn = painter.device().devicePixelRatioF(), self._scene
        motion, setting = motion if self._slow else None, (ratio, *scene.setting())
        if drawn and motion == "zoom" and _can_stretch(drawn, scene):
            self._draw_stretched(painter, scene, drawn)
            return
        if not drawn or setting != self._setting or not self._follow(scene, drawn, motion):
            self._draw_anew(scene, ratio)
        self._scene, self._setting = scene, setting
        painter.drawPixmap(0, 0, self._picture)

    def _draw_stretched(self, painter: QPainter, scene: Scene, drawn: Scene) -> None:
        target = (drawn.transform.inverted()[0] * scene.transform).mapRect(drawn.pane)
        painter.save()
        painter.setClipRegion(QRegion(scene.pane.toRect()) - target.toRect().adjusted(1, 1, -1, -1))
        scene.draw_ground(painter)
        painter.restore()
        painter.drawPixmap(target, self._picture, QRectF(self._picture.rect()))

    def _draw_anew(self, scene: Scene, ratio: float) -> None:
        start, size = time.perf_counter(), _on_device(scene.pane, ratio).size()
        if self._picture.size() != size:
            self._picture = QPixmap(size)
        self._picture.setDevicePixelRatio(ratio)
        self._patch(scene, [self._picture.rect()])
        self._slow, self._rough = scene.crowded or time.perf_counter() - start > _QUICK, False

    def _follow(self, scene: Scene, drawn: Scene, motion: Motion) -> bool:
        """Bring the picture up to date piecemeal, if that can be done."""
        ratio, parts = self._picture.devicePixelRatio(), list[QRect]()
        if motion == "pan" and scene.transform.m11() == drawn.transform.m11():
            shift = ((scene.frame.topLeft() - drawn.frame.topLeft()) * ratio).toPoint()
            parts, self._rough = self._scroll(shift), True
        elif self._rough or scene.transform != drawn.transform:
            return False
        changes = scene.changes(drawn)
        if len(changes) > _MOST_PATCHES:
            changes = np.hstack([changes[:, :2].min(axis=0), changes[:, 2:].max(axis=0)])[None]
        for left, top, right, bottom in set(map(tuple, changes.tolist())):
            area = scene.transform.mapRect(QRectF(QPointF(left, top), QPointF(right, bottom)))
            parts.append(_on_device(_spread(area) & scene.pane, ratio))
        self._patch(scene, parts)
        return True

    def _scroll(self, by: QPoint) -> list[QRect]:
        """Returns the strips that this uncovers."""
        whole = self._picture.rect()
        self._picture.scroll(by.x(), by.y(), whole)
        return [*cast(Iterable[QRect], QRegion(whole) - whole.translated(by))]

    def _patch(self, scene: Scene, parts: list[QRect]) -> None:
        """The parts are in the device's pixels."""
        ratio = self._picture.devicePixelRatio()
        with QPainter(self._picture) as painter:
            for part in parts:
                area = QRectF(QPointF(part.topLeft()) / ratio, part.size().toSizeF() / ratio)
                painter.setClipRect(area)
                scene.draw_ground(painter)
                scene.draw_still(painter, _spread(area) & scene.pane)


def _can_stretch(drawn: Scene, scene: Scene) -> bool:
    return 1 / _MOST_STRETCH < scene.transform.m11() / drawn.transform.m11() < _MOST_STRETCH


def _on_device(area: QRectF, ratio: float) -> QRect:
    return QTransform.fromScale(ratio, ratio).mapRect(area).toAlignedRect()


def _spread(area: QRectF) -> QRectF:
    return area.adjusted(-_SPREAD, -_SPREAD, _SPREAD, _SPREAD)
