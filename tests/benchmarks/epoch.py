"""A validation epoch of COCO's size, from lists in memory to the figures, beside torchmetrics."""

import json
import os
import pickle
import statistics
import subprocess
import sys

import numpy as np

import labelproof
from tests.benchmarks.generate import generate
from tests.benchmarks.timing import Result, race

TORCHMETRICS = """
import json, numpy, pickle, sys, time, torch
from torchmetrics.detection import MeanAveragePrecision

with open(sys.argv[1], "rb") as file:
    targets, outputs = (
        [{name: torch.tensor(v, dtype=getattr(torch, kind)).reshape(shape)
          for name, (v, kind, shape) in image.items()} for image in side]
        for side in pickle.load(file)
    )
# Its own grids are rounded to 32 bits, which would move figures by 1e-4 from those of COCO.
grids = {"iou_thresholds": (0.5, 0.95, 10), "rec_thresholds": (0, 1, 101)}
grids = {name: numpy.linspace(*grid).tolist() for name, grid in grids.items()}
times = []
for _ in range(int(sys.argv[2])):
    metric = MeanAveragePrecision(backend="faster_coco_eval", **grids)
    start = time.perf_counter()
    metric.update(outputs, targets)
    figures = metric.compute()
    times.append(time.perf_counter() - start)
names = "map map_50 map_75 map_small map_medium map_large mar_1 mar_10 mar_100"
names += " mar_small mar_medium mar_large"
print(json.dumps([times, [figures[name].item() for name in names.split()]]))
"""


def epoch(folder, seed):
    targets, outputs = arrays_of(generate(folder, seed))
    figures = []

    def ours():
        figures[:] = labelproof.open(targets, outputs).metrics.values()

    taken, peers = race({"Labelproof": lambda: ours})["Labelproof"], {}
    if readers := os.environ.get("LABELPROOF_READERS"):
        peers["torchmetrics"], theirs = torchmetrics(readers, targets, outputs, folder, runs=3)
        np.testing.assert_allclose(figures, theirs, atol=1e-6)
    else:
        print("Without LABELPROOF_READERS, torchmetrics is left out.", file=sys.stderr)
    yield Result("A validation epoch, from lists in memory to AP", taken, peers)


def arrays_of(paths):
    """COCO files as torchvision has them: a dict of arrays per image, for each side."""
    truth, results = (json.loads(path.read_bytes()) for path in paths)
    sides = []
    for records, column, name, kind in (
        (truth["annotations"], "iscrowd", "iscrowd", np.int64),
        (results, "score", "scores", np.float32),
    ):
        by_image = {image["id"]: [] for image in truth["images"]}
        for record in records:
            by_image[record["image_id"]].append(record)
        sides.append([])
        for own in by_image.values():
            # Quarters of a pixel are exact in 32 bits, so both libraries see the same boxes.
            boxes = (np.reshape([r["bbox"] for r in own], (-1, 4)) * 4).round() / 4
            boxes[:, 2:] += boxes[:, :2]
            arrays = {
                "boxes": boxes.astype(np.float32),
                "labels": np.array([record["category_id"] for record in own], np.int64),
                name: np.array([record[column] for record in own], kind),
            }
            sides[-1].append(arrays)
    return sides


def torchmetrics(python, targets, outputs, folder, runs):
    """Its median time with tensors at hand, on its faster back end, and COCO's twelve figures."""
    sides = [
        [{name: (a.tolist(), a.dtype.name, a.shape) for name, a in own.items()} for own in side]
        for side in (targets, outputs)
    ]
    (path := folder / "epoch.pickle").write_bytes(pickle.dumps(sides))
    printed = subprocess.check_output([python, "-c", TORCHMETRICS, path, str(runs)], text=True)
    times, figures = json.loads(printed.splitlines()[-1])
    return statistics.median(times), figures
