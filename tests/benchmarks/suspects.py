"""Plants errors in real labels, and prints the table of docs/label-errors.md.

LABELPROOF_TEST_DATA names the public data. cleanlab gets a column if it is installed.
"""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import labelproof
from labelproof.metrics.outcomes import Kind
from tests.suspects.planting import Finding, our_findings, plant, quality

DETR = "coco-val2017-100/derived/"
COCO, LARGE, SMALL = (
    f"{DETR}{name}.json" for name in ("instances", "detr_r50_800px", "detr_r50_416px")
)
VOC = (
    "padilla-voc100/gts/coco_format_v1/instances_default.json",
    "padilla-voc100/dets/coco_format/coco_dets.json",
)
CASES = {
    "COCO, DETR at 800 px": ((COCO, LARGE), {}),
    "DETR at 416 px": ((COCO, SMALL), {}),
    "Both models": ((COCO, LARGE, SMALL), {}),
    "Moved by an eighth": ((COCO, LARGE), {"shift": 0.125}),
    "Moved by half": ((COCO, LARGE), {"shift": 0.5}),
    "Resized by 1.5, not moved": ((COCO, LARGE), {"shift": 0, "scale": 1.5}),
    "Wrong classes from the same image": ((COCO, LARGE), {"similar": True}),
    "30 spurious labels more": ((COCO, LARGE), {"spurious": 30}),
    "Only 10 of each": ((COCO, LARGE), {"each": 10}),
    "VOC, 10 of each": (VOC, {"each": 10}),
    "VOC, and 10 spurious labels": (VOC, {"each": 10, "spurious": 10}),
}


def confident_mistakes(truth, model, *_):
    """The obvious rule: false positives by confidence, blamed on the label that explains them."""
    review = labelproof.open(truth, model, task="boxes", as_is=True)
    false = review.comparison.false_positives()
    false = false[false.kind != Kind.DUPLICATE]
    labels, predictions = (owner.annotations.objects.xywh for owner in review.pair)
    findings = {}
    for index in np.argsort(-false.score):
        blamed = false.kind[index] in (Kind.WRONG_CLASS, Kind.LOCALISATION)
        box = labels[false.other[index]] if blamed else predictions[false.id[index]]
        findings[Finding(review.images.names[false.image[index]], tuple(box), "")] = None
    return list(findings)


def cleanlab_findings(truth, model, *_):
    """Its scores per box for overlooked, swapped and badly located labels, pooled."""
    from cleanlab.object_detection import rank

    review = labelproof.open(truth, model, task="boxes", as_is=True)
    names, labels, predictions, boxes = review.images.names, [], [], []
    for name in names:
        own = [o for o in review.ground_truth.objects(name) if not o.crowd]
        said = review.predictions.objects(name)
        by_class = [[o for o in said if o.label == label] for label in review.classes]
        classes = np.array([review.classes.index(o.label) for o in own], int)
        labels.append({"bboxes": np.reshape([o.box for o in own], (-1, 4)), "labels": classes})
        predictions.append([np.reshape([(*o.box, o.score) for o in c], (-1, 5)) for c in by_class])
        boxes.append(([o.box for o in own], [o.box for c in by_class for o in c]))
    scored = {}
    for score_boxes, side in (
        (rank.compute_overlooked_box_scores, 1),
        (rank.compute_swap_box_scores, 0),
        (rank.compute_badloc_box_scores, 0),
    ):
        scores = score_boxes(labels=labels, predictions=predictions)
        for name, sides, values in zip(names, boxes, scores, strict=True):
            for (x, y, right, bottom), value in zip(sides[side], values, strict=True):
                finding = Finding(name, (x, y, right - x, bottom - y), "")
                scored[finding] = np.fmin(value, scored.get(finding, 1))
    return sorted((finding for finding in scored if scored[finding] < 1), key=scored.get)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", default="", help="the cases whose name contains this")
    arguments, data = parser.parse_args(), os.environ.get("LABELPROOF_TEST_DATA")
    if not data:
        parser.error("set LABELPROOF_TEST_DATA")
    peers = {"Confident false positives": confident_mistakes}
    peers |= {"cleanlab": cleanlab_findings} if find_spec("cleanlab") else {}
    print(f"| Case | Labelproof | Right kind | {' | '.join(peers)} |")
    print("|---" * (3 + len(peers)) + "|")
    for case, (names, planting) in CASES.items():
        if arguments.only not in case:
            continue
        source, *models = (Path(data, name) for name in names)
        scores = []
        with TemporaryDirectory() as folder:
            for seed in range(arguments.seeds):
                planted = plant(source, truth := Path(folder, "gt.json"), seed, **planting)
                methods = our_findings, *peers.values()
                scores.append([quality(method(truth, *models), planted) for method in methods])
        (ours, right_kind), *others = np.mean(scores, axis=0)
        cells = f"{ours:.2f} ± {np.std(scores, axis=0)[0, 0]:.2f}", f"{right_kind:.0%}"
        row = case, *cells, *(f"{precision:.2f}" for precision, _ in others)
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
