"""Class numbers that mean something else, on generated sets."""

import pytest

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
