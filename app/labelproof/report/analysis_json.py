"""The figures behind the charts, as `eval --json` prints them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.metrics.analysis import scope_of
from labelproof.metrics.analysis.confidence import BIN_STARTS, Sweep
from labelproof.metrics.analysis.costs import Costs, costs_of, has_costs, mean_or_nan
from labelproof.metrics.analysis.scope import IOU_EDGES
from labelproof.metrics.analysis.scored import RECALLS, ScoredScope
from labelproof.review import Review
from labelproof.review.summaries import plain


def analysis_json(review: Review) -> dict[str, Any]:
    """The figures behind the charts, but for those that an evaluation already holds."""
    if review.predictions is None:
        return {}
    review.read_maps()
    scope, found = scope_of(review.comparison), dict[str, Any]()
    if has_costs(scope):
        found["costs"] = _costs_json(costs_of(scope), review.classes)
    if isinstance(scope, ScoredScope):
        found["precision_recall"] = _lists(recall=RECALLS, precision=scope.mean_precision())
        found |= _sweep_json(Sweep(scope))
    matched, missed = scope.iou_counts()
    histogram = _lists(edges=IOU_EDGES, found=matched, missed=missed)
    return found | {"iou_histogram": histogram}


def _costs_json(costs: Costs, classes: list[str]) -> dict[str, Any]:
    gains = _lists(**{kind.key: kind.per_class for kind in costs.kinds})
    return {
        "figure": costs.figure,
        "score": plain(mean_or_nan(costs.scores)),
        "overall": {kind.key: plain(kind.overall) for kind in costs.kinds},
        "counts": {kind.key: kind.total for kind in costs.kinds},
        "per_class": [
            {"class": classes[label], "score": costs.scores.item(label)}
            | {key: column[label] for key, column in gains.items()}
            for label in np.flatnonzero(~np.isnan(costs.scores)).tolist()
        ],
    }


def _sweep_json(sweep: Sweep) -> dict[str, Any]:
    rates, bins = sweep.counts.columns("precision", "recall", "f1"), sweep.calibration()
    return {
        "confidence": _lists(thresholds=sweep.thresholds, **rates),
        "calibration": bins
        and {"ece": plain(bins.error)}
        | _lists(
            starts=BIN_STARTS,
            counts=bins.counts,
            confidence=bins.confidence,
            precision=bins.precision,
        ),
    }


def _lists(**columns: NDArray[Any]) -> dict[str, list[float | None]]:
    return {name: [*map(plain, column.tolist())] for name, column in columns.items()}
