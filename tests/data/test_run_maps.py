from collections import Counter

import numpy as np
import pytest
from scipy import ndimage

from labelproof.data.masks import Runs
from labelproof.data.run_maps import VOID, RunMap, Shared


def random_map(rng, shape):
    coarse = rng.integers(VOID, rng.integers(1, 5), (6, 6))
    return coarse[np.sort(rng.integers(0, 6, shape[0]))][:, np.sort(rng.integers(0, 6, shape[1]))]


def mask_of(bitmap):
    return Runs.from_patch(bitmap, 0, 0, bitmap.shape[::-1])


@pytest.mark.parametrize("seed", range(40))
def test_runs_behave_as_their_pixels_do(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 20, 2).tolist()
    a, b = random_map(rng, shape), random_map(rng, shape)
    runs = RunMap.of(a)
    assert (a == runs.dense(np.int8).T).all()

    first, second, pixels = Shared.between(runs, RunMap.of(b))
    assert dict(zip(zip(first, second, strict=True), pixels, strict=True)) == Counter(
        zip(a.flat, b.flat, strict=True)
    )

    masks = [mask_of(a == value) for value in range(4)]
    assert [runs.mask(runs.values == value) for value in range(4)] == masks
    assert (a == RunMap.of_masks(masks, runs.size).dense(np.int8).T).all()
    for value, area, bounds in zip(*runs.measure(), strict=True):
        assert (area, bounds.tolist()) == (
            (a == value).sum(),
            mask_of(a == value).bounds().tolist(),
        )

    assert runs.regions().values.max() + 1 == sum(
        ndimage.label(a == value)[1] for value in range(4)
    )
    y, x = rng.integers(shape).tolist()
    parts = ndimage.label(a == a[y, x])[0]
    assert runs.region_at(x, y) == mask_of(parts == parts[y, x])


@pytest.mark.parametrize("dtype", [bool, "u1", ">u2", "i4", "f4", "i8"])
@pytest.mark.parametrize("seed", range(5))
def test_runs_are_the_same_for_any_type_and_order(seed, dtype):
    rng = np.random.default_rng(seed)
    pixels = random_map(rng, rng.integers(1, 20, 2).tolist()) > 0
    begins = np.flatnonzero(np.vstack([pixels[0] | True, pixels[1:] != pixels[:-1]]).T)
    for order in "CF":
        starts, values, _ = RunMap.of(pixels.astype(dtype, order))
        assert (starts.tolist(), values.tolist()) == (begins.tolist(), [*pixels.T.flat[begins]])


@pytest.mark.parametrize("seed", range(40))
def test_masks_combine_as_their_pixels_do(seed):
    rng = np.random.default_rng(seed)
    a, b = (random_map(rng, (17, 23)) == 0 for _ in "ab")
    for ours, expected in (mask_of(a) | mask_of(b), a | b), (mask_of(a) - mask_of(b), a & ~b):
        assert ours == mask_of(expected)
    polygons = mask_of(a).as_polygons()
    if a.any() and (ndimage.binary_fill_holes(a) == a).all():
        assert polygons.runs((23, 17)) == mask_of(a)
    elif (ndimage.binary_fill_holes(a, np.ones((3, 3))) != a).any():
        assert polygons is None
