"""The charts and figures that each kind of comparison has."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Floats, Ints, mean_of_known
from labelproof.data.words import tr
from labelproof.metrics.analysis.costs import Costs, detection_costs, mean_or_nan, panoptic_costs
from labelproof.metrics.analysis.scope import IOU_EDGES, MATRIX_CLASSES, PixelScope, Scope
from labelproof.metrics.analysis.scored import BIN_STARTS, RECALLS, ScoredScope, Sweep
from labelproof.metrics.comparison import Comparison, Figures, plain
from labelproof.metrics.maps.panoptic import qualities
from labelproof.metrics.tallies import Tally

if TYPE_CHECKING:  # `eval` needs the figures only, so charts are imported when they are asked for
    from labelproof.metrics.analysis.charts import Chart

Makers = dict[str, Callable[[], "Chart"]]

_COSTS = "costs", "class_costs"
_CONFUSION = "confusion", "confused_pairs"
_CURVES = "precision_recall", "confidence", "reliability"
_QUALITY = "classes", "iou", "sizes"


class Analysis:
    """Of objects that have no score. It works out each figure when a chart first needs it, and is
    good until the next edit.
    """

    scope_type: ClassVar[type[Scope]] = Scope
    charts: ClassVar[tuple[str, ...]] = "kinds", *_CONFUSION, *_QUALITY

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
    def costs(self) -> Costs:
        """Without kinds, where there is no score that errors could be charged to."""
        return Costs("", np.empty(0), [], add_up=False)

    def makers(self, matrix_classes: int = MATRIX_CLASSES) -> Makers:
        """By key, the charts that apply. Nothing is computed before one is called."""
        known = self._makers(matrix_classes)
        return {key: known[key] for key in self.charts}

    def as_json(self) -> dict[str, Any]:
        """The figures behind the charts, but for those that an evaluation already holds."""
        found = {"costs": _costs_json(self.costs, self.scope.classes)} if self.costs.kinds else {}
        matched, missed = self.scope.iou_counts()
        histogram = lists(edges=IOU_EDGES, found=matched, missed=missed)
        return found | {"iou_histogram": histogram}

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

    def _makers(self, matrix_classes: int) -> Makers:
        from labelproof.metrics.analysis import error_charts, quality_charts

        scope, sides = self.scope, self.sides
        return {
            "kinds": partial(error_charts.counts_by_kind, scope, sides),
            "costs": lambda: error_charts.costs_by_kind(self.costs, scope.label),
            "class_costs": lambda: error_charts.costs_by_class(self.costs, scope),
            "confusion": partial(error_charts.confusion_matrix, scope, sides, matrix_classes),
            "confused_pairs": partial(error_charts.confused_pairs, scope, sides),
            "classes": lambda: quality_charts.scores_by_class(scope, *self._class_scores()),
            "iou": partial(quality_charts.iou_histogram, scope),
            "sizes": partial(quality_charts.by_size, scope),
        }

    def _class_scores(self) -> tuple[str, Floats]:
        return "F1", self.scope.by_class.f1


class SemanticAnalysis(Analysis):
    scope_type = PixelScope
    charts = *_CONFUSION, "classes", "iou"

    def _class_scores(self) -> tuple[str, Floats]:
        return "IoU", self.scope.by_class.iou


class PanopticAnalysis(Analysis):
    charts = *_COSTS, *_CONFUSION, *_QUALITY

    @cached_property
    def costs(self) -> Costs:
        return panoptic_costs(self.scope)

    def _class_scores(self) -> tuple[str, Floats]:
        return "PQ", qualities(self.scope.by_class)["PQ"]


class DetectionAnalysis(Analysis):
    scope_type = ScoredScope
    scope: ScoredScope
    charts: ClassVar[tuple[str, ...]] = *_COSTS, *_CONFUSION, *_CURVES, *_QUALITY

    @cached_property
    def costs(self) -> Costs:
        return detection_costs(self.scope)

    @cached_property
    def sweep(self) -> Sweep:
        return Sweep(self.scope)

    def as_json(self) -> dict[str, Any]:
        curve = lists(recall=RECALLS, precision=self.scope.mean_precision())
        return super().as_json() | {"precision_recall": curve} | sweep_json(self.sweep)

    def figures_by_group(self, groups: Ints, count: int) -> list[Figures]:
        scope, average = self.scope, self.scope.comparison.precision
        group, labels, precision = average.per_group_and_class(groups, self._size_range)
        chosen = (labels == scope.label) | (scope.label is None)
        named = (average.by_name(precision[chosen & (group == own)]) for own in range(count))
        return [{name: mean_of_known(values) for name, values in own.items()} for own in named]

    @property
    def _size_range(self) -> int:
        return 0 if self.scope.size is None else self.scope.size + 1

    def _makers(self, matrix_classes: int) -> Makers:
        from labelproof.metrics.analysis import quality_charts

        return super()._makers(matrix_classes) | {
            "precision_recall": lambda: quality_charts.precision_recall(self.scope, self.sweep),
            "confidence": lambda: quality_charts.against_confidence(self.scope, self.sweep),
            "reliability": lambda: quality_charts.reliability(self.sweep),
        }

    def _class_scores(self) -> tuple[str, Floats]:
        return "AP", self.scope.comparison.precision.per_class()[:, self._size_range]


def sweep_json(sweep: Sweep) -> dict[str, Any]:
    rates, bins = sweep.counts.columns("precision", "recall", "f1"), sweep.calibration()
    return {
        "confidence": lists(thresholds=sweep.thresholds, **rates),
        "calibration": bins
        and {"ece": plain(bins.error)} | lists(starts=BIN_STARTS, **bins._asdict()),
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
