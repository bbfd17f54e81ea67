"""Open columns: whatever objects and images have beyond the columns that every task scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bools, Floats, Ints, grown
from labelproof.data.boxes import DECIMALS

Cells = NDArray[Any]
"""One entry per row, along the first axis."""
Rows = Ints | slice
Motion = Callable[[Floats], Floats]
"""From x, y points, as rows by points by 2, to where they go."""


class OpenColumn(ABC):
    """Says how its cells are made, compared, moved and stored."""

    named: ClassVar[dict[str, "OpenColumn"]] = {}

    def __init__(self, name: str) -> None:
        self.name = name
        self.named[name] = self

    def __reduce__(self) -> tuple[object, ...]:
        return _column_named, (self.name,)

    @abstractmethod
    def of(self, values: Sequence[Any]) -> Cells:
        """Cells from plain values, as `value` or JSON gives them. None leaves a cell blank."""

    @abstractmethod
    def value(self, cell: Any) -> Any:
        """A cell as a plain value that JSON can hold, or None if it is blank."""

    @abstractmethod
    def blank(self, count: int) -> Cells: ...

    @abstractmethod
    def is_set(self, cells: Cells) -> Bools: ...

    @abstractmethod
    def differs(self, first: Cells, second: Cells) -> Bools: ...

    def aligned(self, *parts: Cells) -> list[Cells]:
        """The same cells, in arrays whose rows have one shape."""
        return [*parts]

    def moved(self, cells: Cells, motion: Motion) -> Cells:
        return cells


def _column_named(name: str) -> OpenColumn:
    return OpenColumn.named[name]


class Values(OpenColumn):
    """Any plain value per row. Cells are shared, so replace one and never change it."""

    def of(self, values: Sequence[Any]) -> Cells:
        return np.fromiter(values, object, len(values))

    def value(self, cell: Any) -> Any:
        return cell

    def blank(self, count: int) -> Cells:
        return np.empty(count, object)

    def is_set(self, cells: Cells) -> Bools:
        return self.differs(cells, self.blank(len(cells)))

    def differs(self, first: Cells, second: Cells) -> Bools:
        return np.asarray(first != second, np.bool_)


class Numbers(OpenColumn):
    """A list per row, of numbers or of `entry`-shaped groups. NaN pads the shorter lists."""

    def __init__(self, name: str, *entry: int) -> None:
        super().__init__(name)
        self._entry = entry

    def of(self, values: Sequence[Any]) -> Cells:
        lengths = [0 if value is None else len(value) for value in values]
        cells = np.full((len(values), max(lengths, default=0), *self._entry), np.nan)
        for cell, length, value in zip(cells, lengths, values, strict=True):
            if length:
                cell[:length] = value
        return cells

    def value(self, cell: Any) -> Any:
        used = np.nonzero(~np.isnan(cell))[0]
        return cell[: used[-1] + 1].tolist() if len(used) else None

    def blank(self, count: int) -> Cells:
        return np.empty((count, 0, *self._entry))

    def is_set(self, cells: Cells) -> Bools:
        return np.asarray(~np.isnan(cells[:, :1]).all(axis=tuple(range(1, cells.ndim))))

    def differs(self, first: Cells, second: Cells) -> Bools:
        a, b = self.aligned(first, second)
        return np.asarray(((a != b) & ~(np.isnan(a) & np.isnan(b))).any(tuple(range(1, a.ndim))))

    def aligned(self, *parts: Cells) -> list[Cells]:
        longest = max(part.shape[1] for part in parts)
        return [self._padded(part, longest) for part in parts]

    def _padded(self, cells: Cells, length: int) -> Cells:
        if cells.shape[1] == length:
            return cells
        padding = np.full((len(cells), length - cells.shape[1], *self._entry), np.nan)
        return np.concatenate([cells, padding], axis=1)


class Points(Numbers):
    """Places on the image, which go wherever their object does. Each begins with x and y."""

    def moved(self, cells: Cells, motion: Motion) -> Cells:
        moved = cells.copy()
        moved[..., :2] = motion(cells[..., :2]).round(DECIMALS)
        return moved


class Keypoints(Points):
    """x, y and COCO's visibility, or a confidence. `0, 0, 0` is a point that is not labelled."""

    def counts(self, cells: Cells) -> Ints:
        """How many points each pose has, labelled or not."""
        return np.asarray(np.count_nonzero(~np.isnan(cells[..., 0]), axis=1))

    def moved(self, cells: Cells, motion: Motion) -> Cells:
        return np.where(cells.any(axis=2, keepdims=True), super().moved(cells, motion), 0.0)


# Of objects
ATTRIBUTES = Values("attributes")
"""A dict from names to text, numbers and booleans."""
CORNERS = Points("corners", 2)
"""The four corners of a rotated box, in the order of its outline. `xywh` is their bounds."""
KEYPOINTS = Keypoints("keypoints", 3)
TRACK = Values("track")
LAYER = Values("layer")
"""Where objects overlap, that of the higher layer is seen."""

# Of images
SPLIT = Values("split")
EXCLUDED = Values("excluded")
"""True for an image that the user has left out of exports."""


class Columns(dict[OpenColumn, Cells]):
    """The open columns of a table. One that is missing is blank in every row."""

    @classmethod
    def joined(cls, parts: Iterable[tuple["Columns", int]]) -> "Columns":
        """Tables end to end, each with its number of rows."""
        tables = list(parts)
        return cls(
            (column, np.concatenate(column.aligned(*(t.cells(column, n) for t, n in tables))))
            for column in {column: None for table, _ in tables for column in table}
        )

    def cells(self, column: OpenColumn, count: int) -> Cells:
        """To read: a missing column is not added."""
        return self[column] if column in self else column.blank(count)

    def value(self, column: OpenColumn, row: int) -> Any:
        return column.value(self[column][row]) if column in self else None

    def take(self, rows: Rows) -> "Columns":
        """A copy of some rows, or a view of a slice."""
        return Columns((column, cells[rows]) for column, cells in self.items())

    def put(self, column: OpenColumn, rows: Rows, cells: Cells, count: int) -> None:
        """Set some of a table's `count` rows."""
        self[column], cells = column.aligned(self.cells(column, count), cells)
        self[column][rows] = cells

    def append(self, count: int, other: "Columns", added: int, spare: int = 0) -> None:
        for column in self | other:
            own, more = column.aligned(self.cells(column, count), other.cells(column, added))
            self[column] = grown(own, count + added, more, spare)

    def differs(self, other: "Columns", count: int) -> Bools:
        differs = np.zeros(count, np.bool_)
        for column in self | other:
            differs |= column.differs(self.cells(column, count), other.cells(column, count))
        return differs

    def move(self, motion: Motion) -> None:
        for column, cells in self.items():
            cells[...] = column.moved(cells, motion)
