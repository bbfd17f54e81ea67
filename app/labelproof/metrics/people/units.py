"""Finding the units that several people rate: objects that match, or pixels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from labelproof.data.annotations import Annotations
from labelproof.data.arrays import Bools, Ints
from labelproof.data.images import Images
from labelproof.data.label_maps import composed
from labelproof.data.run_maps import VOID, RunMap
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.kinds import Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.people.ratings import NOT_ASKED, NOTHING, Ratings

Member = tuple[int, int]
"""A person and one of their objects."""


class Person(NamedTuple):
    annotations: Annotations
    given: Bools


def object_ratings(
    people: Sequence[Person], pairs: Mapping[tuple[int, int], Comparison], images: Ints
) -> Ratings:
    """Pairwise matches are joined, best first, as long as nobody gets two objects in a unit."""
    unit_of = {
        (number, row): {number: row}
        for number, person in enumerate(people)
        for row in person.annotations.rows(images[person.given[images]]).tolist()
    }
    for first, second in _links(pairs, images):
        ours, theirs = unit_of[first], unit_of[second]
        if ours.keys().isdisjoint(theirs):
            ours |= theirs
            unit_of.update(dict.fromkeys(theirs.items(), ours))
    units = {id(unit): unit for unit in unit_of.values()}.values()
    table = [[unit.get(number, NOTHING) for number in range(len(people))] for unit in units]
    ids = np.array(table, np.int64).reshape(-1, len(people))

    image = np.zeros(len(ids), np.int64)
    for person, own in zip(people, ids.T, strict=True):
        image[own >= 0] = person.annotations.objects.image[own[own >= 0]]
    for person, own in zip(people, ids.T, strict=True):
        own[~person.given[image]] = NOT_ASKED
    _excuse(ids, pairs)
    return Ratings(image, ids, _labels(people, ids), np.ones(len(ids), np.int64))


def pixel_ratings(people: Sequence[Person], images: Images, image: int) -> Ratings:
    runs, ids = overlaid(people, images, image)
    ids, unit = np.unique(ids, axis=0, return_inverse=True)
    weight = np.bincount(unit.ravel(), runs.lengths).astype(np.int64)
    return Ratings(np.full(len(ids), image), ids, _labels(people, ids), weight)


def voted_map(people: Sequence[Person], images: Images, image: int, quorum: int) -> RunMap:
    """Each pixel's class, or VOID where none leads alone with a quorum of votes."""
    runs, ids = overlaid(people, images, image)
    ratings = Ratings(np.full(len(ids), image), ids, _labels(people, ids), runs.lengths)
    votes = ratings.votes()
    most = votes.max(axis=1)
    decided = (most >= quorum) & ((votes == most[:, None]).sum(axis=1) == most)
    leading = ratings.labels[np.arange(len(ids)), votes.argmax(axis=1)]
    return runs.with_values(np.where(decided, leading, VOID))


def overlaid(people: Sequence[Person], images: Images, image: int) -> tuple[RunMap, Ints]:
    """Runs in which no map changes, and each person's segment there. Void counts as NOT_ASKED."""
    maps = []
    for person in people:
        rows = person.annotations.rows([image])
        runs = composed(person.annotations.objects.mask[rows].tolist(), images.size(image))
        maps.append(runs.with_values(np.append(rows, NOT_ASKED)[runs.values]))
    starts = np.unique(np.concatenate([runs.starts for runs in maps]))
    ids = np.column_stack([m.values[m.starts.searchsorted(starts, "right") - 1] for m in maps])
    return RunMap(starts, np.zeros_like(starts), images.size(image)), ids


def _labels(people: Sequence[Person], ids: Ints) -> Ints:
    labels = ids.copy()
    for person, own in zip(people, labels.T, strict=True):
        own[own >= 0] = person.annotations.objects.label[own[own >= 0]]
    return labels


def _links(
    pairs: Mapping[tuple[int, int], Comparison], images: Ints
) -> list[tuple[Member, Member]]:
    """Equal classes first, then by IoU. Ties go by place and class, not by who is who."""
    links, keys = list[tuple[Member, Member]](), [np.empty((0, 12))]
    for (first, second), comparison in pairs.items():
        (ours, theirs), outcomes = comparison.pairing.sides, comparison.outcomes[TRUTH]
        rows = ours.rows(images)
        rows = rows[np.isin(outcomes.kind[rows], (Kind.MATCH, Kind.WRONG_CLASS))]
        others, rank = (
            outcomes.links.other[rows],
            np.argsort(np.argsort(comparison.pairing.classes)),
        )
        ends = [
            np.column_stack([side.objects.xywh[own], rank[side.objects.label[own]]])
            for side, own in ((ours, rows), (theirs, others))
        ]
        merit = outcomes.kind[rows], -outcomes.links.iou[rows]
        keys.append(np.column_stack([*merit, np.minimum(*ends), np.maximum(*ends)]))
        ids = zip(rows.tolist(), others.tolist(), strict=True)
        links += [((first, row), (second, other)) for row, other in ids]
    return [links[index] for index in np.lexsort(np.concatenate(keys).T[::-1]).tolist()]


def _excuse(ids: Ints, pairs: Mapping[tuple[int, int], Comparison]) -> None:
    """Where a crowd excuses someone from having an object, they have no opinion on it."""
    for people, comparison in pairs.items():
        for outcomes, (owner, other) in zip(
            comparison.outcomes, (people, people[::-1]), strict=True
        ):
            alone = ((ids[:, owner] >= 0) & (ids[:, other] == NOTHING)).nonzero()[0]
            ids[alone[outcomes.kind[ids[alone, owner]] == Kind.IGNORED.value], other] = NOT_ASKED
