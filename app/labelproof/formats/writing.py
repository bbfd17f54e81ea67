"""Writing files so that neither a failure nor another program's changes lose anything."""

import os
import posixpath
import shutil
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.formats.files import MAX_SMALL_FILE_BYTES, read_bytes

BACKUP_SUFFIX = ".labelproof.bak"
_FLUSHED_TOGETHER = 16  # a disk commits files that wait together in one go
_MOST_FLUSHED_SINGLY = 1000


def backup_of(path: Path) -> Path:
    """Where the file as first opened is kept. It exists once the file has been saved."""
    return Path(f"{path}{BACKUP_SUFFIX}")


def write_atomically(path: Path, data: bytes, like: Path | None = None) -> None:
    """Replace a file in one step, following links. It keeps its permissions, or gets `like`'s."""
    with _staged(path, data, like or path) as temporary, explained(path):
        _flush(path, temporary)
        temporary.replace(os.path.realpath(path))


def write_new_folder(path: Path, contents: Mapping[str, bytes]) -> None:
    """Fill a hidden folder and then give it its name, so that it appears complete or not at all."""
    target = Path(os.path.realpath(path))
    temporary = _temporary_beside(target)
    files = {path / name: temporary / name for name in contents}
    try:
        with explained(path):
            for folder in {"", *map(posixpath.dirname, contents)}:
                (temporary / folder).mkdir(parents=True, exist_ok=True)
        for (name, file), data in zip(files.items(), contents.values(), strict=True):
            with explained(name):
                file.write_bytes(data)
        if sys.platform == "linux" and len(files) > _MOST_FLUSHED_SINGLY:
            os.sync()  # other systems do not wait for it to finish
        else:
            _flush_all(files)
        with explained(path):
            temporary.rename(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


class FileSet:
    """The files of one source: as first read, and as last saved."""

    def __init__(self) -> None:
        self.originals: dict[Path, bytes] = {}
        self.saved: dict[Path, bytes | None] = {}  # None: no such file

    def read(self, path: Path, limit: int = MAX_SMALL_FILE_BYTES) -> bytes:
        self.originals[path] = read_bytes(path, limit)
        return self.originals[path]

    def owns(self, path: Path) -> bool:
        name = os.path.realpath(path)
        own = {os.path.realpath(file) for file in (*self.originals, *self.saved)}
        return name in own or os.path.realpath(str(path).removesuffix(BACKUP_SUFFIX)) in own

    def save(self, edited: Mapping[Path, bytes | None], progress: Progress = quietly) -> list[Path]:
        """Give `edited` files their new content (None removes one), and others their original."""
        wanted = {path: self.originals.get(path) for path in self.saved} | dict(edited)
        due = {path: data for path, data in wanted.items() if data != self._expected(path)}
        for path, data in due.items():
            with explained(path):
                found = path.read_bytes() if path.exists() else None
            if found not in (self._expected(path), data):
                raise SaveError(
                    f"{path} was changed by another program since it was opened, so nothing was "
                    "saved. Open it again, or save to a new file."
                )
        with ExitStack() as stack:
            staged = {}
            for path, data in due.items():
                if data is not None:
                    with explained(path):
                        path.parent.mkdir(parents=True, exist_ok=True)
                    staged[path] = stack.enter_context(_staged(path, data, like=path))
            _flush_all(staged)
            for path in due:
                self._back_up(path)
            self.put_in_place(staged, due)
        return list(due)

    def put_in_place(self, staged: dict[Path, Path], due: dict[Path, bytes | None]) -> None:
        for path, data in due.items():
            with explained(path):
                if data is None:
                    path.unlink(missing_ok=True)
                else:
                    staged[path].replace(os.path.realpath(path))
            self.saved[path] = data

    def _expected(self, path: Path) -> bytes | None:
        return self.saved.get(path, self.originals.get(path))

    def _back_up(self, path: Path) -> None:
        backup = backup_of(path)
        if path in self.originals and not os.path.lexists(backup):
            write_atomically(backup, self.originals[path], like=path)


@contextmanager
def _staged(path: Path, data: bytes, like: Path) -> Iterator[Path]:
    """A complete temporary file that, once flushed, can take the place of `path`."""
    target = Path(os.path.realpath(path))
    temporary = _temporary_beside(target)
    try:
        with explained(path):
            if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
                raise SaveError(f"Cannot write {path}: it is read-only, or not a file.")
            with temporary.open("xb") as file:
                if like.exists():
                    with suppress(OSError):  # some file systems have no permissions
                        shutil.copymode(like, temporary)
                file.write(data)
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def _temporary_beside(target: Path) -> Path:
    return target.parent / f".labelproof-{os.urandom(16).hex()}.tmp"


def _flush_all(staged: Mapping[Path, Path]) -> None:
    with ThreadPoolExecutor(_FLUSHED_TOGETHER) as pool:
        list(pool.map(_flush, staged, staged.values()))


def _flush(path: Path, temporary: Path) -> None:
    with explained(path), temporary.open("ab") as file:
        os.fsync(file.fileno())


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SaveError(f"Cannot write {path}: {error.strerror}.") from error
