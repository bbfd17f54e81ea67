"""The pixels that pairs of masks share."""

import numpy as np

from labelproof.data.arrays import Floats, Ints, batches, run_starts
from labelproof.data.mask_columns import MaskColumns
from labelproof.data.spans import BATCH


def shared_pixels(masks: MaskColumns, a: Ints, masks2: MaskColumns, b: Ints, group: Ints) -> Floats:
    """For each pair `a`, `b` of masks with frames of one size, whose bounds overlap.

    Pairs come by group. A batch holds whole groups, so that each mask is worked out only once.
    """
    shared = np.empty(len(a))
    if not len(a):
        return shared
    left = np.maximum(masks.corners[:, 0][a], masks2.corners[:, 0][b])
    right = np.minimum(masks.corners[:, 2][a], masks2.corners[:, 2][b])
    starts = run_starts(group).nonzero()[0]
    stops = np.append(starts[1:], len(a))
    for groups in batches(np.add.reduceat(right - left, starts), BATCH):
        batch = slice(starts[groups[0]], stops[groups[-1]])
        (places, own), (places2, theirs) = (
            np.unique(side[batch], return_inverse=True) for side in (a, b)
        )
        shared[batch] = masks.spans(places).shared(
            own, masks2.spans(places2), theirs, left[batch], right[batch]
        )
    return shared
