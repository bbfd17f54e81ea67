"""Finding the units that several people rate: objects that match, or pixels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Ints
from labelproof.data.images import Images
from labelproof.data.label_maps import composed
from labelproof.data.objects import Annotations
from labelproof.data.run_maps import VOID, RunMap
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.people.ratings import NOT_ASKED, NOTHING, Ratings


class Person(NamedTuple):
    annotations: Annotations
    given: Bools


def object_ratings(
    people: Sequence[Person], pairs: Mapping[tuple[int, int], Comparison], images: Ints
) -> Ratings:
    """Pairwise matches are joined, best first, as long as nobody gets two objects in a unit."""
    rows = [person.annotations.rows(images[person.given[images]]) for person in people]
    owner = np.arange(len(people)).repeat([*map(len, rows)])
    ids = np.full((len(owner), len(people)), NOTHING)
    ids[np.arange(len(owner)), owner] = np.concatenate(rows)
    place = [np.empty(len(person.annotations.objects), np.int64) for person in people]
    for number, own in enumerate(rows):
        place[number][own] = (owner == number).nonzero()[0]
    ids, unit = joined(ids, *_links(pairs, images, place))
    ids = ids[unit == np.arange(len(ids))]

    image = np.zeros(len(ids), np.int64)
    for person, own in zip(people, ids.T, strict=True):
        image[own >= 0] = person.annotations.objects.image[own[own >= 0]]
    for person, own in zip(people, ids.T, strict=True):
        own[~person.given[image]] = NOT_ASKED
    _excuse(ids, pairs)
    return Ratings(image, ids, _labels(people, ids), np.ones(len(ids), np.int64))


def joined(ids: Ints, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Join linked rows of a table by person, link by link, unless someone has an object in both.

    Returns the table, with all objects of a group in its first row, and that row for each row.
    Each round takes the links that are the earliest left for both of their ends.
    """
    ids, group = ids.copy(), np.arange(len(ids))
    while len(free := np.flatnonzero(~((ids[first] >= 0) & (ids[second] >= 0)).any(axis=1))):
        first, second, turn = first[free], second[free], np.arange(len(free))
        earliest = np.full(len(ids), len(turn))
        np.minimum.at(earliest, np.append(first, second), np.tile(turn, 2))
        won = (earliest[first] == turn) & (earliest[second] == turn)
        kept, gone = np.minimum(first, second)[won], np.maximum(first, second)[won]
        ids[kept], group[gone] = np.maximum(ids[kept], ids[gone]), kept
        group = group[group]
        first, second = group[first], group[second]
    return ids, group


def rate_pixels(
    people: Sequence[Person], pairs: Mapping[tuple[int, int], Comparison], images: Ints
) -> Ratings:
    frames = next(iter(pairs.values())).pairing.images
    return Ratings.joined([pixel_ratings(people, frames, image) for image in images.tolist()])


def pixel_ratings(people: Sequence[Person], images: Images, image: int) -> Ratings:
    runs, ids = _overlaid(people, images, image)
    ids, unit = np.unique(ids, axis=0, return_inverse=True)
    weight = np.bincount(unit.ravel(), runs.lengths).astype(np.int64)
    return Ratings(np.full(len(ids), image), ids, _labels(people, ids), weight)


def voted_map(people: Sequence[Person], images: Images, image: int, quorum: int) -> RunMap:
    """Each pixel's class, or VOID where none leads alone with a quorum of votes."""
    runs, ids = _overlaid(people, images, image)
    ratings = Ratings(np.full(len(ids), image), ids, _labels(people, ids), runs.lengths)
    votes = ratings.votes()
    most = votes.max(axis=1)
    decided = (most >= quorum) & ((votes == most[:, None]).sum(axis=1) == most)
    leading = ratings.labels[np.arange(len(ids)), votes.argmax(axis=1)]
    return runs.with_values(np.where(decided, leading, VOID))


def _overlaid(people: Sequence[Person], images: Images, image: int) -> tuple[RunMap, Ints]:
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


def _links(pairs: Mapping[tuple[int, int], Comparison], images: Ints, place: list[Ints]) -> Ints:
    """The two ends of each match, as `place` numbers each person's objects.

    Equal classes come first, then high IoUs. Ties go by place and class, not by who is who.
    """
    links, keys = [], []
    for (first, second), comparison in pairs.items():
        (ours, theirs), outcomes = comparison.pairing.sides, comparison.outcomes[TRUTH]
        rows = ours.rows(images)
        rows = rows[np.isin(outcomes.kind[rows], (Kind.MATCH, Kind.WRONG_CLASS))]
        others = outcomes.links.other[rows]
        rank = np.argsort(np.argsort(comparison.pairing.classes))
        ends = [
            np.column_stack([side.objects.xywh[own], rank[side.objects.label[own]]])
            for side, own in ((ours, rows), (theirs, others))
        ]
        merit = outcomes.kind[rows], -outcomes.links.iou[rows]
        keys.append(np.column_stack([*merit, np.minimum(*ends), np.maximum(*ends)]))
        links.append([place[first][rows], place[second][others]])
    return np.hstack(links)[:, np.lexsort(np.concatenate(keys).T[::-1])]


def _excuse(ids: Ints, pairs: Mapping[tuple[int, int], Comparison]) -> None:
    """Where a crowd excuses someone from having an object, they have no opinion on it."""
    for people, comparison in pairs.items():
        for outcomes, (owner, other) in zip(
            comparison.outcomes, (people, people[::-1]), strict=True
        ):
            alone = ((ids[:, owner] >= 0) & (ids[:, other] == NOTHING)).nonzero()[0]
            ids[alone[outcomes.kind[ids[alone, owner]] == Kind.IGNORED.value], other] = NOT_ASKED
