"""A whole set as a new COCO or LVIS dataset."""

import json
from collections import Counter
from itertools import islice
from typing import Any

from labelproof.data.masks import Size
from labelproof.data.objects import Flag
from labelproof.formats import files
from labelproof.formats.capacity import ALL_FLAGS, Capacity
from labelproof.formats.changes import Row
from labelproof.formats.coco import lvis
from labelproof.formats.coco.writer import record_fields
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.source import Key

_BATCH = 256


def image_record(own_id: Key, name: str, size: Size | None) -> dict[str, Any]:
    return {"id": own_id, "file_name": name} | (
        {"width": size[0], "height": size[1]} if size else {}
    )


def _annotation(own_id: Key, image_id: Key, category_id: Key, row: Row) -> dict[str, Any]:
    record = {"id": own_id, "image_id": image_id, "category_id": category_id} | record_fields(row)
    if row.has(Flag.BOX_FROM_MASK) and row.score is not None:  # ground truth needs a box
        del record["bbox"]
    return record


def _dataset(draft: Draft) -> dict[str, Any]:
    """All but the annotations."""
    source, image_ids, numbers = draft.source, draft.image_ids.keys, draft.class_numbers
    images, columns = [], source.image_fields()
    for at, name in enumerate(draft.images.names):
        own = {field: column[at] for field, column in columns.items() if column[at] is not None}
        entry = image_record(image_ids[at], name, draft.size(at))
        images.append(entry | {field: own[field] for field in own if field not in entry})
    categories = [
        {"id": key, "name": name, **source.fields_of_class(key)} for name, key in numbers.items()
    ]
    return {"info": {}, "images": images, "categories": categories}


def _encoded(dataset: dict[str, Any], draft: Draft) -> dict[str, bytes]:
    """The file, with the annotations added a batch at a time."""
    image_ids, numbers = draft.image_ids.keys, draft.class_numbers
    ids = files.tracked(draft.annotation_ids.keys, "Writing annotations", draft.progress)
    records = (
        _annotation(own_id, image_ids[row.image], numbers[row.name], row)
        | _attributes(draft, row.id)
        for own_id, row in zip(ids, draft.rows(), strict=True)
    )
    pieces = [json.dumps(dataset)[:-1].encode(), b', "annotations": [']
    while batch := list(islice(records, _BATCH)):
        pieces += b", " * (len(pieces) > 2), json.dumps(batch)[1:-1].encode()
    return {"": b"".join([*pieces, b"]}"])}


def _attributes(draft: Draft, object_id: int) -> dict[str, Any]:
    """A COCO set's fields stay as they are; those of other formats go under "attributes"."""
    source, fields = draft.source, draft.fields(object_id)
    if fields and source.format in ("coco", "lvis"):
        return dict(source.fields_of_record(int(source.records[object_id])))
    return {"attributes": fields} if fields else {}


def _render_coco(draft: Draft) -> dict[str, bytes]:
    return _encoded(_dataset(draft), draft)


def _render_lvis(draft: Draft) -> dict[str, bytes]:
    """A set that is not federated yet is taken to label every class on every image."""
    dataset, numbers = _dataset(draft), draft.class_numbers
    present = [{row.name for row in rows} for rows in draft.by_image()]
    for image, names in zip(dataset["images"], present, strict=True):
        image.setdefault(lvis.NEGATIVE, [key for name, key in numbers.items() if name not in names])
        image.setdefault(lvis.NOT_EXHAUSTIVE, [])
        image.setdefault("coco_url", image["file_name"])
    image_counts = Counter(name for names in present for name in names)
    for category in dataset["categories"]:
        category.setdefault("frequency", lvis.frequency(image_counts[category["name"]]))
    return _encoded(dataset, draft)


_EVERYTHING = Capacity("COCO", ALL_FLAGS, masks="any", box_beside_mask=True, spelling=str)
COCO = Export(".json", _EVERYTHING, _render_coco, classes_by="id", fields=True)
LVIS = Export(".json", _EVERYTHING, _render_lvis, classes_by="id", fields=True)
