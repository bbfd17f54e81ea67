"""Datumaro's own format, which CVAT exports too: a JSON file of items for each split."""

import math
import re
from pathlib import Path

import numpy as np
from msgspec import Raw

from labelproof.data.declarations import Skeleton
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files, geometry, poses
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.names import is_photo, without_extension
from labelproof.formats.records.groups import POINT, GroupIds, Member
from labelproof.formats.records.json_records import (
    Json,
    JsonFileSource,
    edited_outlines,
    set_member,
)
from labelproof.formats.records.values import (
    FLAGS,
    LAYER_FIELD,
    Invalid,
    NamedPoints,
    Shape,
    Unscored,
    box_and_angle,
    changed_values,
    coordinates,
    is_reshaped,
    label_of,
    plain_values,
    size_of,
)
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax.json_text import JsonEditor, as_dict, content, items, members
from labelproof.formats.syntax.text_rows import number

_GEOMETRY = ("bbox", "points", "rle")
_ROTATION = "rotation"


class DatumaroSource(JsonFileSource):
    """Annotations give their class as a position in the file's list of labels."""

    capacity = Capacity(
        "Datumaro",
        FLAGS,
        masks="any",
        corners=True,
        keypoints=True,
        attributes=True,
        tracks=True,
        layers=True,
    )

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("datumaro", given, _FILE.find(given.path, listing))
        if "items" not in (top := members(self.document.root)):
            raise InputError(tr('{path} has no "items", as a Datumaro file does.', path=self.path))
        self._categories = members(top.get("categories"))
        self._labels = items(members(self._categories.get("label")).get("labels"))
        self._names = [label_of(content(members(raw).get("name"))) for raw in self._labels]
        for raw in items(members(self._categories.get("points")).get("items")):
            own = as_dict(content(raw))
            if isinstance(names := own.get("labels"), list) and names:
                skeleton = poses.skeleton(len(names), names, own.get("joints"))
                self.skeletons[self._class_of(own)] = skeleton
        for at, raw in enumerate(self.tracked(items(top["items"]), progress)):
            self.read_image(_image(members(raw)), raw, "annotations", f"items[{at}]")
        self.choose_tags()
        self.finish(filter(None, self._names))

    def _class_of(self, entry: Json) -> str:
        position = number(entry.get("label_id"))
        is_listed = position.is_integer() and 0 <= position < len(self._names)
        return self._names[int(position)] if is_listed else ""

    def member_of(self, entry: Json) -> Member:
        group, kind = label_of(entry.get("group") or None) or None, entry.get("type")
        if kind == "points":
            return Member(group, POINT)
        return Member(group, self._class_of(entry) if kind in ("polygon", "ellipse") else None)

    def read_entry(self, entry: Json, size: Size | None) -> Shape:
        values = plain_values(as_dict(entry.get("attributes")))
        values |= (
            {LAYER_FIELD: entry[LAYER_FIELD]}
            if type(entry.get(LAYER_FIELD)) is int and entry[LAYER_FIELD]
            else {}
        )
        degrees, kind = values.pop(_ROTATION, 0), entry.get("type")
        shape = Shape.described(self._class_of(entry), values)
        if kind == "bbox":
            x, y, width, height = _numbers(entry.get("bbox"), 4, 4)
            shape.box = [x, y, x + width, y + height]
            shape.turn(degrees)
        elif kind == "polygon":
            shape.mask = Polygons([_numbers(entry.get("points"), 6)])
        elif kind == "ellipse":
            start, end = np.reshape(_numbers(entry.get("points"), 4, 4), (2, 2))
            shape.mask = geometry.ellipse(
                (start + end) / 2, (end - start) / 2, *coordinates([degrees])
            )
        elif kind == "mask":
            shape.mask = _read_mask(as_dict(entry.get("rle")))
        elif kind == "points" and (shape.label in self.skeletons or entry.get("group")):
            shape.points = _read_points(entry, self.skeletons.get(str(shape.label)))
        elif kind != "label":
            raise Unscored(tr("Points, lines, cuboids and captions"))
        return shape

    def fields_of_image(self, own_image: int) -> Fields:
        return as_dict(content(members(self.array_of(own_image)[0]).get("attr")))

    def edit_images(self, editor: JsonEditor, changes: Changes) -> None:
        """The list of labels takes the new names and the new classes."""
        names = [changes.renamed.get(name, name) for name in self._names]
        for raw, old, new in zip(self._labels, self._names, names, strict=True):
            editor.update(raw, {"name": new} if new != old else {})
        used = dict.fromkeys(self.spelled(row).name for row in changes.written)
        added = [
            {"name": name, "parent": "", "attributes": []} for name in used if name not in names
        ]
        self._positions = {
            name: at for at, name in enumerate([*names, *(own["name"] for own in added)])
        }
        if "label" in self._categories:
            editor.resize_member(self._categories["label"], "labels", (), added)
        elif added:
            categories = as_dict(content(members(self.document.root).get("categories")))
            editor.update(
                self.document.root, {"categories": categories | {"label": {"labels": added}}}
            )
        super().edit_images(editor, changes)

    def edited(
        self, entries: list[Json], before: Row | None, after: Row, ids: GroupIds
    ) -> list[Json]:
        own = list(map(self.member_of, entries))
        old = [entry for entry in entries if entry.get("type") != "points"]
        new, pose = (
            list(edited_outlines(old, before, after, self._edit_outline)),
            entries[len(old) :],
        )
        if after.keypoints and (pose or not new or any(point[2] for point in after.keypoints)):
            new.append(entry := pose[0] if pose else _new_entry("points"))
            if not (pose and before and before.keypoints == after.keypoints):
                entry["points"] = [value for point in after.keypoints for value in point[:2]]
                entry["visibility"] = [1 if v == 1 else 2 * (v > 0) for *_, v in after.keypoints]
            _describe(entry, before if pose else None, after)
        needs_group = len(new) > 1 or (
            new[0]["type"] == "points" and after.name not in self.skeletons
        )
        group = ids.new_for(after, own, needs_group, False) or (entries and entries[0].get("group"))
        for entry in new:
            entry |= {"label_id": self._positions[after.name]} | ({"group": group} if group else {})
        return new

    def _edit_outline(self, entry: Json, before: Row | None, after: Row) -> None:
        if not entry:
            entry |= _new_entry("label")
        _describe(entry, before, after)
        if self.labels_images or not is_reshaped(before, after):
            return
        shift = before and geometry.shift_between(before.mask, after.mask)
        if shift is not None and entry["type"] == "ellipse":
            entry["points"] = geometry.rounded(
                np.add(coordinates(entry["points"]), np.tile(shift, 2))
            ).tolist()
            return
        for name in _GEOMETRY:
            entry.pop(name, None)
        xywh, degrees = box_and_angle(after)
        if isinstance(after.mask, Runs):
            rle = {"counts": after.mask.counts.decode(), "size": list(after.mask.size[::-1])}
            entry |= {"type": "mask", "rle": rle}
        elif after.mask:
            entry |= {"type": "polygon", "points": after.mask.outlines()[0].ravel().tolist()}
        else:
            entry |= {"type": "bbox", "bbox": xywh.tolist()}
        entry.setdefault(LAYER_FIELD, 0)
        if degrees or _ROTATION in entry["attributes"]:
            entry["attributes"][_ROTATION] = float(degrees)

    def add_images(self, editor: JsonEditor, new: dict[int, list[Json]]) -> None:
        added = []
        for at, annotations in new.items():
            name, size = self.binding.images.names[at], self.known_size(at)
            image = {"path": name} | ({"size": list(size[::-1])} if size else {})
            added.append(
                {"id": without_extension(name), "annotations": annotations, "image": image}
            )
        editor.resize_member(self.document.root, "items", (), added)


def _image(item: dict[str, Raw]) -> ImageEntry:
    """An item's id is its photo's name without the extension. Sizes give the height first."""
    name, image = label_of(content(item.get("id"))), as_dict(content(item.get("image")))
    path, sides = label_of(image.get("path")), image.get("size")
    size = size_of(*sides[::-1]) if isinstance(sides, list) and len(sides) == 2 else None
    if is_photo(path) and without_extension(path).replace("\\", "/").endswith(name):
        return ImageEntry(name and name + path[path.rindex(".") :], size=size)
    return ImageEntry(name, size=size, alias=path or None)


def _numbers(values: object, least: int, most: float = math.inf) -> list[float]:
    if not isinstance(values, list) or len(values) % 2 or not least <= len(values) <= most:
        raise Invalid(tr("A shape has the wrong number of coordinates"))
    return coordinates(values)


def _read_mask(rle: Json) -> Runs:
    sides, counts = rle.get("size"), str(rle.get("counts"))
    size = size_of(*sides[::-1]) if isinstance(sides, list) and len(sides) == 2 else None
    if not (size and (mask := Runs.checked([counts.encode()], [size])[0])):
        raise Invalid(tr("The runs of a mask do not add up to its size"))
    return mask


def _read_points(entry: Json, skeleton: Skeleton | None) -> NamedPoints:
    places = geometry.rounded(_numbers(entry.get("points"), 2)).reshape(-1, 2).tolist()
    seen = own if isinstance(own := entry.get("visibility"), list) else [2] * len(places)
    names = skeleton.names if skeleton else poses.skeleton(len(places)).names
    if not len(seen) == len(places) == len(names):
        raise Invalid(tr("A pose has another number of points than its class"))
    points = zip(names, places, coordinates(seen), strict=True)
    return {name: [x, y, v] if v > 0 else [0, 0, 0] for name, (x, y), v in points}


def _new_entry(kind: str) -> Json:
    layer = {} if kind == "label" else {LAYER_FIELD: 0}
    return {"id": 0, "type": kind, "attributes": {}, "group": 0, "label_id": 0} | layer


def _describe(entry: Json, before: Row | None, after: Row) -> None:
    attributes = entry["attributes"] = as_dict(entry.get("attributes"))
    for name, value in changed_values(before, after, attributes, "is_crowd").items():
        if name == LAYER_FIELD:
            entry[name] = value or 0
        else:
            set_member(attributes, name, value)


def _guess(file: Path) -> Recognised | None:
    head = files.peek(file)
    signs = (
        r'"dm_format_version"\s*:|"categories"\s*:\s*\{\s*("(label|points|mask)"|\})|"label_id"\s*:'
    )
    if not (
        re.match(r"\s*\{", head)
        and re.search(signs, head)
        and re.search(r'"(items|labels)"\s*:', head)
    ):
        return None
    scored = re.search(r'"score"\s*:\s*0\.\d', head)
    return Recognised(tr("Datumaro items"), "predictions" if scored else "ground_truth")


_FILE = SingleFile("Datumaro", (".json",), _guess)
DATUMARO = Format(tr("Datumaro, a JSON file per split"), DatumaroSource, _FILE.recognise)
