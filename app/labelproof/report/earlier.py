"""Reading the JSON report that `--since` names."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats.files import MAX_FILE_BYTES, read_bytes, tracked
from labelproof.report.rows import SCHEMA, SCHEMA_VERSION, TYPES, ErrorRow
from labelproof.review import Review

UNKNOWN = -1


class _Label(msgspec.Struct):
    schema: object = None
    schema_version: object = None


class Document(msgspec.Struct):
    task: str
    predictions: str | None
    protocol: str
    iou: float
    conf: float
    created: str
    filtered: bool
    metrics: dict[str, float | None]
    errors: list[msgspec.Raw]
    """Left as text, which takes a fraction of the memory."""


@dataclass(frozen=True, eq=False)
class Earlier:
    """An earlier report. Its errors are numbered as in the present review, or else UNKNOWN."""

    path: Path
    document: Document
    image: Ints
    label: Ints
    type: Ints
    corners: Floats

    def rows(self, places: Ints) -> list[ErrorRow]:
        decode = msgspec.json.Decoder(ErrorRow).decode
        return [decode(self.document.errors[place]) for place in places.tolist()]


def is_json_report(path: Path) -> bool:
    try:
        _document(path)
    except InputError:
        return False
    return True


def read_earlier(path: Path, review: Review, progress: Progress) -> Earlier:
    document = _document(path)
    if document.task != review.task:
        raise InputError(
            f"{path} is a report of the {document.task} task, and this review scores "
            f"{review.task}. Their errors cannot be compared."
        )
    if (document.predictions is None) != (review.predictions is None):
        raise InputError(
            f"Of {path} and this review, only one is about ground truth alone. "
            "Their errors cannot be compared."
        )
    images, classes = _numbered(review.images.names), _numbered(review.classes)
    decode, types = msgspec.json.Decoder(ErrorRow).decode, _numbered(TYPES)
    numbers, corners = array("q"), array("d")
    for place, text in enumerate(tracked(document.errors, f"Reading {path.name}", progress)):
        try:
            row = decode(text)
        except ValueError as error:
            raise InputError(f"{path}, errors[{place}] is damaged: {error}.") from error
        numbers.fromlist(
            [images.get(row.image, UNKNOWN), classes.get(row.label, UNKNOWN), types[row.type]]
        )
        corners.fromlist([*row.box])
    image, label, type_ = np.reshape(numbers, (-1, 3)).T
    return Earlier(path, document, image, label, type_, np.reshape(corners, (-1, 4)))


def _document(path: Path) -> Document:
    data = read_bytes(path, MAX_FILE_BYTES)
    advice = "Name a file that `labelproof report -o FILE.json` wrote."
    try:
        label = msgspec.json.decode(data, type=_Label) if data.lstrip()[:1] == b"{" else _Label()
        if label.schema != SCHEMA:
            raise InputError(f"{path} is not a Labelproof JSON report. {advice}")
        if label.schema_version != SCHEMA_VERSION:
            raise InputError(
                f"{path} has schema version {label.schema_version}, and this Labelproof reads "
                f"version {SCHEMA_VERSION}."
            )
        return msgspec.json.decode(data, type=Document)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}. {advice}") from error


def _numbered(names: Sequence[str]) -> dict[str, int]:
    """By their names as a report spells them."""
    return {name.encode(errors="replace").decode(): number for number, name in enumerate(names)}
