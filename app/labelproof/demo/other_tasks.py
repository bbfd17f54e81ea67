"""Projects of poses, rotated boxes and image classes, made from the same scenes."""

import csv
import json
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from labelproof.data.arrays import Floats
from labelproof.data.declarations import Skeleton
from labelproof.data.progress import Progress
from labelproof.demo import coco_files
from labelproof.demo.imitated_detectors import LabelledImage
from labelproof.demo.paints import HEIGHT, SIZE
from labelproof.demo.planting import plant_mistakes
from labelproof.demo.scenes import for_each_scene, save_photo
from labelproof.demo.stage import LOOK_ALIKES, THINGS, DrawnScene, Instance, is_small
from labelproof.formats.geometry import rotated_corners

_JOINTS = "eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle"
_PERSON = Skeleton(
    ("nose", *(f"{side}_{joint}" for joint in _JOINTS for side in ("left", "right"))),
    (
        *((0, 1), (0, 2), (1, 3), (2, 4), (5, 6), (11, 12)),
        *((a + s, b + s) for a, b in ((5, 7), (7, 9), (5, 11), (11, 13), (13, 15)) for s in (0, 1)),
    ),
)
_ARMS, _LEGS = slice(7, 11), slice(13, 17)
_MIDDLE = np.array(SIZE) / 2
_TILTED = 1000, 760  # the size of a tilted photo
_CUT_OUT = 160  # pixels
_RESEMBLES = LOOK_ALIKES | {"bird": "balloon", "balloon": "bird", "bicycle": "person"}


# Poses


def write_poses(folder: Path, seed: int, progress: Progress) -> list[Path]:
    """In COCO's format."""

    def people_of(_: int, name: str, scene: DrawnScene) -> tuple[str, list[Instance]]:
        people = [each for each in scene.instances.values() if each.keypoints is not None]
        if people:
            save_photo(scene.picture, folder / "images" / name)
        return name, people

    scenes = {name: people for name, people in for_each_scene(people_of, seed, progress) if people}
    random, labels, results = Random(seed), list[coco_files.Record](), []
    for image, people in enumerate(scenes.values(), 1):
        for person in people:
            number, truth = len(labels) + 1, np.array(person.keypoints)
            record = {"image_id": image, "category_id": 1, "bbox": person.mask.bounds().tolist()}
            if (found := _estimated(person, people, number, random)) is not None:
                score = round(random.uniform(0.6, 0.98), 3)
                results.append(record | {"keypoints": found.ravel().tolist(), "score": score})
            truth = truth[_PERSON.mirror()] if number % 23 == 12 else truth  # the label's fault
            flat = [value for x, y, v in truth.tolist() for value in (x, y, int(v))]
            counts = {"num_keypoints": int(np.count_nonzero(truth[:, 2])), "area": person.mask.area}
            labels.append({"id": number, **record, "keypoints": flat, **counts, "iscrowd": 0})
    limbs = [[a + 1, b + 1] for a, b in _PERSON.limbs]
    dataset = {
        "info": {"description": coco_files.DESCRIPTION, "seed": seed},
        "images": coco_files.images([*scenes]),
        "categories": [{"id": 1, "name": "person", "keypoints": _PERSON.names, "skeleton": limbs}],
        "annotations": labels,
    }
    paths = [folder / "ground_truth.json", folder / "predictions.json"]
    for path, content in zip(paths, (dataset, results), strict=True):
        path.write_text(json.dumps(content), encoding="utf-8")
    return paths


def _estimated(
    person: Instance, people: list[Instance], number: int, random: Random
) -> Floats | None:
    """What a pose model says. Of every dozen people, a few get a failure each."""
    points, size = np.array(person.keypoints), person.mask.area**0.5
    points = np.where(points[:, 2:] > 0, points, points[_PERSON.mirror()])
    spread = size * np.where(np.arange(len(points)) < 5, 0.01, 0.03)
    points[:, :2] += spread[:, None] * [[random.gauss(0, 1) for _ in "xy"] for _ in points]
    points[:, 2] = [round(random.uniform(0.7, 0.99), 2) for _ in points]
    wrists = (np.array(other.keypoints)[9, :2] for other in people if other is not person)
    beside = [wrist for wrist in wrists if np.hypot(*(wrist - points[9, :2])) < 2.5 * size]
    match number % 12:
        case 1 | 7:
            points[_LEGS] = points[_PERSON.mirror()][_LEGS]
        case 3:
            points = points[_PERSON.mirror()]
        case 0 | 2 | 4 | 10 if beside:
            points[9, :2] = beside[0]
        case 5:
            points[_ARMS, :2] += size * np.array([random.uniform(-0.5, 0.5), -0.6])
        case 8:
            points[_LEGS, 0] += 0.16 * size
        case 11 if is_small(person):
            return None
    return points.round(2)


# Rotated boxes


def write_rotated(folder: Path, seed: int, progress: Progress) -> list[Path]:
    """In Ultralytics' format. Each scene is seen through a tilted camera."""

    def tilted(_: int, name: str, scene: DrawnScene) -> tuple[LabelledImage, float]:
        random = Random(f"{seed} {name}")
        degrees = random.choice([-1, 1]) * random.uniform(7, 18)
        save_photo(_tilted_photo(scene.picture, degrees), folder / "images" / name)
        things, decoys = (
            [each for each in some if not each.crowd and _stays_in_view(each, degrees)]
            for some in (scene.instances.values(), scene.decoys)
        )
        return LabelledImage.flawless(name, things, decoys, random), degrees

    scenes, random = for_each_scene(tilted, seed, progress), Random(seed)
    plant_mistakes([image for image, _ in scenes], random)
    paths = [folder / "labels", folder / "predictions"]
    for path in paths:
        path.mkdir(exist_ok=True)
    for image, degrees in scenes:
        labels = [_row(each.label, each.mask.bounds(), degrees) for each in image.ground_truth]
        found = [
            f"{_row(each.label, each.xywh, degrees, _wrong_angle(random))} {each.score:.3f}"
            for each in image.predictions
        ]
        for path, rows in zip(paths, (labels, found), strict=True):
            text = "".join(f"{row}\n" for row in rows)
            (path / image.name).with_suffix(".txt").write_text(text, encoding="utf-8")
    (folder / "classes.txt").write_text("\n".join(THINGS) + "\n", encoding="utf-8")
    return paths


def _turn(degrees: float) -> Floats:
    """Clockwise, for rows of x and y."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def _tilted_photo(picture: Image.Image, degrees: float) -> Image.Image:
    margin = HEIGHT // 2
    padded = np.pad(np.asarray(picture), [(margin, margin)] * 2 + [(0, 0)], mode="edge")
    back = _turn(-degrees)
    matrix = (
        np.column_stack([back.T, _MIDDLE + margin - np.divide(_TILTED, 2) @ back]).ravel().tolist()
    )
    smooth = Image.Resampling.BILINEAR
    return Image.fromarray(padded).transform(_TILTED, Image.Transform.AFFINE, matrix, smooth)


def _wrong_angle(random: Random) -> float:
    return random.choice([-30, 30]) if random.random() < 0.04 else random.gauss(0, 1.5)


def _corners(xywh: Floats, degrees: float, error: float = 0) -> Floats:
    """As shares of the tilted photo."""
    middle = (xywh[:2] + xywh[2:] / 2 - _MIDDLE) @ _turn(degrees) + np.divide(_TILTED, 2)
    box = np.hstack([middle - xywh[2:] / 2, xywh[2:]])
    return rotated_corners(box, degrees + error, pivot=0.5) / _TILTED


def _stays_in_view(thing: Instance, degrees: float) -> bool:
    return bool((abs(_corners(thing.mask.bounds(), degrees) - 0.5) < 0.5).all())


def _row(label: str, xywh: Floats, degrees: float, error: float = 0) -> str:
    numbers = (f"{value:.6f}" for value in _corners(xywh, degrees, error).ravel())
    return " ".join([str(THINGS.index(label)), *numbers])


# Image classes


def write_classes(folder: Path, seed: int, progress: Progress) -> list[Path]:
    """A picture of each thing, its class in one table, and a model's scores in another."""

    def cut_out(_: int, name: str, scene: DrawnScene) -> list[tuple[str, str]]:
        things = [each for each in scene.instances.values() if not (each.crowd or is_small(each))]
        names = [f"{Path(name).stem}_{number}.jpg" for number in range(1, len(things) + 1)]
        for own, thing in zip(names, things, strict=True):
            save_photo(_picture_of(thing, scene.picture), folder / "images" / own)
        return [(own, thing.label) for own, thing in zip(names, things, strict=True)]

    pictures = [each for some in for_each_scene(cut_out, seed, progress) for each in some]
    random = Random(seed)
    labels: list[list[str]] = [["image", "label"]]
    scores: list[list[str]] = [["image", *THINGS]]
    for number, (name, label) in enumerate(pictures):
        alike = _RESEMBLES.get(label, "boat" if label == "tree" else "tree")
        logits = np.array([random.gauss(0, 0.7) for _ in THINGS])
        logits[THINGS.index(label)] += random.gauss(4.6, 1.1)
        logits[THINGS.index(alike)] += random.gauss(2.6 if label in _RESEMBLES else 1, 1)
        scores.append([name, *(f"{p:.4f}" for p in np.exp(logits) / np.exp(logits).sum())])
        labels.append([name, alike if number % 29 == 9 else label])  # the label's fault
    paths = [folder / "labels.csv", folder / "scores.csv"]
    for path, rows in zip(paths, (labels, scores), strict=True):
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    return paths


def _picture_of(thing: Instance, scene: Image.Image) -> Image.Image:
    bounds = thing.mask.bounds()
    side = min(1.25 * bounds[2:].max(), HEIGHT)
    left, top = (bounds[:2] + (bounds[2:] - side) / 2).clip(0, np.subtract(SIZE, side)).tolist()
    box = left, top, left + side, top + side
    return scene.resize((_CUT_OUT, _CUT_OUT), Image.Resampling.BICUBIC, box)


WRITERS = {"rotated": write_rotated, "keypoints": write_poses, "classes": write_classes}
