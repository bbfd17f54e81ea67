"""YOLO labels: a text file per image, with a row of normalised numbers per object."""

import posixpath
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from msgspec.structs import replace

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import CORNERS, KEYPOINTS, TRACK
from labelproof.data.declarations import Skeleton
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count
from labelproof.formats import files, geometry, poses
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_lists import YAML_SUFFIXES, ClassList, read_class_list
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.faults import Place
from labelproof.formats.format import Format, Input, Recognised, UnclearLayout
from labelproof.formats.names import is_photo, telling_folders
from labelproof.formats.per_image import TextFileSource, image_names, recognised, sample_rows
from labelproof.formats.safe_writing import BACKUP_SUFFIX, explained
from labelproof.formats.source import ImageEntry, Key, Source
from labelproof.formats.syntax.json_text import as_dict
from labelproof.formats.syntax.text_rows import is_number
from labelproof.formats.yolo import layout as yolo_layout
from labelproof.formats.yolo import rows as yolo_rows
from labelproof.formats.yolo import yolo_writer
from labelproof.formats.yolo.layout import LabelFile, YoloDataset
from labelproof.formats.yolo.rows import Expected, RowLayout, Rows

_MOST_CLASSES = 1_000_000
_YOLO_SUFFIXES = (".txt", ".names", ".data", ".cache", BACKUP_SUFFIX, *YAML_SUFFIXES)


class RowSource(Source):
    """A set of YOLO rows, whatever files hold them."""

    normalised = True
    numbers_classes_by = "position"
    class_list: ClassList | None = None
    layout: RowLayout
    rows: Rows
    """Without their track ids, once the columns are filled."""
    lines: Ints
    """For each record, its image and its place among the rows there."""
    settings: Mapping[str, Any] = MappingProxyType({})
    """Those of its `data.yaml`."""

    def in_pixels(self, sizes: Ints) -> Objects:
        objects, sizes = self.as_written, sizes[self.as_written.image]
        centred = self.rows.columns(self.layout.first_coordinate(self.rows.lengths), 4)
        objects.xywh = yolo_rows.pixel_boxes(centred, sizes)
        objects.area = boxes.areas(objects.xywh)
        numbers, counts = self.layout.coordinates(self.rows[is_masked := objects.has(Flag.MASKED)])
        rows = np.flatnonzero(is_masked)
        geometry.set_outlines(objects, rows, numbers.reshape(-1, 2), counts // 2, sizes[rows])
        if CORNERS in objects.extra:
            rows = np.flatnonzero(objects.have(CORNERS))
            objects.set_corners(objects.cells(CORNERS)[rows] * sizes[rows, None], rows)
        if KEYPOINTS in objects.extra:
            places = objects.extra[KEYPOINTS][..., :2]
            places *= sizes[:, None]
            places.round(boxes.DECIMALS, out=places)
        return objects

    def skeleton_of(self, class_name: str) -> Skeleton | None:
        if not self.layout.keypoint_count:
            return None
        settings, key = self.settings, self.binding.key_of.get(class_name)
        names = settings.get("kpt_names")
        by_class = {str(own): value for own, value in as_dict(names).items()}
        names = by_class.get(str(key)) or by_class.get(class_name) or names
        declared = map(settings.get, ("skeleton", "kpt_oks_sigmas", "flip_idx"))
        return poses.skeleton(self.layout.keypoint_count, names, *declared)

    def cannot_hold(self, row: Row) -> Iterator[str]:
        yield from self._capacity.obstacles(row)
        yield from ClassNumbers(self, self.class_list).obstacles(row.name)
        if len(row.keypoints or ()) > self.layout.keypoint_count > 0:
            yield tr("The set's poses have {count} points", count=self.layout.keypoint_count)
        if self.layout.keypoint_width == 2 and any(p[2] not in (0, 2) for p in row.keypoints or ()):
            yield tr("The set's keypoints have no visibility")
        if row.score is None and self._is_outside(row) and not self._was_outside(row):
            yield tr("Ultralytics drops an image if a keypoint or a box's centre is outside it")

    def cannot_rename(self, key: Key, name: str) -> Iterator[str]:
        return ClassNumbers(self, self.class_list).obstacles_to_name(name)

    def row_writer(self, changes: Changes, numbers: ClassNumbers) -> yolo_writer.RowWriter:
        return yolo_writer.RowWriter(changes, self.layout, self.binding.images.sizes, numbers)

    def take_rows(self, numbers: "array[float]", found: "array[int]") -> None:
        """`found` has an image, a place and a length for each row of the numbers."""
        table = np.array(found, np.int64).reshape(-1, 3)
        self.lines, self.records = table[:, :2], np.arange(len(table))
        rows = self.rows = Rows.of(numbers, table[:, 2])
        self._keep(
            np.logical_and.reduceat(np.isfinite(rows.numbers), rows.starts),
            tr("A row has NaN or infinity"),
        )
        label = self.rows.numbers[self.rows.starts]
        whole = (label == np.floor(label)) & (label >= 0) & (label < _MOST_CLASSES)
        self._keep(whole, tr("A row's class is not a whole number from 0"))

    def reject_row(self, place: Place) -> None:
        cause = tr("A row is not a class number followed by at least four numbers")
        self.faults.invalid(cause, place)

    def expected(self, truth: Source | None) -> Expected:
        match self.settings.get("kpt_shape"):
            case [int(count), 2 | 3 as width] if 0 < count <= poses.MAX_POINTS:
                return Expected(yolo_rows.POSE, count, int(width))
        labels = truth.as_written if truth else Objects.of_boxes([], [], [])
        if count := labels.cells(KEYPOINTS).shape[1]:
            return Expected(yolo_rows.POSE, count)
        if CORNERS in labels.extra:
            return Expected(yolo_rows.OBB)
        return Expected(yolo_rows.STANDARD if labels.has(Flag.MASKED).any() else None)

    def fill_columns(self, is_tracked: Bools | None = None) -> None:
        """In fractions of the image."""
        layout = self.layout
        coordinates, count = layout.coordinates(self.rows)
        starts = np.cumsum(count) - count
        near = np.maximum.reduceat(abs(coordinates), starts) <= geometry.MAX_FRACTION
        if layout.keypoint_count:
            near &= self.rows.lengths <= 6 + layout.keypoint_width * poses.MAX_POINTS
        cause = tr(
            "A coordinate is over {times} times the image's size", times=geometry.MAX_FRACTION
        )
        rows = self._keep(near, cause)

        keys, labels = np.unique(rows.numbers[rows.starts].astype(np.int64), return_inverse=True)
        self.class_keys = keys.tolist()
        xywh = rows.columns(layout.first_coordinate(rows.lengths), 4)
        xywh[:, :2] -= xywh[:, 2:] / 2
        if (outlined := count[near] > 4).any():
            ends = (extreme.reduceat(coordinates.reshape(-1, 2), starts // 2) for extreme in _ENDS)
            xywh[outlined] = boxes.from_corners(np.hstack(list(ends)))[near][outlined]
        objects = self.as_written = Objects.of_boxes(self.lines[self.records, 0], labels, xywh)
        scored = layout.is_scored(rows.lengths)
        objects.score[scored] = rows.numbers[rows.starts + layout.score_column(rows.lengths)][
            scored
        ]
        objects.set_flag(Flag.SCORED, scored)
        if layout.format == yolo_rows.OBB and (turned := count[near] == 8).any():
            corners = rows[turned].columns(1, 8).reshape(-1, 4, 2)
            objects.put(CORNERS, corners, np.flatnonzero(turned))
            outlined &= ~turned
        objects.set_flag(Flag.MASKED | Flag.BOX_FROM_MASK, outlined)
        self.holds_masks = bool(outlined.any())
        if layout.keypoint_count:
            objects.extra[KEYPOINTS] = self._keypoints(rows, scored)
        if is_tracked is not None and (is_tracked := is_tracked[near]).any():
            ids = rows.numbers[(rows.starts + rows.lengths)[is_tracked]].tolist()
            objects.put(TRACK, TRACK.of(list(map(int, ids))), np.flatnonzero(is_tracked))

    def _keypoints(self, rows: Rows, scored: Bools) -> Any:
        points, counts = self.layout.keypoints(rows)
        points.clip(-geometry.MAX_FRACTION, geometry.MAX_FRACTION, out=points)
        if self.layout.keypoint_width == 2:  # a label's point is unlabelled if it is negative
            points[(points < 0).any(axis=1) & ~scored.repeat(counts)] = 0
        if not counts.any():
            return np.full((len(rows), self.layout.keypoint_count, 3), np.nan)
        return poses.cells(poses.with_visibility(points), np.arange(len(rows)), counts, len(rows))

    def _keep(self, sound: Bools, cause: str) -> Rows:
        if not sound.all():
            place = self.place(int(self.records[sound.argmin()]))
            self.faults.invalid(cause, place, int((~sound).sum()))
            self.records, self.rows = self.records[sound], self.rows[sound]
        return self.rows

    @cached_property
    def _capacity(self) -> Capacity:
        return replace(
            yolo_writer.CAPACITIES[self.layout.format], tracks=TRACK in self.as_written.extra
        )

    def _is_outside(self, row: Row) -> bool:
        size = self.binding.images.sizes[row.image]
        box = yolo_writer.centred_fractions(row.xywh[None], size)
        points = np.reshape(row.keypoints or [], (-1, 3))[:, :2] / size
        return bool(yolo_writer.out_of_range(np.append(box, points)))

    def _was_outside(self, row: Row) -> bool:
        if row.id < len(self.as_written) and self._is_outside(
            Row.of(self.as_written, row.id, self.binding.classes)
        ):
            return True
        return row.former is not None and self._is_outside(row.former)

    def _losses(self, changes: Changes) -> list[str]:
        """A file that is mixed already stays so, and one that an undo restores was so before."""
        first, mixed = self.as_written, []
        written = [row for row in changes.written if not row.former]
        has_masks = self.holds_masks or any(row.mask for row in written)
        if has_masks and self.layout.format != yolo_rows.OBB:
            kinds = np.zeros((len(self.binding.images), 2), np.int64)
            np.add.at(kinds, (first.image, first.has(Flag.MASKED).astype(np.int64)), 1)
            were_mixed = kinds.min(axis=1) > 0
            for row in [*changes.deleted.values(), *(edit[0] for edit in changes.edited.values())]:
                kinds[row.image, int(bool(row.mask))] -= 1
            for row in changes.written:
                kinds[row.image, int(bool(row.mask))] += 1
            images = {row.image for row in written if row.score is None}
            mixed = sorted(at for at in images if kinds[at].all() and not were_mixed[at])
        losses = super()._losses(changes)
        if mixed:
            message = tr_count(
                "Ultralytics drops an image that has both boxes and polygons ({name}).",
                "Ultralytics drops an image that has both boxes and polygons ({count:,} images, "
                "first {name}).",
                len(mixed),
                name=self.binding.images.names[mixed[0]],
            )
            losses.append(message)
        return losses


_ENDS = np.minimum, np.maximum


class YoloSource(TextFileSource, RowSource):
    def __init__(self, given: Input, listing: list[str], progress: Progress) -> None:
        super().__init__(yolo_rows.STANDARD, given.path)
        self._asked, self.encoding = given.format, given.encoding
        self._dataset = dataset = YoloDataset(given.path, listing, progress, given.encoding)
        self.reads_splits_apart = True
        self.lists_every_image = dataset.lists_every_image
        found = dataset.label_files()
        splits = _splits(found, given)
        declared = set().union(*{own.splits for own in found.values()}) if any(splits) else set()
        self.splits = sorted({*declared, *splits} - {""})
        chosen = {
            path: (own.photo, split)
            for (path, own), split in zip(found.items(), splits, strict=True)
            if given.splits is None or split in given.splits
        }
        self.images = _entries(chosen)
        self.class_file = given.classes or dataset.class_list()
        if self.class_file:
            self.class_list = read_class_list(self.class_file, self.files, given.encoding)
            self.settings = self.class_list.settings
            self.class_list.copies = dataset.copies_of(self.class_file)
            for copy in self.class_list.copies:
                self.files.read(copy)
        self._read_rows(progress)
        if given.format is None:
            self._refuse_pixels()

    def follow(self, truth: Source | None) -> None:
        rows, asked, expected = self.rows, self._asked, self.expected(truth)
        is_tracked = yolo_rows.with_track_ids(rows, self.lines[self.records, 0], asked)
        self.rows = replace(rows, lengths=rows.lengths - is_tracked)
        self.layout = yolo_rows.choose_layout(self.rows, asked, expected)
        self.format = self.layout.format
        if asked:
            self._doubt(asked, expected)
        self.fill_columns(is_tracked)
        if self._borrows_classes(truth):
            self.class_list = None
        if self.class_list:
            self.class_list = self.class_list.heeding_blank_lines(self)
            self.class_names = dict(self.class_list.names)

    def place(self, record: int) -> Place:
        file, line = self.lines[record].tolist()
        return str(self.images[file].file), tr("line {line}", line=line + 1)

    def record_text(self, object_id: int) -> str | None:
        file, line = self.lines[self.records[object_id]].tolist()
        path = self.images[file].file or self.path
        return files.decode(
            self.files.originals[path], path, "replace", self.encoding
        ).splitlines()[int(line)]

    def render(self, changes: Changes) -> dict[Path, bytes]:
        numbers = ClassNumbers(self, self.class_list)
        rows = self.row_writer(changes, numbers)
        written = self.with_lines(changes, self.lines[:, 1].item, rows.edited, rows.new)
        return numbers.changed_files(changes.renamed) | written  # so that no row lacks its class

    def _write(self, changes: Changes) -> list[Path]:
        """Before 8.4, Ultralytics trusts its cache as long as the files' sizes add up the same."""
        for stale in self._dataset.caches() if changes or self.files.saved else ():
            with explained(stale):
                stale.unlink(missing_ok=True)
        return super()._write(changes)

    def _borrows_classes(self, truth: Source | None) -> bool:
        """Predictions never write to the class list of the labels."""
        theirs, are_scored = truth and truth.class_file, self.as_written.has(Flag.SCORED).all()
        return bool(theirs and self.class_file and are_scored and theirs.samefile(self.class_file))

    def _read_rows(self, progress: Progress) -> None:
        numbers, found = array("d"), array("q")
        paths = {at: entry.file for at, entry in enumerate(self.images) if entry.file}
        if self._dataset.lists:
            paths = {at: path for at, path in paths.items() if path.is_file()}
        for file, lines in zip(paths, self.read_files([*paths.values()], progress), strict=True):
            for line, row in enumerate(yolo_rows.parse_lines(lines)):
                if row is None or 0 < len(row) < 5:
                    self.reject_row((str(paths[file]), tr("line {line}", line=line + 1)))
                elif row:
                    numbers.fromlist(row)
                    found.fromlist([file, line, len(row)])
        self.take_rows(numbers, found)

    def _refuse_pixels(self) -> None:
        too_large = self.rows.columns(1, 4).max(axis=1) > 2
        if too_large.sum() > len(self.rows) / 2:
            file, line = self.place(int(self.records[too_large.argmax()]))
            message = tr(
                "{file}, {line}: these look like pixels, but YOLO coordinates are fractions of "
                "the image. In pixels, only boxes and DOTA's rotated boxes are read.",
                file=file,
                line=line,
            )
            raise InputError(message)

    def _doubt(self, asked: str, expected: Expected) -> None:
        with suppress(UnclearLayout):
            likely = yolo_rows.choose_layout(self.rows, None, expected).format
            if len(self.rows) and likely not in (asked, yolo_rows.STANDARD, yolo_rows.OBB):
                message = tr(
                    "Read as {asked}, as asked, though the numbers fit {likely} better.",
                    asked=asked,
                    likely=likely,
                )
                self.faults.add("box-convention", "warning", message, (str(self.path), ""))


def _splits(found: dict[Path, LabelFile], given: Input) -> list[str]:
    """That of each file. Its folders tell, where no config does or all its splits are one."""
    root = given.path if given.path.is_dir() else given.path.parent
    declared = {own.splits for own in found.values()}
    all_one = len(declared) == 1 and len(set(next(iter(declared)))) > 1

    @cache
    def split_of(splits: tuple[str, ...], folder: str) -> str:
        if wanted := [name for name in splits if name in (given.splits or ())]:
            return wanted[0]
        if splits and not all_one:
            return splits[0]
        named = yolo_layout.split_named_by(Path(folder.removeprefix(root.as_posix())).parts)
        is_left_out = not splits and any(own[:3] == named[:3].lower() for own in chain(*declared))
        return "" if is_left_out else named

    return [split_of(own.splits, _folder_of(path)) for path, own in found.items()]


def _folder_of(path: Path) -> str:
    return path.as_posix().rpartition("/")[0]


def _entries(chosen: dict[Path, tuple[Path | None, str]]) -> list[ImageEntry]:
    """An alias is what other files may call an image.

    In a set of one folder, `val/cat` tells `cat` from `train/cat`. Where a split has several
    folders, Ultralytics calls the predictions for `day/cat.jpg` `day_cat.txt`.
    """
    names, places = image_names(paths := list(chosen)), defaultdict(set)
    folders = list(map(_folder_of, paths))
    for folder, (_, split) in zip(folders, chosen.values(), strict=True):
        places[split].add(folder)
    prefixes = {}
    for split, own in places.items():
        shared = len(posixpath.commonprefix([folder.split("/") for folder in own]))
        for folder in own:
            parts = ["images" if part == "labels" else part for part in folder.split("/")[shared:]]
            prefixes[split, folder] = "_".join([*parts, ""])
    if len(set(folders)) == 1:
        above = telling_folders(paths[0].absolute().as_posix())[-1:]
        prefixes = dict.fromkeys(prefixes, "/".join([*above, ""]))
    return [
        ImageEntry(
            name,
            file=path,
            alias=prefixes[split, folder] + name.rpartition("/")[2],
            split=split,
            photo=photo,
        )
        for name, folder, (path, (photo, split)) in zip(names, folders, chosen.items(), strict=True)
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
    return recognised(tr("YOLO labels"), paths, scored)


YOLO = Format(tr("YOLO boxes or polygons, with any confidence last"), YoloSource, _recognise)
YOLO_SCORE_SECOND = Format(tr("YOLO rows as class, confidence, cx, cy, w, h"), YoloSource)
YOLO_OBB = Format(tr("YOLO rotated boxes, as four corners"), YoloSource)
YOLO_POSE = Format(tr("YOLO boxes followed by keypoints"), YoloSource)
YOLO_TRACKS = Format(tr("YOLO rows that end with a track id"), YoloSource)
