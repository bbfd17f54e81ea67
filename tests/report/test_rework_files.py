"""Rework as a table, and as files that annotation tools import."""

import csv
import json
import subprocess
import zipfile

import pytest

import labelproof
from labelproof.data.problems import SaveError
from labelproof.report.rework_files import TOOLS, write_rework_files
from tests.formats import cases
from tests.formats.samples import annotation, dataset, write


@pytest.fixture
def review(tmp_path):
    records = [annotation(id=7), annotation(bbox=[100, 10, 20, 20], id=8)]
    review = labelproof.open(write(cases.with_photos(tmp_path) / "gt.json", dataset(records)))
    review.set_label(review.ground_truth.objects(0)[0], "dog")
    review.flags.add("a.jpg", "missing", "=behind the tree", at=(150, 50))
    review.flags.add("b.jpg", "other", "blurred")
    return review


def test_the_table_has_a_row_per_mistake(review, tmp_path):
    write_rework_files(review, tmp_path / "out")
    with (tmp_path / "out/rework.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [
            (r["image"], r["object"], r["x1"], r["fix"], r["comment"]) for r in csv.DictReader(file)
        ]
    assert sorted(rows) == [
        ("a.jpg", "", "150.0", "Missing label", "'=behind the tree"),
        ("a.jpg", "7", "10.0", "Wrong class (should be dog)", ""),
        ("b.jpg", "", "", "Other", "blurred"),
    ]
    assert "blurred" in (tmp_path / "out/rework.html").read_text()
    with pytest.raises(SaveError, match="exists already"):
        write_rework_files(review, tmp_path / "out")


@pytest.mark.parametrize("tool", TOOLS)
def test_the_labels_as_delivered_have_a_box_around_each_mistake(review, tool, tmp_path):
    write_rework_files(review, tmp_path / "out", tool)
    labels = labelproof.open(tmp_path / "out", gt_format=tool).ground_truth
    found = {
        (own.image, own.attributes.get("note", own.label.removeprefix("FIX: ")), own.box)
        for image in (0, 1)
        for own in labels.objects(image)
    }
    assert found == {
        ("a.jpg", "cat", (10, 20, 40, 60)),
        ("a.jpg", "cat", (100, 10, 120, 30)),
        ("a.jpg", "Wrong class (should be dog)", (10, 20, 40, 60)),
        ("a.jpg", "Missing label: =behind the tree", (147, 47, 153, 53)),
        ("b.jpg", "Other: blurred", (2, 2, 198, 98)),
    }


@pytest.mark.parametrize("tool", TOOLS)
def test_an_export_that_comes_back_untouched_has_fixed_nothing(tool, tmp_path):
    records = [
        annotation(segmentation=[[12, 22, 38, 24, 30, 58]], id=1),
        annotation(bbox=[100, 10, 20, 20], iscrowd=1, id=2),
    ]
    review = labelproof.open(write(cases.with_photos(tmp_path) / "gt.json", dataset(records)))
    review.flags.add(review.ground_truth.objects(0)[0], "shape")
    review.flags.add("a.jpg", "missing", at=(150, 50))
    write_rework_files(review, tmp_path / "out", tool)
    second = labelproof.open(tmp_path / "out", gt_format=tool)
    second.audit.follow(found := review.audit.recheck(second))
    assert [fate for _, fate in found.mistakes] == ["still_there"] * 2
    assert [(own.kinds, own.label[:3]) for own in found.other_changes] == [(["added"], "FIX")] * 2
    write_rework_files(second, tmp_path / "again", tool)
    assert len(labelproof.open(tmp_path / "again", gt_format=tool).ground_truth) == 4


def test_each_of_many_mistakes_has_its_picture(review, tmp_path):
    for spot in range(300):
        review.flags.add(0, "missing", at=(spot / 2, 50))
    write_rework_files(review, tmp_path / "out")
    assert len([*zipfile.Path(tmp_path / "out/rework.zip", "errors/").iterdir()]) == 303


def test_a_switch_that_was_corrected_is_named(review, tmp_path):
    review.set_crowd(review.ground_truth.objects(0)[1])
    write_rework_files(review, tmp_path / "out")
    assert "(should be crowd = true)" in (tmp_path / "out/rework.csv").read_text("utf-8")


def test_label_studio_accepts_the_tasks_for_their_interface(review, readers, tmp_path):
    write_rework_files(review, tmp_path / "out", "label-studio")
    script = """
import json, sys
from label_studio_sdk.label_interface import LabelInterface
interface = LabelInterface(open("labeling-interface.xml").read())
interface.validate()
tasks = json.load(open("tasks.json"))
print(json.dumps([interface.validate_annotation(task["annotations"][0]) for task in tasks]))
"""
    done = subprocess.run(
        [readers, "-c", script], cwd=tmp_path / "out", capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [True, True]
