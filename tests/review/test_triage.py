import numpy as np
import pytest

import labelproof
from labelproof import Verdict
from labelproof.review.history import Edit, Mark
from labelproof.review.triage import Note
from tests.map_reviews import random_panoptic, random_semantic
from tests.reviews import open_pair

BOX, LOOSE, APART = [10, 10, 50, 50], [35, 10, 50, 50], [150, 100, 30, 30]


def labels(review):
    boxes = ((o.label, o.box) for o in review.ground_truth.objects(0))
    return [(label, [x1, y1, x2 - x1, y2 - y1]) for label, (x1, y1, x2, y2) in boxes]


@pytest.mark.parametrize(
    ("predictions", "listing", "corrected", "action"),
    [
        ([("dog", APART)], "false_positives", [("cat", BOX), ("dog", APART)], "add"),
        ([("dog", BOX)], "false_positives", [("dog", BOX)], "change class"),
        ([("dog", BOX)], "misses", [("dog", BOX)], "change class"),
        ([("dog", BOX)], "all_errors", [("dog", BOX)], "change class"),
        ([("cat", LOOSE)], "misses", [("cat", LOOSE)], "refit"),
        ([("dog", LOOSE)], "false_positives", [("dog", LOOSE)], "change class"),
        ([("cat", BOX), ("cat", LOOSE)], "false_positives", [("cat", BOX), ("cat", LOOSE)], "add"),
        ([("dog", APART)], "misses", [], "delete"),
    ],
)
def test_a_wrong_label_gets_its_obvious_correction_in_one_step(
    tmp_path, predictions, listing, corrected, action
):
    review = open_pair(tmp_path, [("cat", BOX)], [(*p, 0.9) for p in predictions])
    opening = review.metrics
    review.triage.judge(getattr(review.comparison, listing)(), Verdict.LABEL_WRONG)
    assert labels(review) == corrected
    (entry,) = review.change_log
    assert entry.action == f"Label is wrong: {action}"
    assert entry.copied_from == "pred.json"
    assert review.figures_on_original_labels().items() >= opening.items()
    review.undo()
    assert (labels(review), review.triage.notes) == ([("cat", BOX)], {})


def test_of_repeated_labels_the_later_one_goes(tmp_path):
    review = open_pair(tmp_path, [("cat", BOX), ("cat", BOX)], [("cat", BOX, 0.9)])
    review.triage.judge(review.comparison.duplicates(), Verdict.LABEL_WRONG)
    assert [o.id for o in review.ground_truth.objects(0)] == [0]


def test_notes_stay_with_their_objects_and_edit_no_labels(tmp_path):
    review = open_pair(tmp_path, [("cat", BOX), ("dog", APART)], [("bird", LOOSE, 0.9)])
    cat, dog = review.ground_truth.objects(0)
    review.triage.comment([review.triage.subject(dog)], " tiny ")
    review.triage.judge(review.comparison.misses(), Verdict.MODEL_WRONG)
    assert not review.modified
    review.delete(cat)
    review.move(dog, 5, 5)
    errors = review.comparison.all_errors()
    assert review.triage.notes_for(errors) == [None, (Verdict.MODEL_WRONG, "tiny")]
    assert review.triage.verdicts_for(errors).tolist() == [0, 1]


@pytest.mark.parametrize("make", [random_semantic, random_panoptic])
@pytest.mark.parametrize("seed", range(5))
def test_correcting_any_one_error_of_label_maps_removes_it(tmp_path, make, seed):
    review = labelproof.open(*make(tmp_path, seed), as_is=True)
    errors, wrong = review.comparison.all_errors(), review.counts["fp"] + review.counts["fn"]
    for index in range(len(errors)):
        review.triage.judge(errors[np.array([index])], Verdict.LABEL_WRONG)
        is_thing = review.classes[errors.label[index]] in ("person", "car")
        if review.task == "semantic":
            assert review.counts["fp"] + review.counts["fn"] < wrong
        elif is_thing and errors.kind[index] != labelproof.Kind.SPLIT:  # that takes several
            assert errors.keys[index] not in review.comparison.all_errors().keys
        review.undo()


def test_two_verdicts_on_one_pixel_both_count_and_undo_uncovers_the_first(tmp_path):
    review = labelproof.open(*random_semantic(tmp_path, 0))
    region = review.comparison.false_positives()[np.arange(1)]
    review.triage.judge(region, Verdict.MODEL_WRONG)
    (subject,) = review.triage.subjects(region)
    neighbour = next(o for o in review.ground_truth.objects(region.image[0]) if o.id != subject.id)
    mark = Mark("notes", subject._replace(id=neighbour.id), None, Note(Verdict.UNSURE))
    review.history.do(Edit("As after painting", marks=[mark]))
    assert sum(review.triage.counts().values()) == 2
    assert review.triage.notes_for(region) == [Note(Verdict.UNSURE)]
    review.undo()
    assert review.triage.notes_for(region) == [Note(Verdict.MODEL_WRONG)]
