"""The order of classes and keypoints that files only name, and keeping it across saves."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec
import numpy as np

from labelproof.data.declarations import Skeleton
from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.formats import class_lists
from labelproof.formats.changes import Changes, Row
from labelproof.formats.poses import MAX_POINTS, skeleton
from labelproof.formats.records.values import NamedPoints
from labelproof.formats.source import Source

SKELETONS_SUFFIX = ".labelproof.skeletons"
_PERSON = skeleton(17)
_MOST_OF_A_PERSON = 14


class ClassOrder:
    """Listed classes come first, and then the others by name. Sets of numbers go by it."""

    def __init__(self, source: Source, given: Path | None, declared: Iterable[str]) -> None:
        self._source, self._path = source, _beside(source, class_lists.ORDER_SUFFIX)
        self._listed: list[str] = []
        if path := given or (self._path.is_file() and self._path):
            encoding = source.encoding if given else None
            self._listed += class_lists.read_class_list(path, source.files, encoding).names.values()
        self._listed += declared
        self.names = list(dict.fromkeys([*self._listed, *sorted(map(str, source.class_keys))]))

    def pinned(self, changes: Changes, written: Iterable[str]) -> dict[Path, bytes]:
        """A list of the classes as first read, if the changes would shift one's position."""
        source = self._source
        untouched = ~np.isin(source.records, [*changes.edited, *changes.deleted])
        kept = np.isin(source.binding.label_of, source.as_written.label[untouched])
        used = {str(source.class_keys[key]) for key in np.flatnonzero(kept)}.union(written)
        listed, names = (
            [changes.renamed.get(name, name) for name in own] for own in (self._listed, self.names)
        )
        stays = list(dict.fromkeys([*listed, *sorted(used)]))[: len(names)] == names
        if self._path in source.files.originals:
            stays &= listed == self._listed
        is_own = self._path in source.files.originals or self._path in source.files.saved
        foreign = not is_own and self._path.is_file()
        return {} if stays or foreign else {self._path: class_lists.list_text(names)}


class PointOrder:
    """Each class's skeleton: as declared, or else with the points of its first fullest pose."""

    def __init__(
        self,
        source: Source,
        declared: dict[str, Skeleton],
        poses: dict[int, tuple[str, NamedPoints]],
    ) -> None:
        """`poses` gives the class and the points of records."""
        self._source, self._poses = source, poses
        self._path = _beside(source, SKELETONS_SUFFIX)
        self._declared = declared or self._read_pinned()
        self.skeletons = self._declared | _inferred(poses.values(), self._declared)

    def follow(self, other: "PointOrder") -> None:
        """Take another set's order of the same points, unless this set declares its own."""
        for name, own in self.skeletons.items():
            theirs = other.skeletons.get(name, own)
            if name not in self._declared and set(own.names) <= set(theirs.names):
                self.skeletons[name] = theirs

    def keypoints(self, count: int) -> list[list[list[float]] | None]:
        """For each of so many records."""
        found: list[list[list[float]] | None] = [None] * count
        for record, (name, points) in self._poses.items():
            found[record] = [points.get(point, [0, 0, 0]) for point in self.skeletons[name].names]
        return found

    def skeleton_for(self, row: Row) -> Skeleton:
        own = self._source.skeleton_of(row.name) or self.skeletons.get(row.name)
        return fitting_skeleton(row, [own, *self.skeletons.values()])

    def pinned(self, changes: Changes) -> dict[Path, bytes]:
        """The skeletons as first read, if the changed files might give others."""
        if self._declared and self._path not in self._source.files.originals:
            return {}
        varied = {
            record: after
            for record, (before, after) in changes.edited.items()
            if (before.name, _labelled(before)) != (after.name, _labelled(after))
        }
        gone = varied.keys() | changes.deleted.keys()
        rest = (pose for record, pose in self._poses.items() if record not in gone)
        left = self._declared | _inferred(rest, self._declared)
        kept = {changes.renamed.get(name, name): own for name, own in self.skeletons.items()}
        posed = [row for row in (*varied.values(), *changes.added) if any(_labelled(row))]
        for row in posed:
            if not self._source.skeleton_of(row.name):
                kept[row.name] = self.skeleton_for(row)
        may_lead = not self._declared and any(all(_labelled(row)) for row in varied.values())
        return {} if left == kept and not (posed and may_lead) else {self._path: pinned_text(kept)}

    def _read_pinned(self) -> dict[str, Skeleton]:
        if not self._path.is_file():
            return {}
        try:
            return msgspec.json.decode(
                self._source.files.read(self._path), type=dict[str, Skeleton]
            )
        except (msgspec.DecodeError, UnicodeError) as error:
            message = tr("{path} is damaged ({error}). Delete it.", path=self._path, error=error)
            raise InputError(message) from error


def pinned_text(skeletons: Mapping[str, Skeleton]) -> bytes:
    return msgspec.json.encode(skeletons)


def fitting_skeleton(row: Row, skeletons: Iterable[Skeleton | None]) -> Skeleton:
    """The first with as many points as an object has, or else one of numbered points."""
    count = len(row.keypoints or ())
    numbered = Skeleton(tuple(str(number + 1) for number in range(count)))
    return next((own for own in skeletons if own and len(own.names) == count), numbered)


def named_points(row: Row, own: Skeleton) -> NamedPoints:
    points = zip(own.names, row.keypoints or (), strict=False)
    return {name: point for name, point in points if point[2] > 0}


def _labelled(row: Row) -> list[bool]:
    return [point[2] > 0 for point in row.keypoints or ()]


def _inferred(
    poses: Iterable[tuple[str, NamedPoints]], declared: dict[str, Skeleton]
) -> dict[str, Skeleton]:
    names: dict[str, dict[str, None]] = {}
    for name, points in sorted(poses, key=lambda pose: -len(pose[1])):
        if name not in names:
            names[name] = dict.fromkeys(declared[name].names if name in declared else ())
        names[name] |= dict.fromkeys(points)
        if len(names[name]) > MAX_POINTS:
            raise InputError(
                tr(
                    'The class "{name}" has more than the limit of {limit:,} named keypoints.',
                    name=name,
                    limit=MAX_POINTS,
                )
            )
    return {name: _skeleton(tuple(own), declared.get(name)) for name, own in names.items()}


def _skeleton(names: tuple[str, ...], declared: Skeleton | None) -> Skeleton:
    """COCO's person and numbered points have an order of their own."""
    if declared:
        return declared._replace(names=names)
    if len(names) >= _MOST_OF_A_PERSON and set(names) <= set(_PERSON.names):
        return _PERSON
    return Skeleton(tuple(sorted(names, key=int)) if all(map(_is_numbered, names)) else names)


def _is_numbered(name: str) -> bool:
    return name.isdecimal() and len(name) < 10


def _beside(source: Source, suffix: str) -> Path:
    if not source.path.is_dir():
        return source.path.with_name(source.path.name + suffix)
    folders = {os.path.dirname(entry.file) for entry in source.images if entry.file}  # noqa: PTH120
    return Path(os.path.commonpath(list(folders) or [str(source.path)])) / suffix
