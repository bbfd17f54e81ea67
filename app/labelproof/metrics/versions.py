"""What changed between two versions of the same labels."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Polygons, Size
from labelproof.data.objects import Annotations, Flag, Objects
from labelproof.data.words import tr_later
from labelproof.metrics.outcomes import BACKGROUND_IOU, NOBODY
from labelproof.metrics.people.attributes import plain_answer
from labelproof.metrics.similarity import Overlaps

CHANGES = {
    "added": tr_later("Added"),
    "removed": tr_later("Removed"),
    "reshaped": tr_later("Reshaped"),
    "relabelled": tr_later("Relabelled"),
    "attributes": tr_later("Attributes changed"),
}
SWITCHES = {"crowd": Flag.CROWD, "difficult": Flag.DIFFICULT, "ignore": Flag.IGNORED}
_ROUNDING = 0.06  # pixels that writing a coordinate with fewer digits may move it
_OTHER_CLASS_IOU = 0.5  # with less, a label of another class is another object


@dataclass(frozen=True, eq=False)
class Diff:
    """One row per changed object, by image. It may have changed in several ways."""

    image: Ints
    old: Ints
    new: Ints
    """Ids in each version, or NOBODY."""
    kinds: Bools
    """By row and key of `CHANGES`."""

    def __len__(self) -> int:
        return len(self.image)

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(CHANGES, self.kinds.sum(axis=0).tolist(), strict=True))

    def kinds_of(self, row: int) -> list[str]:
        return [kind for kind, has in zip(CHANGES, self.kinds[row], strict=True) if has]


def diff(old: Annotations, new: Annotations, images: Images) -> Diff:
    """Both must share their tables of images and classes."""
    a, b = partners(old, new, images)
    gone, came = np.setdiff1d(old.existing_rows(), a), np.setdiff1d(new.existing_rows(), b)
    kinds = np.zeros((len(came) + len(gone) + len(a), len(CHANGES)), bool)
    kinds[: len(came), 0] = kinds[len(came) : len(came) + len(gone), 1] = True
    kinds[len(came) + len(gone) :, 2:] = changes_between(old.objects[a], new.objects[b], images)
    image = np.concatenate([new.objects.image[came], old.objects.image[np.append(gone, a)]])
    before = np.concatenate([np.full(len(came), NOBODY), gone, a])
    after = np.concatenate([came, np.full(len(gone), NOBODY), b])
    rows = np.flatnonzero(kinds.any(axis=1))
    rows = rows[image[rows].argsort(kind="stable")]
    return Diff(image[rows], before[rows], after[rows], kinds[rows])


def changes_between(old: Objects, new: Objects, images: Images) -> Bools:
    """For each pair of rows: whether it was reshaped, relabelled, or changed in its attributes."""
    reshaped = _moved(boxes.corners(old.xywh), boxes.corners(new.xywh))
    for column in CORNERS, KEYPOINTS:
        reshaped |= _moved(
            *map(np.nan_to_num, column.aligned(old.cells(column), new.cells(column)))
        )
    for row in np.flatnonzero(~reshaped & (old.mask != new.mask)).tolist():
        reshaped[row] = _masks_differ(old.mask[row], new.mask[row], images.size(old.image[row]))
    described = ((old.flags ^ new.flags) & sum(SWITCHES.values())) > 0
    for row in np.flatnonzero(
        ATTRIBUTES.differs(old.cells(ATTRIBUTES), new.cells(ATTRIBUTES))
    ).tolist():
        described[row] |= any(attribute_changes(old, row, new, row))
    return np.column_stack([reshaped, old.label != new.label, described])


def attribute_changes(
    old: Objects, a: int, new: Objects, b: int
) -> Iterator[tuple[str, object, object]]:
    """The name and both values of each attribute that differs. None stands for not set."""
    before, after = (
        {name: bool(own.flags[row] & flag) for name, flag in SWITCHES.items()}
        | (own.extra.value(ATTRIBUTES, row) or {})
        for own, row in ((old, a), (new, b))
    )
    for name in before | after:
        if plain_answer(str(before.get(name))) != plain_answer(str(after.get(name))):
            yield name, before.get(name), after.get(name)


def partners(old: Annotations, new: Annotations, images: Images) -> tuple[Ints, Ints]:
    """The ids of the objects that both have: those in one place, then by id, then by overlap."""
    pairs: dict[int, int] = {}
    left = [old.existing_rows(), new.existing_rows()]

    def take(a: Ints, b: Ints) -> None:
        pairs.update(zip(a.tolist(), b.tolist(), strict=True))
        left[:] = np.setdiff1d(left[0], a), np.setdiff1d(left[1], b)

    def take_equal(key: Callable[[Annotations, Ints], Iterator[Hashable]]) -> None:
        waiting: dict[Hashable, list[int]] = {}
        for row, own in zip(left[1][::-1].tolist(), key(new, left[1][::-1]), strict=True):
            waiting.setdefault(own, []).append(row)
        keyed = zip(left[0].tolist(), key(old, left[0]), strict=True)
        found = [(row, waiting[own].pop()) for row, own in keyed if waiting.get(own)]
        take(*np.array(found, np.int64).reshape(-1, 2).T)

    take_equal(_places)
    take_equal(_stuff)
    if old.has_ids and new.has_ids and _keeps_ids(old, new, pairs):
        take_equal(
            lambda own, rows: zip(
                own.objects.image[rows].tolist(), map(own.cite, rows.tolist()), strict=True
            )
        )
    first, second = old.objects[left[0]], new.objects[left[1]]
    a, b, shared, own, theirs = boxes.box_intersections(
        first.xywh, first.image, second.xywh, second.image
    )
    a, b, iou = left[0][a], left[1][b], shared / (own + theirs - shared)
    alike = old.objects.label[a] == new.objects.label[b]
    near = Overlaps(a, b, iou + 0.25 * alike).where(
        iou >= np.where(alike, BACKGROUND_IOU, _OTHER_CLASS_IOU)
    )
    take(*near.where(near.one_to_one())[:2])
    return np.array([*pairs], np.int64), np.array([*pairs.values()], np.int64)


def _places(own: Annotations, rows: Ints) -> Iterator[Hashable]:
    objects = own.objects
    table = np.column_stack(
        [objects.image[rows], objects.label[rows], objects.xywh[rows].round(2) + 0.0]
    )
    return map(bytes, table)


def _stuff(own: Annotations, rows: Ints) -> Iterator[Hashable]:
    """All of a class's stuff on an image is one object, wherever it lies."""
    objects = own.objects[rows]
    columns = (
        column.tolist() for column in (objects.has(Flag.STUFF), objects.image, objects.label)
    )
    return (
        (image, label) if is_stuff else object()
        for is_stuff, image, label in zip(*columns, strict=True)
    )


def _keeps_ids(old: Annotations, new: Annotations, unchanged: dict[int, int]) -> bool:
    """Many tools number the objects afresh on each export."""
    return all(old.cite(a) == new.cite(b) for a, b in unchanged.items())


def _moved(before: Floats, after: Floats) -> Bools:
    return np.asarray((np.abs(before - after) > _ROUNDING).any(axis=tuple(range(1, before.ndim))))


def _masks_differ(before: Mask | None, after: Mask | None, size: Size) -> bool:
    if before is None or after is None:
        return True
    if isinstance(before, Polygons) and isinstance(after, Polygons):
        a, b = (np.concatenate(mask.outlines())[None] for mask in (before, after))
        if a.shape == b.shape and not _moved(a, b)[0]:
            return False
    return before.runs(size) != after.runs(size)
