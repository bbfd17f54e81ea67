"""The gallery: objects as crops, or whole images, to page through and to choose many at once."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QFontMetrics,
    QHelpEvent,
    QImage,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QComboBox, QFrame, QToolButton, QToolTip

from labelproof.data.words import tr, tr_later
from labelproof.gui.gallery.grid import Grid, Thumbnails
from labelproof.gui.gallery.tiles import (
    EMPTY,
    IMAGE_SORTS,
    Caption,
    CopyTiles,
    ImageTiles,
    ObjectTiles,
    Tiles,
)
from labelproof.gui.icons import icon
from labelproof.gui.jobs import Later
from labelproof.gui.panels.error_panels import ErrorPanels
from labelproof.gui.pens import pen
from labelproof.gui.recent import settings
from labelproof.gui.session import Session
from labelproof.gui.theme import theme
from labelproof.gui.widgets import STRETCH, Segmented, label, row, slider, tooltip

_MARGIN = 6
_SIDES = 64, 420  # pixels
_SHOWN = {
    "objects": tr_later("Objects"),
    "images": tr_later("Images"),
    "copies": tr_later("Copies"),
}


class GalleryBar(QFrame):
    def __init__(self, gallery: Grid) -> None:
        super().__init__(gallery)
        self.setAutoFillBackground(True)
        self.shown, self.count = Segmented(map(tr, _SHOWN.values())), label(role="muted")
        self.sort, self.reverse = (
            QComboBox(placeholderText=tr("Sort by…")),
            QToolButton(),
        )
        self.sort.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.sort.setAccessibleName(tr("Sort order"))
        self.reverse.setCheckable(True)
        self.reverse.setToolTip(tr("Reverse the order"))
        self.tile_size = slider(*_SIDES, gallery.narrowest)
        self.tile_size.setFixedWidth(90)
        self.tile_size.setToolTip(tr("Size of the pictures (Ctrl+wheel)"))
        parts = self.shown, 4, self.count, STRETCH, self.sort, self.reverse, 4, self.tile_size
        self.setLayout(row(*parts, margins=(8, 4), spacing=4))

    def offer_sorts(self, sorts: dict[int, str], chosen: int | None, is_reversed: bool) -> None:
        captions = [tr("Sort by: {order}", order=name) for name in sorts.values()]
        if captions != [*map(self.sort.itemText, range(self.sort.count()))]:
            self.sort.clear()
            for key, caption in zip(sorts, captions, strict=True):
                self.sort.addItem(caption, key)
        self.sort.setCurrentIndex(self.sort.findData(chosen))
        self.reverse.setChecked(is_reversed)
        self.reverse.setIcon(icon("sort"))
        self.sort.setEnabled(bool(sorts))
        self.reverse.setEnabled(chosen is not None)


class Gallery(Grid):
    def __init__(self, session: Session, panels: ErrorPanels) -> None:
        super().__init__(2 * QFontMetrics(QApplication.font()).height() + _MARGIN + 2)
        self._session, self._panels = session, panels
        self.narrowest = int(str(settings().value("gallery/side", self.narrowest)))
        self.pictures, self.bar = Thumbnails(self), GalleryBar(self)
        self.setViewportMargins(0, self.bar.sizeHint().height(), 0, 0)
        self.tiles: Tiles | None = None
        self._subject: object = None
        """What is listed. The view goes back to the top when this changes."""
        self._lone: object = None
        """The key of the one chosen tile."""
        self._image_sort: tuple[int | None, bool] = None, False

        self._asking = Later(self, self._ask_for_pictures)
        self.pictures.finished.connect(lambda: self._asking.start(0))
        panels.listed.connect(self._follow_list)
        for signal in session.view_changed, session.photos_checked, session.rested:
            signal.connect(self.refresh)
        session.filter_changed.connect(self.refresh)
        for signal in panels.visited, session.selection_changed, session.stepped:
            signal.connect(self._follow_selection)
        self.picked.connect(self._choose)
        self.opened.connect(self._open)
        self.bar.shown.chosen.connect(lambda index: session.set_view(tiles=[*_SHOWN][index]))
        self.bar.sort.activated.connect(self._sort_anew)
        self.bar.reverse.clicked.connect(self._sort)
        self.bar.tile_size.valueChanged.connect(self._resize_tiles)

    def choose_all(self) -> None:
        self.set_cells(np.ones_like(self.chosen))
        self._choose()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        self.tiles = self._present_tiles()
        self.pictures.outdate()
        self.viewport().update()
        shown = self._session.view.tiles
        subject = shown, self._panels.table if shown == "objects" else self._image_sort
        if subject != self._subject:
            self._subject, self._lone = subject, None
            self.verticalScrollBar().setValue(0)
        self.bar.shown.buttons[[*_SHOWN].index(shown)].setChecked(True)
        self._follow_selection()

    # Events

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.bar.resize(self.viewport().width(), self.viewportMargins().top())
        self._follow_columns()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            factor = 1.15 ** (event.angleDelta().y() / 120)
            self.bar.tile_size.setValue(round(self.narrowest * factor))
        else:
            super().wheelEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if (place := self.place_at(event.pos())) is not None and not self.chosen[place]:
            self.go_to(place)
            self._choose()
        if self.chosen.any():
            self._session.menu_requested.emit(event.globalPos())

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (tiles := self.tiles):
            place = self.place_at(event.pos())
            item = EMPTY if place is None else tiles.order.item(place)
            text = "" if item == EMPTY else tiles.tooltip(item)
            QToolTip.showText(event.globalPos(), tooltip(text), self)
            return True
        return super().viewportEvent(event)

    # Painting

    def paintEvent(self, event: QPaintEvent) -> None:
        tiles = self.tiles
        with self.pictures.paused(), QPainter(self.viewport()) as painter:
            painter.fillRect(self.viewport().rect(), QColor(theme().backdrop))
            if tiles is None or not self.in_view():
                painter.setPen(QColor(theme().muted))
                text = tiles.empty_text if tiles else tr("Choose a list of objects below.")
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, text)
                return
            frames: dict[tuple[int, int], QRect] = defaultdict(QRect)  # by group and line
            for place, item in tiles.at(self.in_view(event.rect())).items():
                cell, picture = self.cell(place), self.pictures.get(tiles.key(item))
                if event.region().intersects(cell.adjusted(-2, -2, 2, 2)):
                    self._draw(painter, cell, picture, tiles.caption(item), self.chosen[place])
                if (group := tiles.group(item)) is not None:
                    frames[group, cell.top()] |= cell
            painter.setPen(pen(theme().muted, 1))
            painter.drawRects([frame.adjusted(-2, -2, 1, 1) for frame in frames.values()])
            self._ask_for_pictures()

    def _ask_for_pictures(self) -> None:
        """For the tiles in view. Those whose picture has come are painted again."""
        if not (tiles := self.tiles) or not self.isVisible():
            return
        items = tiles.at(self.in_view())
        plans = {tiles.key(item): partial(tiles.plan, item) for item in items.values()}
        arrived = self.pictures.ask(plans, math.ceil(self.side * self.devicePixelRatioF()))
        for place, item in items.items() if arrived else ():
            if tiles.key(item) in arrived:
                self.viewport().update(self.cell(place))

    def _draw(
        self, painter: QPainter, cell: QRect, picture: QImage | None, caption: Caption, chosen: bool
    ) -> None:
        square, metrics = QRect(cell.x(), cell.y(), cell.width(), cell.width()), self.fontMetrics()
        painter.fillRect(cell, QColor(theme().selection if chosen else theme().panel))
        painter.setOpacity(0.3 if caption.is_faded else 1)
        if picture is None:
            painter.fillRect(square, QColor(theme().raised))
        else:
            painter.drawImage(square, picture)
        painter.setOpacity(1)
        height = metrics.height()
        line = QRect(cell.x() + _MARGIN, square.bottom() + 4, cell.width() - 2 * _MARGIN, height)
        figure = caption.figure if line.width() > 90 else ""
        spare = metrics.horizontalAdvance(figure) + _MARGIN * bool(figure)
        painter.setPen(QColor(theme().text))
        painter.drawText(
            line, metrics.elidedText(caption.title, caption.cuts[0], line.width() - spare)
        )
        painter.setPen(QColor(theme().muted))
        painter.drawText(line, Qt.AlignmentFlag.AlignRight, figure)
        line.translate(0, height)
        room = line.width() - height * len(caption.marks)
        painter.drawText(line, metrics.elidedText(caption.detail, caption.cuts[1], room))
        for count, mark in enumerate(caption.marks, 1):
            mark.paint(painter, line.right() - count * height, line.top(), height, height)
        if chosen:
            painter.setPen(pen(theme().accent, 2))
            painter.drawRect(cell.adjusted(-1, -1, 1, 1))

    # What is shown

    def _present_tiles(self) -> Tiles | None:
        session, table = self._session, self._panels.table
        if session.view.tiles == "images":
            (sort, is_reversed), images = (
                self._image_sort,
                session.query.chosen_images(session.review),
            )
            key = [*IMAGE_SORTS.values()][sort or 0](session)
            images = images[np.argsort(key[images], kind="stable")]
            sorts = [*map(tr, IMAGE_SORTS)][: None if session.scored else -1]
            self.bar.offer_sorts(dict(enumerate(sorts)), sort or 0, is_reversed)
            return ImageTiles(session, images[::-1] if is_reversed else images)
        if session.view.tiles == "copies" or table is None:
            self.bar.offer_sorts({}, None, False)
            return CopyTiles(session, self.columns) if session.view.tiles == "copies" else None
        source = table.source
        titles = {
            number: column.tip if column.icon_only else column.title
            for number, column in enumerate(source.columns)
            if column.key
        }
        self.bar.offer_sorts(titles, source.sorted_by, source.descending)
        return ObjectTiles(session, table)

    def _follow_list(self) -> None:
        if self._session.view.tiles == "objects":
            self.refresh()

    def _follow_columns(self) -> None:
        if self._session.view.tiles == "copies":
            self.refresh()

    def _follow_selection(self) -> None:
        """A lone tile that is newly chosen is scrolled to."""
        if not self.isVisible():
            return
        tiles, before = self.tiles, self._lone
        order, places = (tiles.order, tiles.chosen()) if tiles else (np.empty(0, np.int64),) * 2
        (chosen := np.zeros(len(order), np.bool_))[places] = True
        self.set_cells(chosen)
        self._lone = tiles.key(order.item(places[0])) if tiles and len(places) == 1 else None
        if self._lone not in (None, before):
            self.go_to(places.item())
        count = tr("{count:,} chosen", count=len(places)) if len(places) > 1 else ""
        self.bar.count.setText(count)

    def _choose(self) -> None:
        if self.tiles:
            items = self.tiles.order[self.chosen]
            self.tiles.choose(items[items != EMPTY])

    def _open(self, place: int) -> None:
        if (tiles := self.tiles) and tiles.order[place] != EMPTY:
            self._session.set_view(gallery=False)
            tiles.choose(tiles.order[place : place + 1])

    def _sort_anew(self) -> None:
        self.bar.reverse.setChecked(False)
        self._sort()

    def _sort(self) -> None:
        sort, is_reversed = self.bar.sort.currentData(), self.bar.reverse.isChecked()
        if self._session.view.tiles == "images":
            self._image_sort = sort, is_reversed
        elif table := self._panels.table:
            table.sort_by(sort, is_reversed)
        self._subject = None
        self.refresh()

    def _resize_tiles(self, side: int) -> None:
        settings().setValue("gallery/side", side)
        self.set_narrowest(side)
        self._follow_columns()
