"""Which errors of an earlier report are fixed, and which of the present ones are new."""

from dataclasses import dataclass

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, place_in_run
from labelproof.data.objects import Objects
from labelproof.data.words import counted
from labelproof.metrics.errors import Errors
from labelproof.metrics.overlaps import Selection
from labelproof.metrics.versus.errors import same_errors
from labelproof.report.earlier import UNKNOWN, Earlier
from labelproof.report.rows import TYPES, ErrorRow, corners_of, types_of
from labelproof.review import Review


@dataclass(frozen=True, eq=False)
class Since:
    earlier: Earlier
    still_open: Bools
    """For each present error."""
    fixed: Ints
    """Places among the earlier errors."""
    not_compared: int
    """Earlier errors on images that are not scored now."""

    def fixed_rows(self, places: Ints) -> list[ErrorRow]:
        rows = self.earlier.rows(places)
        for row in rows:
            row.status = "fixed"
        return rows

    def caveats(self, review: Review) -> list[str]:
        """What else, besides better files, makes errors come and go."""
        then, caveats = self.earlier.document, []
        settings = {"protocol": (then.protocol, review.protocol.name)}
        limits = {"iou": (then.iou, review.iou), "conf": (then.conf, review.conf)}
        for name, (old, new) in (
            *settings.items(),
            *((name, limits[name]) for name in review.comparison.thresholds),
        ):
            if old != new:
                caveats.append(f"The earlier report used --{name} {old}, and this one {new}.")
        if then.filtered:
            caveats.append("The earlier report was filtered: errors it left out count as new.")
        if self.not_compared:
            lost = counted(self.not_compared, "earlier error")
            caveats.append(f"Left out: {lost} on images that are not scored now.")
        return caveats


def compare_with(earlier: Earlier, review: Review, errors: Errors) -> Since:
    """Errors of one image, class and type are paired one to one, highest box IoU first."""

    def groups(image: Ints, label: Ints, type_: Ints) -> Ints:
        shape = len(review.images), len(review.classes) + 1, len(TYPES)
        return np.ravel_multi_index((image, label, type_), shape, mode="wrap")

    scored = earlier.image != UNKNOWN
    if (given := review.comparison.pairing.given) is not None:
        scored &= given[earlier.image]
    places = scored.nonzero()[0]
    was, stays = _paired(
        groups(earlier.image, earlier.label, earlier.type)[places],
        earlier.corners[places].clip(-boxes.MAX_COORDINATE, boxes.MAX_COORDINATE),
        groups(errors.image, errors.label, types_of(errors)),
        corners_of(review, errors).clip(-boxes.MAX_COORDINATE, boxes.MAX_COORDINATE),
    )
    return Since(earlier, stays, places[~was], len(scored) - len(places))


def _paired(old_groups: Ints, old: Floats, new_groups: Ints, new: Floats) -> tuple[Bools, Bools]:
    """Which old and which new boxes have a partner."""
    group = np.unique(np.concatenate([old_groups, new_groups]), return_inverse=True)[1]
    corners = np.concatenate([old, new])
    paired = _with_twin(np.column_stack([group, corners]), np.arange(len(group)) >= len(old))
    objects = Objects.of_boxes(group, group, boxes.from_corners(corners))
    rest = (~paired).nonzero()[0]
    rest = rest[np.argsort(group[rest], kind="stable")]
    sides = rest[rest < len(old)], rest[rest >= len(old)]
    first, second = (Selection(objects, rows, group[rows]) for rows in sides)
    for rows, places in zip(sides, same_errors(first, second), strict=True):
        paired[rows[places]] = True
    return paired[: len(old)], paired[len(old) :]


def _with_twin(rows: Floats, is_new: Bools) -> Bools:
    """Which rows the other side has too, one to one. Boxes without area pair up only here."""
    keys = np.ascontiguousarray(rows + 0.0).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    own = np.unique(keys, return_inverse=True)[1] * 2 + is_new
    order = np.argsort(own, kind="stable")
    has_twin = np.empty(len(rows), bool)
    counts = np.bincount(own, minlength=2 * len(rows))
    has_twin[order] = place_in_run(own[order]) < counts[own[order] ^ 1]
    return has_twin
