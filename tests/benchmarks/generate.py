"""Generated COCO files with the shape of val2017 and of a detector's output on it."""

from pathlib import Path

import msgspec
import numpy as np
from pycocotools import mask as coco_mask

WIDTH, HEIGHT = 640, 480


def generate(folder: Path, seed: int, images=5000, per_image=100, classes=80, masks=False):
    """Write `gt.json` and `pred.json`: 7.4 objects an image, the first class holding about 30%."""
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(seed)
    share = 1 / np.arange(4, classes + 3)
    share = np.append(0.3, 0.7 * share / share.sum())

    image = np.repeat(np.arange(images), np.minimum(rng.geometric(1 / 7.4, images), 60))
    themes = rng.choice(classes, (images, 4), p=share)  # an image shows a few classes only
    label = themes[image, rng.integers(0, 4, len(image))]
    box = _random_boxes(rng, len(image))

    # Most objects are found, some several times; the other predictions are low-scoring clutter.
    source = np.repeat(np.arange(len(image)), rng.poisson(0.03 * per_image, len(image)))
    error = rng.gamma(1.5, 0.08, len(source))
    near = box[source] + rng.normal(size=(len(source), 4)) * error[:, None] * np.tile(
        box[source, 2:], 2
    )
    near[:, 2:] = np.maximum(near[:, 2:], 2)
    confused = rng.random(len(source)) < 0.1
    near_label = np.where(confused, rng.choice(classes, len(source), p=share), label[source])
    clutter = max(images * per_image - len(source), 0)
    clutter_image = rng.integers(0, images, clutter)
    clutter_label = np.where(
        rng.random(clutter) < 0.5,
        themes[clutter_image, rng.integers(0, 4, clutter)],
        rng.choice(classes, clutter, p=share),
    )
    predicted = (
        np.append(image[source], clutter_image),
        np.append(near_label, clutter_label),
        np.vstack([near, _random_boxes(rng, clutter)]).round(2),
        np.append(np.exp(-6 * error) * rng.beta(3, 1, len(source)), rng.beta(1, 14, clutter)).round(
            5
        ),
    )
    order = np.argsort(predicted[0], kind="stable")

    crowd = rng.random(len(image)) < 0.012
    annotations = [
        {"id": n + 1, "image_id": i + 1, "category_id": c + 1, "bbox": b, "iscrowd": int(k)}
        | {"area": round(b[2] * b[3] * 0.7, 2)}
        | ({"segmentation": [_outline(b)]} if masks else {})
        for n, (i, c, b, k) in enumerate(_rows(image, label, box.round(2), crowd))
    ]
    results = (
        {"image_id": i + 1, "category_id": c + 1, "score": s}
        | ({"segmentation": _encoded(b)} if masks else {"bbox": b})
        for i, c, b, s in _rows(*(column[order] for column in predicted))
    )
    dataset = {
        "info": {"description": "Generated"},
        "images": [
            {"id": i + 1, "file_name": f"{i + 1:06}.jpg", "width": WIDTH, "height": HEIGHT}
            for i in range(images)
        ],
        "categories": [{"id": c + 1, "name": f"class {c + 1}"} for c in range(classes)],
        "annotations": annotations,
    }
    return write(folder, dataset, results)


def write(folder, dataset, results):
    paths = folder / "gt.json", folder / "pred.json"
    paths[0].write_bytes(msgspec.json.encode(dataset))
    paths[1].write_bytes(b"[%s]" % b",".join(map(msgspec.json.encode, results)))
    return paths


def _rows(*columns):
    for start in range(0, len(columns[0]), 10_000):
        yield from zip(
            *(column[start : start + 10_000].tolist() for column in columns), strict=True
        )


def _random_boxes(rng, count):
    side = np.exp(rng.normal(3.9, 1, (count, 1)) + rng.normal(0, 0.3, (count, 2)))
    size = np.clip(side, 3, (WIDTH, HEIGHT))
    return np.hstack([rng.random((count, 2)) * ((WIDTH, HEIGHT) - size), size])


_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_CIRCLE = (1 + np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])) / 2


def _outline(box):
    return (box[:2] + _CIRCLE * box[2:]).round(2).ravel().tolist()


def _encoded(box):
    (mask,) = coco_mask.frPyObjects([_outline(box)], HEIGHT, WIDTH)
    return {"size": mask["size"], "counts": mask["counts"].decode()}
