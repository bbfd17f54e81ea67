"""A label map's pixels as an image file stores them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.run_maps import RunMap
from labelproof.formats.maps.repainting import Repainted
from labelproof.formats.maps.tables import packed

COLOUR_BITS = 24


class StoredRuns(NamedTuple):
    """A picture's indices, grey levels or colours."""

    runs: RunMap
    is_colour: bool
    palette: Sequence[int] = ()


class Picture(NamedTuple):
    pixels: NDArray[Any]
    """One number each. Its low `bits` are an index, a grey level or a colour; the rest is alpha."""
    bits: int
    palette: Sequence[int] = ()
    """Packed colours, if the pixels are indices."""

    @property
    def is_colour(self) -> bool:
        return self.bits == COLOUR_BITS

    def runs(self) -> RunMap:
        runs = RunMap.of(self.pixels)
        has_alpha = self.bits < 8 * self.pixels.itemsize
        return runs.with_values(runs.values & (2**self.bits - 1)) if has_alpha else runs

    def stored_runs(self) -> StoredRuns:
        return StoredRuns(self.runs(), self.is_colour, self.palette)

    def repainted(self, change: Repainted) -> "Picture":
        """With the changed pixels set, and their alpha kept."""
        where, values = change.pixels(0, 2**self.bits - 1, f"a map of {self.bits} bits")
        pixels = self.pixels.copy()
        pixels[where] = pixels[where].astype(np.int64) >> self.bits << self.bits | values
        return self._replace(pixels=pixels)


def palette_from(triples: bytes) -> list[int]:
    return list(map(packed, triples[::3], triples[1::3], triples[2::3]))


def palette_bytes(picture: Picture) -> bytes:
    """The palette, lengthened with greys if an index lies beyond it."""
    extra = range(len(picture.palette), int(picture.pixels.max()) + 1)
    colours = [*picture.palette, *(packed(level, level, level) for level in extra)]
    return b"".join(colour.to_bytes(3, "little") for colour in colours)
