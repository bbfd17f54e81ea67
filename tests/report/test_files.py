"""What CSV and JSON hold, and what all three formats share."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import labelproof
from labelproof.cli import main
from labelproof.data.problems import SaveError
from labelproof.review.triage import Verdict
from tests.map_reviews import random_panoptic, random_semantic
from tests.reviews import open_pair, random_pair

TASKS = {
    "boxes": lambda folder: random_pair(folder, 4),
    "masks": lambda folder: random_pair(folder, 4, masks=True),
    "semantic": lambda folder: random_semantic(folder, 0),
    "panoptic": lambda folder: random_panoptic(folder, 0),
}


def ids(rows):
    return [row["id"] for row in rows]


@pytest.mark.parametrize("task", TASKS)
def test_every_format_lists_every_error_under_one_id(tmp_path, report, task):
    review = labelproof.open(*TASKS[task](tmp_path), task=task, as_is=True)
    listed = ids(report(review, "r.json")["errors"])
    assert len(set(listed)) == len(review.comparison.all_errors()) > 0
    assert ids(report(review, "r.csv")) == listed
    assert sorted(report(review, "r.html").xpath("//article/@id")) == sorted(listed)


@pytest.mark.parametrize("task", TASKS)
def test_ground_truth_alone_has_a_report(tmp_path, task):
    truth = TASKS[task](tmp_path)[0]
    for name in "r.html", "r.csv", "r.json":
        assert main(["report", str(truth), "--task", task, "-o", str(tmp_path / name)]) == 0
    written = json.loads((tmp_path / "r.json").read_bytes())
    assert (written["predictions"], written["metrics"]) == (None, {})
    assert written["labels_per_class"][0]["labels"] > 0
    assert "Label report" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("task", TASKS)
def test_ids_depend_on_neither_folder_nor_reading_order(tmp_path, report, task):
    (here := tmp_path / "here").mkdir()
    paths = TASKS[task](here)
    there = shutil.copytree(here, tmp_path / "there")
    first = labelproof.open(*paths, as_is=True)
    second = labelproof.open(*(there / path.name for path in paths), as_is=True, lazy=True)
    second.read_maps([len(second.images) - 1])
    found = [{r["id"]: r["box"] for r in report(v, "r.json")["errors"]} for v in (first, second)]
    assert found[0] == found[1]


def test_exact_twins_keep_their_own_ids_under_a_filter(tmp_path, report):
    review = open_pair(tmp_path, [], [("cat", [10, 10, 40, 40], 0.9)] * 3)
    everything = report(review, "all.json")
    assert (len(set(ids(everything["errors"]))), everything["filtered"]) == (3, False)
    last = review.comparison.false_positives()[np.array([2])]
    some = report(review, "some.json", errors=last)
    assert (some["errors"], some["filtered"]) == (everything["errors"][2:], True)
    assert [row["scope"] for row in report(review, "some.csv", errors=last)] == ["filtered"]
    assert "lists 1 of 3 errors" in report(review, "some.html", errors=last).text_content()


def test_a_filter_may_hold_nothing(review, report):
    nothing = review.comparison.misses()[np.array([], int)]
    assert report(review, "r.json", errors=nothing)["errors"] == []
    assert report(review, "r.csv", errors=nothing) == []
    assert "no errors in the filter" in report(review, "r.html", errors=nothing).text_content()


@pytest.mark.parametrize("name", ["r.json", "r.csv", "r.html"])
def test_no_report_names_a_folder_above_the_dataset(tmp_path, name):
    (folder := tmp_path / "some user" / "data").mkdir(parents=True)
    labels = [("cat", [0, 0, 9, 9]), ("cat", [230, 0, 50, 9])]
    labelproof.write_report(open_pair(folder, labels, [("dog", [50, 0, 9, 9], 2)]), tmp_path / name)
    text = (tmp_path / name).read_text("utf-8")
    assert ("gt.json" in text, "some user" in text) == (True, False)


def test_objects_are_cited_as_their_files_have_them(tmp_path, report):
    labels = [("cat", [0, 0, 9, 9], {"id": 648}), ("cat", [50, 0, 9, 9], {"id": "b7"})]
    rows = report(open_pair(tmp_path, labels, [("dog", [0, 0, 9, 9], 0.9)]), "r.json")["errors"]
    cited = [(row["cited"], row["other_cited"]) for row in rows]
    assert cited == [("1", "648"), ("648", "1"), ("b7", None)]
    assert "#648" in rows[0]["reason"]


def test_long_lists_are_complete_and_can_be_cancelled(tmp_path, report):
    boxes = [("cat", [n % 200, n // 200, 5, 5], 0.9) for n in range(9000)]
    review = open_pair(tmp_path, [], boxes, as_is=True)
    assert [row["object"] for row in report(review, "r.json")["errors"]] == list(range(9000))

    def cancel(step, done):
        if step == "Listing errors" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        report(review, "r.csv", progress=cancel)
    assert not (tmp_path / "r.csv").exists()


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1+1", "\r=1+1", " =1+1", "\tcat", "\uff1d1+1", "=狗"],
)
def test_no_cell_runs_as_a_formula(review, report, text):
    review.classes[0] = text
    review.triage.comment(review.triage.subjects(review.comparison.duplicates()), "=HYPERLINK()")
    row = report(review, "r.csv")[0]
    assert (row["class"], row["other_class"]) == (f"'{text}", f"'{text}")
    assert row["comment"] == "'=HYPERLINK()"
    assert report(review, "r.json")["errors"][0]["class"] == text


def test_other_text_and_negative_numbers_stay_as_they_are(tmp_path, report):
    review = open_pair(tmp_path, [("dog", [90, 90, 9, 9])], [("cat", [-5, 10, 40, 40], 0.9)])
    review.classes[0] = '狗, "a-b"\nc'
    review.triage.comment(review.triage.subjects(review.comparison.all_errors()), "a; b;=1+1")
    row = report(review, "r.csv")[0]
    assert (row["class"], row["x1"], row["comment"]) == ('狗, "a-b"\nc', "-5.0", "a; b;'=1+1")
    assert (tmp_path / "r.csv").read_bytes().startswith(b"\xef\xbb\xbfid,image,")


def test_a_name_that_is_not_unicode_spoils_no_report(review, report, tmp_path):
    review.images.names[0] = "caf\udce9.jpg"
    assert report(review, "r.json")["errors"][0]["image"] == "caf?.jpg"
    assert report(review, "r.csv", since=tmp_path / "r.json")[0]["status"] == "still_open"
    assert "caf?.jpg" in report(review, "r.html").text_content()


def test_verdicts_and_corrections_are_reported(review, report):
    assert report(review, "r.json")["corrections"] is None
    before, errors = review.metrics["AP"], review.comparison.false_positives()
    review.triage.judge(errors[np.array([0])], Verdict.MODEL_WRONG)
    review.triage.judge(errors[np.array([2])], Verdict.LABEL_WRONG)
    review.delete(review.ground_truth.objects(0)[1])

    written = report(review, "r.json")
    assert written["errors"][0]["verdict"] == report(review, "r.csv")[0]["verdict"] == "model_wrong"
    assert written["verdicts"] == {"model_wrong": 1, "label_wrong": 1, "unsure": 0}
    figures = written["corrections"]
    assert before == figures["original"]["AP"] < figures["corrected"]["AP"] == review.metrics["AP"]
    log = [(entry["class"], entry["copied_from"]) for entry in written["change_log"]]
    assert log == [("bird", "pred.json"), ("dog", None)]
    shown = report(review, "r.html").get_element_by_id("corrections")
    assert "1 of 2 edits copied from pred.json" in shown.text_content()
    assert shown.xpath("//tr[th='AP']/td/text()") == [f"{f['AP']:.3f}" for f in figures.values()]


def test_the_documented_schema_is_the_written_one(review, report, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/reports.md").read_text("utf-8")
    documented = set(re.findall(r"`(\w+)`", manual))
    report(review, "old.json")
    review.delete(review.ground_truth.objects(0)[2])
    written = report(review, "r.json", since=tmp_path / "old.json")
    parts = [written[key][0] for key in ("errors", "fixed", "change_log", "labels_per_class")]
    assert {key for part in (written, written["since"], *parts) for key in part} <= documented


def test_eval_loads_nothing_that_only_reports_and_other_commands_need(review):
    code = "import sys; from labelproof.cli import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", code, "eval", *(s.path for s in review.sets), "--json"]
    words = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "labelproof.report.evaluation" in words
    unneeded = "report.contents", "metrics.analysis.charts", "metrics.versus", "metrics.suspects"
    assert not {"jinja2", "PIL", "scipy", *(f"labelproof.{n}" for n in unneeded)} & set(words)


@pytest.mark.parametrize(("name", "format"), [("train.json", "coco"), ("train.csv", "csv")])
def test_a_report_replaces_a_report_but_never_annotations(review, report, tmp_path, name, format):
    words = review.ground_truth.path, tmp_path / name, "--to", format
    assert main(["convert", *map(str, words)]) == 0
    before = (tmp_path / name).read_bytes()
    with pytest.raises(SaveError, match="holds annotations"):
        report(review, name)
    assert (tmp_path / name).read_bytes() == before
    (tmp_path / name).write_text("notes")
    for _replaced in "notes", "report":
        assert report(review, name)


def test_a_summary_of_corrected_labels_has_the_original_figures_too(review, tmp_path):
    before = review.metrics["AP"]
    review.delete(review.ground_truth.objects(0)[2])
    labelproof.write_report(review, path := tmp_path / "summary.md")
    assert f"| On the original labels | {before:.3f} |" in path.read_text("utf-8")
