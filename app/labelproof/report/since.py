"""An earlier JSON report: which of its errors are fixed, and which present ones are new."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bits, Bools, Floats, Ints, distinct
from labelproof.data.objects import Annotations, Objects
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count
from labelproof.formats.files import MAX_FILE_BYTES, read_bytes, tracked
from labelproof.metrics.outcomes import Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.similarity import Selection
from labelproof.metrics.versus.errors import same_errors
from labelproof.report.error_rows import (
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
_OF_LABELS = "miss", "attributes"
_ON_A_LABEL = {kind.key: kind for kind in (Kind.WRONG_CLASS, Kind.LOCALISATION, Kind.LOOSE_FIT)}
"""Kinds of the second set's objects that are a poor attempt at a label."""


class _Label(msgspec.Struct):
    schema: object = None
    schema_version: object = None


class StoredReport(msgspec.Struct):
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
    document: StoredReport
    image: Ints
    label: Ints
    type: Ints
    corners: Floats
    concerned: Ints
    """The label that each is about, if the ground truth still has it in that place."""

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
            tr(
                "{path} is a report of the {old} task, and this review scores {new}. Their errors "
                "cannot be compared.",
                path=path,
                old=document.task,
                new=review.task,
            )
        )
    if (document.predictions is None) != (review.predictions is None):
        raise InputError(
            tr(
                "Of {path} and this review, only one is about ground truth alone. "
                "Their errors cannot be compared.",
                path=path,
            )
        )
    images, classes = _numbered(review.images.names), _numbered(review.classes)
    decode, types = msgspec.json.Decoder(ErrorRow).decode, _numbered(TYPES)
    numbers, corners, moved = array("q"), array("d"), _MovedLabels(review.ground_truth.annotations)
    for place, text in enumerate(
        tracked(document.errors, tr("Reading {name}", name=path.name), progress)
    ):
        try:
            row = decode(text)
        except ValueError as error:
            raise InputError(
                tr(
                    "{path}, errors[{place}] is damaged: {cause}.",
                    path=path,
                    place=place,
                    cause=error,
                )
            ) from error
        is_label = row.type in _OF_LABELS
        label_row = row.object if is_label else row.other_object
        if (
            label_row is None
            or not (is_label or row.kind in _ON_A_LABEL)
            or not 0 <= label_row < 2**31
        ):
            label_row = UNKNOWN
        name = row.label if is_label else row.other_class or ""
        own = images.get(row.image, UNKNOWN), classes.get(row.label, UNKNOWN), types[row.type]
        label_row = moved.row(own[0], row.cited if is_label else row.other_cited, label_row)
        numbers.fromlist([*own, label_row, classes.get(name, UNKNOWN)])
        corners.fromlist([*row.box])
    image, label, type_, rows, names = np.reshape(numbers, (-1, 5)).T
    truth = review.ground_truth.annotations.objects
    is_there = (rows >= 0) & (rows < len(truth))
    there = rows[is_there]
    is_alike = (truth.label[there] == names[is_there]) | (names[is_there] == UNKNOWN)  # or renamed
    is_there[is_there] = (truth.image[there] == image[is_there]) & is_alike
    concerned = np.where(is_there, rows, UNKNOWN)
    return Earlier(path, document, image, label, type_, np.reshape(corners, (-1, 4)), concerned)


class _MovedLabels:
    """Saving a deletion moves the labels after it to other rows, but they keep their ids."""

    def __init__(self, labels: Annotations) -> None:
        self._labels = labels

    def row(self, image: int, cited: str | None, earlier: int) -> int:
        labels = self._labels
        if earlier == UNKNOWN or not labels.has_ids or labels.cite(earlier) == cited:
            return earlier
        return self._rows.get((image, cited), earlier)

    @cached_property
    def _rows(self) -> dict[tuple[int, str | None], int]:
        images = enumerate(self._labels.objects.image.tolist())
        return {(image, self._labels.cite(row)): row for row, image in images}


def _document(path: Path) -> StoredReport:
    data = read_bytes(path, MAX_FILE_BYTES)
    advice = tr("Name a file that `labelproof report -o FILE.json` wrote.")
    try:
        label = msgspec.json.decode(data, type=_Label) if data.lstrip()[:1] == b"{" else _Label()
        if label.schema != SCHEMA:
            raise InputError(
                tr("{path} is not a Labelproof JSON report. {advice}", path=path, advice=advice)
            )
        if label.schema_version != SCHEMA_VERSION:
            raise InputError(
                tr(
                    "{path} has schema version {found}, and this Labelproof reads version {known}.",
                    path=path,
                    found=label.schema_version,
                    known=SCHEMA_VERSION,
                )
            )
        return msgspec.json.decode(data, type=StoredReport)
    except (ValueError, RecursionError) as error:
        raise InputError(
            tr("{path} is damaged: {cause}. {advice}", path=path, cause=error, advice=advice)
        ) from error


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
    changed: int
    """Earlier errors whose object is now wrong in another way."""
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
                said = {"option": name, "old": old, "new": new}
                caveats.append(
                    tr("The earlier report used --{option} {old}, and this one {new}.", **said)
                )
        if then.filtered:
            caveats.append(tr("The earlier report was filtered: errors it left out count as new."))
        if self.not_compared:
            caveats.append(
                tr_count(
                    "Left out: {count:,} earlier error on images that are not scored now.",
                    "Left out: {count:,} earlier errors on images that are not scored now.",
                    self.not_compared,
                )
            )
        return caveats


def compare_with(earlier: Earlier, review: Review, errors: Errors) -> Since:
    """Errors of one image, class and type are paired one to one, highest box IoU first.

    The rest are paired by place alone. And no error is fixed while its label is still wrong.
    """

    def groups(image: Ints, label: Ints, type_: Ints) -> Ints:
        shape = len(review.images), len(review.classes) + 1, len(TYPES)
        return np.ravel_multi_index((image, label, type_), shape, mode="wrap")

    scored = earlier.image != UNKNOWN
    if (given := review.comparison.pairing.given) is not None:
        scored &= given[earlier.image]
    places = scored.nonzero()[0]
    old = earlier.corners[places].clip(-boxes.MAX_COORDINATE, boxes.MAX_COORDINATE)
    new = corners_of(review, errors).clip(-boxes.MAX_COORDINATE, boxes.MAX_COORDINATE)
    old_groups = groups(earlier.image, earlier.label, earlier.type)[places]
    same, stays = _paired(
        old_groups, old, groups(errors.image, errors.label, types_of(errors)), new
    )
    was = same.copy()
    rest = _paired(earlier.image[places][~same], old[~same], errors.image[~stays], new[~stays])
    was[~same], stays[~stays] = rest

    then, now = earlier.concerned[places], _concerned(errors)
    if not errors.are_regions:  # a segment may have many wrong regions
        stays |= np.isin(now, then[then != UNKNOWN])
        was |= np.isin(then, now[now != UNKNOWN])
    changed = int(np.count_nonzero(was & ~same))
    return Since(earlier, stays, places[~was], changed, len(scored) - len(places))


def _concerned(errors: Errors) -> Ints:
    is_label = (errors.side == TRUTH) & (errors.kind != Kind.DUPLICATE_LABEL.value)
    is_attempt = (errors.side != TRUTH) & np.isin(errors.kind, [*_ON_A_LABEL.values()])
    return np.select([is_label, is_attempt], [errors.id, errors.other], UNKNOWN)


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
