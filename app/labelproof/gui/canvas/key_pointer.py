"""A pointer that the keys move and press, so that every tool works without a mouse."""

from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QWidget

from labelproof.gui.canvas.painting import in_white
from labelproof.gui.canvas.pane import Pane

_ARM = 10  # screen pixels
_MIDDLE = QPoint(_ARM + 2, _ARM + 2)


class KeyPointer(QWidget):
    """It appears where the mouse is, or else in the middle, and goes when the mouse moves."""

    def __init__(self, pane: Pane) -> None:
        super().__init__(pane)
        self._pane, self._is_acting = pane, False
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setFixedSize(2 * _MIDDLE.x() + 1, 2 * _MIDDLE.y() + 1)
        self.hide()
        pane.pointed.connect(lambda: self.setVisible(self._is_acting))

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
        """Or let go of what is held."""
        self.hold()
        self._send(QEvent.Type.MouseButtonRelease, Qt.MouseButton.LeftButton)

    def paintEvent(self, event: QPaintEvent) -> None:
        arms = (1, 0), (0, 1), (-1, 0), (0, -1)
        lines = [QLineF(3 * x, 3 * y, _ARM * x, _ARM * y) for x, y in arms]
        with QPainter(self) as painter:
            painter.translate(QPointF(_MIDDLE) + QPointF(0.5, 0.5))
            in_white(painter, lambda: painter.drawLines(lines))

    def _send(self, kind: QEvent.Type, button: Qt.MouseButton) -> None:
        at, plain = QPointF(self.pos() + _MIDDLE), Qt.KeyboardModifier.NoModifier
        event = QMouseEvent(kind, at, self._pane.mapToGlobal(at), button, button, plain)
        self._is_acting = True
        try:
            QApplication.sendEvent(self._pane, event)
        finally:
            self._is_acting = False
