"""The area under precision-recall curves, for many curves at once."""

import numpy as np

from labelproof.data.arrays import Floats, Ints, counts_before, place_in_run, ratio
from labelproof.metrics.detection.ranking import RANGE_BITS, Ranking


def average_precision(
    ranking: Ranking,
    starts: Ints,
    matched: Ints,
    size_range: int,
    positives: Ints,
    threshold_count: int,
    levels: Floats | None,
) -> Floats:
    """AP per group and threshold in one size range; NaN for a group with nothing to find.

    Groups are stretches of the ranking that begin at `starts`. Precision only peaks at matches,
    so only the `matched` places are visited; the rest enter through a running count.
    """
    hits = (ranking.hits[matched] >> RANGE_BITS * size_range).astype(np.uint16)
    excused = (ranking.excused[matched] >> RANGE_BITS * size_range).astype(np.uint16)
    inside = (ranking.ranges[matched] >> size_range & 1).astype(np.bool_)
    relevant = (hits | excused * inside).astype(np.bool_).nonzero()[0]
    places, inside = matched[relevant], inside[relevant]
    hits, excused = hits[relevant], excused[relevant]

    # Matrices of threshold by place. Laid flat, each curve is one stretch.
    lane = 1 << np.arange(threshold_count, dtype=np.uint16)[:, None]
    hit_at = (hits & lane).astype(np.bool_).ravel().nonzero()[0]
    # The running count goes by size alone. A hit always counts, and an excused match never does.
    gained = (hits * ~inside & lane).astype(np.bool_).view(np.int8)
    lost = (excused * inside & lane).astype(np.bool_).view(np.int8)
    correction = np.zeros(gained.size + 1, np.int32)
    np.cumsum(gained - lost, dtype=np.int32, out=correction[1:])
    through, before = counts_before(ranking.ranges & 1 << size_range, places + 1, starts)
    counted = correction[1:].reshape(gained.shape) + through.astype(np.int32)

    curve_starts = np.arange(threshold_count)[:, None] * len(places) + places.searchsorted(starts)
    counted_earlier = (correction[curve_starts] + before).ravel()
    first_hit = hit_at.searchsorted(curve_starts.ravel())
    found = np.append(first_hit[1:], len(hit_at)) - first_hit
    precision = np.arange(1.0, len(hit_at) + 1) - first_hit.astype(np.float64).repeat(found)
    precision /= counted.take(hit_at) - counted_earlier.repeat(found)
    return areas_under(precision, found.reshape(threshold_count, -1), positives, levels).T


def areas_under(precision: Floats, hits: Ints, positives: Ints, levels: Floats | None) -> Floats:
    """AP of curves that lie end to end in `precision`, which has an entry per hit.

    `hits` counts those of each curve, by threshold and group. The result has the same shape.
    """
    threshold_count, found = len(hits), hits.ravel()
    first_hit = np.cumsum(found) - found
    group, step, weight = _recall_steps(positives, levels)
    curve = np.arange(threshold_count)[:, None] * len(positives) + group
    reached = step < found[curve]
    curve, step, weight = (
        curve[reached],
        *(np.broadcast_to(a, reached.shape)[reached] for a in (step, weight)),
    )
    peaks = np.maximum.reduceat(precision, first_hit[curve] + step)
    area = np.bincount(curve, envelope(peaks, curve) * weight, len(found)).reshape(hits.shape)
    return ratio(area, positives if levels is None else np.sign(positives) * len(levels))


def envelope(precision: Floats, curve: Ints) -> Floats:
    """The running maximum from the right, restarting at each of the ascending curves."""
    # Complex numbers compare by their real part first.
    return np.asarray(np.maximum.accumulate((precision * 1j - curve)[::-1]).imag[::-1])


def _recall_steps(positives: Ints, levels: Floats | None) -> tuple[Ints, Ints, Ints]:
    """The hits that reach new recall levels: their group, their number in it, and how many."""
    group = np.arange(len(positives)).repeat(positives)
    step = place_in_run(group)
    if levels is None:
        return group, step, np.ones_like(step)
    weight = levels.searchsorted((step + 1) / positives[group], "right")
    weight[1:] -= weight[:-1] * (step[1:] > 0)
    new = weight.nonzero()[0]
    return group[new], step[new], weight[new]
