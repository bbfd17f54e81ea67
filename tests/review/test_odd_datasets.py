"""Health and versions, on sets with nested splits, in archives, in memory and in two formats."""

import shutil

import numpy as np
import pytest

import labelproof
from labelproof.data.columns import CORNERS
from labelproof.metrics.versions import diff
from labelproof.report.inspection import changes, inspection
from tests.formats.samples import annotation, dataset, write
from tests.formats.test_splits import roboflow, voc_lists, yolo
from tests.review.test_curation import scene


def with_scenes(root):
    for seed, path in enumerate(sorted(root.rglob("*.jpg"))):
        scene(seed, (200, 100)).save(path)
    return root


def inspected(*sets, **options):
    review = labelproof.open(*sets, **options)
    review.health.check_photos()
    return inspection(review)


@pytest.mark.parametrize("split", [None, "val", "trainval"])
def test_a_list_that_spans_two_splits_is_no_leak(split, tmp_path):
    root = with_scenes(voc_lists(tmp_path))
    assert inspected(root, split=split)["copies"] == []
    shutil.copy(root / "JPEGImages/a.jpg", root / "JPEGImages/x.jpg")
    found = inspected(root, split=split)
    assert [sorted(group) for group in found["copies"]] == [["a.jpg", "x.jpg"]]
    assert found["leaked"] == ([] if split == "trainval" else ["x.jpg"])


def test_the_other_splits_of_an_archive_are_checked(tmp_path):
    root = with_scenes(yolo(tmp_path / "set"))
    shutil.copy(root / "images/train/a.jpg", root / "images/val/x.jpg")
    found = inspected(shutil.make_archive(tmp_path / "all", "zip", root), split="val")
    assert (found["damaged"], found["leaked"]) == ([], ["x.jpg"])


def test_a_copy_of_the_same_name_in_another_split_is_told_apart(tmp_path):
    root = with_scenes(roboflow(tmp_path))
    write(root / "val/_annotations.coco.json", dataset(images={1: "a.jpg"}))
    shutil.copy(root / "train/a.jpg", root / "val/a.jpg")
    assert inspected(root, split="val")["copies"] == [["a.jpg", "train/a.jpg"]]


def test_one_split_of_data_in_memory_is_inspected():
    content = dataset([annotation()])
    for image, split in zip(content["images"], ("train", "val"), strict=True):
        image["split"] = split
    assert inspected(content, split="train")["counts"]["images"] == 1


def test_two_versions_are_compared_within_a_split_that_spans_others(tmp_path):
    old, new = (voc_lists(tmp_path / name) for name in ("old", "new"))
    review = labelproof.open(old, new, people=True, split="trainval")
    assert (len(review.images), len(review.diff(*review.sets))) == (9, 0)


@pytest.mark.parametrize("form", ["voc", "yolo", "cvat", "csv"])
def test_what_a_format_cannot_hold_is_no_change(form, tmp_path):
    outline = [[10.3, 20, 40.3, 20, 40.3, 60]]
    records = [
        annotation(bbox=[10.3, 20, 30, 40], segmentation=outline, attributes={"worn": True}),
        annotation(2, iscrowd=1),
    ]
    review = labelproof.open(old := write(tmp_path / "old.json", dataset(records)))
    review.set_label(review.ground_truth.objects(1)[0], "dog")
    new = review.save_as(tmp_path / f"new{labelproof.formats.EXPORTS[form].suffix}", format=form)
    versions = labelproof.open(old, new, people=True, as_is=True)
    found = diff(*(own.annotations for own in versions.sets), versions.images, same_format=False)
    assert [row["kinds"] for row in changes(found, *versions.sets)] == [["relabelled"]]


def test_a_new_track_id_or_attribute_is_a_change(tmp_path):
    old = write(tmp_path / "old.json", dataset([annotation(track_id=1), annotation(2)]))
    records = [annotation(track_id=2), annotation(2, attributes={"worn": True})]
    review = labelproof.open(old, write(tmp_path / "new.json", dataset(records)), people=True)
    rows = changes(review.diff(*review.sets), *review.sets)
    assert [row["attributes"] for row in rows] == [{"track": [1, 2]}, {"worn": [None, True]}]


@pytest.mark.parametrize("same_format", [True, False])
def test_corners_that_became_a_polygon_of_the_same_points_are_no_change(same_format, tmp_path):
    def diamond(x):
        return [x, 30, x + 20, 10, x + 40, 30, x + 20, 50]

    def shapes(*outlines):
        records = [annotation(bbox=[own[0], 10, 40, 40], segmentation=[own]) for own in outlines]
        return dataset(records)

    versions = [diamond(10), diamond(60), diamond(110)]
    path = write(tmp_path / "old.json", shapes(*versions))
    versions[1][2] += 9
    new = write(tmp_path / "new.json", shapes(*versions))
    review = labelproof.open(path, new, people=True, as_is=True)
    old, new = (own.annotations for own in review.sets)
    old.objects.mask[:2] = None
    corners = [np.reshape(diamond(x), (4, 2)).tolist() for x in (10, 60)]
    old.objects.put(CORNERS, CORNERS.of([*corners, None]))
    found = diff(old, new, review.images, same_format)
    assert (found.old.tolist(), found.kinds_of(0)) == ([1], ["reshaped"])
