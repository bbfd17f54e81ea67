"""Open columns are edited, undone and moved like a box."""

import gc
import weakref

import numpy as np
import pytest

import labelproof
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS
from labelproof.data.declarations import Attribute, Skeleton
from labelproof.data.objects import Objects
from labelproof.review.selection import Query
from labelproof.review.slices import slices
from tests.reviews import open_pair, write_pair

SQUARE = {"segmentation": [[10, 10, 50, 10, 50, 50, 10, 50]]}


def boxes(count):
    return Objects.of_boxes([0] * count, [0] * count, [[0, 0, 9, 9]] * count)


def test_tables_with_other_columns_and_other_skeletons_join():
    short, long, plain = boxes(1), boxes(1), boxes(1)
    short.put(KEYPOINTS, KEYPOINTS.of([[[1, 2, 2]]]))
    long.put(KEYPOINTS, KEYPOINTS.of([[[3, 4, 2], [0, 0, 0]]]))
    long.put(ATTRIBUTES, ATTRIBUTES.of([{"age": 3}]))
    joined, grown = Objects.joined(short, plain, long), short.copy()
    grown.append(plain)
    grown.append(long)
    assert [joined.extra.value(KEYPOINTS, row) for row in range(3)] == [
        [[1, 2, 2]],
        None,
        [[3, 4, 2], [0, 0, 0]],
    ]
    assert joined.have(ATTRIBUTES).tolist() == [False, False, True]
    assert not joined.differs(grown).any()
    assert joined.differs(Objects.joined(short, plain, plain)).tolist() == [False, False, True]
    joined[np.array([2])] = plain
    assert not joined.have(KEYPOINTS)[2]
    assert not joined.have(CORNERS).any()


@pytest.mark.parametrize(
    ("names", "mirror"),
    [
        (("nose", "left_eye", "right_eye"), [0, 2, 1]),
        (("LAnkle", "Neck", "RAnkle"), [2, 1, 0]),
        (("paw L", "paw R", "tail", "l-ear", "r-ear"), [1, 0, 2, 4, 3]),
        (("left", "lip", "rib"), [0, 1, 2]),
    ],
)
def test_left_and_right_are_told_from_the_names(names, mirror):
    assert Skeleton(names).mirror() == mirror


def test_a_declared_choice_takes_only_its_values():
    pose = Attribute("pose", "choice", ("Left", "Right"))
    assert pose.checked("left") == "Left"
    with pytest.raises(ValueError, match="one of Left, Right"):
        pose.checked("up")


def test_attributes_are_edited_undone_filtered_and_sliced_by(tmp_path):
    labels = [("cat", [50 * n, 0, 40, 40], {"attributes": {"occluded": n < 2}}) for n in range(4)]
    review = open_pair(tmp_path, labels, [("cat", [0, 0, 40, 40], 0.9)])
    hidden, label = Query(attribute=("occluded", True)), review.ground_truth.objects(0)[3]

    def state():
        recall = {row["value"]: row["recall"] for row in slices(review, "occluded")}
        return (
            label.attributes,
            len(hidden.rows(review, review.comparison.misses())),
            recall["true"],
        )

    review.set_attribute(label, "occluded", True)
    assert state() == ({"occluded": True}, 2, 1 / 3)
    review.undo()
    assert state() == ({"occluded": False}, 1, 1 / 2)
    with pytest.raises(ValueError, match="text, a number"):
        review.set_attribute(label, "occluded", [1])


def test_a_rotated_box_turns_moves_and_comes_back(tmp_path):
    review = labelproof.open(write_pair(tmp_path, [("cat", [10, 20, 40, 20])], [])[0])
    (label,) = review.ground_truth.objects(0)
    review.rotate(label, 90)
    review.move(label, 5, 0)
    assert label.corners.tolist() == [[45, 10], [45, 50], [25, 50], [25, 10]]
    assert (label.box, label.mask.sum()) == ((25, 10, 45, 50), 800)
    review.undo()
    review.undo()
    assert (label.corners, label.box, review.modified) == (None, (10, 20, 50, 40), False)


def test_keypoints_go_with_their_object_and_stay_when_it_is_resized(tmp_path):
    posed = {"keypoints": [12, 14, 2, 0, 0, 0], "num_keypoints": 1}
    review = labelproof.open(write_pair(tmp_path, [("cat", [10, 10, 40, 40], posed)], [])[0])
    (label,) = review.ground_truth.objects(0)
    review.move(label, 3, 4)
    review.set_box(label, (0, 0, 90, 90))
    assert label.keypoints.tolist() == [[15, 18, 2], [0, 0, 0]]


def test_a_new_box_among_masks_is_a_mask_that_follows_its_box(tmp_path):
    review = labelproof.open(write_pair(tmp_path, [("cat", [10, 10, 40, 40], SQUARE)], [])[0])
    (old,), new = review.ground_truth.objects(0), review.add_box(0, "cat", (60, 60, 70, 70))
    for label in old, new:
        review.set_box(label, (60, 60, 80, 80))
    assert (old.mask.sum(), new.mask.sum()) == (1600, 400)


def test_renaming_changes_no_object_and_merging_takes_the_predictions_along(tmp_path):
    labels = [("cat", [0, 0, 40, 40]), ("dog", [50, 0, 40, 40])]
    review = open_pair(tmp_path, labels, [(name, box, 0.9) for name, box in labels])
    review.rename_class("cat", "kitten")
    assert [label.label for label in review.ground_truth.objects(0)] == ["kitten", "dog"]
    assert (review.history.changes(0), review.modified) == ([], True)
    review.undo()
    assert (review.classes[0], review.modified) == ("cat", False)
    review.rename_class("cat", "dog")
    assert [(row["class"], row["tp"]) for row in review.per_class] == [("dog", 2)]
    assert not review.predictions.modified


def test_a_review_is_freed_without_the_collector_and_a_handle_outlives_it(tmp_path):
    gc.disable()
    try:
        paths = write_pair(tmp_path, [("cat", [0, 0, 9, 9])], [("cat", [0, 0, 9, 9], {"score": 1})])
        review = labelproof.open(*paths, review_file=tmp_path / "work.labelproof")
        (label,), dataset = review.ground_truth.objects(0), weakref.ref(review.workspace.dataset)
        review.move(label, 1, 0)
        assert review.findings is not None
        assert len(review.suspects.ranked()) == 1
        del review
        assert label.match.score == 1
        del label
        assert dataset() is None
    finally:
        gc.enable()


def test_pasted_objects_are_whole(tmp_path):
    labels = [("cat", [10, 10, 40, 40], SQUARE | {"attributes": {"age": 3}, "iscrowd": 1})]
    review = labelproof.open(write_pair(tmp_path, labels, [], images=2)[0])
    (label,) = review.ground_truth.objects(0)
    (copy,) = review.editor.paste(label.state, 1)
    assert (copy.image, copy.box, copy.attributes, copy.crowd) == (
        "2.jpg",
        label.box,
        {"age": 3},
        True,
    )
    assert (copy.mask == label.mask).all()


@pytest.mark.parametrize("kind", ["boxes", "masks", "maps"])
def test_a_copy_moves_into_a_smaller_image(kind):
    large, small = np.zeros((100, 200), np.uint8), np.zeros((30, 80), np.uint8)
    large[10:60, 150:190] = 1
    shape = {"boxes": [[150, 10, 190, 60]]} if kind == "boxes" else {"masks": large[None]}
    empty = {"labels": [], "boxes": [], "width": 80, "height": 30}
    dicts = [shape | {"labels": [1], "width": 200, "height": 100}, empty]
    review = labelproof.open([large, small] if kind == "maps" else dicts)
    (label,) = (each for each in review.ground_truth.objects(0) if each.label == "1")
    (copy,) = review.editor.paste(label.state, 1)
    assert copy.box == (40, 0, 80, 30)
