"""Writing files so that neither a failure nor another program's changes lose anything."""

import os
import posixpath
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.formats.files import MAX_SMALL_FILE_BYTES, read_bytes, tracked

BACKUP_SUFFIX = ".labelproof.bak"
_FLUSHED_TOGETHER = 32  # a disk commits files that wait together in one go
_MOST_IN_BATCH = 64
_COMPARED_AT_ONCE = 2**18


def backup_of(path: Path) -> Path:
    """Where the file as first opened is kept. It exists once the file has been saved."""
    return Path(f"{path}{BACKUP_SUFFIX}")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file in one step, following links. It keeps its permissions."""
    with closing(_Staging()) as staged:
        staged.add(path, data, like=path)
        _flush(list(staged.items()))
        _replace(path, staged[path])


def write_new_folder(path: Path, contents: Mapping[str, bytes], progress: Progress) -> None:
    """Fill a hidden folder and then give it its name, so that it appears complete or not at all."""
    target = Path(os.path.realpath(path))
    temporary = _temporary_beside(target)
    try:
        with explained(path):
            for folder in {"", *map(posixpath.dirname, contents)}:
                (temporary / folder).mkdir(parents=True, exist_ok=True)
        written = []
        for name in tracked(list(contents), "Writing files", progress):
            written.append((shown := f"{path}{os.sep}{name}", file := temporary / name))
            with explained(shown):
                file.write_bytes(contents[name])
        _flush_all(written, progress)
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
        self.originals[path] = data = read_bytes(path, limit)
        return data

    def owns(self, path: Path) -> bool:
        """Whether it is one of the files or their backups, by whatever name."""
        own, path = self.originals | self.saved, Path(str(path).removesuffix(BACKUP_SUFFIX))
        if not os.path.isfile(path):  # noqa: PTH113
            return path in own
        return any(map(path.samefile, filter(os.path.isfile, own)))

    def save(self, edited: Mapping[Path, bytes | None], progress: Progress = quietly) -> list[Path]:
        """Give `edited` files their new content (None removes one), and others their original.

        Nothing is in place until all is on the disk, and from then on `progress` cannot cancel.
        """
        wanted = {path: self.originals.get(path) for path in self.saved} | dict(edited)
        due = {path: data for path, data in wanted.items() if data != self._expected(path)}
        with closing(_Staging()) as staged, closing(_Staging()) as backups:
            for path, data in tracked(list(due.items()), "Writing files", progress):
                if data is not None:
                    with explained(path):
                        path.parent.mkdir(parents=True, exist_ok=True)
                    staged.add(path, data, like=path)
                if path in self.originals and not os.path.lexists(backup := backup_of(path)):
                    backups.add(backup, self.originals[path], like=path)
            _flush_all([*staged.items(), *backups.items()], progress)
            for path, data in tracked(list(due.items()), "Checking the files", progress):
                self._refuse_if_changed(path, data)
            progress("Keeping the originals", None)
            told = partial(_without_cancelling, progress)
            for backup in tracked(list(backups), "Keeping the originals", told):
                _replace(backup, backups[backup])
            self.put_in_place(staged, due, told)
        return list(due)

    def put_in_place(
        self, staged: dict[Path, Path], due: dict[Path, bytes | None], progress: Progress
    ) -> None:
        for path, data in tracked(list(due.items()), "Putting the files in place", progress):
            if data is None:
                with explained(path):
                    path.unlink(missing_ok=True)
            else:
                _replace(path, staged[path])
            self.saved[path] = data

    def _expected(self, path: Path) -> bytes | None:
        return self.saved.get(path, self.originals.get(path))

    def _refuse_if_changed(self, path: Path, new: bytes | None) -> None:
        with explained(path):
            is_known = _holds(path, self._expected(path)) or _holds(path, new)
        if not is_known:
            raise SaveError(
                f"{path} was changed by another program since it was opened, so nothing was "
                "saved. Open it again, or save to a new file."
            )


def _without_cancelling(progress: Progress, step: str, done: float | None) -> None:
    with suppress(Exception):
        progress(step, done)


def _holds(path: Path, data: bytes | None) -> bool:
    if data is None or not path.exists():
        return data is None and not path.exists()
    with path.open("rb", buffering=0) as file:
        while piece := file.read(_COMPARED_AT_ONCE):
            if not data.startswith(piece, file.tell() - len(piece)):
                return False
        return file.tell() == len(data)


class _Staging(dict[Path, Path]):
    """Complete temporary files that, once flushed, can take the place of their keys."""

    def add(self, path: Path, data: bytes, like: Path) -> None:
        target = _followed(path)
        with explained(path):
            if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
                raise SaveError(f"Cannot write {path}: it is read-only, or not a file.")
            self[path] = _temporary_beside(target)
            with self[path].open("xb") as file:
                with suppress(OSError):  # it may be new, and some file systems have no permissions
                    shutil.copymode(like, self[path])
                file.write(data)

    def close(self) -> None:
        """Remove those that were not put in place."""
        for temporary in self.values():
            with suppress(OSError):
                temporary.unlink()


def _replace(path: Path, temporary: Path) -> None:
    with explained(path):
        temporary.replace(_followed(path))


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114


def _temporary_beside(target: Path) -> Path:
    return target.parent / f".labelproof-{os.urandom(16).hex()}.tmp"


def _flush_all(files: Sequence[tuple[Path | str, Path]], progress: Progress) -> None:
    size = min(len(files) // _FLUSHED_TOGETHER + 1, _MOST_IN_BATCH)
    batches = [files[start : start + size] for start in range(0, len(files), size)]
    pool = ThreadPoolExecutor(_FLUSHED_TOGETHER)
    try:
        for done, _ in enumerate(pool.map(_flush, batches), 1):
            progress("Waiting for the disk", done / len(batches))
    finally:
        pool.shutdown(cancel_futures=True)


def _flush(files: Sequence[tuple[Path | str, Path]]) -> None:
    """Each temporary file comes after the name that the user knows it by."""
    for path, temporary in files:
        with explained(path):
            descriptor = os.open(temporary, os.O_WRONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


@contextmanager
def explained(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SaveError(f"Cannot write {path}: {error.strerror}.") from error
