"""A set that was written afresh, and whose later saves go there instead of to its source."""

import zlib
from pathlib import Path
from typing import NamedTuple

from labelproof.formats.writing import explained

_PHOTOS = ".jpg", ".jpeg"


class Copy(NamedTuple):
    path: Path
    format: str
    losses: list[str]
    checksum: int
    """Of what was written, to notice another program's changes by."""

    def was_changed(self) -> bool:
        return self.path.exists() and checksum_at(self.path) != self.checksum

    def not_yet_accepted(self, losses: list[str]) -> list[str]:
        """Those of other kinds than the user was told of when the copy was made."""
        accepted = set(map(_kind, self.losses))
        return [loss for loss in losses if _kind(loss) not in accepted]


def checksum_at(path: Path) -> int:
    """Of a file, or of a folder's files other than hidden ones and JPEG photos."""
    files = [path] if path.is_file() else path.rglob("[!.]*")
    with explained(path):
        kept = (file for file in files if file.is_file() and file.suffix.lower() not in _PHOTOS)
        return sum(zlib.crc32(file.read_bytes()) for file in kept)


def _kind(loss: str) -> str:
    """A sentence about a loss, without its counts and examples."""
    return loss.partition(" (")[0]
