import json
import sys
from collections import Counter
from unittest.mock import MagicMock

import numpy as np
import pytest

import labelproof
from labelproof.metrics.outcomes import Kind
from tests.benchmarks.generate import generate
from tests.map_reviews import random_panoptic
from tests.metrics.test_lvis import random_lvis
from tests.reviews import open_pair, random_pair

TIDE_NAMES = {
    "Cls": "wrong_class",
    "Loc": "localisation",
    "Both": "both",
    "Dupe": "duplicate",
    "Bkg": "background",
    "Miss": "missed",
}


@pytest.fixture
def tidecv(monkeypatch):
    for name in "cv2", "pandas", "seaborn", "tidecv.plotting", "matplotlib", "matplotlib.pyplot":
        monkeypatch.setitem(sys.modules, name, MagicMock())  # only for drawing
    return pytest.importorskip("tidecv")


@pytest.mark.parametrize(("seed", "iou"), [(0, 0.5), (1, 0.5), (2, 0.5), (3, 0.75), (4, 0.3)])
def test_kinds_and_costs_agree_with_tidecv(tmp_path, tidecv, monkeypatch, seed, iou):
    """No crowds, under 100 predictions an image, labels in every class, and its recall levels."""
    paths = generate(tmp_path, seed, images=40, per_image=35, classes=4)
    dataset, results = (json.loads(path.read_text()) for path in paths)
    truth, predicted = tidecv.Data("truth"), tidecv.Data("predicted")
    for label in dataset["annotations"]:
        label["iscrowd"] = 0
        truth.add_ground_truth(label["image_id"], label["category_id"], label["bbox"])
    for number, result in enumerate(results):
        result["score"] += number * 1e-9  # tidecv ranks errors before matches of the same score
        predicted.add_detection(*map(result.get, ("image_id", "category_id", "score", "bbox")))
    for path, content in zip(paths, (dataset, results), strict=True):
        path.write_text(json.dumps(content))
    run = tidecv.TIDE(pos_threshold=iou).evaluate(truth, predicted, mode=tidecv.TIDE.BOX)

    review = labelproof.open(*paths, iou=iou)
    monkeypatch.setitem(vars(review.protocol), "recall_levels", np.arange(101) / 100)
    costs = review.analysis().as_json()["costs"]

    counts = {TIDE_NAMES[kind.short_name]: len(errors) for kind, errors in run.error_dict.items()}
    gains = {TIDE_NAMES[k.short_name]: gain / 100 for k, gain in run.fix_main_errors().items()}
    assert costs["counts"] == counts
    assert costs["score"] == pytest.approx(run.ap / 100, abs=1e-9)
    assert costs["overall"] == pytest.approx(gains, abs=1e-9)
    assert all(gains[kind] for kind in ("wrong_class", "localisation", "background", "missed"))


def slow_precision(entries, positives, levels):
    """Entries are (rank, is a hit)."""
    hits = np.cumsum([hit for _, hit in sorted(entries)])
    points = [(found / positives, found / (n + 1)) for n, found in enumerate(hits)]
    steps = np.arange(1, positives + 1) / positives if levels is None else levels
    return np.mean([max([p for r, p in points if r >= step], default=0) for step in steps])


def slow_scores(review, fix):
    """AP by class with one kind fixed, from what the review says of each single object."""
    review.conf = -1
    labels, predictions = (
        [o for name in review.images.names for o in owner.objects(name)] for owner in review.pair
    )
    outcomes = review.comparison.outcomes

    def rank(o):
        return -o.score, o.image_index * (review.protocol.name == "coco"), o.id

    depth, kept = Counter(), []
    for o in sorted(predictions, key=rank):
        depth[o.image, o.label] += 1
        if depth[o.image, o.label] <= (review.protocol.limit or np.inf):
            kept.append((o, Kind(outcomes[1].kind[o.id]), outcomes[1].links.other[o.id]))
    wanted = {o.id: o.label for o in labels if outcomes[0].kind[o.id] != Kind.IGNORED}
    owners = {target: o for o, kind, target in kept if kind == Kind.MATCH}
    for o, kind, target in kept:
        if kind in (Kind.LOCALISATION, Kind.WRONG_CLASS):
            owners.setdefault(target, o)

    entries = {name: [] for name in review.classes}
    for o, kind, target in kept:
        if kind.key not in (fix, "ignored"):
            entries[o.label].append((rank(o), kind == Kind.MATCH))
        elif kind.key == fix and owners.get(target) is o:
            entries[wanted[target]].append((rank(o), True))
    positives = Counter(name for id_, name in wanted.items() if fix != "missed" or id_ in owners)
    levels = review.protocol.recall_levels
    return {name: slow_precision(entries[name], n, levels) for name, n in positives.items()}


@pytest.mark.parametrize("seed", range(24))
def test_costs_equal_a_slow_recomputation(tmp_path, seed):
    protocol = ("coco", "coco", "voc", "voc07")[seed % 4]
    options = {"max_dets": 5} if seed % 4 == 1 else {}
    paths = random_pair(tmp_path, seed, masks=seed % 8 == 0)
    review = labelproof.open(*paths, protocol=protocol, as_is=True, **options)
    costs, before = review.analysis().as_json()["costs"], slow_scores(review, None)

    assert costs["score"] == pytest.approx(review.metrics.get("AP50", review.metrics.get("mAP")))
    assert {row["class"]: row["score"] for row in costs["per_class"]} == pytest.approx(before)
    for kind in TIDE_NAMES.values():
        after = slow_scores(review, kind)
        gains = {name: after[name] - before[name] if name in after else None for name in before}
        assert {row["class"]: row[kind] for row in costs["per_class"]} == pytest.approx(gains)
        overall = np.mean([*after.values()]) - np.mean([*before.values()]) if after else None
        assert costs["overall"][kind] == pytest.approx(overall)


@pytest.mark.parametrize("seed", range(6))
def test_costs_start_from_the_ap50_of_lvis(tmp_path, seed):
    paths = random_lvis(tmp_path, seed, masks=False)
    review = labelproof.open(*paths, protocol="lvis", max_dets=8, as_is=True, people=False)
    assert review.analysis().as_json()["costs"]["score"] == pytest.approx(review.metrics["AP50"])


def test_a_size_filter_leaves_out_the_errors_of_other_sizes(tmp_path):
    small, large = [0, 0, 20, 20], [100, 50, 120, 120]
    labels = [("cat", small), ("cat", large)]
    predictions = [("cat", [0, 150, 10, 10], 0.9), ("cat", small, 0.8)]
    review = open_pair(tmp_path, labels, predictions)

    def totals(size):
        costs = review.analysis(size=size).costs
        return {kind.key: (kind.total, kind.overall) for kind in costs.kinds if kind.total}

    assert totals(0) == {"background": (1, 0.5)}
    assert totals(2).keys() == {"missed"}


@pytest.mark.parametrize("seed", range(10))
def test_panoptic_losses_add_up(tmp_path, seed):
    review = labelproof.open(*random_panoptic(tmp_path, seed), as_is=True, iou=(0.5, 0.3)[seed % 2])
    costs = review.analysis().as_json()["costs"]

    assert sum(costs["overall"].values()) == pytest.approx(1 - review.metrics["PQ"])
    for row, figures in zip(costs["per_class"], review.per_class, strict=True):
        assert row["loose_match"] == pytest.approx(figures["lost_to_SQ"])
        assert sum(row[kind] for kind in costs["overall"]) == pytest.approx(1 - figures["PQ"])
