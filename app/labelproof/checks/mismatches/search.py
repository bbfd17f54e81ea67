"""What all searches share: the sets, samples of them, and the mismatches and repairs found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from labelproof.data.arrays import Bools, Ints, place_in_run
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr
from labelproof.formats import Side
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

RepairValues = dict[str, Any]
"""A repair with its fitted values, as JSON holds it."""

_SAMPLE_OBJECTS = 750
_FEWEST_IMAGES = 4
_SPARE_PREDICTIONS = 3  # per image, beyond two per object


class Sets(NamedTuple):
    """One side or two, with the images and classes that they share."""

    images: Images
    classes: list[str]
    sides: Sequence[Side]


class Repair(NamedTuple):
    """A repair that is ready for its sets."""

    name: str
    apply: Callable[[Objects], None]
    """Repairs a copy of any rows of `side`, in place.

    For label maps it needs the deleted rows too, and it may add to the project's classes.
    """
    side: int


class RepairData(msgspec.Struct, frozen=True, tag_field="kind"):
    """All that a repair needs, so that making it again takes no search.

    Review files store these. Tags, fields and the keys in them must keep their meaning.
    """

    side: int

    @property
    def name(self) -> str:
        """What it does, as an imperative."""
        raise NotImplementedError

    def apply(self, sets: Sets, objects: Objects) -> None:
        raise NotImplementedError

    def as_values(self) -> RepairValues:
        return dict(msgspec.json.decode(msgspec.json.encode(self)))

    @classmethod
    def of_values(cls, values: RepairValues) -> "RepairData":
        return msgspec.convert(values, cls, str_keys=True)

    def ready_for(self, sets: Sets) -> Repair:
        return Repair(self.name, partial(self.apply, sets), self.side)


@dataclass(frozen=True)
class Mismatch:
    """A cause, the evidence for it, and its repair."""

    codes: tuple[str, ...]
    """Several when causes come together."""
    message: str
    side: int
    """The set to repair: the predictions, unless the ground truth is at fault by itself."""
    example_image: int
    """An image that shows the difference well."""
    blocking: bool = True
    shape: str | None = None
    """One of `Task.shapes`, if it matters only to the tasks that have it."""
    values: RepairValues | None = None
    """None when a person must decide. So are `repair` and `apply` then."""
    repair: str | None = None
    apply: Callable[[Objects], None] | None = None

    def repaired_by(self, data: RepairData, sets: Sets) -> "Mismatch":
        """The repair is made from its values, exactly as when a review is resumed."""
        repair = data.of_values(values := data.as_values()).ready_for(sets)
        return replace(self, values=values, repair=repair.name, apply=repair.apply)


def scattered(count: int) -> Ints:
    """The numbers below `count`, in an order whose every start is spread over them all.

    A random order would do, but importing NumPy's generators takes longer than a search.
    """
    keys = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)
    return np.argsort((keys ^ keys >> 15) * np.uint32(0x85EBCA6B))


class ObjectSample(NamedTuple):
    """The objects of some images and the most confident predictions on them."""

    images: Images
    truth: Objects
    predictions: Objects
    """By image, and then by descending score."""
    partial: bool
    """Whether images were left out for speed."""

    def matches(self, after: int, before: int) -> str:
        """The evidence for a repair, as a clause."""
        if not self.partial:
            return tr("{after:,} objects match instead of {before:,}", after=after, before=before)
        return tr(
            "{after:,} objects match instead of {before:,} in a sample of {images:,} images",
            after=after,
            before=before,
            images=len(np.unique(self.truth.image)),
        )


class Search:
    """Sets of objects, seen through samples to which the repairs so far are applied."""

    def __init__(self, sets: Sets) -> None:
        self.sets = sets
        self.images, self.classes, self.sides = sets
        self.found: list[Mismatch] = []
        self.image_order = scattered(len(self.images))
        """The order in which images enter a sample."""
        self.labels_images = any(side.source.labels_images for side in self.sides)
        """Whether the objects are the classes of whole images, which have no place to check."""
        self._usual_sample: ObjectSample | None = None

    @property
    def is_pair(self) -> bool:
        return len(self.sides) > PREDICTIONS

    def holds_objects(self, side: int) -> bool:
        """Whether there is such a side, and it is not a set of label maps."""
        return side < len(self.sides) and not self.sides[side].source.is_map

    def add(self, mismatch: Mismatch) -> None:
        self.found.append(mismatch)
        self._usual_sample = None

    def present(self, side: int) -> Bools:
        """The stuff of a panoptic set is not compared with boxes."""
        return ~self.sides[side].objects.has(Flag.DELETED | Flag.STUFF)

    def label_counts(self, side: int) -> Ints:
        labels = self.sides[side].objects.label[self.present(side)]
        return np.bincount(labels, minlength=len(self.classes))

    def repaired(self, side: int, rows: Ints, with_masks: bool = False) -> Objects:
        """A copy of some rows, as they will be after the repairs so far."""
        objects = self.sides[side].objects[rows]
        if not with_masks:
            objects.mask[:] = [_emptied(mask) for mask in objects.mask]
        for mismatch in self.found:
            if mismatch.side == side and mismatch.apply:
                mismatch.apply(objects)
        return objects

    def spread(self, side: int, most: int, among: Bools | bool = True) -> Objects:
        """Some objects from all over a set, with their masks."""
        rows = (self.present(side) & among).nonzero()[0]
        return self.repaired(side, rows[:: len(rows) // most + 1], with_masks=True)

    @property
    def usual_sample(self) -> ObjectSample:
        self._usual_sample = self._usual_sample or self.sample()
        return self._usual_sample

    def sample(
        self, size: int = _SAMPLE_OBJECTS, among: Bools | bool = True, with_masks: bool = False
    ) -> ObjectSample:
        """Whole images that both sides cover, with about `size` objects of the ground truth."""
        truth, predictions = self.sides[TRUTH].objects, self.sides[PREDICTIONS].objects
        counted = self.present(TRUTH) & ~truth.has(Flag.CROWD | Flag.IGNORED)
        present = self.present(PREDICTIONS)
        counts = np.bincount(truth.image[counted], minlength=len(self.images))
        predicted = np.zeros(len(self.images), bool)
        predicted[predictions.image if present.all() else predictions.image[present]] = True

        shared = self.image_order[(predicted & (counts > 0) & among)[self.image_order]]
        taken = max(int(counts[shared].cumsum().searchsorted(size, "right")), _FEWEST_IMAGES)
        chosen = np.zeros(len(self.images), bool)
        chosen[shared[:taken]] = True

        rows = (chosen.take(predictions.image) & present).nonzero()[0]
        rows = rows[np.lexsort((-predictions.score[rows], predictions.image[rows]))]
        image = predictions.image[rows]
        rows = rows[place_in_run(image) < 2 * counts[image] + _SPARE_PREDICTIONS]
        return ObjectSample(
            self.images,
            self.repaired(TRUTH, (chosen[truth.image] & counted).nonzero()[0]),
            self.repaired(PREDICTIONS, rows, with_masks),
            partial=taken < len(shared),
        )


def _emptied(mask: Mask | None) -> Runs | None:
    """Masks are slow to move, and the repair of a box needs only the size of their frame."""
    return Runs(b"", mask.size, 0) if isinstance(mask, Runs) else None
