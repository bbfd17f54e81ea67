"""A popup beside the pointer, in which you type while the arrows choose from a list."""

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QListWidget, QWidget

_GAP = 10  # pixels from the pointer


class ListPopup(QFrame):
    def __init__(self, parent: QWidget | None, field: QLineEdit, choices: QListWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._field, self._choices = field, choices
        choices.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def pop_up(self, at: QPoint) -> None:
        screen = (QApplication.screenAt(at) or self.screen()).availableGeometry()
        x, y = screen.right() - self.width(), screen.bottom() - self.height()
        self.move(min(at.x() + _GAP, x), min(at.y() + _GAP, y))
        self.show()
        self._field.setFocus()

    def event(self, event: QEvent) -> bool:
        """Enter and the arrows are shortcuts of the canvas, which would otherwise get them."""
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            row = self._choices.currentRow() + (1 if event.key() == Qt.Key.Key_Down else -1)
            self._choices.setCurrentRow(row % max(self._choices.count(), 1))
        else:
            super().keyPressEvent(event)
