"""Charts that need scores: precision against recall, against confidence, and calibration."""

from functools import partial

import numpy as np

from labelproof.data.arrays import ranges
from labelproof.data.words import counted
from labelproof.metrics.analysis.charts import Line, Lines, Marker, written
from labelproof.metrics.analysis.confidence import BIN_STARTS, Sweep
from labelproof.metrics.analysis.costs import mean_or_nan
from labelproof.metrics.analysis.scope import Scope
from labelproof.metrics.analysis.scored import RECALLS, ScoredScope
from labelproof.metrics.comparison import TUNING_WARNING
from labelproof.metrics.outcomes import FIRST_ERROR, Errors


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
        return f"confidence {sweep.thresholds[point]:.2f}, {_errors(sweep, point)}"

    mean, pooled = (
        ("Mean of classes", "All classes pooled")
        if scope.label is None
        else ("Interpolated", "As measured")
    )
    return Lines(
        key="precision_recall",
        title="Precision and recall",
        explanation=f"How precision falls as more is found; the area under the first line is"
        f" {scope.figure}.",
        note=f"{scope.figure} {written(area, 'fraction')}",
        x_caption="Recall",
        y_caption="Precision",
        unit="fraction",
        series=[
            Line(mean, RECALLS, scope.mean_precision()),
            Line(pooled, sweep.counts.recall, sweep.counts.precision, "neutral", at_threshold),
        ],
        marker=None
        if np.isnan(now.recall + now.precision).any()
        else Marker(now.recall.item(), f"Confidence {confidence:.2f}", now.precision.item()),
        objects=objects,
    )


def against_confidence(scope: Scope, sweep: Sweep, warning: str = TUNING_WARNING) -> Lines:
    counts, x, details = sweep.counts, sweep.thresholds, partial(_errors, sweep)
    best, confidence = sweep.best, scope.comparison.confidence
    return Lines(
        key="confidence",
        title="Choosing a confidence",
        explanation="What each confidence threshold would give, over all objects together.",
        note=""
        if best is None
        else f"F1 peaks at {counts.f1[best]:.3f}, at confidence {x[best]:.2f}. {warning}",
        x_caption="Confidence",
        y_caption="",
        unit="fraction",
        series=[
            Line("Precision", x, counts.precision, "false", details),
            Line("Recall", x, counts.recall, "miss", details),
            Line("F1", x, counts.f1, "match", details),
        ],
        marker=Marker(confidence, f"Confidence {confidence:.2f}"),
        objects=lambda line, point: sweep.errors_at(x[point], ("precision", "recall", "f1")[line]),
    )


def reliability(sweep: Sweep) -> Lines:
    found, lines, note = sweep.calibration(), [], "Scores outside 0 to 1 are no probabilities."
    used = np.flatnonzero(found.counts if found else [])
    if found:
        counts = found.counts

        def details(point: int) -> str:
            start, count = BIN_STARTS[used[point]], int(counts[used[point]])
            return f"{counted(count, 'prediction')} from {start:.1f} to {start + 0.1:.1f}"

        lines = [Line("Precision", found.confidence[used], found.precision[used], details=details)]
        note = f"ECE {written(found.error, 'fraction')}"
    return Lines(
        key="reliability",
        title="Reliability of the scores",
        explanation="Below the diagonal, predictions are right less often than their scores claim.",
        note=note,
        x_caption="Mean confidence",
        y_caption="Precision",
        unit="fraction",
        series=lines,
        diagonal=True,
        dots=True,
        objects=lambda line, point: sweep.in_bin(used[point]),
    )


def _errors(sweep: Sweep, point: int) -> str:
    counts = sweep.counts
    return f"{counts.fp[point]:,} false, {counts.fn[point]:,} missed"
