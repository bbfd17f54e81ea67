"""A review belongs to its labels, wherever they are and whatever they are compared with."""

import json
import os
import shutil
import sqlite3
import sys

import numpy as np
import pytest

import labelproof
from labelproof.review.store import places
from tests.formats.samples import photo, snapshot, voc, voc_object, write
from tests.random_edits import change_at_random
from tests.review.test_resuming import LABELS, PREDICTIONS
from tests.review.test_versions import case, labels, undo_all
from tests.reviews import random_pair, write_corner_results, write_pair


def opened(*paths, **options):
    """As the window does."""
    return labelproof.open(*paths, review_file=places.usual_place(paths, options), **options)


def accepted(*paths, **options):
    review = opened(*paths, **options)
    assert not review.history.done
    review.journal.offers()[0].accept()
    return opened(*paths, **options)


def comment(review, target, text):
    review.triage.comment([review.triage.subject(target)], text)


def comments(review):
    return sorted(note.comment for note in review.triage.notes.values())


@pytest.fixture
def paths(tmp_path):
    """Of labels with an unsaved edit and a comment, and of predictions with a comment."""
    (folder := tmp_path / "data").mkdir()
    review = opened(*(paths := write_pair(folder, LABELS, PREDICTIONS)))
    review.teamwork.reviewer = "A"
    review.move(review.ground_truth.objects(0)[0], 2, 0)
    comment(review, review.ground_truth.objects(0)[1], "blurred")
    comment(review, review.predictions.objects(0)[1], "a leaf")
    review.journal.close()
    return paths


def yolo(folder, names="cat\ndgo\n", rows="1 0.5 0.5 0.2 0.2\n0 0.2 0.2 0.1 0.1\n"):
    photo(folder / "images/a.jpg")
    if names:
        write(folder / "classes.txt", names)
    return write(folder / "labels/a.txt", rows).parent


@pytest.mark.parametrize("changed", [False, True])
def test_work_is_offered_after_the_folder_was_renamed(paths, tmp_path, changed):
    folder = paths[0].parent.rename(tmp_path / "renamed")
    if changed:
        write_pair(folder, [*LABELS, ("dog", [0, 0, 9, 9])], PREDICTIONS)
    paths = [folder / path.name for path in paths]
    (offer,) = opened(*paths).journal.offers()
    assert (offer.edits, offer.notes, offer.reviewers) == (1, 2, ["A"])
    review = accepted(*paths)
    assert (labels(review, "box")[0], comments(review)) == (
        ((12, 10, 62, 60),),
        ["a leaf", "blurred"],
    )
    assert bool(review.journal.notices) == changed
    assert not review.journal.offers()


def test_work_follows_the_labels_to_other_predictions_and_back(paths):
    truth, first = paths
    review = opened(truth, first)
    review.adopt(review.predictions.objects(0)[1])
    review.journal.close()
    second = write(first.with_name("second.json"), json.loads(first.read_text())[:1])

    review = accepted(truth, second)
    assert (len(review.ground_truth), comments(review)) == (4, ["blurred"])
    assert review.triage.notes.keys() == {review.triage.subject(review.ground_truth.objects(0)[1])}
    assert (review.journal.notices, review.change_log[-1].copied_from) == ([], None)
    comment(review, review.predictions.objects(0)[0], "good")
    review.delete(review.ground_truth.objects(0)[0])
    review.save()
    review.journal.close()

    for predictions, said in (first, ["a leaf", "blurred"]), (second, ["blurred", "good"]):
        review = opened(truth, predictions)
        assert (len(review.ground_truth), comments(review)) == (3, said)
        assert (review.modified, review.journal.notices) == (False, [])
        assert review.change_log[1].copied_from == ("pred.json" if predictions == first else None)
        review.journal.write()
        review.journal.close()


@pytest.mark.parametrize("gold", [False, True])
def test_work_is_offered_for_the_labels_alone_and_with_a_gold_set(paths, tmp_path, gold):
    others = [write_pair(tmp_path, LABELS[:2], [])[0].rename(tmp_path / "gold.json")] * gold
    review = accepted(*others, paths[0], gold=gold)
    assert [o.box[0] for o in review.sets[-1].objects(0)] == [12, 100, 150]
    assert (comments(review), review.journal.notices) == (["blurred"], [])


@pytest.mark.parametrize("seed", range(8))
def test_any_work_outlasts_any_change_of_company(tmp_path, seed):
    """Each set is as it was left, whichever sets were open in between."""
    rng, (truth, first) = np.random.default_rng(seed), random_pair(tmp_path, 5)
    second = write(tmp_path / "second.json", json.loads(first.read_text())[::2])
    left, work = {}, tmp_path / "work.labelproof"
    for _ in range(8):
        others = [[], [first], [second], [second, first]][rng.integers(4)]
        review = labelproof.open(truth, *others, review_file=work, as_is=True)
        assert not review.journal.notices
        for owner in review.sets:
            assert left.get(owner.path, summary(owner)) == summary(owner)
            owner.locked = False
            for _ in range(3):
                change_at_random(review, owner, rng)
            if rng.random() < 0.4 and not review.losses(owner):
                review.save(only=owner)
        if rng.random() < 0.3:
            review.undo()
        left |= {owner.path: summary(owner) for owner in review.sets}
        review.journal.close()


def summary(owner):
    objects = (o for image in range(len(owner.images)) for o in owner.objects(image))
    return sorted((o.image, o.label, o.box) for o in objects), owner.modified


def test_a_repair_stays_with_its_own_predictions(tmp_path):
    truth, first = write_corner_results(tmp_path)
    work = tmp_path / "work.labelproof"
    second = write(tmp_path / "second.json", json.loads(first.read_text())[:1])
    labelproof.open(truth, first, review_file=work, fix=True).journal.close()
    review = labelproof.open(truth, second, review_file=work, as_is=True)
    assert not review.repairs.applied
    review.triage.mark_reviewed(0)
    review.journal.close()
    assert labelproof.open(truth, second, first, review_file=work, as_is=True).repairs.applied
    assert labelproof.open(truth, first, review_file=work).metrics["AP"] == 1


def test_a_repair_is_not_laid_over_new_predictions_at_the_same_place(tmp_path):
    truth, predictions = write_corner_results(tmp_path)
    opened_first = labelproof.open(
        truth, predictions, review_file=tmp_path / "w.labelproof", fix=True
    )
    opened_first.journal.close()
    sound = json.loads(truth.read_text())["annotations"]
    write(predictions, [record | {"score": 0.9} for record in sound])
    review = labelproof.open(tmp_path / "w.labelproof")
    assert "not made again" in review.journal.notices[1]
    assert review.metrics["AP"] == 1


def test_a_review_file_beside_the_data_is_offered(paths, tmp_path, monkeypatch):
    review = opened(*paths)
    review.journal.store_as(paths[0].with_name("ours.labelproof"))
    review.journal.close()
    folder = shutil.copytree(paths[0].parent, tmp_path / "elsewhere")
    monkeypatch.setenv("LABELPROOF_REVIEWS", str(tmp_path / "another user"))
    review = accepted(*(folder / path.name for path in paths))
    assert (review.journal.path, review.modified) == (folder / "ours.labelproof", True)


def test_a_copy_of_the_labels_gets_a_copy_of_the_work(paths, tmp_path):
    folder = shutil.copytree(paths[0].parent, tmp_path / "copy")
    review = accepted(*(folder / path.name for path in paths))
    review.delete(review.ground_truth.objects(0))
    review.save()
    assert len(json.loads(paths[0].read_text())["annotations"]) == 3
    assert len(opened(*paths).ground_truth) == 3


def test_other_labels_are_offered_nothing_and_refuse_the_file(paths, tmp_path):
    (folder := tmp_path / "other").mkdir()
    truth, _ = write_pair(folder, LABELS[:1], [])
    assert not opened(truth, paths[1]).journal.offers()
    with pytest.raises(labelproof.InputError, match="review of other files"):
        labelproof.open(truth, paths[1], review_file=places.usual_place(paths, {}))


def test_a_review_of_version_1_in_the_data_folder_is_offered(tmp_path, reviews_folder):
    reviews_folder.mkdir(parents=True)
    case("coco-poses", tmp_path).rename(reviews_folder / "gt-0123456789abcdef.labelproof")
    assert labels(accepted(tmp_path / "gt.json"), "label") == [("cat",), ("cat",), ("dog",)]


def test_moved_sources_are_asked_for_and_one_answer_finds_its_neighbours(paths, tmp_path):
    work, folder = places.usual_place(paths, {}), paths[0].parent.rename(tmp_path / "moved")
    with pytest.raises(places.MovedSource) as asked:
        labelproof.open(work)
    assert (asked.value.missing, asked.value.optional) == (str(paths[0]), False)
    moved = {asked.value.missing: folder / "gt.json"}
    assert comments(labelproof.open(work, moved=moved)) == ["a leaf", "blurred"]
    (folder / "pred.json").unlink()
    with pytest.raises(places.MovedSource) as asked:
        labelproof.open(work, moved=moved)
    assert asked.value.optional
    review = labelproof.open(work, moved=moved | {asked.value.missing: None})
    review.journal.close()
    assert comments(labelproof.open(work)) == ["blurred"]


def test_work_on_a_split_waits_while_another_is_open(tmp_path):
    for split in "train", "val":
        photo(tmp_path / f"images/{split}/a.jpg")
        write(tmp_path / f"labels/{split}/a.txt", "0 0.5 0.5 0.2 0.2\n")
    config = write(tmp_path / "data.yaml", "names: [cat]\ntrain: images/train\nval: images/val\n")
    for split, count in ("train", 1), ("val", 1), ("train", 2), (["train", "val"], 5):
        review = labelproof.open(config, review_file=tmp_path / "work.labelproof", split=split)
        assert len(review.ground_truth) == count
        assert not any("another program" in notice for notice in review.journal.notices)
        review.add_box(0, "cat", (0, 0, 9, 9))
        review.journal.close()


def test_reopening_the_original_after_save_as_saves_to_the_original(paths):
    review = opened(*paths)
    copy = review.save_as(paths[0].with_name("copy.json"))
    review.journal.close()
    written, review = copy.read_bytes(), opened(*paths)
    assert (review.ground_truth.path, review.modified) == (paths[0], True)
    assert "copy.json" in review.journal.notices[0]
    review.delete(review.ground_truth.objects(0)[2])
    assert (review.save(), copy.read_bytes()) == ([paths[0]], written)


def test_the_copy_from_save_as_is_offered_the_notes_and_later_edits(paths):
    review = opened(*paths)
    review.delete(review.ground_truth.objects(0)[2])
    copy = review.save_as(paths[0].with_name("copy.json"))
    review.move(review.ground_truth.objects(0)[0], 2, 0)
    review.journal.close()
    review = accepted(copy, paths[1])
    assert ([o.box[0] for o in review.ground_truth.objects(0)], review.journal.notices) == (
        [14, 100],
        [],
    )
    assert comments(review) == ["a leaf", "blurred"]
    review.undo()
    assert not review.modified


def test_labels_in_memory_get_a_review_file_once_they_are_saved(tmp_path):
    review = labelproof.open(json.loads(write_pair(tmp_path, LABELS, [])[0].read_text()))
    review.delete(review.ground_truth.objects(0)[0])
    comment(review, review.ground_truth.objects(0)[0], "blurred")
    with pytest.raises(labelproof.SaveError, match="Save As"):
        review.journal.store_as(tmp_path / "work.labelproof")
    review.save_as(tmp_path / "saved.json")
    review.journal.store_as(tmp_path / "work.labelproof")
    review.move(review.ground_truth.objects(0)[0], 1, 0)
    review.journal.close()
    review = labelproof.open(tmp_path / "work.labelproof")
    assert ([o.box[0] for o in review.ground_truth.objects(0)], comments(review)) == (
        [101, 150],
        ["blurred"],
    )
    assert (review.journal.notices, review.save()) == ([], [tmp_path / "saved.json"])


@pytest.mark.parametrize("form", ["yolo", "coco", "voc"])
def test_a_class_that_was_renamed_in_the_files_is_the_same_class(tmp_path, form):
    if form == "yolo":
        source, named = yolo(tmp_path), tmp_path / "classes.txt"
    elif form == "coco":
        source = named = write_pair(tmp_path, LABELS[1::-1], [])[0]
        named.write_text(named.read_text().replace("dog", "dgo"))
    else:
        named = write(
            tmp_path / "gt/a.xml", voc(voc_object("dgo"), voc_object("cat", (50, 5, 90, 40)))
        )
        source = named.parent
    review = opened(source)
    review.move(review.ground_truth.objects(0)[0], 10, 0)
    review.set_label(review.ground_truth.objects(0)[1], "dgo")
    expected = [("dog", box) for (box,) in labels(review, "box")]
    review.journal.close()
    named.write_text(named.read_text().replace("dgo", "dog"))
    opened(source).save()
    review = labelproof.open(source)
    assert (labels(review, "label", "box"), "dgo" in review.classes) == (expected, False)


def test_numbered_classes_stay_the_same_when_they_get_names(tmp_path):
    source, original = yolo(tmp_path / "set", names=None), snapshot(tmp_path)
    review = opened(source)
    review.set_label(review.ground_truth.objects(0)[0], "0")
    review.delete(review.ground_truth.objects(0)[1])
    review.save()
    review.journal.close()
    names = write(tmp_path / "names.txt", "cat\ndog\n")
    review = opened(source, gt_classes=names)
    undo_all(review)
    review.save()
    assert (review.classes, snapshot(tmp_path)) == (
        ["cat", "dog"],
        original | {names: b"cat\ndog\n"},
    )


@pytest.mark.parametrize("saved", [False, True])
def test_a_rename_is_resumed_and_keeps_predictions_that_have_the_old_name(tmp_path, saved):
    truth = write(tmp_path / "gt/a.xml", text := voc(voc_object("dgo"))).parent
    predictions = write(
        tmp_path / "p.csv", "image,label,xmin,ymin,xmax,ymax,score\na.jpg,dgo,10,20,40,60,0.9\n"
    )
    review = opened(truth, predictions)
    review.rename_class("dgo", "dog")
    if saved:
        review.save()
    for _ in range(2):
        review.journal.write()
        review.journal.close()
        review = opened(truth, predictions)
        assert (review.classes, review.counts["tp"], review.modified) == (["dog"], 1, not saved)
    review.discard_edits()
    assert (review.classes, review.modified) == (["dog" if saved else "dgo"], False)
    undo_all(review)
    review.journal.close()
    review = opened(truth, predictions)
    assert (review.classes, review.counts["tp"], review.modified) == (["dgo"], 1, saved)
    review.save()
    assert (truth / "a.xml").read_text() == text


def test_another_programs_change_to_an_attribute_is_never_reverted(tmp_path):
    def pair(hat):
        return write_pair(tmp_path, [("cat", [10, 10, 50, 50], {"attributes": {"hat": hat}})], [])

    review = opened(truth := pair("red")[0])
    review.move(review.ground_truth.objects(0), 1, 0)
    review.journal.close()
    pair("blue")
    review = opened(truth)
    assert labels(review, "attributes") == [({"hat": "blue"},)]
    assert "no longer fits" in review.journal.notices[1]


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are bytes")
def test_file_names_that_are_not_utf_8(tmp_path):
    name = os.fsdecode("café".encode("latin-1"))
    photo(tmp_path / name / f"images/{name}.jpg")
    file = write(tmp_path / name / f"labels/{name}.txt", "0 0.5 0.5 0.2 0.2\n")
    review = opened(file.parent)
    review.move(review.ground_truth.objects(0), 20, 0)
    review.triage.mark_reviewed(0)
    work = review.journal.store_as(tmp_path / f"{name}.labelproof")
    review.journal.close()
    review = labelproof.open(work)
    assert (review.triage.reviewed, review.save()) == ({0: True}, [file])
    assert np.loadtxt(file)[1] == 0.6


def test_a_review_file_is_opened_by_its_path_and_never_by_a_uri(paths, tmp_path, monkeypatch):
    """SQLite refuses the URI of a network share, whose authority is the server."""
    connect = sqlite3.connect

    def by_path(target, **options):
        assert not options.get("uri")
        return connect(target, **options)

    monkeypatch.setattr(sqlite3, "connect", by_path)
    review = opened(*paths)
    work = review.journal.store_as(tmp_path / "a#b?c%20.labelproof")
    assert labelproof.open(work, read_only=True).modified
    with pytest.raises(labelproof.InputError, match="Cannot read the review file"):
        labelproof.open(tmp_path / "none.labelproof")
    assert not (tmp_path / "none.labelproof").exists()
