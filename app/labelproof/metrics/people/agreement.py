"""Two people's objects, matched by assignment. Swapping the people only swaps missing and extra."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, cmp_to_key
from typing import Any

import numpy as np

from labelproof.data.arrays import (
    Bools,
    Ints,
    batches,
    grown,
    mean_of_known,
    run_starts,
    stable_order,
)
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS
from labelproof.data.masks import Polygons
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import against, threshold, tr, tr_later
from labelproof.metrics.comparison import Comparison, Figures, Table
from labelproof.metrics.detection.matching import HIGHEST_THRESHOLD
from labelproof.metrics.detection.neighbours import find_twins
from labelproof.metrics.outcomes import (
    BACKGROUND_IOU,
    NOBODY,
    TIGHT_IOU,
    Errors,
    Kind,
    Links,
    SideOutcomes,
)
from labelproof.metrics.pairing import BATCH, PREDICTIONS, TRUTH, Pairing, StaleImages
from labelproof.metrics.people.attributes import Attributes
from labelproof.metrics.similarity import Overlaps, Selection

SortKey = Callable[[int, int], Any]
"""From a side and a row, a value that depends only on what the object is like."""


def assign(pairs: Overlaps, key: SortKey) -> Overlaps:
    """The pairs to keep. Only groups in which objects compete need the solver."""
    kept = pairs.uncontested()
    contested = (~kept).nonzero()[0]
    if len(contested):
        for group in _connected(pairs.where(contested)):
            rows = contested[group]
            kept[rows[_solve(pairs.where(rows), key)]] = True
    return pairs.where(kept)


def _connected(pairs: Overlaps) -> list[Ints]:
    """The positions of the pairs, in groups that share no object."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = (np.unique(rows, return_inverse=True)[1] for rows in pairs[:2])
    second += first.max() + 1
    links = coo_array((pairs.iou, (first, second)), shape=(second.max() + 1,) * 2)
    group = connected_components(links, directed=False)[1][first].astype(np.int64)
    order = stable_order(group)
    return np.split(order, run_starts(group[order]).nonzero()[0][1:])


def _solve(pairs: Overlaps, key: SortKey) -> Ints:
    """The solver breaks ties by position, so it sees objects and sides in the order of `key`."""
    from scipy.optimize import linear_sum_assignment

    axes = []
    for side, rows in enumerate((pairs.truth.tolist(), pairs.prediction.tolist())):
        ordered = sorted((key(side, row), row) for row in set(rows))
        place = {row: at for at, (_, row) in enumerate(ordered)}
        axes.append(([own for own, _ in ordered], [place[row] for row in rows]))
    (down, i), (across, j) = sorted(axes, key=lambda axis: axis[0])
    position = np.full((len(down), len(across)), -1)
    position[i, j] = np.arange(len(i))
    weights = np.append(pairs.iou, 0)[position]
    chosen: Ints = position[linear_sum_assignment(weights, maximize=True)]
    return chosen[chosen >= 0]


_TOUCHING = 1e-9
_ALONE = Kind.MISSING, Kind.EXTRA  # by side

_SET_ASIDE = tr_later(
    "Not counted: it is set aside as a crowd or the like, and {they} has no match."
)
_NOTHING_THERE = tr_later("Only {we} has this {label}; {they} has nothing here.")
_TOO_FAR = tr_later(
    "Only {we} has this {label}. The closest of {they}, {other}, has {measure} {short}; "
    "a match needs {needed}."
)
_TAKEN = tr_later(
    "Only {we} has this {label}. The closest of {they}, {other}, has {measure} {short}; "
    "it fits another object."
)
_TWICE = tr_later("Drawn twice: {we} also has {twin}, which matches {other} of {they}.")
_LOOSE = tr_later("Matches {other} of {they} with {measure} {fit}, a loose fit (under {tight}).")
_SENTENCES = {
    Kind.MATCH: tr_later("Matches {other} of {they} with {measure} {fit}."),
    Kind.IGNORED: tr_later("Not counted: it lies on {other}, which {they} marks as a crowd."),
    Kind.WRONG_CLASS: tr_later(
        "Labelled {label} by {we}, but {other} by {they} ({measure} {iou:.2f})."
    ),
}


class PeopleComparison(Comparison):
    """The first side stands where the ground truth does."""

    headline = "precision", "recall", "f1", "mean_iou"
    thresholds = ("iou",)
    false_positive_kinds = Kind.EXTRA, Kind.WRONG_CLASS
    miss_kinds = Kind.MISSING, Kind.WRONG_CLASS

    def __init__(self, pairing: Pairing, iou: float, confidence: float) -> None:
        protocol = replace(pairing.protocol, ignores_copies=False)  # a copy is an extra label
        super().__init__(replace(pairing, protocol=protocol), iou, confidence)
        repeats = () if pairing.truth.is_map else ("duplicates",)
        self.lists = *self.lists, "loose_fits", "attribute_differences", *repeats
        self._outcomes = SideOutcomes(), SideOutcomes()
        self._differs: Bools = np.empty(0, bool)
        self._differs_in: list[str] = []
        self._twins = Links.empty()
        self._differs_stale = StaleImages(len(pairing.images))
        self._twins_stale = StaleImages(len(pairing.images))

    def touch(self, objects: Objects) -> None:
        super().touch(objects)
        if (objects.have(ATTRIBUTES) | objects.has(Flag.CROWD | Flag.DIFFICULT)).any():
            vars(self).pop("attributes", None)

    def prepare(self, progress: Progress = quietly) -> None:
        if not self._stale:
            return
        images = self._stale.ascending()
        for side, outcomes in zip(self.pairing.sides, self._outcomes, strict=True):
            outcomes.grow(len(side.objects))
        work = batches(self.pairing.truth.counts[images] + 1, BATCH // 4)
        for done, batch in enumerate(work):
            progress(tr("Comparing objects"), done / len(work))
            self._match(images[batch], min(self.iou, HIGHEST_THRESHOLD))
        self._differs_stale.touch(images)
        self._twins_stale.touch(images)
        self._stale.clear()

    @property
    def outcomes(self) -> tuple[SideOutcomes, SideOutcomes]:
        self.prepare()
        return self._outcomes

    @cached_property
    def attributes(self) -> Attributes:
        return Attributes(self.pairing)

    def figures(self) -> Figures:
        total = self.by_class().total()
        return {name: mean_of_known(getattr(total, name)) for name in self.headline}

    def class_table(self, image: int | None = None) -> Table:
        return self.by_class(image).columns()

    def loose_fits(self, image: int | None = None) -> Errors:
        """Matches that overlap too little to be tight, as objects of the second side."""
        rows = self._kinds(PREDICTIONS, image, Kind.MATCH, Kind.MATCH)[0]
        rows = rows[self.outcomes[PREDICTIONS].links.iou[rows] < TIGHT_IOU]
        return self._list(PREDICTIONS, rows, np.full(len(rows), Kind.LOOSE_FIT, np.uint8))

    def attribute_differences(self, image: int | None = None) -> Errors:
        """Matches that differ in an attribute both sets record, as objects of the first side.

        A match can be a loose fit too, and this way the two errors have different keys.
        """
        rows = self._kinds(TRUTH, image, Kind.MATCH, Kind.MATCH)[0]
        rows = rows[self._differing()[rows]]
        return self._list(TRUTH, rows, np.full(len(rows), Kind.ATTRIBUTES, np.uint8))

    def differing_attributes(self, first: int, second: int) -> list[str]:
        return [name for name, _, _ in self.attributes.differences(first, second)]

    def duplicate_labels(self, image: int | None = None) -> Errors:
        self.prepare()
        truth, images = self.pairing.truth, self._twins_stale.ascending()
        self._twins.grow(len(truth.objects))
        if len(images):
            self._twins.clear(truth.all_rows(images))
            self._twins.set_closest(*find_twins(self.pairing, truth.rows(images)))
        self._twins_stale.clear()
        return self._list_twins(self._twins, image)

    def all_errors(self) -> Errors:
        return super().all_errors() + self.loose_fits() + self.attribute_differences()

    def reason(self, side: int, row: int) -> str:
        pairing, outcomes = self.pairing, self.outcomes[side]
        own, theirs = pairing.sides[side].objects, pairing.sides[1 - side].objects
        kind, other = Kind(outcomes.kind[row]), outcomes.links.other.item(row)
        if own.flags[row] & Flag.DELETED:
            return tr("Deleted.")
        if kind == Kind.ABSENT:
            return tr("Stuff is not compared in this task.")
        if excuse := self._not_given(side, row):
            return excuse
        iou = outcomes.links.iou.item(row)
        sentence = _SENTENCES.get(kind, _TOO_FAR if iou < self.iou else _TAKEN)
        if kind == Kind.IGNORED and (other == NOBODY or not theirs.flags[other] & Flag.CROWD):
            sentence = _SET_ASIDE
        elif other == NOBODY:
            sentence = _NOTHING_THERE
        elif kind == Kind.MATCH and iou < TIGHT_IOU:
            sentence = _LOOSE
        twin = self._twin(side, row) if sentence == _TAKEN else None
        if twin is not None:
            sentence = _TWICE
        said = tr(
            sentence,
            we=pairing.person(side),
            they=pairing.person(1 - side),
            label=pairing.classes[own.label[row]],
            other="" if other == NOBODY else pairing.name_of(1 - side, other),
            twin="" if twin is None else pairing.name_of(side, twin),
            measure=pairing.measure,
            iou=iou,
            short=against(iou, self.iou),
            fit=against(iou, TIGHT_IOU),
            needed=threshold(self.iou),
            tight=threshold(TIGHT_IOU),
        )
        said = self._with_points(said, side, row)
        ids = (row, other) if side == TRUTH else (other, row)
        return " ".join([said, *self._differences(*ids)]) if kind == Kind.MATCH else said

    def _twin(self, side: int, row: int) -> int | None:
        """The object of the same set and class that has taken the match that this one would get."""
        other, labels = self.outcomes[side].links.other[row], self.pairing.sides[side].objects.label
        theirs = self.outcomes[1 - side]
        twin = theirs.links.other.item(other)
        return twin if theirs.kind[other] == Kind.MATCH and labels[twin] == labels[row] else None

    def _differences(self, first: int, second: int) -> list[str]:
        people = {"first": self.pairing.person(TRUTH), "second": self.pairing.person(PREDICTIONS)}
        return [
            tr('"{name}" is {a} for {first} and {b} for {second}.', name=name, a=a, b=b, **people)
            for name, a, b in self.attributes.differences(first, second)
        ]

    def _differing(self) -> Bools:
        """Per object of the first side, whether its match has other attributes."""
        truth, outcomes = self.pairing.truth, self.outcomes[TRUTH]
        self._differs = grown(self._differs, len(truth.objects), False)
        names = [*self.attributes.names, *self.attributes.flags]
        is_same = names == self._differs_in
        rows = truth.all_rows(self._differs_stale.ascending() if is_same else None)
        self._differs[rows] = False
        rows = rows[outcomes.kind[rows] == Kind.MATCH.value]
        rows = rows[self.attributes.may_differ(rows, outcomes.links.other[rows])]
        found = map(self.attributes.differences, rows.tolist(), outcomes.links.other[rows].tolist())
        self._differs[rows], self._differs_in = list(map(any, found)), names
        self._differs_stale.clear()
        return self._differs

    def _match(self, images: Ints, needed: float) -> None:
        pairing, geometry, chosen = self.pairing, self.pairing.geometry, []
        for at, (side, own) in enumerate(zip(pairing.sides, self._outcomes, strict=True)):
            own.kind[rows := side.all_rows(images)] = Kind.ABSENT
            own.links.clear(rows)
            own.kind[side.rows(images)] = Kind.IGNORED
            rows = side.rows(images[pairing.compares(images)])
            own.kind[rows[~pairing.ignored(rows, at)]] = _ALONE[at]
            chosen.append(Selection.by_image(side.objects, rows))
        first, second = chosen
        a, b, iou = geometry.overlaps_of_peers(first, second, min(needed, _TOUCHING))
        pairs = Overlaps(first.rows[a], second.rows[b], iou)
        alike = first.objects.label[pairs.truth] == second.objects.label[pairs.prediction]

        # Each explanation overrides the weaker ones before it.
        ends, near = (pairs.truth, pairs.prediction), alike | (pairs.iou >= BACKGROUND_IOU)
        for at, own in enumerate(self._outcomes):
            own.links.set_closest(ends[at][near], ends[1 - at][near], pairs.iou[near])
            ours, theirs = chosen[at], chosen[1 - at]
            crowds = theirs.where(theirs.objects.has(Flag.CROWD, theirs.rows))
            a, b, inside = geometry.overlaps(crowds, ours, needed)
            on = theirs.objects.label[crowds.rows[a]] == ours.objects.label[ours.rows[b]]
            own.mark(Kind.IGNORED, ours.rows[b[on]], crowds.rows[a[on]], inside[on])
        reached = pairs.iou >= needed
        matches = assign(pairs.where(reached & alike), self._sort_key)
        free = ~np.isin(pairs.truth, matches.truth) & ~np.isin(pairs.prediction, matches.prediction)
        confused = assign(pairs.where(reached & free), self._sort_key)
        for kind, (a, b, iou) in (Kind.WRONG_CLASS, confused), (Kind.MATCH, matches):
            self._outcomes[TRUTH].mark(kind, a, b, iou)
            self._outcomes[PREDICTIONS].mark(kind, b, a, iou)

    def _sort_key(self, side: int, row: int) -> tuple[Any, ...]:
        """Its last part is costly, and worked out only for objects that the rest leaves tied."""
        objects = self.pairing.sides[side].objects
        name = self.pairing.classes[objects.label[row]]
        return objects.xywh[row].tolist(), name, cmp_to_key(self._by_details)((side, row))

    def _by_details(self, first: tuple[int, int], second: tuple[int, int]) -> int:
        ours, theirs = self._details(*first), self._details(*second)
        return (ours > theirs) - (ours < theirs)

    def _details(self, side: int, row: int) -> tuple[bytes, str]:
        objects = self.pairing.sides[side].objects
        mask, size = objects.mask[row], self.pairing.images.size(objects.image[row])
        if isinstance(mask, Polygons):
            shape = b"".join(mask.rings)
        else:
            shape = mask.runs(size).counts if mask else b""
        points = [objects.extra.value(column, row) for column in (CORNERS, KEYPOINTS)]
        return shape, repr([*self.attributes.of(side, row).values(), *points])
