"""Turning COCO annotations into columns, a piece of the file at a time."""

import math
import struct
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, compress, count
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from labelproof.data import masks
from labelproof.data.arrays import Floats, Ints, ranges
from labelproof.data.boxes import MAX_COORDINATE, areas
from labelproof.data.columns import ATTRIBUTES, KEYPOINTS, LAYER, TRACK
from labelproof.data.declarations import AttributeValue
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_later
from labelproof.formats import geometry, poses
from labelproof.formats.coco import schema
from labelproof.formats.coco.schema import Annotation, BoxResult, Piece, Rejected, Rle, wrong_field
from labelproof.formats.fields import describes
from labelproof.formats.sizes import plausible_size
from labelproof.formats.syntax.json_text import as_dict, content
from labelproof.formats.syntax.text_rows import is_on, number

ROTATION = "rotation"
"""Among `attributes`, as CVAT writes it: degrees clockwise about the centre of `bbox`."""
Z_ORDER = "z_order"
_NO_BOX = (np.nan,) * 4
_BLANK = Annotation(0, 0, bbox=(0,))
"""Stands in for a rejected record. Its box has it rejected again."""
_SWITCHES = {"iscrowd": Flag.CROWD, "difficult": Flag.DIFFICULT, "ignore": Flag.IGNORED}
_KNOWN = frozenset(Annotation.__struct_fields__)
_MARGIN = 1.1
_SHORTEST_PART = 6  # three points
_MASKS_AT_ONCE = 4096
_UNFILLED = tr_later(
    "A run-length mask is malformed, or its runs do not add up to its size, which pycocotools "
    "does not check"
)


class Codes:
    """Numbers values in the order in which they first appear."""

    def __init__(self) -> None:
        self._code: dict[Any, int] = defaultdict(count().__next__)

    def __call__(self, values: Iterable[Any]) -> Ints:
        return np.fromiter(map(self._code.__getitem__, values), np.int64)

    @property
    def values(self) -> list[Any]:
        return list(self._code)

    def find(self, value: object) -> list[int]:
        """Its code, if it has appeared."""
        return [self._code[value]] if value in self._code else []


class Habits(msgspec.Struct):
    """How a file spells what COCO leaves open. A save follows them."""

    outer_attributes: set[str] = set()
    """Those that are fields of a record, and not among its `attributes`."""
    states_no_rotation: bool = False
    """Whether upright boxes have a rotation of 0."""
    shape_fields: set[str] = set()
    """Which of `poly` and `rbox` give rotated boxes."""
    point_width: int = 3
    """How many numbers a keypoint has."""
    quotes_category_ids: bool = False


class AnnotationTable:
    """Records are numbered from 0, and each has a row of `objects` until `finish`."""

    def __init__(self, document: schema.Document, step: str, progress: Progress) -> None:
        self.objects, self.count = Objects.of_boxes([], [], []), 0
        self.images, self.categories = Codes(), Codes()
        """What `objects.image` and `objects.label` stand for: ids, or an id with a file name."""
        self.habits = Habits()
        self.has_fields = False
        """Whether any record has more than a box result needs."""
        self.states_areas = False
        self.ids: list[object] = []
        """Of all records; empty if all are box results, which have none."""
        self.rejected: dict[int, str] = {}
        self.with_short_part: list[int] = []
        self.with_odd_points: list[int] = []
        self.crowd_as_text: list[int] = []
        """Where `iscrowd` is "0"."""
        self._strings: dict[int, tuple[bytes, Size]] = {}
        """Run-length masks, which are checked together at the end."""
        self._poses: list[tuple[Ints, Ints, Floats]] = []
        """Records, how many numbers their keypoints have, and those numbers."""
        self._poses_without_area: list[int] = []

        decode = schema.decode_annotations if document.annotations else schema.decode_results
        for piece, done in document.records.read(decode):
            are_results = bool(piece) and isinstance(piece[0], BoxResult)
            objects = self._results(piece) if are_results else self._annotations(piece)
            self.count += len(piece)
            self.objects.append(objects, spare=int(_MARGIN * self.count * (1 / done - 1)))
            if self.ids:
                self.ids += [None] * (self.count - len(self.ids))
            progress(step, done)
        self._check_strings(progress)

    def finish(self, point_count: int) -> Ints:
        """Returns the valid records. `point_count` is how many keypoints are expected, or 0."""
        if self._poses:
            self._place_keypoints(point_count)
        objects = self.objects
        for row in np.flatnonzero(np.isnan(objects.xywh[:, 0]) & ~objects.has(Flag.MASKED)):
            self._reject(int(row), tr("An annotation has neither a box nor a mask"))
        valid = np.delete(np.arange(self.count), [*self.rejected])
        if self.rejected:  # ids that only those records have are forgotten too
            self.objects = objects = objects[valid]
            objects.image, self.images = _renumbered(objects.image, self.images)
            objects.label, self.categories = _renumbered(objects.label, self.categories)
        _measure_unstated(objects)
        return valid

    def _reject(self, record: int, cause: str) -> None:
        """The first cause stays."""
        self.rejected.setdefault(record, cause)

    def _results(self, results: Piece) -> Objects:
        is_tagged = type(results[0]) is not BoxResult
        objects = self._boxes(results, [record.bbox for record in results], is_tagged)
        objects.score[:] = _floats([record.score for record in results])
        objects.flags[:] = Flag.SCORED
        return objects

    def _boxes(self, records: list[Any], xywh: list[Any], are_tagged: bool) -> Objects:
        images = [record.image_id for record in records]
        if are_tagged and any(names := [record.file_name for record in records]):
            pairs = zip(images, names, strict=True)
            images = [pair if pair[1] and type(pair[1]) is str else pair[0] for pair in pairs]
        labels = self.categories([record.category_id for record in records])
        objects = Objects.of_boxes(self.images(images), labels, _float_table(xywh, 4))
        if are_tagged and (tracks := _given(records, "track_id")):
            _put_tracks(objects, tracks)
        self.has_fields |= are_tagged
        return objects

    def _annotations(self, piece: Piece) -> Objects:
        """A box or area that is left for the mask or the keypoints to give is NaN."""
        first, records = self.count, [r if isinstance(r, Annotation) else _BLANK for r in piece]
        given = [record.bbox or _NO_BOX for record in records]
        for row in [row for row, box in enumerate(given) if len(box) != 4]:
            record, given[row] = piece[row], _NO_BOX
            cause = record.cause if type(record) is Rejected else wrong_field("bbox")
            self._reject(first + row, cause)
        objects = self._boxes(records, given, True)
        self._read_masks(objects, [record.segmentation for record in records])

        masked = objects.has(Flag.MASKED)
        objects.flags[masked & np.isnan(objects.xywh[:, 0])] |= Flag.BOX_FROM_MASK
        area = _floats([np.nan if r.area is None else r.area for r in records])
        objects.area = np.where(np.isnan(area) & ~masked, objects.area, area)
        self.states_areas |= not np.isnan(area).all()
        score = _floats([np.nan if r.score is None else r.score for r in records])
        objects.score = np.where(np.isnan(score), 1, score)
        objects.flags[~np.isnan(score)] |= Flag.SCORED

        in_use = {name: set(_values(records, name)) for name in _SWITCHES}
        for name, flag in _SWITCHES.items():
            if on := set(filter(is_on, in_use[name])):
                objects.flags[[value in on for value in _values(records, name)]] |= flag
        if "0" in in_use["iscrowd"]:
            self.crowd_as_text += [n for n, r in enumerate(records, first) if r.iscrowd == "0"]
        self.ids += [None] * (first - len(self.ids)) + [record.id for record in records]

        if any(_values(records, "keypoints")):
            self._collect_keypoints(records)
        if piece.others or any(_values(records, "attributes")):
            self._read_attributes(objects, records, piece.others)
        if any(r.poly or r.rbox or r.attributes for r in records):
            self._read_corners(objects, records)
        return objects

    def _read_masks(self, objects: Objects, shapes: list[Any]) -> None:
        found: dict[int, Polygons | Runs] = {}
        with_string = []
        for row, shape in enumerate(shapes):
            if type(shape) is list:
                parts, short = polygon_parts(shape)
                if short:
                    self.with_short_part.append(self.count + row)
                if parts:
                    found[row] = Polygons(parts)
            elif type(shape) is Rle:
                size, counts = _frame(shape.size), shape.counts
                if size and type(counts) is str:
                    if counts[:2] == "b'" and counts.endswith("'"):  # str() of the bytes was saved
                        counts = counts[2:-1].replace("\\\\", "\\")
                    with_string.append(row)
                    self._strings[self.count + row] = counts.encode(), size
                elif size and type(counts) is list and sum(counts) == size[0] * size[1]:
                    found[row] = Runs.from_lengths(counts, size)
                elif shape != Rle():  # an empty object stands for no mask
                    self._reject(self.count + row, tr(_UNFILLED))
        masked = np.array([*found, *with_string], np.int64)
        objects.mask[masked[: len(found)]] = np.fromiter(found.values(), object, len(found))
        objects.flags[masked] = Flag.MASKED

    def _check_strings(self, progress: Progress) -> None:
        rows, found = list(self._strings), self._strings.values()
        checked = Runs.checked([text for text, _ in found], [size for _, size in found], progress)
        self.objects.mask[rows] = np.fromiter(checked, object, len(checked))
        for row in [row for row, runs in zip(rows, checked, strict=True) if not runs]:
            self._reject(row, tr(_UNFILLED))

    def _read_attributes(
        self, objects: Objects, records: list[Annotation], others: Sequence[msgspec.Raw]
    ) -> None:
        nested = [as_dict(record.attributes) for record in records]
        found = [attributes_among(own, (ROTATION,)) for own in nested]
        for attributes, text in zip(found, others, strict=False):
            fields = _fields_of(text)
            outer = {name: content(fields[name]) for name in _other_names(tuple(fields))}
            if outer := attributes_among(outer, attributes):
                attributes |= outer
                self.habits.outer_attributes.update(outer)
        if any(found):
            objects.put(ATTRIBUTES, ATTRIBUTES.of([attributes or None for attributes in found]))
        if tracks := {row: own["track_id"] for row, own in enumerate(nested) if "track_id" in own}:
            _put_tracks(objects, tracks)
        if any(Z_ORDER in own for own in nested):
            layers = [own.get(Z_ORDER) for own in nested]
            objects.put(LAYER, LAYER.of([each if type(each) is int else None for each in layers]))

    def _read_corners(self, objects: Objects, records: list[Annotation]) -> None:
        """A mask that is more than the rotated box itself has the last word."""
        found = {}
        for row, record in enumerate(records):
            corners = self._corners_of(record, objects.xywh[row])
            if corners is not None and (
                not objects.has(Flag.MASKED, np.array(row)) or record.segmentation == [corners]
            ):
                found[row] = corners
        if found:
            rows = np.array(list(found))
            objects.set_corners(np.reshape(list(found.values()), (-1, 4, 2)), rows)
            objects.mask[rows] = None
            objects.flags[rows] &= 255 ^ (Flag.MASKED | Flag.BOX_FROM_MASK)

    def _corners_of(self, record: Annotation, xywh: Floats) -> list[float] | None:
        """Ultralytics gives `poly`, and `rbox` as centre, size and radians."""
        poly, rbox = _are_coordinates(record.poly, 8), _are_coordinates(record.rbox, 5)
        self.habits.shape_fields.update(["poly"] * poly, ["rbox"] * rbox)
        if poly:
            return list(record.poly)
        if rbox:
            x, y, width, height, radians = record.rbox
            xywh = np.array([x - width / 2, y - height / 2, width, height])
            degrees = math.degrees(radians)
        else:
            degrees = number(as_dict(record.attributes).get(ROTATION))
            self.habits.states_no_rotation |= degrees == 0
            if not (math.isfinite(degrees + xywh[0]) and degrees % 360):
                return None
        return list(geometry.rotated_corners(xywh, degrees, 0.5).ravel().tolist())

    def _collect_keypoints(self, records: list[Annotation]) -> None:
        found = {row: r.keypoints for row, r in enumerate(records, self.count) if r.keypoints}
        for row, record in enumerate(records, self.count):
            if type(record) is schema.OddPose and record.keypoints:
                found[row] = _flattened(record.keypoints)
        unstated = (r.area is None and r.score is None and r.keypoints for r in records)
        self._poses_without_area += compress(count(self.count), unstated)
        lists = list(found.values())
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        if lengths.min() == lengths.max():
            numbers = _float_table(lists, len(lists[0])).ravel()
        else:
            numbers = _floats(list(chain.from_iterable(lists)))
        self._poses.append((np.array(list(found)), lengths, numbers))

    def _place_keypoints(self, point_count: int) -> None:
        """An object with nothing else has the box of all its points, as in pycocotools."""
        rows, lengths, numbers = map(np.concatenate, zip(*self._poses, strict=True))
        usual = int(np.bincount(lengths).argmax())
        in_pairs = usual == 2 * point_count > 0 or (usual % 3 != 0 and usual % 2 == 0)
        width = self.habits.point_width = 2 if in_pairs else 3
        sound = (lengths % width == 0) & (lengths > 0) & (lengths <= width * poses.MAX_POINTS)
        self.with_odd_points = rows[~sound].tolist()
        if not sound.any():
            return
        if not sound.all():
            numbers = numbers[ranges((lengths.cumsum() - lengths)[sound], lengths[sound])]
        points = poses.with_visibility(numbers.reshape(-1, width))
        cells = poses.cells(points, rows[sound], lengths[sound] // width, self.count)
        objects = self.objects
        objects.extra[KEYPOINTS] = cells
        bare = np.flatnonzero(np.isnan(objects.xywh[:, 0]) & ~objects.has(Flag.MASKED))
        objects.xywh[bare] = poses.bounds(cells if len(bare) == len(cells) else cells[bare])
        bare = bare[np.isnan(objects.area[bare])]
        objects.area[bare] = areas(objects.xywh[bare])
        if self.states_areas and (unstated := self._poses_without_area):
            objects.area[unstated] = poses.SHARE_OF_BOX * areas(objects.xywh[unstated])


def polygon_parts(segmentation: list[Any]) -> tuple[list[list[float]], list[list[float]]]:
    """The parts that enclose something, and those with under three points."""
    whole, short = [], []
    for part in segmentation:
        if type(part) is not list:  # one polygon, not wrapped in a list
            return polygon_parts([[number for number in segmentation if type(number) is not list]])
        if len(part) >= _SHORTEST_PART:
            whole.append(part[:-1] if len(part) % 2 else part)
        elif part:
            short.append(part)
    return whole, short


def _measure_unstated(objects: Objects) -> None:
    """Take the boxes and areas that the file leaves out from the masks."""
    boxless, unmeasured = objects.has(Flag.BOX_FROM_MASK), np.isnan(objects.area)
    lacking = (boxless | unmeasured).nonzero()[0]
    for rows in np.array_split(lacking, len(lacking) // _MASKS_AT_ONCE + 1):
        bounds, sizes = masks.measure(objects.mask[rows].tolist())
        objects.xywh[rows[boxless[rows]]] = bounds[boxless[rows]]
        objects.area[rows[unmeasured[rows]]] = sizes[unmeasured[rows]]


@lru_cache(maxsize=256)
def _frame(height_and_width: tuple[int, int]) -> Size | None:
    return plausible_size(*reversed(height_and_width))


def _renumbered(codes: Ints, before: Codes) -> tuple[Ints, Codes]:
    in_use = Codes()
    return in_use(map(before.values.__getitem__, codes)), in_use


_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_describes = lru_cache(4096)(describes)


def _fields_of(record: msgspec.Raw) -> dict[str, msgspec.Raw]:
    with suppress(msgspec.ValidationError):
        return _FIELDS.decode(record)
    return {}


@lru_cache(256)
def _other_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name not in _KNOWN and name[:1] != "_" and _describes(name)]


def attributes_among(fields: dict[str, Any], but: Container[str] = ()) -> dict[str, AttributeValue]:
    return {
        name: value
        for name, value in fields.items()
        if isinstance(value, AttributeValue) and name not in but and _describes(name)
    }


def _put_tracks(objects: Objects, tracks: dict[int, Any]) -> None:
    ids = [track if type(track) in (int, str) else None for track in tracks.values()]
    objects.put(TRACK, TRACK.of(ids), np.array(list(tracks)))


def _are_coordinates(values: object, length: int) -> bool:
    return (
        type(values) is list
        and len(values) == length
        and all(type(value) in (int, float) and abs(value) <= MAX_COORDINATE for value in values)
    )


def _flattened(points: object) -> list[float]:
    """Keypoints with a list each, or with gaps such as NaN. A point with a gap is unlabelled."""
    if type(points) is not list:
        return []
    if not any(type(point) is list for point in points):
        if len(points) % 3:
            return []
        points = [points[start : start + 3] for start in range(0, len(points), 3)]
    width = 2 if any(type(point) is list and len(point) == 2 for point in points) else 3
    whole = (point if _are_coordinates(point, width) else [0] * width for point in points)
    return list(map(float, chain.from_iterable(whole)))


def _float_table(rows: Sequence[Sequence[float]], width: int) -> Floats:
    """MessagePack lays floats out evenly, in half the time that it takes to flatten the rows."""
    head = len(msgspec.msgpack.encode([None] * width)) - width
    cell = [("tag", "u1"), ("value", ">f8")]
    row, packed = np.dtype([("head", "u1", (head,)), ("cells", cell, (width,))]), _pack(rows)
    table = np.frombuffer(packed, row, offset=len(packed) - len(rows) * row.itemsize)
    return table["cells"]["value"].astype(np.float64)


_pack = msgspec.msgpack.Encoder().encode


def _values(records: Sequence[Any], name: str) -> Iterator[Any]:
    return map(attrgetter(name), records)


def _given(records: Sequence[Any], name: str) -> dict[int, Any]:
    values = list(_values(records, name))
    if values.count(None) == len(values):
        return {}
    return {row: value for row, value in enumerate(values) if value is not None}


def _floats(numbers: list[float]) -> Floats:
    """Quicker than any of NumPy's own conversions."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))
