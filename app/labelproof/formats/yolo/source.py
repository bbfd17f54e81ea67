"""YOLO labels: a text file per image, with a row of normalised numbers per object."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats import files
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import (
    YAML_SUFFIXES,
    ClassList,
    find_class_list,
    read_class_list,
)
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.faults import Place
from labelproof.formats.format import Format, Input, Recognised, UnclearLayout
from labelproof.formats.geometry import MAX_FRACTION, set_outlines
from labelproof.formats.names import is_photo, telling_folders
from labelproof.formats.per_image import TextFileSource, image_names, recognised, sample_rows
from labelproof.formats.source import ImageEntry
from labelproof.formats.syntax.text_rows import is_number
from labelproof.formats.writing import BACKUP_SUFFIX
from labelproof.formats.yolo import layout as yolo_layout
from labelproof.formats.yolo import rows as yolo_rows
from labelproof.formats.yolo.rows import Rows
from labelproof.formats.yolo.writer import CAPACITIES, YoloWriter

_MOST_CLASSES = 1_000_000
_YOLO_SUFFIXES = (".txt", ".names", ".data", ".cache", BACKUP_SUFFIX, *YAML_SUFFIXES)


class YoloSource(TextFileSource):
    normalised = True
    numbers_classes_by = "position"

    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__(yolo_rows.STANDARD, given.path)
        splits = yolo_layout.label_files(given.path, listing, progress)
        if given.splits is not None:
            splits = {path: split for path, split in splits.items() if split in given.splits}
        paths = list(splits)
        self.lists_every_image = paths == [given.path]
        self.class_list = self._read_class_list(given, paths)
        self.class_names = dict(self.class_list.names) if self.class_list else {}
        self._numbers = ClassNumbers(self, self.class_list)
        self.images = _entries(splits)

        self.rows = self._valid(self._read_rows(paths, progress))
        if given.format is None:
            self._refuse_pixels()
        self.layout = yolo_rows.choose_layout(self.rows, given.format, self._keypoint_width())
        self.format = self.layout.format
        if given.format:
            self._doubt(given.format)
        self._fill_columns()

    def place(self, record: int) -> Place:
        file, line = self.lines[record].tolist()
        return str(self.images[file].file), f"line {line + 1}"

    def in_pixels(self, sizes: Ints) -> Objects:
        objects, sizes = self.as_written, sizes[self.as_written.image]
        objects.xywh = yolo_rows.pixel_boxes(objects.xywh, sizes)
        objects.area = boxes.areas(objects.xywh)
        outlined = self.rows[is_outlined := objects.has(Flag.MASKED)]
        numbers, counts = self.layout.coordinates(outlined)
        rows = np.flatnonzero(is_outlined)
        set_outlines(objects, rows, numbers.reshape(-1, 2), counts // 2, sizes[rows])
        return objects

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from CAPACITIES[self.format].obstacles(row)
        yield from self._numbers.obstacles(row.name)

    def render(self, changes: Changes) -> dict[Path, bytes]:
        return YoloWriter(self, changes).result()

    def _read_class_list(self, given: Input, paths: list[Path]) -> ClassList | None:
        path = given.classes
        if path is None and yolo_layout.is_config(given.path):
            path = yolo_layout.named_class_list(given.path)
        path = path or (find_class_list(paths[0]) if paths else None) or find_class_list(given.path)
        return read_class_list(path, self.files) if path else None

    def _keypoint_width(self) -> int | None:
        match self.class_list and self.class_list.keypoint_shape:
            case [_, 2 | 3 as width]:
                return int(width)
        return None

    def _read_rows(self, paths: list[Path], progress: Progress) -> Rows:
        numbers, found = array("d"), array("q")
        for file, lines in enumerate(self.read_files(paths, progress)):
            for line, text in enumerate(lines):
                row = yolo_rows.parse_row(text)
                if row is None or 0 < len(row) < 5:
                    cause = "A row is not a class number followed by at least four numbers"
                    self.faults.invalid(cause, (str(paths[file]), f"line {line + 1}"))
                elif row:
                    numbers.fromlist(row)
                    found.fromlist([file, line, len(row)])
        table = np.array(found, np.int64).reshape(-1, 3)
        self.lines, lengths = table[:, :2], table[:, 2]
        """The file and the line of each record."""
        self.records = np.arange(len(table))
        return Rows(np.array(numbers), np.cumsum(lengths) - lengths, lengths)

    def _valid(self, rows: Rows) -> Rows:
        largest = np.maximum.reduceat(abs(rows.numbers), rows.starts)
        rows = self._keep(rows, np.isfinite(largest), "A row has NaN or infinity")
        label = rows.numbers[rows.starts]
        whole = (label == np.floor(label)) & (label >= 0) & (label < _MOST_CLASSES)
        return self._keep(rows, whole, "A row's class is not a whole number from 0")

    def _keep(self, rows: Rows, sound: Bools, cause: str) -> Rows:
        if not sound.all():
            place = self.place(int(self.records[sound.argmin()]))
            self.faults.invalid(cause, place, int((~sound).sum()))
        self.records = self.records[sound]
        return rows[sound]

    def _refuse_pixels(self) -> None:
        too_large = self.rows.columns(1, 4).max(axis=1) > 2
        if too_large.sum() > len(self.rows) / 2:
            file, line = self.place(int(self.records[too_large.argmax()]))
            raise InputError(
                f"{file}, {line}: these look like pixels, but YOLO coordinates are fractions of "
                "the image. In pixels, only boxes and DOTA's rotated boxes are read."
            )

    def _doubt(self, asked: str) -> None:
        with suppress(UnclearLayout):
            likely = yolo_rows.choose_layout(self.rows, None, self._keypoint_width()).format
            if likely not in (asked, yolo_rows.STANDARD, yolo_rows.OBB):
                message = f"Read as {asked}, as asked, though the numbers fit {likely} better."
                self.faults.add("box-convention", "warning", message, (str(self.path), ""))

    def _fill_columns(self) -> None:
        rows, layout = self.rows, self.layout
        coordinates, count = layout.coordinates(rows)
        near = np.maximum.reduceat(abs(coordinates), np.cumsum(count) - count) <= MAX_FRACTION
        cause = f"A coordinate is over {MAX_FRACTION} times the image's size"
        rows = self.rows = self._keep(rows, near, cause)

        keys, labels = np.unique(rows.numbers[rows.starts].astype(np.int64), return_inverse=True)
        self.class_keys = keys.tolist()
        centred = rows.columns(layout.first_coordinate(rows.lengths), 4)
        objects = self.as_written = Objects.of_boxes(self.lines[self.records, 0], labels, centred)
        scored = layout.is_scored(rows.lengths)
        scores = rows.numbers[rows.starts + layout.score_column(rows.lengths)]
        objects.score[scored] = scores[scored]
        objects.set_flag(Flag.SCORED, scored)
        objects.set_flag(Flag.MASKED | Flag.BOX_FROM_MASK, count[near] > 4)
        self.holds_masks = bool(objects.has(Flag.MASKED).any())
        if layout.format == yolo_rows.POSE and len(rows):
            self.faults.unscored("Keypoints", self.place(int(self.records[0])), len(rows))


def _entries(splits: dict[Path, str]) -> list[ImageEntry]:
    """In a set of one folder, the alias `val/cat` tells `cat` from `train/cat`."""
    names = image_names(paths := list(splits))
    flat = paths and not any("/" in name for name in names)
    above = telling_folders(paths[0].absolute().as_posix())[-1:] if flat else []
    folder = "/".join([*above, ""])
    return [
        ImageEntry(name, file=path, alias=folder + name, split=split)
        for name, (path, split) in zip(names, splits.items(), strict=True)
    ]


def _may_be_empty_set(path: Path, paths: Sequence[Path], listing: list[str]) -> bool:
    """Empty label files with nothing foreign among them, or the empty folder of no predictions."""
    if not paths:
        return path.is_dir() and not listing
    if any(files.peek(file).strip() for file in paths):
        return False
    return all(is_photo(name) or name.lower().endswith(_YOLO_SUFFIXES) for name in listing)


def _fits(words: list[str]) -> bool:
    """Boxes in pixels are plain text."""
    if len(words) < 5 or not all(map(is_number, words)):
        return False
    return len(words) > 6 or not yolo_rows.look_like_pixels(words)


def _recognise(path: Path, listing: list[str]) -> Recognised | None:
    if not yolo_layout.may_hold_labels(path):
        return None
    paths = yolo_layout.label_sample(path, listing)
    rows = sample_rows(paths)
    lengths = [len(words) for words in rows if _fits(words)]
    if 2 * len(lengths) < len(rows) or not (rows or _may_be_empty_set(path, paths, listing)):
        return None
    posed = len(set(lengths)) == 1 and (lengths[0] - 5) % 3 == 0
    scored = bool(lengths or not paths) and not posed and all(length % 2 == 0 for length in lengths)
    return recognised("YOLO labels", paths, scored)


YOLO = Format("YOLO boxes or polygons, with any confidence last", YoloSource, _recognise)
YOLO_SCORE_SECOND = Format("YOLO rows as class, confidence, cx, cy, w, h", YoloSource)
YOLO_OBB = Format("YOLO rotated boxes, as four corners", YoloSource)
YOLO_POSE = Format("YOLO boxes followed by keypoints", YoloSource)
