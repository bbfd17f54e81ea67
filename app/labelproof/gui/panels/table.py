"""A table over NumPy columns. Sorting reorders an index array, so any number of rows is fine."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRectF,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QColor,
    QIcon,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QHeaderView, QTableView

from labelproof.data.arrays import Ints, descending_order
from labelproof.gui.canvas.painting import pen
from labelproof.gui.theme import theme
from labelproof.gui.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex

_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_TEXT, _ALIGN, _ICON = _Role.DisplayRole, _Role.TextAlignmentRole, _Role.DecorationRole
_COLOUR, _TIP = _Role.ForegroundRole, _Role.ToolTipRole
_LEFT = (Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter).value
_RIGHT = (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter).value
NOTHING = "–"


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
    icon: Callable[[int], QIcon] | None = None
    tip: str = ""
    icon_only: bool = False
    """Its text is then the tooltip."""


def number_column(
    title: str, values: Callable[[], NDArray[Any]], width: float = 6, tip: str = ""
) -> Column:
    return Column(title, lambda row: number(values()[row]), values, width, numeric=True, tip=tip)


def number(value: float | None, decimals: int = 2) -> str:
    if isinstance(value, int | np.integer):
        short = f"{value / 1e6:.{int(value < 1e8)}f}M" if value >= 1e6 else f"{value / 1e3:.0f}k"
        return short if value >= 100_000 else f"{value:,}"
    return NOTHING if value is None or math.isnan(value) else f"{value:.{decimals}f}"


def alphabetical(names: Sequence[str]) -> Ints:
    """A sort key for each name."""
    return np.argsort(sorted(range(len(names)), key=lambda index: names[index].casefold()))


@cache
def swatch(colour: str, style: str = "filled") -> QIcon:
    """A small square: filled, solid in outline, or dashed."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        outline = pen(colour, 4)
        if style == "dashed":
            outline.setDashPattern([1.5, 2, 1.5, 0.001])
        painter.setPen(outline)
        painter.setBrush(QColor(colour) if style == "filled" else Qt.BrushStyle.NoBrush)
        painter.drawRect(QRectF(6, 6, 20, 20))
    made = QIcon(pixmap)
    made.addPixmap(pixmap, QIcon.Mode.Selected)
    return made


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
        if role not in (_TEXT, _ALIGN, _ICON, _COLOUR, _TIP) or index.row() >= len(self.order):
            return None
        column, row = self.columns[index.column()], self.order.item(index.row())
        if role == _ALIGN:
            return _RIGHT if column.numeric else _LEFT
        if role == _ICON:
            found = column.icon(row) if column.icon else None
            return None if found is None or found.isNull() else found
        if role == _COLOUR:
            faint = column.numeric and column.text(row) in ("0", NOTHING)
            return QColor(theme().faint) if faint else None
        if role == _TIP:
            return None if column.numeric else tooltip(column.text(row))
        return None if column.icon_only else column.text(row)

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


class Table(QTableView):
    picked = Signal(list)
    """The user chose these rows."""
    row_picked = Signal(int)
    """The same, when it is a single row."""
    resorted = Signal()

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
        header.setHighlightSections(False)
        header.setMinimumSectionSize(24)
        for section, column in enumerate(columns):
            header.resizeSection(section, self._pixels(column.width))
        header.sectionClicked.connect(self._on_header)
        if sort is not None:
            self._on_header(sort)
        self.clicked.connect(self._announce)

    @property
    def order(self) -> Ints:
        """The rows on screen, from the top."""
        return self.source.order

    def show_rows(self, rows: Ints) -> None:
        """Show these rows: in the order of the sorted column, and else as given."""
        self._rows = rows
        source = self.source
        if source.sorted_by is not None and (key := source.columns[source.sorted_by].key):
            values = key()[rows].astype(np.float64) * (1 if source.descending else -1)
            rows = rows[descending_order(np.nan_to_num(values, nan=-np.inf))]
        self.source.show(rows)
        self.viewport().update()

    def unsort(self) -> None:
        self.source.sorted_by = None
        self.horizontalHeader().viewport().update()

    def highlight(self, rows: Iterable[int], scroll: bool = True) -> None:
        """Select rows without announcing them."""
        places = np.isin(self.order, list(rows)).nonzero()[0].tolist()
        selection, last = QItemSelection(), len(self.source.columns) - 1
        for place in places:
            selection.select(self.source.index(place, 0), self.source.index(place, last))
        self.setAutoScroll(False)
        flags, model = QItemSelectionModel.SelectionFlag, self.selectionModel()
        model.select(selection, flags.ClearAndSelect)
        if places and self.currentIndex().row() not in places:
            model.setCurrentIndex(self.source.index(places[0], 0), flags.NoUpdate)
        if places and scroll:
            across = self.horizontalScrollBar().value()
            self.scrollTo(self.currentIndex())
            self.horizontalScrollBar().setValue(across)
        self.setAutoScroll(True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pressed_at = event.position()
        super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.selectionModel().selection()
        super().keyPressEvent(event)
        if self.selectionModel().selection() != before:
            self._announce()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Share the spare room among the columns that take it."""
        super().resizeEvent(event)
        columns = list(enumerate(self.source.columns))
        fixed = sum(self.columnWidth(section) for section, column in columns if column.width)
        flexible = [section for section, column in columns if not column.width]
        for section in flexible:
            share = (self.viewport().width() - fixed) // len(flexible)
            self.setColumnWidth(section, max(share, self._pixels(self._least_flexible)))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not len(self.order):
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect(), flags, self.empty_text)

    def _pixels(self, characters: float) -> int:
        return round(characters * self.fontMetrics().horizontalAdvance("0"))

    def _announce(self) -> None:
        places = sorted(index.row() for index in self.selectionModel().selectedRows())
        self.picked.emit(rows := self.order[places].tolist())
        if len(rows) == 1:
            self.row_picked.emit(rows[0])

    def _on_header(self, section: int) -> None:
        """Numbers sort from the highest, and text from A; a second click turns the order round."""
        source, column = self.source, self.source.columns[section]
        if column.key:
            again = source.sorted_by == section
            source.descending = not source.descending if again else column.numeric
            source.sorted_by = section
            self.horizontalHeader().viewport().update()
            if len(self._rows):
                self.show_rows(self._rows)
                self.scrollToTop()
                self.resorted.emit()
