"""One row per error, shared by every kind of report."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Literal, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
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


Columns = dict[str, list[Any]]
"""Some errors, by the fields of `ErrorRow` and in their order. Far quicker to make than rows."""


def as_rows(columns: Columns) -> list[ErrorRow]:
    return list(map(ErrorRow, *columns.values()))


def as_columns(rows: list[ErrorRow]) -> Columns:
    return {name: list(map(attrgetter(name), rows)) for name in ErrorRow.__struct_fields__}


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


def error_columns(review: Review, errors: Errors) -> Columns:
    """From `image` to `where`: the fields that the errors themselves decide."""
    types = types_of(errors)
    other_labels = np.full(len(errors), NOBODY)
    other_sides = np.where(types == DUPLICATE_LABEL, TRUTH, 1 - errors.side)
    for side, owner in enumerate(review.pair):
        linked = (other_sides == side) & (errors.other != NOBODY)
        other_labels[linked] = owner.annotations.objects.label[errors.other[linked]]
    locators = [owner.source.locate for owner in review.pair]
    objects = errors.id.tolist()
    places = [locators[side](row) for side, row in zip(errors.side.tolist(), objects, strict=True)]
    return {
        "image": _named(review.images.names, errors.image),
        "type": _named(TYPES, types),
        "kind": _named([kind.key for kind in Kind], errors.kind),
        "label": _named(review.classes, errors.label),
        "object": objects,
        "score": _unless(np.isnan(errors.score), errors.score),
        "iou": _unless(np.isnan(errors.iou), errors.iou),
        "area": _unless(np.isnan(errors.area), errors.area.round(boxes.DECIMALS)),
        "size": _named([*SIZE_NAMES, None], size_classes(errors.area)),
        "box": list(zip(*corners_of(review, errors).T.tolist(), strict=True)),
        "other_object": _unless(errors.other == NOBODY, errors.other),
        "other_class": _named([*review.classes, None], other_labels),
        "reason": _reasons(review, errors),
        "file": [file for file, _ in places],
        "where": [where for _, where in places],
    }


def _named(names: Sequence[str | None], numbers: NDArray[Any]) -> list[str | None]:
    return [names[number] for number in numbers.tolist()]


def _unless(unknown: Bools, values: NDArray[Any]) -> list[Any]:
    return list(np.where(unknown, np.array(None), values).tolist())


def _reasons(review: Review, errors: Errors) -> list[str]:
    """Most errors of a long list are on the background, and all of those have one reason."""
    reason_for, alike = review.comparison.reason_for, errors.kind == Kind.BACKGROUND.value
    reasons = [reason_for(errors, int(alike.argmax())) if alike.any() else ""] * len(errors)
    for index in (~alike).nonzero()[0].tolist():
        reasons[index] = reason_for(errors, index)
    return reasons
