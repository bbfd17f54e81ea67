"""How well looks alone find wrong classes and outliers. It needs the vision extra.

LABELPROOF_TEST_DATA=... python -m tests.benchmarks.looks
"""

import json
import os
import time
from pathlib import Path

import numpy as np

import labelproof
from labelproof.data.images import Images
from labelproof.data.objects import Flag
from labelproof.data.progress import quietly
from labelproof.formats.embeddings import VisionModel, embedded
from labelproof.metrics.suspects.looks import FEWEST_PEERS, Looks

SHARE, SEEDS = 0.05, range(100, 110)
SETS = {
    "COCO": "coco-val2017-100/derived/instances.json",
    "Pascal VOC": "padilla-voc100/gts/pascalvoc_format",
}


def average_precision(strength, is_error):
    hits = is_error[np.argsort(-strength, kind="stable")]
    return (hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean()


def swapped(label, seed, as_common_as=False):
    """Each gets any other class, or that of any other label."""
    rng, given = np.random.default_rng(seed), label.copy()
    pool = label if as_common_as else np.unique(label)
    for row in rng.choice(len(label), round(SHARE * len(label)), replace=False):
        given[row] = rng.choice(pool[pool != label[row]])
    return given


def found_swaps(vectors, label, image, seeds=SEEDS, **options):
    def precision(given):
        wrong, *_ = Looks(vectors, given, image).judge(np.arange(len(given)), given)
        return average_precision(wrong, given != label)

    return [precision(swapped(label, seed, **options)) for seed in seeds]


def labels_of(path, model):
    review = labelproof.open(path, read_only=True)
    objects = review.ground_truth.annotations.objects
    objects = objects[np.flatnonzero(~objects.has(Flag.CROWD))]
    return (
        review.images,
        objects,
        embedded(model, review.images, objects.image, objects.xywh, quietly),
    )


def found_outliers(model, images, objects, vectors):
    """Labels of common classes are copied to a random place on another image."""
    rng = np.random.default_rng(SEEDS[0])
    common = np.flatnonzero(np.bincount(objects.label)[objects.label] >= FEWEST_PEERS)
    stray = objects[rng.choice(common, round(SHARE * len(common)))]
    stray.image = rng.integers(len(images), size=len(stray))
    room = (images.sizes[stray.image] - stray.xywh[:, 2:]).clip(0)
    stray.xywh[:, :2] = rng.random(room.shape) * room
    added = embedded(model, images, stray.image, stray.xywh, quietly)
    label, image = np.append(objects.label, stray.label), np.append(objects.image, stray.image)
    rows = np.append(common, np.arange(len(objects), len(label)))
    oddness = Looks(np.vstack([vectors, added]), label, image).oddness(rows, label[rows])
    return average_precision(oddness, rows >= len(objects))


def cifar(folder, model):
    photos = sorted(folder.glob("images/*/*"))
    ones, image = np.ones(len(photos), bool), np.arange(len(photos))
    images = Images([p.name for p in photos], photos, np.full((len(photos), 2), 32), ones, ones)
    label = np.unique([p.parent.name for p in photos], return_inverse=True)[1]
    errors = set(json.loads((folder / "errors.json").read_text()))
    is_error = np.array([int(p.stem) in errors for p in photos])
    return embedded(model, images, image, None, quietly), label, image, is_error


def listed_swaps(paths, model=None):
    """How well the list of suspects finds swapped classes, with their looks if there is a model."""
    found = []
    for seed in SEEDS:
        review = labelproof.open(*paths, read_only=True)
        objects = review.ground_truth.annotations.objects
        given = swapped(objects.label, seed)
        planted = np.flatnonzero(given != objects.label)
        for row in planted.tolist():
            label = labelproof.ReviewObject(review.ground_truth, row)
            review.set_label(label, review.classes[given[row]])
        if model:
            review.appearance.take(review.appearance.looking(model)(quietly))
        ranked = review.suspects.ranked()
        hits = (ranked.side == 0) & np.isin(ranked.id, planted)
        found.append(average_precision(ranked.strength, hits) * hits.sum() / len(planted))
    return spread(found)


def spread(values):
    return f"{np.mean(values):.2f} ± {np.std(values):.2f}"


def main():
    data, model = Path(os.environ["LABELPROOF_TEST_DATA"]), VisionModel(download=True)
    print("| Labels | Any other class | That of another label | Stray boxes |\n|---|---|---|---|")
    for name, path in SETS.items():
        images, objects, vectors = labels_of(data / path, model)
        own = vectors, objects.label, objects.image
        swaps = (spread(found_swaps(*own, as_common_as=common)) for common in (False, True))
        outliers = found_outliers(model, images, objects, vectors)
        print(f"| {name}, {len(objects)} | {' | '.join(swaps)} | {outliers:.2f} |", flush=True)
    vectors, label, image, is_error = cifar(data / "cifar10-label-errors", model)
    sound = (column[~is_error] for column in (vectors, label, image))
    print(f"| CIFAR-10, {(~is_error).sum()} | {spread(found_swaps(*sound))} | | |")
    wrong, *_ = Looks(vectors, label, image).judge(image, label)
    print(f"\nCIFAR-10's {is_error.sum()} real errors: {average_precision(wrong, is_error):.2f}")
    paths = data / SETS["COCO"], data / "coco-val2017-100/derived/detr_r50_800px.json"
    print(f"COCO's suspects by looks: {listed_swaps(paths[:1], model)}")
    print(f"By DETR: {listed_swaps(paths)}, and by both: {listed_swaps(paths, model)}")
    crops = np.zeros((64, 112, 112, 3), np.uint8)
    model.embed(crops, whole=False)  # loads the model, if all else came from the cache
    start = time.process_time()
    model.embed(crops, whole=False)
    print(f"{len(crops) / (time.process_time() - start):.0f} crops a second and core")


if __name__ == "__main__":
    main()
