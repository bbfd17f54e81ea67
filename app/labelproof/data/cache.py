"""What was derived from files, kept in the user's cache folder until the file changes."""

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

MAX_BYTES = 2**30
_SETTLED = 2 * 10**9  # ns; a file that is younger could change again within its time stamp
_AT_ONCE = 900  # keys in one query


def cache_folder() -> Path:
    if folder := os.environ.get("LABELPROOF_CACHE"):
        return Path(folder)
    from platformdirs import user_cache_path

    return user_cache_path("Labelproof", appauthor=False)


def file_key(path: Path, *details: object) -> bytes | None:
    """For something derived from a file as it is now. None if that cannot be relied on."""
    try:
        now = path.stat()
    except OSError:
        return None
    if time.time_ns() - max(now.st_mtime_ns, now.st_ctime_ns) < _SETTLED:
        return None
    facts = os.path.abspath(path), now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns  # noqa: PTH100
    return blake2b(ascii((facts, details)).encode(), digest_size=16).digest()


def recall(keys: Sequence[bytes | None]) -> list[bytes | None]:
    """A cache that cannot be read is as good as an empty one."""
    found: dict[bytes | None, bytes] = {}
    with suppress(sqlite3.Error, OSError), _opened() as cache:
        for start in range(0, len(keys), _AT_ONCE):
            some = keys[start : start + _AT_ONCE]
            marks = ",".join("?" * len(some))
            found.update(cache.execute(f"SELECT key, value FROM kept WHERE key IN ({marks})", some))
    return [found.get(key) for key in keys]


def keep(values: Mapping[bytes | None, bytes]) -> None:
    """Past `MAX_BYTES`, the oldest entries make room."""
    entries = [(key, value) for key, value in values.items() if key]
    with suppress(sqlite3.Error, OSError), _opened() as cache:
        cache.executemany("REPLACE INTO kept VALUES (?, ?)", entries)
        while _bytes_used(cache) > MAX_BYTES and cache.execute(_FORGET_A_TENTH).rowcount:
            pass


_FORGET_A_TENTH = """DELETE FROM kept WHERE rowid <=
    (SELECT min(rowid) + (max(rowid) - min(rowid)) / 10 FROM kept)"""


def _bytes_used(cache: sqlite3.Connection) -> int:
    names = "page_count", "freelist_count", "page_size"
    pages, free, size = (int(cache.execute(f"PRAGMA {name}").fetchone()[0]) for name in names)
    return (pages - free) * size


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    (folder := cache_folder()).mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "derived.sqlite")) as cache, cache:
        cache.execute("CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value BLOB)")
        yield cache
