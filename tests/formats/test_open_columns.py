"""Rotation, attributes, keypoints and tags in the formats that are read record by record."""

import json

import numpy as np
import pytest

import labelproof
from labelproof.data.declarations import Attribute, Skeleton
from labelproof.data.problems import LossySave
from labelproof.formats import EXPORTS
from tests.formats import cases
from tests.formats.samples import annotation, dataset, voc, voc_object, write

POSES = [(cases.labelme, 4), (cases.cvat, 5), (cases.datumaro, 4)]


def review_of(case, folder, **options):
    (given,) = case(folder)
    return labelproof.open(given.path, gt_format=given.format, **options)


def reopened(review, **options):
    review.save()
    source = review.ground_truth.source
    return labelproof.open(source.path, gt_format=source.format, **options)


def exported(review, form, folder, **options):
    path = review.save_as(folder / f"out{EXPORTS[form].suffix}", format=form)
    return labelproof.open(path, gt_format=form, **options)


def objects_of(review, image=0):
    return review.ground_truth.objects(image)


def text_of(review):
    return review.ground_truth.source.file_for(0).read_text()


def voc_from_cvat(folder):
    pairs = {"rotation": "90.0", "is_crowd": "False", "colour": "red", "track_id": "7"}
    listed = "".join(
        f"<attribute><name>{name}</name><value>{value}</value></attribute>"
        for name, value in pairs.items()
    )
    part = voc_object("ear", (12, 22, 14, 24)).replace("object>", "part>")
    plain = voc_object(more=f"<pose>Left</pose><truncated>1</truncated>{part}")
    turned = voc_object(corners=(10, 20, 50, 40), more=f"<attributes>{listed}</attributes>")
    return [labelproof.formats.Input(write(folder / "a.xml", voc(plain, turned)))]


@pytest.mark.parametrize(
    ("case", "row", "kept"),
    [
        (cases.cvat, 1, 'rotation="120"'),
        (cases.label_studio, 1, '"rotation": 120'),
        (cases.labelme, 3, "oriented_rectangle"),
        (cases.datumaro, 1, '"rotation": 120.0'),
        (voc_from_cvat, 1, "<value>120.0</value>"),
        (cases.dota, 0, "cat 1"),
    ],
)
def test_a_rotated_box_stays_one(case, row, kept, tmp_path):
    review = review_of(case, tmp_path)
    review.rotate(objects_of(review)[row], 30)
    corners = objects_of(review)[row].corners
    again = objects_of(reopened(review))[row]
    assert np.allclose(again.corners, corners, atol=1e-3)
    assert not again.has_mask
    assert kept in text_of(review)


@pytest.mark.parametrize("form", ["cvat", "labelme", "label-studio", "dota"])
def test_rotated_boxes_are_exported_as_such(form, tmp_path):
    review = review_of(voc_from_cvat, tmp_path)
    assert objects_of(review)[1].corners.tolist() == [[40, 10], [40, 50], [20, 50], [20, 10]]
    again = exported(review, form, tmp_path, images=cases.with_photos(tmp_path))
    assert np.allclose(objects_of(again)[1].corners, objects_of(review)[1].corners)


@pytest.mark.parametrize(
    ("case", "name", "first", "value", "written"),
    [
        (cases.cvat, "occluded", True, False, 'occluded="0" xtl="10.00"'),
        (cases.cvat, "age", None, "1", '<attribute name="age">1</attribute>'),
        (cases.labelme, "occluded", True, False, '"occluded": false'),
        (cases.labelme, "size", None, 2.5, '"size": 2.5'),
        (cases.label_studio, "tag", "black", "white", '"choices": ["white"]'),
        (cases.kitti, "occluded", 2, 1, "cat 0.00 1 -1.5"),
        (cases.table, "Note", "two\r\nlines", "one", ";60;one"),
        (cases.via_project, "size", "big", "small", '"size": "small"'),
        (cases.datumaro, "occluded", True, False, '"occluded": false'),
        (voc_from_cvat, "truncated", True, False, "<truncated>0</truncated>"),
        (voc_from_cvat, "pose", "Left", "Rear", "<pose>Rear</pose>"),
        (voc_from_cvat, "colour", None, "blue", "<value>blue</value>"),
    ],
)
def test_an_attribute_is_read_and_saved(case, name, first, value, written, tmp_path):
    review = review_of(case, tmp_path)
    assert objects_of(review)[0].attributes.get(name) == first
    review.set_attribute(objects_of(review)[0], name, value)
    assert objects_of(reopened(review))[0].attributes == objects_of(review)[0].attributes
    assert written in text_of(review)


def test_declared_choices_and_defaults_reach_new_objects(tmp_path):
    review = review_of(cases.cvat, tmp_path)
    assert Attribute("age", "choice", ("1", "2"), "2") in review.ground_truth.attributes_of("cat")
    review.add_box("b.jpg", "cat", (1, 2, 3, 4))
    assert objects_of(reopened(review), 1)[0].attributes == {"age": "2", "occluded": False}


@pytest.mark.parametrize("form", ["cvat", "voc", "labelme", "label-studio", "csv", "open-images"])
def test_attributes_tracks_and_layers_are_exported(form, tmp_path):
    own = {"colour": "dark, red", "wet": True, "count": 3, "occluded": False}
    fields = "".join(f'<attribute name="{n}">{v}</attribute>' for n, v in own.items() if v)
    fields += '<attribute name="track_id">7</attribute>'
    box = f'<box label="cat" xtl="1" ytl="2" xbr="9" ybr="9" z_order="2">{fields}</box>'
    text = f'<annotations><image name="a.jpg" width="9" height="9">{box}</image></annotations>'
    again = exported(labelproof.open(write(tmp_path / "a.xml", text)), form, tmp_path)
    assert objects_of(again)[0].attributes.items() >= own.items()
    extra = {c.name: cells[0] for c, cells in again.ground_truth.annotations.objects.extra.items()}
    assert (extra["track"], extra["layer"]) == (7, 2)


def test_cvat_keeps_its_switch_apart_from_an_attribute_of_that_name(tmp_path):
    text = cases.CVAT.replace('"colour">black &amp; white', '"occluded">partly')
    text = text.replace(
        'rotation="90.00" z_order="2"/>', '><attribute name="is_crowd">true</attribute></box>'
    )
    review = labelproof.open(write(tmp_path / "gt.xml", text))
    first, second, *_ = objects_of(review)
    assert first.attributes == {"occluded (flag)": True, "occluded": "partly"}
    assert second.crowd
    assert review.save_as(tmp_path / "same.xml", format="cvat").read_text() == text
    through_coco = exported(exported(review, "coco", tmp_path), "cvat", tmp_path)
    assert objects_of(through_coco)[0].attributes == first.attributes


@pytest.mark.parametrize(("case", "row"), [*POSES, (cases.label_studio, 0)])
def test_points_go_with_their_object(case, row, tmp_path):
    review = review_of(case, tmp_path)
    before = objects_of(review)[row].keypoints
    review.move(objects_of(review)[row], 3, -2.5)
    moved = np.where(before[:, 2:] > 0, before + np.array([3, -2.5, 0]), 0)
    assert np.allclose(objects_of(reopened(review))[row].keypoints, moved)


def test_voc_parts_go_with_their_object(tmp_path):
    review = review_of(voc_from_cvat, tmp_path)
    review.move(objects_of(review)[0], 3, 5)
    review.save()
    assert "<xmin>15</xmin><ymin>27</ymin>" in "".join(text_of(review).split())


@pytest.mark.parametrize(("case", "row"), POSES)
def test_poses_are_edited_and_added(case, row, tmp_path):
    review = review_of(case, tmp_path)
    names = review.ground_truth.skeleton_of("dog").names
    assert (names[:2], objects_of(review)[row].keypoints[:2].tolist()) == (
        ("nose", "tail"),
        [[110, 20, 2], [130, 80.5, 1]],
    )
    points = [[0, 0, 0], [120, 70, 2], [125, 75, 1]][: len(names)]
    review.set_keypoints(objects_of(review)[row], points)
    review.add_pose("b.jpg", "dog", [[5, 6, 1], [20, 30, 2], [0, 0, 0]][: len(names)])
    again = reopened(review)
    assert again.ground_truth.skeleton_of("dog").names == names
    for image, at in (0, row), (1, 0):
        ours, theirs = objects_of(review, image)[at], objects_of(again, image)[at]
        assert (theirs.keypoints.tolist(), theirs.box) == (ours.keypoints.tolist(), ours.box)


@pytest.mark.parametrize("form", ["cvat", "labelme"])
def test_skeletons_are_exported_with_names_and_limbs(form, tmp_path):
    content = dataset([annotation(keypoints=[0, 0, 0, 12, 22, 1, 30, 50, 2], area=1200)])
    content["categories"][0] |= {"keypoints": ["tail", "ear", "paw"], "skeleton": [[1, 3]]}
    again = exported(labelproof.open(write(tmp_path / "gt.json", content)), form, tmp_path)
    assert again.ground_truth.skeleton_of("cat") == Skeleton(("tail", "ear", "paw"), ((0, 2),))
    (cat,) = objects_of(again)
    assert (cat.box, cat.keypoints.ravel().tolist()) == (
        (10, 20, 40, 60),
        [0, 0, 0, 12, 22, 1, 30, 50, 2],
    )


def test_cvat_limbs_come_from_the_drawing(tmp_path):
    skeleton = review_of(cases.cvat, tmp_path).ground_truth.skeleton_of("dog")
    assert skeleton == Skeleton(("nose", "tail", "paw"), ((2, 1),))


def test_two_labelme_sets_share_one_order_of_points(tmp_path):
    box = cases.shape("rectangle", [[0, 0], [50, 50]], group_id=0)
    points = [
        cases.shape("point", [[at, at]], name, group_id=0) for at, name in ((9, "b"), (30, "a"))
    ]
    write(tmp_path / "gt/a.json", cases.labelme_file(box, *points))
    write(tmp_path / "p/a.json", cases.labelme_file(*points[::-1], box | {"score": 0.9}))
    review = labelproof.open(tmp_path / "gt", tmp_path / "p", task="keypoints")
    assert review.metrics["AP"] == pytest.approx(1)


def test_label_studio_refuses_a_point_that_it_would_show_as_visible(tmp_path):
    review = review_of(cases.label_studio, tmp_path)
    review.set_keypoints(objects_of(review)[0], [[20, 30, 1]])
    with pytest.raises(LossySave, match="not visible"):
        review.save()


def cvat_tags(folder):
    box = '<box label="cup" xtl="1" ytl="2" xbr="3" ybr="4"/>'
    images = [f'{box}<tag label="cat"/><tag label="dog"/>', '<tag label="dog"/>']
    listed = (
        f'<image name="{name}" width="200" height="100">{own}</image>'
        for name, own in zip(cases.PHOTOS, images, strict=False)
    )
    return write(folder / "gt.xml", f"<annotations>{''.join(listed)}</annotations>")


def labelme_tags(folder):
    box = cases.shape("rectangle", [[1, 2], [3, 4]], "cup")
    write(folder / "gt/a.json", cases.labelme_file(box) | {"flags": {"cat": True, "dog": True}})
    flags = {"flags": {"cat": False, "dog": True}}
    return write(folder / "gt/b.json", cases.labelme_file(name="b.jpg") | flags).parent


def label_studio_tags(folder):
    box = cases.region("r", "rectanglelabels", x=1, y=2, width=3, height=4, rectanglelabels=["cup"])
    results = [
        [box, cases.region("t", "choices", choices=["cat", "dog"])],
        [cases.region("t", "taxonomy", taxonomy=[["pet", "dog"]])],
    ]
    tasks = [
        {"data": {"image": name}, "annotations": [{"result": own}]}
        for name, own in zip(cases.PHOTOS, results, strict=False)
    ]
    return write(folder / "gt.json", json.dumps(tasks))


def tags_of(review):
    return [sorted(tag.label for tag in objects_of(review, image)) for image in (0, 1)]


@pytest.mark.parametrize("case", [cvat_tags, labelme_tags, label_studio_tags])
def test_tags_are_image_classes_when_asked_for(case, tmp_path):
    path = case(tmp_path)
    assert tags_of(labelproof.open(path)) == [["cup"], []]
    review = labelproof.open(path, task="classes")
    assert tags_of(review) == [["cat", "dog"], ["dog"]]
    review.delete(objects_of(review)[1])
    review.set_label(objects_of(review, 1)[0], "owl")
    review.add_box(1, "cat", (0, 0, 200, 100))
    review.rename_class("cat", "lion")
    assert tags_of(reopened(review, task="classes")) == [["lion"], ["lion", "owl"]]
    assert tags_of(labelproof.open(path)) == [["cup"], []]


@pytest.mark.parametrize("form", ["cvat", "labelme", "label-studio"])
def test_image_classes_are_exported_as_tags(form, tmp_path):
    case = labelme_tags if form == "cvat" else cvat_tags
    again = exported(labelproof.open(case(tmp_path), task="classes"), form, tmp_path)
    assert (again.task, tags_of(again)) == ("classes", [["cat", "dog"], ["dog"]])


def test_kitti_gets_names_of_one_word_and_voc_whole_pixels(tmp_path):
    content = dataset([annotation(bbox=[50.000117, 20.4, 0.2, 40])], categories={1: "stop sign"})
    review = labelproof.open(write(tmp_path / "gt.json", content))
    assert len(text_of(exported(review, "kitti", tmp_path / "kitti")).split()) == 15
    assert objects_of(exported(review, "voc", tmp_path))[0].box == (50, 20, 51, 60)


@pytest.mark.parametrize(
    ("case", "cited"), [(cases.label_studio, "b"), (cases.table, "7"), (cases.text_named, "4")]
)
def test_objects_are_cited_by_their_id_or_their_line(case, cited, tmp_path):
    assert review_of(case, tmp_path).ground_truth.source.cite(1) == cited
