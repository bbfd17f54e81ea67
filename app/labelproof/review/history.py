"""Edits as small reversible values, and the list of them that undo walks."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.objects import Objects
from labelproof.data.words import tr, tr_later

STEPS = {
    "add_box": tr_later("Add box"),
    "add_mask": tr_later("Add mask"),
    "add_pose": tr_later("Add pose"),
    "adopt": tr_later("Adopt"),
    "assign": tr_later("Assign images"),
    "attribute": tr_later("Change attribute"),
    "attributes_that_count": tr_later("Choose the attributes that count"),
    "change_class": tr_later("Change class"),
    "clear_verdict": tr_later("Clear the verdict"),
    "clip": tr_later("Clip to the image"),
    "comment": tr_later("Comment"),
    "crowd": tr_later("Crowd flag"),
    "delete": tr_later("Delete"),
    "draw_sample": tr_later("Draw a sample"),
    "edit_polygon": tr_later("Edit polygon"),
    "erase": tr_later("Erase"),
    "exclude": tr_later("Exclude images"),
    "flag": tr_later("Flag"),
    "gold_checked": tr_later("Confirm the gold set"),
    "include": tr_later("Include images"),
    "join_reviews": tr_later("Join reviews"),
    "keypoints": tr_later("Edit keypoints"),
    "label_wrong": tr_later("Label is wrong"),
    "merge": tr_later("Merge"),
    "merge_classes": tr_later("Merge classes"),
    "model_wrong": tr_later("Model is wrong"),
    "move": tr_later("Move"),
    "paint": tr_later("Paint"),
    "paint_ignored": tr_later("Paint as ignored"),
    "pass_mark": tr_later("Set the pass mark"),
    "paste": tr_later("Paste"),
    "refit": tr_later("Refit"),
    "rename_class": tr_later("Rename class"),
    "resize": tr_later("Resize"),
    "return_to_saved": tr_later("Return to the saved state"),
    "reviewed": tr_later("Mark as reviewed"),
    "rotate": tr_later("Rotate"),
    "settle": tr_later("Settle a dispute"),
    "split": tr_later("Split"),
    "swap_sides": tr_later("Swap left and right"),
    "tag": tr_later("Tag"),
    "unflag": tr_later("Remove the flag"),
    "unsure": tr_later("Unsure"),
    "verdict": tr_later("Verdict"),
}
"""What each undo step is called, by the code that the review file keeps."""


@dataclass(frozen=True, eq=False)
class Change:
    """Some rows of one set, before and after. Adding and deleting only flip a flag."""

    set: int
    """Its place in `Review.sets`."""
    rows: Ints
    before: Objects
    after: Objects
    is_repair: bool = False

    def reversed(self) -> "Change":
        return Change(self.set, self.rows, self.after, self.before, self.is_repair)


class Mark(NamedTuple):
    """One entry of a table, such as the notes, before and after. None stands for no entry."""

    table: str
    key: Any
    before: Any
    after: Any


class About(NamedTuple):
    """The key of a mark in any table but the built-in ones. The review file renumbers it."""

    objects: tuple[tuple[int, int], ...] = ()
    """Each is a set's number and an id."""
    image: int | None = None
    label: int | None = None
    detail: str | int = ""


class Recipe(NamedTuple):
    """How to make a repair again, which is far shorter than what it changed."""

    method: str
    argument: Any
    """A class map, an IoU, or the fitted values of a mismatch's repair."""
    codes: tuple[str, ...]
    """Of the findings that it repairs."""
    pair: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Edit:
    """One undo step."""

    code: str
    """A key of `STEPS`. A repair has the sentence that describes it."""
    changes: Sequence[Change] = ()
    marks: Sequence[Mark] = ()
    copied_from: int | None = None
    """The set that it took a shape or a class from."""
    repair: Recipe | None = None
    reviewer: str = ""

    @property
    def name(self) -> str:
        return tr(STEPS[self.code]) if self.code in STEPS else self.code


class History:
    def __init__(
        self, apply: Callable[[Change], None], enter: Callable[[str, Any, Any], None]
    ) -> None:
        """`enter` gives a key of a table its value."""
        self._apply, self._enter = apply, enter
        self.reviewer = ""
        """Who makes the steps from now on."""
        self.done: list[Edit] = []
        self.undone: list[Edit] = []
        self.floor = 0
        """So many of the first edits cannot be undone."""
        self.on_step: Callable[[], None] = lambda: None
        """Called when `done` has changed."""
        self._gesture: list[Edit] | None = None

    @property
    def can_undo(self) -> bool:
        return len(self.done) > self.floor

    @property
    def repairs(self) -> list[Edit]:
        return [edit for edit in self.done if edit.repair]

    def do(self, edit: Edit) -> None:
        if not edit.changes and not edit.marks:
            return
        if edit.repair:
            self.end_gesture()
        self.play(edit)
        if self._gesture is None:
            self._record(edit)
        else:
            self._gesture.append(edit)

    def undo(self) -> Edit | None:
        self.end_gesture()
        if not self.can_undo:
            return None
        while True:
            self.undone.append(edit := self.done.pop())
            self._revert(edit)
            if not (self.can_undo and _follows_merge(self.done, edit)):
                break
        self.on_step()
        return edit

    def redo(self) -> Edit | None:
        self.end_gesture()
        if not self.undone:
            return None
        self.done.append(edit := self.undone.pop())
        self.play(edit)
        while self.undone and _follows_merge(self.done, self.undone[-1]):
            self.done.append(self.undone.pop())
            self.play(self.done[-1])
        self.on_step()
        return edit

    @contextmanager
    def step(self, code: str = "", copied_from: int | None = None) -> Iterator[None]:
        """Edits made inside are one undo step, and none of them stays if one fails.

        Without a `code`, it is called after the first of them.
        """
        outermost = self._gesture is None
        if self._gesture is None:
            self._gesture = []
        edits, start = self._gesture, len(self._gesture)
        try:
            yield
        except BaseException:
            while len(edits) > start:
                self._revert(edits.pop())
            raise
        finally:
            for place in range(start, len(edits)):
                edit = edits[place]
                origin = edit.copied_from if copied_from is None else copied_from
                edits[place] = Edit(code or edit.code, edit.changes, edit.marks, origin)
            if outermost:
                self.end_gesture()

    def keep_repairs(self, written: list[Change]) -> None:
        """A repair that is in the files stays: the review file cannot hold what it replaced."""
        for count, edit in enumerate(self.done, 1):
            if edit.repair and edit.changes[0] in written:
                self.floor = max(self.floor, count)

    def as_opened(self, number: int, objects: Objects) -> Objects:
        """A copy of a set's objects as opened, or as their last repair left them."""
        original = objects.copy()
        for change in takewhile(lambda c: not c.is_repair, reversed(self.changes(number))):
            original[change.rows] = change.before
        return original

    def begin_gesture(self) -> None:
        """Until `end_gesture`, edits take effect at once but join into one undo step."""
        self.end_gesture()
        self._gesture = []

    def rewind_gesture(self) -> None:
        """Take back the gesture so far: to cancel it, or to do it again from where it began."""
        while self._gesture:
            self._revert(self._gesture.pop())

    def end_gesture(self) -> None:
        edits, self._gesture = self._gesture, None
        if edits:
            changes = _merged([change for edit in edits for change in edit.changes])
            marks = [mark for edit in edits for mark in edit.marks]
            origins = (edit.copied_from for edit in edits if edit.copied_from is not None)
            self._record(Edit(edits[0].code, changes, marks, next(origins, None)))

    def changes(self, number: int) -> list[Change]:
        """The changes in force on a set, oldest first. They identify its state."""
        edits = self.done + (self._gesture or [])
        return [change for edit in edits for change in edit.changes if change.set == number]

    def _record(self, edit: Edit) -> None:
        if edit.changes or edit.marks:
            self.done.append(replace(edit, reviewer=edit.reviewer or self.reviewer))
            self.undone.clear()
            self.on_step()

    def play(self, edit: Edit) -> None:
        """Put an edit in force without listing it."""
        for change in edit.changes:
            self._apply(change)
        for mark in edit.marks:
            self._enter(mark.table, mark.key, mark.after)

    def _revert(self, edit: Edit) -> None:
        for change in reversed(edit.changes):
            self._apply(change.reversed())
        for mark in reversed(edit.marks):
            self._enter(mark.table, mark.key, mark.before)


def _follows_merge(done: list[Edit], edit: Edit) -> bool:
    """Locked sets follow a merge of classes by repairs, which are undone and redone with it."""
    last = next((each for each in reversed([*done[-16:], edit]) if not _maps_classes(each)), edit)
    return _maps_classes(edit) and last.code == "merge_classes"


def _maps_classes(edit: Edit) -> bool:
    return edit.repair is not None and edit.repair.method == "class-map"


def shared_start(first: Sequence[object], second: Sequence[object]) -> int:
    """How many entries two lists of edits or changes begin with in common."""
    return sum(map(operator.is_, first, second))  # once they part, they never meet again


def _merged(changes: list[Change]) -> list[Change]:
    """One change per set, from where each row began to where it ended, if that is elsewhere."""
    merged = []
    for number in sorted({change.set for change in changes}):
        own = [change for change in changes if change.set == number]
        if len(own) == 1:
            merged += own
            continue
        touched = np.concatenate([change.rows for change in own])
        rows, first = np.unique(touched, return_index=True)
        last = len(touched) - 1 - np.unique(touched[::-1], return_index=True)[1]
        before = Objects.joined(*(change.before for change in own))[first]
        after = Objects.joined(*(change.after for change in own))[last]
        if before.differs(after).any():
            merged.append(Change(number, rows, before, after))
    return merged
