from itertools import permutations

import numpy as np
import pytest

import labelproof
from labelproof.metrics.people.ratings import NOT_ASKED, Ratings
from labelproof.metrics.people.units import joined
from tests.map_reviews import write_panoptic, write_semantic
from tests.people.teams import crowded_labels, dataset, open_team, write, write_team
from tests.random_edits import edit_at_random

BOX, FAR = [10, 10, 50, 50], [200, 10, 50, 50]


def test_alpha_of_krippendorffs_own_example_with_missing_data():
    coders = "1 2 3 3 2 1 4 1 2 . . .", "1 2 3 3 2 2 4 1 2 5 . 3"
    coders += ". 3 3 3 2 3 4 2 2 5 1 .", "1 2 3 3 2 4 4 1 2 5 1 ."
    values = np.array([[NOT_ASKED if v == "." else int(v) for v in c.split()] for c in coders]).T
    ones = np.ones(len(values), np.int64)
    assert Ratings(ones, values, values, ones).alpha() == pytest.approx(0.743, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "published"),
    [("fruits", 0.0222), ("landscape_annotations", 0.4889), ("smile_fruits", 0.494)],
)
def test_alpha_is_the_one_that_kalphacv_publishes(shared_data, name, published):
    path = shared_data / "kalphacv-3raters" / f"{name}.json"
    team = labelproof.open(path, by="annotator", task="boxes").team
    assert round(team.alpha, 4) == published


def test_pairs_classes_and_images(tmp_path):
    review = open_team(
        tmp_path,
        (1, 2),
        a=[(1, "cat", BOX), (2, "cat", BOX), (2, "bird", FAR)],
        b=[(1, "cat", BOX), (2, "dog", BOX)],
        c=[(1, "cat", BOX), (2, "cat", BOX)],
    )
    team = review.team
    assert team.pairs[0] == ("a.json", "b.json", 1, 1, 1, 0, 0.4, 1)
    expected = [[np.nan, 0.4, 0.8], [0.4, np.nan, 0.5], [0.8, 0.5, np.nan]]
    np.testing.assert_allclose(team.matrix, expected)
    assert [tuple(row.values()) for row in team.per_class] == [
        ("bird", 1, 0),
        ("dog", 1, 0),
        ("cat", 5, 0.8),
    ]
    assert [tuple(row.values()) for row in team.per_image] == [
        ("2.jpg", 3, 2, 0.25),
        ("1.jpg", 3, 0, 1),
    ]


def test_an_image_that_someone_was_not_given_is_missing_data(tmp_path):
    both = [(1, "cat", BOX), (2, "dog", BOX)]
    paths = write_team(tmp_path, (1, 2), a=both, b=both)
    assert labelproof.open(*paths, write(tmp_path, "c", dataset(both[:1]))).team.alpha == 1
    looked = write(tmp_path, "d", dataset(both[:1], (1, 2)))
    assert labelproof.open(*paths, looked).team.alpha < 1


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_annotators_and_rows_changes_nothing(tmp_path, seed):
    rng, results = np.random.default_rng(seed), []
    labels = {name: crowded_labels(rng, count=20) for name in "abc"}
    for order in permutations("abc"):
        for own in labels.values():
            rng.shuffle(own)
        team = open_team(tmp_path, (1, 2, 3), {"as_is": True}, **{n: labels[n] for n in order}).team
        merged = team.consensus.objects()
        shapes = np.column_stack([merged.image, merged.label, merged.xywh]).tolist()
        results.append((round(team.alpha, 12), len(team.consensus.disputes), sorted(shapes)))
    assert all(result == results[0] for result in results)


@pytest.mark.parametrize("gold", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_team_follows_edits(tmp_path, seed, gold):
    def everything(team):
        disputes = [dispute.key for dispute in team.consensus.disputes]
        counts = [row["disagreements"] for row in team.per_image]
        return team.pairs, team.scorecards, round(team.alpha, 12), disputes, counts

    rng = np.random.default_rng(seed)
    labels = {name: crowded_labels(rng, count=15) for name in "abc"}
    review = open_team(tmp_path, (1, 2, 3), {"as_is": True, "gold": gold}, **labels)
    team = review.team
    for _ in range(20):
        edit_at_random(review, rng)
        assert everything(team) == everything(review.copy().team)


def stripes(*values):
    """A map of columns that are 4 pixels wide and 8 high."""
    return np.tile(np.repeat(values, 4), (8, 1))


def test_semantic_maps_agree_by_pixels_on_the_images_both_have(tmp_path):
    a = write_semantic(tmp_path / "a", [stripes(0, 0, 1, 1), stripes(2, 2, 3, 3)])
    b = write_semantic(tmp_path / "b", [stripes(0, 1, 1, 255)])
    assert not labelproof.open(a, b).roles.are_peers
    review = labelproof.open(a, b, people=True)
    assert review.metrics["pixel_accuracy"] == 0.5
    assert set(review.comparison.misses().image) == {0}
    assert review.comparison.confusion()[2].sum() == 128
    team = review.team
    assert team.pairs[0][2:] == (64, 32, 32, 0, 4 / 7, None)
    assert team.alpha == pytest.approx(1 - 64 * 191 / (2 * 96 * 96))
    assert team.scorecard(review.sets[1]).accuracy == 0.5


def test_panoptic_segments_are_matched_by_assignment(tmp_path):
    a = write_panoptic(tmp_path / "a.json", [stripes(101, 102, 300, 400)])
    b = write_panoptic(tmp_path / "b.json", [stripes(105, 201, 300, 300)])
    review = labelproof.open(a, b, people=True)
    assert (review.task, review.team.pairs[0][2:]) == ("panoptic", (2, 1, 1, 0, 4 / 7, 0.75))


def test_a_model_is_not_a_team(tmp_path):
    review = labelproof.open(*write_team(tmp_path, a=[(1, "cat", BOX)], b=[]))
    with pytest.raises(labelproof.InputError, match="model's output"):
        review.team.pairs  # noqa: B018


@pytest.mark.parametrize("seed", range(20))
def test_joining_in_rounds_equals_joining_link_by_link(seed):
    rng = np.random.default_rng(seed)
    person, links = rng.integers(5, size=30), rng.integers(30, size=(2, 60))
    members = [{row} for row in range(30)]
    for first, second in links.T:
        both = members[first] | members[second]
        if len({person[row] for row in both}) == len(both):
            members = [both if row in both else own for row, own in enumerate(members)]
    table, group = joined(np.where(person[:, None] == range(5), np.arange(30)[:, None], -1), *links)
    assert [set(table[row]) - {-1} for row in group] == members
