import json

import pytest

import labelproof
from tests.reviews import open_pair

SQUARE = {"segmentation": [[10, 10, 50, 10, 50, 50, 10, 50]], "area": 1500}


@pytest.fixture
def review(tmp_path):
    labels = [
        ("cat", [10, 10, 40, 40], SQUARE),
        ("dog", [100, 100, 20, 20], {"area": 300, "note": "é"}),
    ]
    return open_pair(tmp_path, labels, [("dog", [150, 100, 20, 20], 0.9)])


def saved(review):
    review.save()
    return json.loads(review.ground_truth.path.read_text())["annotations"]


def test_resizing_leaves_a_mask_and_its_area_alone_and_otherwise_area_follows(review):
    for target in review.ground_truth.objects("1.jpg"):
        review.set_box(target, (0.1, 0, 30.3, 10))
    cat, dog = saved(review)
    assert cat | SQUARE == cat
    assert (dog["bbox"], dog["area"], dog["note"]) == ([0.1, 0, 30.2, 10], 302, "é")


def test_moving_takes_the_mask_along(review):
    review.move(review.ground_truth.objects("1"), 5, -2.5)
    cat, dog = saved(review)
    assert cat["segmentation"] == [[15, 7.5, 55, 7.5, 55, 47.5, 15, 47.5]]
    assert (cat["bbox"], cat["area"], dog["area"]) == ([15, 7.5, 40, 40], 1500, 300)


def test_a_handle_survives_deletion_and_undo(review):
    cat, dog = review.ground_truth.objects("1.jpg")
    review.delete(cat)
    assert review.ground_truth.objects("1.jpg") == [dog]
    with pytest.raises(ValueError, match="deleted"):
        review.set_label(cat, "dog")
    assert review.undo()
    assert (review.ground_truth.objects("1.jpg"), review.undo()) == ([cat, dog], False)


def test_modified_knows_where_the_save_fell(review):
    cat, _ = review.ground_truth.objects("1.jpg")
    review.set_label(cat, "cat")
    assert not review.modified
    review.set_label(cat, " DOG ")
    assert (cat.label, review.modified) == ("dog", True)
    review.save()
    review.undo()
    assert review.modified
    review.redo()
    assert not review.modified
    assert review.save() == []


def test_a_new_class_is_scored_and_saved(review):
    fox = review.add_box("1.jpg", "狐狸", (5, 5, 9, 9))
    assert review.per_class[-1] | {"class": "狐狸", "fn": 1, "AP": 0} == review.per_class[-1]
    review.save()
    assert labelproof.open(review.ground_truth.path).ground_truth.objects(0)[-1].label == fox.label


def test_locked_predictions_refuse_a_mixed_edit_whole(review):
    everything = review.ground_truth.objects(0) + review.predictions.objects(0)
    with pytest.raises(labelproof.LockedError):
        review.delete(everything)
    assert not review.modified
    review.predictions.locked = False
    review.delete(everything)
    assert (len(review.history.done), len(review.save())) == (1, 2)


@pytest.mark.parametrize(
    "box", [(5, 5, 5, 9), (9, 0, 1, 5), (0, 0, float("nan"), 5), (1, 2, 3), (0, 0, 1e9, 5)]
)
def test_impossible_boxes_are_refused(review, box):
    with pytest.raises(ValueError, match="A box"):
        review.set_box(review.ground_truth.objects(0)[0], box)
    assert not review.modified


def test_a_gesture_is_one_step_and_none_if_it_ends_where_it_began(review):
    dog = review.ground_truth.objects(0)[1]
    for steps, edits in ((10, -10), 0), ((10, 20, 20), 1):
        review.history.begin_gesture()
        for dx in steps:
            review.move(dog, dx, 0)
        review.history.end_gesture()
        assert len(review.history.done) == edits
    assert dog.match == review.predictions.objects(0)[0]
    review.undo()
    assert dog.box == (100, 100, 120, 120)


def test_opening_figures_outlast_edits_and_saves(review):
    review.adopt(review.predictions.objects(0))
    review.save()
    assert review.metrics["AP"] > review.opening_figures["AP"] == 0


def test_save_as_never_overwrites_a_source(review):
    with pytest.raises(labelproof.SaveError, match="under review"):
        review.save_as(review.predictions.path)


def test_an_image_has_a_class_once_and_no_shape(tmp_path):
    (path := tmp_path / "labels.csv").write_text("image,label\na.jpg,cat\na.jpg,dog\nb.jpg,cat\n")
    review = labelproof.open(path, task="classes")
    cat, dog = review.ground_truth.objects(0)
    with pytest.raises(ValueError, match="no shape"):
        review.move(cat, 1, 1)
    assert review.add_box(0, "dog", (1, 1, 2, 2)) == dog
    assert not review.modified
    review.set_label(cat, "dog")
    assert review.ground_truth.objects(0) == [dog]
