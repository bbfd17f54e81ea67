"""One view of the image: it paints, pans and zooms, and hands the rest to the tool."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, QTimer, Signal
from PySide6.QtGui import (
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

from labelproof.gui.canvas.figures import path_of
from labelproof.gui.canvas.map_scene import MapScene
from labelproof.gui.canvas.map_shapes import MapShapes
from labelproof.gui.canvas.outline_scene import OutlineScene
from labelproof.gui.canvas.painting import in_white
from labelproof.gui.canvas.photos import Photos
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.still import Still
from labelproof.gui.canvas.tags import draw_tags, draw_title
from labelproof.gui.canvas.tool import Pointer, Tool
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.session import Session
from labelproof.review import ObjectSet

_DRAG_START = 4  # screen pixels; a shaky click must not move a label
_SCORING_DELAY = 16  # ms by which colours may trail a drag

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
        self._outdated = True
        self._still = Still()
        self._press: Pointer | None = None
        self._dragging = self._space_down = False
        self._pan_from: QPointF | None = None
        self._scoring = QTimer(self, singleShot=True, interval=_SCORING_DELAY)
        self._scoring.timeout.connect(self.invalidate)
        session.changed.connect(self._follow_change)
        session.refreshed.connect(self._catch_up)
        for signal in session.selection_changed, session.view_changed, session.filter_changed:
            signal.connect(self.invalidate)
        viewport.changed.connect(self.update)
        photos.finished.connect(self.update)

    @property
    def shapes(self) -> Shapes:
        if self._shapes is None or self._outdated:
            kind = MapShapes if self._session.shows_maps else Shapes
            self._shapes, self._outdated = kind(self._session, self.sets, self._shapes), False
        return self._shapes

    def invalidate(self) -> None:
        self._outdated = True
        self._scoring.stop()
        self.update()

    def drop_drag(self) -> None:
        """Ignore the rest of the present press."""
        self._press, self._dragging = None, False

    def paintEvent(self, event: QPaintEvent) -> None:
        session, viewport, shapes, tool = self._session, self._viewport, self.shapes, self._tool()
        photo = self._photos.get(session.image)
        titles = [self.sets[-1].name] * (len(session.view.pane_sets(session.review)) > 1)
        titles += [photo] if isinstance(photo, str) else []
        scene = (MapScene if session.shows_maps else OutlineScene)(
            session,
            shapes,
            shapes.among([tool.hovered] if tool.hovered else []),
            None if isinstance(photo, str) else photo,
            viewport,
            QRectF(self.rect()),
        )
        with QPainter(self) as painter:
            self._still.draw(painter, scene, viewport.motion)
            scene.draw_focus(painter)
            if session.region:
                outline = viewport.transform.map(_region_outline(session.region.pixels))
                in_white(painter, lambda: painter.drawPath(outline))
            if not (viewport.motion and scene.crowded):
                draw_tags(painter, scene)
            if titles:
                draw_title(painter, "  ·  ".join(titles), scene.pane)
            tool.paint(painter, shapes)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.sets:
            self._viewport.set_pane(QSizeF(self.size()))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._viewport.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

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
            ratio = self.devicePixelRatioF()  # the picture shifts by whole pixels of the device
            step = QPointF(((pointer.in_pane - self._pan_from) * ratio).toPoint()) / ratio
            self._pan_from += step
            self._viewport.pan(step)
        elif press:
            tool.drag(press, pointer)
        elif not self._space_down:
            self.setCursor(tool.hover(pointer))
        self.point = pointer.point
        self.pointed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pan_from = None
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

    def _follow_change(self) -> None:
        """A drag shows at once. Scoring takes longer, so its colours follow a frame later."""
        if self._outdated or not self._session.in_gesture or self._session.shows_maps:
            self.invalidate()
            return
        self.shapes.follow_selection()
        self.update()
        if not self._scoring.isActive():
            self._scoring.start()

    def _catch_up(self) -> None:
        """The colours are never behind the panels."""
        if self._scoring.isActive():
            self.invalidate()

    def _follow_space(self, event: QKeyEvent, down: bool) -> None:
        if event.key() != Qt.Key.Key_Space:
            event.ignore()
        elif not event.isAutoRepeat():
            self._space_down = down
            self.setCursor(Qt.CursorShape.OpenHandCursor if down else Qt.CursorShape.ArrowCursor)

    def _begin_pan(self, position: QPointF) -> None:
        self._pan_from = QPointF(position)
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
