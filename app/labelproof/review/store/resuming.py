"""Bringing freshly read sources to where a review file left off."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from msgspec import structs

from labelproof.checks.mismatches import recover_repair, with_classes_renamed
from labelproof.data.columns import SPLIT
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats.names import match_names
from labelproof.metrics.thresholds import ClassConfidence
from labelproof.review.copies import Copy, checksum_at
from labelproof.review.history import About, Change, Edit, Mark, Recipe
from labelproof.review.repairs import name_of
from labelproof.review.sets import ObjectSet
from labelproof.review.store import encoding, records, version1
from labelproof.review.store.anchors import ClassFinder, ObjectFinder, Stored
from labelproof.review.store.database import Database
from labelproof.review.store.journal import Journal
from labelproof.review.store.offers import copy_path
from labelproof.review.store.places import Locator
from labelproof.review.store.records import Id, Work

ImageKey = tuple[str, str]
"""An image's split and name."""


def resume(journal: Journal, parts: list[Work], locator: Locator, to_copies: bool) -> bool:
    """Returns whether any of the work was done on the open labels.

    With `to_copies`, saves go on to where Save As sent them.
    """
    finder, resumed = journal.set_finder(), set[ObjectSet]()
    try:
        for work in parts:
            owners = finder.owners(work, locator)
            if not resumed and all(owner.is_model for owner in owners.values()):
                journal.waiting.append(work)
                continue
            copies = {n: at for n, o in owners.items() if (at := copy_path(work, n, o, locator))}
            fresh = {number for number, path in copies.items() if _turn_to_copy(work, number, path)}
            _Resumption(journal, work, owners, resumed, fresh).run(locator, to_copies)
            resumed.update(owners.values())
    except (ValueError, LookupError, OverflowError, TypeError) as error:
        message = tr_later("The review file {path} is damaged: {cause}.")
        raise InputError(tr(message, path=locator.review_file, cause=error)) from error
    return bool(resumed)


def replay_as_delivered(journal: Journal, database: Database) -> bool:
    """Another person's work, on labels that are as they were before anyone's edits and saves.

    Returns whether all of it fits them.
    """
    work, *waiting = database.read()
    finder, locator = journal.set_finder(), Locator(database.path)
    owners = finder.owners(work, locator)
    labels = (s for s in journal.workspace.sets if not s.is_model and s not in owners.values())
    for owner in labels:  # their saves have changed their copy of the files
        alike = (n for n, s in enumerate(work.settings.sets) if s.name == owner.read.name)
        owners.setdefault(next((n for n in alike if n not in owners), -1), owner)
    owners.pop(-1, None)
    work.edits = [e for e in work.edits if not (e.repair and e.repair.set in owners)]
    for number in owners:
        _anchor_to_files_with(work, number, records.Held(0))
    _Resumption(journal, work, owners, set(), set(owners)).run(locator, to_copies=False)
    on_other_images = any(
        number in owners for part in journal.waiting for number in _edited_sets(part)
    )
    journal.waiting += waiting
    has_labels = any(not owner.is_model for owner in owners.values())
    return has_labels and not (journal.set_aside or on_other_images)


def _edited_sets(work: Work) -> set[int]:
    return {change.set for edit in work.edits for change in edit.changes}


class _Resumption:
    """Numbers of sets and ids of objects are the stored ones, up to where they are looked up."""

    def __init__(
        self,
        journal: Journal,
        work: Work,
        owners: dict[int, ObjectSet],
        resumed: set[ObjectSet],
        fresh: set[int],
    ) -> None:
        """Other work has been `resumed` on some sets. `fresh` ones are as their anchors say."""
        self._journal, self._workspace = journal, journal.workspace
        self._work, self._sets, self._owners = work, work.settings.sets, owners
        self._is_first = not resumed
        self._own = {number for number, owner in owners.items() if owner not in resumed}
        self._labels = next((o for o in owners.values() if not o.is_model), None)
        self._images = self._image_numbers()
        differing = {
            number
            for number, owner in owners.items()
            if number not in fresh and journal.checksum(owner) != self._sets[number].held.checksum
        }
        self._classes = ClassFinder(work, self._workspace.classes, owners, differing)
        self._finders = {number: self._find(number, number in fresh) for number in owners}
        self._changed = {number for number in owners if self._judge(number, number in differing)}
        for number, owner in owners.items():
            stored = work.objects.get(number, {})
            is_whole = number not in differing and all(self._is_open(number, i) for i in stored)
            if number in self._own and is_whole:
                journal.first_checksums[owner.number] = self._sets[number].first_checksum
            elif number in self._own or (self._sets[number].held.edits and stored):
                journal.first_checksums[owner.number] = None
        self._new_names: dict[int, str] = {}
        """Of the classes that another program has renamed."""
        self._lost: set[Id] = set()
        self._left: dict[int, records.StoredEdit] = {}
        """By position, what is left of edits for sets and images that are not open."""
        self._positions: dict[Change, int] = {}
        """Of the stored edit that each change comes from."""

    def run(self, locator: Locator, to_copies: bool) -> None:
        journal, work, settings = self._journal, self._work, self._work.settings
        history = self._workspace.history
        for number in sorted(self._changed & self._own):
            message = tr_later(
                "{path} was changed by another program since this review last had it."
            )
            self._say(tr(message, path=self._owners[number].source.path))
        self._restore_names()
        for position, edit in enumerate(work.edits):
            self._replay(position, edit)
        for number in self._owners:
            self._settle(number, locator, to_copies)
        if self._is_first:
            journal.extra, journal.repairs.tuning = settings.extra, settings.tuning
            history.reviewer = history.reviewer or journal.extra.get("reviewer", "")
            self._restore_thresholds()
            if len(self._owners) == len(self._workspace.sets) and set(settings.pair) <= self._own:
                self._workspace.choose(*(self._owners[number] for number in settings.pair[::-1]))
        if any(not self._owners[number].is_model for number in self._changed & self._own):
            journal.extra["foreign_changes"] = journal.foreign_changes + 1
        self._leave_the_rest()
        if self._lost:
            journal.set_aside = True
            self._say(
                tr_count(
                    "Your work on {count} object no longer fits the sources, and is left out. "
                    "Before {path} is written again, a dated copy of it is made to keep that work.",
                    "Your work on {count} objects no longer fits the sources, and is left out. "
                    "Before {path} is written again, a dated copy of it is made to keep that work.",
                    len(self._lost),
                    path=locator.review_file,
                )
            )
        elif self._changed & self._own and any(each.found for each in self._finders.values()):
            self._say(tr("All of your work still fits, and is kept."))

    def _say(self, notice: str) -> None:
        if notice not in self._journal.notices:
            self._journal.notices.append(notice)

    # Finding images, objects and classes

    def _image_numbers(self) -> dict[ImageKey, int]:
        """By name or, since photos give names their folders and extensions, by what is left."""
        images, wanted = self._workspace.images, defaultdict(set)
        for mark in (mark for edit in self._work.edits for mark in edit.marks):
            if mark.image is not None:
                wanted[mark.split].add(mark.image)
        for tracked in (each for own in self._work.objects.values() for each in own.values()):
            wanted[tracked.split].add(tracked.image)
        splits, found = images.cells(SPLIT).tolist(), dict[ImageKey, int]()
        for split, names in wanted.items():
            rows = [at for at, own in enumerate(splits) if not (own and split) or own == split]
            open_ = [images.names[row] for row in rows]
            places = {name: place for place, name in enumerate(open_)}
            if open_ and (others := sorted(names - places.keys())):
                places |= zip(others, match_names(others, open_), strict=True)
            found |= {(split, n): rows[places[n]] for n in names if places.get(n, -1) >= 0}
        return found

    def _find(self, number: int, is_fresh_copy: bool) -> ObjectFinder:
        owner, by_image = self._owners[number], defaultdict[int, Stored](dict)
        for id_, tracked in self._work.objects.get(number, {}).items():
            if (image := self._images.get((tracked.split, tracked.image))) is not None:
                by_image[image][id_] = tracked
        self._workspace.dataset.read_maps(by_image)
        finder = ObjectFinder(owner, number, self._work, by_image, self._classes)
        finder.run(is_fresh_copy)
        rows = {id_: found.row for id_, found in finder.found.items()}
        self._journal.tracked.update((owner.number, row) for row in rows.values())
        if self._work.settings.from_version_1:
            version1.complete(self._work, number, owner, rows)
        return finder

    def _judge(self, number: int, differs: bool) -> bool:
        """Whether another program has changed a set's files, rather than a save that was killed."""
        state, finder = self._sets[number], self._finders[number]
        if state.saving and differs and not (finder.foreign or finder.lacks_edits):
            # It may yet lack an edit that no anchor shows.
            state.held = structs.replace(state.held, edits=len(self._work.edits), taken_back=True)
        same_images = self._work.settings.images in (None, len(self._workspace.images))
        return bool(finder.foreign) or (differs and same_images and not state.saving)

    def _restore_names(self) -> None:
        """Classes get the names that they had before any edit, unless others gave them new ones."""
        classes, first = self._workspace.classes.copy(), self._work.settings.classes
        for stored, label in self._classes.labels.items():
            name = classes[label]
            if name not in self._classes.names[stored]:
                self._new_names[stored] = name
            elif name != first[stored] and self._is_first:
                self._workspace.dataset.name_class(label, first[stored])
        for number in self._own:
            owner, names = self._owners[number], self._names_in(self._sets[number].held)
            owner.saved_names = self._journal.written_names[owner.number] = names

    def _restore_thresholds(self) -> None:
        """Those of single classes, unless another confidence was asked for."""
        scoring, settings = self._workspace.scoring, self._work.settings
        if settings.class_conf and float(scoring.conf) == settings.options.conf:
            own = {self._classes.label(-1, at): conf for at, conf in settings.class_conf.items()}
            scoring.set_thresholds(scoring.iou, ClassConfidence(scoring.conf, own))

    def _names_in(self, held: records.Held) -> dict[int, str]:
        kept = (each for each in held.names.items() if each[0] not in self._new_names)
        return {self._classes.label(-1, stored): name for stored, name in kept if self._is_first}

    def _is_open(self, number: int, id_: int) -> bool:
        tracked = self._work.objects[number][id_]
        return number in self._owners and (tracked.split, tracked.image) in self._images

    def _row(self, number: int, id_: int, intact: bool = True) -> int | None:
        found = self._finders[number].found.get(id_)
        if found and (found.is_intact or not intact):
            return found.row
        self._lost.add((number, id_))
        return None

    def _objects(
        self, number: int, rows: Sequence[int], states: Sequence[records.State]
    ) -> Objects:
        images = self._owners[number].annotations.objects.image[[*rows]].tolist()
        return encoding.objects_of(states, images, partial(self._classes.label, number))

    # Edits

    def _replay(self, position: int, stored: records.StoredEdit) -> None:
        history, steps = self._workspace.history, len(self._workspace.history.done)
        held = {o.number for n, o in self._owners.items() if position < self._sets[n].held.edits}
        left = structs.replace(stored, changes=[], marks=[], repair=None)
        if stored.repair and stored.repair.set in self._owners:
            self._repair(stored.repair, held)
        elif stored.repair:
            left.repair = stored.repair
        else:
            changes = [change for each in stored.changes if (change := self._change(each, left))]
            marks = [mark for each in stored.marks if (mark := self._mark(each, left))]
            origin, checksum = self._origin_of(stored)
            edit = Edit(stored.code, changes, marks, origin, reviewer=stored.reviewer)
            history.play(replace(edit, changes=[c for c in changes if c.set not in held]))
            history.done += [edit] if changes or marks else []
            if checksum is not None:
                self._journal.copied_from_checksums[edit] = checksum
        if left.changes or left.marks or left.repair:
            self._left[position] = left
        self._positions |= {c: position for edit in history.done[steps:] for c in edit.changes}

    def _origin_of(self, stored: records.StoredEdit) -> tuple[int | None, int | None]:
        """The set that an edit copied from or, while that is not open, its checksum."""
        if stored.copied_from in self._owners:
            return self._owners[stored.copied_from].number, None
        checksum = stored.copied_from_checksum
        if stored.copied_from is not None:
            checksum = self._sets[stored.copied_from].held.checksum
        for owner in self._workspace.sets if checksum else ():
            if self._journal.checksum(owner) == checksum:
                return owner.number, None
        return None, checksum

    def _change(self, stored: records.StoredChange, left: records.StoredEdit) -> Change | None:
        number, found, closed = stored.set, [], []
        for id_, before, after in stored.objects:
            if not self._is_open(number, id_):
                closed.append((id_, before, after))
            elif (row := self._row(number, id_)) is not None:
                found.append((row, before, after))
        if closed:
            left.changes.append(records.StoredChange(number, closed))
        if not found:
            return None
        rows, *states = zip(*found, strict=True)
        old, new = (self._objects(number, rows, each) for each in states)
        return Change(self._owners[number].number, np.array(rows, np.int64), old, new)

    def _mark(self, stored: records.StoredMark, left: records.StoredEdit) -> Mark | None:
        image = None if stored.image is None else self._images.get((stored.split, stored.image))
        is_open = all(self._is_open(*key) for key in stored.objects)
        is_open &= (image is None) == (stored.image is None)
        is_open &= bool(stored.objects or self._labels)
        if not is_open or (against := self._against(stored)) is None:
            left.marks.append(stored)
            return None
        rows = [(self._owners[n].number, self._row(n, id_, False)) for n, id_ in stored.objects]
        objects = tuple((number, row) for number, row in rows if row is not None)
        if len(objects) < len(rows) or (
            stored.table == "classes" and stored.label in self._new_names
        ):
            return None
        label = None if stored.label is None else self._classes.label(-1, stored.label)
        return encoding.mark_of(stored, About(objects, image, label, stored.detail), against)

    def _against(self, stored: records.StoredMark) -> int | None:
        """A note on a label passes to the set that has taken the place of the one it was beside."""
        if stored.against is None:
            return -1
        own = stored.objects[0][0]
        if stored.against != own and stored.against in self._owners:
            return self._owners[stored.against].number
        owner = self._owners[own]
        successor = owner.opposite or owner
        is_new = successor is owner or successor not in self._owners.values()
        is_due = is_new and stored.against in self._work.settings.pair
        return successor.number if is_due or stored.against == own else None

    def _repair(self, stored: records.StoredRepair, held: set[int]) -> None:
        history, steps = self._workspace.history, len(self._workspace.history.done)
        owner, side = self._owners[stored.set], stored.pair.index(stored.set)
        partners = [self._owners[n] for n in stored.pair if n in self._owners]
        pair = [other for other in (*partners, *self._workspace.sets) if other is not owner][:1]
        pair.insert(side, owner)
        recipe = Recipe(stored.method, stored.argument, stored.codes, tuple(s.number for s in pair))
        recorded = stored.argument if stored.method == version1.SENTENCE else None
        if owner.number in held:
            none = Objects.of_boxes([], [], [])
            change = Change(owner.number, np.empty(0, np.int64), none, none, is_repair=True)
            history.done.append(Edit(name_of(recipe), [change], repair=recipe))
            history.floor = len(history.done)
            return
        if side < len(pair):
            with suppress(InputError), self._workspace.choosing(*reversed(pair)):
                self._workspace.dataset.read_maps()
                if fitting := self._fitting(recipe, side, stored.set in self._changed):
                    self._journal.repairs.repeat(fitting, side)
        if len(history.done) == steps:
            message = tr(
                "This repair was not made again on the present files: {repair}.",
                repair=name_of(recipe),
            )
            self._say(message)
        elif recorded and history.done[-1].name != recorded:
            message = tr_later('The repair "{old}" was searched for again, and is now "{new}".')
            self._say(tr(message, old=recorded, new=history.done[-1].name))

    def _fitting(self, recipe: Recipe, side: int, is_changed: bool) -> Recipe | None:
        """On files that another program has changed, a repair needs its mismatch to be there."""
        work, values = self._workspace, recipe.argument
        names = {self._classes.names[stored][0]: new for stored, new in self._new_names.items()}
        if recipe.method == "suppression":
            return recipe
        if recipe.method == "class-map":
            renamed = {names.get(old, old): names.get(new, new) for old, new in values.items()}
            return None if is_changed else recipe._replace(argument=renamed)
        if recipe.method == version1.SENTENCE:
            sides = [owner.read for owner in work.pair]
            values = recover_repair(values, recipe.codes, side, work.images, work.classes, sides)
        if values is None:
            return None
        values = with_classes_renamed(values, names)
        if is_changed:
            found = (m for m in self._journal.repairs.mismatches if m.codes == recipe.codes)
            if not any(_as_stored(mismatch.values) == _as_stored(values) for mismatch in found):
                return None
        return recipe._replace(method="mismatch", argument=values)

    # After the edits

    def _settle(self, number: int, locator: Locator, to_copies: bool) -> None:
        """Give objects their last state, which covers saved edits that were undone."""
        history, owner, state = self._workspace.history, self._owners[number], self._sets[number]
        stored = self._work.objects.get(number, {})
        last = {
            row: tracked.state
            for id_, tracked in stored.items()
            if tracked.state
            and self._is_open(number, id_)
            and (row := self._row(number, id_)) is not None
        }
        rows, after = np.array([*last], np.int64), self._objects(number, [*last], [*last.values()])
        if last:
            before = owner.annotations.objects[rows]
            history.play(Edit("", [Change(owner.number, rows, before, after)]))
        self._keep_originals(number)

        def changes_in(held: records.Held) -> list[Change]:
            made = history.changes(owner.number)
            changes = [c for c in made if self._positions.get(c, held.edits) < held.edits]
            if held.taken_back and (last or number in self._own):
                changes.append(Change(owner.number, rows, after, owner.in_source()[rows]))
            return changes

        self._journal.written[owner.number] += changes_in(state.held)
        if not owner.copy:
            owner.saved = [*self._journal.written[owner.number]]
        if not (copy := state.copy):
            return
        path = locator.find(copy.place)
        if not to_copies:
            message = tr_later(
                "Save As wrote your edits to {copy}. Save now writes to {path} again."
            )
        elif path and checksum_at(path) == copy.held.checksum:
            owner.copy = Copy(path, copy.format, frozenset(copy.losses), copy.held.checksum)
            owner.saved = changes_in(copy.held)
            owner.saved_names = self._names_in(copy.held)
            return
        else:
            message = tr_later(
                "The copy {copy} is gone or was changed, so Save now writes to {path} again."
            )
        self._say(tr(message, copy=path or copy.place.absolute, path=owner.source.path))

    def _keep_originals(self, number: int) -> None:
        """Unless another program has had the chance to change the object since."""
        owner, finder, journal = self._owners[number], self._finders[number], self._journal
        objects = owner.in_source()
        for id_, (row, _) in finder.found.items():
            original = self._work.objects[number][id_].original
            is_ours = objects.image[row] not in finder.foreign or objects.flags[row] & Flag.DELETED
            if original and is_ours:
                label = self._classes.label(number, original.state.label)
                state = structs.replace(original.state, label=label)
                journal.originals[owner.number, row] = structs.replace(original, state=state)
                journal.saved_earlier[owner.number].append(row)

    def _leave_the_rest(self) -> None:
        """The work on sets and images that are not open waits in the file."""
        keys = ((number, id_) for number, own in self._work.objects.items() for id_ in own)
        closed = {key for key in keys if not self._is_open(*key)}
        if self._left or any(self._work.objects[number][id_].state for number, id_ in closed):
            self._journal.waiting.append(self._work.with_edits(self._left, closed))
        count = sum(number in self._owners for number, _ in closed)
        if count and self._is_first:
            self._say(
                tr_count(
                    "Your work on {count} object is on images that are not open. It is kept for "
                    "when they are.",
                    "Your work on {count} objects is on images that are not open. It is kept for "
                    "when they are.",
                    count,
                )
            )


def _as_stored(values: object) -> bytes:
    return msgspec.json.encode(values, order="sorted")


def _turn_to_copy(work: Work, number: int, path: Path) -> bool:
    """Describe a set by the copy that Save As wrote. Returns whether that is as it was written."""
    copy = work.settings.sets[number].copy
    assert copy
    _anchor_to_files_with(work, number, copy.held)
    return checksum_at(path) == copy.held.checksum


def _anchor_to_files_with(work: Work, number: int, held: records.Held) -> None:
    """Describe a set by other files than its own, which hold other edits."""
    state, tracked = work.settings.sets[number], work.objects.get(number, {})
    state.held, state.keys, state.saving = held, {}, False
    state.copy = state.first_checksum = None
    later = [c for e in work.edits[state.held.edits :] for c in e.changes if c.set == number]
    in_files = {id_: before for change in reversed(later) for id_, before, _ in change.objects}
    for id_, each in tracked.items():
        each.checksum, each.original, each.anchor.among = -1, None, -1
        if then := in_files.get(id_, each.state):
            place = None if then.flags & Flag.DELETED else each.anchor.place or 0
            looks = then.label, then.xywh, then.score, each.anchor.rest, then.extra
            each.anchor = records.Anchor(-1, place, *looks)
