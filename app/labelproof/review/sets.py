"""The named sets of a review, and live handles on their objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats
from labelproof.data.masks import Mask, Polygons, Runs, Size, rectangle
from labelproof.data.objects import Annotations, Flag, Objects
from labelproof.data.run_maps import RunMap
from labelproof.formats import Side, Source
from labelproof.formats.maps import MapSource
from labelproof.metrics.boundary import boundary_iou
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import NOBODY, Kind, SideOutcomes
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.review.copies import Copy
from labelproof.review.history import Change, shared_start

if TYPE_CHECKING:
    from labelproof.review.review import Review


def set_names(sides: Sequence[Side]) -> list[str]:
    """File names, with as many of their folders as it takes to tell them apart."""
    parts = [side.source.path.absolute().parts for side in sides]
    for depth in range(1, max(map(len, parts)) + 1):
        names = [side.name or "/".join(p[-depth:]) for side, p in zip(sides, parts, strict=True)]
        if len(set(names)) == len(names):
            return names
    return [f"{s.name or s.source.path.name} ({n})" for n, s in enumerate(sides, 1)]


class ObjectSet:
    """The ground truth, one model's predictions, or one annotator's labels."""

    def __init__(self, review: "Review", number: int, read: Side) -> None:
        self.review = review
        self.number = number
        """Its place in `Review.sets`."""
        self.read = read
        self.source: Source = read.source
        self.annotations = Annotations(
            read.objects,
            len(review.images),
            self.source.is_map,
            self.source.has_instances,
            self.source.cite,
        )
        self.left_out = read.left_out
        self.locked = number > 0
        """All sets but the first refuse edits until this is set to False."""
        self.copy: Copy | None = None
        self.saved: list[Change] = []
        """The changes that its files, or their copy, hold."""
        self._in_source = Objects.of_boxes([], [], [])

    @property
    def name(self) -> str:
        """Short, and unlike that of any other set of the review."""
        return self.review.set_names[self.number]

    @property
    def side(self) -> int:
        """Its role in the comparisons that are in force."""
        return TRUTH if self is self.review.ground_truth else PREDICTIONS

    @property
    def is_model(self) -> bool:
        return self.number > 0 and not self.review.people

    @property
    def opposite(self) -> "ObjectSet | None":
        """The set that it is compared with."""
        review = self.review
        return review.predictions if self is review.ground_truth else review.ground_truth

    @property
    def comparison(self) -> Comparison:
        """With `opposite`."""
        review = self.review
        return review.comparison if self is review.ground_truth else review.comparison_with(self)

    @property
    def path(self) -> Path:
        return self.copy.path if self.copy else self.source.path

    @property
    def richest_format(self) -> str:
        """The format that holds whatever the set may contain."""
        if not isinstance(self.source, MapSource):
            return "coco"
        return "coco-panoptic" if self.source.is_panoptic else "maps"

    @property
    def modified(self) -> bool:
        """Whether it has edits that are not saved. Repairs do not count."""
        taken_back, made = self.since_saving()
        return bool(taken_back) or not all(change.is_repair for change in made)

    @property
    def repaired(self) -> bool:
        """Whether it has repairs that its files do not."""
        return any(change.is_repair for change in self.since_saving()[1])

    def note_saved(self) -> None:
        self.saved = self.review.history.changes(self.number)
        if not self.copy:
            self._in_source = Objects.of_boxes([], [], [])

    def in_source(self) -> Objects:
        """The objects as its source files hold them. Call this before each change, too."""
        objects, known = self.annotations.objects, len(self._in_source)
        if known < len(objects):  # rows that are new here have not been changed yet
            self._in_source.append(objects.view(slice(known, None)))
        return self._in_source

    def since_saving(self) -> tuple[list[Change], list[Change]]:
        """The saved changes that were taken back, and the changes that were made."""
        present = self.review.history.changes(self.number)
        shared = shared_start(self.saved, present)
        return self.saved[shared:], present[shared:]

    def __bool__(self) -> bool:
        return True  # an empty set is a set all the same

    def __len__(self) -> int:
        return len(self.annotations.existing_rows())

    def objects(self, image: str | int) -> list["ReviewObject"]:
        """The objects on an image, in file order."""
        self.review.read_maps([index := self.review.image_index(image)])
        return [ReviewObject(self, row) for row in self.annotations.rows([index]).tolist()]

    def is_stuff(self, label: str) -> bool:
        """Whether all pixels of that class on an image are one segment."""
        return isinstance(self.source, MapSource) and self.source.is_stuff(label)

    def stored(self, mask: Mask, size: Size) -> Mask:
        """A mask as this set keeps it. A set of polygons stays one wherever pixels allow it."""
        if isinstance(mask, Polygons) and not self.annotations.is_map:
            return mask
        runs = mask.runs(size)
        return (self._mostly_polygons and runs.as_polygons()) or runs

    @cached_property
    def _mostly_polygons(self) -> bool:
        masks = self.source.as_written.mask[self.source.as_written.has(Flag.MASKED)][:1000]
        return 2 * sum(isinstance(mask, Polygons) for mask in masks) > len(masks)


@dataclass(frozen=True, repr=False)
class ReviewObject:
    """A handle on one object. Its properties always give the present state."""

    owner: ObjectSet
    id: int

    def __repr__(self) -> str:
        return f"<{self.label} #{self.id} on {self.image} at {self.box}>"

    @property
    def image_index(self) -> int:
        return int(self.owner.annotations.objects.image[self.id])

    @property
    def image(self) -> str:
        return self.owner.review.images.names[self.image_index]

    @property
    def label(self) -> str:
        return self.owner.review.classes[int(self.owner.annotations.objects.label[self.id])]

    @property
    def box(self) -> boxes.Box:
        x1, y1, x2, y2 = boxes.corners(self.owner.annotations.objects.xywh[self.id]).tolist()
        return x1, y1, x2, y2

    @property
    def score(self) -> float | None:
        objects = self.owner.annotations.objects
        return float(objects.score[self.id]) if self._has(Flag.SCORED) else None

    @property
    def crowd(self) -> bool:
        return self._has(Flag.CROWD)

    @property
    def stuff(self) -> bool:
        return self._has(Flag.STUFF)

    @property
    def has_mask(self) -> bool:
        return self._has(Flag.MASKED)

    @property
    def runs(self) -> Runs:
        """Its pixels: those of its mask or, without one, of its box."""
        objects = self.owner.annotations.objects
        mask: Mask = objects.mask[self.id] or rectangle(objects.xywh[self.id])
        return mask.runs(self.owner.review.images.size(self.image_index))

    @property
    def mask(self) -> Bools:
        """The same pixels, as an array of the image's height and width."""
        return np.asarray(RunMap.of_masks([self.runs], self.runs.size).dense(np.int8).T == 0)

    @property
    def polygons(self) -> list[Floats]:
        """The x, y points of each part, if its mask is polygons."""
        mask = self.owner.annotations.objects.mask[self.id]
        return mask.outlines() if isinstance(mask, Polygons) else []

    @property
    def boundary_iou(self) -> float | None:
        """With `counterpart`, if both have masks."""
        other = self.counterpart
        if other and self.has_mask and other.has_mask and self.runs.size == other.runs.size:
            return boundary_iou(self.runs, other.runs)
        return None

    @property
    def deleted(self) -> bool:
        return self._has(Flag.DELETED)

    @property
    def kind(self) -> Kind:
        return Kind(self._outcomes.kind[self.id])

    @property
    def iou(self) -> float:
        """With `counterpart`, or 0 without one."""
        return float(self._outcomes.links.iou[self.id])

    @property
    def counterpart(self) -> "ReviewObject | None":
        """The object of the other set that it matches or, failing that, that explains why not."""
        other = int(self._outcomes.links.other[self.id])
        if other == NOBODY or self.deleted or self.owner.opposite is None:
            return None
        return ReviewObject(self.owner.opposite, other)

    @property
    def match(self) -> "ReviewObject | None":
        return self.counterpart if self.kind == Kind.MATCH else None

    @property
    def reason(self) -> str:
        return self.owner.comparison.reason(self.owner.side, self.id)

    @property
    def _outcomes(self) -> SideOutcomes:
        return self.owner.comparison.outcomes[self.owner.side]

    def _has(self, flag: int) -> bool:
        return bool(self.owner.annotations.objects.flags[self.id] & flag)
