"""Objects as COCO records, and a whole set as a new COCO dataset."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from labelproof.data.images import Images
from labelproof.data.masks import Mask, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.formats.source import Row
from labelproof.formats.writing import write_atomically


def plain(number: float) -> float:
    """A whole number without its ".0"."""
    return int(number) if float(number).is_integer() and abs(number) < 2**53 else number


def segmentation(mask: Mask | None) -> Any:
    if isinstance(mask, Runs):
        return mask.as_coco() | {"counts": mask.counts.decode()}
    return [list(map(plain, part)) for part in mask.parts] if mask else []


def record_fields(row: Row) -> dict[str, Any]:
    """Everything about an object but its ids."""
    fields = {
        "bbox": list(map(plain, row.xywh.tolist())),
        "area": plain(row.area),
        "iscrowd": int(row.has(Flag.CROWD)),
        "segmentation": segmentation(row.mask),
    }
    if row.score is not None:
        fields["score"] = row.score
    if row.has(Flag.DIFFICULT):
        fields["difficult"] = 1
    if row.has(Flag.IGNORED):
        fields["ignore"] = 1
    return fields


def save_as_coco(path: Path, images: Images, classes: list[str], objects: Objects) -> None:
    """Write a new dataset. Ids count from 1, in the order of the tables."""
    image_entries = []
    for image, name in enumerate(images.names):
        entry = {"id": image + 1, "file_name": name}
        if images.size_known[image] or not images.in_pixels[image]:  # else boxes need no frame
            entry["width"], entry["height"] = images.size(image)
        image_entries.append(entry)
    annotations = [
        {
            "id": number,
            "image_id": int(objects.image[row]) + 1,
            "category_id": int(objects.label[row]) + 1,
            **record_fields(Row.of(objects, row, classes)),
        }
        for number, row in enumerate(np.flatnonzero(~objects.has(Flag.DELETED)).tolist(), start=1)
    ]
    dataset = {
        "info": {},
        "images": image_entries,
        "categories": [{"id": label, "name": name} for label, name in enumerate(classes, start=1)],
        "annotations": annotations,
    }
    write_atomically(path, json.dumps(dataset).encode())
