"""CVAT for images 1.1: one XML file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.records import cvat_shapes, groups
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.cvat_shapes import attributes_of, group_of
from labelproof.formats.records.groups import Group, GroupIds
from labelproof.formats.records.values import (
    SWITCHES,
    Invalid,
    label_of,
    size_of,
)
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax import xml_text
from labelproof.formats.syntax.xml_text import Element, XmlEditor, markup, text_of

_READ = ("label", "score", *SWITCHES, *cvat_shapes.GEOMETRY)


class CvatSource(RecordSource[list[Element]]):
    capacity = Capacity("CVAT", sum(SWITCHES.values()), masks="any")

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("cvat", _FILE.find(given.path, listing))
        try:
            self._root = xml_text.parse(self.files.read(self.path, files.MAX_FILE_BYTES))
        except SyntaxError as error:
            raise InputError(f"{self.path} is not well-formed XML: {error.msg}.") from error
        self._elements: list[Element] = []
        found = self._root.findall("image")
        for element in files.tracked(found, f"Reading {self.path.name}", progress):
            with self.reading(self.path, f"line {element.sourceline}"):
                self._read_image(element)
        if tracks := self._root.findall("track"):
            if not found:
                raise InputError(f"{self.path} is CVAT for video. Export it as CVAT for images.")
            place = str(self.path), f"line {tracks[0].sourceline}"
            self.faults.unscored("Tracks", place, len(tracks))
        self._labels = self._root.find("meta//labels")
        names = () if self._labels is None else map(text_of, self._labels.findall("label/name"))
        self._listed = list(filter(None, names))
        self.finish(given, self._listed)

    def _read_image(self, image: Element) -> None:
        if not (name := image.get("name", "").replace("\\", "/")):
            raise Invalid("An image has no name")
        size = size_of(image.get("width"), image.get("height"))
        # The tasks of a project may use the same names, and keep their photos by subset.
        alias = f"{image.get('subset')}/{name}" if image.get("subset") else None
        self.images.append(ImageEntry(name, size=size, alias=alias))
        self._elements.append(image)
        found = []
        for element in image.iterchildren("*"):
            with self.reading(self.path, f"line {element.sourceline}"):
                found.append((cvat_shapes.read(element, size), group_of(element), element))
        for shape, parts in groups.joined(found):
            with self.reading(self.path, f"line {parts[0].sourceline}"):
                self.add(len(self.images) - 1, shape, parts)

    def fields_of_record(self, record: int) -> Fields:
        element = self.handles[record][0]
        values = {name: text_of(child) for name, child in attributes_of(element).items()}
        return {n: text for n, text in (dict(element.items()) | values).items() if n not in _READ}

    def fields_of_image(self, own_image: int) -> Fields:
        pairs = self._elements[own_image].items()
        return {name: text for name, text in pairs if name not in ("id", "name", "width", "height")}

    def other_fields(self) -> list[str]:
        return ["meta"] * (self._root.find("meta//created") is not None)

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        editor = XmlEditor(self.files.originals[self.path], self.path, self._root)
        frames = (element.get("id", "") for element in self._root.iterchildren("image"))
        new_ids = count(1 + max([-1, *(int(frame) for frame in frames if frame.isdecimal())]))
        for image, own in changes.by_image():
            if image in self.own_images:
                self._edit(editor, self._elements[self.own_images[image]], own)
            else:
                name, size = self.binding.images.names[image], self.known_size(image)
                shapes = self._new_shapes(own, GroupIds())
                editor.append(self._root, _image(next(new_ids), name, size, shapes))
        for name in dict.fromkeys(self.spelled(row).name for row in changes.written):
            if self._labels is not None and name not in (*self._listed, *self.class_keys):
                editor.append(self._labels, _label(name))
        return {self.path: editor.result()}

    def _edit(self, editor: XmlEditor, image: Element, changes: Changes) -> None:
        shapes = image.iterchildren("*")
        ids = GroupIds(Group(label_of(s.get("label")), group_of(s) or "") for s in shapes)
        added: list[str] = []
        removed = [element for record in changes.deleted for element in self.handles[record]]
        for record, edit in changes.edited.items():
            (before, after), elements = map(self.spelled, edit), self.handles[record]
            group = ids.new_for(after, before, group_of(elements[0]))
            changed, gone, come = groups.paired(elements, before, after)
            for element, old, new in changed:
                cvat_shapes.update(editor, element, old, new, group)
            removed += gone
            for new in come:
                added += cvat_shapes.elements(new, group or group_of(elements[0]))
        for element in removed:
            editor.remove(element)
        for shape in added + self._new_shapes(changes, ids):
            editor.append(image, shape)

    def _new_shapes(self, changes: Changes, ids: GroupIds) -> list[str]:
        rows = map(self.spelled, changes.added)
        return [each for row in rows for each in cvat_shapes.elements(row, ids.new_for(row))]


def _image(frame: int, name: str, size: Size | None, shapes: list[str]) -> str:
    sides = {"width": str(size[0]), "height": str(size[1])} if size else {}
    return markup("image", shapes, {"id": str(frame), "name": name} | sides)


def _label(name: str, attributes: Iterable[str] = ()) -> str:
    kind = [markup("mutable", "False"), markup("input_type", "text")]
    values = [markup("default_value"), markup("values")]
    declared = [
        markup("attribute", [markup("name", field), *kind, *values]) for field in attributes
    ]
    return markup("label", [markup("name", name), markup("attributes", declared)])


def _render(draft: Draft) -> dict[str, bytes]:
    images, attributes = [], defaultdict[str, set[str]](set)
    for image, rows in enumerate(draft.by_image()):
        ids, shapes = GroupIds(), []
        for row in rows:
            fields = {n: text for n, text in draft.fields(row.id).items() if n != "group_id"}
            shapes += cvat_shapes.elements(row, ids.new_for(row), fields)
            attributes[row.name].update(cvat_shapes.attribute_values(row, fields))
        images.append(_image(image, draft.images.names[image], draft.size(image), shapes))
    labels = markup("labels", [_label(name, sorted(attributes[name])) for name in draft.classes])
    task = markup("task", [markup("size", str(len(images))), markup("mode", "annotation"), labels])
    root = markup("annotations", [markup("version", "1.1"), markup("meta", [task]), *images])
    return {"": (root.replace("\t", "  ") + "\n").encode()}


def _guess(file: Path) -> Recognised | None:
    head = files.peek(file)
    if not (head.lstrip().startswith("<") and re.search(r"<annotations[\s>]", head)):
        return None
    scored = '<attribute name="score">' in head
    return Recognised("CVAT for images", "predictions" if scored else "ground_truth")


_FILE = SingleFile("CVAT", (".xml",), _guess)
CVAT = Format("CVAT for images, one XML file", CvatSource, _FILE.recognise)
EXPORT = Export(".xml", CvatSource.capacity, _render, fields=True)
