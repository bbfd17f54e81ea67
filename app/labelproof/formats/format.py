"""What the table knows of a format: how to find its files, recognise them and read them."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.source import Source


class Wants(Struct, frozen=True):
    """How a task reads files that can be read in several ways. None leaves it to the files."""

    image_classes: bool | None = False
    """Whether the tags of whole images are the labels."""
    painted_shapes: bool | None = False
    """Whether polygons and masks are painted into semantic maps."""
    coco_files: str = "instances_"
    """How the names of its files begin, in a folder with all of COCO's."""


ANY_TASK = Wants(image_classes=None, painted_shapes=None)


class Input(Struct, frozen=True):
    path: Path
    format: str | None = None
    """One of `FORMAT_NAMES`; recognised from the files if None."""
    classes: Path | None = None
    """A list of class names, for files that have only numbers."""
    splits: frozenset[str] | None = None
    """The splits that are wanted. A reader may skip the others, and then fills `Source.splits`."""
    encoding: str | None = None
    """Of text files that are not Unicode."""
    ignore: tuple[int, ...] = ()
    """The values of label maps to leave out. Empty for the format's own."""
    wants: Wants = ANY_TASK
    """Those of the task that was asked for."""
    hierarchy: Path | None = None
    """A file that says which classes are kinds of which."""
    by: str | None = None
    """The field that tells the annotators of one file apart."""
    data: object = None
    """Labels in memory. `path` is then only their name."""

    def expects_image_classes(self, truth: Source | None) -> bool:
        return truth.labels_images if truth else bool(self.wants.image_classes)


class Recognised(Struct, frozen=True):
    description: str
    role: Literal["ground_truth", "predictions", "photos"]


class Format(Struct, frozen=True):
    description: str
    read: Callable[[Input, list[str], Progress], Source]
    recognise: Callable[[Path, list[str]], Recognised | None] | None = None
    """None for a reading that must be asked for. The list holds the files below a folder."""


class UnclearLayout(Exception):
    """Raised by a reader whose files fit several formats, given by name."""

    def __init__(self, reason: str, formats: list[str]) -> None:
        super().__init__(reason)
        self.formats = formats


class SeveralFiles(InputError):
    """A folder has more than one file of a format. They may be the splits of one set."""

    def __init__(self, folder: Path, title: str, found: dict[Path, Recognised]) -> None:
        message = tr(
            "{path} holds several {format} files. Choose one: {names}.",
            path=folder,
            format=title,
            names=", ".join(file.relative_to(folder).as_posix() for file in list(found)[:10]),
        )
        super().__init__(message)
        self.found = found


_MOST_FILES_TRIED = 50


class SingleFile(Struct, frozen=True):
    title: str
    suffixes: tuple[str, ...]
    """Of the files that are tried in a folder."""
    guess: Callable[[Path], Recognised | None]

    def recognise(self, path: Path, listing: list[str]) -> Recognised | None:
        return next(filter(None, map(self.guess, self._candidates(path, listing))), None)

    def find(self, path: Path, listing: list[str]) -> Path:
        """The file that was given, or the only one of this format in the folder, or else below."""
        if not path.is_dir():
            return path
        guesses = ((file, self.guess(file)) for file in self._candidates(path, listing))
        if not (found := {file: guess for file, guess in guesses if guess}):
            raise InputError(tr("{path} holds no {format} file.", path=path, format=self.title))
        found = {file: guess for file, guess in found.items() if file.parent == path} or found
        if len(found) > 1:
            raise SeveralFiles(path, self.title, found)
        return next(iter(found))

    def _candidates(self, path: Path, listing: list[str]) -> list[Path]:
        if not path.is_dir():
            return [path]
        names = [name for name in listing if name.lower().endswith(self.suffixes)]
        return [path / name for name in names[:_MOST_FILES_TRIED]]
