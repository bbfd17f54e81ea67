"""One row per error, shared by every kind of report."""

from collections.abc import Iterator
from typing import Literal, get_args

import msgspec
import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints
from labelproof.metrics.errors import Errors
from labelproof.metrics.kinds import Kind
from labelproof.metrics.links import NOBODY
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.review import Review

SCHEMA, SCHEMA_VERSION = "labelproof-report", 1

ErrorType = Literal["false_positive", "miss", "duplicate_label", "loose_fit", "attributes"]
TYPES: tuple[ErrorType, ...] = get_args(ErrorType)
FALSE_POSITIVE, MISS, DUPLICATE_LABEL, LOOSE_FIT, ATTRIBUTES = range(len(TYPES))
Status = Literal["new", "still_open", "fixed"]


class ErrorRow(msgspec.Struct, gc=False, rename={"label": "class"}):
    """docs/reports.md describes the fields."""

    id: str
    image: str
    type: ErrorType
    kind: str
    label: str
    object: int
    score: float | None
    iou: float | None
    area: float | None
    size: str | None
    box: tuple[float, float, float, float]
    other_object: int | None
    other_class: str | None
    reason: str
    file: str
    where: str
    verdict: str | None = None
    comment: str = ""
    status: Status | None = None


def all_errors(review: Review) -> Errors:
    """Each error once, by image."""
    comparison = review.comparison
    errors = (
        comparison.duplicate_labels() if review.predictions is None else comparison.all_errors()
    )
    return errors[np.argsort(errors.image, kind="stable")]


def types_of(errors: Errors) -> Ints:
    """Places in TYPES."""
    apart = Kind.DUPLICATE_LABEL, Kind.LOOSE_FIT, Kind.ATTRIBUTES  # these count in no figure
    return np.select(
        [*(errors.kind == kind.value for kind in apart), errors.side == TRUTH],
        [DUPLICATE_LABEL, LOOSE_FIT, ATTRIBUTES, MISS],
        FALSE_POSITIVE,
    )


def corners_of(review: Review, errors: Errors) -> Floats:
    return np.nan_to_num(review.comparison.corners_of(errors))


def error_rows(review: Review, errors: Errors, ids: list[str]) -> list[ErrorRow]:
    """Built column by column, which is several times quicker than row by row."""
    types, others = types_of(errors), errors.other.tolist()
    other_labels = np.full(len(errors), NOBODY)
    other_sides = np.where(types == DUPLICATE_LABEL, TRUTH, 1 - errors.side)
    for side, owner in enumerate(review.pair):
        linked = (other_sides == side) & (errors.other != NOBODY)
        other_labels[linked] = owner.annotations.objects.label[errors.other[linked]]
    keys, sizes = {kind.value: kind.key for kind in Kind}, (*SIZE_NAMES, None)
    locators = [owner.source.locate for owner in review.pair]
    objects = errors.id.tolist()
    places = [locators[side](row) for side, row in zip(errors.side.tolist(), objects, strict=True)]
    columns = (
        ids,
        map(review.images.names.__getitem__, errors.image.tolist()),
        map(TYPES.__getitem__, types.tolist()),
        map(keys.__getitem__, errors.kind.tolist()),
        map(review.classes.__getitem__, errors.label.tolist()),
        objects,
        *(
            np.where(np.isnan(c), np.array(None), c)
            for c in (errors.score, errors.iou, errors.area.round(boxes.DECIMALS))
        ),
        map(sizes.__getitem__, size_classes(errors.area).tolist()),
        zip(*corners_of(review, errors).T.tolist(), strict=True),
        [None if other == NOBODY else other for other in others],
        [None if label == NOBODY else review.classes[label] for label in other_labels.tolist()],
        _reasons(review, errors),
        [file for file, _ in places],
        [where for _, where in places],
    )
    return list(map(ErrorRow, *columns))


def _reasons(review: Review, errors: Errors) -> Iterator[str]:
    """Most errors of a long list are on the background, and all of those have one reason."""
    reason_for, background = review.comparison.reason_for, None
    for index, alike in enumerate((errors.kind == Kind.BACKGROUND.value).tolist()):
        if alike:
            yield (background := background or reason_for(errors, index))
        else:
            yield reason_for(errors, index)
