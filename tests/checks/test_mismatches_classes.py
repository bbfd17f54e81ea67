"""Class numbers that mean something else, on generated sets."""

import numpy as np
import pytest

import labelproof
from labelproof.checks.mismatches import suggest_class_map
from tests.checks import mismatch_cases as cases
from tests.checks.mismatch_cases import (
    COCO_IDS,
    NAMES,
    assert_repaired,
    average_precision,
    generated,
)

PAIR = generated(0)
EIGHTY = [f"kind {n}" for n in range(80)]
SHUFFLED = dict(enumerate([3, 7, 1, 8, 2, 5, 4, 6], start=1))

CASES = {
    "one too low": (PAIR, lambda key: key - 1),
    "one too high": (PAIR, lambda key: key + 1),
    "alphabetical": (PAIR, lambda key: sorted(NAMES).index(NAMES[key - 1])),
    "objects it lies on": (PAIR, SHUFFLED.get),
    "80 class indices": (generated(1, names=EIGHTY, ids=COCO_IDS), COCO_IDS.index),
    "91 category ids": (generated(1, names=EIGHTY, ids=range(80)), COCO_IDS.__getitem__),
    "positions": (generated(2, names=NAMES[:3], ids=[3, 17, 40]), [3, 17, 40].index),
    "too low": (generated(3, names=["cell"]), lambda key: 0),
}


@pytest.mark.parametrize("cause", CASES)
def test_the_cause_is_named_and_repaired(tmp_path, cause):
    pair, change = CASES[cause]
    clean = average_precision(pair.open(tmp_path))
    (mismatch,) = assert_repaired(pair.with_classes(change).open(tmp_path), "class-mapping", clean)
    assert cause in mismatch.repair


def test_normalised_and_off_by_one(tmp_path):
    clean = average_precision(PAIR.open(tmp_path))
    pair = PAIR.with_classes(lambda key: key - 1).with_boxes(cases.IN_COCO["normalised"][1])
    assert_repaired(pair.open(tmp_path), "box-scale class-mapping", clean)


def test_classes_that_the_ground_truth_lacks_do_not_take_its_names(tmp_path):
    pair = generated(4, images=80, names=EIGHTY, ids=COCO_IDS)
    pair = pair.with_truth(
        categories=[c for c in pair.truth["categories"] if c["id"] % 2],
        annotations=[a for a in pair.truth["annotations"] if a["category_id"] % 2],
    )
    clean = average_precision(pair.open(tmp_path))
    assert_repaired(pair.with_classes(COCO_IDS.index).open(tmp_path), "class-mapping", clean)


def test_a_person_decides_what_the_boxes_leave_open(tmp_path):
    pair = PAIR.with_classes(SHUFFLED.get)
    pair.results.append(pair.results[0] | {"category_id": 99, "bbox": [0, 0, 1, 1]})
    project = pair.open(tmp_path)
    (mismatch,) = cases.found_in(project)
    assert (mismatch.blocking, mismatch.repair, mismatch.apply) == (True, None, None)

    *rows, stray = suggest_class_map(project.images, project.classes, project.sides)
    assert {row.suggested + 1: row.label + 1 for row in rows} == SHUFFLED
    assert all(3 <= row.support <= row.overlapping <= row.count for row in rows)
    assert (stray.count, stray.suggested, stray.overlapping) == (1, None, 0)


def tagged(classes, strength, several=True):
    """Marks and scores. The first classes are far more frequent than the last."""
    random, shares = np.random.default_rng(classes), 0.8 / np.arange(1, classes + 1)
    marks = np.eye(classes, dtype=bool)[random.choice(classes, 900, p=shares / shares.sum())]
    marks |= several & (random.random(marks.shape) < shares)
    logits = random.normal(size=marks.shape) + strength * (marks - 0.5) + np.log(shares)
    return marks * 1, 1 / (1 + np.exp(-logits))


@pytest.mark.parametrize(
    ("classes", "strength", "several"), [(3, 2, True), (6, 2, True), (20, 4, True), (20, 9, False)]
)
@pytest.mark.parametrize("order", [np.flip, lambda columns: np.roll(columns, 1)])
def test_columns_of_scores_are_put_back_in_order(classes, strength, several, order):
    marks, scores = tagged(classes, strength, several)
    review = labelproof.open(marks, scores[:, order(np.arange(classes))], as_is=True)
    suggested = {row.label: row.suggested for row in review.repairs.suggest_classes()}
    assert [*suggested.values()] == order(np.arange(classes)).tolist()
    review.repairs.apply_all()
    assert review.metrics == pytest.approx(labelproof.open(marks, scores).metrics)


def test_labels_that_always_come_together_are_left_to_a_person():
    marks, scores = tagged(6, 4)
    marks[:, 5], scores[:, 5] = marks[:, 4], scores[:, 4]
    (mismatch,) = labelproof.open(marks, scores[:, ::-1], as_is=True).repairs.mismatches
    assert (mismatch.blocking, mismatch.repair) == (True, None)


@pytest.mark.parametrize("strength", [0, 0.5, 1])
def test_a_weak_model_of_several_labels_is_no_mismatch(strength):
    assert not labelproof.open(*tagged(80, strength), as_is=True).repairs.mismatches
