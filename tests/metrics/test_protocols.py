"""Boundary AP, Open Images and Ultralytics."""

import contextlib
import io
import json
import subprocess

import numpy as np
import pytest

import labelproof
from labelproof import Kind
from labelproof.data.declarations import Federation
from tests.benchmarks.generate import generate
from tests.random_edits import assert_same, edit_at_random
from tests.reviews import figures_of, open_pair, random_pair, write_pair

BOX, ELSEWHERE = [10, 10, 50, 50], [150, 100, 50, 50]


@pytest.mark.parametrize("seed", range(203, 218))
def test_boundary_ap_equals_faster_coco_eval(tmp_path, seed):
    from faster_coco_eval import COCO, COCOeval_faster

    paths = random_pair(tmp_path, seed, masks=True)
    while "[]" in paths[0].read_text() + paths[1].read_text():
        random_pair(tmp_path, seed := seed + 100, masks=True)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(str(paths[0]))
        evaluator = COCOeval_faster(truth, truth.loadRes(str(paths[1])), "boundary")
        evaluator.run()
    evaluator.stats = evaluator.stats[:12]
    review = labelproof.open(*paths, protocol="boundary", as_is=True)
    assert review.metrics == pytest.approx(figures_of(evaluator), abs=1e-9)


def test_a_protocol_that_does_not_fit_the_task_is_refused(tmp_path):
    with pytest.raises(labelproof.InputError, match="boxes task cannot follow the boundary"):
        assert open_pair(tmp_path, [("cat", BOX)], [], protocol="boundary").metrics


def test_a_group_is_one_object_and_the_second_choice(tmp_path):
    labels = [("cat", [0, 0, 120, 120], {"iscrowd": 1}), ("cat", BOX), ("cat", ELSEWHERE)]
    predictions = [
        ("cat", BOX, 0.9),
        ("cat", [100, 0, 50, 20], 0.8),
        ("cat", BOX, 0.7),
        ("cat", [70, 70, 20, 20], 0.6),
    ]
    review = open_pair(tmp_path, labels, predictions, protocol="openimages")
    kinds = [each.kind for each in review.predictions.objects(0)]
    assert kinds == [Kind.MATCH, Kind.LOCALISATION, Kind.MATCH, Kind.IGNORED]
    assert review.predictions.objects(0)[3].reason.startswith("Not counted: it lies on cat #1")
    assert review.metrics == pytest.approx({"mAP": (1 + 2 / 3) / 3})


def open_images(tmp_path, monkeypatch, labels, predictions, negative=(), positive=(), **more):
    """Two images, with what the files of Open Images add to boxes."""
    rows = (np.array(own, np.int64).reshape(-1, 2) for own in (negative, positive))
    federation = Federation(*rows, {}, **more)
    monkeypatch.setattr("labelproof.formats.project.Project.federation", federation)
    paths = write_pair(tmp_path, labels, predictions, images=2)
    return labelproof.open(*paths, protocol="openimages")


def test_only_verified_classes_count_on_an_image(tmp_path, monkeypatch):
    predictions = [("cat", BOX, {"score": 0.9, "image_id": 2}), ("cat", BOX, {"score": 0.8})]
    for negative, expected in ([(0, 1)], 1), ([(1, 0)], 0.5), ([], 0.5):
        review = open_images(tmp_path, monkeypatch, [("cat", BOX)], predictions, negative)
        assert review.metrics["mAP"] == expected


def test_a_label_counts_for_the_ancestors_of_its_class(tmp_path, monkeypatch):
    labels = [("cat", BOX), ("dog", ELSEWHERE)]
    predictions = [("cat", BOX, {"score": 0.9}), ("bird", BOX, {"score": 0.8})]
    review = open_images(tmp_path, monkeypatch, labels, predictions, ancestors={0: [2], 1: [2]})
    assert review.metrics["mAP"] == pytest.approx((1 + 0 + 0.5) / 3)
    assert review.counts["fp"] == 0
    assert "is also a bird" in review.predictions.objects(0)[1].reason
    rng, review.predictions.locked = np.random.default_rng(0), False
    for _ in range(40):
        edit_at_random(review, rng)
        assert_same(review, review.copy())


@pytest.mark.parametrize("protocol", ["openimages", "ultralytics", "boundary"])
@pytest.mark.parametrize("seed", range(200, 206))
def test_live_figures_equal_those_from_scratch(tmp_path, seed, protocol):
    rng, paths = np.random.default_rng(seed), random_pair(tmp_path, seed, protocol == "boundary")
    review = labelproof.open(*paths, protocol=protocol, as_is=True, max_dets=[9, None][seed % 2])
    review.predictions.locked = False
    for _ in range(20):
        edit_at_random(review, rng)
        review.comparison.prepare()
    assert_same(review, review.copy())


def test_ultralytics_has_no_crowds_and_no_repeated_labels(tmp_path):
    labels = [("cat", BOX), ("cat", BOX), ("cat", ELSEWHERE, {"iscrowd": 1})]
    review = open_pair(tmp_path, labels, [("cat", BOX, 0.8)], protocol="ultralytics")
    assert review.metrics == pytest.approx({"mAP50-95": 0.995, "mAP50": 0.995, "mAP75": 0.995})
    predictions = [("cat", ELSEWHERE, 0.9), ("cat", BOX, 0.8), ("cat", BOX, 0.7)]
    review = open_pair(tmp_path, labels, predictions, protocol="ultralytics")
    assert (review.metrics["mAP50"], review.counts["fp"]) == (pytest.approx(0.4975), 2)


VALIDATOR = """
import json, sys, numpy as np, torch
from ultralytics.models.yolo.detect import DetectionValidator
from ultralytics.utils.metrics import ap_per_class

def batch(records):
    xywh = torch.tensor([r["bbox"] for r in records], dtype=torch.float32).reshape(-1, 4)
    labels = torch.tensor([r["category_id"] for r in records], dtype=torch.float32)
    return {"bboxes": torch.cat([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]], 1), "cls": labels}

validator, found = DetectionValidator(save_dir=__import__("pathlib").Path(sys.argv[1])), []
for truth, results in zip(sys.argv[2::2], sys.argv[3::2]):
    truth, results, parts = json.load(open(truth)), json.load(open(results)), []
    for image in truth["images"]:
        labels = [a for a in truth["annotations"] if a["image_id"] == image["id"]]
        labels = batch([a for a in labels if not a["iscrowd"]])
        own = [r for r in results if r["image_id"] == image["id"]]
        own = sorted(own, key=lambda r: -r["score"])[:300]
        hits = validator._process_batch(batch(own), labels)["tp"]
        parts.append((hits, [r["score"] for r in own], batch(own)["cls"], labels["cls"]))
    ap = ap_per_class(*map(np.concatenate, zip(*parts)))[5]
    found.append({"mAP50-95": ap.mean(), "mAP50": ap[:, 0].mean(), "mAP75": ap[:, 5].mean()})
print(json.dumps(found))
"""


def test_ultralytics_map_equals_its_validator(tmp_path, readers):
    pairs = []
    for seed, (images, per_image) in enumerate([(40, 30), (5, 60), (4, 400), (100, 10)]):
        pairs.append(generate(tmp_path / str(seed), seed, images, per_image, classes=6))
        results = json.loads(pairs[-1][1].read_text())
        for number, result in enumerate(results):  # its sort is unstable
            result["score"] += number * 1e-10
        pairs[-1][1].write_text(json.dumps(results))
    command = [readers, "-c", VALIDATOR, tmp_path, *(path for pair in pairs for path in pair)]
    printed = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert printed.returncode == 0, printed.stderr
    for paths, expected in zip(pairs, json.loads(printed.stdout.splitlines()[-1]), strict=True):
        review = labelproof.open(*paths, protocol="ultralytics", as_is=True)
        assert review.metrics == pytest.approx(expected, abs=1e-6)
