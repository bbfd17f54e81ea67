"""Boxes and instance masks at the size of COCO val2017, through the API and the command line."""

import hotcoco
import numpy as np
import ultrafast_pycocotools

import labelproof
from labelproof.review import ReviewObject
from tests.benchmarks.generate import generate
from tests.benchmarks.timing import (
    Result,
    labelproof_process,
    percentile_95,
    process,
    race,
    seconds,
)

PEERS = {"hotcoco": hotcoco, "ultrafast-pycocotools": ultrafast_pycocotools}

HOTCOCO_DIAGNOSIS = """
import sys, hotcoco
truth = hotcoco.COCO(sys.argv[1])
results = truth.load_res(sys.argv[2])
evaluator = hotcoco.COCOeval(truth, results, sys.argv[3])
evaluator.run()
evaluator.tide_errors(), evaluator.confusion_matrix(), evaluator.image_diagnostics()
truth.healthcheck(results)
"""


def boxes(folder, seed):
    yield from _measure("Boxes", generate(folder, seed), "bbox", seed)


def masks(folder, seed):
    yield from _measure("Masks", generate(folder, seed, per_image=20, masks=True), "segm", seed)


def _measure(name, paths, iou_type, seed):
    figures = {}

    def ours():
        review = labelproof.open(*paths)
        return lambda: figures.update(Labelproof=list(review.metrics.values()))

    def theirs(peer):
        truth = PEERS[peer].COCO(str(paths[0]))
        results = truth.loadRes(str(paths[1]))

        def evaluate():
            evaluator = PEERS[peer].COCOeval(truth, results, iou_type)
            evaluator.evaluate()
            evaluator.accumulate()
            evaluator.summarize()
            figures[peer] = list(evaluator.stats)

        return evaluate

    peers = race({"Labelproof": ours} | {peer: lambda p=peer: theirs(p) for peer in PEERS})
    for peer in PEERS:
        np.testing.assert_allclose(figures["Labelproof"], figures[peer], rtol=0, atol=1e-9)
    yield Result(f"{name}: 12 COCO figures, data in memory", peers.pop("Labelproof"), peers)

    review, rng = labelproof.open(*paths), np.random.default_rng(seed)
    review.comparison.prepare()
    review.predictions.locked = False
    for owner, what in (review.ground_truth, "label"), (review.predictions, "prediction"):
        times = [seconds(_random_edit(review, owner, rng)) for _ in range(300)]
        yield Result(
            f"{name}: {what} edit to 12 figures, 95th percentile", percentile_95(times), peers
        )

    whole = {"hotcoco": process(HOTCOCO_DIAGNOSIS, *paths, iou_type)}
    whole = race({"Labelproof": labelproof_process("eval", *paths, "--json")} | whole, runs=3)
    yield Result(f"{name}: `labelproof eval`, whole process", whole.pop("Labelproof"), whole)


def _random_edit(review, owner, rng):
    target = ReviewObject(owner, int(rng.choice(owner.annotations.existing_rows())))
    left, top, right, bottom = target.box
    label = review.classes[rng.choice([0, rng.integers(len(review.classes))])]
    edit = rng.choice(
        [
            lambda: review.move(target, 4, 3),
            lambda: review.set_box(target, (left, top, right + 9, bottom + 9)),
            lambda: review.set_label(target, label),
            lambda: review.delete(target),
            lambda: review.add_box(target.image_index, label, (9, 9, 90, 90), to=owner),
            review.undo,
        ]
    )
    return lambda: (edit(), review.metrics)
