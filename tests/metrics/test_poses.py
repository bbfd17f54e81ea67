import contextlib
import io
import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import labelproof
from labelproof import Kind
from labelproof.cli import main
from labelproof.metrics.detection import neighbours
from labelproof.metrics.outcomes import PointKind
from tests.random_edits import assert_same, edit_at_random
from tests.reviews import CLASSES, write_pair

NAMES = "AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl"
JOINTS = ["nose", "left_hand", "right_hand", "left_foot", "right_foot"]
BODY = np.array([[30, 5], [5, 30], [55, 30], [15, 95], [45, 95]])


def write_poses(folder, labels, predictions, images=1, joints=JOINTS, **category):
    paths = write_pair(folder, labels, predictions, images)
    dataset = json.loads(paths[0].read_text())
    for each in dataset["categories"]:
        each |= {"keypoints": joints, "skeleton": [], **category}
    paths[0].write_text(json.dumps(dataset))
    return paths


def pose(points, visible=2, name="cat", **more):
    points = np.asarray(points, float)
    box = [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]
    visible = np.broadcast_to(visible, len(points))
    flat = (np.column_stack([points, visible]) * (visible > 0)[:, None]).ravel().tolist()
    return name, box, {"keypoints": flat, "num_keypoints": int((visible > 0).sum()), **more}


def random_poses(folder, seed, count=17):
    rng = np.random.default_rng(seed)
    images, labels, predictions = int(rng.integers(1, 5)), [], []
    for number in range(rng.choice([3, 14])):
        side = rng.choice([20, 60, 130])
        points = (rng.uniform(0, 70, 2) + rng.random((count, 2)) * side).round(1)
        seen = rng.integers(0, 3, count) * (rng.random() < 0.85) if number else 2
        own = {"image_id": int(rng.integers(images)) + 1, "name": CLASSES[rng.integers(2)]}
        labels.append(pose(points, seen, iscrowd=int(rng.random() < 0.1), **own))
        for _ in range(rng.choice([0, 1, 3, 25])):
            guess = points + rng.normal(0, side * rng.choice([0.01, 0.05, 0.1, 0.5]), points.shape)
            predictions.append(pose(guess.round(1), 1, score=round(rng.random(), 2), **own))
    predictions.append(pose(points, 1, score=0.5, **own))
    if seed % 2:
        predictions = [(name, None, fields) for name, _, fields in predictions]
    return write_poses(folder, labels, predictions, images, [f"p{n}" for n in range(count)])


def cocoeval(truth, predictions, sigmas=None):
    with contextlib.redirect_stdout(io.StringIO()):
        dataset = COCO(truth)
        evaluator = COCOeval(dataset, dataset.loadRes(str(predictions)), "keypoints")
        if sigmas is not None:
            evaluator.params.kpt_oks_sigmas = np.array(sigmas)
        evaluator.evaluate()
        evaluator.accumulate()
        evaluator.summarize()
    return {name: None if v == -1 else v for name, v in zip(NAMES, evaluator.stats, strict=True)}


@pytest.mark.parametrize("seed", range(40))
def test_figures_equal_pycocotools(tmp_path, seed):
    paths = random_poses(tmp_path, seed)
    review = labelproof.open(*paths, as_is=True)
    assert review.task == "keypoints"
    assert review.metrics == pytest.approx(cocoeval(*paths), abs=1e-9)
    review = labelproof.open(*paths, as_is=True)
    review.comparison.prepare()  # AP then reuses the pairs that explain the errors
    assert review.metrics == pytest.approx(cocoeval(*paths), abs=1e-9)


def test_sigmas_come_from_the_option_the_file_or_the_number_of_points(tmp_path):
    paths, own = random_poses(tmp_path, 2, count=4), [0.02, 0.05, 0.1, 0.2]

    def check(sigmas, words, /, **options):
        review = labelproof.open(*paths, as_is=True, **options)
        assert review.metrics == pytest.approx(cocoeval(*paths, sigmas), abs=1e-9)
        assert words in " ".join(review.notes)
        assert sigmas in review.analysis().as_json()["sigmas"].values()

    check([0.25] * 4, "1 divided by the number of points")
    dataset = json.loads(paths[0].read_text())
    for category in dataset["categories"]:
        category["sigmas"] = own
    paths[0].write_text(json.dumps(dataset))
    check(own, "labels' file")
    check(own[::-1], "were given", sigmas=own[::-1])
    with pytest.raises(labelproof.InputError, match="3 sigmas were given, but the labels have 4"):
        assert labelproof.open(*paths, sigmas=own[:3], as_is=True).metrics


def test_without_areas_a_body_covers_part_of_its_box(tmp_path):
    paths = random_poses(tmp_path, 4)
    dataset = json.loads(paths[0].read_text())
    for annotation in dataset["annotations"]:
        annotation["area"] *= 0.53
    paths[0].write_text(json.dumps(dataset))
    expected = cocoeval(*paths)
    for annotation in dataset["annotations"]:
        del annotation["area"]
    paths[0].write_text(json.dumps(dataset))
    assert labelproof.open(*paths, as_is=True).metrics == pytest.approx(expected, abs=1e-9)


def test_each_point_has_its_kind_of_error(tmp_path):
    neighbour = np.add(BODY, (150, 0))
    guess = [BODY[0] + (6, 0), BODY[2], neighbour[2], (100, 190), BODY[4]]
    labels = [pose(BODY), pose(neighbour, [0, 2, 2, 2, 2])]
    predictions = [pose(guess, score=0.9), pose(neighbour, score=0.8)]
    review = labelproof.open(*write_poses(tmp_path, labels, predictions, sigmas=[0.05] * 5))
    label, other = review.ground_truth.objects(0)
    kinds = ["jitter", "inversion", "swap", "miss", "good"]
    for side in 0, 1:
        assert [kind.key for kind in review.comparison.point_kinds(side, 0)] == kinds
    assert review.comparison.point_kinds(0, other.id)[0] == PointKind.UNJUDGED
    assert label.kind == Kind.LOCALISATION
    assert label.reason.startswith("OKS 0.33 with prediction cat")
    assert label.reason.endswith("body: left_hand. On a neighbour: right_hand. Far off: left_foot.")

    analysis = review.analysis()
    joints = {row.pop("joint"): row for row in analysis.as_json()["joints"]}
    assert joints["left_hand"] == {"good": 1, "jitter": 0, "inversion": 1, "swap": 0, "miss": 0}
    charts = {key: make() for key, make in analysis.makers().items()}
    assert (charts["joints"].names[0], charts["joints"].names[-1]) == ("nose", "right_foot")
    assert charts["joints"].objects(2, charts["joints"].names.index("left_hand")).id.tolist() == [0]
    assert charts["joint_kinds"].series[0].values * 9 == pytest.approx([5, 1, 1, 1, 1])


def edit_points(review, rng):
    owner = review.sets[rng.random() < 0.3]
    objects = owner.objects(int(rng.integers(len(review.images))))
    poses = [each for each in objects if each.keypoints is not None]
    if poses and rng.random() < 0.6:
        points = np.array((chosen := rng.choice(poses)).keypoints)
        points[:, :2] += rng.normal(0, 4, (len(points), 2)).round(1)
        review.set_keypoints(chosen, points * (rng.random((len(points), 1)) < rng.choice([0, 0.9])))
    else:
        edit_at_random(review, rng)


@pytest.mark.parametrize("seed", range(0, 24, 2))
def test_live_figures_equal_a_fresh_open(tmp_path, monkeypatch, seed):
    if seed % 4:
        monkeypatch.setattr(neighbours, "_LIGHT", 0)  # as on a dense image
    rng, paths = np.random.default_rng(seed), random_poses(tmp_path, seed)
    review = labelproof.open(*paths, as_is=True)
    review.predictions.locked = False
    for _ in range(25):
        edit_points(review, rng)
        review.comparison.prepare()
    assert_same(review, review.copy())
    assert all(make() for make in review.analysis().makers().values())
    review.save()
    options = {"task": "keypoints", "iou": review.iou, "conf": review.conf, "as_is": True}
    assert_same(review, labelproof.open(*paths, **options))


def test_two_people_are_measured_alike_both_ways(tmp_path):
    paths = []
    for name, label in ("ann", pose(BODY)), ("bob", pose(BODY * 1.02, [2, 2, 2, 2, 0])):
        (tmp_path / name).mkdir()
        paths.append(write_poses(tmp_path / name, [label], [])[0])
    reviews = [labelproof.open(*order, people=True) for order in (paths, paths[::-1])]
    first, second = (review.ground_truth.objects(0)[0] for review in reviews)
    assert (first.kind, first.iou) == (Kind.MATCH, second.iou)
    assert first.iou == pytest.approx(0.8, abs=0.01)
    assert reviews[0].team.alpha == 1
    assert all(make() for make in reviews[0].analysis().makers().values())


def test_two_models_are_compared_by_oks(tmp_path):
    labels = [pose(BODY, image_id=number + 1) for number in range(12)]
    paths = []
    for name, body in ("exact", BODY), ("mirrored", BODY[[0, 2, 1, 4, 3]]):
        (tmp_path / name).mkdir()
        guesses = [pose(body, image_id=number + 1, score=0.9) for number in range(12)]
        paths += write_poses(tmp_path / name, labels, guesses, 12, sigmas=[0.05] * 5)
    review = labelproof.open(paths[0], paths[3], paths[1], as_is=True)
    versus = review.versus(*review.sets[1:])
    assert versus.bootstrap().run(resamples=100).figures["AP"] == (1, 1)
    assert (len(versus.fixed()), len(versus.regressed())) == (24, 0)


def test_predictions_without_points_are_scored_as_boxes_or_not_at_all(tmp_path):
    label = pose(BODY)
    paths = write_poses(tmp_path, [label], [("cat", label[1], {"score": 0.9})])
    assert labelproof.open(*paths).metrics["AP"] == pytest.approx(1)
    with pytest.raises(labelproof.InputError, match="cannot be scored as keypoints"):
        labelproof.open(*paths, task="keypoints")


def test_maps_that_are_not_read_yet_do_not_pass_for_an_empty_set(tmp_path):
    truth, _ = write_poses(tmp_path, [pose(BODY)], [])
    maps, classes = tmp_path / "maps", tmp_path / "classes.csv"
    for path, target in (maps, "coco-panoptic"), (classes, "class-csv"):
        assert main(["convert", str(truth), str(path), "--to", target]) == 0
    review = labelproof.open(truth, maps)
    assert (review.task, review.metrics["AP"]) == ("boxes", pytest.approx(1))
    with pytest.raises(labelproof.InputError, match="cannot be compared"):
        labelproof.open(maps, classes)
