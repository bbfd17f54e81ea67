"""One row per error, shared by every kind of report."""

from typing import Any

import numpy as np

from labelproof.data import boxes
from labelproof.metrics.errors import Errors
from labelproof.metrics.kinds import NOBODY, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.metrics.reasons import reason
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
    errors = comparison.duplicate_labels()
    if review.predictions is not None:
        errors = comparison.false_positives() + comparison.misses() + errors
    return errors[np.argsort(errors.image, kind="stable")]


def error_rows(review: Review) -> list[dict[str, Any]]:
    errors, sizes = all_errors(review), (*SIZE_NAMES, None)
    sides = [owner.annotations.objects for owner in review.sets]
    corners = np.empty((len(errors), 4))
    for side, objects in enumerate(sides):
        corners[errors.side == side] = boxes.corners(objects.xywh[errors.id[errors.side == side]])
    columns = [*errors.columns[:-1], size_classes(errors.area), corners]
    rows = []
    for side, row, image, label, kind, score, other, iou, size, box in zip(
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
            iou,
            sizes[size],
            box,
            None if other == NOBODY else other,
            None if other == NOBODY else review.classes[others.label[other]],
            reason(review.comparison, side, row, repeated),
            *review.sets[side].source.locate(row),
        )
        rows.append(dict(zip(FIELDS, values, strict=True)))
    return rows
