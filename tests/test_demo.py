import json
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from panopticapi.evaluation import pq_compute_single_core
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import labelproof
from labelproof.demo import Demo, demo_request, write_demo
from labelproof.demo.scenes import PLACES, draw_scene
from labelproof.demo.stage import STUFF, THINGS
from tests.maps.sets import Opened

Record = dict[str, Any]


@pytest.fixture(scope="module")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Demo:
    return write_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def annotations(demo: Demo) -> list[Record]:
    records: list[Record] = json.loads(demo.ground_truth.read_text())["annotations"]
    return records


def contents(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}


def overlap(a: Record, b: Record, field: str) -> float:
    return float(coco_mask.iou([a[field]], [b[field]], [b["iscrowd"]])[0, 0])


def outcomes(labels: list[Record], predictions: list[Record], field: str) -> list[str]:
    """What becomes of each prediction and label of one image, at IoU 0.5 and confidence 0.25."""
    objects = [label for label in labels if not label["iscrowd"]]
    crowds = [label for label in labels if label["iscrowd"]]
    taken = np.zeros(len(objects), bool)
    kinds = []
    for found in sorted(predictions, key=lambda found: -found["score"]):
        ious = np.array([overlap(found, label, field) for label in objects])
        same = np.array([label["category_id"] == found["category_id"] for label in objects])
        free = ious * (same & ~taken)
        if free.max() >= 0.5:
            taken[free.argmax()] = True
            kinds.append("right" if found["score"] >= 0.25 else "low confidence")
        elif found["score"] >= 0.25:
            conditions = {
                "crowd": any(overlap(found, crowd, field) >= 0.5 for crowd in crowds),
                "localisation": 0.1 <= (ious * same).max() <= 0.5,
                "class": (ious * ~same).max() >= 0.5,
                "duplicate": (ious * same).max() >= 0.5,
                "background": ious.max() <= 0.1,
            }
            kinds.append(next((kind for kind, fits in conditions.items() if fits), "both"))
    return kinds + ["miss"] * int((~taken).sum())


def test_same_seed_gives_same_bytes(demo: Demo, tmp_path: Path) -> None:
    reports: list[tuple[str, float | None]] = []
    write_demo(tmp_path, progress=lambda step, done: reports.append((step, done)))
    assert contents(tmp_path) == contents(demo.images.parent)
    assert reports == [("Drawing scenes", done / 36) for done in range(37)]


def test_another_seed_draws_another_scene() -> None:
    assert draw_scene("park", 1, seed=0).picture != draw_scene("park", 1, seed=1).picture


def test_progress_can_cancel(tmp_path: Path) -> None:
    def cancel(step: str, done: float | None) -> None:
        if done:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        write_demo(tmp_path, progress=cancel)
    assert not list(tmp_path.glob("*.json"))


def test_every_listed_image_is_written(demo: Demo) -> None:
    images = json.loads(demo.ground_truth.read_text())["images"]
    assert len(images) == 36
    for image in images:
        with Image.open(demo.images / image["file_name"]) as photo:
            assert photo.size == (image["width"], image["height"]) == (960, 600)


@pytest.mark.parametrize("place", PLACES)
def test_segment_map_covers_the_scene_and_gives_the_masks(place: str) -> None:
    scene = draw_scene(place, 1, seed=0)
    assert set(np.unique(scene.segment_map)) <= {*range(1, len(STUFF) + 1), *scene.instances}
    for segment, instance in scene.instances.items():
        pixels = coco_mask.decode(instance.mask.as_coco())
        assert np.array_equal(pixels, scene.segment_map == segment)


def test_labels_are_consistent_but_for_the_format_faults(annotations: list[Record]) -> None:
    masks = [label["segmentation"] for label in annotations]
    assert [label["area"] for label in annotations] == [coco_mask.area(mask) for mask in masks]
    [overhanging] = [
        label["bbox"]
        for label, box in zip(annotations, coco_mask.toBbox(masks).tolist(), strict=True)
        if label["bbox"] != box
    ]
    assert overhanging[0] < -1
    assert len({label["id"] for label in annotations}) == len(annotations) - 1
    assert len({label["category_id"] for label in annotations}) == len(THINGS)


def test_some_objects_are_labelled_twice(annotations: list[Record]) -> None:
    twins = [
        (a, b)
        for a, b in pairwise(annotations)
        if a["id"] != b["id"] and a["image_id"] == b["image_id"] and overlap(a, b, "bbox") > 0.9
    ]
    assert len(twins) >= 3


def test_pycocotools_scores_a_decent_detector(demo: Demo) -> None:
    truth = COCO(demo.ground_truth)
    stats = []
    for task in "bbox", "segm":
        evaluation = COCOeval(truth, truth.loadRes(str(demo.predictions)), task)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        stats.append(evaluation.stats)
    (box_ap, _, _, small, _, large), mask_ap = stats[0][:6], stats[1][0]
    assert 0.55 < box_ap < 0.65
    assert box_ap - 0.1 < mask_ap < box_ap
    assert 0 < small < large


@pytest.mark.parametrize("field", ["bbox", "segmentation"])
def test_every_kind_of_error_is_planted(demo: Demo, annotations: list[Record], field: str) -> None:
    predictions = json.loads(demo.predictions.read_text())
    per_image = [
        outcomes(
            [label for label in annotations if label["image_id"] == image],
            [found for found in predictions if found["image_id"] == image],
            field,
        )
        for image in range(1, 37)
    ]
    counts = Counter(kind for kinds in per_image for kind in kinds)
    errors = "duplicate", "class", "localisation", "both", "background", "miss", "low confidence"
    assert all(counts[kind] >= 3 for kind in (*errors, "crowd")), counts
    assert counts["right"] > 0.8 * len(annotations)
    assert sum(set(kinds) == {"right"} for kinds in per_image) >= 4


def test_semantic_maps_are_the_panoptic_ones_by_class(demo: Demo) -> None:
    for files in demo.map_files:
        panoptic, semantic = Opened(files.panoptic), Opened(files.semantic)
        assert panoptic.codes() == semantic.codes() == []
        assert panoptic.project.images.photos == semantic.project.images.photos
        assert {photo.parent for photo in semantic.project.images.photos} == {demo.images}
        assert panoptic.areas() == semantic.areas()


def test_panopticapi_scores_a_decent_model(demo: Demo) -> None:
    paths = demo.panoptic_truth, demo.panoptic_predictions
    truth, predicted = (json.loads(path.read_text()) for path in paths)
    categories = {category["id"]: category for category in truth["categories"]}
    pairs = list(zip(truth["annotations"], predicted["annotations"], strict=True))
    folders = [str(path.with_suffix("")) for path in paths]
    statistics = pq_compute_single_core(0, pairs, *folders, categories)
    assert 0.65 < statistics.pq_average(categories, isthing=None)[0]["pq"] < 0.78
    segments = [record["segments_info"] for record in truth["annotations"]]
    assert sum(info["iscrowd"] for infos in segments for info in infos) >= 3
    assert sum(sum(info["area"] for info in infos) < 960 * 600 for infos in segments) >= 3


@pytest.mark.parametrize("task", ["boxes", "masks"])
def test_each_annotator_has_a_habit_of_their_own(demo: Demo, task: str) -> None:
    team = labelproof.open(demo.gold, *demo.annotators, gold=True, task=task).team
    kinds = [{habit.kind for habit in team.habits(owner)} for owner in team.annotators]
    assert kinds == [{"width"}, {"missing"}, {"wrong_class", "extra"}]
    assert [card.decision for card in team.scorecards] == ["accept", "check_more", "reject"]
    assert len(team.consensus.disputes) > 5
    assert not team.findings


def test_the_second_model_is_weaker(demo: Demo) -> None:
    first, second = (
        labelproof.open(demo.ground_truth, path).metrics["AP"]
        for path in (demo.predictions, demo.second_predictions)
    )
    assert first is not None
    assert second is not None
    assert 0.2 < second < first - 0.1


def opened(name: str, folder: Path) -> labelproof.Review:
    paths, _ = demo_request(name, folder)
    review = labelproof.open(*paths)
    assert (review.task, review.blocking) == (name, [])
    assert all(review.images.photos)
    return review


def test_the_poses_have_every_kind_of_wrong_point(tmp_path: Path) -> None:
    review = opened("keypoints", tmp_path)
    chart = review.analysis().makers()["joint_kinds"]()
    assert all(chart.series[0].values > 0)
    truth = COCO(tmp_path / "ground_truth.json")
    evaluation = COCOeval(truth, truth.loadRes(str(tmp_path / "predictions.json")), "keypoints")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert 0.4 < review.metrics["AP"] == pytest.approx(evaluation.stats[0], abs=1e-9)


def test_the_rotated_boxes_are_tilted_and_mostly_found(tmp_path: Path) -> None:
    review = opened("rotated", tmp_path)
    assert all(label.corners is not None for label in review.ground_truth.objects(0))
    assert 0.5 < review.metrics["AP"] < 0.7
    assert review.counts["fp"] > 20


def test_the_classifier_is_decent_and_confuses_look_alikes(tmp_path: Path) -> None:
    review = opened("classes", tmp_path)
    assert len(review.images) > 200
    assert 0.8 < review.metrics["accuracy"] < 0.97 < review.metrics["top5"]
