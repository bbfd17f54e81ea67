import numpy as np
import pytest
import shapely

import labelproof
from labelproof.data.objects import Objects
from labelproof.metrics.rotated import RotatedGeometry
from labelproof.metrics.similarity import Selection
from tests.random_edits import assert_same, edit_at_random
from tests.reviews import CLASSES, cocoeval, figures_of, random_pair, write_pair

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def rectangles(rng, count):
    """Few angles and places, so that sides often coincide, or all but."""
    angle = rng.choice([0, 1e-7, 0.3, np.pi / 4, np.pi / 2, 2], count)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    sized = SQUARE * rng.choice([4, 20, 40], (count, 1, 2))
    return sized @ turn.transpose(2, 0, 1) + rng.choice([5000, 5010, 5020], (count, 1, 2))


def selection(corners):
    zeros = np.zeros(len(corners), np.int64)
    objects = Objects.of_boxes(zeros, zeros, np.zeros((len(corners), 4)))
    objects.set_corners(corners)
    return Selection(objects, np.arange(len(corners)), zeros), corners.round(6)


@pytest.mark.parametrize("shapes", ["rectangles", "any four points"])
@pytest.mark.parametrize("least", [0, 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_iou_is_that_of_shapely(seed, least, shapes):
    rng = np.random.default_rng(seed)
    (first, ours), (second, theirs) = (
        selection(rectangles(rng, 60) if shapes == "rectangles" else rng.integers(0, 5, (60, 4, 2)))
        for _ in "ab"
    )
    a, b = (shapely.make_valid(shapely.polygons(own), method="structure") for own in (ours, theirs))
    shared = shapely.area(shapely.intersection(a[:, None], b))
    expected = shared / np.maximum(shapely.area(a)[:, None] + shapely.area(b) - shared, 1e-9)
    found, pairs = np.zeros((60, 60)), RotatedGeometry().overlaps(first, second, least)
    found[pairs.truth, pairs.prediction] = pairs.iou
    clear = abs(expected - 0.5) > 1e-9
    assert found[clear] == pytest.approx((expected * (expected >= least))[clear], abs=1e-9)
    assert found.max() <= 1


def test_crossed_boxes_do_not_match(tmp_path):
    box = [20, 95, 100, 10]
    label, prediction = {"attributes": {"rotation": 45}}, {"attributes": {"rotation": 135}}
    paths = write_pair(tmp_path, [("cat", box, label)], [("cat", box, prediction | {"score": 0.9})])
    review = labelproof.open(*paths)
    assert (review.task, review.metrics["AP"]) == ("rotated", 0)
    assert review.predictions.objects(0)[0].iou == pytest.approx(100 / 1900)
    review.rotate(review.ground_truth.objects(0), 90)
    assert review.metrics["AP"] == 1


@pytest.mark.parametrize("seed", range(10))
def test_upright_boxes_score_as_in_pycocotools(tmp_path, seed):
    paths = random_pair(tmp_path, seed)
    metrics = labelproof.open(*paths, task="rotated").metrics
    assert metrics == pytest.approx(figures_of(cocoeval(*paths)), abs=1e-9)


def test_a_polygon_of_four_corners_takes_part_and_voc_adds_no_pixel(tmp_path):
    diamond = {"segmentation": [[10, 0, 20, 10, 10, 20, 0, 10]]}
    box = [0, 0, 20, 20]
    paths = write_pair(tmp_path, [("cat", box, diamond)], [("cat", box, {"score": 0.9})])
    review = labelproof.open(*paths, task="rotated", protocol="voc")
    assert review.predictions.objects(0)[0].iou == 0.5


@pytest.mark.parametrize("seed", range(8))
def test_live_figures_equal_those_from_scratch(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def heap(**more):
        boxes = (rng.choice([40, 50, 90], (20, 4)) + rng.random((20, 4))).round(2).tolist()
        turned = ({"attributes": {"rotation": int(a)}} for a in rng.choice([0, 20, 25], 20))
        return [(rng.choice(CLASSES), b, t | more) for b, t in zip(boxes, turned, strict=True)]

    review = labelproof.open(*write_pair(tmp_path, heap(), heap(score=0.9)), as_is=True)
    review.predictions.locked = False
    for _ in range(20):
        edit_at_random(review, rng)
        review.rotate(rng.choice(review.ground_truth.objects(0)), rng.uniform(-10, 10))
        assert_same(review, review.copy())


def test_a_protocol_for_upright_boxes_is_refused_unless_they_are_asked_for(tmp_path):
    turned = "cat", [20, 95, 100, 10], {"attributes": {"rotation": 45}, "score": 0.9}
    paths = write_pair(tmp_path, [turned], [turned])
    with pytest.raises(labelproof.InputError, match="rotated task cannot follow"):
        assert labelproof.open(*paths, protocol="ultralytics").metrics
    review = labelproof.open(*paths, protocol="ultralytics", task="boxes")
    assert review.metrics["mAP50"] == pytest.approx(0.995)
