"""Boundary IoU (Cheng et al. 2021), on run lengths."""

import math

import numpy as np

from labelproof.data.masks import Runs
from labelproof.data.run_maps import RunMap


def boundary_iou(first: Runs, second: Runs) -> float:
    depth = max(1, round(0.02 * math.hypot(*first.size)))
    a, b = (mask - _eroded(mask, depth) for mask in (first, second))
    shared = (a & b).area
    return shared / max(a.area + b.area - shared, 1)


def _eroded(mask: Runs, depth: int) -> Runs:
    """The pixels whose square of that reach lies in the mask. The image's edge is outside."""
    height = mask.size[1]
    runs = RunMap.of_masks([mask], mask.size)
    begins, lengths = runs.starts[runs.values == 0], runs.lengths[runs.values == 0]
    begins, ends = (
        begins[lengths > 2 * depth] + depth,
        (begins + lengths)[lengths > 2 * depth] - depth,
    )
    columns = 1  # a pixel stays while this many columns, from its own rightwards, are all inside
    while columns < 2 * depth + 1:
        step = min(columns, 2 * depth + 1 - columns)
        begins, ends = (np.sort(np.concatenate([a, a - step * height])) for a in (begins, ends))
        overlapping = begins[1:] < ends[:-1]
        begins, ends = begins[1:][overlapping], ends[:-1][overlapping]
        columns += step
    return Runs.from_flips(np.append(begins, ends) + depth * height, mask.size)
