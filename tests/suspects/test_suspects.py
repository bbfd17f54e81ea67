import numpy as np
import pytest

import labelproof
from labelproof.cli import main
from labelproof.metrics.similarity import Overlaps
from labelproof.metrics.suspects import model_output
from labelproof.metrics.suspects.listing import Suspicion
from labelproof.metrics.suspects.pooling import suspects as from_scratch
from labelproof.metrics.suspects.reliability import associate
from tests.map_reviews import random_semantic, write_panoptic
from tests.random_edits import edit_at_random
from tests.reviews import CLASSES, random_pair, write_pair
from tests.suspects.planting import our_findings, plant, quality
from tests.versus.contests import printed, write

PLACES = [10, 10, 60, 60], [120, 10, 80, 60], [20, 110, 70, 70]


def flawed_images(task="boxes"):
    """Two good models. The first four images have one label error each, in order of `Suspicion`."""
    rng = np.random.default_rng(0)

    def record(name, box, **more):
        x, y, w, h = box = np.round(box, 1).tolist()
        outline = {"segmentation": [[x, y, x + w, y, x + w, y + h, x, y + h]]}
        return name, box, more | (outline if task == "masks" else {})

    def model():
        return [
            record(name, box + rng.normal(0, 0.7, 4), score=rng.uniform(0.9, 1))
            for name, box in zip(CLASSES, PLACES, strict=True)
        ]

    images = [([*map(record, CLASSES, PLACES)], model(), model()) for _ in range(30)]
    del images[0][0][0]
    images[1][0][0] = record("bird", PLACES[0])
    images[2][0][0] = record("cat", [25, 25, 60, 60])
    images[3][0].append(record("dog", [140, 110, 70, 70]))
    return images


def flawed_maps(folder):
    said = np.full((80, 120), 300)
    said[10:40, 10:40], said[10:40, 60:100] = 101, 201
    truth = [said.copy() for _ in range(30)]
    truth[0][said == 101], truth[1][said == 101], truth[2][said == 101] = 300, 202, 300
    truth[2][18:48, 18:48], truth[3][50:78, 60:100] = 101, 102
    sides = ("gt.json", truth), ("a.json", [said] * 30)
    return [write_panoptic(folder / name, maps) for name, maps in sides]


@pytest.mark.parametrize("task", ["boxes", "masks", "panoptic"])
def test_batches_of_images_give_the_list_of_all_at_once(tmp_path, monkeypatch, task):
    paths = (
        flawed_maps(tmp_path) if task == "panoptic" else write(tmp_path, task, flawed_images(task))
    )
    review = labelproof.open(*paths, task=task)
    at_once = review.copy().suspects.ranked()
    monkeypatch.setattr(model_output, "BATCH", 7)
    np.testing.assert_equal(review.copy().suspects.ranked().columns, at_once.columns)


@pytest.mark.parametrize("task", ["boxes", "masks", "panoptic"])
def test_each_error_is_listed_once_and_its_correction_mends_it(tmp_path, task):
    paths = (
        flawed_maps(tmp_path) if task == "panoptic" else write(tmp_path, task, flawed_images(task))
    )
    review = labelproof.open(*paths, task=task)
    suspects = review.suspects
    found = suspects.ranked()
    names = [review.images.names[image] for image in found.image]
    assert sorted(zip(names, found.suspicion, strict=True)) == [
        (f"{suspicion + 1}.jpg", suspicion) for suspicion in Suspicion
    ]
    for index in range(4):
        suspects.correct(found, index)
        assert len(suspects.ranked()) == 3 - index
        with pytest.raises(ValueError, match="no longer"):
            suspects.correct(found, index)
    assert review.counts["fp"] == review.counts["fn"] == 0
    assert Suspicion.SPURIOUS_LABEL in found.suspicion  # deleting follows the model too
    assert [edit.copied_from for edit in review.history.done] == found.set.tolist()
    while review.undo():
        pass
    np.testing.assert_allclose(suspects.ranked().strength, found.strength)


def test_agreement_strengthens_and_disagreement_weakens(tmp_path):
    def strengths(*paths):
        found = labelproof.open(*paths).suspects.ranked()
        return np.bincount(found.suspicion, found.strength, len(Suspicion))

    truth, first, second = write(tmp_path / "agree", "boxes", flawed_images())
    believer = [(gt, a, [(*o[:2], {"score": 0.95}) for o in gt]) for gt, a, _ in flawed_images()]
    alone = np.maximum(strengths(truth, first), strengths(truth, second))
    assert (strengths(truth, first, second) > alone).all()
    assert (strengths(*write(tmp_path / "differ", "boxes", believer)) < alone / 2).all()


def test_a_model_that_often_errs_this_way_is_not_believed(tmp_path):
    def missing(images, folder):
        found = labelproof.open(*write(folder, "boxes", images)[:2]).suspects.ranked()
        return found.strength[(found.image == 0) & (found.suspicion == 0)].sum()

    ghost = "cat", [130, 100, 60, 60], {"score": 0.97}
    haunted = [(gt, [*a, ghost], b) for gt, a, b in flawed_images()]
    assert missing(haunted, tmp_path / "a") < missing(flawed_images(), tmp_path / "b") / 2


def test_objects_in_a_crowd_need_no_label(tmp_path):
    images = flawed_images()
    images[0][0].append(("cat", [0, 0, 100, 100], {"iscrowd": 1}))
    found = labelproof.open(*write(tmp_path, "boxes", images)).suspects.ranked()
    assert sorted(found.image) == [1, 2, 3]


def test_a_repeated_label_is_listed_once(tmp_path):
    images = flawed_images()[4:]
    images[0][0].append(("cat", [11, 11, 60, 60], {}))
    found = labelproof.open(*write(tmp_path, "boxes", images)).suspects.ranked()
    assert found.suspicion.tolist() == [Suspicion.SPURIOUS_LABEL]


def test_labels_are_not_suspected_by_a_copy_of_themselves(shared_data):
    path = shared_data / "coco-val2017-100/derived/instances.json"
    assert len(labelproof.open(path, path, people=False).suspects.ranked()) == 0


def test_sliders_change_nothing(tmp_path):
    paths = write(tmp_path, "boxes", flawed_images())
    usual, strict = (labelproof.open(*paths, **o) for o in ({}, {"conf": 0.99, "iou": 0.9}))
    np.testing.assert_equal(usual.suspects.ranked().columns, strict.suspects.ranked().columns)


@pytest.mark.parametrize("seed", range(25))
def test_the_list_follows_any_edit(tmp_path, seed):
    review = labelproof.open(*random_pair(tmp_path, seed, masks=seed % 3 == 0), as_is=True)
    review.predictions.locked = False
    suspects, rng = review.suspects, np.random.default_rng(seed)
    for _ in range(10):
        live = suspects.ranked()
        fresh = from_scratch([*suspects._opinions.values()], None)
        assert dict(zip(live.keys, live.strength, strict=True)) == pytest.approx(
            dict(zip(fresh.keys, fresh.strength, strict=True))
        )
        assert len(set(live.keys)) == len(live)
        assert (np.diff([1, *live.strength, 0]) <= 0).all()
        assert all(suspects.reason(live, index).endswith(".") for index in range(len(live)))
        edit_at_random(review, rng)


def test_association_is_exact_where_pairs_form_no_loop():
    """Two labels want one prediction, and the second has another: five possible matchings."""
    pairs, (a, b, c) = Overlaps(np.array([0, 1, 1]), np.array([0, 0, 1]), np.ones(3)), (2.0, 3, 5)
    found = associate(pairs, np.array([a, b, c]), 2, 2)
    total = 1 + a + b + c + a * c
    assert found.together * total == pytest.approx([a + a * c, b, c + a * c])
    assert found.prediction_alone * total == pytest.approx([1 + c, 1 + a + b])


def test_planted_errors_are_ranked_first(shared_data, tmp_path):
    folder, truth = shared_data / "coco-val2017-100/derived", tmp_path / "gt.json"
    scores = []
    for seed in range(3):
        planted = plant(folder / "instances.json", truth, seed)
        scores.append(quality(our_findings(truth, folder / "detr_r50_800px.json"), planted))
    precision, right_kind = np.mean(scores, axis=0)
    assert precision >= 0.55
    assert right_kind >= 0.8


def test_the_command_lists_boxes_and_reasons(tmp_path, capsys):
    paths = [*map(str, write(tmp_path, "boxes", flawed_images()))]
    assert main(["suspects", *paths, "--json"]) == 0
    rows = {row["kind"]: row for row in printed(capsys)["suspects"]}
    assert rows.keys() == {"missing_label", "wrong_class", "bad_box", "spurious_label"}
    assert (rows["bad_box"]["image"], rows["bad_box"]["box"]) == ("3.jpg", [25, 25, 85, 85])
    assert rows["missing_label"]["box"] == pytest.approx([10, 10, 70, 70], abs=3)
    assert rows["wrong_class"]["reason"].startswith("b.json says cat where bird is labelled")
    assert rows["wrong_class"]["suggestion"]["class"] == "cat"
    assert main(["suspects", *paths, "--top", "1"]) == 0
    assert "4 suspects; these are the first 1" in capsys.readouterr().out


def test_the_command_explains_what_it_cannot_do(tmp_path, capsys):
    truth, predictions = write_pair(tmp_path, [("cat", PLACES[0])], [])
    for words, message in (
        (random_semantic(tmp_path, 0), "semantic task has none"),
        ([truth], "predictions"),
        ([truth, predictions, "--top", 0], "at least 1"),
    ):
        assert main(["suspects", *map(str, words), "--as-is"]) == 2
        assert message in capsys.readouterr().err


def reasons(*paths):
    suspects = labelproof.open(*paths).suspects
    found = suspects.ranked()
    return [suspects.reason(found, index) for index in range(len(found))]


@pytest.mark.parametrize(("images", "quoted"), [(6, False), (30, True)])
def test_a_rate_is_quoted_only_from_enough_data(tmp_path, images, quoted):
    said = reasons(*write(tmp_path, "boxes", flawed_images()[:images]))
    assert {"%" in reason or "usually" in reason for reason in said} == {quoted}


def test_a_model_is_named_only_among_others(tmp_path):
    truth, first, second = write(tmp_path, "boxes", flawed_images())
    assert {"the model " in reason.lower() for reason in reasons(truth, first)} == {True}
    assert {".json " in reason for reason in reasons(truth, first, second)} == {True}


def test_a_model_without_predictions_is_not_heard(tmp_path, capsys):
    truth, first, empty = write(tmp_path, "boxes", [(gt, a, []) for gt, a, _ in flawed_images()])
    alone, both = (
        labelproof.open(truth, *models, as_is=True).suspects.ranked()
        for models in ([first], [first, empty])
    )
    np.testing.assert_equal(both.strength, alone.strength)
    few = write_pair(tmp_path, [("cat", PLACES[0])], [])
    assert len(labelproof.open(*few, as_is=True).suspects.ranked()) == 0
    assert main(["suspects", *map(str, few), "--as-is"]) == 0
    assert "no predictions" in capsys.readouterr().out
