"""Which errors of an earlier report are fixed, and which of the present ones are new."""

from dataclasses import dataclass

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bits, Bools, Floats, Ints, distinct
from labelproof.data.objects import Objects
from labelproof.data.words import counted
from labelproof.metrics.outcomes import Errors
from labelproof.metrics.similarity import Selection
from labelproof.metrics.versus.errors import same_errors
from labelproof.report.earlier import UNKNOWN, Earlier
from labelproof.report.ids import bits_of, equals_before, hashed
from labelproof.report.rows import TYPES, ErrorRow, Status, corners_of, types_of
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

    def statuses(self, places: Ints) -> list[Status]:
        """Of some present errors."""
        return ["still_open" if old else "new" for old in self.still_open[places].tolist()]

    def fixed_rows(self, places: Ints) -> list[ErrorRow]:
        rows = self.earlier.rows(places)
        for row in rows:
            row.status = "fixed"
        return rows

    def caveats(self, review: Review) -> list[str]:
        """What else, besides better files, makes errors come and go."""
        then, caveats = self.earlier.document, []
        now = {"protocol": review.protocol.name, "iou": review.iou, "conf": review.conf}
        for name in "protocol", *review.comparison.thresholds:
            if (old := getattr(then, name)) != (new := now[name]):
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


def _paired(old_groups: Ints, old: Floats, new_groups: Ints, new: Floats) -> list[Bools]:
    """Which old and which new boxes have a partner.

    Equal boxes pair up first: most are, and those without area would find no other partner.
    """
    sides = (old_groups, old), (new_groups, new)
    keys = [_identities(*side) for side in sides]
    paired = [np.isin(own, other, assume_unique=True) for own, other in (keys, keys[::-1])]
    rest = [(~found).nonzero()[0] for found in paired]
    first, second = (
        (groups[rows], boxes.from_corners(corners[rows]))
        for (groups, corners), rows in zip(sides, rest, strict=True)
    )
    used = distinct(np.append(first[0], second[0]))
    selections = (_selection(used.searchsorted(groups), xywh) for groups, xywh in (first, second))
    for found, rows, places in zip(paired, rest, same_errors(*selections), strict=True):
        found[rows[places]] = True
    return paired


def _identities(groups: Ints, corners: Floats) -> Bits:
    """Equal for the n-th copies of one box in one group."""
    numbers = hashed(
        np.zeros(len(groups), np.uint64), groups.astype(np.uint64), *bits_of(corners).T
    )
    return hashed(numbers, equals_before(numbers).astype(np.uint64))


def _selection(groups: Ints, xywh: Floats) -> Selection:
    return Selection(Objects.of_boxes(groups, groups, xywh), np.arange(len(groups)), groups)
