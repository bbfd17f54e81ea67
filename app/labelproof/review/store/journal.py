"""Keeps a review's file up to date, step by step."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from labelproof.data.problems import SaveError
from labelproof.formats.writing import explained
from labelproof.review.history import Change, Edit, shared_start
from labelproof.review.sets import ObjectSet
from labelproof.review.store import anchors, describing, encoding, places, records
from labelproof.review.store.database import Database
from labelproof.review.triage import ObjectKey

if TYPE_CHECKING:
    from labelproof.review.review import Review


def _raise(error: SaveError) -> None:
    raise error


class Journal:
    def __init__(self, review: "Review") -> None:
        self._review = review
        self.notices: list[str] = []
        """What the user should know about resuming: a source has changed, say."""
        self.set_aside = False
        """Whether the file holds work that could not be resumed, and so must be kept."""
        self.problem: SaveError | None = None
        """Why the last step is not in the file. It is in force, and the next write tries again."""
        self.on_problem: Callable[[SaveError], None] = _raise
        self.written: dict[int, list[Change]] = defaultdict(list)
        """Per set, the changes that its source files hold."""
        self.tracked: set[ObjectKey] = set()
        self.being_saved: ObjectSet | None = None
        self._database: Database | None = None
        self._stored: list[Edit] | None = None
        """The edits in the file, if this review wrote them."""
        self._objects_are_stale = True
        self._checksums: dict[ObjectSet, anchors.Checksums] = {}
        self._resumed: tuple[list[Edit], records.Settings] | None = None
        """The edits and settings that the file gave, if resuming found all as it was left."""
        self._is_paused = False
        review.history.on_step = self.write

    @property
    def path(self) -> Path | None:
        return self._database.path if self._database else None

    def attach(self, database: Database) -> None:
        """Write to this file from the next step on."""
        self._database, self._stored = database, None
        for owner in self._review.sets:  # or the first write would wait for this
            self.checksums_of(owner)

    def note_resumed(self, settings: records.Settings) -> None:
        self._resumed = None if self.notices else ([*self._review.history.done], settings)

    def claim(self) -> None:
        """Raise now if another window writes to the file, or if nobody can."""
        if self._database:
            self._database.claim()

    def store_as(self, path: str | PathLike[str], replace: bool = False) -> Path:
        """Write the whole review to a new file, which later steps go to as well."""
        database, old = Database(Path(path)), self._database
        if not places.is_review_file(database.path):
            raise SaveError(f"The name of a review file ends in {places.SUFFIX}, unlike {path}.")
        if database.path.exists() and not replace:
            raise SaveError(f"{path} exists. Choose another name.")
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

    def flush(self) -> None:
        """Store changed settings too, if there is any work to go with them."""
        if self._stored is not None or (self._review.history.done and not self._is_as_resumed()):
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
        earlier, files = self.being_saved, dict(owner.source.files.saved)
        self.being_saved, self._objects_are_stale = owner, True
        self.write()
        try:
            yield
        except Exception:
            if owner.source.files.saved == files:  # or else some files are new, and some old
                self.being_saved, self._objects_are_stale = earlier, True
            raise
        self.being_saved, self._objects_are_stale = None, True
        self.written[owner.number] = self._review.history.changes(owner.number)
        self._checksums.clear()  # other sets may share its file
        self.write()

    def _is_as_resumed(self) -> bool:
        review, path = self._review, self.path
        if self._resumed is None or path is None:
            return False
        return self._resumed == (review.history.done, describing.settings(review, path))

    def _write(self, database: Database) -> None:
        done, stored = self._review.history.done, self._stored or []
        kept = shared_start(stored, done)
        steps = [*stored[kept:], *done[kept:]]
        touched = set(_subjects(steps))
        whole = self._objects_are_stale or self._stored is None or any(s.repair for s in steps)
        if self._stored is None:  # saved edits that were undone count too
            touched.update(_subjects([Edit("", changes) for changes in self.written.values()]))
        self.tracked |= touched
        contents = records.Contents(
            describing.settings(self._review, database.path),
            describing.objects(self._review, self.tracked if whole else touched),
            [encoding.edit_record(self._review, edit) for edit in done[kept:]],
        )
        database.write(contents, kept, whole)
        self._stored, self._objects_are_stale = [*done], False

    def checksums_of(self, owner: ObjectSet) -> anchors.Checksums:
        if owner not in self._checksums:
            self._checksums[owner] = anchors.Checksums(owner)
        return self._checksums[owner]

    def _keep_a_copy(self, path: Path) -> None:
        copy = path.with_stem(f"{path.stem}-until-{datetime.now():%Y%m%d-%H%M%S}")
        with explained(copy):
            shutil.copy2(path, copy)
        self.set_aside = False


def _subjects(edits: Sequence[Edit]) -> Iterator[ObjectKey]:
    for edit in edits:
        for change in (change for change in edit.changes if not change.is_repair):
            yield from ((change.set, row) for row in change.rows.tolist())
        yield from ((mark.key.set, mark.key.id) for mark in edit.marks if mark.table == "notes")
        yield from (key for mark in edit.marks if mark.table == "decisions" for key in mark.key)
