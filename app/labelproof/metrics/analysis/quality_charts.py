"""Charts of how well objects are found: by class, overlap, size and confidence."""

from functools import partial

import numpy as np

from labelproof.data.arrays import Floats, ranges
from labelproof.data.words import tr, tr_count
from labelproof.metrics.analysis.charts import Bars, Line, Lines, Marker, Series, written
from labelproof.metrics.analysis.costs import mean_or_nan
from labelproof.metrics.analysis.scope import IOU_EDGES, Scope
from labelproof.metrics.analysis.scored import BIN_STARTS, RECALLS, ScoredScope, Sweep
from labelproof.metrics.comparison import TUNING_WARNING
from labelproof.metrics.outcomes import FIRST_ERROR, Errors
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.metrics.tallies import Tally


def described(counts: Tally, group: int) -> str:
    return tr(
        "{tp:,} right, {fp:,} false, {fn:,} missed",
        tp=counts.tp[group],
        fp=counts.fp[group],
        fn=counts.fn[group],
    )


def scores_by_class(scope: Scope, figure: str, scores: Floats) -> Bars:
    labels = scope.only_chosen(np.flatnonzero(~np.isnan(scores)))
    labels, names = scope.worst_first(labels, scores[labels])

    def details(bar: int) -> str:
        return described(scope.by_class, labels[bar])

    return Bars(
        key="classes",
        title=tr("{figure} by class", figure=figure),
        explanation=tr("Worst first, and rare classes last. Each weighs the same in the mean."),
        note=tr("Mean {value}", value=written(mean_or_nan(scores[labels]), "fraction")),
        x_caption=figure,
        y_caption="",
        unit="fraction",
        names=names,
        series=[Series(figure, scores[labels], details=details)],
        objects=lambda series, bar: scope.behind(figure, scope.labels, labels[bar]),
    )


def iou_histogram(scope: Scope) -> Bars:
    found, missed = (counts.astype(np.float64) for counts in scope.iou_counts())

    def objects(series: int, bar: int) -> Errors:
        rows = (scope.found, scope.missed)[series]
        return scope.comparison.listed(TRUTH, rows[scope.iou_bins(rows) == bar])

    def details(bar: int) -> str:
        return tr(
            "{measure} from {low:.2f} to {high:.2f}",
            measure=measure,
            low=IOU_EDGES[bar],
            high=IOU_EDGES[bar + 1],
        )

    of_pixels, measure = scope.unit == "pixel", scope.comparison.pairing.measure
    return Bars(
        key="iou",
        title=tr("Distribution of {measure}", measure=measure),
        explanation=tr("Each labelled class of each image, by its IoU on that image.")
        if of_pixels
        else tr(
            "Each labelled object, by its {measure} with what matches it or comes closest.",
            measure=measure,
        ),
        x_caption=measure,
        y_caption=tr("Segments") if of_pixels else tr("Objects"),
        unit="count",
        names=[f"{edge:.2f}" for edge in IOU_EDGES[:-1]],
        series=[
            Series(tr("Found"), found, "match", details),
            Series(tr("Missed"), missed, "miss", details),
        ],
        upright=True,
        stacked=True,
        objects=objects,
    )


def by_size(scope: Scope) -> Bars:
    counts = scope.tally(len(SIZE_NAMES) + 1, scope.sizes)
    details, measure = partial(described, counts), scope.comparison.pairing.measure
    return Bars(
        key="sizes",
        title=tr("Recall and {measure} by size", measure=measure),
        explanation=tr(
            "Small objects are under 32 × 32 pixels in area, and large ones from 96 × 96."
        ),
        x_caption="",
        y_caption="",
        unit="fraction",
        names=[tr("Small"), tr("Medium"), tr("Large")],
        series=[
            Series(tr("Recall"), counts.recall[:-1], "miss", details),
            Series(tr("Mean {measure}", measure=measure), counts.mean_iou[:-1], "match", details),
        ],
        objects=lambda series, bar: scope.behind(("recall", "mean_iou")[series], scope.sizes, bar),
    )


def precision_recall(scope: ScoredScope, sweep: Sweep) -> Lines:
    labels, confidence = scope.scored_classes, scope.comparison.confidence
    now = sweep.counts_at(np.array([confidence]))
    area = mean_or_nan(scope.average_precision(scope.hits, scope.positives)[labels])

    def objects(line: int, point: int) -> Errors:
        if line:
            return sweep.errors_at(sweep.thresholds[point], "f1")
        starts, stops = scope.starts[labels], scope.curves[1][labels, point]
        places = ranges(starts, stops - starts)
        return scope.listed(scope.ranked[places[scope.ranked_kinds[places] >= FIRST_ERROR]])

    def at_threshold(point: int) -> str:
        return tr(
            "confidence {confidence:.2f}, {errors}",
            confidence=sweep.thresholds[point],
            errors=_errors(sweep, point),
        )

    mean, pooled = (
        (tr("Mean of classes"), tr("All classes pooled"))
        if scope.label is None
        else (tr("Interpolated"), tr("As measured"))
    )
    return Lines(
        key="precision_recall",
        title=tr("Precision and recall"),
        explanation=tr(
            "How precision falls as more is found; the area under the first line is {figure}.",
            figure=scope.figure,
        ),
        note=f"{scope.figure} {written(area, 'fraction')}",
        x_caption=tr("Recall"),
        y_caption=tr("Precision"),
        unit="fraction",
        series=[
            Line(mean, RECALLS, scope.mean_precision()),
            Line(pooled, sweep.counts.recall, sweep.counts.precision, "neutral", at_threshold),
        ],
        marker=None
        if np.isnan(now.recall + now.precision).any()
        else Marker(
            now.recall.item(),
            tr("Confidence {confidence:.2f}", confidence=confidence),
            now.precision.item(),
        ),
        objects=objects,
    )


def against_confidence(scope: Scope, sweep: Sweep) -> Lines:
    counts, x, details = sweep.counts, sweep.thresholds, partial(_errors, sweep)
    best, confidence = sweep.best, scope.comparison.confidence
    return Lines(
        key="confidence",
        title=tr("Choosing a confidence"),
        explanation=tr("What each confidence threshold would give, over all objects together."),
        note=""
        if best is None
        else " ".join(
            [
                tr("F1 peaks at {f1:.3f}, at confidence {at:.2f}.", f1=counts.f1[best], at=x[best]),
                tr(TUNING_WARNING),
            ]
        ),
        x_caption=tr("Confidence"),
        y_caption="",
        unit="fraction",
        series=[
            Line(tr("Precision"), x, counts.precision, "false", details),
            Line(tr("Recall"), x, counts.recall, "miss", details),
            Line("F1", x, counts.f1, "match", details),
        ],
        marker=Marker(confidence, tr("Confidence {confidence:.2f}", confidence=confidence)),
        objects=lambda line, point: sweep.errors_at(x[point], ("precision", "recall", "f1")[line]),
    )


def reliability(sweep: Sweep) -> Lines:
    found, lines, note = sweep.calibration(), [], tr("Scores outside 0 to 1 are no probabilities.")
    used = np.flatnonzero(found.counts if found else [])
    if found:
        counts = found.counts

        def details(point: int) -> str:
            start, count = BIN_STARTS[used[point]], int(counts[used[point]])
            return tr_count(
                "{count:,} prediction from {start:.1f} to {stop:.1f}",
                "{count:,} predictions from {start:.1f} to {stop:.1f}",
                count,
                start=start,
                stop=start + 0.1,
            )

        lines = [
            Line(tr("Precision"), found.confidence[used], found.precision[used], details=details)
        ]
        note = tr("ECE {value}", value=written(found.error, "fraction"))
    return Lines(
        key="reliability",
        title=tr("Reliability of the scores"),
        explanation=tr(
            "Below the diagonal, predictions are right less often than their scores claim."
        ),
        note=note,
        x_caption=tr("Mean confidence"),
        y_caption=tr("Precision"),
        unit="fraction",
        series=lines,
        diagonal=True,
        dots=True,
        objects=lambda line, point: sweep.in_bin(used[point]),
    )


def _errors(sweep: Sweep, point: int) -> str:
    counts = sweep.counts
    return tr("{fp:,} false, {fn:,} missed", fp=counts.fp[point], fn=counts.fn[point])
