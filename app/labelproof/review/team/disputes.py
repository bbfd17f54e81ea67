"""The objects on which the annotators reach no quorum."""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Ints, descending_order
from labelproof.data.objects import Objects
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.metrics.outcomes import BACKGROUND_IOU
from labelproof.metrics.people.ratings import NOTHING, Ratings
from labelproof.metrics.people.units import joined
from labelproof.metrics.similarity import BoxGeometry, Overlaps, Selection
from labelproof.review.notes import ObjectKey
from labelproof.review.sets import ObjectSet, ReviewObject


class Version(NamedTuple):
    number: int
    """The annotator's, from 1, so that a number means the same person in every dispute."""
    set: ObjectSet
    id: int

    @property
    def object(self) -> ReviewObject:
        return ReviewObject(self.set, self.id)

    @property
    def key(self) -> ObjectKey:
        return self.set.number, self.id


class DisputePart(NamedTuple):
    """Versions that match each other. Decisions are stored part by part."""

    unit: int
    """Its row of the team's ratings."""
    versions: list[Version]

    @property
    def key(self) -> tuple[ObjectKey, ...]:
        return tuple(version.key for version in self.versions)


class Dispute(NamedTuple):
    """An object for which no one class has a quorum."""

    image: int
    parts: list[DisputePart]
    """Several if some versions overlap too loosely to match, and may be separate objects."""
    reason: str

    @property
    def versions(self) -> list[Version]:
        return sorted(version for part in self.parts for version in part.versions)

    @property
    def key(self) -> tuple[ObjectKey, ...]:
        """The same for as long as the dispute is between the same objects."""
        return tuple(version.key for version in self.versions)


def find_disputes(ratings: Ratings, annotators: list[ObjectSet], needed: Ints) -> list[Dispute]:
    """By image. `needed` is the quorum of each unit."""
    votes = ratings.votes() * (ratings.labels != NOTHING)
    most = votes.max(axis=1)
    disputed = (most < needed) | ((votes == most[:, None]).sum(axis=1) > most)
    loose = _loose_pairs(ratings, annotators, disputed)
    mutual = loose.where(disputed[loose.prediction])
    group = joined(ratings.ids, mutual.truth, mutual.prediction)[1]

    def part(unit: int) -> DisputePart:
        ids = enumerate(zip(annotators, ratings.ids[unit].tolist(), strict=True), 1)
        return DisputePart(
            unit, [Version(number, owner, row) for number, (owner, row) in ids if row >= 0]
        )

    parts: dict[int, list[DisputePart]] = {}
    for unit in disputed.nonzero()[0].tolist():
        parts.setdefault(group.item(unit), []).append(part(unit))
    outside = loose.where((group[loose.truth] != group[loose.prediction]).nonzero()[0][::-1])
    closest = dict(zip(group[outside.truth].tolist(), outside.prediction.tolist(), strict=True))
    asked, disputes = ratings.asked, []
    for unit, own in parts.items():
        reason = _reason(own, asked.item(unit))
        if (other := closest.get(unit)) is not None:
            beside = part(other).versions[0].object
            reason += " " + tr(
                tr_later(
                    "It may repeat the {label} that it overlaps, which is disputed on its own."
                )
                if disputed[other]
                else tr_later("It may repeat the {label} that it overlaps, which is agreed on."),
                label=beside.label,
            )
        disputes.append(Dispute(ratings.image.item(unit), own, reason))
    return sorted(disputes, key=lambda dispute: (dispute.image, dispute.key))


def versions_in(ids: Ints, annotators: list[ObjectSet]) -> tuple[Objects, Ints]:
    """The objects in a table by unit and annotator, and the unit of each."""
    units = [(own >= 0).nonzero()[0] for own in ids.T]
    columns = zip(annotators, ids.T, units, strict=True)
    objects = Objects.joined(*(owner.annotations.objects[own[at]] for owner, own, at in columns))
    return objects, np.concatenate(units)


def _loose_pairs(ratings: Ratings, annotators: list[ObjectSet], disputed: Bools) -> Overlaps:
    """A disputed unit and another that could be the same object, highest IoU first.

    Two of their boxes overlap and are of one class, and nobody drew both units.
    """
    versions, unit = versions_in(ratings.ids, annotators)
    boxes = Objects.of_boxes(versions.image, versions.label, versions.xywh)  # and none a crowd
    every, rows = Selection.by_image(boxes, np.arange(len(boxes))), disputed[unit].nonzero()[0]
    first, second, iou = BoxGeometry().overlaps(every.where(rows), every, BACKGROUND_IOU)
    pairs, drew = Overlaps(unit[rows[first]], unit[second], iou), ratings.ids >= 0
    alike = boxes.label[rows[first]] == boxes.label[second]
    pairs = pairs.where(alike & ~(drew[pairs.truth] & drew[pairs.prediction]).any(axis=1))
    return pairs.where(descending_order(pairs.iou))


def _reason(parts: list[DisputePart], asked: int) -> str:
    versions = sorted(version for part in parts for version in part.versions)
    each = (tr("{name} has {label}", name=v.set.name, label=v.object.label) for v in versions)
    said = ", ".join(each)
    if len(parts) > 1:
        said = tr("{versions}, with too little overlap to match", versions=said)
    if asked == len(versions):
        return tr("{versions}.", versions=said)
    return tr_count(
        "{versions}; the other has nothing that matches.",
        "{versions}; the others have nothing that matches.",
        asked - len(versions),
        versions=said,
    )
