"""A second delivery against the audit of the first: which mistakes were fixed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.masks import Polygons, Size
from labelproof.data.objects import Annotations, Flag, Objects, outline_of
from labelproof.data.problems import InputError
from labelproof.data.words import loose_name, tr, tr_count, tr_later
from labelproof.formats.names import match_names
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.versions import SWITCHES, attribute_changes, diff, partners
from labelproof.review.mistakes import Mistake, box_of, overlapping, touches
from labelproof.review.rulings import Rulings
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.workspace import Workspace

FATES = {
    "fixed": tr_later("Fixed"),
    "still_there": tr_later("Still there"),
    "worse": tr_later("Made worse"),
}
MARK = "FIX"
"""The class of the box that an export of rework puts around a mistake."""
_LOOSE = 0.2  # of 1 - IoU, from where a shape is another than the reviewer's
_NOTICEABLE = 0.05
_REWRITTEN = 0.01  # as much as writing a shape in another format may change it
_WHOLE_PIXELS = 0.51
_CHANGE_THAT_FIXES = {
    "missing": "added",
    "extra": "removed",
    "wrong_class": "relabelled",
    "shape": "reshaped",
    "attribute": "attributes",
}


class OtherChange(NamedTuple):
    """One that no mistake called for."""

    image: int
    kinds: list[str]
    """Keys of `versions.CHANGES`."""
    label: str
    box: boxes.Box


class Recheck(NamedTuple):
    """Images are numbered as in the first delivery's review."""

    mistakes: list[tuple[Mistake, str]]
    """Each with a key of `FATES`."""
    other_changes: list[OtherChange]
    new_images: list[str]
    """Those that only the second delivery has."""
    in_second: Ints
    """For each image, its number in the second delivery's review, or -1."""
    labels_in_second: list[tuple[str, boxes.Box] | None]
    """For each mistake, the class and the box that its label has there."""

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(fate for _, fate in self.mistakes)
        return {fate: counts[fate] for fate in FATES} | {"other_changes": len(self.other_changes)}

    @property
    def absent_images(self) -> list[int]:
        """Those that did not come back. Their mistakes are still there."""
        return list(np.flatnonzero(self.in_second < 0).tolist())

    @property
    def summary(self) -> str:
        counts = tr(
            "Fixed: {fixed:,}. Still there: {still_there:,}. Made worse: {worse:,}. Other changes: "
            "{other_changes:,}.",
            **self.counts,
        )
        if not (absent := len(self.absent_images)):
            return counts
        lacking = tr_count(
            "{count:,} image did not come back.", "{count:,} images did not come back.", absent
        )
        return f"{counts} {lacking}"


def left_to_do(mistake: Mistake, fate: str, is_gone: bool) -> tuple[str, str]:
    """The kind and the comment of a flag for a mistake that was not fixed."""
    kind, right = mistake.kind, mistake.right
    if is_gone and mistake.target:
        kind, right = "missing", mistake.label
    elif kind == "missing" and mistake.corrected and not is_gone:  # it was added, but wrongly
        kind = "other"
    if mistake.corrected and mistake.box and kind in ("shape", "other"):
        corners = ", ".join(f"{edge:z.0f}" for edge in mistake.box)
        right = ", ".join(filter(None, [right, f"[{corners}]"]))
    said = tr(FATES[fate])
    if right:
        said = tr("{kind} (should be {right})", kind=said, right=right)
    is_said = mistake.comment.startswith(said)  # in the round before
    return kind, mistake.comment if is_said else ": ".join(filter(None, [said, mistake.comment]))


def are_marks(classes: Sequence[str]) -> Bools:
    return np.array([name.partition(": ")[0] == MARK for name in classes], np.bool_)


def recheck(
    first: Workspace,
    first_names: list[str],
    delivered: Objects,
    mistakes: list[Mistake],
    second: Workspace,
) -> Recheck:
    """The second delivery may call a class as the reviewer does, or by one of its `first_names`."""
    second.dataset.read_maps()
    image_of = np.array(match_names(second.images.names, first.images.names))
    if image_of.max() < 0:
        raise InputError(
            tr(
                "{second} has none of the images of {first}.",
                second=second.sets[0].name,
                first=first.sets[0].name,
            )
        )
    classes = first.classes.copy()
    rows, new = _in_terms_of(first, first_names, second, image_of, classes)
    in_second = np.full(len(first.images), -1)
    in_second[image_of[image_of >= 0]] = np.flatnonzero(image_of >= 0)
    delivered.flags[in_second[delivered.image] < 0] |= Flag.DELETED  # those did not come back
    is_mark = are_marks(classes)[new.label]  # one that was left in place has fixed nothing
    marks, kept = new[np.flatnonzero(is_mark)], np.flatnonzero(~is_mark)
    rows, new = rows[kept], new[kept]
    old = replace(first.sets[0].annotations, objects=delivered, has_ids=False)
    judge = _Judge(first, old, second.sets[0], Annotations(new, len(first.images)))
    on_labels = sorted(mistakes, key=lambda each: each.target is None)  # they claim changes first
    answers = {id(mistake): judge.answer(mistake) for mistake in on_labels}
    fates, labels = [], []
    for mistake in mistakes:
        fate, row = answers[id(mistake)]
        fates.append((mistake, fate))
        label = None if row == NOBODY else ReviewObject(second.sets[0], rows.item(row))
        labels.append((label.label, label.box) if label else None)
    left = [(change.state, change.kinds) for change in judge.unclaimed.values()]
    left += [(marks[np.array([row])], ["added"]) for row in range(len(marks))]
    others = [
        OtherChange(state.image.item(0), kinds, classes[state.label.item(0)], box_of(state))
        for state, kinds in left
    ]
    unknown = [name for name, at in zip(second.images.names, image_of, strict=True) if at < 0]
    return Recheck(fates, others, unknown, in_second, labels)


def _in_terms_of(
    first: Workspace, first_names: list[str], second: Workspace, image_of: Ints, classes: list[str]
) -> tuple[Ints, Objects]:
    """The second delivery's ids, and its objects as they came but with the first's numbers.

    `classes` gains the new ones.
    """
    objects = second.history.as_opened(0, second.sets[0].annotations.objects)
    rows = np.flatnonzero(~objects.has(Flag.DELETED) & (image_of[objects.image] >= 0))
    objects = objects[rows]
    known = {loose_name(name): at for own in (first_names, classes) for at, name in enumerate(own)}
    for name in (name for name in second.classes if loose_name(name) not in known):
        known[loose_name(name)] = len(classes)
        classes.append(name)
    labels = np.array([known[loose_name(name)] for name in second.classes], np.int64)
    objects.label = labels[objects.label]
    scale = first.images.sizes[image_of[objects.image]] / second.images.sizes[objects.image]
    if second.sets[0].source.normalised and (scale != 1).any():  # one of them lacks the photos
        objects.xywh *= np.tile(scale, 2)
        objects.extra.move(lambda points: points * scale[:, None])
        for row, mask in enumerate(objects.mask):
            if isinstance(mask, Polygons):
                rings = (ring * scale[row] for ring in mask.outlines())
                objects.mask[row] = Polygons([ring.ravel().tolist() for ring in rings])
    objects.image = image_of[objects.image]
    return rows, objects


class _Changed(NamedTuple):
    state: Objects
    """As it is now, or was last."""
    kinds: list[str]
    row: int
    """In the second delivery, or NOBODY."""


class _Judge:
    def __init__(
        self, work: Workspace, old: Annotations, second: ObjectSet, new: Annotations
    ) -> None:
        self._images, self._counts = work.images, Rulings(work).counts
        held = second.annotations.held_flags()
        self._lacking = frozenset(
            name
            for name, flag in SWITCHES.items()
            if not (held & flag or new.objects.has(flag).any())
        )
        is_converted = work.sets[0].source.format != second.source.format
        changes = diff(old, new, work.images)
        self._partners = dict(zip(*(rows.tolist() for rows in partners(old, new)), strict=True))
        self.unclaimed: dict[int, _Changed] = {}
        """By its row in the diff."""
        self._by_old: dict[int, int] = {}
        self._by_image: dict[int, list[int]] = {}
        for at, (a, b) in enumerate(zip(changes.old.tolist(), changes.new.tolist(), strict=True)):
            state = old.objects[np.array([a])] if b == NOBODY else new.objects[np.array([b])]
            kinds = changes.kinds_of(at)
            if "attributes" in kinds and not self._differing(old.objects, a, new.objects, b):
                kinds.remove("attributes")
            if is_converted and "reshaped" in kinds and self._is_rewritten(old.objects, a, state):
                kinds.remove("reshaped")
            if kinds:
                self.unclaimed[at], self._by_old[a] = _Changed(state, kinds, b), at
                self._by_image.setdefault(state.image.item(0), []).append(at)

    def answer(self, mistake: Mistake) -> tuple[str, int]:
        """Its fate, and the row that its label has now."""
        if change := self._claim(mistake):
            return self._fate(mistake, change.state, change.kinds), change.row
        row = mistake.delivered_id
        return "still_there", NOBODY if row is None else self._partners.get(row, NOBODY)

    def _fate(self, mistake: Mistake, now: Objects, kinds: list[str]) -> str:
        if "removed" in kinds and mistake.target:
            return "fixed" if mistake.kind == "extra" else "worse"
        if mistake.corrected is None:  # there is no right answer, so the right kind of change does
            return (
                "fixed"
                if _CHANGE_THAT_FIXES.get(mistake.kind, kinds[0]) in kinds
                else "still_there"
            )
        size, right = self._images.size(mistake.image), mistake.corrected
        faults, misfit = self._faults(now, right), _misfit(now, right, size)
        if mistake.delivered is None:
            return "still_there" if "class" in faults or misfit > 2 * _LOOSE else "fixed"
        earlier = _misfit(mistake.delivered, right, size)
        tolerated = min(earlier / 2, _LOOSE) if mistake.kind == "shape" else _LOOSE
        is_looser = misfit > max(earlier + _NOTICEABLE, tolerated)
        if is_looser or faults - self._faults(mistake.delivered, right):
            return "worse"
        return "fixed" if misfit <= tolerated and not faults else "still_there"

    def _claim(self, mistake: Mistake) -> _Changed | None:
        """The change that answers a mistake."""
        here = [at for at in self._by_image.get(mistake.image, []) if at in self.unclaimed]
        own = self._by_old.get(mistake.delivered_id) if mistake.delivered_id is not None else None
        if mistake.corrected and (own is None) == (mistake.delivered is None):
            # An object that was missing, or was moved so far that it passes for a new one
            if own is None or (own in self.unclaimed and "removed" in self.unclaimed[own].kinds):
                added = [at for at in here if "added" in self.unclaimed[at].kinds]
                states = Objects.joined(
                    mistake.corrected, *(self.unclaimed[at].state for at in added)
                )
                found = overlapping(mistake.corrected, states[np.arange(1, len(states))])
                if found:
                    self.unclaimed.pop(own if own is not None else -1, None)
                    own = added[found[0]]
        elif mistake.target is None:
            near = [at for at in here if touches(mistake.box, box_of(self.unclaimed[at].state))]
            wanted = _CHANGE_THAT_FIXES.get(mistake.kind)
            own = next(
                (at for at in near if not wanted or wanted in self.unclaimed[at].kinds), None
            )
        return None if own is None else self.unclaimed.pop(own, None)

    def _is_rewritten(self, objects: Objects, row: int, new: Objects) -> bool:
        """Whether they are one shape, in all that both of their formats hold of it."""
        old, size = objects[np.array([row])], self._images.size(new.image.item())
        if new.have(KEYPOINTS)[0] and _points_misfit(new, old) > _REWRITTEN:
            return False
        if (misfit := _outline_misfit(old, new, size)) is not None:
            return misfit <= _REWRITTEN
        return bool(np.abs(np.subtract(box_of(old), box_of(new))).max() <= _WHOLE_PIXELS)

    def _faults(self, objects: Objects, right: Objects) -> set[str]:
        """Other than of its shape."""
        faults = {f"attribute {name}" for name in self._differing(objects, 0, right, 0)}
        return faults | ({"class"} if objects.label[0] != right.label[0] else set())

    def _differing(self, old: Objects, a: int, new: Objects, b: int) -> list[str]:
        """The attributes that count. One that a side lacks, as its format may, is no difference."""
        changes = attribute_changes(old, a, new, b, self._lacking)
        return [name for name, *both in changes if self._counts(name) and None not in both]


def _misfit(objects: Objects, right: Objects, size: Size) -> float:
    """1 - IoU of the box or of the outline, or how far off a keypoint is: whichever is most."""
    group = np.zeros(1, np.int64)
    _, _, shared, own, theirs = boxes.box_intersections(objects.xywh, group, right.xywh, group)
    of_box = 1 - float((shared / (own + theirs - shared)).max(initial=0))
    of_outline = _outline_misfit(objects, right, size) or 0
    return round(max(of_box, of_outline, _points_misfit(objects, right)), 6)


def _outline_misfit(first: Objects, second: Objects, size: Size) -> float | None:
    """None unless both have a mask or corners."""
    if not all(each.mask[0] or each.have(CORNERS)[0] for each in (first, second)):
        return None
    a, b = (outline_of(each, 0).runs(size) for each in (first, second))
    return 1 - (a & b).area / max((a | b).area, 1)


def _points_misfit(objects: Objects, right: Objects) -> float:
    ours, its = map(
        np.nan_to_num, KEYPOINTS.aligned(objects.cells(KEYPOINTS), right.cells(KEYPOINTS))
    )
    apart = np.abs(ours - its)[..., :2].max(initial=0) / max(right.xywh[0, 2:].max(), 1)
    return min(2 * float(apart), 1)
