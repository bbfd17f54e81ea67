import csv
import json

import numpy as np
import pytest

import labelproof
from labelproof.cli import main
from labelproof.metrics.thresholds import choose
from tests.benchmarks.generate import generate


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("set"), 2, images=25, per_image=25, classes=3)


def figures_at(review, conf, name):
    review.conf = conf
    [row] = [row for row in review.per_class if row["class"] == name]
    return row["precision"], row["recall"], row["f1"]


@pytest.mark.parametrize("goal", [{}, {"precision": 0.8}, {"recall": 0.2}])
def test_no_position_of_the_slider_does_better(paths, goal):
    review = labelproof.open(*paths)
    for row in review.thresholds.table(**goal).rows:
        own = row["precision"], row["recall"], row["f1"]
        assert figures_at(review, row["threshold"], row["class"]) == pytest.approx(own)
        tried = [figures_at(review, conf, row["class"]) for conf in np.arange(0, 0.6, 0.02)]
        tried = np.array(tried, np.float64)
        wanted, best = (0, 1) if "precision" in goal else (1, 0) if goal else (2, 2)
        lowest = max(goal.values(), default=0)
        assert row["reached"]
        assert own[wanted] >= lowest
        assert own[best] >= tried[tried[:, wanted] >= lowest, best].max(initial=0)


def test_equal_scores_go_together_and_thresholds_are_round():
    score, hit = np.array([0.9137, 0.61, 0.61, 0.605]), np.array([True, True, False, False])
    assert choose(score, hit, 2, 1, None) == (0.91, 1, 0.5, pytest.approx(2 / 3), True)
    assert choose(score, hit, 2, None, None).threshold == 0.61
    assert choose(score, hit, 4, None, 0.9)[::4] == (0.61, False)
    assert choose(score, hit & False, 2, None, None) is None


def test_applied_thresholds_count_and_are_resumed_but_leave_ap_alone(paths, tmp_path):
    review = labelproof.open(*paths, review_file=tmp_path / "r.labelproof")
    before, table = review.metrics, review.thresholds.table(precision=0.9)
    review.thresholds.apply(table)
    review.iou = 0.5
    review.triage.mark_reviewed(0)
    review.journal.flush()
    review.journal.close()
    for each in (review, labelproof.open(tmp_path / "r.labelproof")):
        assert each.thresholds.applied == table.thresholds
        assert [row["f1"] for row in each.per_class] == pytest.approx([r["f1"] for r in table.rows])
        assert each.metrics == before
    each.conf = 0.25
    assert not each.thresholds.applied
    assert each.per_class == labelproof.open(*paths).per_class


def test_the_command(paths, tmp_path, capsys):
    words = ["thresholds", *map(str, paths), "--recall", "0.5"]
    assert main([*words, "--json", "-o", str(tmp_path / "t.csv")]) == 0
    printed = json.loads(capsys.readouterr().out)
    rows = csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    assert {row["class"]: float(row["threshold"]) for row in rows} == printed["thresholds"]
    assert main(words) == 0
    assert "tuned on these labels" in capsys.readouterr().out
    assert main([*words[:-1], "50"]) == main([*words, "-o", str(paths[0])]) == 2
    assert main(words[:2]) == 2
