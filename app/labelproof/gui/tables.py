"""Sortable tables over NumPy columns, for any number of rows. Sorting reorders an index array."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QPointF,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QFont,
    QFontMetrics,
    QIcon,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QStaticText,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from labelproof.data.arrays import Ints, stable_order
from labelproof.gui.theme import theme
from labelproof.gui.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex

_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_TEXT, _ALIGN, _TIP = _Role.DisplayRole, _Role.TextAlignmentRole, _Role.ToolTipRole
_LEFT = (Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter).value
_RIGHT = (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter).value
_WHOLE = int, np.integer
_DIGITS = re.compile(r"\d+")
_SIGN = 1 << 39
NOTHING = "–"
# Names keep their ends, which tell them apart.
AS_NAME, AS_FILE = Qt.TextElideMode.ElideMiddle, Qt.TextElideMode.ElideLeft


@dataclass(frozen=True)
class Column:
    """Its functions take the owner's own row numbers, whatever the order on screen."""

    title: str
    text: Callable[[int], str]
    key: Callable[[], NDArray[Any]] | None = None
    """Numbers to sort all rows by."""
    width: float = 0
    """In characters; 0 takes the spare room."""
    numeric: bool = False
    icon: Callable[[int], QIcon | None] | None = None
    tip: str = ""
    icon_only: bool = False
    """Its text is then the tooltip."""
    cut: Qt.TextElideMode = Qt.TextElideMode.ElideRight
    """Where a text that does not fit is cut short."""


def number_column(
    title: str, values: Callable[[], NDArray[Any]], width: float = 6, tip: str = ""
) -> Column:
    return Column(
        title, lambda row: number(values().item(row)), values, width, numeric=True, tip=tip
    )


def number(value: float | None, decimals: int = 2) -> str:
    if isinstance(value, _WHOLE):
        if value < 100_000:
            return f"{value:,}"
        return f"{value / 1e6:.{int(value < 1e8)}f}M" if value >= 1e6 else f"{value / 1e3:.0f}k"
    return NOTHING if value is None or math.isnan(value) else f"{value:.{decimals}f}"


def change(now: float | None, before: float | None) -> tuple[str, str]:
    """A figure's change as text, and its role in the style sheet."""
    if now is None or before is None or abs(now - before) < 5e-6:
        return "", "good"
    decimals = next((n for n in (3, 4) if abs(now - before) >= 10**-n), 5)
    arrow, role = ("▲", "good") if now > before else ("▼", "bad")
    return arrow + f"{abs(now - before):.{decimals}f}".removeprefix("0"), role


def alphabetical(names: Sequence[str]) -> Ints:
    """A sort key for each name."""
    return np.argsort(sorted(range(len(names)), key=[*map(natural, names)].__getitem__))


def natural(name: str) -> str:
    """What to sort a name by, so that 3 comes before 10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), name.casefold())


def sorted_order(values: NDArray[Any], descending: bool) -> Ints:
    """With unknown values last. Those that agree in eight digits keep their order.

    The leading bits of a number sort as an integer, which is four times as fast.
    """
    numbers = np.multiply(values, -1 if descending else 1, dtype=np.float64)
    numbers[np.isnan(numbers)] = np.inf
    bits = numbers.view(np.int64)
    bits >>= 24
    bits ^= (bits >> 63) | _SIGN  # a negative number counts down
    return stable_order(bits)


class ColumnsModel(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column], parent: QTableView) -> None:
        super().__init__(parent)
        self.columns = columns
        self.order: Ints = np.empty(0, np.int64)
        self.sorted_by: int | None = None
        self.descending = False
        self._count = 0

    def show(self, order: Ints) -> None:
        """Rows come and go at the end, which keeps the scroll position through edits."""
        old, new, self.order = self._count, len(order), order
        if new < old:
            self.beginRemoveRows(_ROOT, new, old - 1)
            self._count = new
            self.endRemoveRows()
        elif new > old:
            self.beginInsertRows(_ROOT, old, new - 1)
            self._count = new
            self.endInsertRows()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = _TEXT) -> object:
        """For tooltips and screen readers. `Table` paints by itself."""
        if role not in (_TEXT, _TIP) or index.row() >= len(self.order):
            return None
        column = self.columns[index.column()]
        text = column.text(self.order.item(index.row()))
        return text if role == _TEXT else None if column.numeric else tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _TEXT) -> object:
        if orientation == Qt.Orientation.Vertical:
            return None
        column = self.columns[section]
        if role == _ALIGN:
            return _RIGHT if column.numeric else _LEFT
        if role == _TEXT:
            arrow = "" if section != self.sorted_by else "↓" if self.descending else "↑"
            return arrow + column.title if column.numeric else f"{column.title} {arrow}"
        return column.tip if role == _TIP else None


_PADDING, _ICON = 7, 16
_PLAIN = Qt.TextFormat.PlainText


@cache
def _typesetter(
    font: QFont, elide: Qt.TextElideMode
) -> Callable[[str, int], tuple[QStaticText, int]]:
    """Lays a text out within so many pixels, and gives its width."""
    metrics = QFontMetrics(font)

    @lru_cache(maxsize=4096)
    def laid_out(text: str, room: int) -> tuple[QStaticText, int]:
        static = QStaticText(line := " ".join(text.splitlines()))
        static.setTextFormat(_PLAIN)
        static.prepare(font=font)
        if static.size().width() > room:
            static.setText(metrics.elidedText(line, elide, room))
            static.prepare(font=font)
        return static, round(static.size().width())

    return laid_out


@lru_cache(maxsize=256)
def _picture(icon: QIcon, ratio: float) -> QPixmap:
    return icon.pixmap(QSize(_ICON, _ICON), ratio)


class Table(QTableView):
    picked = Signal(object)
    """The user chose these rows."""
    row_picked = Signal(int)
    """The same, when it is a single row."""
    resorted = Signal()
    menu_requested = Signal(QPoint)

    def __init__(
        self,
        columns: Sequence[Column],
        sort: int | None = None,
        multi: bool = False,
        least: float = 10,
    ) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setTabKeyNavigation(False)
        self._least_flexible = least
        self.empty_text = ""
        self.pressed_at = QPointF()
        self.source = ColumnsModel(columns, self)
        self._rows = self.source.order
        self.setModel(self.source)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        modes = self.SelectionMode
        self.setSelectionMode(modes.ExtendedSelection if multi else modes.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)

        header = self.horizontalHeader()
        # Or else painting it asks of every selected row whether it can be selected.
        header.setSelectionModel(QItemSelectionModel(self.source, header))
        header.setMinimumSectionSize(24)
        for section, column in enumerate(columns):
            heading = self.fontMetrics().horizontalAdvance(column.title) + 2 * _PADDING
            header.resizeSection(section, max(self._pixels(column.width), heading))
        header.sectionClicked.connect(self._on_header)
        if sort is not None:
            self._on_header(sort)

    @property
    def order(self) -> Ints:
        """The rows on screen, from the top."""
        return self.source.order

    def places_of(self, rows: Ints | Sequence[int]) -> Ints:
        """Where on screen some rows are, from the top. Those not shown are left out."""
        if len(rows) == 1:
            return np.flatnonzero(self.order == rows[0])
        return np.isin(self.order, rows).nonzero()[0] if len(rows) else np.empty(0, np.int64)

    def places_in(self, area: QRect) -> range:
        """Those that a part of the viewport shows."""
        first = self.rowAt(area.top())
        count = area.height() // self.verticalHeader().defaultSectionSize() + 2
        return range(first, min(first + count, len(self.order)) if first >= 0 else first)

    def show_rows(self, rows: Ints) -> None:
        """Show these rows: in the order of the sorted column, and else as given."""
        self._rows = rows
        source = self.source
        if source.sorted_by is not None and (key := source.columns[source.sorted_by].key):
            rows = rows[sorted_order(key()[rows], source.descending)]
        source.show(rows)
        self.viewport().update()

    def sort_by(self, section: int, descending: bool) -> None:
        self.source.sorted_by, self.source.descending = section, descending
        self.horizontalHeader().viewport().update()
        if len(self._rows):
            self.show_rows(self._rows)
            self.scrollToTop()
            self.resorted.emit()

    def unsort(self) -> None:
        self.source.sorted_by = None
        self.horizontalHeader().viewport().update()

    def highlight(self, rows: Ints | Sequence[int], scroll: bool = True) -> None:
        """Select rows without announcing them."""
        places = self.places_of(rows)
        selection, last = QItemSelection(), len(self.source.columns) - 1
        for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1) if len(places) else ():
            selection.select(
                self.source.index(run.item(0), 0), self.source.index(run.item(-1), last)
            )
        self.setAutoScroll(False)
        flags, model = QItemSelectionModel.SelectionFlag, self.selectionModel()
        model.select(selection, flags.ClearAndSelect)
        if len(places) and self.currentIndex().row() not in places:
            model.setCurrentIndex(self.source.index(places.item(0), 0), flags.NoUpdate)
        if len(places) and scroll:
            across = self.horizontalScrollBar().value()
            self.scrollTo(self.currentIndex())
            self.horizontalScrollBar().setValue(across)
        self.setAutoScroll(True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pressed_at = event.position()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """Also after a drag across rows or a right click, which Qt does not count as clicks."""
        super().mouseReleaseEvent(event)
        if self.indexAt(self.pressed_at.toPoint()).isValid():
            self._announce()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._announce()
        self.menu_requested.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text().strip():  # a letter is a command, and never moves the selection
            event.ignore()
            return
        before = self.selectionModel().selection()
        super().keyPressEvent(event)
        if self.selectionModel().selection() != before:
            self._announce()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Share the spare room among the columns that take it."""
        super().resizeEvent(event)
        columns = list(enumerate(self.source.columns))
        flexible = [section for section, column in columns if not column.width]
        room, least = self.viewport().width(), self._pixels(self._least_flexible) * len(flexible)
        fixed = np.cumsum([0, *(self.columnWidth(s) for s, column in columns if column.width)])
        if flexible == [0]:  # the columns that do not fit are scrolled to, and none is cut in half
            fixed = fixed[: max(fixed.searchsorted(room - least, "right"), 1)]
        spare = room - int(fixed[-1])
        for section in flexible:
            self.setColumnWidth(section, max(spare, least) // len(flexible))

    def paintEvent(self, event: QPaintEvent) -> None:
        """Qt's own painting asks Python seven questions per cell, and takes five times as long."""
        area, height = event.rect(), self.verticalHeader().defaultSectionSize()
        tops = {place: self.rowViewportPosition(place) for place in self.places_in(area)}
        with QPainter(self.viewport()) as painter:
            for place in filter(self.selectionModel().isRowSelected, tops):
                painter.fillRect(0, tops[place], self.width(), height, QColor(theme().selection))
            for section, column in enumerate(self.source.columns):
                cells = QRect(
                    self.columnViewportPosition(section), 0, self.columnWidth(section), height
                )
                if cells.width() and cells.left() <= area.right() and cells.right() >= area.left():
                    self._paint_column(painter, column, cells, tops)
            if not len(self.order):
                painter.setPen(QColor(theme().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect(), flags, self.empty_text)

    def _paint_column(
        self, painter: QPainter, column: Column, cells: QRect, tops: dict[int, int]
    ) -> None:
        laid_out, ratio = _typesetter(self.font(), column.cut), self.devicePixelRatioF()
        colours, was_faint = (QColor(theme().text), QColor(theme().faint)), None
        start, right, height = cells.left() + _PADDING, cells.right() - _PADDING, cells.height()
        above_text = (height - self.fontMetrics().height()) // 2
        for place, top in tops.items():
            row, left = self.order.item(place), start
            if column.icon and (icon := column.icon(row)):
                painter.drawPixmap(left, top + (height - _ICON) // 2, _picture(icon, ratio))
                left += _ICON + _PADDING - 1
            if not column.icon_only and (text := column.text(row)):
                # A number may reach into the padding, since a cut one would be a wrong one.
                static, width = laid_out(
                    text, right - left + (2 * _PADDING if column.numeric else 3)
                )
                if (faint := column.numeric and text in ("0", NOTHING)) != was_faint:
                    painter.setPen(colours[was_faint := faint])
                left = right + 1 - width if column.numeric else left
                painter.drawStaticText(QPointF(left, top + above_text), static)

    def _pixels(self, characters: float) -> int:
        return round(characters * self.fontMetrics().horizontalAdvance("0"))

    def _announce(self) -> None:
        chosen = np.zeros(len(self.order), bool)
        selection = self.selectionModel().selection()
        for run in map(selection.at, range(selection.count())):
            chosen[run.top() : run.bottom() + 1] = True
        self.picked.emit(rows := self.order[chosen].tolist())
        if len(rows) == 1:
            self.row_picked.emit(rows[0])

    def _on_header(self, section: int) -> None:
        """Numbers sort from the highest, and text from A; a second click turns the order round."""
        source, column = self.source, self.source.columns[section]
        if column.key:
            again = source.sorted_by == section
            self.sort_by(section, not source.descending if again else column.numeric)
