"""PNG files of every kind give the pixels that were written, or count as damaged."""

import zlib

import numpy as np
import pytest

from labelproof.formats.maps import png
from labelproof.formats.maps.scans import Unreadable
from tests.checks.test_mismatches_maps import blobs
from tests.maps.sets import LABELS, Opened, id_colours, picture, pixels_of

ADAM7 = np.array(
    [
        [*map(int, row)]
        for row in ["16462646", "7" * 8, "56" * 4, "7" * 8, "3646" * 2, "7" * 8, "56" * 4, "7" * 8]
    ]
)
"""The pass of each pixel in a tile."""


def file_of(header, rows):
    return png._bare_file(header, zlib.compress(rows))


def filtered(pixels, filters):
    padded = np.pad(pixels.astype(int), ((1, 0), (1, 0)))
    left, up, corner = near = np.array([padded[1:, :-1], padded[:-1, 1:], padded[:-1, :-1]])
    paeth = np.abs(left + up - corner - near).argmin(axis=0).choose(near)
    guess = np.choose(filters[:, None], [0, left, up, (left + up) // 2, paeth], mode="clip")
    return np.column_stack([filters, pixels - guess]).astype(np.uint8).tobytes()


def unfiltered(pixels, depth, interlaced):
    height, width, _ = pixels.shape
    passes = np.tile(ADAM7, (height, width))[:height, :width] * interlaced
    rows = (row[own == n] for n in range(8) for row, own in zip(pixels, passes, strict=True))
    bits = (row[..., None] >> np.arange(depth)[::-1] & 1 for row in rows if len(row))
    return b"".join(b"\0" + np.packbits(row).tobytes() for row in bits)


def assert_read_as_by_pillow(path):
    expected = np.atleast_3d(pixels_of(path)).astype(np.int64)[..., :3]
    values = expected @ 256 ** np.arange(expected.shape[2])
    assert np.array_equal(png.decode(path.read_bytes()).runs().dense(np.int64).T, values)


@pytest.mark.parametrize("filters", ["0", "1", "2", "3", "4", "01234"])
@pytest.mark.parametrize("shape", [(1, 1), (97, 3), (200, 300)])
def test_every_filter(filters, shape):
    rng = np.random.default_rng(int(filters))
    pixels = blobs(rng, shape, 256)
    rows = filtered(pixels, rng.choice(list(map(int, filters)), len(pixels)))
    data = file_of(png.Header(*shape[::-1], 8, png.GREY), rows)
    assert np.array_equal(png.decode(data).runs().dense(np.uint8).T, pixels)


@pytest.mark.parametrize(("kind", "depth"), png._CHANNELS)
@pytest.mark.parametrize("interlaced", [0, 1])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (13, 21)])
def test_every_layout_is_read_and_rewritten(kind, depth, interlaced, shape):
    pixels = np.random.default_rng(0).integers(2**depth, size=(*shape, png._CHANNELS[kind, depth]))
    header = png.Header(*shape[::-1], depth, kind, interlaced)
    rows = unfiltered(pixels, depth, interlaced)
    read = png.decode(data := file_of(header, rows))
    assert np.array_equal(read.pixels, pixels)
    assert np.array_equal(png.decode(png.encode_like(data, read)).pixels, pixels)
    for wrong in rows[:-1], rows + b"\0":
        with pytest.raises(Unreadable, match="damaged"):
            png.decode(file_of(header, wrong))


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
    assert_read_as_by_pillow(picture(tmp_path / "ä.png", pixels, **options))


def test_public_maps(shared_data):
    for folder in "coco-val2017-100/panoptic", "cityscapes-sample", "ade20k-sample", "voc-semantic":
        for path in sorted((shared_data / folder).rglob("*.png"))[::4]:
            assert_read_as_by_pillow(path)


def test_a_wrong_checksum_of_a_chunk_does_no_harm(tmp_path):
    path = picture(tmp_path / "masks/a.png")
    path.write_bytes(path.read_bytes()[:29] + bytes(4) + path.read_bytes()[33:])
    assert np.array_equal(Opened(path).maps[0], LABELS)


def test_a_wrong_checksum_of_the_rows_is_damage():
    stream = zlib.compress(b"\0\7")[:-4] + bytes(4)
    with pytest.raises(Unreadable, match="damaged"):
        png.decode(png._bare_file(png.Header(1, 1, 8, png.GREY), stream))


@pytest.mark.parametrize(("filters", "height"), [([0, 5], 2), ([0, 0], 1)])
def test_an_unknown_filter_or_a_surplus_row_is_damage(filters, height, tmp_path):
    picture(tmp_path / "masks/a.png")
    rows = filtered(np.zeros((2, 2)), np.array(filters))
    (tmp_path / "masks/b.png").write_bytes(file_of(png.Header(2, height, 8, png.GREY), rows))
    assert Opened(tmp_path / "masks").maps[1] is None


@pytest.mark.parametrize(("depth", "cause"), [(16, "several channels"), (3, "damaged")])
def test_an_unusable_depth_is_named(depth, cause):
    with pytest.raises(Unreadable, match=cause):
        png.decode(file_of(png.Header(1, 1, depth, png.RGB), b""))
