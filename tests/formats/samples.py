"""Small files for the tests, and short ways to open and edit them."""

import json

import numpy as np
from PIL import Image

from labelproof.data import boxes
from labelproof.data.columns import CORNERS
from labelproof.data.objects import Flag, Objects
from labelproof.formats import Input, load


def write(path, content):
    """Write bytes, text, or anything else as JSON."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def photo(path, size=(200, 100), mode="RGB", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size).save(path, **options)
    return path


def annotation(image_id=1, category_id=1, **fields):
    return {"image_id": image_id, "category_id": category_id, "bbox": [10, 20, 30, 40]} | fields


def result(image_id=1, category_id=1, **fields):
    return annotation(image_id, category_id, score=0.5) | fields


def dataset(annotations=(), images=None, categories=None):
    """`images` and `categories` map ids to names."""
    images = images or {1: "a.jpg", 2: "b.jpg"}
    categories = categories or {1: "cat", 2: "dog"}
    return {
        "images": [
            {"id": key, "file_name": name, "width": 200, "height": 100}
            for key, name in images.items()
        ],
        "annotations": list(annotations),
        "categories": [{"id": key, "name": name} for key, name in categories.items()],
    }


def voc_object(name="cat", corners=(10, 20, 40, 60), more=""):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    box = "".join(f"\t\t\t<{tag}>{value}</{tag}>\n" for tag, value in tags)
    box = f"\t\t<bndbox>\n{box}\t\t</bndbox>\n"
    return f"\t<object>\n\t\t<name>{name}</name>{more}\n{box}\t</object>\n"


def voc(*objects, filename="a.jpg", size=(200, 100)):
    return (
        f"<annotation>\n\t<filename>{filename}</filename>\n"
        f"\t<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
        f"{''.join(objects)}</annotation>\n"
    )


def opened(*paths, **options):
    return load([path if isinstance(path, Input) else Input(path) for path in paths], **options)


def summary(project, side=0):
    """Image name, class name and box of each object."""
    objects = project.sides[side].objects
    return [
        (project.images.names[image], project.classes[label], tuple(xywh))
        for image, label, xywh in zip(
            objects.image, objects.label, objects.xywh.tolist(), strict=True
        )
    ]


def findings(project, code, side=0):
    return [finding for finding in project.sides[side].findings if finding.code == code]


def snapshot(folder):
    """Every file's content, backups aside."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".bak"]
    return {path: path.read_bytes() for path in paths}


def set_box(objects, row, corners):
    objects.xywh[row] = boxes.from_corners(corners)
    objects.flags[row] &= 255 ^ Flag.BOX_FROM_MASK
    if CORNERS in objects.extra:
        objects.put(CORNERS, CORNERS.of([None]), np.array([row]))
    if objects.mask[row] is None:
        objects.area[row] = boxes.areas(objects.xywh[row])


def with_added(objects, image, label=0, corners=(1, 2, 3, 4), score=None, mask=None):
    new = Objects.of_boxes([image], [label], boxes.from_corners(corners))
    if score is not None:
        new.score[0], new.flags[0] = score, Flag.SCORED
    if mask is not None:
        new.mask[0], new.xywh[0], new.area[0] = mask, mask.bounds(), mask.area
        new.flags[0] |= np.uint8(Flag.MASKED | Flag.BOX_FROM_MASK)
    return Objects.joined(objects, new)
