"""The rules of LVIS and Open Images: an image is checked for some classes only, and an object may
belong to several.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from labelproof.data.arrays import (
    Bools,
    Ints,
    descending_order,
    distinct,
    place_in_run,
    stable_order,
)
from labelproof.data.declarations import Federation
from labelproof.data.objects import Flag, Objects
from labelproof.metrics.pairing import PREDICTIONS, Pairing


def can_be_false(pairing: Pairing, truth_rows: Ints, rows: Ints) -> Bools:
    """Which predictions count as false if unmatched, given the ground truth of their images."""
    federation, (truth, predicted) = pairing.federation, (side.objects for side in pairing.sides)
    if federation is None:
        return np.ones(len(rows), bool)
    per_image = np.array([len(pairing.classes), 1])
    keys = predicted.image[rows] * per_image[0] + predicted.label[rows]
    labelled = truth.image[truth_rows] * per_image[0] + truth.label[truth_rows]
    checked = np.isin(keys, np.concatenate([labelled, federation.negative @ per_image]))
    checked &= ~np.isin(keys, federation.not_exhaustive @ per_image)
    return checked & ~(pairing.areas(PREDICTIONS, rows) <= 0)


def over_image_limit(pairing: Pairing, rows: Ints) -> Ints:
    """Of all the predictions of some images, in order of id, those past their image's limit."""
    objects, limit = pairing.predictions.objects, pairing.protocol.limit
    if limit is None:
        return rows[:0]
    rows = rows[(np.bincount(objects.image[rows]) > limit)[objects.image[rows]]]
    rows = rows[descending_order(objects.score[rows])]
    rows = rows[stable_order(objects.image[rows])]
    return rows[place_in_run(objects.image[rows]) >= limit]


def as_checked(pairing: Pairing) -> Pairing:
    """With as much of what the ground truth declares as the protocol follows."""
    declared, protocol = pairing.federation, pairing.protocol
    if declared is None or protocol.federated:
        return pairing
    if not protocol.verified:
        return replace(pairing, federation=None)
    descendants = defaultdict[int, list[int]](list)
    for label, own in declared.ancestors.items():
        for ancestor in own:
            descendants[ancestor].append(label)
    # An image-level label says that its class is absent, with all below, or there, with all above.
    checked = []
    for rows, kin in (
        (declared.negative, descendants),
        (declared.not_exhaustive, declared.ancestors),
    ):
        places, labels = _with_kin(rows[:, 1], kin)
        checked.append(np.column_stack([rows[places, 0], labels]))
    rows = np.concatenate(checked)
    federation = Federation(rows, rows[:0], {}) if len(rows) else None
    return replace(pairing, federation=federation, ancestors=declared.ancestors)


class Family:
    """A pairing in which each label is there again for each ancestor of its class."""

    def __init__(self, pairing: Pairing) -> None:
        self._labels, self._ancestors = pairing.truth, pairing.ancestors
        self.pairing = replace(pairing, truth=pairing.truth.holding(self._copies(None)))

    def follow(self, touched: Objects) -> Objects:
        """Redo the images of some objects. Returns all objects that came or went."""
        images, truth = distinct(touched.image), self.pairing.truth
        gone, fresh = truth.rows(images), self._copies(images)
        truth.objects.flags[gone] |= Flag.DELETED
        rows = truth.reserve(fresh)
        truth.objects[rows] = fresh
        return Objects.joined(touched, truth.objects[gone], fresh)

    def _copies(self, images: Ints | None) -> Objects:
        rows = self._labels.rows(images)
        places, labels = _with_kin(self._labels.objects.label[rows], self._ancestors)
        copies = self._labels.objects[rows[places]]
        copies.label = labels
        return copies


def _with_kin(labels: Ints, kin: Mapping[int, Sequence[int]]) -> tuple[Ints, Ints]:
    """Each label and then its kin, with the position of the label that they come from."""
    families = [(label, *kin.get(label, ())) for label in labels.tolist()]
    members = np.array([member for family in families for member in family], np.int64)
    return np.arange(len(labels)).repeat(np.array([*map(len, families)], np.int64)), members
