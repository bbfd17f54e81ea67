"""The edits that a review offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import LockedError
from labelproof.data.words import loose_name
from labelproof.review import edits
from labelproof.review.history import Change, Edit, History
from labelproof.review.sets import ObjectSet, ReviewObject

Targets = ReviewObject | Iterable[ReviewObject]

_SEGMENTS = "The box of a segment follows from its pixels. Paint them to change it."


def listed(targets: Targets) -> list[ReviewObject]:
    return [targets] if isinstance(targets, ReviewObject) else list(targets)


class Editing(ABC):
    """Each method is one undo step, whether it is given one object or several."""

    classes: list[str]
    images: Images
    sets: list[ObjectSet]
    ground_truth: ObjectSet
    history: History

    @abstractmethod
    def image_index(self, image: str | int) -> int: ...

    def set_box(self, target: ReviewObject, box: Sequence[float]) -> None:
        """Give an object new pixel corners. Its mask stays where it is."""
        self._refuse_segments([target])
        xywh = edits.checked_box(box)
        self._alter("Resize", target, lambda objects: edits.set_box(objects, xywh))

    def move(self, targets: Targets, dx: float, dy: float) -> None:
        """Move objects together with their masks."""
        self._refuse_segments(targets := listed(targets))
        self._alter("Move", targets, lambda objects: edits.move(objects, dx, dy))

    def set_label(self, targets: Targets, label: str) -> None:
        """Change the class. A new name adds a class."""
        self._alter(
            "Change class", targets, lambda objects: objects.label.fill(self.label_number(label))
        )

    def set_crowd(self, targets: Targets, crowd: bool = True) -> None:
        self._alter("Crowd flag", targets, lambda objects: objects.set_flag(Flag.CROWD, crowd))

    def delete(self, targets: Targets) -> None:
        self._alter("Delete", targets, lambda objects: objects.set_flag(Flag.DELETED, True))

    def add_box(
        self, image: str | int, label: str, box: Sequence[float], to: ObjectSet | None = None
    ) -> ReviewObject:
        """Add to the ground truth, or with confidence 1 `to` the predictions."""
        owner = self.ground_truth if to is None else to
        require_unlocked(owner)
        if owner.annotations.is_map:
            raise ValueError(_SEGMENTS)
        xywh, index = edits.checked_box(box), self.image_index(image)
        added = Objects.of_boxes([index], [self.label_number(label)], xywh)
        added.set_flag(Flag.SCORED, owner.is_model)
        return self._add("Add box", owner, added)[0]

    def adopt(self, predictions: Targets) -> list[ReviewObject]:
        """Copy predictions into the ground truth. Returns the new labels."""
        truth, chosen = self.ground_truth, self._by_set(predictions)
        require_unlocked(truth)
        if truth in chosen:
            raise ValueError("Only predictions can be adopted.")
        if not chosen:
            return []
        copies = Objects.joined(
            *(owner.annotations.objects[rows] for owner, rows in chosen.items())
        )
        for row in copies.has(Flag.MASKED).nonzero()[0].tolist():
            copies.mask[row] = truth.stored(copies.mask[row], self.images.size(copies.image[row]))
        with self.history.step("Adopt", copied_from=next(iter(chosen)).number):
            return self._add("", truth, edits.as_ground_truth(copies, truth.source.holds_masks))

    def undo(self) -> bool:
        """Take back the last edit. False if there is none."""
        return self.history.undo() is not None

    def redo(self) -> bool:
        return self.history.redo() is not None

    def _refuse_segments(self, targets: list[ReviewObject]) -> None:
        if any(target.owner.annotations.is_map for target in targets):
            raise ValueError(_SEGMENTS)

    def _alter(self, name: str, targets: Targets, alter: Callable[[Objects], None]) -> None:
        changes = []
        for owner, rows in self._by_set(targets).items():
            require_unlocked(owner)
            before, after = owner.annotations.objects[rows], owner.annotations.objects[rows]
            alter(after)
            if before.differs(after).any():
                changes.append(Change(owner.number, rows, before, after))
        self.history.do(Edit(name, changes))

    def _add(self, name: str, owner: ObjectSet, added: Objects) -> list[ReviewObject]:
        rows = owner.annotations.reserve(added)
        self.history.do(
            Edit(name, [Change(owner.number, rows, owner.annotations.objects[rows], added)])
        )
        return [ReviewObject(owner, row) for row in rows.tolist()]

    def _by_set(self, targets: Targets) -> dict[ObjectSet, Ints]:
        ids: dict[ObjectSet, set[int]] = {}
        for target in listed(targets):
            if target.owner not in self.sets or target.deleted:
                raise ValueError(f"{target} is deleted, or belongs to another review.")
            ids.setdefault(target.owner, set()).add(target.id)
        return {owner: np.array(sorted(rows)) for owner, rows in ids.items()}

    def label_number(self, name: str) -> int:
        """The class of that name, whatever its case and spacing, or else a new one."""
        if name in self.classes:
            return self.classes.index(name)
        if not name.strip() or not name.isprintable():
            raise ValueError(f"A class name is one line of text, not {name!r}.")
        keys = [loose_name(known) for known in self.classes]
        if loose_name(name) in keys:
            return keys.index(loose_name(name))
        self.classes.append(name.strip())
        return len(self.classes) - 1


def require_unlocked(owner: ObjectSet) -> None:
    if owner.locked:
        raise LockedError(f"{owner.name} is locked. Unlock it to edit its objects.")
