"""Which classes are taken for which. Only the cells in use are held, so any number will do."""

import numpy as np

from labelproof.data.arrays import Bools, Ints, descending_order, ratio
from labelproof.data.words import tr
from labelproof.metrics.analysis.charts import Bars, Matrix, Series
from labelproof.metrics.analysis.scope import MATRIX_CLASSES, Scope
from labelproof.metrics.outcomes import NOBODY, Errors


def matrix(scope: Scope, sides: tuple[str, str], most: int = MATRIX_CLASSES) -> Matrix:
    """Classes beyond the `most` confused share a row and a column."""
    actual, said, counts = scope.confusion
    in_use = _most_confused_classes(scope)
    shown = in_use if len(in_use) <= most + 1 else in_use[:most]
    names = [scope.classes[label] for label in shown]
    names += ["(other classes)"] * (len(shown) < len(in_use))
    position = np.full(len(scope.classes) + 1, len(shown))
    position[shown], position[NOBODY] = np.arange(len(shown)), len(names)
    columns = [*names, tr(scope.nothing)]
    rows = names if scope.unit == "pixel" else columns

    # Matches among the other classes would hide the errors that share their cell.
    def is_counted(actual: Ints, said: Ints) -> Bools:
        return np.asarray((actual != said) | (position[actual] < len(shown)))

    cells = np.zeros((len(rows), len(columns)), np.int64)
    np.add.at(cells, (position[actual], position[said]), counts * is_counted(actual, said))
    whole = np.bincount(position[scope.all_cells.first], scope.all_cells.pixels, len(rows))

    def objects(row: int, column: int) -> Errors:
        return scope.confused(
            lambda actual, said: (
                (position[actual] == row)
                & (position[said] == column)
                & is_counted(actual, said)
                & scope.has_cell(actual, said)
            )
        )

    return Matrix(
        key="confusion",
        title="Confusion matrix",
        explanation=tr("Each cell has a count, and is shaded by its share of the row."),
        note=f"The {len(shown)} most confused of {len(in_use):,} classes"
        if len(shown) < len(in_use)
        else "",
        x_caption=sides[1],
        y_caption=sides[0],
        unit="count",
        rows=rows,
        columns=columns,
        counts=cells,
        shades=np.nan_to_num(ratio(cells, whole[:, None])),
        right=[(index, index) for index in range(len(shown))],
        objects=objects,
    )


def pairs(scope: Scope, sides: tuple[str, str]) -> Bars:
    actual, said, counts = (column[_confused_pairs(scope)] for column in scope.confusion)
    return Bars(
        key="confused_pairs",
        title="Most confused pairs",
        explanation=f"Every pair of classes that is mixed up, as {sides[0]} → {sides[1]}.",
        x_caption=tr(scope.units),
        y_caption="",
        unit="count",
        names=[
            f"{scope.classes[first]} → {scope.classes[second]}"
            for first, second in zip(actual.tolist(), said.tolist(), strict=True)
        ],
        series=[Series(tr(scope.units), counts.astype(np.float64), "false")],
        objects=lambda series, bar: scope.confused(
            lambda first, second: (first == actual[bar]) & (second == said[bar])
        ),
    )


def _confused_pairs(scope: Scope) -> Ints:
    """Positions of the cells between two classes, fullest first."""
    actual, said, counts = scope.confusion
    cells = np.flatnonzero((actual != said) & (actual != NOBODY) & (said != NOBODY))
    return cells[descending_order(counts[cells].astype(np.float64))]


def _most_confused_classes(scope: Scope) -> Ints:
    """The classes in use: those of the fullest pairs first, then by their other cells."""
    actual, said, counts = scope.confusion
    rest = descending_order(np.where(actual == said, 0.0, counts))
    cells = np.concatenate([_confused_pairs(scope), rest])
    labels = np.column_stack([actual[cells], said[cells]]).ravel()
    labels = labels[labels != NOBODY]
    return np.array([*dict.fromkeys(labels.tolist())], np.int64)
