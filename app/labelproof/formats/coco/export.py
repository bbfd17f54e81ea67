"""Objects as COCO records, and a whole set as a new COCO or LVIS dataset."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from labelproof.data.images import Images
from labelproof.data.masks import Mask, Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.formats.capacity import ALL_FLAGS, Capacity
from labelproof.formats.coco import lvis
from labelproof.formats.exporting.draft import Draft, Export, Numbers, portable
from labelproof.formats.source import Key, Row
from labelproof.formats.syntax.json_text import plain
from labelproof.formats.writing import write_atomically


def segmentation(mask: Mask | None) -> Any:
    if isinstance(mask, Runs):
        return mask.as_coco() | {"counts": mask.counts.decode()}
    return [list(map(plain, part)) for part in mask.parts] if isinstance(mask, Polygons) else []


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


def annotation_ids(draft: Draft) -> Numbers:
    own, records = draft.source.annotation_ids, draft.source.records
    keys = (own[records[at]] if own and at < len(records) else None for at in draft.rows)
    return Numbers.keeping([key if isinstance(key, int | str) else None for key in keys])


def save_as_coco(path: Path, images: Images, classes: list[str], objects: Objects) -> None:
    """Write a new dataset. Ids count from 1, in the order of the tables."""
    framed = images.size_known | ~images.in_pixels  # else boxes need no frame
    ids = np.flatnonzero(~objects.has(Flag.DELETED)).tolist()
    dataset = {
        "info": {},
        "images": [
            _image(at + 1, name, images.size(at) if framed[at] else None)
            for at, name in enumerate(images.names)
        ],
        "categories": [{"id": label, "name": name} for label, name in enumerate(classes, start=1)],
        "annotations": [
            _annotation(
                number,
                int(objects.image[row]) + 1,
                int(objects.label[row]) + 1,
                portable(Row.of(objects, row, classes), images),
            )
            for number, row in enumerate(ids, start=1)
        ],
    }
    write_atomically(path, json.dumps(dataset).encode())


def _image(own_id: Key, name: str, size: Size | None) -> dict[str, Any]:
    return {"id": own_id, "file_name": name} | (
        {"width": size[0], "height": size[1]} if size else {}
    )


def _annotation(own_id: Key, image_id: Key, category_id: Key, row: Row) -> dict[str, Any]:
    record = {"id": own_id, "image_id": image_id, "category_id": category_id} | record_fields(row)
    if row.has(Flag.BOX_FROM_MASK) and row.score is not None:  # ground truth needs a box
        del record["bbox"]
    return record


def _dataset(draft: Draft) -> dict[str, Any]:
    source, image_ids, numbers = draft.source, draft.image_ids.keys, draft.class_numbers
    images, columns = [], source.image_fields()
    for at, name in enumerate(draft.images.names):
        own = {field: column[at] for field, column in columns.items() if column[at] is not None}
        entry = _image(image_ids[at], name, draft.size(at))
        images.append(entry | {field: own[field] for field in own if field not in entry})
    annotations = []
    for own_id, (at, row) in zip(annotation_ids(draft).keys, draft.rows.items(), strict=True):
        record = _annotation(own_id, image_ids[row.image], numbers[row.name], row)
        annotations.append(record | _attributes(draft, at))
    categories = [
        {"id": key, "name": name, **source.fields_of_class(key)} for name, key in numbers.items()
    ]
    return {"info": {}, "images": images, "categories": categories, "annotations": annotations}


def _attributes(draft: Draft, object_id: int) -> dict[str, Any]:
    """A COCO set's fields stay as they are; those of other formats go under "attributes"."""
    source, fields = draft.source, draft.fields(object_id)
    if fields and source.format in ("coco", "lvis"):
        return dict(source.fields_of_record(int(source.records[object_id])))
    return {"attributes": fields} if fields else {}


def _render_coco(draft: Draft) -> dict[str, bytes]:
    return {"": json.dumps(_dataset(draft)).encode()}


def _render_lvis(draft: Draft) -> dict[str, bytes]:
    """A set that is not federated yet is taken to label every class on every image."""
    dataset, numbers = _dataset(draft), draft.class_numbers
    present = [{row.name for row in draft.rows_on(at)} for at in range(len(draft.images))]
    for image, names in zip(dataset["images"], present, strict=True):
        image.setdefault(lvis.NEGATIVE, [key for name, key in numbers.items() if name not in names])
        image.setdefault(lvis.NOT_EXHAUSTIVE, [])
        image.setdefault("coco_url", image["file_name"])
    image_counts = Counter(name for names in present for name in names)
    for category in dataset["categories"]:
        category.setdefault("frequency", lvis.frequency(image_counts[category["name"]]))
    return {"": json.dumps(dataset).encode()}


_EVERYTHING = Capacity("COCO", ALL_FLAGS, masks="any", box_beside_mask=True, spelling=str)
COCO_EXPORT = Export(".json", _EVERYTHING, _render_coco, classes_by="id", fields=True)
LVIS_EXPORT = Export(".json", _EVERYTHING, _render_lvis, classes_by="id", fields=True)
