import json
import sys
import types

import numpy as np
import pytest

import labelproof
from tests.random_edits import assert_same, edit_at_random
from tests.reviews import random_pair

KEYS = {"AR300": "AR@300", "AR7": "AR@300", "ARs": "ARs@300", "ARm": "ARm@300", "ARl": "ARl@300"}


@pytest.fixture
def lvis_figures(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", types.ModuleType("cv2"))  # only for drawing
    monkeypatch.setattr(np, "float", float, raising=False)
    from lvis import LVIS, LVISEval, LVISResults

    def figures(truth, predictions, task, limit=300):
        dataset = LVIS(str(truth))
        evaluator = LVISEval(
            dataset,
            LVISResults(dataset, str(predictions), limit),
            {"boxes": "bbox", "masks": "segm"}[task],
        )
        evaluator.run()
        return {name: None if value == -1 else value for name, value in evaluator.results.items()}

    return figures


def random_lvis(folder, seed, masks):
    truth, predictions = random_pair(folder, seed, masks)
    while predictions.read_text() == "[]":  # the lvis package cannot load empty results
        random_pair(folder, seed := seed + 1000, masks)
    rng, dataset = np.random.default_rng(seed), json.loads(truth.read_text())
    for image in dataset["images"]:
        image["neg_category_ids"] = [c for c in (1, 2, 3) if rng.random() < 0.5]
        image["not_exhaustive_category_ids"] = [c for c in (1, 2) if rng.random() < 0.3]
    for category in dataset["categories"]:
        category["frequency"] = str(rng.choice(["r", "c", "f"]))
    for annotation in dataset["annotations"]:
        del annotation["iscrowd"]
        annotation["ignore"] = int(rng.random() < 0.1)
    truth.write_text(json.dumps(dataset))
    return truth, predictions


@pytest.mark.parametrize("seed", range(40))
def test_figures_equal_the_lvis_package(tmp_path, lvis_figures, seed):
    task, limit = "masks" if seed % 4 == 0 else "boxes", [300, 7][seed % 2]
    paths = random_lvis(tmp_path, seed, task == "masks")
    metrics = labelproof.open(
        *paths, protocol="lvis", task=task, max_dets=limit, as_is=True
    ).metrics
    expected = lvis_figures(*paths, task, limit)
    assert {KEYS.get(name, name): value for name, value in metrics.items()} == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("seed", range(15))
def test_edits_keep_the_figures_exact_across_the_image_limit(tmp_path, seed):
    rng, paths = np.random.default_rng(seed), random_lvis(tmp_path, seed, masks=False)
    options = {"protocol": "lvis", "max_dets": 5, "as_is": True}
    review = labelproof.open(*paths, **options)
    review.predictions.locked = False
    for _ in range(30):
        edit_at_random(review, rng, crowds=False)
        assert review.metrics
    review.save()
    assert_same(review, labelproof.open(*paths, **options, iou=review.iou, conf=review.conf))


def test_the_protocol_needs_lvis_labels(tmp_path):
    with pytest.raises(labelproof.InputError, match="neg_category_ids"):
        labelproof.open(*random_pair(tmp_path, 0), protocol="lvis")
