"""Semantic maps that were resized or compressed like photos, which blends their ids."""

import numpy as np

from labelproof.checks.mismatches.maps.case import FIRST_LOOK, MapCase
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.data.label_maps import untouched_map
from labelproof.data.run_maps import RunMap
from labelproof.data.words import counted

_THIN = 2  # pixels
_LEAST_THIN_SHARE = 0.3  # of the runs
_FEWEST_THIN_RUNS = 50
_FEWEST_STRAY_IDS = 3
_MOST_DETOUR = 0.5  # of what the same ids give in random places


def find_interpolation(case: MapCase, side: int) -> None:
    if case.sources[side].is_panoptic:  # its reader reports the ids that no segment has
        return
    objects, shown = case.sides[side].objects, case.sample(FIRST_LOOK)
    maps = {image: untouched_map(objects.mask[objects.image == image].tolist()) for image in shown}
    strays = {image: _stray_ids(found.runs) for image, found in maps.items() if found}
    blended = [image for image, count in strays.items() if count >= _FEWEST_STRAY_IDS]
    if blended and 2 * len(blended) >= len(strays):
        worst = max(blended, key=strays.__getitem__)
        message = (
            f"In {len(blended)} of {counted(len(strays), 'map')} checked, thin bands of up to "
            f"{strays[worst]:,} stray ids line the edges, as after bilinear resizing or JPEG. "
            "Make the maps again: resize them nearest-neighbour, and save them as PNG."
        )
        case.found.append(Mismatch(("mask-interpolated",), message, side, None, None, worst))


def _stray_ids(runs: RunMap) -> int:
    """How many ids occur mostly in thin runs, if such runs blend the ids around them.

    A model's specks are thin too, but their ids owe nothing to the order of the classes.
    """
    is_thin = runs.lengths <= _THIN
    thin = is_thin[1:-1].nonzero()[0] + 1
    if len(thin) < max(_FEWEST_THIN_RUNS, _LEAST_THIN_SHARE * len(is_thin)):
        return 0
    low, high = np.sort([runs.values[thin - 1], runs.values[thin + 1]], axis=0)
    ids = runs.values[thin]
    shuffled = np.random.default_rng(0).permutation(ids)
    detour, by_chance = (np.abs(v - v.clip(low, high)).sum() for v in (ids, shuffled))
    if detour >= _MOST_DETOUR * by_chance:
        return 0
    id_of_run = np.unique(runs.values, return_inverse=True)[1]
    return int((2 * np.bincount(id_of_run, is_thin) > np.bincount(id_of_run)).sum())
