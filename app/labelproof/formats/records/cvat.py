"""CVAT for images 1.1: one XML file."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from labelproof.data.columns import ATTRIBUTES
from labelproof.data.declarations import Attribute, Skeleton
from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields, attributes_in_use
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.records import cvat_shapes, groups
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.cvat_shapes import (
    CROWD,
    OCCLUDED,
    OCCLUDED_FLAG,
    ShapeWriter,
    label_markup,
    member_of,
)
from labelproof.formats.records.orders import fitting_skeleton
from labelproof.formats.records.values import (
    FLAGS,
    LAYER_FIELD,
    SWITCHES,
    TRACK_FIELD,
    Invalid,
    Values,
    label_of,
    size_of,
    values_of,
)
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax import xml_text
from labelproof.formats.syntax.xml_text import Element, XmlEditor, markup, markup_of, text_of

_NOT_ATTRIBUTES = ("score", TRACK_FIELD, LAYER_FIELD, *SWITCHES)
_NO_SUBSET = "default"


class CvatSource(RecordSource[list[Element]]):
    capacity = Capacity(
        "CVAT",
        FLAGS,
        masks="any",
        corners=True,
        keypoints=True,
        attributes=True,
        tracks=True,
        layers=True,
    )

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("cvat", given, _FILE.find(given.path, listing))
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        try:
            self._root = root = xml_text.parse_file(data, self.path, self.encoding)
        except SyntaxError as error:
            message = tr("{path} is not well-formed XML: {error}.", path=self.path, error=error.msg)
            raise InputError(message) from error
        self._labels = labels = cvat_shapes.read_labels(root.find("meta//labels"))
        self.skeletons = {name: own.skeleton for name, own in labels.items() if own.skeleton}
        self.declared_attributes = {name for own in labels.values() for name in own.attributes}
        is_taken = root.find(f"image/*/attribute[@name='{OCCLUDED}']") is not None
        self._flag = OCCLUDED_FLAG if is_taken or OCCLUDED in self.declared_attributes else OCCLUDED
        self._reader = cvat_shapes.ShapeReader(labels, self._flag)
        self._elements: list[Element] = []
        for element in self.tracked(images := root.findall("image"), progress):
            with self.reading(self.path, element.sourceline):
                self._read_image(element)
        if tracks := root.findall("track"):
            if not images:
                raise InputError(
                    tr("{path} is CVAT for video. Export it as CVAT for images.", path=self.path)
                )
            place = str(self.path), tr("line {line}", line=tracks[0].sourceline)
            self.faults.unscored(tr("Tracks"), place, len(tracks))
        self.choose_tags()
        self.straighten_boxes()
        other_kind = {True: ("rectangle", "polygon", "mask", "skeleton"), False: ("tag",)}
        kinds = {name: text_of(label.element.find("type")) for name, label in labels.items()}
        self.finish(name for name in labels if kinds[name] not in other_kind[self.labels_images])

    def _read_image(self, image: Element) -> None:
        if not (name := image.get("name", "").replace("\\", "/")):
            raise Invalid(tr("An image has no name"))
        size, subset = size_of(image.get("width"), image.get("height")), image.get("subset", "")
        # The tasks of a project may use the same names, and keep their photos by subset.
        alias, split = f"{subset}/{name}" if subset else None, subset * (subset != _NO_SUBSET)
        self.images.append(ImageEntry(name, size=size, alias=alias, split=split))
        self._elements.append(image)
        found, own = [], len(self.images) - 1
        for element in image.iterchildren("*"):
            with self.reading(self.path, element.sourceline):
                shape = self._reader.read(element, size)
                if element.tag == "tag":
                    self.add_tag(own, shape, [element])
                else:
                    found.append((shape, cvat_shapes.group_of(element), element))
        for shape, parts in groups.joined(found):
            with self.reading(self.path, parts[0].sourceline):
                self.add(own, shape, parts)

    def attributes_of(self, class_name: str) -> list[Attribute]:
        label = self._labels.get(str(self.binding.key_of.get(class_name)))
        in_use = super().attributes_of(class_name)
        if not label:
            return in_use
        own = self.as_written.label == self.binding.classes.index(class_name)
        found = {attribute.name: attribute for attribute in in_use if own.any()}
        if not (self.labels_images or label.skeleton):
            found[self._flag] = Attribute(self._flag, "switch", (), False)
        return [
            own for name, own in (found | label.attributes).items() if name not in _NOT_ATTRIBUTES
        ]

    def colour(self, class_name: str) -> str | None:
        label = self._labels.get(str(self.binding.key_of.get(class_name)))
        text = text_of(label.element.find("color")) if label else ""
        return text if re.fullmatch(r"#[0-9a-fA-F]{6}", text) else None

    def fields_of_image(self, own_image: int) -> Fields:
        read = ("id", "name", "width", "height", "subset")
        return {name: text for name, text in self._elements[own_image].items() if name not in read}

    def other_fields(self) -> list[str]:
        return ["meta"] * (self._root.find("meta//created") is not None)

    def text_of_record(self, record: int) -> str:
        return markup("image", list(map(markup_of, self.handles[record])))

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        editor = XmlEditor(self.files.originals[self.path], self.path, self._root, self.encoding)
        frames = (element.get("id", "") for element in self._root.iterchildren("image"))
        new_ids = count(1 + max([-1, *(int(frame) for frame in frames if frame.isdecimal())]))
        edited = {element for record in changes.edited for element in self.handles[record]}
        gone = {element for record in changes.deleted for element in self.handles[record]}
        for image, own in changes.by_image():
            if image in self.own_images:
                element = self._elements[self.own_images[image]]
                for shape in self._edit(editor, element.findall("*"), own):
                    editor.append(element, shape)
            else:
                name, size = self.binding.images.names[image], self.known_size(image)
                shapes = self._edit(editor, [], own)
                editor.append(self._root, _image(next(new_ids), name, size, shapes))
        self._rename(editor, changes, edited | gone)
        self._declare(editor, changes)
        return {self.path: editor.result()}

    def _edit(self, editor: XmlEditor, shapes: list[Element], changes: Changes) -> list[str]:
        """Returns the elements to add to the image."""
        posed = {changes.renamed.get(name, name) for name in self.skeletons}
        writer, added = ShapeWriter(self._flag, self.labels_images, shapes, posed), []
        for rewritten in (*changes.edited, *changes.deleted):
            writer.ids.release(map(member_of, self.handles[rewritten]))
        for record, before, after, text in self.edits(changes):
            present = [] if record is None else self.handles[record]
            if after is None:
                added += editor.replace(present, [])
            elif before is None:
                added += writer.new(after, self.points.skeleton_for(after))
            elif text is None:
                added += writer.edit(
                    editor, present, before, after, self.points.skeleton_for(after)
                )
            else:
                former = XmlEditor(text.encode(), self.path)
                skeleton = self.points.skeleton_for(after)
                more = writer.edit(former, former.root.findall("*"), before, after, skeleton)
                restored = map(markup_of, xml_text.parse(former.result()))
                added += editor.replace(present, [*restored, *more])
        return added

    def _rename(self, editor: XmlEditor, changes: Changes, done: set[Element]) -> None:
        """In the list of labels, and in the shapes that are not objects."""
        if not changes.renamed:
            return
        listed = self._root.findall("meta//label")
        for label in listed:
            own = label.find("parent") if text_of(label.find("parent")) else label.find("name")
            if own is not None and text_of(own) in changes.renamed:
                editor.set_text(own, changes.renamed[text_of(own)])
        for shape in (*self._root.findall("image/*"), *self._root.findall("track")):
            if shape not in done and (new := changes.renamed.get(label_of(shape.get("label")))):
                editor.set_tag(shape, str(shape.tag), dict(shape.items()) | {"label": new})

    def _declare(self, editor: XmlEditor, changes: Changes) -> None:
        """The classes and attributes that the changes bring. CVAT drops undeclared ones."""
        if (listed := self._root.find("meta//labels")) is None:
            return
        labels = {changes.renamed.get(name, name): own for name, own in self._labels.items()}
        keys = {changes.renamed.get(key, key) for key in self.class_keys}
        earlier = [before for before, _ in changes.edited.values()]
        earlier += [row.former for row in changes.written if row.former]
        known = {
            (changes.renamed.get(row.name, row.name), name)
            for row in earlier
            for name in values_of(row, CROWD)
        }
        by_class = defaultdict[str, list[Row]](list)
        for row in changes.written:
            by_class[self.spelled(row).name].append(row)
        for name, rows in by_class.items():
            used = _declarations((values_of(row, CROWD) for row in rows), self._flag)
            if name in labels:
                own, parent = labels[name].attributes, labels[name].element.find("attributes")
                for new in used:
                    is_crowd = new.name == CROWD and "iscrowd" in own
                    if parent is not None and not (
                        new.name in own or is_crowd or (name, new.name) in known
                    ):
                        editor.append(parent, cvat_shapes.attribute_markup(new))
            elif name not in keys:
                posed = next((self.points.skeleton_for(row) for row in rows if row.keypoints), None)
                for label in label_markup(name, used, posed):
                    editor.append(listed, label)


def _declarations(
    objects: Iterable[Values], flag: str, declared: Iterable[Attribute] = ()
) -> list[Attribute]:
    """For the values that are written as `<attribute>` elements."""
    found = {own.name: own for own in (*attributes_in_use(objects), *declared)}
    return [own for name, own in found.items() if name not in (flag, LAYER_FIELD, "source")]


def _image(frame: int, name: str, size: Size | None, shapes: list[str], subset: str = "") -> str:
    own = {"id": str(frame), "name": name} | ({"subset": subset} if subset else {})
    sides = {"width": str(size[0]), "height": str(size[1])} if size else {}
    return markup("image", shapes, own | sides)


def _flag_name(draft: Draft) -> str:
    """An attribute that is named like CVAT's own switch becomes that switch, if it is one."""
    for own in filter(None, draft.objects.cells(ATTRIBUTES)):
        if OCCLUDED_FLAG in own or own.get(OCCLUDED, 0) not in (0, 1):
            return OCCLUDED_FLAG
    return OCCLUDED


def _render(draft: Draft) -> dict[str, bytes]:
    source, flag, names = draft.source, _flag_name(draft), draft.written_names()
    subsets = [draft.split_of(at) or _NO_SUBSET * bool(draft.splits) for at in range(len(names))]
    images, skeletons = [], dict[str, Skeleton]()
    values = defaultdict[str, list[Values]](list)
    for image, rows in enumerate(draft.by_image()):
        writer, shapes = ShapeWriter(flag, source.labels_images), []
        for row in rows:
            fields = {n: text for n, text in draft.fields(row.id).items() if n not in _OWN_FIELDS}
            if row.keypoints and row.name not in skeletons:
                skeletons[row.name] = fitting_skeleton(row, [source.skeleton_of(row.name)])
            shapes += writer.new(row, skeletons.get(row.name, Skeleton(())), fields)
            values[row.name].append({**fields, **values_of(row, CROWD)})
        images.append(_image(image, names[image], draft.size(image), shapes, subsets[image]))
    labels: list[str] = []
    for name in draft.classes:
        attributes = _declarations(values[name], flag, source.attributes_of(name))
        labels += label_markup(name, attributes, skeletons.get(name))
    about = [markup("size", str(len(images))), markup("mode", "annotation")]
    if draft.splits:
        tasks = [markup("task", [markup("subset", subset)]) for subset in dict.fromkeys(subsets)]
        about = [markup("tasks", tasks)]
    meta = markup("project" if draft.splits else "task", [*about, markup("labels", labels)])
    root = markup("annotations", [markup("version", "1.1"), markup("meta", [meta]), *images])
    return {"": (root.replace("\t", "  ") + "\n").encode()}


def _guess(file: Path) -> Recognised | None:
    head = files.peek(file)
    if not (head.lstrip().startswith("<") and re.search(r"<annotations[\s>]", head)):
        return None
    scored = '<attribute name="score">' in head
    return Recognised(tr("CVAT for images"), "predictions" if scored else "ground_truth")


_OWN_FIELDS = ("group_id", TRACK_FIELD, LAYER_FIELD)
_FILE = SingleFile("CVAT", (".xml",), _guess)
CVAT = Format(tr("CVAT for images, one XML file"), CvatSource, _FILE.recognise)
EXPORT = Export(
    ".xml", CvatSource.capacity, _render, fields=True, splits=True, verbatim=True, image_labels=True
)
