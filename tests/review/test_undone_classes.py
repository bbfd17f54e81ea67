"""A class that only an undone edit has added leaves no trace in figures or in what is written."""

from contextlib import suppress

import pytest

import labelproof
from labelproof.demo import demo_request
from labelproof.formats import EXPORTS
from labelproof.report.evaluation import evaluation
from labelproof.report.inspection import inspection
from labelproof.report.writing import write_report


@pytest.mark.parametrize("task", ["boxes", "keypoints", "classes", "semantic", "panoptic"])
def test_an_undone_class_leaves_no_trace(task, tmp_path):
    def figures():
        charts = review.analysis().charts
        return repr([evaluation(review), inspection(review), review.findings, charts])

    paths, options = demo_request(task, tmp_path / "demo")
    review = labelproof.open(*paths, **options)
    before, label = figures(), review.ground_truth.objects(0)[0]
    review.set_label(label, "mistyped")
    assert "mistyped" in figures()
    review.undo()
    assert figures() == before

    review.delete(label)
    for suffix in ".html", ".json", ".csv", ".md":
        write_report(review, tmp_path / f"report{suffix}")
    review.save()
    for name, export in EXPORTS.items():
        with suppress(labelproof.SaveError):  # not every format holds every task
            review.curation.export(tmp_path / f"{name}{export.suffix}", [0, 1], name)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"mistyped" in bytes(path) + path.read_bytes()] == []
