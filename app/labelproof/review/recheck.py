"""A second delivery against the audit of the first: which mistakes were fixed."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Ints
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.masks import Polygons, Size
from labelproof.data.objects import Annotations, Flag, Objects, outline_of
from labelproof.data.problems import InputError
from labelproof.data.words import loose_name, tr, tr_later
from labelproof.formats.names import match_names
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.versions import attribute_changes, diff
from labelproof.review.mistakes import Mistake, box_of, overlapping, touches
from labelproof.review.rulings import Rulings
from labelproof.review.workspace import Workspace

FATES = {
    "fixed": tr_later("Fixed"),
    "still_there": tr_later("Still there"),
    "worse": tr_later("Made worse"),
}
_LOOSE = 0.2  # of 1 - IoU, from where a shape is another than the reviewer's
_NOTICEABLE = 0.05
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

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(fate for _, fate in self.mistakes)
        return {fate: counts[fate] for fate in FATES} | {"other_changes": len(self.other_changes)}

    @property
    def summary(self) -> str:
        return tr(
            "Fixed: {fixed:,}. Still there: {still_there:,}. Made worse: {worse:,}. Other changes: "
            "{other_changes:,}.",
            **self.counts,
        )


def recheck(
    first: Workspace, delivered: Objects, mistakes: list[Mistake], second: Workspace
) -> Recheck:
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
    new = _in_terms_of(first, second, image_of, classes)
    old = replace(first.sets[0].annotations, objects=delivered, has_ids=False)
    judge = _Judge(first, old, Annotations(new, len(first.images)))
    on_labels = sorted(mistakes, key=lambda each: each.target is None)  # they claim changes first
    fates = {id(mistake): judge.fate(mistake) for mistake in on_labels}
    others = [
        OtherChange(state.image.item(0), kinds, classes[state.label.item(0)], box_of(state))
        for state, kinds in judge.unclaimed.values()
    ]
    unknown = [name for name, at in zip(second.images.names, image_of, strict=True) if at < 0]
    in_second = np.full(len(first.images), -1)
    in_second[image_of[image_of >= 0]] = np.flatnonzero(image_of >= 0)
    return Recheck(
        [(mistake, fates[id(mistake)]) for mistake in mistakes], others, unknown, in_second
    )


def _in_terms_of(
    first: Workspace, second: Workspace, image_of: Ints, classes: list[str]
) -> Objects:
    """The second delivery as it came, with the first's numbers. `classes` gains the new ones."""
    objects = second.history.as_opened(0, second.sets[0].annotations.objects)
    objects = objects[np.flatnonzero(~objects.has(Flag.DELETED) & (image_of[objects.image] >= 0))]
    known = {loose_name(name): label for label, name in enumerate(classes)}
    classes += [name for name in second.classes if loose_name(name) not in known]
    known = {loose_name(name): label for label, name in enumerate(classes)}
    objects.label = np.array([known[loose_name(n)] for n in second.classes], np.int64)[
        objects.label
    ]
    scale = first.images.sizes[image_of[objects.image]] / second.images.sizes[objects.image]
    if second.sets[0].source.normalised and (scale != 1).any():  # one of them lacks the photos
        objects.xywh *= np.tile(scale, 2)
        objects.extra.move(lambda points: points * scale[:, None])
        for row, mask in enumerate(objects.mask):
            if isinstance(mask, Polygons):
                rings = (ring * scale[row] for ring in mask.outlines())
                objects.mask[row] = Polygons([ring.ravel().tolist() for ring in rings])
    objects.image = image_of[objects.image]
    return objects


class _Judge:
    def __init__(self, work: Workspace, old: Annotations, new: Annotations) -> None:
        self._images, self._counts = work.images, Rulings(work).counts
        changes = diff(old, new, work.images)
        self.unclaimed: dict[int, tuple[Objects, list[str]]] = {}
        """By its row in the diff, each change with the object as it is now, or was last."""
        self._by_old: dict[int, int] = {}
        self._by_image: dict[int, list[int]] = {}
        for at, (a, b) in enumerate(zip(changes.old.tolist(), changes.new.tolist(), strict=True)):
            state = old.objects[np.array([a])] if b == NOBODY else new.objects[np.array([b])]
            kinds = changes.kinds_of(at)
            if "attributes" in kinds and not self._differing(old.objects, a, new.objects, b):
                kinds.remove("attributes")
            if not kinds:
                continue
            self.unclaimed[at], self._by_old[a] = (state, kinds), at
            self._by_image.setdefault(state.image.item(0), []).append(at)

    def fate(self, mistake: Mistake) -> str:
        if (change := self._claim(mistake)) is None:
            return "still_there"
        now, kinds = change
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

    def _claim(self, mistake: Mistake) -> tuple[Objects, list[str]] | None:
        """The change that answers a mistake."""
        here = [at for at in self._by_image.get(mistake.image, []) if at in self.unclaimed]
        own = self._by_old.get(mistake.delivered_id) if mistake.delivered_id is not None else None
        if mistake.corrected and (own is None) == (mistake.delivered is None):
            # An object that was missing, or was moved so far that it passes for a new one
            if own is None or "removed" in self.unclaimed.get(own, (None, []))[1]:
                added = [at for at in here if "added" in self.unclaimed[at][1]]
                states = Objects.joined(mistake.corrected, *(self.unclaimed[at][0] for at in added))
                found = overlapping(mistake.corrected, states[np.arange(1, len(states))])
                if found:
                    self.unclaimed.pop(own if own is not None else -1, None)
                    own = added[found[0]]
        elif mistake.target is None:
            near = [at for at in here if touches(mistake.box, box_of(self.unclaimed[at][0]))]
            wanted = _CHANGE_THAT_FIXES.get(mistake.kind)
            own = next((at for at in near if not wanted or wanted in self.unclaimed[at][1]), None)
        return None if own is None else self.unclaimed.pop(own, None)

    def _faults(self, objects: Objects, right: Objects) -> set[str]:
        """Other than of its shape."""
        faults = {f"attribute {name}" for name in self._differing(objects, 0, right, 0)}
        return faults | ({"class"} if objects.label[0] != right.label[0] else set())

    def _differing(self, old: Objects, a: int, new: Objects, b: int) -> list[str]:
        """The attributes that count. One that a side lacks, as its format may, is no difference."""
        changes = attribute_changes(old, a, new, b)
        return [name for name, *both in changes if self._counts(name) and None not in both]


def _misfit(objects: Objects, right: Objects, size: Size) -> float:
    """1 - IoU of the box or of the outline, or how far off a keypoint is: whichever is most."""
    group = np.zeros(1, np.int64)
    _, _, shared, own, theirs = boxes.box_intersections(objects.xywh, group, right.xywh, group)
    misfits = [1 - float((shared / (own + theirs - shared)).max(initial=0))]
    if right.mask[0] or right.have(CORNERS)[0]:
        a, b = (outline_of(each, 0).runs(size) for each in (objects, right))
        misfits.append(1 - (a & b).area / max((a | b).area, 1))
    ours, its = map(
        np.nan_to_num, KEYPOINTS.aligned(objects.cells(KEYPOINTS), right.cells(KEYPOINTS))
    )
    apart = np.abs(ours - its)[..., :2].max(initial=0) / max(right.xywh[0, 2:].max(), 1)
    return round(max(*misfits, min(2 * float(apart), 1)), 6)
