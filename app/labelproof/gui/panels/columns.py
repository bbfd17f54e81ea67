"""The columns of tables, and the model that shows them. Sorting reorders an index array."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QTableView

from labelproof.data.arrays import Ints, stable_order
from labelproof.gui.widgets import tooltip

Index = QModelIndex | QPersistentModelIndex

_ROOT = QModelIndex()
_Role = Qt.ItemDataRole
_TEXT, _ALIGN, _TIP = _Role.DisplayRole, _Role.TextAlignmentRole, _Role.ToolTipRole
_LEFT = (Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter).value
_RIGHT = (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter).value
_WHOLE = int, np.integer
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
