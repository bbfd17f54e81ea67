"""The errors that an HTML report shows, each with its picture."""

import base64
import io
import math
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints, descending_order, place_in_run, stable_order
from labelproof.data.parallel import in_parallel
from labelproof.metrics.outcomes import Errors
from labelproof.report import look
from labelproof.report.contents import Contents
from labelproof.report.crops import Crop, Shape, crop_around, plan_crop, render_crop
from labelproof.report.rows import TYPES, ErrorRow, as_rows, types_of

_SIDE = 320
_FIXED_SHARE = 0.2  # of `max_errors`, and on top of it


class Card(NamedTuple):
    row: ErrorRow
    jpeg: str
    """In Base64."""
    has_photo: bool


def worst(errors: Errors, noted: Bools, most: int) -> Ints:
    """Errors with a verdict or comment, then the types in turn: most confident, or else largest."""
    order = descending_order(np.nan_to_num(errors.area))
    order = order[descending_order(np.nan_to_num(errors.score[order]))]
    group = ~noted * len(TYPES) + types_of(errors)
    order = order[stable_order(group[order])]
    turn = ~noted[order] * len(order) + place_in_run(group[order])
    return order[stable_order(turn)[:most]]


def make_cards(contents: Contents, noted: Bools) -> list[Card]:
    review, errors = contents.review, contents.errors
    places = worst(errors, noted, contents.max_errors)
    crops = [plan_crop(review, errors, place) for place in places.tolist()]
    order = np.argsort(_repeats(crops) & ~noted[places], kind="stable")
    rows, crops = as_rows(contents.columns(places[order])), [crops[n] for n in order]
    if since := contents.since:
        areas = boxes.areas(boxes.from_corners(since.earlier.corners[since.fixed]))
        fixed = since.fixed[
            descending_order(areas)[: math.ceil(contents.max_errors * _FIXED_SHARE)]
        ]
        for row, image in zip(since.fixed_rows(fixed), since.earlier.image[fixed], strict=True):
            where_it_was = Shape(
                row.box, look.IGNORED, dashed=row.type in ("false_positive", "loose_fit")
            )
            rows.append(row)
            crops.append(crop_around(review, image, [where_it_was]))
    by_photo = sorted(range(len(rows)), key=lambda n: rows[n].image)  # each is decoded once
    drawn = in_parallel(_jpeg, [crops[n] for n in by_photo], "Drawing errors", contents.progress)
    pictures = dict(zip(by_photo, drawn, strict=True))
    return [Card(row, pictures[n], crops[n].photo is not None) for n, row in enumerate(rows)]


def _repeats(crops: list[Crop]) -> Bools:
    """Which show the shapes of an earlier one, as a miss does those of its false positive."""
    first: dict[object, int] = {}
    shown = ((crop.photo, frozenset(crop.shapes)) for crop in crops)
    return np.array([first.setdefault(key, n) != n for n, key in enumerate(shown)], bool)


def _jpeg(crop: Crop) -> str:
    encoded = io.BytesIO()
    picture = render_crop(crop, _SIDE)
    picture.save(
        encoded, "JPEG", quality=70, subsampling=0, optimize=True
    )  # lines need full chroma
    return base64.b64encode(encoded.getvalue()).decode()
