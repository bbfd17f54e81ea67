"""Rotated boxes in the right place whose angles or corners are misread."""

import re
from collections.abc import Callable

import numpy as np

from labelproof.checks.mismatches.box_fit import FAR_BETTER, MATCH_IOU, busiest_image
from labelproof.checks.mismatches.point_search import explains
from labelproof.checks.mismatches.search import Mismatch, RepairData, Search, Sets
from labelproof.checks.object_checks import Batch, sides_cross
from labelproof.data.arrays import Floats
from labelproof.data.columns import CORNERS
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr, tr_later
from labelproof.formats import Side
from labelproof.formats.syntax.text_rows import number
from labelproof.metrics.pairing import PREDICTIONS
from labelproof.metrics.rotated import RotatedGeometry, quadrilaterals
from labelproof.metrics.similarity import Selection

_RECORDS_TRIED = 200
_ANGLE = re.compile(r"(?i)(angle|rotation|theta)(_?(deg|rad)\w*)?")
_FEWEST_CROSSED = 3

# What each fault adds to the angle of a box's first side, in radians.
_ANGLE_FAULTS: dict[str, tuple[str, Callable[[Floats], Floats]]] = {
    "direction": (tr_later("Read the angles in the other direction"), lambda angle: -2 * angle),
    "sides": (
        tr_later("Exchange the width and height of the rotated boxes"),
        lambda angle: np.full_like(angle, np.pi / 2),
    ),
    "direction and sides": (
        tr_later("Read the angles from the other axis"),
        lambda angle: np.pi / 2 - 2 * angle,
    ),
    "radians": (tr_later("Read the angles as radians"), lambda angle: np.degrees(angle) - angle),
}


class AngleRepair(RepairData, frozen=True, tag="angles"):
    """Turn boxes about their centres."""

    fault: str

    @property
    def name(self) -> str:
        return tr(_ANGLE_FAULTS[self.fault][0])

    def apply(self, sets: Sets, objects: Objects) -> None:
        rows = (~objects.has(Flag.MASKED)).nonzero()[0]
        x, y = quadrilaterals(objects, rows)
        points = x + 1j * y
        angles = _ANGLE_FAULTS[self.fault][1](np.angle(points[1] - points[0]))
        turned = points.mean(axis=0) + (points - points.mean(axis=0)) * np.exp(1j * angles)
        moved = angles != 0
        objects.set_corners(np.array([turned.real, turned.imag]).T[moved], rows[moved])


def misread_angles(search: Search) -> Mismatch | None:
    """Where a set has rotated boxes."""
    for side in search.sides:
        if CORNERS not in side.objects.extra:
            return _unread_angles(side)
    sample = search.usual_sample
    if not all(side.have(CORNERS).any() for side in (sample.truth, sample.predictions)):
        return None
    before = _rotated_grades(sample.truth, sample.predictions)
    if before.mean() >= 1 / FAR_BETTER:
        return None
    grades = {}
    for fault in _ANGLE_FAULTS:
        AngleRepair(PREDICTIONS, fault).apply(search.sets, turned := sample.predictions.copy())
        grades[fault] = _rotated_grades(sample.truth, turned)
    fault, after = max(grades.items(), key=lambda item: item[1].sum())
    if not explains(after, before):
        return None
    message = tr(
        "The predicted boxes are in place, but their angles follow another convention. Allowing "
        "for that, {evidence}.",
        evidence=sample.matches(int(np.sum(after > 0)), int(np.sum(before > 0))),
    )
    example = busiest_image(sample.truth.image, after - before)
    found = Mismatch(("box-convention",), message, PREDICTIONS, example)
    return found.repaired_by(AngleRepair(PREDICTIONS, fault), search.sets)


def crossed_corners(search: Search, side: int) -> Mismatch | None:
    objects = search.spread(side, _RECORDS_TRIED, search.sides[side].objects.have(CORNERS))
    crossed = sides_cross(Batch(objects, search.images))
    if crossed.sum() < max(_FEWEST_CROSSED, len(objects) / 4):
        return None
    message = tr(
        "The sides of many rotated boxes cross. Save each corner as x and y, in order around the "
        "box."
    )
    example = int(objects.image[crossed.argmax()])
    return Mismatch(("box-convention",), message, side, example, shape="corners")


def _unread_angles(side: Side) -> Mismatch | None:
    """Boxes that were read as upright, although their records seem to have an angle."""
    source, objects = side.source, side.objects.view(slice(_RECORDS_TRIED))
    if not len(source.records):
        return None
    fields = map(source.fields_of_record, source.records[:_RECORDS_TRIED].tolist())
    named = (field for own in fields for field in own.items() if _ANGLE.fullmatch(field[0]))
    name = next((name for name, value in named if abs(number(value)) > 0), None)
    if name and not objects.has(Flag.MASKED).all():
        message = tr(
            'The boxes have "{name}", which is not read as a rotation, and the other set has '
            "rotated boxes. Save them as four corners, or as COCO with attributes.rotation.",
            name=name,
        )
    elif source.format == "yolo" and _may_be_centre_size_and_angle(objects):
        message = tr(
            "The rows seem to have a centre, a size and an angle, and the other set has rotated "
            "boxes. Save them as four corners, as Ultralytics does."
        )
    else:
        return None
    return Mismatch(("box-convention",), message, side.number, int(objects.image[0]))


def _may_be_centre_size_and_angle(objects: Objects) -> bool:
    """YOLO's reader takes the angle for a confidence or, with one after it, all for a triangle."""
    triangles = (mask and [*map(len, mask.outlines())] == [3] for mask in objects.mask)
    return all(triangles) or bool(np.mean((objects.score < 0) | (objects.score > 1)) > 0.2)


def _rotated_grades(truth: Objects, predictions: Objects) -> Floats:
    """As `Fit.grades`, by the exact overlap."""
    sides = (Selection.by_image(side, np.arange(len(side))) for side in (truth, predictions))
    pairs, grades = (
        RotatedGeometry().overlaps(next(sides), next(sides), MATCH_IOU),
        np.zeros(len(truth)),
    )
    np.maximum.at(grades, pairs.truth, (pairs.iou - MATCH_IOU) / (1 - MATCH_IOU))
    return grades
