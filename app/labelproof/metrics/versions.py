"""What changed between two versions of the same labels."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, joined
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS, LAYER, TRACK
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Polygons, Size
from labelproof.data.objects import Annotations, Flag, Objects, outline_of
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
_NUMBERS = {"track": TRACK, "layer": LAYER}
SWITCHES = {"crowd": Flag.CROWD, "difficult": Flag.DIFFICULT, "ignore": Flag.IGNORED}
_ROUNDING = 0.06  # pixels that writing a coordinate with fewer digits may move it
_WHOLE_PIXELS = 0.51
_IDS_COMPARED = 10_000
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
    unshared: frozenset[str] = frozenset()
    """The attributes that were not compared."""

    def __len__(self) -> int:
        return len(self.image)

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(CHANGES, self.kinds.sum(axis=0).tolist(), strict=True))

    def kinds_of(self, row: int) -> list[str]:
        return [kind for kind, has in zip(CHANGES, self.kinds[row], strict=True) if has]


def diff(old: Annotations, new: Annotations, images: Images, same_format: bool = True) -> Diff:
    """Both must share their tables of images and classes.

    Between two formats, what one version has nowhere is no change, and neither is half a pixel.
    """
    a, b = partners(old, new)
    gone, came = _without(old.existing_rows(), a), _without(new.existing_rows(), b)
    kinds = np.zeros((len(came) + len(gone) + len(a), len(CHANGES)), bool)
    kinds[: len(came), 0] = kinds[len(came) : len(came) + len(gone), 1] = True
    first, second = old.objects[a], new.objects[b]
    unshared = frozenset() if same_format else _drop_unshared(first, second)
    slack = _ROUNDING if same_format else _WHOLE_PIXELS
    kinds[len(came) + len(gone) :, 2:] = changes_between(first, second, images, slack, unshared)
    image = np.concatenate([new.objects.image[came], old.objects.image[np.append(gone, a)]])
    before = np.concatenate([np.full(len(came), NOBODY), gone, a])
    after = np.concatenate([came, np.full(len(gone), NOBODY), b])
    rows = np.flatnonzero(kinds.any(axis=1))
    rows = rows[image[rows].argsort(kind="stable")]
    return Diff(image[rows], before[rows], after[rows], kinds[rows], unshared)


def _without(rows: Ints, taken: Ints) -> Ints:
    return rows[~np.isin(rows, taken, kind="table")]


def _drop_unshared(old: Objects, new: Objects) -> frozenset[str]:
    """Take away the shapes that only one of them has. Returns the attributes that only one has."""
    if not (old.has(Flag.MASKED).any() and new.has(Flag.MASKED).any()):
        old.mask[:] = new.mask[:] = None
    else:  # a format without rotated boxes holds them as polygons
        for own in old, new:
            for row in np.flatnonzero(own.have(CORNERS)).tolist():
                own.mask[row] = outline_of(own, row)
    for column in CORNERS, KEYPOINTS:
        if not (old.have(column).any() and new.have(column).any()):
            old.extra.pop(column, None)
            new.extra.pop(column, None)
    first, second = (
        {name for cell in filter(None, own.cells(ATTRIBUTES).tolist()) for name in cell}
        | {name for name, flag in SWITCHES.items() if own.has(flag).any()}
        | {name for name, column in _NUMBERS.items() if own.have(column).any()}
        for own in (old, new)
    )
    return frozenset(first ^ second)


def changes_between(
    old: Objects,
    new: Objects,
    images: Images,
    slack: float = _ROUNDING,
    unshared: frozenset[str] = frozenset(),
) -> Bools:
    """For each pair of rows: whether it was reshaped, relabelled, or changed in its attributes."""
    reshaped = _moved(boxes.corners(old.xywh), boxes.corners(new.xywh), slack)
    recast = old.have(CORNERS) != new.have(CORNERS)  # perhaps as a polygon of the same points
    for column, among in (CORNERS, ~recast), (KEYPOINTS, True):
        before, after = column.aligned(old.cells(column), new.cells(column))
        reshaped |= among & _moved(np.nan_to_num(before), np.nan_to_num(after), slack)
    for row in np.flatnonzero(~reshaped & (recast | (old.mask != new.mask))).tolist():
        reshaped[row] = _masks_differ(
            outline_of(old, row), outline_of(new, row), images.size(old.image[row])
        )
    flags = sum(flag for name, flag in SWITCHES.items() if name not in unshared)
    described, unequal = ((old.flags ^ new.flags) & flags) > 0, np.zeros(len(old), np.bool_)
    for values in ATTRIBUTES, *_NUMBERS.values():
        if values in old.extra or values in new.extra:
            unequal |= values.differs(old.cells(values), new.cells(values))
    for row in np.flatnonzero(unequal & ~described).tolist():
        described[row] = any(attribute_changes(old, row, new, row, unshared))
    return np.column_stack([reshaped, old.label != new.label, described])


def attribute_changes(
    old: Objects, a: int, new: Objects, b: int, unshared: frozenset[str] = frozenset()
) -> Iterator[tuple[str, object, object]]:
    """The name and both values of each attribute that differs. None stands for not set."""
    before, after = (
        {name: bool(own.flags.item(row) & flag) for name, flag in SWITCHES.items()}
        | {name: own.extra.value(column, row) for name, column in _NUMBERS.items()}
        | (own.extra.value(ATTRIBUTES, row) or {})
        for own, row in ((old, a), (new, b))
    )
    for name in before | after:
        was, now = before.get(name), after.get(name)
        if name not in unshared and was != now and plain_answer(str(was)) != plain_answer(str(now)):
            yield name, was, now


def partners(old: Annotations, new: Annotations) -> tuple[Ints, Ints]:
    """The ids of the objects that both have: those in one place, then by id, then by overlap."""
    pairs: list[tuple[Ints, Ints]] = []
    left = [old.existing_rows(), new.existing_rows()]

    def take(a: Ints, b: Ints) -> None:
        pairs.append((a, b))
        left[:] = _without(left[0], a), _without(left[1], b)

    def take_equal(key: Callable[[Annotations, Ints], Iterator[Hashable]]) -> None:
        waiting: dict[Hashable, list[int]] = {}
        for row, own in zip(left[1][::-1].tolist(), key(new, left[1][::-1]), strict=True):
            waiting.setdefault(own, []).append(row)
        keyed = zip(left[0].tolist(), key(old, left[0]), strict=True)
        found = [(row, waiting[own].pop()) for row, own in keyed if waiting.get(own)]
        take(*np.array(found, np.int64).reshape(-1, 2).T)

    take_equal(_places)
    take_equal(_stuff)
    if old.has_ids and new.has_ids and _keeps_ids(old, new, *pairs[0]):
        take_equal(_ids)
    first, second = old.objects[left[0]], new.objects[left[1]]
    met = boxes.box_intersections(first.xywh, first.image, second.xywh, second.image)
    a, b = left[0][met.first], left[1][met.second]
    alike = old.objects.label[a] == new.objects.label[b]
    near = Overlaps(a, b, met.iou + 0.25 * alike).where(
        met.iou >= np.where(alike, BACKGROUND_IOU, _OTHER_CLASS_IOU)
    )
    take(*near.where(near.one_to_one())[:2])
    a, b = joined(pairs)
    return a, b


def _places(own: Annotations, rows: Ints) -> Iterator[Hashable]:
    objects = own.objects
    table = np.column_stack(
        [objects.image[rows], objects.label[rows], objects.xywh[rows].round(2) + 0.0]
    )
    keys: list[bytes] = table.view(f"V{6 * table.itemsize}").ravel().tolist()
    return iter(keys)


def _ids(own: Annotations, rows: Ints) -> Iterator[Hashable]:
    return zip(own.objects.image[rows].tolist(), map(own.cite, rows.tolist()), strict=True)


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


def _keeps_ids(old: Annotations, new: Annotations, a: Ints, b: Ints) -> bool:
    """Many tools number the objects afresh on each export, which the unchanged ones show."""
    step = len(a) // _IDS_COMPARED + 1
    sample = zip(a[::-step].tolist(), b[::-step].tolist(), strict=True)
    return all(old.cite(first) == new.cite(second) for first, second in sample)


def _moved(before: Floats, after: Floats, slack: float = _ROUNDING) -> Bools:
    return np.asarray((np.abs(before - after) > slack).any(axis=tuple(range(1, before.ndim))))


def _masks_differ(before: Mask, after: Mask, size: Size) -> bool:
    if isinstance(before, Polygons) and isinstance(after, Polygons):
        a, b = (np.concatenate(mask.outlines())[None] for mask in (before, after))
        if a.shape == b.shape and not _moved(a, b)[0]:
            return False
    return before.runs(size) != after.runs(size)
