"""The pixels that pairs of masks share."""

from collections.abc import Callable

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints, batches, run_starts, stable_order
from labelproof.data.mask_columns import MaskColumns
from labelproof.data.spans import BATCH


def shared_pixels(
    masks: MaskColumns,
    a: Ints,
    masks2: MaskColumns,
    b: Ints,
    group: Ints,
    matter: Callable[[Ints], Bools],
) -> Floats:
    """For each pair `a`, `b` whose bounds overlap; 0 for those that do not `matter`.

    `matter` is given positions of pairs, and is asked again as areas become known.
    Masks with frames of different sizes share nothing.
    """
    shared = np.zeros(len(a))

    def count(pairs: Ints) -> None:
        places, own = np.unique(a[pairs], return_inverse=True)
        spans = masks.spans(places)
        kept = matter(pairs)
        if kept.any():
            pairs = pairs[kept]
            places, theirs = np.unique(b[pairs], return_inverse=True)
            spans2 = masks2.spans(places)
            shared[pairs] = spans.shared(own[kept], spans2, theirs, left[pairs], right[pairs])

    pairs = (masks.frames[a] == masks2.frames[b]).nonzero()[0]
    pairs = pairs[matter(pairs)]
    if len(pairs):
        left = np.maximum(masks.corners[:, 0][a], masks2.corners[:, 0][b])
        right = np.minimum(masks.corners[:, 2][a], masks2.corners[:, 2][b])
        # Callers spread their batches over the cores; more threads here would only wait.
        for batch in _whole_groups(pairs, group[pairs], (right - left)[pairs]):
            count(batch)
    return shared


def _whole_groups(pairs: Ints, group: Ints, weights: Ints) -> list[Ints]:
    """Batches that split no group, so that each mask is worked out only once."""
    if weights.sum() <= BATCH:
        return [pairs]
    order = stable_order(group)
    starts = run_starts(group[order]).nonzero()[0]
    parts = batches(np.add.reduceat(weights[order], starts), BATCH)
    return np.split(pairs[order], [starts[part[0]] for part in parts[1:]])
