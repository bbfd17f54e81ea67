"""The SQLite file itself. Each write is one transaction, so a kill leaves it whole."""

import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from labelproof.data.problems import InputError, ReviewInUse, SaveError
from labelproof.review.store.records import Contents, Edit, Settings, Tracked

APPLICATION_ID = int.from_bytes(b"LbPf")
VERSION = 1

_SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
    "CREATE TABLE review (revision INTEGER NOT NULL, settings TEXT NOT NULL)",
    "CREATE TABLE edits (position INTEGER PRIMARY KEY, edit TEXT NOT NULL)",
    "CREATE TABLE objects (set_number INTEGER, id INTEGER, object TEXT NOT NULL,"
    " PRIMARY KEY (set_number, id))",
    "INSERT INTO review VALUES (0, '')",
)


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
            return bool(connection.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0])

    def read(self) -> Contents:
        with self._reading() as connection:
            connection.execute("BEGIN")
            kind, version = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            if kind != APPLICATION_ID:
                raise InputError(f"{self.path} is not a Labelproof review file.")
            if version > VERSION:
                raise InputError(f"{self.path} was written by a later Labelproof. Update this one.")
            [(self._revision, settings)] = connection.execute("SELECT * FROM review")
            objects = connection.execute("SELECT * FROM objects")
            edits = connection.execute("SELECT edit FROM edits ORDER BY position")
            decode = msgspec.json.decode
            return Contents(
                decode(settings, type=Settings),
                {(number, id_): decode(text, type=Tracked) for number, id_, text in objects},
                [decode(text, type=Edit) for (text,) in edits],
            )

    def write(self, contents: Contents, kept_edits: int, whole: bool) -> None:
        """The edits follow the first `kept_edits`. The objects replace all others if `whole`."""
        self.claim()
        with self._writing(), closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                if self._revision:
                    raise SaveError(f"{self.path} was removed by another program.")
                for statement in _SCHEMA:
                    connection.execute(statement)
            if not connection.execute(
                "UPDATE review SET revision = revision + 1, settings = ? WHERE revision = ?",
                (_text(contents.settings), self._revision),
            ).rowcount:
                raise SaveError(f"{self.path} was changed by another program.")
            connection.execute("DELETE FROM edits WHERE position >= ?", [kept_edits])
            edits = enumerate(map(_text, contents.edits), kept_edits)
            connection.executemany("INSERT INTO edits VALUES (?, ?)", edits)
            if whole:
                connection.execute("DELETE FROM objects")
            objects: Sequence[tuple[int, int, str]] = [
                (*key, _text(tracked)) for key, tracked in contents.objects.items()
            ]
            connection.executemany("REPLACE INTO objects VALUES (?, ?, ?)", objects)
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
                    message = f"This review is open in another window or program ({self.path})."
                    raise ReviewInUse(message) from None
                raise
        self._release = weakref.finalize(self, _unlock, lock, name)

    def release(self) -> None:
        if self._release:
            self._release()
            self._release = None

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        try:  # not read-only, so that SQLite can roll back a write that a kill cut short
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", uri=True)) as connection:
                yield connection
        except (sqlite3.Error, msgspec.DecodeError, ValueError, TypeError) as error:
            cause = error if self.path.exists() else "it does not exist"
            raise InputError(f"Cannot read the review file {self.path}: {cause}.") from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CANTOPEN:
                cause = "its folder is read-only or gone"
            raise SaveError(f"Cannot write the review file {self.path}: {cause}.") from None


def _unlock(lock: sqlite3.Connection, name: Path) -> None:
    lock.close()
    with suppress(OSError):
        name.unlink()


def _text(record: object) -> str:
    return msgspec.json.encode(record).decode()
