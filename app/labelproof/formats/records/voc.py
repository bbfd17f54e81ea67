"""Pascal VOC: an XML file per image. Corners are taken as written, with no shift."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data import boxes
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import counted
from labelproof.formats import files
from labelproof.formats.class_lists import read_class_list
from labelproof.formats.faults import Place
from labelproof.formats.names import stem_of
from labelproof.formats.per_image import PerImageSource, image_names, sample, with_suffix
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import Changes, Format, ImageEntry, Input, Recognised, Row
from labelproof.formats.syntax import xml_text
from labelproof.formats.syntax.xml_text import Content, XmlEditor

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_SCORE_TAGS = ("confidence", "score")
_EMPTY_FILE = b"<annotation>\n</annotation>\n"


class VocSource(PerImageSource):
    suffix = ".xml"
    numbers_classes_by = "name"

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("voc", given.path)
        self._places: list[tuple[int, int, int | None]] = []
        """Per record: its image, its position among that file's objects, and its line."""
        self._found: list[tuple[str, list[float], float, int]] = []
        self._score_tag = _SCORE_TAGS[0]
        paths = _xml_files(given.path, listing)
        tracked = files.tracked(paths, f"Reading {self.path.name}", progress)
        for name, path in zip(image_names(paths), tracked, strict=True):
            self._read_file(name, path)
        if paths and not self.images:
            reasons = (
                f"{f.file}, {f.where}: {f.message}" for f in self.faults.findings(0, self.records)
            )
            raise InputError(f"{self.path} has no readable Pascal VOC file. {next(reasons, '')}")
        self._fill_columns()
        listed = read_class_list(given.classes, self.files).names.values() if given.classes else ()
        self.class_names = {name: name for name in (*listed, *map(str, self.class_keys))}

    def place(self, record: int) -> Place:
        image, position, line = self._places[record]
        return str(self.images[image].file), f"line {line}, object {position + 1}"

    def _read_file(self, name: str, path: Path) -> None:
        try:
            root = xml_text.parse(self.files.read(path))
        except SyntaxError as error:
            self.faults.invalid("A file is not well-formed XML", (str(path), str(error.msg)))
            return
        if root.tag != "annotation":
            return
        tags = _children(root)
        sides = _children(tags.get("size"))
        size = plausible_size(_number(sides.get("width")), _number(sides.get("height")))
        # The file's own name is more often right than the one inside it.
        stated = _text(tags.get("filename")).replace("\\", "/").rpartition("/")[2]
        if stem_of(stated) == path.stem:
            name, stated = name + stated.removeprefix(path.stem), ""
        self.images.append(ImageEntry(name, None, size, path, alias=stated or None))
        for position, element in enumerate(root.iterchildren("object")):
            self._places.append((len(self.images) - 1, position, element.sourceline))
            if cause := self._read_object(_children(element)):
                self.faults.invalid(cause, self.place(len(self._places) - 1))
                self._places.pop()

    def _read_object(self, tags: dict[str, "Element"]) -> str | None:
        """Returns what is wrong with the object, if it cannot be read."""
        name, box = _text(tags.get("name")), _children(tags.get("bndbox"))
        corners = [_number(box.get(tag)) for tag in _CORNERS]
        if not name:
            return "An object has no name"
        if not all(abs(corner) <= boxes.MAX_COORDINATE for corner in corners):
            return f"An object lacks four finite corners within {boxes.MAX_COORDINATE:,.0f} pixels"
        score, flags = 1.0, 0
        if tag := _score_tag(tags):
            score, flags, self._score_tag = _number(tags[tag]), Flag.SCORED, tag
            if not math.isfinite(score):
                return "An object's confidence is not a finite number"
        if _text(tags.get("difficult")).lower() in ("1", "1.0", "true", "yes"):
            flags |= Flag.DIFFICULT
        if "part" in tags or "polygon" in tags:
            self.faults.unscored("Parts and outlines of objects", self.place(len(self._found)))
        self._found.append((name, corners, score, flags))
        return None

    def _fill_columns(self) -> None:
        names, corners, scores, flags = zip(*self._found, strict=True) if self._found else [()] * 4
        label = {name: index for index, name in enumerate(sorted(set(names)))}
        self.class_keys = list(label)
        self.as_written = Objects.of_boxes(
            [image for image, _, _ in self._places],
            [label[name] for name in names],
            boxes.from_corners(np.reshape(corners, (-1, 4))),
        )
        self.as_written.score[:], self.as_written.flags[:] = scores, flags
        self.records = np.arange(len(names))
        self._found.clear()

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from super().cannot_hold(row)
        if row.has(Flag.CROWD):
            yield "Pascal VOC has no crowd flag"
        if row.mask:
            yield "Pascal VOC cannot hold masks"
        if not row.name or row.name != row.name.strip() or re.search(r"[\x00-\x1f]", row.name):
            yield f'Pascal VOC cannot hold the class name "{row.name}"'

    def render(self, changes: Changes) -> dict[Path, bytes]:
        editors: dict[int, XmlEditor] = {}

        def editor_for(image: int) -> XmlEditor:
            if image not in editors:
                editors[image] = self._editor(image)
            return editors[image]

        for record, row in changes.deleted.items():
            editor = editor_for(row.image)
            editor.remove(editor.root.findall("object")[self._places[record][1]])
        for record, (before, after) in changes.edited.items():
            editor = editor_for(after.image)
            self._edit(
                editor, editor.root.findall("object")[self._places[record][1]], before, after
            )
        for row in changes.added:
            editor = editor_for(row.image)
            usual: dict[str, Content] = {"name": "", "pose": "Unspecified", "truncated": "0"}
            editor.append(editor.root, "object", usual | self._content(row, self._score_tag))
        return {self.file_for(image): editor.result() for image, editor in editors.items()}

    def _editor(self, image: int) -> XmlEditor:
        path, images = self.file_for(image), self.binding.images
        if path in self.files.originals:
            return XmlEditor(self.files.originals[path], path)
        editor = XmlEditor(_EMPTY_FILE, path)
        editor.append(editor.root, "filename", images.names[image].rpartition("/")[2])
        if images.size_known[image]:
            width, height = map(str, images.size(image))
            editor.append(editor.root, "size", {"width": width, "height": height, "depth": "3"})
        return editor

    def _edit(self, editor: XmlEditor, element: "Element", before: Row, after: Row) -> None:
        tag = _score_tag(_children(element)) or self._score_tag
        _update(editor, element, self._content(before, tag), self._content(after, tag))

    def _content(self, row: Row, score_tag: str) -> dict[str, Content]:
        corners = np.round(boxes.corners(row.xywh), boxes.DECIMALS) + 0  # -0 becomes 0
        texts = [np.format_float_positional(corner, trim="-") for corner in corners]
        content: dict[str, Content] = {
            "name": str(self.binding.key_of.get(row.name, row.name)),
            "difficult": str(int(row.has(Flag.DIFFICULT))),
            "bndbox": dict(zip(_CORNERS, texts, strict=True)),
        }
        if row.score is not None:
            content[score_tag] = repr(row.score)
        return content


def _update(editor: XmlEditor, element: "Element", before: Content, after: Content) -> None:
    """Rewrite only the values that differ."""
    if isinstance(after, str):
        editor.set_text(element, after)
    elif isinstance(before, dict):
        children = _children(element)
        for tag in before.keys() - after.keys():
            editor.remove(children[tag])
        for tag, value in after.items():
            if value == before.get(tag):
                continue
            if tag in children:
                _update(editor, children[tag], before.get(tag, ""), value)
            else:
                editor.append(element, tag, value)


def _children(element: "Element | None") -> dict[str, "Element"]:
    """Direct children only, so that the box of a `part` is never taken for its object's."""
    return {} if element is None else {str(child.tag): child for child in reversed(element)}


def _text(element: "Element | None") -> str:
    return "" if element is None else (element.text or "").strip()


def _number(element: "Element | None") -> float:
    try:
        return float(_text(element).replace(",", "."))
    except ValueError:
        return math.nan


def _score_tag(tags: dict[str, "Element"]) -> str | None:
    return next((tag for tag in _SCORE_TAGS if tag in tags and _text(tags[tag])), None)


def _xml_files(path: Path, listing: list[str]) -> list[Path]:
    return [path / name for name in with_suffix(listing, ".xml")] if path.is_dir() else [path]


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    paths = [file for file in _xml_files(path, listing) if file.suffix.lower() == ".xml"]
    texts = [
        text for text in map(files.peek, sample(paths)) if re.search(r"<annotation[\s>]", text)
    ]
    text = "".join(texts)
    if not texts or ("<object" in text and "<bndbox" not in text):  # LabelMe's XML has that root
        return None
    scored = any(f"<{tag}>" in text for tag in _SCORE_TAGS)
    description = f"Pascal VOC, {counted(len(paths), 'file')}"
    return Recognised(description, "predictions" if scored else "ground_truth")


VOC = Format("voc", "Pascal VOC, an XML file per image", VocSource, _recognise)
