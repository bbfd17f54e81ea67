"""Sets to corrupt, the corruptions, and ways to diagnose, repair and score the result."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from labelproof.checks.mismatches import diagnose
from labelproof.formats import Input, load
from labelproof.review import Review
from labelproof.review.dataset import Dataset
from labelproof.review.scoring import Settings
from labelproof.review.workspace import Workspace

SIZES = [(640, 480), (500, 375), (427, 640), (640, 360), (612, 612), (1024, 683)]
NAMES = ["person", "car", "dog", "bottle", "chair", "apple", "kite", "boat"]
COCO_IDS = sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})


@dataclass(frozen=True)
class Pair:
    """The content of a COCO ground truth and of COCO results."""

    truth: dict
    results: list

    @classmethod
    def read(cls, truth, results):
        return cls(json.loads(truth.read_text()), json.loads(results.read_text()))

    def sizes(self, records):
        sizes = {i["id"]: (i["width"], i["height"]) for i in self.truth["images"]}
        return [sizes[record["image_id"]] for record in records]

    def _rewritten(self, records, change):
        boxes = np.array([record["bbox"] for record in records], float)
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        numbers = change(corners, np.array(self.sizes(records), float)).tolist()
        return [record | {"bbox": box} for record, box in zip(records, numbers, strict=True)]

    def with_boxes(self, change):
        """`change` takes corners and image sizes, and gives the four numbers to write."""
        return replace(self, results=self._rewritten(self.results, change))

    def with_truth_boxes(self, change):
        return self.with_truth(annotations=self._rewritten(self.truth["annotations"], change))

    def with_truth(self, **sections):
        return replace(self, truth=self.truth | sections)

    def with_classes(self, change):
        results = [r | {"category_id": int(change(r["category_id"]))} for r in self.results]
        return replace(self, results=results)

    def with_masks(self, change):
        """`change` takes and gives a bitmap."""
        bitmaps = (change(coco_mask.decode(r["segmentation"])) for r in self.results)
        pairs = zip(self.results, bitmaps, strict=True)
        return replace(self, results=[r | {"segmentation": encoded(b)} for r, b in pairs])

    def open(self, folder, alone=False, photos=None):
        folder.mkdir(exist_ok=True)
        (folder / "gt.json").write_text(json.dumps(self.truth))
        (folder / "pred.json").write_text(json.dumps(self.results))
        return load([Input(folder / "gt.json"), Input(folder / "pred.json")][: 2 - alone], photos)

    def open_as_yolo(self, folder):
        """The results as YOLO rows, with the four numbers as they are."""
        (folder / "rows").mkdir()
        (folder / "gt.json").write_text(json.dumps(self.truth))
        index = {key: n for n, key in enumerate(sorted(c["id"] for c in self.truth["categories"]))}
        rows = {image["id"]: [] for image in self.truth["images"]}
        for r in self.results:
            numbers = [index[r["category_id"]], *r["bbox"], r["score"]]
            rows[r["image_id"]].append(" ".join(map(str, numbers)))
        for image in self.truth["images"]:
            path = (folder / "rows" / image["file_name"]).with_suffix(".txt")
            path.write_text("\n".join(rows[image["id"]]))
        return load([Input(folder / "gt.json"), Input(folder / "rows", "yolo")])


def found_in(project):
    return diagnose(project.images, project.classes, sides_of(project))


def sides_of(project):
    return [owner.read for owner in project.pair] if isinstance(project, Review) else project.sides


def average_precision(project, task="boxes"):
    return Review(Workspace(Dataset(project), Settings(task))).metrics["AP"]


def repair(project):
    """Apply every repair, check that nothing blocks afterwards, and return what was found."""
    found = found_in(project)
    for mismatch in found:
        if mismatch.apply:
            mismatch.apply(sides_of(project)[mismatch.side].objects)
    assert [m.message for m in found_in(project) if m.blocking] == []
    return found


def assert_repaired(project, codes, clean, task="boxes"):
    found = repair(project)
    assert {code for m in found for code in m.codes} == set(codes.split()), found
    assert any(m.blocking for m in found)
    assert average_precision(project, task) == pytest.approx(clean, abs=0.01), found
    return found


# Generated sets


def random_boxes(rng, sizes, typical=0.15):
    extent = sizes * np.clip(
        typical * np.exp(rng.normal(0, 0.6, (len(sizes), 1)) + rng.normal(0, 0.3, sizes.shape)),
        0.02,
        0.95,
    )
    return np.hstack([rng.random(sizes.shape) * (sizes - extent), extent])


def generated(
    seed, images=40, noise=0.04, recall=0.85, names=NAMES, ids=None, masks=False, typical=0.15
):
    """A detector that finds most objects, mistakes a few classes and adds some clutter."""
    rng = np.random.default_rng(seed)
    ids = np.array(ids or range(1, len(names) + 1))
    sizes = np.array(SIZES)[rng.integers(0, len(SIZES), images)]
    image = np.repeat(np.arange(images), rng.integers(1, 9, images))
    boxes, label = random_boxes(rng, sizes[image], typical), rng.choice(ids, len(image))

    seen = np.flatnonzero(rng.random(len(image)) < recall)
    near = boxes[seen] + rng.normal(0, noise, (len(seen), 4)) * np.tile(boxes[seen, 2:], 2)
    near[:, 2:] = np.maximum(near[:, 2:], 2)
    said = np.where(rng.random(len(seen)) < 0.05, rng.choice(ids, len(seen)), label[seen])
    clutter = rng.integers(0, images, 3 * images)

    def records(image, label, boxes, **columns):
        for row, (i, c, box) in enumerate(zip(image.tolist(), label.tolist(), boxes, strict=True)):
            record = {"image_id": i + 1, "category_id": c, "bbox": box.round(2).tolist()}
            shape = {"segmentation": _triangle(box, sizes[i].tolist())} if masks else {}
            yield record | shape | {name: column[row].item() for name, column in columns.items()}

    truth = {
        "images": [
            {"id": n + 1, "file_name": f"{n + 1}.jpg", "width": w, "height": h}
            for n, (w, h) in enumerate(sizes.tolist())
        ],
        "categories": [{"id": i, "name": n} for i, n in zip(ids.tolist(), names, strict=True)],
        "annotations": list(records(image, label, boxes, id=np.arange(len(image)) + 1)),
    }
    results = [
        *records(image[seen], said, near, score=rng.uniform(0.3, 1, len(seen))),
        *records(
            clutter,
            rng.choice(ids, len(clutter)),
            random_boxes(rng, sizes[clutter], typical),
            score=rng.uniform(0, 0.5, len(clutter)),
        ),
    ]
    return Pair(truth, results)


def _triangle(box, size):
    x, y, w, h = box.tolist()
    (mask,) = coco_mask.frPyObjects([[x, y, x + w, y + h / 3, x + w / 4, y + h]], size[1], size[0])
    return mask | {"counts": mask["counts"].decode()}


def encoded(bitmap):
    mask = coco_mask.encode(np.asfortranarray(bitmap))
    return mask | {"counts": mask["counts"].decode()}


# Corruptions of boxes. Each takes corners `c` and image sizes `s`, a row per object.


def twice(values):
    return np.tile(values, 2)


def xywh(c, s=None):
    return np.hstack([c[:, :2], c[:, 2:] - c[:, :2]])


def centred(c, s=None):
    return np.hstack([(c[:, :2] + c[:, 2:]) / 2, c[:, 2:] - c[:, :2]])


def y_first(c):
    return c[:, [1, 0, 3, 2]]


def letterbox(c, s, frame):
    ratio = (frame / s).min(axis=1, keepdims=True)
    return c * ratio + twice((frame - s * ratio) / 2)


def least_letterbox(c, s, side):
    ratio = side / s.max(axis=1, keepdims=True)
    return c * ratio + twice((side - np.round(s * ratio)) % 32 // 2)


def mirrored(c, s):
    return np.column_stack([s[:, 0] - c[:, 2], c[:, 1], s[:, 0] - c[:, 0], c[:, 3]])


def upside_down(c, s):
    return y_first(mirrored(y_first(c), s[:, ::-1]))


def clockwise(c, s):
    return y_first(upside_down(c, s))


def short_side(c, s, side, longest=np.inf):
    return c * np.minimum(side / s.min(axis=1), longest / s.max(axis=1))[:, None]


IN_COCO = {
    "xyxy": ("box-convention", lambda c, s: c),
    "centre": ("box-convention", centred),
    "yxhw": ("box-convention", lambda c, s: xywh(y_first(c))),
    "yxyx": ("box-convention", lambda c, s: y_first(c)),
    "normalised": ("box-scale", lambda c, s: xywh(c / twice(s))),
    "scaled twice": ("box-scale", lambda c, s: xywh(c * twice(s))),
    "normalised centre": ("box-convention box-scale", lambda c, s: centred(c / twice(s))),
    "normalised yxyx": ("box-convention box-scale", lambda c, s: y_first(c / twice(s))),
    "thousandths yxyx": ("box-convention box-scale", lambda c, s: y_first(c / twice(s)) * 1000),
    "stretched": ("box-scale", lambda c, s: xywh(c / twice(s) * 416)),
    "stretched oddly": ("box-scale", lambda c, s: xywh(c / twice(s) * twice([911, 333]))),
    "stretched xyxy": ("box-convention box-scale", lambda c, s: c / twice(s) * 800),
    "halved": ("box-scale", lambda c, s: xywh(c / 2)),
    "letterbox": ("box-scale", lambda c, s: xywh(letterbox(c, s, 640))),
    "wide letterbox": ("box-scale", lambda c, s: xywh(letterbox(c, s, np.array([1280, 736])))),
    "least letterbox": ("box-scale", lambda c, s: xywh(least_letterbox(c, s, 1024))),
    "long side": ("box-scale", lambda c, s: xywh(c * 300 / s.max(axis=1, keepdims=True))),
    "short side": ("box-scale", lambda c, s: xywh(short_side(c, s, 800, 1333))),
    "mirrored": ("box-flip", lambda c, s: xywh(mirrored(c, s))),
    "upside down": ("box-flip", lambda c, s: xywh(upside_down(c, s))),
    "half turn": ("box-flip", lambda c, s: xywh(mirrored(upside_down(c, s), s))),
    "clockwise": ("box-flip", lambda c, s: xywh(clockwise(c, s))),
    "anticlockwise": ("box-flip", lambda c, s: xywh(y_first(mirrored(c, s)))),
    "mirrored xyxy": ("box-convention box-flip", mirrored),
    "mirrored, stretched": (
        "box-flip box-scale",
        lambda c, s: xywh(mirrored(c, s) / twice(s) * 320),
    ),
    "cropped": ("box-offset", lambda c, s: xywh(c - twice([70, 45]))),
    "padded": ("box-offset", lambda c, s: xywh(c + twice([0, 80]))),
    "swapped sides": ("image-size", lambda c, s: xywh(c / twice(s) * twice(s[:, ::-1]))),
}
IN_YOLO = {
    "xyxy": ("box-convention", lambda c, s: c / twice(s)),
    "xywh": ("box-convention", lambda c, s: xywh(c / twice(s))),
    "yx": ("box-convention", lambda c, s: centred(y_first(c / twice(s)))),
    "pixels": ("box-scale", centred),
    "pixel xyxy": ("box-convention box-scale", lambda c, s: c),
    "letterbox": ("box-scale", lambda c, s: centred(letterbox(c, s, 1))),
    "clockwise": ("box-flip", lambda c, s: centred(clockwise(c, s) / twice(s[:, ::-1]))),
    "padded": ("box-offset", lambda c, s: centred((c + 100) / twice(s + 200))),
}


# Corruptions of bitmaps


def resized(bitmap, size):
    return np.asarray(Image.fromarray(bitmap).resize(size, Image.Resampling.NEAREST))


def boxed(bitmap, side):
    height, width = (round(length * side / max(bitmap.shape)) for length in bitmap.shape)
    top, left = (side - height) // 2, (side - width) // 2
    margins = (top, side - height - top), (left, side - width - left)
    return np.pad(resized(bitmap, (width, height)), margins)


IN_MASKS = {
    "stretched": ("image-size box-scale", lambda bitmap: resized(bitmap, (704, 704))),
    "letterbox": ("image-size box-scale", lambda bitmap: boxed(bitmap, 1280)),
    "mirrored": ("box-flip", np.fliplr),
}
