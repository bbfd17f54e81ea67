import json

import numpy as np
import pytest

import labelproof
from labelproof import Verdict
from labelproof.cli import main
from labelproof.metrics.suspects import model_output
from labelproof.metrics.suspects.listing import Suspicion
from labelproof.metrics.suspects.pooling import suspects as from_scratch
from tests.map_reviews import write_panoptic, write_semantic
from tests.metrics.test_poses import BODY, pose, write_poses
from tests.random_edits import edit_at_random
from tests.reviews import CLASSES, random_pair, write_pair
from tests.suspects.planting import WAYS, opened, plant, real_errors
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
        fresh = from_scratch(suspects._opinions, None)
        assert dict(zip(live.keys, live.strength, strict=True)) == pytest.approx(
            dict(zip(fresh.keys, fresh.strength, strict=True))
        )
        assert len(set(live.keys)) == len(live)
        assert (np.diff([1, *live.strength, 0]) <= 0).all()
        assert all(suspects.reason(live, index).endswith(".") for index in range(len(live)))
        edit_at_random(review, rng)


@pytest.mark.parametrize("way", WAYS)
def test_planted_errors_are_ranked_better_than_by_the_simple_rule(shared_data, way):
    folder = shared_data / "coco-val2017-100/derived"
    trial = plant(opened(folder / "instances.json", folder / "detr_r50_800px.json"), 0, way)
    found = trial.ranked()
    precision = trial.precision(found.image, found.xywh)
    assert precision >= max(0.35, 1.2 * trial.precision(*trial.simple_rule()))


def test_real_errors_are_ranked_first(shared_data):
    trial = real_errors(shared_data / "kitti-rechecked")
    found = trial.ranked()
    assert trial.precision(found.image, found.xywh) >= 0.13
    assert (found.suspicion[:50] == Suspicion.SPURIOUS_LABEL).sum() <= 2


def test_silence_is_weak_evidence_and_a_faint_prediction_is_named(tmp_path):
    images = flawed_images()
    images[4][0].append(("dog", [140, 110, 70, 70], {}))
    images[4][1].append(("cat", [140, 110, 70, 30], {"score": 0.03}))
    suspects = labelproof.open(*write(tmp_path, "boxes", images)[:2]).suspects
    found = suspects.ranked()
    assert found.suspicion[3:].tolist() == [Suspicion.SPURIOUS_LABEL] * 2
    silent, faint = (found.image.tolist().index(image) for image in (3, 4))
    assert "nothing with IoU 0.1 or more to this dog" in suspects.reason(found, silent)
    named = suspects.evidence(found, faint)
    assert f"cat #{named.cited}, with IoU 0.43. Its confidence is 0.03." in suspects.reason(
        found, faint
    )
    assert (named.score, suspects.prediction(found, faint)) == (0.03, None)


def test_a_faint_prediction_in_a_group_is_weak_evidence(shared_data):
    found = real_errors(shared_data / "kitti-rechecked").ranked()
    faint = (found.suspicion == Suspicion.BAD_BOX) & (found.score < 0.1)
    assert faint.any()
    assert not faint[:50].any()


def test_the_caption_says_what_the_correction_does(tmp_path):
    suspects = labelproof.open(*write(tmp_path, "boxes", flawed_images())[:2]).suspects
    found = suspects.ranked()
    captions = [suspects.correction(found, index) for index in found.image.argsort()]
    assert captions[:2] == ["Add it as cat", "Change it to cat"]
    assert captions[2].startswith("Fit it to prediction #")
    assert captions[3] == "Delete dog #12"


def test_a_wrong_mask_inside_a_right_box_is_suspected(tmp_path):
    images = flawed_images("masks")[4:]
    images[7][0][0][2]["segmentation"] = [[10, 10, 70, 10, 10, 70]]
    found = labelproof.open(*write(tmp_path, "masks", images)[:2]).suspects.ranked()
    assert (found.image.tolist(), found.suspicion.tolist()) == ([7], [Suspicion.BAD_BOX])


def test_a_pose_with_its_sides_swapped_is_suspected_and_mended(tmp_path):
    rng, mirrored = np.random.default_rng(0), BODY[[0, 2, 1, 4, 3]]
    labels = [pose(mirrored if n == 5 else BODY, image_id=n + 1) for n in range(20)]
    guesses = [pose(BODY + rng.normal(0, 1, (5, 2)), image_id=n + 1, score=0.9) for n in range(20)]
    review = labelproof.open(*write_poses(tmp_path, labels, guesses, 20, sigmas=[0.05] * 5))
    found = review.suspects.ranked()
    assert (found.image[0], found.suspicion[0]) == (5, Suspicion.BAD_BOX)
    assert "OKS 0.2" in review.suspects.reason(found, 0)
    review.suspects.correct(found, 0)
    assert review.counts["fn"] == 0


def test_a_thick_wrong_region_is_suspected_and_a_sliver_is_not(tmp_path):
    said = np.zeros((80, 120), int)
    said[10:40, 10:50], said[50:75, 60:100] = 1, 2
    truth = [said.copy() for _ in range(10)]
    truth[2][said == 1], truth[4][40, 10:50] = 2, 1
    paths = write_semantic(tmp_path / "gt", truth), write_semantic(tmp_path / "a", [said] * 10)
    review = labelproof.open(*paths)
    suspects = review.suspects
    found = suspects.ranked()
    image = review.workspace.dataset.image_index("3")
    assert (found.image[0], found.xywh[0].tolist()) == (image, [10, 10, 40, 30])
    assert found.strength[0] > 0.8
    assert (found.strength[1:] < 0.15).all()
    assert suspects.correction(found, 0) == "Paint these 1,200 px as car"
    suspects.judge(found[np.array([0])], Verdict.LABEL_WRONG)
    assert image not in suspects.ranked().image
    assert (review.counts["fn"], suspects.hit_rate()[:2]) == (40, (1, 1))


def two_habits(folder):
    """Thirty dogs have no label, and the model sees thirty cats that are not there."""
    rng, images = np.random.default_rng(0), flawed_images()[4:] * 6
    for number in range(60):
        ghost = CLASSES[number % 2], [140, 110, 70, 70], {"score": rng.uniform(0.9, 1)}
        labels, model, other = images[number]
        images[number] = labels, [*model, ghost], other
    return write(folder, "boxes", images)[:2]


def judge_next(review, count):
    for _ in range(count):
        found = review.suspects.ranked()
        first = found[np.flatnonzero(review.triage.verdicts_for(found) == 0)[:1]]
        is_dog = review.classes[first.label[0]] == "dog"
        review.suspects.judge(first, Verdict.LABEL_WRONG if is_dog else Verdict.MODEL_WRONG)


def test_verdicts_teach_the_ranking_also_after_resuming(tmp_path):
    paths, file = two_habits(tmp_path), tmp_path / "work.labelproof"
    review = labelproof.open(*paths, review_file=file)
    before = review.suspects.ranked()
    assert (before.label[:30] == 1).sum() < 10
    judge_next(review, 30)
    rate, taught = review.suspects.hit_rate(), review.suspects.ranked()
    assert rate.errors >= 20
    assert rate.is_worth_going_on
    assert rate.text.startswith(f"{rate.errors} of 30 judged suspects were label errors")

    resumed = labelproof.open(*paths, review_file=file, read_only=True).suspects
    assert resumed.hit_rate()[:3] == rate[:3]
    for found in taught, resumed.ranked():  # at first, the cats were ahead
        assert found.strength[found.label == 0].mean() < found.strength[found.label == 1].mean()
    judge_next(review, 30)
    assert (
        "hardly worth going on"
        in review.suspects.hit_rate()._replace(recent_errors=1, expected=1, left=9).text
    )
    assert review.suspects.hit_rate().text.endswith("None is left.")
    while review.undo():
        pass
    np.testing.assert_equal(review.suspects.ranked().columns, before.columns)


def test_rows_that_are_held_stay_in_their_order(tmp_path):
    suspects = labelproof.open(*two_habits(tmp_path)).suspects
    before = suspects.ranked()
    suspects.hold(before.keys[10:20])
    suspects.judge(before[np.flatnonzero(before.label == 1)[:8]], Verdict.MODEL_WRONG)
    after = suspects.ranked()
    assert after.keys[:20].tolist() == before.keys[:20].tolist()
    assert (np.diff(after.label[20:]) >= 0).all()
    assert (np.diff(before.label[20:]) < 0).any()


def test_the_command_lists_boxes_and_reasons(tmp_path, capsys):
    paths = [*map(str, write(tmp_path, "boxes", flawed_images()))]
    assert main(["suspects", *paths, "--json"]) == 0
    rows = {row["kind"]: row for row in printed(capsys)["suspects"]}
    assert rows.keys() == {"missing_label", "wrong_class", "bad_box", "spurious_label"}
    assert (rows["bad_box"]["image"], rows["bad_box"]["box"]) == ("3.jpg", [25, 25, 85, 85])
    assert rows["missing_label"]["box"] == pytest.approx([10, 10, 70, 70], abs=3)
    assert rows["wrong_class"]["reason"].partition(" where ")[2].startswith("bird is labelled")
    assert rows["wrong_class"]["suggestion"]["class"] == "cat"
    assert main(["suspects", *paths, "--top", "1"]) == 0
    assert "4 suspects; these are the first 1" in capsys.readouterr().out


def test_the_command_explains_what_it_cannot_do(tmp_path, capsys):
    truth, predictions = write_pair(tmp_path, [("cat", PLACES[0])], [])
    for words, message in (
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


def test_image_classes_are_ranked_as_well_as_by_cleanlab(shared_data, capsys):
    folder = shared_data / "cifar10-label-errors"
    errors = json.loads((folder / "errors.json").read_text())
    assert (
        main(["suspects", str(folder / "labels.npy"), str(folder / "pred_probs.npy"), "--json"])
        == 0
    )
    rows = printed(capsys)["suspects"]
    ranks = 1 + np.flatnonzero([int(row["image"]) in errors for row in rows])
    assert (np.arange(1, len(ranks) + 1) / ranks).sum() / len(errors) >= 0.285
    assert (rows[0]["box"], rows[0]["kind"]) == (None, "wrong_class")


@pytest.mark.parametrize("as_logits", [False, True])
def test_the_surest_contradiction_of_an_image_s_class_comes_first(tmp_path, as_logits):
    labels, scores = np.arange(30) % 3, 0.05 + 0.85 * np.eye(3)[np.arange(30) % 3]
    scores[4], scores[7] = (0.5, 0.4, 0.1), (0.02, 0.03, 0.95)
    np.save(tmp_path / "labels.npy", labels)
    np.save(tmp_path / "scores.npy", np.log(scores) + 2 if as_logits else scores)
    review = labelproof.open(tmp_path / "labels.npy", tmp_path / "scores.npy")
    found = review.suspects.ranked()
    assert [review.images.names[image] for image in found.image] == ["7", "4"]
    assert review.suspects.reason(found, 0) == "The model gives 0.95 to 2, and 0.03 to the label 1."
    review.suspects.correct(found, 0)
    assert (len(review.suspects.ranked()), review.metrics["accuracy"]) == (1, 29 / 30)


def test_with_several_labels_a_sure_class_is_missing_and_a_doubted_one_spurious(tmp_path):
    has = np.arange(120).reshape(30, 4) % 3 == 0
    scores = 0.04 + 0.9 * has
    has[2, 1], has[5, 0] = False, True
    np.save(tmp_path / "labels.npy", has.astype(int))
    np.save(tmp_path / "scores.npy", scores)
    review = labelproof.open(tmp_path / "labels.npy", tmp_path / "scores.npy", task="classes")
    found = review.suspects.ranked()
    assert found.suspicion.tolist() == [Suspicion.MISSING_LABEL, Suspicion.SPURIOUS_LABEL]
    review.suspects.judge(found, Verdict.LABEL_WRONG)
    assert review.metrics["accuracy"] == 1
