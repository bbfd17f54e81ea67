"""Boxes and masks in sets that are small, very large, or extreme in one respect."""

import json
import os
import sys
from pathlib import Path

import numpy as np

import labelproof
from tests.benchmarks import detection
from tests.benchmarks.generate import generate, write
from tests.benchmarks.timing import Result, longest_hold, whole_process

OPEN = "import sys, labelproof; labelproof.open(*sys.argv[1:]).comparison.prepare()"
DETR, FAKE = "coco-val2017-100/derived/", "coco-val2014-fake100/instances_val2014_"
REAL = {
    "DETR's boxes on 100 real images": (f"{DETR}instances", f"{DETR}detr_r50_800px", "bbox"),
    "COCO's example masks": (f"{FAKE}100", f"{FAKE}fakesegm100_results", "segm"),
}


def real(folder, seed):
    if not (data := os.environ.get("LABELPROOF_TEST_DATA")):
        print("Skipping the real files: LABELPROOF_TEST_DATA is not set.", file=sys.stderr)
        return
    for name, (*files, iou_type) in REAL.items():
        paths = [Path(data, f"{file}.json") for file in files]
        yield detection.score(name, paths, iou_type, runs=5)
        yield detection.evaluate(name, paths, iou_type, runs=7)
        name, paths = f"{name}, 50 times over", _repeated(folder, paths, 50)
        yield detection.score(name, paths, iou_type)
        yield detection.evaluate(name, paths, iou_type)


def _repeated(folder, paths, copies):
    """Real records at the size of COCO val2017."""
    dataset, results = (json.loads(path.read_bytes()) for path in paths)

    def repeated(records, *ids):
        return [
            record | {key: record[key] * copies + copy for key in ids}
            for copy in range(copies)
            for record in records
        ]

    images = [i | {"file_name": f"{i['id']}.jpg"} for i in repeated(dataset["images"], "id")]
    labels = repeated(dataset["annotations"], "id", "image_id")
    dataset |= {"images": images, "annotations": labels}
    return write(folder, dataset, repeated(results, "image_id"))


def tenfold(folder, seed):
    usual, large = generate(folder / "1", seed), generate(folder / "10", seed, images=50_000)
    name = "50,000 images, 5M boxes"
    yield whole_process("5,000 images, 500k boxes: open and score, whole process", (OPEN, *usual))
    yield whole_process(f"{name}: open and score, whole process", (OPEN, *large), runs=1)
    in_memory = detection.score(name, large, "bbox", runs=1)
    yield in_memory
    yield from detection.edit(name, large, "bbox", seed, in_memory.peers, count=150)
    held = longest_hold(lambda: labelproof.open(*large).comparison.prepare())
    yield Result(f"{name}: longest hold on other threads while opening", held)


def extremes(folder, seed):
    rng = np.random.default_rng(seed)
    many_classes = generate(folder / "classes", seed, classes=1200)
    yield from detection.measure("1,200 classes", many_classes, "bbox", seed, runs=1)
    dense = _dense(folder, rng)
    yield from detection.measure(
        "20 images, 3,000 labels and 5,000 boxes each", dense, "bbox", seed, 1
    )
    outlines = _long_polygons(folder, rng)
    yield from detection.measure("50 polygons of 6,000 vertices", outlines, "segm", seed, runs=1)


def _dense(folder, rng, images=20, side=4000):
    """As in aerial photos: small objects of a few classes."""
    labels, results = [], []
    for image in range(1, images + 1):
        boxes = np.hstack([rng.uniform(0, side - 80, (3000, 2)), rng.uniform(10, 80, (3000, 2))])
        classes, found = rng.integers(1, 4, 3000), rng.integers(3000, size=5000)
        near = boxes[found] + rng.normal(0, 0.05, (5000, 4)) * np.tile(boxes[found, 2:], 2)
        for records, own, shapes in (labels, classes, boxes), (results, classes[found], near):
            records += [
                {"image_id": image, "category_id": label, "bbox": box, "area": box[2] * box[3]}
                for label, box in zip(own.tolist(), shapes.round(1).tolist(), strict=True)
            ]
    return _written(folder, rng, labels, results, images, side)


def _long_polygons(folder, rng, images=50, side=4000):
    angles = np.linspace(0, 2 * np.pi, 6000, endpoint=False)[:, None]

    def record(image):
        radii = 1500 + 200 * np.sin(rng.integers(3, 30) * angles) + rng.normal(0, 2, angles.shape)
        points = (side / 2 + radii * np.hstack([np.cos(angles), np.sin(angles)])).round(1)
        box = [*points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()]
        shape = {"bbox": box, "area": np.pi * 1500**2, "segmentation": [points.ravel().tolist()]}
        return {"image_id": image, "category_id": 1} | shape

    labels, results = ([record(image) for image in range(1, images + 1)] for _ in range(2))
    return _written(folder, rng, labels, results, images, side)


def _written(folder, rng, labels, results, images, side):
    frame = {"width": side, "height": side}
    dataset = {
        "info": {},
        "images": [{"id": n, "file_name": f"{n}.jpg"} | frame for n in range(1, images + 1)],
        "categories": [{"id": n, "name": f"class {n}"} for n in (1, 2, 3)],
        "annotations": [label | {"id": n, "iscrowd": 0} for n, label in enumerate(labels, 1)],
    }
    return write(folder, dataset, [result | {"score": rng.random()} for result in results])
