"""What counts against an annotator, and what the lead's rulings change."""

import json

import numpy as np
import pytest

import labelproof
from labelproof import Verdict
from labelproof.cli import main
from tests.people.teams import jittered, open_team, spread_labels, write_team

IMAGES = range(1, 41)
CAT, DOG, BIRD = [10, 10, 50, 50], [200, 10, 50, 50], [400, 10, 50, 50]


@pytest.fixture
def labels():
    return spread_labels(np.random.default_rng(0), IMAGES)


def described(labels, **attributes):
    return [(*label, {"attributes": attributes}) for label in labels]


def test_wrong_attributes_count_unless_the_lead_says_otherwise(tmp_path, labels):
    own = jittered(np.random.default_rng(1), labels)
    paths = write_team(
        tmp_path,
        IMAGES,
        gold=described(labels, occluded=True, colour="red", age=3),
        ann=described(own[:100], occluded=False, colour="Red") + described(own[100:]),
    )
    review = labelproof.open(*paths, gold=True, review_file=tmp_path / "work.labelproof")
    team, ann = review.team, review.sets[1]
    card = team.scorecard(ann)
    assert (card.accuracy, card.decision) == (pytest.approx(1 - 100 / len(labels)), "reject")
    assert (team.attributes, card.differing_attributes) == (["colour", "occluded"], 100)

    team.rulings.counted_attributes = ["colour"]
    assert (team.scorecard(ann).accuracy, team.scorecard(ann).decision) == (1, "accept")
    assert team.habits(ann) == []
    review.journal.close()
    resumed = labelproof.open(tmp_path / "work.labelproof", read_only=True)
    assert resumed.team.scorecards[0].accuracy == 1
    resumed.undo()
    assert resumed.team.scorecards[0].accuracy == card.accuracy

    words = ["agree", str(paths[1]), "--gold", str(paths[0])]
    assert [main([*words, "--attributes", names]) for names in ("occluded", "none")] == [1, 0]


def test_a_flag_that_one_format_cannot_hold_is_no_difference(tmp_path):
    gold, ann = write_team(tmp_path, gold=[(1, "cat", CAT, {"iscrowd": 1})], a=[(1, "cat", CAT)])
    labelproof.open(ann).save_as(tmp_path / "a", format="text-xyxy")
    for path, options, count in (ann, {}, 1), (tmp_path / "a", {"pred_format": "text-xyxy"}, 0):
        card = labelproof.open(gold, path, gold=True, **options).team.scorecards[0]
        assert card.differing_attributes == count


def test_a_copy_is_no_gold_set_until_the_user_says_so(tmp_path, labels, capsys):
    review = open_team(tmp_path, IMAGES, gold=labels[1:], ann=labels)
    (card,) = review.team.scorecards
    assert (card.decision, card.advice, card.copied_images) == ("check_more", "no decision yet", 39)
    review.team.rulings.gold_checked = True
    assert review.team.scorecards[0].decision == "accept"

    main(["agree", str(tmp_path / "ann.json"), "--gold", str(tmp_path / "gold.json"), "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["scorecards"][0]["decision"] == "check_more"
    assert "39 of 40 images" in printed.err
    assert "--gold-checked" in printed.err

    drawn = jittered(np.random.default_rng(1), labels)
    assert open_team(tmp_path, IMAGES, gold=drawn, ann=labels).team.scorecards[0].advice == "accept"


def test_a_copy_that_was_rounded_to_whole_pixels_is_still_a_copy(tmp_path, labels):
    own = [(image, name, [edge + 0.2 for edge in box]) for image, name, box in labels]
    rounded = [(image, name, [round(edge) for edge in box]) for image, name, box in labels]
    (card,) = open_team(tmp_path, IMAGES, gold=rounded, ann=own).team.scorecards
    assert (card.decision, card.copied_images) == ("check_more", 40)


@pytest.fixture
def review(tmp_path):
    agreed = [(2, "cat", CAT)]
    return open_team(
        tmp_path,
        (1, 2),
        a=[(1, "cat", CAT), (1, "dog", DOG), *agreed],
        b=[(1, "dog", CAT), (1, "bird", BIRD), *agreed],
    )


def test_a_settled_dispute_changes_the_scorecard_and_what_is_to_fix(review):
    team, (_, b) = review.team, review.sets
    assert (team.scorecard(b).accuracy, len(team.mistakes(b))) == (1 / 4, 3)
    for dispute in team.consensus.disputes:
        own = (version for version in dispute.versions if version.set is b)
        team.consensus.decide(dispute, next(own, None))
    card = team.scorecard(b)
    assert (card.accuracy, card.f1, card.matched, card.upheld) == (1, 1, 3, 3)
    assert len(team.mistakes(b)) == 0
    review.choose(*review.pair)
    assert team.scorecard(review.sets[0]).accuracy == 1 / 4
    review.undo()
    review.choose(*review.pair)
    assert len(team.mistakes(b)) == 1


def test_a_verdict_settles_its_dispute(review):
    consensus, errors = review.team.consensus, review.comparison.all_errors()
    review.triage.judge(errors, Verdict.MODEL_WRONG)
    assert not consensus.undecided
    assert [review.classes[label] for label in consensus.objects().label] == ["cat", "dog", "cat"]
    assert review.history.done[-1].name == "Verdict"
    review.triage.judge(errors, Verdict.UNSURE)
    assert len(consensus.undecided) == 3
    review.undo()
    assert not consensus.undecided


def test_a_verdict_settles_loose_versions_and_overrules_a_majority(tmp_path):
    loose = open_team(tmp_path, a=[(1, "cat", [10, 10, 100, 50])], b=[(1, "cat", [10, 10, 40, 50])])
    loose.triage.judge(loose.comparison.false_positives(), Verdict.MODEL_WRONG)
    assert not loose.team.consensus.undecided
    assert loose.team.consensus.objects().xywh.tolist() == [[10, 10, 100, 50]]

    dog = [(1, "dog", CAT)]
    three = open_team(tmp_path, a=[(1, "cat", CAT)], b=dog, c=dog)
    three.triage.judge(three.comparison.false_positives(), Verdict.MODEL_WRONG)
    assert three.classes[three.team.consensus.objects().label.item()] == "cat"


def test_the_correction_of_an_attribute_takes_the_other_value(tmp_path):
    a, b = (described([(1, "cat", CAT)], pose=pose) for pose in ("lying", "sitting"))
    review = open_team(tmp_path, a=a, b=b)
    review.triage.judge(review.comparison.attribute_differences(), Verdict.LABEL_WRONG)
    assert review.ground_truth.objects(0)[0].attributes == {"pose": "sitting"}


def test_only_settled_images_are_exported(review, tmp_path):
    consensus, target = review.team.consensus, tmp_path / "merged.json"
    assert consensus.write(target) == 1
    assert labelproof.open(target).images.names == ["2.jpg"]
    for dispute in consensus.disputes:
        consensus.decide(dispute, None)
    consensus.write(target, replace=True)
    assert labelproof.open(target).images.names == ["1.jpg", "2.jpg"]


@pytest.mark.parametrize("shifts", [(0, 8), (0, 3, 6, 9)])
def test_merging_masks_does_not_shrink_them(tmp_path, shifts):
    def square(at):
        outline = [at, at, at + 60, at, at + 60, at + 60, at, at + 60]
        return [(1, "cat", [at, at, 60, 60], {"segmentation": [outline]})]

    review = open_team(tmp_path, **{f"p{at}": square(at) for at in shifts})
    merged = review.team.consensus.objects()
    patch, left, top = merged.mask[0].patch()
    assert merged.area.tolist() == [3600]
    centre = np.argwhere(patch).mean(axis=0) + np.array([top, left]) + 0.5
    assert centre == pytest.approx([30 + np.mean(shifts)] * 2, abs=0.5)


def test_reasons_name_a_box_drawn_twice_and_one_far_too_small(tmp_path):
    b = [(1, "cat", CAT), (1, "cat", [11, 10, 50, 50]), (1, "dog", [210, 20, 5, 5])]
    review = open_team(tmp_path, a=[(1, "cat", CAT), (1, "dog", DOG)], b=b)
    twice, small = (review.comparison.reason(1, row) for row in (1, 2))
    assert twice == "Drawn twice: b.json also has cat #1, which matches cat #1 of a.json."
    assert "dog #2, has IoU 0.01" in small
