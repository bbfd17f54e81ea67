"""What became of each object of two people. Swapping them only swaps missing and extra."""

from functools import cmp_to_key
from typing import Any

import numpy as np

from labelproof.data.arrays import Bools, Ints, batches, grown
from labelproof.data.masks import Polygons
from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.metrics.detection.matching import HIGHEST_THRESHOLD
from labelproof.metrics.detection.neighbours import find_twins
from labelproof.metrics.outcomes import BACKGROUND_IOU, Kind, Links, SideOutcomes
from labelproof.metrics.pairing import BATCH, TRUTH, Pairing, StaleImages
from labelproof.metrics.people.assignment import assign
from labelproof.metrics.people.attributes import Attributes
from labelproof.metrics.similarity import Overlaps, Selection

_ALONE = Kind.MISSING, Kind.EXTRA  # by side


class Outcomes:
    def __init__(self, pairing: Pairing) -> None:
        self.sides = SideOutcomes(), SideOutcomes()
        self.attributes = Attributes(pairing)
        self.stale = StaleImages(range(len(pairing.images)))
        self._pairing = pairing
        self._differs: Bools = np.empty(0, bool)
        self._twins = Links.empty()
        self._differs_stale, self._twins_stale = StaleImages(), StaleImages()

    def refresh(self, iou: float, progress: Progress) -> None:
        if not self.stale:
            return
        images = self.stale.ascending()
        for side, outcomes in zip(self._pairing.sides, self.sides, strict=True):
            outcomes.grow(len(side.objects))
        work = batches(self._pairing.truth.counts[images] + 1, BATCH // 4)
        for done, batch in enumerate(work):
            progress("Comparing objects", done / len(work))
            self._match(images[batch], min(iou, HIGHEST_THRESHOLD))
        self._differs_stale |= self.stale
        self._twins_stale |= self.stale
        self.stale.clear()

    def differing(self) -> Bools:
        """Per object of the first side, whether its match has other attributes."""
        truth, outcomes = self._pairing.truth, self.sides[TRUTH]
        self._differs = grown(self._differs, len(truth.objects), False)
        rows = truth.all_rows(self._differs_stale.ascending())
        self._differs[rows] = False
        rows = rows[outcomes.kind[rows] == Kind.MATCH.value]
        found = map(self.attributes.differences, rows.tolist(), outcomes.links.other[rows].tolist())
        self._differs[rows] = list(map(any, found))
        self._differs_stale.clear()
        return self._differs

    def twins(self) -> Links:
        """Per object of the first side, an earlier one that nearly coincides with it."""
        truth, images = self._pairing.truth, sorted(self._twins_stale)
        self._twins.grow(len(truth.objects))
        if images and not truth.is_map:
            self._twins.clear(truth.all_rows(images))
            own = Selection.by_image(truth.objects, truth.rows(images))
            self._twins.set_closest(*find_twins(self._pairing.geometry, own))
        self._twins_stale.clear()
        return self._twins

    def _match(self, images: Ints, threshold: float) -> None:
        pairing, chosen = self._pairing, []
        for side, own, kind in zip(pairing.sides, self.sides, _ALONE, strict=True):
            own.kind[rows := side.all_rows(images)] = Kind.ABSENT
            own.links.clear(rows)
            own.kind[side.rows(images)] = Kind.IGNORED
            rows = side.rows(images[pairing.compares(images)])
            own.kind[rows[~side.objects.has(pairing.protocol.ignored, rows)]] = kind
            chosen.append(Selection.by_image(side.objects, rows))
        first, second = chosen
        if not len(first.rows) or not len(second.rows):
            return
        a, b, shared, *areas = pairing.geometry.intersections(first, second)
        pairs = Overlaps(first.rows[a], second.rows[b], shared / (areas[0] + areas[1] - shared))
        alike = first.objects.label[pairs.truth] == second.objects.label[pairs.prediction]

        # Each explanation overrides the weaker ones before it.
        ends = pairs.truth, pairs.prediction
        for at, own in enumerate(self.sides):
            near = pairs.iou >= BACKGROUND_IOU
            own.links.set_closest(ends[at][near], ends[1 - at][near], pairs.iou[near])
            inside = shared / areas[at]
            on = (
                alike & chosen[1 - at].objects.has(Flag.CROWD, ends[1 - at]) & (inside >= threshold)
            )
            own.mark(Kind.IGNORED, ends[at][on], ends[1 - at][on], inside[on])
        reached = pairs.iou >= threshold
        matches = assign(pairs.where(reached & alike), self._sort_key)
        free = ~np.isin(pairs.truth, matches.truth) & ~np.isin(pairs.prediction, matches.prediction)
        confused = assign(pairs.where(reached & free), self._sort_key)
        for kind, (a, b, iou) in (Kind.WRONG_CLASS, confused), (Kind.MATCH, matches):
            self.sides[0].mark(kind, a, b, iou)
            self.sides[1].mark(kind, b, a, iou)

    def _sort_key(self, side: int, row: int) -> tuple[Any, ...]:
        """Its last part is costly, and worked out only for objects that the rest leaves tied."""
        objects = self._pairing.sides[side].objects
        name = self._pairing.classes[objects.label[row]]
        return objects.xywh[row].tolist(), name, cmp_to_key(self._by_details)((side, row))

    def _by_details(self, first: tuple[int, int], second: tuple[int, int]) -> int:
        ours, theirs = self._details(*first), self._details(*second)
        return (ours > theirs) - (ours < theirs)

    def _details(self, side: int, row: int) -> tuple[bytes, list[str]]:
        objects = self._pairing.sides[side].objects
        mask, size = objects.mask[row], self._pairing.images.size(objects.image[row])
        if isinstance(mask, Polygons):
            shape = b"".join(mask.rings)
        else:
            shape = mask.runs(size).counts if mask else b""
        return shape, [*self.attributes.of(side, row).values()]
