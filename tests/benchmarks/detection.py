"""Boxes and instance masks at the size of COCO val2017, through the API and the command line."""

import hotcoco
import numpy as np
import ultrafast_pycocotools

import labelproof
from labelproof.review import ReviewObject
from tests.benchmarks.generate import generate
from tests.benchmarks.timing import Result, command, percentile_95, race, seconds, whole_process

PEERS = {"hotcoco": hotcoco, "ultrafast-pycocotools": ultrafast_pycocotools}
TASKS = {"bbox": "boxes", "segm": "masks"}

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
    yield from measure("Boxes", generate(folder, seed), "bbox", seed)


def masks(folder, seed):
    yield from measure("Masks", generate(folder, seed, per_image=20, masks=True), "segm", seed)


def measure(name, paths, iou_type, seed, runs=5):
    in_memory = score(name, paths, iou_type, runs)
    yield in_memory
    yield from edit(name, paths, iou_type, seed, in_memory.peers)
    yield evaluate(name, paths, iou_type, runs)


def score(name, paths, iou_type, runs=3):
    figures = {}

    def ours():
        review = labelproof.open(*paths, task=TASKS[iou_type])
        return lambda: figures.update(
            Labelproof=[-1 if v is None else v for v in review.metrics.values()]
        )

    def theirs(peer):
        truth = PEERS[peer].COCO(str(paths[0]))
        results = truth.loadRes(str(paths[1]))

        def run():
            evaluator = PEERS[peer].COCOeval(truth, results, iou_type)
            evaluator.evaluate()
            evaluator.accumulate()
            evaluator.summarize()
            figures[peer] = list(evaluator.stats)

        return run

    peers = race({"Labelproof": ours} | {peer: lambda p=peer: theirs(p) for peer in PEERS}, runs)
    for peer in PEERS:
        np.testing.assert_allclose(figures["Labelproof"], figures[peer], rtol=0, atol=1e-9)
    return Result(f"{name}: 12 COCO figures, data in memory", peers.pop("Labelproof"), peers)


def edit(name, paths, iou_type, seed, peers, count=300):
    review, rng = labelproof.open(*paths, task=TASKS[iou_type]), np.random.default_rng(seed)
    review.comparison.prepare()
    review.predictions.locked = False
    for owner, what in (review.ground_truth, "label"), (review.predictions, "prediction"):
        times = [seconds(random_edit(review, owner, rng)) for _ in range(count)]
        yield Result(
            f"{name}: {what} edit to 12 figures, 95th percentile", percentile_95(times), peers
        )


def evaluate(name, paths, iou_type, runs=5):
    ours = command("eval", *paths, "--task", TASKS[iou_type], "--json")
    peers = {"hotcoco": (HOTCOCO_DIAGNOSIS, *paths, iou_type)}
    return whole_process(f"{name}: `labelproof eval`, whole process", ours, peers, runs)


def random_edit(review, owner, rng, scored=True):
    target = ReviewObject(owner, int(rng.choice(owner.annotations.existing_rows())))
    left, top, right, bottom = target.box
    label = review.classes[rng.choice([0, rng.integers(len(review.classes))])]
    chosen = rng.choice(
        [
            lambda: review.move(target, 4, 3),
            lambda: review.set_box(target, (left, top, right + 9, bottom + 9)),
            lambda: review.set_label(target, label),
            lambda: review.delete(target),
            lambda: review.add_box(target.image_index, label, (9, 9, 90, 90), to=owner),
            review.undo,
        ]
    )
    return lambda: (chosen(), scored and review.metrics)
