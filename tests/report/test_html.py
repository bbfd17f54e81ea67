import base64
import io
import re
import zipfile
from collections import Counter

import lxml.html
import numpy as np
import pytest
from PIL import Image

import labelproof
from labelproof.report.analysis import charts
from labelproof.report.feedback import write_feedback, write_rework
from labelproof.report.statistics import Statistics
from labelproof.review.flags import Flags
from labelproof.review.notes import Verdict
from tests.formats.samples import photo, write
from tests.people.teams import write_team
from tests.reviews import open_pair, write_corner_results, write_pair

MARKUP = '"><script>alert(1)</script><img src=x>{{ 7*7 }}'


def words(element):
    for code in element.xpath("//style | //script | //template"):
        code.drop_tree()
    return " ".join(" ".join(element.itertext()).split())


def test_the_page_needs_no_other_file(review, report):
    page = report(review, "r.html")
    assert all(link.startswith(("#", "data:")) for _, _, link, _ in page.iterlinks())
    assert {link[1:] for link in page.xpath("//a/@href")} <= set(page.xpath("//@id"))
    for source in page.xpath("//img/@src"):
        assert Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).format == "JPEG"
    assert page.xpath("//figure/*/@aria-label") == [
        chart.title for chart in charts(review) + Statistics(review).charts()
    ]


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


def pictured(page):
    return page.xpath("//*[@id='errors']//article[@data-picture='1']")


def test_pictures_go_to_the_judged_and_then_to_every_class_size_and_kind(tmp_path, report):
    large = [("dog", [0, 0, 100 + n / 10, 100]) for n in range(60)]
    small = [("dog", [n * 3, 180, 2, 2]) for n in range(60)] + [("bird", [200, 150, 5, 5])]
    predictions = [("cat", [150, 2 * n, 9, 1], 0.3 + n / 100) for n in range(60)]
    review = open_pair(tmp_path, large + small, predictions, as_is=True)
    review.triage.judge(review.comparison.false_positives()[np.array([0])], Verdict.UNSURE)
    page = report(review, "r.html", max_errors=13)
    cards = pictured(page)
    assert cards[0].get("data-verdict") == "unsure"
    groups = Counter(
        (card.get("data-class"), card.get("data-size"), card.get("data-kind")) for card in cards
    )
    assert groups.pop(("bird", "small", "not_found")) == 1
    assert len(groups) == 4
    assert min(groups.values()) >= 2
    assert "13 of 240 have a picture" in words(page)
    assert "No photo was found for 13 pictures" in words(page)
    assert not pictured(report(review, "r.html", max_errors=0))
    with pytest.raises(labelproof.SaveError, match="0 or more"):
        report(review, "r.html", max_errors=-1)


def test_a_photo_that_cannot_be_read_is_counted_and_not_drawn(review, report, tmp_path):
    review.images.photos[0] = write(tmp_path / "1.jpg", b"\xff\xd8\xff cut short")
    page = report(review, "r.html")
    assert not pictured(page)
    assert "5 pictures are left out, since their photos cannot be read" in words(page)
    assert "0 of 5 have a picture" in words(page)


def test_a_filter_is_named_and_leaves_the_figures_whole(review, report):
    whole = report(review, "r.html")
    misses = review.comparison.misses()
    page = report(review, "r.html", errors=misses[misses.label == 2])
    assert "filtered: Miss · Not found · bird · Small. It lists 1 of 5 errors" in words(page)
    for part in "panels", "tiles":
        before, after = (words(each.find_class(part)[0]) for each in (whole, page))
        assert before == after
    assert report(review, "r.json", errors=misses, filter_name="Mine")["filter"] == "Mine"


def test_the_first_screen_says_how_good_what_to_gain_and_where(tmp_path, report):
    labels, predictions = [], []
    for image in range(1, 41):
        on = {"image_id": image}
        labels += [("cat", [10, 10, 40, 40], on), ("dog", [100, 10, 40, 40], on)]
        labels += [("bird", [10, 100, 40, 40], on)] * (image < 4)
        predictions.append(("cat", [10, 10, 40, 40 if image % 8 else 12], on | {"score": 0.9}))
        predictions += [("dog", [100, 10, 40, 40], on | {"score": 0.8})] * (image % 2)
    review = labelproof.open(*write_pair(tmp_path, labels, predictions, images=40))
    page = report(review, "r.html", max_errors=0)
    said = words(page.find_class("verdict-line")[0])
    assert "finds 66% of what is labelled, and 92% of its predictions are right" in said
    value, low, high = map(float, re.findall(r"0\.\d{3}", said))
    assert 0.02 < value - low < 0.1  # 1.96 standard errors of the two common classes are 0.06
    assert 0.02 < high - value < 0.15  # resamples without the rare class score higher
    assert value == round(review.metrics["AP"], 3)
    gains = [words(item) for item in page.xpath("//ol[@class='gains']/li")]
    assert [gain.split()[0] for gain in gains] == ["Finding", "Placing"]
    assert re.fullmatch(r"dog \S+ 40 labels cat \S+ 40 labels", words(page.find_class("worst")[0]))
    review.classes[1] = "a|b @me <i>"
    labelproof.write_report(review, tmp_path / "r.md")
    summary = (tmp_path / "r.md").read_text("utf-8")
    assert said in summary
    assert "| a\\|b @\u2060me \\<i\\> | 0.505 | 40 |" in summary


@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_a_folder_or_archive_has_every_picture_and_replaces_only_itself(review, name, tmp_path):
    review.images.photos[0] = photo(tmp_path / "1.jpg")
    for most in 2, None:
        labelproof.write_report(review, path := tmp_path / name, max_errors=most)
    root = zipfile.Path(path) if path.suffix else path
    page = lxml.html.fromstring((root / "index.html").read_text("utf-8"))
    sources = page.xpath("//img/@src")
    assert len(sources) == 5
    for source in *sources, "images/0.jpg":
        assert Image.open(io.BytesIO((root / source).read_bytes())).format == "JPEG"
    assert len((root / "errors.csv").read_bytes().splitlines()) == 6
    if path.suffix:
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("mine.txt", "")
    else:
        write(path / "errors/mine.txt", "")
    with pytest.raises(labelproof.SaveError, match="other files than a report"):
        labelproof.write_report(review, path)


def test_corrections_flags_and_fixed_errors_have_pictures(review, report, tmp_path):
    report(review, "old.json")
    cat, _, bird = review.ground_truth.objects(0)
    review.delete(bird)
    Flags(review.workspace).add(cat, "shape", "Ears cut off")
    Flags(review.workspace).add(0, "missing", at=(200, 20))
    page = report(review, "r.html", since=tmp_path / "old.json")
    widths = {
        key: [
            Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).width
            for source in page.xpath(f"//*[@id='{key}']//img/@src")
        ]
        for key in ("corrections", "flags", "fixed")
    }
    assert widths == {"corrections": [640], "flags": [320, 320], "fixed": [640]}
    (on_cat, spot), rows = report(review, "r.json")["flags"], report(review, "r.csv")[-2:]
    assert (on_cat["cited"], spot["box"]) == ("1", [200, 20, 200, 20])
    assert [(row["type"], row["class"], row["x1"]) for row in rows] == [
        ("flag", "cat", "10.0"),
        ("flag", "", "200.0"),
    ]
    assert "cat #1 Poor shape Ears cut off" in words(page.get_element_by_id("flags"))


def test_an_annotator_sees_each_mistake_once_and_what_to_do(tmp_path, report):
    right = [(image, "cat", [10, 10, 40, 40]) for image in range(1, 4)]
    gold, own = write_team(
        tmp_path,
        range(1, 4),
        gold=[*right, (1, "dog", [60, 10, 30, 30]), (2, "dog", [60, 60, 30, 30])],
        own=[*right, (1, "cat", [60, 10, 30, 30]), (3, "dog", [60, 60, 20, 20])],
    )
    review = labelproof.open(gold, own, gold=True, as_is=True)
    write_feedback(review, review.sets[1], tmp_path / "f.html")
    feedback = lxml.html.parse(tmp_path / "f.html").getroot()
    assert feedback.xpath("//article//*[@data-field='to_do']/text()") == [
        "Change the class to dog.",
        "Add this dog.",
        "Delete this dog, or fit it to its object.",
    ]
    assert not re.search("(?i)check about|more image|Findings", words(feedback))
    for page in feedback, report(review, "r.html"):
        assert words(page.xpath("//dl[@class='kinds']")[0]) == "Wrong class 1 Missing 1 Extra 1"
        kinds = page.xpath("//article//*[@data-field='what']/text()")
        assert sorted(kinds) == ["Extra", "Missing", "Wrong class"]
    write_feedback(review, review.sets[1], tmp_path / "g.zip", since=tmp_path / "f.json")
    assert "errors/2.jpg" in zipfile.ZipFile(tmp_path / "g.zip").namelist()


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


def test_rework_says_what_to_do_about_each_correction_and_flag(review, tmp_path):
    review = labelproof.open(review.ground_truth.path)
    cat, dog, bird = review.ground_truth.objects(0)
    review.delete(bird)
    review.set_label(dog, "cat")
    review.set_attribute(cat, "occluded", True)
    Flags(review.workspace).add(0, "missing", "A mouse", at=(200, 20))
    write_rework(review, tmp_path / "rework.html", review.audit.rework())
    page = lxml.html.parse(tmp_path / "rework.html").getroot()
    assert sorted(page.xpath("//article//*[@data-field='to_do']/text()")) == [
        "Change the class to cat.",
        'Correct the attributes. "occluded" should be true.',
        "Delete this bird.",
    ]
    assert sorted(page.xpath("//article/@data-picture")) == ["1", "2", "2", "2"]
    assert "dog #2 Wrong class" in words(page)
    assert "A mouse" in words(page)
