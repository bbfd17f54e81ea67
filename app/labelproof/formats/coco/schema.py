"""COCO's JSON as typed records. Decoding checks every number, at no cost per record in Python."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct

from labelproof.data.boxes import MAX_COORDINATE
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_later
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import ImageEntry, Key, Source, canonical
from labelproof.formats.syntax import json_text
from labelproof.formats.syntax.json_array import JsonArray

Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Length = Annotated[int, Meta(ge=0, lt=2**31)]


class Rle(Struct, gc=False):
    size: tuple[Length, Length] = (0, 0)
    counts: str | list[Length] | None = None


class BoxResult(Struct, gc=False, forbid_unknown_fields=True):
    """The usual record of a large results file. Knowing that it has nothing else saves time."""

    image_id: int | str
    category_id: int | str
    bbox: tuple[Coordinate, Coordinate, Coordinate, Coordinate]
    score: Finite


class TaggedResult(BoxResult, gc=False, forbid_unknown_fields=False):
    """A box result with further fields, none of which bears on its shape or its score."""

    file_name: Any = None
    category_name: Any = None
    track_id: Any = None
    id: None = None
    segmentation: tuple[()] | None = None
    area: None = None
    iscrowd: None = None
    difficult: None = None
    ignore: None = None
    keypoints: None = None
    attributes: None = None
    poly: None = None
    rbox: None = None


class Annotation(Struct, gc=False):
    image_id: int | str
    category_id: int | str
    id: int | float | str | None = None
    bbox: tuple[Coordinate, ...] | None = None
    segmentation: list[list[Coordinate] | Coordinate] | Rle | Literal[""] | None = None
    score: Finite | None = None
    area: Finite | None = None
    iscrowd: bool | float | str | None = None
    difficult: bool | float | str | None = None
    ignore: bool | float | str | None = None
    keypoints: list[Coordinate] | None = None
    num_keypoints: Any = None
    poly: Annotated[list[Coordinate], Meta(min_length=8, max_length=8)] | None = None
    rbox: Annotated[list[Coordinate], Meta(min_length=5, max_length=5)] | None = None
    attributes: Any = None
    track_id: Any = None
    file_name: Any = None
    category_name: Any = None


class PlainAnnotation(Annotation, gc=False, forbid_unknown_fields=True):
    """Knowing that records have nothing else spares looking for attributes among their fields."""


class OddAnnotation(Annotation, gc=False):
    """One of these fields is not the usual list of numbers, which does not spoil its box."""

    keypoints: Any = None
    poly: Any = None
    rbox: Any = None


class Image(Struct, gc=False):
    id: int | str
    file_name: str | int | None = None
    coco_url: Any = None
    width: Any = None
    height: Any = None
    split: Any = None


class Category(Struct, gc=False):
    id: int | str
    name: str | int | None = None

    def name_or(self, key: int | str) -> str:
        return str(key if self.name in (None, "") else self.name)


_NULL = Raw(b"null")
_NOT_FINITE = tr_later('"{field}" is not a finite number, which pycocotools does not check')
_WRONG = {
    "bbox": tr_later(
        '"{field}" is not four finite numbers within {limit:,.0f} pixels, which pycocotools does '
        "not check"
    ),
    "segmentation": tr_later(
        '"{field}" is not run lengths, or polygons within {limit:,.0f} pixels'
    ),
    "score": _NOT_FINITE,
    "area": _NOT_FINITE,
}
_WRONG_TYPE = tr_later('"{field}" has a value of the wrong type')


def wrong_field(field: str) -> str:
    return tr(_WRONG.get(field, _WRONG_TYPE), field=field, limit=MAX_COORDINATE)


@dataclass
class Document:
    text: bytes
    """In UTF-8."""
    parsed: bytes
    """`text`, made valid JSON without moving anything."""
    sections: dict[str, Raw]
    """A list of results is one section, named ""."""

    @property
    def annotations(self) -> str:
        return "" if "" in self.sections else "annotations"

    @property
    def root(self) -> Raw:
        return self.sections.get("") or msgspec.json.decode(self.parsed, type=Raw)

    @cached_property
    def records(self) -> JsonArray:
        """The annotations. Raises `ValidationError` if they are not a list."""
        text = self.sections.get(self.annotations, _NULL)
        return JsonArray(Raw(b"[]") if text == _NULL else text)

    def items(self, section: str) -> list[Raw]:
        return _items(self.sections.get(section, _NULL))

    def decode(self, section: str, kind: Any, reject: Callable[[int, str], None]) -> list[Any]:
        return decode(self.sections.get(section, Raw(b"[]")), kind, reject)


def decode(array: bytes | Raw, kind: Any, reject: Callable[[int, str], None]) -> list[Any]:
    """An array's records, with None for those that were rejected."""
    with suppress(msgspec.ValidationError):
        return list(_decoder(list[kind]).decode(array))
    records, decode_one = [], _decoder(kind).decode
    for index, item in enumerate(_items(array)):
        try:
            records.append(decode_one(item))
        except msgspec.ValidationError as error:
            reject(index, _cause(str(error)))
            records.append(None)
    return records


class Rejected(NamedTuple):
    cause: str


class Piece(list[Any]):
    """Consecutive records: all box results, or each an `Annotation` or `Rejected`."""

    others: Sequence[Raw] = ()
    """The records again, if they are of a dataset and may have fields that `Annotation` lacks."""


def decode_results(array: bytes) -> Piece:
    for kind in (list[BoxResult], list[TaggedResult]):
        with suppress(msgspec.ValidationError):
            return Piece(_decoder(kind).decode(array))
    return _decode_any(array)


def decode_annotations(array: bytes) -> Piece:
    with suppress(msgspec.ValidationError):
        return Piece(_decoder(list[PlainAnnotation]).decode(array))
    piece = _decode_any(array)
    piece.others = _items(array)
    return piece


def _decode_any(array: bytes) -> Piece:
    causes: dict[int, str] = {}
    piece = Piece(decode(array, Annotation, causes.__setitem__))
    items = _items(array) if causes else []
    for index in causes:
        try:
            piece[index] = _mended(_decoder(OddAnnotation).decode(items[index]))
        except msgspec.ValidationError as error:
            piece[index] = Rejected(_cause(str(error)))
    return piece


def _mended(record: OddAnnotation) -> Annotation:
    """Keypoints may have a list each, or gaps such as NaN. A point with a gap is unlabelled."""

    def sound(values: Any, length: int) -> list[float] | None:
        with suppress(msgspec.ValidationError):
            numbers = msgspec.convert(values, list[Coordinate])
            return numbers if len(numbers) == length else None
        return None

    points = record.keypoints
    record.poly, record.rbox = sound(record.poly, 8), sound(record.rbox, 5)
    if type(points) is list and not any(type(p) is list for p in points) and not len(points) % 3:
        points = [points[start : start + 3] for start in range(0, len(points), 3)]
    if type(points) is list and any(type(point) is list for point in points):
        width = 2 if any(type(point) is list and len(point) == 2 for point in points) else 3
        record.keypoints = [n for point in points for n in sound(point, width) or [0.0] * width]
    elif points:
        record.keypoints = [0.0]  # which is no pose, and is reported
    return record


def _items(array: bytes | Raw) -> list[Raw]:
    return _decoder(list[Raw] | None).decode(array) or []


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, strict=False)  # lax: numbers may be written as strings


def _cause(error: str) -> str:
    if field := re.search(r"at `\$\.(\w+)", error):
        return wrong_field(field[1])
    if field := re.search(r"missing required field `(\w+)`", error):
        return tr('"{field}" is missing', field=field[1])
    return tr("An entry is not a JSON object")


def read_document(
    data: bytes, path: Path, read: Callable[[Document], object] = id, encoding: str | None = None
) -> Document:
    """The syntax of a list of results is checked only as `read` decodes it, to spare a pass.

    If that meets NaN or Infinity, `read` is called again.
    """
    text = json_text.as_utf8(data, path, encoding)

    def attempt(parsed: bytes) -> Document:
        try:
            read(document := Document(text, parsed, _sections(parsed)))
        except msgspec.DecodeError:
            msgspec.json.decode(parsed, type=Raw)  # raises, with the place in the whole text
            raise
        return document

    try:
        return json_text.parse(text, path, attempt)
    except msgspec.ValidationError as error:
        message = tr("{path} is neither a COCO dataset nor a list of results.", path=path)
        raise InputError(message) from error


def _sections(parsed: bytes) -> dict[str, Raw]:
    opening, end = re.match(rb"[ \t\r\n]*\[", parsed), parsed.rfind(b"]") + 1
    if opening and not parsed[end:].strip(b" \t\r\n"):
        return {"": Raw(memoryview(parsed)[opening.end() - 1 : end])}
    sections = msgspec.json.decode(parsed, type=dict[str, Raw])
    known = ("images", "annotations", "categories")
    return {name: sections[name] for name in known if name in sections}


def by_id(
    source: Source, document: Document, section: str, kind: type, field: str = "id"
) -> dict[Key, tuple[int, Any]]:
    """Valid entries after their positions. Of equal ids the last counts, as in pycocotools."""

    def reject(index: int, cause: str) -> None:
        cause = tr('In "{section}", {cause}', section=section, cause=cause)
        source.faults.invalid(cause, (str(source.path), f"{section}[{index}]"))

    entries = {}
    for index, entry in enumerate(document.decode(section, kind, reject)):
        if entry is None:
            continue
        own_id = getattr(entry, field)
        if canonical(own_id) in entries:
            message = tr(
                'Entries of "{section}" share an id, so annotations cannot tell them apart. '
                "The last one is used, and all are kept in the file.",
                section=section,
            )
            place = str(source.path), f"{section}[{index}], id {own_id}"
            source.faults.add("duplicate-id", "warning", message, place)
        entries[canonical(own_id)] = index, entry
    return entries


def image_entry(image: Image) -> ImageEntry:
    name = str(image.file_name or "").replace("\\", "/")
    if not name and isinstance(image.coco_url, str):
        name = image.coco_url.rpartition("/")[2]
    try:
        size = plausible_size(float(image.width), float(image.height))
    except (TypeError, ValueError, OverflowError):
        size = None
    split = image.split if isinstance(image.split, str) else ""
    return ImageEntry(name or None, image.id, size, split=split)
