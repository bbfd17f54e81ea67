"""VGG Image Annotator (VIA) 1 and 2: a JSON export or project. An attribute gives the class."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec import Raw

from labelproof.data.declarations import Attribute, AttributeValue
from labelproof.data.masks import Polygons, Size
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.records.groups import GroupIds
from labelproof.formats.records.json_records import Json, JsonFileSource, set_member
from labelproof.formats.records.values import (
    FLAGS,
    UNNAMED,
    Invalid,
    Shape,
    Unscored,
    changed_values,
    coordinates,
    is_reshaped,
    label_of,
    typed,
    value_text,
)
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax.json_text import JsonEditor, as_dict, content, items, members, plain

_BOX, _POINTS = ("x", "y", "width", "height"), ("all_points_x", "all_points_y")
_CLASS_ATTRIBUTES = ("class", "label", "category", "name", "names", "object", "type", "kind")
_SHAPE, _ANSWERS = "shape_attributes", "region_attributes"


class ViaSource(JsonFileSource):
    capacity = Capacity(
        "VIA", FLAGS, masks="one polygon", attributes=True, tracks=True, layers=True
    )

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("via", given, _FILE.find(given.path, listing))
        self._top = members(self.document.root)
        self._list = self._top.get("_via_img_metadata", self.document.root)
        self._declared = as_dict(as_dict(content(self._top.get("_via_attributes"))).get("region"))
        images = members(self._list) or {f"[{at}]": raw for at, raw in enumerate(items(self._list))}
        self._class = self._class_attribute(list(images.values()))
        self.classless = self._class is None
        for key, raw in self.tracked(list(images.items()), progress):
            name = label_of(content(members(raw).get("filename")))
            self.read_image(ImageEntry(name), raw, "regions", key)
        self.finish(self._options(self._class))

    def _class_attribute(self, images: list[Raw]) -> str | None:
        """One that is named like a class, or else the one that most regions have."""
        answers = (as_dict(region.get(_ANSWERS)) for raw in images for region in _regions(raw))
        used = Counter(name for own in answers for name, answer in own.items() if _text(answer))
        names = [name for name, _ in used.most_common()] or list(self._declared)
        usual = (name for like in _CLASS_ATTRIBUTES for name in names if name.lower() == like)
        found = next(usual, None) or next(iter(names), None)
        if len(names) > 1:
            message = tr('Classes are taken from the attribute "{name}".', name=found)
            self.faults.add("unknown-class", "note", message, (str(self.path), ""))
        return found

    def _options(self, attribute: str | None) -> list[str]:
        return list(as_dict(as_dict(self._declared.get(attribute or "")).get("options")))

    def entries(self, own_image: int) -> list[Json]:
        return _regions(self.array_of(own_image)[0])

    def read_entry(self, entry: Json, size: Size | None) -> Shape:
        texts = {name: _text(answer) for name, answer in as_dict(entry.get(_ANSWERS)).items()}
        label = UNNAMED if self._class is None else texts.pop(self._class, "")
        values = {n: text if self._options(n) else typed(text) for n, text in texts.items() if text}
        shape, place = Shape.described(label, values), as_dict(entry.get(_SHAPE))
        if (kind := place.get("name")) == "rect":
            x, y, width, height = coordinates(map(place.get, _BOX))
            shape.box = [x, y, x + width, y + height]
        elif kind in ("circle", "ellipse"):
            radii = ("r", "r") if kind == "circle" else ("rx", "ry")
            numbers = coordinates(map(place.get, ("cx", "cy", *radii)))
            (radians,) = coordinates([place.get("theta") or 0])
            shape.mask = geometry.ellipse(numbers[:2], numbers[2:], math.degrees(radians))
        elif kind == "polygon":
            xs, ys = (
                coordinates(own) if isinstance(own := place.get(n), list) else [] for n in _POINTS
            )
            if len(xs) != len(ys) or len(xs) < 3:
                raise Invalid(tr("A shape has too few points"))
            shape.mask = Polygons([np.column_stack([xs, ys]).ravel().tolist()])
        elif kind in ("point", "polyline"):
            raise Unscored(tr("Points and lines"))
        else:
            raise Invalid(tr('A region has an unknown "name"'))
        return shape

    def attributes_of(self, class_name: str) -> list[Attribute]:
        found = {own.name: own for own in super().attributes_of(class_name)}
        for name, declared in self._declared.items():
            if name != self._class and as_dict(declared).get("type") in ("dropdown", "radio"):
                default = _text(declared.get("default_options")) or None
                found[name] = Attribute(name, "choice", tuple(self._options(name)), default)
        return list(found.values())

    def fields_of_image(self, own_image: int) -> Fields:
        return as_dict(content(members(self.array_of(own_image)[0]).get("file_attributes")))

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        if self.classless and self.spelled(row).name != UNNAMED:
            yield tr("This file has no attribute for the class")

    def edited(
        self, entries: list[Json], before: Row | None, after: Row, ids: GroupIds
    ) -> list[Json]:
        entry = entries[0] if entries else {}
        if is_reshaped(before, after):
            entry[_SHAPE] = _place(as_dict(entry.get(_SHAPE)), before, after)
        answers = entry[_ANSWERS] = as_dict(entry.get(_ANSWERS))
        changed = changed_values(before, after, answers)
        if self._class and _text(answers.get(self._class)) != after.name:
            changed[self._class] = after.name
        for name, value in changed.items():
            set_member(answers, name, self._answer(name, value, answers.get(name)))
        return [entry]

    def _answer(self, name: str, value: AttributeValue | None, old: object) -> object:
        if isinstance(old, dict) or as_dict(self._declared.get(name)).get("type") == "checkbox":
            return dict.fromkeys(filter(None, value_text(value).split(", ")), True)
        return None if value is None else value_text(value, _text(old))

    def edit_array(self, editor: JsonEditor, own_image: int, changes: Changes) -> None:
        """VIA 1 numbers the regions as the members of an object."""
        parent, name = self.array_of(own_image)
        if not isinstance(content(members(parent).get(name)), dict):
            super().edit_array(editor, own_image, changes)
            return
        removed, added = self.apply(regions := self.entries(own_image), changes)
        kept = [region for at, region in enumerate(regions) if at not in removed] + added
        editor.assign(members(parent)[name], {str(at): region for at, region in enumerate(kept)})

    def add_images(self, editor: JsonEditor, new: dict[int, list[Json]]) -> None:
        """An image is known by its name and the size of its file."""
        images, listed = self.binding.images, {}
        for at, regions in new.items():
            size = photo.stat().st_size if (photo := images.photos[at]) and photo.is_file() else -1
            own = {"filename": images.names[at], "size": size, "regions": regions}
            listed[f"{images.names[at]}{size}"] = own | {"file_attributes": {}}
        if members(self._list):
            editor.update(self._list, listed)
        else:
            editor.resize(self._list, items(self._list), (), list(listed.values()))
        if "_via_image_id_list" in self._top:
            editor.resize_member(self.document.root, "_via_image_id_list", (), list(listed))


def _regions(image: Raw) -> list[Json]:
    listed = members(image).get("regions")
    return [as_dict(content(raw)) for raw in items(listed) or members(listed).values()]


def _text(answer: object) -> str:
    """Of check boxes, the names of those that are on."""
    if isinstance(answer, dict):
        return ", ".join(name for name, on in answer.items() if on)
    return value_text(answer).strip() if isinstance(answer, AttributeValue) else ""


def _place(old: Json, before: Row | None, after: Row) -> Json:
    shift = before and geometry.shift_between(before.mask, after.mask)
    if shift is not None and old.get("name") in ("circle", "ellipse"):
        centre = geometry.rounded(geometry.rounded(coordinates([old["cx"], old["cy"]])) + shift)
        return old | dict(zip(("cx", "cy"), map(plain, centre.tolist()), strict=True))
    if after.mask:
        axes = ([*map(plain, axis)] for axis in after.mask.outlines()[0].T.tolist())
        return {"name": "polygon", **dict(zip(_POINTS, axes, strict=True))}
    return {"name": "rect", **dict(zip(_BOX, map(plain, after.xywh.tolist()), strict=True))}


def _guess(file: Path) -> Recognised | None:
    signs = r'"(shape_attributes|file_attributes|_via_img_metadata)"\s*:'
    if not re.search(signs, files.peek(file)):
        return None
    return Recognised(tr("VGG Image Annotator regions"), "ground_truth")


_FILE = SingleFile("VIA", (".json",), _guess)
VIA = Format(tr("VGG Image Annotator, one JSON file"), ViaSource, _FILE.recognise)
