"""What each person says about each unit, and how well they agree on it."""

from typing import Any, NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints, joined, ratio

NOTHING, NOT_ASKED = -1, -2


class Ratings(NamedTuple):
    """A unit is an object that anyone drew or, in semantic maps, pixels that are rated alike."""

    image: Ints
    ids: Ints
    """By unit and person: an object, NOTHING or NOT_ASKED."""
    labels: Ints
    """The same with the objects' classes."""
    weight: Ints
    """1 for an object, or the number of pixels."""

    @staticmethod
    def none(people: int) -> "Ratings":
        column, table = np.empty(0, np.int64), np.empty((0, people), np.int64)
        return Ratings(column, table, table, column)

    @staticmethod
    def joined(parts: list["Ratings"]) -> "Ratings":
        return Ratings(*joined(parts))

    def where(self, kept: Bools | Ints) -> "Ratings":
        columns: list[Any] = [column[kept] for column in self]
        return Ratings(*columns)

    @property
    def asked(self) -> Ints:
        return np.asarray(np.count_nonzero(self.labels != NOT_ASKED, axis=1))

    def votes(self) -> Ints:
        """By unit and person: how many say what that person says, or 0 if they were not asked."""
        alike = [(self.labels == column[:, None]).sum(axis=1) for column in self.labels.T]
        return np.asarray(np.column_stack(alike) * (self.labels != NOT_ASKED))

    def alpha(self) -> float | None:
        """Krippendorff's, for nominal data. NOTHING is a value, and NOT_ASKED is missing data."""
        _, labels, agreeing, weight = self._opinions()
        if not len(labels):
            return None
        totals = np.bincount(labels - NOTHING, weight)
        observed, count = weight @ (1 - agreeing), totals.sum()
        expected = (count**2 - totals @ totals) / (count - 1)
        return float(1 - observed / expected) if observed else 1.0

    def by_class(self, classes: int) -> tuple[Ints, Floats]:
        """How often each class is given, and the chance that another person then gives it too."""
        _, labels, agreeing, weight = self._opinions()
        count, agreed = (
            np.bincount(labels - NOTHING, values, classes + 1)[1:]
            for values in (weight, weight * agreeing)
        )
        return count.astype(np.int64), ratio(agreed, count)

    def by_image(self, images: int) -> tuple[Ints, Floats]:
        """The units that are not unanimous, and the chance that a label is shared by another."""
        image, labels, agreeing, weight = self._opinions()
        weight = weight * (labels != NOTHING)
        split = self.weight * (self.votes().max(axis=1) < self.asked)
        agreed, count = (np.bincount(image, w, images) for w in (weight * agreeing, weight))
        return np.bincount(self.image, split, images).astype(np.int64), ratio(agreed, count)

    def _opinions(self) -> tuple[Ints, Ints, Floats, Floats]:
        """Per rating that is not alone: image, value, share of others who agree, and weight."""
        asked, votes = self.asked, self.votes()
        unit, person = ((votes > 0) & (asked > 1)[:, None]).nonzero()
        agreeing = (votes[unit, person] - 1) / (asked[unit] - 1)
        weight = self.weight[unit].astype(np.float64)
        return self.image[unit], self.labels[unit, person], agreeing, weight
