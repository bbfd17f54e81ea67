"""The columns of tables, and the model that shows them. Sorting reorders an index array."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QTableView

from labelproof.data.arrays import Ints, stable_order
from labelproof.gui.pens import pen
from labelproof.gui.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex

_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_TEXT, _ALIGN, _TIP = _Role.DisplayRole, _Role.TextAlignmentRole, _Role.ToolTipRole
_LEFT = (Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter).value
_RIGHT = (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter).value
_SIGN = 1 << 39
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
    icon: Callable[[int], QIcon | None] | None = None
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
