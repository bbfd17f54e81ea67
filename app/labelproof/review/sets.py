"""The named sets of a review, and live handles on their objects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS, OpenColumn
from labelproof.data.declarations import Attribute, AttributeValue, Skeleton
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag, Objects, outline_of
from labelproof.data.run_maps import RunMap
from labelproof.formats import Source
from labelproof.metrics.boundary import boundary_iou
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import NOBODY, Kind, SideOutcomes
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.review.copies import Copy
from labelproof.review.dataset import Dataset
from labelproof.review.history import Change, History, shared_start
from labelproof.review.scoring import Scoring


class _Shared(NamedTuple):
    dataset: Dataset
    history: History
    scoring: Scoring
    sets: "WeakValueDictionary[int, ObjectSet]"
    """Weak, so that the sets do not keep each other alive. A handle may outlive its review."""


def object_sets(dataset: Dataset, history: History, scoring: Scoring) -> list["ObjectSet"]:
    shared = _Shared(dataset, history, scoring, WeakValueDictionary())
    return [ObjectSet(number, shared) for number in range(len(dataset.annotations))]


class ObjectSet:
    """The ground truth, one model's predictions, or one annotator's labels."""

    review: Any = None

    def __init__(self, number: int, shared: "_Shared") -> None:
        self._shared, shared.sets[number] = shared, self
        self.images, self.classes = shared.dataset.images, shared.dataset.classes
        self.number = number
        """Its place in `Review.sets`."""
        self.name = shared.dataset.names[number]
        """Short, and unlike that of any other set of the review."""
        self.read = shared.dataset.project.sides[number]
        self.source: Source = self.read.source
        self.annotations = shared.dataset.annotations[number]
        self.locked = number > 0
        """All sets but the first refuse edits until this is set to False."""
        self.copy: Copy | None = None
        self.saved: list[Change] = []
        """The changes that its files, or their copy, hold."""
        self.saved_names: dict[int, str] = {}
        """By label, the new names of classes that they hold."""

    @property
    def side(self) -> int:
        """Its role in the comparisons that are in force."""
        return TRUTH if self.number == self._shared.scoring.pair[0] else PREDICTIONS

    @property
    def is_model(self) -> bool:
        return self.number > 0 and self._shared.scoring.roles.has_confidence

    @property
    def opposite(self) -> "ObjectSet | None":
        """The set that it is compared with."""
        for number in self._shared.scoring.pair[1 - self.side :][:1]:
            return self._shared.sets.get(number) or ObjectSet(number, self._shared)
        return None

    @property
    def comparison(self) -> Comparison:
        """With `opposite`."""
        scoring = self._shared.scoring
        return scoring.comparison(*(() if self.side == TRUTH else (scoring.pair[0], self.number)))

    @property
    def path(self) -> Path:
        return self.copy.path if self.copy else self.source.path

    @property
    def can_save(self) -> bool:
        """Whether it has files that take its edits. If not, `save_as` gives it some."""
        return self.copy is not None or self.source.writable

    @property
    def richest_format(self) -> str:
        """The format that holds whatever the set may contain."""
        return self.source.richest_format

    @property
    def modified(self) -> bool:
        """Whether it has edits that are not saved. Repairs do not count."""
        taken_back, made = self.since_saving()
        is_edited = bool(taken_back) or not all(change.is_repair for change in made)
        takes_names = self.number == 0 or not self.locked  # a locked set keeps its own names
        return is_edited or (takes_names and self.new_names() != self.saved_names)

    @property
    def repaired(self) -> bool:
        """Whether it has repairs that its files do not."""
        return any(change.is_repair for change in self.since_saving()[1])

    def note_saved(self) -> None:
        self.saved, self.saved_names = self._shared.history.changes(self.number), self.new_names()
        if not self.copy:
            self._shared.dataset.note_written(self.number)

    def in_source(self) -> Objects:
        """The objects as its source files hold them."""
        return self._shared.dataset.in_source(self.number)

    def new_names(self) -> dict[int, str]:
        """By label, the classes that were renamed."""
        old: dict[int, str] = {}
        for edit in self._shared.history.done:
            if edit.code == "rename_class":
                old.setdefault(edit.marks[0].key, edit.marks[0].before)
        return {at: self.classes[at] for at, name in old.items() if self.classes[at] != name}

    def since_saving(self) -> tuple[list[Change], list[Change]]:
        """The saved changes that were taken back, and the changes that were made."""
        present = self._shared.history.changes(self.number)
        shared = shared_start(self.saved, present)
        return self.saved[shared:], present[shared:]

    def __bool__(self) -> bool:
        return True  # an empty set is a set all the same

    def __len__(self) -> int:
        return len(self.annotations.existing_rows())

    def objects(self, image: str | int) -> list["ReviewObject"]:
        """The objects on an image, in file order."""
        dataset = self._shared.dataset
        dataset.read_maps([index := dataset.image_index(image)])
        return [ReviewObject(self, row) for row in self.annotations.rows([index]).tolist()]

    def is_stuff(self, label: str) -> bool:
        """Whether all pixels of that class on an image are one segment."""
        return self.source.is_stuff(label)

    def attributes_of(self, label: str) -> list[Attribute]:
        """Those that its files declare for a class, or else those in use."""
        return self.source.attributes_of(label)

    def skeleton_of(self, label: str) -> Skeleton | None:
        return self.source.skeleton_of(label)


@dataclass(frozen=True, repr=False)
class ReviewObject:
    """A handle on one object. Its properties always give the present state."""

    owner: ObjectSet
    id: int

    def __repr__(self) -> str:
        return f"<{self.label} #{self.cited} on {self.image} at {self.box}>"

    @property
    def cited(self) -> str:
        """Its id in its file, or else its row there."""
        return self.owner.annotations.cite(self.id)

    @property
    def is_new(self) -> bool:
        """Whether it was added since its files were read."""
        return self.id >= len(self.owner.source.records)

    @property
    def state(self) -> Objects:
        """A copy of its row."""
        return self.owner.annotations.objects[np.array([self.id])]

    @property
    def image_index(self) -> int:
        return int(self.owner.annotations.objects.image[self.id])

    @property
    def image(self) -> str:
        return self.owner.images.names[self.image_index]

    @property
    def label(self) -> str:
        return self.owner.classes[int(self.owner.annotations.objects.label[self.id])]

    @property
    def box(self) -> boxes.Box:
        x1, y1, x2, y2 = boxes.corners(self.owner.annotations.objects.xywh[self.id]).tolist()
        return x1, y1, x2, y2

    @property
    def score(self) -> float | None:
        objects = self.owner.annotations.objects
        return float(objects.score[self.id]) if self._has(Flag.SCORED) else None

    @property
    def attributes(self) -> dict[str, AttributeValue]:
        """A copy: `Review.set_attribute` changes them."""
        return dict(self.owner.annotations.objects.extra.value(ATTRIBUTES, self.id) or {})

    @property
    def corners(self) -> Floats | None:
        """Of a rotated box: four rows of x and y."""
        return self._points(CORNERS)

    @property
    def keypoints(self) -> Floats | None:
        """A row of x, y and visibility for each. A point that is not labelled is 0, 0, 0."""
        return self._points(KEYPOINTS)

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
        return outline_of(self.owner.annotations.objects, self.id).runs(
            self.owner.images.size(self.image_index)
        )

    @property
    def mask(self) -> Bools:
        """The same pixels, as an array of the image's height and width."""
        return np.asarray(RunMap.of_masks([self.runs], self.runs.size).dense(np.int8).T == 0)

    @property
    def polygons(self) -> list[Floats]:
        """The x, y points of each part, if it is polygons or a rotated box."""
        if (corners := self.corners) is not None:
            return [corners]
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

    def _points(self, column: OpenColumn) -> Floats | None:
        points = self.owner.annotations.objects.extra.value(column, self.id)
        return None if points is None else np.array(points)

    def _has(self, flag: int) -> bool:
        return bool(self.owner.annotations.objects.flags[self.id] & flag)
