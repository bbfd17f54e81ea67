"""The SQLite file itself. Each write is one transaction, so a kill leaves it whole."""

import json
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from labelproof.data.problems import InputError, ReviewInUse, SaveError
from labelproof.data.words import tr
from labelproof.review.store import version1
from labelproof.review.store.records import StoredEdit, StoredSettings, Tracked, Work

APPLICATION_ID = int.from_bytes(b"LbPf")
VERSION = 2

_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    "CREATE TABLE review (revision INTEGER NOT NULL, settings TEXT NOT NULL)",
    "CREATE TABLE edits (position INTEGER PRIMARY KEY, edit TEXT NOT NULL)",
    "CREATE TABLE objects (set_number INTEGER, id INTEGER, object TEXT NOT NULL,"
    " PRIMARY KEY (set_number, id))",
    "INSERT INTO review VALUES (0, '')",
)
_SINCE_VERSION_1 = (
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE waiting (position INTEGER PRIMARY KEY, work TEXT NOT NULL)",
)
_SAMPLE = 50
_Record = TypeVar("_Record")


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._revision = 0
        """Of the contents that this review has seen. Another number means another writer."""
        self._release: weakref.finalize[..., Database] | None = None

    @property
    def exists(self) -> bool:
        """A first write that was cut short leaves an empty file."""
        if not self.path.is_file():
            return False
        with self._reading() as connection:
            return bool(connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0])

    def read(self, sample: bool = False) -> list[Work]:
        """The work on the sets that were open last, and then any that waits for other sets.

        A `sample` of the former has no edits and only a few objects.
        """
        with self._reading() as connection:
            connection.execute("BEGIN")
            version = self._version(connection)
            [(self._revision, settings)] = connection.execute("SELECT * FROM review")
            objects = connection.execute(
                "SELECT * FROM objects LIMIT ?", [_SAMPLE if sample else -1]
            )
            edits = connection.execute(
                "SELECT edit FROM edits ORDER BY position LIMIT ?", [0 if sample else -1]
            )
            if version == 1:
                return [
                    version1.upgraded(
                        json.loads(settings),
                        [(number, id_, json.loads(text)) for number, id_, text in objects],
                        [json.loads(text) for (text,) in edits],
                    )
                ]
            last = Work(
                _record(settings, StoredSettings),
                {},
                [_record(text, StoredEdit) for (text,) in edits],
            )
            for number, id_, text in objects:
                last.objects.setdefault(number, {})[id_] = _record(text, Tracked)
            waiting = connection.execute("SELECT work FROM waiting ORDER BY position")
            return [last, *(_record(text, Work) for (text,) in waiting)]

    def write(self, work: Work, kept_edits: int, whole: bool, waiting: list[Work] | None) -> None:
        """The edits follow the first `kept_edits`. The objects replace all others if `whole`."""
        self.claim()
        with self._writing(), closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if not version and self._revision:
                raise SaveError(tr("{path} was removed by another program.", path=self.path))
            for statement in _SCHEMA * (not version) + _SINCE_VERSION_1 * (version < VERSION):
                connection.execute(statement)
            if not connection.execute(
                "UPDATE review SET revision = revision + 1, settings = ? WHERE revision = ?",
                (_text(work.settings), self._revision),
            ).rowcount:
                raise SaveError(tr("{path} was changed by another program.", path=self.path))
            connection.execute("DELETE FROM edits WHERE position >= ?", [kept_edits])
            edits = enumerate(map(_text, work.edits), kept_edits)
            connection.executemany("INSERT INTO edits VALUES (?, ?)", edits)
            if whole:
                connection.execute("DELETE FROM objects")
            for number, objects in work.objects.items():
                rows = [(number, id_, _text(tracked)) for id_, tracked in objects.items()]
                connection.executemany("REPLACE INTO objects VALUES (?, ?, ?)", rows)
            if waiting is not None:
                connection.execute("DELETE FROM waiting")
                parts = enumerate(map(_text, waiting))
                connection.executemany("INSERT INTO waiting VALUES (?, ?)", parts)
        self._revision += 1

    def claim(self) -> None:
        """Become the only writer. The system frees the lock when the process ends, however."""
        if self._release:
            return
        name = self.path.with_name(f".{self.path.name}.lock")
        with self._writing():
            name.parent.mkdir(parents=True, exist_ok=True)
            lock = sqlite3.connect(name, timeout=0, check_same_thread=False)
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.Error as error:
                lock.close()
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    message = tr(
                        "This review is open in another window or program ({path}).", path=self.path
                    )
                    raise ReviewInUse(message) from None
                raise
        self._release = weakref.finalize(self, _unlock, lock, name)

    def release(self) -> None:
        if self._release:
            self._release()
            self._release = None

    def _version(self, connection: sqlite3.Connection) -> int:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise InputError(tr("{path} is not a Labelproof review file.", path=self.path))
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise InputError(
                tr("{path} was written by a later Labelproof. Update this one.", path=self.path)
            )
        return version

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """By its path, since SQLite takes no URI of a network share.

        It is not opened read-only, so that SQLite can roll back a write that a kill cut short.
        """
        try:
            self.path.stat()  # connecting would make the file
            with closing(sqlite3.connect(self.path)) as connection:
                yield connection
        except (sqlite3.Error, OSError, ValueError, TypeError, LookupError) as error:
            cause = getattr(error, "strerror", None) or error
            message = tr(
                "Cannot read the review file {path}: {cause}.", path=self.path, cause=cause
            )
            raise InputError(message) from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CANTOPEN:
                cause = tr("its folder is read-only or gone")
            raise SaveError(
                tr("Cannot write the review file {path}: {cause}.", path=self.path, cause=cause)
            ) from None


def _unlock(lock: sqlite3.Connection, name: Path) -> None:
    lock.close()
    with suppress(OSError):
        name.unlink()


# A file name that is not UTF-8 has lone surrogates, which only Python's own JSON takes.


def _text(record: Any) -> str:
    try:
        return msgspec.json.encode(record).decode()
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(record))


def _record(text: str, kind: type[_Record]) -> _Record:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return msgspec.convert(json.loads(text), kind, str_keys=True)
