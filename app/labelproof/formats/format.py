"""What the table knows of a format: how to recognise it and read it."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labelproof.data.progress import Progress
from labelproof.formats.source import Source


class Input(Struct, frozen=True):
    path: Path
    format: str | None = None
    """One of `FORMAT_NAMES`; recognised from the files if None."""
    classes: Path | None = None
    """A list of class names, for files that have only numbers."""
    splits: frozenset[str] | None = None
    """The only splits to read, as `ImageEntry.split` names them."""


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
