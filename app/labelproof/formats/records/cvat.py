"""CVAT for images 1.1: one XML file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.records import cvat_shapes, groups
from labelproof.formats.records.base import Invalid, RecordSource, label_of
from labelproof.formats.records.cvat_shapes import attributes_of, group_of
from labelproof.formats.records.groups import Group, GroupIds
from labelproof.formats.single_file import SingleFile
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax import xml_text
from labelproof.formats.syntax.text_rows import number
from labelproof.formats.syntax.xml_text import Node, XmlEditor, text_of

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_READ = ("label", "score", *cvat_shapes.SWITCHES, *cvat_shapes.GEOMETRY)


class CvatSource(RecordSource[list["Element"]]):
    capacity = Capacity("CVAT", sum(cvat_shapes.SWITCHES.values()), masks="any")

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

    def _read_image(self, image: "Element") -> None:
        if not (name := image.get("name", "").replace("\\", "/")):
            raise Invalid("An image has no name")
        size = plausible_size(number(image.get("width")), number(image.get("height")))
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
        for image, own in changes.by_image().items():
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

    def _edit(self, editor: XmlEditor, image: "Element", changes: Changes) -> None:
        shapes = image.iterchildren("*")
        ids = GroupIds(Group(label_of(s.get("label")), group_of(s) or "") for s in shapes)
        added: list[Node] = []
        for record in changes.deleted:
            for element in self.handles[record]:
                editor.remove(element)
        for record, edit in changes.edited.items():
            (before, after), elements = map(self.spelled, edit), self.handles[record]
            group = ids.new_for(after, before, group_of(elements[0]))
            parts = zip_longest(elements, groups.parts_of(before), groups.parts_of(after))
            for element, old, new in parts:
                if new is None:
                    editor.remove(element)
                elif old is None:
                    added += cvat_shapes.nodes(new, group or group_of(elements[0]))
                else:
                    cvat_shapes.update(editor, element, old, new, group)
        for node in added + self._new_shapes(changes, ids):
            editor.append(image, node)

    def _new_shapes(self, changes: Changes, ids: GroupIds) -> list[Node]:
        rows = map(self.spelled, changes.added)
        return [node for row in rows for node in cvat_shapes.nodes(row, ids.new_for(row))]


def _image(frame: int, name: str, size: Size | None, shapes: list[Node]) -> Node:
    sides = {"width": str(size[0]), "height": str(size[1])} if size else {}
    return Node("image", shapes, {"id": str(frame), "name": name} | sides)


def _label(name: str, attributes: Iterable[str] = ()) -> Node:
    kind = [Node("mutable", "False"), Node("input_type", "text")]
    values = [Node("default_value"), Node("values")]
    declared = [Node("attribute", [Node("name", field), *kind, *values]) for field in attributes]
    return Node("label", [Node("name", name), Node("attributes", declared)])


def _render(draft: Draft) -> dict[str, bytes]:
    images, attributes = [], defaultdict[str, set[str]](set)
    for image, name in enumerate(draft.images.names):
        ids, shapes = GroupIds(), []
        for at in draft.ids_by_image[image]:
            row = draft.rows[at]
            fields = {n: text for n, text in draft.fields(at).items() if n != "group_id"}
            shapes += cvat_shapes.nodes(row, ids.new_for(row), fields)
            children = (child for child in shapes[-1].content if isinstance(child, Node))
            attributes[row.name].update(child.attributes["name"] for child in children)
        images.append(_image(image, name, draft.size(image), shapes))
    labels = Node("labels", [_label(name, sorted(attributes[name])) for name in draft.classes])
    task = Node("task", [Node("size", str(len(images))), Node("mode", "annotation"), labels])
    root = Node("annotations", [Node("version", "1.1"), Node("meta", [task]), *images])
    return {"": xml_text.document(root, "  ")}


def _guess(file: Path) -> Recognised | None:
    head = files.peek(file)
    if not (head.lstrip().startswith("<") and re.search(r"<annotations[\s>]", head)):
        return None
    scored = '<attribute name="score">' in head
    return Recognised("CVAT for images", "predictions" if scored else "ground_truth")


_FILE = SingleFile("CVAT", (".xml",), _guess)
CVAT = Format("CVAT for images, one XML file", CvatSource, _FILE.recognise)
EXPORT = Export(".xml", CvatSource.capacity, _render, fields=True)
