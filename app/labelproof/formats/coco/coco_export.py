"""A whole set as a new COCO or LVIS dataset."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from labelproof.data import boxes
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.declarations import SHARE_OF_BOX
from labelproof.data.masks import Size, rectangle
from labelproof.data.objects import Flag
from labelproof.data.words import tr
from labelproof.formats import files, geometry, poses
from labelproof.formats.capacity import Loss, object_count
from labelproof.formats.changes import Row
from labelproof.formats.coco import lvis
from labelproof.formats.coco.annotations import ROTATION, Z_ORDER, Habits, attributes_among
from labelproof.formats.coco.coco_writer import (
    CAPACITY,
    Record,
    keypoint_fields,
    record_fields,
    unlabelled_points,
)
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.source import Key
from labelproof.formats.syntax.json_text import as_dict

_BATCH = 256


def image_record(own_id: Key, name: str, size: Size | None) -> Record:
    return {"id": own_id, "file_name": name} | (
        {"width": size[0], "height": size[1]} if size else {}
    )


def _dataset(draft: Draft) -> Record:
    """All but the annotations."""
    images, columns = [], draft.source.image_fields()
    for at, name in enumerate(draft.images.names):
        own = {field: column[at] for field, column in columns.items() if column[at] is not None}
        entry = image_record(draft.image_ids.keys[at], name, draft.size(at))
        entry |= {"split": split} if (split := draft.split_of(at)) else {}
        images.append(entry | {field: own[field] for field in own if field not in entry})
    categories = [_category(draft, name, key) for name, key in draft.class_numbers.items()]
    return {"info": {}, "images": images, "categories": categories}


def _category(draft: Draft, name: str, key: Key) -> Record:
    category = {"id": key, "name": name, **draft.source.fields_of_class(key)}
    count = draft.objects.cells(KEYPOINTS).shape[1]
    if count and not category.get("keypoints"):
        skeleton = draft.source.skeleton_of(name) or poses.skeleton(count)
        category["keypoints"] = skeleton.names
        category["skeleton"] = [(a + 1, b + 1) for a, b in skeleton.limbs]
        optional = {"sigmas": skeleton.sigmas, "flip_idx": skeleton.mirrored}
        category |= {field: values for field, values in optional.items() if values}
    return category


def _annotations(draft: Draft) -> Iterator[Record]:
    """All have a mask, or keypoints, if any has: pycocotools fails on those that do not."""
    source, image_ids, numbers = draft.source, draft.image_ids.keys, draft.class_numbers
    has_masks, is_posed = bool(draft.count(Flag.MASKED)), _is_posed(draft)
    corners = draft.objects.cells(CORNERS)[draft.ids[draft.objects.have(CORNERS)[draft.ids]]]
    all_turn = not has_masks and all(geometry.as_rotated_box(each, 0.5) for each in corners)
    shape_fields = set() if all_turn else {"poly"}
    unlabelled = cache(lambda name: unlabelled_points(draft.objects, source.skeleton_of(name)))
    ids = files.tracked(draft.annotation_ids.keys, tr("Writing annotations"), draft.progress)
    for own_id, row in zip(ids, draft.rows(), strict=True):
        outer, inner = _other_fields(draft, row)
        habits = Habits(set(outer), ROTATION in inner, shape_fields)
        if is_posed and _lacks_scale(draft, row):
            row = row._replace(area=SHARE_OF_BOX * row.area)
        if has_masks and not (row.mask or row.corners):
            row = row._replace(mask=rectangle(row.xywh))
        fields = record_fields(row, habits)
        if row.has(Flag.BOX_FROM_MASK) and row.score is not None:  # ground truth needs a box
            del fields["bbox"]
        if is_posed and not row.keypoints:
            fields |= keypoint_fields(unlabelled(row.name), habits)
        if outer:
            fields = _without_attributes(outer) | fields
        if inner := _without_attributes(inner):
            fields["attributes"] = inner | fields.get("attributes", {})
        ours = {"id": own_id, "image_id": image_ids[row.image], "category_id": numbers[row.name]}
        yield ours | fields


def _other_fields(draft: Draft, row: Row) -> tuple[Record, Record]:
    """Beside `attributes`, where a COCO set's fields stay, and among them."""
    source = draft.source
    if source.format not in ("coco", "lvis") or row.id >= len(source.records):
        return {}, dict(draft.fields(row.id))
    outer = dict(source.fields_of_record(int(source.records[row.id])))
    inner = as_dict(outer.get("attributes"))
    if inner:
        del outer["attributes"]
    return outer, inner


def _without_attributes(fields: Record) -> Record:
    """The columns have those, as they are now."""
    in_columns = {"track_id", ROTATION, Z_ORDER, *attributes_among(fields)} if fields else set()
    return {name: value for name, value in fields.items() if name not in in_columns}


def _is_posed(draft: Draft) -> bool:
    return bool(draft.objects.have(KEYPOINTS)[draft.ids].any())


def _lacks_scale(draft: Draft, row: Row) -> bool:
    return not draft.source.states_areas and row.score is None and not row.mask


def _own_losses(draft: Draft) -> Iterator[Loss]:
    objects = draft.objects[draft.ids]
    plain = ~objects.has(Flag.MASKED)
    if not plain.all() and (count := int(np.count_nonzero(plain & ~objects.have(CORNERS)))):
        sentence = tr(
            "Boxes among masks become rectangular masks ({objects}).", objects=object_count(count)
        )
        yield Loss("boxes-among-masks", sentence)
    unscaled = plain & ~objects.has(Flag.SCORED) & (boxes.areas(objects.xywh) > 0)
    if _is_posed(draft) and not draft.source.states_areas and unscaled.any():
        sentence = tr(
            "Poses need an area, and get 0.53 times that of their box ({objects}).",
            objects=object_count(int(unscaled.sum())),
        )
        yield Loss("pose-areas", sentence)


def _encoded(dataset: Record, draft: Draft) -> dict[str, bytes]:
    """The file, with the annotations added a batch at a time."""
    records = _annotations(draft)
    pieces = [json.dumps(dataset)[:-1].encode(), b', "annotations": [']
    while batch := list(islice(records, _BATCH)):
        pieces += b", " * (len(pieces) > 2), json.dumps(batch)[1:-1].encode()
    return {"": b"".join([*pieces, b"]}"])}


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


COCO, LVIS = (
    Export(
        ".json", CAPACITY, render, classes_by="id", fields=True, splits=True, own_losses=_own_losses
    )
    for render in (_render_coco, _render_lvis)
)
