"""Zip archives, which are unpacked into a temporary folder that lasts as long as their set."""

import os
import shutil
import stat
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.names import is_photo
from labelproof.formats.source import Source

MAX_GROWTH = 200
"""How many times its own size an archive may unpack to, once that is over `_ALWAYS_UNPACKED`."""
_ALWAYS_UNPACKED = 2**29
_SAMPLED_PHOTOS = 100
_DEPTH = 4  # so that no search above the set's folder leaves the temporary one


class Unpacked:
    def __init__(self, archive: Path) -> None:
        self.archive = archive
        self._temporary = tempfile.mkdtemp(prefix="labelproof-")
        self.root = self.folder = Path(self._temporary, *"_" * _DEPTH, archive.stem)
        """What stands for the archive, and the folder in it that holds all of its files."""
        self.remove = weakref.finalize(self, _remove, self._temporary, os.getpid())

    def adopt(self, source: Source) -> Source:
        """Make a set that was read from the folder stand for the archive."""
        if source.path in (originals := source.files.originals):
            originals[self.archive] = originals.pop(source.path)
        source.unpacked, source.writable, source.path = source.path, False, self.archive
        source.faults.shown_as = str(self.root), str(self.archive)
        self.remove.detach()
        weakref.finalize(source, _remove, self._temporary, os.getpid())
        return source


def _remove(folder: str, process: int) -> None:
    if os.getpid() == process:  # and not a worker that was forked from it
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def unpacked(
    archive: Path, encoding: str | None, progress: Progress, sample: bool = False
) -> Iterator[Unpacked]:
    """Errors inside the block name the archive. A `sample` has only some of the pictures."""
    result = Unpacked(archive)
    try:
        _extract(archive, result.root, encoding, progress, sample)
        while (found := files.list_folder(result.folder))[0] == [] and len(found[1]) == 1:
            result.folder /= found[1][0]
        yield result
    except BaseException as error:
        result.remove()
        if isinstance(error, InputError):
            error.args = (str(error).replace(str(result.root), str(archive)),)
        raise


def _extract(
    archive: Path, folder: Path, encoding: str | None, progress: Progress, sample: bool
) -> None:
    try:
        folder.mkdir(parents=True)
        with ZipFile(archive, metadata_encoding=encoding or "utf-8") as opened:
            members = [member for member in opened.infolist() if not member.is_dir()]
            _refuse_unsafe(archive, members)
            _refuse_huge(archive, members, shutil.disk_usage(folder).free)
            if sample:
                pictures = [member for member in members if is_photo(member.filename)]
                members = [member for member in members if not is_photo(member.filename)]
                members += pictures[:: len(pictures) // _SAMPLED_PHOTOS + 1]
            for member in files.tracked(members, tr("Unpacking"), progress):
                target = folder.joinpath(*PureWindowsPath(member.filename).parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with opened.open(member) as content, target.open("wb") as file:
                    shutil.copyfileobj(content, file)
    except UnicodeDecodeError as error:
        message = tr(
            "The file names in {path} are not {encoding} text. Name their encoding with "
            "--encoding, such as gbk or cp437.",
            path=archive,
            encoding=encoding or "UTF-8",
        )
        raise InputError(message) from error
    except (OSError, BadZipFile, EOFError, RuntimeError, ValueError, zlib.error) as error:
        message = tr("Cannot unpack {path}: {cause}.", path=archive, cause=error)
        raise InputError(message) from error


def _refuse_unsafe(archive: Path, members: list[ZipInfo]) -> None:
    for member in members:
        name = PureWindowsPath(member.filename)  # which takes either kind of slash
        if name.anchor or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
            message = tr(
                "{path} is not opened, since {name} in it is a link or leads out of the archive.",
                path=archive,
                name=member.filename,
            )
            raise InputError(message)


def _refuse_huge(archive: Path, members: list[ZipInfo], free: int) -> None:
    size = sum(member.file_size for member in members)
    limit = min(max(MAX_GROWTH * archive.stat().st_size, _ALWAYS_UNPACKED), free)
    if size > limit or len(members) > files.MAX_FILES:
        message = tr(
            "{path} unpacks to {count:,} files and {size:,} MB, which is too much for a temporary "
            "folder. Unpack it yourself, and open the folder.",
            path=archive,
            count=len(members),
            size=size // 2**20,
        )
        raise InputError(message)
