"""Errors planted in real labels, and how well a ranking finds them."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

import labelproof
from labelproof.metrics.suspects.listing import Suspicion


class Finding(NamedTuple):
    image: str
    xywh: Sequence[float]
    kind: str


class Planted(NamedTuple):
    image: str
    boxes: list[list[float]]
    """Before and after. Pointing at either finds it."""
    kind: str


def plant(source, target, seed, each=30, shift=0.25, scale=1, spurious=0, similar=False):
    """Drop, relabel and move `each` boxes of a COCO file, and invent `spurious` more.

    A box moves by `shift` of its width and of its height, and grows or shrinks by `scale`.
    A wrong class is any other or, if `similar`, one from the same image where there is one.
    """
    rng, dataset = np.random.default_rng(seed), json.loads(source.read_text())
    images = {image["id"]: image for image in dataset["images"]}
    classes = [category["id"] for category in dataset["categories"]]
    labels = dataset["annotations"]
    for label in labels:
        label.pop("segmentation", None)
    single = [label for label in labels if not label.get("iscrowd")]
    chosen = [single[index] for index in rng.permutation(len(single))]
    kinds = ["missing_label", "wrong_class", "bad_box"] * each + ["spurious_label"] * spurious
    planted = []
    for label, kind in zip(chosen, kinds, strict=False):
        before, image = label["bbox"], images[label["image_id"]]
        corner, size = np.reshape(before, (2, 2))
        if kind == "missing_label":
            labels.remove(label)
        elif kind == "wrong_class":
            near = {o["category_id"] for o in single if similar and o["image_id"] == image["id"]}
            others = near - {label["category_id"]} or set(classes) - {label["category_id"]}
            label["category_id"] = int(rng.choice(sorted(others)))
        elif kind == "bad_box":
            resized = size * float(scale) ** rng.choice([-1, 1])
            corner = corner + (size - resized) / 2 + shift * size * rng.choice([-1, 1], 2)
            label["bbox"] = [*corner.tolist(), *resized.tolist()]
        else:
            room = np.maximum([image["width"], image["height"]] - size, 0)
            before = [*(rng.random(2) * room).tolist(), *size.tolist()]
            label = label | {"id": max(o["id"] for o in labels) + 1, "bbox": before}
            labels.append(label)
        planted.append(Planted(image["file_name"], [before, label["bbox"]], kind))
    target.write_text(json.dumps(dataset))
    return planted


def our_findings(*paths):
    review = labelproof.open(*paths, task="boxes", as_is=True)
    found = review.copy().suspects.ranked()
    return [
        Finding(review.images.names[image], xywh.tolist(), Suspicion(suspicion).key)
        for image, xywh, suspicion in zip(found.image, found.xywh, found.suspicion, strict=True)
    ]


def quality(findings, planted):
    """Average precision, and the share of the errors found that are given the right kind.

    Each error is found once, by a box with IoU 0.5. All else counts as a false alarm, even errors
    that the labels had to begin with.
    """
    waiting, precisions, right_kind = list(planted), [], []
    for rank, finding in enumerate(findings, start=1):
        here = [error for error in waiting if error.image == finding.image]
        ious = [coco_mask.iou(error.boxes, [[*finding.xywh]], [0]).max() for error in here]
        if max(ious, default=0) >= 0.5:
            waiting.remove(error := here[np.argmax(ious)])
            precisions.append((len(precisions) + 1) / rank)
            right_kind.append(error.kind == finding.kind)
    return sum(precisions) / len(planted), sum(right_kind) / max(len(right_kind), 1)
