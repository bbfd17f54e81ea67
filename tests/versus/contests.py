"""Small random reviews with two models, for every task."""

import json

import numpy as np

import labelproof
from tests.map_reviews import random_maps, write_panoptic, write_semantic
from tests.reviews import CLASSES, write_pair

TASKS = "boxes", "masks", "semantic", "panoptic"
_VALUES = {"semantic": [0, 1, 2, 3, 255], "panoptic": [0, 101, 102, 199, 201, 202, 300, 400]}


def random_images(task, seed, count=12, skill=(0.8, 0.6)):
    """Per image: the ground truth and what two models make of it."""
    rng = np.random.default_rng(seed)
    if task in _VALUES:
        return [_maps(rng, _VALUES[task]) for _ in range(count)]
    return [_objects(rng, skill, masks=task == "masks") for _ in range(count)]


def write(folder, task, images):
    """The files of the ground truth, A and B."""
    folder.mkdir(exist_ok=True)
    sides = dict(zip(("gt", "a", "b"), zip(*images, strict=True), strict=True))
    if task == "semantic":
        return [write_semantic(folder / name, maps) for name, maps in sides.items()]
    if task == "panoptic":
        return [
            write_panoptic(folder / f"{name}.json", maps, crowds=[199] * (name == "gt"))
            for name, maps in sides.items()
        ]
    labels, first, second = (
        [(c, box, more | {"image_id": n}) for n, own in enumerate(side, 1) for c, box, more in own]
        for side in sides.values()
    )
    models = [
        write_pair(folder, labels, model, len(images))[1].rename(folder / name)
        for name, model in (("a.json", first), ("b.json", second))
    ]
    return [folder / "gt.json", *models]


def contest(folder, task, images, **options):
    """The review, and its two models side by side."""
    review = labelproof.open(*write(folder, task, images), task=task, as_is=True, **options)
    return review, review.versus(*review.sets[1:])


def printed(capsys):
    return json.loads(capsys.readouterr().out)


def _maps(rng, values):
    (truth, *_), (first, *_) = random_maps(rng.integers(10**6), values)
    second = np.roll(truth, rng.choice([0, 1, 4]), axis=0)
    second[:8, : rng.integers(12)] = rng.choice(values)
    return truth, first, second


def _objects(rng, skill, masks):
    def record(name, box, **more):
        x, y, w, h = box = [round(float(value), 1) for value in box]
        outline = {"segmentation": [[x, y, x + w, y, x + w, y + h / 2, x, y + h]]}
        return name, box, more | (outline if masks else {})

    def anything(**more):
        return record(CLASSES[rng.integers(3)], rng.integers(20, 90, 4), **more)

    labels = [anything(iscrowd=int(rng.random() < 0.1)) for _ in range(rng.integers(1, 6))]
    models = [
        [
            record(name, box + rng.normal(0, 3, 4), score=rng.uniform(0.2, 1))
            for name, box, _ in labels + labels[:1]
            if rng.random() < recall
        ]
        + [anything(score=rng.random()) for _ in range(rng.integers(3))]
        for recall in skill
    ]
    return labels, *models
