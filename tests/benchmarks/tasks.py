"""Keypoints, rotated boxes, Boundary AP and the classes of images, beside their peers."""

import json

import hotcoco
import numpy as np

import labelproof
from tests.benchmarks.detection import random_edit
from tests.benchmarks.generate import generate, write
from tests.benchmarks.timing import Result, command, percentile_95, race, seconds, whole_process

SCIKIT_LEARN = """
import sys, numpy as np, sklearn.metrics as m
labels, scores = np.load(sys.argv[1]), np.load(sys.argv[2])
m.accuracy_score(labels, scores.argmax(1)), m.top_k_accuracy_score(labels, scores, k=5)
m.f1_score(labels, scores.argmax(1), average="macro"), m.average_precision_score(labels, scores)
"""


def keypoints(folder, seed):
    paths = generate_poses(folder, seed)
    yield from measure("Keypoints", paths, {}, hotcoco, "keypoints", seed)


def rotated(folder, seed):
    yield from measure("Rotated boxes", generate_rotated(folder, seed), {}, hotcoco, "obb", seed)


def boundary(folder, seed):
    import faster_coco_eval

    paths = generate(folder, seed, per_image=20, masks=True)
    options = {"protocol": "boundary"}
    yield from measure("Boundary AP", paths, options, faster_coco_eval, "boundary", seed, runs=1)


def classes(folder, seed, images=1_000_000):
    paths, rng = generate_classes(folder, seed, images), np.random.default_rng(seed)
    ours = command("eval", *paths, "--task", "classes")
    work = f"Classes: `labelproof eval` of {images:,} images, whole process"
    yield whole_process(work, ours, {"scikit-learn": (SCIKIT_LEARN, *paths)})
    review = labelproof.open(*paths, task="classes")

    def relabel():
        label = review.ground_truth.objects(int(rng.integers(images)))
        review.set_label(label, str(rng.choice(review.classes)))
        return review.metrics

    relabel()
    times = [seconds(relabel) for _ in range(50)]
    yield Result("Classes: label edit to 4 figures, 95th percentile", percentile_95(times))


def measure(name, paths, options, peer, iou_type, seed, runs=5):
    figures = {}

    def ours():
        review = labelproof.open(*paths, **options)
        return lambda: figures.update(ours=[*review.metrics.values()])

    def theirs():
        truth = peer.COCO(str(paths[0]))
        results = truth.loadRes(str(paths[1]))

        def run():
            evaluator = (getattr(peer, "COCOeval_faster", None) or peer.COCOeval)(
                truth, results, iou_type
            )
            evaluator.evaluate()
            evaluator.accumulate()
            evaluator.summarize()
            figures["theirs"] = list(evaluator.stats)[: len(figures["ours"])]

        return run

    peers = race({"Labelproof": ours, peer.__name__.replace("_", "-"): theirs}, runs)
    # Corners are held to six decimals, which may move a rare pair across a threshold.
    np.testing.assert_allclose(*figures.values(), rtol=0, atol=1e-5 if iou_type == "obb" else 1e-9)
    yield Result(f"{name}: COCO's figures, data in memory", peers.pop("Labelproof"), peers)

    review, rng = labelproof.open(*paths, **options), np.random.default_rng(seed)
    review.comparison.prepare()
    times = [seconds(random_edit(review, review.ground_truth, rng)) for _ in range(300)]
    yield Result(f"{name}: label edit to all figures, 95th percentile", percentile_95(times), peers)


def generate_rotated(folder, seed):
    """The boxes of `generate`. Those of one image are turned by about the same angle."""
    dataset, results = (json.loads(path.read_text()) for path in generate(folder, seed))
    rng, records = np.random.default_rng(seed), dataset["annotations"] + results
    by_image = rng.uniform(5, 85, len(dataset["images"]) + 1)
    for record, slip in zip(records, rng.normal(0, 3, len(records)).tolist(), strict=True):
        (x, y, w, h), angle = record["bbox"], round(by_image.item(record["image_id"]) + slip, 1)
        obb = [x + w / 2, y + h / 2, w, h, float(np.radians(angle))]
        record |= {"attributes": {"rotation": angle}, "obb": obb, "area": w * h}
    return write(folder, dataset, results)


def generate_poses(folder, seed, images=5000, per_image=20):
    """As in val2017: 11,000 people on half of the images, two in five of them without points."""
    rng = np.random.default_rng(seed)
    people = np.minimum(rng.geometric(1 / 4.1, images), 20) * (rng.random(images) < 0.54)
    image = np.arange(images).repeat(people)

    def bodies(count):
        size = np.exp(rng.normal(4.5, 0.6, (count, 1, 1))).clip(20, 470) * (0.5, 1)
        return rng.random((count, 1, 2)) * ((640, 480) - size) + rng.random((count, 17, 2)) * size

    points = bodies(len(image))
    seen = rng.choice(3, points.shape[:2], p=[0.3, 0.1, 0.6]) * (rng.random((len(image), 1)) < 0.6)
    size = np.ptp(points, axis=1)
    boxes = np.hstack([points.min(axis=1), size]).round(2).tolist()
    labelled = np.dstack([points.round(), seen]) * (seen > 0)[..., None]
    annotations = [
        {"id": n + 1, "image_id": i + 1, "category_id": 1, "bbox": box, "iscrowd": 0}
        | {"area": round(box[2] * box[3] / 2, 2), "keypoints": own.ravel().tolist()}
        | {"num_keypoints": int(np.count_nonzero(own[:, 2]))}
        for n, (i, box, own) in enumerate(zip(image.tolist(), boxes, labelled, strict=True))
    ]

    source = np.arange(len(image)).repeat(rng.poisson(3, len(image)))
    error, clutter = rng.gamma(2, 0.02, len(source)), images * per_image - len(source)
    noise = rng.normal(size=(len(source), 17, 2)) * (error * size[source, 1])[:, None, None]
    guesses = np.vstack([points[source] + noise, bodies(clutter)]).round(2)
    guesses = np.dstack([guesses, np.ones(guesses.shape[:2])]).reshape(len(guesses), -1)
    on = np.append(image[source], rng.integers(images, size=clutter))
    score = np.append(np.exp(-10 * error), rng.beta(1, 14, clutter)).round(5)
    results = (
        {"image_id": on.item(n) + 1, "category_id": 1, "score": score.item(n)}
        | {"keypoints": guesses[n].tolist()}
        for n in on.argsort(kind="stable")
    )
    dataset = {
        "info": {"description": "Generated"},
        "images": [
            {"id": i + 1, "file_name": f"{i + 1:06}.jpg", "width": 640, "height": 480}
            for i in range(images)
        ],
        "categories": [{"id": 1, "name": "person", "keypoints": [f"p{n}" for n in range(17)]}],
        "annotations": annotations,
    }
    return write(folder, dataset, results)


def generate_classes(folder, seed, images, classes=10):
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=images)
    scores = np.exp(rng.normal(size=(images, classes)) + 3 * np.eye(classes)[labels])
    paths = folder / "labels.npy", folder / "scores.npy"
    np.save(paths[0], labels)
    np.save(paths[1], (scores / scores.sum(axis=1, keepdims=True)).astype(np.float32))
    return paths
