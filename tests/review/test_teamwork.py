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
