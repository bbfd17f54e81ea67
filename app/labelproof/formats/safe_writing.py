"""Writing files so that neither a failure nor another program's changes lose anything."""

import os
import posixpath
import re
import shutil
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.files import MAX_SMALL_FILE_BYTES, read_bytes, tracked

BACKUP_SUFFIX = ".labelproof.bak"
_FLUSHED_TOGETHER = 32  # a disk commits files that wait together in one go
_MOST_IN_BATCH = 64
_COMPARED_AT_ONCE = 2**18
_PAUSES = 0.01, 0.03, 0.1, 0.3, 0.5, 1.0  # seconds between attempts to replace a file
_TEMPORARY = re.compile(r"\.labelproof-(?:(?P<host>\d+)-(?P<process>\d+)-)?[0-9a-f]+\.tmp")
_LONGEST_SAVE = 3600  # seconds


def backup_of(path: Path) -> Path:
    """Where the file as first opened is kept. It exists once the file has been saved."""
    return Path(f"{path}{BACKUP_SUFFIX}")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file in one step, following links. It keeps its permissions."""
    target = _followed(path)
    _clear_leftovers([target.parent])
    with closing(_Staging()) as staged:
        staged.add(target, data, like=path)
        _flush(list(staged.items()))
        replace_file(staged[target], target)
    flush_folders([target.parent])


def write_new_folder(path: Path, contents: Mapping[str, bytes], progress: Progress) -> None:
    """Fill a hidden folder and then give it its name, so that it appears complete or not at all."""
    target = Path(os.path.realpath(path))
    temporary = _temporary_beside(target)
    folders = [temporary / name for name in {"", *map(posixpath.dirname, contents)}]
    _clear_leftovers([target.parent])
    try:
        with explained(path):
            for folder in folders:
                folder.mkdir(parents=True, exist_ok=True)
        written = []
        for name in tracked(list(contents), tr("Writing files"), progress):
            written.append((shown := f"{path}{os.sep}{name}", file := temporary / name))
            with explained(shown):
                file.write_bytes(contents[name])
        _flush_all(written, progress)
        flush_folders(_with_parents(folders, temporary))
        replace_file(temporary, target)
        flush_folders([target.parent])
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def replace_file(new: Path, path: Path) -> None:
    """Rename `new` to `path`. Windows refuses for a moment while a virus scanner reads either."""
    with explained(path):
        for pause in _PAUSES:
            with suppress(PermissionError):
                new.replace(path)
                return
            time.sleep(pause)
        new.replace(path)


def flush_folders(folders: Iterable[Path]) -> None:
    """Make new names outlast a power cut. Windows and some network drives offer no way to."""
    for folder in set(folders):
        with suppress(OSError):
            _sync(folder, os.O_RDONLY)


class FileSet:
    """The files of one source: as first read, and as last saved."""

    def __init__(self) -> None:
        self.originals: dict[Path, bytes] = {}
        self.saved: dict[Path, bytes | None] = {}  # None: no such file
        self.others: Sequence[Path] = ()
        """Files of the set that are read only when they are needed."""
        self._shared_links: set[Path] = set()
        self._checksums: dict[Path, tuple[bytes | None, int]] = {}

    def read(self, path: Path, limit: int = MAX_SMALL_FILE_BYTES) -> bytes:
        self.originals[path] = data = read_bytes(path, limit)
        return data

    def checksum(self, path: Path) -> int:
        """Of a file as it was last read or written."""
        data, known = self._expected(path), self._checksums.get(path)
        if known is None or known[0] is not data:
            known = self._checksums[path] = data, zlib.crc32(data or b"")
        return known[1]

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
        if not due:
            return []
        unshared = self._unshared(due)
        targets = {path: self.target_of(path) for path in unshared | due}
        _refuse_to_write_twice(targets)
        folders = {os.path.dirname(path) for path in (*self.originals, *targets.values())}  # noqa: PTH120
        _clear_leftovers(map(Path, folders))
        with closing(_Staging()) as staged, closing(_Staging()) as backups:
            for path, data in tracked([*(unshared | due).items()], tr("Writing files"), progress):
                if data is not None:
                    staged.add(targets[path], data, like=path, in_new_folder=True)
                if path in due and path in self.originals and not os.path.lexists(backup_of(path)):
                    backups.add(backup_of(path), self.originals[path], like=path)
            _flush_all([*staged.items(), *backups.items()], progress)
            for path, data in tracked(
                [*(unshared | due).items()], tr("Checking the files"), progress
            ):
                self._refuse_if_changed(path, data)
            progress(tr("Keeping the originals"), None)
            told = partial(_without_cancelling, progress)
            for backup in tracked(list(backups), tr("Keeping the originals"), told):
                replace_file(backups[backup], backup)
            flush_folders(backup.parent for backup in backups)
            for link in unshared.keys() - due.keys():
                replace_file(staged[link], link)
            new = {path: staged[targets[path]] for path, data in due.items() if data is not None}
            self.put_in_place(new, due, told)
        return list(due)

    def restore(self, paths: Collection[Path], checksum: int) -> list[Path]:
        """Give files the content of their backups, if their checksums then add up to that."""
        backups = {p: backup_of(p) for p in paths if backup_of(p).is_file()}
        with explained(next(iter(backups), "")):
            first = {path: backup.read_bytes() for path, backup in backups.items()}
        total = sum(zlib.crc32(first[p]) if p in first else self.checksum(p) for p in paths)
        return self.save(self.saved | first) if total == checksum else []

    def put_in_place(
        self, staged: dict[Path, Path], due: dict[Path, bytes | None], progress: Progress
    ) -> None:
        for path, data in tracked(list(due.items()), tr("Putting the files in place"), progress):
            if data is None:
                with explained(path):
                    path.unlink(missing_ok=True)
            else:
                replace_file(staged[path], self.target_of(path))
            self.saved[path] = data
        flush_folders(self.target_of(path).parent for path in due)

    def target_of(self, path: Path) -> Path:
        """The file that a save replaces: where a link leads, unless others lead there too."""
        return path if path in self._shared_links else _followed(path)

    def _unshared(self, due: Mapping[Path, bytes | None]) -> dict[Path, bytes | None]:
        """The links that must become files of their own, with what they hold so far.

        An edit would otherwise show in every file of the set that is the same file.
        """
        paths, sharing = {*self.originals, *self.others}, defaultdict(list)
        for link in filter(os.path.islink, paths):
            sharing[_followed(link)].append(link)
        if not sharing:
            return {}
        real = cache(os.path.realpath)
        own = {Path(real(path.parent), path.name): path for path in paths}
        unshared = {}
        for target, links in sharing.items():
            if len(links) > 1 or target in own:
                self._shared_links.update(links)
            for link in self._shared_links.intersection(links):
                if link in due or own.get(target) in due:
                    unshared[link] = (
                        self._expected(link) if link in self.originals else self.read(link)
                    )
        return unshared

    def _expected(self, path: Path) -> bytes | None:
        return self.saved.get(path, self.originals.get(path))

    def _refuse_if_changed(self, path: Path, new: bytes | None) -> None:
        with explained(path):
            is_known = _holds(path, self._expected(path)) or _holds(path, new)
        if not is_known:
            raise SaveError(
                tr(
                    "{path} was changed by another program since it was opened, so nothing was "
                    "saved. Open it again, or save to a new file.",
                    path=path,
                )
            )


def _refuse_to_write_twice(targets: Mapping[Path, Path]) -> None:
    """Two names are one file where a folder is a link to another."""
    real, first = cache(os.path.realpath), dict[tuple[str, str], Path]()
    for path, target in targets.items():
        if (other := first.setdefault((real(target.parent), target.name), path)) != path:
            raise SaveError(
                tr(
                    "{path} and {other} are one file, through a linked folder, so nothing was "
                    "saved. Save to a new folder.",
                    path=path,
                    other=other,
                )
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

    def add(self, path: Path, data: bytes, like: Path, in_new_folder: bool = False) -> None:
        with explained(path):
            if not path.exists():
                if in_new_folder:
                    path.parent.mkdir(parents=True, exist_ok=True)
            elif not (path.is_file() and os.access(path, os.W_OK)):
                message = tr("Cannot write {path}: it is read-only, or not a file.", path=path)
                raise SaveError(message)
            self[path] = _temporary_beside(path)
            with self[path].open("xb") as file:
                with suppress(OSError):  # it may be new, and some file systems have no permissions
                    shutil.copymode(like, self[path])
                file.write(data)

    def close(self) -> None:
        """Remove those that were not put in place."""
        for temporary in self.values():
            with suppress(OSError):
                temporary.unlink()


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114


def _temporary_beside(target: Path) -> Path:
    return target.parent / f".labelproof-{_host()}-{os.getpid()}-{os.urandom(12).hex()}.tmp"


@cache
def _host() -> int:
    """Tells this computer from others that write to the same network drive."""
    from platform import node

    return zlib.crc32(os.fsencode(node()))


def _clear_leftovers(folders: Iterable[Path]) -> None:
    """Remove the temporary files of saves that were killed."""
    for folder in folders:
        with suppress(OSError):
            for found in filter(None, map(_TEMPORARY.fullmatch, os.listdir(folder))):  # noqa: PTH208
                if _may_be_in_use(path := folder / found[0], *found.groups()):
                    continue
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def _may_be_in_use(temporary: Path, host: str | None, process: str) -> bool:
    """Where its process cannot be asked after, only its age tells."""
    if host is None or time.time() - temporary.lstat().st_mtime > _LONGEST_SAVE:
        return False
    if os.name == "posix" and int(host) == _host():
        try:
            os.kill(int(process), 0)  # sends no signal
        except (OSError, OverflowError) as error:
            return isinstance(error, PermissionError)  # it is another user's
    return True


def _with_parents(folders: list[Path], top: Path) -> set[Path]:
    return {f for folder in folders for f in (folder, *folder.parents) if f.is_relative_to(top)}


def _flush_all(files: Sequence[tuple[Path | str, Path]], progress: Progress) -> None:
    from concurrent.futures import ThreadPoolExecutor

    size = min(len(files) // _FLUSHED_TOGETHER + 1, _MOST_IN_BATCH)
    batches = [files[start : start + size] for start in range(0, len(files), size)]
    pool = ThreadPoolExecutor(_FLUSHED_TOGETHER)
    try:
        for done, _ in enumerate(pool.map(_flush, batches), 1):
            progress(tr("Waiting for the disk"), done / len(batches))
    finally:
        pool.shutdown(cancel_futures=True)


def _flush(files: Sequence[tuple[Path | str, Path]]) -> None:
    """Each temporary file comes after the name that the user knows it by."""
    for path, temporary in files:
        with explained(path):
            _sync(temporary, os.O_WRONLY)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def explained(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = tr("Cannot write {path}: {cause}.", path=path, cause=error.strerror)
        raise SaveError(message) from error
