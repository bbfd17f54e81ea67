import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof.report.analysis import charts
from labelproof.review.triage import Verdict
from tests.reviews import open_pair, write_corner_results, write_pair

MARKUP = '"><script>alert(1)</script><img src=x>{{ 7*7 }}'


def words(element):
    for code in element.xpath("//style | //script"):
        code.drop_tree()
    return " ".join(" ".join(element.itertext()).split())


def test_the_page_needs_no_other_file(review, report):
    page = report(review, "r.html")
    assert all(link.startswith(("#", "data:")) for _, _, link, _ in page.iterlinks())
    assert {link[1:] for link in page.xpath("//a/@href")} <= set(page.xpath("//@id"))
    for source in page.xpath("//img/@src"):
        assert Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).format == "JPEG"
    assert page.xpath("//figure/svg/@aria-label") == [chart.title for chart in charts(review)]


def test_text_from_users_stays_text(review, report, tmp_path):
    def built():
        review.classes[:] = [name + tail for name in ("cat", "dog", "bird")]
        review.images.names[0] = review.sets[1].name = f"1{tail}"
        review.triage.comment(review.triage.subjects(review.comparison.all_errors()), f"hm{tail}")
        report(review, "old.json")
        return report(review, "r.html", since=tmp_path / "old.json")

    review.delete(review.ground_truth.objects(0)[0])
    tail = "x" * len(MARKUP)
    innocent = built()
    tail = MARKUP
    page = built()
    assert [(e.tag, e.keys()) for e in page.iter()] == [(e.tag, e.keys()) for e in innocent.iter()]
    assert set(page.xpath("//blockquote/text()")) == {f"hm{MARKUP}"}
    assert f"cat{MARKUP}" in page.xpath("//@data-class")
    assert page.findtext(".//h1") == f"1{MARKUP}"


def test_the_worst_are_the_judged_and_then_each_type_in_turn(tmp_path, report):
    labels = [("dog", [50 * n, 100, 10 + n, 10]) for n in range(4)]
    predictions = [("cat", [20 * n, 0, 10, 10], 0.3 + n / 20) for n in range(10)]
    review = open_pair(tmp_path, labels, predictions)
    review.triage.judge(review.comparison.false_positives()[np.array([0])], Verdict.UNSURE)
    objects = {
        row["id"]: (row["class"], row["object"]) for row in report(review, "r.json")["errors"]
    }
    page = report(review, "r.html", max_errors=5)
    shown = [objects[id_] for id_ in page.xpath("//article/@id")]
    assert shown == [("cat", 0), ("cat", 9), ("dog", 3), ("cat", 8), ("dog", 2)]
    assert "Only the worst 5 of 14 errors" in words(page)
    assert "No photo was found for 5 crops" in words(page)
    assert "Only the worst" not in words(report(review, "r.html", max_errors=14))
    assert not report(review, "r.html", max_errors=0).xpath("//article")
    with pytest.raises(labelproof.SaveError, match="0 or more"):
        report(review, "r.html", max_errors=-1)


def test_repairs_tuning_and_a_meaningless_score_are_disclosed(tmp_path, report):
    paths = write_corner_results(tmp_path)
    as_is = report(labelproof.open(*paths, as_is=True), "r.html", max_errors=0)
    assert "may be meaningless" in words(as_is)
    review = labelproof.open(*paths, fix=True)
    review.repairs.tuning.append(0.6)
    page = report(review, "r.html")
    assert "may be meaningless" not in words(page)
    settings = words(page.get_element_by_id("settings"))
    assert review.repairs.applied[0].name in settings
    assert "NMS at IoU 0.6" in settings


def test_annotators_are_not_spoken_of_as_a_model(tmp_path, report):
    for name, labels in {
        "a": [("cat", [10, 10, 40, 40]), ("dog", [100, 100, 40, 40])],
        "b": [("cat", [10, 10, 40, 28]), ("bird", [180, 20, 40, 40])],
    }.items():
        (tmp_path / name).mkdir()
        write_pair(tmp_path / name, labels, [])
    review = labelproof.open(tmp_path / "a/gt.json", tmp_path / "b/gt.json", people=True)
    review.triage.judge(review.comparison.misses(), Verdict.MODEL_WRONG)
    page = report(review, "r.html")
    assert sorted(page.xpath("//@data-type")) == ["false_positive", "loose_fit", "miss"]
    assert not re.findall(r"(?i)\bm?AP\d*\b|predict|confiden|model|false positive", words(page))
