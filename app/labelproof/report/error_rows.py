"""One row per error, shared by every kind of report, with an id that follows from what it is."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from hashlib import blake2b
from operator import attrgetter
from typing import Any, Literal, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from labelproof.data import boxes
from labelproof.data.arrays import Bits, Bools, Floats, Ints, place_in_run, run_starts, stable_order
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
    cited: str | None = None
    other_cited: str | None = None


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
    """From `image` to `reason`: the fields that the errors themselves decide."""
    types = types_of(errors)
    other_labels = np.full(len(errors), NOBODY)
    for side, owner in enumerate(review.pair):
        linked = (_other_sides(errors) == side) & (errors.other != NOBODY)
        other_labels[linked] = owner.annotations.objects.label[errors.other[linked]]
    return {
        "image": _named(review.images.names, errors.image),
        "type": _named(TYPES, types),
        "kind": _named([kind.key for kind in Kind], errors.kind),
        "label": _named(review.classes, errors.label),
        "object": errors.id.tolist(),
        "score": _unless(np.isnan(errors.score), errors.score),
        "iou": _unless(np.isnan(errors.iou), errors.iou),
        "area": _unless(np.isnan(errors.area), errors.area.round(boxes.DECIMALS)),
        "size": _named([*SIZE_NAMES, None], size_classes(errors.area)),
        "box": list(zip(*corners_of(review, errors).T.tolist(), strict=True)),
        "other_object": _unless(errors.other == NOBODY, errors.other),
        "other_class": _named([*review.classes, None], other_labels),
        "reason": _reasons(review, errors),
    }


def whereabouts(review: Review, errors: Errors) -> Columns:
    """Where each error's object is written."""
    locators = [owner.source.locate for owner in review.pair]
    rows, shortened = zip(errors.side.tolist(), errors.id.tolist(), strict=True), shortener(review)
    places = [locators[side](row) for side, row in rows]
    files = {file: shortened(file) for file in {file for file, _ in places}}
    return {"file": [files[file] for file, _ in places], "where": [where for _, where in places]}


def citations(review: Review, errors: Errors, of_others: bool = False) -> list[str | None]:
    """What the files call each error's object, or else the one that explains it."""
    cite = [owner.annotations.cite for owner in review.pair]
    sides, rows = (_other_sides(errors), errors.other) if of_others else (errors.side, errors.id)
    objects = zip(sides.tolist(), rows.tolist(), strict=True)
    return [None if row == NOBODY else cite[side](row) for side, row in objects]


def _other_sides(errors: Errors) -> Ints:
    return np.where(errors.kind == Kind.DUPLICATE_LABEL.value, TRUTH, 1 - errors.side)


def shortener(review: Review, spelled: Callable[[str], str] = str) -> Callable[[str], str]:
    """Takes the folders above a review's files out of a text, as they may name the user."""
    paths = (owner.source.path for owner in review.sets)
    above = {
        folder
        for path in paths
        for own in (path.absolute(), path.resolve())
        for folder in own.parents
    }
    named = {spelled(f"{folder}{os.sep}") for folder in above if folder.name and folder.anchor}
    longest_first = sorted(map(re.escape, named), key=len, reverse=True)
    return (
        partial(re.compile(rf"(?<![\w.])(?:{'|'.join(longest_first)})").sub, "") if named else str
    )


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


def error_numbers(review: Review, errors: Errors) -> Bits:
    """A hash of image, class, type, box, area and confidence. `errors` must be all of them."""
    measures = *corners_of(review, errors).T, errors.area, errors.score * 1e3
    numbers = hashed(
        _of_names(review.images.names)[errors.image],
        _of_names(review.classes)[errors.label],
        types_of(errors).astype(np.uint64),
        *(bits_of(np.nan_to_num(measure * 1e3).round()) for measure in measures),
    )
    order = stable_order(errors.keys)  # exact twins are told apart by their order
    numbers[order] += equals_before(numbers[order]).astype(np.uint64)
    return _mixed(numbers)


def hashed(first: Bits, *columns: Bits) -> Bits:
    """One number for each row of some columns."""
    return reduce(lambda numbers, column: _mixed(numbers ^ column), columns, first)


def bits_of(values: Floats) -> Bits:
    return (values + 0.0).view(np.uint64)  # no -0.0


def equals_before(numbers: Bits) -> Ints:
    """How often each number has occurred earlier."""
    order = np.argsort(numbers)
    group, before = np.empty((2, len(numbers)), np.int64)
    group[order] = run_starts(numbers[order]).cumsum()
    order = stable_order(group)
    before[order] = place_in_run(group[order])
    return before


def as_ids(numbers: Bits) -> list[str]:
    """The letter keeps a spreadsheet from reading an id as a number."""
    return ["E-" + digits for digits in numbers.astype(">u8").tobytes().hex(" ", 8).split()]


def _of_names(names: Iterable[str]) -> Bits:
    digests = (blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def _mixed(bits: Bits) -> Bits:
    """The last step of SplitMix64. No two inputs give the same output."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits
