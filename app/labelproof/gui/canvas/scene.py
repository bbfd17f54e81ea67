"""What a pane shows in one frame, and the cache that spares drawing most of it again."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import cast

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF
from PySide6.QtGui import QColor, QPainter, QPixmap, QRegion, QTransform

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.gui.canvas.painting import in_view
from labelproof.gui.canvas.photo_cache import Pyramid, draw_photo
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.viewport import Motion, Viewport
from labelproof.gui.session import Session
from labelproof.gui.theme import theme

_CROWD = 600  # boxes, or half as many masks
IN_FOCUS = -1
_NO_PHOTO = "#2a2f3a"  # dark in both themes, for the bright overlay
_QUICK = 0.008  # seconds; a picture that takes less is drawn anew at each step of a pan or zoom
_MOST_STRETCH = 3
_SPREAD = 9  # screen pixels that a line may reach beyond its shape
_MOST_PATCHES = 24  # more changes than this are drawn as one


class Scene(ABC):
    """It has a part that a pane caches between frames, and a focus that is drawn above that."""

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
        self.viewport, self.transform, self.pane = viewport, viewport.transform, pane
        self.frame = self.transform.mapRect(viewport.image_rect)
        """Where the image lies in the pane."""
        self.corners = viewport.to_pane(shapes.outlines.bounds)
        self.visible = in_view(self.corners, self.pane)
        self.crowded = self.is_crowd(self.visible)

    @cached_property
    def extents(self) -> Floats:
        """The longer side of each shape, in the pane."""
        return np.asarray(np.maximum(*(self.corners[:, 2:] - self.corners[:, :2]).T))

    def is_crowd(self, chosen: Bools) -> bool:
        masks = chosen & self.shapes.outlines.is_path
        return bool(np.count_nonzero(chosen) + np.count_nonzero(masks) > _CROWD)

    def setting(self) -> tuple[object, ...]:
        """When any of this changes, all of the cached part does."""
        session, shapes = self.session, self.shapes
        photo = self._photo and self._photo[0].cacheKey()
        ground = session.image, self.viewport.image_rect, photo, self.pane, theme()
        return ground, session.view, session.query.label, shapes.sets, shapes.palette, self.crowded

    def wants_tags(self, pointed: Bools) -> Bools:
        """Which shapes should have a name tag. `pointed` are those that the user asks about."""
        return pointed | self.shapes.related

    def tag_anchors(self, rows: Ints) -> Floats:
        """The corners, in the pane, of the boxes that their tags go around."""
        return self.corners[rows]

    def draw_ground(self, painter: QPainter) -> None:
        # A pane may end within one of the device's pixels.
        painter.fillRect(self.pane.adjusted(0, 0, 1, 1), QColor(theme().backdrop))
        if self._photo:
            draw_photo(painter, self._photo, self.frame)
        else:
            painter.fillRect(self.frame, QColor(_NO_PHOTO))

    @abstractmethod
    def draw_cached(self, painter: QPainter, part: QRectF) -> None:
        """Whatever does not touch `part` may be left out."""

    @abstractmethod
    def draw_focus(self, painter: QPainter) -> None: ...

    @abstractmethod
    def looks(self) -> Ints:
        """A number for each shape that stays for as long as it looks the same, or IN_FOCUS."""

    def changes(self, earlier: "Scene") -> Floats:
        """The corners, on the image, of all that differs from a cached part of the same setting."""
        if self.shapes is earlier.shapes and np.array_equal(self.hovered, earlier.hovered):
            return np.empty((0, 4))
        now, before = self.looks(), earlier.looks()
        came = (now != IN_FOCUS) & np.isin(now, before, invert=True)
        went = (before != IN_FOCUS) & np.isin(before, now, invert=True)
        return np.vstack([self.shapes.outlines.bounds[came], earlier.shapes.outlines.bounds[went]])


class SceneCache:
    """A scene without its focus, kept between frames and drawn again only where it must be.

    While the view moves, a slow picture is only stretched or shifted, and so becomes rough.
    """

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
                scene.draw_cached(painter, _spread(area) & scene.pane)


def _can_stretch(drawn: Scene, scene: Scene) -> bool:
    return 1 / _MOST_STRETCH < scene.transform.m11() / drawn.transform.m11() < _MOST_STRETCH


def _on_device(area: QRectF, ratio: float) -> QRect:
    return QTransform.fromScale(ratio, ratio).mapRect(area).toAlignedRect()


def _spread(area: QRectF) -> QRectF:
    return area.adjusted(-_SPREAD, -_SPREAD, _SPREAD, _SPREAD)
