"""A set that was written afresh, and whose later saves go there instead of to its source."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from labelproof.formats.capacity import Loss
from labelproof.formats.safe_writing import explained

_NOT_LABELS = ".jpg", ".jpeg", ".cache"


class Copy(NamedTuple):
    path: Path
    format: str
    accepted: frozenset[str]
    """The codes of the losses that the user was told of when the copy was made."""
    checksum: int
    """Of what was written, to notice another program's changes by."""

    def was_changed(self) -> bool:
        return self.path.exists() and checksum_at(self.path) != self.checksum

    def not_yet_accepted(self, losses: Iterable[Loss]) -> list[str]:
        return [loss for loss in losses if loss.code not in self.accepted]


def checksum_at(path: Path) -> int:
    """Of a file, or of a folder's files other than hidden ones, JPEG photos and caches."""
    files = [path] if path.is_file() else path.rglob("[!.]*")
    with explained(path):
        kept = (file for file in files if file.suffix.lower() not in _NOT_LABELS and file.is_file())
        return sum(zlib.crc32(file.read_bytes()) for file in kept)
