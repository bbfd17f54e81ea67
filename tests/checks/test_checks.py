import pytest

import labelproof
from labelproof.data.masks import Runs
from tests.reviews import open_pair, write_pair

BOX, ELSEWHERE = [10, 10, 40, 40], [100, 100, 40, 40]
SQUARE = [[10, 10, 50, 10, 50, 50, 10, 50]]
CAT, SEEN = ("cat", BOX), ("cat", BOX, 0.9)


@pytest.mark.parametrize(
    ("labels", "predictions", "expected"),
    [
        ([CAT, ("cat", [200.5, 0, 40, 200.9])], [SEEN], []),
        ([CAT, ("cat", [220, 0, 40, 40])], [SEEN], [("out-of-bounds", 0, [1])]),
        ([CAT], [SEEN, ("cat", [5, 5, 0, 9], 0.5)], [("degenerate-shape", 1, [1])]),
        ([("cat", BOX, {"area": 4000})], [SEEN], [("stale-area", 0, [0])]),
        ([("cat", BOX, {"segmentation": SQUARE, "area": 800})], [SEEN], [("stale-area", 0, [0])]),
        ([("cat", ELSEWHERE, {"segmentation": SQUARE})], [SEEN], [("stale-area", 0, [0])]),
        ([CAT, CAT], [SEEN], [("duplicate-label", 0, [1])]),
        ([CAT], [SEEN, ("dog", BOX, 0.5)], [("unknown-class", 1, [1])]),
        ([("cat", BOX, {"iscrowd": 1})], [SEEN], [("all-crowd", 0, [0])]),
        ([CAT], [SEEN, ("cat", BOX, 87)], [("scores", 1, [1])]),
        ([CAT], [SEEN, SEEN], [("repeated-prediction", 1, [1]), ("scores", 1, [0, 1])]),
    ],
)
def test_each_fault_is_found_with_its_objects(tmp_path, labels, predictions, expected):
    findings = open_pair(tmp_path, labels, predictions).findings
    assert [(f.code, f.side, f.objects.tolist()) for f in findings] == expected
    assert all(f"[{f.objects[0]}]" in f.where for f in findings)


def test_findings_follow_edits(tmp_path):
    review = open_pair(tmp_path, [CAT], [SEEN])
    review.add_box(0, "cat", (200, 0, 300, 50))
    assert [(f.code, f.where) for f in review.findings] == [
        ("out-of-bounds", "added in this review")
    ]
    review.undo()
    assert review.findings == []


def test_masks_of_another_size_give_no_score_unless_asked(tmp_path):
    half = Runs.from_lengths([0, 120 * 100], (120, 100))
    mask = {"segmentation": half.as_coco() | {"counts": half.counts.decode()}, "score": 0.9}
    paths = write_pair(tmp_path, [("cat", BOX, {"segmentation": SQUARE})], [("cat", None, mask)])
    with pytest.raises(labelproof.MeaninglessScore, match="image-size"):
        labelproof.open(*paths)
    assert labelproof.open(*paths, as_is=True).metrics["AP"] == 0
