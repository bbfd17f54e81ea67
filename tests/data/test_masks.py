from itertools import product

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from labelproof.data import masks, rle
from labelproof.data.masks import Polygons, Runs


def bitmaps(count=200):
    rng = np.random.default_rng(0)
    for _ in range(count):
        coarse = rng.random(rng.integers(1, 7, 2)) < rng.choice([0, 0.2, 0.6, 1])
        yield np.kron(coarse, np.ones(rng.integers(1, 30, 2), bool))


def encoded(bitmap):
    return coco_mask.encode(np.asfortranarray(bitmap, np.uint8))["counts"]


def test_areas_of_many_strings_equal_their_bitmaps():
    maps = list(bitmaps(1200))
    checked = Runs.checked([encoded(m) for m in maps], [m.shape[::-1] for m in maps])
    assert [runs.area for runs in checked] == [m.sum() for m in maps]


@pytest.mark.parametrize("broken", [b"", b"5", b"64`", b"6 4", b"O;", b"ooooooooo0", b"6\xff4"])
def test_a_broken_string_is_marked_and_leaves_its_neighbours_alone(broken):
    checked = Runs.checked([b"64", broken, b"1234"], [(2, 5), (2, 5), (3, 4)])
    assert [runs and runs.area for runs in checked] == [4, None, 8]


def test_a_few_very_long_runs_are_encoded_within_pycocotools_buffer(monkeypatch):
    encode = coco_mask.frPyObjects

    def watched(mask, *size):
        encoded = encode(mask, *size)
        assert len(encoded["counts"]) < 6 * len(mask["counts"])
        return encoded

    monkeypatch.setattr(coco_mask, "frPyObjects", watched)
    rng = np.random.default_rng(0)
    for side, count in product((10_000, 46_000), [*range(9)] * 30):
        lengths = np.diff(np.sort(rng.integers(side**2, size=count)), prepend=0, append=side**2)
        runs = Runs.from_lengths(lengths, (side, side))
        assert rle.decode([runs.counts])[0].tolist() == lengths.tolist()
        assert runs.area == lengths[1::2].sum()


def test_huge_frames_are_merged_and_filled_as_pycocotools_does(monkeypatch):
    rng = np.random.default_rng(0)

    def results(parts, other):
        a, b = (Polygons(own).runs((40, 30)) for own in (parts, other))
        return [a, b, a | b, a & b, a - b, b.inverse() & a.inverse()]

    def polygons():
        grid = rng.choice([0.1, 30])  # the coarse one gives full columns, and empty masks
        parts = (rng.uniform(-20, 60, 2 * rng.integers(3, 7)) for _ in range(rng.integers(1, 4)))
        return [(np.round(part / grid) * grid).tolist() for part in parts]

    cases = [(polygons(), polygons()) for _ in range(300)]
    usual = [results(*case) for case in cases]
    monkeypatch.setattr(masks, "_HUGE_FRAME", 0)
    monkeypatch.delattr(coco_mask, "merge")
    assert [results(*case) for case in cases] == usual


def test_patches_round_trip_and_move_like_bitmaps():
    rng = np.random.default_rng(1)
    for bitmap in bitmaps():
        height, width = bitmap.shape
        runs = Runs.from_patch(bitmap, 0, 0, (width, height))
        assert (runs.counts, runs.area) == (encoded(bitmap), bitmap.sum())
        dx, dy = rng.integers(-20, 20, 2).tolist()
        shifted = np.pad(bitmap, 20)[20 - dy :, 20 - dx :][:height, :width]
        assert runs.moved(dx, dy).counts == encoded(shifted)


def test_outlines_follow_pixel_edges_and_include_holes():
    ring = np.ones((5, 5), bool)
    ring[2, 2] = False
    outlines = Runs.from_patch(ring, 10, 20, (40, 40)).outlines()
    extents = sorted([*points.min(axis=0), *points.max(axis=0)] for points in outlines)
    assert extents == [[10, 20, 15, 25], [12, 22, 13, 23]]
    assert Runs.from_lengths([1600], (40, 40)).outlines() == []


def test_polygons_are_filled_as_coco_fills_them():
    square = Polygons([[0, 0, 9, 0, 9, 9, 0, 9]])
    assert square.runs((20, 20)).area == square.area == 81
    assert square.moved(1.5, 2).bounds().tolist() == [1.5, 2, 9, 9]
