"""The edits of one set that depend on how it holds its objects: as shapes, pixels or classes."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.columns import ATTRIBUTES, CORNERS, KEYPOINTS, OpenColumn
from labelproof.data.label_maps import composed
from labelproof.data.masks import Mask, Polygons, Runs, Size, rectangle
from labelproof.data.objects import Flag, Objects, outline_of
from labelproof.data.problems import LockedError
from labelproof.data.words import tr
from labelproof.metrics.outcomes import Kind
from labelproof.review import reshaping
from labelproof.review.history import Change, Edit
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.workspace import Workspace

Alteration = Callable[[Objects], None]
_SAMPLE = 1000  # objects that tell what kind of shape a set has


class SetEditor:
    """For objects that have boxes of their own, and may overlap."""

    def __init__(self, workspace: Workspace, owner: ObjectSet) -> None:
        self._dataset, self._history, self._owner = workspace.dataset, workspace.history, owner

    def require_unlocked(self) -> None:
        if self._owner.locked:
            raise LockedError(
                tr("{name} is locked. Unlock it to edit its objects.", name=self._owner.name)
            )

    def require_boxes(self) -> None:
        """Raise unless its objects can be moved and resized."""

    def alter(self, targets: Sequence[ReviewObject], alteration: Alteration) -> None:
        self.require_unlocked()
        rows, objects = np.array(sorted({t.id for t in targets})), self._owner.annotations.objects
        before, after = objects[rows], objects[rows]
        alteration(after)
        if before.differs(after).any():
            self._history.do(Edit("", [Change(self._owner.number, rows, before, after)]))

    def add(self, added: Objects) -> list[ReviewObject]:
        """They get the set's own kind of shape, and its default attributes."""
        self.require_unlocked()
        for row in range(len(added)):
            self._complete(added, row)
        owner, rows = self._owner, self._owner.annotations.reserve(added)
        self._history.do(
            Edit("", [Change(owner.number, rows, owner.annotations.objects[rows], added)])
        )
        return [ReviewObject(owner, row) for row in rows.tolist()]

    def new_box(self, image: int, box: Sequence[float]) -> Floats:
        self.require_boxes()
        return reshaping.checked_box(box)

    def join_alike(self, target: ReviewObject) -> None:
        """After a change of class, where an image can have only one object of it."""

    def set_box(self, target: ReviewObject, box: Sequence[float]) -> None:
        def resize(objects: Objects) -> None:
            is_drawn_box = target.is_new and objects.mask[0] == rectangle(objects.xywh[0])
            reshaping.set_box(objects, xywh)
            if is_drawn_box:
                reshaping.set_mask(objects, 0, rectangle(xywh))

        self.require_boxes()
        xywh = reshaping.checked_box(box)
        self.alter([target], resize)

    def paint(self, target: ReviewObject, pixels: Runs) -> None:
        self._make_room(target.image_index, pixels, spare=target)
        self.set_mask(target, target.runs | pixels)

    def set_mask(self, target: ReviewObject, pixels: Runs) -> None:
        """An object that loses its last pixel is deleted."""
        if not pixels.area:
            self._delete(target)
        elif pixels != target.runs:
            mask = self._stored(pixels, pixels.size)
            self.alter([target], lambda objects: reshaping.set_mask(objects, 0, mask))

    def add_mask(self, image: int, label: str, mask: Runs | Polygons) -> ReviewObject:
        self.require_unlocked()
        pixels = mask.runs(self._dataset.images.size(image))
        if not pixels.area:
            raise ValueError(tr("The shape covers no pixel of the image."))
        added = Objects.of_boxes([image], [self._dataset.label_number(label)], np.zeros(4))
        reshaping.set_mask(added, 0, self._stored(mask, pixels.size))
        return self._add_masked(added, pixels)

    def paint_ignored(self, image: int, pixels: Runs) -> None:
        raise ValueError(
            tr("Only label maps have void pixels. Mark an instance as a crowd instead.")
        )

    def area_at(self, image: int, x: int, y: int, of: ReviewObject | None) -> Runs:
        size = self._dataset.images.size(image)
        area = composed([of.runs] if of else [], size).region_at(x, y)
        left, top, width, height = area.bounds()
        if not of or min(left, top, size[0] - left - width, size[1] - top - height) <= 0:
            raise ValueError(
                tr("Select an object, then click inside a hole that its mask encloses.")
            )
        return area

    def adopt(self, predictions: list[ReviewObject], within: Runs | None) -> list[ReviewObject]:
        return self.add(self._as_own(Objects.joined(*(each.state for each in predictions))))

    def paste(self, copied: Objects, image: int) -> list[ReviewObject]:
        added = self._as_own(reshaping.on_image(copied, image, self._dataset.images))
        added.flags |= copied.flags & (Flag.CROWD | Flag.DIFFICULT)
        added.set_flag(Flag.SCORED, self._owner.is_model)
        if ATTRIBUTES in copied.extra:
            added.put(ATTRIBUTES, copied.cells(ATTRIBUTES))
        return self.add(added)

    def refit(
        self, label: ReviewObject, prediction: ReviewObject, column: OpenColumn | None
    ) -> None:
        """`column` holds the shape that is being compared, if one does."""
        if column is KEYPOINTS and prediction.keypoints is not None:
            poses = reshaping.labelled_points(prediction.state)
            self.alter([label], lambda objects: reshaping.set_keypoints(objects, poses))
        elif label.has_mask and prediction.has_mask:
            self.set_mask(label, prediction.runs)
        elif label.corners is not None or (column is CORNERS and prediction.corners is not None):
            corners = reshaping.corners_of(prediction.state)
            self.alter([label], lambda objects: reshaping.set_corners(objects, corners))
        else:
            self.set_box(label, prediction.box)

    def _delete(self, target: ReviewObject) -> None:
        self.alter([target], lambda objects: objects.set_flag(Flag.DELETED, True))

    def _alike(self, target: ReviewObject) -> list[ReviewObject]:
        """The other objects of its class on its image."""
        here = self._owner.objects(target.image_index)
        return [each for each in here if each.label == target.label and each != target]

    def _as_own(self, copies: Objects) -> Objects:
        """Labels with those of their shapes that this set has."""
        for row in copies.has(Flag.MASKED).nonzero()[0].tolist():
            size = self._dataset.images.size(copies.image[row])
            copies.mask[row] = self._stored(copies.mask[row], size)
        labels = reshaping.as_labels(copies, self._owner.source.holds_masks)
        if not self._as_read.have(CORNERS).any():
            labels.extra.pop(CORNERS, None)
        if self._as_read.have(KEYPOINTS).any():
            labels.put(KEYPOINTS, reshaping.labelled_points(copies))
        return labels

    def _add_masked(self, added: Objects, pixels: Runs) -> ReviewObject:
        added.set_flag(Flag.SCORED, self._owner.is_model)
        return self.add(added)[0]

    def _make_room(self, image: int, pixels: Runs, spare: ReviewObject | None = None) -> None:
        """Before some pixels are given to an object."""

    def _stored(self, mask: Mask, size: Size) -> Mask:
        """A set of polygons stays one wherever pixels allow it."""
        if isinstance(mask, Polygons):
            return mask
        masks = self._as_read.mask[self._as_read.has(Flag.MASKED)]
        mostly_polygons = 2 * sum(isinstance(own, Polygons) for own in masks) > len(masks)
        return (mostly_polygons and mask.runs(size).as_polygons()) or mask.runs(size)

    def _complete(self, added: Objects, row: int) -> None:
        """The kind of shape is that of the image's other objects, or else that of the set."""
        annotations, own = self._owner.annotations, slice(row, row + 1)
        usual = annotations.objects[annotations.rows(added.image[own])] or self._as_read
        if not added.mask[row] and not added.have(CORNERS)[row]:
            if 2 * usual.have(CORNERS).sum() > len(usual):
                added.set_corners(reshaping.corners_of(added.view(own)), own)
            elif 2 * usual.has(Flag.MASKED).sum() > len(usual):
                reshaping.set_mask(added, row, rectangle(added.xywh[row]))
            elif added.have(KEYPOINTS)[row] and usual.has(Flag.BOX_FROM_MASK).any():
                added.flags[row] |= Flag.BOX_FROM_MASK  # its poses have no box of their own
                reshaping.set_keypoints(added.view(own), added.cells(KEYPOINTS)[own])
        name = self._dataset.classes[added.label.item(row)]
        declared = self._owner.attributes_of(name)
        if defaults := {each.name: each.default for each in declared if each.default is not None}:
            given = added.extra.value(ATTRIBUTES, row) or {}
            added.put(ATTRIBUTES, ATTRIBUTES.of([defaults | given]), own)
        if (skeleton := self._owner.skeleton_of(name)) and not added.have(KEYPOINTS)[row]:
            added.put(KEYPOINTS, np.zeros((1, len(skeleton.names), 3)), own)

    @cached_property
    def _as_read(self) -> Objects:
        objects = self._owner.source.as_written
        return objects.view(slice(None, None, len(objects) // _SAMPLE + 1))


class MapEditor(SetEditor):
    """Whatever one segment gains, the others lose. A class of stuff is one segment."""

    def require_boxes(self) -> None:
        raise ValueError(
            tr("The box of a segment follows from its pixels. Paint them to change it.")
        )

    def join_alike(self, target: ReviewObject) -> None:
        for other in self._alike(target) if target.stuff else ():
            self._delete(other)
            self.paint(target, other.runs)

    def paint_ignored(self, image: int, pixels: Runs) -> None:
        self._make_room(image, pixels)

    def area_at(self, image: int, x: int, y: int, of: ReviewObject | None) -> Runs:
        self._dataset.read_maps([image])
        annotations = self._owner.annotations
        masks = annotations.objects.mask[annotations.rows([image])].tolist()
        return composed(masks, self._dataset.images.size(image)).region_at(x, y)

    def adopt(self, predictions: list[ReviewObject], within: Runs | None) -> list[ReviewObject]:
        if not all(prediction.has_mask for prediction in predictions):
            raise ValueError(tr("Only predicted masks can be adopted into a label map."))
        refits = Kind.MATCH, Kind.POOR_BOUNDARY
        fitted = [
            p.counterpart if p.kind in refits and within is None else None for p in predictions
        ]
        adopted = []
        for prediction, label in zip(predictions, fitted, strict=True):
            if label and not (label.stuff or label.deleted or label in adopted):
                self.refit(label, prediction, None)
            else:
                pixels = prediction.runs if within is None else prediction.runs & within
                label = self.add_mask(prediction.image_index, prediction.label, pixels)
            adopted.append(label)
        return adopted

    def paste(self, copied: Objects, image: int) -> list[ReviewObject]:
        size = self._dataset.images.size(image)
        objects = reshaping.on_image(copied, image, self._dataset.images)
        classes = self._dataset.classes
        return [
            self.add_mask(image, classes[label], outline_of(objects, row).runs(size))
            for row, label in enumerate(objects.label.tolist())
        ]

    def refit(
        self, label: ReviewObject, prediction: ReviewObject, column: OpenColumn | None
    ) -> None:
        if not prediction.has_mask:
            raise ValueError(tr("Only a predicted mask can give its shape to a segment."))
        self._make_room(label.image_index, prediction.runs, spare=label)
        self.set_mask(label, prediction.runs)

    def _add_masked(self, added: Objects, pixels: Runs) -> ReviewObject:
        image, name = added.image.item(0), self._dataset.classes[added.label.item(0)]
        stuff = self._owner.is_stuff(name)
        for existing in self._owner.objects(image) if stuff else []:
            if existing.label == name:
                self.paint(existing, pixels)
                return existing
        self._make_room(image, pixels)
        added.set_flag(Flag.BOX_FROM_MASK | Flag.STUFF * stuff, True)
        return self.add(added)[0]

    def _make_room(self, image: int, pixels: Runs, spare: ReviewObject | None = None) -> None:
        self._dataset.read_maps([image])
        owner, rows = self._owner, self._owner.annotations.rows([image])
        bounds, (corner, extent) = (
            owner.annotations.objects.xywh[rows],
            pixels.bounds().reshape(2, 2),
        )
        near = (bounds[:, :2] < corner + extent) & (bounds[:, :2] + bounds[:, 2:] > corner)
        others = [
            o for row in rows[near.all(1)].tolist() if (o := ReviewObject(owner, row)) != spare
        ]
        for other in compress(others, pixels.touching([other.runs for other in others])):
            self.set_mask(other, other.runs - pixels)

    def _stored(self, mask: Mask, size: Size) -> Mask:
        return mask.runs(size)


class ImageClassEditor(SetEditor):
    """Each object is a class of its whole image, which has a class only once."""

    def require_boxes(self) -> None:
        raise ValueError(tr("A class of a whole image has no shape to change."))

    def new_box(self, image: int, box: Sequence[float]) -> Floats:
        return np.array([0, 0, *self._dataset.images.size(image)], np.float64)

    def add(self, added: Objects) -> list[ReviewObject]:
        labels = []
        for new in super().add(added):
            labels.append(next(iter(self._alike(new)), new))
            self.join_alike(new)
        return labels

    def join_alike(self, target: ReviewObject) -> None:
        if self._alike(target):
            self._delete(target)

    def set_mask(self, target: ReviewObject, pixels: Runs) -> None:
        self.require_boxes()

    def _add_masked(self, added: Objects, pixels: Runs) -> ReviewObject:
        raise ValueError(tr("A class of a whole image has no shape to change."))


EDITORS = {"shapes": SetEditor, "segments": MapEditor, "images": ImageClassEditor}
"""By `Annotations.objects_are`."""
