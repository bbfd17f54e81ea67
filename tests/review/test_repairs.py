import json

import numpy as np
import pytest

import labelproof
from labelproof.cli import main
from tests.reviews import open_pair, random_pair, write_corner_results


@pytest.fixture
def mismatched(tmp_path):
    return write_corner_results(tmp_path)


def test_a_mismatch_gives_no_score_until_it_is_settled(mismatched, capsys):
    with pytest.raises(labelproof.MeaninglessScore, match=r"(?s)box-convention.*--fix.*--as-is"):
        labelproof.open(*mismatched)
    assert labelproof.open(*mismatched, as_is=True).metrics["AP"] < 0.1

    words = ["eval", *map(str, mismatched), "--json"]
    assert main(words) == 2
    refused = json.loads(capsys.readouterr().out)
    assert ("metrics" in refused, refused["findings"][0]["code"]) == (False, "box-convention")
    assert refused["findings"][0]["repair"]
    assert main([*words, "--fix"]) == 0
    fixed = json.loads(capsys.readouterr().out)
    assert (fixed["metrics"]["AP"], len(fixed["repairs"])) == (1, 1)
    assert ("box-convention", "note") in [(f["code"], f["severity"]) for f in fixed["findings"]]
    assert main(["check", *map(str, mismatched)]) == 1


def test_a_repair_is_undoable_and_is_written_only_on_request(mismatched):
    original = mismatched[1].read_bytes()
    review = labelproof.open(*mismatched, fix=True)
    assert (review.modified, review.save(), review.blocking) == (False, [], [])
    review.undo()
    assert review.blocking
    review.redo()
    review.predictions.locked = False
    review.delete(review.predictions.objects(0)[0])
    with pytest.raises(labelproof.UnsavedRepair):
        review.save()
    assert mismatched[1].read_bytes() == original
    review.save(repairs=True)
    assert labelproof.open(*mismatched).metrics == review.metrics


def test_classes_are_mapped_all_at_once(tmp_path):
    cat, dog = [0, 0, 50, 50], [100, 100, 50, 50]
    review = open_pair(
        tmp_path,
        [("cat", cat), ("dog", dog)],
        [("dog", cat, 0.9), ("cat", dog, 0.8), ("bird", cat, 0.7)],
    )
    review.repairs.map_classes({"cat": "dog", "dog": "cat", "bird": None})
    assert (review.metrics["AP"], review.counts["fp"], len(review.history.done)) == (1, 0, 1)


@pytest.mark.parametrize("seed", range(12))
def test_suppression_equals_the_plain_loop_and_is_recorded(tmp_path, seed):
    def iou(a, b):
        shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
        return shared / (
            np.prod(np.subtract(a[2:], a[:2])) + np.prod(np.subtract(b[2:], b[:2])) - shared
        )

    review, kept = labelproof.open(*random_pair(tmp_path, seed)), []
    everything = [
        p for image in range(len(review.images)) for p in review.predictions.objects(image)
    ]
    for p in sorted(everything, key=lambda p: -p.score):
        if not any(
            (k.image, k.label) == (p.image, p.label) and iou(k.box, p.box) > 0.437 for k in kept
        ):
            kept.append(p)
    preview = review.repairs.preview_suppression(0.437)
    assert (preview.removed, len(review.predictions)) == (
        len(everything) - len(kept),
        len(everything),
    )
    labelproof.write_report(review, tmp_path / "report.json")
    assert "inflates the score" in json.loads((tmp_path / "report.json").read_text())["tuning"]
    review.repairs.suppress(0.437)
    assert {p for p in everything if not p.deleted} == set(kept)
    assert review.metrics | review.overall == preview.after


def test_convert_lists_its_losses_and_never_overwrites(tmp_path, capsys):
    truth = open_pair(
        tmp_path, [("cat", [0, 0, 9, 9]), ("dog", [20, 20, 50, 50], {"iscrowd": 1})], []
    ).ground_truth.path
    words = ["convert", str(truth), str(tmp_path / "voc"), "--to", "voc"]
    assert main(words) == 0
    assert "crowd" in capsys.readouterr().err
    assert labelproof.open(tmp_path / "voc").ground_truth.objects(0)[0].box == (0, 0, 9, 9)
    assert main(words) == 2
