"""Turning COCO annotations into columns, a piece of the file at a time."""

import struct
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, compress, count
from typing import Any

import msgspec
import numpy as np

from labelproof.data import masks
from labelproof.data.arrays import Floats, Ints, ranges
from labelproof.data.boxes import areas
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS, LAYER, TRACK, OpenColumn
from labelproof.data.declarations import SHARE_OF_BOX, AttributeValue
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_later
from labelproof.formats import geometry, poses
from labelproof.formats.coco import schema
from labelproof.formats.coco.schema import Annotation, BoxResult, Piece, Rejected, Rle, wrong_field
from labelproof.formats.fields import describes
from labelproof.formats.sizes import plausible_size
from labelproof.formats.syntax.json_text import content
from labelproof.formats.syntax.text_rows import is_on, number

Values = Sequence[Any]
"""Those of one field, for consecutive records."""
ROTATION = "rotation"
"""Among `attributes`, as CVAT writes it: degrees clockwise about the centre of `bbox`."""
Z_ORDER = "z_order"
_NO_BOX = (np.nan,) * 4
_BLANK = Annotation(0, 0, bbox=(0,))
"""Stands in for a rejected record. Its box has it rejected again."""
_SWITCHES = {"iscrowd": Flag.CROWD, "difficult": Flag.DIFFICULT, "ignore": Flag.IGNORED}
_FIELDS = Annotation.__struct_fields__
_IDS_AMONG_ATTRIBUTES = {"track_id": TRACK, Z_ORDER: LAYER}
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
    names_categories: bool = False


class AnnotationTable:
    """Records are numbered from 0, and each has a row of `objects` until `finish`."""

    def __init__(self, document: schema.Document, step: str, progress: Progress) -> None:
        self.objects, self.count = Objects.of_boxes([], [], []), 0
        self.images, self.categories = Codes(), Codes()
        """What `objects.image` and `objects.label` stand for: ids, or an id with a file name."""
        self.category_names: dict[Any, Any] = {}
        """By id, where the records name their class too, as SAHI's results do."""
        self.habits = Habits()
        self.has_fields = False
        """Whether any record has more than a box result needs."""
        self.states_areas = False
        self.ids: list[object] = []
        """Of all records; empty if all are box results, which have none."""
        self.rejected: dict[int, str] = {}
        self.with_short_part: list[int] = []
        self.with_odd_points: list[int] = []
        self.beyond_a_turn: list[int] = []
        """Where the angle of `rbox` is too large to be in radians."""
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

    def finish(self, point_counts: Ints) -> Ints:
        """Returns the valid records. `point_counts` are the sizes of the known skeletons."""
        if self._poses:
            self._place_keypoints(point_counts)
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
        ids = [r.image_id for r in results], [r.category_id for r in results]
        if type(results[0]) is BoxResult:
            objects = self._boxes([r.bbox for r in results], *ids)
        else:
            objects = self._boxes([r.bbox for r in results], *ids, [r.file_name for r in results])
            _put_ids(objects, TRACK, [r.track_id for r in results])
            self.has_fields = True
            if results[0].category_name:
                self.category_names |= {r.category_id: r.category_name for r in results}
        objects.score[:] = _floats([r.score for r in results])
        objects.flags[:] = Flag.SCORED
        return objects

    def _boxes(
        self, xywh: Values, images: Values, categories: Values, names: Values = ()
    ) -> Objects:
        if any(names):
            pairs = zip(images, names, strict=True)
            images = [pair if pair[1] and type(pair[1]) is str else pair[0] for pair in pairs]
        return Objects.of_boxes(self.images(images), self.categories(categories), _table(xywh, 4))

    def _annotations(self, piece: Piece) -> Objects:
        """A box or area that is left for the mask or the keypoints to give is NaN."""
        first, records = self.count, [_BLANK if type(r) is Rejected else r for r in piece]
        columns = zip(
            _FIELDS, zip(*map(msgspec.structs.astuple, records), strict=True), strict=False
        )
        given = defaultdict[str, Values](tuple)
        """By field, the values of all records, if any has one."""
        given.update((name, own) for name, own in columns if own.count(None) < len(own))
        xywh = [box or _NO_BOX for box in given["bbox"] or [None] * len(records)]
        for row in np.flatnonzero(np.fromiter(map(len, xywh), np.int64) != 4).tolist():
            record, xywh[row] = piece[row], _NO_BOX
            cause = record.cause if type(record) is Rejected else wrong_field("bbox")
            self._reject(first + row, cause)
        objects = self._boxes(xywh, given["image_id"], given["category_id"], given["file_name"])
        self._read_masks(objects, given["segmentation"])
        self.ids += [None] * (first - len(self.ids)) + list(given["id"] or [None] * len(records))
        self.has_fields = True
        self.category_names.update(zip(given["category_id"], given["category_name"], strict=False))

        masked = objects.has(Flag.MASKED)
        objects.flags[masked & np.isnan(objects.xywh[:, 0])] |= Flag.BOX_FROM_MASK
        area, score = (_or_nan(given[name], len(records)) for name in ("area", "score"))
        objects.area = np.where(np.isnan(area) & ~masked, objects.area, area)
        self.states_areas |= bool(given["area"])
        objects.score = np.where(np.isnan(score), 1, score)
        objects.flags[~np.isnan(score)] |= Flag.SCORED
        for name, flag in _SWITCHES.items():
            if on := set(filter(is_on, set(given[name]))):
                objects.flags[[value in on for value in given[name]]] |= flag
        if "0" in set(given["iscrowd"]):
            self.crowd_as_text += [n for n, on in enumerate(given["iscrowd"], first) if on == "0"]

        if len(posed := _rows_with(given["keypoints"])):
            self._collect_keypoints(first + posed, list(filter(None, given["keypoints"])))
            self._poses_without_area += (first + posed[np.isnan(area[posed])]).tolist()
        _put_ids(objects, TRACK, given["track_id"])
        nested = [own if type(own) is dict else {} for own in given["attributes"]]
        names = set().union(*nested)
        if piece.others or any(map(_describes, names - {ROTATION})):
            self._read_attributes(objects, nested or [{}] * len(records), piece.others)
        for name in names & _IDS_AMONG_ATTRIBUTES.keys():
            _put_ids(objects, _IDS_AMONG_ATTRIBUTES[name], [own.get(name) for own in nested])
        degrees = [own.get(ROTATION) for own in nested] if ROTATION in names else []
        if degrees or given["poly"] or given["rbox"]:
            self._read_corners(objects, degrees, given["rbox"], given["poly"])
        return objects

    def _read_masks(self, objects: Objects, shapes: Values) -> None:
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

    def _read_attributes(self, objects: Objects, nested: Values, others: Values) -> None:
        found = [attributes_among(own, (ROTATION,)) for own in nested]
        for attributes, text in zip(found, others, strict=False):
            fields = _fields_of(text)
            outer = {name: content(fields[name]) for name in _other_names(tuple(fields))}
            if outer := attributes_among(outer, attributes):
                attributes |= outer
                self.habits.outer_attributes.update(outer)
        if any(found):
            objects.put(ATTRIBUTES, ATTRIBUTES.of([attributes or None for attributes in found]))

    def _read_corners(self, objects: Objects, angles: Values, rbox: Values, poly: Values) -> None:
        """Ultralytics gives `poly`, and `rbox` as centre, size and radians."""
        corners = np.full((len(objects), 4, 2), np.nan)
        if angles:
            degrees = _floats(
                [angle if type(angle) is float else number(angle) for angle in angles]
            )
            self.habits.states_no_rotation |= bool((degrees == 0).any())
            degrees = np.nan_to_num(degrees, posinf=0, neginf=0) * ~objects.has(Flag.MASKED)
            rows = np.flatnonzero(degrees % 360)
            corners[rows] = geometry.rotated_corners(objects.xywh[rows], degrees[rows], 0.5)
        if rbox:
            centre, size, radians = np.hsplit(_table(list(filter(None, rbox)), 5), [2, 4])
            xywh, degrees = np.hstack([centre - size / 2, size]), np.degrees(radians[:, 0])
            if not poly:
                self.beyond_a_turn += (self.count + _rows_with(rbox)[abs(degrees) > 361]).tolist()
            corners[_rows_with(rbox)] = geometry.rotated_corners(xywh, degrees, 0.5)
            self.habits.shape_fields.add("rbox")
        if poly:
            corners[_rows_with(poly)] = _table(list(filter(None, poly)), 8).reshape(-1, 4, 2)
            self.habits.shape_fields.add("poly")
        turned = ~np.isnan(corners[:, 0, 0])
        for row in np.flatnonzero(turned & objects.has(Flag.MASKED)).tolist():
            if objects.mask[row] != Polygons([corners[row].ravel().tolist()]):  # it has both
                objects.put(CORNERS, corners[row : row + 1], slice(row, row + 1))
                turned[row] = False
        if len(rows := np.flatnonzero(turned)):
            objects.set_corners(corners[rows], rows)
            objects.mask[rows] = None
            objects.flags[rows] &= 255 ^ (Flag.MASKED | Flag.BOX_FROM_MASK)

    def _collect_keypoints(self, records: Ints, lists: list[list[float]]) -> None:
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        if lengths.min() == lengths.max():
            numbers = _table(lists, len(lists[0])).ravel()
        else:
            numbers = _floats(list(chain.from_iterable(lists)))
        self._poses.append((records, lengths, numbers))

    def _place_keypoints(self, point_counts: Ints) -> None:
        """An object with nothing else has the box of all its points, as in pycocotools."""
        rows, lengths, numbers = map(np.concatenate, zip(*self._poses, strict=True))
        usual = int(np.bincount(lengths).argmax())
        pairs, triples = (np.isin(lengths, width * point_counts).sum() for width in (2, 3))
        in_pairs = pairs > triples or (usual % 3 != 0 and usual % 2 == 0)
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
        unstated = np.array(self._poses_without_area, np.int64)
        unstated = unstated[~objects.has(Flag.SCORED, unstated)]
        if self.states_areas:
            objects.area[unstated] = SHARE_OF_BOX * areas(objects.xywh[unstated])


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


_AS_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_describes = lru_cache(4096)(describes)


def _fields_of(record: msgspec.Raw) -> dict[str, msgspec.Raw]:
    with suppress(msgspec.ValidationError):
        return _AS_FIELDS.decode(record)
    return {}


@lru_cache(256)
def _other_names(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name not in _FIELDS and name[:1] != "_" and _describes(name)]


def attributes_among(fields: dict[str, Any], but: Container[str] = ()) -> dict[str, AttributeValue]:
    return {
        name: value
        for name, value in fields.items()
        if isinstance(value, AttributeValue) and name not in but and _describes(name)
    }


def _put_ids(objects: Objects, column: OpenColumn, values: Values) -> None:
    """Tracks are whole numbers or text, and layers only numbers."""
    kinds = (int, str) if column is TRACK else (int,)
    if values.count(None) < len(values):
        rows = [row for row, value in enumerate(values) if type(value) in kinds]
        objects.put(column, column.of([values[row] for row in rows]), np.array(rows, np.int64))


def _rows_with(values: Values) -> Ints:
    return np.fromiter(compress(count(), values), np.int64)


def _or_nan(values: Values, length: int) -> Floats:
    if None in values:
        values = [np.nan if value is None else value for value in values]
    return _floats(values) if values else np.full(length, np.nan)


def _table(rows: Sequence[Sequence[float]], width: int) -> Floats:
    """MessagePack lays floats out evenly, in half the time that it takes to flatten the rows."""
    head = len(msgspec.msgpack.encode([None] * width)) - width
    cell = [("tag", "u1"), ("value", ">f8")]
    row, packed = np.dtype([("head", "u1", (head,)), ("cells", cell, (width,))]), _pack(rows)
    table = np.frombuffer(packed, row, offset=len(packed) - len(rows) * row.itemsize)
    return table["cells"]["value"].astype(np.float64)


_pack = msgspec.msgpack.Encoder().encode


def _floats(numbers: Sequence[float]) -> Floats:
    """Quicker than any of NumPy's own conversions."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))
