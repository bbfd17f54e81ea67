"""A scrolling grid with a selection. It touches only the cells in view, however many there are."""

import numpy as np
from PySide6.QtCore import QPoint, QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea

from labelproof.data.arrays import Bools

_NARROWEST, _GAP = 132, 8
_Key = Qt.Key


class Grid(QAbstractScrollArea):
    moved = Signal(int)
    """The user went to this cell alone."""
    opened = Signal(int)
    selection_changed = Signal()

    def __init__(self, caption_height: int) -> None:
        super().__init__()
        self.setFrameShape(self.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(30)
        self.chosen: Bools = np.zeros(0, bool)
        """By place, and as long as the grid."""
        self._caption_height = caption_height
        self._cursor = self._anchor = 0

    @property
    def columns(self) -> int:
        return max((self.viewport().width() - _GAP) // (_NARROWEST + _GAP), 1)

    @property
    def side(self) -> int:
        """Of a picture."""
        return max((self.viewport().width() - _GAP) // self.columns - _GAP, 16)

    def set_cells(self, chosen: Bools) -> None:
        self.chosen = chosen
        self._fit_scroll_bar()
        self.viewport().update()

    def in_view(self) -> range:
        top = self.verticalScrollBar().value()
        first, last = top // self._pitch, (top + self.viewport().height()) // self._pitch
        return range(first * self.columns, min((last + 1) * self.columns, len(self.chosen)))

    def cell(self, place: int) -> QRect:
        line, column = divmod(place, self.columns)
        top = _GAP + line * self._pitch - self.verticalScrollBar().value()
        return QRect(_GAP + column * (self.side + _GAP), top, self.side, self._pitch - _GAP)

    def place_at(self, point: QPoint) -> int | None:
        return next((place for place in self.in_view() if self.cell(place).contains(point)), None)

    def go_to(self, place: int) -> None:
        """Choose one cell, without announcing it."""
        self.chosen = np.arange(len(self.chosen)) == place
        self._anchor = place
        self._show(place)

    def choose_all(self, chosen: bool = True) -> None:
        self.set_cells(np.full(len(self.chosen), chosen))
        self.selection_changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bar()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (place := self.place_at(event.position().toPoint())) is not None:
            self._pick(place, event.modifiers())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (place := self.place_at(event.position().toPoint())) is not None:
            self.opened.emit(place)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page, count = (
            self.columns * max(self.viewport().height() // self._pitch, 1),
            len(self.chosen),
        )
        steps = {
            _Key.Key_Right: 1,
            _Key.Key_Down: self.columns,
            _Key.Key_PageDown: page,
            _Key.Key_End: count,
            _Key.Key_Left: -1,
            _Key.Key_Up: -self.columns,
            _Key.Key_PageUp: -page,
            _Key.Key_Home: -count,
        }
        if count and (step := steps.get(_Key(event.key()))):
            place = self._cursor + step if self.chosen.any() else self.in_view().start
            self._pick(
                min(max(place, 0), count - 1), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            )
        elif self._cursor < count and event.key() in (_Key.Key_Return, _Key.Key_Enter):
            self.opened.emit(self._cursor)
        else:
            event.ignore()

    @property
    def _pitch(self) -> int:
        return self.side + self._caption_height + _GAP

    def _pick(self, place: int, modifiers: Qt.KeyboardModifier) -> None:
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            places, (low, high) = np.arange(len(self.chosen)), sorted((self._anchor, place))
            self.chosen = (low <= places) & (places <= high)
        elif modifiers & Qt.KeyboardModifier.ControlModifier:
            self.chosen[place], self._anchor = not self.chosen[place], place
        else:
            self.go_to(place)
            self.moved.emit(place)
        self._show(place)
        self.selection_changed.emit()

    def _show(self, place: int) -> None:
        self._cursor, cell, bar = place, self.cell(place), self.verticalScrollBar()
        below = max(cell.bottom() + _GAP - self.viewport().height(), 0)
        bar.setValue(bar.value() + min(below, cell.top() - _GAP))
        self.viewport().update()

    def _fit_scroll_bar(self) -> None:
        height, bar = self.viewport().height(), self.verticalScrollBar()
        lines = -(-len(self.chosen) // self.columns)
        bar.setRange(0, min(max(lines * self._pitch + _GAP - height, 0), 2**31 - 1))
        bar.setPageStep(height)
