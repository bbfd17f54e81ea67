"""Bringing freshly read sources to where a review file left off."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labelproof.data.objects import Objects
from labelproof.data.problems import InputError
from labelproof.data.words import counted
from labelproof.review.history import Change, Edit, Mark, Recipe
from labelproof.review.sets import ObjectSet
from labelproof.review.store import anchors, records
from labelproof.review.store.encoding import objects_of
from labelproof.review.triage import Note, Subject

if TYPE_CHECKING:
    from labelproof.review.review import Review


def resume(review: "Review", contents: records.Contents, path: Path) -> None:
    if len(contents.settings.sets) != len(review.sets):
        raise InputError(f"The sources no longer hold the sets that the review {path} is about.")
    try:
        _Resumption(review, contents).run(path)
    except (ValueError, LookupError, OverflowError, TypeError) as error:
        raise InputError(f"The review file {path} is damaged: {error}.") from error


class _Resumption:
    def __init__(self, review: "Review", contents: records.Contents) -> None:
        self._review, self._contents, self._sets = review, contents, contents.settings.sets
        self._images = {name: index for index, name in enumerate(review.images.names)}
        self._rows: dict[tuple[int, int], int] = {}
        """The present id of each stored object that was found."""

    def run(self, path: Path) -> None:
        review, journal, stored = self._review, self._review.journal, self._contents
        changed = [owner for owner in review.sets if not self._find_objects(owner)]
        for position, edit in enumerate(stored.edits):
            self._replay(position, edit)
        for owner in review.sets:
            self._settle(owner)
        review.choose(*(review.sets[number] for number in reversed(stored.settings.pair)))
        review.repairs.tuning = stored.settings.tuning
        journal.tracked = {(number, row) for (number, _), row in self._rows.items()}

        journal.notices += [
            f"{owner.source.path} was changed by another program since this review last had it."
            for owner in changed
        ]
        if lost := len(stored.objects) - len(self._rows):
            journal.set_aside = True
            journal.notices.append(
                f"{counted(lost, 'object')} with edits or notes could not be found again, and "
                f"the sources decide for those. A dated copy of {path} keeps that work."
            )
        elif changed and stored.objects:
            journal.notices.append("Every object with edits or notes was found again.")

    def _find_objects(self, owner: ObjectSet) -> bool:
        """Returns whether the files are as this review left them."""
        state, by_image = self._sets[owner.number], defaultdict[int, dict[int, Any]](dict)
        for (number, id_), tracked in self._contents.objects.items():
            if number == owner.number and tracked.image in self._images:
                by_image[self._images[tracked.image]][id_] = tracked
        self._review.read_maps(by_image)
        is_unchanged = anchors.is_unchanged(owner, state.fingerprint)
        all_saved, absent = state.saving and not is_unchanged, []
        for image, objects in by_image.items():
            chosen = {id_: each.next_anchor or each.anchor for id_, each in objects.items()}
            if not (state.saving and anchors.all_fit(owner, image, chosen)):
                chosen, all_saved = {id_: each.anchor for id_, each in objects.items()}, False
            found = anchors.locate(owner, image, chosen)
            self._rows |= {(owner.number, id_): row for id_, row in found.items()}
            absent += [(id_, image) for id_, anchor in chosen.items() if anchor.place is None]
        images = [image for _, image in sorted(absent)]
        blanks = Objects.of_boxes(images, np.zeros(len(images)), np.zeros((len(images), 4)))
        rows = owner.annotations.reserve(blanks).tolist() if images else []
        self._rows |= {(owner.number, i): r for (i, _), r in zip(sorted(absent), rows, strict=True)}
        if all_saved:  # or else a repair would be made twice
            state.written = len(self._contents.edits)
            state.taken_back = True  # the files may yet lack an edit that no anchor shows
        return is_unchanged or state.saving

    def _replay(self, position: int, stored: records.Edit) -> None:
        review, history = self._review, self._review.history
        held = [number for number, state in enumerate(self._sets) if position < state.written]
        steps = len(history.done)
        if repair := stored.repair:
            recipe = Recipe(repair.method, repair.argument, repair.codes, repair.pair)
            if repair.set in held:  # what it changed is not stored, so it cannot be undone
                history.done.append(Edit(stored.name, [_empty_repair(repair.set)], repair=recipe))
                history.floor = len(history.done)
            else:
                self._repeat(stored.name, recipe)
        else:
            changes = [c for c in map(self._change, stored.changes) if len(c.rows)]
            edit = Edit(stored.name, changes, [*self._marks(stored.marks)], stored.copied_from)
            history.play(replace(edit, changes=[c for c in changes if c.set not in held]))
            history.done += [edit] if edit.changes or edit.marks else []
        for change in (c for edit in history.done[steps:] for c in edit.changes if c.set in held):
            review.journal.written[change.set].append(change)

    def _repeat(self, name: str, recipe: Recipe) -> None:
        review, steps = self._review, len(self._review.history.done)
        try:
            review.repairs.repeat(recipe)
        except InputError as error:
            name += f" ({error})"
        if len(review.history.done) == steps:
            review.journal.notices.append(f"This repair no longer applies: {name}.")

    def _settle(self, owner: ObjectSet) -> None:
        """Give objects their last state, which covers saved edits that were undone."""
        review, number = self._review, owner.number
        ids = [
            (self._rows[key], tracked.state)
            for key, tracked in self._contents.objects.items()
            if key[0] == number and key in self._rows and tracked.state
        ]
        rows, objects = np.array([row for row, _ in ids], np.int64), owner.annotations.objects
        after = objects_of(review, objects.image[rows].tolist(), [state for _, state in ids])
        review.history.play(Edit("", [Change(number, rows, objects[rows], after)]))
        written = review.journal.written[number]
        if self._sets[number].taken_back:
            written.append(Change(number, rows, after, owner.in_source()[rows]))
        owner.saved = [*written]

    def _change(self, stored: records.Change) -> Change:
        found = [entry for entry in stored.objects if (stored.set, entry[0]) in self._rows]
        rows = np.array([self._rows[stored.set, entry[0]] for entry in found], np.int64)
        images = self._review.sets[stored.set].annotations.objects.image[rows].tolist()
        before = objects_of(self._review, images, [state for _, state, _ in found])
        after = objects_of(self._review, images, [state for _, _, state in found])
        return Change(stored.set, rows, before, after)

    def _marks(self, stored: list[records.Mark]) -> Iterator[Mark]:
        triage = self._review.triage
        for mark in stored:
            if isinstance(mark, records.DecisionMark):
                yield Mark(
                    "decisions", mark.dispute, triage.decisions.get(mark.dispute), mark.choice
                )
            elif isinstance(mark, records.ReviewedMark):
                if (image := self._images.get(mark.image)) is not None:
                    yield Mark("reviewed", image, triage.reviewed.get(image), mark.reviewed or None)
            elif (row := self._rows.get((mark.set, mark.id))) is not None:
                subject, note = (
                    Subject(mark.set, row, mark.against, mark.seed),
                    Note(mark.verdict, mark.comment),
                )
                yield Mark("notes", subject, triage.notes.get(subject), note if any(note) else None)


def _empty_repair(number: int) -> Change:
    none = Objects.of_boxes([], [], [])
    return Change(number, np.empty(0, np.int64), none, none, is_repair=True)
