"""One row per error, shared by every kind of report."""

from typing import Any

import numpy as np

from labelproof.metrics.errors import Errors
from labelproof.metrics.kinds import Kind
from labelproof.metrics.links import NOBODY
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.review import Review
from labelproof.review.summaries import plain

FIELDS = (
    "image",
    "type",
    "kind",
    "class",
    "object",
    "score",
    "iou",
    "area",
    "size",
    "box",
    "other_object",
    "other_class",
    "reason",
    "file",
    "where",
)


def all_errors(review: Review) -> Errors:
    """False positives, misses and repeated labels, by image."""
    comparison = review.comparison
    errors = (
        comparison.duplicate_labels() if review.predictions is None else comparison.all_errors()
    )
    return errors[np.argsort(errors.image, kind="stable")]


def error_rows(review: Review) -> list[dict[str, Any]]:
    errors, sizes = all_errors(review), (*SIZE_NAMES, None)
    sides = [owner.annotations.objects for owner in review.pair]
    columns = [*errors.columns[:9], size_classes(errors.area), review.comparison.corners_of(errors)]
    rows: list[dict[str, Any]] = []
    for side, row, image, label, kind, score, other, iou, area, size, box in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        repeated = kind == Kind.DUPLICATE_LABEL
        others = sides[TRUTH if repeated else 1 - side]
        values = (
            review.images.names[image],
            "duplicate_label" if repeated else "miss" if side == TRUTH else "false_positive",
            Kind(kind).key,
            review.classes[label],
            row,
            plain(score),
            plain(iou),
            plain(area),
            sizes[size],
            box,
            None if other == NOBODY else other,
            None if other == NOBODY else review.classes[others.label[other]],
            review.comparison.reason_for(errors, len(rows)),
            *review.pair[side].source.locate(row),
        )
        rows.append(dict(zip(FIELDS, values, strict=True)))
    return rows
