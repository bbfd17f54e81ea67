"""The analysis of a review, as charts for the window and the HTML report."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from labelproof.data.words import counted
from labelproof.metrics.analysis import (
    confusion_charts,
    cost_charts,
    curve_charts,
    quality_charts,
    scope_of,
)
from labelproof.metrics.analysis.charts import Bars, Chart, Series, Tone
from labelproof.metrics.analysis.confidence import Sweep
from labelproof.metrics.analysis.costs import Costs, costs_of, has_costs
from labelproof.metrics.analysis.scored import ScoredScope
from labelproof.metrics.maps.panoptic import PanopticComparison, qualities
from labelproof.report import look
from labelproof.review import Review
from labelproof.review.repairs import TUNING_WARNING
from labelproof.review.slices import Field, Slices, fields
from labelproof.review.summaries import caption

TONES: dict[Tone, str] = {
    "match": look.MATCH,
    "false": look.FALSE_POSITIVE,
    "miss": look.MISS,
    "neutral": look.IGNORED,
    "violet": "#9b7bff",
    "green": "#2fc9a0",
    "orange": "#ff8a3d",
}
_SLICED: list[dict[str, Tone]] = [
    {"AP": "match", "precision": "false", "recall": "miss"},
    {"mAP": "match", "precision": "false", "recall": "miss"},
    {"PQ": "match", "SQ": "green", "RQ": "violet"},
    {"mIoU": "match", "pixel_accuracy": "neutral"},
    {"f1": "violet", "mean_iou": "match"},
    {"recall": "miss", "mean_iou": "match"},
]
"""A slice is drawn with the first of these sets of figures that it has."""


def charts(review: Review, label: int | None = None, size: int | None = None) -> list[Chart]:
    """Every chart that applies, for one class and one size or for all."""
    if review.predictions is None:
        return []
    review.read_maps()
    analysis = Analysis(review, label, size)
    return [make() for make in analysis.makers().values()] + [*map(analysis.sliced, fields(review))]


class Analysis:
    """Works out each figure when a chart first needs it. Good until the next edit."""

    def __init__(self, review: Review, label: int | None = None, size: int | None = None) -> None:
        self.review, self.scope = review, scope_of(review.comparison, label, size)

    @cached_property
    def costs(self) -> Costs:
        return costs_of(self.scope)

    @cached_property
    def sweep(self) -> Sweep:
        assert isinstance(self.scope, ScoredScope)
        return Sweep(self.scope)

    def makers(
        self, matrix_classes: int = confusion_charts.MATRIX_CLASSES
    ) -> dict[str, Callable[[], Chart]]:
        """By key, the charts that apply. Nothing is computed before one is called."""
        scope, sides = self.scope, ("Labelled", "Predicted")
        if self.review.people:
            sides = self.review.pair[0].name, self.review.pair[-1].name
        makers: dict[str, Callable[[], Chart]] = {}
        if has_costs(scope):
            makers["costs"] = lambda: cost_charts.by_kind(self.costs, scope.label)
            makers["class_costs"] = lambda: cost_charts.by_class(self.costs, scope)
        elif scope.unit == "object":
            makers["kinds"] = partial(cost_charts.counts_by_kind, scope, sides)
        makers["confusion"] = partial(confusion_charts.matrix, scope, sides, matrix_classes)
        makers["confused_pairs"] = partial(confusion_charts.pairs, scope, sides)
        if isinstance(scope, ScoredScope):
            makers["precision_recall"] = lambda: curve_charts.precision_recall(scope, self.sweep)
            makers["confidence"] = lambda: curve_charts.against_confidence(
                scope, self.sweep, TUNING_WARNING
            )
            makers["reliability"] = lambda: curve_charts.reliability(self.sweep)
        makers["classes"] = self._by_class
        makers["iou"] = partial(quality_charts.iou_histogram, scope)
        if scope.unit == "object":
            makers["sizes"] = partial(quality_charts.by_size, scope)
        return makers

    def sliced(self, field: Field) -> Bars:
        slices = Slices(self.scope, field)
        rows = slices.rows()
        tones = next(tones for tones in _SLICED if tones.keys() <= rows[0].keys())
        members = [
            counted(row["images"], "image")
            if field.of_images
            else counted(row["tp"] + row["fn"], "object")
            for row in rows
        ]
        details = partial(quality_charts.described, slices.counts)
        return Bars(
            key=f"slices:{field.name}",
            title=f"By {field.name}",
            explanation="Each group of images is scored as if it were the whole dataset."
            if field.of_images
            else "How well the labelled objects with each value are found.",
            x_caption="",
            y_caption="",
            unit="fraction",
            names=[f"{row['value']} ({count})" for row, count in zip(rows, members, strict=True)],
            series=[
                Series(caption(name), np.array([row[name] for row in rows], float), tone, details)
                for name, tone in tones.items()
            ],
            objects=lambda series, bar: slices.behind([*tones][series], bar),
        )

    def _by_class(self) -> Bars:
        scope = self.scope
        if isinstance(scope, ScoredScope):
            by_size = scope.comparison.precision.per_class()
            figure, scores = "AP", by_size[:, 0 if scope.size is None else scope.size + 1]
        elif isinstance(scope.comparison, PanopticComparison):
            figure, scores = "PQ", qualities(scope.by_class)["PQ"]
        elif scope.unit == "pixel":
            figure, scores = "IoU", scope.by_class.iou
        else:
            figure, scores = "F1", scope.by_class.f1
        return quality_charts.by_class(scope, figure, scores)
