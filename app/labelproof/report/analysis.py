"""The analysis of a review, as charts for the window and the HTML report."""

from functools import partial

import numpy as np

from labelproof.data.words import tr, tr_count
from labelproof.metrics.analysis import (
    analyses,
    quality_charts,
)
from labelproof.metrics.analysis.charts import Bars, Chart, Series, Tone
from labelproof.report import look
from labelproof.review import Review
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
    {"accuracy": "match", "macro_f1": "violet"},
    {"AP": "match", "precision": "false", "recall": "miss"},
    {"mAP50-95": "match", "precision": "false", "recall": "miss"},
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
    analysis = review.analysis(label, size)
    by_field = [sliced(analysis, field) for field in fields(review)]
    return [make() for make in analysis.makers().values()] + by_field


def sliced(analysis: "analyses.Analysis", field: Field) -> Bars:
    slices = Slices(analysis, field)
    rows = slices.rows()
    tones = next(tones for tones in _SLICED if tones.keys() <= rows[0].keys())
    members = [
        tr_count("{count:,} image", "{count:,} images", row["images"])
        if field.of_images
        else tr_count("{count:,} object", "{count:,} objects", row["tp"] + row["fn"])
        for row in rows
    ]
    measure = analysis.scope.comparison.pairing.measure
    details = partial(quality_charts.described, slices.counts)
    return Bars(
        key=f"slices:{field.name}",
        title=tr("By {field}", field=field.name),
        explanation=tr("Each group of images is scored as if it were the whole dataset.")
        if field.of_images
        else tr("How well the labelled objects with each value are found."),
        x_caption="",
        y_caption="",
        unit="fraction",
        names=[f"{row['value']} ({count})" for row, count in zip(rows, members, strict=True)],
        series=[
            Series(
                caption(name, measure), np.array([row[name] for row in rows], float), tone, details
            )
            for name, tone in tones.items()
        ],
        objects=lambda series, bar: slices.behind([*tones][series], bar),
    )
