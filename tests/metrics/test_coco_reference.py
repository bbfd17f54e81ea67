import json

import numpy as np
import pytest

import labelproof
from labelproof.metrics.detection import average_precision, neighbours
from tests.reviews import CLASSES, cocoeval, figures_of, open_pair, random_pair, write_pair


def test_public_data_gives_the_published_figures(shared_data):
    rows = json.loads((shared_data / "expected.json").read_text())
    rows = [row for row in rows if row["options"][:1] == ["--task"]]
    assert len(rows) == 5
    for row in rows:
        paths = shared_data / row["gt"], shared_data / row["pred"]
        review = labelproof.open(*paths, task=row["options"][1])
        assert review.metrics == pytest.approx(row["metrics"], abs=1e-9), row["pred"]


@pytest.mark.parametrize("seed", range(120))
def test_boxes_equal_pycocotools(tmp_path, seed):
    paths = random_pair(tmp_path, seed)
    expected = figures_of(cocoeval(*paths))
    assert labelproof.open(*paths).metrics == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("task", ["masks", "boxes"])
@pytest.mark.parametrize("seed", range(200, 240))
def test_masks_and_their_boxes_equal_pycocotools(tmp_path, seed, task):
    paths = random_pair(tmp_path, seed, masks=True)
    expected = figures_of(cocoeval(*paths, task))
    assert labelproof.open(*paths, task=task).metrics == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(300, 330))
def test_matches_equal_pycocotools_at_any_threshold(tmp_path, seed):
    paths, iou = random_pair(tmp_path, seed), [0.2, 0.5, 0.75][seed % 3]
    evaluator = cocoeval(*paths, iouThrs=np.array([iou]), maxDets=[1, 10, 1000])
    expected = {
        (prediction - 1, int(label) - 1)
        for image in evaluator.evalImgs
        if image and image["aRng"] == [0, 1e10]
        for prediction, label, ignored in zip(
            image["dtIds"], image["dtMatches"][0], image["dtIgnore"][0], strict=True
        )
        if label and not ignored
    }
    review = labelproof.open(*paths, conf=0)
    review.iou = iou
    everything = [o for name in review.images.names for o in review.predictions.objects(name)]
    assert {(o.id, o.match.id) for o in everything if o.match} == expected
    assert review.counts["tp"] == len(expected)


@pytest.mark.parametrize("seed", range(400, 412))
def test_ap_per_class_and_per_image_equals_pycocotools(tmp_path, seed):
    paths = random_pair(tmp_path, seed)
    review = labelproof.open(*paths, conf=0)
    for row in review.per_class:
        expected = figures_of(cocoeval(*paths, catIds=[CLASSES.index(row["class"]) + 1]))
        assert row["AP"] == pytest.approx(expected["AP"], abs=1e-9)
    for number, row in enumerate(review.per_image, start=1):
        expected = figures_of(cocoeval(*paths, imgIds=[number]))
        assert row["AP"] == pytest.approx(expected["AP"], abs=1e-9)
    expected = figures_of(cocoeval(*paths))
    by_size = [expected[name] for name in ("APs", "APm", "APl")]
    assert [row["AP"] for row in review.per_size] == pytest.approx(by_size, abs=1e-9)


def test_batches_and_fast_sorts_change_nothing(tmp_path, monkeypatch):
    def figures(seed):
        review = labelproof.open(*random_pair(tmp_path, seed))
        return review.metrics, review.per_class, review.per_image

    expected = [figures(seed) for seed in range(12)]
    monkeypatch.setattr(average_precision, "BATCH", 4)
    monkeypatch.setattr(neighbours, "BATCH", 4)
    monkeypatch.setattr("labelproof.data.arrays._FEW", 1)
    assert [figures(seed) for seed in range(12)] == expected


BOX = [10, 10, 50, 50]


def test_annotation_id_zero_is_an_ordinary_object(tmp_path):
    paths = write_pair(tmp_path, [("cat", BOX, {"id": 0})], [("cat", BOX, {"score": 0.9})])
    assert figures_of(cocoeval(*paths))["AP"] == 0
    assert labelproof.open(*paths).metrics["AP"] == 1


def test_a_negative_box_is_a_false_positive(tmp_path):
    predictions = [("cat", [100, 100, -20, 20], 0.9), ("cat", BOX, 0.8)]
    review = open_pair(tmp_path, [("cat", BOX)], predictions)
    assert (review.metrics["AP"], review.counts["fp"]) == (0.5, 1)


def test_ignore_excuses_one_prediction(tmp_path):
    labels = [("cat", BOX, {"ignore": 1}), ("cat", [100, 100, 20, 20], {"ignore": 1})]
    counts = open_pair(tmp_path, labels, [("cat", BOX, 0.9), ("cat", BOX, 0.8)]).counts
    assert (counts["tp"], counts["fp"], counts["fn"]) == (0, 1, 0)


def test_the_limit_applies_to_ap_but_not_to_the_lists(tmp_path):
    predictions = [("cat", [150, 150, 9, 9], 0.9), ("cat", BOX, 0.8)]
    review = open_pair(tmp_path, [("cat", BOX)], predictions, max_dets=1)
    assert (review.metrics["AP"], review.metrics["AR1"], review.counts["tp"]) == (0, 0, 1)
    assert not {"AR10", "AR100"} & review.metrics.keys()
    assert "limit of 1 " in review.comparison.pairing.protocol.title
    assert [f.objects.tolist() for f in review.findings if f.code == "detection-limit"] == [[1]]


def test_predicted_masks_are_sized_by_their_pixels_even_with_a_box(tmp_path):
    small, speck = [[0, 0, 20, 0, 20, 20, 0, 20]], [[90, 90, 99, 90, 99, 99]]
    labels = [("cat", [0, 0, 20, 20], {"segmentation": small})]
    predictions = [
        ("cat", [50, 50, 120, 120], {"segmentation": speck, "score": 0.9}),
        ("cat", [0, 0, 20, 20], {"segmentation": small, "score": 0.8}),
    ]
    assert labelproof.open(*write_pair(tmp_path, labels, predictions)).metrics["APs"] == 0.5
