"""The rows of the error panel that is in front, as crops."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHelpEvent,
    QImage,
    QPainter,
    QPaintEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip

from labelproof.data.arrays import Ints
from labelproof.gui.gallery.grid import Grid
from labelproof.gui.gallery.pictures import Pictures
from labelproof.gui.panels.error_table import ErrorTable
from labelproof.gui.panels.errors import ErrorPanels
from labelproof.gui.pens import pen
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.verdicts import comment_icon, verdict_icon
from labelproof.gui.widgets import tooltip
from labelproof.report.crops import Crop, plan_crop

_MARGIN = 6
_NO_LIST = "The gallery shows the list of errors that is chosen below."


class Gallery(Grid):
    def __init__(self, session: Session, panels: ErrorPanels) -> None:
        super().__init__(2 * QFontMetrics(QApplication.font()).height() + _MARGIN + 2)
        self._session, self._panels = session, panels
        self.pictures = Pictures(self)
        self._table: ErrorTable | None = None
        self._keys: Ints = np.empty(0, np.int64)
        self._is_own_choice = False
        """Whether the cells were chosen here with Shift or Ctrl, apart from the selection."""
        self._crops: dict[int, Crop] = {}
        """Of the cells in view."""
        self.pictures.finished.connect(self.viewport().update)
        panels.listed.connect(self._follow_list)
        for signal in panels.visited, session.selection_changed, session.stepped:
            signal.connect(self._follow_selection)
        self.selection_changed.connect(self._note_own_choice)
        self.moved.connect(self._reveal)
        self.opened.connect(self._open)

    @property
    def rows(self) -> Ints:
        """The chosen rows of the list."""
        return self._table.order[self.chosen] if self._table else np.empty(0, np.int64)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_selection()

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
                text = table.empty_text if table else _NO_LIST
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
        """Several chosen errors stay chosen, wherever they now are. One follows the selection."""
        table = self._panels.table if self.isVisible() else None
        chosen = self._keys[self.chosen & (table is self._table)]
        if table is not self._table:
            self.verticalScrollBar().setValue(0)
        self._table, self._crops = table, {}
        self._keys = table.errors.keys[table.order] if table else np.empty(0, np.int64)
        self.set_cells(np.isin(self._keys, chosen))
        if table and not self._is_own_choice:
            places = table.places_of(table.selected())
            if not len(places):
                self.chosen[:] = False
            elif not np.array_equal(self._keys[places], chosen):
                self.go_to(places.item())

    def _follow_selection(self) -> None:
        self._is_own_choice = False
        if self.isVisible():
            self._follow_list()

    def _note_own_choice(self) -> None:
        table = self._table
        self._is_own_choice = not (table and np.array_equal(self.rows, table.selected()))

    def _reveal(self, place: int) -> None:
        if self._table:
            self._table.reveal(self._table.order.item(place))

    def _open(self, place: int) -> None:
        self._session.set_view(gallery=False)
        self._reveal(place)
