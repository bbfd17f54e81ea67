"""The fast decoder gives the same runs as the general one, or leaves the file to it."""

import zlib

import numpy as np
import pytest

from labelproof.formats.maps import png, png_runs
from tests.checks.test_mismatches_maps import blobs
from tests.maps.sets import LABELS, Opened, id_colours, picture


def encoded(pixels, filters):
    padded = np.pad(pixels.astype(int), ((1, 0), (1, 0)))
    left, up, corner = near = np.array([padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]])
    paeth = np.abs(left + up - corner - near).argmin(axis=0).choose(near)
    guess = np.choose(filters[:, None], [0, left, up, (left + up) // 2, paeth], mode="clip")
    rows = np.column_stack([filters, pixels - guess]).astype(np.uint8)
    header = png._IHDR.pack(*png.Header(*pixels.shape[::-1], 8, png.GREY))
    return png._joined([(b"IHDR", header), (b"IDAT", zlib.compress(rows.tobytes()))])


def assert_read_alike(path):
    fast, general = png_runs.read(path, path.read_bytes()), png.decode(path.read_bytes())
    np.testing.assert_equal(tuple(fast), tuple(general.stored_runs()))


@pytest.mark.parametrize("filters", ["0", "1", "2", "3", "4", "01234"])
@pytest.mark.parametrize("shape", [(1, 1), (97, 3), (200, 300)])
def test_every_filter(filters, shape, tmp_path):
    rng, path = np.random.default_rng(int(filters)), tmp_path / "a.png"
    pixels = blobs(rng, shape, 256)
    path.write_bytes(encoded(pixels, rng.choice(list(map(int, filters)), len(pixels))))
    assert np.array_equal(png_runs.read(path, path.read_bytes()).runs.dense(np.uint8).T, pixels)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (LABELS, {"transparency": 1}),
        (LABELS, {"palette": list(range(256)) * 3, "transparency": 1}),
        (LABELS.astype(np.uint16) * 251, {}),
        (id_colours(np.random.default_rng(0).choice([0, 1, 256, 2**16, 2**24 - 1], (9, 7))), {}),
        (np.random.default_rng(0).choice(np.uint8([0, 255]), (9, 7, 4)), {}),
    ],
    ids=["grey", "palette", "16 bits", "RGB", "RGBA"],
)
def test_every_kind_of_pixel(pixels, options, tmp_path):
    assert_read_alike(picture(tmp_path / "ä.png", pixels, **options))


def test_public_maps(shared_data):
    for folder in "coco-val2017-100/panoptic", "cityscapes-sample", "ade20k-sample", "voc-semantic":
        for path in sorted((shared_data / folder).rglob("*.png"))[::4]:
            assert_read_alike(path)


def test_a_wrong_checksum_is_left_to_the_general_decoder(tmp_path):
    path = picture(tmp_path / "masks/a.png")
    path.write_bytes(path.read_bytes()[:29] + bytes(4) + path.read_bytes()[33:])
    assert png_runs.read(path, path.read_bytes()) is None
    assert np.array_equal(Opened(path).maps[0], LABELS)


@pytest.mark.parametrize(("filters", "height"), [([0, 5], 2), ([0, 0], 1)])
def test_an_unknown_filter_or_a_surplus_row_is_damage(filters, height, tmp_path):
    picture(tmp_path / "masks/a.png")
    _, rows = png._chunks(encoded(np.zeros((2, 2)), np.array(filters)))
    header = png._IHDR.pack(*png.Header(2, height, 8, png.GREY))
    (tmp_path / "masks/b.png").write_bytes(png._joined([(b"IHDR", header), rows]))
    assert Opened(tmp_path / "masks").maps[1] is None
