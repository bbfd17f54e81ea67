"""Charts of the kinds of error."""

import numpy as np

from labelproof.data.arrays import descending_order
from labelproof.data.words import counted
from labelproof.metrics.analysis.charts import Bars, Series, Tone, written
from labelproof.metrics.analysis.costs import Cost, Costs, mean_or_nan
from labelproof.metrics.analysis.scope import Scope
from labelproof.metrics.outcomes import Kind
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


def by_kind(costs: Costs, label: int | None) -> Bars:
    gains = np.array([k.overall if label is None else k.per_class[label] for k in costs.kinds])
    order = descending_order(gains)
    kinds = [costs.kinds[index] for index in order]
    score = mean_or_nan(costs.scores) if label is None else costs.scores[label]

    def details(bar: int) -> str:
        return counted(kinds[bar].total if label is None else kinds[bar].counts[label], "object")

    return Bars(
        key="costs",
        title="What each kind of error costs",
        explanation="The PQ that each kind of failure loses; together they make up 1 − PQ."
        if costs.add_up
        else f"The {costs.figure} gained by fixing one kind alone, at any confidence.",
        note=f"{costs.figure} {written(score, 'fraction')}",
        x_caption=_caption(costs),
        y_caption="",
        unit="gain",
        names=[kind.caption for kind in kinds],
        series=[Series(_caption(costs), gains[order], "false", details)],
        tones=[_TONES[kind.key] for kind in kinds],
        objects=lambda series, bar: kinds[bar].objects(label),
    )


def by_class(costs: Costs, scope: Scope) -> Bars:
    labels = scope.only_chosen(np.flatnonzero(~np.isnan(costs.scores)))
    totals = np.nansum([kind.per_class[labels] for kind in costs.kinds], axis=0)
    labels = labels[descending_order(totals)]

    def series(kind: Cost) -> Series:
        return Series(
            kind.caption,
            kind.per_class[labels],
            _TONES[kind.key],
            lambda bar: counted(kind.counts[labels[bar]], "object"),
        )

    return Bars(
        key="class_costs",
        title="Costs by class",
        explanation="What each class loses of its own PQ, worst first."
        if costs.add_up
        else "Each part is what one fix alone gains a class, so the parts do not add up.",
        x_caption=_caption(costs),
        y_caption="",
        unit="gain",
        names=[scope.classes[label] for label in labels],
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
        title="Kinds of disagreement",
        explanation="The objects of each set that have no match in the other, by the reason.",
        x_caption="Objects",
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
    return f"{costs.figure} {'lost' if costs.add_up else 'gained'}"
