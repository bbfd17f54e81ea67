import numpy as np
import pytest
from PIL import Image, ImageColor

import labelproof
from labelproof.data.masks import Polygons, Runs
from labelproof.formats import read_photo
from labelproof.report import crop_drawing, look
from labelproof.report.crop_drawing import CropWindow
from labelproof.report.crops import Crop, CropShape, plan_crop, render_crop
from tests.map_reviews import random_semantic
from tests.reviews import open_pair


def drawn(crop, side=200):
    return np.asarray(render_crop(crop, side)).astype(int)


def is_colour(pixels, colour):
    return (np.abs(pixels - ImageColor.getrgb(colour)) < 24).all(axis=-1)


def test_a_crop_shows_the_error_over_its_counterpart_with_context(review):
    errors = review.comparison.false_positives()
    crop = plan_crop(review, errors, 1)
    assert [(shape.box, shape.colour, shape.dashed) for shape in crop.shapes] == [
        ((100, 20, 160, 120), look.MISS, False),
        ((100, 20, 160, 50), look.FALSE_POSITIVE, True),
    ]
    left, top, side = crop.window
    assert 0 <= left < 100 < 160 < left + side <= 240
    assert 0 <= top < 20 < 120 < top + side <= 200


def test_a_crop_is_a_key_that_outlives_edits(review):
    before = plan_crop(review, review.comparison.misses(), 1)
    pictures = {before: drawn(before)}
    assert plan_crop(review, review.comparison.misses(), 1) in pictures
    review.move(review.ground_truth.objects(0)[2], 30, 0)
    assert plan_crop(review, review.comparison.misses(), 1) not in pictures
    assert (drawn(before) == pictures[before]).all()


def test_a_repeated_label_is_shown_with_its_twin(tmp_path):
    review = open_pair(tmp_path, [("cat", [10, 10, 90, 90]), ("cat", [11, 10, 90, 90])], [])
    crop = plan_crop(review, review.comparison.duplicate_labels(), 0)
    assert [(shape.box[0], shape.dashed) for shape in crop.shapes] == [(10, False), (11, False)]


@pytest.mark.parametrize(("dashed", "share"), [(False, 1), (True, 0.55)])
@pytest.mark.parametrize(
    "mask",
    [
        None,
        Polygons([[20, 20, 80, 20, 80, 80, 20, 80]]),
        Runs.from_patch(np.ones((60, 60), bool), 20, 20, (100, 100)),
    ],
    ids=["box", "polygons", "runs"],
)
def test_lines_lie_on_the_shape_and_only_masks_are_filled(mask, dashed, share):
    shape = CropShape((20, 20, 80, 80), look.MISS, dashed, mask)
    pixels = drawn(Crop(None, (100, 100), CropWindow(0, 0, 100), (shape,)))
    for edge in pixels[40, 45:155], pixels[45:155, 159]:
        assert is_colour(edge, look.MISS).mean() == pytest.approx(share, abs=0.16 * dashed)
    assert is_colour(pixels[10, 10], look.GROUND)
    assert is_colour(pixels[100, 100], look.GROUND) == (mask is None)


@pytest.mark.parametrize("seed", range(4))
def test_a_wrong_region_is_exactly_the_listed_pixels(tmp_path, seed):
    review = labelproof.open(*random_semantic(tmp_path, seed), as_is=True)
    for errors in review.comparison.misses(), review.comparison.false_positives():
        crops = [plan_crop(review, errors, index) for index in range(len(errors))]
        regions = [crop.shapes[0].mask.runs(crop.size) for crop in crops]
        assert regions
        assert [runs.area for runs in regions] == errors.area.tolist()
        assert [runs.bounds().tolist() for runs in regions] == errors.xywh.tolist()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("size", [(60, 40), (40, 60)])
def test_photos_are_turned_as_on_the_canvas(tmp_path, suffix, orientation, size):
    exif, path = Image.Exif(), tmp_path / f"photo.{suffix}"
    exif[0x0112] = orientation
    pixels = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    Image.fromarray(pixels).save(path, exif=exif)
    expected = Image.fromarray(read_photo(path, size)).resize(size, Image.Resampling.BILINEAR)
    shown = drawn(Crop(path, size, CropWindow(0, 0, 60), ()), 60)[: size[1], : size[0]]
    assert (shown == np.asarray(expected)).all()


def test_a_huge_photo_is_kept_reduced_and_still_lines_up(tmp_path):
    photo, path = Image.new("L", (10_000, 10_000)), tmp_path / "huge.jpg"
    photo.paste(255, (9000, 9000, 9050, 9100))
    photo.save(path)
    pixels = drawn(Crop(path, photo.size, CropWindow(9000, 9000, 100), ()))
    assert pixels[10:190, 10:90].min() > 230
    assert pixels[:, 110:].max() < 25
    assert crop_drawing._photo(path, photo.size, scale=2).size == (5000, 5000)
    assert crop_drawing._photo(path, photo.size, scale=0.02).size == (625, 625)


def test_a_damaged_photo_and_a_wild_shape_leave_a_dark_crop(tmp_path):
    (path := tmp_path / "photo.jpg").write_bytes(b"\xff\xd8\xff\xe0 not a photo")
    wild = CropShape((-1e6, -1e6, 1e6, 1e6), look.MISS, True)
    assert is_colour(drawn(Crop(path, (99, 99), CropWindow(0, 0, 56), (wild,))), look.GROUND).all()
