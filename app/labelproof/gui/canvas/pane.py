"""The image with some sets on it. A pane pans and zooms, and hands the rest to the tool."""

from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRectF, QSizeF, Qt, Signal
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

from labelproof.data.words import tr
from labelproof.gui.canvas.drawing import drawing_of
from labelproof.gui.canvas.flagging import draw_flags
from labelproof.gui.canvas.painting import in_white
from labelproof.gui.canvas.photo_cache import Photos
from labelproof.gui.canvas.scene import SceneCache
from labelproof.gui.canvas.shapes import Shapes
from labelproof.gui.canvas.tags import draw_tags, draw_title
from labelproof.gui.canvas.tool import Pointer, Tool, Toolbox
from labelproof.gui.jobs import Later
from labelproof.gui.session import Session
from labelproof.report.crops import shown_size
from labelproof.review import ObjectSet

_SCORING_DELAY = 16  # ms by which colours may trail a drag
_DRAG_START = 4  # screen pixels; a shaky click must not move a label
_MODIFIERS = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
_ARM = 10  # screen pixels
_MIDDLE = QPoint(_ARM + 2, _ARM + 2)


class Pane(QWidget):
    pointed = Signal()
    """The pointer moved or left."""

    def __init__(self, toolbox: Toolbox, photos: Photos) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(160, 120)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.sets: list[ObjectSet] = []
        self.point: QPointF | None = None
        """Where on the image the pointer is."""
        self._toolbox, self._photos, self._viewport = toolbox, photos, toolbox.viewport
        self._session = session = toolbox.session
        self._drawing = drawing_of(session.review)
        self._shapes: Shapes | None = None
        self._outdated = True
        self._cache = SceneCache()
        self._scoring = Later(self, self.invalidate)
        self._press: Pointer | None = None
        self._dragging = self._space_down = False
        self._pan_from: QPointF | None = None
        session.changed.connect(self._follow_change)
        session.refreshed.connect(self._scoring.call_now)  # colours never trail the panels
        for signal in session.selection_changed, session.view_changed, session.filter_changed:
            signal.connect(self.invalidate)
        session.rescored.connect(self._forget_cache)  # a repair may change anything
        toolbox.cancelled.connect(self.drop_drag)
        self._viewport.changed.connect(self.update)
        photos.finished.connect(self.update)

    # Painting

    @property
    def shapes(self) -> Shapes:
        if self._shapes is None or self._outdated:
            self._shapes = self._drawing.shapes(self._session, self.sets, self._shapes)
            self._outdated = False
        return self._shapes

    def invalidate(self) -> None:
        self._outdated = True
        self._scoring.stop()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        session, viewport, shapes, tool = (
            self._session,
            self._viewport,
            self.shapes,
            self._toolbox.tool,
        )
        photo = self._photos.get(session.image)
        titles = [self.sets[-1].name] * (len(shapes.sets_by_pane(session)) > 1)
        titles += [photo] if isinstance(photo, str) else []
        scene = self._drawing.scene(
            session,
            shapes,
            shapes.among([tool.hovered] if tool.hovered else []),
            None if isinstance(photo, str) else photo,
            viewport,
            QRectF(self.rect()),
        )
        with QPainter(self) as painter:
            self._cache.draw(painter, scene, viewport.motion)
            scene.draw_focus(painter)
            if not (viewport.motion and scene.crowded):
                draw_tags(painter, scene)
            if titles:
                draw_title(painter, "  ·  ".join(titles), scene.pane)
            draw_flags(painter, session, viewport)
            tool.paint(painter, shapes)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.sets:
            self._viewport.set_pane(QSizeF(self.size()))

    def _follow_change(self) -> None:
        """A drag shows at once. Scoring takes longer, so its colours follow a frame later."""
        if self._outdated or not self._session.in_gesture or not self.shapes.follow_selection():
            self.invalidate()
            return
        self.update()
        if not self._scoring.isActive():
            self._scoring.start(_SCORING_DELAY)

    def _forget_cache(self) -> None:
        self._cache = SceneCache()

    # Mouse and keys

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
        tool, pointer, press = self._toolbox.tool, self._pointer(event), self._press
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
                self._toolbox.tool.end_drag(self._pointer(event))
            elif pressed:
                self._toolbox.tool.click(self._pointer(event))
        self.setCursor(self._toolbox.tool.hover(self._pointer(event)))
        self.pointed.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self._toolbox.tool.leave()
        self.point = None
        self.pointed.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """Select what is under the pointer, and leave the menu to the canvas."""
        if self._press:
            return
        under = self.shapes.at(
            self._viewport.to_image(QPointF(event.pos())), self._toolbox.tool.reach
        )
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
        self._toolbox.tool.leave()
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


class PreviewPane(Pane):
    """Shows a session's pair of sets on its present image, to look at only."""

    def __init__(self, session: Session) -> None:
        super().__init__(Toolbox(session, Tool, session), Photos(session, session))
        self.sets = [*session.review.pair]
        session.image_changed.connect(self._show_image)
        self._show_image()

    def _show_image(self) -> None:
        image = self._session.image
        self._viewport.set_image(*shown_size(self._session.review, image))
        self._photos.prepare(image, [])
        self.invalidate()


class KeyPointer(QWidget):
    """The keys move and press it, so that every tool works without a mouse.

    It appears where the mouse is, or else in the middle, and goes when the mouse moves.
    """

    def __init__(self, toolbox: Toolbox, pane: Pane) -> None:
        super().__init__(pane)
        self._toolbox, self._pane, self._is_acting = toolbox, pane, False
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFixedSize(2 * _MIDDLE.x() + 1, 2 * _MIDDLE.y() + 1)
        self.hide()
        pane.pointed.connect(self._follow_pointer)

    def step(self, dx: int, dy: int) -> None:
        pane = self._pane
        at = (self.pos() + _MIDDLE if self.isVisible() else pane.pointer_place) + QPoint(dx, dy)
        x, y = min(max(at.x(), 0), pane.width() - 1), min(max(at.y(), 0), pane.height() - 1)
        self.move(QPoint(x, y) - _MIDDLE)
        self._send(QEvent.Type.MouseMove, Qt.MouseButton.NoButton)

    def hold(self) -> None:
        self.step(0, 0)
        if not self._pane.is_pressed:
            self._send(QEvent.Type.MouseButtonPress, Qt.MouseButton.LeftButton)

    def click(self) -> None:
        """Or let go of what is held. Its key is a letter, and typing must never paint."""
        if self._toolbox.tool.click_edits and not self.isVisible():
            self._toolbox.session.refuse(
                tr("Bring up the pointer first, with Ctrl and an arrow key.")
            )
            return
        self.hold()
        self._send(QEvent.Type.MouseButtonRelease, Qt.MouseButton.LeftButton)

    def paintEvent(self, event: QPaintEvent) -> None:
        arms = (1, 0), (0, 1), (-1, 0), (0, -1)
        lines = [QLineF(3 * x, 3 * y, _ARM * x, _ARM * y) for x, y in arms]
        with QPainter(self) as painter:
            painter.translate(QPointF(_MIDDLE) + QPointF(0.5, 0.5))
            in_white(painter, lambda: painter.drawLines(lines))

    def _follow_pointer(self) -> None:
        self.setVisible(self._is_acting)

    def _send(self, kind: QEvent.Type, button: Qt.MouseButton) -> None:
        at, plain = QPointF(self.pos() + _MIDDLE), Qt.KeyboardModifier.NoModifier
        event = QMouseEvent(kind, at, self._pane.mapToGlobal(at), button, button, plain)
        self._is_acting = True
        try:
            QApplication.sendEvent(self._pane, event)
        finally:
            self._is_acting = False
