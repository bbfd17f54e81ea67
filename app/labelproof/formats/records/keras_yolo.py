"""The list of keras-yolo3 and its relatives: a line per image, with its path and then its boxes."""

import re
from collections import defaultdict
from pathlib import Path

from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import find_class_file, is_class_list
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.records.lines import NumberedSource, is_index
from labelproof.formats.records.values import Invalid, Shape, coordinates
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax.coordinate_text import corner_texts
from labelproof.formats.syntax.text_rows import number

_PATH = re.compile(r"\s*(\S.*?\.\w{3,4})(?=\s+[^\s,]*,|\s*$)")
_FIRST_BOX = re.compile(r"^[^\n,]{1,1000}\.[a-zA-Z]\w{2,3}[ \t]+(-?[\d.]+,){4}\d+(\s|$)", re.M)
_ROBOFLOW_LIST = "_classes.txt"


class KerasYoloSource(NumberedSource[tuple[int, int]]):
    """A box is `left,top,right,bottom,class`. A record is known by its span in the text."""

    capacity = Capacity("keras-yolo", scores=False)
    numbers_classes_by = "position"

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("keras-yolo", given, _FILE.find(given.path, listing))
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self._text = files.decode(data, self.path, encoding=self.encoding)
        self._line_ends: list[int] = []
        """For each image, where more boxes go."""
        listed: dict[str, int] = {}
        start = 0
        for at, line in enumerate(self.tracked(self._text.splitlines(keepends=True), progress)):
            with self.reading(self.path, at + 1):
                if path := _PATH.match(line):
                    name = path[1].replace("\\", "/")
                    if listed.setdefault(name, len(listed)) == len(self.images):
                        self.images.append(ImageEntry(name))
                        self._line_ends.append(start + len(line.rstrip()))
                    self._read_boxes(listed[name], start + path.end(), start + len(line), at + 1)
                elif line.strip():
                    raise Invalid(tr("A line does not begin with the path of an image"))
            start += len(line)
        self.finish()
        self.number_classes(given.classes or find_class_file(self.path, _names_classes))

    def _read_boxes(self, image: int, start: int, end: int, line: int) -> None:
        for found in re.compile(r"\S+").finditer(self._text, start, end):
            with self.reading(self.path, line):
                *box, label = found[0].split(",")
                if len(box) != 4 or not is_index(label):
                    raise Invalid(tr("A box is not four numbers and a class, divided by commas"))
                self.add(image, Shape(int(number(label)), coordinates(box)), found.span())

    def text_of_record(self, record: int) -> str:
        return self._text[slice(*self.handles[record])]

    def rewrite(self, changes: Changes) -> dict[Path, bytes]:
        edits, added = [], defaultdict[int, str](str)
        for record, before, after, text in self.edits(changes):
            if record is None and after:
                added[after.image] += " " + _box(text, before, after)
            elif record is not None:
                start, end = self.handles[record]
                new = after and _box(text or self._text[start:end], before, after)
                edits.append((start, end, new) if new else (start - 1, end, ""))
        lines = []
        for image, boxes in added.items():
            if image in self.own_images:
                edits.append((end := self._line_ends[self.own_images[image]], end, boxes))
            else:
                lines.append(self.binding.images.names[image] + boxes)
        text = files.with_lines(
            files.spliced(self._text, edits), lines, files.newline_of(self._text)
        )
        original = self.files.originals[self.path]
        return {self.path: files.encode_like(original, text, encoding=self.encoding)}


def _box(text: str | None, before: Row | None, after: Row) -> str:
    is_same = before and after.has_shape_of(before)
    corners = text.split(",")[:4] if text and is_same else corner_texts(after.xywh)
    return ",".join([*corners, after.name])


def _names_classes(path: Path) -> bool:
    return path.name == _ROBOFLOW_LIST or is_class_list(path)


def _guess(file: Path) -> Recognised | None:
    if file.suffix.lower() != ".txt":
        return None
    head = files.peek(file)[:20_000]
    is_list = _FIRST_BOX.search(head) or (file.name == "_annotations.txt" and _PATH.match(head))
    return Recognised(tr("keras-yolo list"), "ground_truth") if is_list else None


_FILE = SingleFile("keras-yolo", (".txt",), _guess)
KERAS_YOLO = Format(
    tr("A keras-yolo list, with a line per image"), KerasYoloSource, _FILE.recognise
)
