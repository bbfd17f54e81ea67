"""Predictions in the order that AP reads them, with the lanes that each one is matched in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import (
    Bits,
    Bools,
    Bytes,
    Floats,
    Ints,
    descending_order,
    place_in_run,
    stable_order,
)
from labelproof.metrics.detection.federated import can_be_false
from labelproof.metrics.detection.matching import HIGHEST_THRESHOLD, match_by_score
from labelproof.metrics.overlaps import Selection
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.protocols import SIZE_EDGES

RANGES = 4  # all sizes, small, medium, large
RANGE_BITS = 16  # each range owns this many lanes, one per threshold

_EVERY_RANGE = sum(1 << RANGE_BITS * index for index in range(RANGES))
_LANES_OF_RANGES = np.array(
    [sum(0xFFFF << RANGE_BITS * i for i in range(RANGES) if bits >> i & 1) for bits in range(16)],
    np.uint64,
)


def size_ranges(areas: Floats) -> Bytes:
    """A bit for each range that holds the area. Ranges include both ends."""
    low, high = SIZE_EDGES
    small, medium, large = areas <= low, (areas >= low) & (areas <= high), areas >= high
    bits = 1 | small.view(np.uint8) * 2 | medium.view(np.uint8) * 4 | large.view(np.uint8) * 8
    return bits.astype(np.uint8, copy=False)


def counted_ranges(pairing: Pairing, truth_rows: Ints) -> Bytes:
    """A bit for each range in which the ground truth object must be found."""
    ignored = pairing.truth.objects.has(pairing.protocol.ignored, truth_rows)
    return size_ranges(pairing.areas(TRUTH, truth_rows)) * ~ignored


@dataclass(eq=False)
class Ranking:
    """Predictions within the limit, by class and then by score. Ties go by image, then by id."""

    rows: Ints
    image: Ints
    label: Ints
    depth: Ints
    """How many predictions of the same image and class come before."""
    ranges: Bytes
    """A bit for each size range in which it is false unless matched."""
    hits: Bits
    """Lanes in which it is a true positive."""
    excused: Bits
    """Lanes in which it matches ignored ground truth."""

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return self.rows, self.image, self.label, self.depth, self.ranges, self.hits, self.excused

    def __getitem__(self, places: Ints | Bools | slice) -> "Ranking":
        return Ranking(*(column[places] for column in self.columns))

    @staticmethod
    def joined(parts: Sequence["Ranking"]) -> "Ranking":
        return Ranking(*map(np.concatenate, zip(*(part.columns for part in parts), strict=True)))

    @cached_property
    def in_range_before(self) -> NDArray[np.int32]:
        """Per range, how many predictions of that size come before each place."""
        counts = np.zeros((RANGES, len(self.rows) + 1), np.int32)
        for index in range(RANGES):
            np.cumsum(self.ranges >> index & 1, dtype=np.int32, out=counts[index, 1:])
        return counts

    def replacing(self, image: int, fresh: "Ranking", scores: Floats) -> "Ranking":
        """This ranking of one class, with `fresh` in place of its predictions on one image."""
        places = (self.image == image).nonzero()[0]
        if np.array_equal(self.rows[places], fresh.rows) and np.array_equal(
            self.ranges[places], fresh.ranges
        ):
            self.hits[places], self.excused[places] = fresh.hits, fresh.excused
            return self
        kept = (self.image != image).nonzero()[0]
        # Complex numbers sort by their real part and then by their imaginary part.
        keys = (self.image * 1j - scores[self.rows])[kept]
        at = keys.searchsorted(fresh.image * 1j - scores[fresh.rows])
        order = np.insert(kept, at, len(self.rows) + np.arange(len(at)))
        return Ranking.joined([self, fresh])[order]


def rank(pairing: Pairing, thresholds: Floats, truth_rows: Ints, rows: Ints) -> Ranking:
    """Rank and match predictions. Both sets of rows come by image and then by id."""
    objects = pairing.predictions.objects
    image, label = objects.image[rows], objects.label[rows]
    ranges = size_ranges(pairing.areas(PREDICTIONS, rows)) * can_be_false(pairing, truth_rows, rows)
    order = descending_order(objects.score[rows])
    order = order[stable_order(label[order])]

    group = (image * len(pairing.classes) + label)[order]
    by_group = stable_order(group)
    depth = np.empty(len(rows), np.int64)
    depth[by_group] = place_in_run(group[by_group])
    limit = pairing.protocol.limit
    if limit is not None and depth.max(initial=0) >= limit:
        order, group, depth = (column[depth < limit] for column in (order, group, depth))

    hits, excused = np.zeros((2, len(order)), np.uint64)
    ranking = Ranking(rows[order], image[order], label[order], depth, ranges[order], hits, excused)
    _match(pairing, thresholds, truth_rows, ranking, group)
    return ranking


def _match(
    pairing: Pairing, thresholds: Floats, truth_rows: Ints, ranking: Ranking, group: Ints
) -> None:
    truth, objects = pairing.truth.objects, pairing.predictions.objects
    truth_group = truth.image[truth_rows] * len(pairing.classes) + truth.label[truth_rows]
    pairs = pairing.geometry.overlaps(
        Selection(truth, truth_rows, truth_group), Selection(objects, ranking.rows, group)
    )
    thresholds = np.minimum(thresholds, HIGHEST_THRESHOLD)
    pairs = pairs.where((pairs.iou >= thresholds[0]).nonzero()[0])
    passed = thresholds.searchsorted(pairs.iou, "right")
    matches = match_by_score(
        pairs,
        score=objects.score[ranking.rows[pairs.prediction]],
        reached=((1 << passed) - 1).astype(np.uint64) * np.uint64(_EVERY_RANGE),
        ignored=~_LANES_OF_RANGES[counted_ranges(pairing, truth_rows)[pairs.truth]],
        reusable=truth.has(pairing.protocol.reusable, truth_rows)[pairs.truth],
        second_choice=pairing.protocol.second_choice,
    )
    # A prediction wins each lane once at most, so adding its lanes unites them.
    places = pairs.prediction[matches.pair]
    np.add.at(ranking.hits, places, matches.lanes * ~matches.ignored)
    np.add.at(ranking.excused, places, matches.lanes * matches.ignored)
