"""Writing edits into a COCO file's text."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from labelproof.data import boxes, rle
from labelproof.data.arrays import Floats
from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag
from labelproof.formats.changes import Changes, Row
from labelproof.formats.coco.backup import DeletedRecords
from labelproof.formats.coco.segmentations import polygon_parts
from labelproof.formats.source import Key, canonical
from labelproof.formats.syntax.json_text import JsonEditor, plain

if TYPE_CHECKING:
    from labelproof.formats.coco.source import CocoSource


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

    def __init__(self, source: "CocoSource") -> None:
        self._source = source
        self._document, self._binding = source.document, source.binding
        self._editor = JsonEditor(self._document.text, self._document.parsed)
        self._records = self._document.records
        self._is_dataset = any(image.listed for image in source.images)
        paired = zip(self._binding.image_of.tolist(), source.images, strict=True)
        self._image_ids = {image: entry.id for image, entry in paired}
        self._key_of = dict(self._binding.key_of)
        self._new_image_id = _Ids(self._document.items("images"), (e.id for e in source.images)).new
        self._new_category_id = _Ids(self._document.items("categories"), self._key_of.values()).new
        self._new_images: list[dict[str, Any]] = []
        self._new_categories: dict[Key, dict[str, Any]] = {}

    def apply(self, changes: Changes) -> bytes:
        for record, (before, after) in changes.edited.items():
            fields = self._changed_fields(json.loads(bytes(self._records[record])), before, after)
            self._editor.update(self._records[record], fields)
        ids = _Ids(self._records.copies() if changes.added and self._source.annotation_ids else ())
        restored = {row.id: found for row in changes.added if (found := self._restored(row))}
        ids.reserve(found.get("id") for found in restored.values())
        added = [restored.get(row.id) or self._new_record(row, ids) for row in changes.added]
        self._resize(self._document.annotations, self._records, changes.deleted, added)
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

    def _changed_fields(self, record: dict[str, Any], before: Row, after: Row) -> dict[str, Any]:
        old, new = record_fields(before), record_fields(after)
        changed = [name for name in old | new if old.get(name) != new.get(name)]
        fields: dict[str, Any] = {name: new.get(name) for name in changed}
        if after.name != before.name:
            fields["category_id"] = self._category_id(after.name)
        if after.has(Flag.BOX_FROM_MASK):
            fields.pop("bbox", None)
        elif before.has(Flag.BOX_FROM_MASK):
            fields["bbox"] = new["bbox"]
        if record.get("area") is None:
            fields.pop("area", None)
            if after.area != _implied_area(after):
                fields["area"] = new["area"]
        if keypoints := _moved_keypoints(record.get("keypoints"), after.xywh - before.xywh):
            fields["keypoints"] = keypoints
        if "segmentation" in fields:
            shape = record.get("segmentation")
            if isinstance(shape, list) and isinstance(after.mask, Polygons):
                fields["segmentation"] += polygon_parts(shape)[1]
            elif isinstance(after.mask, Runs) and _lists_its_runs(shape):
                fields["segmentation"]["counts"] = rle.decode([after.mask.counts])[0].tolist()
        return fields

    @cached_property
    def _deleted_records(self) -> DeletedRecords:
        return DeletedRecords(self._source.path, self._source.annotation_ids)

    def _restored(self, row: Row) -> dict[str, Any] | None:
        if not row.former or row.former.name not in self._key_of:
            return None
        ids = self._image_id_for(row), self._key_of[row.former.name]
        record = self._deleted_records.take(*ids, record_fields(row.former))
        return record and record | self._changed_fields(record, row.former, row)

    def _new_record(self, row: Row, ids: _Ids) -> dict[str, Any]:
        fields = record_fields(row)
        if not self._is_dataset:  # results say no more than they must; datasets need every field
            if row.has(Flag.BOX_FROM_MASK):
                del fields["bbox"]
            usual = {"area": _implied_area(row), "iscrowd": 0, "segmentation": []}
            fields = {name: value for name, value in fields.items() if usual.get(name) != value}
        own_id = {"id": ids.new()} if self._is_dataset or ids.in_use else {}
        image_id, category_id = self._image_id_for(row), self._category_id(row.name)
        fields |= row.signature.fields if row.signature else {}
        return {**own_id, "image_id": image_id, "category_id": category_id, **fields}

    def _image_id_for(self, row: Row) -> Any:
        if row.signature:
            return self._source.images[row.signature.own_image].id
        return self._image_id(row.image)

    def _image_id(self, image: int) -> Key | None:
        if image not in self._image_ids:
            entries, images = self._source.images, self._binding.images
            if any(entry.name for entry in entries):
                entry: dict[str, Any] = {
                    "id": self._new_image_id(),
                    "file_name": images.names[image],
                }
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
        listed = self._source.category_ids
        if name not in self._key_of:
            self._key_of[name] = self._new_category_id()
        key = self._key_of[name]
        if key in listed:
            return listed[key]
        if listed:
            self._new_categories[key] = {"id": key, "name": name}
            if self._source.format == "lvis":
                self._new_categories[key]["frequency"] = "r"
        return str(key) if self._source.quotes_category_ids else key


def record_fields(row: Row) -> dict[str, Any]:
    """Everything about an object but its ids."""
    fields = {
        "bbox": list(map(plain, row.xywh.tolist())),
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
    return fields


def _segmentation(mask: Mask | None) -> Any:
    if isinstance(mask, Runs):
        return mask.as_coco() | {"counts": mask.counts.decode()}
    return [list(map(plain, part)) for part in mask.parts] if isinstance(mask, Polygons) else []


def _moved_keypoints(keypoints: Any, box_change: Floats) -> list[float] | None:
    """Keypoints follow a box that was moved and not resized. 0, 0, 0 is an unlabelled point."""
    dx, dy, *growth = box_change.round(boxes.DECIMALS).tolist()
    if any(growth) or not (dx or dy) or not isinstance(keypoints, list) or len(keypoints) % 3:
        return None
    if not all(isinstance(n, int | float) and abs(n) <= boxes.MAX_COORDINATE for n in keypoints):
        return None
    points = np.array(keypoints, np.float64).reshape(-1, 3)
    labelled = points.any(axis=1)
    points[labelled, :2] = (points[labelled, :2] + (dx, dy)).round(boxes.DECIMALS)
    return list(map(plain, points.ravel().tolist())) if labelled.any() else None


def _spelled_like(key: Key, others: list[Any]) -> Key:
    """An id as text or as a number, whichever the file's other ids are."""
    if _all_text(others):
        return str(key)
    return int(key) if others and isinstance(key, str) and key.isdecimal() else key


def _lists_its_runs(shape: Any) -> bool:
    return isinstance(shape, dict) and isinstance(shape.get("counts"), list)


def _implied_area(row: Row) -> float:
    """The area that reading gives a record which states none."""
    return float(row.mask.area if row.mask else boxes.areas(row.xywh))
