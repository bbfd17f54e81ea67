"""A picture under the mouse: it pans and zooms, and hands the rest to the tool."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QEnterEvent,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QLineEdit

from labelproof.gui.canvas.photos import Photos
from labelproof.gui.canvas.picture import Picture
from labelproof.gui.canvas.tool import Pointer, Tool
from labelproof.gui.canvas.viewport import Viewport
from labelproof.gui.session import Session

_DRAG_START = 4  # screen pixels; a shaky click must not move a label
_MODIFIERS = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class Pane(Picture):
    pointed = Signal()
    """The pointer moved or left."""

    def __init__(
        self, session: Session, viewport: Viewport, photos: Photos, tool: Callable[[], Tool]
    ) -> None:
        super().__init__(session, viewport, photos, tool)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.point: QPointF | None = None
        """Where on the image the pointer is."""
        self._press: Pointer | None = None
        self._dragging = self._space_down = False
        self._pan_from: QPointF | None = None

    @property
    def is_pressed(self) -> bool:
        return self._press is not None or self._pan_from is not None

    @property
    def pointer_place(self) -> QPoint:
        """The middle of the pane, if the pointer is not in it."""
        if self.point is None:
            return self.rect().center()
        return self._viewport.transform.map(self.point).toPoint()

    def drop_drag(self) -> None:
        """Ignore the rest of the present press."""
        self._press, self._dragging, self._pan_from = None, False, None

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

    def _follow_space(self, event: QKeyEvent, down: bool) -> None:
        if event.key() != Qt.Key.Key_Space:
            event.ignore()
        elif not event.isAutoRepeat():
            self._space_down = down
            self.setCursor(Qt.CursorShape.OpenHandCursor if down else Qt.CursorShape.ArrowCursor)

    def _begin_pan(self, position: QPointF) -> None:
        self._pan_from = QPointF(position)
        self._tool().leave()
        self.setCursor(Qt.CursorShape.ClosedHandCursor)

    def _pointer(self, event: QMouseEvent) -> Pointer:
        return Pointer(
            self._viewport.to_image(event.position()),
            event.position(),
            event.globalPosition().toPoint(),
            modified=bool(event.modifiers() & _MODIFIERS),
            shapes=self.shapes,
            owner=self.sets[0],
        )
