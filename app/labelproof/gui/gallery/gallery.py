"""The rows of the error panel that is in front, as crops."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHelpEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QToolTip

from labelproof.data.arrays import Bools, Ints
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_later
from labelproof.gui.icons import comment_icon, verdict_icon
from labelproof.gui.jobs import Background
from labelproof.gui.panels.error_panels import ErrorPanels
from labelproof.gui.panels.error_table import ErrorTable
from labelproof.gui.pens import pen
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.widgets import tooltip
from labelproof.report.crops import Crop, plan_crop, render_crop

_NARROWEST, _GAP = 132, 8
_Key = Qt.Key
_KEPT = 300
_AT_ONCE = 2  # more would only queue up behind the user's scrolling
_MARGIN = 6
_NO_LIST = tr_later("The gallery shows the list of errors that is chosen below.")


class Grid(QAbstractScrollArea):
    """Cells with a selection. Only those in view are touched, however many there are."""

    picked = Signal()
    """The user changed `chosen`."""
    opened = Signal(int)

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

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bar()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place = self.place_at(event.position().toPoint())
        if place is not None and event.button() == Qt.MouseButton.LeftButton:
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
        self._show(place)
        self.picked.emit()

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


class Thumbnails(Background):
    """Crops, rendered in the background. Only those in view are waited for."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._ready: OrderedDict[tuple[Crop, int], QImage] = OrderedDict()
        self._rendering: dict[tuple[Crop, int], Future[QImage]] = {}

    @property
    def busy(self) -> bool:
        return bool(self._rendering)

    def get(self, crops: Sequence[Crop], side: int) -> list[QImage | None]:
        """Those that are ready. `finished` says when to ask again for the others."""
        for key in [key for key, future in self._rendering.items() if future.done()]:
            self._ready[key] = self._rendering.pop(key).result()
        pictures = []
        for key in ((crop, side) for crop in crops):
            pictures.append(picture := self._ready.get(key))
            if picture is not None:
                self._ready.move_to_end(key)
            elif len(self._rendering) < _AT_ONCE and key not in self._rendering:
                self._rendering[key] = self.start(_render, *key)
        while len(self._ready) > max(_KEPT, len(crops)):
            self._ready.popitem(last=False)
        return pictures


def _render(crop: Crop, side: int) -> QImage:
    try:
        pixels = render_crop(crop, side).tobytes()
    except InputError:  # a label map was changed by another program
        return QImage()
    borrowed = QImage(pixels, side, side, 3 * side, QImage.Format.Format_RGB888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)


class Gallery(Grid):
    def __init__(self, session: Session, panels: ErrorPanels) -> None:
        super().__init__(2 * QFontMetrics(QApplication.font()).height() + _MARGIN + 2)
        self._session, self._panels = session, panels
        self.pictures = Thumbnails(self)
        self._table: ErrorTable | None = None
        self._keys: Ints = np.empty(0, np.int64)
        self._crops: dict[int, Crop] = {}
        """Of the cells in view."""
        self.pictures.finished.connect(self.viewport().update)
        panels.listed.connect(self._follow_list)
        for signal in panels.visited, session.selection_changed, session.stepped:
            signal.connect(self._follow_list)
        self.picked.connect(self._choose)
        self.opened.connect(self._open)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_list()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (table := self._table):
            text, place = "", self.place_at(event.pos())
            if place is not None:
                index = table.order.item(place)
                image = self._session.review.images.names[table.errors.image[index]]
                text = f"{image}\n{table.reason(index)}"
            QToolTip.showText(event.globalPos(), tooltip(text), self)
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        table, places = self._table, self.in_view()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), QColor(theme().backdrop))
            if table is None or not places:
                painter.setPen(QColor(theme().muted))
                text = table.empty_text if table else tr(_NO_LIST)
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, text)
                return
            self._crops = {p: self._crops.get(p) or self._plan(table, p) for p in places}
            side = math.ceil(self.side * self.devicePixelRatioF())
            pictures = self.pictures.get([*self._crops.values()], side)
            for place, picture in zip(places, pictures, strict=True):
                self._draw(painter, table, place, picture)

    def _plan(self, table: ErrorTable, place: int) -> Crop:
        review, index = self._session.review, table.order.item(place)
        with review.choosing(table.listing.model_of(table.errors, index)):
            return plan_crop(review, table.errors, index)

    def _draw(
        self, painter: QPainter, table: ErrorTable, place: int, picture: QImage | None
    ) -> None:
        cell, errors, index = self.cell(place), table.errors, table.order.item(place)
        listing = table.listing
        square, chosen = QRect(cell.x(), cell.y(), self.side, self.side), self.chosen[place]
        painter.fillRect(cell, QColor(theme().selection if chosen else theme().panel))
        if picture is None:
            painter.fillRect(square, QColor(theme().raised))
        else:
            painter.drawImage(square, picture)
        height = self.fontMetrics().height()
        line = QRect(cell.x() + _MARGIN, square.bottom() + 4, self.side - 2 * _MARGIN, height)
        score = "" if math.isnan(errors.score[index]) else f"{errors.score[index]:.2f}"
        self._write(painter, line, listing.classes(errors, index), theme().text, 34 * bool(score))
        painter.setPen(QColor(theme().muted))
        painter.drawText(line, Qt.AlignmentFlag.AlignRight, score)
        line.translate(0, height)
        verdict, comment = listing.note(errors, index)
        marks = [verdict_icon(verdict)] if verdict else []
        marks += [comment_icon()] if comment else []
        caption = listing.caption(errors, index)
        self._write(painter, line, caption, theme().muted, height * len(marks))
        for count, mark in enumerate(marks, 1):
            mark.paint(painter, line.right() - count * height, line.top(), height, height)
        if chosen:
            painter.setPen(pen(theme().accent, 2))
            painter.drawRect(cell.adjusted(-1, -1, 1, 1))

    def _write(self, painter: QPainter, line: QRect, text: str, colour: str, spare: int) -> None:
        short = self.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideRight, line.width() - spare
        )
        painter.setPen(QColor(colour))
        painter.drawText(line, Qt.AlignmentFlag.AlignLeft, short)

    def _follow_list(self) -> None:
        """The list knows what is chosen. A lone cell that is new is scrolled to."""
        table = self._panels.table if self.isVisible() else None
        before = self._keys[self.chosen & (table is self._table)]
        if table is not self._table:
            self.verticalScrollBar().setValue(0)
        self._table, self._crops = table, {}
        self._keys = table.errors.keys[table.order] if table else np.empty(0, np.int64)
        places = table.places_of(table.selected()) if table else np.empty(0, np.int64)
        self.set_cells(np.isin(np.arange(len(self._keys)), places))
        if len(places) == 1 and not np.array_equal(self._keys[places], before):
            self.go_to(places.item())

    def _choose(self) -> None:
        if self._table:
            self._table.choose(self._table.order[self.chosen])

    def _open(self, place: int) -> None:
        if table := self._table:
            self._session.set_view(gallery=False)
            table.reveal(table.order.item(place))
