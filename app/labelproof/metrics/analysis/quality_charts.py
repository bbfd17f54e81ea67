"""How well objects are found and outlined: by class, by IoU and by size."""

from functools import partial

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.metrics.analysis.charts import Bars, Series, written
from labelproof.metrics.analysis.costs import mean_or_nan
from labelproof.metrics.analysis.scope import IOU_EDGES, Scope
from labelproof.metrics.outcomes import Errors
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.metrics.tallies import Tally


def described(counts: Tally, group: int) -> str:
    return f"{counts.tp[group]:,} right, {counts.fp[group]:,} false, {counts.fn[group]:,} missed"


def by_class(scope: Scope, figure: str, scores: Floats) -> Bars:
    labels = scope.only_chosen(np.flatnonzero(~np.isnan(scores)))
    labels = labels[scores[labels].argsort(kind="stable")]

    def details(bar: int) -> str:
        return described(scope.by_class, labels[bar])

    return Bars(
        key="classes",
        title=f"{figure} by class",
        explanation="Worst first; each class weighs the same in the mean, however rare it is.",
        note=f"Mean {written(mean_or_nan(scores[labels]), 'fraction')}",
        x_caption=figure,
        y_caption="",
        unit="fraction",
        names=[scope.classes[label] for label in labels],
        series=[Series(figure, scores[labels], details=details)],
        objects=lambda series, bar: scope.behind(figure, scope.labels, labels[bar]),
    )


def iou_histogram(scope: Scope) -> Bars:
    found, missed = (counts.astype(np.float64) for counts in scope.iou_counts())

    def objects(series: int, bar: int) -> Errors:
        rows = (scope.found, scope.missed)[series]
        return scope.comparison.listed(TRUTH, rows[scope.iou_bins(rows) == bar])

    def details(bar: int) -> str:
        return f"IoU from {IOU_EDGES[bar]:.2f} to {IOU_EDGES[bar + 1]:.2f}"

    of_pixels = scope.unit == "pixel"
    return Bars(
        key="iou",
        title="Distribution of IoU",
        explanation="Each labelled class of each image, by its IoU on that image."
        if of_pixels
        else "Each labelled object, by its IoU with what matches it or comes closest.",
        x_caption="IoU",
        y_caption="Segments" if of_pixels else "Objects",
        unit="count",
        names=[f"{edge:.2f}" for edge in IOU_EDGES[:-1]],
        series=[
            Series("Found", found, "match", details),
            Series("Missed", missed, "miss", details),
        ],
        upright=True,
        stacked=True,
        objects=objects,
    )


def by_size(scope: Scope) -> Bars:
    counts = scope.tally(len(SIZE_NAMES) + 1, scope.sizes)
    details = partial(described, counts)
    return Bars(
        key="sizes",
        title="Recall and IoU by size",
        explanation="Small objects are under 32 × 32 pixels in area, and large ones from 96 × 96.",
        x_caption="",
        y_caption="",
        unit="fraction",
        names=[name.capitalize() for name in SIZE_NAMES],
        series=[
            Series("Recall", counts.recall[:-1], "miss", details),
            Series("Mean IoU", counts.mean_iou[:-1], "match", details),
        ],
        objects=lambda series, bar: scope.behind(("recall", "mean_iou")[series], scope.sizes, bar),
    )
