"""Ultralytics' NDJSON: a line about the dataset, and then a line per image with its YOLO rows."""

import json
import os
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import ClassList, read_class_list
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.faults import Place
from labelproof.formats.format import Format, Input, Recognised, SingleFile
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import ImageEntry, Source, canonical
from labelproof.formats.syntax.json_text import as_dict, plain
from labelproof.formats.syntax.text_rows import number
from labelproof.formats.yolo import rows as yolo_rows
from labelproof.formats.yolo.yolo_source import RowSource

_CLASSES = "classification"
_KEYS = {
    "detect": "boxes",
    "segment": "segments",
    "obb": "obb",
    "pose": "pose",
    "classify": _CLASSES,
}
"""By task, where an image's annotations are."""
_WHOLE_IMAGE = [0.5, 0.5, 1, 1]


class NdjsonSource(RowSource):
    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__("yolo-ndjson", _FILE.find(given.path, listing))
        data = self.files.read(self.path, files.MAX_FILE_BYTES)
        self._texts = re.findall(
            r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", files.decode(data, self.path, encoding=given.encoding)
        )
        self.encoding = given.encoding
        self._line_of: list[int] = []
        """By image, from 0."""
        lines = [at for at, text in enumerate(self._texts) if text.strip()]
        self._header_line = lines[0] if lines else 0
        header = self._record(lines[0]) if lines else {}
        self._task = str(header.get("task", "detect"))
        if header.get("type", "dataset") != "dataset" or self._task not in _KEYS:
            message = tr(
                "{path} does not begin with a dataset of one of these tasks: {tasks}.",
                path=self.path,
                tasks=", ".join(_KEYS),
            )
            raise InputError(message)
        self.labels_images = self._task == "classify"
        listed = as_dict(header.get("class_names")).items()
        self.class_names = {canonical(key): str(name) for key, name in listed}
        self.class_list = ClassList(self.path, b"", self.class_names)
        self.settings = header
        if given.classes:
            self.class_file = given.classes
            self.class_names = (
                self.class_names | read_class_list(given.classes, self.files, given.encoding).names
            )

        numbers, found = array("d"), array("q")
        for line in files.tracked(lines[1:], tr("Reading {name}", name=self.path.name), progress):
            if not isinstance((record := self._record(line)).get("file"), str):
                cause = tr('A line is not a JSON object with a "file"')
                self.faults.invalid(cause, (str(self.path), tr("line {line}", line=line + 1)))
                continue
            for at, row in enumerate(self._rows_of(record)):
                try:
                    own = array("d", map(float, self._numbers_of(row)))
                except (TypeError, ValueError, OverflowError):
                    own = array("d")
                if len(own) < 5:
                    self.reject_row(self._place(line, at))
                else:
                    numbers += own
                    found.fromlist([len(self.images), at, len(own)])
            self._add_image(record, line)
        self.take_rows(numbers, found)
        repeated = Counter(entry.name for entry in self.images)
        self.images = [
            entry._replace(name=f"{entry.split}/{entry.name}")
            if repeated[entry.name] > 1
            else entry
            for entry in self.images
        ]

    def follow(self, truth: Source | None) -> None:
        asked = {"obb": yolo_rows.OBB, "pose": yolo_rows.POSE}.get(self._task, yolo_rows.STANDARD)
        self.layout = yolo_rows.choose_layout(self.rows, asked, self.expected(truth))
        self.fill_columns()

    def place(self, record: int) -> Place:
        image, at = self.lines[record].tolist()
        return self._place(self._line_of[image], at)

    def row_in_file(self, record: int) -> int:
        return int(self.lines[record, 1]) + 1

    def record_text(self, object_id: int) -> str | None:
        image, at = self.lines[self.records[object_id]].tolist()
        return self._text_of(self._rows_of(self._record(self._line_of[image]))[at])

    def cannot_place(self, row: Row) -> Iterator[str]:
        if row.image not in self.own_images:
            yield tr("The file has no line for an image")

    def render(self, changes: Changes) -> dict[Path, bytes]:
        texts, numbers = self._texts.copy(), ClassNumbers(self, self.class_list)
        writer = self.row_writer(changes, numbers)
        for image, own in changes.by_image():
            record = self._record(line := self._line_of[self.own_images[image]])
            rows = dict(enumerate(self._rows_of(record)))
            for at, edit in ((self.lines[key, 1], edit) for key, edit in own.edited.items()):
                rows[at] = self._row_of(writer.edited(self._text_of(rows[at]), *edit))
            for key in own.deleted:
                del rows[self.lines[key, 1]]
            annotations = record["annotations"] = as_dict(record.get("annotations"))
            added = map(self._row_of, map(writer.new, own.added))
            annotations[next(iter(annotations), _KEYS[self._task])] = [*rows.values(), *added]
            texts[line] = _like(texts[line], record)
        if new := numbers.new_names(changes.renamed):
            header = self._record(line := self._header_line)
            names = {str(key): name for key, name in new.items()}
            header["class_names"] = as_dict(header.get("class_names")) | names
            texts[line] = _like(texts[line], header)
        return {
            self.path: files.encode_like(
                self.files.originals[self.path], "".join(texts), encoding=self.encoding
            )
        }

    def _add_image(self, record: dict[str, Any], line: int) -> None:
        """Its `url` is never fetched."""
        name, split = record["file"].replace("\\", "/"), str(record.get("split") or "")
        size = plausible_size(number(record.get("width")), number(record.get("height")))
        photo = self.path.parent / str(self.settings.get("path") or "") / "images" / split / name
        found = photo if os.path.isfile(photo) else None  # noqa: PTH113
        self.images.append(ImageEntry(name, size=size, split=split, photo=found))
        self._line_of.append(line)

    def _record(self, line: int) -> dict[str, Any]:
        for decode in (msgspec.json.decode, json.loads):  # only the second takes NaN
            try:
                return as_dict(decode(self._texts[line]))
            except (ValueError, RecursionError):
                continue
        return {}

    def _rows_of(self, record: dict[str, Any]) -> list[Any]:
        """Ultralytics takes the first list, whatever its name."""
        rows = next(iter(as_dict(record.get("annotations")).values()), None)
        return rows if isinstance(rows, list) else []

    def _text_of(self, row: Any) -> str:
        return " ".join(map(str, self._numbers_of(row)))

    def _numbers_of(self, row: Any) -> list[Any]:
        return [row, *_WHOLE_IMAGE] if self.labels_images else row if type(row) is list else []

    def _row_of(self, text: str) -> Any:
        numbers = [int(word) if word.isdecimal() else float(word) for word in text.split()]
        return plain(numbers[0]) if self.labels_images else numbers

    def _place(self, line: int, at: int) -> Place:
        return str(self.path), tr("line {line}, row {row}", line=line + 1, row=at + 1)


def _like(line: str, record: dict[str, Any]) -> str:
    separators = None if '": ' in line else (",", ":")
    text = json.dumps(record, separators=separators, ensure_ascii=line.isascii())
    return text + line[len(line.rstrip("\r\n")) :]


def _guess(file: Path) -> Recognised | None:
    first = files.peek(file).lstrip().partition("\n")[0]
    is_named = file.suffix.lower() in _FILE.suffixes
    if is_named and re.search(r'"type"\s*:\s*"dataset"|"class_names"', first):
        return Recognised(tr("Ultralytics NDJSON"), "ground_truth")
    return None


_FILE: SingleFile = SingleFile("NDJSON", (".ndjson", ".jsonl"), _guess)
NDJSON = Format(tr("Ultralytics dataset, as NDJSON"), NdjsonSource, _FILE.recognise)
