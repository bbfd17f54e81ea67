"""Decoding and measuring the maps of one image. This needs no source, so any process can do it."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.data.masks import Size
from labelproof.data.problems import InputError
from labelproof.data.run_maps import Patches, RunMap, Shared
from labelproof.data.words import tr
from labelproof.formats import files
from labelproof.formats.photos import MAX_PIXELS

MAX_RUNS = 50_000_000
MAX_SCORES = 1_000_000_000
MAX_VALUE = 2**24 - 1
MAX_CLASSES_IN_MAP = 2_000
MAX_SEGMENTS_IN_MAP = 100_000
MAX_CLASSES = 10_000

Decoder = Callable[[Any], RunMap]
"""From a map's content to its values. It may raise `Unreadable`."""


class Unreadable(Exception):
    """One map cannot be read. The message is a sentence without its full stop."""


class HoldsFractions(Unreadable):
    """What is not labels at all, rather than one damaged map."""


class CannotHold(Exception):
    """One map cannot hold its edits. The message is a sentence without its full stop."""


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise Unreadable(
            tr("A map is empty, or has more than the limit of {most:,} pixels", most=MAX_PIXELS)
        )


def damaged() -> Unreadable:
    return Unreadable(tr("A map is damaged, or is not a picture"))


class Scanned(NamedTuple):
    """What a map holds, without its pixels."""

    image: int
    problem: Unreadable | None = None
    checksum: int = 0
    size: Size = (0, 0)
    areas: dict[int, int] = {}  # noqa: RUF012
    """By value, ascending. Empty if there is no map."""
    bounds: Floats = np.empty((0, 4))


class StoredMap(NamedTuple):
    """One set's map of one of the project's images."""

    image: int
    content: Any
    """A file to read, or else what `decode` takes. None if the set has no map for the image."""
    decode: Decoder
    most_values: int
    cached: bytes | None = None
    """What an earlier scan of the same file gave."""
    is_kept: bool = False
    """Whether the scan is wanted for the cache."""

    def scan(self) -> tuple[RunMap | None, Scanned]:
        """The runs hold the positions of their values in `Scanned.areas`."""
        if self.cached and (earlier := _unpacked(self.cached, self.image)):
            return earlier
        if (data := self.content) is None:
            return None, Scanned(self.image)
        try:
            data = files.read_bytes(data, files.MAX_FILE_BYTES) if isinstance(data, Path) else data
            values, runs = self._numbered(self.decode(data))
        except Unreadable as error:
            return None, Scanned(self.image, type(error)(str(error)))  # without its frames
        except InputError:
            problem = Unreadable(tr("A map is missing, or its file cannot be opened"))
            return None, Scanned(self.image, problem)
        areas, bounds = runs.extents(len(values))
        by_value = dict(zip(values.tolist(), areas.tolist(), strict=True))
        checksum = zlib.crc32(data) if isinstance(data, bytes) else 0
        return runs, Scanned(self.image, None, checksum, runs.size, by_value, bounds)

    def _numbered(self, runs: RunMap) -> tuple[Ints, RunMap]:
        if len(runs.starts) > MAX_RUNS:
            raise Unreadable(
                tr("A map changes value more than the limit of {most:,} times", most=MAX_RUNS)
            )
        values, runs = runs.numbered()
        if len(values) > self.most_values:
            raise Unreadable(
                tr("A map has more than the limit of {most:,} values", most=self.most_values)
            )
        return values, runs


class _Packed(msgspec.Struct, array_like=True):
    """A scan as the cache keeps it. No run is longer than a column."""

    checksum: int
    size: Size
    areas: dict[int, int]
    bounds: bytes
    lengths: bytes
    positions: bytes

    @property
    def types(self) -> tuple[np.dtype[Any], ...]:
        return np.min_scalar_type(self.size[1]), np.min_scalar_type(len(self.areas))


def _packed(runs: RunMap, scan: Scanned) -> bytes:
    packed = _Packed(
        scan.checksum, scan.size, scan.areas, scan.bounds.astype(np.int32).tobytes(), b"", b""
    )
    columns = zip((runs.lengths, runs.values), packed.types, strict=True)
    packed.lengths, packed.positions = (column.astype(type).tobytes() for column, type in columns)
    data = msgspec.msgpack.encode(packed)
    return zlib.crc32(data).to_bytes(4) + data


def _unpacked(data: bytes, image: int) -> tuple[RunMap, Scanned] | None:
    """None if the cache is damaged."""
    if zlib.crc32(data[4:]).to_bytes(4) != data[:4]:
        return None
    packed = msgspec.msgpack.decode(data[4:], type=_Packed)
    columns = zip((packed.lengths, packed.positions), packed.types, strict=True)
    lengths, positions = (np.frombuffer(column, type).astype(np.int64) for column, type in columns)
    bounds = np.frombuffer(packed.bounds, np.int32).reshape(-1, 4).astype(np.float64)
    scan = Scanned(image, None, packed.checksum, packed.size, packed.areas, bounds)
    return RunMap(lengths.cumsum() - lengths, positions, packed.size), scan


class ImageScan(NamedTuple):
    """What decoding an image's maps gave. The tables hold positions in `Scanned.areas`."""

    image: int
    summaries: list[Scanned]
    tables: list[tuple[Shared, Patches | None]]
    """Of the first map with each of the others."""
    packed: bytes | None = None
    """The first map, for the cache."""


def scan_image(stored: list[StoredMap], size: Size, with_patches: bool) -> ImageScan:
    read = [one.scan() for one in stored]
    maps = [runs if runs and runs.size == size else RunMap.of_masks([], size) for runs, _ in read]
    tables = [
        (Shared.between(maps[0], other), Patches.between(maps[0], other) if with_patches else None)
        for other in maps[1:] or [RunMap.of_masks([], size)]
    ]
    first, summary = read[0]
    packed = _packed(first, summary) if first and stored[0].is_kept else None
    return ImageScan(stored[0].image, [summary for _, summary in read], tables, packed)
