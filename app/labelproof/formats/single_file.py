"""Finding the file of a format that has one for the whole set."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from labelproof.data.problems import InputError
from labelproof.formats.format import Recognised

_MOST_FILES_TRIED = 50


class SingleFile(Struct, frozen=True):
    title: str
    suffixes: tuple[str, ...]
    """Of the files that are tried in a folder."""
    guess: Callable[[Path], Recognised | None]

    def recognise(self, path: Path, listing: list[str]) -> Recognised | None:
        return next(filter(None, map(self.guess, self._candidates(path, listing))), None)

    def find(self, path: Path, listing: list[str]) -> Path:
        """The file that was given, or the only one of this format in the folder."""
        if not path.is_dir():
            return path
        found = list(filter(self.guess, self._candidates(path, listing)))
        if not found:
            raise InputError(f"{path} holds no {self.title} file.")
        if len(found) > 1:
            names = ", ".join(file.relative_to(path).as_posix() for file in found[:10])
            raise InputError(f"{path} holds several {self.title} files. Choose one: {names}.")
        return found[0]

    def _candidates(self, path: Path, listing: list[str]) -> list[Path]:
        if not path.is_dir():
            return [path]
        names = [name for name in listing if name.lower().endswith(self.suffixes)]
        return [path / name for name in names[:_MOST_FILES_TRIED]]
