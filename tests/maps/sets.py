"""Small label-map sets, and a way to open and edit them without a review."""

import json
from collections import Counter

import numpy as np
from msgspec.structs import replace
from PIL import Image

from labelproof.data.label_maps import composed
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag, Objects
from labelproof.formats import Input, load
from tests.sources import losses_of, save_source

LABELS = np.array([[0, 0, 1, 1, 1], [0, 2, 2, 1, 1], [0, 2, 2, 0, 0], [1, 1, 0, 0, 0]], np.uint8)
IDS = np.array([[7, 7, 70000, 70000, 0], [7, 300, 300, 70000, 0], [9, 9, 9, 9, 9]])
CATEGORIES = [
    {"id": 1, "name": "cat", "isthing": 1, "color": [255, 0, 16]},
    {"id": 2, "name": "dog", "isthing": 1},
    {"id": 5, "name": "grass", "isthing": 0},
]
SEGMENTS = [
    {"id": 7, "category_id": 1, "iscrowd": 0, "area": 3, "bbox": [0, 0, 2, 2]},
    {"id": 300, "category_id": 1, "iscrowd": 0, "area": 2, "bbox": [1, 1, 2, 1], "note": "kept"},
    {"id": 70000, "category_id": 2, "iscrowd": 1, "area": 3, "bbox": [2, 0, 2, 2]},
    {"id": 9, "category_id": 5, "iscrowd": 0, "area": 5, "bbox": [0, 2, 5, 1]},
]


def picture(path, pixels=LABELS, palette=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(palette)
    image.save(path, **options)
    return path


def pixels_of(path):
    with Image.open(path) as image:
        return np.array(image)


def noise(channels=3):
    return np.random.default_rng(0).integers(0, 256, (20, 30, channels), np.uint8).squeeze()


def id_colours(ids):
    return np.dstack([ids & 255, ids >> 8 & 255, ids >> 16]).astype(np.uint8)


def panoptic(path, segments=SEGMENTS, ids=IDS, **sections):
    """Two equal images. A section given as None is left out."""
    dataset = {
        "images": [
            {"id": at, "file_name": f"{name}.jpg", "width": 5, "height": 3}
            for at, name in enumerate("ab", 1)
        ],
        "categories": CATEGORIES,
        "annotations": [
            {"image_id": at, "file_name": f"{name}.png", "segments_info": segments}
            for at, name in enumerate("ab", 1)
        ],
    } | sections
    for name in "ab":
        picture(path.with_suffix("") / f"{name}.png", id_colours(ids))
    path.write_text(json.dumps({k: v for k, v in dataset.items() if v is not None}, indent=1))
    return path


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Opened:
    """The last of some sets, with every image scanned."""

    def __init__(self, *inputs, photos=None, ignore=()):
        inputs = [given if isinstance(given, Input) else Input(given) for given in inputs]
        self.project = load([replace(given, ignore=ignore) for given in inputs], photos)
        self.source, self.classes = self.project.sides[-1].source, self.project.classes
        scans = [self.source.stored(image).scan() for image in range(len(self.project.images))]
        self.maps = [runs and np.array([*s.areas])[runs.dense(np.int64).T] for runs, s in scans]
        self.objects = self.source.segments([scan for _, scan in scans], self.classes, 0)

    def live(self, image=0):
        return np.flatnonzero((self.objects.image == image) & ~self.objects.has(Flag.DELETED))

    def names(self, image=0):
        return [self.classes[label] for label in self.objects.label[self.live(image)]]

    def row(self, name):
        return self.live()[self.names().index(name)]

    def areas(self):
        totals = Counter()
        for image in range(len(self.maps)):
            for name, row in zip(self.names(image), self.live(image), strict=True):
                totals[image, name] += self.objects.area[row]
        return totals

    def drawn(self, image=0):
        """The class name of each pixel; empty where it is void."""
        owners = composed(self.objects.mask[self.live(image)].tolist(), self.size(image))
        return np.array([*self.names(image), ""])[owners.dense(np.int64).T].tolist()

    def size(self, image=0):
        return self.project.images.size(image)

    def findings(self):
        return self.source.findings(len(self.project.sides) - 1)

    def codes(self):
        return [finding.code for finding in self.findings()]

    def label(self, name):
        if name not in self.classes:
            self.classes.append(name)
        return self.classes.index(name)

    def add(self, name, image=0):
        """A row with no pixels yet."""
        new = Objects.of_boxes([image], [self.label(name)], [0, 0, 0, 0])
        new.mask[0] = Runs.from_lengths([np.prod(self.size(image))], self.size(image))
        new.set_flag(Flag.MASKED, True)
        self.objects.append(new)
        return len(self.objects) - 1

    def paint(self, row, x, y, image=0):
        """Give one pixel to a row, or to none."""
        dot = Runs.from_patch(np.ones((1, 1), bool), x, y, self.size(image))
        for other in self.live(image):
            mask = self.objects.mask[other].runs(dot.size)
            if other == row or (mask & dot).area:
                self.objects.mask[other] = mask | dot if other == row else mask - dot

    def losses(self):
        return " ".join(losses_of(self.source, self.objects, self.classes))

    def save(self):
        return save_source(self.source, self.objects, self.classes)
