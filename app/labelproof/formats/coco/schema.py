"""COCO's JSON as typed records. Decoding checks every number, at no cost per record in Python."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct

from labelproof.data.boxes import MAX_COORDINATE
from labelproof.data.problems import InputError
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
    """A box result with further fields, none of which bears on the score."""

    id: None = None
    segmentation: tuple[()] | None = None
    area: None = None
    iscrowd: None = None
    difficult: None = None
    ignore: None = None
    keypoints: None = None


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
    keypoints: Raw = Raw()


class Image(Struct, gc=False):
    id: int | str
    file_name: str | int | None = None
    coco_url: Any = None
    width: Any = None
    height: Any = None


class Category(Struct, gc=False):
    id: int | str
    name: str | int | None = None

    def name_or(self, key: int | str) -> str:
        return str(key if self.name in (None, "") else self.name)


_NULL = Raw(b"null")
_EXPECTED = {
    "bbox": f"is not four finite numbers within {MAX_COORDINATE:,.0f} pixels",
    "segmentation": f"is not run lengths, or polygons within {MAX_COORDINATE:,.0f} pixels",
    "score": "is not a finite number",
    "area": "is not a finite number",
}


def wrong_field(field: str) -> str:
    return f'"{field}" {_EXPECTED.get(field, "has a value of the wrong type")}'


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


def decode_results(array: bytes) -> list[Any]:
    """An array's records: box results if they all are, or else as `decode_annotations`."""
    for kind in (list[BoxResult], list[TaggedResult]):
        with suppress(msgspec.ValidationError):
            return list(_decoder(kind).decode(array))
    return decode_annotations(array)


def decode_annotations(array: bytes) -> list[Any]:
    """An `Annotation` or a `Rejected` for each record."""
    causes: dict[int, str] = {}
    records = decode(array, Annotation, causes.__setitem__)
    for index, cause in causes.items():
        records[index] = Rejected(cause)
    return records


def _items(array: bytes | Raw) -> list[Raw]:
    return _decoder(list[Raw] | None).decode(array) or []


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, strict=False)  # lax: numbers may be written as strings


def _cause(error: str) -> str:
    if field := re.search(r"at `\$\.(\w+)", error):
        return wrong_field(field[1])
    if field := re.search(r"missing required field `(\w+)`", error):
        return f'"{field[1]}" is missing'
    return "An entry is not a JSON object"


def read_document(data: bytes, path: Path, read: Callable[[Document], object] = id) -> Document:
    """The syntax of a list of results is checked only as `read` decodes it, to spare a pass.

    If that meets NaN or Infinity, `read` is called again.
    """
    text = json_text.as_utf8(data, path)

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
        raise InputError(f"{path} is neither a COCO dataset nor a list of results.") from error


def _sections(parsed: bytes) -> dict[str, Raw]:
    opening, end = re.match(rb"[ \t\r\n]*\[", parsed), parsed.rfind(b"]") + 1
    if opening and not parsed[end:].strip(b" \t\r\n"):
        return {"": Raw(memoryview(parsed)[opening.end() - 1 : end])}
    sections = msgspec.json.decode(parsed, type=dict[str, Raw])
    known = ("images", "annotations", "categories")
    return {name: sections[name] for name in known if name in sections}
