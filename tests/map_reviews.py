"""Small label-map reviews, and reference figures for them."""

import contextlib
import io
import json

import numpy as np
from panopticapi.evaluation import pq_compute_single_core
from PIL import Image

NAMES = {1: "person", 2: "car", 3: "road", 4: "sky"}
THINGS = 1, 2


def write_panoptic(path, maps, crowds=()):
    """A segment id is 100 times its category plus any number; 0 is void."""
    path.with_suffix("").mkdir()
    images, annotations = [], []
    for number, ids in enumerate(maps, start=1):
        height, width = ids.shape
        images.append(
            {"id": number, "file_name": f"{number}.jpg", "width": width, "height": height}
        )
        colours = np.stack([ids % 256, ids // 256, ids * 0], axis=-1).astype(np.uint8)
        Image.fromarray(colours).save(path.with_suffix("") / f"{number}.png")
        segments = [
            {"id": id_, "category_id": id_ // 100, "area": area, "iscrowd": int(id_ in crowds)}
            for id_, area in zip(
                *(a.tolist() for a in np.unique(ids, return_counts=True)), strict=True
            )
            if id_
        ]
        annotations.append(
            {"image_id": number, "file_name": f"{number}.png", "segments_info": segments}
        )
    categories = [
        {"id": id_, "name": name, "isthing": int(id_ in THINGS)} for id_, name in NAMES.items()
    ]
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return path


def write_semantic(folder, maps):
    """Values 0 to 3 are the classes of NAMES."""
    folder.mkdir()
    (folder / "classes.txt").write_text("\n".join(NAMES.values()))
    for number, values in enumerate(maps, start=1):
        Image.fromarray(values.astype(np.uint8)).save(folder / f"{number}.png")
    return folder


def random_maps(seed, values):
    """Ground truth of rectangles on a coarse grid, and predictions that repaint some of it."""
    rng = np.random.default_rng(seed)

    def painted(canvas, times):
        for _ in range(times):
            y, x, height, width = rng.integers([0, 0, 1, 1], [7, 9, 6, 6]) * 4
            canvas[y : y + height, x : x + width] = rng.choice(values)
        return canvas

    truth = [painted(np.full((32, 40), rng.choice(values)), 8) for _ in range(rng.integers(1, 4))]
    return truth, [painted(np.roll(t, rng.choice([0, 0, 1, 4]), axis=1), 3) for t in truth]


def random_panoptic(folder, seed):
    truth, predicted = random_maps(seed, [0, 101, 102, 103, 199, 201, 202, 300, 400])
    return write_panoptic(folder / "gt.json", truth, crowds=[199]), write_panoptic(
        folder / "pred.json", predicted
    )


def random_semantic(folder, seed):
    truth, predicted = random_maps(seed, [0, 1, 2, 3, 255])
    return write_semantic(folder / "gt", truth), write_semantic(folder / "pred", predicted)


def panopticapi_figures(truth, predictions):
    datasets = [json.loads(path.read_text()) for path in (truth, predictions)]
    categories = {category["id"]: category for category in datasets[0]["categories"]}
    pairs = list(zip(*(dataset["annotations"] for dataset in datasets), strict=True))
    with contextlib.redirect_stdout(io.StringIO()):
        folders = truth.with_suffix(""), predictions.with_suffix("")
        counts = pq_compute_single_core(0, pairs, *folders, categories)
    figures = {}
    for suffix, things in ("", None), ("_things", True), ("_stuff", False):
        try:
            means = counts.pq_average(categories, things)[0]
        except ZeroDivisionError:
            means = {}
        figures |= {name + suffix: means.get(name.lower()) for name in ("PQ", "SQ", "RQ")}
    return figures


def counted_figures(truth, predictions):
    """Semantic figures by a plain count of the pixels in the files."""
    actual, said = (
        np.concatenate(
            [np.asarray(Image.open(file)).ravel() for file in sorted(folder.glob("*.png"))]
        )
        for folder in (truth, predictions)
    )
    actual, said = actual[actual != 255], said[actual != 255]
    if not len(actual):
        return dict.fromkeys(["mIoU", "fwIoU", "mean_dice", "pixel_accuracy"])
    both, either, labelled = np.array(
        [
            (
                ((actual == c) & (said == c)).sum(),
                ((actual == c) | (said == c)).sum(),
                (actual == c).sum(),
            )
            for c in {*actual, *said} - {255}
        ]
    ).T
    return {
        "mIoU": (both / either).mean(),
        "fwIoU": (both / either) @ labelled / len(actual),
        "mean_dice": (2 * both / (both + either)).mean(),
        "pixel_accuracy": (actual == said).mean(),
    }
