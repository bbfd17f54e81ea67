import pytest

import labelproof
from labelproof import Kind
from tests.reviews import open_pair, random_pair

CAT = [0, 0, 100, 100]


@pytest.mark.parametrize(
    ("prediction", "kind", "reason", "miss"),
    [
        (("cat", [0, 0, 100, 80]), Kind.MATCH, "Matches cat #1 with IoU 0.80.", Kind.MATCH),
        (("cat", [0, 0, 100, 50]), Kind.MATCH, "Matches cat #1 with IoU 0.50.", Kind.MATCH),
        (
            ("cat", [0, 0, 100, 47]),
            Kind.LOCALISATION,
            "IoU 0.47 with cat #1; a match needs 0.50.",
            Kind.LOCALISATION,
        ),
        (
            ("cat", [0, 0, 100, 49.9]),
            Kind.LOCALISATION,
            "IoU 0.499 with cat #1; a match needs 0.50.",
            Kind.LOCALISATION,
        ),
        (
            ("cat", [0, 0, 100, 10]),
            Kind.LOCALISATION,
            "IoU 0.10 with cat #1; a match needs 0.50.",
            Kind.LOCALISATION,
        ),
        (
            ("dog", [0, 0, 100, 50]),
            Kind.WRONG_CLASS,
            "Predicted dog, but it lies on cat #1 with IoU 0.50.",
            Kind.WRONG_CLASS,
        ),
        (
            ("dog", [0, 0, 100, 30]),
            Kind.BOTH,
            "closest object is cat #1, with an IoU of only 0.30.",
            Kind.NOT_FOUND,
        ),
        (("dog", [0, 0, 100, 10]), Kind.BACKGROUND, "by more than IoU 0.10.", Kind.NOT_FOUND),
        (("cat", [150, 0, 50, 50]), Kind.BACKGROUND, "by more than IoU 0.10.", Kind.NOT_FOUND),
    ],
)
def test_each_prediction_has_its_kind_and_reason(tmp_path, prediction, kind, reason, miss):
    review = open_pair(tmp_path, [("cat", CAT)], [(*prediction, 0.9)])
    (predicted,), (label,) = (
        review.predictions.objects("1.jpg"),
        review.ground_truth.objects("1.jpg"),
    )
    assert (predicted.kind, label.kind) == (kind, miss)
    assert reason in predicted.reason


def test_the_lower_score_is_the_duplicate(tmp_path):
    review = open_pair(tmp_path, [("cat", CAT)], [("cat", CAT, 0.6), ("cat", [0, 0, 100, 70], 0.9)])
    exact, confident = review.predictions.objects("1.jpg")
    assert (exact.kind, confident.kind) == (Kind.DUPLICATE, Kind.MATCH)
    assert exact.reason.startswith("IoU 1.00 with cat #1, which")
    assert review.counts | {"tp": 1, "fp": 1, "fn": 0, "duplicates": 1} == review.counts


def test_confidence_moves_counts_and_never_ap(tmp_path):
    review = open_pair(tmp_path, [("cat", CAT)], [("cat", CAT, 0.2)])
    (label,) = review.ground_truth.objects("1.jpg")
    assert (label.kind, review.overall["recall"], review.metrics["AP"]) == (
        Kind.LOW_CONFIDENCE,
        0,
        1,
    )
    assert label.reason == "Found with IoU 1.00, but at confidence 0.20; the threshold is 0.25."
    review.conf = 0.2
    assert (label.kind, review.overall["recall"], review.metrics["AP"]) == (Kind.MATCH, 1, 1)


def test_a_prediction_that_two_objects_share_explains_the_miss(tmp_path):
    review = open_pair(tmp_path, [("cat", CAT), ("cat", [0, 0, 100, 70])], [("cat", CAT, 0.9)])
    missed = review.ground_truth.objects("1.jpg")[1]
    assert missed.reason == (
        "No prediction is left for it: the closest, cat #1 (IoU 0.70), fits another object."
    )


def test_crowds_excuse_any_number_of_predictions(tmp_path):
    predictions = [("cat", [0, 0, 10, 10], 0.9), ("cat", [50, 50, 10, 10], 0.8)]
    review = open_pair(tmp_path, [("cat", CAT, {"iscrowd": 1})], predictions)
    assert [o.kind for o in review.predictions.objects("1.jpg")] == [Kind.IGNORED] * 2
    assert "is a crowd" in review.predictions.objects("1.jpg")[0].reason
    assert (review.counts["fp"], review.counts["fn"], review.metrics["AP"]) == (0, 0, None)


def test_near_identical_labels_are_duplicates_whatever_their_class(tmp_path):
    labels = [("cat", CAT), ("dog", [0, 0, 100, 95]), ("cat", [0, 0, 100, 60])]
    review = open_pair(tmp_path, labels, [])
    repeated = review.comparison.duplicates()
    assert (repeated.id.tolist(), repeated.other.tolist()) == ([1], [0])
    review.delete(review.ground_truth.objects("1.jpg")[0])
    assert len(review.comparison.duplicates()) == 0


def test_rates_per_class_and_size(tmp_path):
    labels = [("cat", CAT), ("cat", [120, 0, 10, 10]), ("dog", [120, 100, 50, 50])]
    predictions = [
        ("cat", [0, 0, 100, 80], 0.9),
        ("cat", [200, 0, 40, 40], 0.8),
        ("cat", [200, 50, 9, 9], 0.7),
    ]
    review = open_pair(tmp_path, labels, predictions)
    cat, dog = review.per_class
    expected = {
        "tp": 1,
        "fp": 2,
        "fn": 1,
        "precision": 1 / 3,
        "recall": 0.5,
        "f1": 0.4,
        "mean_iou": 0.8,
    }
    assert {name: cat[name] for name in expected} == pytest.approx(expected)
    assert (dog["precision"], dog["recall"], dog["mean_iou"]) == (None, 0, None)
    assert [(r["tp"], r["fp"], r["fn"]) for r in review.per_size] == [
        (0, 1, 1),
        (0, 1, 1),
        (1, 0, 0),
    ]


@pytest.mark.parametrize("seed", range(15))
def test_every_breakdown_adds_up_to_the_counts(tmp_path, seed):
    review = labelproof.open(*random_pair(tmp_path, seed))
    counts = review.counts
    for rows in review.per_class, review.per_size, review.per_image:
        assert all(sum(row[name] for row in rows) == counts[name] for name in ("tp", "fp", "fn"))
    actual, said, cells = review.comparison.confusion()
    assert cells[actual >= 0].sum() == counts["tp"] + counts["fn"]
    assert cells[said >= 0].sum() == counts["tp"] + counts["fp"]
