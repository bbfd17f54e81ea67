import json
import shutil

import pytest

import labelproof
from labelproof import InputError, Kind, LossySave
from tests.people.teams import SIZE, dataset, write, write_team

BOX = [10, 10, 50, 50]


def cats(*images, **extra):
    return [(image, "cat", BOX, extra) for image in images]


def counts(review):
    return [review.counts[key] for key in ("tp", "fp", "fn")]


def test_sets_without_scores_open_as_people(tmp_path):
    a, b, scored, empty = write_team(tmp_path, a=cats(1), b=cats(1), c=cats(1, score=0.5), d=[])
    review = labelproof.open(a, b)
    assert (review.roles.are_peers, "AP" in review.metrics, review.findings) == (True, False, [])
    for model in [a, scored], [a, b, scored], [a, empty], [a]:
        assert not labelproof.open(*model).roles.are_peers
    assert "AP" in labelproof.open(a, b, people=False).metrics
    assert labelproof.open(scored, a, people=True).metrics["f1"] == 1


def test_only_images_that_both_were_given_are_compared(tmp_path):
    a = write(tmp_path, "a", dataset(cats(1, 2, 3), images=(1, 2, 3)))
    b = write(tmp_path, "b", dataset(cats(2, 4), images=(2, 3, 4)))
    review = labelproof.open(a, b)
    assert review.images.names == ["1.jpg", "2.jpg", "3.jpg", "4.jpg"]
    assert counts(review) == [1, 0, 1]  # b looked at 3.jpg and left it empty
    (unshared,) = review.sets[1].objects("4.jpg")
    assert unshared.kind == Kind.IGNORED
    assert "not both given" in unshared.reason


def test_sets_that_share_no_image_are_refused(tmp_path):
    a, b = (write(tmp_path, str(i), dataset(cats(i), images=(i,))) for i in (1, 2))
    with pytest.raises(InputError, match=r"nothing to compare.*1\.jpg.*2\.jpg"):
        labelproof.open(a, b)
    with pytest.raises(InputError, match="at least one annotator"):
        labelproof.open(a, gold=True)


def test_a_yolo_annotator_omits_empty_images_but_a_yolo_gold_set_is_a_sample(tmp_path):
    for name, stems in ("gold", "12"), ("ann", "13"):
        (tmp_path / name).mkdir()
        for stem in stems:
            (tmp_path / name / f"{stem}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    assert counts(labelproof.open(tmp_path / "gold", tmp_path / "ann", gold=True)) == [1, 0, 1]


@pytest.fixture
def rated(tmp_path):
    """Rater 7 labels three images. Rater 8 was given two, and left one of them empty."""
    content = dataset(cats(1, 2, 3, rater=7) + cats(1, rater=8) + cats(1), images=(1, 2, 3))
    for image, raters in zip(content["images"], ([7, 8], [7, 8], [7]), strict=True):
        image["raters"] = raters
    return write(tmp_path, "rated", content)


@pytest.fixture
def repeated(tmp_path):
    content = dataset(cats(1, 2))
    content["images"] = [
        {"id": n, "file_name": "1.jpg", "who": who, **SIZE} for n, who in ((1, "x"), (2, "y"))
    ]
    return write(tmp_path, "repeated", content)


def opened(path, by):
    review = labelproof.open(path, by=by)
    review.sets[1].locked = False
    return review


def test_splitting_by_a_field_of_the_annotations(rated, tmp_path):
    review = opened(rated, "rater")
    assert [(owner.name, len(owner)) for owner in review.sets] == [("7", 3), ("8", 1)]
    assert counts(review) == [1, 0, 1]
    assert ['have no "rater"' in finding.message for finding in review.findings] == [True]

    gold = write(tmp_path, "gold", dataset(cats(2), images=(2,)))
    review = labelproof.open(gold, rated, by="rater", gold=True)
    assert [review.comparison_with(s).figures()["recall"] for s in review.sets[1:]] == [1, 0]


def test_an_unknown_field_is_answered_with_those_that_exist(rated, repeated):
    with pytest.raises(InputError, match=r"annotations: rater\. Fields of the images: who\."):
        labelproof.open(rated, repeated, by="nobody")


def test_edits_of_both_raters_are_saved_into_the_one_file(rated):
    before, review = rated.read_text(), opened(rated, "rater")
    first, second = review.sets
    review.add_box("2.jpg", "cat", (10, 10, 60, 60), to=second)
    review.set_label(first.objects("3.jpg"), "dog")
    review.save()
    review.move(second.objects("2.jpg"), 200, 0)  # not saved along with the other's edits
    review.delete(first.objects("1.jpg"))
    review.save(only=first)
    saved = json.loads(rated.read_text())["annotations"]
    assert [(r["image_id"], r["category_id"], r.get("rater"), r["bbox"]) for r in saved] == [
        (2, 1, 7, BOX),
        (3, 2, 7, BOX),
        (1, 1, 8, BOX),
        (1, 1, None, BOX),
        (2, 1, 8, BOX),
    ]
    for _ in range(4):
        review.undo()
    review.save()
    assert rated.read_text() == before


def test_an_object_on_an_image_that_its_rater_was_not_given_is_not_saved(rated):
    review = opened(rated, "rater")
    review.add_box("3.jpg", "cat", (0, 0, 9, 9), to=review.sets[1])
    with pytest.raises(LossySave, match="does not give the image to 8"):
        review.save()


def test_an_added_object_goes_to_its_raters_entry_of_the_image(repeated):
    review = opened(repeated, "who")
    assert (review.images.names, counts(review)) == (["1.jpg"], [1, 0, 0])
    review.add_box(0, "dog", (100, 100, 150, 150), to=review.sets[0])
    review.save()
    assert [len(owner) for owner in opened(repeated, "who").sets] == [2, 1]


def test_a_table_saves_edits_but_says_why_it_cannot_take_new_objects(tmp_path):
    path = tmp_path / "labels.csv"
    rows = ["filename,class,xmin,ymin,xmax,ymax,who", *(f"1.jpg,cat,1,1,50,50,{w}" for w in "xy")]
    path.write_text("\n".join(rows) + "\n")
    review = opened(path, "who")
    review.set_label(review.sets[1].objects(0), "dog")
    review.save()
    assert path.read_text().splitlines() == [*rows[:2], "1.jpg,dog,1,1,50,50,y"]
    review.add_box(0, "cat", (0, 0, 9, 9))
    with pytest.raises(LossySave, match='be given its "who"'):
        review.save()


def test_the_doubly_annotated_lvis_images(shared_data, tmp_path):
    (original,) = (shared_data / "lvis-double-200").glob("*.json")
    review = opened(path := shutil.copyfile(original, tmp_path / "both.json"), "rater_id")
    assert [(owner.name, len(owner)) for owner in review.sets] == [("r1", 1751), ("r2", 1770)]
    assert all(owner.read.given.sum() == 200 for owner in review.sets)
    assert 0.6 < review.metrics["f1"] < 0.9
    review.add_box(0, "airplane", (1, 1, 30, 30), to=review.sets[1])
    review.save()
    assert [len(owner) for owner in opened(path, "rater_id").sets] == [1751, 1771]
