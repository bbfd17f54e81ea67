"""Pascal VOC: an XML file per image. Corners are taken as written, with no shift."""

import re
from functools import lru_cache
from pathlib import Path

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
from labelproof.formats.records.base import RecordSource
from labelproof.formats.records.values import (
    Shape,
    coordinates,
    score_of,
    size_of,
)
from labelproof.formats.syntax import xml_text
from labelproof.formats.syntax.coordinate_text import (
    corner_texts,
)
from labelproof.formats.syntax.text_rows import is_on
from labelproof.formats.syntax.xml_text import (
    Element,
    XmlEditor,
    children,
    escaped,
    markup,
    text_of,
)

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SCORE_TAGS = ("confidence", "score")
_READ = ("name", "bndbox", "difficult", *_SCORE_TAGS)
_SIZE = "<size>\n\t<width>%d</width>\n\t<height>%d</height>\n\t<depth>3</depth>\n</size>"
_OBJECT = """<object>
\t<name>%s</name>
\t<pose>Unspecified</pose>
\t<truncated>0</truncated>
\t<difficult>%s</difficult>
\t<bndbox>
\t\t<xmin>%s</xmin>
\t\t<ymin>%s</ymin>
\t\t<xmax>%s</xmax>
\t\t<ymax>%s</ymax>
\t</bndbox>
%s</object>"""


class VocSource(PerImageSource, RecordSource[tuple[int, int]]):
    """A record is known by its image and its position among the objects of that file."""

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
        size = size_of(text_of(sides.get("width")), text_of(sides.get("height")))
        image, file = len(self.images), str(path)
        self.images.append(named_entry(name, path, text_of(tags.get("filename")), size))
        for position, element in enumerate(root.iterchildren("object")):
            with self.reading(file, f"line {element.sourceline}, object {position + 1}"):
                tags = children(element)
                self.add(image, self._shape(tags), (image, position))
                if "part" in tags or "polygon" in tags:
                    self.faults.unscored("Parts and outlines of objects", self.place(-1))

    def _shape(self, tags: dict[str, Element]) -> Shape:
        box, score = children(tags.get("bndbox")), None
        corners = coordinates([box[tag].text if tag in box else None for tag in _CORNERS])
        if score_tag := _score_tag(tags):
            self._score_tag, score = score_tag, score_of(tags[score_tag].text)
        flags = Flag.DIFFICULT * is_on(text_of(tags.get("difficult")))
        return Shape(text_of(tags.get("name")), corners, None, score, flags)

    def fields_of_record(self, record: int) -> Fields:
        image, position = self.handles[record]
        tags = children(self._objects_in(image)[position])
        nested = map(children, tags["attributes"]) if "attributes" in tags else ()  # from CVAT
        fields = {text_of(pair.get("name")): text_of(pair.get("value")) for pair in nested}
        return {
            tag: text_of(child)
            for tag, child in tags.items()
            if isinstance(tag, str) and tag not in _READ
        } | fields

    def _parse_objects(self, image: int) -> list[Element]:
        data = self.files.originals[self.images[image].file or self.path]
        return xml_text.parse(data, layout=False).findall("object")

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        return {self.file_for(at): self._edited(at, own) for at, own in changes.by_image()}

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
            self._update(editor, elements[self.handles[record][1]], *map(self.spelled, edit))
        for child in added:
            editor.append(editor.root, child)
        return editor.result()

    def _update(self, editor: XmlEditor, element: Element, before: Row, after: Row) -> None:
        """Rewrite only the values that differ."""
        box = children((tags := children(element))["bndbox"])
        score_tag, present = (
            _score_tag(tags) or self._score_tag,
            tags | {tag: box[tag] for tag in _CORNERS},
        )
        old, new = _values(before), _values(after)
        for tag, was, text in zip(
            ("name", "difficult", *_CORNERS, score_tag), old, new, strict=True
        ):
            if text == was:
                continue
            if not text:
                editor.remove(present[tag])
            elif tag in present:
                editor.set_text(present[tag], text)
            else:
                editor.append(element, markup(tag, text))


def _values(row: Row) -> list[str]:
    """Name, difficulty, corners and any score."""
    score = "" if row.score is None else repr(row.score)
    return [row.name, "01"[row.has(Flag.DIFFICULT)], *corner_texts(row.xywh), score]


def _object(row: Row, score_tag: str = _SCORE_TAGS[0]) -> str:
    name, *numbers, score = _values(row)
    return _OBJECT % (escaped(name), *numbers, score and f"\t{markup(score_tag, score)}\n")


def _document(name: str, size: Size | None, objects: list[str]) -> bytes:
    head = [markup("filename", name.rpartition("/")[2]), *([_SIZE % size] if size else [])]
    return (markup("annotation", head + objects) + "\n").encode()


def _score_tag(tags: dict[str, Element]) -> str | None:
    for tag in _SCORE_TAGS:
        if tag in tags and text_of(tags[tag]):
            return tag
    return None


def _render(draft: Draft) -> dict[str, bytes]:
    contents = (
        _document(draft.images.names[image], draft.size(image), list(map(_object, rows)))
        for image, rows in enumerate(draft.by_image())
    )
    return draft.per_image(".xml", contents)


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
