"""Replacing several files as one, even if the process is killed in between.

The new files wait beside their targets. Writing the journal, which lists them, is the step that
decides the save: whoever finds a journal finishes it.
"""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from labelproof.data.problems import InputError, SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.formats.writing import FileSet, explained, write_atomically


class JournalledFiles(FileSet):
    """A main file, and others in or below its folder."""

    def __init__(self, main: Path) -> None:
        super().__init__()
        self._folder = main.parent
        self._journal = main.with_name(f".{main.name}.labelproof-journal")

    def save(self, edited: Mapping[Path, bytes | None], progress: Progress = quietly) -> list[Path]:
        self.finish()
        return super().save(edited, progress)

    def put_in_place(
        self, staged: dict[Path, Path], due: dict[Path, bytes | None], progress: Progress
    ) -> None:
        if not staged:
            return
        for path, temporary in staged.items():
            with explained(path):
                temporary.replace(_waiting(path))
        with explained(self._journal):
            replaced = {os.path.relpath(path, self._folder): _checksum(path) for path in staged}
        write_atomically(self._journal, msgspec.json.encode(replaced))
        self.saved |= due
        self.finish()

    def finish(self) -> None:
        """Complete a save that was decided, if there is one."""
        if not self._journal.exists():
            return
        with explained(self._journal):
            try:
                entries = msgspec.json.decode(
                    self._journal.read_bytes(), type=dict[str, int | None]
                )
            except msgspec.DecodeError as error:
                raise SaveError(f"{self._journal} is damaged. Delete it to go on.") from error
            if any(Path(name).anchor or ".." in Path(name).parts for name in entries):
                raise SaveError(f"{self._journal} lists files of another set. Delete it to go on.")
            replaced = {self._folder / name: checksum for name, checksum in entries.items()}
            pending = [path for path in replaced if _waiting(path).exists()]
            if changed := [path for path in pending if _checksum(path) != replaced[path]]:
                raise SaveError(
                    f"{changed[0]} was changed by another program after a save was interrupted. "
                    f"To keep the files as they are now, delete {self._journal}."
                )
        for path in pending:
            with explained(path):
                _waiting(path).replace(os.path.realpath(path))
        with explained(self._journal):
            self._journal.unlink()

    def recover(self) -> None:
        """`finish`, before the files are read."""
        try:
            self.finish()
        except SaveError as error:
            raise InputError(f"An interrupted save cannot be completed. {error}") from error


def _waiting(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name}.labelproof-new")


def _checksum(path: Path) -> int | None:
    return zlib.crc32(path.read_bytes()) if path.exists() else None
