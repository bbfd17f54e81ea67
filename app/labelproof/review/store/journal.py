"""Keeps a review's file up to date, step by step."""

import shutil
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.objects import Objects
from labelproof.data.problems import SaveError
from labelproof.data.words import tr
from labelproof.formats.changes import Row
from labelproof.formats.safe_writing import explained
from labelproof.metrics.thresholds import own_thresholds
from labelproof.review.history import Change, Edit, shared_start
from labelproof.review.notes import ObjectKey
from labelproof.review.repairs import Repairs
from labelproof.review.sets import ObjectSet
from labelproof.review.store import anchors, encoding, offers, places, records
from labelproof.review.store.database import Database
from labelproof.review.store.places import Origin, Place
from labelproof.review.workspace import Workspace


def _raise(error: SaveError) -> None:
    raise error


class Journal:
    def __init__(self, workspace: Workspace, repairs: Repairs, origin: Origin) -> None:
        self.workspace, self.repairs, self.origin = workspace, repairs, origin
        self.notices: list[str] = []
        """What the user should know about resuming: a source has changed, say."""
        self.problem: SaveError | None = None
        """Why the last step is not in the file. It is in force, and the next write tries again."""
        self.on_problem: Callable[[SaveError], None] = _raise
        self.extra: dict[str, Any] = {}
        """Further settings, as plain JSON. They are stored with the next step or `write`."""
        self.written: defaultdict[int, list[Change]] = defaultdict(list)
        """Per set, the changes that its source files hold."""
        self.written_names: defaultdict[int, dict[int, str]] = defaultdict(dict)
        """And the new names of classes."""

        # What resuming leaves for the file to keep
        self.set_aside = False
        """Whether the file holds work that no longer fits, and so must be copied first."""
        self.waiting: list[records.Work] = []
        """The work on sets and images that are not open."""
        self.tracked: set[ObjectKey] = set()
        self.originals: dict[ObjectKey, records.Original] = {}
        self.saved_earlier: defaultdict[int, list[int]] = defaultdict(list)
        """Per set, the objects whose original records only an earlier run has seen."""
        self.first_checksums: dict[int, int | None] = {}
        """Per set, that of its files before any edit. None if others have changed them since."""
        self.copied_from_checksums: dict[Edit, int] = {}

        self._database: Database | None = None
        self._stored: list[Edit] | None = None
        """The edits in the file, if this review wrote them."""
        self._resumed: tuple[list[Edit], records.StoredSettings] | None = None
        """The edits and settings that the file gave, if resuming found all as it was left."""
        self._being_saved: ObjectSet | None = None
        self._objects_are_stale, self._is_paused = True, False
        self._checksums: dict[ObjectSet, int] = {}
        write = weakref.WeakMethod(self.write)
        workspace.history.on_step = lambda: (write() or (lambda: None))()

    @property
    def path(self) -> Path | None:
        return self._database.path if self._database else None

    @property
    def foreign_changes(self) -> int:
        """How often resuming has found that another program changed the labels."""
        return int(self.extra.get("foreign_changes", 0))

    def attach(self, database: Database) -> None:
        """Write to this file from the next step on."""
        self._database, self._stored = database, None
        for owner in self.workspace.sets:  # or the first write would wait for this
            self.checksum(owner)

    def note_resumed(self, settings: records.StoredSettings) -> None:
        self._resumed = None if self.notices else ([*self.workspace.history.done], settings)

    def set_finder(self) -> offers.SetFinder:
        return offers.SetFinder(self.workspace.sets, self.origin, self.checksum)

    def offers(self) -> list[offers.Offer]:
        """Other review files with later work on these labels, newest first."""
        return offers.offers(self.set_finder(), self.origin, self.path) if self.origin.paths else []

    def checksum(self, owner: ObjectSet) -> int:
        if owner not in self._checksums:
            self._checksums[owner] = owner.source.checksum()
        return self._checksums[owner]

    def first_names(self) -> list[str]:
        """Those that the classes had before any edit."""
        classes = self.workspace.classes.copy()
        for edit in reversed(self.workspace.history.done):
            if edit.marks and (mark := edit.marks[0]).table == "classes":
                classes[mark.key] = mark.before
        return classes

    def hand_back_originals(self, owner: ObjectSet) -> None:
        """To a set's writer, which starts from them, so that undoing restores whole records."""
        source, rows = owner.source, self.saved_earlier[owner.number]
        originals = [self.originals[owner.number, row] for row in rows]
        images = owner.annotations.objects.image[rows].tolist()
        objects = encoding.objects_of([each.state for each in originals], images, int)
        formers = Row.each(objects, np.arange(len(rows)), owner.classes)
        for row, original, former in zip(rows, originals, formers, strict=True):
            name = original.name if source.numbers_classes_by == "name" else former.name
            source.earlier_rows[row] = former._replace(name=name, record=original.record)

    def claim(self) -> None:
        """Raise now if another window writes to the file, or if nobody can."""
        if self._database:
            self._database.claim()

    def store_as(self, path: str | PathLike[str], replace: bool = False) -> Path:
        """Write the whole review to a new file, which later steps go to as well."""
        database, old = Database(Path(path)), self._database
        if not places.is_review_file(database.path):
            raise SaveError(places.wrong_suffix(database.path))
        self.refuse_existing([] if replace else [database.path])
        if old and old.path == database.path:
            old.release()
        database.claim()
        if database.exists:
            database.read()  # only a review file is replaced
            if self.set_aside and old and old.path == database.path:
                self._keep_a_copy(database.path)
        self._stored = None
        self._write(database)
        self._database, self.problem = database, None
        if old and old.path != database.path:
            old.release()
            if not self.set_aside:
                places.note_moved(old.path, database.path)
        self.set_aside = False
        return database.path

    def hand_out(self, path: Path, reviewer: str) -> None:
        """Write the whole review to a new file, for someone else to go on with."""
        database, extra, stored = Database(path), self.extra, self._stored
        self.extra, self._stored = extra | {"reviewer": reviewer}, None
        try:
            self._write(database)
        finally:
            self.extra, self._stored, self._objects_are_stale = extra, stored, True
            database.release()

    def refuse_existing(self, paths: list[Path]) -> None:
        """Raise unless new review files can be written there."""
        for path in filter(Path.exists, paths):
            raise SaveError(tr("{path} exists. Choose another name.", path=path))
        for owner in (s for s in self.workspace.sets if not (s.copy or _has_files(s))):
            raise SaveError(
                tr(
                    "A review file refers to its sources. Write {name} to a file with Save As.",
                    name=owner.name,
                )
            )

    def keep_waiting(self, parts: list[records.Work]) -> None:
        """Another review's work on sets that are not open."""
        if new := [part for part in parts if part not in self.waiting]:
            self.waiting, self._stored = self.waiting + new, None

    def flush(self) -> None:
        """Store changed settings too, if there is any work to go with them."""
        has_work = self.workspace.history.done or own_thresholds(self.workspace.scoring.conf)
        if self._stored is not None or (has_work and not self._is_as_resumed()):
            self.write()

    def close(self) -> None:
        self.flush()
        self.release()

    def release(self) -> None:
        """Stop writing, and let others have the file."""
        if self._database:
            self._database.release()
            self._database = None

    def write(self) -> None:
        if self._database is None or self._is_paused:
            return
        try:
            if self.set_aside:
                self._keep_a_copy(self._database.path)
            self._write(self._database)
            self.problem = None
        except SaveError as error:
            self.problem = error
            self.on_problem(error)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The steps made inside reach the file together."""
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False
        self.write()

    @contextmanager
    def saving(self, owner: ObjectSet) -> Iterator[None]:
        """A kill may leave a source's files old or new, so the file first describes both."""
        earlier, files = self._being_saved, dict(owner.source.files.saved)
        self._being_saved, self._objects_are_stale = owner, True
        self.write()
        try:
            yield
        except Exception:
            if owner.source.files.saved == files:  # or else some files are new, and some old
                self._being_saved, self._objects_are_stale = earlier, True
            raise
        self._being_saved, self._objects_are_stale = None, True
        self.written[owner.number] = self.workspace.history.changes(owner.number)
        self.written_names[owner.number] = owner.saved_names
        self._checksums.clear()  # other sets may share its file
        self.write()

    def _is_as_resumed(self) -> bool:
        if self._resumed is None or self.path is None:
            return False
        return self._resumed == (self.workspace.history.done, self._settings(self.path))

    def _write(self, database: Database) -> None:
        done, stored, is_first = self.workspace.history.done, self._stored or [], not self._stored
        kept = shared_start(stored, done)
        steps = [*stored[kept:], *done[kept:]]
        touched = set(_subjects(steps))
        whole = self._objects_are_stale or is_first or any(step.repair for step in steps)
        if is_first:  # saved edits that were undone count too
            touched.update(_subjects([Edit("", changes) for changes in self.written.values()]))
        self.tracked |= touched
        edits = [encoding.edit_record(edit, self.workspace.images) for edit in done[kept:]]
        for edit, record in zip(done[kept:], edits, strict=True):
            record.copied_from_checksum = self.copied_from_checksums.get(edit)
        objects = self._objects(self.tracked if whole else touched)
        work = records.Work(self._settings(database.path), objects, edits)
        database.write(work, kept, whole, self.waiting if is_first else None)
        self._stored, self._objects_are_stale = [*done], False

    def _keep_a_copy(self, path: Path) -> None:
        copy = path.with_stem(f"{path.stem}{places.SET_ASIDE}{datetime.now():%Y%m%d-%H%M%S}")
        with explained(copy):
            shutil.copy2(path, copy)
        self.set_aside = False

    # The present state, as records

    def _settings(self, review_file: Path) -> records.StoredSettings:
        work, scoring, given = self.workspace, self.workspace.scoring, self.origin.options
        paths: dict[Any, Path] = {name: at for name, at in given.items() if isinstance(at, Path)}
        options = {
            name: given[name] for name in records.StoredOptions.__struct_fields__ if name in given
        }
        options |= scoring.settings._asdict() | {"people": work.dataset.project.people}
        for name in {"ignore", "sigmas", "split"} & options.keys():
            options[name] = tuple(np.ravel(options[name]).tolist()) or None
        options |= {"iou": float(scoring.iou), "conf": float(scoring.conf)}
        sources = self.origin.paths
        if not all(map(_has_files, work.sets)):
            sources = list(dict.fromkeys(map(_home, work.sets)))
        return records.StoredSettings(
            sources=[Place.of(source, review_file) for source in sources],
            places={name: Place.of(path, review_file) for name, path in paths.items()},
            options=records.StoredOptions(**options),
            sets=[self._set_state(owner, review_file) for owner in work.sets],
            pair=[*scoring.pair],
            classes=self.first_names(),
            images=len(work.images),
            tuning=[*self.repairs.tuning],
            class_conf=own_thresholds(scoring.conf),
            extra=self.extra,
        )

    def _set_state(self, owner: ObjectSet, review_file: Path) -> records.SetState:
        source, number = owner.source, owner.number
        held = self._held(owner, self.written[number], self.checksum(owner))
        held.names = self.written_names[number]
        state = records.SetState(Place.of(_home(owner), review_file), held, owner.read.name)
        names = source.binding.first_names
        state.keys = {at: key for at, key in source.binding.keys.items() if key != names[at]}
        state.first_checksum = self.first_checksums.setdefault(number, held.checksum)
        state.objects_are, state.saving = offers.objects_are(owner), owner is self._being_saved
        if copy := owner.copy:
            held = self._held(owner, owner.saved, copy.checksum)
            held.names = owner.saved_names
            place = Place.of(copy.path, review_file)
            state.copy = records.StoredCopy(place, copy.format, sorted(copy.accepted), held)
        return state

    def _held(self, owner: ObjectSet, changes: list[Change], checksum: int) -> records.Held:
        history, number = self.workspace.history, owner.number
        kept = shared_start(changes, history.changes(number))
        ends = [n for n, e in enumerate(history.done, 1) for c in e.changes if c.set == number]
        return records.Held(checksum, [0, *ends][kept], taken_back=kept < len(changes))

    def _objects(self, keys: Iterable[ObjectKey]) -> dict[int, dict[int, records.Tracked]]:
        by_set = defaultdict(list)
        for number, row in keys:
            by_set[number].append(row)
        return {
            number: dict(self._tracked(self.workspace.sets[number], sorted(ids)))
            for number, ids in by_set.items()
        }

    def _tracked(self, owner: ObjectSet, ids: list[int]) -> Iterator[tuple[int, records.Tracked]]:
        images, rows = owner.images, np.array(ids)
        old, now = owner.in_source(), owner.annotations.objects
        is_being_saved = owner is self._being_saved
        self._keep_originals(owner, rows, (old, now) if is_being_saved else (old,))
        for row, image, is_edited, anchor, next_anchor in zip(
            ids,
            now.image[rows].tolist(),
            old[rows].differs(now[rows]).tolist(),
            anchors.anchors_of(owner, old, ids),
            anchors.anchors_of(owner, now, ids) if is_being_saved else [None] * len(ids),
            strict=True,
        ):
            where = images.names[image], images.size(image), anchors.file_checksum(owner, image)
            state = encoding.state_of(now, row, images) if is_edited else None
            original, split = (
                self.originals.get((owner.number, row)),
                encoding.split_of(images, image),
            )
            yield row, records.Tracked(*where, anchor, next_anchor, state, original, split)

    def _keep_originals(self, owner: ObjectSet, rows: Ints, in_files: Sequence[Objects]) -> None:
        """Of the objects that the files have, or are about to have, otherwise than at first."""
        first = owner.source.as_written
        rows = rows[rows < len(first)]
        replaced = np.any([first[rows].differs(objects[rows]) for objects in in_files], axis=0)
        for row in rows[replaced].tolist():
            key = owner.number, row
            if key not in self.originals and (text := owner.source.record_text(row)) is not None:
                state = encoding.state_of(first, row, owner.images)
                name = owner.source.binding.first_names[state.label]
                self.originals[key] = records.Original(text, state, name)


def _has_files(owner: ObjectSet) -> bool:
    """Data in memory has only a name for its path."""
    source = owner.source
    return source.writable or source.path.is_absolute() or bool(source.files.originals)


def _home(owner: ObjectSet) -> Path:
    """A set that was read from no file lives in its copy."""
    return (owner.source.path if _has_files(owner) else owner.path).absolute()


def _subjects(edits: Sequence[Edit]) -> Iterator[ObjectKey]:
    for edit in edits:
        for change in (change for change in edit.changes if not change.is_repair):
            yield from ((change.set, row) for row in change.rows.tolist())
        yield from (key for mark in edit.marks for key in encoding.about(mark).objects)
