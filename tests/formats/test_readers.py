"""What each format's numbers mean, and what is kept beside them."""

import json

import numpy as np
import pytest

from labelproof.data.columns import CORNERS, LAYER
from labelproof.data.objects import Flag
from labelproof.data.problems import AmbiguousFormat, InputError
from labelproof.formats import Input, load
from tests.formats import cases
from tests.formats.samples import dataset, findings, opened, result, set_box, summary, write
from tests.sources import save_source

CAT = ("cat", (10, 20, 30, 40))


def counts(project, code):
    return sum(finding.count for finding in findings(project, code))


@pytest.mark.parametrize(
    ("case", "form", "objects", "invalid", "unscored"),
    [
        (cases.labelme, "labelme", 6, 1, 1),
        (cases.cvat, "cvat", 6, 1, 1),
        (cases.label_studio, "label-studio", 4, 1, 2),
        (cases.open_images, "open-images", 2, 1, 0),
        (cases.table, "csv", 2, 1, 0),
        (cases.text_named, "text-xyxy", 3, 1, 0),
        (cases.dota, "dota", 2, 1, 0),
        (cases.kitti, "kitti", 1, 1, 1),
        (cases.yolo_obb, "yolo-obb", 2, 0, 0),
        (cases.lvis, "lvis", 1, 0, 0),
        (cases.create_ml, "createml", 2, 1, 0),
        (cases.via_project, "via", 3, 1, 1),
        (cases.datumaro, "datumaro", 5, 1, 1),
        (cases.keras_yolo, "keras-yolo", 2, 1, 0),
        (cases.headless_table, "csv", 2, 0, 0),
        (cases.packed_lists, "csv-packed", 1, 1, 0),
    ],
)
def test_each_format_reads_the_same_cat(case, form, objects, invalid, unscored, tmp_path):
    project = load(case(tmp_path))
    assert (project.sides[0].source.format, summary(project)[0][1:]) == (form, CAT)
    assert len(summary(project)) == objects
    assert not project.sides[0].objects.has(Flag.SCORED).any()
    assert counts(project, "invalid-record") == invalid
    assert counts(project, "unscored-shape") == unscored


def test_labelme_joins_groups_and_reads_circles_and_masks(tmp_path):
    _, group, circle, *_, mask = load(cases.labelme(tmp_path)).sides[0].objects.mask
    assert len(group.parts) == 2
    assert circle.bounds().tolist() == [45, 45, 10, 10]
    assert (mask.bounds().tolist(), mask.area) == ([20, 30, 3, 3], 6)


def test_cvat_turns_boxes_about_their_centre_and_fills_masks_by_row(tmp_path):
    project = load(cases.cvat(tmp_path))
    objects = project.sides[0].objects
    assert project.classes == ["dog", "cat"]
    assert objects.extra.value(CORNERS, 1) == [[40, 10], [40, 50], [20, 50], [20, 10]]
    assert (objects.flags[1], objects.cells(LAYER)[:3].tolist()) == (0, [None, 2, None])
    assert objects.mask[3].patch()[0].tolist() == [[0, 1, 1], [1, 0, 0]]


def test_label_studio_turns_boxes_about_their_corner(tmp_path):
    project = load(cases.label_studio(tmp_path))
    corners = project.sides[0].objects.extra.value(CORNERS, 1)
    assert corners == [[10, 20], [10, 50], [-30, 50], [-30, 20]]
    assert [photo.name for photo in project.images.photos] == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize(
    ("case", "row", "kept"),
    [
        (cases.cvat, 4, "<ellipse"),
        (cases.labelme, 2, '"circle"'),
    ],
)
def test_a_moved_shape_stays_what_it_was(case, row, kept, tmp_path):
    project = load(case(tmp_path))
    objects = project.sides[0].objects
    mask = objects.mask[row] = objects.mask[row].moved(1.2345678, 2)
    objects.xywh[row] = mask.bounds()
    (written,) = save_source(project.sides[0].source, objects, project.classes)
    assert kept in written.read_text()
    assert opened(written).sides[0].objects.mask[row] == mask


@pytest.mark.parametrize(
    ("case", "kept"),
    [
        (cases.labelme, ['"note": "kept"', '"point"', "NaN"]),
        (cases.cvat, ["black &amp; white", "<polyline", 'xtl="nan"', 'occluded="1"']),
        (cases.label_studio, ['["black"]', '["nose"]', '"wide"', '"relation"']),
        (cases.open_images, ["a,xclick,/m/1,1,", "nan"]),
        (cases.table, ["Survey", '"two\r\nlines"', "cat;x;", ";11,5;"]),
        (cases.kitti, ["cat 0.00 2 -1.5 11.5 20 40 60 1.5", "DontCare", "cat 1 2"]),
    ],
)
def test_an_edit_leaves_the_rest(case, kept, tmp_path):
    project = load(case(tmp_path))
    side = project.sides[0]
    set_box(side.objects, 0, (11.5, 20, 40, 60))
    (written,) = save_source(side.source, side.objects, project.classes)
    assert [text for text in kept if text.encode() not in written.read_bytes()] == []


def test_a_relation_goes_with_its_region(tmp_path):
    project = load(cases.label_studio(tmp_path))
    project.sides[0].objects.flags[0] |= Flag.DELETED
    save_source(project.sides[0].source, project.sides[0].objects, project.classes)
    results = json.loads((tmp_path / "gt.json").read_text())[0]["annotations"][1]["result"]
    assert [result.get("id") for result in results] == list("bcdeef")


@pytest.mark.parametrize(
    ("case", "name", "first"),
    [
        (cases.labelme, "occluded", "true"),
        (cases.cvat, "colour", "black & white"),
        (cases.label_studio, "tag", "black"),
        (cases.table, "Note", "two\r\nlines"),
        (cases.kitti, "occluded", "2"),
        (cases.lvis, "rater_id", "r1"),
    ],
)
def test_object_fields(case, name, first, tmp_path):
    side = load(case(tmp_path)).sides[0]
    assert side.source.object_fields()[name] == [first] + [None] * (len(side.objects) - 1)


def test_lvis_federation_and_image_fields(tmp_path):
    project = load(cases.lvis(tmp_path))
    assert (project.images.names, project.classes) == (["2.jpg", "5.jpg"], ["cat", "dog"])
    assert project.federation.negative.tolist() == [[0, 0], [1, 1]]
    assert project.federation.not_exhaustive.tolist() == [[1, 0]]
    assert project.federation.frequency == {0: "f", 1: "r"}
    assert project.sides[0].source.image_fields()["neg_category_ids"] == [[9], [4, 77]]
    assert load(cases.cvat(tmp_path)).federation is None


def test_results_keep_their_extra_fields_and_text_that_looks_like_nan(tmp_path):
    truth = write(tmp_path / "gt.json", dataset())
    records = [result(model='"NaN\\'), result(model="-Infinity")]
    for broken in ([], [result(score=float("-inf"))]):
        side = opened(truth, write(tmp_path / "p.json", records + broken)).sides[1]
        assert side.source.object_fields() == {"model": ['"NaN\\', "-Infinity"]}


BOXES = [f"{100 + n} 200 {120 + n} 230" for n in range(6)]


@pytest.mark.parametrize(
    ("rows", "form"),
    [
        ([f"cat {box}" for box in BOXES], "text-xyxy"),
        ([f"traffic light 0.5 {box}" for box in BOXES], "text-xyxy"),
        ([f"3 {box} 0.5" for box in BOXES], "text-xyxy-score-last"),
        (["3 0.5 100 200 20 30"], "text-xywh"),
        (["cat 100 200 20 30 0.5"], "text-xywh-score-last"),
    ],
)
def test_text_layouts_are_inferred(rows, form, tmp_path):
    side = opened(write(tmp_path / "a.txt", "\n".join(rows))).sides[0]
    assert (side.source.format, side.objects.xywh[0].tolist()) == (form, [100, 200, 20, 30])


@pytest.mark.parametrize(
    ("row", "choices"),
    [
        ("cat 10 20 300 400", ["text-xyxy", "text-xywh"]),
        ("cat 95 300 200 30 40", ["text-xywh", "text-xywh-score-last"]),
    ],
)
def test_text_with_two_readings_is_asked_about(row, choices, tmp_path):
    with pytest.raises(AmbiguousFormat, match=r"more than one way: [^.]*\. Choose ") as caught:
        opened(write(tmp_path / "a.txt", f"{row}\n" * 50))
    assert list(caught.value.choices) == choices


def test_a_comma_before_three_digits_is_not_guessed(tmp_path):
    rows = 'file,class,x,y,w,h\na,cat,10,20,30,40\na,cat,"1,234",20,30,40\n'
    project = opened(write(tmp_path / "gt.csv", rows))
    assert summary(project) == [("a", *CAT)]
    assert findings(project, "invalid-record")[0].where == "line 3"


def test_rotated_yolo_boxes_are_told_from_polygons(tmp_path):
    assert opened(cases.yolo_obb(tmp_path)[0].path).sides[0].source.format == "yolo-obb"
    write(tmp_path / "labels/a.txt", "0 .9 .1 .1 .1 .4 .9 .5 .9")
    assert opened(tmp_path / "labels").sides[0].source.format == "yolo"


def test_open_images_codes_take_the_other_sides_names(tmp_path):
    rows = "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\na,/m/1,1,.05,.2,.2,.6\n"
    project = load([*cases.open_images(tmp_path), Input(write(tmp_path / "p/p.csv", rows))])
    assert summary(project, 1) == [("a", *CAT)]
    assert np.array_equal(project.sides[0].objects.flags, [0, Flag.CROWD])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a,b,c,d\n1,2,3,4", "line 1: no header"),
        ("a.csv", "class,x1,y1,x2,y2\n", "no column gives the image"),
        ("a.csv", 'file,class,x1,y1,x2,y2\n"a,cat', "line 2: not valid CSV"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for video"),
        ("a.xml", "<annotations>\n<image>", "line 2"),
        ("a.json", '{"imagePath": "a",\n oops}', "line 2"),
    ],
)
def test_errors_name_the_place(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        opened(write(tmp_path / name, content))


def test_cvat_entities_are_not_resolved(tmp_path):
    secret = write(tmp_path / "secret", "hidden")
    doctype = f'<!DOCTYPE annotations [<!ENTITY x SYSTEM "{secret.as_uri()}">]>\n<annotations>'
    text = cases.CVAT.replace("<annotations>", doctype).replace("black &amp; white", "&x;")
    assert "colour" not in opened(write(tmp_path / "a.xml", text)).sides[0].source.object_fields()


def test_coco_that_was_made_from_labelme_is_coco(tmp_path):
    record = result() | {"shape_type": "rectangle"}
    assert opened(write(tmp_path / "gt.json", dataset([record]))).sides[0].source.format == "coco"


def test_open_images_that_went_through_a_spreadsheet_has_no_scores(tmp_path):
    rows = ["ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax", "a,cat,1.0,.1,.2,.3,.4"]
    table = write(tmp_path / "boxes.csv", "\n".join([*rows, rows[1], "Total,,2,,,,"]))
    assert opened(table).sides[0].objects.flags.tolist() == [0, 0]
