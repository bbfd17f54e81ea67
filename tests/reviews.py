"""Small random reviews, and the reference evaluators' figures for them."""

import contextlib
import io
import json

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import labelproof

NAMES = "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl".split()  # noqa: SIM905
CLASSES = ["cat", "dog", "bird"]
WIDTH, HEIGHT = 240, 200


def write_pair(folder, labels, predictions, images=1):
    """COCO files from (class, xywh, extra fields) triples. Images are 1.jpg, 2.jpg and so on."""

    def record(name, box, extra=None):
        return {"image_id": 1, "category_id": CLASSES.index(name) + 1, "bbox": box, **(extra or {})}

    annotations = [
        {"id": number, "iscrowd": 0, "area": label[1][2] * label[1][3], **record(*label)}
        for number, label in enumerate(labels, start=1)
    ]
    dataset = {
        "info": {},
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": WIDTH, "height": HEIGHT}
            for i in range(images, 0, -1)
        ],
        "categories": [{"id": i, "name": name} for i, name in enumerate(CLASSES, start=1)],
        "annotations": annotations,
    }
    results = [{k: v for k, v in record(*p).items() if v is not None} for p in predictions]
    paths = folder / "gt.json", folder / "pred.json"
    for path, content in zip(paths, (dataset, results), strict=True):
        path.write_text(json.dumps(content))
    return paths


def open_pair(folder, labels, predictions, **options):
    """A review of one image. Predictions are (class, xywh, score)."""
    scored = [(name, box, {"score": score}) for name, box, score in predictions]
    return labelproof.open(*write_pair(folder, labels, scored), **options)


def random_pair(folder, seed, masks=False):
    """Coarse grids make ties in score and IoU, and areas on the size limits, common."""
    rng = np.random.default_rng(seed)
    images, grid = int(rng.integers(1, 6)), rng.choice([16, 8, 0.1])

    def random_box():
        steps = rng.integers([0, 0, 16 // grid, 16 // grid], 112 // grid)
        return (steps * grid).round(1).tolist()

    def shape(box):
        x, y, w, h = box
        return [[x, y, x + w, y, x + w, y + h * rng.choice([0.5, 1]), x, y + h]]

    def encoded(box):
        (mask,) = coco_mask.frPyObjects(shape(box), HEIGHT, WIDTH)
        return {"size": mask["size"], "counts": mask["counts"].decode()}

    labels, predictions = [], []
    for _ in range(rng.choice([0, 1, 8, 30], p=[0.05, 0.05, 0.45, 0.45])):
        box = labels[-1][1] if labels and rng.random() < 0.15 else random_box()
        extra = {"image_id": int(rng.integers(images)) + 1, "iscrowd": int(rng.random() < 0.15)}
        if masks:
            extra["segmentation"] = encoded(box) if rng.random() < 0.4 else shape(box)
        labels.append((CLASSES[rng.integers(2)], box, extra))
    for _ in range(rng.choice([0, 1, 30, 260], p=[0.05, 0.05, 0.7, 0.2])):
        name, box, image = CLASSES[rng.integers(3)], random_box(), int(rng.integers(images)) + 1
        if labels and rng.random() < 0.7:
            own, near, extra = labels[rng.integers(len(labels))]
            name, image = own if rng.random() < 0.85 else name, extra["image_id"]
            box = (near + rng.choice([0, 0, 0, 8, 16], 4)).round(1).tolist()
        extra = {"image_id": image, "score": round(rng.random(), int(rng.choice([1, 3])))}
        if masks:
            box, extra["segmentation"] = None, encoded(box)
        predictions.append((name, box, extra))
    return write_pair(folder, labels, predictions, images)


def cocoeval(truth, predictions, task="boxes", **parameters):
    with contextlib.redirect_stdout(io.StringIO()):
        dataset = COCO(truth)
        # pycocotools cannot load empty results, but it can score an empty dataset.
        results = (
            dataset.loadRes(str(predictions)) if json.loads(predictions.read_text()) else COCO()
        )
        evaluator = COCOeval(dataset, results, "bbox" if task == "boxes" else "segm")
        vars(evaluator.params).update(parameters)
        evaluator.evaluate()
        evaluator.accumulate()
        evaluator.summarize()
    return evaluator


def figures_of(evaluator):
    return {name: None if v == -1 else v for name, v in zip(NAMES, evaluator.stats, strict=True)}


def write_corner_results(folder):
    """Perfect predictions that give x1, y1, x2, y2 where COCO wants x, y, width, height."""
    rng, labels, predictions = np.random.default_rng(0), [], []
    for number in range(60):
        x, y, width, height = rng.integers([50, 50, 10, 10], [180, 150, 50, 40]).tolist()
        name, extra = CLASSES[number % 3], {"image_id": number % 10 + 1}
        labels.append((name, [x, y, width, height], extra))
        predictions.append(
            (name, [x, y, x + width, y + height], extra | {"score": 1 - number / 100})
        )
    return write_pair(folder, labels, predictions, images=10)
