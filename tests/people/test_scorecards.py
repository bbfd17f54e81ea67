import numpy as np
import pytest

import labelproof
from labelproof.metrics.people.cases import Share
from labelproof.review.team import Decision
from tests.map_reviews import write_semantic
from tests.people.teams import jittered, open_team, spread_labels


def team_of(folder, change, seed=0, images=60):
    """An annotator who copies the gold set with a shaky hand, but for `change`."""
    rng, numbers = np.random.default_rng(seed), range(1, images + 1)
    gold = spread_labels(rng, numbers)
    copied = jittered(rng, [new for label in gold for new in change(rng, *label)])
    return open_team(folder, numbers, gold=gold, ann=copied).team


def faithful(rng, *label):
    return [label]


def missing(share):
    return lambda rng, *label: [label] * (rng.random() >= share)


def habits(team):
    return team.habits(team.annotators[0])


@pytest.mark.parametrize("correlation", [0.02, 0.3])
@pytest.mark.parametrize("accuracy", [0.7, 0.9, 0.99])
@pytest.mark.parametrize("images", [4, 20, 200])
def test_the_interval_covers_the_truth(images, accuracy, correlation):
    rng, covered, weight = np.random.default_rng(images), [], 1 / correlation - 1
    for _ in range(500):
        totals = rng.geometric(1 / 7, images)
        hits = rng.binomial(totals, rng.beta(accuracy * weight, (1 - accuracy) * weight, images))
        low, high = Share.of(hits, totals).interval
        covered.append(low <= accuracy <= high)
    assert np.mean(covered) >= 0.92
    if images == 200 and accuracy < 0.99:  # and not by being needlessly wide
        assert np.mean(covered) <= 0.98


def test_errors_that_share_images_are_weaker_evidence():
    totals = np.full(40, 10)
    spread, clustered = Share.of(totals - 1, totals), Share.of(totals * (np.arange(40) > 3), totals)
    assert spread.value == clustered.value
    assert np.diff(clustered.interval) > 2 * np.diff(spread.interval)


def test_accept_reject_or_check_more(tmp_path):
    (good,), (bad,) = (team_of(tmp_path, missing(share)).scorecards for share in (0.01, 0.25))
    assert (good.advice, bad.advice) == ("accept", "reject")
    assert bad.accuracy == bad.matched / (bad.matched + bad.missing)

    (few,) = team_of(tmp_path, faithful, images=5).scorecards
    assert (few.accuracy, few.decision) == (1, Decision.CHECK_MORE)
    assert few.advice == f"check about {few.more_images} more images"
    (enough,) = team_of(tmp_path, faithful, images=5 + few.more_images + 2).scorecards
    assert enough.decision == Decision.ACCEPT


def test_a_decision_that_no_more_images_would_settle(tmp_path):
    team = team_of(tmp_path, missing(0.1))
    team.pass_mark = team.scorecards[0].accuracy
    assert team.scorecards[0].advice == "too close to call"
    assert open_team(tmp_path, gold=[], ann=[]).team.scorecards[0].advice == "nothing to judge by"
    with pytest.raises(labelproof.InputError, match="between 0 and 1"):
        team.pass_mark = 90


def wide(rng, image, name, box):
    return [(image, name, np.add(box, [-1.5, 0, 3, 0]))]


def short(rng, image, name, box):
    return [(image, name, np.add(box, [0, 0.05 * box[3], 0, -0.1 * box[3]]))]


def shifted(rng, image, name, box):
    return [(image, name, np.add(box, [-2, 0, 0, 0]))]


def blind_to_small(rng, image, name, box):
    return [(image, name, box)] * (box[2] > 32 or rng.random() > 0.4)


def blind_to_birds(rng, image, name, box):
    return [(image, name, box)] * (name != "bird" or rng.random() > 0.4)


def confused(rng, image, name, box):
    return [(image, "cat" if name == "dog" and rng.random() < 0.3 else name, box)]


def inventive(rng, image, name, box):
    invented = [(image, "bird", np.add(box, [75, 75, 0, 0]))]
    return [(image, name, box)] + invented * (rng.random() < 0.2)


@pytest.mark.parametrize(
    ("change", "words", "size"),
    [
        (wide, "boxes are 3 px too wide", 3),
        (short, "boxes are 10% too short", -0.1),
        (shifted, "boxes are 2 px too far left", -2),
        (blind_to_small, "of small objects", 0.4),
        (blind_to_birds, "of objects of class bird", 0.4),
        (missing(0.25), "% of objects", 0.25),
        (confused, "labels dog as cat", 0.3),
        (inventive, "adds objects of class bird that the reference lacks", 0.375),
    ],
)
def test_a_planted_habit_is_found_and_no_other(tmp_path, change, words, size):
    (habit,) = habits(team_of(tmp_path, change))
    assert words in habit.text
    assert habit.size == pytest.approx(size, rel=0.25)


@pytest.mark.parametrize("seed", range(20))
def test_no_habit_is_invented(tmp_path, seed):
    assert not habits(team_of(tmp_path, missing(0.03), seed, images=[5, 20, 80][seed % 3]))


def test_one_bad_image_is_not_a_habit(tmp_path):
    def spoilt(rng, image, name, box):
        return [(image, "cat", np.add(box, [0, 0, 9, 0])) if image == 1 else (image, name, box)]

    assert not habits(team_of(tmp_path, spoilt, images=8))


def test_habits_in_label_maps(tmp_path):
    def maps(spill):
        edges = np.random.default_rng(0).integers(20, 30, 30) + spill
        return [np.tile(np.arange(200) >= edge, (8, 1)) + 2 for edge in edges]

    gold, own = (write_semantic(tmp_path / str(spill), maps(spill)) for spill in (0, 4))
    (habit,) = habits(labelproof.open(gold, own, gold=True).team)
    assert habit.text == "regions of road are 16% too large"


def test_a_habit_in_attributes(tmp_path):
    numbers = range(1, 31)
    labels = spread_labels(np.random.default_rng(0), numbers)
    gold = [(*label, {"occluded": n % 3 == 0, "worker": "x"}) for n, label in enumerate(labels)]
    own = [(*label, {"occluded": "no", "worker": "y"}) for label in labels]
    (habit,) = habits(open_team(tmp_path, numbers, gold=gold, ann=own).team)
    assert habit.text == 'sets "occluded" differently on 34% of objects'
