"""A scrolling grid of pictures, and the background work that fills it."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event

import numpy as np
from PySide6.QtCore import QCoreApplication, QEvent, QObject, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea

from labelproof.data.arrays import Bools
from labelproof.data.problems import InputError
from labelproof.gui.jobs import Background
from labelproof.report.crops import Crop, render_crop

GAP = 8  # pixels between cells
_Key = Qt.Key
_KEPT = 20_000_000  # pixels
_AT_ONCE = 2  # more would only queue up behind the user's scrolling
_PLANNING = 0.002  # seconds of one frame


class Grid(QAbstractScrollArea):
    """Cells with a selection. Only those in view are touched, however many there are."""

    picked = Signal()
    """The user changed `chosen`."""
    opened = Signal(int)

    def __init__(self, caption_height: int) -> None:
        super().__init__()
        self.setFrameShape(self.Shape.NoFrame)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(30)
        self.chosen: Bools = np.zeros(0, bool)
        """By place, and as long as the grid."""
        self.narrowest = 132
        """The least side of a picture."""
        self._caption_height = caption_height
        self._cursor = self._anchor = 0

    @property
    def columns(self) -> int:
        return max((self.viewport().width() - GAP) // (self.narrowest + GAP), 1)

    @property
    def side(self) -> int:
        """Of a picture."""
        return max((self.viewport().width() - GAP) // self.columns - GAP, 16)

    def set_cells(self, chosen: Bools) -> None:
        """Of as many cells as before, only those that changed are painted again."""
        before, self.chosen = self.chosen, chosen
        if len(before) != len(chosen):
            self._lay_out()
            return
        for place in self.in_view():
            if before[place] != chosen[place]:
                self.viewport().update(self.cell(place).adjusted(-2, -2, 2, 2))

    def in_view(self, part: QRect | None = None) -> range:
        """The places of the lines that show in the viewport, or in a part of it."""
        area = (part or self.viewport().rect()).translated(0, self.verticalScrollBar().value())
        first, last = (max(y - GAP // 2, 0) // self._pitch for y in (area.top(), area.bottom()))
        return range(first * self.columns, min((last + 1) * self.columns, len(self.chosen)))

    def cell(self, place: int) -> QRect:
        line, column = divmod(place, self.columns)
        side, pitch = self.side, self._pitch
        top = GAP + line * pitch - self.verticalScrollBar().value()
        return QRect(GAP + column * (side + GAP), top, side, pitch - GAP)

    def place_at(self, point: QPoint) -> int | None:
        return next((place for place in self.in_view() if self.cell(place).contains(point)), None)

    def set_narrowest(self, side: int) -> None:
        """The first cell in view stays in view."""
        first, self.narrowest = self.in_view().start, side
        self._lay_out()
        self.verticalScrollBar().setValue(first // self.columns * self._pitch)

    def go_to(self, place: int) -> None:
        """Choose one cell, without announcing it."""
        (chosen := np.zeros_like(self.chosen))[place] = True
        self.set_cells(chosen)
        self._anchor = place
        self._show(place)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        """Only the strip that this uncovers is painted."""
        # Updates that were asked for while painting would not move along.
        QCoreApplication.sendPostedEvents(self.viewport(), QEvent.Type.UpdateLater)
        self.viewport().scroll(dx, dy)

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
        return self.side + self._caption_height + GAP

    def _pick(self, place: int, modifiers: Qt.KeyboardModifier) -> None:
        if modifiers & Qt.KeyboardModifier.ShiftModifier:
            places, (low, high) = np.arange(len(self.chosen)), sorted((self._anchor, place))
            self.set_cells((low <= places) & (places <= high))
        elif modifiers & Qt.KeyboardModifier.ControlModifier:
            self.set_cells(self.chosen ^ (np.arange(len(self.chosen)) == place))
            self._anchor = place
        else:
            self.go_to(place)
        self._show(place)
        self.picked.emit()

    def _show(self, place: int) -> None:
        self._cursor, cell, bar = place, self.cell(place), self.verticalScrollBar()
        below = max(cell.bottom() + GAP - self.viewport().height(), 0)
        bar.setValue(bar.value() + min(below, cell.top() - GAP))

    def _lay_out(self) -> None:
        height, bar = self.viewport().height(), self.verticalScrollBar()
        lines = -(-len(self.chosen) // self.columns)
        bar.setRange(0, min(max(lines * self._pitch + GAP - height, 0), 2**31 - 1))
        bar.setPageStep(height)
        self.viewport().update()


@dataclass
class _Thumbnail:
    picture: QImage | None = None
    shows: tuple[Crop, int] | None = None
    """The crop and the side that it has, or soon will have."""
    checked: tuple[int, int] | None = None
    """The generation and the side for which that was last found to be right."""


class Thumbnails(Background):
    """Only those in view are made. An outdated one is shown until its successor is ready."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._known: OrderedDict[Hashable, _Thumbnail] = OrderedDict()
        self._rendering: dict[Hashable, Future[QImage]] = {}
        self._generation = 0
        self._free = Event()
        self._free.set()
        self.busy = False
        """Whether some that were last asked for are not up to date."""

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For painting, which would wait for the interpreter lock after each call into Qt."""
        self._free.clear()
        try:
            yield
        finally:
            self._free.set()

    def outdate(self) -> None:
        self._generation += 1

    def get(self, key: Hashable) -> QImage | None:
        return self._known[key].picture if key in self._known else None

    def ask(self, plans: Mapping[Hashable, Callable[[], Crop]], side: int) -> list[Hashable]:
        """Returns the keys whose picture has come. `finished` says when to ask again."""
        arrived = [key for key, future in self._rendering.items() if future.done()]
        for key in arrived:
            self._known.setdefault(key, _Thumbnail()).picture = self._rendering.pop(key).result()
        deadline, wanted = time.perf_counter() + _PLANNING, (self._generation, side)
        thumbnails = [self._known.setdefault(key, _Thumbnail()) for key in plans]
        for (key, plan), own in zip(plans.items(), thumbnails, strict=True):
            self._known.move_to_end(key)
            has_room = len(self._rendering) < _AT_ONCE and key not in self._rendering
            if own.checked != wanted and has_room and time.perf_counter() < deadline:
                own.checked = wanted
                if (shows := (plan(), side)) != own.shows:
                    own.shows, self._rendering[key] = shows, self.start(_render, *shows, self._free)
        self.busy = bool(self._rendering) or any(own.checked != wanted for own in thumbnails)
        if self.busy and not self._rendering:
            QTimer.singleShot(0, self, self.finished.emit)
        while len(self._known) > max(_KEPT // side**2, len(plans)):
            self._known.popitem(last=False)
        return arrived


def _render(crop: Crop, side: int, free: Event) -> QImage:
    try:
        pixels = render_crop(crop, side, free.wait).tobytes()
    except InputError:  # a label map was changed by another program
        return QImage()
    borrowed = QImage(pixels, side, side, 3 * side, QImage.Format.Format_RGB888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)
