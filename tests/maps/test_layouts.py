from pathlib import Path

import numpy as np
import pytest

from labelproof.data.objects import Flag
from labelproof.formats import Input, recognise
from tests.maps.sets import LABELS, Opened, noise, picture, pixels_of

VOC_COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]], np.uint8)


@pytest.mark.parametrize(
    ("truth", "predicted", "photo"),
    [
        ("masks/val/a.png", "out/a_pred.png", "images/val/a.png"),
        ("all/a_mask.png", "all/a_pred.png", "all/a.png"),
        ("all/a_target.png", "out/a.bmp", "all/a_image.png"),
        ("SegmentationClass/a.png", "out/a.PNG", "JPEGImages/a.jpg"),
        (
            "gtFine/val/ulm/u_1_gtFine_labelIds.png",
            "out/u_1_leftImg8bit.png",
            "leftImg8bit/val/ulm/u_1_leftImg8bit.png",
        ),
    ],
)
def test_maps_and_photos_pair_up(truth, predicted, photo, tmp_path):
    picture(tmp_path / truth)
    picture(tmp_path / predicted, LABELS + 20)
    picture(tmp_path / photo, noise())
    for photos in None, tmp_path:
        maps = Opened((tmp_path / truth).parent, (tmp_path / predicted).parent, photos=photos)
        assert maps.project.images.photos == [tmp_path / photo]
        assert maps.project.sides[0].source.maps == [tmp_path / truth]
        assert np.array_equal(maps.maps[0], LABELS + 20)


def test_maps_are_never_their_own_photos(tmp_path):
    picture(tmp_path / "gt/a.png")
    picture(tmp_path / "images/a.png")
    maps = Opened(tmp_path / "gt", Input(tmp_path / "images", "maps"), photos=tmp_path)
    assert maps.project.images.photos == [None]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("folder", ["set", "images"])
def test_photos_are_not_maps(folder, channels, tmp_path):
    picture(tmp_path / "data" / folder / "a.png", noise(channels))
    assert recognise(tmp_path / "data" / folder).role == "photos"


def test_two_single_files_pair_under_any_names(tmp_path):
    maps = Opened(picture(tmp_path / "one.png"), picture(tmp_path / "two.png", LABELS[:2]))
    assert maps.size() == (5, 4)
    assert maps.maps[0].shape == (2, 5)


def test_an_image_without_a_prediction(tmp_path):
    for name in "gt/a.png", "gt/b.png", "out/b.png":
        picture(tmp_path / name)
    maps = Opened(tmp_path / "gt", tmp_path / "out")
    assert maps.maps[0] is None
    assert maps.codes() == ["image-pairing"]
    maps.paint(maps.add("1"), 0, 0)
    assert "no readable map" in maps.losses()


def test_colours_need_a_table(tmp_path):
    picture(tmp_path / "gt/a.png", VOC_COLOURS[LABELS] // 3)
    maps = Opened(tmp_path / "gt")
    assert [(f.code, f.blocking) for f in maps.project.sides[0].findings] == [("mask-values", True)]
    assert maps.names() == ["0", "#2a0000", "#002a00"]


def test_a_standard_palette_names_the_classes_unless_a_file_does(tmp_path):
    picture(tmp_path / "gt/a.png", VOC_COLOURS[LABELS])
    maps = Opened(tmp_path / "gt")
    assert maps.names() == ["background", "aeroplane", "bicycle"]
    assert maps.source.colour("aeroplane") == "#800000"
    (tmp_path / "class_names.txt").write_text("none\ncat\ndog")
    assert Opened(tmp_path / "gt").names() == ["none", "cat", "dog"]


def test_the_palette_alone_is_no_evidence_but_explains_coloured_predictions(tmp_path):
    picture(tmp_path / "gt/a.png", palette=VOC_COLOURS.ravel().tolist())
    picture(tmp_path / "gt2/a.png", palette=[0, 0, 0, 9, 8, 7, 1, 2, 3])
    picture(tmp_path / "out/a.png", np.uint8([[0, 0, 0], [9, 8, 7], [1, 2, 3]])[LABELS])
    assert Opened(tmp_path / "gt").names() == ["0", "1", "2"]
    assert np.array_equal(Opened(tmp_path / "gt2", tmp_path / "out").maps[0], LABELS)


def test_sides_with_their_own_tables_join_by_name(tmp_path):
    picture(tmp_path / "gt/a_gtFine_labelIds.png", LABELS + 7)
    picture(tmp_path / "out/a.png")
    maps = Opened(tmp_path / "gt", Input(tmp_path / "out", classes=Path("cityscapes-train")))
    assert maps.names() == ["road", "sidewalk", "building"]
    assert len(maps.classes) == 19


def test_cityscapes_instances(tmp_path):
    ids = np.array([[4, 7, 7, 26, 26000, 26001, 29000]], np.uint16)
    path = picture(tmp_path / "a_gtFine_instanceIds.png", ids)
    maps = Opened(tmp_path)
    assert maps.source.is_panoptic
    assert maps.names() == ["road", "car", "car", "car"]
    assert maps.objects.has(Flag.CROWD).tolist() == [False, True, False, False]
    assert [maps.source.is_stuff(name) for name in ("road", "car")] == [True, False]
    maps.paint(maps.add("car"), 1, 0)
    maps.objects.label[3] = maps.label("bus")
    maps.save()
    assert pixels_of(path).tolist() == [[4, 26002, 7, 26, 26000, 28000, 29000]]
    picture(tmp_path / "a_gtFine_labelIds.png", LABELS)
    assert not Opened(tmp_path).source.is_panoptic
    assert Opened(Input(tmp_path, "cityscapes-instances")).source.maps == [path]


@pytest.mark.parametrize(
    ("truth", "predicted", "images", "name"),
    [
        ("ade20k-sample/annotations", "ade20k-sample/predictions", 3, "wall"),
        ("cityscapes-sample/train_label", "cityscapes-sample/train_inst", 8, "car"),
        ("voc-semantic/deeplabv3plus", "voc-semantic/deeplabv3plus", 3, "aeroplane"),
        ("voc-semantic/fcn/label.png", "voc-semantic/fcn/output.png", 1, "bicycle"),
        (
            "voc-semantic/tramac/test_mask.png",
            "voc-semantic/tramac/runs/psp_epoch_100.png",
            1,
            "aeroplane",
        ),
        (
            "panopticapi-sample/panoptic_examples.json",
            "panopticapi-sample/panoptic_examples",
            2,
            "person",
        ),
        ("coco-val2017-100/panoptic", "coco-val2017-100/derived/semantic_simulated", 100, "chair"),
    ],
)
def test_public_sets(truth, predicted, images, name, shared_data):
    maps = Opened(shared_data / truth, shared_data / predicted)
    assert sum(pixels is not None for pixels in maps.maps) == images
    assert name in maps.names()
    assert not [finding for finding in maps.findings() if finding.severity == "error"]
