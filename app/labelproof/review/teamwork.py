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

        By default those are the images of the audit's sample or, without one, all.
        """
        names = [name.strip() for name in reviewers]
        stems = [re.sub(r"[^\w.-]+", "-", name).strip(".") for name in names]
        if not all(stems) or len({stem.lower() for stem in stems}) < max(len(names), 1):
            raise ValueError(tr("Give each reviewer a name of their own."))
        paths = [Path(folder, stem + places.SUFFIX).absolute() for stem in stems]
        self._saver.journal.refuse_existing(paths)
        sample = self._tables["sample"]
        due = images or [key.image for key in sorted(sample, key=sample.__getitem__)]
        left = (
            i for i in due or range(len(self._work.images)) if i not in self._tables["reviewed"]
        )
        dealt = {About(image=image): names[at % len(names)] for at, image in enumerate(left)}
        self._work.enter("assign", "assigned", dealt)
        for name, path in zip(names, paths, strict=True):
            self._saver.journal.hand_out(path, name)
        return paths

    # Joining

    def merge(self, review_file: str | PathLike[str]) -> None:
        """Take in another person's review of these labels. Its sources need not be at hand."""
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
            _Merging(self._work, theirs, path.stem).run()
            own.keep_waiting(journal.waiting)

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
        if now.differs(wanted).any():
            self._work.history.do(Edit("settle", [Change(owner.number, rows, now, wanted)]))

    def settle(self, conflict: Conflict, version: int | None = None) -> None:
        """With one of its versions, or else as its objects are now. Undo brings the others back."""
        with self._work.history.step("settle"):
            if version is not None:
                self.try_version(conflict, version)
            self._work.enter("", "conflicts", {conflict.key: None})

    def _conflict(self, key: About) -> Conflict:
        targets = [ReviewObject(self._work.sets[number], row) for number, row in key.objects]
        image, versions = targets[0].image_index, []
        for entry in self._tables["conflicts"][key]:
            states = msgspec.convert(entry["states"], list[records.State])
            labels = list(map(self._work.dataset.label_number, entry["classes"]))
            objects = encoding.objects_of(states, [image] * len(states), labels.__getitem__)
            versions.append(ReviewerVersion(entry["reviewer"], objects))
        return Conflict(key, image, targets, versions)


class _Lives:
    """For each edited object of a set: the states that it has had, and the last edit."""

    def __init__(self, work: Workspace, owner: ObjectSet) -> None:
        self.states: defaultdict[int, list[Objects]] = defaultdict(list)
        self.last_edit: dict[int, Edit] = {}
        for edit in work.history.done:
            for change in (c for c in edit.changes if c.set == owner.number and not c.is_repair):
                for at, row in enumerate(change.rows.tolist()):
                    both = change.before[np.array([at])], change.after[np.array([at])]
                    self.states[row] += both[bool(self.states[row]) :]
                    self.last_edit[row] = edit

    def added(self) -> tuple[list[int], Objects]:
        """Each object that was not delivered, as it was last seen."""
        rows = [row for row, states in self.states.items() if _is_gone(states[0])]
        seen = (
            [s for s in self.states[row] if not _is_gone(s)] or self.states[row] for row in rows
        )
        return rows, Objects.joined(Objects.of_boxes([], [], []), *(states[-1] for states in seen))


def _is_gone(state: Objects) -> bool:
    return bool(state.flags[0] & Flag.DELETED)


class _Merging:
    """`theirs` has their work on the labels as delivered, with our ids for the delivered objects.

    Where one of us has gone on from what the other has, that one's version stands.
    """

    def __init__(self, ours: Workspace, theirs: Workspace, name: str) -> None:
        self._ours, self._theirs, self._name = ours, theirs, name
        self._ids: dict[ObjectKey, int] = {}
        """Ours, for each object that they added."""
        self._taken: defaultdict[Edit, list[Change]] = defaultdict(list)
        self._conflicts: dict[About, Any] = {}
        known = len(ours.classes)
        self._labels = np.arange(len(theirs.classes))
        self._labels[known:] = [ours.dataset.label_number(name) for name in theirs.classes[known:]]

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
        for key, edit in last.items():
            now = our_past[key][-1] if our_past[key] else values[key][0]
            if (new := self._merged_value(key[0], our_past[key], now, values[key], edit)) != now:
                marks[edit].append(Mark(*key, now, new))
        for edit in self._theirs.history.done:
            name = edit.reviewer or self._name
            changes = self._taken[edit]
            self._ours.history.do(
                Edit(edit.code, changes, marks[edit], edit.copied_from, reviewer=name)
            )
        self._ours.enter("join_reviews", "conflicts", self._conflicts)

    def _merge_objects(self, owner: ObjectSet, their_set: ObjectSet) -> None:
        ours, theirs = _Lives(self._ours, owner), _Lives(self._theirs, their_set)
        for state in (state for states in theirs.states.values() for state in states):
            state.label = self._labels[state.label]
        (their_rows, their_new), (our_rows, our_new) = theirs.added(), ours.added()
        same = {their_rows[a]: our_rows[b] for a, b in overlapping(their_new, our_new).items()}
        for at, row in enumerate(their_rows):
            if row not in same:
                same[row] = owner.annotations.reserve(their_new[np.array([at])]).item(0)
        self._ids |= {(owner.number, row): own for row, own in same.items()}
        theirs.states = defaultdict(list, {same.get(r, r): own for r, own in theirs.states.items()})
        theirs.last_edit = {same.get(row, row): edit for row, edit in theirs.last_edit.items()}

        objects, units = owner.annotations.objects, defaultdict(list)
        for row in sorted({*theirs.states, *(ours.states if owner.annotations.is_map else ())}):
            units[objects.image.item(row) if owner.annotations.is_map else row].append(row)
        for rows in units.values():  # the segments of a label map only fit each other
            now = [objects[np.array([row])] for row in rows]
            their_past = [theirs.states.get(row) or ours.states[row][:1] for row in rows]
            our_past = [
                ours.states.get(row) or [state] for row, state in zip(rows, now, strict=True)
            ]
            wanted = [past[-1] for past in their_past]
            if self._have_had(our_past, wanted):
                continue
            if self._have_had(their_past, now):
                for row, old, new in zip(rows, now, wanted, strict=True):
                    if not self._are_same(old, new):
                        change = Change(owner.number, np.array([row]), old, new)
                        self._taken[theirs.last_edit[row]].append(change)
            else:
                names = (
                    next((lives.last_edit[r].reviewer for r in rows if r in lives.last_edit), "")
                    for lives in (ours, theirs)
                )
                self._add_conflict(owner, rows, *zip(names, (now, wanted), strict=True))

    def _add_conflict(
        self, owner: ObjectSet, rows: list[int], *versions: tuple[str, list[Objects]]
    ) -> None:
        """Ours, and then theirs. A third joins the two that are there."""
        key = About(objects=tuple((owner.number, row) for row in rows))
        ours, theirs = (
            self._entry(name or default, Objects.joined(*states))
            for (name, states), default in zip(versions, ("", self._name), strict=True)
        )
        known = self._ours.notebook.tables["conflicts"].get(key, [ours])
        self._conflicts[key] = known if theirs in known else [*known, theirs]

    def _entry(self, reviewer: str, objects: Objects) -> dict[str, Any]:
        """It names its classes, since the review file renumbers only the keys of marks."""
        classes = [self._ours.classes[label] for label in objects.label.tolist()]
        objects.label = np.arange(len(objects))
        states = [encoding.state_of(objects, row, self._ours.images) for row in range(len(objects))]
        plain = msgspec.json.decode(msgspec.json.encode(states))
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

    def _have_had(self, pasts: list[list[Objects]], states: list[Objects]) -> bool:
        pairs = zip(pasts, states, strict=True)
        return all(any(self._are_same(each, state) for each in past) for past, state in pairs)

    def _are_same(self, first: Objects, second: Objects) -> bool:
        if _is_gone(first) or _is_gone(second):
            return _is_gone(first) == _is_gone(second)
        return not changes_between(first, second, self._ours.images).any()
