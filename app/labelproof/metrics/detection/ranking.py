"""Predictions in the order that AP reads them, with the lanes that each one is matched in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
    joined,
    place_in_run,
    stable_order,
)
from labelproof.metrics.detection.federated import can_be_false
from labelproof.metrics.detection.matching import HIGHEST_THRESHOLD, match_by_score
from labelproof.metrics.pairing import PREDICTIONS, TRUTH, Pairing
from labelproof.metrics.protocols import SIZE_EDGES
from labelproof.metrics.similarity import Overlaps, Selection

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
    return size_ranges(pairing.areas(TRUTH, truth_rows)) * ~pairing.ignored(truth_rows)


@dataclass(eq=False)
class Ranking:
    """Predictions within the limit, by class and then by score. The protocol says how ties go."""

    rows: Ints
    image: Ints
    label: Ints
    doubt: Floats
    """The negated score, which ascends."""
    depth: NDArray[np.int32]
    """How many predictions of the same image and class come before."""
    ranges: Bytes
    """A bit for each size range in which it is false unless matched."""
    hits: Bits
    """Lanes in which it is a true positive."""
    excused: Bits
    """Lanes in which it matches ignored ground truth."""

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return tuple(vars(self).values())

    def __getitem__(self, places: Ints | Bools | slice) -> "Ranking":
        return Ranking(*(column[places] for column in self.columns))

    @staticmethod
    def joined(parts: Sequence["Ranking"]) -> "Ranking":
        return Ranking(*joined(part.columns for part in parts))

    def replacing(
        self, image: int, fresh: "Ranking", ties_by_image: bool
    ) -> tuple["Ranking", set[int]]:
        """This ranking of one class, with `fresh` in place of its predictions on one image.

        With it come the size ranges whose curves that may change.
        """
        places = (self.image == image).nonzero()[0]
        pairs = zip(self[places]._curves(), fresh._curves(), strict=True)
        changed = {index for index, (before, after) in enumerate(pairs) if before != after}
        if not ties_by_image and not np.array_equal(self.rows[places], fresh.rows):
            changed = set(range(RANGES))
        turns = [own.image if ties_by_image else own.rows for own in (self, fresh)]
        return self._spliced(places, fresh, *turns), changed

    def _curves(self) -> Iterator[list[bytes]]:
        """Per size range, all that its curves take from these predictions."""
        for index in range(RANGES):
            lanes, inside = _LANES_OF_RANGES[1 << index], self.ranges & 1 << index
            hits, excused = self.hits & lanes, self.excused & lanes
            counted = (hits | inside).nonzero()[0]
            yield [column[counted].tobytes() for column in (self.doubt, inside, hits, excused)]

    def _spliced(self, places: Ints, fresh: "Ranking", turn: Ints, fresh_turn: Ints) -> "Ranking":
        """It is changed in place, and returned, if the same places will do. Ties go by turn."""
        if np.array_equal(self.doubt[places], fresh.doubt) and (turn[places] == fresh_turn).all():
            for column, values in zip(self.columns, fresh.columns, strict=True):
                column[places] = values
            return self
        ties = (self.doubt.searchsorted(fresh.doubt, side).tolist() for side in ("left", "right"))
        ahead = [
            a + int(turn[a:b].searchsorted(own))
            for a, b, own in zip(*ties, fresh_turn, strict=True)
        ]
        # The stretches between the changes are copied whole, which is far quicker than row by row.
        changes = [(at, False, n) for n, at in enumerate(ahead)]
        changes += [(at, True, 0) for at in places.tolist()]
        stretches, start = list[tuple[int, slice]](), 0
        for at, leaves, number in sorted(changes):
            stretches.append((0, slice(start, at)))
            stretches += [] if leaves else [(1, slice(number, number + 1))]
            start = at + leaves
        stretches.append((0, slice(start, None)))
        pairs = zip(self.columns, fresh.columns, strict=True)
        return Ranking(
            *(np.concatenate([p[side][part] for side, part in stretches]) for p in pairs)
        )


def rank(
    pairing: Pairing,
    thresholds: Floats,
    truth_rows: Ints,
    rows: Ints,
    known: Overlaps | None,
) -> Ranking:
    """Rank and match predictions. Both sets of rows come by image and then by id.

    `known` spares measuring: it holds every overlapping pair of one class, by id.
    """
    objects = pairing.predictions.objects
    rows = rows if pairing.protocol.ties_by_image else np.sort(rows)
    image, label = objects.image[rows], objects.label[rows]
    score = objects.score[rows]
    order = descending_order(score)
    order = order[stable_order(label[order])]

    group = (image * len(pairing.classes) + label)[order]
    by_group = stable_order(group)
    depth = np.empty(len(rows), np.int32)
    depth[by_group] = place_in_run(group[by_group])
    limit = pairing.protocol.limit
    if limit is not None and depth.max(initial=0) >= limit:
        kept = depth < limit
        order, group, depth = order[kept], group[kept], depth[kept]

    thresholds = np.minimum(thresholds, HIGHEST_THRESHOLD)
    truth = pairing.truth.objects
    truth_group = truth.image[truth_rows] * len(pairing.classes) + truth.label[truth_rows]
    sides = Selection(truth, truth_rows, truth_group), Selection(objects, rows[order], group)
    find = pairing.geometry.overlaps if known is None else known.between
    pairs = find(*sides, thresholds[0])  # before the areas, which filling a mask gives for free
    ranges = size_ranges(pairing.areas(PREDICTIONS, rows)) * can_be_false(pairing, truth_rows, rows)
    hits, excused = np.zeros((2, len(order)), np.uint64)
    ranking = Ranking(
        rows[order], image[order], label[order], -score[order], depth, ranges[order], hits, excused
    )
    _match(pairing, thresholds, truth_rows, ranking, pairs)
    return ranking


def _match(
    pairing: Pairing, thresholds: Floats, truth_rows: Ints, ranking: Ranking, pairs: Overlaps
) -> None:
    truth = pairing.truth.objects
    passed = thresholds.searchsorted(pairs.iou, "right")
    matches = match_by_score(
        pairs,
        score=-ranking.doubt[pairs.prediction],
        reached=((1 << passed) - 1).astype(np.uint64) * np.uint64(_EVERY_RANGE),
        ignored=~_LANES_OF_RANGES[counted_ranges(pairing, truth_rows)[pairs.truth]],
        flags=truth.flags[truth_rows[pairs.truth]],
        protocol=pairing.protocol,
    )
    # A prediction wins each lane once at most, so adding its lanes unites them.
    places = pairs.prediction[matches.pair]
    np.add.at(ranking.hits, places, matches.hits)
    np.add.at(ranking.excused, places, matches.excused)
