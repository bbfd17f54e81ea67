import numpy as np
import pytest

from labelproof.data import boxes
from tests.versus.contests import TASKS, contest, random_images

CAT, DOG, BIRD = ("cat", [0, 0, 40, 40]), ("dog", [50, 0, 40, 40]), ("bird", [100, 0, 40, 40])


def scored(*objects):
    return [(name, box, {"score": 0.9 - n / 100}) for n, (name, box) in enumerate(objects)]


def test_misses_go_by_label_and_false_positives_by_class_and_place(tmp_path):
    ghost, again, moved = ([x, 100, 40, 40] for x in (0, 2, 60))
    first = scored(CAT, ("cat", ghost), ("cat", again), ("dog", moved))
    second = scored(DOG, ("cat", again), ("bird", moved))
    _, versus = contest(tmp_path, "boxes", [([(*o, {}) for o in (CAT, DOG, BIRD)], first, second)])

    def described(errors):
        targets = (versus.target(errors, index) for index in range(len(errors)))
        return [(o.owner.name, o.label, o.box[0]) for o in targets]

    fixed, regressed, both = versus.split()
    assert described(fixed) == [("gt.json", "dog", 50), ("a.json", "cat", 0), ("a.json", "dog", 60)]
    assert described(regressed) == [("gt.json", "cat", 0), ("b.json", "bird", 60)]
    assert described(both) == [("gt.json", "bird", 100), ("b.json", "cat", 2)]
    assert [versus.target(regressed, n).box for n in (0, 1)] == [
        (0, 0, 40, 40),
        (60, 100, 100, 140),
    ]
    assert versus.reason(fixed, 0).startswith("No dog is predicted here")
    assert versus.reason(fixed, 0).endswith("(a.json)")
    assert versus.reason(both, 1).endswith("(b.json)")


@pytest.mark.parametrize("task", ["boxes", "masks", "panoptic"])
def test_the_lists_add_up_to_each_models_errors(tmp_path, task):
    _, versus = contest(tmp_path, task, random_images(task, 0))
    fixed, regressed, both = versus.split()
    for comparison, own in zip(versus.comparisons, (fixed, regressed), strict=True):
        assert len(own) + len(both) == len(comparison.misses() + comparison.false_positives())


def test_regions_are_split_pixel_by_pixel(tmp_path):
    truth, first, second = np.zeros((3, 20, 40), int)
    truth[:, 36:], first[:10, :20], second[:10, 12:] = 255, 1, 2
    _, versus = contest(tmp_path, "semantic", [(truth, first, second)])
    assert [boxes.corners(errors.xywh).tolist() for errors in versus.split()] == [
        [[0, 0, 12, 10]],
        [[20, 0, 36, 10]],
        [[12, 0, 20, 10]],
    ]
    assert [versus.reason(errors, 0) for errors in versus.split()] == [
        "120 px of person predicted as car. (a)",
        "160 px of person predicted as road. (b)",
        "80 px of person predicted as road. (b)",
    ]


@pytest.mark.parametrize("task", TASKS)
def test_the_lists_follow_edits_and_sliders(tmp_path, task):
    review, versus = contest(tmp_path, task, random_images(task, 1))
    rng, seen = np.random.default_rng(0), set()
    for owner in review.sets:
        owner.locked = False
    for _ in range(25):
        chosen = review.sets[rng.integers(3)].objects(int(rng.integers(12)))[:1]
        match rng.integers(4):
            case 0:
                review.delete(chosen)
            case 1:
                review.set_label(chosen, review.classes[0])
            case 2:
                review.undo()
            case 3:
                review.iou, review.conf = rng.choice([0.5, 0.75]), rng.choice([0.25, 0.6])
        fresh = review.versus(versus.first, versus.second)
        for live, expected in zip(versus.split(), fresh.split(), strict=True):
            np.testing.assert_equal(live.columns, expected.columns)
        seen.add(tuple(map(len, versus.split())))
    assert len(seen) > 3
    assert versus.fixed() is versus.fixed()
