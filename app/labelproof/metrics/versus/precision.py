"""AP of many resamples at once. An image drawn twice counts twice, so nothing is matched again."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Floats, Ints, ratio, run_starts, stable_order
from labelproof.metrics.detection.comparison import DetectionComparison
from labelproof.metrics.detection.ranking import Ranking, counted_ranges, rank

Weights = NDArray[np.float32]
"""How often each image (row) is drawn in each resample (column)."""


class RankedClass(NamedTuple):
    """All that the AP of one class depends on."""

    ranking: Ranking
    labelled: Ints
    """The image of each object to be found."""
    threshold_count: int
    levels: Floats | None

    def precision(self, weights: Weights) -> Floats:
        """By threshold and resample; NaN where a resample has nothing to find."""
        positives = _sums(np.array([0, len(self.labelled)]), self.labelled, weights)[0]
        areas = [self._area(lane, weights, positives) for lane in range(self.threshold_count)]
        whole = positives if self.levels is None else np.sign(positives) * len(self.levels)
        return ratio(np.array(areas), whole)

    def _area(self, lane: int, weights: Weights, positives: Floats) -> Floats:
        """Precision only peaks where a streak of hits ends, so each streak is summed as one."""
        ranking = self.ranking
        hit, excused = ((bits & 1 << lane) > 0 for bits in (ranking.hits, ranking.excused))
        if not hit.any():
            return np.zeros(len(positives))
        counts = hit | ((ranking.ranges & 1 > 0) & ~excused)
        counted = counts[: hit.nonzero()[0][-1] + 1].nonzero()[0]
        hit = hit[counted]
        starts = run_starts(hit).nonzero()[0]
        # False streaks and streaks of hits take turns. The first false one may be empty.
        edges = np.concatenate([starts[: int(hit[0])], starts, [len(hit)]])
        streaks = _sums(edges, ranking.image[counted], weights).reshape(-1, 2, len(positives))
        false, found = _accumulated(np.add, streaks).transpose(1, 0, 2)
        precision = found / np.maximum(found + false, 1)
        envelope = _accumulated(np.maximum, precision[::-1])[::-1]
        reached = found if self.levels is None else _levels_reached(found, positives, self.levels)
        return np.asarray(np.einsum("sr,sr->r", envelope, np.diff(reached, axis=0, prepend=0)))


def ranked_classes(comparison: DetectionComparison) -> list[RankedClass]:
    pairing, protocol = comparison.pairing, comparison.pairing.protocol
    thresholds = np.array([comparison.iou]) if protocol.thresholds is None else protocol.thresholds
    rows = np.sort(np.concatenate([np.empty(0, np.int64), *comparison.precision.ranked()]))
    rows, truth_rows = (
        rows[stable_order(pairing.predictions.objects.image[rows])],
        pairing.truth.rows(),
    )
    ranking = rank(pairing, thresholds, truth_rows, rows)
    edges = ranking.label.searchsorted(np.arange(len(pairing.classes) + 1))
    wanted = truth_rows[counted_ranges(pairing, truth_rows) > 0]
    image, label = pairing.truth.objects.image[wanted], pairing.truth.objects.label[wanted]
    return [
        RankedClass(
            ranking[edges[number] : edges[number + 1]],
            image[label == number],
            len(thresholds),
            protocol.recall_levels,
        )
        for number in range(len(pairing.classes))
    ]


def _sums(edges: Ints, images: Ints, weights: Weights) -> Floats:
    """The weight of each stretch of `images`, per resample."""
    from scipy.sparse import csr_array

    parts = np.ones(len(images), np.float32), images, edges
    return np.asarray(csr_array(parts, (len(edges) - 1, len(weights))) @ weights, np.float64)


def _accumulated(operation: np.ufunc, rows: Floats) -> Floats:
    """`operation.accumulate` in place. Row by row is several times faster for long rows."""
    for before, row in pairwise(rows):
        operation(before, row, out=row)
    return rows


def _levels_reached(found: Floats, positives: Floats, levels: Floats) -> Ints:
    """The levels are evenly spaced but for rounding, so only the nearest needs comparing."""
    recall = found / np.maximum(positives, 1)
    nearest = (recall * (len(levels) - 1) + 0.5).astype(np.int64)
    return np.asarray(nearest + (recall >= levels.take(nearest)))
