"""Several reviewers of the same labels: their shares of the images, and joining their reviews."""

import re
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import InputError
from labelproof.data.words import tr
from labelproof.metrics.versions import changes_between
from labelproof.review.dataset import Dataset
from labelproof.review.history import About, Change, Edit, Mark
from labelproof.review.mistakes import overlapping
from labelproof.review.notes import Note, ObjectKey
from labelproof.review.repairs import Repairs
from labelproof.review.saving import Saver
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.store import encoding, places, records
from labelproof.review.store.database import Database
from labelproof.review.store.journal import Journal
from labelproof.review.store.resuming import replay_as_delivered
from labelproof.review.workspace import Workspace

_BY_ROW = "classes", "states"


class ReviewerVersion(NamedTuple):
    reviewer: str
    objects: Objects
    """A row for each of its conflict's `targets`. One that was deleted has that flag."""


class Conflict(NamedTuple):
    """Reviewers have changed one object, or one label map, in different ways."""

    key: About
    image: int
    targets: list[ReviewObject]
    versions: list[ReviewerVersion]
    """At first, the first is in force."""


class Teamwork:
    def __init__(self, workspace: Workspace, saver: Saver) -> None:
        self._work, self._saver, self._tables = workspace, saver, workspace.notebook.tables

    @property
    def reviewer(self) -> str:
        """The name that edits, notes and flags carry from now on."""
        return self._work.history.reviewer

    @reviewer.setter
    def reviewer(self, name: str) -> None:
        self._work.history.reviewer = self._saver.journal.extra["reviewer"] = name.strip()

    # Shares

    def assign(
        self, reviewers: Sequence[str], folder: str | PathLike[str], images: Sequence[int] = ()
    ) -> list[Path]:
        """Deal out the images that are not yet reviewed, and write a review file for each person.

        By default those are the images of the audit's sample or, without one, all but the excluded.
        """
        names = [name.strip() for name in reviewers]
        stems = [re.sub(r"[^\w.-]+", "-", name).strip(".") for name in names]
        if not all(stems) or len({stem.lower() for stem in stems}) < max(len(names), 1):
            raise ValueError(tr("Give each reviewer a name of their own."))
        paths = [Path(folder, stem + places.SUFFIX).absolute() for stem in stems]
        self._saver.journal.refuse_existing(paths)
        sample = self._tables["sample"]
        due = images or [key.image for key in sorted(sample, key=sample.__getitem__)]
        included = np.flatnonzero(~self._work.images.excluded).tolist()
        left = (image for image in due or included if image not in self._tables["reviewed"])
        dealt = {About(image=image): names[at % len(names)] for at, image in enumerate(left)}
        self._work.enter("assign", "assigned", dealt)
        for name, path in zip(names, paths, strict=True):
            self._saver.journal.hand_out(path, name)
        return paths

    # Joining

    def merge(self, review_file: str | PathLike[str]) -> list[str]:
        """Take in another person's review of these labels. Its sources need not be at hand.

        Returns a sentence for each of their new names of classes that could not be taken.
        """
        path, own = Path(review_file), self._saver.journal
        self._work.history.end_gesture()
        theirs = self._as_delivered()
        journal = Journal(theirs, Repairs(theirs), own.origin)
        if not replay_as_delivered(journal, Database(path)):
            raise InputError(
                tr(
                    "{review} is not a review of these labels, as they were delivered: {labels}.",
                    review=path,
                    labels=self._work.sets[0].source.path,
                )
            )
        with own.paused():
            (merging := _Merging(own, theirs, path.stem)).run()
            own.keep_waiting(journal.waiting)
        return merging.notices

    def _as_delivered(self) -> Workspace:
        work = self._work
        work.dataset.read_maps()
        sides = [
            msgspec.structs.replace(
                s.read, objects=work.history.as_opened(s.number, s.annotations.objects)
            )
            for s in work.sets
        ]
        classes = self._saver.journal.first_names()
        project = msgspec.structs.replace(work.dataset.project, sides=sides, classes=classes)
        return Workspace(Dataset(project, work.dataset.scanner), work.scoring.settings)

    @property
    def conflicts(self) -> list[Conflict]:
        """Those that are open, by image."""
        return sorted(map(self._conflict, self._tables["conflicts"]), key=lambda each: each.image)

    def try_version(self, conflict: Conflict, version: int) -> None:
        """Put one of its versions in force, and leave it open."""
        owner, rows = conflict.targets[0].owner, np.array([each.id for each in conflict.targets])
        now, wanted = owner.annotations.objects[rows], conflict.versions[version].objects
        unlike = changes_between(now, wanted, self._work.images).any(axis=1)
        unlike |= now.has(Flag.DELETED) != wanted.has(Flag.DELETED)
        if len(at := np.flatnonzero(unlike)):
            change = Change(owner.number, rows[at], now[at], wanted[at])
            self._work.history.do(Edit("settle", [change]))

    def settle(self, conflict: Conflict, version: int | None = None) -> None:
        """With one of its versions, or else as its objects are now. Undo brings the others back."""
        with self._work.history.step("settle"):
            if version is not None:
                self.try_version(conflict, version)
            self._work.enter("", "conflicts", {conflict.key: None})

    def _conflict(self, key: About) -> Conflict:
        targets = [ReviewObject(self._work.sets[number], row) for number, row in key.objects]
        image, versions = targets[0].image_index, []
        first, dataset = self._saver.journal.first_names(), self._work.dataset
        for entry in self._tables["conflicts"][key]:
            states = msgspec.convert(entry["states"], list[records.State])
            labels = [
                first.index(name) if name in first else dataset.label_number(name)
                for name in entry["classes"]
            ]
            objects = encoding.objects_of(states, [image] * len(states), labels.__getitem__)
            versions.append(ReviewerVersion(entry["reviewer"], objects))
        return Conflict(key, image, targets, versions)


Life = list[ReviewerVersion]
"""The states that one object has had, oldest first, each with whose edit led to it."""


class _Lives:
    """For each edited object of a set: its life, and the last edit."""

    def __init__(self, work: Workspace, owner: ObjectSet) -> None:
        self.of: dict[int, Life] = {}
        self.last_edit: dict[int, Edit] = {}
        for edit in work.history.done:
            for change in (c for c in edit.changes if c.set == owner.number and not c.is_repair):
                for at, row in enumerate(change.rows.tolist()):
                    before, after = change.before[np.array([at])], change.after[np.array([at])]
                    life = self.of.setdefault(row, [ReviewerVersion("", before)])
                    life.append(ReviewerVersion(edit.reviewer, after))
                    self.last_edit[row] = edit

    def added(self) -> tuple[list[int], Objects]:
        """Each object that was not delivered, as it was last seen."""
        rows = [row for row, life in self.of.items() if _is_gone(life[0].objects)]
        seen = (
            [v for v in self.of[row] if not _is_gone(v.objects)] or self.of[row] for row in rows
        )
        none = Objects.of_boxes([], [], [])
        return rows, Objects.joined(none, *(life[-1].objects for life in seen))


def _is_gone(state: Objects) -> bool:
    return bool(state.flags[0] & Flag.DELETED)


def _content(entry: dict[str, Any]) -> tuple[str, set[bytes]]:
    """A stored version, whichever rows hold its objects."""
    states = zip(entry["classes"], entry["states"], strict=True)
    there = (s | {"label": name} for name, s in states if not s.get("flags", 0) & Flag.DELETED)
    return entry["reviewer"], set(map(msgspec.json.encode, there))


class _Merging:
    """`theirs` has their work on the labels as delivered, with our ids for the delivered objects.

    Where one of us has gone on from what the other has, that one's version stands.
    """

    def __init__(self, journal: Journal, theirs: Workspace, name: str) -> None:
        self._ours, self._theirs, self._name = (ours := journal.workspace), theirs, name
        self.notices: list[str] = []
        self._ids: dict[ObjectKey, int] = {}
        """Ours, for each object that they added."""
        self._taken: defaultdict[Edit, list[Change]] = defaultdict(list)
        self._conflicts: dict[About, Any] = {}
        self._disputed: defaultdict[ObjectKey, list[Mark]] = defaultdict(list)
        """By its first object, each step that opened a conflict or added to it."""
        for mark in (mark for edit in ours.history.done for mark in edit.marks):
            if mark.table == "conflicts" and mark.after:
                self._disputed[mark.key.objects[0]].append(mark)
        known = len(ours.classes)
        self._labels = np.arange(len(theirs.classes))
        self._labels[known:] = [ours.dataset.label_number(name) for name in theirs.classes[known:]]
        self._first_names = journal.first_names()

    def run(self) -> None:
        for ours, theirs in zip(self._ours.sets, self._theirs.sets, strict=True):
            self._merge_objects(ours, theirs)
        values: defaultdict[tuple[str, Any], list[Any]] = defaultdict(list)
        last: dict[tuple[str, Any], Edit] = {}
        for edit in self._theirs.history.done:
            for mark in map(self._in_our_ids, edit.marks):
                values[mark.table, mark.key] += mark.before, mark.after
                last[mark.table, mark.key] = edit
        marks, our_past = defaultdict(list), defaultdict(list)
        for mark in (mark for edit in self._ours.history.done for mark in edit.marks):
            our_past[mark.table, mark.key].append(mark.after)
        freed = {
            label for table, label in last if table == "classes" and not our_past[table, label]
        }
        for key, edit in last.items():
            now = our_past[key][-1] if our_past[key] else values[key][0]
            new = self._merged_value(key[0], our_past[key], now, values[key], edit)
            if key[0] == "classes":
                new = new if self._ours.dataset.find_class(new) in (None, key[1], *freed) else now
                if (wanted := values[key][-1]) not in (new, values[key][0], *our_past[key]):
                    self._note_name(edit.reviewer or self._name, values[key][0], wanted)
            if new != now:
                marks[edit].append(Mark(*key, now, new))
        for edit in self._theirs.history.done:
            name = edit.reviewer or self._name
            changes = self._taken[edit]
            self._ours.history.do(
                Edit(edit.code, changes, marks[edit], edit.copied_from, reviewer=name)
            )
        self._ours.enter("join_reviews", "conflicts", self._conflicts)

    def _note_name(self, reviewer: str, name: str, wanted: str) -> None:
        message = tr(
            "{reviewer} renamed {name} to {wanted}. That clashes with another new name, so it was "
            "not taken over.",
            reviewer=reviewer,
            name=name,
            wanted=wanted,
        )
        self.notices.append(message)

    def _merge_objects(self, owner: ObjectSet, their_set: ObjectSet) -> None:
        ours, theirs = _Lives(self._ours, owner), _Lives(self._theirs, their_set)
        for _, state in (version for life in theirs.of.values() for version in life):
            state.label = self._labels[state.label]
        (their_rows, their_new), (our_rows, our_new) = theirs.added(), ours.added()
        same = {their_rows[a]: our_rows[b] for a, b in overlapping(their_new, our_new).items()}
        for at, row in enumerate(their_rows):
            if row not in same:
                same[row] = owner.annotations.reserve(their_new[np.array([at])]).item(0)
        self._ids |= {(owner.number, row): own for row, own in same.items()}
        theirs.of = {same.get(row, row): life for row, life in theirs.of.items()}
        theirs.last_edit = {same.get(row, row): edit for row, edit in theirs.last_edit.items()}

        objects = owner.annotations.objects
        for rows in owner.annotations.units([*theirs.of]):
            now = [objects[np.array([row])] for row in rows]
            our_lives = [
                ours.of.get(row) or [ReviewerVersion("", state)]
                for row, state in zip(rows, now, strict=True)
            ]
            their_lives = [
                theirs.of.get(r, own[:1]) for r, own in zip(rows, our_lives, strict=True)
            ]
            wanted = [life[-1].objects for life in their_lives]
            if all(map(self._follows, our_lives, their_lives)):
                continue
            if all(map(self._follows, their_lives, our_lives)):
                for row, old, new in zip(rows, now, wanted, strict=True):
                    if not self._are_same(old, new):
                        change = Change(owner.number, np.array([row]), old, new)
                        self._taken[theirs.last_edit[row]].append(change)
            else:
                our_name, their_name = (
                    next((life[-1].reviewer for life in lives if len(life) > 1), "")
                    for lives in (our_lives, their_lives)
                )
                key = About(objects=tuple((owner.number, row) for row in rows))
                self._add_conflict(
                    key, our_name, now, self._entry(their_name or self._name, wanted)
                )

    def _add_conflict(self, key: About, name: str, now: list[Objects], theirs: Any) -> None:
        """Ours, and then theirs. A third joins those, and one seen before stays settled."""
        earlier, open_ = self._disputed[key.objects[0]], self._ours.notebook.tables["conflicts"]
        if any(_content(theirs) == _content(seen) for mark in earlier for seen in mark.after):
            return
        known = [self._entry(name, now)]
        if earlier and (old := earlier[-1].key) in open_:  # a map may have more segments by now
            for state in now:
                state.flags |= Flag.DELETED
            gone, self._conflicts[old] = self._entry("", now), None
            known = [
                own | {part: own[part] + gone[part][len(own[part]) :] for part in _BY_ROW}
                for own in open_[old]
            ]
        self._conflicts[key] = [*known, theirs]

    def _entry(self, reviewer: str, states: list[Objects]) -> dict[str, Any]:
        """It has its classes by their first names, since the review file renumbers only keys."""
        objects = Objects.joined(*states)
        classes = [self._first_names[label] for label in objects.label.tolist()]
        objects.label = np.arange(len(objects))
        stored = [encoding.state_of(objects, row, self._ours.images) for row in range(len(objects))]
        plain = msgspec.json.decode(msgspec.json.encode(stored))
        return {"reviewer": reviewer, "classes": classes, "states": plain}

    def _in_our_ids(self, mark: Mark) -> Mark:
        record, about = encoding.mark_record(mark, self._ours.images), encoding.about(mark)
        objects = tuple((key[0], self._ids.get(key, key[1])) for key in about.objects)
        label = None if about.label is None else self._labels.item(about.label)
        return encoding.mark_of(
            record, about._replace(objects=objects, label=label), record.against or 0
        )

    def _merged_value(
        self, table: str, our_past: list[Any], now: Any, their_past: list[Any], edit: Edit
    ) -> Any:
        wanted, name = their_past[-1], edit.reviewer or self._name
        if table == "flags" and wanted and not wanted["reviewer"] and not our_past:
            return wanted | {"reviewer": name}
        if wanted in our_past or (wanted == their_past[0] and now not in their_past):
            return now
        if now in their_past:
            return wanted
        if table == "conflicts" and now and wanted:
            return now + [version for version in wanted if version not in now]
        if table == "notes" and now and wanted:
            verdict = (
                wanted.verdict.caption
                if wanted.verdict and now.verdict not in (None, wanted.verdict)
                else ""
            )
            said = " ".join(filter(None, (verdict and f"[{verdict}]", wanted.comment)))
            lines = [now.comment, f"{name}: {said}" * (said not in now.comment)]
            return Note(now.verdict or wanted.verdict, "\n".join(filter(None, lines)))
        return now if now is not None else wanted

    def _follows(self, life: Life, other: Life) -> bool:
        """Whether it is where the other ends, or has gone on from there."""
        name, last = other[-1]
        if self._are_same(life[-1].objects, last):
            return True
        # Two people who each came by one state have not handed it to each other.
        handed = (state for own, state in life if not (own and name) or own == name)
        return any(self._are_same(state, last) for state in handed)

    def _are_same(self, first: Objects, second: Objects) -> bool:
        if _is_gone(first) or _is_gone(second):
            return _is_gone(first) == _is_gone(second)
        return not changes_between(first, second, self._ours.images).any()
