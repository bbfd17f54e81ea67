"""Pascal VOC: an XML file per image. Corners are taken as written, with no shift."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import starmap
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from labelproof.data import boxes
from labelproof.data.arrays import Floats
from labelproof.data.declarations import Attribute, AttributeValue
from labelproof.data.masks import Size
from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity, Loss, object_count
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import list_text
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.per_image import (
    PerImageSource,
    files_of,
    named_entry,
    named_files,
    recognised,
    sample,
)
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.values import (
    Shape,
    Values,
    box_and_angle,
    changed_values,
    coordinates,
    score_of,
    size_of,
    typed,
    value_text,
    values_of,
)
from labelproof.formats.syntax import xml_text
from labelproof.formats.syntax.coordinate_text import corner_texts, pixel_text
from labelproof.formats.syntax.text_rows import is_on, number
from labelproof.formats.syntax.xml_text import (
    Element,
    XmlEditor,
    children,
    escaped,
    markup,
    markup_of,
    text_of,
)

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_ROTATED_BOX, _ROTATED = "robndbox", ("cx", "cy", "w", "h", "angle")
_SCORE_TAGS = ("confidence", "score")
_LISTS = {"attributes", "actions", "part", "polygon"}
_SWITCHES = ("truncated", "occluded")
_POSES = ("Unspecified", "Frontal", "Rear", "Left", "Right")
_USUAL: Values = {"pose": _POSES[0], "truncated": False, "difficult": False}
_CROWD, _ROTATION = "is_crowd", "rotation"  # among the attributes that CVAT adds
_SIZE = "<size>\n\t<width>%d</width>\n\t<height>%d</height>\n\t<depth>3</depth>\n</size>"
_OBJECT = """<object>
\t<name>%s</name>
%s\t<bndbox>
\t\t<xmin>%s</xmin>
\t\t<ymin>%s</ymin>
\t\t<xmax>%s</xmax>
\t\t<ymax>%s</ymax>
\t</bndbox>
%s</object>"""
_CAPACITY = Capacity("Pascal VOC", Flag.DIFFICULT, attributes=True, tracks=True, layers=True)
_LABEL_MAP = "labelmap.txt"
"""Beside `Annotations`. CVAT and Datumaro refuse a class that it lacks."""
_SPLIT_LISTS = "ImageSets/Main"
_ROUNDING_NOISE = 0.01  # pixels


class VocSource(PerImageSource, RecordSource[tuple[int, int]]):
    """A record is known by its image and its position among the objects of that file."""

    suffix = ".xml"
    capacity = _CAPACITY

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("voc", given)
        self._used: dict[str, None] = {}
        """Those that objects have beside their name and box."""
        self._alike: dict[tuple[Any, ...], Shape] = {}
        for name, path in named_files(given.path, listing, self.suffix, progress):
            self._read_file(name, path)
        self.refuse_if_unreadable()
        self.straighten_boxes()
        self.finish()

    def _read_file(self, name: str, path: Path) -> None:
        try:
            root = xml_text.parse_file(self.files.read(path), path, self.encoding, layout=False)
        except SyntaxError as error:
            self.faults.invalid(tr("A file is not well-formed XML"), (str(path), str(error.msg)))
            return
        if root.tag != "annotation":
            return
        tags = children(root)
        sides = children(tags.get("size"))
        size = size_of(text_of(sides.get("width")), text_of(sides.get("height")))
        image, file = len(self.images), str(path)
        self.images.append(named_entry(name, path, text_of(tags.get("filename")), size))
        for position, element in enumerate(root.iterchildren("object")):
            with self.reading(file, (element.sourceline, position + 1)):
                tags = children(element)
                self.add(image, self._shape(tags), (image, position))
                if "part" in tags or "polygon" in tags:
                    self.faults.unscored(tr("Parts and outlines of objects"), self.place(-1))

    def _rotated_shape(self, tags: dict[str, Element]) -> Shape:
        """roLabelImg gives a centre, a size and clockwise radians."""
        name, box = text_of(tags.pop("name", None)), children(tags.pop(_ROTATED_BOX))
        x, y, w, h, radians = coordinates(text_of(box.get(tag)) for tag in _ROTATED)
        shape, self.writable = self._described(tags), False
        shape.label, shape.box = name, [x - w / 2, y - h / 2, x + w / 2, y + h / 2]
        shape.turn(math.degrees(radians))
        return shape

    def _shape(self, tags: dict[str, Element]) -> Shape:
        if _ROTATED_BOX in tags:
            return self._rotated_shape(tags)
        name, box = text_of(tags.pop("name", None)), children(tags.pop("bndbox", None))
        corners = coordinates([box[tag].text if tag in box else None for tag in _CORNERS])
        if not _LISTS.isdisjoint(tags):
            shape = self._described(tags)
            shape.label, shape.box = name, corners
            shape.turn((shape.fields or {}).pop(_ROTATION, 0))
            return shape
        score = None
        if score_tag := _score_tag(tags):
            self._used[score_tag], score = None, score_of(tags.pop(score_tag).text)
        # Most objects say the same beside their name and box.
        if not (like := self._alike.get(key := (*tags, *[child.text for child in tags.values()]))):
            like = self._alike[key] = self._described(tags)
        return Shape(name, corners, None, score, like.flags, like.fields)

    def _described(self, tags: dict[str, Element]) -> Shape:
        places, values = _places(tags), Values()
        self._used |= dict.fromkeys(name for name in reversed(places) if name in tags)
        for name, element in reversed(places.items()):
            if text := text_of(element):
                is_action = element.getparent() is tags.get("actions")
                is_switch = text in ("0", "1") and (name in _SWITCHES or is_action)
                values["score" if name in _SCORE_TAGS else name] = (
                    is_on(text) if is_switch else typed(text)
                )
        if _ROTATION in values:
            self.capacity = replace(self.capacity, corners=True)
        if _CROWD in values or "iscrowd" in values:
            self.capacity = replace(self.capacity, flags=Flag.DIFFICULT | Flag.CROWD)
        return Shape.described("", values)

    def attributes_of(self, class_name: str) -> list[Attribute]:
        found = super().attributes_of(class_name)
        for at, own in enumerate(found):
            if own.name == "pose":
                poses = tuple(dict.fromkeys((*_POSES, *own.choices)))
                found[at] = Attribute("pose", "choice", poses, _POSES[0])
        return found

    def text_of_record(self, record: int) -> str:
        image, position = self.handles[record]
        data = self.files.originals[self.images[image].file or self.path]
        return markup_of(xml_text.parse(data, encoding=self.encoding).findall("object")[position])

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        written = {self.file_for(at): self._edited(at, own) for at, own in changes.by_image()}
        roots = {path.parent.parent for path in written if path.parent.name == "Annotations"}
        for path in filter(Path.is_file, (root / _LABEL_MAP for root in roots)):
            written |= self._label_map(path, changes)
        return written

    def _label_map(self, path: Path, changes: Changes) -> dict[Path, bytes]:
        """A line has a class, its colour, its parts and its actions, divided by colons."""
        data = self.files.originals.get(path) or self.files.read(path)
        text = files.decode(data, path, "surrogateescape", self.encoding)
        text = re.sub(
            r"(?m)^[^:\r\n]+(?=:)", lambda name: changes.renamed.get(name[0], name[0]), text
        )
        listed = set(re.findall(r"(?m)^([^:\r\n]+):", text))
        used = dict.fromkeys(self.spelled(row).name for row in changes.written)
        new = [f"{name}:::" for name in used if listed and name not in listed]
        text = files.with_lines(text, new, files.newline_of(text))
        return {path: files.encode_like(data, text, "surrogateescape", self.encoding)}

    def _edited(self, image: int, changes: Changes) -> bytes:
        path, name = self.file_for(image), self.binding.images.names[image]
        if not (data := self.files.originals.get(path)):
            blank = _document(name, self.known_size(image), []).decode()
            data = blank.encode(self.encoding or "utf-8", "xmlcharrefreplace")
        editor = XmlEditor(data, path, encoding=self.encoding)
        elements = editor.root.findall("object")
        for record, before, after, text in self.edits(changes):
            present = [] if record is None else [elements[self.handles[record][1]]]
            if before and after and text is None:
                self._update(editor, present[0], before, after)
                continue
            if before and after and text:
                self._update(former := XmlEditor(text.encode(), path), former.root, before, after)
                new = [markup_of(xml_text.parse(former.result()))]
            else:
                new = [self._new(after)] if after else []
            for added in editor.replace(present, new):
                editor.append(editor.root, added)
        return editor.result()

    def _new(self, row: Row) -> str:
        usual = {name: value for name, value in _USUAL.items() if name in self._used}
        xywh, degrees = box_and_angle(row)
        values = (usual if self.handles else _USUAL) | values_of(row, _CROWD)
        return _object(
            row.name, xywh, values | ({_ROTATION: degrees} if degrees else {}), self._used
        )

    def _update(self, editor: XmlEditor, element: Element, before: Row, after: Row) -> None:
        """Rewrite only the values that differ."""
        tags = children(element)
        if before.name != after.name:
            editor.set_text(tags["name"], after.name)
        (old, was), (new, now) = box_and_angle(before), box_and_angle(after)
        box = children(tags["bndbox"])
        if not after.has_shape_of(before):
            for corner, text in zip(_CORNERS, corner_texts(new), strict=True):
                if number(box[corner].text) != number(text):
                    editor.set_text(box[corner], text)
        if (old[2:] == new[2:]).all() and (old != new).any():
            _move_parts(editor, element, new[:2] - old[:2])
        places = _places({tag: own for tag, own in tags.items() if tag not in ("name", "bndbox")})
        changed, listed = changed_values(before, after, places, _CROWD), []
        for name, value in (changed | ({_ROTATION: now} if now != was else {})).items():
            tag = (name == "score" and _score_tag(tags)) or _tag_for(name, self._used)
            if (place := places.get(tag or name)) is not None and value is not None:
                editor.set_text(place, value_text(value, text_of(place)))
            elif place is not None:
                pair = place.getparent()
                editor.remove(pair if pair is not None and pair.tag == "attribute" else place)
            elif value is not None and tag:
                editor.append(element, markup(tag, value_text(value, "0")))
            elif value is not None:
                listed.append(_attribute(name, value))
        if "attributes" in tags:
            for attribute in listed:
                editor.append(tags["attributes"], attribute)
        elif listed:
            editor.append(element, markup("attributes", listed))


def _places(tags: dict[str, Element]) -> dict[str, Element]:
    """The elements that hold an object's values, by the names of those. The last comes first."""
    pairs = map(children, tags["attributes"][::-1]) if "attributes" in tags else ()
    listed = {text_of(pair.get("name")): pair["value"] for pair in pairs if "value" in pair}
    own = (children(tags.get("actions")) | tags).items()
    return listed | {tag: child for tag, child in own if isinstance(tag, str) and tag not in _LISTS}


def _score_tag(tags: dict[str, Element]) -> str | None:
    for tag in _SCORE_TAGS:
        if tag in tags and text_of(tags[tag]):
            return tag
    return None


def _tag_for(name: str, used: Iterable[str]) -> str | None:
    """None for a value that goes into the list of attributes."""
    if name == "score":
        return name if name in used else _SCORE_TAGS[0]
    return name if name in _USUAL or name in _SWITCHES or name in used else None


def _move_parts(editor: XmlEditor, element: Element, shift: Floats) -> None:
    for parent in (*element.findall("part/bndbox"), *element.findall("polygon")):
        for child in parent.iterdescendants("*"):
            axis, place = "xy".find(str(child.tag)[0]), number(child.text)
            if axis >= 0 and abs(place) <= boxes.MAX_COORDINATE:
                editor.set_text(child, pixel_text(place + shift[axis]))


def _attribute(name: str, value: AttributeValue) -> str:
    return markup("attribute", [markup("name", name), markup("value", value_text(value, "True"))])


def _object(name: str, xywh: Floats, values: Values, used: Iterable[str] = ()) -> str:
    own, listed = "", list[str]()
    if values == _USUAL:
        own, values = _USUAL_LINES, {}
    for field, value in values.items():
        if tag := _tag_for(field, used):
            own += _line(tag, value)
        else:
            listed.append(_attribute(field, value))
    rest = "\t" + markup("attributes", listed).replace("\n", "\n\t") + "\n" if listed else ""
    return _OBJECT % (escaped(name), own, *corner_texts(xywh), rest)


@lru_cache(256, typed=True)
def _line(tag: str, value: AttributeValue) -> str:
    return f"\t{markup(tag, value_text(value, '0'))}\n"


_USUAL_LINES = "".join(starmap(_line, _USUAL.items()))


def _document(name: str, size: Size | None, objects: list[str]) -> bytes:
    head = [markup("filename", name.rpartition("/")[2]), *([_SIZE % size] if size else [])]
    return (markup("annotation", head + objects) + "\n").encode()


def _whole_boxes(draft: Draft) -> Floats:
    """Many tools read VOC's corners as whole numbers. A set that is VOC already keeps its own."""
    if draft.source.format == "voc":
        return draft.objects.xywh
    whole = boxes.from_corners(boxes.corners(draft.objects.xywh).round())
    whole[:, 2:][(whole[:, 2:] == 0) & (draft.objects.xywh[:, 2:] > 0)] = 1
    return whole


def _rounding(draft: Draft) -> Iterator[Loss]:
    moves = abs(_whole_boxes(draft) - draft.objects.xywh)[draft.ids]
    if count := int((moves > _ROUNDING_NOISE).any(axis=1).sum()):
        yield Loss(
            "whole-pixels",
            tr(
                "Pascal VOC has whole pixels, so boxes are rounded ({objects}).",
                objects=object_count(count),
            ),
        )


def _render(draft: Draft) -> dict[str, bytes]:
    xywh, names = _whole_boxes(draft), draft.written_names()
    contents = (
        _document(
            names[image],
            draft.size(image),
            [_object(row.name, xywh[row.id], _USUAL | values_of(row)) for row in rows],
        )
        for image, rows in enumerate(draft.by_image())
    )
    if not (draft.splits or draft.brings_photos):
        return draft.per_image(".xml", contents)
    listed = {} if draft.splits else {f"{_SPLIT_LISTS}/default.txt": list_text(draft.file_stems)}
    listed[_LABEL_MAP] = list_text(f"{name}:::" for name in draft.classes)
    return draft.per_image(".xml", contents, "Annotations/") | listed


def _voc_text(path: Path) -> str:
    """The start of a file, if it is VOC. The XML of LabelMe's web tool has the same root."""
    text = files.peek(path) if path.suffix.lower() == ".xml" else ""
    is_labelme = re.search("<(pt|segm|imagesize)>", text) and "<bndbox" not in text
    return text if re.search(r"<annotation[\s>]", text) and not is_labelme else ""


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    paths = files_of(path, listing, ".xml")
    if not (text := "".join(map(_voc_text, sample(paths)))):
        return None
    scored = any(f"<{tag}>" in text for tag in _SCORE_TAGS)
    return recognised("Pascal VOC", paths, scored)


VOC = Format(tr("Pascal VOC, an XML file per image"), VocSource, _recognise)
EXPORT = Export(
    "",
    _CAPACITY,
    _render,
    lambda path: bool(_voc_text(path)),
    own_losses=_rounding,
    split_lists=_SPLIT_LISTS,
    photo_folder="JPEGImages",
)
