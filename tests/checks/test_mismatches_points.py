"""Misread keypoints and angles."""

from dataclasses import replace

import numpy as np
import pytest

import labelproof
from labelproof.data.columns import KEYPOINTS
from labelproof.formats import poses
from tests.checks.mismatch_cases import Pair, found_in, generated, repair

SKELETON = poses.skeleton(17)
MIRROR = SKELETON.mirror()
OPENPOSE = [0, 0, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]


def posed(seed=0, images=12, count=17, noise=0.02):
    """Each prediction is an object's pose, a little off."""
    rng = np.random.default_rng(seed)
    truth = generated(seed, images, names=["person"], typical=0.25).truth
    results = []
    for record in truth["annotations"]:
        start, size = np.reshape(record["bbox"], (2, 2))
        points = start + size * rng.random((count, 2))
        flags = 2 * (rng.random((count, 1)) < 0.8)
        record["keypoints"] = np.hstack([points * (flags > 0), flags]).ravel().tolist()
        points += rng.normal(0, noise, points.shape) * size
        numbers = np.hstack([points, rng.uniform(0.3, 1, (count, 1))]).ravel().tolist()
        results.append(record | {"keypoints": numbers, "score": rng.random()})
    names = SKELETON.names if count == 17 else [f"p{n}" for n in range(count)]
    truth["categories"][0]["keypoints"] = list(names)
    return Pair(truth, results)


def with_points(pair, change, boxes=True):
    results = []
    for record, size in zip(pair.results, pair.sizes(pair.results), strict=True):
        points = change(np.reshape(record["keypoints"], (-1, 3)), np.array([*size, 1]))
        kept = {key: value for key, value in record.items() if boxes or key != "bbox"}
        results.append(kept | {"keypoints": points.ravel().tolist()})
    return replace(pair, results=results)


def reviewed(pair, folder, **options):
    pair.open(folder)
    return labelproof.open(folder / "gt.json", folder / "pred.json", **options)


@pytest.mark.parametrize("boxes", [True, False])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda p, _: p[MIRROR], "left and right"),
        (lambda p, _: p[::-1], "order of the ground truth"),
        (lambda p, _: p[OPENPOSE], "OpenPose"),
        (lambda p, _: p[:, [1, 0, 2]], "y,x"),
        (lambda p, size: (p / size)[MIRROR], "fractions"),
    ],
)
def test_misread_poses_are_repaired(tmp_path, change, words, boxes):
    clean = reviewed(with_points(posed(), lambda p, _: p, boxes), tmp_path).metrics["AP"]
    wrong = with_points(posed(), change, boxes)
    with pytest.raises(labelproof.MeaninglessScore, match=words):
        reviewed(wrong, tmp_path)
    assert reviewed(wrong, tmp_path, fix=True).metrics["AP"] == pytest.approx(clean, abs=1e-3)


@pytest.mark.parametrize(
    "change",
    [lambda p, _: (p - p.min(axis=0)) / np.ptp(p, axis=0) * [48, 64, 1], lambda p, _: p / 4],
)
def test_points_of_a_crop_or_a_heat_map_withhold_the_pose_score_alone(tmp_path, change):
    pair = with_points(posed(), change)
    with pytest.raises(labelproof.MeaninglessScore, match="whole image"):
        reviewed(pair, tmp_path)
    assert reviewed(pair, tmp_path, task="boxes").metrics["AP"] == 1


@pytest.mark.parametrize("area", [0, 1])
def test_poses_whose_area_is_a_placeholder_get_one(tmp_path, area):
    pair = posed()
    for label in pair.truth["annotations"]:
        label["area"] = 0.53 * label["bbox"][2] * label["bbox"][3]
    right = reviewed(pair, tmp_path).metrics["AP"]
    pair = pair.with_truth(annotations=[a | {"area": area} for a in pair.truth["annotations"]])
    with pytest.raises(labelproof.MeaninglessScore, match="area"):
        reviewed(pair, tmp_path)
    review = reviewed(pair, tmp_path, fix=True)
    assert review.metrics["AP"] == pytest.approx(right)
    review.save(repairs=True)
    saved = labelproof.open(tmp_path / "gt.json", tmp_path / "pred.json")
    assert saved.metrics["AP"] == pytest.approx(right)


def with_two_skeletons(counts, change):
    """Two objects in three are of a second class, whose predicted points are changed."""
    pair = posed(images=24, count=counts[0], noise=0)
    names = [f"q{n}" for n in range(counts[1])]
    pair.truth["categories"].append({"id": 99, "name": "car", "keypoints": names})
    for at, (label, result) in enumerate(zip(pair.truth["annotations"], pair.results, strict=True)):
        if at % 3:
            label |= {"category_id": 99, "keypoints": label["keypoints"][: 3 * counts[1]]}
            points = change(np.reshape(result["keypoints"], (-1, 3))[: counts[1]])
            result |= {"category_id": 99, "keypoints": points.ravel().tolist()}
    return pair


def test_four_triples_are_not_taken_for_another_skeletons_six_pairs(tmp_path):
    review = reviewed(with_two_skeletons((6, 4), lambda points: points), tmp_path)
    assert review.metrics["AP"] == pytest.approx(1)


def test_each_skeleton_has_its_own_order(tmp_path):
    pair = with_two_skeletons((6, 6), lambda points: points[::-1])
    assert reviewed(pair, tmp_path, fix=True).metrics["AP"] == pytest.approx(1)


def test_a_weak_model_that_pads_the_smaller_skeleton_gets_its_score(tmp_path):
    rng = np.random.default_rng(0)
    pair = with_two_skeletons((6, 4), lambda _: rng.uniform(1, 400, (6, 3)))
    assert reviewed(pair, tmp_path).metrics["AP"] < 0.6


@pytest.mark.parametrize(("count", "read"), [(6, "pairs"), (4, "triples")])
def test_two_columns_against_three(tmp_path, count, read):
    project = (pair := posed(count=count)).open(tmp_path)
    objects = project.sides[1].objects
    points = objects.cells(KEYPOINTS)
    numbers = points[..., :2] if read == "pairs" else poses.with_visibility(points.reshape(-1, 2))
    objects.extra[KEYPOINTS] = numbers.reshape(len(pair.results), -1, 3)
    assert [m.codes for m in repair(project)] == [("keypoint-layout",)]
    repaired = objects.cells(KEYPOINTS)[:, :count, :2]
    assert repaired == pytest.approx(points[..., :2])


def test_another_skeleton_gets_no_score(tmp_path):
    with pytest.raises(labelproof.MeaninglessScore, match="14 keypoints and the labelled ones 17"):
        reviewed(with_points(posed(), lambda p, _: p[:2:-1]), tmp_path, fix=True)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("images", "noise"), [(1, 0.5), (2, 0.1), (12, 0.15), (12, 1)])
def test_weak_pose_models_get_their_score(tmp_path, seed, images, noise):
    rng = np.random.default_rng(seed)
    confused = lambda p, _: p[MIRROR] if rng.random() < 0.4 else p  # noqa: E731
    assert found_in(with_points(posed(seed, images, noise=noise), confused).open(tmp_path)) == []


def test_findings_about_keypoints(tmp_path):
    pair = posed(images=3)
    first, second, third, *_ = pair.truth["annotations"]
    first["keypoints"][:3] = -5000, 20, 2
    second["keypoints"][:3] = *second["bbox"][:2], 7
    third["keypoints"] = [0] * 51
    found = {f.message[:24]: f.objects.tolist() for f in reviewed(pair, tmp_path).findings}
    assert found["A labelled keypoint lies"] == [0]
    assert found["A keypoint's visibility "] == [1]


def rotated(pair, degrees):
    """`degrees` gives what is written for each prediction's true angle."""
    rng, labels = np.random.default_rng(0), pair.truth["annotations"]
    for record in labels:
        record["bbox"][3] = record["bbox"][2] / 4
        record["attributes"] = {"rotation": rng.uniform(10, 80)}
    angles = ({"rotation": degrees(r["attributes"]["rotation"], rng)} for r in labels)
    results = [r | {"attributes": a, "score": 0.5} for r, a in zip(labels, angles, strict=True)]
    return replace(pair, results=results)


@pytest.mark.parametrize(
    "degrees",
    [lambda a, _: -a, lambda a, _: a + 90, lambda a, _: 90 - a, lambda a, _: np.radians(a)],
)
def test_misread_angles_are_repaired(tmp_path, degrees):
    pair = rotated(generated(0, images=6), degrees)
    with pytest.raises(labelproof.MeaninglessScore, match="angles"):
        reviewed(pair, tmp_path)
    assert reviewed(pair, tmp_path, fix=True).metrics["AP"] == pytest.approx(1)


def test_a_model_that_guesses_angles_gets_its_score(tmp_path):
    pair = rotated(generated(0, images=20), lambda _, rng: rng.uniform(-90, 90))
    assert reviewed(pair, tmp_path).metrics["AP"] < 0.2


@pytest.mark.parametrize(
    ("row", "words"),
    [("10 10 90 20 8 30 88 40", "sides"), ("10 10 90 20 88 40 8 nan", "No record")],
)
@pytest.mark.parametrize("side", [0, 1])
def test_a_set_of_unsound_corners_gets_no_score(tmp_path, row, words, side):
    for number, last in enumerate(["0", "0.9"]):
        (folder := tmp_path / str(number)).mkdir()
        corners = row if number == side else "10 10 90 20 88 40 8 30"
        (folder / "a.txt").write_text(f"{corners} ship {last}\n" * 3)
    with pytest.raises(labelproof.MeaninglessScore, match=words):
        labelproof.open(tmp_path / "0", tmp_path / "1", gt_format="dota", pred_format="dota")


def test_findings_about_rotated_boxes(tmp_path):
    rows = ["10 10 90 20 88 40 8 30", "10 10 88 40 90 20 8 30", "1 1 2 2 3 3 4 4"]
    (tmp_path / "a.txt").write_text("".join(f"{row} ship 0\n" for row in rows))
    findings = labelproof.open(tmp_path, gt_format="dota").findings
    found = {f.message[29:40]: f.objects.tolist() for f in findings if f.code == "degenerate-shape"}
    assert sorted(found.values()) == [[1], [2]]
