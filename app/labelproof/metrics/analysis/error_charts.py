"""Charts of the errors: their kinds, what they cost, and which classes are confused."""

import numpy as np

from labelproof.data.arrays import Bools, Ints, descending_order, ratio
from labelproof.data.words import tr, tr_count
from labelproof.metrics.analysis.charts import Bars, Matrix, Series, Tone, written
from labelproof.metrics.analysis.costs import Cost, Costs, mean_or_nan
from labelproof.metrics.analysis.scope import MATRIX_CLASSES, Scope
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

_TONES: dict[str, Tone] = {
    "wrong_class": "violet",
    "localisation": "green",
    "poor_boundary": "green",
    "both": "orange",
    "merged": "orange",
    "duplicate": "neutral",
    "split": "neutral",
    "background": "false",
    "spurious": "false",
    "missed": "miss",
    "not_found": "miss",
    "loose_match": "match",
}


def costs_by_kind(costs: Costs, label: int | None) -> Bars:
    gains = np.array([k.overall if label is None else k.per_class[label] for k in costs.kinds])
    order = descending_order(gains)
    kinds = [costs.kinds[index] for index in order]
    score = mean_or_nan(costs.scores) if label is None else costs.scores[label]

    def details(bar: int) -> str:
        return _objects(kinds[bar].total if label is None else kinds[bar].counts[label])

    return Bars(
        key="costs",
        title=tr("What each kind of error costs"),
        explanation=tr("The PQ that each kind of failure loses; together they make up 1 − PQ.")
        if costs.add_up
        else tr(
            "The {figure} gained by fixing one kind alone, at any confidence.", figure=costs.figure
        ),
        note=f"{costs.figure} {written(score, 'fraction')}",
        x_caption=_caption(costs),
        y_caption="",
        unit="gain",
        names=[kind.caption for kind in kinds],
        series=[Series(_caption(costs), gains[order], "false", details)],
        tones=[_TONES[kind.key] for kind in kinds],
        objects=lambda series, bar: kinds[bar].objects(label),
    )


def costs_by_class(costs: Costs, scope: Scope) -> Bars:
    labels = scope.only_chosen(np.flatnonzero(~np.isnan(costs.scores)))
    totals = np.nansum([kind.per_class[labels] for kind in costs.kinds], axis=0)
    labels, names = scope.worst_first(labels, -totals)

    def series(kind: Cost) -> Series:
        return Series(
            kind.caption,
            kind.per_class[labels],
            _TONES[kind.key],
            lambda bar: _objects(kind.counts[labels[bar]]),
        )

    return Bars(
        key="class_costs",
        title=tr("Costs by class"),
        explanation=tr("What each class loses of its own PQ, worst first.")
        if costs.add_up
        else tr("Each part is what one fix alone gains a class, so the parts do not add up."),
        x_caption=_caption(costs),
        y_caption="",
        unit="gain",
        names=names,
        series=[*map(series, costs.kinds)],
        stacked=True,
        objects=lambda series, bar: costs.kinds[series].objects(int(labels[bar])),
    )


def counts_by_kind(scope: Scope, sides: tuple[str, str]) -> Bars:
    """For comparisons without a score to lose."""
    comparison = scope.comparison
    errors = comparison.listed(TRUTH, scope.missed), comparison.listed(PREDICTIONS, scope.false)
    counts = np.array([np.bincount(each.kind, minlength=len(Kind)) for each in errors], np.float64)
    kinds = descending_order(counts.sum(axis=0))[: np.count_nonzero(counts.any(axis=0))]
    return Bars(
        key="kinds",
        title=tr("Kinds of disagreement"),
        explanation=tr("The objects of each set that have no match in the other, by the reason."),
        x_caption=tr("Objects"),
        y_caption="",
        unit="count",
        names=[Kind(kind).caption for kind in kinds],
        series=[
            Series(sides[TRUTH], counts[TRUTH, kinds], "miss"),
            Series(sides[PREDICTIONS], counts[PREDICTIONS, kinds], "false"),
        ],
        objects=lambda side, bar: errors[side][errors[side].kind == kinds[bar]],
    )


def _caption(costs: Costs) -> str:
    return (
        tr("{figure} lost", figure=costs.figure)
        if costs.add_up
        else tr("{figure} gained", figure=costs.figure)
    )


def _objects(count: int) -> str:
    return tr_count("{count:,} object", "{count:,} objects", int(count))


def confusion_matrix(scope: Scope, sides: tuple[str, str], most: int = MATRIX_CLASSES) -> Matrix:
    """Classes beyond the `most` confused share a row and a column."""
    actual, said, counts = scope.confusion
    in_use = _most_confused_classes(scope)
    shown = in_use if len(in_use) <= most + 1 else in_use[:most]
    names = [scope.classes[label] for label in shown]
    names += [tr("(other classes)")] * (len(shown) < len(in_use))
    position = np.full(len(scope.classes) + 1, len(names) + 1)  # a class filter leaves some out
    position[in_use] = len(shown)
    position[shown], position[NOBODY] = np.arange(len(shown)), len(names)
    columns = [*names, tr(scope.nothing)]
    rows = names if scope.unit == "pixel" else columns

    # Matches among the other classes would hide the errors that share their cell.
    def is_counted(actual: Ints, said: Ints) -> Bools:
        return np.asarray((actual != said) | (position[actual] < len(shown)))

    cells = np.zeros((len(rows), len(columns)), np.int64)
    np.add.at(cells, (position[actual], position[said]), counts * is_counted(actual, said))
    whole = np.bincount(position[scope.all_cells.first], scope.all_cells.pixels, len(rows))[
        : len(rows)
    ]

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
        title=tr("Confusion matrix"),
        explanation=tr("Each cell has a count, and is shaded by its share of the row."),
        note=tr(
            "The {shown} most confused of {count:,} classes", shown=len(shown), count=len(in_use)
        )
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


def confused_pairs(scope: Scope, sides: tuple[str, str]) -> Bars:
    actual, said, counts = (column[_fullest_pairs(scope)] for column in scope.confusion)
    return Bars(
        key="confused_pairs",
        title=tr("Most confused pairs"),
        explanation=tr(
            "Every pair of classes that is mixed up, as {first} → {second}.",
            first=sides[0],
            second=sides[1],
        ),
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


def _fullest_pairs(scope: Scope) -> Ints:
    """Positions of the cells between two classes, fullest first."""
    actual, said, counts = scope.confusion
    cells = np.flatnonzero((actual != said) & (actual != NOBODY) & (said != NOBODY))
    return cells[descending_order(counts[cells].astype(np.float64))]


def _most_confused_classes(scope: Scope) -> Ints:
    """The classes in use: those of the fullest pairs first, then by their other cells."""
    actual, said, counts = scope.confusion
    rest = descending_order(np.where(actual == said, 0.0, counts))
    cells = np.concatenate([_fullest_pairs(scope), rest])
    labels = np.column_stack([actual[cells], said[cells]]).ravel()
    labels = labels[labels != NOBODY]
    return np.array([*dict.fromkeys(labels.tolist())], np.int64)
