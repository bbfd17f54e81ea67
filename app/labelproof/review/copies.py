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


def checksum_at(path: Path) -> int:
    """Of a file, or of a folder's files other than hidden ones and JPEG photos."""
    files = [path] if path.is_file() else path.rglob("[!.]*")
    with explained(path):
        kept = (file for file in files if file.is_file() and file.suffix.lower() not in _PHOTOS)
        return sum(zlib.crc32(file.read_bytes()) for file in kept)
