import json
from fractions import Fraction

import pytest

import labelproof
from tests.reviews import open_pair, random_pair


def plain_voc_ap(labels, predictions, threshold, eleven_points):
    """The protocol as it is written, one prediction at a time and in exact fractions."""

    def iou(a, b):
        width, height = (
            min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i]) + 1 for i in (0, 1)
        )
        shared = max(width, 0) * max(height, 0)
        return shared / ((a[2] + 1) * (a[3] + 1) + (b[2] + 1) * (b[3] + 1) - shared)

    wanted = sum(not label["difficult"] for label in labels)
    taken, counted, curve = set(), 0, []
    for prediction in sorted(predictions, key=lambda p: -p["score"]):
        here = [label for label in labels if label["image_id"] == prediction["image_id"]]
        best = max(here, key=lambda label: iou(label["bbox"], prediction["bbox"]), default=None)
        if best and iou(best["bbox"], prediction["bbox"]) >= threshold:
            if best["difficult"]:
                continue
            taken.add(best["id"])
        counted += 1
        curve.append((Fraction(len(taken), wanted), Fraction(len(taken), counted)))
    levels = [Fraction(i, 10) for i in range(11)]
    if not eleven_points:
        levels = [Fraction(i + 1, wanted) for i in range(wanted)]
    return sum(max((p for r, p in curve if r >= level), default=0) for level in levels) / len(
        levels
    )


@pytest.mark.parametrize("protocol", ["voc", "voc07"])
@pytest.mark.parametrize("seed", range(30))
def test_map_equals_a_plain_reading_of_the_protocol(tmp_path, seed, protocol):
    truth, predictions = random_pair(tmp_path, seed)
    truth.write_text(truth.read_text().replace("iscrowd", "difficult"))
    labels, results = (
        json.loads(truth.read_text())["annotations"],
        json.loads(predictions.read_text()),
    )
    review = labelproof.open(truth, predictions, protocol=protocol)
    for iou in 0.5, 0.7:
        review.iou = iou
        per_class = [
            plain_voc_ap(
                *([r for r in side if r["category_id"] == category] for side in (labels, results)),
                iou,
                protocol == "voc07",
            )
            for category in {label["category_id"] for label in labels if not label["difficult"]}
        ]
        expected = float(sum(per_class) / len(per_class)) if per_class else None
        assert review.metrics == pytest.approx({"mAP": expected}, abs=1e-9)


def test_only_voc_adds_a_pixel(tmp_path):
    sides = [("cat", [0, 0, 4, 4])], [("cat", [2, 2, 4, 4], 0.9)]
    for protocol, iou in ("coco", 4 / 28), ("voc", 9 / 41):
        assert (
            open_pair(tmp_path, *sides, protocol=protocol).predictions.objects("1.jpg")[0].iou
            == iou
        )


def test_difficult_objects_count_under_coco_only(tmp_path):
    labels = [("cat", [0, 0, 40, 40], {"difficult": 1})]
    assert open_pair(tmp_path, labels, []).counts["fn"] == 1
    assert open_pair(tmp_path, labels, [], protocol="voc").counts["fn"] == 0
