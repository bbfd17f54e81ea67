"""Reviews that several people made of the same labels are joined, and nothing is lost."""

import shutil

import numpy as np
import pytest

import labelproof
from labelproof import Verdict
from labelproof.cli import main
from tests.map_reviews import write_semantic
from tests.random_edits import change_at_random
from tests.review.test_audit import delivery
from tests.review.test_lifetimes import contents


def boxes(review, image):
    return sorted((o.box[0], o.label) for o in review.ground_truth.objects(image))


def own_copies(root, names, make=lambda folder: delivery(folder / "gt.json", 8)):
    for name in names:
        (root / name).mkdir()
        yield labelproof.open(make(root / name), review_file=root / name / f"{name}.labelproof")


def joined(root, *reviews):
    paths = [str(review.journal.path) for review in reviews]
    assert main(["merge", *paths, "-o", str(root / "all.labelproof")]) == 0
    return labelproof.open(root / "all.labelproof")


def test_the_sample_is_dealt_out_and_the_joined_review_gives_the_audit(tmp_path):
    lead = labelproof.open(delivery(tmp_path / "gt.json"), review_file=tmp_path / "lead.labelproof")
    lead.audit.draw(6, seed=1)
    lead.add_box(0, "owl", (0, 100, 40, 140))
    shared = lead.ground_truth.objects(0)[0]
    lead.move(shared, 1, 0)
    paths = lead.teamwork.assign(["Ann Lee", "博"], tmp_path)
    with pytest.raises(labelproof.SaveError, match="exists"):
        lead.teamwork.assign(["Ann Lee"], tmp_path)
    for path in paths:
        review = labelproof.open(path)
        assert len(review.audit.own_images) == 3
        for image in review.audit.own_images:
            review.flags.add(image, "missing")
            review.triage.mark_reviewed(image)
    review.move(review.ground_truth.objects(0)[0], 1, 0)
    for path in *paths, paths[0]:
        lead.teamwork.merge(path)
    result = lead.audit.result()
    assert (result.images, sorted(m.reviewer for m in result.mistakes)) == (
        6,
        ["Ann Lee"] * 3 + ["博"] * 3,
    )
    assert (len(lead.ground_truth), shared.box[0], lead.teamwork.conflicts) == (1001, 12, [])


@pytest.mark.parametrize("saved", [False, True])
def test_different_changes_of_one_object_are_kept_as_a_dispute(tmp_path, saved):
    ann, bo, cy = own_copies(tmp_path, ["ann", "bo", "cy"])
    for shift, review in enumerate([ann, bo, cy], 1):
        first, second, third = review.ground_truth.objects(0)[:3]
        review.move(first, shift, 0)
        review.delete(second)
        review.add_box(1, "fox", (shift, 100, 50, 150))
        review.add_box(1 + shift, "cat", (5, 100, 50, 150))
        review.triage.comment([review.triage.subject(third)], f"seen {shift}")
        review.triage.record([review.triage.subject(third)], [*Verdict][shift - 1])
        if saved:
            review.save()
    bo.set_label(bo.ground_truth.objects(5)[0], "yak")
    shutil.copy(bo.journal.path, sent := tmp_path / "bo.labelproof")
    shutil.rmtree(tmp_path / "bo")
    assert (
        main(
            [
                "merge",
                str(sent),
                str(ann.journal.path),
                str(cy.journal.path),
                "-o",
                str(tmp_path / "all.labelproof"),
            ]
        )
        == 0
    )

    review = labelproof.open(tmp_path / "all.labelproof")
    assert (len(review.ground_truth), boxes(review, 5)[0], review.journal.notices) == (
        43,
        (10, "yak"),
        [],
    )
    moved, added = review.teamwork.conflicts
    assert [(v.reviewer, v.objects.xywh[0, 0]) for v in moved.versions] == [
        ("ann", 11),
        ("bo", 12),
        ("cy", 13),
    ]
    assert [review.classes[v.objects.label[0]] for v in added.versions] == ["fox"] * 3
    (note,) = review.triage.notes.values()
    assert note == (Verdict.MODEL_WRONG, "seen 1\nbo: [Label is wrong] seen 2\ncy: [Unsure] seen 3")
    review.teamwork.settle(moved, 2)
    review.journal.close()
    review = labelproof.open(tmp_path / "all.labelproof")
    assert (boxes(review, 0)[0], len(review.teamwork.conflicts)) == ((13, "cat"), 1)
    review.undo()
    assert (boxes(review, 0)[0], len(review.teamwork.conflicts)) == ((11, "cat"), 2)


def test_a_label_map_that_two_have_painted_is_disputed_whole(tmp_path):
    maps, rows = np.zeros((2, 32, 40)), np.indices((32, 40))[0]
    ann, bo = own_copies(
        tmp_path, ["ann", "bo"], lambda folder: write_semantic(folder / "gt", maps)
    )
    ann.add_mask(0, "sky", rows < 4)
    for image in 0, 1:
        bo.add_mask(image, "road", rows > 20)
    review = joined(tmp_path, ann, bo)
    (conflict,) = review.teamwork.conflicts
    review.teamwork.settle(conflict, 1)
    assert contents(review) == contents(bo)


@pytest.mark.parametrize("seed", range(6))
def test_joining_a_review_to_an_empty_one_gives_that_review(tmp_path, seed):
    (ann, bo), rng = own_copies(tmp_path, ["ann", "bo"]), np.random.default_rng(seed)
    bo.rename_class("dog", "hound")
    for _ in range(15):
        change_at_random(bo, bo.ground_truth, rng)
        rng.choice([bo.save, bo.undo, list, list])()
    for _ in range(2):
        ann.teamwork.merge(bo.journal.path)
        assert (contents(ann), ann.teamwork.conflicts) == (contents(bo), [])


def test_a_review_of_other_labels_is_refused(tmp_path, capsys):
    (ann,) = own_copies(tmp_path, ["ann"])
    (bo,) = own_copies(
        tmp_path,
        ["bo"],
        lambda d: delivery(
            d / "gt.json",
            8,
            lambda records: records.pop(0) and records[0].update(bbox=[1, 1, 5, 5]),
        ),
    )
    bo.delete(bo.ground_truth.objects(0)[0])
    ann.triage.mark_reviewed(0)
    assert (
        main(
            [
                "merge",
                str(ann.journal.path),
                str(bo.journal.path),
                "-o",
                str(tmp_path / "x.labelproof"),
            ]
        )
        == 2
    )
    assert "not a review of these labels" in capsys.readouterr().err
    assert not (tmp_path / "x.labelproof").exists()


def test_a_settled_dispute_stays_settled_when_a_review_comes_again(tmp_path):
    ann, bo = own_copies(tmp_path, ["ann", "bo"])
    for shift, review in enumerate([ann, bo], 1):
        review.move(review.ground_truth.objects(0)[0], shift, 0)
    ann.teamwork.merge(bo.journal.path)
    ann.teamwork.settle(*ann.teamwork.conflicts)
    bo.delete(bo.ground_truth.objects(1)[0])
    ann.teamwork.merge(bo.journal.path)
    assert (ann.teamwork.conflicts, boxes(ann, 0)[0], len(boxes(ann, 1))) == ([], (11, "cat"), 4)
    bo.move(bo.ground_truth.objects(0)[0], 1, 0)
    ann.teamwork.merge(bo.journal.path)
    assert len(ann.teamwork.conflicts) == 1


def test_a_dispute_follows_the_new_name_of_its_class(tmp_path):
    ann, bo = own_copies(tmp_path, ["ann", "bo"])
    for shift, review in enumerate([ann, bo], 1):
        review.move(review.ground_truth.objects(0)[0], shift, 0)
    ann.teamwork.merge(bo.journal.path)
    ann.rename_class("cat", "kitten")
    ann.teamwork.settle(*ann.teamwork.conflicts, 1)
    assert (boxes(ann, 0)[0], ann.classes) == ((12, "kitten"), ["kitten", "dog", "owl"])


def test_new_names_of_classes_that_clash_are_named_and_not_taken(tmp_path):
    ann, bo = own_copies(tmp_path, ["ann", "bo"])
    ann.rename_class("cat", "pet")
    bo.rename_class("cat", "kitten")
    bo.rename_class("dog", "pet")
    bo.rename_class("owl", "bird")
    first, second = ann.teamwork.merge(bo.journal.path)
    assert ann.classes == ["pet", "dog", "bird"]
    assert first.startswith("bo renamed cat to kitten.")
    assert second.startswith("bo renamed dog to pet.")


@pytest.mark.parametrize("order", [1, -1])
def test_a_change_that_another_reviewer_tried_and_took_back_is_not_lost(tmp_path, order):
    ann, bo = reviews = [*own_copies(tmp_path, ["ann", "bo"])]
    for review, name, classes in (ann, "ann", ["owl", "cat"]), (bo, "bo", ["owl"]):
        review.teamwork.reviewer = name
        for label in classes:
            review.set_label(review.ground_truth.objects(0)[0], label)
    assert boxes(joined(tmp_path, *reviews[::order]), 0)[0] == (10, "owl")


def test_three_versions_of_a_label_map_are_one_dispute(tmp_path):
    maps, rows = np.zeros((1, 32, 40)), np.indices((32, 40))[0]
    reviews = [*own_copies(tmp_path, "abc", lambda folder: write_semantic(folder / "gt", maps))]
    for review, label, top in zip(reviews, ["sky", "road", "car"], [0, 10, 20], strict=True):
        review.add_mask(0, label, (rows >= top) & (rows < top + 4))
    review = joined(tmp_path, *reviews)
    (conflict,) = review.teamwork.conflicts
    for version in 2, 0, 1:
        review.teamwork.try_version(conflict, version)
        assert contents(review) == contents(reviews[version])
    review.teamwork.settle(conflict)
    review.teamwork.merge(reviews[2].journal.path)
    assert not review.teamwork.conflicts


def test_a_share_gains_what_is_drawn_later_and_ends_with_its_sample(tmp_path):
    lead = labelproof.open(delivery(tmp_path / "gt.json"), reviewer="Lea")
    lead.audit.draw(4, seed=1)
    lead.teamwork.assign(["lea", "bo"], tmp_path)
    lead.audit.draw_more(2)
    sample = lead.audit.sample
    assert lead.audit.own_images == [sample[0], sample[2], *sample[4:]]
    lead.audit.draw(4, seed=2)
    assert lead.audit.own_images == lead.audit.sample
