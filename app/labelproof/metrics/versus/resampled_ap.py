"""AP of many resamples at once. An image drawn twice counts twice, so nothing is matched again."""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import (
    Floats,
    Ints,
    Scalar,
    batches,
    joined,
    ratio,
    run_starts,
    stable_order,
)
from labelproof.metrics.detection.detector import DetectionComparison
from labelproof.metrics.detection.ranking import Ranking, counted_ranges

Weights = NDArray[np.float32]
"""How often each image (row) is drawn in each resample (column)."""

_BLOCK = 256  # streaks worked on together, so that their scratch arrays stay in cache


class _Stretches(NamedTuple):
    """Rows of some weights, end to end, and how many of them each stretch has."""

    rows: Ints
    lengths: Ints


class RankedClass:
    """All that the AP of one class depends on.

    Only matches differ between thresholds. So the false positives from one match to the next are
    one entry, which is weighed once for all thresholds.
    """

    def __init__(
        self, ranking: Ranking, labelled: Ints, threshold_count: int, levels: Floats | None
    ) -> None:
        """`labelled` has the image of each object to be found."""
        self._labelled, self.threshold_count, self._levels = labelled, threshold_count, levels
        self.size = len(labelled)
        lanes, can_be_false = (1 << threshold_count) - 1, ranking.ranges & 1 > 0
        matched = (ranking.hits | ranking.excused) & lanes > 0
        places = (matched | can_be_false).nonzero()[0]
        starts = (matched[places] | run_starts(matched[places])).nonzero()[0]
        self._entries = _Stretches(ranking.image[places], np.diff(starts, append=len(places)))
        entries = places[starts]
        self._hits = ranking.hits[entries]
        self._counted = self._hits | ~ranking.excused[entries] * can_be_false[entries]

    def precision(self, weights: Weights) -> Floats:
        """By threshold and resample; NaN where a resample has nothing to find."""
        areas = np.zeros((self.threshold_count, weights.shape[1]))
        if not len(self._labelled):
            return areas + np.nan
        labelled = _Stretches(self._labelled, np.array([len(self._labelled)]))
        (positives,), entries = _sums([labelled, self._entries], weights)
        steps = _RecallSteps(positives.astype(np.int64), self._levels)
        any_hit = int(np.bitwise_or.reduce(self._hits))
        lanes = [lane for lane in range(self.threshold_count) if any_hit >> lane & 1]
        streaks = list(map(self._streaks, lanes))
        sizes = np.array([len(own.lengths) for own in streaks], np.int64)
        for batch in batches(sizes, _BLOCK) if lanes else []:  # a rare class takes one call
            for at, sums in zip(batch, _sums([streaks[at] for at in batch], entries), strict=True):
                so_far = _accumulated(np.add, sums.reshape(-1, 2, weights.shape[1]))
                areas[lanes[at]] = _area(so_far, steps)
        return ratio(areas, steps.whole)

    def _streaks(self, lane: int) -> _Stretches:
        """False entries and hits in turn, up to the last hit. Precision peaks after each pair."""
        is_hit = self._hits & 1 << lane > 0
        counted = (self._counted[: is_hit.nonzero()[0][-1] + 1] & 1 << lane).nonzero()[0]
        starts = run_starts(hit := is_hit[counted]).nonzero()[0]
        edges = np.concatenate([starts[: int(hit[0])], starts, [len(hit)]])  # none false at first
        return _Stretches(counted, edges[1:] - edges[:-1])


class _RecallSteps:
    """What precision is averaged over: recall levels or, without them, the objects to be found."""

    def __init__(self, positives: Ints, levels: Floats | None) -> None:
        self.whole = positives if levels is None else np.sign(positives) * len(levels)
        self._levels_reached = None
        if levels is not None:
            totals, row = np.unique(np.maximum(positives, 1), return_inverse=True)
            needed = (levels * totals[:, None]).astype(np.int64)
            needed += needed / totals[:, None] < levels
            spans = np.diff(needed, prepend=0, append=totals[-1] + 1)
            counts = np.tile(np.arange(len(levels) + 1, dtype=np.uint8), len(totals))
            self._levels_reached = counts.repeat(spans.ravel())  # by total and number of hits
            self._row_starts = row * (totals[-1] + 1)

    def reached(self, found: Weights) -> NDArray[Any]:
        """How many steps so many hits reach, in each resample."""
        hits = found.astype(np.int64)
        if self._levels_reached is None:
            return hits
        hits += self._row_starts
        return self._levels_reached.take(hits)


def _area(streaks: Weights, steps: _RecallSteps) -> Floats:
    """The sum, over the recall steps, of the best precision at each or later.

    `streaks` has the false and the true positives so far, at the end of each streak of hits.
    """
    area, best = np.zeros((2, streaks.shape[2]))
    for start in reversed(range(0, len(streaks), _BLOCK)):
        false, found = streaks[start : start + _BLOCK].transpose(1, 0, 2)
        precision = np.divide(found, np.maximum(found + false, 1), dtype=np.float64)
        np.maximum(precision[-1], best, out=precision[-1])
        best = _accumulated(np.maximum, precision[::-1])[-1]
        gained = steps.reached(found)
        gained[1:] -= gained[:-1]
        if start:
            gained[0] -= steps.reached(streaks[start - 1, 1])
        area += np.einsum("sr,sr->r", precision, gained)
    return np.asarray(area)


def ranked_classes(comparison: DetectionComparison) -> list[RankedClass]:
    pairing, protocol = comparison.precision.pairing, comparison.pairing.protocol
    truth_rows = pairing.truth.rows()
    wanted = truth_rows[counted_ranges(pairing, truth_rows) > 0]
    image, label = pairing.truth.objects.image[wanted], pairing.truth.objects.label[wanted]
    thresholds = 1 if protocol.thresholds is None else len(protocol.thresholds)
    ends = np.bincount(label, minlength=len(pairing.classes)).cumsum()
    labelled = np.split(image[stable_order(label)], ends)
    return [
        RankedClass(ranking, images, thresholds, protocol.recall_levels)
        for ranking, images in zip(comparison.precision.rankings(), labelled, strict=False)
    ]


def _sums(parts: list[_Stretches], weights: Weights) -> list[Weights]:
    """For each part, the weight of each stretch in each resample."""
    from scipy.sparse import csr_array

    rows, lengths = joined(parts)
    matrix = np.ones(len(rows), np.float32), rows, np.append(0, lengths.cumsum())
    sums = csr_array(matrix, (len(lengths), len(weights))) @ weights
    ends = accumulate((len(part.lengths) for part in parts), initial=0)
    return [sums[start:stop] for start, stop in pairwise(ends)]


def _accumulated(operation: np.ufunc, rows: NDArray[Scalar]) -> NDArray[Scalar]:
    """`operation.accumulate` in place. Row by row is several times faster for long rows."""
    for before, row in pairwise(rows):
        operation(before, row, out=row)
    return rows
