"""Panoptic and semantic label maps, from the files to the figures, each in a process of its own."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import labelproof
from labelproof.data.parallel import in_parallel
from labelproof.data.strokes import stroke
from tests.benchmarks.timing import Result, percentile_95, race, seconds

REAL_PANOPTIC = (
    "coco-val2017-100/panoptic/panoptic_val2017",
    "coco-val2017-100/derived/panoptic_simulated",
)
OURS = {
    "`labelproof eval`": """
import sys, labelproof.cli
sys.argv[1:] = "eval", *sys.argv[1:], "--json"
sys.exit(labelproof.cli.main())
""",
    "the Python API": """
import json, sys, labelproof
print(json.dumps({"metrics": labelproof.open(*sys.argv[1:]).metrics}))
""",
}
SEEN_BEFORE = "`labelproof eval` on a ground truth seen before"
OURS[SEEN_BEFORE] = OURS["`labelproof eval`"]

# Each peer uses every core, and prints its figure last.
PANOPTIC_PEERS = {
    "panopticapi": """
import sys, panopticapi.evaluation
print(panopticapi.evaluation.pq_compute(*sys.argv[1:])["All"]["pq"])
""",
    "hotcoco": """
import sys, hotcoco.panoptic
print(hotcoco.panoptic.pq_compute(*sys.argv[1:])["All"]["pq"])
""",
}
PILLOW = """
import os, sys, numpy as np
from concurrent.futures import ThreadPoolExecutor
from PIL import Image
def count(name):
    truth, said = (np.asarray(Image.open(os.path.join(folder, name))) for folder in sys.argv[1:])
    scored = truth != 255
    return np.bincount(19 * truth[scored].astype(int) + said[scored], minlength=19 * 19)
with ThreadPoolExecutor({threads}) as pool:
    counts = sum(pool.map(count, os.listdir(sys.argv[1]))).reshape(19, 19)
print(np.nanmean(counts.diagonal() / (counts.sum(0) + counts.sum(1) - counts.diagonal())))
"""
SEMANTIC_PEERS = {
    "Pillow and `bincount`": PILLOW.format(threads=1),
    "the same on every core": PILLOW.format(threads="os.cpu_count()"),
    "hotcoco": """
import sys, hotcoco.metrics, hotcoco.semantic
evaluator = hotcoco.semantic.SemanticEval(19)
evaluator.update_folders(*sys.argv[1:])
print(hotcoco.metrics.mean_iou(evaluator.confusion())["mIoU"])
""",
}


def maps(folder, seed):
    paths = write_panoptic(folder, seed)
    yield from _measure("Panoptic: 1,000 pairs of 640×480", "PQ", paths, PANOPTIC_PEERS)
    if data := os.environ.get("LABELPROOF_TEST_DATA"):
        name = "Panoptic: COCO's 100 real maps ten times over"
        yield from _measure(name, "PQ", copy_real(folder / "real", data), PANOPTIC_PEERS)
    else:
        print("Skipping the real maps: LABELPROOF_TEST_DATA is not set.", file=sys.stderr)
    paths = write_semantic(folder, seed)
    rows = _measure("Semantic: 200 pairs of 2048×1024", "mIoU", paths, SEMANTIC_PEERS)
    yield from rows
    work = "Semantic: a stroke on 2048×1024 to exact dataset figures, 95th percentile"
    yield Result(work, percentile_95(list(_stroke_times(paths, seed))), rows[0].peers)


def _stroke_times(paths, seed, images=20, strokes=10):
    """An image's first stroke includes decoding its maps. The peers have to score anew."""
    review, rng = labelproof.open(*paths), np.random.default_rng(seed)

    def paint(target, start, end):
        review.paint(target, stroke(start, end, 20, review.images.size(target.image_index)))
        return review.metrics

    before = review.metrics["mIoU"]
    for image in rng.choice(len(review.images), images, replace=False).tolist():
        segments = review.ground_truth.objects(image)
        target = segments[rng.integers(len(segments))]
        way = rng.random(2) * review.images.size(image) + rng.normal(0, 40, (strokes + 1, 2))
        for start, end in itertools.pairwise(way.tolist()):
            yield seconds(paint, target, start, end)
    assert review.metrics["mIoU"] != before


def _measure(name, figure, paths, peers):
    printed = {}
    # Everyone may keep bytecode, as after an ordinary installation.
    settings = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(paths[0].parent / "pyc")}

    def contender(who, code):
        command = [sys.executable, "-c", code, *paths]
        cache = paths[0].with_suffix(".kept" if who == SEEN_BEFORE else ".emptied")

        def run():
            env = os.environ | settings | {"LABELPROOF_CACHE": str(cache)}
            printed[who] = subprocess.check_output(command, env=env)

        def prepare():
            if who != SEEN_BEFORE:
                shutil.rmtree(cache, ignore_errors=True)
            elif not cache.exists():
                time.sleep(2)  # younger files are not cached
                run()
            return run

        return prepare

    times = race({who: contender(who, code) for who, code in (OURS | peers).items()}, runs=3)
    figures = [json.loads(printed.pop(who))["metrics"][figure] for who in OURS]
    figures += [float(text.split()[-1]) for text in printed.values()]
    np.testing.assert_allclose(figures, figures[0], rtol=0, atol=1e-9)
    theirs = {who: times[who] for who in peers}
    return [Result(f"{name}, {who}, whole process", times[who], theirs) for who in OURS]


def copy_real(folder, data, copies=10):
    """COCO's own 100 maps and their simulated predictions, each several times under new names."""
    paths = folder / "gt.json", folder / "pred.json"
    for path, name in zip(paths, REAL_PANOPTIC, strict=True):
        maps, dataset = Path(data, name), json.loads(Path(data, f"{name}.json").read_bytes())
        for section, key in ("images", "id"), ("annotations", "image_id"):
            dataset[section] = [
                entry | {key: entry[key] * copies + n, "file_name": f"{n}_{entry['file_name']}"}
                for n, entry in itertools.product(range(copies), dataset.get(section, ()))
            ]
        path.with_suffix("").mkdir(parents=True)
        path.write_text(json.dumps(dataset))
        for n, file in itertools.product(range(copies), maps.iterdir()):
            shutil.copyfile(file, path.with_suffix("") / f"{n}_{file.name}")
    return paths


def write_panoptic(folder, seed, images=1000, size=(640, 480), things=80, stuff=53):
    """As in COCO, an image has about 11 segments."""
    paths = folder / "gt.json", folder / "pred.json"
    for path in paths:
        path.with_suffix("").mkdir()

    def write(image):
        rng, name = np.random.default_rng([seed, image]), f"{image:06}.png"
        backdrop = things + rng.choice(stuff, 4, replace=False)
        classes = 1 + np.append(backdrop, rng.integers(0, things, rng.geometric(1 / 7.4) % 60))
        ids = np.append(0, 1 + rng.choice(2**24 - 1, len(classes), replace=False)).astype("<u4")
        for path, owners in zip(paths, _scene(rng, size, len(classes)), strict=True):
            picture = Image.fromarray(owners)
            picture.putpalette(ids.view(np.uint8).reshape(-1, 4)[:, :3].tobytes())
            picture.convert("RGB").save(path.with_suffix("") / name)
            columns = ids[1:].tolist(), classes.tolist(), picture.histogram()[1:]
            segments = [
                {"id": id_, "category_id": category, "area": area, "iscrowd": 0}
                for id_, category, area in zip(*columns, strict=False)
                if area
            ]
            yield {"image_id": image, "file_name": name, "segments_info": segments}
            classes = np.where(classes <= things, _confused(rng, classes - 1, things) + 1, classes)

    dataset = {
        "images": [
            {"id": image, "file_name": f"{image:06}.jpg", "width": size[0], "height": size[1]}
            for image in range(images)
        ],
        "categories": [
            {"id": at + 1, "name": f"class {at + 1}", "isthing": int(at < things)}
            for at in range(things + stuff)
        ],
    }
    sides = zip(*in_parallel(lambda image: list(write(image)), range(images)), strict=True)
    for path, annotations in zip(paths, sides, strict=True):
        path.write_text(json.dumps(dataset | {"annotations": annotations}))
    return paths


def write_semantic(folder, seed, images=200, size=(2048, 1024), classes=19):
    """Grey maps with about as much outline as those of Cityscapes."""
    paths = folder / "labels", folder / "predictions"
    for path in paths:
        path.mkdir()

    def write(image):
        rng = np.random.default_rng([seed, image])
        labels = rng.integers(0, classes, 60)
        values = np.append(255, labels), np.append(0, _confused(rng, labels, classes))
        for path, owners, own in zip(paths, _scene(rng, size, len(labels)), values, strict=True):
            Image.fromarray(own.astype(np.uint8)[owners]).save(path / f"{image:06}.png")

    in_parallel(write, range(images))
    return paths


def _confused(rng, labels, classes):
    return np.where(rng.random(len(labels)) < 0.1, rng.integers(0, classes, len(labels)), labels)


def _scene(rng, size, count):
    """Two maps of ragged shapes, numbered from 1 and largest first. The second is a little off."""
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    radii = np.append([0.45] * 4, -np.sort(-rng.lognormal(-3, 0.7, count - 4)))[:, None, None]
    reach = radii * rng.uniform(0.85, 1.15, (count, len(angles), 1))
    shapes = (rng.random((count, 1, 2)) + reach * circle) * size
    for outlines in shapes, shapes + rng.normal(0, 3, shapes.shape):
        picture = Image.new("L", size)
        for number, outline in enumerate(outlines, start=1):
            ImageDraw.Draw(picture).polygon(outline.ravel().tolist(), number)
        yield np.asarray(picture)
