"""A repair is data: its values alone make it again."""

import json

import numpy as np
import pytest

from labelproof import InputError
from labelproof.checks.mismatches import (
    class_map,
    recover_repair,
    repair_from,
    repair_name,
    with_classes_renamed,
)
from labelproof.data.columns import CORNERS, KEYPOINTS
from tests.checks.mismatch_cases import IN_COCO, IN_MASKS, found_in, generated


def sets(project):
    return project.images, project.classes, project.sides


def repaired(project, values):
    repair = repair_from(values, *sets(project))
    objects = project.sides[repair.side].objects.copy()
    repair.apply(objects)
    return objects


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda pair: pair.with_boxes(IN_COCO["mirrored, stretched"][1]),
        lambda pair: pair.with_truth_boxes(IN_COCO["xyxy"][1]),
        lambda pair: pair.with_classes(lambda key: key - 1),
        lambda pair: pair.with_masks(IN_MASKS["stretched"][1]),
    ],
)
def test_values_that_went_through_json_make_the_same_repair(tmp_path, corrupt):
    project = corrupt(generated(1, images=16, masks=True)).open(tmp_path)
    found = found_in(project)[0]
    values = json.loads(json.dumps(found.values))
    assert values == found.values
    assert repair_name(values) == found.repair
    again, objects = repaired(project, values), project.sides[found.side].objects
    assert again.differs(objects).any()
    found.apply(objects)
    assert not again.differs(objects).any()


def test_stored_values_apply_whatever_a_search_would_say(tmp_path):
    project = generated(0).open(tmp_path)
    values = {"kind": "boxes", "side": 1, "reading": {}, "placement": "offset"}
    moved = repaired(project, values | {"fitted": {"x": 3, "y": -7}})
    assert moved.xywh == pytest.approx(project.sides[1].objects.xywh + np.array([-3, 7, 0, 0]))
    for damaged in values, values | {"placement": "other"}, {"kind": "other"}, {"kind": "maps"}:
        with pytest.raises(InputError, match="stored repair"):
            repair_from(damaged, *sets(project))


@pytest.mark.parametrize(
    ("sentence", "placement", "fitted"),
    [
        ("Undo an offset of (-70, 45) pixels", "offset", {"x": -70, "y": 45}),
        ("Undo a resize by a factor of 0.5005", "factor", {"factor": 0.5005}),
        ("Undo a letterbox of 1280×736", "letterbox", {"width": 1280, "height": 736}),
        ("Undo a letterbox of 640×640", "square-letterbox", {"side": 640}),
        ("Undo a letterbox with a long side of 96", "least-letterbox", {"side": 96}),
        ("Undo a resize to a short side of 8, within 1333", "short-side-within-1333", {"side": 8}),
        (
            "Undo a top-bottom flip and a resize to a long side of 9",
            "upside-down+long-side",
            {"side": 9},
        ),
        (
            "Read the boxes as y1,x1,y2,x2 and undo a resize to 9×7",
            "resize",
            {"width": 9, "height": 7},
        ),
        ("Read the boxes as cx,cy,w,h in fractions of the image", "", {}),
        ("Read the boxes as pixels and undo a rotation by 180°", "half-turn", {}),
    ],
)
def test_the_sentences_of_version_1_keep_their_values(tmp_path, sentence, placement, fitted):
    project = generated(0).with_boxes(IN_COCO["halved"][1]).open(tmp_path)
    values = recover_repair(sentence, ("box-scale",), 1, *sets(project))
    assert (values["placement"], values["fitted"]) == (placement, fitted)
    assert repair_name(values) == sentence


def test_a_sentence_without_values_is_searched_for(tmp_path):
    sentence, codes = "Read the class numbers as one too low", ("class-mapping",)
    shifted = generated(0).with_classes(lambda key: key - 1).open(tmp_path)
    assert repair_name(recover_repair(sentence, codes, 1, *sets(shifted))) == sentence
    assert recover_repair(sentence, codes, 1, *sets(generated(0).open(tmp_path))) is None


def test_a_class_map_follows_a_renamed_class(tmp_path):
    project = generated(0).open(tmp_path)
    values = class_map({"dgo": "car", "car": "dgo"})
    before = project.sides[1].objects.label
    after = repaired(project, with_classes_renamed(values, {"dgo": "dog"})).label
    assert after.tolist() == [{1: 2, 2: 1}.get(label, label) for label in before.tolist()]


@pytest.mark.parametrize("column", [CORNERS, KEYPOINTS])
def test_corners_and_keypoints_go_with_their_boxes(tmp_path, column):
    def with_points(pair, name):
        project = pair.open(tmp_path / name)
        objects = project.sides[1].objects
        start, size = objects.xywh[:, None, :2], objects.xywh[:, None, 2:]
        points = start + size * np.array([[0.5, 0], [1, 0.5], [0.5, 1], [0, 0.5]])
        if column is CORNERS:
            objects.set_corners(points)
        else:
            cells = np.dstack([points, np.full(points.shape[:2], 2)])
            objects.put(KEYPOINTS, np.hstack([cells, np.zeros((len(cells), 1, 3))]))
        return project

    pair = generated(2)
    clean = with_points(pair, "clean").sides[1].objects
    project = with_points(pair.with_boxes(IN_COCO["stretched"][1]), "stretched")
    objects = repaired(project, found_in(project)[0].values)
    assert objects.cells(column) == pytest.approx(clean.cells(column), abs=0.01)
    assert objects.area == pytest.approx(clean.area, rel=0.01)
