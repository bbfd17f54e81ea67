"""Layouts that tools and competitions hand out, and what settles their readings."""

import json

import numpy as np
import pytest

import labelproof
from labelproof.data.columns import CORNERS
from labelproof.data.masks import Runs
from labelproof.data.problems import AmbiguousFormat, InputError
from labelproof.formats import Input, load
from tests.formats import cases
from tests.formats.samples import (
    annotation,
    dataset,
    findings,
    opened,
    result,
    summary,
    voc,
    voc_object,
    write,
)
from tests.sources import save_source

BOX = (10, 20, 30, 40)


def boxes_of(project, side=0):
    return [row[1:] for row in summary(project, side)]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("a.jpg,10,20,40,60,cat\nb.jpg,,,,,", "cat"),
        ("a.jpg,10,20,40,60,3", "3"),
        (",xmin,ymin,xmax,ymax,class,name,image\n0,10,20,40,60,15,cat,a.jpg", "cat"),
        ("Cats, 2020\na.jpg,10,20,40,60,cat\nThe end", "cat"),
        ("cat,10,20,30,40,a.jpg,200,100", "cat"),
        ("a.jpg,10,20,40,60,cat,200,100", "cat"),
        ("a.jpg;200;100;cat;10;20;40;60", "cat"),
        ("image,xmin,ymin,xmax,ymax\na.jpg,10,20,40,60", "object"),
        ('image_id,width,height,bbox\na,200,100,"[10.0, 20.0, 30.0, 40.0]"', "object"),
        ("image_name,BoxesString\na,10 20 40 60\nb,no_box", "object"),
        ("image_id,PredictionString\na,0.5 10 20 30 40\nb,", "object"),
        ("image_id,PredictionString\na,4 0.5 10 20 40 60", "4"),
        ("image_id,annotations\na,\"[{'x': 10, 'y': 20, 'width': 30, 'height': 40}]\"", "object"),
    ],
)
def test_tables_without_a_header_or_a_class_or_a_column_per_number(text, label, tmp_path):
    assert boxes_of(opened(write(tmp_path / "a.csv", text))) == [(label, BOX)]


def test_a_table_without_classes_is_about_the_other_sets_only_class(tmp_path):
    table = write(tmp_path / "a.csv", "image,x,y,w,h\na.jpg,10,20,30,40")
    found = write(tmp_path / "p.json", dataset([result()], categories={1: "ear"}))
    assert labelproof.open(table, found).metrics["AP"] == pytest.approx(1)


def test_encoded_pixels_count_from_one_and_go_down_columns(tmp_path):
    project = load(cases.packed_masks(tmp_path))
    assert summary(project) == [("a.jpg", "cat", (2, 4, 2, 3))]
    assert sum(finding.count for finding in findings(project, "invalid-record")) == 2
    joined = write(tmp_path / "old.csv", "ImageId_ClassId,EncodedPixels\na.jpg_2,1 100\na.jpg_1,")
    assert summary(opened(joined)) == [("a.jpg", "2", (0, 0, 1, 100))]
    with pytest.raises(InputError, match="need the size of each image"):
        opened(write(tmp_path / "x/y/z/z/a.csv", "ImageId,EncodedPixels\nq,1 3"))


@pytest.mark.parametrize("width", [40, 41, 80, 97])
@pytest.mark.parametrize("order", ["C", "F"])
def test_encoded_pixels_are_read_and_saved_in_their_own_direction(tmp_path, width, order):
    def table(left):
        mask = np.zeros((40, width), np.bool_)
        mask[3:12, left : left + 15] = True
        runs = np.flatnonzero(np.diff(mask.ravel(order), prepend=False)).reshape(-1, 2)
        cell = " ".join(f"{start + 1} {end - start}" for start, end in runs)
        return f"ImageId,ClassId,EncodedPixels,width,height\na.jpg,cat,{cell},{width},40\n"

    truth = write(tmp_path / "gt.csv", table(20))
    found = write(
        tmp_path / "p.csv", "image,xmin,ymin,xmax,ymax,class,score\na.jpg,20,3,35,12,cat,1"
    )
    review = labelproof.open(truth, found)
    assert review.metrics["AP"] == pytest.approx(1)
    review.move(review.ground_truth.objects("a.jpg")[0], 2, 0)
    review.save()
    assert truth.read_text() == table(22)
    if width > 41:
        assert boxes_of(opened(truth)) == [("cat", (22, 3, 15, 9))]


def test_encoded_pixels_are_the_labels_of_a_semantic_model(tmp_path):
    truth = write(
        cases.with_photos(tmp_path) / "gt.csv", "ImageId,ClassId,EncodedPixels\na.jpg,1,1 300"
    )
    predicted = np.zeros((100, 200), np.uint8)
    predicted[:, :2] = 1
    (tmp_path / "maps").mkdir()
    np.save(tmp_path / "maps/a.npy", predicted)
    assert labelproof.open(truth, tmp_path / "maps").metrics["pixel_accuracy"] == 0.995


def test_a_label_studio_ellipse_turns_about_its_centre_and_moves_as_one(tmp_path):
    value = {"x": 25, "y": 50, "radiusX": 10, "radiusY": 5, "rotation": 90}
    region = cases.region("a", "ellipselabels", **value, ellipselabels=["cat"])
    tasks = [{"data": {"image": "a.jpg"}, "annotations": [{"result": [region]}]}]
    path = write(cases.with_photos(tmp_path) / "gt.json", tasks)
    assert boxes_of(opened(path)) == [("cat", (45, 30, 10, 40))]
    review = labelproof.open(path)
    review.move(label := review.ground_truth.objects("a.jpg")[0], 20, 5)
    review.save()
    region["value"] |= {"x": 35, "y": 55}
    assert json.loads(path.read_text()) == tasks
    review.set_polygons(label, [[(10, 20), (40, 20), (40, 60)]])
    review.save()
    assert boxes_of(opened(path)) == [("cat", BOX)]


def test_rolabelimg_turns_boxes_clockwise_by_radians(tmp_path):
    box = f"<cx>50</cx><cy>50</cy><w>10</w><h>5</h><angle>{np.arctan2(3, 4)}</angle>"
    turned = f"<object><name>cat</name><robndbox>{box}</robndbox></object>"
    side = opened(write(tmp_path / "a.xml", voc(turned))).sides[0]
    corners = [[47.5, 45], [55.5, 51], [52.5, 55], [44.5, 49]]
    assert (side.objects.extra.value(CORNERS, 0), side.source.writable) == (corners, False)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("p.json", [result(angle=30)], '"angle"'),
        ("p.json", [result(rbox=[25, 40, 30, 40, 30])], "degrees"),
        ("p.csv", "image,class,cx,cy,w,h,Theta,score\na.jpg,cat,25,40,30,40,30,.5", '"Theta"'),
        ("a.txt", "0 .125 .4 .15 .4 .5236 .9", "a size and an angle"),
    ],
)
def test_angles_that_are_not_read_forbid_a_score(tmp_path, name, content, words):
    truth = write(tmp_path / "gt.json", dataset([annotation(attributes={"rotation": 30})]))
    with pytest.raises(labelproof.MeaninglessScore, match=words):
        labelproof.open(truth, write(tmp_path / "p" / name, content))


@pytest.mark.parametrize("others", [0, 9])
def test_results_whose_name_fits_several_images_forbid_a_score(tmp_path, others):
    names = ["day/a", "night/a", *(f"day/b{at}" for at in range(others))]
    images = {at: f"{name}.jpg" for at, name in enumerate(names, 1)}
    truth = write(tmp_path / "gt.json", dataset(map(annotation, images), images))
    stems = [name.partition("/")[2] for name in names]
    found = write(tmp_path / "p.json", [result(stem, file_name=f"{stem}.jpg") for stem in stems])
    with pytest.raises(labelproof.MeaninglessScore, match="several images by this name"):
        labelproof.open(truth, found)


def test_results_with_a_file_per_class(tmp_path):
    upright = load(cases.voc_results(tmp_path / "voc"))
    assert summary(upright, 1) == [("a.jpg", "cat", BOX), ("b.jpg", "dog", (1, 2, 2, 2))]
    assert upright.sides[1].objects.score.tolist() == [0.9, 0.5]
    objects = load(cases.dota_results(tmp_path / "dota")).sides[1].objects
    assert objects.extra.value(CORNERS, 1) == [[5, 0], [10, 5], [5, 10], [0, 5]]
    write(tmp_path / "voc/p/comp3_det_val_cat.txt", "")
    with pytest.raises(InputError, match="several runs"):
        opened(tmp_path / "voc/p")


def test_a_keras_yolo_list_beside_its_photos(tmp_path):
    cases.with_photos(tmp_path)
    write(tmp_path / "images/_annotations.txt", "a.jpg 10,20,40,60,1 1,2,3,4,0\nb.jpg 1,2,3,4,1\n")
    project = opened(tmp_path / "images")
    assert [row[:2] for row in summary(project)] == [("a.jpg", "1"), ("a.jpg", "0"), ("b.jpg", "1")]


def test_via_takes_the_class_from_an_attribute_and_turns_ellipses_by_radians(tmp_path):
    project = load(cases.via_project(tmp_path))
    assert project.classes == ["cat", "dog"]
    assert summary(project)[2][2] == (45, 40, 10, 20)
    assert project.sides[0].source.attributes_of("dog") == [
        ("size", "choice", ("big", "small"), "big")
    ]


@pytest.mark.parametrize("form", ["xyxy", "xywh"])
@pytest.mark.parametrize("side", [0, 1])
def test_the_other_set_settles_corners_against_sizes(form, side, tmp_path):
    end = "50 70" if form == "xyxy" else "30 40"
    text = write(tmp_path / "text/a.txt", f"cat {'0.9 ' * side}20 30 {end}").parent
    record = (annotation if side else result)(bbox=[20, 30, 30, 40])
    other = write(tmp_path / "other.json", dataset([record], {1: "a.jpg"}))
    project = opened(*((other, text) if side else (text, other)))
    assert project.sides[side].source.format == f"text-{form}"
    write(other, dataset([record | {"bbox": [150, 1, 9, 9]}], {1: "a.jpg"}))
    with pytest.raises(AmbiguousFormat):
        opened(*((other, text) if side else (text, other)))


def test_a_few_boxes_with_swapped_corners_are_read_as_drawn(tmp_path):
    objects = [voc_object(corners=(40, 60, 10, 20)), *[voc_object()] * 4]
    project = opened(write(tmp_path / "a.xml", voc(*objects)))
    assert boxes_of(project) == [("cat", BOX)] * 5
    assert findings(project, "degenerate-shape")[0].objects.tolist() == [0]


def task(name, *annotations):
    return {"data": {"image": name}, "annotations": list(annotations)}


def drawn(author=1, label="cat", **more):
    box = {"x": 5, "y": 20, "width": 15, "height": 40, "rectanglelabels": [label]}
    return {"completed_by": author, "result": [cases.region("r", "rectanglelabels", **box)]} | more


def test_label_studio_tasks_that_nobody_labelled_are_no_ground_truth(tmp_path):
    tasks = [task("a.jpg", drawn()), task("a.jpg", drawn()), task("b.jpg", {"result": []})]
    tasks += [task("c.jpg"), task("d.jpg", {"was_cancelled": True, "result": []})]
    images = {1: "a.jpg", 3: "c.jpg", 4: "d.jpg", 2: "b.jpg"}
    found = dataset([result(image, score=image / 5) for image in (1, 3, 4)], images)
    review = labelproof.open(write(tmp_path / "gt.json", tasks), write(tmp_path / "p.json", found))
    assert (review.images.names, review.metrics["AP"]) == (["a.jpg", "b.jpg"], pytest.approx(1))


def test_label_studio_annotators_are_told_apart(tmp_path):
    tasks = [task("a.jpg", drawn(1), drawn(2, "dog")), task("b.jpg", drawn(2))]
    project = load(
        [Input(write(tmp_path / "gt.json", tasks), by="completed_by")], by="completed_by"
    )
    assert [[row[:2] for row in summary(project, side)] for side in (0, 1)] == [
        [("a.jpg", "cat")],
        [("a.jpg", "dog"), ("b.jpg", "cat")],
    ]


def test_each_label_studio_annotator_is_saved_into_their_own_annotation(tmp_path):
    path = write(tmp_path / "gt.json", [task("a.jpg", drawn(1), drawn(2, "dog"))])
    review = labelproof.open(path)
    first, second = review.sets
    first.locked = second.locked = False
    review.set_label(second.objects(0)[0], "cat")
    review.add_box(0, "owl", (1, 2, 3, 4), to=first)
    review.save()
    labels = [
        [region["value"]["rectanglelabels"][0] for region in annotation["result"]]
        for annotation in json.loads(path.read_text())[0]["annotations"]
    ]
    assert labels == [["cat", "owl"], ["cat"]]
    assert len(labelproof.open(path, people=False).sets) == 1


def test_label_studio_json_min_opens_and_is_not_written(tmp_path):
    place = {"x": 5, "y": 20, "width": 15, "height": 40}
    place |= {"original_width": 200, "original_height": 100}
    rows = [
        {"image": "a.jpg", "id": 1, "box": [place], "kind": [place | {"labels": ["cat"]}]},
        {"image": "b.jpg", "id": 2, "tag": [place | {"rectanglelabels": ["dog"]}]},
    ]
    rows = [row | {"annotator": 1, "annotation_id": 5} for row in rows] + [
        {"image": "c.jpg", "id": 3}
    ]
    project = opened(write(tmp_path / "gt.json", rows))
    assert summary(project) == [("a.jpg", "cat", BOX), ("b.jpg", "dog", BOX)]
    assert (project.images.names, project.sides[0].source.writable) == (["a.jpg", "b.jpg"], False)


def test_label_studio_brush_masks_are_read_and_saved(tmp_path):
    """The image is 2 x 2. A clear pixel is a repeated 0, and a red one is four plain values."""
    clear, red = "1" + "00" + "011" + "0" * 8, "0" + "00" + "011" + "1" * 8 + "0" * 16 + "1" * 8
    brush = cases.brush(16, clear + red + clear + clear)
    brush |= {"original_width": 2, "original_height": 2}
    project = opened(path := write(tmp_path / "gt.json", [task("a.jpg", {"result": [brush]})]))
    objects = project.sides[0].objects
    assert boxes_of(project) == [("cat", (1, 0, 1, 1))]
    objects.mask[0] = mask = Runs.from_patch(np.eye(2, dtype=bool), 0, 0, (2, 2))
    objects.xywh[0] = mask.bounds()
    save_source(project.sides[0].source, objects, project.classes)
    assert opened(path).sides[0].objects.mask[0] == mask
    assert json.loads(path.read_text())[0]["annotations"][0]["result"][0]["type"] == "brushlabels"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", voc(voc_object("狗"))),
        ("a.xml", cases.CVAT.replace("cat", "狗")),
        (
            "a.json",
            json.dumps(
                cases.labelme_file(cases.shape("polygon", cases.TRIANGLE, "狗")), ensure_ascii=False
            ),
        ),
        ("a.json", json.dumps([task("a.jpg", drawn(label="狗"))], ensure_ascii=False)),
        ("a.txt", "狗 100 200 20 30"),
    ],
)
def test_an_encoding_is_asked_for_and_kept(name, text, tmp_path):
    path = write(tmp_path / name, text.encode("gbk"))
    with pytest.raises(InputError, match="--encoding"):
        opened(path)
    project = opened(Input(path, encoding="gbk"))
    project.classes[project.classes.index("狗")] = "马"
    save_source(project.sides[0].source, project.sides[0].objects, project.classes)
    assert path.read_bytes() == text.replace("狗", "马").encode("gbk")


def test_open_images_checked_classes_and_hierarchy(tmp_path):
    (given,) = cases.open_images(tmp_path)
    path = given.path.rename(tmp_path / "test-annotations-bbox.csv")
    rows = "ImageID,Source,LabelName,Confidence\na,v,/m/1,1\na,v,/m/2,0\nc,v,/m/1,0\nz,v,/m/1,1\n"
    write(tmp_path / "test-annotations-human-imagelabels.csv", rows)
    below = [{"LabelName": "/m/3", "Subcategory": [{"LabelName": "/m/1"}]}, {"LabelName": "/m/2"}]
    hierarchy = write(tmp_path / "tree.json", {"LabelName": "/m/0", "Subcategory": below})
    project = opened(Input(path, hierarchy=hierarchy))
    assert (project.images.names, project.classes) == (["a", "b", "c"], ["cat", "dog", "owl"])
    negative, present, _, ancestors = project.federation
    assert (negative.tolist(), present.tolist(), ancestors) == (
        [[0, 1], [2, 0]],
        [[0, 0]],
        {0: [2]},
    )
