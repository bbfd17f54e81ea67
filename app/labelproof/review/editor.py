"""The edits that a review offers."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data import strokes
from labelproof.data.arrays import Bools, Floats
from labelproof.data.columns import ATTRIBUTES, KEYPOINTS
from labelproof.data.declarations import AttributeValue, Skeleton
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.similarity import BoxGeometry, Selection
from labelproof.review import reshaping
from labelproof.review.history import Edit, Mark
from labelproof.review.set_editors import EDITORS, Alteration, SetEditor
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.workspace import Workspace

Targets = ReviewObject | Iterable[ReviewObject]
Area = Runs | Bools
"""Some pixels of an image: from Python, a boolean array of the image's height and width."""

_WELL_COVERED = 0.3
_POSE_MARGIN = 0.1  # of a new pose's extent, between its points and its box


class Editor:
    """Each edit is one undo step, whether it is given one object or several.

    New objects go to the ground truth or, with confidence 1, `to` another set.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._dataset = workspace, workspace.dataset
        self._step = workspace.history.step
        self._editors = {
            s: EDITORS[s.annotations.objects_are](workspace, s) for s in workspace.sets
        }

    # Any object

    def set_label(self, targets: Targets, label: str) -> None:
        """Change the class. A new name adds a class, and stuff joins the stuff of its class."""

        def relabel(owner: ObjectSet, objects: Objects) -> None:
            objects.label.fill(number := self._dataset.label_number(label))
            objects.set_flag(Flag.STUFF, owner.is_stuff(self._dataset.classes[number]))

        with self._step("change_class"):
            for owner, own in self._by_set(chosen := _listed(targets)).items():
                self._editors[owner].alter(own, partial(relabel, owner))
            for target in chosen:
                if not target.deleted:
                    self._editors[target.owner].join_alike(target)

    def set_crowd(self, targets: Targets, crowd: bool = True) -> None:
        self._alter("crowd", targets, lambda objects: objects.set_flag(Flag.CROWD, crowd))

    def set_attribute(self, targets: Targets, name: str, value: AttributeValue | None) -> None:
        """None takes the attribute away. Where the file declares choices, it must be one."""

        def amend(objects: Objects) -> None:
            amended = [(own or {}) | {name: value} for own in objects.cells(ATTRIBUTES)]
            kept = [{k: v for k, v in own.items() if v is not None} or None for own in amended]
            objects.put(ATTRIBUTES, ATTRIBUTES.of(kept))

        value = value.item() if isinstance(value, np.generic) else value
        is_plain = isinstance(value, str | int | None) or (
            type(value) is float and np.isfinite(value)
        )
        if not (is_plain and isinstance(name, str) and name.strip() and name.isprintable()):
            raise ValueError(tr("An attribute has a name, and is text, a number, true or false."))
        targets = _listed(targets)
        for owner, label in {(target.owner, target.label) for target in targets}:
            for declared in owner.attributes_of(label):
                if declared.name == name and value is not None:
                    value = declared.checked(value)
        self._alter("attribute", targets, amend)

    def delete(self, targets: Targets) -> None:
        self._alter("delete", targets, lambda objects: objects.set_flag(Flag.DELETED, True))

    def paste(self, copied: Objects, image: int, to: ObjectSet | None = None) -> list[ReviewObject]:
        """Add copies of some objects' `state` to an image, at the same pixels if it has those."""
        self._editor_of(to).require_unlocked()
        with self._step("paste"):
            return self._editor_of(to).paste(copied, image)

    def rename_class(self, old: str, new: str) -> str | None:
        """Returns the class that it was merged into, if `new` names another."""
        dataset, classes = self._dataset, self._dataset.classes
        self._editor_of(None).require_unlocked()
        if (label := dataset.find_class(old)) is None:
            raise ValueError(tr("There is no class called {name!r}.", name=old))
        if (other := dataset.find_class(new)) is None or other == label:
            if new.strip() != classes[label]:
                mark = Mark("classes", label, classes[label], new.strip())
                self._workspace.history.do(Edit("rename_class", marks=[mark]))
            return None
        dataset.read_maps()
        with self._step("merge_classes"):
            for owner in (owner for owner in self._workspace.sets if not owner.locked):
                rows = owner.annotations.existing_rows(label).tolist()
                self.set_label([ReviewObject(owner, row) for row in rows], classes[other])
        return classes[other]

    # Following a prediction

    def adopt(self, predictions: Targets, within: Area | None = None) -> list[ReviewObject]:
        """Copy predictions into the ground truth. Returns the labels that now say the same.

        In a label map, the pixels are painted (those `within` an area, if given), and a thing with
        a poor boundary gives its shape to the segment it belongs to.
        """
        truth, chosen = self._editor_of(None), list(dict.fromkeys(_listed(predictions)))
        truth.require_unlocked()
        if self._workspace.ground_truth in self._by_set(chosen):
            raise ValueError(tr("Only predictions can be adopted."))
        if not chosen:
            return []
        pixels = None if within is None else self._pixels(within, chosen[0].image_index)
        with self._step("adopt", copied_from=chosen[0].owner.number):
            return truth.adopt(chosen, pixels)

    def refit(self, label: ReviewObject, prediction: ReviewObject) -> None:
        """Give a label the shape of a prediction. Its id, class and attributes stay."""
        with self._step("refit", copied_from=prediction.owner.number):
            self._editor_of(label).refit(label, prediction, self._workspace.scoring.task.column)

    def relabel_as(self, label: ReviewObject, prediction: ReviewObject) -> None:
        """Give a label the class of a prediction."""
        with self._step("change_class", copied_from=prediction.owner.number):
            self.set_label(label, prediction.label)

    def class_at(self, side: int, image: int, xywh: Floats) -> str | None:
        """The class of the object of a side that a box covers best, if it covers one well."""
        comparison = self._workspace.comparison
        annotations, first = comparison.pairing.sides[side], np.zeros(1, int)
        rows = annotations.rows([image])
        rows = rows[comparison.outcomes[side].kind[rows] != Kind.ABSENT.value]
        own = Selection(Objects.of_boxes([image], [0], xywh), first, first)
        others = Selection(annotations.objects, rows, np.zeros(len(rows), int))
        _, found, iou = BoxGeometry().overlaps(own, others)
        if iou.max(initial=0) < _WELL_COVERED:
            return None
        return self._dataset.classes[others.objects.label.item(rows[found[iou.argmax()]])]

    # Boxes, upright and rotated

    def add_box(
        self, image: str | int, label: str, box: Sequence[float], to: ObjectSet | None = None
    ) -> ReviewObject:
        with self._step("add_box"):
            return self._editor_of(to).add(self._new_box(image, label, box, to))[0]

    def set_box(self, target: ReviewObject, box: Sequence[float]) -> None:
        """Give an object new pixel corners. Its mask and its keypoints stay where they are."""
        with self._step("resize"):
            self._editor_of(target).set_box(target, box)

    def move(self, targets: Targets, dx: float, dy: float) -> None:
        """Move objects together with their masks, corners and keypoints."""
        self._reshape("move", targets, lambda objects: reshaping.move(objects, dx, dy))

    def clip(self, targets: Targets) -> None:
        """Cut off what lies outside the image."""
        self._reshape("clip", targets, partial(reshaping.clip, sizes=self._dataset.images.sizes))

    def set_corners(self, target: ReviewObject, points: ArrayLike) -> None:
        """Make an object a rotated box, from four x, y points."""
        corners = reshaping.checked_corners(points)[None]
        self._reshape("resize", target, lambda objects: reshaping.set_corners(objects, corners))

    def rotate(self, targets: Targets, degrees: float) -> None:
        """Turn boxes clockwise, each about its middle."""
        self._reshape("rotate", targets, lambda objects: reshaping.rotate(objects, degrees))

    # Poses

    def add_pose(
        self, image: str | int, label: str, points: ArrayLike, to: ObjectSet | None = None
    ) -> ReviewObject:
        """From a row of x, y and visibility for each point of the class. A box goes around them."""
        owner, index = to or self._workspace.ground_truth, self._dataset.image_index(image)
        pose = reshaping.checked_keypoints(points, len(_skeleton(owner, label).names))
        if not len(placed := pose[pose[:, 2] > 0, :2]):
            raise ValueError(tr("A new pose needs at least one labelled point."))
        margin = max(_POSE_MARGIN * np.ptp(placed, axis=0).max(), 1)
        low, high = placed.min(axis=0), placed.max(axis=0)
        size = self._dataset.images.sizes[index]
        box = [
            *np.maximum(low - margin, np.minimum(low, 0)),
            *np.minimum(high + margin, np.maximum(high, size)),
        ]
        added = self._new_box(index, label, np.round(box, 2).tolist(), owner)
        added.put(KEYPOINTS, pose[None])
        with self._step("add_pose"):
            return self._editor_of(owner).add(added)[0]

    def set_keypoints(self, target: ReviewObject, points: ArrayLike) -> None:
        """A row of x, y and visibility for each point. The box stays as it is."""
        own = target.keypoints
        count = len(_skeleton(target.owner, target.label).names if own is None else own)
        pose = reshaping.checked_keypoints(points, count)[None]
        self._reshape("keypoints", target, partial(reshaping.set_keypoints, poses=pose))

    def swap_sides(self, targets: Targets) -> None:
        """Exchange each left keypoint with its right one."""
        with self._step("swap_sides"):
            for target in dict.fromkeys(_listed(targets)):
                order, points = _skeleton(target.owner, target.label).mirror(), target.keypoints
                if points is None or order == sorted(order) or len(order) != len(points):
                    raise ValueError(tr("This object has no left and right points to swap."))
                self._reshape(
                    "", target, partial(reshaping.set_keypoints, poses=points[None, order])
                )

    # Masks. Box and area follow them, and an object that loses its last pixel is deleted.

    def paint(self, target: ReviewObject, area: Area) -> None:
        """Add pixels to an object's mask."""
        with self._step("paint"):
            self._editor_of(target).paint(target, self._pixels(area, target.image_index))

    def erase(self, target: ReviewObject, area: Area) -> None:
        """Take pixels from an object's mask. In a label map they become void."""
        with self._step("erase"):
            left = target.runs - self._pixels(area, target.image_index)
            self._editor_of(target).set_mask(target, left)

    def add_mask(
        self, image: str | int, label: str, area: Area, to: ObjectSet | None = None
    ) -> ReviewObject:
        """Paint a new object or, for stuff that the image already has, more of it."""
        index = self._dataset.image_index(image)
        with self._step("add_mask"):
            return self._editor_of(to).add_mask(index, label, self._pixels(area, index))

    def add_polygon(
        self, image: str | int, label: str, points: ArrayLike, to: ObjectSet | None = None
    ) -> ReviewObject:
        """As `add_mask`, from a list of x, y points."""
        index = self._dataset.image_index(image)
        with self._step("add_mask"):
            return self._editor_of(to).add_mask(index, label, strokes.polygon(points))

    def set_polygons(self, target: ReviewObject, rings: Sequence[ArrayLike]) -> None:
        """Replace an instance's mask by polygons, each a list of x, y points."""
        mask = Polygons([strokes.polygon(ring).parts[0] for ring in rings])
        self._reshape("edit_polygon", target, lambda objects: reshaping.set_mask(objects, 0, mask))

    def paint_ignored(self, image: str | int, area: Area, to: ObjectSet | None = None) -> None:
        """Make pixels of a label map void."""
        index = self._dataset.image_index(image)
        with self._step("paint_ignored"):
            self._editor_of(to).paint_ignored(index, self._pixels(area, index))

    def area_at(
        self, owner: ObjectSet, image: int, x: int, y: int, of: ReviewObject | None = None
    ) -> Runs:
        """What a fill at a pixel covers: the connected part of a label map, or a hole in `of`."""
        return self._editor_of(owner).area_at(image, x, y, of)

    def merge(self, targets: Targets) -> ReviewObject:
        """Join objects of one image into the first of them."""
        first, *others = dict.fromkeys(_listed(targets))
        if any((o.owner, o.image_index) != (first.owner, first.image_index) for o in others):
            raise ValueError(tr("Only objects of one set and one image can be merged."))
        with self._step("merge"):
            for other in others:
                self.delete(other)
                self.paint(first, other.runs)
        return first

    def split(self, target: ReviewObject, area: Area, label: str | None = None) -> ReviewObject:
        """Make the part of an object that lies in `area` a new object, of its class by default."""
        piece = target.runs & self._pixels(area, target.image_index)
        if not 0 < piece.area < target.runs.area:
            raise ValueError(tr("The cut must pass through the object."))
        if target.stuff and label in (None, target.label):
            raise ValueError(
                tr(
                    "All {name} on an image is one segment. Choose another class.",
                    name=target.label,
                )
            )
        with self._step("split"):
            self.erase(target, piece)
            part = self.add_mask(target.image_index, label or target.label, piece, target.owner)
            if target.score is not None and not part.stuff:
                self._alter("", part, lambda objects: objects.score.fill(target.score))
        return part

    def _new_box(
        self, image: str | int, label: str, box: Sequence[float], to: ObjectSet | None
    ) -> Objects:
        editor = self._editor_of(to)
        editor.require_unlocked()
        index = self._dataset.image_index(image)
        xywh = editor.new_box(index, box)
        added = Objects.of_boxes([index], [self._dataset.label_number(label)], xywh)
        added.set_flag(Flag.SCORED, (to or self._workspace.ground_truth).is_model)
        return added

    def _reshape(self, step: str, targets: Targets, alteration: Alteration) -> None:
        for owner in self._by_set(targets := _listed(targets)):
            self._editors[owner].require_boxes()
        self._alter(step, targets, alteration)

    def _alter(self, step: str, targets: Targets, alteration: Alteration) -> None:
        with self._step(step):
            for owner, own in self._by_set(_listed(targets)).items():
                self._editors[owner].alter(own, alteration)

    def _editor_of(self, what: ReviewObject | ObjectSet | None) -> SetEditor:
        if isinstance(what, ReviewObject):
            (what,) = self._by_set([what])
        if (what := what or self._workspace.ground_truth) not in self._editors:
            raise ValueError(tr("{name} belongs to another review.", name=what.name))
        return self._editors[what]

    def _by_set(self, targets: list[ReviewObject]) -> dict[ObjectSet, list[ReviewObject]]:
        by_set: dict[ObjectSet, list[ReviewObject]] = {}
        for target in targets:
            if target.owner not in self._editors or target.deleted:
                raise ValueError(
                    tr("{target} is deleted, or belongs to another review.", target=target)
                )
            by_set.setdefault(target.owner, []).append(target)
        return by_set

    def _pixels(self, area: Area, image: int) -> Runs:
        if isinstance(area, Runs):
            return area
        if np.shape(area) != (size := self._dataset.images.size(image))[::-1]:
            raise ValueError(
                tr("The area must have the image's height and width, {shape}.", shape=size[::-1])
            )
        return Runs.from_patch(np.asarray(area, bool), 0, 0, size)


def _listed(targets: Targets) -> list[ReviewObject]:
    return [targets] if isinstance(targets, ReviewObject) else list(targets)


def _skeleton(owner: ObjectSet, label: str) -> Skeleton:
    if (skeleton := owner.skeleton_of(label)) is None:
        raise ValueError(tr("The class {name} has no keypoints.", name=label))
    return skeleton
