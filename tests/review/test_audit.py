"""Sampling a delivery, counting its mistakes, deciding on it, and checking the second one."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

import labelproof
from labelproof.cli import main
from labelproof.metrics.acceptance import ENOUGH, Delivery, Sample
from labelproof.review.rulings import Rulings
from tests.formats.samples import write
from tests.map_reviews import write_semantic

PEOPLE = "ann", "ann", "bo", "cy"


def delivery(path, images=200, change=lambda records: None):
    """Five labels an image. Only every tenth image has an owl."""
    records = [
        {
            "id": 5 * image + n + 1,
            "image_id": image,
            "category_id": 3 if n == 4 and image % 10 == 0 else 1 + n % 2,
            "bbox": [10 + 60 * n, 20, 40, 40],
            "attributes": {"occluded": False, "size": "big"},
        }
        for image in range(images)
        for n in range(5)
    ]
    change(records)
    entries = [
        {
            "id": n,
            "file_name": f"{n}.jpg",
            "width": 320,
            "height": 200,
            "annotator": PEOPLE[n * 4 // images],
        }
        for n in range(images)
    ]
    classes = [{"id": n, "name": name} for n, name in enumerate(["cat", "dog", "owl"], 1)]
    return write(path, {"images": entries, "annotations": records, "categories": classes})


@pytest.fixture
def review(tmp_path):
    return labelproof.open(delivery(tmp_path / "gt.json"), review_file=tmp_path / "work.labelproof")


def check(review, names):
    for name in names:
        review.triage.mark_reviewed(name)
    return review.audit.result()


def printed(capsys, *words):
    assert main(["audit", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_sample_is_seeded_spread_and_fair(review):
    names = review.audit.draw(20, seed=1)
    assert review.audit.draw(20, seed=1) == names != review.audit.draw(20, seed=2)
    review.undo()
    assert names + review.audit.draw_more(5) == review.audit.draw(25, seed=1)
    counts = Counter()
    for seed in range(150):
        review.audit.draw(20, seed)
        counts.update(sample := review.audit.sample)
        people = Counter(PEOPLE[image // 50] for image in sample)
        assert abs(people["ann"] - 10) <= 2
        assert min(people.values()) >= 3
    assert sum(counts[image] for image in range(0, 200, 10)) == pytest.approx(300, abs=40)
    assert len(counts) == 200
    assert max(counts.values()) < 35
    assert (
        review.audit.suggested_size(0.8)
        < review.audit.suggested_size()
        < review.audit.suggested_size(0.98)
    )
    assert len(review.audit.draw(999)) == 200


def test_only_reviewed_images_of_the_sample_count(review):
    assert check(review, review.images.names[:3]).images == 0
    names = [name for name in review.audit.draw(60, seed=1) if int(name[:-4]) >= 3]
    outside = next(name for name in review.images.names if name not in names)
    review.delete([*review.ground_truth.objects(outside), *review.ground_truth.objects(names[-1])])
    result = check(review, names[:3])
    assert (result.accuracy, result.decision, result.interval[1]) == (1, "more", 1)
    assert result.interval[0] < 0.5
    assert 20 < result.more_images < 60
    result = check(review, names[:-1])
    assert (result.decision, result.interval[0] >= 0.9) == ("accept", True)
    review.audit.pass_mark = 0.99
    assert review.audit.result().decision == "more"


def make_mistakes(review, name):
    a, b, c, d, e = review.ground_truth.objects(name)
    review.move(a, 15, 0)
    review.set_label(b, "cat")
    review.move(b, 1, 0)
    review.delete(c)
    review.set_attribute(d, "occluded", True)
    review.move(e, 5, 0)
    review.move(e, -5, 0)
    review.add_box(name, "owl", (10, 100, 50, 140))
    return a, b, c, d, e


def test_each_correction_or_flag_is_one_mistake_of_its_kind(review, capsys):
    review.teamwork.reviewer = "Lea"
    first, second = review.audit.draw(2, seed=1, pass_mark=0.8)
    a, *_ = make_mistakes(review, first)
    review.flags.add(a, "shape", "too far left")
    review.flags.add(first, "missing", at=(30, 120))
    redrawn, flagged, *_ = review.ground_truth.objects(second)
    review.delete(redrawn)
    review.add_box(second, "cat", (12, 20, 50, 60))
    review.flags.add(flagged, "wrong_class")
    review.flags.add(second, "missing", "a cat", at=(0, 100, 80, 180))
    review.flags.remove(review.flags.add(second))
    result = check(review, [first, second])
    kinds = {"missing": 2, "extra": 1, "wrong_class": 2, "shape": 2, "attribute": 1, "other": 0}
    assert (result.by_kind, result.objects, result.accuracy) == (kinds, 12, pytest.approx(4 / 12))
    assert sum(tally.objects for tally in result.per_annotator.values()) == 12
    assert {m.reviewer for m in result.mistakes} == {"Lea"}
    assert "too far left" in {m.comment for m in result.mistakes}

    review.save()
    review.journal.close()
    said = printed(capsys, path := review.saver.origin.paths[0].with_name("work.labelproof"))
    assert (said["images"], said["by_kind"], said["pass_mark"], len(said["mistakes"])) == (
        2,
        kinds,
        0.8,
        8,
    )
    assert said["interval"][0] < said["accuracy"] == result.accuracy < said["interval"][1]
    rework = ["--rework", str(path.with_name("rework")), "--to", "cvat"]
    assert main(["audit", str(path), "--fail-unless-accepted", *rework]) == 1
    assert path.with_name("rework").joinpath("annotations.xml").read_text().count('"FIX"') == 8
    assert "Accuracy 33.3%" in capsys.readouterr().out


def test_attributes_that_do_not_count_are_no_mistakes(review):
    names = review.audit.draw(8, seed=1)
    review.set_attribute(
        [o for name in names for o in review.ground_truth.objects(name)], "size", "small"
    )
    assert check(review, names).decision == "reject"
    Rulings(review.workspace).counted_attributes = ["occluded"]
    assert review.audit.result().accuracy == 1


def test_a_delivery_that_was_checked_whole_has_its_exact_accuracy(tmp_path):
    review = labelproof.open(delivery(tmp_path / "gt.json", 4))
    review.delete(review.ground_truth.objects(0)[:2])
    result = check(review, review.audit.draw())
    assert (result.interval, result.decision) == ((0.9, 0.9), "accept")


def test_label_maps_are_audited_by_their_segments(tmp_path):
    maps = np.zeros((3, 32, 40))
    maps[:, :8] = 1
    review = labelproof.open(write_semantic(tmp_path / "gt", maps), lazy=True)
    names = review.audit.draw()
    review.set_label(review.ground_truth.objects(0)[1], "sky")
    result = check(review, names)
    assert (result.objects, [m.kind for m in result.mistakes]) == (6, ["wrong_class"])


def test_labels_that_were_replaced_need_a_fresh_sample(review, tmp_path):
    assert check(review, review.audit.draw(60, seed=1)).decision == "accept"
    review.journal.close()
    delivery(tmp_path / "gt.json", change=list.pop)
    for _ in range(2):
        review = labelproof.open(tmp_path / "work.labelproof")
        result = review.audit.result()
        assert (result.decision, result.images, result.is_outdated) == ("more", 0, True)
        review.journal.close()
    names = review.audit.draw(60, seed=1)
    assert review.audit.result().images == 0
    assert check(review, names).decision == "accept"


def test_a_second_delivery_has_each_mistake_fixed_still_there_or_made_worse(
    review, tmp_path, capsys
):
    for image in range(3):
        make_mistakes(review, image)
    for image in 3, 4:
        review.flags.add(review.ground_truth.objects(image)[0], "wrong_class")
        review.flags.add(image, "missing", at=(30, 120))
    review.save()

    def rework(records):
        a, b, c, d = records[:4]
        a["bbox"][0], b["category_id"], d["attributes"]["occluded"] = 24, 1, True
        records[10]["bbox"][0], records[11]["category_id"] = 2, 1
        records[11]["bbox"][2], records[13]["attributes"]["size"] = 20, "small"
        records[15]["category_id"] = records[30]["category_id"] = 2
        records.remove(c)
        records += [{"image_id": n, "category_id": 3, "bbox": [11, 101, 40, 40]} for n in (0, 3)]
        for number, record in enumerate(reversed(records)):
            record["id"] = number

    second = printed(
        capsys, review.journal.path, "--second", delivery(tmp_path / "2.json", change=rework)
    )["second"]
    fates = {(m["image"][0], m["kind"]): m["fate"] for m in second["mistakes"]}
    assert {key for key, fate in fates.items() if fate == "worse"} == {
        ("2", "shape"),
        ("2", "wrong_class"),
        ("2", "attribute"),
    }
    assert {image for (image, _), fate in fates.items() if fate == "fixed"} == {"0", "3"}
    assert second["counts"] == {"fixed": 7, "still_there": 9, "worse": 3, "other_changes": 1}
    assert [(c["image"], c["kinds"]) for c in second["other_changes"]] == [
        ("6.jpg", ["relabelled"])
    ]


def test_a_second_delivery_in_a_format_without_attributes_has_no_other_changes(review, tmp_path):
    review.move(review.ground_truth.objects(0)[0], 15, 0)
    review.curation.export(tmp_path / "second", format="yolo")
    found = review.audit.recheck(labelproof.open(tmp_path / "second"))
    assert found.counts == {"fixed": 1, "still_there": 0, "worse": 0, "other_changes": 0}


def test_what_a_second_delivery_has_not_fixed_is_its_rework(review, tmp_path, capsys):
    make_mistakes(review, 0)
    review.flags.add(review.ground_truth.objects(1)[0], "shape", "too loose")

    def rework(records):
        del records[5], records[2]
        records.reverse()

    path = delivery(tmp_path / "2.json", change=rework)
    printed(capsys, review.journal.path, "--second", path, "--rework", tmp_path / "again")
    with (tmp_path / "again/rework.csv").open(encoding="utf-8-sig") as file:
        rows = {(r["image"], r["kind"], r["object"], r["comment"]) for r in csv.DictReader(file)}
    assert rows == {
        ("0.jpg", "shape", "1", "Still there (should be [25, 20, 65, 60])"),
        ("0.jpg", "wrong_class", "2", "Still there (should be cat)"),
        ("0.jpg", "attribute", "4", "Still there (should be occluded = true)"),
        ("0.jpg", "missing", "", "Still there (should be owl)"),
        ("1.jpg", "missing", "", "Made worse (should be cat): too loose"),
    }
    second = labelproof.open(path)
    for _ in range(2):
        second.audit.follow(review.audit.recheck(second))
        assert len(second.audit.rework()) == len(second.flags) == len(rows)


def test_a_repair_that_hides_corrections_calls_for_a_fresh_sample(tmp_path):
    review = labelproof.open(*(delivery(tmp_path / f"{name}.json", 4) for name in "ab"))
    names = review.audit.draw(4)
    review.sets[1].locked = False
    review.delete(review.sets[1].objects(0))
    assert check(review, names).decision == "reject"
    review.repairs.map_classes({"dog": "cat"})
    assert (review.audit.result().is_outdated, review.audit.result().decision) == (True, "more")


def test_a_label_that_a_save_took_out_is_not_cited_as_a_new_one(review):
    make_mistakes(review, 0)
    review.save()
    path = review.journal.path
    review.journal.close()
    cited = {each.kind: each.cited for each in labelproof.open(path).audit.rework()}
    assert [cited[kind] for kind in ("extra", "missing", "attribute")] == [None, None, "4"]


def test_the_annotators_have_together_the_objects_of_the_result(review):
    (name,) = review.audit.draw(1, seed=1)
    make_mistakes(review, name)
    for kind in "missing", "extra":
        review.flags.add(name, kind, at=(300, 180))
    result = check(review, [name])
    assert [tally.objects for tally in result.per_annotator.values()] == [result.objects] == [7]


def test_a_class_that_the_reviewer_renamed_is_no_change(review, tmp_path):
    review.rename_class("cat", "kitten")
    found = review.audit.recheck(labelproof.open(delivery(tmp_path / "2.json")))
    assert not found.other_changes


def test_images_that_did_not_come_back_keep_their_mistakes(review, tmp_path):
    for image in 0, 1:
        review.delete(review.ground_truth.objects(image)[0])
    review.curation.export(tmp_path / "2.json", [0])
    found = review.audit.recheck(labelproof.open(tmp_path / "2.json"))
    assert found.counts == {"fixed": 1, "still_there": 1, "worse": 0, "other_changes": 0}
    assert found.summary.endswith("199 images did not come back.")


SIZES = {
    "one": lambda rng, n: np.ones(n),
    "even": lambda rng, n: rng.poisson(7, n),
    "uneven": lambda rng, n: rng.geometric(1 / 7, n),
    "crowds": lambda rng, n: rng.lognormal(1.5, 1.1, n).round(),
}
RATES = {
    "scattered": lambda rng, sizes, rate: np.full(len(sizes), rate),
    "clustered": lambda rng, sizes, rate: rng.beta(2 * rate, 2 * (1 - rate), len(sizes)),
    "whole images": lambda rng, sizes, rate: rng.random(len(sizes)) < rate,
    "in crowds": lambda rng, sizes, rate: (rate * sizes * sizes.sum() / (sizes @ sizes)).clip(0, 1),
}


def simulated(sizes, rates, accuracy, rng):
    total = SIZES[sizes](rng, 3000).astype(float)
    wrong = rng.binomial(total.astype(int), RATES[rates](rng, total, 1 - accuracy)).astype(float)
    return wrong, total, Delivery.of(total)


@pytest.mark.parametrize("accuracy", [0.9, 0.97])
@pytest.mark.parametrize("rates", RATES)
@pytest.mark.parametrize("sizes", SIZES)
def test_looking_after_every_image_accepts_under_5_percent_of_failing_deliveries(
    sizes, rates, accuracy
):
    """The pass mark is a hair above the true accuracy, where false accepts are likeliest."""
    wrong, total, known = simulated(sizes, rates, accuracy, rng := np.random.default_rng(0))
    mark = 1 - wrong.sum() / total.sum() + 1e-9
    drawn = (rng.choice(len(total), 600, replace=False) for _ in range(600))
    accepted = np.mean(
        [Sample(wrong[at], total[at], known).evidence(mark, True).max() >= ENOUGH for at in drawn]
    )
    print(f"{accepted:.1%}")
    assert accepted < 0.05


@pytest.mark.parametrize(("accuracy", "images"), [(0.98, 100), (0.7, 30)])
def test_clear_cases_are_decided_soon(accuracy, images):
    wrong, total, known = simulated("even", "scattered", accuracy, rng := np.random.default_rng(0))
    for at in (rng.choice(len(total), images, replace=False) for _ in range(20)):
        sample = Sample(wrong[at], total[at], known)
        assert sample.is_above(0.9) if accuracy > 0.9 else sample.is_below(0.9)


def test_with_every_image_excluded_there_is_no_decision_and_no_new_sample(review):
    review.audit.draw(5, seed=1)
    review.curation.exclude(range(len(review.images)))
    result = review.audit.result()
    assert (result.images, result.accuracy, result.decision) == (0, None, "more")
    with pytest.raises(labelproof.InputError, match="all images are excluded"):
        review.audit.draw()
