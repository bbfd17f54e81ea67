from collections import Counter
from itertools import permutations

import numpy as np
import pytest

import labelproof
from labelproof import Kind
from labelproof.metrics.people.agreement import assign
from labelproof.metrics.similarity import Overlaps
from tests.people.teams import crowded_labels, dataset, open_team, write
from tests.random_edits import assert_same, edit_at_random
from tests.reviews import CLASSES


def kinds(owner):
    return [found.kind for found in owner.objects(0)]


@pytest.mark.parametrize("seed", range(20))
def test_assignment_has_the_highest_total_iou(seed):
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0.3, 1, (6, 6)) * (rng.random((6, 6)) < 0.3)
    chosen = assign(Overlaps(*weights.nonzero(), weights[weights > 0]), lambda side, row: row)
    best = max(weights[range(6), order].sum() for order in permutations(range(6)))
    assert chosen.iou.sum() == pytest.approx(best)
    assert len(set(chosen.truth)) == len(set(chosen.prediction)) == len(chosen.iou)


def test_equal_classes_are_matched_first(tmp_path):
    box, near = [0, 0, 100, 100], [0, 0, 100, 60]
    review = open_team(tmp_path, a=[(1, "cat", box)], b=[(1, "dog", box), (1, "cat", near)])
    assert kinds(review.sets[1]) == [Kind.EXTRA, Kind.MATCH]


def test_every_kind_is_listed_with_a_reason_that_names_both(tmp_path):
    def at(x, height=50):
        return [x, 0, 50, height]

    ann = [(1, "cat", at(0)), (1, "cat", at(100)), (1, "cat", at(200))]
    ann.append((1, "cat", at(300), {"occluded": True, "created_at": "1"}))
    bob = [(1, "dog", at(0)), (1, "cat", at(100, 35)), (1, "bird", at(400))]
    bob.append((1, "cat", at(300), {"attributes": {"occluded": False}, "created_at": "2"}))
    review = open_team(tmp_path, ann=ann, bob=bob)
    assert review.metrics == pytest.approx(
        {"precision": 0.5, "recall": 0.5, "f1": 0.5, "mean_iou": 0.85}
    )
    comparison = review.comparison
    errors = comparison.all_errors()
    assert len(set(errors.keys)) == len(errors)
    assert [(Kind(k), comparison.reason_for(errors, i)) for i, k in enumerate(errors.kind)] == [
        (Kind.WRONG_CLASS, "Labelled dog by bob.json, but cat #1 by ann.json (IoU 1.00)."),
        (Kind.EXTRA, "Only bob.json has this bird; ann.json has nothing here."),
        (Kind.WRONG_CLASS, "Labelled cat by ann.json, but dog #1 by bob.json (IoU 1.00)."),
        (Kind.MISSING, "Only ann.json has this cat; bob.json has nothing here."),
        (Kind.LOOSE_FIT, "Matches cat #2 of ann.json with IoU 0.70, a loose fit (under 0.80)."),
        (
            Kind.ATTRIBUTES,
            "Matches cat #4 of bob.json with IoU 1.00. "
            '"occluded" is true for ann.json and false for bob.json.',
        ),
    ]


def test_a_crowd_excuses_objects_of_its_class(tmp_path):
    crowd = (1, "cat", [0, 0, 200, 200], {"iscrowd": 1})
    inside = [(1, name, [10, 10, 20, 20]) for name in ("cat", "dog")]
    review = open_team(tmp_path, a=[crowd], b=inside)
    assert kinds(review.sets[0]) == [Kind.IGNORED]
    assert kinds(review.sets[1]) == [Kind.IGNORED, Kind.EXTRA]


@pytest.mark.parametrize("task", ["boxes", "masks"])
@pytest.mark.parametrize("seed", range(15))
def test_shuffling_rows_and_swapping_sides_changes_nothing(tmp_path, seed, task):
    def fates(owner):
        return Counter(
            (o.image, o.label, o.box, o.crowd, o.kind.name.replace("EXTRA", "MISSING"), o.iou)
            + ((o.counterpart.box,) if o.kind in (Kind.MATCH, Kind.WRONG_CLASS) else ())
            for image in range(3)
            for o in owner.objects(image)
        )

    def opened(*sets):
        paths = [write(tmp_path, str(n), content) for n, content in enumerate(sets)]
        return labelproof.open(*paths, task=task, as_is=True).sets

    rng = np.random.default_rng(seed)
    a, b = crowded_labels(rng), crowded_labels(rng)
    for _, _, (x, y, w, h), extra in a + b if task == "masks" else []:
        extra["segmentation"] = [
            [x, y, x + w, y, x + w, y + h, x + w * rng.choice([0, 0.5]), y + h]
        ]
    first, second = opened(dataset(a, (1, 2, 3)), dataset(b, (1, 2, 3)))
    rng.shuffle(a), rng.shuffle(b)
    other, one = opened(dataset(b, (3, 1, 2), CLASSES[::-1]), dataset(a, (2, 3, 1)))
    assert (fates(first), fates(second)) == (fates(one), fates(other))


@pytest.mark.parametrize("seed", range(8))
def test_live_equals_from_scratch(tmp_path, seed):
    rng = np.random.default_rng(seed)
    review = open_team(
        tmp_path, (1, 2, 3), {"as_is": True}, a=crowded_labels(rng), b=crowded_labels(rng)
    )
    for _ in range(25):
        edit_at_random(review, rng)
        fresh = review.copy()
        assert_same(review, fresh)
        live, again = (each.comparison.all_errors() for each in (review, fresh))
        assert (live.keys.tolist(), live.kind.tolist()) == (
            again.keys.tolist(),
            again.kind.tolist(),
        )
