"""The one filter behind every list, the gallery, bulk edits and reports."""

from dataclasses import dataclass

import numpy as np

from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import ATTRIBUTES, SPLIT
from labelproof.data.declarations import AttributeValue
from labelproof.data.objects import Objects
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import size_classes
from labelproof.review.notes import VERDICTS, Verdict
from labelproof.review.review import Review


@dataclass(frozen=True)
class Query:
    """A field that is None lets everything through."""

    image: int | None = None
    split: str | None = None
    label: int | None = None
    size: int | None = None
    """0, 1 or 2 for small, medium or large."""
    attribute: tuple[str, AttributeValue | None] | None = None
    """A name and a value. The value None finds the objects that lack it."""
    kind: Kind | None = None
    verdicts: frozenset[Verdict | None] | None = None
    """None among them stands for no verdict."""
    commented: bool | None = None

    def images(self, review: Review) -> Bools:
        """Which images fit the fields that are about images."""
        fits = np.ones(len(review.images), np.bool_)
        if self.image is not None:
            fits &= np.arange(len(fits)) == self.image
        if self.split is not None:
            fits &= review.images.cells(SPLIT) == self.split
        return fits

    def rows(self, review: Review, errors: Errors) -> Ints:
        """The places of the errors, or other listed objects, that fit."""
        fits = self.images(review)[errors.image]
        if self.label is not None:
            fits &= errors.label == self.label
        if self.size is not None:
            fits &= size_classes(errors.area) == self.size
        if self.kind is not None:
            fits &= errors.kind == self.kind.value
        if self.attribute is not None:
            fits &= self._by_attribute(review, errors)
        if self.verdicts is not None:
            wanted = np.array([verdict in self.verdicts for verdict in VERDICTS])
            fits &= wanted[review.triage.verdicts_for(errors)]
        if self.commented is not None:
            fits &= review.triage.comments_for(errors) == self.commented
        return fits.nonzero()[0]

    def has_attribute(self, objects: Objects) -> Bools:
        if self.attribute is None:
            return np.ones(len(objects), np.bool_)
        name, value = self.attribute
        cells = objects.cells(ATTRIBUTES).tolist()
        return np.fromiter(((own or {}).get(name) == value for own in cells), np.bool_, len(cells))

    def _by_attribute(self, review: Review, errors: Errors) -> Bools:
        """A prediction goes by the label that explains it, since models give no attributes."""
        label = np.where(errors.side == TRUTH, errors.id, errors.other)
        fitting = self.has_attribute(review.ground_truth.annotations.objects)
        return np.asarray(np.append(fitting, False)[label] & (label != NOBODY))


def attribute_values(objects: Objects) -> dict[str, list[AttributeValue]]:
    """By name, the values that occur, to offer as filters."""
    found: dict[str, dict[AttributeValue, None]] = {}
    for own in filter(None, objects.cells(ATTRIBUTES).tolist()):
        for name, value in own.items():
            found.setdefault(name, {})[value] = None
    return {name: sorted(values, key=str) for name, values in found.items()}
