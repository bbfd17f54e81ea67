"""Decoding only some columns gives the runs of the whole picture, under every filter."""

import zlib

import numpy as np
import pytest

from labelproof.data.run_maps import RunMap
from labelproof.formats.maps import png, png_runs
from labelproof.formats.maps.limits import Unreadable
from tests.checks.test_mismatches_maps import blobs
from tests.maps.sets import Opened, picture


def encoded(pixels, filters):
    padded = np.pad(pixels.astype(int), ((1, 0), (1, 0)))
    left, up, corner = near = np.array([padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]])
    paeth = np.abs(left + up - corner - near).argmin(axis=0).choose(near)
    guess = np.choose(filters[:, None], [0, left, up, (left + up) // 2, paeth], mode="clip")
    rows = np.column_stack([filters, pixels - guess]).astype(np.uint8)
    header = png._IHDR.pack(*png.Header(*pixels.shape[::-1], 8, png.GREY))
    return png._joined([(b"IHDR", header), (b"IDAT", zlib.compress(rows.tobytes()))])


@pytest.mark.parametrize("filters", ["0", "1", "2", "3", "4", "0124", "01234"])
@pytest.mark.parametrize("shape", [(1, 1), (96, 50), (97, 3), (200, 300)])
def test_every_filter(filters, shape):
    rng = np.random.default_rng(int(filters))
    pixels = blobs(rng, shape, 256)
    pixels[80:120, 20:60] = np.arange(40, dtype=np.uint8)[: len(pixels[0, 20:60])]  # a ramp
    runs = png_runs.decode(encoded(pixels, rng.choice(list(map(int, filters)), len(pixels))))
    assert np.array_equal(runs.dense(np.uint8).T, pixels)
    assert np.array_equal(runs.starts, RunMap.of(pixels).starts)


def test_an_unknown_filter_is_damage():
    with pytest.raises(Unreadable):
        png_runs.decode(encoded(np.zeros((2, 2)), np.array([0, 5])))


@pytest.mark.parametrize("palette", [None, list(range(256)) * 3])
def test_large_maps_are_read_this_way(palette, tmp_path):
    pixels = blobs(np.random.default_rng(0), (800, 1300), 200)
    path = picture(tmp_path / "masks/a.png", pixels, palette)
    assert png_runs.suits(path.read_bytes())
    assert np.array_equal(Opened(path).maps[0], pixels)
