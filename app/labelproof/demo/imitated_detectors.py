"""Imitations of a decent detector and a weaker one: masks a little off, with scores to match."""

from dataclasses import dataclass, replace
from random import Random
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter
from pycocotools import mask as coco_mask

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.masks import Runs
from labelproof.demo.stage import LOOK_ALIKES, Instance, is_small

_CLEAR_MATCH = 0.58  # far enough above IoU 0.5 that a right answer never counts as an error
_MISPLACED = 0.3  # the share of masks that are further off than the first detector's


@dataclass(frozen=True, eq=False)
class Detection:
    label: str
    xywh: Floats
    mask: Runs
    score: float

    @classmethod
    def around(cls, mask: Runs, label: str, score: float) -> Self:
        """With a box that fits the mask."""
        return cls(label, mask.bounds(), mask, score)


def detect(instance: Instance, random: Random) -> Detection:
    """A right answer. Edges err by a share of the size plus a little, so small objects suffer."""
    truth, soft = instance.mask, softened(instance.mask)
    x, y, width, height = truth.bounds()
    spread = 0.028 * np.array([width, height] * 2) + 3
    for noise in np.linspace(1, 0.2, 5):
        errors = spread * np.clip([random.gauss(0, noise) for _ in range(4)], -1.7, 1.7)
        edges = np.clip(errors + np.array([x, y, x + width, y + height]), 0, truth.size * 2)
        xywh = boxes.from_corners(edges.round(1))
        mask = _cropped(stretched(soft, 0.38 * errors / ([width, height] * 2)), edges)
        quality = box_iou(xywh, truth.bounds())
        if min(quality, mask_iou(mask, truth)) >= _CLEAR_MATCH:
            break
    else:
        xywh, mask, quality = truth.bounds(), truth, 1.0
    certainty = random.gauss(quality + 0.1 - 2.5 / truth.area**0.5, 0.05)
    return Detection(instance.label, xywh, mask, min(max(certainty, 0.4), 0.99))


def softened(mask: Runs) -> Runs:
    """Without its fine detail, like the output of a coarse mask head."""
    patch, left, top = mask.patch()
    radius = 0.6 + max(patch.shape) / 90
    margin = int(radius) + 1
    bitmap = Image.fromarray(np.pad(patch, margin) * np.uint8(255))
    blurred = np.asarray(bitmap.filter(ImageFilter.GaussianBlur(radius))) > 96
    soft = Runs.from_patch(blurred, left - margin, top - margin, mask.size)
    return soft if soft.area else mask


def stretched(mask: Runs, shifts: ArrayLike) -> Runs:
    """With its left, top, right and bottom edge each moved by a share of its size."""
    patch, x, y = mask.patch()
    height, width = patch.shape
    edges = np.multiply(shifts, [width, height] * 2) + np.array([x, y, x + width, y + height])
    left, top, right, bottom = np.round(edges).astype(int).tolist()
    rows = np.linspace(0, height - 1, max(bottom - top, 1)).round().astype(int)
    columns = np.linspace(0, width - 1, max(right - left, 1)).round().astype(int)
    return Runs.from_patch(patch[rows][:, columns], left, top, mask.size)


def fragment(mask: Runs, share: float) -> Runs:
    """The top of a tall mask, or the left end of a wide one."""
    x, y, width, height = mask.bounds()
    width, height = (width * share, height) if width > height else (width, height * share)
    return _cropped(mask, np.array([x, y, x + width, y + height]))


def _cropped(mask: Runs, edges: Floats) -> Runs:
    patch, x, y = mask.patch()
    left, top, right, bottom = np.maximum(edges.round() - [x, y] * 2, 0).astype(int).tolist()
    return Runs.from_patch(patch[top:bottom, left:right], x + left, y + top, mask.size)


def box_iou(a: Floats, b: Floats) -> float:
    return float(coco_mask.iou([a], [b], [False])[0, 0])


def mask_iou(a: Runs, b: Runs) -> float:
    return float(coco_mask.iou([a.as_coco()], [b.as_coco()], [False])[0, 0])


@dataclass(eq=False)
class LabelledImage:
    """The labels of one image."""

    name: str
    ground_truth: list[Instance]
    decoys: list[Instance]
    predictions: list[Detection]

    @classmethod
    def flawless(
        cls, name: str, instances: list[Instance], decoys: list[Instance], random: Random
    ) -> "LabelledImage":
        """Each object has its prediction at the same index. Crowds come last, and have none."""
        instances = sorted(instances, key=lambda instance: instance.crowd)
        found = [detect(instance, random) for instance in instances if not instance.crowd]
        return cls(name, instances, decoys, found)


def weaker_detections(images: list[LabelledImage], random: Random) -> list[LabelledImage]:
    """From images that are still flawless, so that its errors are its own."""

    def detect(instance: Instance, found: Detection) -> list[Detection]:
        if random.random() < (0.45 if is_small(instance) else 0.06):
            return []
        mask = found.mask
        if random.random() < _MISPLACED:
            mask = stretched(mask, [random.gauss(0, 0.08) for _ in range(4)])
        label = LOOK_ALIKES.get(found.label, found.label) if random.random() < 0.15 else found.label
        score = found.score * random.uniform(0.6, 1)
        xywh = found.xywh if mask is found.mask else mask.bounds()
        return [Detection(label, xywh, mask, score)] if mask.area else []

    def detect_all(image: LabelledImage) -> list[Detection]:
        found = map(detect, image.ground_truth, image.predictions)
        fooled = [decoy for decoy in image.decoys if random.random() < 0.12]
        false = [Detection.around(d.mask, "sheep", random.uniform(0.1, 0.6)) for d in fooled]
        return [prediction for some in found for prediction in some] + false

    return [replace(image, predictions=detect_all(image)) for image in images]
