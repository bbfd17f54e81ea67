"""The charts and figures that each kind of comparison has."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Floats, Ints, mean_of_known
from labelproof.data.words import tr
from labelproof.metrics.analysis import confusion_charts, cost_charts, curve_charts, quality_charts
from labelproof.metrics.analysis.charts import Chart
from labelproof.metrics.analysis.confidence import BIN_STARTS, Sweep
from labelproof.metrics.analysis.costs import Costs, detection_costs, mean_or_nan, panoptic_costs
from labelproof.metrics.analysis.scope import IOU_EDGES, PixelScope, Scope
from labelproof.metrics.analysis.scored import RECALLS, ScoredScope
from labelproof.metrics.comparison import TUNING_WARNING, Comparison, Figures, plain
from labelproof.metrics.maps.panoptic import qualities
from labelproof.metrics.tallies import Tally

Makers = dict[str, Callable[[], Chart]]


class Analysis:
    """Of objects that have no score. It works out each figure when a chart first needs it, and is
    good until the next edit.
    """

    scope_type: ClassVar[type[Scope]] = Scope

    def __init__(
        self,
        comparison: Comparison,
        label: int | None = None,
        size: int | None = None,
        sides: tuple[str, str] | None = None,
    ) -> None:
        self.scope = self.scope_type(comparison, label, size)
        self.sides = sides or (tr("Labelled"), tr("Predicted"))

    @cached_property
    def costs(self) -> Costs | None:
        """None where there is no score that errors could be charged to."""
        return None

    def makers(self, matrix_classes: int = confusion_charts.MATRIX_CLASSES) -> Makers:
        """By key, the charts that apply. Nothing is computed before one is called."""
        return {
            **self._error_charts(),
            "confusion": partial(confusion_charts.matrix, self.scope, self.sides, matrix_classes),
            "confused_pairs": partial(confusion_charts.pairs, self.scope, self.sides),
            **self._score_charts(),
            "classes": lambda: quality_charts.by_class(self.scope, *self._class_scores()),
            **self._shape_charts(),
        }

    def as_json(self) -> dict[str, Any]:
        """The figures behind the charts, but for those that an evaluation already holds."""
        found = {"costs": _costs_json(self.costs, self.scope.classes)} if self.costs else {}
        matched, missed = self.scope.iou_counts()
        histogram = lists(edges=IOU_EDGES, found=matched, missed=missed)
        return found | self._scores_json() | {"iou_histogram": histogram}

    def figures_by_group(self, groups: Ints, count: int) -> list[Figures]:
        """The headline figures of `count` groups of images. `groups` has the group of each."""
        scope, classes = self.scope, len(self.scope.classes)

        def grouping(side: int, rows: Ints) -> Ints:
            images = scope.comparison.pairing.sides[side].objects.image[rows]
            return groups[images] * classes + scope.labels(side, rows)

        columns: list[Any] = [
            column.reshape(count, classes) for column in scope.tally(count * classes, grouping)
        ]
        return [scope.comparison.figures_of(Tally(*own)) for own in zip(*columns, strict=True)]

    def _error_charts(self) -> Makers:
        return {"kinds": partial(cost_charts.counts_by_kind, self.scope, self.sides)}

    def _score_charts(self) -> Makers:
        return {}

    def _shape_charts(self) -> Makers:
        return {
            "iou": partial(quality_charts.iou_histogram, self.scope),
            "sizes": partial(quality_charts.by_size, self.scope),
        }

    def _class_scores(self) -> tuple[str, Floats]:
        return "F1", self.scope.by_class.f1

    def _scores_json(self) -> dict[str, Any]:
        return {}


class SemanticAnalysis(Analysis):
    scope_type = PixelScope

    def _error_charts(self) -> Makers:
        return {}

    def _shape_charts(self) -> Makers:
        return {"iou": partial(quality_charts.iou_histogram, self.scope)}

    def _class_scores(self) -> tuple[str, Floats]:
        return "IoU", self.scope.by_class.iou


class PanopticAnalysis(Analysis):
    @cached_property
    def costs(self) -> Costs:
        return panoptic_costs(self.scope)

    def _error_charts(self) -> Makers:
        return _cost_charts(lambda: self.costs, self.scope)

    def _class_scores(self) -> tuple[str, Floats]:
        return "PQ", qualities(self.scope.by_class)["PQ"]


class DetectionAnalysis(Analysis):
    scope_type = ScoredScope
    scope: ScoredScope

    @cached_property
    def costs(self) -> Costs:
        return detection_costs(self.scope)

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep(self.scope)

    def figures_by_group(self, groups: Ints, count: int) -> list[Figures]:
        scope, average = self.scope, self.scope.comparison.precision
        group, labels, precision = average.per_group_and_class(groups, self._size_range)
        chosen = (labels == scope.label) | (scope.label is None)
        named = (average.by_name(precision[chosen & (group == own)]) for own in range(count))
        return [{name: mean_of_known(values) for name, values in own.items()} for own in named]

    @property
    def _size_range(self) -> int:
        return 0 if self.scope.size is None else self.scope.size + 1

    def _error_charts(self) -> Makers:
        return _cost_charts(lambda: self.costs, self.scope)

    def _score_charts(self) -> Makers:
        return {
            "precision_recall": lambda: curve_charts.precision_recall(self.scope, self.sweep),
            "confidence": lambda: curve_charts.against_confidence(
                self.scope, self.sweep, tr(TUNING_WARNING)
            ),
            "reliability": lambda: curve_charts.reliability(self.sweep),
        }

    def _class_scores(self) -> tuple[str, Floats]:
        return "AP", self.scope.comparison.precision.per_class()[:, self._size_range]

    def _scores_json(self) -> dict[str, Any]:
        sweep = self.sweep
        rates, bins = sweep.counts.columns("precision", "recall", "f1"), sweep.calibration()
        return {
            "precision_recall": lists(recall=RECALLS, precision=self.scope.mean_precision()),
            "confidence": lists(thresholds=sweep.thresholds, **rates),
            "calibration": bins
            and {"ece": plain(bins.error)} | lists(starts=BIN_STARTS, **bins._asdict()),
        }


def _cost_charts(costs: Callable[[], Costs], scope: Scope) -> Makers:
    return {
        "costs": lambda: cost_charts.by_kind(costs(), scope.label),
        "class_costs": lambda: cost_charts.by_class(costs(), scope),
    }


def _costs_json(costs: Costs, classes: list[str]) -> dict[str, Any]:
    gains = lists(**{kind.key: kind.per_class for kind in costs.kinds})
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


def lists(**columns: NDArray[Any]) -> dict[str, list[float | None]]:
    return {name: [*map(plain, column.tolist())] for name, column in columns.items()}
