"""An earlier JSON report: which of its errors are fixed, and which present ones are new."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bits, Bools, Floats, Ints, distinct
from labelproof.data.objects import Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import counted
from labelproof.formats.files import MAX_FILE_BYTES, read_bytes, tracked
from labelproof.metrics.outcomes import Errors
from labelproof.metrics.similarity import Selection
from labelproof.metrics.versus.errors import same_errors
from labelproof.report.rows import (
    SCHEMA,
    SCHEMA_VERSION,
    TYPES,
    ErrorRow,
    Status,
    bits_of,
    corners_of,
    equals_before,
    hashed,
    types_of,
)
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


@dataclass(frozen=True, eq=False)
class Since:
    earlier: Earlier
    still_open: Bools
    """For each present error."""
    fixed: Ints
    """Places among the earlier errors."""
    not_compared: int
    """Earlier errors on images that are not scored now."""

    def statuses(self, places: Ints) -> list[Status]:
        """Of some present errors."""
        return ["still_open" if old else "new" for old in self.still_open[places].tolist()]

    def fixed_rows(self, places: Ints) -> list[ErrorRow]:
        rows = self.earlier.rows(places)
        for row in rows:
            row.status = "fixed"
        return rows

    def caveats(self, review: Review) -> list[str]:
        """What else, besides better files, makes errors come and go."""
        then, caveats = self.earlier.document, []
        now = {"protocol": review.protocol.name, "iou": review.iou, "conf": review.conf}
        for name in "protocol", *review.comparison.thresholds:
            if (old := getattr(then, name)) != (new := now[name]):
                caveats.append(f"The earlier report used --{name} {old}, and this one {new}.")
        if then.filtered:
            caveats.append("The earlier report was filtered: errors it left out count as new.")
        if self.not_compared:
            lost = counted(self.not_compared, "earlier error")
            caveats.append(f"Left out: {lost} on images that are not scored now.")
        return caveats


def compare_with(earlier: Earlier, review: Review, errors: Errors) -> Since:
    """Errors of one image, class and type are paired one to one, highest box IoU first."""

    def groups(image: Ints, label: Ints, type_: Ints) -> Ints:
        shape = len(review.images), len(review.classes) + 1, len(TYPES)
        return np.ravel_multi_index((image, label, type_), shape, mode="wrap")

    scored = earlier.image != UNKNOWN
    if (given := review.comparison.pairing.given) is not None:
        scored &= given[earlier.image]
    places = scored.nonzero()[0]
    was, stays = _paired(
        groups(earlier.image, earlier.label, earlier.type)[places],
        earlier.corners[places].clip(-boxes.MAX_COORDINATE, boxes.MAX_COORDINATE),
        groups(errors.image, errors.label, types_of(errors)),
        corners_of(review, errors).clip(-boxes.MAX_COORDINATE, boxes.MAX_COORDINATE),
    )
    return Since(earlier, stays, places[~was], len(scored) - len(places))


def _paired(old_groups: Ints, old: Floats, new_groups: Ints, new: Floats) -> list[Bools]:
    """Which old and which new boxes have a partner.

    Equal boxes pair up first: most are, and those without area would find no other partner.
    """
    sides = (old_groups, old), (new_groups, new)
    keys = [_identities(*side) for side in sides]
    paired = [np.isin(own, other, assume_unique=True) for own, other in (keys, keys[::-1])]
    rest = [(~found).nonzero()[0] for found in paired]
    first, second = (
        (groups[rows], boxes.from_corners(corners[rows]))
        for (groups, corners), rows in zip(sides, rest, strict=True)
    )
    used = distinct(np.append(first[0], second[0]))
    selections = (_selection(used.searchsorted(groups), xywh) for groups, xywh in (first, second))
    for found, rows, places in zip(paired, rest, same_errors(*selections), strict=True):
        found[rows[places]] = True
    return paired


def _identities(groups: Ints, corners: Floats) -> Bits:
    """Equal for the n-th copies of one box in one group."""
    numbers = hashed(
        np.zeros(len(groups), np.uint64), groups.astype(np.uint64), *bits_of(corners).T
    )
    return hashed(numbers, equals_before(numbers).astype(np.uint64))


def _selection(groups: Ints, xywh: Floats) -> Selection:
    return Selection(Objects.of_boxes(groups, groups, xywh), np.arange(len(groups)), groups)
