"""Bringing freshly read sources to where a review file left off."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data.objects import Objects
from labelproof.data.problems import InputError
from labelproof.data.words import counted
from labelproof.review.copies import Copy, checksum_at
from labelproof.review.history import Change, Edit, Mark, Recipe
from labelproof.review.store import records, sources
from labelproof.review.store.encoding import objects_of
from labelproof.review.store.finding import Search, image_numbers
from labelproof.review.triage import Note, ObjectKey, Subject

if TYPE_CHECKING:
    from labelproof.review.review import Review


def resume(review: "Review", contents: records.Contents, path: Path) -> None:
    try:
        _Resumption(review, contents, path).run()
    except (ValueError, LookupError, OverflowError, TypeError) as error:
        raise InputError(f"The review file {path} is damaged: {error}.") from error


class _Resumption:
    """Numbers of sets and ids of objects are the stored ones, up to where they are looked up."""

    def __init__(self, review: "Review", contents: records.Contents, path: Path) -> None:
        self._review, self._contents, self._path = review, contents, path
        self._sets, self._notices = contents.settings.sets, review.journal.notices
        unnamed = (owner for owner in review.sets if not owner.read.name)
        named = {owner.read.name: owner for owner in review.sets}
        owners = (named.get(s.name) if s.name else next(unnamed, None) for s in self._sets)
        self._owners = {number: owner for number, owner in enumerate(owners) if owner}
        marks = (mark for edit in contents.edits for mark in edit.marks)
        names = {mark.image for mark in marks if isinstance(mark, records.ReviewedMark)}
        names |= {tracked.image for tracked in contents.objects.values()}
        self._images = image_numbers(review.images.names, names)
        self._searches = {n: Search(s, n, contents, self._images) for n, s in self._owners.items()}
        self._lost: set[object] = set()
        self._positions: dict[Change, int] = {}
        """Of the stored edit that each change comes from."""

    def run(self) -> None:
        review, stored = self._review, self._contents
        for number, search in self._searches.items():
            if search.was_saved:  # it may yet lack an edit that no anchor shows
                self._sets[number].held = records.Held(0, len(stored.edits), taken_back=True)
            if search.is_changed:
                source = self._owners[number].source.path
                notice = f"{source} was changed by another program since this review last had it."
                self._notices += [notice] * (notice not in self._notices)
            rows = (found.row for found in search.found.values())
            review.journal.tracked.update((self._owners[number].number, row) for row in rows)
        for position, edit in enumerate(stored.edits):
            self._replay(position, edit)
        for number in self._owners:
            self._settle(number)
        if pair := self._pair(stored.settings.pair):
            review.choose(*(review.sets[number] for number in reversed(pair)))
        review.repairs.tuning = stored.settings.tuning
        if self._lost:
            review.journal.set_aside = True
            self._notices.append(
                f"Your work on {counted(len(self._lost), 'object')} no longer fits the sources, "
                f"and is left out. Before {self._path} is written again, a dated copy of it is "
                "made to keep that work."
            )
        elif stored.objects and any(search.is_changed for search in self._searches.values()):
            self._notices.append("All of your work still fits, and is kept.")

    def _replay(self, position: int, stored: records.Edit) -> None:
        history, steps = self._review.history, len(self._review.history.done)
        held = {o.number for n, o in self._owners.items() if position < self._sets[n].held.edits}
        if stored.repair:
            self._repair(stored.name, stored.repair, held)
        else:
            changes = [change for each in stored.changes if (change := self._change(each))]
            origin = self._pair([] if stored.copied_from is None else [stored.copied_from])
            edit = Edit(
                stored.name, changes, [*self._marks(stored.marks)], next(iter(origin), None)
            )
            history.play(replace(edit, changes=[c for c in changes if c.set not in held]))
            history.done += [edit] if edit.changes or edit.marks else []
        self._positions |= {c: position for edit in history.done[steps:] for c in edit.changes}

    def _repair(self, name: str, stored: records.Repair, held: set[int]) -> None:
        review, history, steps = self._review, self._review.history, len(self._review.history.done)
        if pair := self._pair(stored.pair):
            number = self._owners[stored.set].number
            recipe = Recipe(stored.method, stored.argument, stored.codes, pair)
            if number in held:
                none = Objects.of_boxes([], [], [])
                change = Change(number, np.empty(0, np.int64), none, none, is_repair=True)
                history.done.append(Edit(name, [change], repair=recipe))
                history.floor = len(history.done)
            elif stored.method != "class-map" or not self._searches[stored.set].is_changed:
                with suppress(InputError):
                    review.repairs.repeat(recipe)
        if len(history.done) == steps:
            self._notices.append(f"This repair was not made again on the present files: {name}.")

    def _settle(self, number: int) -> None:
        """Give objects their last state, which covers saved edits that were undone."""
        review, owner, state = self._review, self._owners[number], self._sets[number]
        last = [
            (row, tracked.state)
            for (set_, id_), tracked in self._contents.objects.items()
            if set_ == number and tracked.state and (row := self._row(number, id_)) is not None
        ]
        rows, objects = np.array([row for row, _ in last], np.int64), owner.annotations.objects
        after = objects_of(review, objects.image[rows].tolist(), [each for _, each in last])
        if last:
            review.history.play(Edit("", [Change(owner.number, rows, objects[rows], after)]))

        def changes_in(held: records.Held) -> list[Change]:
            made = review.history.changes(owner.number)
            changes = [change for change in made if self._positions[change] < held.edits]
            if held.taken_back:
                changes.append(Change(owner.number, rows, after, owner.in_source()[rows]))
            return changes

        review.journal.written[owner.number] = changes_in(state.held)
        owner.saved = [*review.journal.written[owner.number]]
        if copy := state.copy:
            with suppress(InputError):
                path = sources.find(copy.place, self._path)
                if checksum_at(path) == copy.held.checksum:
                    owner.copy = Copy(path, copy.format, copy.losses, copy.held.checksum)
                    owner.saved = changes_in(copy.held)
            if not owner.copy:
                self._notices.append(
                    f"The copy {copy.place.absolute} is gone or was changed, so Save now writes "
                    f"to {owner.source.path} again."
                )

    def _pair(self, numbers: Sequence[int]) -> tuple[int, ...]:
        known = all(number in self._owners for number in numbers)
        return tuple(self._owners[number].number for number in numbers if known)

    def _row(self, number: int, id_: int, intact: bool = True) -> int | None:
        found = self._searches[number].found.get(id_) if number in self._searches else None
        if found and (found.is_intact or not intact):
            return found.row
        self._lost.add((number, id_))
        return None

    def _change(self, stored: records.Change) -> Change | None:
        entries = ((self._row(stored.set, id_), *states) for id_, *states in stored.objects)
        if not (found := [entry for entry in entries if entry[0] is not None]):
            return None
        owner, (rows, *states) = self._owners[stored.set], zip(*found, strict=True)
        images = owner.annotations.objects.image[[*rows]].tolist()
        before, after = (objects_of(self._review, images, each) for each in states)
        return Change(owner.number, np.array(rows, np.int64), before, after)

    def _marks(self, stored: list[records.Mark]) -> Iterator[Mark]:
        triage = self._review.triage
        notes: dict[object, Note] = {}  # many errors that were judged at once share one
        for mark in stored:
            if isinstance(mark, records.DecisionMark):
                keys: dict[ObjectKey | None, ObjectKey] = {
                    (number, id_): (self._owners[number].number, row)
                    for number, id_ in mark.versions
                    if (row := self._row(number, id_, intact=False)) is not None
                }
                if len(versions := tuple(sorted(keys.values()))) == len(mark.versions):
                    choice = keys.get(mark.choice, mark.choice)
                    yield Mark("decisions", versions, triage.decisions.get(versions), choice)
            elif isinstance(mark, records.ReviewedMark):
                if (image := self._images.get(mark.image)) is None:
                    self._lost.add(mark.image)
                else:
                    yield Mark("reviewed", image, triage.reviewed.get(image), mark.reviewed or None)
            elif (row := self._row(mark.set, mark.id, intact=False)) is not None:
                if not (pair := self._pair([mark.set, mark.against])):
                    self._lost.add((mark.set, mark.id))
                    continue
                subject = Subject(pair[0], row, pair[1], mark.seed)
                note = notes.setdefault(said := (mark.verdict, mark.comment), Note(*said))
                yield Mark("notes", subject, triage.notes.get(subject), note if any(note) else None)
