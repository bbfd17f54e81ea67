"""A label map's pixels as an image file stores them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.run_maps import RunMap
from labelproof.formats.maps.repainting import Repainted
from labelproof.formats.maps.tables import packed

COLOUR_BITS = 24


class Picture(NamedTuple):
    pixels: NDArray[Any]
    """By row, column and channel: an index, a grey level or three colours, then perhaps alpha."""
    bits: int
    """Of a pixel's value, which leaves out alpha."""
    palette: Sequence[int] = ()
    """Packed colours, if the pixels are indices."""

    @staticmethod
    def of(runs: RunMap, bits: int, palette: Sequence[int] = ()) -> "Picture":
        """With 8 or 16 bits, or in colour."""
        if bits == COLOUR_BITS:
            return Picture(_channels(runs.dense(np.uint32).T), bits)
        return Picture(runs.dense(np.uint8 if bits == 8 else np.uint16).T[..., None], bits, palette)

    @property
    def is_colour(self) -> bool:
        return self.bits == COLOUR_BITS

    def runs(self) -> RunMap:
        runs = RunMap.of(self.pixels)
        has_alpha = self.pixels.shape[2] in (2, 4)
        return runs.with_values(runs.values & (2**self.bits - 1)) if has_alpha else runs

    def repainted(self, change: Repainted) -> "Picture":
        """With the changed pixels set, and their alpha kept."""
        where, values = change.pixels(0, 2**self.bits - 1, f"a map of {self.bits} bits")
        samples = _channels(values) if self.is_colour else values[:, None]
        pixels = self.pixels.copy()
        pixels[..., : samples.shape[1]][where] = samples
        return self._replace(pixels=pixels)


def palette_from(triples: bytes) -> list[int]:
    return list(map(packed, triples[::3], triples[1::3], triples[2::3]))


def palette_bytes(picture: Picture) -> bytes:
    """The palette, lengthened with greys if an index lies beyond it."""
    extra = range(len(picture.palette), int(picture.pixels.max()) + 1)
    colours = [*picture.palette, *(packed(level, level, level) for level in extra)]
    return b"".join(colour.to_bytes(3, "little") for colour in colours)


def _channels(colours: NDArray[Any]) -> NDArray[np.uint8]:
    """Red, green and blue along a new last axis."""
    return np.ascontiguousarray(colours, "<u4")[..., None].view(np.uint8)[..., :3]
