"""Decoding and measuring the maps of one image. This needs no source, so any process can do it."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.run_maps import Patches, RunMap, Shared
from labelproof.formats import files
from labelproof.formats.maps.limits import MAX_RUNS, Unreadable

Decoder = Callable[[bytes], RunMap]


class Scanned(NamedTuple):
    """What a map holds, without its pixels."""

    image: int
    problem: str | None = None
    """Why the map could not be read."""
    checksum: int = 0
    size: Size = (0, 0)
    areas: dict[int, int] = {}  # noqa: RUF012
    """By value, ascending. Empty if there is no map."""
    bounds: Floats = np.empty((0, 4))


class StoredMap(NamedTuple):
    """One set's map of one of the project's images."""

    image: int
    content: Path | bytes | None
    """Its file, or what that held before a save. None if the set has no map for the image."""
    decode: Decoder
    most_values: int

    def scan(self) -> tuple[RunMap | None, Scanned]:
        """The runs hold the positions of their values in `Scanned.areas`."""
        if (data := self.content) is None:
            return None, Scanned(self.image)
        try:
            data = files.read_bytes(data, files.MAX_FILE_BYTES) if isinstance(data, Path) else data
            runs = self.decode(data)
            if len(runs.starts) > MAX_RUNS:
                raise Unreadable(f"A map changes value more than the limit of {MAX_RUNS:,} times")
            values, runs = runs.numbered()
            if len(values) > self.most_values:
                raise Unreadable(f"A map has more than the limit of {self.most_values:,} values")
        except Unreadable as error:
            return None, Scanned(self.image, str(error))
        except InputError:
            return None, Scanned(self.image, "A map is missing, or its file cannot be opened")
        areas, bounds = runs.extents(len(values))
        by_value = dict(zip(values.tolist(), areas.tolist(), strict=True))
        return runs, Scanned(self.image, None, zlib.crc32(data), runs.size, by_value, bounds)


class ImageScan(NamedTuple):
    """What decoding an image's maps gave. The tables hold positions in `Scanned.areas`."""

    image: int
    summaries: list[Scanned]
    tables: list[tuple[Shared, Patches | None]]
    """Of the first map with each of the others."""


def scan_image(stored: list[StoredMap], size: Size, with_patches: bool) -> ImageScan:
    read = [one.scan() for one in stored]
    maps = [runs if runs and runs.size == size else RunMap.of_masks([], size) for runs, _ in read]
    tables = [
        (Shared.between(maps[0], other), Patches.between(maps[0], other) if with_patches else None)
        for other in maps[1:] or [RunMap.of_masks([], size)]
    ]
    return ImageScan(stored[0].image, [summary for _, summary in read], tables)
