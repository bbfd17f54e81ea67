"""Objects as COCO records, and writing edits into a COCO file's text."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from labelproof.data import boxes, rle
from labelproof.data.columns import KEYPOINTS
from labelproof.data.declarations import Skeleton
from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.formats import geometry, poses
from labelproof.formats.capacity import ALL_FLAGS, Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.coco.annotations import ROTATION, Z_ORDER, Habits, polygon_parts
from labelproof.formats.coco.schema import Document
from labelproof.formats.source import Key, Source, canonical
from labelproof.formats.syntax.json_text import JsonEditor, as_dict, plain

Record = dict[str, Any]
CAPACITY = Capacity(
    "COCO",
    ALL_FLAGS,
    masks="any",
    box_beside_mask=True,
    spelling=str,
    corners=True,
    keypoints=True,
    attributes=True,
    tracks=True,
    layers=True,
)


def record_fields(row: Row, habits: Habits) -> Record:
    """Everything about an object but its ids."""
    fields: Record = {
        "bbox": _plain(row.xywh),
        "area": plain(row.area),
        "iscrowd": int(row.has(Flag.CROWD)),
        "segmentation": _segmentation(row.mask),
    }
    if row.score is not None:
        fields["score"] = row.score
    if row.has(Flag.DIFFICULT):
        fields["difficult"] = 1
    if row.has(Flag.IGNORED):
        fields["ignore"] = 1
    if row.track is not None:
        fields["track_id"] = row.track
    if row.keypoints:
        fields |= keypoint_fields(row.keypoints, habits)
    nested: Record = {}
    for name, value in (row.attributes or {}).items():
        (fields if name in habits.outer_attributes else nested)[name] = value
    if row.layer is not None:
        nested[Z_ORDER] = row.layer
    if habits.states_no_rotation:
        nested[ROTATION] = 0.0
    if row.corners:
        box = None if row.mask else geometry.as_rotated_box(row.corners, 0.5)
        if box and not habits.shape_fields:
            fields["bbox"], nested[ROTATION] = _plain(box[0]), box[1]
        if box and "rbox" in habits.shape_fields:
            (x, y, width, height), radians = box[0].tolist(), math.radians(box[1])
            fields["rbox"] = [*_plain([x + width / 2, y + height / 2, width, height]), radians]
        if not box or "poly" in habits.shape_fields:
            fields["poly"] = _plain(row.corners)
            fields["segmentation"] = fields["segmentation"] or [fields["poly"]]
    return fields | ({"attributes": nested} if nested else {})


def keypoint_fields(points: list[list[float]], habits: Habits) -> Record:
    numbers = [plain(number) for point in points for number in point[: habits.point_width]]
    return {"keypoints": numbers, "num_keypoints": sum(point[2] > 0 for point in points)}


def unlabelled_points(objects: Objects, skeleton: Skeleton | None) -> list[list[float]]:
    """For an object without keypoints, in a set that has them. pycocotools needs some."""
    count = objects.cells(KEYPOINTS).shape[1]
    return [[0.0, 0.0, 0.0]] * (len(skeleton.names) if skeleton and count else count)


class _Ids:
    """Hands out ids that no entry of a section has, not even an invalid or deleted one."""

    def __init__(self, entries: Iterable[msgspec.Raw], reserved: Iterable[Key | None] = ()) -> None:
        ids = [key for key in map(_id_of, entries) if key is not None]
        self.in_use = bool(ids)
        self.quoted = _all_text(ids)
        self._last = 0
        self.reserve([*ids, *reserved])

    def reserve(self, ids: Iterable[Key | None]) -> None:
        keys = (canonical(key) for key in ids if key is not None)
        self._last = max([self._last, *(key for key in keys if isinstance(key, int))])

    def new(self) -> Key:
        self._last += 1
        return str(self._last) if self.quoted else self._last


class _HasId(msgspec.Struct, gc=False):
    id: int | float | str | None = None


_ID_DECODER = msgspec.json.Decoder(_HasId, strict=False)


def _id_of(entry: msgspec.Raw) -> Key | None:
    try:
        key = _ID_DECODER.decode(entry).id
    except msgspec.ValidationError:
        return None
    return int(key) if isinstance(key, float) else key


def _all_text(ids: list[Any]) -> bool:
    return bool(ids) and all(isinstance(key, str) for key in ids)


class CocoWriter:
    """One save: it starts from the text as first read."""

    def __init__(
        self, source: Source, document: Document, category_ids: dict[Key, Key], habits: Habits
    ) -> None:
        self._source, self._binding = source, source.binding
        self._document, self._category_ids, self._habits = document, category_ids, habits
        self._editor = JsonEditor(document.text, document.parsed)
        self._is_dataset = any(image.listed for image in source.images)
        self._names_files = any(image.name for image in source.images)
        paired = zip(self._binding.image_of.tolist(), source.images, strict=True)
        self._image_ids = {image: entry.id for image, entry in paired}
        self._key_of = dict(self._binding.key_of)
        self._new_image_id = _Ids(document.items("images"), (e.id for e in source.images)).new
        self._new_category_id = _Ids(document.items("categories"), self._key_of.values()).new
        self._new_images: list[Record] = []
        self._new_categories: dict[Key, Record] = {}

    def apply(self, changes: Changes) -> bytes:
        records = self._document.records
        for number, (before, after) in changes.edited.items():
            present = json.loads(bytes(records[number]))
            wanted = self._restored(after) or self._edited(present, before, after)
            self._editor.update(records[number], _differences(present, wanted))
        ids = _Ids(records.copies() if changes.added and self._source.annotation_ids else ())
        restored = {row.id: found for row in changes.added if (found := self._restored(row))}
        ids.reserve(found.get("id") for found in restored.values())
        added = [restored.get(row.id) or self._new_record(row, ids) for row in changes.added]
        self._rename(changes.renamed)
        self._resize(self._document.annotations, records, changes.deleted, added)
        self._resize("images", self._document.items("images"), (), self._new_images)
        new_categories = list(self._new_categories.values())
        self._resize("categories", self._document.items("categories"), (), new_categories)
        return self._editor.result()

    def _resize(
        self, section: str, entries: Sequence[msgspec.Raw], removed: Iterable[int], added: list[Any]
    ) -> None:
        array = self._document.sections.get(section) if section else self._document.root
        if array is not None and (entries or bytes(array) != b"null"):
            self._editor.resize(array, entries, removed, added)
        elif added:
            self._editor.update(self._document.root, {section: added})

    def _rename(self, renamed: dict[Key, str]) -> None:
        """Results have no names. A dataset that lacks a renamed class gets it listed."""
        for entry in self._document.items("categories") if renamed else ():
            if (own_id := _id_of(entry)) is not None and canonical(own_id) in renamed:
                self._editor.update(entry, {"name": renamed[canonical(own_id)]})
        if self._is_dataset and renamed.keys() - self._category_ids.keys():
            for name, key in self._key_of.items():
                is_due = key in renamed or not self._category_ids
                if is_due and key not in self._category_ids:
                    self._list_category(key, name)

    def _restored(self, row: Row) -> Record | None:
        """From the record as it was before a save in an earlier run."""
        if not (row.former and row.former.record):
            return None
        return self._edited(json.loads(row.former.record), row.former, row)

    def _edited(self, record: Record, before: Row, after: Row) -> Record:
        """The record with what differs between the rows, and no field that it can do without."""
        habits, nested = self._habits, as_dict(record.get("attributes"))
        if outer := habits.outer_attributes & nested.keys():
            habits = msgspec.structs.replace(
                habits, outer_attributes=habits.outer_attributes - outer
            )
        old, new = record_fields(before, habits), record_fields(after, habits)
        inner = _differences(old.pop("attributes", {}), new.pop("attributes", {}))
        fields = _differences(old, new)
        if "track_id" in fields and "track_id" in nested:
            inner["track_id"] = fields.pop("track_id")
        if inner:
            fields["attributes"] = _merged(nested, inner) or UNSET
        if after.name != before.name:
            fields["category_id"] = self._category_id(after.name)
            fields |= {"category_name": after.name} if "category_name" in record else {}
        if not record.get("bbox"):
            fields.pop("bbox", None)
            if not _box_is_implied(after, new):
                fields["bbox"] = new["bbox"]
        if record.get("area") is None:
            fields.pop("area", None)
            if after.area != _implied_area(after):
                fields["area"] = new["area"]
        if "num_keypoints" not in record and not (self._is_dataset and before.keypoints is None):
            fields.pop("num_keypoints", None)
        if fields.get("keypoints") and any(type(p) is list for p in record.get("keypoints") or ()):
            fields["keypoints"] = [_plain(p[: habits.point_width]) for p in after.keypoints or ()]
        if "segmentation" in fields:
            shape = record.get("segmentation")
            if after.corners and not (shape or after.mask) and not self._is_dataset:
                del fields["segmentation"]
            elif isinstance(shape, list) and isinstance(after.mask, Polygons):
                fields["segmentation"] += polygon_parts(shape)[1]
            elif isinstance(after.mask, Runs) and _lists_its_runs(shape):
                fields["segmentation"]["counts"] = rle.decode([after.mask.counts])[0].tolist()
        return _merged(record, fields)

    def _new_record(self, row: Row, ids: _Ids) -> Record:
        """Datasets need every field, and results say no more than they must."""
        fields = record_fields(row, self._habits)
        if not self._is_dataset:
            if _box_is_implied(row, fields):
                del fields["bbox"]
            usual = {"area": _implied_area(row), "iscrowd": 0, "segmentation": []}
            fields = {name: value for name, value in fields.items() if usual.get(name) != value}
            fields.pop("num_keypoints", None)
            if row.corners and not row.mask:
                fields.pop("segmentation", None)
            if self._names_files:
                fields["file_name"] = self._file_name(row.image)
        elif not row.keypoints:
            points = unlabelled_points(self._source.as_written, self._source.skeleton_of(row.name))
            fields |= keypoint_fields(points, self._habits) if points else {}
        fields |= {"category_name": row.name} if self._habits.names_categories else {}
        own_id = {"id": ids.new()} if self._is_dataset or ids.in_use else {}
        if row.signature:
            image_id = self._source.images[row.signature.own_image].id
            if nested := as_dict(row.signature.fields.get("attributes")):
                nested = {"attributes": fields.get("attributes", {}) | nested}
            fields |= {**row.signature.fields, **nested}
        else:
            image_id = self._image_id(row.image)
        return {
            **own_id,
            "image_id": image_id,
            "category_id": self._category_id(row.name),
            **fields,
        }

    def _file_name(self, image: int) -> str:
        own = self._source.own_images.get(image)
        return (own is not None and self._source.images[own].name) or self._binding.images.names[
            image
        ]

    def _image_id(self, image: int) -> Key | None:
        if image not in self._image_ids:
            entries, images = self._source.images, self._binding.images
            if self._names_files and self._is_dataset:
                entry: Record = {"id": self._new_image_id(), "file_name": images.names[image]}
            else:
                key = self._binding.image_ids[image]
                entry = {"id": _spelled_like(key, [entry.id for entry in entries])}
            if images.size_known[image]:
                entry["width"], entry["height"] = images.size(image)
            if self._is_dataset:
                self._new_images.append(entry)
            self._image_ids[image] = entry["id"]
        return self._image_ids[image]

    def _category_id(self, name: str) -> Key:
        if name not in self._key_of:
            self._key_of[name] = self._new_category_id()
        key = self._key_of[name]
        if key in self._category_ids:
            return self._category_ids[key]
        if self._category_ids:
            self._list_category(key, name)
        return str(key) if self._habits.quotes_category_ids else key

    def _list_category(self, key: Key, name: str) -> None:
        """In a set of poses, it has the points of the first class."""
        if key in self._new_categories:
            return
        self._new_categories[key] = {"id": key, "name": name}
        own = map(self._source.fields_of_class, self._category_ids)
        if posed := next((fields for fields in own if fields.get("keypoints")), None):
            self._new_categories[key] |= {
                f: posed[f] for f in ("keypoints", "skeleton") if f in posed
            }
        if self._source.format == "lvis":
            self._new_categories[key]["frequency"] = "r"


def _differences(old: Record, new: Record) -> Record:
    """What `_merged` needs to turn one into the other. 1 is not True here, and NaN is itself."""
    return {
        name: new.get(name, UNSET)
        for name in old | new
        if (a := old.get(name, UNSET)) is not (b := new.get(name, UNSET)) and repr(a) != repr(b)
    }


def _merged(record: Record, fields: Record) -> Record:
    return {name: value for name, value in (record | fields).items() if value is not UNSET}


def _box_is_implied(row: Row, fields: Record) -> bool:
    """Whether reading gives a record without `bbox` the same box."""
    if row.mask or row.corners:
        return row.has(Flag.BOX_FROM_MASK) if row.mask else "poly" in fields or "rbox" in fields
    return bool(row.keypoints) and np.allclose(poses.bounds(np.array([row.keypoints])), row.xywh, 0)


def _plain(numbers: Any) -> list[float]:
    return list(map(plain, np.ravel(numbers).tolist()))


def _segmentation(mask: Mask | None) -> Any:
    if isinstance(mask, Runs):
        return mask.as_coco() | {"counts": mask.counts.decode()}
    return [list(map(plain, part)) for part in mask.parts] if isinstance(mask, Polygons) else []


def _spelled_like(key: Key, others: list[Any]) -> Key:
    """An id as text or as a number, whichever the file's other ids are."""
    if _all_text(others):
        return str(key)
    return int(key) if others and isinstance(key, str) and key.isdecimal() else key


def _lists_its_runs(shape: Any) -> bool:
    return isinstance(shape, dict) and isinstance(shape.get("counts"), list)


def _implied_area(row: Row) -> float:
    """The area that reading gives a record which states none."""
    if row.corners and not row.mask:
        return row.area
    return float(row.mask.area if row.mask else boxes.areas(row.xywh))
