"""The edits of masks. In a label map, whatever one segment gains, the others lose."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data import strokes
from labelproof.data.arrays import Bools
from labelproof.data.label_maps import composed
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.metrics.outcomes import Kind
from labelproof.review import edits
from labelproof.review.editing import Editing, Targets, listed, require_unlocked
from labelproof.review.sets import ObjectSet, ReviewObject

Area = Runs | Bools
"""Some pixels of an image: from Python, a boolean array of the image's height and width."""


class Painting(Editing):
    """Box and area follow a mask, and an object that loses its last pixel is deleted."""

    def paint(self, target: ReviewObject, area: Area) -> None:
        """Add pixels to an object's mask."""
        pixels = self._pixels(area, target.image_index)
        with self.history.step("Paint"):
            if target.owner.annotations.is_map:
                self._clear(target.owner, target.image_index, pixels, spare=target)
            self._set_mask(target, target.runs | pixels)

    def erase(self, target: ReviewObject, area: Area) -> None:
        """Take pixels from an object's mask. In a label map they become void."""
        with self.history.step("Erase"):
            self._set_mask(target, target.runs - self._pixels(area, target.image_index))

    def add_mask(
        self, image: str | int, label: str, area: Area, to: ObjectSet | None = None
    ) -> ReviewObject:
        """Paint a new object or, for stuff that the image already has, more of it."""
        owner, index = self.ground_truth if to is None else to, self.image_index(image)
        return self._add_mask(owner, index, label, self._pixels(area, index))

    def add_polygon(
        self, image: str | int, label: str, points: ArrayLike, to: ObjectSet | None = None
    ) -> ReviewObject:
        """As `add_mask`, from a list of x, y points."""
        owner = self.ground_truth if to is None else to
        return self._add_mask(owner, self.image_index(image), label, strokes.polygon(points))

    def set_polygons(self, target: ReviewObject, rings: Sequence[ArrayLike]) -> None:
        """Replace an instance's mask by polygons, each a list of x, y points."""
        self._refuse_segments([target])
        mask = Polygons([strokes.polygon(ring).parts[0] for ring in rings])
        self._alter("Edit polygon", target, lambda objects: edits.set_mask(objects, 0, mask))

    def paint_ignored(self, image: str | int, area: Area, to: ObjectSet | None = None) -> None:
        """Make pixels of a label map void."""
        owner, index = self.ground_truth if to is None else to, self.image_index(image)
        if not owner.annotations.is_map:
            raise ValueError(
                "Only label maps have void pixels. Mark an instance as a crowd instead."
            )
        with self.history.step("Paint as ignored"):
            self._clear(owner, index, self._pixels(area, index))

    def area_at(
        self, owner: ObjectSet, image: int, x: int, y: int, of: ReviewObject | None = None
    ) -> Runs:
        """What a fill at a pixel covers: the connected part of a label map, or a hole in `of`."""
        size = self.images.size(image)
        if owner.annotations.is_map:
            owner.review.read_maps([image])
            masks = owner.annotations.objects.mask[owner.annotations.rows([image])].tolist()
            return composed(masks, size).region_at(x, y)
        area = composed([of.runs] if of else [], size).region_at(x, y)
        left, top, width, height = area.bounds()
        if not of or min(left, top, size[0] - left - width, size[1] - top - height) <= 0:
            raise ValueError("Select an object, then click inside a hole that its mask encloses.")
        return area

    def merge(self, targets: Targets) -> ReviewObject:
        """Join objects of one image into the first of them."""
        first, *others = listed(targets)
        if any((o.owner, o.image_index) != (first.owner, first.image_index) for o in others):
            raise ValueError("Only objects of one set and one image can be merged.")
        with self.history.step("Merge"):
            for other in dict.fromkeys(o for o in others if o != first):
                pixels = other.runs
                self.delete(other)
                self.paint(first, pixels)
        return first

    def split(self, target: ReviewObject, area: Area, label: str | None = None) -> ReviewObject:
        """Make the part of an object that lies in `area` a new object, of its class by default."""
        piece = target.runs & self._pixels(area, target.image_index)
        if not 0 < piece.area < target.runs.area:
            raise ValueError("The cut must pass through the object.")
        if target.stuff and label in (None, target.label):
            raise ValueError(
                f"All {target.label} on an image is one segment. Choose another class."
            )
        with self.history.step("Split"):
            self.erase(target, piece)
            part = self._add_mask(target.owner, target.image_index, label or target.label, piece)
            if target.score is not None and not part.stuff:
                self._alter("", part, lambda objects: objects.score.fill(target.score))
        return part

    def adopt(self, predictions: Targets, within: Area | None = None) -> list[ReviewObject]:
        """Copy predictions into the ground truth. Returns the labels that now say the same.

        In a label map, the pixels are painted (those `within` an area, if given), and a thing with
        a poor boundary gives its shape to the segment it belongs to.
        """
        truth = self.ground_truth
        if not truth.annotations.is_map:
            return super().adopt(predictions)
        chosen = listed(predictions)
        if not chosen:
            return []
        if truth in self._by_set(chosen) or not all(p.has_mask for p in chosen):
            raise ValueError("Only predicted masks can be adopted into a label map.")
        refits = Kind.MATCH, Kind.POOR_BOUNDARY
        fitted = [p.counterpart if p.kind in refits and within is None else None for p in chosen]
        adopted = []
        with self.history.step("Adopt", copied_from=chosen[0].owner.number):
            for prediction, label in zip(chosen, fitted, strict=True):
                image, pixels = prediction.image_index, prediction.runs
                if within is not None:
                    pixels &= self._pixels(within, image)
                if label and not (label.stuff or label.deleted or label in adopted):
                    self._clear(truth, image, pixels, spare=label)
                    self._set_mask(label, pixels)
                else:
                    label = self._add_mask(truth, image, prediction.label, pixels)
                adopted.append(label)
        return adopted

    def refit(self, label: ReviewObject, prediction: ReviewObject) -> None:
        """Give a label the shape of a prediction. Its id, class and attributes stay."""
        with self.history.step("Refit", copied_from=prediction.owner.number):
            if label.owner.annotations.is_map and not prediction.has_mask:
                raise ValueError("Only a predicted mask can give its shape to a segment.")
            if label.owner.annotations.is_map:
                self._clear(label.owner, label.image_index, prediction.runs, spare=label)
            if label.has_mask and prediction.has_mask:
                self._set_mask(label, prediction.runs)
            else:
                self.set_box(label, prediction.box)

    def relabel_as(self, label: ReviewObject, prediction: ReviewObject) -> None:
        """Give a label the class of a prediction."""
        with self.history.step("Change class", copied_from=prediction.owner.number):
            self.set_label(label, prediction.label)

    def set_label(self, targets: Targets, label: str) -> None:
        """Change the class. A new name adds a class, and stuff joins the stuff of its class."""
        chosen = listed(targets)
        with self.history.step("Change class"):
            super().set_label(chosen, label)
            for target in chosen:
                stuff = target.owner.is_stuff(target.label)
                self._alter("", target, partial(Objects.set_flag, flag=Flag.STUFF, on=stuff))
            for target in chosen:
                if target.stuff and not target.deleted:
                    alike = (
                        o
                        for o in target.owner.objects(target.image_index)
                        if o.label == target.label
                    )
                    self.merge([target, *alike])

    def _add_mask(
        self, owner: ObjectSet, image: int, label: str, mask: Runs | Polygons
    ) -> ReviewObject:
        require_unlocked(owner)
        pixels = mask.runs(self.images.size(image))
        if not pixels.area:
            raise ValueError("The shape covers no pixel of the image.")
        number = self.label_number(label)
        stuff = owner.is_stuff(self.classes[number])
        with self.history.step("Add mask"):
            for existing in owner.objects(image) if stuff else []:
                if existing.label == self.classes[number]:
                    self.paint(existing, pixels)
                    return existing
            added = Objects.of_boxes([image], [number], np.zeros(4))
            added.set_flag(Flag.STUFF, stuff)
            added.set_flag(Flag.SCORED, owner.is_model and not owner.annotations.is_map)
            if owner.annotations.is_map:
                self._clear(owner, image, pixels)
                added.set_flag(Flag.BOX_FROM_MASK, True)
            edits.set_mask(added, 0, owner.stored(mask, pixels.size))
            return self._add("", owner, added)[0]

    def _clear(
        self, owner: ObjectSet, image: int, pixels: Runs, spare: ReviewObject | None = None
    ) -> None:
        owner.review.read_maps([image])
        objects, rows = owner.annotations.objects, owner.annotations.rows([image])
        bounds, (corner, extent) = objects.xywh[rows], pixels.bounds().reshape(2, 2)
        near = ((bounds[:, :2] < corner + extent) & (bounds[:, :2] + bounds[:, 2:] > corner)).all(
            axis=1
        )
        others = [o for row in rows[near].tolist() if (o := ReviewObject(owner, row)) != spare]
        for other in compress(others, pixels.touching([other.runs for other in others])):
            self._set_mask(other, other.runs - pixels)

    def _set_mask(self, target: ReviewObject, pixels: Runs) -> None:
        if not pixels.area:
            self.delete(target)
        elif pixels != target.runs:
            mask = target.owner.stored(pixels, pixels.size)
            self._alter("", target, lambda objects: edits.set_mask(objects, 0, mask))

    def _pixels(self, area: Area, image: int) -> Runs:
        size = self.images.size(image)
        if isinstance(area, Runs):
            return area
        if np.shape(area) != size[::-1]:
            raise ValueError(f"The area must have the image's height and width, {size[::-1]}.")
        return Runs.from_patch(np.asarray(area, bool), 0, 0, size)
