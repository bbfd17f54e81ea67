"""The one filter behind every list, the gallery, bulk edits, subsets and reports."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from labelproof.data.arrays import Bools, Ints, descending_order
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS, SPLIT, Rows
from labelproof.data.declarations import AttributeValue
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import Finding
from labelproof.metrics.outcomes import Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import size_classes
from labelproof.review.notes import VERDICTS, Verdict
from labelproof.review.review import Review
from labelproof.review.sets import ObjectSet, ReviewObject

ShapeKind = Literal["box", "mask", "rotated", "pose"]


@dataclass(frozen=True, eq=False)
class Among:
    """Some labels that were picked out, such as those behind a bar of a chart."""

    caption: str
    owner: ObjectSet
    ids: Ints


@dataclass(frozen=True)
class Query:
    """A field that is None lets everything through."""

    # Of images
    image: int | None = None
    split: str | None = None
    excluded: bool | None = None
    reviewed: bool | None = None
    # Of images or of objects. An object fits if it does itself, or if its image does.
    tag: str | None = None
    finding: str | None = None
    """The code of a finding."""
    # Of objects
    label: int | None = None
    size: int | None = None
    """0, 1 or 2 for small, medium or large."""
    shape: ShapeKind | None = None
    attribute: tuple[str, AttributeValue | None] | None = None
    """A name and a value. The value None finds the objects that lack it."""
    confidence: tuple[float, float] | None = None
    """The lowest and the highest. Objects without one pass."""
    kind: Kind | None = None
    verdicts: frozenset[Verdict | None] | None = None
    """None among them stands for no verdict."""
    commented: bool | None = None
    among: Among | None = None

    def images(self, review: Review) -> Bools:
        """Which images fit the fields that are about images only."""
        fits = np.ones(count := len(review.images), np.bool_)
        if self.image is not None:
            fits &= np.arange(count) == self.image
        if self.split is not None:
            fits &= review.images.cells(SPLIT) == self.split
        if self.excluded is not None:
            fits &= review.images.excluded == self.excluded
        if self.reviewed is not None:
            fits &= _among(count, [*review.triage.reviewed]) == self.reviewed
        return fits

    def rows(self, review: Review, errors: Errors) -> Ints:
        """The places of the errors, or other listed objects, that fit."""
        fits = self.images(review)[errors.image]
        if self.label is not None:
            fits &= errors.label == self.label
        if self.size is not None:
            fits &= size_classes(errors.area) == self.size
        if self.confidence is not None:
            fits &= ~((errors.score < self.confidence[0]) | (errors.score > self.confidence[1]))
        if self.kind is not None:
            fits &= errors.kind == self.kind.value
        if self.shape is not None:
            shaped = [by_shape(owner.annotations.objects)[self.shape] for owner in review.pair]
            fits &= _per_error(errors, shaped)
        labels = review.ground_truth.annotations.objects
        if self.attribute is not None:
            fits &= _by_label(errors, self.has_attribute(labels))
        if self.among is not None:
            ids = self.among.ids[: None if self.among.owner is review.ground_truth else 0]
            fits &= _by_label(errors, _among(len(labels), ids))
        for images, objects in self._marked(review):
            fits &= images[errors.image] | _per_error(errors, objects)
        if self.verdicts is not None:
            wanted = np.array([verdict in self.verdicts for verdict in VERDICTS])
            fits &= wanted[review.triage.verdicts_for(errors)]
        if self.commented is not None:
            fits &= review.triage.comments_for(errors) == self.commented
        return fits.nonzero()[0]

    def objects(self, review: Review, side: int = TRUTH) -> Errors:
        """All objects of a side that fit, right or wrong, by image."""
        review.read_maps()
        listed = review.comparison.listed(side, review.comparison.pairing.sides[side].rows())
        return listed if self == Query() else listed[self.rows(review, listed)]

    def chosen_images(self, review: Review) -> Ints:
        """Those that fit or, if it asks anything of objects, that have an object which fits."""
        fits = self.images(review)
        rest = replace(self, image=None, split=None, excluded=None, reviewed=None)
        if replace(rest, tag=None, finding=None) == Query():
            for images, _ in self._marked(review):
                fits &= images
        else:
            fits[:] = False
        for side in range(len(review.pair)) if rest != Query() else ():
            review.read_maps()
            comparison = review.comparison
            annotations, kinds = comparison.pairing.sides[side], comparison.outcomes[side].kind
            rows = annotations.existing_rows()
            counts = (kinds[rows] != Kind.ABSENT.value) | (self.confidence is not None)
            listed = comparison.listed(side, rows[counts & ~fits[annotations.objects.image[rows]]])
            fits[listed.image[self.rows(review, listed)]] = True
        return fits.nonzero()[0]

    def hardest_images(self, review: Review, count: int) -> Ints:
        """Of `chosen_images`, those with the most errors, worst first."""
        chosen, tally = self.chosen_images(review), review.comparison.by_image(self.label)
        return chosen[descending_order((tally.fp + tally.fn)[chosen].astype(np.float64))[:count]]

    def has_attribute(self, objects: Objects) -> Bools:
        assert self.attribute is not None
        name, value = self.attribute
        cells = objects.cells(ATTRIBUTES).tolist()
        return np.array([(own or {}).get(name) == value for own in cells], np.bool_)

    def _marked(self, review: Review) -> Iterator[tuple[Bools, list[Bools]]]:
        """For the tag and the finding: which images, and which objects of each side, have it."""
        count, lengths = len(review.images), [len(o.annotations.objects) for o in review.pair]
        if self.tag is not None:
            images, objects = review.curation.tagged(self.tag)
            own = ([row for n, row in objects if n == owner.number] for owner in review.pair)
            yield _among(count, images), [*map(_among, lengths, own)]
        if self.finding is not None:
            found = [each for each in all_findings(review) if each.code == self.finding]
            sides = [_among(length, []) for length in lengths]
            for finding in found:
                sides[finding.side or TRUTH][finding.objects] = True
            yield _among(count, [image for each in found for image in each.images]), sides


def all_findings(review: Review) -> list[Finding]:
    """Those about the files, the dataset as a whole and, once they are read, the photos."""
    return review.findings + review.health.findings


def handles(review: Review, listed: Errors) -> list[ReviewObject]:
    """The objects of a list, for edits."""
    owners = [review.pair[side] for side in listed.side.tolist()]
    return [*map(ReviewObject, owners, listed.id.tolist())]


def attribute_values(objects: Objects, rows: Rows = slice(None)) -> dict[str, list[AttributeValue]]:
    """By name, the values that occur, to offer as filters."""
    found: dict[str, dict[AttributeValue, None]] = {}
    for own in filter(None, objects.extra[ATTRIBUTES][rows]) if ATTRIBUTES in objects.extra else ():
        for name, value in own.items():
            found.setdefault(name, {})[value] = None
    return {name: sorted(values, key=str) for name, values in found.items()}


def by_shape(objects: Objects) -> dict[ShapeKind, Bools]:
    """Which objects have each. A box has no other, and a pose has a point that is labelled."""
    points = objects.cells(KEYPOINTS)
    pose = np.asarray(((points > 0) | (points < 0)).any(axis=(1, 2)))  # NaN is neither
    rotated, mask = objects.have(CORNERS), objects.has(Flag.MASKED)
    return {"box": ~(rotated | mask | pose), "rotated": rotated, "mask": mask, "pose": pose}


def _per_error(errors: Errors, by_side: list[Bools]) -> Bools:
    starts = np.cumsum([0, *map(len, by_side)])
    return np.asarray(np.concatenate(by_side)[starts[errors.side] + errors.id])


def _by_label(errors: Errors, fitting: Bools) -> Bools:
    """A prediction goes by the label that explains it."""
    label = np.where(errors.side == TRUTH, errors.id, errors.other)
    return np.asarray(np.append(fitting, False)[label])  # the last is for NOBODY


def _among(count: int, places: list[int] | Ints) -> Bools:
    chosen = np.zeros(count, np.bool_)
    chosen[places] = True
    return chosen
