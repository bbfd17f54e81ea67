"""Errors planted in real labels, and how well a ranking finds them."""

import json
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

import labelproof
from labelproof.data.columns import KEYPOINTS
from labelproof.data.objects import Flag
from labelproof.data.progress import quietly
from labelproof.metrics.similarity import Selection
from labelproof.metrics.suspects.by_overlap import ObjectOpinion
from labelproof.metrics.suspects.listing import Suspicion
from labelproof.metrics.suspects.model_output import highest
from labelproof.metrics.suspects.pooling import suspects
from labelproof.tasks import TASKS

WAYS = "shift", "edge", "size", "jitter"


class Known(NamedTuple):
    image: int
    boxes: list[list[float]]
    """Pointing at any of them finds it."""
    kind: Suspicion | None


class Trial(NamedTuple):
    """Labels with known errors, beside a model's predictions."""

    comparison: object
    errors: list[Known]
    least_iou: float = 0.5

    def opinion(self):
        return ObjectOpinion(self.comparison, 1, quietly)

    def ranked(self):
        return suspects([self.opinion()], None)

    def near(self, images, boxes):
        """For each box, the errors that it points at, the closest first."""
        by_image, found = {}, []
        for number, error in enumerate(self.errors):
            by_image.setdefault(error.image, []).append(number)
        for image, box in zip(images.tolist(), boxes.tolist(), strict=True):
            ious = {
                number: coco_mask.iou(self.errors[number].boxes, [box], [0]).max()
                for number in by_image.get(image, ())
            }
            found.append([n for n in sorted(ious, key=ious.get)[::-1] if ious[n] > self.least_iou])
        return found

    def hits(self, images, boxes):
        """Which boxes find an error that no earlier one found.

        All others count as false alarms, even on errors that the labels had to begin with.
        """
        found, hits = set(), []
        for errors in self.near(images, boxes):
            fresh = [error for error in errors if error not in found][:1]
            found.update(fresh)
            hits.append(bool(fresh))
        return np.array(hits, bool)

    def precision(self, images, boxes):
        """The average precision of a ranking."""
        ranks = np.flatnonzero(self.hits(images, boxes)) + 1
        return (np.arange(1, len(ranks) + 1) / ranks).sum() / len(self.errors)

    def simple_rule(self):
        """Labels by 1 - IoU with their closest prediction, and unmatched predictions by score."""
        pairing = self.comparison.pairing
        labels, said = (Selection.by_image(s.objects, s.rows()) for s in pairing.sides)
        a, b, iou = pairing.geometry.overlaps(labels, said)
        iou = iou * (labels.objects.label[labels.rows[a]] == said.objects.label[said.rows[b]])
        own, free = ~pairing.ignored(labels.rows), highest(len(said.rows), b, iou) < 0.5
        scores = said.objects.score[said.rows[free]]
        scores = np.append(1 - highest(len(own), a, iou)[own], scores / scores.max(initial=1))
        boxes = np.vstack(
            [
                labels.objects.xywh[labels.rows[own]],
                pairing.geometry.boxes(said.objects, said.rows[free]),
            ]
        )
        order = np.argsort(-scores, kind="stable")
        return np.append(labels.group[own], said.group[free])[order], boxes[order]


def opened(truth, predictions, task="boxes"):
    return labelproof.open(truth, predictions, task=task, as_is=True).comparison.pairing


def compared(pairing, task="boxes"):
    return TASKS[task].compare("score", pairing, pairing.pixels, 0.5, 0.25)


def real_errors(folder):
    """KITTI's pedestrians, as people checked them again."""
    pairing = opened(folder / "original.json", folder / "cascade_rcnn.json")
    images = json.loads((folder / "original.json").read_text())["images"]
    place = {image["id"]: pairing.images.names.index(image["file_name"]) for image in images}
    errors = json.loads((folder / "errors.json").read_text())
    known = [Known(place[error["image_id"]], [error["bbox"]], None) for error in errors]
    return Trial(compared(pairing), known, 0.1)


def plant(pairing, seed, way, task="boxes", share=0.03):
    """Drop, relabel and misplace a `share` of the labels each. Some ways invent labels too."""
    rng, labels, errors = np.random.default_rng(seed), pairing.truth.objects.copy(), []
    rows = rng.permutation(np.flatnonzero(~pairing.ignored(np.arange(len(labels)))))
    classes = np.unique(labels.label)
    kinds = [Suspicion.MISSING_LABEL, Suspicion.BAD_BOX] + [Suspicion.WRONG_CLASS] * (
        len(classes) > 1
    )
    kinds += [Suspicion.BAD_BOX] * (way == "edge") + [Suspicion.SPURIOUS_LABEL] * (
        way in ("size", "jitter")
    )
    for row, kind in zip(rows[:, None], kinds * round(share * len(rows)), strict=False):
        label = labels[row]
        before, image = label.xywh[0].tolist(), label.image.item()
        if kind == Suspicion.MISSING_LABEL:
            label.flags |= Flag.DELETED
        elif kind == Suspicion.WRONG_CLASS:
            near = np.setdiff1d(labels.label[labels.image == image], label.label)
            others = (
                near if len(near) and rng.random() < 0.3 else np.setdiff1d(classes, label.label)
            )
            label.label[0] = rng.choice(others)
        elif kind == Suspicion.BAD_BOX:
            _misplace(label, way, rng)
        else:
            room = np.maximum(pairing.images.sizes[image] - label.xywh[0, 2:], 0)
            twice = label.xywh[0, :2] + rng.normal(0, 0.04, 2) * label.xywh[0, 2:]
            _fit(
                label, np.append(twice if rng.random() < 0.3 else rng.random(2) * room, before[2:])
            )
            before, row = label.xywh[0].tolist(), np.array([len(labels)])
            labels.append(label)
        labels[row] = label
        errors.append(Known(image, [before, label.xywh[0].tolist()], kind))
    return Trial(compared(replace(pairing, truth=pairing.truth.holding(labels)), task), errors)


def _misplace(label, way, rng):
    corner, size = label.xywh[0].reshape(2, 2).copy()
    if way == "mirror":
        label.put(KEYPOINTS, label.cells(KEYPOINTS)[:, [0, *(np.arange(16) ^ 1) + 1]])
        return
    if way == "shift":
        corner += size * rng.choice([-0.25, 0.25], 2)
    elif way == "edge":
        change = size * rng.permutation([rng.choice([-0.4, 0.4]), 0])
        corner, size = corner - change * rng.integers(2), size + change
    elif way == "size":
        change = size * (1.5 ** rng.choice([-1, 1]) - 1)
        corner, size = corner - change / 2, size + change
    else:
        near, far = rng.normal(0, 0.2, (2, 2)).clip(-0.4, 0.4) * size
        corner, size = corner + near, size + far - near
    _fit(label, np.append(corner, size))


def _fit(label, xywh):
    """Stretch a label, with its corners and points, to another box."""
    corner, size = label.xywh[0].reshape(2, 2).copy()
    label.extra.move(lambda points: (points - corner) / size.clip(1e-9) * xywh[2:] + xywh[:2])
    label.xywh[0], label.area = xywh, label.area * xywh[2:].prod() / max(size.prod(), 1e-9)
