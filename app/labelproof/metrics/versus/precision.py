"""AP of many resamples at once. An image drawn twice counts twice, so nothing is matched again."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Floats, Ints, Scalar, ratio, run_starts
from labelproof.metrics.detection.comparison import DetectionComparison
from labelproof.metrics.detection.ranking import Ranking, counted_ranges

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
        areas = np.zeros((self.threshold_count, len(positives)))
        if not len(self.labelled):
            return ratio(areas, positives)
        steps = _RecallSteps(positives.astype(np.int64), self.levels)
        for lane in range(self.threshold_count):
            false, found = self._streaks(lane, weights)
            precision = np.divide(found, np.maximum(found + false, 1), dtype=np.float64)
            envelope = _accumulated(np.maximum, precision[::-1])[::-1]
            areas[lane] = (envelope * steps.gained(found)).sum(axis=0)
        return ratio(areas, steps.whole)

    def _streaks(self, lane: int, weights: Weights) -> Weights:
        """False and true positives so far wherever a streak of hits ends, as precision peaks."""
        ranking = self.ranking
        hit, excused = ((bits & 1 << lane) > 0 for bits in (ranking.hits, ranking.excused))
        if not hit.any():
            return np.empty((2, 0, weights.shape[1]), np.float32)
        counts = hit | ((ranking.ranges & 1 > 0) & ~excused)
        counted = counts[: hit.nonzero()[0][-1] + 1].nonzero()[0]
        hit = hit[counted]
        starts = run_starts(hit).nonzero()[0]
        # False streaks and streaks of hits take turns. The first false one may be empty.
        edges = np.concatenate([starts[: int(hit[0])], starts, [len(hit)]])
        streaks = _sums(edges, ranking.image[counted], weights).reshape(-1, 2, weights.shape[1])
        return _accumulated(np.add, streaks).transpose(1, 0, 2)


class _RecallSteps:
    """What precision is averaged over: recall levels or, without them, the objects to be found."""

    def __init__(self, positives: Ints, levels: Floats | None) -> None:
        self.whole = positives if levels is None else np.sign(positives) * len(levels)
        self._levels_reached = None
        if levels is not None:
            totals, row = np.unique(np.maximum(positives, 1), return_inverse=True)
            recall = np.arange(totals[-1] + 1) / totals[:, None]
            self._levels_reached = levels.searchsorted(recall, "right").astype(np.uint8)
            self._row_starts = row * recall.shape[1]

    def gained(self, found: Weights) -> NDArray[Any]:
        """How many steps each row of a running count of hits adds."""
        reached: NDArray[Any] = found.astype(np.int64)
        if self._levels_reached is not None:
            reached += self._row_starts
            reached = self._levels_reached.take(reached)
        reached[1:] -= reached[:-1]
        return reached


def ranked_classes(comparison: DetectionComparison) -> list[RankedClass]:
    pairing, protocol = comparison.pairing, comparison.pairing.protocol
    truth_rows = pairing.truth.rows()
    wanted = truth_rows[counted_ranges(pairing, truth_rows) > 0]
    image, label = pairing.truth.objects.image[wanted], pairing.truth.objects.label[wanted]
    return [
        RankedClass(
            Ranking.joined([ranking]),  # a copy, since edits change it in place
            image[label == number],
            1 if protocol.thresholds is None else len(protocol.thresholds),
            protocol.recall_levels,
        )
        for number, ranking in enumerate(comparison.precision.rankings())
    ]


def _sums(edges: Ints, images: Ints, weights: Weights) -> Weights:
    """The weight of each stretch of `images`, per resample."""
    from scipy.sparse import csr_array

    parts = np.ones(len(images), np.float32), images, edges
    return np.asarray(csr_array(parts, (len(edges) - 1, len(weights))) @ weights)


def _accumulated(operation: np.ufunc, rows: NDArray[Scalar]) -> NDArray[Scalar]:
    """`operation.accumulate` in place. Row by row is several times faster for long rows."""
    for before, row in pairwise(rows):
        operation(before, row, out=row)
    return rows
