import json

import numpy as np
import pytest

import labelproof
from labelproof.cli import main
from tests.reviews import open_pair


@pytest.fixture
def statuses(tmp_path, report):
    """Compares two runs that have false positives only."""

    def compared(then, now):
        reviews = [open_pair(tmp_path, [], [(*p, 0.9) for p in run]) for run in (then, now)]
        report(reviews[0], "old.json")
        written = report(reviews[1], "new.json", since=tmp_path / "old.json")
        return [row["status"] for row in written["errors"]], [r["box"] for r in written["fixed"]]

    return compared


def test_errors_are_the_same_by_overlap(statuses):
    then = [("cat", [0, 0, 40, 40]), ("cat", [100, 0, 40, 40]), ("cat", [0, 100, 40, 40])]
    now = [("cat", [4, 0, 40, 40]), ("cat", [125, 0, 40, 40]), ("dog", [0, 100, 40, 40])]
    assert statuses(then, now) == (["still_open", "new", "still_open"], [[100, 0, 140, 40]])


@pytest.mark.parametrize(
    ("now", "fixed"),
    [
        ([("cat", [10, 10, 40, 40], 0.9)], 2),
        ([("cat", [10, 38, 40, 12], 0.9)], 0),
        ([("dog", [10, 10, 40, 40], 0.9)], 0),
        ([], 0),
    ],
)
def test_an_object_that_is_wrong_in_another_way_is_not_fixed(now, fixed, tmp_path, report):
    labels = [("cat", [10, 10, 40, 40])]
    report(open_pair(tmp_path, labels, [("cat", [10, 10, 40, 12], 0.9)]), "old.json")
    since = report(open_pair(tmp_path, labels, now), "r.json", since=tmp_path / "old.json")["since"]
    assert (since["fixed"], since["new"], since["changed"] > 0) == (fixed, 0, not fixed)


def test_errors_pair_up_one_to_one_and_closest_first(statuses):
    box, near, nearer = (("cat", [x, 0, 40, 40]) for x in (0, 6, 2))
    assert statuses([box], [near, nearer]) == (["new", "still_open"], [])
    assert statuses([near, nearer], [box]) == (["still_open"], [[6, 0, 46, 40]])
    assert statuses([box] * 2, [box] * 3) == (["still_open", "still_open", "new"], [])


def test_a_box_without_area_stays_open(statuses):
    assert statuses(*[[("cat", [5, 5, 0, 0])]] * 2) == (["still_open"], [])


def test_all_formats_mark_errors_and_reports_chain(review, report, tmp_path):
    report(review, "old.json")
    review.delete(review.ground_truth.objects(0)[2])
    review.add_box(0, "cat", (60, 150, 90, 180))
    since, expected = tmp_path / "old.json", ["fixed", "new", *["still_open"] * 4]
    assert sorted(row["status"] for row in report(review, "r.csv", since=since)) == expected
    assert sorted(report(review, "r.html", since=since).xpath("//@data-status[.!='']")) == expected
    for counts in (1, 1, 4), (0, 0, 5):  # each report replaces the one it is compared with
        summary = report(review, "old.json", since=since)["since"]
        assert (summary["fixed"], summary["new"], summary["still_open"]) == counts


def test_a_filter_fixes_nothing_and_a_changed_setting_is_named(review, report, tmp_path):
    report(review, "old.json")
    review.conf, one = 0.3, review.comparison.misses()[np.array([0])]
    summary = report(review, "some.json", errors=one, since=tmp_path / "old.json")["since"]
    assert (summary["fixed"], summary["still_open"]) == (0, 1)
    assert summary["caveats"] == ["The earlier report used --conf 0.25, and this one 0.3."]
    (caveat,) = report(review, "r.json", since=tmp_path / "some.json")["since"]["caveats"]
    assert "was filtered" in caveat


def test_errors_on_images_that_are_gone_are_not_fixed(review, report, tmp_path):
    report(review, "old.json")
    review.images.names[0] = "other.jpg"
    summary = report(review, "r.json", since=tmp_path / "old.json")["since"]
    assert (summary["fixed"], summary["not_compared"], summary["new"]) == (0, 5, 5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda old: "", "is not a Labelproof JSON report"),
        (lambda old: "[1, 2]", "is not a Labelproof JSON report"),
        (lambda old: '{"images": []}', "is not a Labelproof JSON report"),
        (lambda old: json.dumps(old)[:-90], "is damaged"),
        (lambda old: json.dumps(old | {"errors": 3}), "$.errors"),
        (lambda old: json.dumps(old | {"errors": [old["errors"][0], {}]}), "errors[1] is damaged"),
        (lambda old: json.dumps(old | {"schema_version": 99}), "schema version 99"),
        (lambda old: json.dumps(old | {"task": "masks"}), "a report of the masks task"),
        (lambda old: json.dumps(old | {"predictions": None}), "ground truth alone"),
    ],
)
def test_a_wrong_earlier_report_is_refused(review, report, tmp_path, capsys, spoil, message):
    old, new = tmp_path / "old.json", tmp_path / "new.csv"
    old.write_text(spoil(report(review, "old.json")))
    words = ["report", *(owner.path for owner in review.sets), "-o", new, "--since", old]
    assert main([str(word) for word in words]) == 2
    complaint = capsys.readouterr().err
    assert str(old) in complaint
    assert message in complaint
    assert not new.exists()


def test_a_missing_earlier_report_is_refused(review, report, tmp_path):
    with pytest.raises(labelproof.InputError, match=r"Cannot read .*nowhere\.json"):
        report(review, "r.csv", since=tmp_path / "nowhere.json")


@pytest.mark.parametrize("name", ["r.csv", "r.json", "r.html"])
@pytest.mark.parametrize("option", ["--conf 0.85", "--iou 0.2", "--protocol voc"])
def test_the_command_warns_of_other_settings(review, tmp_path, capsys, name, option):
    old = str(tmp_path / "old.json")
    command = ["report", *(str(owner.path) for owner in review.sets), "-o"]
    again = [*command, str(tmp_path / name), "--since", old]
    assert main([*command, old]) == main(again) == 0
    assert not capsys.readouterr().err
    assert main([*again, *option.split()]) == 0
    assert f"The earlier report used {option.split()[0]} " in capsys.readouterr().err


def test_a_label_that_is_still_wrong_is_known_after_a_rename_and_a_saved_deletion(tmp_path, report):
    labels = [("cat", [150, 150, 9, 9], {"id": 5}), ("dog", [0, 0, 100, 100], {"id": 6})]
    report(open_pair(tmp_path, labels, [("dog", [0, 0, 100, 30], 0.9)], as_is=True), "old.json")
    review = open_pair(tmp_path, labels[1:], [("dog", [0, 70, 100, 30], 0.9)], as_is=True)
    review.rename_class("dog", "hound")
    since = report(review, "new.json", since=tmp_path / "old.json")["since"]
    assert (since["fixed"], since["still_open"], since["new"]) == (1, 2, 0)
