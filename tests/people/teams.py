"""Annotators' files, made from plain lists."""

import json

import numpy as np

import labelproof
from tests.reviews import CLASSES

SIZE = {"width": 640, "height": 480}


def dataset(labels, images=(1,), classes=CLASSES):
    """From (image, class, xywh) triples, each perhaps followed by extra fields."""
    return {
        "images": [{"id": i, "file_name": f"{i}.jpg", **SIZE} for i in images],
        "categories": [{"id": i, "name": name} for i, name in enumerate(classes, 1)],
        "annotations": [
            {"id": n, "image_id": image, "category_id": classes.index(name) + 1, "bbox": box}
            | dict(*extra)
            for n, (image, name, box, *extra) in enumerate(labels, 1)
        ],
    }


def write(folder, name, content):
    path = folder / f"{name}.json"
    path.write_text(json.dumps(content))
    return path


def write_team(folder, images=(1,), **labels):
    return [write(folder, name, dataset(own, images)) for name, own in labels.items()]


def open_team(folder, images=(1,), options=None, **labels):
    """The first set is the gold set if it is called gold."""
    options = {"people": True, "gold": "gold" in labels} | (options or {})
    review = labelproof.open(*write_team(folder, images, **labels), **options)
    for owner in review.sets:
        owner.locked = False
    return review


def crowded_labels(rng, images=3, count=30):
    """On a grid so coarse that objects compete and IoUs tie all the time."""
    return [
        (
            int(rng.integers(images)) + 1,
            CLASSES[rng.integers(3)],
            (rng.integers([0, 0, 3, 3], [4, 2, 6, 5]) * 10).tolist(),
            {"iscrowd": int(rng.random() < 0.05)},
        )
        for _ in range(count)
    ]


def spread_labels(rng, images):
    """Up to twelve objects per image, of all sizes, that do not touch."""
    return [
        (image, CLASSES[rng.integers(3)], [20 + cell % 4 * 155, 20 + cell // 4 * 155, *size])
        for image in images
        for cell in range(rng.integers(3, 13))
        for size in [(rng.choice([22, 55, 110]) + rng.integers(0, 8, 2)).tolist()]
    ]


def jittered(rng, labels, pixels=1.0):
    return [(i, name, np.add(box, rng.normal(0, pixels, 4)).tolist()) for i, name, box in labels]
