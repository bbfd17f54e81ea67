"""One view of the image: it paints, pans and zooms, and hands the rest to the tool."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import cast

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QEnterEvent,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from labelproof.gui.canvas.figures import Figures, path_of
from labelproof.gui.canvas.map_shapes import MapShapes
from labelproof.gui.canvas.painting import CROWDED, Overlay, draw_photo, in_white
from labelproof.gui.canvas.photos import Photos
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tags import draw_tags, draw_title
from labelproof.gui.canvas.tool import Pointer, Tool
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.review import ObjectSet

_DRAG_START = 4  # screen pixels; a shaky click must not move a label
_REACH = 3  # screen pixels: how far a line spreads from its shape
_NO_PHOTO = "#2a2f3a"  # dark in both themes, for the bright overlay

_region_outline = lru_cache(maxsize=1)(path_of)


class Pane(QWidget):
    pointed = Signal()
    """The pointer moved or left."""

    def __init__(
        self, session: Session, viewport: Viewport, photos: Photos, tool: Callable[[], Tool]
    ) -> None:
        super().__init__(mouseTracking=True, focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 120)
        self.sets: list[ObjectSet] = []
        self.point: QPointF | None = None
        """Where on the image the pointer is."""
        self._session, self._viewport, self._photos, self._tool = session, viewport, photos, tool
        self._shapes: Shapes | None = None
        self._figures = Figures()
        self._press: Pointer | None = None
        self._dragging = self._space_down = False
        self._pan_from: QPointF | None = None
        self._scrolls = False
        """Whether a pan shifts the picture and paints only its new edge, as a crowded one does."""

    @property
    def shapes(self) -> Shapes:
        if self._shapes is None:
            self._shapes = (MapShapes if self._session.shows_maps else Shapes)(
                self._session, self.sets, self._figures
            )
        return self._shapes

    def invalidate(self) -> None:
        """A drag repaints what it touches, and the rest follows at the pace of the panels."""
        self._shapes = None
        if not self._session.in_gesture:
            self.update()

    def repaint_soon(self, part: QRectF) -> None:
        """An empty `part` stands for all."""
        if not self._scrolls:
            self.update(self.rect() if part.isEmpty() else part.toAlignedRect())

    def drop_drag(self) -> None:
        """Ignore the rest of the present press."""
        self._press, self._dragging = None, False

    def paintEvent(self, event: QPaintEvent) -> None:
        """A pan uncovers two strips, whose bounds would be the whole pane."""
        strips = cast(Iterable[QRect], event.region())
        for part in strips if self._scrolls else [event.rect()]:
            self._paint(part)

    def _paint(self, part: QRect) -> None:
        session, viewport, pane = self._session, self._viewport, QRectF(self.rect())
        frame = viewport.transform.mapRect(QRectF(0, 0, *session.review.images.size(session.image)))
        area = QRectF(part).adjusted(-_REACH, -_REACH, _REACH, _REACH) & pane
        with QPainter(self) as painter:
            painter.setClipRect(part)
            painter.fillRect(pane, QColor(theme().backdrop))
            photo = self._photos.get(session.image)
            if isinstance(photo, str):
                painter.fillRect(frame, QColor(_NO_PHOTO))
            else:
                draw_photo(painter, photo, frame)
            shapes, tool = self.shapes, self._tool()
            hovered = shapes.among([tool.hovered] if tool.hovered else [])
            if isinstance(shapes, MapShapes):
                shapes.draw(painter, frame, area, hovered)
            else:
                Overlay(painter, shapes, viewport, pane, area).draw(hovered, session.view.opacity)
            if session.region:
                outline = viewport.transform.map(_region_outline(session.region.pixels))
                in_white(painter, lambda: painter.drawPath(outline))
            if not self._scrolls:
                draw_tags(painter, session, shapes, viewport.to_pane(shapes.corners), hovered, pane)
            titles = [self.sets[-1].name] * (len(session.view.pane_sets(session.review)) > 1)
            titles += [photo] if isinstance(photo, str) else []
            if titles:
                draw_title(painter, "  ·  ".join(titles), pane)
            tool.paint(painter, shapes)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.sets:
            self._viewport.set_pane(QSizeF(self.size()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._viewport.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        left = event.button() == Qt.MouseButton.LeftButton
        if event.button() == Qt.MouseButton.MiddleButton or (left and self._space_down):
            self._begin_pan(event.position())
        elif left:
            self._press = self._pointer(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        tool, pointer, press = self._tool(), self._pointer(event), self._press
        if press and not self._dragging and self._pan_from is None:
            if (pointer.in_pane - press.in_pane).manhattanLength() < _DRAG_START:
                return
            self._dragging = tool.begin_drag(press)
            if not self._dragging:
                self.drop_drag()
                self._begin_pan(press.in_pane)
        if self._pan_from is not None:
            step = (pointer.in_pane - self._pan_from).toPoint()
            self._pan_from += step
            self._viewport.pan(QPointF(step))
            if self._scrolls:
                self.scroll(step.x(), step.y())
        elif press:
            tool.drag(press, pointer)
        elif not self._space_down:
            self.setCursor(tool.hover(pointer))
        self.point = pointer.point
        self.pointed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pan_from, self._scrolls = None, False
        if event.button() == Qt.MouseButton.LeftButton:
            pressed, dragged = self._press, self._dragging
            self.drop_drag()
            if dragged:
                self._tool().end_drag(self._pointer(event))
            elif pressed:
                self._tool().click(self._pointer(event))
        self.setCursor(self._tool().hover(self._pointer(event)))
        self.pointed.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self._tool().leave()
        self.point = None
        self.pointed.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Select what is under the pointer, and leave the menu to the canvas."""
        if self._press:
            return
        under = self.shapes.at(self._viewport.to_image(QPointF(event.pos())), self._tool().reach)
        if not set(under) & set(self._session.selection):
            self._session.select(under[:1])
        event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._follow_space(event, down=True)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._follow_space(event, down=False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_down = False

    def enterEvent(self, event: QEnterEvent) -> None:
        """Take the keyboard, for Space and the arrows, unless the user is typing."""
        if not isinstance(QApplication.focusWidget(), QLineEdit):
            self.setFocus()

    def _follow_space(self, event: QKeyEvent, down: bool) -> None:
        if event.key() != Qt.Key.Key_Space:
            event.ignore()
        elif not event.isAutoRepeat():
            self._space_down = down
            self.setCursor(Qt.CursorShape.OpenHandCursor if down else Qt.CursorShape.ArrowCursor)

    def _begin_pan(self, position: QPointF) -> None:
        self._pan_from, session = QPointF(position), self._session
        alone = len(session.view.pane_sets(session.review)) == 1
        untitled = alone and not isinstance(self._photos.get(session.image), str)
        self._scrolls = untitled and len(self.shapes) > CROWDED
        self.setCursor(Qt.CursorShape.ClosedHandCursor)

    def _pointer(self, event: QMouseEvent) -> Pointer:
        return Pointer(
            self._viewport.to_image(event.position()),
            event.position(),
            event.globalPosition().toPoint(),
            shift=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier),
            control=bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier),
            shapes=self.shapes,
            owner=self.sets[0],
        )
