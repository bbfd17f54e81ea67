"""Measuring only around an edit gives what measuring whole images gives."""

import numpy as np
import pytest

import labelproof
from labelproof.metrics.detection.neighbours import Neighbours
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.similarity import BoxGeometry
from tests.random_edits import edit_at_random
from tests.reviews import CLASSES, open_pair, write_pair


def facts(neighbours, pairing):
    labels, predictions = (side.rows() for side in pairing.sides)
    links = (
        (neighbours.twin, labels),
        (neighbours.same_class, predictions),
        (neighbours.other_class, predictions),
    )
    pairs = sorted(zip(*neighbours.candidates(None), strict=True))
    return pairs, [(link.other[rows].tolist(), link.iou[rows].tolist()) for link, rows in links]


@pytest.mark.parametrize("seed", range(10))
def test_edits_in_a_heap_of_near_twins(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def heap(*score):
        corners = rng.choice([10, 45, 110], (30, 2)) + rng.uniform(0, 4, (30, 2))
        return [(rng.choice(CLASSES), [*corner, 50, 50], *score) for corner in corners.tolist()]

    review = open_pair(tmp_path, heap(), heap(0.9))
    review.predictions.locked = False
    comparison = review.comparison
    for _ in range(30):
        edit_at_random(review, rng)
        review.move(rng.choice(review.ground_truth.objects(0)), *rng.uniform(-2, 2, 2))
        comparison.prepare()
        (fresh := Neighbours(comparison.pairing)).refresh()
        live = comparison._outcomes.neighbours
        assert facts(live, comparison.pairing) == facts(fresh, comparison.pairing)


def test_an_edit_measures_only_what_is_near(tmp_path, monkeypatch):
    boxes = [[2 * n, 0, 1.5, 9] for n in range(100)]
    review = open_pair(tmp_path, [("cat", b) for b in boxes], [("cat", b, 0.9) for b in boxes])
    review.comparison.prepare()
    measure, pairs = BoxGeometry.similarities, []

    def counting(*arguments):
        found = measure(*arguments)
        pairs.append(len(found.iou))
        return found

    monkeypatch.setattr(BoxGeometry, "similarities", counting)
    review.move(review.ground_truth.objects(0)[50], 0, 6)
    review.comparison.prepare()
    assert review.comparison.misses().id.tolist() == [50]
    assert 0 < sum(pairs) < 5


@pytest.mark.parametrize("task", ["boxes", "masks"])
def test_a_faint_overlap_with_another_class_counts_at_a_fainter_threshold(tmp_path, task):
    def record(name, width, height, **more):
        outline = [0, 0, width, 0, width, height, 0, height]
        return name, [0, 0, width, height], {"segmentation": [outline], **more}

    paths = write_pair(tmp_path, [record("cat", 100, 100)], [record("dog", 20, 15, score=0.9)])
    review = labelproof.open(*paths, task=task)
    (dog,) = review.predictions.objects(0)
    assert dog.kind == Kind.BACKGROUND
    review.iou = 0.02
    assert (dog.kind, dog.iou) == (Kind.WRONG_CLASS, pytest.approx(0.03))
    review.iou = 0.5
    assert (dog.kind, dog.iou) == (Kind.BACKGROUND, 0)
