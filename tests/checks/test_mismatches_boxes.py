"""Misread and misplaced boxes and masks, on generated sets."""

import numpy as np
import pytest
from PIL import Image

from labelproof.data.objects import Flag
from tests.checks import mismatch_cases as cases
from tests.checks.mismatch_cases import (
    Pair,
    assert_repaired,
    average_precision,
    found_in,
    generated,
    twice,
    xywh,
)

PAIR = generated(0, images=25)
MASKED = generated(1, images=12, masks=True)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return average_precision(PAIR.open(tmp_path_factory.mktemp("clean")))


@pytest.fixture(scope="module")
def clean_masks(tmp_path_factory):
    return average_precision(MASKED.open(tmp_path_factory.mktemp("clean")), "masks")


def without_boxes(pair):
    return Pair(pair.truth, [{k: v for k, v in r.items() if k != "bbox"} for r in pair.results])


def with_sizes(pair, change):
    sizes = [change(image["width"], image["height"]) for image in pair.truth["images"]]
    images = zip(pair.truth["images"], sizes, strict=True)
    return pair.with_truth(images=[i | {"width": w, "height": h} for i, (w, h) in images])


def write_photos(folder, pair, orientation=1):
    folder.mkdir()
    exif = Image.Exif()
    exif[0x0112] = orientation
    for image in pair.truth["images"]:
        Image.new("L", (image["width"], image["height"])).save(
            folder / image["file_name"], exif=exif
        )
    return folder


@pytest.mark.parametrize("name", cases.IN_COCO)
def test_coco_results(tmp_path, clean, name):
    codes, change = cases.IN_COCO[name]
    (mismatch,) = assert_repaired(PAIR.with_boxes(change).open(tmp_path), codes, clean)
    assert mismatch.side == 1
    assert "objects match instead of" in mismatch.message


@pytest.mark.parametrize("name", cases.IN_YOLO)
def test_yolo_rows(tmp_path, clean, name):
    codes, change = cases.IN_YOLO[name]
    assert_repaired(PAIR.with_boxes(change).open_as_yolo(tmp_path), codes, clean)


def test_the_repair_is_named_with_its_fitted_size(tmp_path):
    pair = generated(2, images=400).with_boxes(cases.IN_COCO["stretched xyxy"][1])
    (mismatch,) = found_in(pair.open(tmp_path))
    assert mismatch.repair == "Read the boxes as x1,y1,x2,y2 and undo a resize to 800×800"
    assert "in a sample of" in mismatch.message


def test_only_present_objects_count_and_none_is_changed(tmp_path):
    project = PAIR.with_boxes(lambda c, s: c).open(tmp_path)
    objects = project.sides[1].objects
    written = objects.copy()
    (mismatch,) = found_in(project)
    assert not objects.differs(written).any()

    some, whole = objects[np.arange(3, 9)], objects.copy()
    mismatch.apply(some)
    mismatch.apply(whole)
    assert not some.differs(whole[np.arange(3, 9)]).any()
    assert np.allclose(some.area, some.xywh[:, 2] * some.xywh[:, 3])

    objects.set_flag(Flag.DELETED, True)
    assert found_in(project) == []


@pytest.mark.parametrize("name", ["xyxy", "centre", "yxyx", "normalised", "normalised centre"])
def test_a_ground_truth_at_fault(tmp_path, name):
    codes, change = cases.IN_COCO[name]
    pair = generated(3, typical=0.3)
    spoilt = pair.with_truth_boxes(change)
    (alone,) = found_in(spoilt.open(tmp_path, alone=True))
    assert (alone.side, set(alone.codes)) == (0, set(codes.split()))
    clean = average_precision(pair.open(tmp_path))
    assert [m.side for m in assert_repaired(spoilt.open(tmp_path), codes, clean)] == [0]


def test_both_sides_in_corners(tmp_path, clean):
    project = PAIR.with_boxes(lambda c, s: c).with_truth_boxes(lambda c, s: c).open(tmp_path)
    assert [m.side for m in assert_repaired(project, "box-convention", clean)] == [0, 1]


def test_boxes_that_contradict_their_masks(tmp_path):
    project = MASKED.with_truth_boxes(cases.centred).open(tmp_path, alone=True)
    masks = project.sides[0].objects.mask.tolist()
    assert [m.repair for m in cases.repair(project)] == ["Read the boxes as cx,cy,w,h"]
    assert project.sides[0].objects.mask.tolist() == masks


def test_normalised_polygons_go_with_their_boxes(tmp_path):
    pair = PAIR.with_truth_boxes(cases.IN_COCO["normalised"][1])
    for record in pair.truth["annotations"]:
        x, y, w, h = record["bbox"]
        record["segmentation"] = [[x, y, x + w, y, x, y + h]]
    project = pair.open(tmp_path, alone=True)
    assert [m.codes for m in cases.repair(project)] == [("box-scale",)]
    boxes = [record["bbox"] for record in PAIR.truth["annotations"]]
    assert np.allclose([mask.bounds() for mask in project.sides[0].objects.mask], boxes, atol=1e-4)


@pytest.mark.parametrize("name", cases.IN_MASKS)
def test_masks_without_boxes(tmp_path, clean_masks, name):
    codes, change = cases.IN_MASKS[name]
    project = without_boxes(MASKED).with_masks(change).open(tmp_path)
    assert_repaired(project, codes, clean_masks, "masks")


def test_rotated_masks_come_back_exactly(tmp_path):
    project = without_boxes(MASKED).with_masks(np.rot90).open(tmp_path)
    cases.repair(project)
    clean = without_boxes(MASKED).open(tmp_path)
    assert not project.sides[1].objects.differs(clean.sides[1].objects).any()


@pytest.mark.parametrize(
    ("codes", "boxes", "side"),
    [
        ("image-size", xywh, 1280),
        ("image-size box-scale", lambda c, s: xywh(cases.letterbox(c, s, 1280)), 1280),
        ("image-size box-convention box-scale", lambda c, s: cases.letterbox(c, s, 1280), 1280),
        ("box-scale", lambda c, s: xywh(cases.letterbox(c, s, 1280)), None),
    ],
)
def test_boxes_and_masks_each_in_their_frame(tmp_path, clean_masks, codes, boxes, side):
    pair = MASKED.with_masks(lambda bitmap: cases.boxed(bitmap, side)) if side else MASKED
    project = pair.with_boxes(boxes).open(tmp_path)
    assert_repaired(project, codes, clean_masks, "masks")
    clean_boxes = average_precision(MASKED.open(tmp_path))
    assert average_precision(project) == pytest.approx(clean_boxes, abs=0.01)


def test_masks_are_not_squeezed_into_a_wrongly_declared_size(tmp_path):
    (mismatch,) = found_in(with_sizes(MASKED, lambda w, h: (h, w)).open(tmp_path))
    assert (mismatch.codes, mismatch.repair, mismatch.blocking) == (("image-size",), None, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [(lambda w, h: (h, w), "are swapped"), (lambda w, h: (2 * w, 2 * h), "resized copy")],
)
def test_a_wrong_declared_size_that_leaves_the_score_alone(tmp_path, change, cause):
    photos = write_photos(tmp_path / "photos", PAIR)
    found = found_in(with_sizes(PAIR, change).open(tmp_path, photos=photos))
    assert [(m.codes, m.blocking) for m in found] == [(("image-size",), False)]
    assert cause in found[0].message


def test_predictions_on_resized_copies(tmp_path, clean):
    photos = write_photos(tmp_path / "photos", with_sizes(PAIR, lambda w, h: (w - 200, h // 2)))
    pair = PAIR.with_boxes(lambda c, s: xywh(c * twice(((s - [200, 0]) // [1, 2]) / s)))
    assert_repaired(pair.open(tmp_path, photos=photos), "image-size", clean)


def test_predictions_on_photos_turned_by_exif(tmp_path, clean):
    photos = write_photos(tmp_path / "photos", PAIR, orientation=6)
    project = PAIR.with_boxes(cases.IN_COCO["clockwise"][1]).open(tmp_path, photos=photos)
    (mismatch,) = assert_repaired(project, "image-size", clean)
    assert "EXIF" in mismatch.repair


def test_an_empty_mask_is_resized_too(tmp_path):
    pair = without_boxes(MASKED).with_masks(cases.IN_MASKS["stretched"][1])
    pair.results[0]["segmentation"] = cases.encoded(np.zeros((704, 704), np.uint8))
    project = pair.open(tmp_path)
    cases.repair(project)
    mask = project.sides[1].objects.mask[0]
    assert (mask.size, mask.area) == (project.images.size(0), 0)


def test_photos_that_agree_show_that_the_labels_have_y_first(tmp_path, clean):
    pair = PAIR.with_truth_boxes(cases.IN_COCO["yxhw"][1])
    (unsure,) = found_in(pair.open(tmp_path, alone=True))
    assert (unsure.repair, unsure.blocking) == (None, False)
    project = pair.open(tmp_path, photos=write_photos(tmp_path / "photos", PAIR))
    assert [m.side for m in assert_repaired(project, "box-convention", clean)] == [0]
