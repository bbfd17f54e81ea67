"""Prints the tables of docs/label-errors.md or, with --fit, the weights of the ranking's rules.

LABELPROOF_TEST_DATA names the public data.
"""

import argparse
import json
import os
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np

from labelproof.data.images import Images
from labelproof.data.objects import Annotations, Flag, Objects
from labelproof.metrics.pairing import Pairing
from labelproof.metrics.suspects.by_overlap import IN_GROUPS, WEIGHTS
from labelproof.metrics.suspects.listing import SuspectList
from labelproof.metrics.suspects.pooling import Lessons, suspects
from labelproof.metrics.suspects.regression import sigmoid
from tests.suspects.planting import WAYS, opened, plant, real_errors


def tuning_sets(data):
    coco, voc = data / "coco-val2017-100/derived", data / "padilla-voc100"
    people = two_annotators(data / "lvis-double-200/lvis_v1.0_val_doubly_annos_subset200.json")
    return {
        "COCO, DETR at 800 px": opened(coco / "instances.json", coco / "detr_r50_800px.json"),
        "COCO, DETR at 416 px": opened(coco / "instances.json", coco / "detr_r50_416px.json"),
        "Pascal VOC": opened(
            voc / "gts/coco_format_v1/instances_default.json",
            voc / "dets/coco_format/coco_dets.json",
        ),
        "LVIS as two classes, a second annotator as the model": people,
        "The same labels, a simulated accurate detector": accurate_detector(people),
    }


def other_sets(data):
    """Name, whether it took part in tuning, pairing, task, and the ways to plant errors."""
    dota, rooms, poses, more = (
        data / n for n in ("dota-task1", "cartucho-map", "coco-keypoints-250", "coco-keypoints-100")
    )
    for name, tuned, task, truth, model in (
        ("DOTA, upright boxes", "No", "boxes", dota / "labelTxt", dota / "results"),
        ("DOTA, rotated boxes", "No", "rotated", dota / "labelTxt", dota / "results"),
        (
            "Indoor scenes, a weak detector",
            "No",
            "boxes",
            rooms / "ground-truth",
            rooms / "detection-results",
        ),
        (
            "COCO poses, OpenPose",
            "Yes",
            "keypoints",
            poses / "val_subset.json",
            poses / "detections.json",
        ),
        (
            "COCO poses, BlazePose",
            "No",
            "keypoints",
            more / "person_keypoints_val2017_100.json",
            more / "blazepose_val2017_100.json",
        ),
    ):
        ways = ("shift", "mirror") if task == "keypoints" else WAYS
        yield name, tuned, opened(truth, model, task), task, ways


def two_annotators(path):
    dataset = json.loads(path.read_text())
    place = {image["id"]: number for number, image in enumerate(dataset["images"])}
    sizes, known = (
        np.array([[i["width"], i["height"]] for i in dataset["images"]]),
        np.ones(len(place), bool),
    )
    sides = []
    for rater in "r1", "r2":
        own = [each for each in dataset["annotations"] if each["rater_id"] == rater]
        columns = zip(
            *((place[a["image_id"]], a["category_id"] % 2, a["bbox"]) for a in own), strict=True
        )
        sides.append(Annotations(Objects.of_boxes(*columns), len(place)))
    return Pairing(
        Images([*map(str, place)], [None] * len(place), sizes, known, known), ["a", "b"], *sides
    )


def accurate_detector(pairing):
    """Hard objects are outlined worse, with less confidence, and are sometimes missed."""
    rng, labels = np.random.default_rng(0), pairing.truth.objects
    labels = labels[np.flatnonzero(labels.xywh[:, 2:].min(axis=1) > 14)]
    count, size = len(labels), np.log(labels.area) / 2
    hard, said = rng.normal(size=count) - 0.6 * (size - size.mean()), labels.copy()
    slips = (
        rng.standard_t(4, (2, count, 2)) * (0.03 * np.exp(0.35 * hard))[:, None] * said.xywh[:, 2:]
    )
    said.xywh = np.hstack(
        [said.xywh[:, :2] + slips[0], (said.xywh[:, 2:] + slips[1] - slips[0]).clip(2)]
    )
    said.score = 0.95 * sigmoid(2.2 - hard + rng.normal(0, 0.5, count))
    said.label ^= rng.random(count) < 0.015 * np.exp(hard.clip(-2, 1.5))
    false = labels[rng.integers(count, size=count // 6)]
    false.xywh[:, :2] += rng.normal(size=(len(false), 2)) * false.xywh[:, 2:]
    false.score = sigmoid(rng.normal(-2, 1.4, len(false)))
    said = Objects.joined(said[np.flatnonzero(hard + rng.normal(size=count) < 2.9)], false)
    said.set_flag(Flag.SCORED, True)
    return replace(
        pairing, truth=pairing.truth.holding(labels), predictions=pairing.truth.holding(said)
    )


def fitted(trials, rules, images=None):
    """The weights of some rules, from the errors on `images` (None: all)."""
    from sklearn.linear_model import LogisticRegression

    samples, weights = {rule: [] for rule in rules}, {}
    for trial in trials:
        truth, predicted = (side.objects for side in trial.comparison.pairing.sides)
        for each in trial.opinion().candidates(images):
            objects = truth if each.suspicion else predicted
            near = trial.near(objects.image[each.ids], objects.xywh[each.ids])
            kinds = [{trial.errors[error].kind for error in own} for own in near]
            hits = [bool(own & {each.suspicion, None}) for own in kinds]
            for rule in ("shape", *each.rules) if "box" in each.rules else each.rules:
                if rule in rules:
                    samples[rule].append([*(each.signs[n] for n in [*WEIGHTS[rule]][1:]), hits])
    for rule, parts in samples.items():
        *signs, hits = np.hstack(parts)
        model = LogisticRegression(C=3, solver="newton-cholesky").fit(np.transpose(signs), hits)
        values = np.append(model.intercept_, model.coef_).round(2).tolist()
        weights[rule] = dict(zip(WEIGHTS[rule], values, strict=True))
    return weights


def fit(data):
    cases = product(tuning_sets(data).values(), WAYS, range(100, 103))
    trials = [plant(pairing, seed, way) for pairing, way, seed in cases]
    weights = fitted(trials, [rule for rule in WEIGHTS if rule not in IN_GROUPS])
    for rule, own in (weights | fitted([real_errors(data / "kitti-rechecked")], IN_GROUPS)).items():
        print(f"{json.dumps(rule)}: {json.dumps(own)},")


def cross_validated(real, seeds, folds=5):
    """Each image is ranked by weights that were fitted to others. Resampling gives an interval."""
    count, opinion, figures = len(real.comparison.pairing.images), real.opinion(), []
    errors = np.bincount([error.image for error in real.errors], minlength=count)
    for rng in map(np.random.default_rng, seeds):
        fold, parts = rng.integers(folds, size=count), []
        for own in (fold == number for number in range(folds)):
            with patch.dict(WEIGHTS, fitted([real], IN_GROUPS, np.flatnonzero(~own))):
                parts.append(suspects([opinion], np.flatnonzero(own)))
        found = SuspectList.joined(*parts).strongest_first()
        hits = real.hits(found.image, found.xywh)
        draws = rng.multinomial(count, np.full(count, 1 / count), 200)
        for times in np.ones(count, int), *draws:
            drawn = hits.repeat(times[found.image])
            precisions = drawn.cumsum()[drawn] / (np.flatnonzero(drawn) + 1)
            figures.append([precisions.sum() / (errors @ times), drawn[:50].mean()])
    figures = np.reshape(figures, (len(seeds), -1, 2))
    spread = np.percentile(figures[:, 1:], (5, 95), axis=(0, 1))
    precision, first = np.vstack([figures[:, 0].mean(axis=0), spread]).T
    print("\nKITTI, cross-validated: {:.2f} ({:.2f} to {:.2f})".format(*precision), end=", ")
    print("and {:.0%} ({:.0%} to {:.0%}) of the first 50".format(*first))


def with_verdicts(trial, found, count=100):
    """How many errors a reviewer finds whose every verdict teaches the ranking."""
    near, seen, judged, verdicts = trial.near(found.image, found.xywh), set(), [], []
    strengths = found.strength.copy()
    for _ in range(min(count, len(found))):
        strengths[judged] = -1
        judged.append(row := int(strengths.argmax()))
        fresh = [error for error in near[row] if error not in seen][:1]
        seen.update(fresh)
        verdicts.append(bool(fresh))
        strengths = Lessons.of(found[np.array(judged)], np.array(verdicts)).strengths(found)
    return len(seen)


def row(name, tuned, trials):
    figures = []
    for trial in trials:
        found = trial.ranked()
        hits = trial.hits(found.image, found.xywh)
        ours, simple = (
            trial.precision(found.image, found.xywh),
            trial.precision(*trial.simple_rule()),
        )
        figures.append(
            [ours, simple, hits[:50].sum() / 50, hits[:100].sum(), with_verdicts(trial, found)]
        )
    cells = map(format, np.mean(figures, axis=0), (".2f", ".2f", ".0%", ".1f", ".1f"))
    print(f"| {name} | {tuned} | {' | '.join(cells)} |", flush=True)


def measure(data, seeds):
    print(
        "| Errors | Took part in tuning | Labelproof | Simple rule | Right of the first 50 "
        "| Found in 100 verdicts | With learning |\n" + "|---" * 7 + "|"
    )
    real = real_errors(data / "kitti-rechecked")
    row("Real: KITTI pedestrians, Cascade R-CNN", "Yes", [real])
    for name, pairing in tuning_sets(data).items():
        row(name, "Yes", (plant(pairing, seed, way) for way, seed in product(WAYS, seeds)))
    for name, tuned, pairing, task, ways in other_sets(data):
        row(name, tuned, (plant(pairing, seed, way, task) for way, seed in product(ways, seeds)))
    cross_validated(real, seeds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--fit", action="store_true")
    arguments, folder = parser.parse_args(), os.environ.get("LABELPROOF_TEST_DATA")
    if not folder:
        parser.error("set LABELPROOF_TEST_DATA")
    fit(Path(folder)) if arguments.fit else measure(Path(folder), range(arguments.seeds))
