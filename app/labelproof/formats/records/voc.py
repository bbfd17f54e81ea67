"""Pascal VOC: an XML file per image. Corners are taken as written, with no shift."""

import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from labelproof.data import boxes
from labelproof.data.masks import Size
from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.exporting.draft import Draft, Export
from labelproof.formats.fields import Fields
from labelproof.formats.format import Format, Input, Recognised
from labelproof.formats.per_image import (
    PerImageSource,
    files_of,
    named_entry,
    named_files,
    recognised,
    sample,
)
from labelproof.formats.records.base import RecordSource, Shape, coordinates, score_of
from labelproof.formats.sizes import plausible_size
from labelproof.formats.syntax import xml_text
from labelproof.formats.syntax.text_rows import is_on, number, pixel_text
from labelproof.formats.syntax.xml_text import Node, XmlEditor, children, text_of

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

Content = str | dict[str, "Content"]
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SCORE_TAGS = ("confidence", "score")
_READ = ("name", "bndbox", "difficult", *_SCORE_TAGS)
_USUAL = {"pose": "Unspecified", "truncated": "0"}


class VocSource(PerImageSource, RecordSource[tuple[Path, int]]):
    """A record is known by its file and its position among that file's objects."""

    suffix = ".xml"
    capacity = Capacity("Pascal VOC", Flag.DIFFICULT)

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("voc", given.path)
        self._score_tag = _SCORE_TAGS[0]
        self._objects_in = lru_cache(1)(self._parse_objects)
        for name, path in named_files(given.path, listing, self.suffix, progress):
            self._read_file(name, path)
        self.refuse_if_unreadable()
        self.finish(given)

    def _read_file(self, name: str, path: Path) -> None:
        try:
            root = xml_text.parse(self.files.read(path), layout=False)
        except SyntaxError as error:
            self.faults.invalid("A file is not well-formed XML", (str(path), str(error.msg)))
            return
        if root.tag != "annotation":
            return
        tags = children(root)
        sides = children(tags.get("size"))
        size = plausible_size(*(number(text_of(sides.get(side))) for side in ("width", "height")))
        self.images.append(named_entry(name, path, text_of(tags.get("filename")), size))
        for position, element in enumerate(root.iterchildren("object")):
            with self.reading(path, f"line {element.sourceline}, object {position + 1}"):
                tags = children(element)
                self.add(len(self.images) - 1, self._shape(tags), (path, position))
                if "part" in tags or "polygon" in tags:
                    self.faults.unscored("Parts and outlines of objects", self.place(-1))

    def _shape(self, tags: dict[str, "Element"]) -> Shape:
        box = children(tags.get("bndbox"))
        score_tag = _score_tag(tags)
        self._score_tag = score_tag or self._score_tag
        return Shape(
            text_of(tags.get("name")),
            coordinates([text_of(box.get(tag)) for tag in _CORNERS]),
            score=score_of(text_of(tags[score_tag])) if score_tag else None,
            flags=Flag.DIFFICULT * is_on(text_of(tags.get("difficult"))),
        )

    def fields_of_record(self, record: int) -> Fields:
        path, position = self.handles[record]
        tags = children(self._objects_in(path)[position])
        nested = map(children, tags["attributes"]) if "attributes" in tags else ()  # from CVAT
        fields = {text_of(pair.get("name")): text_of(pair.get("value")) for pair in nested}
        return {tag: text_of(child) for tag, child in tags.items() if tag not in _READ} | fields

    def _parse_objects(self, path: Path) -> list["Element"]:
        return xml_text.parse(self.files.originals[path]).findall("object")

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        return {self.file_for(at): self._edited(at, own) for at, own in changes.by_image().items()}

    def _edited(self, image: int, changes: Changes) -> bytes:
        path = self.file_for(image)
        added = [_object(self.spelled(row), self._score_tag) for row in changes.added]
        if path not in self.files.originals:
            return _document(self.binding.images.names[image], self.known_size(image), added)
        editor = XmlEditor(self.files.originals[path], path)
        elements = editor.root.findall("object")
        for record in changes.deleted:
            editor.remove(elements[self.handles[record][1]])
        for record, edit in changes.edited.items():
            element = elements[self.handles[record][1]]
            tag = _score_tag(children(element)) or self._score_tag
            _update(editor, element, *(_content(self.spelled(row), tag) for row in edit))
        for node in added:
            editor.append(editor.root, node)
        return editor.result()


def _content(row: Row, score_tag: str) -> dict[str, Content]:
    corners = boxes.corners(row.xywh).tolist()
    content: dict[str, Content] = {
        "name": row.name,
        "difficult": str(int(row.has(Flag.DIFFICULT))),
        "bndbox": dict(zip(_CORNERS, map(pixel_text, corners), strict=True)),
    }
    if row.score is not None:
        content[score_tag] = repr(row.score)
    return content


def _node(tag: str, content: Content) -> Node:
    if isinstance(content, str):
        return Node(tag, content)
    return Node(tag, [_node(*child) for child in content.items()])


def _object(row: Row, score_tag: str = _SCORE_TAGS[0]) -> Node:
    return _node("object", {"name": "", **_USUAL, **_content(row, score_tag)})


def _document(name: str, size: Size | None, objects: list[Node]) -> bytes:
    head = [Node("filename", name.rpartition("/")[2])]
    if size:
        head.append(_node("size", {"width": str(size[0]), "height": str(size[1]), "depth": "3"}))
    return xml_text.document(Node("annotation", head + objects), "\t")


def _update(editor: XmlEditor, element: "Element", before: Content, after: Content) -> None:
    """Rewrite only the values that differ."""
    if isinstance(after, str):
        editor.set_text(element, after)
    elif isinstance(before, dict):
        present = children(element)
        for tag in before.keys() - after.keys():
            editor.remove(present[tag])
        for tag, value in after.items():
            if value == before.get(tag):
                continue
            if tag in present:
                _update(editor, present[tag], before.get(tag, ""), value)
            else:
                editor.append(element, _node(tag, value))


def _score_tag(tags: dict[str, "Element"]) -> str | None:
    for tag in _SCORE_TAGS:
        if tag in tags and text_of(tags[tag]):
            return tag
    return None


def _render(draft: Draft) -> dict[str, bytes]:
    def content(image: int, rows: list[Row]) -> bytes:
        return _document(draft.images.names[image], draft.size(image), list(map(_object, rows)))

    return draft.per_image(".xml", content)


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


VOC = Format("Pascal VOC, an XML file per image", VocSource, _recognise)
EXPORT = Export("", VocSource.capacity, _render, lambda path: bool(_voc_text(path)))
